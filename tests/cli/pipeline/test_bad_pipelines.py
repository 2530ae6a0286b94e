"""Each mistake in a pipeline file gets one line with its place and cause, exit 2, and no output."""

import re

import pytest
from pipelines import TWICE, execute, pipeline, texels

DATA = "Data: [1, 2, 3, 4]"
KIND = "Kind: RWStructuredBuffer"
BINDING = "DirectXBinding: {Register: 0, Space: 0}"
GROUPS = "DispatchParameters:\n  DispatchGroupCount: [4, 1, 1]"
ROOT = "RuntimeSettings: {DirectX: {RootParameters: [%s]}}\nBuffers:"
SCENES = "AccelerationStructures: {%s}\nBuffers:"
BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{f'*{old}, ' * 8}]\n" for old, new in zip("abcdefghij", "bcdefghijk", strict=True)
)

# The text to replace, its replacement, and the message after the file's name.
MISTAKES = [
    ("Stride", "Strid", "9:5: error: unknown key 'Strid' in a buffer; did you mean 'Stride'?"),
    ("Stride", "stride", "did you mean 'Stride'?"),
    ("Stride: 4", "Colour: 4", "unknown key 'Colour' in a buffer; its keys are Name, Format,"),
    (DATA, "ZeroInitSize: 16", "did you mean 'FillSize'?"),
    ("Stride: 4", "Stride: 4\n    Stride: 8", "10:5: error: the key 'Stride' appears twice"),
    ("    Entry: twice\n", "", "2:5: error: a shader needs the key 'Entry'"),
    ("Compute", "Compte", "2:12: error: unknown value 'Compte'; did you mean 'Compute'?"),
    ("BufferExact", "Same", "expected BufferExact, BufferFloatULP, BufferFloatEpsilon or CounterExact, found 'Same'"),
    ("UInt32", "R8G8B8_UNORM", "unknown format 'R8G8B8_UNORM' for 'Numbers'; did you mean"),
    ("[1, 2,", "[1, 2.5,", "10:15: error: expected an integer, found '2.5'"),
    ("[1, 2,", "[1, -2,", "-2 is outside the range 0 to 4294967295"),
    ("[1, 2,", "[1, 0o8,", "expected an integer, found '0o8'"),
    ("[1, 2,", "[1, [2],", "expected an integer, found a list"),
    ("UInt32\n    Data: [2", "Float32\n    Data: [1.0f", "expected a number, found '1.0f'"),
    ("UInt32\n    Data: [2", "Float16\n    Data: [7e4", "outside the range of a 16-bit float"),
    ("[4, 1, 1]", "[4, 1]", "'DispatchGroupCount' takes 3 values, not 2"),
    (DATA, "Data: 1", "expected a list, found '1'"),
    (DATA, "Data: [1, 2", "that starts on line 10"),
    ("    Stride", "\tStride", "9:1: error: found a tab character"),
    ("    Stride: ", "    Stride:\u00a0", "a no-break space"),
    ("Shaders:", "```yaml\nShaders:", "remove the Markdown fence"),
    (DATA, f"Data: [&deep {'[' * 40}{']' * 40}, {'[' * 40}*deep {']' * 40}]", "nest more than 64 deep"),
    (DATA, "Data: *numbers", "no anchor '&numbers'"),
    (DATA, "<<: 1", "'<<' merges a map"),
    (DATA, "Data: " + "[" * 5000, "nest more than 64 deep"),
    ("Shaders:", BOMB + "Shaders:", "more than 8388608 values"),
    (DATA, DATA + "\n    FillSize: 16", "exactly one of Data, FillSize, File and Members"),
    (DATA, DATA + "\n    FillValue: 1", "a FillValue but no FillSize"),
    (DATA, DATA + "\n    Counter: 1\n    Counters: [2]", "has both Counter and Counters"),
    (DATA, "File:", "expected the name of a file, found nothing"),
    (DATA, "FillSize: 0x1000000000", "buffer 'Numbers' is larger than 4 GiB"),
    (DATA, "OutputProps: {Width: 4000000000, Height: 4000000000, Depth: 4000000000}", "larger than 4 GiB"),
    (DATA, "File: nowhere.bin", "10:11: error: cannot read nowhere.bin: No such file"),
    (DATA, "File: three.bin", "three.bin has 3 bytes, but buffer 'Numbers' needs a multiple of 4"),
    (DATA, "ArraySize: 2\n    Data: [[1], [2, 3]]", "has 2 values, but the first has 1"),
    (DATA, "ArraySize: 2\n    " + DATA, "its Data must be 2 lists"),
    (DATA, "ArraySize: 0\n    " + DATA, "needs an ArraySize from 1"),
    (DATA, "Channels: 2\n    " + DATA, "both a Stride and several Channels"),
    (DATA, "Counters: [1, 2]\n    " + DATA, "has 1 counters, not 2"),
    (DATA, DATA + "\n    OutputProps: {Width: 4, Height: 4}", "size (16) does not match OutputProps dimensions (64)"),
    (DATA, "Members: {add: 1}", "can only be a whole ConstantBuffer"),
    ("Expected: Want", "Expected: Wamt", "18:15: error: Buffers has no 'Wamt'; did you mean 'Want'?"),
    ("BufferExact", "BufferFloatULP", "BufferFloatULP needs the key 'ULPT'"),
    ("BufferExact", "BufferFloatULP\n    ULPT: 1", "compares floats, but 'Numbers' is UInt32"),
    ("BufferExact", "CounterExact", "'Numbers' has no counter"),
    (BINDING, BINDING + "\n        HeapIndex: 1", "exactly one of DirectXBinding and HeapIndex"),
    (BINDING, BINDING + "\n        View: {Offset: 12, Size: 8}", "is outside the 16 bytes of 'Numbers'"),
    (BINDING, BINDING + "\n        View: {FirstMip: 1}", "a view of a RWStructuredBuffer has no FirstMip"),
    ("Register: 0", "Register: 9", "u0"),
    (KIND, "Kind: RWTexture2D", "needs OutputProps with a Width"),
    (KIND, "Kind: Sampler", "Samplers has no 'Numbers'"),
    ("Buffers:", "Samplers: [{Name: S, ComparisonOp: Less}]\nBuffers:", "needs both 'Kind: SamplerComparison'"),
    ("Buffers:", "Samplers: [{Name: S, MaxAnisotropy: 17}]\nBuffers:", "above 16"),
    ("Buffers:", ROOT % "{Kind: Constant}", "a Constant takes a Name"),
    ("Buffers:", ROOT % "{Kind: DescriptorTable}", "the shader has no root signature"),
    ("Entry: twice", "Entry: twise", "has no entry point 'twise'; did you mean 'twice'?"),
    ("Compute", "Pixel", "is a compute shader, not a pixel shader"),
    ("Shaders:", "Shaders:\n  - {Stage: Vertex, Entry: v}", "cannot share a pipeline with a Vertex shader"),
    ("Shaders:", "Shaders:\n  - {Stage: Compute, Entry: plus}", "need a list of Dispatches"),
    ("Buffers:", "Dispatches: [{}]\nBuffers:", "Dispatches takes the place of DispatchParameters"),
    (GROUPS, "Dispatches: [{Shader: twic}]", "Shaders has no 'twic'; did you mean 'twice'?"),
    (GROUPS, "Dispatches: [{Indirect: {Buffer: Want, Offset: 8}}]", "within the 16 bytes of 'Want'"),
    ("Name: Want", 'Name: "Want\\0"', "text cannot hold the character"),
    ("Results:", "---\nResults:", "14:1: error: a second YAML document starts here"),
    ("Results:", "...\nResults:", "15:1: error: this comes after the end of the YAML document"),
    (DATA, "<<: {Stride: 4}\n    <<: {Data: [1]}", "the key '<<' appears twice"),
    ("Buffers:", "Buffers:\n  - {Name: P, Members: {a: {b: 1, b: 2}}}", "the key 'b' appears twice"),
    ("Name: Want", "Name: Numbers", "11:5: error: there are two buffers called 'Numbers'; the first is on line 7"),
    ("Buffers:", "Samplers: [{Name: S}, {Name: S}]\nBuffers:", "there are two samplers called 'S'"),
    ("Buffers:", SCENES % "BLAS: [{Name: B}, {Name: B}]", "there are two BLAS called 'B'"),
    ("Buffers:", SCENES % "TLAS: [{Name: T, Instances: []}, {Name: T, Instances: []}]", "two TLAS called 'T'"),
    ("Buffers:", SCENES % "BLAS: [{Name: B, Triangles: [{VertexBuffer: Want, IndexCount: 3}]}]", "no IndexBuffer"),
    (GROUPS, "  - {Stage: Compute, Entry: twice}\nDispatches: [{}]", "several Shaders are called 'twice'"),
    ("Results:", "Results:\n  - {Result: Doubled, Rule: BufferExact, Actual: Want, Expected: Numbers}", "two results"),
    ("Expected: Want", "Expected: Numbers", "result 'Doubled' compares 'Numbers' with itself"),
    ("Format: UInt32\n    Data: [2, 4, 6, 8]", "Members: {}", "cannot compare 'Want', which is filled by Members"),
    ("BufferExact", "BufferExact\n    Epsilon: 1", "Epsilon is for BufferFloatEpsilon, but the Rule is BufferExact"),
    (GROUPS, "Dispatches: []", "Dispatches is empty"),
    ("Buffers:", "Bindings: {RenderTarget: Want}\nBuffers:", "only a pipeline that draws has a RenderTarget"),
    (BINDING, BINDING + "\n        TilesMapped: 0", "TilesMapped needs 'IsReserved: true'"),
    (BINDING, BINDING + "\n        View: {Format: R32_UINT}", "a view of a RWStructuredBuffer has no Format"),
    (BINDING, BINDING + "\n        Visibility: Compute", "Visibility is for a register of a pipeline that draws"),
    (KIND, "Kind: RWBuffer\n        View: {Stride: 8}", "a view of a RWBuffer has no Stride"),
    (KIND, "Kind: StructuredBuffer\n        HasCounter: true", "a StructuredBuffer has no HasCounter"),
    ("Name: Want", 'Name: "Wa\\nnt"', "did you mean 'Wa?nt'?"),
]


def refused(folder, file):
    done = execute(folder, file, "-o", "out.yaml", status=2)
    assert done.stdout == "" and not (folder / "out.yaml").exists()
    assert re.fullmatch(r"p\.yaml(:\d+:\d+)?: error: .*\n", done.stderr), done.stderr
    return done.stderr


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[row[2][-30:] for row in MISTAKES])
def test_mistake(tmp_path, old, new, message):
    (tmp_path / "three.bin").write_bytes(b"abc")
    assert old in TWICE
    assert message in refused(tmp_path, TWICE.replace(old, new, 1))


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "the file is empty"),
        (b"DXBC\0\0", "the pipeline file comes first"),
        (b"- 1\n", "expected the keys of a pipeline file, found a list"),
        (b"Shaders:\n# caf\xe9 noir\n", "p.yaml:2:7: error: invalid trailing UTF-8"),
    ],
)
def test_not_a_pipeline(tmp_path, file, message):
    assert message in refused(tmp_path, file)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"flg": 1}, "'Params' has no member 'flg'; did you mean 'flag'?"),
        ({"where": [1, 2]}, "member 'where' takes 3 values, not 2"),
        ({"add": -1}, "outside the range"),
        ([1], "must be a map"),
    ],
)
def test_bad_members(tmp_path, members, message):
    assert message in refused(tmp_path, pipeline("members", {"Params": {"Members": members}, "Texels": texels(3)}))


def test_a_texture_past_the_limits_is_named(tmp_path):
    wide = {"Format": "R8_UNORM", "OutputProps": {"Width": 16385}}
    message = refused(tmp_path, pipeline("copy", {"Flat": wide, "Target": wide}))
    assert "Flat" in message and "16384" in message
