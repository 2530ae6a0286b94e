"""The example's frame gives its picture. lavapipe is the independent opinion."""

import shutil

import numpy as np
import pytest
from conftest import ROOT, need_device
from PIL import Image

EXAMPLE = ROOT / "examples/pavilion"


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_picture(refract, tmp_path, device):
    need_device(device)
    refract("run", EXAMPLE / "pipeline.yaml", "--device", device, "--repeat", 2, "-r", "Picture", "-o", "out.png")
    apart = abs(pixels(tmp_path / "out.png") - pixels(EXAMPLE / "picture.png")).max(axis=-1)
    assert (apart > 2).mean() < 0.001


def test_a_small_copy_is_clean_under_the_checker(refract, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    text = (EXAMPLE / "pipeline.yaml").read_text()
    for size in 2048, 1024, 960, 540, 480, 270:
        text = text.replace(f" {size}", f" {size // 30}")
    (tmp_path / "pipeline.yaml").write_text(text)
    assert "0 errors" in refract("check", "pipeline.yaml").stdout
