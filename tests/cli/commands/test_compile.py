"""refract compile, and shaders given as IR text or, through a mock of DXC, as HLSL."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest
from conftest import TESTS
from pipelines import PASSES, TWICE, data_of, execute

WAVES, ATOMICS = TESTS / "corpus/cs_wave_ops.dxil", TESTS / "corpus/cs_atomics.dxil"
SPIRV_MAGIC = (0x07230203).to_bytes(4, "little")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_ir_text_runs_like_the_dxil(refract, tmp_path):
    refract("compile", "-t", "ir", PASSES, "-o", "passes.rfir")
    assert refract("compile", "-t", "ir", PASSES).stdout == (tmp_path / "passes.rfir").read_text()
    assert data_of(execute(tmp_path, TWICE, shader="passes.rfir"), "Numbers") == [2, 4, 6, 8]


def test_many_files_and_a_bad_one(refract, tmp_path):
    (tmp_path / "bad.dxil").write_bytes(WAVES.read_bytes()[:999])
    done = refract("compile", "-t", "spirv", "-j2", WAVES, "bad.dxil", ATOMICS, "-o", "out", status=2)
    assert "bad.dxil" in done.stderr and done.stderr.endswith("1 of 3 files failed\n")
    assert names(tmp_path / "out") == ["cs_atomics.spv", "cs_wave_ops.spv"]
    refract("compile", "-t", "spirv", WAVES)
    assert (tmp_path / "cs_wave_ops.spv").read_bytes() == (tmp_path / "out/cs_wave_ops.spv").read_bytes()


def test_a_library_gives_a_file_for_each_entry_point(refract, tmp_path):
    assert "name one with --entry" in refract("compile", "-t", "spirv", PASSES, "-o", "one.spv", status=2).stderr
    assert "twise" in refract("compile", "-t", "spirv", PASSES, "--entry", "twise", status=2).stderr
    assert names(tmp_path) == []
    refract("compile", "-t", "spirv", PASSES, "-o", "all/")
    entries = json.loads(refract("info", "--json", PASSES).stdout)["entries"]
    assert names(tmp_path / "all") == sorted(f"pipeline_passes.{entry['name']}.spv" for entry in entries)
    refract("compile", "-t", "spirv", PASSES, "--entry", "twice", "-o", "one.spv")
    one = (tmp_path / "one.spv").read_bytes()
    assert one.startswith(SPIRV_MAGIC) and one == (tmp_path / "all/pipeline_passes.twice.spv").read_bytes()


def test_an_entry_points_name_cannot_leave_the_folder(refract, tmp_path):
    text = refract("compile", "-t", "ir", PASSES).stdout
    (tmp_path / "s.rfir").write_text(text.replace("entry @twice", 'entry @twice name="../x"'))
    refract("compile", "-t", "spirv", "s.rfir", "-o", "out/")
    assert "s.%2E%2E%2Fx.spv" in names(tmp_path / "out")


def test_a_library_without_entry_points_is_refused(refract):
    done = refract("compile", "-t", "spirv", TESTS / "corpus/lib_exported_functions.dxil", status=3)
    assert "link it" in done.stderr


def test_outputs_may_not_collide(refract, tmp_path):
    shutil.copy(WAVES, tmp_path)
    assert "the same file" in refract("compile", "-t", "ir", WAVES, WAVES.name, "-o", "out", status=2).stderr


def test_repeat_times_each_file(refract):
    done = refract("compile", "-t", "ir", "--repeat", 2, WAVES, ATOMICS)
    assert re.fullmatch(r"(compile: best \d+\.\d{3} ms\n){2}", done.stderr)


def test_progress_shows_only_on_a_terminal(refract):
    line = "compile", "-t", "ir", WAVES, ATOMICS
    assert refract(*line).stderr == ""
    ours, theirs = pty.openpty()
    refract(*line, capture_output=False, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    assert b"/2]" in os.read(ours, 1000)
    os.close(ours)


@pytest.fixture
def dxc(tmp_path, monkeypatch):
    """Sets $DXC to a mock that notes its arguments and gives the passes. Returns a reader of the notes."""
    mock = tmp_path / "mock dxc"
    mock.write_text(
        f"#!{sys.executable}\nimport json, shutil, sys\n"
        f"print(json.dumps(sys.argv[1:]), file=open({str(tmp_path / 'calls')!r}, 'a'))\n"
        "if 'broken' in open(sys.argv[-1]).read(): sys.exit('s.hlsl:1:1: error: broken')\n"
        f"shutil.copyfile({str(PASSES)!r}, sys.argv[sys.argv.index('-Fo') + 1])\n"
    )
    mock.chmod(0o755)
    (tmp_path / "s.hlsl").write_text("")
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("DXC", str(mock))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    yield lambda: [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert names(tmp_path / "temporary") == []


def test_flags_reach_dxc_as_they_are(tmp_path, dxc):
    name = "a $(b); 'c'.hlsl"
    (tmp_path / name).write_text("")
    file = "DxcArgs: -HV 2021\n" + TWICE.replace("Entry: twice", "Entry: twice\n    DxcArgs: [-D, A=1 2]")
    done = execute(tmp_path, file, "-DB=$HOME", "-I", "my folder", "-Xdxc", "-O1", shader=name)
    assert data_of(done, "Numbers") == [2, 4, 6, 8]
    (call,) = dxc()
    assert call[:13] == [
        "-T",
        "cs_6_6",
        "-E",
        "twice",
        "-HV",
        "2021",
        "-D",
        "A=1 2",
        "-D",
        "B=$HOME",
        "-I",
        "my folder",
        "-O1",
    ]
    assert call[-1] == name and os.path.exists(call[call.index("-Fo") - 1] + "/refract/debug.hlsli")


def test_the_profile_can_be_chosen(refract, tmp_path, dxc):
    execute(tmp_path, TWICE.replace("Entry: twice", "Entry: twice\n    Profile: lib_6_8"), shader="s.hlsl")
    refract("info", "s.hlsl", "-T", "ps_6_0", "-E", "pixel")
    assert [call[:3] for call in dxc()] == [["-T", "lib_6_8", "-I"], ["-T", "ps_6_0", "-E"]]


def test_dxc_is_found_by_flag_then_variable_then_path(refract, tmp_path, dxc, monkeypatch):
    done = refract("info", "s.hlsl", "--dxc", "./nothing", status=3)
    assert "'./nothing' cannot be started" in done.stderr and "DirectXShaderCompiler" in done.stderr
    monkeypatch.delenv("DXC")
    monkeypatch.setenv("PATH", str(tmp_path))
    refract("info", "s.hlsl", status=3)
    (tmp_path / "mock dxc").rename(tmp_path / "dxc")
    assert "twice" in refract("info", "s.hlsl").stdout


def test_dxcs_errors_are_shown(refract, tmp_path, dxc):
    (tmp_path / "s.hlsl").write_text("broken")
    done = refract("compile", "-t", "ir", "s.hlsl", status=2)
    assert done.stderr == "s.hlsl:1:1: error: broken\ns.hlsl: error: DXC could not compile it\n"
