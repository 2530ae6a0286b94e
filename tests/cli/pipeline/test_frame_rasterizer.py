"""That the rasteriser's keys of a Draw give Direct3D's values on each device. Targets are 8 x 8 pixels."""

import numpy as np
import pytest
from conftest import DRAWING_DEVICES, need_device
from frames import contents, frame, numbers, picture

SIDE = 8
Y, X = np.mgrid[:SIDE, :SIDE]
LAYOUT = [{"Semantic": name, "Format": "R32G32B32A32_FLOAT"} for name in ("POSITION", "COLOR")]
EVERYWHERE = [(0, 0), (16, 0), (0, 16)]


@pytest.fixture(params=DRAWING_DEVICES)
def draw(request, tmp_path):
    def run(corners, stages=("vertex", "pixel"), samples=1, color=(1, 1, 1, 1), result="T", **keys):
        """A corner is x and y in pixels, then perhaps z and w."""
        need_device(request.param)
        if request.param == "vulkan" and {"ConservativeRaster", "ShadingRate"} & set(keys):
            pytest.skip("lavapipe lacks the feature")
        whole = [(*corner, *(0.5, 1)[len(corner) - 2 :]) for corner in corners]
        vertices = [[(2 * x / SIDE - 1) * w, (1 - 2 * y / SIDE) * w, z * w, w, *color] for x, y, z, w in whole]
        buffers = {
            "V": numbers("Float32", vertices, InputLayout=LAYOUT),
            "Drawn": picture(width=SIDE, height=SIDE, SampleCount=samples),
            "T": picture(width=SIDE, height=SIDE),
            "D": picture("D32_FLOAT", SIDE, SIDE),
            "Rates": picture("R8_UINT", 1, 1) | {"Data": [4]},  # 2x1
        }
        passes = [
            {"Clear": "D", "Depth": 0.75},
            {"Draw": list(stages), "VertexBuffers": "V", "RenderTargets": "Drawn"} | keys,
        ]
        passes.append({"Resolve" if samples > 1 else "Copy": "Drawn", "To": "T"})
        return contents(tmp_path, frame(buffers, *passes), result, device=request.param).reshape(SIDE, SIDE, -1)

    return run


def test_a_conservative_triangle_covers_what_it_touches(draw):
    got = draw([(1.75, 1.75), (5.75, 1.75), (1.75, 5.75)], ConservativeRaster=True)[..., 0]
    assert (got == (X >= 1) & (Y >= 1) & (X <= 5) & (Y <= 5) & (X + Y < 7.5)).all()


def test_a_wireframe_has_only_the_edges(draw):
    got = draw([(1.5, 1.5), (6.5, 1.5), (1.5, 6.5)], FillMode="Wireframe")[..., 0]
    assert (got == (X >= 1) & (Y >= 1) & (X + Y <= 7) & ((X == 1) | (Y == 1) | (X + Y == 7))).all()


@pytest.mark.parametrize(
    "mode, rows",
    [("Aliased", [0, 1, 0]), ("QuadrilateralNarrow", [0, 1, 0]), ("QuadrilateralWide", [0.25, 1, 0.25])],
)
def test_a_line_s_mode_gives_its_width(draw, mode, rows):
    """A row's samples lie 1/8, 3/8, 5/8 and 7/8 down, and a wide line reaches 0.2 into the rows beside it."""
    got = draw([(0, 3.5), (8, 3.5)], samples=4, Topology="LineList", LineRasterizationMode=mode)
    assert got[:, 4, 0].tolist() == [0, 0, *rows, 0, 0, 0]


@pytest.mark.parametrize(
    "keys, width, height",
    [
        ({"ShadingRate": "2x4"}, 2, 4),
        ({"ShadingRate": "4x4", "ShadingRateCombiners": ["Override", "Passthrough"]}, 1, 2),
        ({"ShadingRate": "2x2", "ShadingRateCombiners": ["Min", "Max"], "ShadingRateImage": "Rates"}, 2, 2),
        ({"ShadingRate": "2x1", "ShadingRateCombiners": ["Sum", "Sum"], "ShadingRateImage": "Rates"}, 4, 2),
    ],
)
def test_shading_rates_combine(draw, keys, width, height):
    """The primitive's rate is 1x2. The shader gives its rate and its place."""
    got = draw(EVERYWHERE, ["rated", "rate"], **keys)
    assert (got[..., 0] == 4 * np.log2(width) + np.log2(height)).all()
    assert (got[..., 1] == (X // width + 0.5) * width).all() and (got[..., 2] == (Y // height + 0.5) * height).all()


def test_the_position_stays_at_the_centre_in_a_shader_that_runs_for_each_sample(draw):
    got = draw(EVERYWHERE, ["vertex", "centered"], samples=4)
    assert (got[..., 0] == X + 0.5).all() and (got[..., 1] == Y + 0.5).all()


def test_the_centroid_is_the_first_covered_sample_or_else_the_centre(draw):
    """Of column 3, samples 1 and 3 are covered. The shader gives half its place, the coverage and 1."""
    got = draw([(3.5, 0), (8, 0), (3.5, 8)], ["smooth", "at_centroid"], samples=4)[2]
    assert got[3] == pytest.approx(np.array([3.875 / 2, 2.375 / 2, 0b1010, 1]) / 2)
    assert got[4] == pytest.approx([4.5 / 2, 2.5 / 2, 0b1111, 1])


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_alpha_to_coverage(draw, alpha):
    got = draw(EVERYWHERE, samples=4, color=(1, 0, 0, alpha), AlphaToCoverageEnable=True)
    assert got[..., 0].mean() == pytest.approx(alpha, abs=0.13 if 0 < alpha < 1 else 0)  # a driver may dither


@pytest.mark.parametrize("clamp, bias", [(0, 3 / 32), (1 / 16, 1 / 16), (-1 / 16, 3 / 32)])
def test_the_bias_follows_the_steeper_slope(draw, clamp, bias):
    corners = [(x, y, 1 / 8 + x / 64 + y / 32) for x, y in EVERYWHERE]
    got = draw(corners, result="D", DepthStencil="D", SlopeScaledDepthBias=3, DepthBiasClamp=clamp)
    assert got[..., 0] == pytest.approx(1 / 8 + (X + 0.5) / 64 + (Y + 0.5) / 32 + bias, abs=1e-6)


@pytest.mark.parametrize("shader, z, sign", [("farther", 0.5, 1), ("nearer", 0.875, -1)])
def test_a_promised_depth_is_the_one_that_is_tested(draw, shader, z, sign):
    got = draw([(x, y, z) for x, y in EVERYWHERE], ["vertex", shader], result="D", DepthStencil="D")
    assert (got[..., 0] == np.minimum(z + sign * (X + 0.5) / 16, 0.75)).all()


@pytest.mark.parametrize("draw", ["ref", "cpu"], indirect=True)
def test_a_shader_reads_a_strip_s_corners_from_the_leading_one_although_it_is_clipped(draw):
    """The shader gives half of each corner's x, and of the last one's y."""
    got = draw([(-2, 8), (0, -2, -0.5), (8, 10), (10, 0)], ["smooth", "corners"], Topology="TriangleStrip")
    assert got[7, 1].tolist() == [-1, 0, 4, 5] and got[4, 7].tolist() == [0, 5, 4, 5]


@pytest.mark.parametrize("draw", ["ref", "cpu"], indirect=True)
@pytest.mark.parametrize("near", [2.0**-30, 2.0**-100])
def test_a_value_is_finite_at_a_corner_that_is_vastly_farther(draw, near):
    """The pixels of the left edge lie between the two far corners."""
    got = draw([(4.5, 0.5, 0.5, near), (0.5, 4.5, 0.5, 2**60), (0.5, 0.5, 0.5, 2**60)], ["vertex", "weights"])
    assert got[1, 1, 0] == pytest.approx(1) and np.isfinite(got).all()
