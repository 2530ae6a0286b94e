"""A pixel shader alone: against values worked out here, on devices that emulate quads and on one that rasterizes."""

import math
import struct

import pytest
from conftest import TESTS, need_device

SHADERS = TESTS / "shaders/pixels"
WIDTH, HEIGHT = 13, 7  # odd, so that the last quads hang over the edges
PIXELS = [(x, y) for y in range(HEIGHT) for x in range(WIDTH)]
RUNS = [("ref", 4), ("ref", 32), ("ref", 128), ("cpu", 4), ("cpu", 32), ("cpu", 128), ("vulkan", None)]


def target(name, scalar, channels, size):
    return (
        f"  - {{Name: {name}, Format: {scalar}, Channels: {channels}, FillSize: {size * WIDTH * HEIGHT}, "
        f"OutputProps: {{Width: {WIDTH}, Height: {HEIGHT}, Depth: 1}}}}\n"
    )


QUADS = f"""Shaders: [{{Stage: Pixel, Entry: main}}]
Buffers:
{target("Place", "Float32", 4, 16)}{target("Slopes", "Float32", 4, 16)}{target("Cell", "UInt32", 2, 8)}
  - {{Name: Counts, Format: UInt32, Stride: 4, FillSize: 8}}
  - {{Name: Levels, Format: Float32, Data: {[0] * 16 + [1] * 4 + [2]},
     OutputProps: {{Width: 4, Height: 4, Depth: 1, MipLevels: 3}}}}
Samplers: [{{Name: Nearest, MinFilter: Nearest, MagFilter: Nearest}}]
DescriptorSets:
  - Resources:
    - {{Name: Levels, Kind: Texture2D, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Nearest, Kind: Sampler, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Counts, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
Bindings: {{RenderTarget: [Place, Slopes, Cell]}}
"""

MARCH = f"""Shaders: [{{Stage: Pixel, Entry: main}}]
Buffers:
{target("Picture", "Float32", 4, 16)}
DescriptorSets: []
Bindings: {{RenderTarget: Picture}}
"""


@pytest.fixture(params=RUNS, ids=lambda run: f"{run[0]}-{run[1]}")
def draw(request, refract, tmp_path):
    """Gives each named buffer as a list of items in the given struct layout."""
    device, wave = request.param
    need_device(device)

    def run(shader, pipeline, **layouts):
        (tmp_path / "pipeline.yaml").write_text(pipeline)
        flags = ["--device", device, *(["--wave-size", wave] if wave else [])]
        outputs = [word for name in layouts for word in ("-r", name, "-o", f"{name}.bin")]
        refract("run", "pipeline.yaml", SHADERS / f"{shader}.dxil", *flags, *outputs)
        return [
            list(struct.iter_unpack(form, (tmp_path / f"{name}.bin").read_bytes())) for name, form in layouts.items()
        ]

    return run


def test_derivatives_helpers_discard_and_several_targets(draw, request):
    def drawn(x, y):
        return x < WIDTH and (x + 2 * y) % 5 != 0

    places, slopes, cells, counts = draw("quads", QUADS, Place="4f", Slopes="4f", Cell="2I", Counts="2I")
    for (x, y), *got in zip(PIXELS, places, slopes, cells, strict=True):
        left = x // 2 * 2 + 0.5
        # A rasterizer that clips the triangle into several has more helpers, along their edges.
        beside_helper = not drawn(x ^ 1, y) or ("vulkan" in request.node.name and got[1][3])
        want = [
            (x + 0.5, y + 0.5, (x + 0.5) / WIDTH, (y + 0.5) / HEIGHT),
            ((left + 1) ** 2 - left**2, x + 0.5, 1, beside_helper),
            (x + 100 * y, 1),
        ]
        for values, wanted in zip(got, want, strict=True):
            assert values == pytest.approx([float(w * drawn(x, y)) for w in wanted], abs=1e-5), (x, y)
    assert counts == [(sum(drawn(*pixel) for pixel in PIXELS),) * 2]


def test_a_discard_ends_a_loop(draw):
    (picture,) = draw("march", MARCH, Picture="4f")
    for (x, y), got in zip(PIXELS, picture, strict=True):
        u, v = (x + 0.5) / WIDTH, (y + 0.5) / HEIGHT
        if u != 0.5 and v != 0.5:  # there, rounding decides
            assert got == pytest.approx((math.ceil(8 * v) / 8, v, 0, 1) if u < 0.5 else (0, 0, 0, 0), abs=1e-5), (x, y)


@pytest.mark.parametrize(
    "change, cause",
    [
        (("RenderTarget: Picture", "RenderTarget: []"), "1 to 8"),
        (("RenderTarget: Picture", "RenderTarget: Picture, VertexBuffer: Picture"), "no VertexBuffer"),
    ],
)
def test_bad_bindings(refract, tmp_path, change, cause):
    (tmp_path / "pipeline.yaml").write_text(MARCH.replace(*change))
    assert cause in refract("run", "--device", "ref", "pipeline.yaml", SHADERS / "march.dxil", status=2).stderr
