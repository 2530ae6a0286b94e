"""The materials example draws the same picture on every device."""

import subprocess

import numpy as np
import pytest
from conftest import COMMAND, device_lines, need_device
from PIL import Image


def render(folder, device, *wave_size):
    path = folder / f"{device}.png"
    subprocess.run([COMMAND.parent / "examples/materials", path, device, *wave_size], check=True, timeout=120)
    return np.asarray(Image.open(path), dtype=int)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return render(tmp_path_factory.mktemp("materials"), "ref")


def test_each_sphere_shows_its_material(reference):
    def hue(x, y):
        """The channels, from the strongest on average, around a sphere's centre."""
        mean = reference[-y - 20 : -y + 20, x - 20 : x + 20, :3].mean(axis=(0, 1))
        return "".join("rgb"[channel] for channel in np.argsort(-mean))

    assert [hue(215, 62), hue(595, 52), hue(48, 50), hue(118, 160)] == [
        "rgb",
        "bgr",
        "gbr",
        "rgb",
    ]
    assert hue(320, 200) == "bgr"  # the sky, in the large mirror


@pytest.mark.parametrize("run", [name for name in device_lines() if name != "ref"] + ["hip-model 64"])
def test_devices_agree(tmp_path, reference, run):
    device, *wave_size = run.split()
    need_device(device)
    difference = np.abs(render(tmp_path, device, *wave_size) - reference).max(axis=2)
    # A pixel on an outline, or between two texels of the point sampler, may fall either way.
    assert (difference > 3).mean() < 0.001
