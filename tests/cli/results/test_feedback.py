"""Sampler feedback against NumPy, which follows docs/using/textures.md in float64."""

import itertools

import numpy as np
import pytest
import yaml
from conftest import DRAWING_DEVICES, TESTS, need_device
from package import rf

FOLDER = TESTS / "shaders/feedback"
LEVEL, GRAD, HEAP, VERTEX, PIXEL = (
    rf.load(FOLDER / f"marks.{name}.dxil") for name in ("level", "grad", "heap", "vertex", "pixel")
)
DEVICES = ["ref", "cpu", "vulkan", "cuda-model", "hip-model"]
SIZE, REGION, MIPS, LAYERS = np.array([133, 70]), (4, 8), 6, 40  # the mips round down, and the regions up
SAMPLERS = {
    "wrapped": rf.Sampler("linear", "wrap"),
    "clamped": rf.Sampler("linear", "clamp", mip_filter="point", lod_bias=0.3),
    "anisotropic": rf.Sampler("linear", ("wrap", "clamp", "clamp"), max_anisotropy=16),
    "limited": rf.Sampler("linear", ("border", "mirror", "clamp"), max_anisotropy=4, min_lod=0.6, max_lod=2.4),
    "mixed": rf.Sampler("point", ("mirror_once", "border", "clamp"), mag_filter="linear"),
}


def texture(layers=()):
    levels = [np.zeros((*layers, *(SIZE[::-1] >> mip)), "f4") for mip in range(MIPS)]
    return rf.Texture.from_mips(levels, kind="texture_2d_array" if layers else "texture_2d")


def bindings(requests, sampler):
    flat, layers = texture(), texture((LAYERS,))
    maps = {"FlatMap": rf.FeedbackMap(flat, REGION), "LayersMap": rf.FeedbackMap(layers, REGION)}
    return {"Requests": np.float32(requests), "Flat": flat, "Layers": layers, "Filter": sampler} | maps


# ---- The reference ----


def texels_along(u, size, mode, linear):
    x = np.round(u * size * 256) / 256 - 0.5
    texels = {int(np.floor(x)), int(np.ceil(x))} if linear else {int(np.floor(u * size))}
    if mode == "wrap":
        return {t % size for t in texels}
    if mode == "mirror":
        return {min(t % (2 * size), ~t % (2 * size)) for t in texels}
    if mode == "border":
        return {t for t in texels if 0 <= t < size}
    return {min(max(t, ~t if mode == "mirror_once" else 0), size - 1) for t in texels}


def footprint(sampler, uv, gradients, lod, least):
    """The (mip, row, column) of each region. With gradients, `lod` is a bias."""
    points = [uv]
    if gradients is not None:
        lengths = np.hypot(*(gradients * SIZE).T)
        major = lengths.max()
        minor = max(abs(np.linalg.det(gradients * SIZE)) / major, major / max(sampler.max_anisotropy, 1))
        count = max(int(np.ceil(major / max(minor, 1) - 1 / 64)), 1)
        points = [uv + ((i + 0.5) / count - 0.5) * gradients[lengths.argmax()] for i in range(count)]
        lod = lod + np.log2(minor)
    lod = max(min(lod + sampler.lod_bias, sampler.max_lod), sampler.min_lod, least)
    linear = ((sampler.mag_filter if lod <= 0 else sampler.min_filter) or sampler.filter) == "linear"
    lod = np.clip(lod, 0, MIPS - 1)
    blends = (sampler.mip_filter or sampler.filter) == "linear"
    mips = {int(lod), int(np.ceil(lod))} if blends else {int(lod + 0.5)}
    modes = [sampler.address] * 2 if isinstance(sampler.address, str) else sampler.address
    found = set()
    for point, mip in itertools.product(points, mips):
        xs, ys = (texels_along(point[i], int(SIZE[i]) >> mip, modes[i], linear) for i in range(2))
        found |= {(mip, y // REGION[1], x // REGION[0]) for x in xs for y in ys}
    return found


def clear_footprint(sampler, uv, gradients, lod, least):
    """None where rounding could change it."""
    found = footprint(sampler, uv, gradients, lod, least)
    for move, stretch in itertools.product((-2e-6, 2e-6), (-1e-3, 1e-3)):
        scaled = None if gradients is None else gradients * [[1 + stretch], [1 + stretch / 2]]
        if footprint(sampler, uv + move, scaled, lod + stretch, least) != found:
            return None
    return found


def random_request(rng):
    gradients = rng.normal(size=(2, 2)) * 2 ** rng.uniform(-8, -2, (2, 1))
    uv = rng.choice([0, 1], 2) + rng.normal(size=2) * rng.choice([0.01, 0.7], 2)  # often at an edge
    return np.float32([*uv, *gradients.flat, rng.uniform(-1, MIPS), rng.choice([0, 0, 1.5])]).astype("f8")


def marked(feedback, layer=()):
    used = [mip[layer] for mip in feedback.regions_used()]
    assert all(np.isin(mip, (0, 255)).all() for mip in used)
    return {(mip, int(y), int(x)) for mip, regions in enumerate(used) for y, x in np.argwhere(regions)}


def finest(regions):
    counts = [-(-(SIZE >> mip) // REGION) for mip in range(MIPS)]
    want = np.full(counts[0][::-1], 255)
    for mip, y, x in sorted(regions, reverse=True):
        right, bottom = (None if n + 1 == last else (n + 1) << mip for n, last in zip((x, y), counts[mip], strict=True))
        want[y << mip : bottom, x << mip : right] = mip
    return want


def check_maps(bound, flat, by_layer):
    assert marked(bound["FlatMap"]) == flat
    assert (bound["FlatMap"].min_mip() == finest(flat)).all()
    assert [marked(bound["LayersMap"], layer) for layer in range(LAYERS)] == by_layer
    assert (bound["LayersMap"].min_mip() == list(map(finest, by_layer))).all()


# ---- Shaders ----


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("form, name", [*(("grad", name) for name in SAMPLERS), ("level", "clamped")])
def test_explicit_levels_and_gradients(device, form, name):
    need_device(device)
    rng, sampler, requests, wants = np.random.default_rng(len(name)), SAMPLERS[name], [], []
    while len(requests) < LAYERS:
        r = random_request(rng)
        detail = (r[2:6].reshape(2, 2), 0, r[7]) if form == "grad" else (None, r[6], 0)
        if (want := clear_footprint(sampler, r[:2], *detail)) is not None:
            requests.append(r)
            wants.append(want)
    bound = bindings(requests, sampler)
    (GRAD if form == "grad" else LEVEL).dispatch(LAYERS // 5, bound, device=device)
    check_maps(bound, set().union(*wants), wants)


@pytest.mark.parametrize("device", DRAWING_DEVICES)
@pytest.mark.parametrize("name", ["wrapped", "clamped", "anisotropic"])
def test_pixels_take_derivatives_and_helpers_mark_nothing(device, name):
    need_device(device)
    uv, gradients, bias, least = np.array([0.83, -0.06]), np.array([[0.11, 0.031], [-0.004, 0.02]]), -1.25, 0.5
    flat, by_layer = set(), [set()] * LAYERS
    for y, x in itertools.product(range(4), repeat=2):
        if (x + y) % 2 == 0:
            flat |= clear_footprint(SAMPLERS[name], uv + (x, y) @ gradients, gradients, 0, 0)
            by_layer[4 * y + x] = clear_footprint(SAMPLERS[name], uv + (x, y) @ gradients, gradients, bias, least)
    bound = bindings([[*uv, *gradients.flat, bias, least]], SAMPLERS[name])
    rf.GraphicsPipeline(VERTEX, PIXEL).draw(bound, targets=np.zeros((4, 4, 4), "f4"), count=3, device=device)
    check_maps(bound, flat, by_layer)


@pytest.mark.parametrize("device", DEVICES)
def test_a_whole_level_at_the_centre_of_a_texel_marks_one_region(device):
    """Each centre is that of the last texel of the mip's first region."""
    need_device(device)
    flat = rf.Texture.from_mips([np.zeros((256 >> mip,) * 2, "f4") for mip in range(7)])
    requests = [np.array([3.5, 3.5, 1, 0, 0, 1, 0, 0]) * 2**mip / 256 for mip in (0, 1, 3, 5, 5)]
    bound = bindings(requests, SAMPLERS["anisotropic"]) | {"Flat": flat, "FlatMap": rf.FeedbackMap(flat, 4)}
    GRAD.dispatch(1, bound, device=device)
    assert marked(bound["FlatMap"]) == {(mip, 0, 0) for mip in (0, 1, 3, 5)}


@pytest.mark.parametrize("device", DEVICES)
def test_maps_and_samplers_in_heaps(device):
    need_device(device)
    flat, samplers = texture(), [SAMPLERS["wrapped"], SAMPLERS["clamped"], None, SAMPLERS["wrapped"]]
    maps = [rf.FeedbackMap(flat, REGION) for _ in range(3)]
    bound = {f"ResourceDescriptorHeap[{i}]": value for i, value in enumerate([*maps, None])}
    bound |= {f"SamplerDescriptorHeap[{i}]": value for i, value in enumerate(samplers)}
    HEAP.dispatch(4, bound | {"Flat": flat}, device=device)
    assert list(map(marked, maps)) == [{(0, 2, 9), (0, 2, 10)}, {(0, 2, 33)}, set()]


@pytest.mark.parametrize("device", DEVICES)
def test_wild_numbers_stay_in_the_map_and_a_null_texture_marks_nothing(device):
    need_device(device)
    wild = np.random.default_rng(1).choice([np.nan, np.inf, -np.inf, 3e38, -1e9, 0], (LAYERS + 5, 8))
    bound = bindings(wild, SAMPLERS["anisotropic"])
    GRAD.dispatch(LAYERS // 5 + 1, bound | {"Flat": None}, device=device)
    assert not bound["FlatMap"].array.any()
    used = [marked(bound["LayersMap"], layer) for layer in range(LAYERS)]
    assert all(used) and sum(map(len, used)) == np.unpackbits(bound["LayersMap"].array.view("u1")).sum()


@pytest.mark.parametrize("device", DEVICES)
def test_marks_add_up_until_the_map_is_cleared(device):
    need_device(device)
    bound = bindings([[0.1, 0.1, 0, 0, 0, 0, 0, 0]] * 5, SAMPLERS["clamped"])
    feedback, opened = bound["FlatMap"], rf.Device(device)
    kept = bound["FlatMap"] = opened.upload(feedback)
    LEVEL.dispatch(1, bound, device=opened)
    bound["Requests"][:, 6] = 2
    LEVEL.dispatch(1, bound, device=opened)
    feedback.array[...] = kept.read()
    assert marked(feedback) == {(0, 0, 3), (2, 0, 0)}
    feedback.clear()
    rf.clear(kept, 0)
    assert (feedback.min_mip() == 255).all() and not kept.read().any()


# ---- Mistakes ----


def test_the_checker_takes_marks_for_atomics_and_finds_a_map_that_is_too_small():
    bound = bindings([[0.9, 0.9, 0, 0, 0, 0, 0, 0]] * 10, SAMPLERS["clamped"])
    assert not LEVEL.check(2, bound)
    assert marked(bound["FlatMap"]) == footprint(SAMPLERS["clamped"], np.float64([0.9, 0.9]), None, 0, 0)
    (finding,) = LEVEL.check(2, bound | {"FlatMap": rf.FeedbackMap(np.zeros((16, 16), "f4"), 4)})
    assert finding.kind == "out-of-bounds" and "FlatMap" in finding.message


def test_another_texture_is_no_map():
    bound = bindings([[0] * 8] * 5, SAMPLERS["clamped"])
    with pytest.raises(rf.Error, match="FlatMap.*R32_UINT"):
        LEVEL.dispatch(1, bound | {"FlatMap": rf.Texture(np.zeros((4, 4), "u4"))})
    with pytest.raises(rf.Error, match="texture_2d_array, but the shader takes it for a feedback_2d"):
        LEVEL.dispatch(1, bound | {"FlatMap": rf.FeedbackMap(bound["Layers"], 4)})


@pytest.mark.parametrize("region", [2, 12, (4, 64), (4, 4, 4), -4])
def test_bad_regions(region):
    with pytest.raises(rf.Error, match="region"):
        rf.FeedbackMap(texture(), region)


@pytest.mark.parametrize(
    "operands, message",
    [
        ("%map, %flat, %s, %x", "five values"),
        ("%flat, %flat, %s, %x, %x, %x, %x, %x", "no feedback UAV"),
        ("%map, %map, %s, %x, %x, %x, %x, %x", "paired with a read-only texture_2d"),
        ("%map, %flat, %flat, %x, %x, %x, %x, %x", "sampler is not one"),
    ],
)
def test_bad_ir(operands, message):
    with pytest.raises(rf.Error, match=message):
        rf.Shader(f"""refract-ir 1
            binding @map class=uav kind=feedback_2d
            binding @flat class=srv kind=texture_2d type=f32 channels=1
            binding @s class=sampler kind=sampler
            entry @main stage=compute group_size=1
            function @main() {{
              %id = sysval thread_id
              %x = u2f %id type=f32
              %map = handle @map, 0
              %flat = handle @flat, 0
              %s = handle @s, 0
              write_feedback {operands}
            }}""")


# ---- Pipeline files ----

FRAME = """\
Shaders: [ { Stage: Compute, Entry: level } ]
Buffers:
  - { Name: FlatMap, Feedback: { Texture: Flat, Region: [ 4, 8 ] } }
  - { Name: Flat, Format: Float32, OutputProps: { Width: 16, Height: 16, MipLevels: 2 } }
  - { Name: Requests, Format: Float32, Stride: 32, Data: [ 0.9, 0.1, 0, 0, 0, 0, 0.5, 0 ] }
  - { Name: Finest, Format: UInt8, OutputProps: { Width: 4, Height: 2 } }
  - { Name: Used, Format: UInt8, FillSize: 10 }
  - { Name: Cleared, Format: UInt8, FillSize: 8 }
Samplers: [ { Name: Filter, MipFilter: Linear } ]
Passes:
  - Dispatch: level
    Groups: 1
    Bind: { FlatMap: FlatMap, Flat: Flat, Requests: Requests, Filter: Filter, Layers: null, LayersMap: null }
  - { Decode: FlatMap, To: Finest, As: MinMip }
  - { Decode: FlatMap, To: Used, As: MipRegionUsed }
  - { Clear: FlatMap }
  - { Decode: FlatMap, To: Cleared, As: MinMip }
"""


@pytest.mark.parametrize("device", DEVICES)
def test_a_frame_decodes_and_clears(refract, tmp_path, device):
    """The four threads past the one request read zeros, and so mark the first region of mip 0."""
    need_device(device)
    (tmp_path / "p.yaml").write_text(FRAME)
    printed = yaml.safe_load(refract("run", "p.yaml", FOLDER / "marks.level.dxil", "--device", device).stdout)
    data = {buffer["Name"]: buffer.get("Data") for buffer in printed["Buffers"]}
    assert data["Finest"] == [0, 255, 1, 0, 255, 255, 1, 1]
    assert data["Used"] == [255, 0, 0, 255, 0, 0, 0, 0, 0, 255]
    assert data["Cleared"] == [255] * 8


def test_a_printed_frame_keeps_its_marks(refract, tmp_path):
    (tmp_path / "p.yaml").write_text(FRAME.replace("  - { Clear: FlatMap }\n", ""))
    printed = yaml.safe_load(refract("run", "p.yaml", FOLDER / "marks.level.dxil").stdout)
    assert printed["Buffers"][0]["Feedback"] == {"Texture": "Flat", "Region": [4, 8]}
    again = yaml.safe_load(FRAME)
    again["Buffers"][0] = printed["Buffers"][0]
    again["Buffers"][2]["Data"] = [0] * 8
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(again))
    printed = yaml.safe_load(refract("run", "p.yaml", FOLDER / "marks.level.dxil").stdout)
    assert printed["Buffers"][3]["Data"] == [0, 255, 1, 0, 255, 255, 1, 1]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("Region: [ 4, 8 ]", "Region: 16", "half of the texture's 16"),
        ("Texture: Flat,", "Texture: Used,", "'Used' is no 2D texture"),
        ("Texture: Flat,", "Texture: Flat, Width: 16,", "Width"),
        ("Feedback: {", "Format: UInt8, Feedback: {", "a feedback map, which has no Format"),
        ("FlatMap: FlatMap", "FlatMap: Finest", "needs the key 'Feedback'"),
        ("Decode: FlatMap", "Decode: Flat", "nothing to decode"),
        ("FillSize: 10", "FillSize: 8", "decodes to 10 numbers of 8 bits, but 'Used' has 8 of 8"),
    ],
)
def test_bad_frames(refract, tmp_path, old, new, message):
    (tmp_path / "p.yaml").write_text(FRAME.replace(old, new))
    done = refract("run", "p.yaml", FOLDER / "marks.level.dxil", status=2)
    assert "p.yaml:" in done.stderr and message in done.stderr
