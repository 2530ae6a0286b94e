"""The BC1 to BC7 decoders, on random blocks, against Pillow's and against the Vulkan driver's."""

import struct

import numpy as np
import pytest
from conftest import need_device
from PIL import Image

SIZE = 256

SHADER = """refract-ir 1
binding @source class=srv kind=texture_2d reg=0 type=f32 channels=4
binding @target class=uav kind=texture_2d reg=0 type=f32 channels=4
entry @main stage=compute group_size=8,8
function @main() {
  %x = sysval thread_id
  %y = sysval thread_id component=1
  %source = handle @source, 0
  %target = handle @target, 0
  %r:f32, %g:f32, %b:f32, %a:f32 = tex_load texture=%source x=%x y=%y
  tex_store texture=%target x=%x y=%y value0=%r value1=%g value2=%b value3=%a
}
"""

PIPELINE = f"""
Shaders: [ {{ Stage: Compute, Entry: main }} ]
DispatchParameters: {{ DispatchGroupCount: [ {SIZE // 8}, {SIZE // 8}, 1 ] }}
Buffers:
  - {{ Name: Source, File: source.dds }}
  - {{ Name: Target, Format: R32G32B32A32_FLOAT, OutputProps: {{ Width: {SIZE}, Height: {SIZE} }} }}
DescriptorSets:
  - Resources:
      - {{ Name: Source, Kind: Texture2D, DirectXBinding: {{ Register: 0, Space: 0 }} }}
      - {{ Name: Target, Kind: RWTexture2D, DirectXBinding: {{ Register: 0, Space: 0 }} }}
"""

# DXGI's number, the bytes of a block, the channels, and how far decoders may differ, out of 255. Only BC6H and BC7 are
# defined to the bit; the others compute in 8 bits, where ours keeps 16.
FORMATS = {
    "BC1": (71, 8, 4, 1),
    "BC2": (74, 16, 4, 1),
    "BC3": (77, 16, 4, 2),
    "BC4": (80, 8, 1, 2),
    "BC4S": (81, 8, 1, 4),
    "BC5": (83, 16, 2, 2),
    "BC5S": (84, 16, 2, 4),
    "BC6H": (95, 16, 3, 0),
    "BC6HS": (96, 16, 3, 0),
    "BC7": (98, 16, 4, 0),
}


def write_blocks(folder, name):
    number, block_bytes, _, _ = FORMATS[name]
    random = np.random.default_rng(number)
    blocks = random.integers(0, 256, (SIZE * SIZE // 16, block_bytes), dtype=np.uint8)
    if name == "BC7":  # the mode is the lowest set bit; make them all as likely
        blocks[:, 0] = (blocks[:, 0] | 1) << random.integers(0, 8, len(blocks), dtype=np.uint8)
    header = struct.pack(
        "<4s7I44x2I4s20xI16x",
        b"DDS ",
        124,
        0x1007,
        SIZE,
        SIZE,
        0,
        0,
        1,
        32,
        4,
        b"DX10",
        0x1000,
    )
    (folder / "source.dds").write_bytes(header + struct.pack("<5I", number, 3, 0, 1, 0) + blocks.tobytes())
    (folder / "copy.rfir").write_text(SHADER)
    (folder / "pipeline.yaml").write_text(PIPELINE)
    return blocks.tobytes()


def decode(refract, folder, name, device):
    refract(
        "run",
        "pipeline.yaml",
        "copy.rfir",
        "--device",
        device,
        "--quiet",
        "-r",
        "Target",
        "-o",
        "target.bin",
    )
    return np.fromfile(folder / "target.bin", np.float32).reshape(SIZE, SIZE, 4)[..., : FORMATS[name][2]]


@pytest.mark.parametrize("name", ["BC1", "BC2", "BC3", "BC4", "BC5", "BC7"])
def test_pillow_agrees(refract, tmp_path, name):
    _, _, channels, tolerance = FORMATS[name]
    mode = {1: "L", 2: "RGB", 4: "RGBA"}[channels]
    image = Image.frombytes(mode, (SIZE, SIZE), write_blocks(tmp_path, name), "bcn", int(name[2]), name)
    theirs = np.atleast_3d(np.asarray(image))[..., :channels]
    assert np.abs(decode(refract, tmp_path, name, "ref") * 255 - theirs).max() <= tolerance + 1e-3


@pytest.mark.parametrize("name", FORMATS)
def test_the_driver_agrees(refract, tmp_path, name):
    """Pillow cuts BC6H down to 8 bits and lacks signed BC4, so only this test covers those."""
    need_device("vulkan")
    write_blocks(tmp_path, name)
    ours, theirs = (
        decode(refract, tmp_path, name, "ref"),
        decode(refract, tmp_path, name, "vulkan"),
    )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=(FORMATS[name][3] + 1e-3) / 255)
