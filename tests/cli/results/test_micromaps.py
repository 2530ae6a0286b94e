"""Opacity micromaps, against the rules of the DXR spec and a subdivision done here."""

import json

import numpy as np
import pytest
import yaml
from conftest import TESTS, need_device
from test_ray_shaders import OUR_DEVICES, OUT, SCENE

SHADER = TESTS / "shaders/rays/micromaps.dxil"
PROBES = {"Name": "Probes", "Kind": "StructuredBuffer", "DirectXBinding": {"Register": 1, "Space": 0}}
FORCE_OPAQUE, FORCE_NON_OPAQUE, CULL_OPAQUE, CULL_NON_OPAQUE, TWO_STATES = 1, 2, 0x40, 0x80, 0x400
RAY_FLAGS = [0, 0, TWO_STATES, FORCE_OPAQUE, FORCE_NON_OPAQUE, CULL_OPAQUE, CULL_NON_OPAQUE, TWO_STATES | CULL_OPAQUE]
INSTANCE_FLAGS = [[], ["ForceOMM2State"], ["DisableOMMs"], ["ForceOpaque"], ["ForceNonOpaque"]]
MAPS = [(0, 2), (1, 2), (1, 4), (2, 4), (3, 2), (5, 4), (12, 2)]  # levels and states
INDICES = [5, -1, 0, -2, 6, 1, -3, 2, 3, -4, 4, 3]


def small_triangle(corners, level, number):
    """The curve visits the corner at vertex 0, the middle, and the corners at vertices 1 and 2."""
    for digit in reversed(range(level)):
        a, b, c = corners
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        corners = [(a, ab, ca), (ca, bc, ab), (ab, b, bc), (bc, ca, c)][number >> 2 * digit & 3]
    return np.array(corners)


def outcome(state, geometry_is_opaque, ray, instance):
    if "DisableOMMs" in instance:
        state = 1 if geometry_is_opaque else 3
    elif ray & TWO_STATES or "ForceOMM2State" in instance:
        state &= 1
    opaque = "ForceOpaque" in instance or (state == 1 and "ForceNonOpaque" not in instance)
    opaque = ray & FORCE_OPAQUE or (opaque and not ray & FORCE_NON_OPAQUE)
    return 0 if state == 0 or ray & (CULL_OPAQUE if opaque else CULL_NON_OPAQUE) else 1 if opaque else 2


@pytest.fixture
def scene(tmp_path):
    """Two geometries share the micromaps. Their triangles make squares, which the builder would otherwise pair."""
    rng = np.random.default_rng(17)
    data = [rng.bytes(-(-(4**level) * (states // 2) // 8)) for level, states in MAPS]
    (tmp_path / "states.bin").write_bytes(b"".join(data))
    square = np.array([[(0, 0), (1, 0), (0, 1)], [(1, 1), (0, 1), (1, 0)]], float)
    triangles = [square[i % 2] + (i // 2 - 3, 0) for i in range(len(INDICES))]
    probes, want = [], []
    for row, flags in enumerate(INSTANCE_FLAGS):
        for _ in range(600):
            which, opaque, ray = rng.integers(len(INDICES)), int(rng.integers(2)), int(rng.choice(RAY_FLAGS))
            level, state, number = 0, ~INDICES[which], 0
            if INDICES[which] >= 0:
                level, states = MAPS[INDICES[which]]
                number = int(rng.integers(4**level))
                byte, bit = divmod(number * (states // 2), 8)
                state = data[INDICES[which]][byte] >> bit & states - 1
            x, y = rng.dirichlet([9, 9, 9]) @ small_triangle(triangles[which], level, number)
            probes.append((x, y + 2 * row + opaque, ray))
            want += [outcome(state, opaque, f, flags) for f in (ray, ray, FORCE_OPAQUE | TWO_STATES)]
    np.array(probes, "f4,f4,u4").tofile(tmp_path / "probes.bin")
    maps = {"MicromapBuffer": "States", "MicromapIndexBuffer": "Indices", "VertexBuffer": "Corners"}
    maps |= {"VertexFormat": "RG32Float", "VertexStride": 8}
    maps["Micromaps"] = [{"Level": level, "States": states} for level, states in MAPS]

    def moved(y):
        return [1, 0, 0, 0, 0, 1, 0, y, 0, 0, 1, 0]

    geometries = [maps | {"Opaque": bool(k), "Transform": moved(k)} for k in range(2)]
    instances = [{"BLAS": "Mesh", "InstanceFlags": f, "Transform": moved(2 * k)} for k, f in enumerate(INSTANCE_FLAGS)]
    pipeline = {
        "Shaders": [
            {"Stage": "RayGeneration", "Entry": "generate"},
            {"Stage": "AnyHit", "Entry": "sieve"},
            {"Stage": "ClosestHit", "Entry": "shade"},
        ],
        "DispatchParameters": {"DispatchGroupCount": [len(probes), 1, 1]},
        "Buffers": [
            {"Name": "Corners", "Format": "Float32", "Data": np.ravel(triangles).tolist()},
            {"Name": "States", "Format": "Hex8", "File": "states.bin"},
            {"Name": "Indices", "Format": "Int32", "Data": INDICES[:]},
            {"Name": "Probes", "Format": "UInt32", "Stride": 12, "File": "probes.bin"},
            {"Name": "Out", "Format": "UInt32", "Stride": 4, "FillSize": 4 * len(want)},
        ],
        "AccelerationStructures": {
            "BLAS": [{"Name": "Mesh", "Triangles": geometries}],
            "TLAS": [{"Name": "Scene", "Instances": instances}],
        },
        "RayTracingPipelineConfig": {"PipelineFlags": 0x400},
        "HitGroups": [{"Name": "Group", "AnyHit": "sieve", "ClosestHit": "shade"}],
        "ShaderBindingTable": {
            "RayGen": {"ShaderName": "generate"},
            "Miss": [{"ShaderName": ""}],
            "HitGroup": [{"ShaderName": "Group"}],
        },
        "DescriptorSets": [{"Resources": [SCENE, PROBES, OUT]}],
    }
    return pipeline, want


@pytest.fixture
def trace(refract, tmp_path):
    def run(pipeline, *command, status=0):
        (tmp_path / "maps.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(pipeline))))
        return refract(*command, "maps.yaml", SHADER, status=status)

    return run


@pytest.mark.parametrize("device", [*OUR_DEVICES, "vulkan"])
def test_states_and_flags_decide_as_the_spec_says(trace, scene, tmp_path, device):
    need_device(device)
    pipeline, want = scene
    trace(pipeline, "run", "--quiet", "--device", device, "-r", "Out", "-o", "out.bin")
    assert np.fromfile(tmp_path / "out.bin", np.uint32).tolist() == want


@pytest.mark.parametrize("device", ["ref", "vulkan"])
def test_a_query_shows_their_flag_in_a_scene_without_any(trace, scene, tmp_path, device):
    need_device(device)
    pipeline = scene[0]
    pipeline["AccelerationStructures"]["BLAS"][0]["Triangles"] = [{"VertexBuffer": "Corners", "VertexCount": 3}]
    pipeline["Shaders"][0]["Entry"] = pipeline["ShaderBindingTable"]["RayGen"]["ShaderName"] = "flags"
    trace(pipeline, "run", "--quiet", "--device", device, "-r", "Out", "-o", "out.bin")
    want = np.fromfile(tmp_path / "probes.bin", np.uint32)[2::3] | TWO_STATES
    assert np.fromfile(tmp_path / "out.bin", np.uint32)[: len(want)].tolist() == want.tolist()


@pytest.mark.parametrize("device", ["ref", "vulkan"])
def test_the_shaders_that_a_ray_invokes_see_their_flag(trace, scene, tmp_path, device):
    need_device(device)
    pipeline = scene[0]
    pipeline["AccelerationStructures"]["BLAS"][0]["Triangles"] = [{"VertexBuffer": "Corners", "VertexCount": 3}]
    pipeline["Shaders"][0]["Entry"] = pipeline["ShaderBindingTable"]["RayGen"]["ShaderName"] = "traced_flags"
    pipeline["Shaders"].append({"Stage": "Miss", "Entry": "tell_flags"})
    pipeline["ShaderBindingTable"]["Miss"] = [{"ShaderName": "tell_flags"}]
    trace(pipeline, "run", "--quiet", "--device", device, "-r", "Out", "-o", "out.bin")
    want = np.fromfile(tmp_path / "probes.bin", np.uint32)[2::3] | (TWO_STATES | FORCE_OPAQUE) << 16
    assert np.fromfile(tmp_path / "out.bin", np.uint32)[: len(want)].tolist() == want.tolist()


def test_the_checker_finds_rays_that_do_not_allow_them(trace, scene):
    pipeline = scene[0]
    assert json.loads(trace(pipeline, "check", "--json").stdout)["findings"] == []
    pipeline["RayTracingPipelineConfig"]["PipelineFlags"] = 0
    assert "RAYTRACING_PIPELINE_FLAG_ALLOW" in trace(pipeline, "check", status=1).stdout
    pipeline["Shaders"][0]["Entry"] = pipeline["ShaderBindingTable"]["RayGen"]["ShaderName"] = "careless"
    assert "RAYQUERY_FLAG_ALLOW" in trace(pipeline, "check", status=1).stdout


@pytest.mark.parametrize(
    ("change", "indices", "message"),
    [
        ({}, [7] * 12, "triangle 0 has the micromap index 7, but there are 7"),
        ({}, [-5] * 12, "triangle 0 has the micromap index -5"),
        ({}, [0] * 11, "12 triangles, but 11 micromap indices"),
        ({"Micromaps": [{"Level": 13, "States": 2}]}, INDICES, "the Level is 13"),
        ({"Micromaps": [{"Level": 12, "States": 4}]}, INDICES, "takes 4194304 bytes from offset 0"),
        ({"Micromaps": []}, INDICES, "both Micromaps and a MicromapBuffer"),
    ],
)
def test_bad_micromaps_are_named(trace, scene, change, indices, message):
    pipeline = scene[0]
    pipeline["AccelerationStructures"]["BLAS"][0]["Triangles"][0] |= change
    pipeline["Buffers"][2]["Data"] = indices
    assert message in trace(pipeline, "run", "--device", "ref", status=2).stderr
