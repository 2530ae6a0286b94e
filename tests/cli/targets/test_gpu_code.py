"""The size and shape of what PTX and AMDGCN give LLVM. Its time is linear as long as no function grows with the shader,
so these tests count what is in each function."""

import json
import re
import subprocess

import pytest
from conftest import TESTS

START = """refract-ir 1
binding @In class=srv kind=structured_buffer stride=4
binding @Out class=uav kind=structured_buffer stride=4
binding @Wide class=srv kind=structured_buffer stride=12 reg=1
binding @One class=srv kind=structured_buffer stride=8 reg=2
binding @Other class=srv kind=structured_buffer stride=8 reg=3
variable @A space=local size=64
variable @B space=local size=64
entry @main stage=compute group_size=64
function @main() {
%id = sysval thread_id
%in = handle @In, 0
%out = handle @Out, 0
%x:i32 = buf_load %in, %id, 0
"""


def each(count, text):
    return "".join(text.format(i=i, odd=2 * i + 3) for i in range(count))


def loads(count):
    return each(count, "%at = imul %id, {odd}\n%y:i32 = buf_load %in, %at, 0\n%x = iadd %x, %y\n")


STEP = "%x = imul %x, {odd}\n%x = ixor %x, %id\n"
TEST = STEP + "%hit = ult %x, {odd}\nif %hit\nbuf_store %out, %id, 0, {i}\n"
HUGE = {
    "returns": each(400, TEST + "return\nend\n"),
    "loads": loads(1200),
    "arithmetic": each(7000, STEP),
    "switch": "switch %x\n" + each(600, "case {odd}\n%y = imul %id, {odd}\nbuf_store %out, %y, 0, {i}\n") + "end\n",
}


def write(tmp_path, body):
    path = tmp_path / "shader.rfir"
    path.write_text(START + body + "buf_store %out, %id, 0, %x\n}\n")
    return path


def stats(refract, path):
    return json.loads(refract("compile", "-t", "amdgcn", "--stats", "--json", path).stdout)[0]


@pytest.mark.parametrize(
    ("target", "shape"),
    [("amdgcn", "returns"), ("amdgcn", "switch"), ("ptx", "loads"), ("ptx", "arithmetic")],
)
def test_no_function_grows_with_the_shader(refract, tmp_path, target, shape):
    text = refract("compile", "-t", target, "-S", write(tmp_path, HUGE[shape])).stdout
    functions = re.split(r"-- End function|^}$", text, flags=re.M)[:-1]
    assert len(functions) > 5
    assert max(len(re.findall(r"\b(?:bra|s_cbranch_\w+)\b", function)) for function in functions) < 250
    assert max(function.count("\n") for function in functions) < 4000


def test_pieces_know_that_descriptors_are_uniform(refract, tmp_path):
    """Otherwise each access is a loop over the lanes."""
    found = stats(refract, write(tmp_path, HUGE["loads"]))
    assert 5 < found["branch"] < 30 and found["vgpr_spills"] == 0


def test_checked_accesses_take_no_branches_and_few_registers(refract, tmp_path):
    few, many = (stats(refract, write(tmp_path, loads(count))) for count in (1, 300))
    assert many["vmem"] == few["vmem"] + 299
    assert many["branch"] == few["branch"] == 1
    assert many["vgprs"] <= 96


# The last word of the raw descriptors in RADV's code for these chips.
@pytest.mark.parametrize(
    ("chip", "word"), [("gfx900", 0x27FAC), ("gfx1030", 0x31016FAC), ("gfx1100", 0x30016FAC), ("gfx1200", 0x30016FAC)]
)
def test_buffer_descriptors_are_those_of_radv(refract, tmp_path, chip, word):
    text = refract("compile", "-t", "amdgcn", "--arch", chip, "-S", write(tmp_path, loads(1))).stdout
    assert re.search(rf"s_mov_b32 s\d+, {word:#x}\b", text) and "buffer_store" in text and "global_load" not in text


def device_code(refract, tmp_path, body, chip):
    """What hip compiles, for the bindings at hand and for any. Only in the first can a shader's own test of an index
    be the same as ours."""
    shader, pipeline, kernels = write(tmp_path, body), tmp_path / "pipeline.yaml", tmp_path / "kernels"
    pipeline.write_text(refract("init", shader).stdout)
    refract("precompile", pipeline, shader, "--device", "hip", "--arch", chip, "-o", kernels)
    objects = [b"\x7fELF" + rest for rest in kernels.read_bytes().split(b"\x7fELF")[1:]]
    assert len(objects) == 2
    command = ["llvm-objdump-22", "-d", "-"]
    return "".join(subprocess.run(command, input=o, capture_output=True, check=True).stdout.decode() for o in objects)


EITHER_BUFFER = """%one = handle @One, 0
%other = handle @Other, 0
%group = sysval group_id
%few = buf_size %one
%many = buf_size %other
%least = umin %few, %many
%outside = ule %least, %group
if %outside
return
end
%low = ult %id, 5
block ^done
if %low
%y:i32, %z:i32 = buf_load %one, %group, 0 count=2
%both = ixor %y, %z
break ^done, {result}
end
%y:i32, %z:i32 = buf_load %other, %group, 0 count=2
%both = ixor %y, %z
break ^done, {result}
%x:i32 = end
"""


@pytest.mark.parametrize("words", ["%z", "%both"])
def test_lanes_that_choose_between_buffers_keep_their_own(refract, tmp_path, words):
    """A scalar load takes the first lane's descriptor, if LLVM makes one load of the two, perhaps after narrowing."""
    assert "v_readfirstlane" not in device_code(refract, tmp_path, EITHER_BUFFER.format(result=words), "gfx1100")


FAR_ELEMENT = """%wide = handle @Wide, 0
%near = iadd %x, 1
%far = iadd %x, 1920
%x:i32 = buf_load %wide, %near, 0
%count = buf_size %wide
%inside = ult %far, %count
if %inside
%y:i32 = buf_load %wide, %far, 0
buf_store %out, %x, 0, %y
end
"""


@pytest.mark.parametrize("chip", ["gfx900", "gfx1100"])
def test_no_part_of_an_offset_escapes_the_range_check(refract, tmp_path, chip):
    """The hardware checks the vector offset before it adds the scalar one, so `near` could not be negative."""
    scalar_offsets = re.findall(r"\tbuffer_load.*\], (\w+) offen", device_code(refract, tmp_path, FAR_ELEMENT, chip))
    assert scalar_offsets == ["0"] * 6


def test_a_thread_that_returns_in_a_piece_exits_there(refract, tmp_path):
    """Or a barrier in the piece would wait for it, while it waits for its warp to return."""
    body = "%idle = ult %x, 3\nif %idle\nreturn\nend\nbarrier exec_scope=group memory_scope=group\n"
    text = refract("compile", "-t", "ptx", "-S", write(tmp_path, body + HUGE["arithmetic"])).stdout
    (piece,) = (function for function in re.split(r"^}$", text, flags=re.M) if re.search(r"\bbar(rier)?\.", function))
    assert ".entry" not in piece and "\texit;" in piece


def test_small_arrays_stay_in_registers(refract, tmp_path):
    fill = each(16, STEP + "%at = imul {i}, 4\nstore %a, %at, %x\n")
    shuffle = "%y:i32 = load %a, %x\nstore %b, %y, %id\n%x:i32 = load %b, %id\n"
    found = stats(refract, write(tmp_path, "%a = variable @A\n%b = variable @B\n" + fill + shuffle))
    assert found["scratch"] == 0 and found["vgprs"] >= 16


def test_unrolling_does_not_spill(refract):
    found = stats(refract, TESTS / "shaders/amdgcn/palette_search.dxil")
    assert (found["vgpr_spills"], found["scratch"]) == (0, 0) and found["vgprs"] <= 96


def test_more_live_values_than_registers_go_to_memory_without_spills(refract, tmp_path):
    """The register allocator is quadratic in the values that it has to spill."""
    body = each(450, "%at{i} = imul %id, {odd}\n%v{i}:i32 = buf_load %out, %at{i}, 0\n")
    body += "".join(f"buf_store %out, %at{449 - i}, 0, %v{i}\n" for i in range(450))
    found = stats(refract, write(tmp_path, body))
    assert found["vgpr_spills"] == 0 and found["scratch"] < 450 * 4 + 256
