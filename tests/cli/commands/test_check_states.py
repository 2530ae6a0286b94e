"""refract check: ray query methods in each state, constants past their declaration, and views of the wrong kind."""

import json

import pytest


@pytest.fixture
def check(refract, tmp_path):
    """Gives the kind, severity and message of each finding."""

    def run(pipeline, declarations, body):
        (tmp_path / "pipeline.yaml").write_text(pipeline)
        (tmp_path / "shader.rfir").write_text(
            f"refract-ir 1\n{declarations}\nbinding @Out class=uav kind=structured_buffer stride=4\n"
            f"entry @main stage=compute group_size=1\nfunction @main() {{\n%out = handle @Out, 0\n{body}\n}}\n"
        )
        done = refract("check", "--json", "pipeline.yaml", "shader.rfir", status=None)
        assert done.stdout, done.stderr
        found = json.loads(done.stdout)["findings"]
        assert done.returncode == any(f["severity"] == "error" for f in found)
        return [(f["kind"], f["severity"], f["message"]) for f in found]

    return run


def pipeline_with(buffers, resource, rest=""):
    return f"""Shaders: [{{Stage: Compute, Entry: main}}]
Buffers:
  - {{Name: Out, Format: UInt32, Stride: 4, FillSize: 4}}
{buffers}
DescriptorSets:
  - Resources:
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{{resource}, DirectXBinding: {{Register: 0, Space: 0}}}}
{rest}"""


# ---- Ray queries ----

# Rays along z meet a triangle at x = 0, a box at x = 10 and nothing at x = 20.
SCENE = pipeline_with(
    """  - {Name: Corners, Format: Float32, Stride: 12, Data: [-1, -1, 2, 3, -1, 2, -1, 3, 2]}
  - {Name: Box, Format: Float32, Stride: 24, Data: [9, -1, 1, 11, 1, 3]}""",
    "Name: Scene, Kind: AccelerationStructure",
    """AccelerationStructures:
  BLAS:
    - {Name: Flat, Triangles: [{VertexBuffer: Corners, VertexCount: 3}]}
    - {Name: Solid, AABBs: [{AABBBuffer: Box, AABBCount: 1}]}
  TLAS: [{Name: Scene, Instances: [{BLAS: Flat}, {BLAS: Solid}]}]
""",
)
QUERY = "binding @Scene class=srv kind=acceleration_structure\nvariable @q space=ray_query size=1"
PROCEED, ABORT = "%more = query_proceed %q, 0\n", "query_abort %q, 0\n"
COMMIT_TRIANGLE, COMMIT_BOX = "query_commit %q, 0, _\n", "query_commit %q, 0, 2.0\n"
OPAQUE, NON_OPAQUE = 1, 2


def begin(x, flags=NON_OPAQUE, t_min="0.0"):
    return f"query_begin %q, 0, %scene, {flags}, 255, {x}.0, 0.0, 0.0, {t_min}, 0.0, 0.0, 1.0, 9.0\n"


# How to reach each state, and what it has.
STATES = {
    "new": ("", set()),
    "begun": (begin(0), {"ray"}),
    "at_triangle": (begin(0) + PROCEED, {"ray", "candidate", "candidate triangle"}),
    "at_box": (begin(10) + PROCEED, {"ray", "candidate", "candidate box"}),
    "at_committed_box": (begin(10) + PROCEED + COMMIT_BOX, {"ray", "candidate", "candidate box", "committed"}),
    "aborted": (begin(0) + PROCEED + ABORT, {"ray"}),
    "missed": (begin(20) + PROCEED, {"ray"}),
    "passed_over": (begin(0) + PROCEED * 2, {"ray"}),
    "hit_opaque": (begin(0, OPAQUE) + PROCEED, {"ray", "committed", "committed triangle"}),
    "hit_box": (begin(10) + PROCEED + COMMIT_BOX + PROCEED, {"ray", "committed"}),
    "begun_again": (begin(0, OPAQUE) + PROCEED + begin(0), {"ray"}),
}

OF_ANY_HIT = ["instance_id", "instance_index", "hit_group_offset", "geometry_index", "primitive_index"]
OF_ANY_HIT += ["object_ray_origin", "object_ray_direction", "object_to_world", "world_to_object"]
OF_TRIANGLE = ["hit_barycentrics", "hit_front_face"]
GETTERS = {
    "ray": ["ray_flags", "ray_t_min", "world_ray_origin", "world_ray_direction"]
    + ["hit_status committed=1", "hit_t committed=1"],
    "candidate": ["hit_status", *OF_ANY_HIT],
    "candidate triangle": ["hit_t", *OF_TRIANGLE],
    "candidate box": ["hit_non_opaque"],
    "committed": [f"{name} committed=1" for name in OF_ANY_HIT],
    "committed triangle": [f"{name} committed=1" for name in OF_TRIANGLE],
}


@pytest.fixture
def check_query(check):
    return lambda body: check(SCENE, QUERY, f"%q = variable @q\n%scene = handle @Scene, 0\n{body}")


def use(getter):
    is_bool = getter.split()[0] in ("hit_front_face", "hit_non_opaque")
    return f"%x = query_get %q, 0 {getter}\n{'%x = select %x, 1, 2' if is_bool else ''}\nbuf_store %out, 0, 0, %x\n"


@pytest.mark.parametrize("state", STATES)
def test_what_a_query_has_can_be_read_and_nothing_else(check_query, state):
    reach, has = STATES[state]
    assert check_query(reach + "".join(use(getter) for need in sorted(has) for getter in GETTERS[need])) == []
    lacking = [getter for need in GETTERS if need not in has for getter in GETTERS[need]]
    found = check_query(reach + "".join(map(use, lacking)))
    assert [finding[:2] for finding in found] == [("ray-query", "error")] * len(lacking)


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(
    "call, need",
    [(PROCEED, "ray"), (ABORT, "ray"), (COMMIT_TRIANGLE, "candidate triangle"), (COMMIT_BOX, "candidate box")],
    ids=["proceed", "abort", "commit_triangle", "commit_box"],
)
def test_a_query_acts_only_on_what_it_has(check_query, state, call, need):
    reach, has = STATES[state]
    assert [finding[:2] for finding in check_query(reach + call)] == [("ray-query", "error")] * (need not in has)


def test_a_commit_out_of_range(check_query):
    ((_, _, message),) = check_query(STATES["at_box"][0] + "query_commit %q, 0, 9.5")
    assert "with a t outside the range" in message


def test_an_undefined_read_matters_only_if_it_is_used(check_query):
    read = STATES["missed"][0] + "%t = query_get %q, 0 hit_t\n"
    assert check_query(read + "%t = select %more, %t, 9.0\nbuf_store %out, 0, 0, %t") == []
    ((_, _, message),) = check_query(read + begin(0, t_min="%t"))
    assert message == "a value that was read from a ray query after Proceed() returned false reaches a ray"


# ---- Constant buffers ----


@pytest.mark.parametrize("count", [1, 2], ids=["alone", "in_an_array"])
@pytest.mark.parametrize(
    "offset, used, severity",
    [(0, "%w", None), (16, "%x", None), (16, "%y", "error"), (32, "%x", "error"), (256, "%x", "note")],
)
def test_constants_past_their_declaration(check, count, offset, used, severity):
    """The shader declares 20 bytes, and 256 are bound. Past those, Direct3D gives zero."""
    pipeline = pipeline_with(
        f"  - {{Name: Constants, Format: UInt32, ArraySize: {count}, FillSize: 256}}",
        "Name: Constants, Kind: ConstantBuffer",
    )
    found = check(
        pipeline,
        f"binding @Constants class=cbv kind=constant_buffer stride=20 count={count}",
        f"%c = handle @Constants, {count - 1}\n%x:i32, %y, %z, %w = buf_load %c, _, {offset}\n"
        f"buf_store %out, 0, 0, {used}",
    )
    assert [finding[:2] for finding in found] == ([("out-of-bounds", severity)] if severity else [])


def test_a_constant_past_its_declaration_matters_only_if_it_is_used(check):
    pipeline = pipeline_with("  - {Name: Row, Format: UInt32, FillSize: 32}", "Name: Row, Kind: ConstantBuffer")
    declaration = "binding @Row class=cbv kind=constant_buffer stride=16"
    read = "%c = handle @Row, 0\n%n:i32 = buf_load %c, _, 0\n%x:i32 = buf_load %c, _, 16\n"
    dropped = "%within = ine %n, 0\n%x = select %within, %x, 7\n"
    assert check(pipeline, declaration, read + dropped + "buf_store %out, 0, 0, %x") == []
    ((_, _, message),) = check(pipeline, declaration, read + "buf_store %out, 0, 0, %x")
    assert message == "the value of Row at byte 16, past the 16 bytes that the shader declares, reaches a store"


# ---- Views ----

# How a pipeline file binds each kind of view, and how a shader declares and reads it.
VIEWS = {
    "ByteAddressBuffer": ("", "raw_buffer", "buf_load %in, _, 0"),
    "StructuredBuffer": (", Stride: 8", "structured_buffer stride=8", "buf_load %in, 0, 0"),
    "Buffer": ("", "typed_buffer type=i32", "tex_load texture=%in x=0"),
    "Texture2D": (", OutputProps: {Width: 2, Height: 2}", "texture_2d type=i32", "tex_load texture=%in x=0 y=0"),
}


@pytest.mark.parametrize("declared", VIEWS)
@pytest.mark.parametrize("bound", VIEWS)
def test_a_view_of_another_kind(check, bound, declared):
    buffer = f"  - {{Name: In, Format: UInt32, FillSize: 16{VIEWS[bound][0]}}}"
    _, kind, load = VIEWS[declared]
    found = check(
        pipeline_with(buffer, f"Name: In, Kind: {bound}"),
        f"binding @In class=srv kind={kind}",
        f"%in = handle @In, 0\n%x:i32 = {load}\nbuf_store %out, 0, 0, %x",
    )
    assert [finding[:2] for finding in found] == [("descriptor", "error")] * (bound != declared)
