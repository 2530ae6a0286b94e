"""The size and shape of what PTX and AMDGCN give LLVM. Its time is linear as long as no function grows with the shader,
so these tests count what is in each function."""

import json
import re

import pytest
from conftest import TESTS

START = """refract-ir 1
binding @In class=srv kind=structured_buffer stride=4
binding @Out class=uav kind=structured_buffer stride=4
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
