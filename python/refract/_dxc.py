"""Runs DXC, never through a shell."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ._library import Error, Unsupported


def compile_hlsl(path: Path, dxc: str | os.PathLike[str] | None, arguments: Sequence[str]) -> bytes:
    program = os.fspath(dxc or os.environ.get("DXC") or "dxc")
    path.stat()  # a missing file is an OSError, as for DXIL
    source = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    with tempfile.TemporaryDirectory(prefix="refract-") as folder:
        output = Path(folder, "shader.dxil")
        command = [program, *arguments, "-Fo", str(output), source]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        except OSError as error:
            problem = f"'{program}' cannot be started ({error.strerror}); name it with dxc= or $DXC"
            raise Unsupported(f"{path}: HLSL needs DXC, and {problem}", "unsupported") from None
        if done.returncode or not output.exists():
            raise Error(f"{path}: DXC could not compile it\n{done.stdout}{done.stderr}".strip(), "malformed")
        return output.read_bytes()
