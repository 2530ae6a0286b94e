"""The command line: help, options, output files, stopping, and info, dis, validate and init."""

import json
import os
import re
import resource
import signal
import subprocess
import time

import pytest
import yaml
from conftest import COMMAND, TESTS, need_device, run
from pipelines import PASSES, TWICE, execute, pipeline, uints

CORPUS = sorted((TESTS / "corpus").glob("*.dxil"))
ROOT_CONSTANTS = TESTS / "cases/compute/root_constants/shader.dxil"
SPIN = pipeline("spin", {"Numbers": uints(0, 0)})


def options_by_command():
    names = re.findall(r"^  (\w+)  ", run("--help").stdout, re.M)
    assert {"run", "compile", "info", "dis", "validate", "devices", "diff", "init"} <= set(names)
    return {name: re.findall(r"^  (-\S+)", run(name, "--help").stdout, re.M) for name in names}


def test_version():
    assert re.fullmatch(r"refract \d+\.\d+\.\d+\n", run("--version").stdout)


def test_the_man_page_has_every_option():
    sections = run("help", "--man").stdout.replace("\\-", "-").split(".SS refract ")[1:]
    found = {section.split()[0]: re.findall(r"^\\fB(\S+)\\fR", section, re.M) for section in sections}
    assert found == options_by_command()


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("com", "compile"),
        ("run --wa", "--wave-size --warp"),
        ("compile -t s", "spirv"),
        ("run --device re", "ref"),
        ("run x", ""),
    ],
)
def test_bash_completion(line, offers):
    script = run("help", "--bash-completion").stdout
    script += f'COMP_WORDS=(refract {line}); COMP_CWORD={len(line.split())}; _refract; echo "${{COMPREPLY[*]}}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offers


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rnu", "unknown command 'rnu'"),
        ("compil", "did you mean 'compile'?"),
        ("run", "too few files; usage: refract run PIPELINE"),
        ("devices x", "too many files"),
        ("run p.yaml --wavesize 8", "unknown option '--wavesize'; did you mean '--wave-size'?"),
        ("run p.yaml --wave-size", "--wave-size needs a value"),
        ("run p.yaml --wave-size 24", "takes 4, 8, 16, 32, 64 or 128, not 24"),
        ("run p.yaml --repeat=-1", "--repeat takes a number"),
        ("run p.yaml --timeout soon", "a number of seconds"),
        ("run p.yaml --quiet=1", "--quiet takes no value"),
        ("run p.yaml", "needs 1 shader file, but the command line has 0"),
        ("run p.yaml s.dxil", "cannot read s.dxil: No such file"),
        ("run p.yaml s.dxil -r Number", "did you mean 'Numbers'?"),
        ("run p.yaml s.dxil -r Numbers -o a.png", "write it as .bin"),
        ("run p.yaml s.dxil -r Numbers -r Want -o a.bin", "each -r needs an -o"),
        ("info .", "cannot read .: Is a directory"),
        ("compile s.dxil", "compile needs a target"),
        ("compile -t metal s.dxil", "-t takes ir|spirv|cpu|ptx|amdgcn, not 'metal'"),
        ("diff p.yaml s.dxil", "diff needs two shaders"),
    ],
)
def test_bad_usage(refract, tmp_path, line, message):
    (tmp_path / "p.yaml").write_text(TWICE)
    done = refract(*line.split(), status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_offloaders_flags(tmp_path):
    done = execute(tmp_path, TWICE, "-quiet", "-api=dx", "-warp", "-debug-layer", "--adapter-regex", "x")
    assert done.stdout == done.stderr == ""
    assert run("run", "-", PASSES, "-device=ref", input=TWICE).stdout == execute(tmp_path, TWICE).stdout


def test_repeat_prints_times_and_starts_afresh(tmp_path):
    done = execute(tmp_path, TWICE, "--repeat", 3, "--quiet")
    assert re.fullmatch(r"compile: \d+\.\d+ ms\ndispatch: best \d+\.\d+ ms\n", done.stderr)


@pytest.mark.parametrize("device", ["ref", "cpu"])
def test_timeout(tmp_path, device):
    need_device(device)
    done = execute(tmp_path, SPIN, "--device", device, "--timeout", 0.1, "-o", "out.yaml", status=1)
    assert "error" in done.stderr and not (tmp_path / "out.yaml").exists()


@pytest.mark.parametrize("device", ["cpu", "ref"])
def test_ctrl_c(tmp_path, device):
    execute(tmp_path, SPIN, "--timeout", 0.01, status=1)
    with subprocess.Popen(
        [COMMAND, "run", "p.yaml", PASSES, "--device", device, "--timeout", "20", "-o", "out.yaml"],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    assert [path.name for path in tmp_path.iterdir()] == ["p.yaml"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_while_dxc_runs_leaves_no_file(tmp_path, name):
    number, scratch, dxc = signal.Signals[name], tmp_path / "scratch", tmp_path / "dxc"
    scratch.mkdir()
    (tmp_path / "s.hlsl").touch()
    dxc.write_text(f'#!/bin/bash\necho half > "${{@: -2:1}}"\nkill -s {name} $PPID $$\n')
    dxc.chmod(0o755)
    done = subprocess.run(
        [COMMAND, "info", "s.hlsl", "--dxc", dxc],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stdout, done.stderr) == (-number, b"", b"")
    assert not list(scratch.iterdir())


def test_a_full_disk_keeps_the_old_file(refract, tmp_path):
    (tmp_path / "out.ll").write_text("old")
    limit = resource.RLIMIT_FSIZE, (100, 100)
    done = refract("dis", PASSES, "-o", "out.ll", status=2, preexec_fn=lambda: resource.setrlimit(*limit))
    assert "cannot write out.ll" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.ll": "old"}


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        done = run("info", PASSES, status=2, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert "No space left" in done.stderr


def test_info():
    assert (
        "- name: Push, kind: constant_buffer, register: b1, space: 2, size: 28\n" in run("info", ROOT_CONSTANTS).stdout
    )
    info = json.loads(run("info", "--json", ROOT_CONSTANTS).stdout)
    assert info["entries"] == [{"name": "main", "stage": "compute", "group_size": [16, 1, 1]}]
    push = next(binding for binding in info["bindings"] if binding["name"] == "Push")
    assert push["members"][2] == {"name": "scale", "type": "float2", "offset": 8}
    assert [p["kind"] for p in info["root_signature"]["parameters"]] == ["srv", "constants", "table", "uav", "cbv"]


def test_names_stay_text_in_json(refract, tmp_path):
    name = 'a"\\\n\udcffé.dxil'
    (tmp_path / name).write_bytes(PASSES.read_bytes())
    assert json.loads(refract("info", "--json", name).stdout)["file"] == name.replace("\udcff", "\ufffd")


def test_the_corpus_is_described_and_valid():
    for path in CORPUS:
        assert json.loads(run("info", "--json", path).stdout)["file"] == str(path)
        assert "define " in run("dis", path).stdout
    assert run("validate", *CORPUS).stdout.count(": valid\n") == len(CORPUS)


def test_validate_goes_on_past_a_bad_file(refract, tmp_path):
    (tmp_path / "cut.dxil").write_bytes(PASSES.read_bytes()[:500])
    done = refract("validate", "cut.dxil", PASSES, status=2)
    assert "cut.dxil" in done.stderr and done.stdout == f"{PASSES}: valid\n"


ALONE = [path for path in CORPUS if path.name.startswith(("cs_", "ps_"))]
ALONE += sorted(TESTS.glob("cases/*/*/shader.dxil"))


@pytest.mark.parametrize("shader", ALONE, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_init_gives_a_file_that_runs(refract, shader):
    refract("init", shader, "-o", "p.yaml")
    assert refract("run", "p.yaml", shader, "--device", "ref", "--timeout", 20).stdout.endswith("\n...\n")


@pytest.mark.parametrize(
    "names",
    [
        "state.vertex",
        "geometry.vertex geometry.geometry geometry.pixel",
        "patches.vertex patches.hull_quad patches.domain_quad patches.pixel",
        "mesh.amplify mesh.mesh mesh.pixel",
    ],
)
def test_init_gives_a_file_that_draws(refract, names):
    need_device("vulkan")
    shaders = [TESTS / f"shaders/draw/{name}.dxil" for name in names.split()]
    refract("init", *shaders, "-o", "p.yaml")
    assert "Pipeline.target" in refract("run", "p.yaml", *shaders, "--device", "vulkan").stdout


@pytest.mark.parametrize(
    ("library", "options", "entry", "record"),
    [
        ("subdivide", [], "split", [0, 0, 0]),
        ("bins", [], "scatter", [1, 0, 0, 0]),
        ("faults", ["--entry", "wide"], "wide", [1]),
        ("faults", ["--entry", "count"], "count", None),
    ],
)
def test_init_gives_a_graph_one_record(refract, library, options, entry, record):
    shader = TESTS / f"shaders/graphs/{library}.dxil"
    file = yaml.safe_load(refract("init", shader, *options).stdout)
    assert file["Passes"][0]["DispatchGraph"] == entry
    assert {buffer["Name"]: buffer.get("Data") for buffer in file["Buffers"]}.get("Pipeline.records") == record
    refract("init", shader, *options, "-o", "p.yaml")
    refract("run", "p.yaml", shader, "--device", "ref")


def test_info_tells_the_kinds_of_feedback_and_of_coherence():
    def bindings(path):
        return {b["name"]: b for b in json.loads(run("info", "--json", TESTS / path).stdout)["bindings"]}

    maps = bindings("shaders/feedback/marks.level.dxil")
    assert (maps["FlatMap"]["feedback"], maps["LayersMap"]["feedback"]) == ("min_mip", "mip_region_used")
    rays = bindings("corpus/lib_hit_objects.dxil")
    assert [name for name, binding in rays.items() if binding.get("reorder_coherent")] == ["scratch"]


def test_init_lists_members_with_identity_matrices():
    file = yaml.safe_load(run("init", PASSES, "--entry", "members").stdout)
    members = next(buffer for buffer in file["Buffers"] if buffer["Name"] == "Params")["Members"]
    assert members["rows"] == [1, 0, 0, 0, 1, 0] and members["lamps[1].direction"] == [0, 0, 0]


@pytest.mark.parametrize(
    ("name", "shown"), [("arrays", "Pipeline.target"), ("any_samples", "Pipeline.target"), ("nowhere", "0x7, 0x8, 0x9")]
)
def test_init_suits_an_unusual_shader(refract, name, shown):
    shader = TESTS / f"shaders/draw/unusual.{name}.dxil"
    refract("init", shader, "-o", "p.yaml")
    assert shown in refract("run", "p.yaml", shader, "--device", "ref").stdout


def test_init_names_a_static_sampler_that_cannot_compare():
    message = run("init", TESTS / "shaders/draw/unusual.contradicted.dxil", status=2).stderr
    assert "'Shadow' is a comparison sampler, but the root signature's static sampler s0 has no" in message


def test_init_needs_a_whole_pipeline():
    assert "a hull shader cannot run alone" in run("init", TESTS / "corpus/hs_hair_isoline.dxil", status=2).stderr
