"""Vectors that are split into scalars and vectors that are kept in variables, against NumPy."""

import json
import re

import numpy as np
import pytest
from conftest import TESTS, need_device, run
from package import rf

SHADERS = TESTS / "shaders/vectors"
THREADS = 3


def phis(rows, thread):
    a, b, c = rows[thread], rows[thread + 1], np.zeros_like(rows[0])
    for i in range(thread + 2):
        last = np.full_like(a, a[1] + i)
        a, b = b, a
        if i & 1:
            c = c + a * last
    return a - 2 * b, c, last


def lifetimes(rows, thread):
    a = rows[thread]
    b = a * a + 1
    c = np.array([7, *b[1:-1], b[2]], np.int32)
    d = (c ^ a) + b
    e = d * d - c
    second = e + d - e * 3
    for _ in range(6):
        e = (e >> 3) + (e & c)
    return b, second, e


def calls(rows, thread):
    x = rows[(thread + 1) % THREADS]

    def blend(v):
        return np.array([v[0], thread, *v[2:]], np.int32) * rows[3] - (x + 1)

    total = np.full_like(x, 8)
    total[thread] = -1
    return blend(blend(x)) + x, blend(np.full_like(x, 4)), total


def conversions(rows, thread):
    a = rows[thread]
    wide = a.astype(np.int64) << 33
    counts = [bin(int(x) % 2**64).count("1") for x in wide]
    first = (wide >> 31) + counts + np.where(a & 1, (a & 3) * 2, -1)
    second = 2 * a[-3 - thread] + a[2] + 1 + np.dot(a & 15, (a & 15) + 1) + 1
    edge = [rows[3] + 1, [*rows[3][2:], 0, 0], 0 * a][thread]
    return first, np.full_like(a, second), edge


def waves(rows, thread):
    is_equal = np.arange(rows.shape[1]) < rows.shape[1] - 1
    sums = rows[:THREADS].sum(0) - 2 * rows[:thread].sum(0)
    return sums, rows[2 - thread] + is_equal, np.full_like(rows[0], 0b010 if thread == 1 else 0b101)


def write_pipeline(path, entry, length):
    rows = np.random.default_rng(length).integers(-1000, 1000, (4, length), np.int32)
    expected = np.array([entry(rows, thread) for thread in range(THREADS)]).astype(np.int32)
    resources = [("In", "ByteAddressBuffer"), ("Out", "RWStructuredBuffer")]
    binding = {"DirectXBinding": {"Register": 0, "Space": 0}}
    pipeline = {
        "Shaders": [{"Stage": "Compute", "Entry": entry.__name__}],
        "DispatchParameters": {"DispatchGroupCount": [1, 1, 1]},
        "Buffers": [
            {"Name": "In", "Format": "Int32", "Data": rows.ravel().tolist()},
            {"Name": "Out", "Format": "Int32", "Stride": 4 * length, "FillSize": expected.nbytes},
            {"Name": "Want", "Format": "Int32", "Data": expected.ravel().tolist()},
        ],
        "Results": [{"Result": "Out", "Rule": "BufferExact", "Actual": "Out", "Expected": "Want"}],
        "DescriptorSets": [{"Resources": [{"Name": name, "Kind": kind} | binding for name, kind in resources]}],
    }
    path.write_text(json.dumps(pipeline))
    return path


# All devices get the same IR, so those that compile slowly take one length.
RUNS = [
    *[("ref", variant) for variant in ("5", "37", "37_unoptimized", "510")],
    ("cpu", "510"),
    *[(device, "37") for device in ("vulkan", "cuda-model", "hip-model")],
]


@pytest.mark.parametrize("entry", [phis, lifetimes, calls, conversions, waves])
@pytest.mark.parametrize(("device", "variant"), RUNS)
def test_results(tmp_path, device, variant, entry):
    need_device(device)
    pipeline = write_pipeline(tmp_path / "pipeline.yaml", entry, int(variant.partition("_")[0]))
    run("run", "--quiet", "--device", device, pipeline, SHADERS / f"lengths_{variant}.dxil")


@pytest.mark.parametrize("entry", [phis, lifetimes, calls, waves])
def test_the_checker_finds_nothing(tmp_path, entry):
    pipeline = write_pipeline(tmp_path / "pipeline.yaml", entry, 37)
    run("check", "--wave-size", "32", pipeline, SHADERS / "lengths_37.dxil")


def ir_of(length, *flags):
    return run("compile", "-t", "ir", *flags, SHADERS / f"lengths_{length}.dxil", "-o", "-").stdout


def test_code_does_not_grow_with_the_length():
    assert ir_of(510).count("\n") < 1.3 * ir_of(37).count("\n")


@pytest.mark.parametrize("device", ["ref", "cpu", "vulkan"])
def test_costly_vectors_stay_in_loops(device):
    """As scalars, the shader would have 576 transcendentals."""
    need_device(device)
    shader = rf.load(SHADERS / "costly.dxil")
    assert shader.translate("ir").count(b" fsin ") == 6
    values = np.random.default_rng(24).uniform(-1, 1, (3, 32)).astype(np.float32)
    want = values.astype(float)
    for _ in range(6):
        want[:, 5] += (want[:, :8] ** 2).sum(1) / 8
        want = np.tanh(np.sin(want) + np.exp2(want) / 4) / 2
    shader.dispatch(1, {"Values": values}, device=device)
    assert np.allclose(values, want, atol=1e-4)


def test_variables_are_used_again():
    """The entry point makes about thirty vectors, of which at most six are alive at once."""
    assert 2 <= len(re.findall(r"^variable .*\b2040\b", ir_of(510, "--entry", "lifetimes"), re.MULTILINE)) <= 6


def test_reflection_gives_the_whole_vector():
    bindings = json.loads(run("info", "--json", SHADERS / "lengths_510.dxil").stdout)["bindings"]
    assert [binding["stride"] for binding in bindings if binding["name"] == "Out"] == [2040]


@pytest.mark.parametrize("command", [["info"], ["validate"], ["compile", "-t", "spirv"]])
def test_a_newer_model_is_named(refract, command):
    done = refract(*command, TESTS / "shaders/reader/newer_model.dxil", status=3)
    assert "shader model 6.10 is newer than 6.9" in done.stderr
