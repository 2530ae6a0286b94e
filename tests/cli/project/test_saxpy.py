"""The smallest example of the C API."""

import subprocess

import pytest
from conftest import COMMAND, ROOT, need_device


@pytest.mark.parametrize("device", ["cpu", "ref", "vulkan"])
def test_saxpy(device):
    need_device(device)
    command = [COMMAND.parent / "examples/saxpy", ROOT / "examples/saxpy/saxpy.dxil", device]
    assert subprocess.check_output(command, text=True) == "y = 1, 3.5, 6 ... 2498.5\n"
