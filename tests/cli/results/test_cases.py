"""Runs every folder of tests/cases on each device. The pipeline files hold the expected results."""

import os
import platform
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import DRAWING_DEVICES, TESTS, device_lines, need_device, run
from vulkan_cases import case_files, is_expected_refusal

CASES = sorted(path.parent for path in (TESTS / "cases").rglob("shader.dxil"))
DRAWS = sorted((TESTS / "cases/draw").iterdir())
WAVES = [4, 8, 16, 32, 64, 128]


def sweep(waves, *variants):
    """Each wave size once, with the variants in turn. Neighbouring cases start at different ones."""
    return lambda number: [(wave, variants[(number + i) % len(variants)]) for i, wave in enumerate(waves)]


def everything(waves, *variants):
    return lambda number: [(wave, variant) for wave in waves for variant in variants]


ONE_THREAD = ["--threads", "1"]
AVX2 = ["--arch", "avx2"] if platform.machine() == "x86_64" else []
GCN = [["--arch", "gfx900"], ["--arch", "gfx942"]]  # with images and without; they have only 64 lanes
# REFRACT_ALL_VARIANTS=1 runs every variant at every wave size.
combine = everything if os.environ.get("REFRACT_ALL_VARIANTS") == "1" else sweep

# A device, and its runs of the case with a given number: pairs of a wave size (None for the default) and flags.
DEVICES = {
    "ref": everything(WAVES, [], ONE_THREAD),
    "cpu": combine(WAVES, [], AVX2 + ONE_THREAD, ONE_THREAD, AVX2),
    "cuda-model": combine([32], [], ["--arch", "sm_90"]),
    "cuda": everything([32], [], ["--arch", "sm_75"]),
    "hip-model": lambda number: combine([32], [], ["--arch", "gfx1201"])(number) + combine([64], [], *GCN)(number),
    "hip": everything([64], []),
}
GPU_WAVES = {"cuda": {"32"}, "cuda-model": {"32"}, "hip": {"32", "64"}, "hip-model": {"32", "64"}}


def command_lines(device, case):
    """A shader that demands one wave size gets it in every run."""
    demand = re.search(r"\[WaveSize\((\d+)(?:, *(\d+))?", (case / "shader.hlsl").read_text())
    least, most = (int(demand[1]), int(demand[2] or demand[1])) if demand else (WAVES[0], WAVES[-1])
    runs = DEVICES[device](CASES.index(case))
    return {(*flags, *(["--wave-size", str(min(max(wave, least), most))] if wave else [])) for wave, flags in runs}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("device", DEVICES)
def test_case(device, case):
    need_device(device)

    def failure(flags):
        files = case / "pipeline.yaml", case / "shader.dxil"
        done = run("run", "--quiet", "--device", device, *flags, *files, status=None)
        waves = {"64"} if list(flags[:2]) in GCN else GPU_WAVES.get(device)
        if waves and not waves & set(flags):
            return (done.returncode != 3 or "wave size" not in done.stderr) and f"not refused: {done.stderr}"
        return done.returncode and f"{' '.join(flags)}: exit {done.returncode}: {done.stderr[:600]}"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(filter(None, pool.map(failure, sorted(command_lines(device, case)))))
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("case", DRAWS, ids=lambda case: case.name)
@pytest.mark.parametrize("device", DRAWING_DEVICES)
def test_draw(device, case):
    need_device(device)
    for flags in [["--validation-layer"]] if device == "vulkan" else [["--wave-size", wave] for wave in WAVES]:
        run("run", "--quiet", "--device", device, *flags, case / "pipeline.yaml")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_on_vulkan(case):
    need_device("vulkan")
    done = run("run", "--quiet", "--device", "vulkan", "--validation-layer", *case_files(case), status=None)
    if is_expected_refusal(device_lines()["vulkan"], case, done):
        pytest.xfail(done.stderr)
    assert done.returncode == 0, done.stderr[:600]
