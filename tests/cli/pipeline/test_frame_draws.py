"""That each key of a Draw reaches the device with Direct3D's meaning. Targets are a few pixels in a row."""

import numpy as np
import pytest
import yaml
from conftest import TESTS, need_device, run
from frames import contents, execute, frame, numbers, picture, refusal

RED, GREY = [1, 0, 0, 1], [0.5, 0.25, 0.125, 0.75]
SQUARE = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"


@pytest.fixture(params=["ref", "cpu", "vulkan"])
def device(request):
    need_device(request.param)
    return request.param


def column(x, color=RED, z=0.5):
    """A clockwise triangle over pixel x of 4."""
    left = x / 2 - 1
    return [[left, -1, z, 1, *color], [left + 0.25, 9, z, 1, *color], [left + 0.5, -1, z, 1, *color]]


def columns(color=RED, depths=(0.5,) * 4):
    return numbers("Float32", [column(x, color, z) for x, z in enumerate(depths)])


def draw(**keys):
    return {"Draw": ["vertex", "pixel"], "VertexBuffers": "V", "RenderTargets": "T"} | keys


def covered(folder, buffers, *passes):
    file = frame({"T": picture(), "V": columns()} | buffers, *passes)
    return "".join("x" if red else "." for red in contents(folder, file, "T")[::4])


INDICES = {"I": numbers("UInt16", [9, 10, 11, 0, 1, 2, 0xFFFF, 3, 4, 5])}
RECORDS = {"R": numbers("UInt32", [1, 3, 1, 0, 0, 9, 3, 1, 6, 0, 9, 3, 1, 9, 0]), "N": numbers("UInt32", [0, 2])}


@pytest.mark.parametrize(
    "keys, expected",
    [
        ({}, "xxxx"),
        ({"FrontCounterClockwise": True}, "...."),
        ({"CullMode": "Front"}, "...."),
        ({"CullMode": "None", "FrontCounterClockwise": True}, "xxxx"),
        ({"VertexCount": 6, "StartVertexLocation": 3}, ".xx."),
        ({"StartVertexLocation": 6}, "..xx"),
        ({"VertexBuffers": {"Name": "V", "Offset": 96}}, ".xxx"),
        ({"InstanceCount": 0}, "...."),
        ({"IndexBuffer": "I", "IndexCount": 6}, "x..x"),
        ({"IndexBuffer": "I", "IndexCount": 3, "StartIndexLocation": 3, "BaseVertexLocation": 6}, "..x."),
        ({"IndexBuffer": {"Name": "I", "Offset": 6}, "Topology": "TriangleStrip", "IBStripCutValue": "0xFFFF"}, "xx.."),
        ({"Indirect": {"Buffer": "R", "Offset": 4, "MaxCommandCount": 3, "ByteStride": 20}}, "x.xx"),
        (
            {
                "Indirect": {"Buffer": "R", "Offset": 4, "MaxCommandCount": 3, "ByteStride": 20}
                | {"CountBuffer": "N", "CountBufferOffset": 4}
            },
            "x.x.",
        ),
        ({"ScissorRects": [1, 0, 3, 1]}, ".xx."),
        ({"Viewports": [[2, 0, 4, 1]]}, "..xx"),
        ({"SampleMask": 2}, "...."),
        (
            {
                "ViewInstances": [{}, {"ViewportArrayIndex": 1}],
                "ViewInstanceMask": 2,
                "Viewports": [[0, 0, 4, 1], [3, 0, 4, 1]],
            },
            "...x",
        ),
        ({"Blend": {"RenderTargetWriteMask": "GBA"}}, "...."),
    ],
)
def test_what_is_covered(tmp_path, keys, expected):
    assert covered(tmp_path, INDICES | RECORDS, draw(**keys)) == expected


@pytest.mark.parametrize(
    "keys, expected, depths",
    [
        ({}, "x...", [0.25, 0.5, 0.5, 0.5]),
        ({"DepthFunc": "GreaterEqual"}, ".xx.", [0.5, 0.5, 0.75, 0.5]),
        ({"DepthFunc": "Greater", "DepthClipEnable": False}, "..xx", [0.5, 0.5, 0.75, 1]),
        ({"DepthWriteMask": "Zero"}, "x...", [0.5] * 4),
        ({"DepthEnable": False}, "xxx.", [0.5] * 4),
        ({"DepthBounds": [0.6, 1]}, "....", [0.5] * 4),
        ({"DepthBias": -(2**22), "DepthBiasClamp": -0.125}, "xx..", [0.125, 0.375, 0.5, 0.5]),
        ({"Viewports": [0, 0, 4, 1, 0, 0.5]}, "xxx.", [0.125, 0.25, 0.375, 0.5]),
    ],
)
def test_depth(tmp_path, keys, expected, depths):
    buffers = {"V": columns(depths=[0.25, 0.5, 0.75, 2]), "D": picture("D32_FLOAT"), "T": picture()}
    passes = {"Clear": "D", "Depth": 0.5}, draw(DepthStencil="D", **keys)
    assert covered(tmp_path, buffers, *passes) == expected
    assert contents(tmp_path, frame(buffers, *passes), "D").tolist() == depths


STENCIL_OPS = {
    "Keep": 255,
    "Zero": 0,
    "Replace": 6,
    "IncrSat": 255,
    "DecrSat": 254,
    "Invert": 0,
    "Incr": 0,
    "Decr": 254,
}


@pytest.mark.parametrize(
    "keys, expected",
    [({"Stencil": {"StencilPassOp": op}}, value) for op, value in STENCIL_OPS.items()]
    + [
        ({"FrontFace": {"StencilFunc": "Equal", "StencilFailOp": "Replace", "StencilWriteMask": 0x0F}}, 0xF6),
        ({"FrontFace": {"StencilFunc": "Equal", "StencilReadMask": 6, "StencilPassOp": "Zero"}}, 0),
        ({"BackFace": {"StencilPassOp": "Zero"}}, 255),
        ({"BackFace": {"StencilPassOp": "Replace"}, "FrontCounterClockwise": True, "CullMode": "None"}, 9),
        ({"Stencil": {"StencilDepthFailOp": "Decr"}, "DepthFunc": "Never"}, 254),
    ],
)
def test_stencil(tmp_path, keys, expected):
    buffers = {"V": columns(), "D": picture("D24_UNORM_S8_UINT"), "T": picture()}
    passes = {"Clear": "D", "Depth": 1, "Stencil": 255}, draw(DepthStencil="D", StencilRef=[6, 9], **keys)
    assert contents(tmp_path, frame(buffers, *passes), "D", "u1")[3] == expected


def test_every_blend_factor_and_op(tmp_path):
    source, dest, constant = np.array(GREY), np.array([0.125, 0.5, 0.75, 0.375]), np.array([2, 3, 5, 7]) / 8
    factors = {"SrcColor": source, "SrcAlpha": source[3], "DestColor": dest, "DestAlpha": dest[3]}
    factors |= {"BlendFactor": constant, "AlphaFactor": constant[3], "Src1Color": source[::-1], "Src1Alpha": source[0]}
    factors |= {f"Inv{name}": 1 - value for name, value in factors.items()}
    factors |= {"Zero": 0, "One": 1, "SrcAlphaSat": min(source[3], 1 - dest[3])}
    cases = [({"SrcBlend": name, "DestBlend": "One"}, source * value + dest) for name, value in factors.items()]
    ops = {
        "Subtract": source - dest,
        "RevSubtract": dest - source,
        "Min": np.fmin(source, dest),
        "Max": np.fmax(source, dest),
    }
    cases += [({"DestBlend": "One", "BlendOp": op}, value) for op, value in ops.items()]
    cases = [(blend, [*value[:3], source[3]]) for blend, value in cases]
    alpha = {"SrcBlendAlpha": "DestAlpha", "DestBlendAlpha": "One", "BlendOpAlpha": "RevSubtract"}
    cases += [(alpha, [*source[:3], dest[3] - source[3] * dest[3]])]
    passes = [{"Clear": "T", "Color": dest.tolist()}]
    for layer, (blend, _) in enumerate(cases):
        target = {"Name": "T", "FirstSlice": layer, "ArraySlices": 1}
        passes += [draw(Draw=["vertex", "two"], RenderTargets=target, Blend=blend, BlendFactor=constant.tolist())]
    file = frame({"V": columns(GREY), "T": picture(ArraySlices=len(cases))}, *passes)
    assert contents(tmp_path, file, "T").reshape(-1, 4, 4)[:, 0].tolist() == [expected for _, expected in cases]


def test_every_logic_op(tmp_path):
    s, d = 0b1100, 0b1010
    ops = {
        "Clear": 0,
        "Set": ~0,
        "Copy": s,
        "CopyInverted": ~s,
        "Noop": d,
        "Invert": ~d,
        "And": s & d,
        "Nand": ~(s & d),
    }
    ops |= {"Or": s | d, "Nor": ~(s | d), "Xor": s ^ d, "Equiv": ~(s ^ d), "AndReverse": s & ~d, "AndInverted": ~s & d}
    ops |= {"OrReverse": s | ~d, "OrInverted": ~s | d}
    passes = [
        draw(Draw=["vertex", "integers"], RenderTargets={"Name": "T", "FirstSlice": i}, LogicOp=op)
        for i, op in enumerate(ops)
    ]
    file = frame({"V": columns([s] * 4), "T": picture("R8_UINT", ArraySlices=16)}, {"Clear": "T", "Color": d}, *passes)
    assert contents(tmp_path, file, "T", "u1")[::4].tolist() == [value & 255 for value in ops.values()]


def test_each_target_has_its_blend_and_mip(tmp_path):
    buffers = {"V": columns(GREY), "T": picture(), "Mips": picture(width=8, MipLevels=2)}
    keys = {
        "RenderTargets": ["T", {"Name": "Mips", "Mip": 1}],
        "Blend": [{}, {"DestBlend": "One", "RenderTargetWriteMask": 3}],
    }
    file = frame(buffers, {"Clear": ["T", "Mips"], "Color": 1}, draw(Draw=["vertex", "two"], **keys))
    assert contents(tmp_path, file, "T").tolist() == GREY * 4
    assert contents(tmp_path, file, "Mips").tolist() == [1] * 32 + [1.75, 1.125, 1, 1] * 4


def test_instances_and_input_layouts(tmp_path, device):
    def layout(**formats):
        return [{"Semantic": semantic, "Format": format} for semantic, format in formats.items()]

    buffers = {
        "T": picture(),
        "V": numbers("Float32", [row[:3] for row in column(0)], Stride=12, InputLayout=layout(POSITION="R32G32_FLOAT")),
        "Offsets": numbers("Float32", [[x / 2, 0] for x in range(4)], InputLayout=layout(OFFSET="R32G32_FLOAT")),
        "Colors": numbers("UInt8", [[9, 9, 9, 9, 51 * i, 0, 0, 0] for i in range(4)])
        | {"InputLayout": layout(UNUSED="R8_UNORM", COLOR0="R8G8B8A8_UNORM")},
    }
    sources = ["V", {"Name": "Offsets", "InstanceDataStepRate": 1}, {"Name": "Colors", "InstanceDataStepRate": 2}]
    keys = {"Draw": ["spread", "pixel"], "VertexBuffers": sources, "InstanceCount": 3, "StartInstanceLocation": 1}
    reds = contents(tmp_path, frame(buffers, draw(**keys)), "T", device=device)[::4]
    np.testing.assert_allclose(reds, [0, 0.2, 0.2, 0.4], atol=1e-6)


def test_stream_output_feeds_a_later_draw(tmp_path):
    buffers = {
        "Stream": {"Format": "Float32", "FillSize": 7 * 32},
        "Filled": numbers("UInt32", [0]),
        "Counts": numbers("UInt64", [0, 0]),
    }
    entries = ["SV_Position", {"Semantic": "COLOR", "ComponentCount": 1}, {"ComponentCount": 3}]
    output = {"Name": "Stream", "Entries": entries, "FilledSize": "Filled"}
    capture = {"Draw": "vertex", "VertexBuffers": "V", "StreamOutput": output, "StreamStatistics": "Counts"}
    assert covered(tmp_path, buffers, capture, draw(VertexBuffers="Stream")) == "xx.."
    file = frame(buffers | {"V": columns()}, capture)
    assert contents(tmp_path, file, "Filled", "u4").tolist() == [6 * 32]
    assert contents(tmp_path, file, "Counts", "u8").tolist() == [2, 4]


def mesh_frame(folder, **keys):
    """A square from an OBJ file, and then a pass that shows its depths."""
    (folder / "square.obj").write_text(SQUARE)
    buffers = {
        "Square": {"File": "square.obj"},
        "T": picture(),
        "Depths": picture("D32_FLOAT"),
        "Shown": picture("R32_FLOAT"),
    }
    square = draw(Draw=["place", "tinted"], VertexBuffers="Square", DepthStencil="Depths", FrontCounterClockwise=True)
    square["Bind"] = {"shift": [1, 0], "depth": 0.25, "tint": [8, 2, 3, 0]}
    show = {"Draw": "show_depths", "RenderTargets": "Shown"}
    return frame(buffers, {"Clear": "Depths"}, square | keys, show, Bind={"glow": [0, 0, 0, 7]})


def test_a_mesh_with_a_b0_for_each_stage_and_depths_that_a_later_pass_reads(tmp_path, device):
    file = mesh_frame(tmp_path)
    np.testing.assert_allclose(
        contents(tmp_path, file, "T", device=device), [0] * 8 + [1, 1, 3, 7, 3, 1, 3, 7], atol=1e-5
    )
    assert contents(tmp_path, file, "Shown", device=device).tolist() == [1, 1, 0.25, 0.25]


def test_a_stage_binds_by_register_where_names_are_stripped(tmp_path):
    keys = {"Draw": ["place", "stripped"], "Bind": {"shift": [1, 0]}, "StageBind": {"Pixel": {"b0": "Bytes"}}}
    file = mesh_frame(tmp_path, **keys) | {"Bind": {}}
    file["Buffers"].append({"Name": "Bytes"} | numbers("Float32", [0, 0, 0, 0, 1, 2, 3, 4]))
    assert contents(tmp_path, file, "T")[8:].tolist() == [1, 2, 3, 4] * 2


def test_printed_and_saved_frames_read_back(tmp_path):
    file = mesh_frame(tmp_path)
    file["Passes"].insert(0, {"Clear": "T"})
    expected = contents(tmp_path, file, "T")
    (tmp_path / "printed.yaml").write_text(execute(tmp_path, file).stdout)
    execute(tmp_path, file, "-o", "saved.yaml")
    (tmp_path / "square.obj").unlink()
    for name in "printed.yaml", "saved.yaml":
        run("run", name, "--device", "ref", "-r", "T", "-o", "again.bin", cwd=tmp_path)
        assert (np.fromfile(tmp_path / "again.bin", "f4") == expected).all() and expected.any()


def test_multisampling_and_a_resolve(tmp_path, device):
    buffers = {"V": numbers("Float32", [[x, y, 0, 1, *RED] for x, y in [(-9, 0), (0, 9), (9, 0)]])}  # the upper half
    buffers |= {"T": picture(SampleCount=4), "Resolved": picture()}
    file = frame(buffers, draw(), {"Resolve": "T", "To": "Resolved"})
    assert contents(tmp_path, file, "Resolved", device=device).tolist() == [0.5, 0, 0, 0.5] * 4


def test_check_and_diff_take_frames(tmp_path):
    file = frame({"V": columns(), "T": picture(), "Out": numbers("UInt32", [0])}, draw(Draw=["vertex", "count_racily"]))
    assert "[data-race]" in execute(tmp_path, file, command="check", device=None, status=1).stdout
    execute(tmp_path, mesh_frame(tmp_path), command="check", device=None)
    need_device("cpu")
    same = execute(tmp_path, mesh_frame(tmp_path), "--device", "cpu", "--ulp", 8, command="diff").stdout
    assert same == "T: the same\nDepths: the same\nShown: the same\n"


@pytest.mark.parametrize(
    "pixel, expected",
    [
        ("as_array", [10, 11, 15, 14, 10, 12, 15, 14, 13, 15, 15, 14, 13, 14, 15, 14]),
        ("by_index", [11, 13, 15, 14] * 4),
    ],
)
def test_an_array_of_structs_numbers_its_semantics_struct_by_struct(tmp_path, device, pixel, expected):
    layout = [{"Semantic": "POSITION", "Format": "R32G32B32A32_FLOAT"}]
    layout += [{"Semantic": f"IN{i}", "Format": "R32_FLOAT"} for i in range(6)]
    corners = [[x, y, 0, 1, *range(10, 16)] for x, y in [(-1, -1), (-1, 3), (3, -1)]]
    buffers = {"T": picture(), "V": numbers("Float32", corners, InputLayout=layout)}
    file = frame(buffers, draw(Draw=["arrays", pixel]))
    assert contents(tmp_path, file, "T", device=device).tolist() == pytest.approx(expected)


def test_init_names_the_constants_of_each_stage(tmp_path):
    shaders = [TESTS / f"shaders/frames/frames.{name}.dxil" for name in ("place", "tinted")]
    file = yaml.safe_load(run("init", *shaders).stdout)
    assert file["Passes"][1]["Bind"] == {"Place": "Place", "Material": "Material"}
    buffers = {buffer["Name"]: buffer for buffer in file["Buffers"]}
    buffers["Material"]["Members"]["glow"] = [1, 2, 3, 4]
    del buffers["Pipeline.vertices"]["FillSize"]
    buffers["Pipeline.vertices"]["Data"] = [n for xy in [(-9, -9), (9, -9), (0, 9)] for n in (*xy, *[0] * 6)]
    execute(tmp_path, file, *shaders, "-r", "Pipeline.target", "-o", "out.bin")
    assert np.fromfile(tmp_path / "out.bin", "f4").tolist() == [1, 2, 3, 4] * 256


@pytest.mark.parametrize(
    "keys, message, line",
    [
        ({"CullMod": "None"}, "unknown key 'CullMod' in a Draw; did you mean 'CullMode'?", "CullMod"),
        ({"CullMode": "Bak"}, "did you mean 'Back'?", "CullMode"),
        ({"Draw": ["vertex", "place"]}, "second Vertex shader", "place"),
        ({"Draw": ["vertex", "twice"]}, "which a Draw cannot run", "twice"),
        ({"Draw": "show_depths"}, "VertexBuffers is for a draw with a vertex shader", "VertexBuffers"),
        ({"StageBind": {"Hull": {}}}, "the draw has no Hull shader", "Hull"),
        ({"DepthFunc": "Less"}, "DepthFunc needs a DepthStencil", "DepthFunc"),
        ({"DepthStencil": "D"}, "put '- Clear: D' before this pass", "DepthStencil"),
        ({"DepthStencil": "D", "StencilRef": 1}, "a format with stencil", "StencilRef"),
        ({"DepthStencil": "Multi"}, "cannot be the DepthStencil", "DepthStencil"),
        ({"RenderTargets": "D"}, "cannot be one of the RenderTargets", "RenderTargets"),
        ({"RenderTargets": ["T", "Multi"]}, "the SampleCount of 'Multi' is 4", "Multi"),
        ({"RenderTargets": "V"}, "needs a texel format and OutputProps", "RenderTargets"),
        ({"RenderTargets": "Ints", "Blend": {"DestBlend": "One"}}, "integers cannot be blended", "DestBlend"),
        ({"Blend": [{}, {}]}, "Blend lists 2 states for 1 RenderTargets", "{}"),
        ({"Blend": {"SrcBlendAlpha": "SrcColor"}}, "SrcBlendAlpha cannot be SrcColor", "SrcBlendAlpha"),
        ({"Blend": {"RenderTargetWriteMask": "XY"}}, "letters RGBA", "XY"),
        ({"LogicOp": "Xor"}, "logic", "Draw"),
        ({"Viewports": [0, 0, 4]}, "a viewport is", "- 0"),
        ({"ScissorRects": [3, 0, 1, 1]}, "ends before it starts", "- 3"),
        ({"IndexCount": 3}, "IndexCount needs an IndexBuffer", "IndexCount"),
        ({"IndexBuffer": "V"}, "must be UInt16 or UInt32, not Float32", "IndexBuffer"),
        ({"IndexBuffer": "I", "IndexCount": 11}, "past the 10 indices", "IndexCount"),
        ({"IndexBuffer": "I", "IBStripCutValue": "0xFFFFFFFF"}, "their cut value is 0xFFFF", "IBStripCutValue"),
        ({"VertexBuffers": "I"}, "takes POSITION0 as R32G32B32A32_FLOAT", "VertexBuffers"),
        ({"VertexBuffers": {"Name": "V", "Offset": 4}}, "does not hold vertices of the 32 bytes", "Name"),
        ({"VertexBuffers": ["V", "V"]}, "needs an InputLayout", "- V"),
        ({"VertexBuffers": []}, "needs a VertexCount", "Draw"),
        ({"VertexBuffers": [], "VertexCount": 3}, "POSITION0", "Draw"),
        ({"Groups": 2}, "Groups is for a draw with a mesh shader", "Groups"),
        ({"Indirect": {"Buffer": "I"}, "VertexCount": 3}, "cannot go with Indirect", "VertexCount"),
    ],
)
def test_bad_state_is_refused_at_its_place(tmp_path, keys, message, line):
    buffers = {"V": columns(), "T": picture(), "D": picture("D32_FLOAT"), "Multi": picture(SampleCount=4)}
    found = refusal(tmp_path, frame(buffers | INDICES | {"Ints": picture("R8_UINT")}, draw(**keys)))
    assert message in found[0] and line in found[1]
