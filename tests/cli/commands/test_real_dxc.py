"""HLSL given to the command and to Python, compiled by a real DXC. Without one these are skipped."""

import os
import sys

import numpy as np
import pytest
from conftest import COMMAND, ROOT, TESTS, need_device, need_dxc

os.environ["REFRACT_LIBRARY"] = str(COMMAND.parent / "librefract.so")
sys.path.insert(0, str(ROOT / "python"))
import refract as rf

SHADER = """#include "factor.hlsli"
RWStructuredBuffer<uint> Numbers : register(u0);
[numthreads(4, 1, 1)]
void scale(uint t : SV_GroupIndex) {
    Numbers[t] = uint16_t(Numbers[t] * FACTOR + OFFSET);
}
[numthreads(4, 1, 1)]
void racy(uint t : SV_GroupIndex) {
    Numbers[0] = t;
}
"""
PIPELINE = """Shaders: [{Stage: Compute, Entry: scale}]
DxcArgs: -enable-16bit-types
Buffers:
  - {Name: Numbers, Format: UInt32, Stride: 4, Data: [1, 2, 3, 65536]}
  - {Name: Want, Format: UInt32, Data: [8, 11, 14, 5]}
DescriptorSets:
  - Resources: [{Name: Numbers, Kind: RWStructuredBuffer, DirectXBinding: {Register: 0, Space: 0}}]
Results: [{Result: Scaled, Rule: BufferExact, Actual: Numbers, Expected: Want}]
"""
NAME = "a shader.hlsl"
FLAGS = ["-I", "my headers", "-D", "OFFSET=2 + 3"]


@pytest.fixture(autouse=True)
def files(tmp_path):
    need_dxc()
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/factor.hlsli").write_text("#define FACTOR 3\n")
    (tmp_path / NAME).write_text(SHADER)
    (tmp_path / "scale.yaml").write_text(PIPELINE)
    (tmp_path / "racy.yaml").write_text(PIPELINE.replace("scale", "racy").partition("Results")[0])


def load(folder, entry):
    options = {"defines": {"OFFSET": "2 + 3"}, "include": [folder / "my headers"], "dxc_args": ["-enable-16bit-types"]}
    return rf.load(folder / NAME, entry=entry, **options)


@pytest.mark.parametrize("level", ["-O3", "-Od"])
def test_the_command_runs_hlsl(refract, level):
    need_device("cpu")
    assert "[ 8, 11, 14, 5 ]" in refract("run", "scale.yaml", NAME, *FLAGS, "-Xdxc", level).stdout


def test_check_names_the_line(refract):
    done = refract("check", "racy.yaml", NAME, *FLAGS, status=1)
    assert f"{NAME}:9:" in done.stdout and "Numbers[0] = t;" in done.stdout


def test_the_command_shows_dxcs_error(refract):
    done = refract("run", "scale.yaml", NAME, *FLAGS[:2], status=2)
    assert f"{NAME}:5:" in done.stderr and "OFFSET" in done.stderr and not done.stdout


def test_the_command_supplies_the_debug_header(refract, tmp_path):
    body = 'void main(uint t : SV_GroupIndex) { printf("%u and %.1f\\n", t + 7, 2.5); }'
    (tmp_path / "print.hlsl").write_text(f"#include <refract/debug.hlsli>\n[numthreads(1, 1, 1)]\n{body}\n")
    (tmp_path / "print.yaml").write_text("Shaders: [{Stage: Compute, Entry: main}]\nBuffers: []\nDescriptorSets: []\n")
    assert refract("run", "--quiet", "--device", "ref", "print.yaml", "print.hlsl").stdout == "7 and 2.5\n"


@pytest.mark.parametrize("case", ["compute/barriers_in_loops", "compute/flow_switch", "texture/gather"])
def test_a_case_runs_from_its_source(refract, case):
    folder = TESTS / "cases" / case
    refract("run", "--quiet", "--device", "ref", folder / "pipeline.yaml", folder / "shader.hlsl")


def test_python_runs_hlsl(tmp_path):
    numbers = np.array([1, 2, 3, 65536], "u4")
    load(tmp_path, "scale").dispatch(1, {"Numbers": numbers}, device="ref")
    assert numbers.tolist() == [8, 11, 14, 5]


def test_python_names_the_line(tmp_path):
    with pytest.raises(rf.CheckError) as caught:
        load(tmp_path, "racy").check(1, {"Numbers": np.zeros(4, "u4")})
    side = caught.value.findings[0].sides[0]
    assert (side.line, side.source) == (9, "Numbers[0] = t;")


def test_python_shows_dxcs_error(tmp_path):
    with pytest.raises(rf.Error, match="(?s)DXC could not compile it.*factor.hlsli"):
        rf.load(tmp_path / NAME, entry="scale")
