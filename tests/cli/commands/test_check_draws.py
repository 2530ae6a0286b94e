"""check, its trace and a pixel's history on draws. A constant picks the fault of the shaders in shaders/check/draws."""

import json
import re

import pytest
from conftest import TESTS, need_device

FOLDER = TESTS / "shaders/check/draws"
STAGES = {
    "stages": {"Vertex": "vertex", "Geometry": "geometry", "Pixel": "pixel"},
    "mesh": {"Amplification": "amplify", "Mesh": "mesh", "Pixel": "pixel"},
}


def marks(name):
    """Each fault's kinds and lines, from marks such as `// <- mesh-output 3 4, wave-size 7`."""
    faults = {0: set()}
    for number, line in enumerate((FOLDER / f"{name}.hlsl").read_text().splitlines(), 1):
        for mark in filter(None, line.partition("// <- ")[2].split(", ")):
            kind, *numbers = mark.split()
            for fault in numbers:
                faults.setdefault(int(fault), set()).add((kind, number))
    return faults


@pytest.fixture
def check(refract, tmp_path):
    def run(name, fault, *flags, status=None, command="check"):
        (tmp_path / "p.yaml").write_text(f"""
Shaders: [{", ".join(f"{{Stage: {stage}, Entry: {entry}}}" for stage, entry in STAGES[name].items())}]
DispatchParameters: {{{"DispatchGroupCount: [1, 1, 1]" if name == "mesh" else "VertexCount: 6"}}}
Bindings: {{RenderTarget: Out}}
Buffers:
  - {{Name: Out, Format: Float32, Channels: 4, OutputProps: {{Width: 8, Height: 8}}}}
  - {{Name: Choice, Format: UInt32, Data: [{fault}, 0, 0, 0]}}
  - {{Name: Plain, Format: UInt32, Stride: 4, FillSize: 256}}
  - {{Name: Ordered, Format: UInt32, Stride: 4, FillSize: 260}}
DescriptorSets:
  - Resources:
    - {{Name: Choice, Kind: ConstantBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Plain, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Ordered, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}}}
""")
        files = [FOLDER / f"{name}.{entry}.dxil" for entry in STAGES[name].values()]
        return refract(command, "p.yaml", *files, *flags, status=status)

    return run


@pytest.mark.parametrize("name, fault", [(name, fault) for name in STAGES for fault in sorted(marks(name))])
def test_a_fault_is_reported_at_its_lines(check, name, fault):
    is_error = fault and (name, fault) != ("stages", 3)
    found = json.loads(check(name, fault, "--json", "--max-steps", 10000, status=1 if is_error else 0).stdout)[
        "findings"
    ]
    assert {(f["kind"], side["line"]) for f in found for side in f["sides"]} == marks(name)[fault]


def test_a_race_names_both_primitives_of_a_pixel(check):
    found = json.loads(check("stages", 5, "--json").stdout)["findings"][0]
    assert (found["resource"], found["element"]) == ("Plain", "[0]")
    sides = [(side["stage"], side["thread"], side["group"]) for side in found["sides"]]
    assert sides == [("pixel", [0, 0, 0], [1, 0, 0]), ("pixel", [0, 0, 0], [0, 0, 0])]
    assert "rasterizer-ordered" in found["advice"]


@pytest.mark.parametrize(
    "name, fault, words",
    [
        ("stages", 1, ["reaches the output SV_Position.z", "in geometry thread 0 of primitive 1"]),
        ("stages", 2, ["data race on Plain[0]", "in vertex 1 of instance 0"]),
        ("stages", 3, ["after the 3 of maxvertexcount", "in geometry thread 0 of primitive 0, instance 0"]),
        ("stages", 4, ["the input TEXCOORD1.y, which an earlier stage left unset, reaches the output SV_Target0.y"]),
        ("stages", 8, ["SV_Target0[0, 0] is 0.25, 0, 0, 32 at wave size 32, but 0.25, 0, 0, 4 at wave size 4"]),
        ("mesh", 3, ["SetMeshOutputCounts(7, 2) is above the 6 vertices and 3 primitives"]),
        ("mesh", 4, ["primitive 2 of 3 has no indices"]),
        ("mesh", 9, ["primitive 1 has the index 4, but the vertex count is 4", "in mesh thread (1, 0, 0) of group"]),
    ],
)
def test_a_finding_says_what_and_where(check, name, fault, words):
    report = check(name, fault).stdout
    assert [text for text in words if text not in report] == []


def test_a_pixel_is_traced_for_each_primitive_but_not_as_a_helper(check):
    """The long edges run through the centres with x + y = 8, which lie outside."""
    trace = check("stages", 0, "--trace", "2,5", status=0).stdout
    assert re.findall(r"store Ordered\[43\] = (\d)", trace) == ["1", "2"]
    assert trace.count("input SV_Position.y = 5.5") == trace.count("output SV_Target0.x = 0.25") == 2
    assert re.findall(r"primitive (\d).*passed at depth ([\d.]+)", trace) == [("0", "0.5"), ("1", "0.25")]
    assert "no dispatch has such a thread" in check("stages", 0, "--trace", "3,5", status=2).stderr


def test_another_stage_is_traced(check):
    trace = check("stages", 0, "--trace", "4", "--trace-stage", "vertex", status=0).stdout
    assert re.findall(r"output SV_Position\.. = (\S+)", trace) == ["1.25", "1", "0.25", "1"]
    assert "primitive" not in trace


def test_a_history_lists_the_primitives(check):
    assert check("stages", 0, "--history", "1,2", status=0).stdout.splitlines()[:2] == [
        "primitive 0, instance 0, layer 0, sample 0: passed at depth 0.5; target 0 is now 0.25, 0, 0, 1",
        "primitive 1, instance 0, layer 0, sample 0: passed at depth 0.25; target 0 is now 0.25, 0, 0, 1",
    ]
    assert "no primitive covers pixel (7, 7)" in check("stages", 0, "--history", "7,7", status=0).stdout


@pytest.mark.parametrize("name", STAGES)
def test_diff_finds_cpu_and_ref_alike(check, name):
    need_device("cpu")
    check(name, 0, "--device", "cpu", "--device", "ref", "--ulp", 8, command="diff", status=0)


def test_diff_finds_a_target_that_depends_on_the_wave_size(check):
    done = check("stages", 8, "--device", "ref", "--wave-size", 4, "--wave-size", 8, command="diff", status=1)
    assert "Out: 36 of " in done.stdout


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--history", "1,2,3"], "--history takes a pixel as X,Y"),
        (["--trace", "1", "--trace-stage", "compute"], "--trace-stage is vertex, hull"),
        (["--trace-stage", "vertex"], "--trace-stage needs --trace"),
    ],
)
def test_bad_options_are_named(check, flags, message):
    assert message in check("stages", 0, *flags, status=2).stderr
