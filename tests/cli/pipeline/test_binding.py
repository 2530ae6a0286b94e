"""Where a pipeline file's resources go: registers, heap slots, root signatures, and the stages that see them."""

import os
import subprocess

import pytest
import yaml
from conftest import COMMAND, TESTS, need_device, run
from pipelines import bind, buffers_of, data_of, execute, pipeline, sets, texels, texture, uints
from roots import DENY_PIXEL, UNBOUNDED, constants, descriptor, signature, span, static_sampler, table, with_root

SHADERS = TESTS / "shaders/roots"
KINDS = {"t": "StructuredBuffer", "u": "RWStructuredBuffer", "b": "ConstantBuffer", "s": "Sampler"}
BY_REGISTER = {"DirectX": {"BindByRegister": True}}
TABLE = {"Kind": "DescriptorTable"}


def at(name, register, space=0, **keys):
    binding = {"Register": int(register[1:]), "Space": space}
    return {"Name": name, "Kind": KINDS[register[0]], "DirectXBinding": binding} | keys


def in_heap(name, slot, kind="StructuredBuffer"):
    return {"Name": name, "Kind": kind, "HeapIndex": slot}


def root_parameters(*arguments):
    return {"DirectX": {"RootParameters": list(arguments)}}


def root_descriptor(name, letter, **keys):
    return {"Kind": "RootDescriptor", "Resource": {"Name": name, "Kind": KINDS[letter]} | keys}


def numbers(*resources, **keys):
    buffers = {"A": uints(10), "B": uints(1), "C": uints(4), "Out": uints(0)}
    buffers["Pair"] = {"Format": "UInt32", "ArraySize": 2, "Data": [[30], [7]]}
    return pipeline("main", buffers, DescriptorSets=sets(*resources), Samplers=[{"Name": "S"}, {"Name": "T"}]) | keys


def in_steps(file, *steps):
    return {key: value for key, value in file.items() if key != "DispatchParameters"} | {"Dispatches": list(steps)}


# ---- One buffer, bound twice ----


def test_writes_through_every_entry_reach_the_buffer(tmp_path):
    (tmp_path / "s.rfir").write_text("""refract-ir 1
binding @First class=uav kind=structured_buffer stride=4
binding @Second class=uav kind=raw_buffer reg=1
binding @Source class=srv kind=structured_buffer stride=4
entry @main stage=compute group_size=1
function @main() {
  %first = handle @First, 0
  %second = handle @Second, 0
  %source = handle @Source, 0
  %x:i32 = buf_load %source, 2, 0
  buf_store %first, 0, 0, %x
  buf_store %second, _, 4, %x
}
""")
    resources = sets(at("Out", "u0"), at("Out", "u1", Kind="RWByteAddressBuffer"), at("Out", "t0"))
    file = pipeline("main", {"Out": uints(0, 0, 5)}, DescriptorSets=resources)
    assert data_of(execute(tmp_path, file, "--repeat", 2, shader="s.rfir"), "Out") == [5, 5, 5]


def test_an_entry_without_a_counter_keeps_that_of_another(tmp_path):
    resources = sets(bind("Numbers"), bind("Kept"), bind("Arguments", "Kept"))
    file = pipeline("keep_odd", {"Numbers": uints(5, 2), "Kept": uints(0, 0)}, (2, 1, 1), DescriptorSets=resources)
    kept = buffers_of(execute(tmp_path, file))["Kept"]
    assert (kept["Data"], kept["Counter"]) == ([5, 0], 1)


def test_only_what_nothing_writes_can_be_a_buffer_and_a_texture(tmp_path):
    def file(*more):
        resources = sets(bind("Texels"), bind("Flat", "Typed"), bind("Typed"), *more)
        return pipeline("load_typed", {"Typed": texture([3], 1), "Texels": texels(1)}, DescriptorSets=resources)

    assert data_of(execute(tmp_path, file()), "Texels") == [3, 0, 0, 1]
    done = execute(tmp_path, file(bind("Target", "Typed")), status=2)
    assert "'Typed' is one writable resource, so it cannot be both a buffer and a 2D texture" in done.stderr


# ---- Heaps ----


@pytest.fixture
def heap_slot(tmp_path):
    """Copies the first number in a slot to Out."""

    def read(slot, file, status=0):
        (tmp_path / "s.rfir").write_text(f"""refract-ir 1
binding @Heap class=srv kind=structured_buffer stride=4 count=unbounded in_heap
binding @Out class=uav kind=structured_buffer stride=4
entry @main stage=compute group_size=1
function @main() {{
  %out = handle @Out, 0
  %in = handle @Heap, {slot}
  %x:i32 = buf_load %in, 0, 0
  buf_store %out, 0, 0, %x
}}
""")
        done = execute(tmp_path, file, shader="s.rfir", status=status)
        return done.stderr if status else data_of(done, "Out")[0]

    return read


@pytest.mark.parametrize("order", [1, -1])
def test_a_heap_index_holds_wherever_it_is_listed(heap_slot, order):
    registers = [at("Out", "u0"), at("B", "t5")]
    file = numbers(*(entry for group in [[in_heap("A", 0)], registers][::order] for entry in group))
    assert [heap_slot(slot, file) for slot in (0, 1)] == [10, 1]


def test_a_slot_is_null_only_if_the_file_says_so(heap_slot):
    file = numbers(at("Out", "u0"), {"NullDescriptors": 2, "Kind": "Buffer", "HeapIndex": 5})
    file["Buffers"][3]["Data"] = [9]
    assert heap_slot(6, file) == 0
    assert "7" in heap_slot(7, file, status=2)


def test_a_dispatch_replaces_a_heap_slot(heap_slot):
    file = in_steps(numbers(at("Out", "u0"), in_heap("A", 3)), {"DescriptorSets": sets(in_heap("C", 3))})
    assert heap_slot(3, file) == 4


@pytest.mark.parametrize("in_dispatch", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (at("A", "t3"), at("B", "t3"), "register t3 is given twice: to 'B' here, and to 'A' on line"),
        (at("Pair", "t3", 2), at("B", "t4", 2), "register t4 of space 2 is given twice: to 'B' here, and to 'Pair[1]'"),
        (at("S", "s0"), at("T", "s0"), "register s0 is given twice"),
        (in_heap("A", 4), in_heap("B", 4, "RWStructuredBuffer"), "slot 4 of the resource heap is given twice"),
        (in_heap("A", 4), in_heap("Pair", 3), "slot 4 of the resource heap is given twice: to 'Pair[1]'"),
        (in_heap("S", 4, "Sampler"), in_heap("T", 4, "Sampler"), "slot 4 of the sampler heap is given twice"),
    ],
)
def test_a_place_given_twice(heap_slot, first, second, message, in_dispatch):
    both = {"DescriptorSets": sets(first) + sets(second)}
    assert message in heap_slot(0, in_steps(numbers(), both) if in_dispatch else numbers() | both, status=2)


def test_classes_spaces_and_heaps_are_apart(heap_slot):
    others = [at("A", "t0"), at("B", "t0", 1), at("C", "b0"), at("S", "s0"), in_heap("T", 9, "Sampler")]
    assert heap_slot(9, numbers(at("Out", "u0"), in_heap("C", 9), *others)) == 4


# ---- The root signature of a compute shader ----

A, B, OUT = at("A", "t0"), at("B", "t1"), at("Out", "u0")
ONE_TABLE = signature(table(span("t0", 2), span("u0")))
OUT_IN_ROOT = signature(table(span("t0", 2)), descriptor("u0"))
OUT_ARGUMENT = root_parameters(TABLE, root_descriptor("Out", "u"))


def subtract(folder, root, file, status=0):
    """u0 = t0 - t1."""
    (folder / "s.dxil").write_bytes(with_root(SHADERS / "difference.dxil", root))
    done = execute(folder, file, shader="s.dxil", status=status)
    return done.stderr if status else data_of(done, "Out")[0]


@pytest.mark.parametrize(
    ("root", "file", "difference"),
    [
        (ONE_TABLE, numbers(A, B, OUT), 9),
        (ONE_TABLE, numbers(at("Pair", "t0"), OUT), 23),
        (ONE_TABLE, numbers(B, A, OUT, RuntimeSettings=BY_REGISTER), 9),
        (signature(table(span("t0", 8), span("u0"))), numbers(A, B, OUT), 9),
        (signature(table(span("u0", offset=2), span("t0", UNBOUNDED, offset=0))), numbers(A, B, OUT), 9),
        # Two ranges over the same descriptors, as bindless code has them.
        (
            signature(table(span("t0", 2, 7), span("t0", 2, offset=0), span("u0"))),
            numbers(at("Pair", "t0", 7), OUT),
            23,
        ),
        (OUT_IN_ROOT, numbers(A, B, RuntimeSettings=OUT_ARGUMENT), 9),
        (
            signature(table(span("s0")), table(span("t0", 2)), table(span("u0"))),
            numbers(RuntimeSettings=root_parameters(*[TABLE] * 3))
            | {"DescriptorSets": sets(at("S", "s0")) + sets(A, B) + sets(OUT)},
            9,
        ),
        (ONE_TABLE, in_steps(numbers(B, A, OUT), {}), 9),
        (ONE_TABLE, in_steps(numbers(A, B, OUT), {}, {"DescriptorSets": sets(at("C", "t1"))}), 6),
        (ONE_TABLE, in_steps(numbers(A, B, OUT), {"DescriptorSets": sets(at("C", "t1"))}, {}), 9),
        (OUT_IN_ROOT, in_steps(numbers(A, B, at("C", "u0")), {"RuntimeSettings": OUT_ARGUMENT}), 9),
    ],
)
def test_each_resource_is_at_its_register(tmp_path, root, file, difference):
    assert subtract(tmp_path, root, file) == difference


@pytest.mark.parametrize(
    ("root", "file", "message"),
    [
        (ONE_TABLE, numbers(B, A, OUT), "'B' is register t1, but in the order of the file the root signature's"),
        (ONE_TABLE, numbers(A, at("B", "t1", 3), OUT), "is register t1 of space 3, but"),
        (ONE_TABLE, numbers(A, B, OUT, at("C", "t1")), "register t1 is given twice"),
        (OUT_IN_ROOT, numbers(A, B, at("C", "u0"), RuntimeSettings=OUT_ARGUMENT), "register u0 is given twice"),
        (
            OUT_IN_ROOT,
            numbers(
                A, B, RuntimeSettings=root_parameters(TABLE, {"Kind": "RootDescriptor", "Resource": at("C", "u4")})
            ),
            "'C' is register u4, but its parameter of the root signature is register u0",
        ),
        (
            signature(table(span("t0", 2), span("u0")), samplers=[static_sampler("s0", "Wrap")]),
            numbers(A, B, OUT, at("S", "s0")),
            "the root signature has a static sampler there",
        ),
        (signature(table(span("t0", 2)), table(span("u0"), seen_by="Pixel")), numbers(A, B, OUT), "u0"),
        (None, in_steps(numbers(A, B), {}, {"RuntimeSettings": OUT_ARGUMENT}), "the shader has no root signature"),
    ],
)
def test_a_binding_is_never_overruled(tmp_path, root, file, message):
    assert message in subtract(tmp_path, root, file, status=2)


# ---- The stages of a draw ----


def picture(**keys):
    return {
        "Shaders": [{"Stage": "Vertex", "Entry": "main"}, {"Stage": "Pixel", "Entry": "main"}],
        "DispatchParameters": {"VertexCount": 3},
        "Bindings": {"RenderTarget": "Out"},
        "Buffers": [
            {"Name": "Two", "Format": "Float32", "Data": [2]},
            {"Name": "Seven", "Format": "Float32", "Data": [7]},
            {"Name": "Scale", "Members": {"scale": 2}},
            {"Name": "Tint", "Members": {"tint": 7}},
            {"Name": "Ramp"} | texture([2, 7], 2),
            {"Name": "Out", "Format": "Float32", "Channels": 2, "OutputProps": {"Width": 1, "Height": 1}},
        ],
    } | keys


def draw(folder, roots, file, status=0, name="constants"):
    """The pixel holds what the vertex shader read, and what the pixel shader read."""
    need_device("vulkan")
    for stage, root in zip(("vertex", "pixel"), roots, strict=True):
        (folder / f"{stage}.dxil").write_bytes(with_root(SHADERS / f"{name}.{stage}.dxil", root))
    (folder / "p.yaml").write_text(yaml.safe_dump(file))
    done = run("run", "p.yaml", "vertex.dxil", "pixel.dxil", "--device", "vulkan", cwd=folder, status=status)
    return done.stderr if status else data_of(done, "Out")


def constant(name):
    return {"Kind": "Constant", "Name": name}


CONSTANTS = signature(constants("b0", "Vertex"), constants("b0", "Pixel"))
TABLES = signature(table(span("b0"), seen_by="Pixel"), table(span("b0"), seen_by="Vertex"))
TWO_CONSTANTS = picture(RuntimeSettings=root_parameters(constant("Two"), constant("Seven")))
BY_VISIBILITY = sets(at("Scale", "b0", Visibility="Vertex"), at("Tint", "b0", Visibility="Pixel"))


@pytest.mark.parametrize("carriers", [(1, 1), (1, 0), (0, 1)], ids=["both", "vertex", "pixel"])
@pytest.mark.parametrize(
    ("root", "file"),
    [
        (CONSTANTS, TWO_CONSTANTS),
        (CONSTANTS, picture(RuntimeSettings=root_parameters(constant("Scale"), constant("Tint")))),
        (
            signature(descriptor("b0", "Pixel"), descriptor("b0", "Vertex"), descriptor("b0", "Geometry")),
            picture(RuntimeSettings=root_parameters(*(root_descriptor(n, "b") for n in ("Seven", "Two", "Seven")))),
        ),
        (TABLES, picture(DescriptorSets=sets(at("Seven", "b0"), at("Two", "b0")))),
        (TABLES, picture(DescriptorSets=BY_VISIBILITY, RuntimeSettings=BY_REGISTER)),
        (None, picture(DescriptorSets=BY_VISIBILITY)),
    ],
    ids=["constants", "members", "descriptors", "tables", "by-register", "no-signature"],
)
def test_each_stage_has_its_own_b0(tmp_path, root, file, carriers):
    assert draw(tmp_path, [root if carries else None for carries in carriers], file) == [2, 7]


@pytest.mark.parametrize(
    ("roots", "file", "message"),
    [
        ((CONSTANTS, TABLES), TWO_CONSTANTS, "vertex.dxil and pixel.dxil have different root signatures"),
        (
            (signature(constants("b0", "Vertex"), constants("b0", "Hull")), None),
            TWO_CONSTANTS,
            "the pixel shader uses register b0, which the root signature of vertex.dxil does not make visible to it",
        ),
        (
            (signature(constants("b0"), constants("b1"), flags=DENY_PIXEL), None),
            TWO_CONSTANTS,
            "does not make visible to it",
        ),
        ((TABLES, TABLES), picture(DescriptorSets=BY_VISIBILITY), "of another stage than its Visibility"),
        ((None, None), picture(DescriptorSets=sets(at("Two", "b0"), at("Seven", "b0", Visibility="Pixel"))), "twice"),
        ((None, None), picture(DescriptorSets=sets(at("Two", "b0", Visibility="Hull"))), "has no Hull shader"),
    ],
)
def test_stages_that_do_not_fit(tmp_path, roots, file, message):
    assert message in draw(tmp_path, roots, file, status=2)


POSITION = {"Name": "POSITION", "Format": "Float32", "Channels": 1, "Offset": 0}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"RenderTarget": ["Out", "Out"]}, "is both target 0 and target 1"),
        ({"RenderTarget": "Scale"}, "'Scale' is filled by Members"),
        ({"VertexBuffer": "Out", "VertexAttributes": [POSITION]}, "cannot be both a 2D texture and a buffer"),
        (
            {"VertexBuffer": "Two", "VertexAttributes": [POSITION, POSITION | {"Name": "position0"}]},
            "two vertex attributes called 'POSITION0'",
        ),
        ({"VertexBuffer": "Two", "VertexAttributes": [POSITION | {"Offset": 8}]}, "'Two' needs a Stride"),
    ],
)
def test_mistakes_in_a_draw(tmp_path, keys, message):
    file = picture(DescriptorSets=BY_VISIBILITY, Bindings={"RenderTarget": "Out"} | keys)
    assert message in draw(tmp_path, (None, None), file, status=2)


# ---- Many dispatches ----


@pytest.mark.parametrize("by_name", [False, True])
def test_memory_does_not_grow_with_dispatches_times_resources(tmp_path, by_name):
    shader = TESTS / "shaders/pipeline_passes.dxil"
    if by_name:
        shader = tmp_path / "s.rfir"
        shader.write_text(
            'refract-ir 1\nbinding @Params class=cbv kind=constant_buffer stride=65536\nmember "a" offset=0 type=i32\n'
            "entry @twice stage=compute group_size=1\nfunction @twice() {\n}\n"
        )

    def peak(count):
        steps = [{"DescriptorSets": sets(bind("Numbers"))}, {}] * count
        many = {"Format": "UInt32", "FillSize": 4, "ArraySize": 1000}
        resources = sets(bind("Numbers"), at("Many", "t0", 1), bind("Params"))
        buffers = {"Numbers": uints(1), "Many": many, "Params": {"Members": {"a": 1}} if by_name else uints(0)}
        file = pipeline("twice", buffers, DescriptorSets=resources, Dispatches=steps)
        (tmp_path / "p.yaml").write_text(yaml.safe_dump(file))
        command = [COMMAND, "run", "--quiet", "--device", "ref", "p.yaml", shader]
        # AddressSanitizer would hold on to what is freed.
        options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
        with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"ASAN_OPTIONS": options}) as child:
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak(200) < 2 * peak(2)
