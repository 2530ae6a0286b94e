"""Hit objects as values, and their faults. tests/cases/rays has the getters."""

import json

import numpy as np
import pytest
import yaml
from conftest import TESTS, need_device
from test_ray_shaders import OUT, SCENE, random_pipeline

SHADERS = TESTS / "shaders/rays"
DEVICES = ["ref", "cpu", "cuda-model", "vulkan"]


@pytest.fixture
def trace(refract, tmp_path):
    """Hit group k has the digit k + 1, and the misses 8 and 9."""

    def run(entry, *command, depth=1, status=0, shader="hit_objects"):
        corners = [[2 * k + x, y, k + 1] for k in range(3) for x, y in [(0, 0), (0, 1), (1, 0)]]
        pipeline = {
            "Shaders": [
                {"Stage": "RayGeneration", "Entry": entry},
                {"Stage": "ClosestHit", "Entry": "shade"},
                {"Stage": "Miss", "Entry": "sky"},
            ],
            "DispatchParameters": {"DispatchGroupCount": [1, 1, 1]},
            "Buffers": [
                {"Name": "Corners", "Format": "Float32", "Data": np.ravel(corners).tolist()},
                {"Name": "Out", "Format": "UInt32", "Stride": 4, "FillSize": 20},
            ],
            "AccelerationStructures": {
                "BLAS": [{"Name": "Mesh", "Triangles": [{"VertexBuffer": "Corners"}]}],
                "TLAS": [{"Name": "Scene", "Instances": [{"BLAS": "Mesh"}]}],
            },
            "RayTracingPipelineConfig": {"MaxTraceRecursionDepth": depth},
            "HitGroups": [{"Name": "Shade", "ClosestHit": "shade"}],
            "ShaderBindingTable": {
                "RayGen": {"ShaderName": entry},
                "Miss": [{"ShaderName": "sky", "LocalRootWords": [digit]} for digit in (8, 9)],
                "HitGroup": [{"ShaderName": "Shade", "LocalRootWords": [k + 1, 20 + k, 30 + k]} for k in range(5)],
            },
            "DescriptorSets": [{"Resources": [SCENE, OUT]}],
        }
        (tmp_path / "hits.yaml").write_text(yaml.safe_dump(pipeline))
        return refract(*command, "hits.yaml", SHADERS / f"{shader}.dxil", status=status)

    return run


PROGRAMS = [
    ("kept", 1, [98535251, 1, 2, 3, 9]),
    ("looped", 1, [138, 1, 21, 32, 0]),
    ("carried", 1, [1238, 0, 0, 0, 0]),
    ("chosen", 1, [3, 0, 0, 0, 0]),
    ("ring", 1, [123, 0, 0, 0, 0]),
    ("nested", 3, [321, 0, 0, 0, 0]),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("entry", "depth", "want"), PROGRAMS)
def test_an_object_is_a_value(trace, tmp_path, device, entry, depth, want):
    need_device(device)
    trace(entry, "run", "--quiet", "--device", device, "-r", "Out", "-o", "out.bin", depth=depth)
    assert np.fromfile(tmp_path / "out.bin", np.uint32).tolist() == want


@pytest.mark.parametrize(("entry", "depth"), [program[:2] for program in PROGRAMS])
def test_the_checker_finds_nothing_in_them(trace, entry, depth):
    assert json.loads(trace(entry, "check", "--json", depth=depth).stdout)["findings"] == []


@pytest.mark.parametrize("device", ["ref", "vulkan"])  # which has the pass that the others have
@pytest.mark.parametrize(
    ("entry", "depth", "message"),
    [("nested", 2, "past the pipeline's depth of 2"), ("lost", 1, "index 7 is out of range in the miss table")],
)
def test_faults_are_those_of_trace_ray(trace, device, entry, depth, message):
    need_device(device)
    done = trace(entry, "run", "--device", device, depth=depth, status=None)
    assert done.returncode != 0
    assert message in done.stderr


def test_trace_ray_in_two_steps_gives_the_same(refract, tmp_path):
    need_device("cpu")
    (tmp_path / "random.yaml").write_text(yaml.safe_dump(random_pipeline(7)))
    results = []
    for device, shader in ("ref", "everything"), ("ref", "split"), ("cpu", "split"):
        files = "random.yaml", SHADERS / f"{shader}.dxil"
        refract("run", "--quiet", "--device", device, *files, "-r", "Out", "-o", "out.bin")
        results.append(np.fromfile(tmp_path / "out.bin", np.uint32).tolist())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("device", ["ref", "vulkan"])
@pytest.mark.parametrize(
    ("entry", "depth", "want"),
    [
        ("path", 20, [139, 1, 1, 4, 4]),
        ("two", 1, [31, 0, 0, 0, 0]),
        ("nested", 3, [321, 0, 0, 0, 0]),
        ("nested", 20, [321, 0, 0, 0, 0]),  # too many copies for a kernel, so it shows that the driver traces
    ],
)
def test_a_trace_that_is_invoked_at_once(trace, tmp_path, device, entry, depth, want):
    need_device(device)
    trace(entry, "run", "--quiet", "--device", device, "-r", "Out", "-o", "out.bin", depth=depth, shader="fused")
    assert np.fromfile(tmp_path / "out.bin", np.uint32).tolist() == want
