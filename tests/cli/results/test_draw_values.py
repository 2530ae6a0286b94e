"""The system values of a draw, and stages that leave their limits. The target is a pixel in two layers."""

import re

import pytest
from conftest import DRAWING_DEVICES, need_device

POSITION = 'output "SV_Position" system_value=3 interpolation=4 type=f32 columns=4'
LAYER = '"SV_RenderTargetArrayIndex" system_value=4 interpolation=1 type=i32'
VALUE = '"VALUE" interpolation=1 type=i32'
FACING = '"SV_IsFrontFace" system_value=13 interpolation=1 type=i32'
FACTORS = """patch "SV_TessFactor" system_value=25 type=f32 rows=3 start_column=3
patch "SV_InsideTessFactor" system_value=26 type=f32 start_row=3"""


def shader(entry, body, more=""):
    return f"refract-ir 1\nentry @main{entry}\nfunction @main() {{\n{body}\n}}\n{more}\n"


def corner(vertex="_", is_right="ieq %id, 1", is_top="ieq %id, 2"):
    text = f"%right = {is_right}\n%top = {is_top}\n%x = select %right, 3.0, -1.0\n%y = select %top, 3.0, -1.0\n"
    values = enumerate(["%x", "%y", "0.5", "1.0"])
    return text + "".join(f"store_output 0, {vertex}, {v} index=0 component={k} signature=output\n" for k, v in values)


def vertex(output=VALUE, body="%value = constant 0"):
    entry = f' stage=vertex\ninput "SV_VertexID" system_value=1 type=i32\n{POSITION}\noutput {output} start_row=1'
    store = "store_output 0, _, %value index=1 signature=output"
    return shader(entry, f"%id:i32 = load_input 0, _ index=0\n{body}\n{corner()}{store}")


def tessellated(layer):
    hull = ", @factors stage=hull domain=2 partitioning=1 output_primitive=3 input_control_points=3"
    stores = [f"store_output {row}, _, 1.0 index={index} signature=patch" for row, index in ["00", "10", "20", "01"]]
    place = "%u = sysval domain_location\n%v = sysval domain_location component=1\n"
    return {
        "Vertex": vertex(),
        "Hull": shader(
            f"{hull} output_control_points=3 max_tess_factor=64.0\n{FACTORS}",
            "",
            "\n".join(["function @factors() {", *stores, "}"]),
        ),
        "Domain": shader(
            f" stage=domain domain=2 input_control_points=3\n{POSITION}\noutput {LAYER} start_row=1\n{FACTORS}",
            place + corner("_", "feq %u, 1.0", "feq %v, 1.0") + f"store_output 0, _, {layer} index=1 signature=output",
        ),
    }


def geometry(output, value):
    entry = " stage=geometry input_primitive=3 output_topology=5 max_vertices=3 stream_mask=1"
    rest = f"{corner()}store_output 0, _, {value} index=1 signature=output\nemit_vertex\n"
    body = "".join(f"%id = constant {k}\n{rest}" for k in range(3))
    return {"Vertex": vertex(), "Geometry": shader(f"{entry}\n{POSITION}\noutput {output} start_row=1", body)}


def mesh(value="constant 0", primitive=VALUE, counts="3, 1", indices="0, 0, 1, 2"):
    entry = " stage=mesh group_size=3 output_topology=2 max_vertices=3 max_primitives=1"
    return shader(
        f"{entry}\n{POSITION}\npatch {primitive}",
        f"%id = sysval local_index\nset_mesh_counts {counts}\n{corner('%id')}set_mesh_indices {indices}\n"
        f"%value = {value}\nstore_output 0, 0, %value index=0 signature=patch",
    )


def pixel(element=VALUE, body=""):
    """Writes 5 more than its input."""
    entry = f' stage=pixel\ninput {element}\noutput "SV_Target" system_value=16 type=f32'
    store = "%sum = iadd %value, 5\n%colour:f32 = u2f %sum\nstore_output 0, _, %colour index=0 signature=output"
    return shader(entry, f"%value:i32 = load_input 0, _ index=0\n{body}\n{store}")


@pytest.fixture(params=DRAWING_DEVICES)
def draw(refract, tmp_path, request):
    def run(stages, *flags, may_fail=None):
        """The pixel in each layer, or None if the draw fails with a message that matches `may_fail`."""
        need_device(request.param)
        for stage, text in stages.items():
            (tmp_path / f"{stage}.rfir").write_text(text)
        (tmp_path / "p.yaml").write_text(f"""
Shaders: [{", ".join(f"{{Stage: {stage}, Entry: main}}" for stage in stages)}]
{"" if "Mesh" in stages else "DispatchParameters: {VertexCount: 3}"}
Bindings: {{RenderTarget: Out{", Topology: PatchList" if "Hull" in stages else ""}}}
Buffers: [{{Name: Out, Format: Float32, OutputProps: {{Width: 1, Height: 1, ArraySlices: 2}}}}]
DescriptorSets: []
""")
        files = [f"{stage}.rfir" for stage in stages]
        done = refract("run", "p.yaml", *files, "--device", request.param, "--validation-layer", *flags, status=None)
        if may_fail and done.returncode in (1, 3) and re.search(may_fail, done.stderr):
            return None
        assert done.returncode == 0, done.stderr
        return [float(n) for n in re.search(r"Data: +\[(.*?)\]", done.stdout)[1].split(",")]

    return run


LAYER_WRITERS = {
    "vertex": lambda layer: {"Vertex": vertex(LAYER, f"%value = constant {layer}")},
    "domain": tessellated,
    "geometry": lambda layer: geometry(LAYER, layer),
    "mesh": lambda layer: {"Mesh": mesh(f"constant {layer}", LAYER)},
}


@pytest.mark.parametrize("stage", LAYER_WRITERS)
def test_a_missing_layer_is_layer_0_but_is_read_as_written(draw, stage):
    """D3D11.3, 15.15."""
    assert draw(LAYER_WRITERS[stage](1) | {"Pixel": pixel(LAYER)}) == [0, 6]
    assert draw(LAYER_WRITERS[stage](1000) | {"Pixel": pixel(LAYER)}, "--timeout", 60) == [1005, 0]


@pytest.mark.parametrize("facing", [0, 1])
def test_a_geometry_shader_says_which_face_is_the_front(draw, facing):
    assert draw(geometry(FACING, facing) | {"Pixel": pixel(FACING)}) == [5 + facing, 0]


def test_the_view_is_0(draw):
    assert draw({"Mesh": mesh("sysval view_id"), "Pixel": pixel()}) == [5, 0]
    assert draw({"Vertex": vertex(VALUE, "%value = sysval view_id"), "Pixel": pixel()}) == [5, 0]


@pytest.mark.parametrize(
    "excess",
    [{"counts": "3, 100000"}, {"counts": "100000, 1"}, {"indices": "0, 0, 1, 100000000"}],
    ids=["primitives", "vertices", "index"],
)
def test_a_mesh_past_its_limits_is_left_out(draw, excess):
    assert draw({"Mesh": mesh(**excess), "Pixel": pixel()}) == [0, 0]


@pytest.mark.parametrize("flags", [[], ["--timeout", 60]], ids=["", "time-out"])
@pytest.mark.parametrize(("groups", "want"), [("1, 1, 1", 5), ("65536, 1, 1", 0), ("4096, 4096, 4096", 0)])
def test_too_many_mesh_groups_are_left_out(draw, groups, want, flags):
    amplification = shader(" stage=amplification group_size=1", f"dispatch_mesh {groups}, _")
    assert draw({"Amplification": amplification, "Mesh": mesh(), "Pixel": pixel()}, *flags) == [want, 0]


def steps(count):
    """Leaves in %value the top byte of a generator's state after so many steps."""
    return f"""block ^done
%k, %state = loop ^l, 0, 1
%state = imul %state, 69069
%k = iadd %k, 1
%last = ieq %k, {count}
if %last\nbreak ^done, %state\nend
continue ^l, %k, %state
end
%state = end
%value = ushr %state, 24"""


CUT_SHORT = "65535 loop iterations"  # the limit of an older lavapipe
DISCARD_UNLESS = "\n%wrong = ine %value, {}\nif %wrong\ndemote\nend"


@pytest.mark.parametrize("stage", ["vertex", "pixel", "pixel that discards"])
@pytest.mark.parametrize("count", [60000, 70000])
def test_a_long_loop_is_right_or_refused(draw, stage, count):
    want = pow(69069, count, 2**32) >> 24
    body = steps(count) + (DISCARD_UNLESS.format(want) if "discards" in stage else "")
    stages = {"Vertex": vertex(VALUE, body), "Pixel": pixel()}
    if stage != "vertex":
        stages = {"Vertex": vertex(), "Pixel": pixel(VALUE, body)}
    got = draw(stages, may_fail=CUT_SHORT if count > 65535 else None)
    assert got in (None, [want + 5, 0])


@pytest.mark.parametrize("stage", ["Vertex", "Pixel"])
def test_a_time_out_stops_an_endless_stage(draw, stage):
    endless = steps(0).replace("iadd %k, 1", "iadd %state, 2")
    stages = {"Vertex": vertex(), "Pixel": pixel()}
    stages[stage] = (vertex if stage == "Vertex" else pixel)(VALUE, endless)
    assert draw(stages, "--timeout", 0.2, may_fail=f"time-out of 200 ms|{CUT_SHORT}") is None
