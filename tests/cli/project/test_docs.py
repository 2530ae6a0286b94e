"""Runs the examples of the pages about the command.

A yaml block that starts with `# NAME` is saved as NAME. In a console block, each `$` line is run, and must print the
lines after it, in which `...` stands for anything.
"""

import os
import re
import subprocess

import pytest
from conftest import COMMAND, ROOT, need_device


@pytest.mark.parametrize(
    "page",
    [
        "../README",
        "using/command",
        "using/pipeline-file",
        "using/frames",
        "using/drawing",
        "using/work-graphs",
        "using/check",
        "using/coverage",
        "using/checking-draws",
        "using/pixel-shaders",
        "targets/amdgcn",
        "targets/precompiling",
    ],
)
def test_examples(tmp_path, page):
    need_device("cpu")
    text = (ROOT / "docs" / f"{page}.md").read_text()
    for folder in "examples", "tests":
        (tmp_path / folder).symlink_to(ROOT / folder)
    for contents, name in re.findall(r"^```yaml\n(# (\S+)\n.*?)^```", text, re.M | re.S):
        (tmp_path / name).write_text(contents)
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M)
    assert examples
    env = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}", "LC_ALL": "C"}
    for line, expected in examples:
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {line}"], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
        )
        assert re.fullmatch(".*".join(map(re.escape, expected.split("..."))), done.stdout, re.S), (
            f"{line}\n{done.stdout}"
        )


def test_the_readme_quotes_its_shader():
    (quoted,) = re.findall(r"^```hlsl\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    assert (ROOT / "examples/smooth/smooth.hlsl").read_text().endswith(quoted)
