"""The hip device's use of the HIP runtime, against mock_hip.c. No kernel runs here; test_cases.py runs hip-model."""

import os
import re
import subprocess

import pytest
from conftest import TESTS

SHADER = """refract-ir 1
binding @out class=uav kind=raw_buffer reg=0
entry @main stage=compute group_size=48
function @main() {
  %buffer = handle @out, 0
  %size = buf_size %buffer
  %id = sysval thread_id
  buf_store %buffer, _, %id, %size
}
"""
# The mock adds one to the first word.
PIPELINE = """
Shaders: [{Stage: Compute, Entry: main}]
DispatchParameters: {DispatchGroupCount: [3, 2, 5]}
Buffers:
  - {Name: Out, Format: UInt32, Data: [41, 7]}
  - {Name: Want, Format: UInt32, Data: [42, 7]}
Results: [{Result: Out, Rule: BufferExact, Actual: Out, Expected: Want}]
DescriptorSets:
  - Resources: [{Name: Out, Kind: RWByteAddressBuffer, DirectXBinding: {Register: 0, Space: 0}}]
"""
RECURSION = [TESTS / "cases/rays/rays_recursion" / name for name in ["pipeline.yaml", "shader.dxil"]]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hip")
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", "-o", folder / "libamdhip64.so"]
    subprocess.run(["cc", *flags, TESTS / "cli/targets/mock_hip.c"], check=True)
    return folder


@pytest.fixture
def hip(refract, library, tmp_path):
    (tmp_path / "shader.rfir").write_text(SHADER)
    (tmp_path / "pipeline.yaml").write_text(PIPELINE)

    def run(
        *args, files=("pipeline.yaml", "shader.rfir"), status=0, chip="gfx90a:sramecc+:xnack-", fails="", llvm=True
    ):
        env = os.environ | {"LD_LIBRARY_PATH": str(library), "MOCK_FAILS": fails}
        env["REFRACT_CACHE"] = str(tmp_path / "cache")
        if chip:
            env["MOCK_CHIP"] = chip
        if not llvm:
            env["REFRACT_LLVM"] = "missing.so"
        return refract("run", "--quiet", "--device", "hip", *args, *files, status=status, env=env).stderr

    return run


def test_a_dispatch_uploads_launches_and_reads_back(hip):
    assert hip() == "launch rf_main.kd grid 3 2 5 threads 48 block 3 2 5 first 41 stack 1024\n"


def test_a_time_out_is_refused_and_not_ignored(hip):
    message = hip("--timeout", "5", status=3)
    assert "takes no time-out" in message and "launch" not in message


def test_the_time_is_that_of_the_events(hip):
    assert "dispatch: best 12.50" in hip("--repeat", "1", status=None)


def assembly_frames(refract, shader):
    """Each function's own frame, and the stack that the comment at the top asks for."""
    text = refract("compile", "-t", "amdgcn", "--arch", "gfx90a", "-S", shader).stdout
    frames = [int(size) for size in re.findall(r"\.set \S+\.private_seg_size, (\d+)", text)]
    return frames, int(re.search(r"^; (\d+) bytes of stack", text, re.M)[1])


def test_a_ray_pipeline_gets_the_stack_of_its_deepest_chain(hip, refract):
    (callable_frame, kernel_frame), stated = assembly_frames(refract, RECURSION[1])
    assert stated == kernel_frame + 16 * callable_frame
    stack = int(re.search(r"stack (\d+)", hip(files=RECURSION, status=1))[1])
    assert 1024 <= stack < 16 << 10


def recursive_shader(words, ballast=0):
    """A function with a local array of this many words, which calls itself as often as the buffer says."""
    stores = "".join(f"  %v{i} = iadd %at, {4 * i}\n  store %local, %v{i}, %n\n" for i in range(ballast))
    callee = f"""variable @local space=local size={4 * words}
function @down(%n:i32) -> i32 keep_call {{
  %local:ref = variable @local
  %at = ishl %n, 2
  store %local, %at, %n
  %more = ine %n, 0
  if %more
    %less = isub %n, 1
    %below:i32 = call @down, %less
    %kept:i32 = load %local, %below
    return %kept
  end
{stores}  return %n
}}
"""
    shader = SHADER.replace("entry @main", callee + "entry @main")
    return shader.replace("%size = buf_size %buffer", "%n = buf_size %buffer\n  %size:i32 = call @down, %n")


def test_other_recursion_gets_a_stack_for_the_deepest_call_that_is_allowed(hip, refract, tmp_path):
    (tmp_path / "shader.rfir").write_text(recursive_shader(100))
    (callee_frame, kernel_frame), stated = assembly_frames(refract, "shader.rfir")
    assert callee_frame >= 400 and stated == kernel_frame + 65 * callee_frame
    assert f"stack {stated}\n" in hip()
    assert "bytes of stack a thread, which HIP refuses" in hip(status=None, fails="hipDeviceSetLimit")


def test_the_pieces_of_a_huge_function_count_with_it(refract, tmp_path):
    (tmp_path / "shader.rfir").write_text(recursive_shader(100, ballast=900))
    text = refract("compile", "-t", "amdgcn", "-S", "shader.rfir").stdout
    frames = {name: int(size) for name, size in re.findall(r"\.set (?:\.L)?(\w+)\.private_seg_size, (\d+)", text)}
    pieces = [size for name, size in frames.items() if name.startswith("piece_")]
    [callee] = [size for name, size in frames.items() if name.startswith("function_")]
    assert len(pieces) > 1 and max(pieces) > 0
    assert f"; {frames['rf_main'] + 65 * (callee + max(pieces))} bytes of stack" in text


def test_a_stack_that_an_old_runtime_would_cut_is_refused(hip, monkeypatch, tmp_path):
    monkeypatch.setenv("MOCK_VERSION", "60342134")
    assert "launch" in hip(files=RECURSION, status=1)
    (tmp_path / "shader.rfir").write_text(recursive_shader(100))
    message = hip(status=None)
    assert "ROCm before 6.4 gives at most 16384" in message and "launch" not in message


def test_an_image_descriptor_leads_to_the_texels(hip, monkeypatch, tmp_path):
    texels = list(range(2 * (70 * 5 + 35 * 2 + 17)))
    last = len(texels) // 2 + 70 * 5 - 1
    want = [texel + (texel == last) for texel in texels]
    shape = "Format: UInt32, OutputProps: {Width: 70, Height: 5, Depth: 1, ArraySlices: 2, MipLevels: 3}"
    pipeline = PIPELINE.replace("Format: UInt32", shape).replace("RWByteAddressBuffer", "RWTexture2DArray")
    (tmp_path / "pipeline.yaml").write_text(pipeline.replace("[41, 7]", str(texels)).replace("[42, 7]", str(want)))
    (tmp_path / "shader.rfir").write_text(
        "refract-ir 1\nbinding @out class=uav kind=texture_2d_array type=i32 channels=1 reg=0\n"
        "entry @main stage=compute group_size=1\nfunction @main() {\n  %t = handle @out, 0\n"
        "  tex_store texture=%t x=0 y=0 layer=0 value0=1 value1=1 value2=1 value3=1\n}\n"
    )
    monkeypatch.setenv("MOCK_IMAGE", "1")
    assert f"first {last} " in hip(chip="gfx1100")


def memory_instructions(path):
    """The image instructions, and the number of loads that are not scalar."""
    text = subprocess.run(["llvm-objdump-22", "-d", path], capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"\timage_(\w+)", text)), len(re.findall(r"\t(?:global|flat)_load", text))


@pytest.mark.parametrize("case", sorted(TESTS.glob("cases/texture/*")), ids=lambda path: path.name)
def test_the_texture_cases_are_image_instructions(hip, refract, monkeypatch, tmp_path, case):
    """The code of `compile` has no other way to a texel, and the generated sampler would load many."""
    monkeypatch.setenv("MOCK_SAVES", str(tmp_path / "device.hsaco"))
    assert "launch" in hip(files=[case / "pipeline.yaml", case / "shader.dxil"], chip="gfx1100", status=1)
    refract("compile", "-t", "amdgcn", "--arch", "gfx1100", case / "shader.dxil", "-o", "given.hsaco")
    (images, loads), (given_images, given_loads) = (
        memory_instructions(tmp_path / f"{n}.hsaco") for n in ["device", "given"]
    )
    spare = 4 * ("atomic_add" in images)  # in a heap with texels of several sizes, an atomic has a plain form too
    assert images and images == given_images and loads <= given_loads + spare


def test_a_second_run_launches_the_same_without_llvm(hip):
    assert "LLVM 22" in hip(llvm=False, status=3)
    assert hip() == hip(llvm=False)
    assert "LLVM 22" in hip("--no-cache", llvm=False, status=3)
    assert hip(files=RECURSION, status=1) == hip(files=RECURSION, status=1, llvm=False)


def test_another_chip_or_wave_size_is_compiled_again(hip):
    hip("--wave-size", "64", chip="gfx1100")
    hip("--wave-size", "64", chip="gfx1100", llvm=False)
    assert "LLVM 22" in hip("--wave-size", "32", chip="gfx1100", llvm=False, status=3)
    assert "LLVM 22" in hip("--wave-size", "64", chip="gfx1030", llvm=False, status=3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("@main", "@other"),
        ("group_size=48", "group_size=24,2,1"),
        ("reg=0", "reg=0 coherent"),
        ("@main() {", "@main() denormals=preserve {"),
        ("%id, %size", "%size, %id"),
    ],
)
def test_a_changed_shader_is_compiled_again(hip, tmp_path, old, new):
    hip()
    (tmp_path / "shader.rfir").write_text(SHADER.replace(old, new))
    (tmp_path / "pipeline.yaml").write_text(
        PIPELINE.replace("Entry: main", "Entry: other") if "other" in new else PIPELINE
    )
    assert "LLVM 22" in hip(llvm=False, status=3)


def test_code_for_one_texel_format_is_not_used_for_another(hip, tmp_path):
    store = "tex_store texture=%buffer x=%id value0=%id value1=%id value2=%id value3=%id"
    typed = SHADER.replace("kind=raw_buffer", "kind=typed_buffer type=i32 channels=1")
    typed = typed.replace("buf_store %buffer, _, %id, %size", store)
    (tmp_path / "shader.rfir").write_text(typed.replace("  %size = buf_size %buffer\n", ""))
    words = PIPELINE.replace("RWByteAddressBuffer", "RWBuffer")
    (tmp_path / "pipeline.yaml").write_text(words)
    assert hip() == hip(llvm=False)
    (tmp_path / "pipeline.yaml").write_text(words.replace("UInt32", "UInt16"))
    assert "LLVM 22" in hip(llvm=False, status=3)


@pytest.mark.parametrize(
    ("args", "chip", "message"),
    [
        ([], None, "the HIP runtime has no GPU: no device (HIP error 100)"),
        ([], "gfx803", "the AMD chip 'gfx803' is unknown"),
        (["--arch", "gfx900"], "gfx1100", "Mock gfx card is a gfx1100, and cannot run gfx900 code"),
        (["--wave-size", "32"], "gfx942", "the hip device has only 64"),
    ],
)
def test_an_unfit_gpu_is_unsupported(hip, args, chip, message):
    assert message in hip(*args, chip=chip, status=3)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("hipMalloc", "hipMalloc: mock failure (HIP error 2)"),
        ("hipMemset", "hipMemset: mock failure"),
        ("hipModuleLoadData", "hipModuleLoadData: mock failure"),
        ("hipEventSynchronize", "the kernel failed: mock failure (HIP error 719)"),
    ],
)
def test_a_failure_is_named_and_leaves_nothing(hip, function, message):
    assert message in hip(fails=function, status=3 if function == "hipMalloc" else 1)
