"""Draws with tessellation, geometry and mesh shaders, and compares every pixel with a rasterizer written
here from Direct3D's rules."""

import re
import struct
import zlib

import pytest
from conftest import DRAWING_DEVICES, TESTS, need_device

SHADERS = TESTS / "shaders/draw"
SIZE = 48
# Hardware snaps vertices to 1/256 of a pixel, so a centre this near to an edge may fall on either side.
MARGIN = 0.02


def vertex(x, y, *colour, z=0.5, w=1):
    return (x + 1) * SIZE / 2, (1 - y) * SIZE / 2, z, w, colour


def rasterize(triangles, front_is_clockwise):
    """Each pixel's three colours and facing (1 front, 2 back), or None where an edge leaves it in doubt."""
    pixels, depths = [(0, 0, 0, 0)] * SIZE**2, [1] * SIZE**2
    for corners in triangles:
        edges = [(corners[(k + 1) % 3], corners[(k + 2) % 3]) for k in range(3)]
        for i in range(SIZE**2):
            x, y = i % SIZE + 0.5, i // SIZE + 0.5
            areas = [(b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]) for a, b in edges]
            sign = 1 if sum(areas) > 0 else -1  # with y downwards, positive is clockwise
            inside = min(
                sign * area / abs(complex(b[0] - a[0], b[1] - a[1])) for area, (a, b) in zip(areas, edges, strict=True)
            )
            if abs(inside) < MARGIN:
                pixels[i] = None
            elif inside > 0 and pixels[i] and corners[0][2] < depths[i]:
                weights = [area / corner[3] for area, corner in zip(areas, corners, strict=True)]
                colour = [
                    sum(w * corner[4][c] for w, corner in zip(weights, corners, strict=True)) / sum(weights)
                    for c in range(3)
                ]
                pixels[i], depths[i] = (*colour, 1 if (sign > 0) == front_is_clockwise else 2), corners[0][2]
    return pixels


def pipeline_text(stages, rest, points=()):
    text = "Shaders:\n" + "".join(f"  - {{Stage: {stage}, Entry: {entry}}}\n" for stage, entry in stages.items())
    text += f"""DescriptorSets:
  - Resources: [{{Name: History, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}]
Buffers:
  - {{Name: History, Format: UInt32, FillSize: {4 * SIZE**2}}}
  - {{Name: Points, Format: Float32, Data: {[number for point in points for number in point] or [0]}}}
  - {{Name: Picture, Format: Float32, Channels: 4, FillSize: {16 * SIZE**2},
     OutputProps: {{Width: {SIZE}, Height: {SIZE}, Depth: 1}}}}
Bindings:
  RenderTarget: Picture
"""
    if points:
        text += (
            "  VertexBuffer: Points\n  VertexAttributes: [{Format: Float32, Channels: 2, Offset: 0, Name: POSITION}]\n"
        )
    return text + rest


@pytest.fixture(params=DRAWING_DEVICES)
def draw(refract, tmp_path, request):
    def run(name, stages, rest="", points=(), flags=(), status=0, device=request.param):
        need_device(device)
        (tmp_path / "pipeline.yaml").write_text(pipeline_text(stages, rest, points))
        files = [SHADERS / f"{name}.{entry}.dxil" for entry in stages.values()]
        return refract("run", "pipeline.yaml", *files, "--device", device, "--validation-layer", *flags, status=status)

    return run


def check_pixels(done, expected):
    numbers = [float(n) for n in re.search(r"Name: +Picture.*?Data: +\[(.*?)\]", done.stdout, re.DOTALL)[1].split(",")]
    for i, pixel in enumerate(expected):
        if pixel:
            assert numbers[4 * i : 4 * i + 4] == pytest.approx(pixel, abs=5e-3), f"at {i % SIZE}, {i // SIZE}"


def check_picture(done, triangles, front_is_clockwise=False):
    expected = rasterize(triangles, front_is_clockwise)
    assert expected.count(None) < SIZE**2 / 20
    assert sum(1 for pixel in expected if pixel and pixel[3]) > SIZE**2 / 5
    check_pixels(done, expected)


def fan(corners, factors):
    """Triangles in the domain, which wind as its corners do. factors[k] divides the edge from corner k to the next."""
    centre = [sum(axis) / len(corners) for axis in zip(*corners, strict=True)]
    for k, factor in enumerate(factors):
        ends = list(zip(corners[k], corners[(k + 1) % len(corners)], strict=True))
        steps = [[a + (b - a) * step / factor for a, b in ends] for step in range(factor + 1)]
        yield from ([centre, steps[step], steps[step + 1]] for step in range(factor))


TRIANGLE_STAGES = {"Vertex": "vertex", "Hull": "hull_triangle", "Domain": "domain_triangle", "Pixel": "pixel"}
TRIANGLE_POINTS = [(-0.93, -0.81), (-0.71, 0.92), (0.62, 0.83), (-0.52, -0.94), (0.91, -0.77), (0.87, 0.66)]
PATCHES = "  Topology: PatchList\n"


def test_triangle_patches(draw):
    triangles = []
    for patch in range(2):  # one winds each way
        points, first = TRIANGLE_POINTS[3 * patch : 3 * patch + 3], 3 * patch
        shade = (first + 1) + 10 * first + 100 * patch
        # The factors 3, 1 and 2 are those of the edges opposite u, v and w.
        for corners in fan([(1, 0, 0), (0, 1, 0), (0, 0, 1)], [2, 3, 1]):
            places = [
                [sum(w * p[axis] for w, p in zip(at, points, strict=True)) for axis in range(2)] for at in corners
            ]
            triangles.append(
                [vertex(*p, u * u, v * v, shade + 3 * w * w) for p, (u, v, w) in zip(places, corners, strict=True)]
            )
    check_picture(draw("patches", TRIANGLE_STAGES, PATCHES + "  PatchControlPoints: 3\n", TRIANGLE_POINTS), triangles)


def test_quad_patches(draw):
    points, triangles = [(-0.91, 0.93), (0.08, -0.57), (0.94, 0.71), (0.23, -0.86)], []
    for patch in range(2):
        (x0, y0), (x1, y1) = points[2 * patch : 2 * patch + 2]
        # Anticlockwise with v downwards. The factors 1 to 4 are those of u = 0, v = 0, u = 1 and v = 1.
        for corners in fan([(0, 0), (0, 1), (1, 1), (1, 0)], [1, 4, 3, 2]):
            triangles.append(
                [vertex(x0 + (x1 - x0) * u, y0 + (y1 - y0) * v, u * u, v * v, 3 + 10 * patch) for u, v in corners]
            )
    stages = TRIANGLE_STAGES | {"Hull": "hull_quad", "Domain": "domain_quad"}
    check_picture(draw("patches", stages, PATCHES, points), triangles)


def test_geometry_shader(draw):
    points = [(-0.97, -0.93), (0, 0), (0.02, -0.91), (-0.94, 0.13), (0, 0), (0.07, 0.31)]
    uvs, triangles = [(0, 0), (1, 0), (0, 1), (1, 1), (0, 0), (0, 1), (1, 0)], []
    for primitive in range(2):
        for copy in range(2):
            # A strip's second triangle is turned to wind as its first, and flat values come from its leading vertex.
            for indices in (0, 1, 2), (1, 3, 2), (4, 5, 6):
                x, y = points[3 * primitive + (0 if indices[0] < 4 else 2)]
                flat = 10 * (2 * primitive + copy) + indices[0]
                corners = [uvs[i] for i in indices]
                triangles.append(
                    [vertex(x + 0.4 * u + 0.45 * copy, y + 0.4 * v, u, v, flat, w=1 + u) for u, v in corners]
                )
    stages = {"Vertex": "vertex", "Geometry": "geometry", "Pixel": "pixel"}
    check_picture(draw("geometry", stages, points=points), triangles)


MESH_STAGES = {"Amplification": "amplify", "Mesh": "mesh", "Pixel": "pixel"}
TWO_GROUPS = "DispatchParameters: {DispatchGroupCount: [2, 1, 1]}\n"


def mesh_triangles():
    for row in range(2):
        for quad in range(row + 2):
            for half in range(1 if quad == 2 else 2):
                left, top, shade = -0.95 + 0.5 * quad, 0.9 - 0.93 * row, 10 * (quad + 1) + 100 * row + half
                corners = [(i % 2, i // 2) for i in range(half, half + 3)]
                yield [
                    vertex(left + 0.73 * u, top - 0.8 * v, u, v, shade, z=0.25 if quad == 1 else 0.5)
                    for u, v in corners
                ]


def test_amplification_and_mesh_shaders(draw):
    check_picture(draw("mesh", MESH_STAGES, TWO_GROUPS), mesh_triangles(), front_is_clockwise=True)


# A pixel shader of pixels.hlsl, how many times the target is covered, and the pixel at x, y.
PIXEL_SHADERS = [
    ("depth", 2, lambda x, y: (0.625, 2, 1, 1) if x < SIZE / 2 else (0.75, 2, 0, 1)),
    ("helpers", 1, lambda x, y: (0, 0, 0, 0) if x % 4 == 1 else (4 * (x // 2) + 2, 1, x % 4 == 0, 0)),
    ("evaluate", 1, lambda x, y: (x, y + 0.75, x + 0.5, y + 10.5)),
    ("packed", 2, lambda x, y: (10 * (x % 3) + y + 0.5, 0.25, -4, 3.5)),
    ("ordered", 4, lambda x, y: (1234, 1, 0, 0)),
]


@pytest.mark.parametrize("entry, layers, pixel", PIXEL_SHADERS, ids=[row[0] for row in PIXEL_SHADERS])
def test_pixel_shader(draw, entry, layers, pixel):
    done = draw("pixels", {"Vertex": "vertex", "Pixel": entry}, f"DispatchParameters: {{VertexCount: {3 * layers}}}")
    check_pixels(done, [[float(c) for c in pixel(x, y)] for y in range(SIZE) for x in range(SIZE)])


def check_dots(done, dots):
    check_pixels(done, [dots.get((x, y), (0, 0, 0, 0)) for y in range(SIZE) for x in range(SIZE)])


DOTS = [(2, 5), (34, 21), (9, 40), (47, 0), (20, 20)]


def test_points_are_one_pixel_and_clipped(draw):
    done = draw("lines", {"Vertex": "vertex", "Pixel": "pixel"}, "  Topology: PointList\n", DOTS)
    check_dots(done, {(x, y): (x, y, i, x - 4) for i, (x, y) in enumerate(DOTS) if x > 4})


def test_isolines_through_a_geometry_shader(draw):
    stages = {"Vertex": "vertex", "Hull": "hull", "Domain": "domain", "Geometry": "ends", "Pixel": "pixel"}
    dots = {(2 + 8 * u, 5 + 8 * v): (u / 4, v / 2, 1, 8 * u - 2) for u in range(1, 5) for v in range(2)}
    check_dots(draw("lines", stages, PATCHES, DOTS[:2]), dots)


def test_lines_with_adjacency(draw):
    stages = {"Vertex": "vertex", "Geometry": "neighbours", "Pixel": "pixel"}
    done = draw("lines", stages, "  Topology: LineStripAdjacency\n", DOTS)
    check_dots(done, {DOTS[i + 1]: (i, i + 3, DOTS[2 * i + 1][0] - 4, DOTS[i + 1][0] - 4) for i in range(2)})


def test_a_target_is_written_as_png(draw, tmp_path):
    draw("mesh", MESH_STAGES, TWO_GROUPS, flags=["-r", "Picture", "-o", "picture.png"])
    png = (tmp_path / "picture.png").read_bytes()
    assert struct.unpack_from(">II", png, 16) == (SIZE, SIZE)
    assert any(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :]))


def test_other_devices_refuse_by_name(draw):
    assert "cuda-model device cannot run raster" in draw("mesh", MESH_STAGES, device="cuda-model", status=3).stderr


@pytest.mark.parametrize(
    "stages, rest, points, message",
    [
        (TRIANGLE_STAGES, "", TRIANGLE_POINTS, "a patch list exactly when there is a hull shader"),
        (TRIANGLE_STAGES, PATCHES + "  PatchControlPoints: 4\n", TRIANGLE_POINTS, "takes 3 control points, not 4"),
        (TRIANGLE_STAGES | {"Hull": "hull_quad"}, PATCHES, TRIANGLE_POINTS, "which the hull shader does not give"),
        (TRIANGLE_STAGES, PATCHES, (), "needs a VertexCount"),
        (TRIANGLE_STAGES, PATCHES + "DispatchParameters: {VertexCount: 3}", (), "POSITION0, but no attribute"),
        (
            {"Vertex": "vertex", "Pixel": "pixel"},
            "",
            TRIANGLE_POINTS,
            "takes COLOUR0, which the vertex shader does not",
        ),
        ({"Vertex": "vertex", "Hull": "hull_quad"}, PATCHES, TRIANGLE_POINTS, "vertex [hull domain]"),
    ],
)
def test_stages_and_state_must_agree(draw, stages, rest, points, message):
    error = draw("patches", stages, rest, points, status=2).stderr
    assert message in error
    assert "pipeline.yaml:" in error
