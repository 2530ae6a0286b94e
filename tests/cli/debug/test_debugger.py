"""Runs the tests of `refract debug`, which are in JavaScript as their client is, and tests variables in --trace."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT

HERE = Path(__file__).parent
MODULES = ROOT / ".tools/node_modules"


@pytest.mark.parametrize("script", sorted(path.name for path in HERE.glob("*.test.js")))
def test_with_a_real_client(script):
    if not shutil.which("node") or not (MODULES / "@vscode/debugadapter-testsupport").exists():
        required = os.environ.get("REFRACT_REQUIRE_TOOLS") == "1"
        (pytest.fail if required else pytest.skip)(
            "the debug client is missing: put npm on PATH and run scripts/setup test"
        )
    environment = os.environ | {"NODE_PATH": str(MODULES), "REFRACT": str(COMMAND)}
    done = subprocess.run(["node", HERE / script], env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_trace_names_variables(refract, tmp_path):
    out = {"Name": "Out", "Kind": "RWStructuredBuffer", "DirectXBinding": {"Register": 0, "Space": 0}}
    pipeline = {
        "Shaders": [{"Stage": "Compute", "Entry": "main"}],
        "Buffers": [{"Name": "Out", "Format": "UInt32", "FillSize": 256}],
        "DescriptorSets": [{"Resources": [out]}],
    }
    (tmp_path / "waves.yaml").write_text(json.dumps(pipeline))
    lines = refract("check", "waves.yaml", HERE / "shaders/waves.dxil", "--trace", 5).stdout.splitlines()
    events = [line.strip() for line in lines if line.startswith(" ") and line.split()[1:2] == ["="]]
    assert sorted(events) == ["id.x = 5", "index = 5", f"sum = {3 * 5 + 3 * 40}", "triple = 15"]
    assert lines[lines.index("    triple = 15") + 1] == "waves.hlsl:8: if (index == 40)"
