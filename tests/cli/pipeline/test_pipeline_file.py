"""What a pipeline file can say: contents, rules, views, samplers, members and lists of dispatches."""

import struct

import pytest
from conftest import TESTS
from pipelines import TWICE, bind, buffers_of, data_of, execute, pipeline, sets, texels, texture, uints


def test_output_is_laid_out_as_offloader_does(tmp_path):
    out = execute(tmp_path, pipeline("twice", {"Numbers": uints(*range(500, 512))}, (12, 1, 1))).stdout
    assert out.startswith("---\nShaders:\n  - Stage:           Compute\n    Entry:           twice\n")
    assert out.endswith("DispatchParameters:\n  DispatchGroupCount: [ 12, 1, 1 ]\n...\n")
    assert (
        "    Data:            [ 1000, 1002, 1004, 1006, 1008, 1010, 1012, 1014, \n"
        "                       1016, 1018, 1020, 1022 ]\n"
        "    OutputProps:\n      Height:          0\n"
    ) in out


@pytest.mark.parametrize(
    ("keys", "layout", "values"),
    [
        ("Format: Int16, Data: [-32768, 0x7fff, 010, 0b11, 0o17]", "<5h", [-32768, 32767, 10, 3, 15]),
        ("Format: UInt64, Data: [18446744073709551615]", "<Q", [2**64 - 1]),
        ("Format: Float32, Data: [-inf, .inf, 0x1.8p1, 1e-40, 0x10]", "<5f", [-1e999, 1e999, 3, 1e-40, 16]),
        ("Format: Float16, Data: [0x3E00]", "<e", [1.5]),
        ("Format: Bool, Data: [1, false, true]", "<3I", [1, 0, 1]),
        ("Format: Hex16, FillSize: 4, FillValue: 0x1234, ArraySize: 2", "<4H", [0x1234] * 4),
        ("Format: Int32, ArraySize: 2, Data: [[1, 2], [3, 4]]", "<4i", [1, 2, 3, 4]),
        ("Format: Int32, Data: [1,, 2, , 3,]", "<3i", [1, 2, 3]),
        ("Format: R8G8_SNORM, Data: [-127, 5]", "<2b", [-127, 5]),
        ("Format: dxgi_format_b5g6r5_unorm, OutputProps: {Width: 2}, FillValue: 0xF800", "<2H", [0xF800] * 2),
        ("Format: UInt16, File: déjà vu.bin", "<2H", [0x6261, 0x6463]),
    ],
)
def test_contents(tmp_path, keys, layout, values):
    (tmp_path / "déjà vu.bin").write_bytes(b"abcd")
    file = TWICE.replace("Buffers:", f"Buffers: # é\n  - {{Name: B, {keys}}}")
    execute(tmp_path, file, "-r", "B", "-o", "b.bin")
    assert (tmp_path / "b.bin").read_bytes() == struct.pack(layout, *values)


@pytest.mark.parametrize(
    "saved",
    [
        TWICE.replace("\n", "\r\n").encode(),
        TWICE.replace("[2, 4,", "[2,, 4,").replace("\n", "\r\n").encode("utf-8-sig"),
        TWICE.encode("utf-16"),
        b"\xfe\xff" + TWICE.encode("utf-16-be"),
        TWICE.replace("Compute", "compute").replace("UInt32", "UINT32").replace("BufferExact", "bufferexact"),
        TWICE.replace("- Name: Numbers\n    F", "- &first\n    Name: Numbers\n    F").replace(
            "Format: UInt32\n    Data: [2", "<<: *first\n    Data: [2"
        ),
        TWICE.replace("Name: Want", "Name: &name Want").replace("Expected: Want", "Expected: *name"),
        f"---\n# a comment\n---\n{TWICE}...\n---\n# another\n",
    ],
    ids=["crlf", "bom", "utf-16", "utf-16-be", "enum-case", "merge-key", "alias", "empty-documents"],
)
def test_files_as_people_save_them(tmp_path, saved):
    assert data_of(execute(tmp_path, saved), "Numbers") == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("format", "actual", "expected", "rule", "holds"),
    [
        ("Float32", "-0", "0", "BufferExact", False),
        ("Float32", "-0", "0", "BufferFloatULP, ULPT: 0", True),
        ("Float32", "nan", "-nan", "BufferFloatULP, ULPT: 0", True),
        ("Float32", "nan", "1", "BufferFloatEpsilon, Epsilon: 1e30", False),
        ("Float32", "0x1.000004p0", "1", "BufferFloatULP, ULPT: 2", True),
        ("Float32", "0x1.000004p0", "1", "BufferFloatULP, ULPT: 1", False),
        ("Float32", "0", "1e-40", "BufferFloatULP, ULPT: 0", True),
        ("Float32", "0", "1e-40", "BufferFloatULP, ULPT: 0, DenormMode: Preserve", False),
        ("Float32", "-1e-7", "1e-7", "BufferFloatULP, ULPT: 0, ZeroTolerance: 1e-6", True),
        ("Float32", "1.5", "1", "BufferFloatEpsilon, Epsilon: 0.5", False),
        ("Float64", "1.4999999999", "1", "BufferFloatEpsilon, Epsilon: 0.5", True),
        ("Float16", "0x8001", "0x0001", "BufferFloatULP, ULPT: 3", True),
        ("Float16", "0x8001", "0x0001", "BufferFloatULP, ULPT: 2", False),
        ("R8_UNORM", "100", "101", "BufferFloatEpsilon, Epsilon: 0.005", True),
        ("R8_UNORM", "100", "102", "BufferFloatEpsilon, Epsilon: 0.005", False),
        ("Int32", "1, 2", "1", "BufferExact", False),
    ],
)
def test_rules(tmp_path, format, actual, expected, rule, holds):
    sides = "".join(f"\n  - {{Name: {n}, Format: {format}, Data: [{v}]}}" for n, v in [("A", actual), ("E", expected)])
    file = TWICE.replace("Buffers:", "Buffers:" + sides)
    file = file.replace("Results:", f"Results:\n  - {{Result: R, Actual: A, Expected: E, Rule: {rule}}}")
    assert ("Test failed: R\n" in execute(tmp_path, file, status=int(not holds)).stderr) != holds


def test_the_output_is_a_pipeline_file_too(tmp_path):
    first = execute(tmp_path, pipeline("twice", {"Numbers": uints(3)})).stdout
    assert "\nBindings:\n  VertexBuffer:    ''\n  RenderTarget:    ''\nAccelerationStructures: {}\n" in first
    assert data_of(execute(tmp_path, first), "Numbers") == [12]


def test_the_largest_stride_can_fail_a_rule(tmp_path):
    done = execute(tmp_path, TWICE.replace("Stride: 4", "Stride: 0xFFFFFFFF"), status=1)
    assert "Mismatch at element 0: expected=2, actual=1" in done.stderr


def test_a_failed_rule_shows_the_wrong_elements(tmp_path):
    done = execute(tmp_path, TWICE.replace("[2, 4, 6, 8]", "[2, 5, 6, 9]"), status=1)
    assert done.stdout == ""
    assert done.stderr.startswith(
        "p.yaml:15:5: result 'Doubled' failed: 2 of the 4 elements of 'Numbers' differ from 'Want'\n"
        "  Mismatch at element 1: expected=5, actual=4\n"
        "  Mismatch at element 3: expected=9, actual=8\n"
        "Test failed: Doubled\nComparison Rule: BufferExact\nExpected:\n---\nName:            Want\n"
    )
    assert done.stderr.endswith("Actual Buffer Values:\n[ 0x2, 0x4, 0x6, 0x8 ]\n")


def test_dispatches_share_resources_and_can_be_indirect(tmp_path):
    buffers = {"Numbers": uints(1, 2, 3), "Arguments": uints(0, 0, 0, 0), "Params": {"Members": {"add": 2}}}
    steps = [
        {"Shader": "twice", "DispatchGroupCount": [3, 1, 1]},
        {"Shader": "plan"},
        {"Shader": "plus", "Indirect": {"Buffer": "Arguments", "Offset": 4}},
        {"Shader": "plus", "DescriptorSets": sets(bind("Params", "Hundred"))},
    ]
    file = pipeline(["twice", "plan", "plus"], buffers | {"Hundred": {"Members": {"add": 100}}}, Dispatches=steps)
    assert data_of(execute(tmp_path, file), "Numbers") == [104, 6, 6]
    assert data_of(execute(tmp_path, file, "--repeat", 3), "Numbers") == [104, 6, 6]


def test_entries_share_their_buffer(tmp_path):
    def result(**view):
        resources = sets(bind("Numbers", **view), bind("Arguments", "Numbers"))
        return data_of(
            execute(tmp_path, pipeline("twice", {"Numbers": uints(1, 2, 3)}, (3, 1, 1), DescriptorSets=resources)),
            "Numbers",
        )

    assert result() == [2, 4, 6]
    assert result(View={"Offset": 4, "Size": 4}) == [1, 4, 3]


def test_a_view_has_its_own_format(tmp_path):
    resources = sets(bind("Texels"), bind("Typed", View={"Format": "R8G8B8A8_UNORM", "Offset": 4}))
    file = pipeline("load_typed", {"Typed": uints(0, 0xFF0033FF), "Texels": texels(1)}, DescriptorSets=resources)
    assert data_of(execute(tmp_path, file), "Texels") == [1, 0.2, 0, 1]


def test_views_of_mips_and_slices(tmp_path):
    """Copies mip 1 of the second slice over mip 1 of the first."""
    image = texture([1, 2, 3, 4, 5, 6], 2, MipLevels=2, ArraySlices=2)
    source = bind("Flat", "Image", View={"FirstMip": 1, "FirstSlice": 1, "ArraySlices": 1})
    target = bind("Target", "Image", View={"FirstMip": 1, "MipLevels": 1, "ArraySlices": 1})
    file = pipeline("copy", {"Image": image}, DescriptorSets=sets(source, target))
    assert data_of(execute(tmp_path, file), "Image") == [1, 2, 6, 4, 5, 6]


def test_dimensions(tmp_path):
    buffers = {
        "Volume": texture(range(8), 2, 2, Depth=2),
        "Cube": texture(range(10, 16), 1, ArraySlices=6),
        "Lines": texture(range(20, 26), 2, ArraySlices=3),
        "Multi": texture(range(30, 38), 2, SampleCount=4),
        "Texels": texels(1),
    }
    file = pipeline("dimensions", buffers, Samplers=[{"Name": "Sampler"}])
    assert data_of(execute(tmp_path, file), "Texels") == [5, 13, 25, 35]


@pytest.mark.parametrize(
    ("state", "where", "red"),
    [
        ({}, [0.5, 0.5, 0], 2),
        ({"Reduction": "Max"}, [0.5, 0.5, 0], 3),
        ({"MipFilter": "Linear"}, [0.25, 0.5, 0.25], 3),
        ({}, [0.25, 0.5, 0.25], 1),
        ({"MinLOD": 1}, [0.25, 0.5, 0], 9),
        ({"AddressU": "Wrap"}, [1.25, 0.5, 0], 1),
        ({"AddressV": "Wrap"}, [1.25, 0.5, 0], 3),
        ({"Address": ["Clamp", "Border", "Clamp"], "BorderColor": [7, 0, 0, 0]}, [0.25, 5, 0], 7),
    ],
)
def test_sampler_states(tmp_path, state, where, red):
    buffers = {"Flat": texture([1, 3, 9], 2, MipLevels=2), "Texels": texels(1), "Params": {"Members": {"where": where}}}
    file = pipeline("sample_flat", buffers, Samplers=[{"Name": "Sampler"} | state])
    assert data_of(execute(tmp_path, file), "Texels")[0] == red


def test_members_are_placed_by_reflection(tmp_path):
    members = {
        "rows": [[1, 2, 3], [4, 5, 6]],
        "columns": [7, 8, 9, 10, 11, 12],
        "lamps": [{"power": 1}, {"direction": [13, 14, 15]}],
        "lamps[1].power": -16,
        "scalars": [17, 18],
        "flag": True,
    }
    done = execute(tmp_path, pipeline("members", {"Params": {"Members": members}, "Texels": texels(3)}))
    assert data_of(done, "Texels") == [4, 5, 6, 1, 10, 11, 12, 18, 13, 14, 15, -16]


@pytest.mark.parametrize("counter", [3, 4])
@pytest.mark.parametrize("by_buffer", [False, True])
def test_counters_are_preset_and_checked(tmp_path, counter, by_buffer):
    buffers = {
        "Numbers": uints(5, 2, 5),
        "Kept": uints(9, 0, 0) | {"Counter": 1},
        "Want": uints(9, 5, 5) | {"Counter": counter},
    }
    check = {"Rule": "BufferExact", "Expected": "Want"} if by_buffer else {"Rule": "CounterExact", "Expected": counter}
    file = pipeline("keep_odd", buffers, (3, 1, 1), Results=[{"Result": "R", "Actual": "Kept"} | check])
    done = execute(tmp_path, file, "--repeat", 2, status=int(counter != 3))
    if counter == 3:
        assert buffers_of(done)["Kept"]["Counter"] == 3
    else:
        assert "the counter of 'Kept': expected=4, actual=3" in done.stderr


def test_root_parameters_must_suit_the_signature(tmp_path):
    case = TESTS / "cases/compute/root_constants"
    file = (case / "pipeline.yaml").read_text()
    swapped = file.replace("Kind: RWByteAddressBuffer", "Kind: ByteAddressBuffer")
    done = execute(tmp_path, swapped, shader=case / "shader.dxil", status=2)
    assert "root signature has a RootDescriptor of an RW buffer here" in done.stderr
