"""refract compile -t ptx. NVIDIA's assembler, which needs no GPU, judges the output."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, TESTS, device_lines, need_device, need_ptxas, run

SAXPY = ROOT / "examples/saxpy/saxpy.dxil"
WAVES = TESTS / "corpus/cs_wave_ops.dxil"
SHADERS = [
    *sorted((TESTS / "cases").rglob("shader.dxil")),
    *sorted((ROOT / "bench/shaders").glob("*/shader.dxil")),
    *sorted((TESTS / "corpus").glob("cs_*.dxil")),
]
ARCHES = [
    "sm_75",
    "sm_80",
    "sm_86",
    "sm_87",
    "sm_88",
    "sm_89",
    "sm_90",
    "sm_100",
    "sm_103",
    "sm_110",
    "sm_120",
    "sm_121",
]


def ptx_of(shader, *flags):
    return run("compile", "-t", "ptx", "-S", shader, *flags).stdout


@pytest.fixture
def assemble(tmp_path):
    """Returns what ptxas has to say. Optimising would take most of its time, and find nothing more."""
    need_ptxas()

    def complaints(name, text, arch):
        path = tmp_path / f"{name}.ptx"
        path.write_text(text)
        done = subprocess.run(["ptxas", "-O0", f"-arch={arch}", path, "-o", os.devnull], capture_output=True, text=True)
        return done.returncode and (done.stderr or f"exit {done.returncode}")

    return complaints


def test_ptxas_accepts_every_compute_shader(assemble):
    def failure(number):
        shader, arch = SHADERS[number], ["sm_75", "sm_90"][number % 2]
        if json.loads(run("info", "--json", shader).stdout)["stage"] != "compute":
            return None
        done = run("compile", "-t", "ptx", "-S", "--arch", arch, shader, status=None)
        if done.returncode:
            exempt = done.returncode == 3 and re.search(r"wave size \d+.* is needed", done.stderr)
            return not exempt and done.stderr
        said = assemble(number, done.stdout, arch)
        return said and f"{shader}: {said}"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert not list(filter(None, pool.map(failure, range(len(SHADERS)))))


def test_ptxas_accepts_every_architecture(assemble):
    assert ", ".join(ARCHES) in run("compile", "-t", "ptx", "-S", "--arch", "sm_52", SAXPY, status=2).stderr
    for arch in ARCHES:
        text = ptx_of(ROOT / "bench/shaders/scan/shader.dxil", "--arch", arch)
        assert f".target {arch}" in text and ("redux.sync" in text) == (arch != "sm_75")
        assert not assemble(arch, text, arch)


def test_ptxas_accepts_a_recursive_ray_pipeline(assemble):
    text = ptx_of(TESTS / "cases/rays/rays_recursion/shader.dxil")
    assert "recursive" in text.splitlines()[0]
    assert not assemble("rays", text, "sm_75")


def test_any_name_becomes_an_identifier(assemble, tmp_path):
    (tmp_path / "odd.rfir").write_text(
        'refract-ir 1\nfunction @f() {\n}\nentry @f stage=compute name="a.b\\0A%c" group_size=1\n'
    )
    text = ptx_of(tmp_path / "odd.rfir")
    assert ".entry rf_a_b__c(" in text
    assert not assemble("odd", text, "sm_75")


def test_what_is_refused_is_named():
    vertex = next((TESTS / "corpus").glob("vs_*.dxil"))
    assert "vertex" in run("compile", "-t", "ptx", "-S", vertex, status=3).stderr
    assert "64" in run("compile", "-t", "ptx", "-S", "--wave-size", "64", SAXPY, status=3).stderr


def test_only_wave_ops_pay_for_masks():
    assert "vote.sync" in ptx_of(WAVES) and "activemask" not in ptx_of(WAVES)
    assert not re.search(r"vote\.|shfl\.|bar\.warp", ptx_of(ROOT / "bench/shaders/matmul/shader.dxil"))


def test_the_hardware_does_what_it_can():
    nbody = ptx_of(ROOT / "bench/shaders/nbody/shader.dxil")
    for instruction in "ld.global.nc", "ld.shared.v4", "rsqrt.approx.ftz", "fma.rn.ftz":
        assert instruction in nbody
    assert "tex.level.2d" in ptx_of(ROOT / "bench/shaders/warp_sample/shader.dxil")


def test_cuda_without_a_driver_says_so():
    if not device_lines()["cuda"].startswith("not available"):
        pytest.skip("this machine has a GPU")
    case = SHADERS[0].parent
    assert (
        "CUDA driver" in run("run", "--device", "cuda", case / "pipeline.yaml", case / "shader.dxil", status=3).stderr
    )


def test_a_cuda_program_launches_the_kernel_itself(tmp_path):
    need_device("cuda")
    if subprocess.run("nvcc -E -x cu -include cuda.h /dev/null", shell=True, capture_output=True).returncode:
        pytest.skip("the CUDA toolkit is not on PATH")
    (tmp_path / "saxpy.ptx").write_text(ptx_of(SAXPY))
    subprocess.run(
        ["nvcc", ROOT / "examples/cuda_launch/launch.cu", "-lcuda", "-o", "launch"], cwd=tmp_path, check=True
    )
    done = subprocess.run(["./launch", "saxpy.ptx"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "12 24 36 48\n"


@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
def test_half_denormals_are_kept(assemble, arch):
    text = ptx_of(TESTS / "shaders/ptx/halves.dxil", "--arch", arch)
    assert "add.rn.f16" in text and "mul.rn.f16" in text and ".ftz.f32" in text
    assert not re.findall(r"\b(?!cvt)\w+(?:\.\w+)*\.ftz(?:\.NaN)?\.f16", text)
    assert not re.findall(r"cvt\S*\.ftz\S*\.f16\.f16", text)
    assert not assemble("halves", text, arch)


def test_masks_of_a_sign_bit_stay_integer_ops(assemble):
    text = ptx_of(TESTS / "shaders/ptx/sign_bits.dxil")
    assert not re.findall(r"\b(?:abs|neg|copysign)(?:\.ftz)?\.f\d+", text)
    assert not assemble("sign_bits", text, "sm_75")
