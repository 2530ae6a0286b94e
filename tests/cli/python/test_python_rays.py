"""Ray tracing from Python."""

import struct

import numpy as np
import pytest
from conftest import TESTS, need_device
from package import DEVICES, rf

RAY = np.dtype([("desc", "f4", 8), ("flags", "u4"), ("mask", "u4"), ("accept_mask", "u4")])
WORDS = "status instance instance_id hit_group_offset geometry primitive front candidates candidate_sum".split()
HIT = np.dtype([(name, "u4") for name in WORDS] + [("t", "f4"), ("barycentrics", "f4", 2), ("rest", "f4", 7)])
CORNER = [[0, 0, 0], [0, 1, 0], [1, 0, 0]]


@pytest.fixture(params=DEVICES)
def device(request):
    need_device(request.param)
    return request.param


def moved(x=0, y=0, z=0, scale=1):
    return np.hstack([scale * np.eye(3), [[x], [y], [z]]])


def probe(scene, points, device="ref", mask=255, flags=0):
    """Rays along z from z = -1."""
    rays, hits = np.zeros(64, RAY), np.zeros(64, HIT)
    rays["desc"][: len(points)] = [[x, y, -1, 0, 0, 0, 1, 100] for x, y in points]
    rays["mask"], rays["flags"] = mask, flags
    shader = rf.load(TESTS / "shaders/rays/probe.dxil")
    shader.dispatch(1, {"scene": scene, "rays": rays, "hits": hits}, device=device)
    return hits[: len(points)]


def test_queries_hit_the_nearest_of_random_squares(device):
    rng = np.random.default_rng(5)
    places, points = rng.random((20, 3)) * [3, 3, 9], rng.random((64, 2)) * 4
    square = rf.Triangles([*CORNER, [1, 1, 0]], [[0, 1, 2], [2, 1, 3]])
    scene = rf.Scene([rf.Instance(square, moved(*place), id=100 + i) for i, place in enumerate(places)])
    hits = probe(scene, points, device)
    inside = points[:, None] - places[:, :2]
    depths = np.where(((inside > 0) & (inside < 1)).all(axis=2), places[:, 2] + 1, np.inf)
    found = np.isfinite(depths).any(axis=1)
    assert 10 < found.sum() < 60 and ((hits["status"] == 1) == found).all()
    nearest = depths.argmin(axis=1)[found]
    assert (hits["instance_id"][found] == 100 + nearest).all()
    assert (hits["primitive"][found] == (inside[found, nearest].sum(axis=1) > 1)).all()
    np.testing.assert_allclose(hits["t"][found], depths.min(axis=1)[found], rtol=1e-5)


def test_the_options_of_geometry_and_instances():
    point = [(0.25, 0.25)]
    halves = rf.Triangles(np.array([[*corner, 9] for corner in CORNER], "f2"), format="R16G16B16A16_FLOAT")
    lifted = rf.Triangles(CORNER, transform=np.vstack([moved(z=-0.5), [0, 0, 0, 1]]))
    hit = probe(rf.Scene(rf.Instance([halves, lifted], hit_group_offset=7)), point)[0]
    assert (hit["geometry"], hit["t"], hit["hit_group_offset"]) == (1, 0.5, 7)
    assert probe(rf.Scene(halves), point)["t"] == 1
    assert probe(rf.Scene(rf.Instance(halves, mask=2)), point, mask=1)["status"] == 0
    flipped = rf.Scene(rf.Instance(halves, flags="front_counterclockwise"))
    assert probe(flipped, point)["front"] != probe(rf.Scene(halves), point)["front"]
    assert probe(rf.Scene(rf.Triangles(CORNER, opaque=False)), point)["candidates"] == 1
    assert probe(rf.Scene([]), point)["status"] == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rf.Triangles([0, 1, 2]), "rows of x, y and z"),
        (lambda: rf.Triangles(CORNER, [0, 1, -1]), "indices are integers"),
        (lambda: rf.Triangles(CORNER, [0, 1, 2.0]), "indices are integers"),
        (lambda: rf.Triangles(CORNER, format="R32G32B32_FLOAT"), "the array is int64"),
        (lambda: rf.Triangles(CORNER, transform=np.eye(4)[::-1]), "3 rows of 4"),
        (lambda: probe(rf.Scene(rf.Triangles(CORNER, [0, 1, 3])), [(0, 0)]), "binding 'scene'.* 3"),
        (lambda: rf.Boxes(np.zeros((3, 4))), "rows of six"),
        (lambda: rf.Scene(np.zeros((3, 3))), "holds refract.Triangles"),
        (lambda: rf.Instance([], flags="opaque"), "one of cull_disable"),
    ],
)
def test_bad_scenes(make, message):
    with pytest.raises(rf.Error, match=message):
        make()


def spheres():
    library = rf.load(TESTS / "cases/rays/rays_procedural/shader.dxil")
    pipeline = rf.RayPipeline(library, {"Sphere": rf.HitGroup("shade", any_hit="filter", intersection="sphere")})
    ball = rf.Boxes([[[-1, -1, -1.5], [1, 1, 1.5]]], opaque=False)
    return pipeline, {"scene": rf.Scene(rf.Instance(ball, moved(z=10, scale=2))), "results": np.zeros((24, 4), "f4")}


def test_a_pipeline_with_every_kind_of_hit_shader(device):
    pipeline, bindings = spheres()
    pipeline.dispatch(8, rf.ShaderTable("generate", ["sky"], ["Sphere"]), bindings, device=device)
    np.testing.assert_allclose(bindings["results"][:16:2, 0], [8, 12, -1, 8, 8, 12, 8, -1], rtol=1e-6)


def test_checking_and_tracing_rays(capsys):
    pipeline, bindings = spheres()
    table = rf.ShaderTable("generate", ["sky"], ["Sphere"])
    assert pipeline.check(8, table, bindings, trace=2) == []
    assert "miss shader sky" in capsys.readouterr().out
    notes = pipeline.check(8, table, bindings | {"results": np.zeros((16, 4), "f4")})
    assert {(note.kind, note.resource) for note in notes} == {("out-of-bounds", "results")}
    with pytest.raises(rf.Error, match="hit group") as caught:
        pipeline.dispatch(8, rf.ShaderTable("generate", ["sky"]), bindings)
    assert caught.value.status == "shader"
    with pytest.raises(rf.Error, match="are float64"):
        pipeline.dispatch(8, rf.ShaderTable(("generate", np.ones(1))), bindings)


def at_min_precision(values):
    library = rf.load(TESTS / "shaders/rays/min_precision.dxil")
    pipeline = rf.RayPipeline(library, {"Group": rf.HitGroup("square")})
    bindings = {"Scene": rf.Scene(rf.Triangles(CORNER)), "Values": values}
    return pipeline, (len(values), rf.ShaderTable("generate", ["add"], ["Group"]), bindings)


@pytest.mark.parametrize("name", DEVICES)
@pytest.mark.parametrize("bits, real", [(0, np.float32), (16, np.float16)])
def test_hit_and_miss_shaders_compute_min16float_in_the_devices_bits(name, bits, real):
    need_device(name)
    values = np.random.default_rng(3).uniform(1, 200, 38).astype("f4")
    given = values.astype(real)
    pipeline, launch = at_min_precision(values)
    pipeline.dispatch(*launch, device=rf.Device(name, min_precision=bits))
    np.testing.assert_array_equal(values, np.where(np.arange(38) % 2, given + real(1000), given * given))


def test_the_checker_finds_a_hit_shader_that_overflows_16_bits():
    values = np.float32([300, 1])
    pipeline, launch = at_min_precision(values)
    with pytest.raises(rf.CheckError, match="is 90000 with min16float at 32 bits, but inf at 16"):
        pipeline.check(*launch)
    assert values.tolist() == [90000, 1001]


def test_subobjects_and_local_root_arguments(device):
    pipeline = rf.RayPipeline(rf.load(TESTS / "cases/rays/rays_local_roots/shader.dxil"))
    sheet, out = rf.Triangles(CORNER), np.zeros((3, 4), "f4")
    slots = {2: np.float32([1, 2]), 3: np.float32([3, 4]), 9: out}
    slots |= {5 + i: rf.Texture(np.float32([[10, 11]]) + 10 * i) for i in range(3)}
    bindings = {f"ResourceDescriptorHeap[{slot}]": value for slot, value in slots.items()}
    bindings["scene"] = rf.Scene([sheet, rf.Instance(sheet, moved(x=2), hit_group_offset=1)])
    groups = [("group", struct.pack("fIfQQ", *words)) for words in [(0.5, 0, 1.25, 2, 4), (1.5, 1, -0.25, 3, 5)]]
    table = rf.ShaderTable(("generate", struct.pack("Qf", 9, 7)), [("sky", np.float32([0, 0, -2]))], groups)
    pipeline.dispatch(3, table, bindings, device=device)
    assert out.tolist() == [[0.5, 2, 10, 7], [1.5, 4, 31, 7], [-2, 0, 0, 7]]


def test_several_libraries_share_their_names():
    libraries = [rf.load(TESTS / f"shaders/rays/{name}.dxil") for name in ("callee", "caller")]
    pipeline, results = rf.RayPipeline(libraries), np.zeros(6, "u4")
    table = rf.ShaderTable("generate", callables=["descend"])
    pipeline.dispatch((3, 1, 2), table, {"results": results, "steps": 3, "scale": 10})
    assert results.tolist() == [i + 3 * 2 + 30 for i in range(6)]
    with pytest.raises(rf.Error, match="given twice"):
        pipeline.dispatch(1, table, {"results": results, "u0": results})


@pytest.mark.parametrize(
    ("flags", "near", "plain", "far"),
    [
        (0, [0, 1, 10, 10], 1, [1001, 1010, 1000, 1001]),
        (1, [0, 1, 1, 1], 1, [1001, 1001, 1000, 1001]),  # forced opaque
        (2, [0, 10, 10, 10], 10, [110, 110, 100, 110]),  # forced non-opaque
        (0x40, [0, 0, 10, 10], 0, [0, 10, 0, 0]),  # the opaque are culled
        (0x400, [0, 1, 0, 1], 1, [1001, 1001, 1000, 1001]),  # two states
    ],
)
def test_a_query_meets_micromaps_in_some_of_its_scenes(device, flags, near, plain, far):
    """The points lie in the four small triangles, in the curve's order. The far scene has a box before its triangle."""
    corner = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    points = np.float32([[0.1, 0.1], [0.3, 0.3], [0.6, 0.1], [0.1, 0.6]])
    leaf = rf.Triangles(corner, micromaps=rf.Micromaps([[0, 1, 2, 3]]))
    twig = rf.Triangles(corner, opaque=False, micromaps=rf.Micromaps([[True], [1, 3, 0, 1]], indices=[1]))
    box = rf.Boxes([[0, 0, -0.6, 1, 1, -0.5]])
    scenes = {"Near": rf.Scene(leaf), "Far": [rf.Scene(rf.Triangles(corner)), rf.Scene([box, twig])]}
    out = np.zeros((4, 3), np.uint32)
    shader = rf.load(TESTS / "shaders/rays/foliage.dxil")
    shader.dispatch(2, scenes | {"Points": points, "Out": out, "Flags": flags}, device=device)
    assert (out - 10000 * flags).T.tolist() == [near, [plain] * 4, far]


def test_a_pipeline_and_an_instance_have_flags_for_micromaps(device):
    leaf = rf.Triangles(CORNER, opaque=False, micromaps=rf.Micromaps([], indices=[-3]))
    pipeline = rf.RayPipeline(
        rf.load(TESTS / "shaders/rays/micromaps.dxil"), {"Leaf": rf.HitGroup("shade", any_hit="sieve")}, micromaps=True
    )
    probes, out = np.array([(0.2, 0.2, 0)], "f4,f4,u4"), np.zeros(3, np.uint32)
    for flags, want in [((), [2, 2, 0]), ("force_two_states", [0, 0, 0]), ("disable_micromaps", [2, 2, 1])]:
        values = {"t0": rf.Scene(rf.Instance(leaf, flags=flags)), "t1": probes, "u0": out}
        pipeline.dispatch(1, rf.ShaderTable("generate", [None], ["Leaf"]), values, device=device)
        assert out.tolist() == want


@pytest.mark.parametrize(
    ("maps", "indices", "message"),
    [
        ([[0, 1, 2]], None, "a row of 4.level states"),
        ([0, 1, 2, 3], None, r"micromap 0 has the shape \(\)"),
        ([[0], [4]], None, "states of micromap 1 must be"),
        ([[0.5]], None, "states of micromap 0 must be"),
        ([[0]], [2**32], "integers of 32 bits"),
        ([], None, "neither micromaps nor indices"),
    ],
)
def test_bad_micromaps_are_named(maps, indices, message):
    with pytest.raises(rf.Error, match=message):
        rf.Micromaps(maps, indices)
