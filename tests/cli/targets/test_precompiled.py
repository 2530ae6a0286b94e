"""Kernels that are compiled ahead of time, and the bundle of them, against the mock drivers and with LLVM hidden."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import COMMAND, ROOT, TESTS, need_device
from test_hip import PIPELINE, RECURSION, SHADER

FILES = "pipeline.yaml", "shader.rfir"
PASSES = [TESTS / "cases/texture/passes_between_textures" / name for name in ["pipeline.yaml", "shader.dxil"]]
GRAPH = f"""
Shaders: [{{Stage: Node, Entry: tree, File: {TESTS}/shaders/graphs/faults.dxil}}]
Buffers: [{{Name: Depths, Format: UInt32, Data: [3, 1]}}, {{Name: Out, Format: UInt32, FillSize: 4}}]
Passes: [{{DispatchGraph: tree, Records: Depths}}]
"""
TYPED = """
Shaders: [{Stage: Compute, Entry: main}]
Buffers: [{Name: Out, Format: FORMAT, Data: [1, 2]}]
DescriptorSets:
  - Resources: [{Name: Out, Kind: RWBuffer, DirectXBinding: {Register: 0, Space: 0}}]
"""
TYPED_SHADER = """refract-ir 1
binding @out class=uav kind=typed_buffer type=i32 reg=0
entry @main stage=compute group_size=2
function @main() {
  %buffer = handle @out, 0
  %id = sysval thread_id
  tex_store texture=%buffer x=%id value0=%id value1=%id value2=%id value3=%id
}
"""


@pytest.fixture(scope="module")
def mocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mocks")
    for source, name in ("mock_cuda.c", "libcuda.so.1"), ("mock_hip.c", "libamdhip64.so"):
        flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", "-o", folder / name]
        subprocess.run(["cc", *flags, TESTS / "cli/targets" / source], check=True)
    return folder


def environment(mocks, capability=86, chip="gfx1100", llvm=False):
    env = os.environ | {"MOCK_CAPABILITY": str(capability), "MOCK_CHIP": chip, "MOCK_FAILS": ""}
    env["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(mocks), os.environ.get("LD_LIBRARY_PATH")]))
    return env if llvm else env | {"REFRACT_LLVM": "missing.so"}


@pytest.fixture
def launch(refract, mocks, tmp_path):
    (tmp_path / "shader.rfir").write_text(SHADER)
    (tmp_path / "pipeline.yaml").write_text(PIPELINE)

    def run(device, *args, files=FILES, status=0, **machine):
        options = ["--quiet", "--no-cache", "--device", device, *args]
        return refract("run", *options, *files, status=status, env=environment(mocks, **machine)).stderr

    return run


@pytest.mark.parametrize(("device", "arch"), [("cuda", "sm_86"), ("hip", "gfx1100")])
@pytest.mark.parametrize(
    ("files", "status"), [(FILES, 0), (RECURSION, 1), (PASSES, 1)], ids=["compute", "rays", "textures"]
)
def test_the_launch_is_that_of_a_run_with_llvm(refract, launch, device, arch, files, status):
    refract("precompile", *files, "--device", device, "--arch", arch, "-o", "kernels")
    assert "LLVM 22" in launch(device, files=files, status=3)
    with_llvm = launch(device, files=files, status=status, llvm=True)
    assert "launch" in with_llvm
    assert launch(device, "--kernels", "kernels", files=files, status=status) == with_llvm


def test_a_refused_image_needs_no_llvm(refract, launch, monkeypatch):
    refract("precompile", *PASSES, "--device", "cuda", "-o", "kernels")
    usual = launch("cuda", "--kernels", "kernels", files=PASSES, status=1)
    monkeypatch.setenv("MOCK_NO_ARRAYS", "1")
    refused = launch("cuda", "--kernels", "kernels", files=PASSES, status=1)
    assert refused.count("launch grid") == usual.count("launch grid") and "sust" in usual and "sust" not in refused


def test_cuda_takes_the_newest_ptx_that_it_can_run(refract, launch):
    refract("precompile", *FILES, "--device", "cuda", "--arch", "sm_90", "--arch", "sm_80", "-o", "kernels")
    for capability, arch in (80, "sm_80"), (89, "sm_80"), (90, "sm_90"), (120, "sm_90"):
        assert f".target {arch}" in launch("cuda", "--kernels", "kernels", capability=capability)
    assert "lack this one for sm_75" in launch("cuda", "--kernels", "kernels", capability=75, status=3)
    assert "lack this one for sm_86" in launch("cuda", "--kernels", "kernels", "--arch", "sm_86", status=3)
    assert ".target sm_75" in launch("cuda", "--kernels", "kernels", capability=75, llvm=True)


def test_hip_takes_only_its_own_chip_and_wave_size(refract, launch):
    refract("precompile", *FILES, "--device", "hip", "--arch", "gfx1100", "-o", "kernels")
    assert "for gfx1030 with waves of 32" in launch("hip", "--kernels", "kernels", chip="gfx1030", status=3)
    assert "for gfx1100 with waves of 64" in launch("hip", "--kernels", "kernels", "--wave-size", "64", status=3)


def test_other_bindings_get_the_general_code(refract, launch, tmp_path):
    (tmp_path / "typed.rfir").write_text(TYPED_SHADER)
    for name in "UInt32", "UInt16":
        (tmp_path / f"{name}.yaml").write_text(TYPED.replace("FORMAT", name))
    refract("precompile", "UInt32.yaml", "typed.rfir", "--device", "cuda", "-o", "kernels")
    same, other = (
        launch("cuda", "--kernels", "kernels", files=(f"{n}.yaml", "typed.rfir")) for n in ("UInt32", "UInt16")
    )
    general = refract("compile", "-t", "ptx", "typed.rfir", "-o", "-").stdout
    body = general[general.index(".entry") :]
    assert body in other and body not in same


def test_files_can_be_joined_and_another_shader_is_not_mistaken(refract, launch, tmp_path):
    (tmp_path / "other.rfir").write_text(SHADER.replace("group_size=48", "group_size=40"))
    other = "pipeline.yaml", "other.rfir"
    refract("precompile", *FILES, "--device", "cuda", "-o", "first")
    refract("precompile", *other, "--device", "cuda", "-o", "second")
    assert "lack this one" in launch("cuda", "--kernels", "first", files=other, status=3)
    (tmp_path / "both").write_bytes((tmp_path / "first").read_bytes() + (tmp_path / "second").read_bytes())
    assert "threads 48" in launch("cuda", "--kernels", "both")
    assert "threads 40" in launch("cuda", "--kernels", "both", files=other)


def test_a_work_graph_starts(refract, launch, tmp_path):
    (tmp_path / "graph.yaml").write_text(GRAPH)
    refract("precompile", "graph.yaml", "--device", "cuda", "-o", "kernels")
    assert "launch" in launch("cuda", "--kernels", "kernels", files=["graph.yaml"])


def test_a_damaged_file_is_an_error(refract, launch, tmp_path):
    refract("precompile", *FILES, "--device", "cuda", "-o", "kernels")
    whole = (tmp_path / "kernels").read_bytes()
    damaged = {
        "cut short": [whole[:size] for size in (5, 30, 100, len(whole) - 1)],
        "does not start": [b"PTX", whole + b"\n"],
    }
    damaged["damaged"] = [
        whole[:at] + bytes([whole[at] ^ 8]) + whole[at + 1 :] for at in (8, 30, 60, 200, len(whole) - 1)
    ]
    for cause, versions in damaged.items():
        for contents in versions:
            (tmp_path / "bad").write_bytes(contents)
            assert re.search(f"bad: .*{cause}", launch("cuda", "--kernels", "bad", status=2))


def test_kernels_of_another_release_are_compiled_again(refract, launch, tmp_path):
    """The other release is a copy of the command with another digest of its source."""
    refract("precompile", *FILES, "--device", "cuda", "-o", "kernels")
    digest = (tmp_path / "kernels").read_bytes()[24:56]
    (tmp_path / "later").write_bytes(COMMAND.read_bytes().replace(digest, digest[::-1]))
    (tmp_path / "later").chmod(0o755)
    subprocess.run(
        [tmp_path / "later", "precompile", *FILES, "--device", "cuda", "-o", "kernels"], cwd=tmp_path, check=True
    )
    assert "another release" in launch("cuda", "--kernels", "kernels", status=3)
    assert "threads 48" in launch("cuda", "--kernels", "kernels", llvm=True)


@pytest.mark.parametrize("device", ["cpu", "vulkan", "cuda-model"])
def test_other_devices_refuse(refract, launch, device):
    assert "only cuda and hip" in refract("precompile", *FILES, "--device", device, "-o", "out", status=2).stderr
    assert "only cuda and hip" in launch(device, "--kernels", "shader.rfir", status=2)


def test_the_bundle_runs_from_an_empty_folder(mocks, tmp_path):
    """The mocks run no kernel, so there a case must be launched and then be found wrong."""
    need_device("vulkan")
    cases = ["atomics_32", "rays_recursion", "sample_level_lod", "wave_size_4", "top_left_rule"]
    options = ["--cuda", "sm_75", "--hip", "gfx1100", "--cases", ",".join(cases), "--benchmarks", "matmul"]
    pack = [sys.executable, ROOT / "bench/bundle/pack.py", "--refract", COMMAND, "-o", tmp_path / "bundle.tar"]
    subprocess.run([*pack, *options], check=True)
    (tmp_path / "empty").mkdir()
    env = environment(mocks) | {"PATH": "/usr/bin:/bin", "REPEATS": "1"}
    command = "tar xf ../bundle.tar && refract-gpu/run"
    done = subprocess.run(command, shell=True, cwd=tmp_path / "empty", env=env, capture_output=True, text=True)
    report = (tmp_path / "empty/refract-gpu-report.md").read_text()
    assert done.returncode == 1 and done.stdout == report and "LLVM 22" not in report, report
    assert "| cuda | 0 | 1 | 3 |" in report and "| hip | 0 | 1 | 3 |" in report, report
    assert report.count("failed (exit 1)\n    launch") == 6, report
    assert re.search(r"\| vulkan \| [34] \| [21] \| 0 \|", report), report
    assert re.search(r"\| matmul \| [\d.]+ \| failed \| failed \|", report), report


@pytest.fixture
def slow_bundle(tmp_path):
    """Starts the bundle's script, over a command whose cases tell the pipe `cases` that they have begun, and hang."""
    for folder in "a bundle/bin", "scratch", "work/cases/group/one", "work/cases/group/two":
        (tmp_path / folder).mkdir(parents=True)
    subprocess.run(["tar", "-cJf", "a bundle/work.tar.xz", "-C", "work", "."], cwd=tmp_path, check=True)
    shutil.copy(ROOT / "bench/bundle/run", tmp_path / "a bundle")
    os.mkfifo(tmp_path / "cases")
    command = tmp_path / "a bundle/bin/refract"
    command.write_text(
        f"#!/bin/sh\n[ $1 = run ] || exec echo vulkan here\nexec 3>{tmp_path}/cases\necho >&3\nexec sleep 600\n"
    )
    command.chmod(0o755)
    env = os.environ | {"TMPDIR": str(tmp_path / "scratch"), "CDPATH": "."}

    def start(*args):
        return subprocess.Popen(
            ["env", "--default-signal", "a bundle/run", *args],
            cwd=tmp_path,
            env=env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    return start


def test_the_bundle_refuses_an_unwritable_report_before_it_starts(slow_bundle):
    script = slow_bundle("missing/report.md")
    assert "cannot write missing/report.md" in script.communicate(timeout=60)[1] and script.returncode == 2


def test_an_interrupt_ends_the_bundles_cases(slow_bundle, tmp_path):
    pipe = os.open(tmp_path / "cases", os.O_RDWR)  # so that the first case finds a reader, and we a writer
    with open(tmp_path / "cases") as cases:
        script = slow_bundle()
        assert cases.readline() + cases.readline() == "\n\n"
        os.close(pipe)
        os.killpg(script.pid, signal.SIGINT)
        assert script.communicate(timeout=60)[1] == "" and script.returncode == 130
        assert cases.read() == ""  # nobody has it open now
    assert not list((tmp_path / "scratch").iterdir())
