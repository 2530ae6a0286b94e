"""PNG and DDS files in and out. Pillow makes and reads the other side."""

import struct
import subprocess

import numpy as np
import pytest
import yaml
from conftest import COMMAND, ROOT, need_device
from PIL import Image
from pipelines import data_of, execute, pipeline, texture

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


def test_slices_are_stacked_in_a_png_and_kept_in_a_dds(tmp_path):
    layered = texture([0, 1, 9, 1, 0.2, 9], 2, MipLevels=2, ArraySlices=2)
    copy(tmp_path, layered, "-r", "Flat", "-o", "a.png", "-r", "Flat", "-o", "a.dds")
    assert read(tmp_path / "a.png")[..., 1].tolist() == [[0, 255], [255, 51]]
    assert data_of(copy(tmp_path, {"File": "a.dds"}), "Flat") == layered["Data"]


def dds(fourcc, width, payload):
    header = struct.pack("<4s7I44x2I4s20xI16x", b"DDS ", 124, 0x1007, 4, width, 0, 0, 1, 32, 4, fourcc, 0x1000)
    return header + payload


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
        ("a.dds", lambda png: png, {}, "whole DDS header"),
        ("a.dds", lambda png: dds(b"DXT1", 8, bytes(15)), {}, "calls for 16 bytes of texels, but 15 follow"),
        ("a.dds", lambda png: dds(b"YUY2", 8, bytes(64)), {}, "is no DXGI format"),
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
