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


def test_recursion_gets_a_stack(hip):
    stack = int(re.search(r"stack (\d+)", hip(files=RECURSION, status=1))[1])
    assert 31 * 64 < stack < 128 << 10
    assert "bytes of stack a thread, which HIP refuses" in hip(files=RECURSION, status=None, fails="hipDeviceSetLimit")


def test_a_stack_that_an_old_runtime_would_cut_is_refused(hip, monkeypatch):
    monkeypatch.setenv("MOCK_VERSION", "60342134")
    message = hip(files=RECURSION, status=None)
    assert "ROCm before 6.4 gives at most 16384" in message and "launch" not in message
    assert "launch" in hip()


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
