"""An array's dtype is what the shader reads, or is raw; nothing is reinterpreted."""

import numpy as np
import pytest
from conftest import TESTS
from package import kernel, rf

PASSES = "shaders/pipeline_passes.dxil"
BOUNDS = "cases/compute/buffer_structured_bounds/shader.dxil"
STRIPPED = "cases/compute/build_stripped_reflection/shader.dxil"
NBODY = "corpus/cs_nbody_double.dxil"

ITEM = [("position", "f4", 3), ("tags", "u4", 3), ("m", "f4", (2, 3)), ("alive", "u4"), ("cell", "i4", 2)]
BODY = [("pos", "f8", 3), ("mass", "f8"), ("velocity", "f8", 3), ("id", "u4"), ("glow", "f4")]


def zeros(dtype, *shape):
    return np.zeros(shape or 2, dtype)


def bind(path, key, value):
    """A dispatch of no groups, with null at every other register."""
    shader = rf.load(TESTS / path, entry="load_typed" if path == PASSES else None)
    names = [f"{b.register_class}{b.register}, space{b.space}" for b in shader.bindings]
    others = [name for name, b in zip(names, shader.bindings, strict=True) if key not in (b.name, name.split(",")[0])]
    return shader.dispatch(0, dict.fromkeys(others) | {key: value}, device="ref")


@pytest.mark.parametrize(
    ("path", "name", "want"),
    [
        (BOUNDS, "Items", [(0, 3, "f4"), (12, 3, "u4"), (24, 6, "f4"), (48, 1, "u4", "i4"), (52, 2, "i4")]),
        (NBODY, "before", [(0, 3, "f8"), (24, 1, "f8"), (32, 3, "f8"), (56, 1, "u4"), (60, 1, "f4")]),
        ("corpus/cs_math_half.dxil", "input", [(0, 4, "f2")]),
        ("cases/compute/min_precision_layout/shader.dxil", "Items", [(0, 1, "f4"), (4, 1, "i4"), (8, 1, "u4")]),
        (PASSES, "Texels", [(0, 4, "f4")]),
    ],
)
def test_reflection_lists_the_scalars_of_an_element(path, name, want):
    binding = next(b for b in rf.load(TESTS / path).bindings if b.name == name)
    assert [(run.offset, run.count, *run.dtypes) for run in binding.scalars] == want


@pytest.mark.parametrize(
    ("path", "key", "value"),
    [
        (PASSES, "Texels", zeros("f4", 8)),
        (PASSES, "Texels", zeros("f4", 2, 3, 4)),
        (PASSES, "Texels", zeros("u1", 32)),
        (PASSES, "Texels", zeros("c8", 4)),
        (PASSES, "Texels", zeros([("xyz", "f4", 3), ("w", "f4")])),
        (PASSES, "Arguments", zeros("f8")),
        (PASSES, "Params", zeros([("add", "u4"), ("where", "f4", 3)], 1)),
        (PASSES, "Params", bytes(16)),
        (PASSES, "Typed", rf.Buffer(zeros("u4"), format="R8G8B8A8_UNORM")),
        (PASSES, "Typed", rf.Buffer(zeros("u1", 16), format="R32_FLOAT")),
        (BOUNDS, "Items", zeros(ITEM)),
        (BOUNDS, "Items", bytes(120)),
        (NBODY, "before", zeros(BODY)),
        (STRIPPED, "t0", zeros([("p", "f4", 4), ("n", "i4")])),
        (STRIPPED, "b0", zeros([("p", "f4", 3), ("n", "u4"), ("limit", "f4", 2)], 1)),
        (STRIPPED, "b0", bytes(24)),
    ],
)
def test_what_suits(path, key, value):
    assert bind(path, key, value) == 0


@pytest.mark.parametrize(
    ("path", "key", "value", "message"),
    [
        (PASSES, "Texels", zeros("f8", 1, 4), "the array is float64, but the shader reads float32"),
        (PASSES, "Texels", zeros("i4", 4), "the array is int32, but the shader reads float32"),
        (PASSES, "Texels", zeros("f2", 8), "float16"),
        (PASSES, "Numbers", zeros("i8"), "int64"),
        (PASSES, "Numbers", zeros("i4"), "the array is int32, but the shader reads uint32"),
        (PASSES, "Numbers", zeros(bool, 4), "bool"),
        (PASSES, "Numbers", zeros("U1"), "array of numbers"),
        (PASSES, "Texels", zeros("f4", 4, 3), "rows of 12 bytes, but the shader's stride is 16"),
        (PASSES, "Texels", zeros("f4", 6), "do not make elements of 16 bytes"),
        (PASSES, "Kept", rf.Buffer(zeros("u4"), counter=zeros("i8", 1)), "one uint32, not of int64"),
        (PASSES, "Params", zeros("f4", 4), r"float32, but the shader reads uint32 \('add'\)"),
        (PASSES, "Params", zeros([("add", "u4"), ("where", "f8", 3)], 1), r"at byte 4 .* has float64 \('where'\)"),
        (PASSES, "Typed", zeros("i4", 4), "no format has 4 channels of int32"),
        (PASSES, "Typed", bytes(16), "8-bit channels or the shader's own type"),
        (PASSES, "Typed", rf.Buffer(zeros("f8"), format="R32_FLOAT"), "float64, which R32_FLOAT does not hold"),
        (PASSES, "Typed", rf.Buffer(zeros("i8"), format="R32G32_SINT"), "int64, which R32G32_SINT does not hold"),
        (PASSES, "Typed", rf.Buffer(zeros("f4", 4, 3), format="R32G32B32A32_FLOAT"), "rows of 12 bytes"),
        (PASSES, "Typed", rf.Buffer(zeros("i4"), format="R32_SINT"), "R32_SINT, but the shader takes it for floats"),
        (PASSES, "Flat", rf.Texture(zeros("f4", 2, 2), format="R8G8B8A8_UNORM"), "float32, which R8G8B8A8_UNORM"),
        (BOUNDS, "Items", zeros("f4", 15), r"float32, but the shader reads uint32 \('tags'\)"),
        (BOUNDS, "Items", zeros([*ITEM[:4], ("cell", "f4", 2)]), r"at byte 52 .* has float32 \('cell'\)"),
        (BOUNDS, "Items", zeros([*ITEM, ("padding", "u4")], 15), "do not make elements of 60 bytes"),
        (
            NBODY,
            "before",
            zeros([BODY[2], BODY[1], BODY[0], *BODY[3:]]),
            "'velocity' at byte 0, but the shader at byte 32",
        ),
        (STRIPPED, "t0", zeros("f4", 5), "reads uint32 or int32"),
        (STRIPPED, "b0", zeros("f8", 6), "holds float64"),
    ],
)
def test_what_does_not(path, key, value, message):
    with pytest.raises(rf.Error, match=message):
        bind(path, key, value)


@pytest.mark.parametrize(
    ("declaration", "key"),
    [
        ("class=srv kind=structured_buffer stride=8", "t0"),
        ("class=srv kind=structured_buffer stride=8 in_heap", "ResourceDescriptorHeap[0]"),
        ("class=cbv kind=constant_buffer stride=8", "b0"),
    ],
)
def test_without_reflection_the_ops_decide(declaration, key):
    element = "_" if key == "b0" else "0"
    shader = kernel(
        f"binding @In {declaration}\nbinding @Out class=uav kind=raw_buffer",
        f"%in = handle @In, 0\n%out = handle @Out, 0\n%x:f32 = buf_load %in, {element}, 4\nbuf_store %out, _, 0, %x",
    )
    numbers, device = np.array([1, 2], "f4"), rf.Device("ref")
    for value in numbers, numbers.tobytes(), numbers.view([("x", "f4"), ("y", "f4")]), device.upload(numbers):
        out = np.zeros(1, "f4")
        shader.dispatch(1, {key: value, "Out": out}, device=device)
        assert out == 2
    for value, held in (numbers.astype("f8"), "float64"), (device.upload(numbers.astype("i4")), "int32"):
        with pytest.raises(rf.Error, match=f"holds {held}, but the shader takes it for float32"):
            shader.dispatch(1, {key: value, "Out": out}, device=device)


def test_an_upload_is_held_to_each_use():
    shader, device = rf.load(TESTS / PASSES), rf.Device("ref")
    with pytest.raises(rf.Error, match="the array is float64, but the shader reads uint32"):
        shader.dispatch(1, {"Numbers": device.upload(np.zeros(2))}, entry="twice", device=device)
    bindings = {"Flat": device.upload(rf.Texture(zeros("u1", 1, 1, 4))), "Target": zeros("f4", 1, 1, 4)}
    with pytest.raises(rf.Error, match="R8G8B8A8_UINT, but the shader takes it for floats"):
        shader.dispatch(1, bindings, entry="copy", device=device)


# ---- Constants by name ----

CONSTANTS = """binding @Params class=cbv kind=constant_buffer stride=32
  member "scale" offset=0 type=f32
  member "big" offset=8 type=i64
  member "thin" offset=16 type=f32 rows=2
  bit_field "kind" offset=4 first_bit=0 bits=4
  bit_field "shift" offset=4 first_bit=4 bits=12 signed
binding @Out class=uav kind=raw_buffer"""
copy_constants = kernel(
    CONSTANTS,
    "%in = handle @Params, 0\n%out = handle @Out, 0\n%at = imul %id, 4\n%x:i32 = buf_load %in, _, %at\n"
    "buf_store %out, _, %at, %x",
    threads=6,
)


def test_constants_keep_their_values():
    out = np.zeros(6, "u4")
    values = {"scale": np.float64(0.1), "big": 2**64 - 1, "thin": [1, 2], "kind": 9, "shift": -2}
    copy_constants.dispatch(1, values | {"Out": out}, device="ref")
    assert out.tolist() == [0x3DCCCCCD, 0xFFE9, 2**32 - 1, 2**32 - 1, 0x3F800000, 0x40000000]


def test_a_list_of_constants_may_hold_arrays_without_axes():
    out = np.zeros(6, "u4")
    copy_constants.dispatch(1, {"thin": [np.array(1.0), np.array(2)], "Out": out}, device="ref")
    assert out[4:].tolist() == [0x3F800000, 0x40000000]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"scale": 1e39}, "does not fit scale"),
        ({"scale": "1"}, "cannot hold '1'"),
        ({"big": 2**64}, "does not fit big"),
        ({"kind": 16}, "an unsigned field of 4 bits"),
        ({"shift": -2049}, "a signed field of 12 bits"),
    ],
)
def test_constants_that_would_change_are_refused(values, message):
    with pytest.raises(rf.Error, match=message):
        copy_constants.dispatch(1, values | {"Out": None}, device="ref")
