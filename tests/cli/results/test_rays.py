"""The ray tracing sections of pipeline files, their faults at run time, OBJ files, and the path tracer."""

import numpy as np
import pytest
import yaml
from conftest import ROOT, TESTS, need_device

CASES = TESTS / "cases/rays"
OUR_DEVICES = ["ref", "cpu", "cuda-model", "hip-model"]


def run_edited(refract, tmp_path, case, old, new, *flags, status, device="ref"):
    text = (CASES / case / "pipeline.yaml").read_text()
    assert old in text
    (tmp_path / "edited.yaml").write_text(text.replace(old, new))
    return refract("run", "--device", device, *flags, "edited.yaml", CASES / case / "shader.dxil", status=status)


@pytest.mark.parametrize("device", [*OUR_DEVICES, "vulkan"])
@pytest.mark.parametrize(
    ("case", "old", "new", "message"),
    [
        ("rays_recursion", "Depth: 31", "Depth: 30", "TraceRay recursed past the pipeline's depth of 30"),
        ("rays_recursion", "Depth: 31", "Depth: 1", "TraceRay recursed past the pipeline's depth of 1"),
        ("rays_recursion", "Depth: 31", "Depth: 0", "TraceRay recursed past the pipeline's depth of 0"),
        ("rays_recursion", "[1, 2, 31, 7, 16]", "[1, 2, 3, 4, 0]", "TraceRay recursed past"),
        ("rays_recursion", "Callable: [{ ShaderName: factorial }]", "", "index 0 is out of range in the callable"),
        ("rays_hit_shaders", ", { ShaderName: night }", "", "index 1 is out of range in the miss table, which has 1 "),
        ("rays_hit_shaders", ', { ShaderName: "" }', "", "index 2 is out of range in the hit group table"),
        ("rays_procedural", "GroupIndex: 1", "GroupIndex: 1000", "index 1000 is out of range in the hit group table"),
        ("rays_procedural", "GroupIndex: 1", "GroupIndex: 0xffffff", "index 16777215 "),
    ],
)
def test_a_fault_is_named(refract, tmp_path, device, case, old, new, message):
    need_device(device)
    done = run_edited(refract, tmp_path, case, old, new, status=None, device=device)
    assert done.returncode in (1, 2) and message in done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("case", "old", "new", "message"),
    [
        ("rays_procedural", "InBytes: 40", "InBytes: 36", "40 bytes of payload, but the pipeline declares at most 36"),
        ("rays_procedural", "InBytes: 16", "InBytes: 8", "16 bytes of hit attributes"),
        ("rays_procedural", "Type: Procedural, ", "", "must have an Intersection exactly if"),
        ("rays_procedural", "AnyHit: filter", "AnyHit: shade", "needs the any_hit shader 'shade'"),
        ("rays_procedural", "AABBCount: 2", "AABBCount: 3", "the count is 3, but the 64 bytes of 'Boxes' hold 2"),
        ("rays_procedural", "BLAS: Ball, InstanceMask", "BLAS: Bal, InstanceMask", "did you mean 'Ball'"),
        ("rays_procedural", "InstanceID: 77", "InstanceID: 0x1000000", "instance 1 has the id 16777216"),
        ("rays_procedural", "ShaderName: sky", "ShaderName: Sphere", "'Sphere', which is no miss shader"),
        ("rays_procedural", "ShaderName: generate", 'ShaderName: ""', "names no ray generation shader"),
        ("rays_procedural", "- Name: Scene", "- Name: Scenes", "there is no TLAS 'Scene'"),
        ("rays_recursion", "Depth: 31", "Depth: 32", "the limit is 31"),
        ("rays_recursion", "[5, 1, 1]", "[65536, 65536, 1]", "the limit is 1073741824"),
        ("rays_hit_shaders", "[0, 2, 1]", "[0, 3, 1]", "index 1 is 3, but there are 3 vertices"),
        ("rays_hit_shaders", "Name: Plain", "Name: sky", "'sky' names two shaders or hit groups"),
        ("rays_query_array", "Results:", "HitGroups: []\nResults:", "only for a ray tracing pipeline"),
    ],
)
def test_a_bad_file_is_refused(refract, tmp_path, case, old, new, message):
    assert message in run_edited(refract, tmp_path, case, old, new, status=2).stderr


def test_the_printed_pipeline_runs_again(refract, tmp_path):
    shader = CASES / "rays_hit_shaders/shader.dxil"
    printed = refract("run", "--device", "ref", shader.with_name("pipeline.yaml"), shader).stdout
    assert "\nHitGroups:\n  - Name:            Filtered\n    ClosestHit:      first\n" in printed
    (tmp_path / "again.yaml").write_text(printed)
    assert refract("run", "--device", "ref", "again.yaml", shader).stdout == printed


def run_obj(refract, tmp_path, text, status):
    (tmp_path / "mesh.obj").write_bytes(text.encode())
    old = "Buffers:\n"
    new = old + "  - { Name: Mesh, Format: Float32, File: mesh.obj }\n"
    return run_edited(refract, tmp_path, "rays_query_array", old, new, "-r", "Mesh", "-o", "mesh.bin", status=status)


def test_an_obj_file_gives_corners(refract, tmp_path):
    text = "# square\r\no it\nv 0 0 0\nv 2 0 0 1\n v 2 2 0\nv 0 2 0\nvt .5\nvn 1 0 0\nf 1/1 2//1 \\\n -2/-1/-1 4 # fan"
    run_obj(refract, tmp_path, text, 0)
    first, third = [0, 0, 0, 0, 0, 1, 0.5, 0], [2, 2, 0, 1, 0, 0, 0.5, 0]
    want = [first, [2, 0, 0, 1, 0, 0, 0, 0], third, first, third, [0, 2, 0, 0, 0, 1, 0, 0]]
    assert np.fromfile(tmp_path / "mesh.bin", np.float32).reshape(-1, 8).tolist() == want


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v 0 0 0\nv 1 1\nv 2 2 2", "mesh.obj:2: error: expected a number of a position"),
        ("v 0 0 0x\n", "mesh.obj:1: error: expected a number of a position, not '0x'"),
        ("v 0 0 0\nf 1 1 2\n", "2: error: expected the index of one of the 1 positions so far, not '2'"),
        ("v 0 0 0\nf 1 1 1//-1\n", "one of the 0 normals"),
        ("v 0 0 0\nf 1 1\n1", "a face has 2 corners"),
        ("v 0 0 0\nf 1 1 1z", "a corner ends in 'z'"),
        ("v 0 0 0\n", "has no faces"),
        ("v\0", "zero byte"),
    ],
)
def test_a_bad_obj_file_is_refused(refract, tmp_path, text, message):
    assert message in run_obj(refract, tmp_path, text, 2).stderr


def render(refract, tmp_path, device, width, samples):
    example = ROOT / "examples/pathtracer"
    for asset in [*example.glob("*.obj"), *example.glob("*.png")]:
        (tmp_path / asset.name).write_bytes(asset.read_bytes())
    file = yaml.safe_load((example / "pipeline.yaml").read_text())
    file["DispatchParameters"]["DispatchGroupCount"] = [width, width // 2, 1]
    file["Buffers"][0]["OutputProps"] = {"Width": width, "Height": width // 2}
    file["Buffers"][1]["Members"]["samples"] = samples
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(file))
    refract("run", "--quiet", "--device", device, "small.yaml", example / "shader.dxil", "-r", "Picture", "-o", "out")
    return np.fromfile(tmp_path / "out", np.uint8).reshape(-1, 4)[:, :3].astype(int)


@pytest.mark.parametrize(("device", "width", "samples"), [("ref", 64, 1), ("vulkan", 160, 4)])
def test_the_path_tracer_agrees_with_cpu(refract, tmp_path, device, width, samples):
    """The devices draw the same random numbers, so only a path that rounding sends another way can differ."""
    need_device(device)
    want, got = (render(refract, tmp_path, name, width, samples) for name in (device, "cpu"))
    assert want.std() > 30
    assert (np.abs(got - want).max(axis=1) > 2).mean() < 0.01


@pytest.mark.parametrize("target", ["cpu", "ptx", "amdgcn"])
@pytest.mark.parametrize(("library", "entry"), [("lib_path_tracer", "generate"), ("lib_bindless_rays", "occlusion")])
def test_a_library_compiles_to_one_kernel(refract, target, library, entry):
    path = TESTS / f"corpus/{library}.dxil"
    assert entry in refract("compile", "-t", target, "-S", path).stdout


def test_a_hit_shader_does_not_compile_alone(refract):
    done = refract("compile", "-t", "ptx", "--entry", "cutout", TESTS / "corpus/lib_path_tracer.dxil", status=3)
    assert "only as part of a ray generation shader" in done.stderr
