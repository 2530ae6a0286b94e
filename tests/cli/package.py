"""Imports the Python package from the checkout, over the shared library beside the command."""

import importlib
import os
import sys

from conftest import COMMAND, ROOT

os.environ["REFRACT_LIBRARY"] = str(COMMAND.parent / "librefract.so")
sys.path.insert(0, str(ROOT / "python"))
rf = importlib.import_module("refract")

DEVICES = ["cpu", "ref", "vulkan", "cuda-model"]  # the last two work on copies


def kernel(bindings, body, threads=1):
    """A compute shader from IR text, in which %id is the thread."""
    entry = f"entry @main stage=compute group_size={threads}"
    return rf.Shader(f"refract-ir 1\n{bindings}\n{entry}\nfunction @main() {{\n%id = sysval thread_id\n{body}\n}}\n")
