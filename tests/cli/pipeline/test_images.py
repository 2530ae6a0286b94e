"""PNG and DDS files in and out. Pillow makes and reads the other side."""

import struct
import subprocess

import numpy as np
import pytest
import yaml
from conftest import COMMAND, ROOT, need_device
from PIL import Image
from pipelines import data_of, execute, pipeline, texture, uints

PIXELS = np.random.default_rng(1).integers(0, 256, (4, 8, 4), np.uint8)


def copy(folder, source, *flags, format="R8G8B8A8_UNORM", **options):
    target = {"Format": format, "OutputProps": {"Width": 8, "Height": 4}}
    return execute(folder, pipeline("copy", {"Flat": source, "Target": target}, (8, 4, 1)), *flags, **options)


def read(path):
    return np.asarray(Image.open(path).convert("RGBA"))


@pytest.mark.parametrize("name", ["in.png", "in.dds"])
@pytest.mark.parametrize("output", ["out.png", "out.dds"])
def test_round_trip(tmp_path, name, output):
    Image.fromarray(PIXELS).save(tmp_path / name)
    copy(tmp_path, {"File": name}, "-r", "Target", "-o", output, "-r", "Flat", "-o", "flat.bin")
    assert (read(tmp_path / output) == PIXELS).all()
    assert len((tmp_path / "flat.bin").read_bytes()) == PIXELS.size


@pytest.mark.parametrize("mode", ["RGB", "L", "LA", "P", "1"])
def test_png_colour_types(tmp_path, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / "in.png")
    copy(tmp_path, {"File": "in.png"}, "-r", "Target", "-o", "out.bin")
    assert (tmp_path / "out.bin").read_bytes() == read(tmp_path / "in.png").tobytes()


def test_sixteen_bits_survive(tmp_path):
    grey = np.arange(32, dtype=np.int32).reshape(4, 8) * 2001
    Image.fromarray(grey).save(tmp_path / "in.png")
    copy(tmp_path, {"File": "in.png"}, "-r", "Target", "-o", "again.png", format="R16_UNORM")
    assert data_of(copy(tmp_path, {"File": "again.png"}, format="R16_UNORM"), "Target") == grey.ravel().tolist()


def test_the_format_says_what_a_png_means(tmp_path):
    Image.new("RGBA", (8, 4), (188, 0, 0, 255)).save(tmp_path / "in.png")

    def red(**keys):
        return data_of(copy(tmp_path, {"File": "in.png"} | keys, format="R32_FLOAT"), "Target")[0]

    assert red(Format="Float32", Channels=4) == pytest.approx(188 / 255, rel=1e-5)
    assert red(Format="R8G8B8A8_UNORM_SRGB") == pytest.approx(((188 / 255 + 0.055) / 1.055) ** 2.4, rel=1e-4)


def test_a_png_gets_mips(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    done = copy(tmp_path, {"File": "in.png", "Format": "Float32", "Channels": 4, "OutputProps": {"MipLevels": 4}})
    assert data_of(done, "Flat")[-4:] == pytest.approx(PIXELS.mean((0, 1)) / 255, rel=1e-5)


def stored(folder, source, dtype):
    """The bytes of a buffer that no shader reads."""
    execute(folder, pipeline("twice", {"Numbers": uints(1), "Probe": source}), "-r", "Probe", "-o", "probe.bin")
    return np.fromfile(folder / "probe.bin", dtype)


@pytest.mark.parametrize(("width", "height"), [(3, 3), (7, 2), (1, 5), (11, 13)])
def test_each_texel_of_an_odd_mip_covers_an_equal_area(tmp_path, width, height):
    pixels = np.random.default_rng(width).integers(0, 256, (height, width, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.png")
    mips = [pixels / 255]
    while mips[-1].size > 4:
        rows, columns, _ = mips[-1].shape
        down, across = max(rows // 2, 1), max(columns // 2, 1)
        fine = mips[-1].repeat(down, 0).repeat(across, 1)
        mips.append(fine.reshape(down, rows, across, columns, 4).mean((1, 3)))
    source = {"File": "in.png", "Format": "Float32", "Channels": 4, "OutputProps": {"MipLevels": len(mips)}}
    assert stored(tmp_path, source, "<f4") == pytest.approx(np.concatenate([mip.ravel() for mip in mips]), abs=1e-6)


@pytest.mark.parametrize(("format", "colour"), [("UNORM", 170), ("UNORM_SRGB", 213), ("UINT", 170)])
def test_mips_average_srgb_as_light_and_alpha_as_it_is(tmp_path, format, colour):
    """Two thirds of the light is 213 in sRGB, and 254 / 3 is nearest 85."""
    Image.fromarray(np.array([[[0, 0, 0, 254], [255, 255, 255, 0], [255, 255, 255, 0]]], np.uint8)).save(
        tmp_path / "a.png"
    )
    source = {"File": "a.png", "Format": f"R8G8B8A8_{format}", "OutputProps": {"MipLevels": 2}}
    assert stored(tmp_path, source, "u1")[-4:].tolist() == [colour, colour, colour, 85]


def test_a_png_as_halves_is_rounded_to_nearest(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    halves = stored(tmp_path, {"File": "in.png", "Format": "R16G16B16A16_FLOAT"}, "<f2")
    assert (halves == (PIXELS.ravel() / 255).astype("f2")).all()


def test_slices_are_stacked_in_a_png_and_kept_in_a_dds(tmp_path):
    layered = texture([0, 1, 9, 1, 0.2, 9], 2, MipLevels=2, ArraySlices=2)
    copy(tmp_path, layered, "-r", "Flat", "-o", "a.png", "-r", "Flat", "-o", "a.dds")
    assert read(tmp_path / "a.png")[..., 1].tolist() == [[0, 255], [255, 51]]
    assert data_of(copy(tmp_path, {"File": "a.dds"}), "Flat") == layered["Data"]


def dds(fourcc, width, payload):
    header = struct.pack("<4s7I44x2I4s20xI16x", b"DDS ", 124, 0x1007, 4, width, 0, 0, 1, 32, 4, fourcc, 0x1000)
    return header + payload


def masked_dds(flags, bits, masks, texels, pitch=0):
    header = struct.pack("<4s7I44x9I16x", b"DDS ", 124, 0x100F, 4, 8, pitch, 0, 1, 32, flags, 0, bits, *masks, 0x1000)
    return header + texels


def modern_dds(format, texels):
    return dds(b"DX10", 8, struct.pack("<5I", format, 3, 0, 1, 0) + texels)


def seen(folder, source):
    """The texels as a shader reads them."""
    copy(folder, source, "-r", "Target", "-o", "seen.bin", format="R32G32B32A32_FLOAT")
    return np.fromfile(folder / "seen.bin", "<f4").reshape(4, 8, 4)


@pytest.mark.parametrize(
    ("bits", "masks"),
    [
        (24, (0xFF0000, 0xFF00, 0xFF, 0)),
        (24, (0xFF, 0xFF00, 0xFF0000, 0)),
        (32, (0xFF, 0xFF00, 0xFF0000, 0)),
        (32, (0xFF000000, 0xFF0000, 0xFF00, 0xFF)),
        (32, (0x3FF00000, 0xFFC00, 0x3FF, 0xC0000000)),
        (16, (0x7C00, 0x3E0, 0x1F, 0)),
        (16, (0x1F, 0x7E0, 0xF800, 0)),
        (16, (0xF00, 0xF0, 0xF, 0)),
        (16, (0xE0, 0x1C, 0x3, 0xFF00)),
        (8, (0xE0, 0x1C, 0x3, 0)),
    ],
)
def test_dds_with_masks(tmp_path, bits, masks):
    (tmp_path / "in.dds").write_bytes(
        masked_dds(0x40 | bool(masks[3]), bits, masks, PIXELS[..., : bits // 8].tobytes())
    )
    words = PIXELS.view("<u4")[..., 0]
    want = np.stack([(words & mask) / mask if mask else np.ones((4, 8)) for mask in masks], -1)
    assert seen(tmp_path, {"File": "in.dds"}) == pytest.approx(want, abs=1e-6)


@pytest.mark.parametrize(
    ("bits", "masks"), [(8, (0xFF, 0, 0, 0)), (8, (0xFF000000,) * 3 + (0,)), (16, (0xFF, 0xFF, 0xFF, 0xFF000000))]
)
def test_luminance_is_red_and_its_alpha_green(tmp_path, bits, masks):
    texels = PIXELS[..., : bits // 8]
    (tmp_path / "in.dds").write_bytes(masked_dds(0x20000 | bool(masks[3]), bits, masks, texels.tobytes()))
    assert seen(tmp_path, {"File": "in.dds"})[..., : bits // 8] == pytest.approx(texels / 255)


@pytest.mark.parametrize("channels", [1, 2])
def test_grey_under_the_header_that_pillow_9_writes(tmp_path, channels):
    texels = PIXELS[..., :channels]
    masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000 * (channels - 1))
    (tmp_path / "in.dds").write_bytes(masked_dds(0x20000 | channels - 1, 16 + 8 * channels, masks, texels.tobytes()))
    assert seen(tmp_path, {"File": "in.dds"})[..., :channels] == pytest.approx(texels / 255)


@pytest.mark.parametrize(("number", "alpha"), [(87, True), (88, False), (90, True), (91, True)])
def test_red_stays_red(tmp_path, number, alpha):
    (tmp_path / "in.dds").write_bytes(modern_dds(number, PIXELS[..., [2, 1, 0, 3]].tobytes()))
    want = np.where([True, True, True, alpha], PIXELS / 255, 1)
    assert seen(tmp_path, {"File": "in.dds", "Format": "R8G8B8A8_UNORM"}) == pytest.approx(want)


@pytest.mark.parametrize(
    ("number", "format"),
    [
        (27, "R8G8B8A8_UINT"),
        (39, "D32_FLOAT"),
        (40, "Float32"),
        (33, "R16G16_SNORM"),
        (44, None),
        (28, "R8G8B8A8_SINT"),
    ],
)
def test_a_dds_takes_any_type_of_its_family(tmp_path, number, format):
    (tmp_path / "in.dds").write_bytes(modern_dds(number, PIXELS.tobytes()))
    assert (stored(tmp_path, {"File": "in.dds"} | ({"Format": format} if format else {}), "u1") == PIXELS.ravel()).all()


@pytest.mark.parametrize(
    ("number", "format", "message"),
    [
        (27, None, "holds R8G8B8A8_TYPELESS, so buffer 'Flat' needs a Format"),
        (27, "R32_FLOAT", "holds R8G8B8A8_TYPELESS, which buffer 'Flat' cannot take as R32_FLOAT"),
        (28, "R16G16_UNORM", "cannot take as R16G16_UNORM"),
        (28, "R10G10B10A2_UNORM", "cannot take as"),
        (61, "A8_UNORM", "cannot take as"),
        (71, "BC4_UNORM", "cannot take as"),
        (77, "BC7_UNORM", "cannot take as"),
        (16, "Float64", "cannot take as"),
    ],
)
def test_channels_are_never_regrouped(tmp_path, number, format, message):
    (tmp_path / "in.dds").write_bytes(modern_dds(number, bytes(256)))
    assert message in copy(tmp_path, {"File": "in.dds"} | ({"Format": format} if format else {}), status=2).stderr


@pytest.mark.parametrize(("format", "status"), [("R8G8B8A8_UNORM", 0), ("B8G8R8A8_UNORM", 2), ("R16G16_UNORM", 2)])
def test_a_view_keeps_the_channels_of_a_picture(tmp_path, format, status):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    target = {"Format": "R8G8B8A8_UNORM", "OutputProps": {"Width": 8, "Height": 4}}
    file = pipeline("copy", {"Flat": {"File": "in.png", "Format": "R8G8B8A8_UNORM_SRGB"}, "Target": target}, (8, 4, 1))
    file["DescriptorSets"][0]["Resources"][0]["View"] = {"Format": format}
    done = execute(tmp_path, file, status=status)
    if status:
        assert "would swap or regroup" in done.stderr
    else:
        assert data_of(done, "Target") == PIXELS.ravel().tolist()


def test_compressed_dds(tmp_path):
    """Each block has one colour: red, then blue."""
    (tmp_path / "in.dds").write_bytes(dds(b"DXT1", 8, struct.pack("<2HI2HI", 0xF800, 0, 0, 0x001F, 0, 0)))
    copy(tmp_path, {"File": "in.dds"}, "-r", "Target", "-o", "out.png", "-r", "Flat", "-o", "flat.png")
    for name in "out.png", "flat.png":
        assert read(tmp_path / name)[3, 3:5].tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


@pytest.mark.parametrize(
    ("name", "contents", "keys", "message"),
    [
        ("a.png", lambda png: png[:60], {}, "a.png: error: PNG: the file ends too soon"),
        ("a.png", lambda png: b"JFIF" * 9, {}, "a.png: error: PNG: Not a PNG"),
        ("a.png", lambda png: png, {"OutputProps": {"Width": 9}}, "'Flat' has a Width of 9, but that of a.png is 8"),
        ("a.png", lambda png: png, {"Format": "BC7_UNORM"}, "cannot take as BC7_UNORM"),
        ("a.dds", lambda png: png, {}, "named as a DDS texture, but holds a PNG picture"),
        ("a.dds", lambda png: b"DDS |", {}, "whole DDS header"),
        ("a.png", lambda png: png, {"Format": "UInt64"}, "cannot take as UInt64"),
        ("a.png", lambda png: png, {"Format": "Int8"}, "does not fit the R channel of R8_SINT"),
        ("a.dds", lambda png: dds(b"DXT1", 8, bytes(15)), {}, "calls for 16 bytes of texels, but 15 follow"),
        ("a.dds", lambda png: dds(b"YUY2", 8, bytes(64)), {}, "is no DXGI format"),
        ("a.dds", lambda png: masked_dds(0x20, 8, (0xFF, 0, 0, 0), bytes(2000)), {}, "is no DXGI format"),
        ("a.dds", lambda png: masked_dds(0x40, 8, (0xFF, 0, 0, 0), bytes(64), 16), {}, "rows are padded to 16"),
        ("a.dds", lambda png: dds(b"DXT1", 1 << 31, b""), {}, "16384"),
    ],
)
def test_bad_images(tmp_path, name, contents, keys, message):
    Image.fromarray(PIXELS).save(tmp_path / "good.png")
    (tmp_path / name).write_bytes(contents((tmp_path / "good.png").read_bytes()))
    assert message in copy(tmp_path, {"File": name} | keys, status=2).stderr


def test_image_chain_example(tmp_path):
    """A white square on black gets the glow that a tent filter gives."""
    image = np.zeros((24, 40, 4), np.uint8)
    image[..., 3] = image[10:14, 18:22] = 255
    Image.fromarray(image).save(tmp_path / "in.png")
    passes = ROOT / "examples/image_chain/passes.dxil"
    subprocess.run(
        [COMMAND.parent / "examples/image_chain", passes, "in.png", "out.png", "ref"], cwd=tmp_path, check=True
    )
    tent = np.convolve(9 - abs(np.arange(-8.5, 9)), [0.5, 0.5]) / 81
    glow = np.maximum(image[..., 0] / 255 - 0.5, 0)
    for axis in 0, 1:
        glow = np.apply_along_axis(np.convolve, axis, glow, tent, "same")
    assert abs(read(tmp_path / "out.png")[..., 0] - np.minimum(image[..., 0] + glow * 255, 255)).max() <= 1


def test_the_demo_draws_the_same_on_cpu_and_ref(tmp_path):
    need_device("cpu")
    file = yaml.safe_load((ROOT / "examples/demo/pipeline.yaml").read_text())
    file["DispatchParameters"]["DispatchGroupCount"] = [6, 3, 1]
    file["Buffers"][1]["OutputProps"] = {"Width": 48, "Height": 24}
    for device in "cpu", "ref":
        flags = "--device", device, "-r", "Picture", "-o", f"{device}.png"
        execute(tmp_path, file, *flags, shader=ROOT / "examples/demo/shader.dxil")
    cpu, ref = (read(tmp_path / f"{device}.png").astype(int) for device in ("cpu", "ref"))
    assert abs(cpu - ref).mean() < 0.5 and ref[..., 0].std() > 20
