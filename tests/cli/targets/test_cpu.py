"""The CPU target's disk cache, its stand-alone objects, and its portable code."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, TESTS, run

WITHOUT_LLVM = {"REFRACT_LLVM": "missing.so"}


def run_case(name, cache, *flags, status=0, env=None):
    case = TESTS / "cases/compute" / name
    env = os.environ | {"REFRACT_CACHE": str(cache)} | (env or {})
    return run("run", case / "pipeline.yaml", case / "shader.dxil", "--quiet", *flags, status=status, env=env)


def test_a_second_run_needs_no_llvm(tmp_path):
    assert "LLVM 22" in run_case("wave_divergence", tmp_path, status=3, env=WITHOUT_LLVM).stderr
    run_case("wave_divergence", tmp_path)
    run_case("wave_divergence", tmp_path, env=WITHOUT_LLVM)
    run_case("wave_divergence", tmp_path, "--wave-size", 8, status=3, env=WITHOUT_LLVM)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:200] + bytes([b[200] ^ 1]) + b[201:]])
def test_a_damaged_entry_is_a_miss_and_is_replaced(tmp_path, damage):
    run_case("flow_switch", tmp_path)
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    run_case("flow_switch", tmp_path, status=3, env=WITHOUT_LLVM)
    run_case("flow_switch", tmp_path)
    assert entry.read_bytes() == whole


def test_concurrent_writers_leave_one_whole_entry(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: run_case("flow_switch", tmp_path), range(6)))
    assert len(list(tmp_path.iterdir())) == 1
    run_case("flow_switch", tmp_path, env=WITHOUT_LLVM)


def test_a_folder_that_others_can_write_is_not_used(tmp_path):
    tmp_path.chmod(0o777)
    run_case("flow_switch", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["int16_half_arithmetic", "float_denorm_ftz", "barriers_in_loops", "buffer_raw_bounds"]
)
def test_the_generic_architecture_is_correct(tmp_path, name):
    run_case(name, tmp_path, "--arch", "generic", "--wave-size", 4)


PROGRAM = r"""
#include "shader.h"
#include <stdio.h>
int main(void)
{
    static float x[300], y[300], out[300];
    struct { uint32_t count; float a; } params = {299, 2};
    for (int i = 0; i < 300; i++)
        x[i] = (float)i, y[i] = 1;
    rf_view_descriptor views[4][2] = {{rf_buffer_descriptor(&params, 8)}, {rf_buffer_descriptor(x, sizeof x)},
                                      {rf_buffer_descriptor(y, sizeof y)}, {rf_buffer_descriptor(out, sizeof out)}};
    shader_arguments args = {.groups = {2, 1, 1}, .b0 = {views[0], 1}, .t0 = {views[1], 1}, .t1 = {views[2], 1},
                             .u0 = {views[3], 1}};
    int failed = shader_dispatch(&args, 0, 2) || shader_dispatch(&args, 1, 2);
    printf("%g %g %g\n", out[3], out[298], out[299]);
    return failed;
}
"""


def test_a_c_program_links_the_object_alone(refract, tmp_path):
    refract("compile", "-t", "cpu", ROOT / "bench/shaders/saxpy/shader.dxil")
    (tmp_path / "main.c").write_text(PROGRAM)
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "main.c", "shader.o"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == "7 597 0\n"


def test_an_unknown_architecture_lists_the_known(refract):
    done = refract("compile", "-t", "cpu", "--arch", "z80", ROOT / "bench/shaders/saxpy/shader.dxil", status=2)
    assert "generic" in done.stderr
