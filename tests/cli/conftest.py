"""What the command's tests share. They run $REFRACT, or else build/refract."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
DRAWING_DEVICES = ["ref", "cpu", "vulkan"]
ROOT = TESTS.parent
COMMAND = Path(os.environ.get("REFRACT", ROOT / "build/refract")).resolve()
GPUS = ["cuda", "hip"]  # no tool can stand in for these


def run(*args, status=0, **options):
    """Runs the command and checks its exit status, unless that is None. Other options go to subprocess.run."""
    options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": 120} | options
    done = subprocess.run([COMMAND, *map(str, args)], **options)
    assert status is None or done.returncode == status, f"exit {done.returncode}, not {status}: {done.stderr}"
    return done


@functools.cache
def device_lines():
    return dict(line.split(maxsplit=1) for line in run("devices").stdout.splitlines())


def need_device(name):
    """Skips the test where the device is missing, or with REFRACT_REQUIRE_TOOLS=1 fails it."""
    line = device_lines().get(name, "not available: unknown to this build")
    if line.startswith("not available"):
        required = os.environ.get("REFRACT_REQUIRE_TOOLS") == "1"
        if name in GPUS:  # one that is there must open
            required = not any(reason in line for reason in ("was not found", "has no GPU", "built without"))
        (pytest.fail if required else pytest.skip)(f"{name} is {line}")


def need_ptxas():
    if not shutil.which("ptxas"):
        (pytest.fail if os.environ.get("REFRACT_REQUIRE_TOOLS") == "1" else pytest.skip)("ptxas is not on PATH")


def need_dxc():
    """Skips the test unless $DXC or PATH gives a DXC. Set-up installs none, so it is never required."""
    if not shutil.which(os.environ.get("DXC") or "dxc"):
        pytest.skip("there is no DXC")


@pytest.fixture
def refract(tmp_path):
    """`run`, in the test's own folder."""
    return functools.partial(run, cwd=tmp_path)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["REFRACT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
