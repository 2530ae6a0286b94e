"""Builds the Python package, and with CMake the C library inside it. $CMAKE_ARGS adds options."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return fullname.replace(".", "/") + ".so"

    def build_extension(self, ext: Extension) -> None:
        folder, jobs = self.build_temp, os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        options = ["-DREFRACT_COMMAND=OFF", "-DREFRACT_INSTALL=OFF", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
        subprocess.run(["cmake", "-S", ROOT, "-B", folder, *options], check=True)
        subprocess.run(["cmake", "--build", folder, "--target", "refract_shared", "--parallel", jobs], check=True)
        target = Path(self.get_ext_fullpath(ext.name))  # type: ignore[no-untyped-call]
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(folder, "librefract.so"), target)
        headers = target.parent / "include/refract"
        headers.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "include/refract/debug.hlsli", headers)


setup(
    version=re.findall(r"project\(refract VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0],
    ext_modules=[Extension("refract.librefract", [])],
    cmdclass={"build_ext": BuildLibrary},
    options={"build": {"build_base": "build-python"}},
)
