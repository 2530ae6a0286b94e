"""ref runs ray tracing shaders by the specification, and the other devices through a pass: each tests the other."""

import json

import numpy as np
import pytest
import yaml
from conftest import TESTS, need_device

OUR_DEVICES = ["ref", "cpu", "cuda-model", "hip-model"]
INSTANCE_FLAGS = [
    [],
    [],
    ["TriangleCullDisable"],
    ["TriangleFrontCounterclockwise"],
    ["ForceOpaque"],
    ["ForceNonOpaque"],
]
STAGES = {
    "RayGeneration": ["generate"],
    "Intersection": ["planes"],
    "AnyHit": ["sieve_triangle", "sieve_box"],
    "ClosestHit": ["hit_triangle", "hit_box"],
    "Miss": ["sky", "night"],
    "Callable": ["stir"],
}
BOX = {"Type": "Procedural", "Intersection": "planes"}
HIT_GROUPS = [
    {"Name": "Sieved", "AnyHit": "sieve_triangle", "ClosestHit": "hit_triangle"},
    {"Name": "Plain", "ClosestHit": "hit_triangle"},
    {"Name": "Unshaded", "AnyHit": "sieve_triangle"},
    {"Name": "SievedBox", **BOX, "AnyHit": "sieve_box", "ClosestHit": "hit_box"},
    {"Name": "PlainBox", **BOX, "ClosestHit": "hit_box"},
]
SCENE = {"Name": "Scene", "Kind": "AccelerationStructure", "DirectXBinding": {"Register": 0, "Space": 0}}
OUT = {"Name": "Out", "Kind": "RWStructuredBuffer", "DirectXBinding": {"Register": 0, "Space": 0}}


def random_pipeline(seed):
    rng = np.random.default_rng(seed)

    def records(names, count):
        return [
            {"ShaderName": names[i % len(names)], "LocalRootWords": [int(rng.integers(2**31))]} for i in range(count)
        ]

    def instance(number):
        transform = np.eye(3, 4) + rng.uniform(-0.2, 0.2, (3, 4)) + np.outer(rng.uniform(-1, 1, 3), [0, 0, 0, 1])
        return {
            "BLAS": ["Mesh", "Slabs"][number % 2],
            "Transform": transform.round(4).ravel().tolist(),
            "InstanceID": int(rng.integers(2**24)),
            "InstanceMask": int(rng.integers(256)),
            "InstanceContributionToHitGroupIndex": 40 * (number % 2) + int(rng.integers(8)),
            "InstanceFlags": INSTANCE_FLAGS[rng.integers(len(INSTANCE_FLAGS))][:],
        }

    meshes = [{"Name": name, "Format": "Float32", "Data": rng.uniform(-2, 2, 54).round(4).tolist()} for name in "AB"]
    boxes = {"Name": "Boxes", "Format": "Float32", "Data": [-1, -1, -0.25, 1, 1, 0.5, -1, -1, 0.75, 1, 1, 1.5]}
    return {
        "Shaders": [{"Stage": stage, "Entry": entry} for stage, entries in STAGES.items() for entry in entries],
        "DispatchParameters": {"DispatchGroupCount": [21, 19, 3]},
        "Buffers": [*meshes, boxes, {"Name": "Out", "Format": "UInt32", "Stride": 8, "FillSize": 8 * 21 * 19 * 3}],
        "AccelerationStructures": {
            "BLAS": [
                {"Name": "Mesh", "Triangles": [{"VertexBuffer": "A"}, {"VertexBuffer": "B", "Opaque": False}]},
                {"Name": "Slabs", "AABBs": [{"AABBBuffer": "Boxes", "AABBCount": 2, "Opaque": False}]},
            ],
            "TLAS": [{"Name": "Scene", "Instances": [instance(number) for number in range(8)]}],
        },
        "RayTracingPipelineConfig": {"MaxTraceRecursionDepth": 4},
        "HitGroups": HIT_GROUPS,
        "ShaderBindingTable": {
            "RayGen": records(["generate"], 1)[0],
            "Miss": records(["sky", "night", "", "sky"], 4),
            "HitGroup": records(["Sieved", "Plain", "Sieved", "Unshaded", ""], 40)
            + records(["SievedBox", "PlainBox", "SievedBox", ""], 40),
            "Callable": records(["stir", "stir", "", "stir"], 4),
        },
        "DescriptorSets": [{"Resources": [SCENE, OUT]}],
    }


@pytest.mark.parametrize("seed", range(3))
def test_random_pipelines_agree_with_cpu(refract, tmp_path, seed):
    need_device("cpu")
    (tmp_path / "random.yaml").write_text(yaml.safe_dump(random_pipeline(seed)))
    files = "random.yaml", TESTS / "shaders/rays/everything.dxil"
    results = []
    for device in "ref", "cpu":
        refract("run", "--quiet", "--device", device, *files, "-r", "Out", "-o", "out.bin")
        results.append(np.fromfile(tmp_path / "out.bin", np.uint32).reshape(-1, 2))
    assert np.bitwise_or.reduce(results[0][:, 1]) == 31, "some stage never ran"
    assert results[0].tolist() == results[1].tolist()
    assert json.loads(refract("check", "--json", *files).stdout)["findings"] == []


# ---- Small pipelines in IR text. One ray meets a box, whose closest-hit shader calls a callable one. ----

SMALL = """Shaders:
  - {Stage: RayGeneration, Entry: generate}
  - {Stage: Intersection, Entry: intersect}
  - {Stage: ClosestHit, Entry: hit}
  - {Stage: Callable, Entry: callee}
Buffers:
  - {Name: Boxes, Format: Float32, Data: [-1, -1, 1, 1, 1, 3]}
  - {Name: Out, Format: UInt32, Stride: 4, FillSize: 8}
AccelerationStructures:
  BLAS: [{Name: Box, AABBs: [{AABBBuffer: Boxes, AABBCount: 1}]}]
  TLAS: [{Name: Scene, Instances: [{BLAS: Box}]}]
HitGroups: [{Name: Group, Type: Procedural, Intersection: intersect, ClosestHit: hit}]
ShaderBindingTable: {RayGen: {ShaderName: generate}, HitGroup: [{ShaderName: Group}], Callable: [{ShaderName: callee}]}
DescriptorSets:
  - Resources:
    - {Name: Scene, Kind: AccelerationStructure, DirectXBinding: {Register: 0, Space: 0}}
    - {Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {Register: 0, Space: 0}}
DispatchParameters: {DispatchGroupCount: [1, 1, 1]}
"""
LIBRARY = """refract-ir 1
binding @Scene class=srv kind=acceleration_structure
binding @Out class=uav kind=structured_buffer stride=4
variable @0 space=local size=4
variable @1 space=local size=8
entry @generate stage=ray_generation
entry @intersect stage=intersection
entry @hit stage=closest_hit payload_size=4 attribute_size=8
entry @callee stage=callable payload_size=4
{declarations}
function @generate() denormals={outer} {{
  %scene = handle @Scene, 0
  %out = handle @Out, 0
  %payload = variable @0
  store %payload, 0, 1
  trace_ray %scene, 0, 255, 0, 0, 0, %payload, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 10.0
  %result:i32 = load %payload, 0
  buf_store %out, 0, 0, %result
  {generate}
}}
function @intersect() {{
  %found = variable @1
  store %found, 0, 5
  %accepted = report_hit 2.0, 7, %found
}}
function @hit(%payload:ref, %attributes:ref) {{
  {hit}
  call_shader 0, %payload
}}
function @callee(%argument:ref) denormals={inner} {{
  {callee}
}}
"""
FOREVER = "loop ^again\ncontinue ^again\nend"


@pytest.fixture
def small(refract, tmp_path):
    def run(*command, status=0, **parts):
        blanks = {"declarations": "", "generate": "", "hit": "", "callee": "", "outer": "any", "inner": "any"}
        (tmp_path / "small.yaml").write_text(SMALL)
        (tmp_path / "small.rfir").write_text(LIBRARY.format(**blanks | parts))
        return refract(*command, "small.yaml", "small.rfir", status=status)

    return run


@pytest.fixture
def results(small, tmp_path):
    def run(device, **parts):
        need_device(device)
        small("run", "--quiet", "--device", device, "-r", "Out", "-o", "out.bin", **parts)
        return np.fromfile(tmp_path / "out.bin", np.uint32).tolist()

    return run


@pytest.mark.parametrize("device", OUR_DEVICES)
@pytest.mark.parametrize(("outer", "inner"), [("flush", "preserve"), ("preserve", "flush")])
def test_each_shader_has_its_own_denormal_mode(results, device, outer, inner):
    """The callee doubles the least denormal. The caller triples one that it makes of the dispatch's width."""
    callee = "%x:f32 = load %argument, 0\n%y = fadd %x, %x\nstore %argument, 0, %y"
    generate = "%one = sysval ray_dimensions\n%x:f32 = bitcast %one\n%y = fmul %x, 3.0\nbuf_store %out, 1, 0, %y"
    want = [2, 0] if inner == "preserve" else [0, 3]
    assert results(device, outer=outer, inner=inner, callee=callee, generate=generate) == want


KEPT = """function @inner(%x:i32) -> i32 {\n%y = imul %x, 6\nreturn %y\n}
function @kept(%x:i32) -> i32 keep_call {\n%y = call @inner, %x\n%z = iadd %y, 1\nreturn %z\n}"""
COUNTER = """variable @count space=private size=4\n  data 40
function @kept() keep_call {\n%v = variable @count\n%x:i32 = load %v, 0\n%y = iadd %x, 1\nstore %v, 0, %y\n}"""
COUNT = "call @kept\n%v = variable @count\n%n:i32 = load %v, 0\n"


@pytest.mark.parametrize("device", ["ref", "cpu"])
def test_a_function_that_stays_a_call_may_call_others(results, device):
    callee = "%x:i32 = load %argument, 0\n%y = call @kept, %x\nstore %argument, 0, %y"
    assert results(device, declarations=KEPT, callee=callee) == [7, 0]


def test_a_function_that_stays_a_call_sees_its_callers_statics(small, results):
    parts = {"declarations": COUNTER, "callee": COUNT + "store %argument, 0, %n"}
    parts["generate"] = "call @kept\n" + COUNT + "buf_store %out, 1, 0, %n"
    assert results("ref", **parts) == [41, 42]
    need_device("cpu")
    assert "uses the private variable 'count'" in small("run", "--device", "cpu", status=3, **parts).stderr


@pytest.mark.parametrize("device", ["ref", "cpu"])
@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"callee": "%t = ray_t_current\nstore %argument, 0, %t"}, "callable shader 'callee' uses ray_t_current"),
        ({"generate": "%k = sysval hit_kind\nbuf_store %out, 1, 0, %k"}, "shader 'generate' reads hit_kind"),
        ({"hit": "%accepted = report_hit 1.0, 0, %attributes"}, "closest_hit shader 'hit' uses report_hit"),
    ],
)
def test_what_a_stage_lacks_is_refused(small, device, parts, message):
    need_device(device)
    assert message + ", which its stage lacks" in small("run", "--device", device, status=2, **parts).stderr


def test_a_time_out_ends_a_nested_shader(small):
    done = small("run", "--device", "ref", "--timeout", "0.05", status=None, callee=FOREVER)
    assert done.returncode and "time-out of 50 ms" in done.stderr


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"callee": FOREVER}, "this loop has not ended"),
        (
            {"hit": "%x:i32 = load %attributes, 4\nstore %payload, 0, %x"},
            "uninitialized value of attributes[1] reaches",
        ),
        ({"hit": "%x:i32 = uninit\ncall_shader %x, %payload"}, "reaches the index of a callable shader"),
        ({"callee": "store %argument, 4, 0"}, "write of payload[1] is out of bounds"),
    ],
)
def test_the_checker_follows_a_ray_into_its_shaders(small, parts, message):
    (found,) = json.loads(small("check", "--json", "--max-steps", 1000, status=1, **parts).stdout)["findings"]
    assert message in found["message"]


def test_a_trace_names_the_shaders_of_a_ray(small):
    text = small("check", "--trace", "0,0,0", hit="%x:i32 = load %attributes, 0\nstore %payload, 0, %x").stdout
    assert [line.split(";")[0].strip() for line in text.splitlines() if line.startswith("    ")] == [
        "store payload = 1",
        "intersection shader intersect",
        "store attributes[0] = 5",
        "report_hit = true",
        "closest_hit shader hit",
        "load attributes[0] = 5",
        "store payload = 5",
        "callable shader callee",
        "load payload = 5",
        "store Out[0] = 5",
    ]
