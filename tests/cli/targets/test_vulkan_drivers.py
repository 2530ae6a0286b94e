"""The cases on the stand-ins for GPUs' Vulkan drivers, which tests/drivers builds and scripts/as-driver selects."""

import functools
import os
import re
import subprocess

import pytest
from conftest import COMMAND, ROOT, TESTS, need_device, run
from vulkan_cases import case_files, is_expected_refusal

CASES = sorted(path.parent for path in (TESTS / "cases").rglob("pipeline.yaml"))
EVERYTHING = os.environ.get("REFRACT_ALL_VARIANTS") == "1"
PROFILES = ["radv", "nvidia", "intel", "older"]
CHIPS = ["navi31", "navi21", "gfx1200"]
# Each case has one driver in turn. These meet a difference in this one.
CHOSEN = {
    "atomics_64": "intel",
    "buffer_reserved": "radv",
    "buffer_typed_rgb32": "older",
    "double_arithmetic": "radv",
    "float_denorm_preserve": "nvidia",
    "rays_hit_object_from_ray_query": "nvidia",
    "rays_procedural": "older",
    "rays_query_array": "nvidia",
    "rays_recursion": "nvidia",
    "resource_heap_sm66": "intel",
}
# A profile claims these abilities of its driver, and lavapipe has not got them.
ONLY_COMPILED = {
    "nvidia": ["float_denorm_preserve", "double_arithmetic"],
    "intel": ["wave_size_4"],
}


def run_as(driver, *command, **variables):
    need_device("vulkan")
    needed = "radv/libvulkan_radeon.so" if ":" in driver else "lib/libvulkan_lvp.so"
    if not (ROOT / ".tools" / needed).exists():
        (pytest.fail if os.environ.get("REFRACT_REQUIRE_TOOLS") == "1" else pytest.skip)(f"there is no {needed}")
    command = [ROOT / "scripts/as-driver", driver, *command]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)


@functools.cache
def description(driver):
    return re.search("^vulkan +(.*)", run_as(driver, COMMAND, "devices").stdout, re.M)[1]


def run_case(driver, case, validate=True, **variables):
    flags = "--quiet", "--device", "vulkan", *["--validation-layer"] * validate
    return run_as(driver, COMMAND, "run", *flags, *case_files(case), **variables)


def in_turn(drivers, chosen):
    return [
        pytest.param(driver, case, id=f"{driver}-{case.name}")
        for number, case in enumerate(CASES)
        for driver in (drivers if EVERYTHING else [chosen.get(case.name, drivers[number % len(drivers)])])
    ]


def assert_only_results_differ(done):
    assert done.returncode == 0 or (done.returncode == 1 and "error" not in done.stderr), done.stderr[:600]


@pytest.mark.parametrize(("chip", "case"), in_turn(CHIPS, {"rays_procedural": "navi10"}))
def test_radv_compiles(chip, case):
    """navi10 has no ray tracing. The validation layer takes longer to start than most cases take to compile."""
    done = run_case(f"radv:{chip}", case, EVERYTHING or "draw" in case.parts, RADV_DEBUG="shaderstats")
    if not is_expected_refusal(description(f"radv:{chip}"), case, done):
        assert "VGPRs" in done.stderr, done.stderr[:600]
        assert done.returncode in (0, 1) and not re.search(r"\berror:|ACO ERROR", done.stderr), done.stderr[-600:]


@pytest.mark.parametrize(("profile", "case"), in_turn(PROFILES, CHOSEN))
def test_case_within_a_profile(profile, case):
    done = run_case(profile, case)
    if case.name in ONLY_COMPILED.get(profile, []):
        assert_only_results_differ(done)
    elif not is_expected_refusal(description(profile), case, done):
        assert done.returncode == 0, done.stderr[:600]


@pytest.mark.parametrize(
    ("profile", "program", "pattern"),
    [
        ("radv", "vulkan_resources", "every_format*"),
        ("radv", "vulkan_numbers", "*96_bits*"),
        ("radv", "vulkan_numbers", "*d24"),
        ("radv", "draw_differences", "*24_bits*vulkan"),
        ("nvidia", "vulkan_bindings", "*_view*"),
        ("nvidia", "ray_queries", "every_flag*"),
        ("intel", "vulkan_bindings", "*constant*"),
        ("intel", "vulkan_guards", "a_query_beside*"),
        ("intel", "vulkan_numbers", "*atomics*"),
        ("intel", "vulkan_resources", "samples*"),
    ],
)
def test_what_is_emulated(profile, program, pattern):
    done = run_as(profile, COMMAND.parent / f"tests/test_{program}", pattern, REFRACT_TEST_DEVICES="vulkan")
    assert done.returncode == 0 and " OK " in done.stdout, done.stderr[-600:]


@pytest.mark.parametrize("name", ["rays_query_array", "rays_procedural"])
def test_ray_queries_need_no_ray_tracing_pipelines(name):
    done = run_case("queries_only", TESTS / "cases/rays" / name)
    assert done.returncode == 0, done.stderr[:600]


SUM_OF_PLANES = """refract-ir 1
binding @out class=uav kind=structured_buffer stride=4
entry @main stage=ray_generation
function @main() {
%z = sysval ray_index component=2
%out = handle @out, 0
%old = buf_atomic %out, 0, 0, %z, _ atomic=add
}
"""


def test_rays_in_a_kernel_may_need_more_groups_than_the_driver_numbers(tmp_path):
    shader, file = tmp_path / "s.rfir", tmp_path / "p.yaml"
    shader.write_text(SUM_OF_PLANES)
    file.write_text(run("init", shader).stdout.replace("DispatchRays: [ 1, 1, 1 ]", "DispatchRays: [ 1, 1, 70000 ]"))
    done = run_as("older", COMMAND, "run", file, shader, "--device", "vulkan", "--validation-layer")
    assert done.returncode == 0 and f"[ 0x{sum(range(70000)):X}," in done.stdout, done.stderr[:600]


QUERY_AND_WAVE = """refract-ir 1
binding @out class=uav kind=structured_buffer stride=4
binding @scene class=srv kind=acceleration_structure
variable @q space=ray_query size=1
entry @main stage=compute group_size=8
function @main() {
%q = variable @q
%scene = handle @scene, 0
query_begin %q, 0, %scene, 0, 255, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, 1.0, 9.0
%found = query_proceed %q, 0
%any = wave_any %found
%word:i32 = u2u %any
%out = handle @out, 0
buf_store %out, 0, 0, %word
}
"""


@pytest.mark.parametrize(("profile", "status"), [("intel", 3), ("iris", 0)])
def test_only_intels_own_ray_queries_need_narrow_waves(tmp_path, profile, status):
    shader, file = tmp_path / "s.rfir", tmp_path / "p.yaml"
    shader.write_text(QUERY_AND_WAVE)
    run("init", shader, "-o", file)
    done = run_as(profile, COMMAND, "run", file, shader, "--device", "vulkan", "--wave-size", "8")
    assert done.returncode == status and (not status or "ray queries in waves of 8" in done.stderr), done.stderr


def test_the_ray_stack_holds_every_call():
    """The generation shader, 31 hits, and the 16 callables that may nest."""
    done = run_case("radv", TESTS / "cases/rays/rays_recursion", REFRACT_PRINT_RAY_STACK="1")
    assert int(re.search(r"ray stack: (\d+) frames", done.stderr)[1]) >= 1 + 31 + 16
