"""Drawing from Python."""

import re

import numpy as np
import pytest
from conftest import ROOT, TESTS, need_device
from package import rf

VERTEX, PIXEL, INTEGERS, TWO = (
    rf.load(TESTS / f"shaders/draw/plain.{name}.dxil") for name in ("vertex", "pixel", "integers", "two")
)
PLACE, TINTED = (rf.load(TESTS / f"shaders/frames/frames.{name}.dxil") for name in ("place", "tinted"))
LIBRARY = rf.load(TESTS / "shaders/frames/frames.dxil")
GREY = [0.5, 0.25, 0.125, 0.75]


@pytest.fixture(params=["ref", "cpu", "vulkan"])
def device(request):
    need_device(request.param)
    return request.param


def columns(color=GREY, depths=(0.5,) * 4):
    """A clockwise triangle over each of four pixels in a row."""
    corners = [(0, -1), (0.25, 9), (0.5, -1)]
    positions = np.float32([[x / 2 - 1 + dx, y, z, 1] for x, z in enumerate(depths) for dx, y in corners])
    return {"POSITION": positions, "COLOR": np.broadcast_to(np.float32(color), positions.shape)}


def row(dtype="f4"):
    return np.zeros((1, 4, 4), dtype)


def marks(target):
    return "".join("x" if red else "." for red in target[0, :, 0])


def test_depth_and_blending_into_arrays(device):
    picture, depth = np.full((1, 8, 4), 255, "u1"), np.full((1, 4), 0.5, "f4")
    pipeline = rf.GraphicsPipeline(VERTEX, PIXEL, blend=rf.Blend("src_alpha", "inv_src_alpha", write_mask="rgb"))
    vertices = columns([0, 0.5, 1, 0.8], [0.25, 0.75, 0.125, 0.5])
    assert pipeline.draw(targets=picture[:, ::2], depth=depth, vertices=vertices, device=device) >= 0
    assert depth.tolist() == [[0.25, 0.5, 0.125, 0.5]]
    blended, white = [51, 153, 255, 255], [255] * 4
    np.testing.assert_allclose(picture[0], [blended, white, white, white] * 2, atol=1)


@pytest.mark.parametrize(
    "state, keywords, expected",
    [
        ({"cull": "front"}, {}, "...."),
        ({"front_counter_clockwise": True, "cull": None}, {"first": 3, "count": 6}, ".xx."),
        ({}, {"indices": np.uint32([[9, 10, 11], [0, 1, 2]]), "first": 3, "base_vertex": 6}, "..x."),
        ({"topology": "triangle_strip", "strip_cut": True}, {"indices": np.uint16([0, 1, 2, 65535, 6, 7, 8])}, "x.x."),
        ({}, {"instance_count": 0}, "...."),
        ({}, {"scissors": (1, 0, 3, 1)}, ".xx."),
        ({}, {"viewports": [(2, 0, 4, 1)]}, "..xx"),
        ({"sample_mask": 2}, {}, "...."),
        ({"view_instances": [(0, 0), (1, 0)]}, {"viewports": [(0, 0, 4, 1), (3, 0, 4, 1)], "view_mask": 2}, "...x"),
        ({}, {"depth": np.full((1, 4), 65535, "u2"), "depth_bounds": (0, 0.5)}, "...."),
        (
            {},
            {"indirect": rf.Indirect(np.uint32([0, 3, 1, 3, 0, 3, 1, 9, 0, 3, 1, 0, 0]), 4), "indirect_count": 3}
            | {"count_buffer": rf.Indirect(np.uint32([2]))},
            ".x.x",
        ),
    ],
)
def test_what_is_covered(state, keywords, expected):
    target = row()
    rf.GraphicsPipeline(VERTEX, PIXEL, **state).draw(targets=target, vertices=columns(), device="ref", **keywords)
    assert marks(target) == expected


def test_structured_vertices_and_a_b0_for_each_stage(device):
    corners = np.zeros(3, [("position", "f4", 3), ("extra", "f8"), ("normal", "i1", 4), ("texcoord0", "f2", 2)])
    corners["position"][:, :2], corners["normal"], corners["texcoord0"] = [(-1, -9), (-1, 9), (9, 0)], 127, (0.5, 2)
    target, pipeline = row(), rf.GraphicsPipeline(TINTED, PLACE)
    values = {"shift": (1, 0), "Material": {"tint": [2, 3, 4, 5]}}
    pipeline.draw(values, targets=[target], vertices=corners, device=device)
    np.testing.assert_allclose(target[0], [[0] * 4] * 2 + [[1, 6, 4, 5]] * 2, atol=1e-5)
    own = {"pixel": {"b0": np.float32([0, 0, 0, 0, 9, 9, 9, 9])}}
    pipeline.draw({"depth": 0}, stage_bindings=own, targets=target, vertices=corners, device=device)
    assert (target == 9).all()


def test_instances_and_uploaded_resources(device):
    opened = rf.Device(device)
    target = opened.upload(rf.Texture(row()))
    vertices = {"POSITION": opened.upload(columns()["POSITION"][:3, :2])}
    instances = {"OFFSET": np.float32([[x / 2, 0] for x in range(4)]), "COLOR": np.uint8([[51] * 4, [102] * 4])}
    pipeline = rf.GraphicsPipeline((LIBRARY, "spread"), PIXEL, step_rates={"COLOR": 2})
    rf.clear(target, 1)
    pipeline.draw(targets=target, vertices=vertices, instances=instances, device=opened)
    np.testing.assert_allclose(target.read()[0, :, 0], [0.2, 0.2, 0.4, 0.4], atol=1e-6)


def test_a_later_draw_reads_the_depths(device):
    depths, shown = np.ones((1, 4), "f4"), np.zeros((1, 4), "f4")
    rf.GraphicsPipeline(VERTEX).draw(depth=depths, vertices=columns(depths=[0.25, 0.5, 0.75]), device=device)
    rf.GraphicsPipeline((LIBRARY, "show_depths")).draw({"Depths": depths}, targets=shown, device=device)
    assert shown.tolist() == [[0.25, 0.5, 0.75, 1]]


def test_multisampling_and_a_resolve(device):
    samples, resolved = np.zeros((1, 4, 4, 4), "u1"), row("u1")
    upper_half = {"POSITION": np.float32([[-9, 0], [0, 9], [9, 0]]), "COLOR": np.full((3, 4), 0.8, "f4")}
    rf.GraphicsPipeline(VERTEX, PIXEL, samples=4).draw(targets=samples, vertices=upper_half, device=device)
    rf.resolve(samples, resolved)
    assert (samples[0, :, :, 0] == [204, 204, 0, 0]).all() and (resolved == 102).all()


def test_stencil_and_clears():
    depth = rf.Texture(np.zeros((1, 4), "u4"), format="D24_UNORM_S8_UINT")
    rf.clear(depth, depth=1, stencil=3)
    rf.clear(depth, stencil=0x15, rect=(2, 0, 4, 1))
    face, target = rf.Stencil("equal", passed="incr", failed="invert", read_mask=0xF), row()
    pipeline = rf.GraphicsPipeline(VERTEX, PIXEL, stencil=(face, None), depth_write=False)
    pipeline.draw(targets=target, depth=depth, vertices=columns(), stencil_reference=5, device="ref")
    assert marks(target) == "..xx" and depth.array.tolist() == [[0xFCFFFFFF] * 2 + [0x16FFFFFF] * 2]


def test_several_targets_a_mip_and_a_logic_op():
    first, mips = row(), rf.Texture.from_mips([np.ones((1, 8, 4), "f4"), np.ones((1, 4, 4), "f4")])
    pipeline = rf.GraphicsPipeline(VERTEX, TWO, blend=[rf.Blend(), rf.Blend("blend_factor", "one", "rev_subtract")])
    pipeline.draw(targets=[first, rf.View(mips, first_mip=1)], vertices=columns(), blend_factor=0.5, device="ref")
    assert (first == GREY).all() and (mips.mip(0) == 1).all() and (mips.mip(1) == [0.625, 0.9375, 0.875, 0.5]).all()
    bits = np.full((1, 4), 0b1010, "u1")
    rf.GraphicsPipeline(VERTEX, INTEGERS, logic_op="xor").draw(targets=bits, vertices=columns([12] * 4), device="ref")
    assert (bits == 0b0110).all()


def test_stream_output():
    out, filled, counts = np.zeros((7, 3), "f4"), np.zeros(1, "u4"), np.zeros((4, 2), "u8")
    entries = [rf.StreamEntry("SV_Position", 0, 2), rf.StreamEntry("COLOR", 3)]
    pipeline, vertices = rf.GraphicsPipeline(VERTEX, stream_output=[entries], rasterized_stream=None), columns()
    pipeline.draw(vertices=vertices, streams=[rf.Buffer(out, counter=filled)], stream_counts=counts, device="ref")
    assert (out[:6, :2] == vertices["POSITION"][:6, :2]).all() and out[:, 2].tolist() == [0.75] * 6 + [0]
    assert filled[0] == 72 and counts[0].tolist() == [2, 4]


def test_an_uploaded_multisampled_depth_target(device):
    opened, samples = rf.Device(device), np.zeros((1, 4, 4, 4), "f4")
    depth = opened.upload(rf.Texture(np.zeros((1, 4, 4), "f4"), format="D32_FLOAT", kind="texture_2d_ms"))
    rf.clear(depth, depth=0.5)
    vertices = columns(depths=[0.25, 0.75, 0.75, 0.25])
    rf.GraphicsPipeline(VERTEX, PIXEL, samples=4).draw(targets=samples, depth=depth, vertices=vertices, device=opened)
    assert marks(samples.max(axis=2)) == "x..x"


def test_the_manual_s_examples(monkeypatch):
    need_device("cpu")
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/embedding/python-drawing.md").read_text()
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), {})


def test_a_pixel_s_history_and_a_vertex_s_trace(capsys):
    pipeline = rf.GraphicsPipeline(VERTEX, PIXEL)
    pipeline.check(targets=row(), vertices=columns(), history=(2, 0))
    assert capsys.readouterr().out.startswith("primitive 2, instance 0, layer 0, sample 0: ")
    pipeline.check(targets=row(), vertices=columns(), trace=11, trace_stage="vertex")
    assert "primitive" not in capsys.readouterr().out
    with pytest.raises(rf.Error, match="no such thread"):  # there are only four pixels
        pipeline.check(targets=row(), vertices=columns(), trace=11)


def test_the_checker():
    target = row()
    assert rf.GraphicsPipeline(VERTEX, PIXEL).check(targets=target, vertices=columns(), non_finite=True) == []
    assert marks(target) == "xxxx"
    racy = rf.GraphicsPipeline(VERTEX, (LIBRARY, "count_racily"))
    with pytest.raises(rf.CheckError, match="data race on Out"):
        racy.check({"Out": np.zeros(1, "u4")}, targets=target, vertices=columns())


@pytest.mark.parametrize(
    "state, keywords, message",
    [
        ({"cull": "bak"}, {}, "cull must be one of"),
        ({"blend": rf.Blend("alpha")}, {}, "a blend factor must be one of zero, one,"),
        ({"blend": [rf.Blend()] * 2}, {}, "does not suit 1 targets"),
        ({"stencil": rf.Stencil(read_mask=256)}, {}, "from 0 to 255"),
        ({"step_rates": {"COLOR": 2}}, {}, "no key of the instances"),
        ({}, {"bindings": {"tint": 1}}, "binding 'tint': the shader has no such"),
        ({}, {"stage_bindings": {"hull": {}}}, "the stages are vertex, pixel"),
        ({}, {"targets": row("f8")}, "target 0: no format has 4 channels of float64"),
        ({}, {"targets": np.broadcast_to(row(), (2, 4, 4))}, "target 0: .* read-only"),
        ({}, {"depth": np.ones((1, 4))}, "depths are float32 or uint16, not float64"),
        ({}, {"vertices": columns() | {"COLOR": np.ones((12, 4))}}, "'COLOR': no format has 4 channels of float64"),
        ({}, {"vertices": columns() | {"COLOR": np.ones((9, 4), "f4")}}, "have 9 and 12 vertices"),
        ({}, {"vertices": {"POSITION": np.ones((3, 4), "f4")}}, "COLOR0"),
        ({}, {"vertices": np.ones((3, 8), "f4")}, "a dict from semantics to arrays"),
        ({}, {"indices": np.arange(3)}, "indices are uint16 or uint32, not int64"),
        ({}, {"groups": 1}, "without a mesh shader takes no groups"),
        ({}, {"viewports": (0, 0, 4)}, "a viewport is"),
    ],
)
def test_bad_arguments(state, keywords, message):
    with pytest.raises(rf.Error, match=message):
        rf.GraphicsPipeline(VERTEX, PIXEL, **state).draw(
            **{"targets": row(), "vertices": columns(), "device": "ref"} | keywords
        )
