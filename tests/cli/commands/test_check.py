"""refract check: faulty shaders and their twins, correct lock-free code, and the forms of the report."""

import json
import re
import struct

import pytest
from conftest import TESTS, run

FOLDER = TESTS / "shaders/check"
PIPELINE = FOLDER / "pipeline.yaml"
FAULTY = sorted(path.name.removesuffix(".fixed.dxil") for path in FOLDER.glob("*.fixed.dxil"))
SOUND = sorted(path.stem for path in FOLDER.glob("sound_*.dxil"))
CASES = sorted(path.parent for path in (TESTS / "cases").rglob("pipeline.yaml"))


def findings(*args, status=None):
    done = run("check", "--json", *args, status=status)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["findings"]


def files_of(name, suffix=""):
    """A shader has its own pipeline file unless the common one serves."""
    own = FOLDER / f"{name}.yaml"
    return own if own.exists() else PIPELINE, FOLDER / f"{name}{suffix}.dxil"


def marked_lines(name):
    lines = (FOLDER / f"{name}.hlsl").read_text().splitlines()
    return {(mark[1], number) for number, line in enumerate(lines, 1) if (mark := re.search(r"// <- (\S+)$", line))}


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_reported_at_its_lines(name):
    is_note = name.endswith("_note")
    found = findings("--non-finite", "--max-steps", 100000, *files_of(name), status=0 if is_note else 1)
    named = {(f["kind"], side["line"]) for f in found for side in f["sides"] if "line" in side}
    assert named == marked_lines(name)
    assert {f["severity"] for f in found} == {"note" if is_note else "error"}


@pytest.mark.parametrize("name", FAULTY)
def test_the_corrected_twin_is_clean(name):
    assert findings("--non-finite", *files_of(name, ".fixed")) == []


@pytest.mark.parametrize("name", SOUND)
def test_correct_lock_free_code_is_clean(name):
    assert findings(*files_of(name)) == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_cases_have_no_errors(case):
    found = findings(case / "pipeline.yaml", *case.glob("shader.dxil"))
    assert [f["message"] for f in found if f["severity"] == "error"] == []


def test_a_race_names_the_element_both_threads_and_their_source():
    (race,) = findings(*files_of("race_shared"))
    assert (race["resource"], race["element"], race["count"], race["wave_size"]) == ("Tile", "[1]", 256, 32)
    read, write = race["sides"]
    assert (read["action"], read["thread"], write["action"], write["thread"]) == ("read", [0, 0, 0], "write", [1, 0, 0])
    assert read["source"][read["column"] - 1 :].startswith("Tile[local ^ 1]")
    assert write["file"].endswith("race_shared.hlsl") and "Tile[local] = In[id];" in write["source"]


def test_the_text_report_shows_both_lines():
    text = run("check", *files_of("race_shared"), status=1).stdout
    assert re.match(r"\S*race_shared.hlsl:\d+:\d+: error: data race on groupshared Tile\[1\].*\[data-race\]\n", text)
    assert "|     Tile[local] = In[id];" in text and "|     Out[id] = Tile[local ^ 1];" in text
    assert text.endswith("256 times at wave size 32\n\n1 error, 0 notes\n")


def without_barrier(tmp_path, shader, which):
    """The shader as IR text, without source lines and without one of its barriers."""
    lines = run("compile", "-t", "ir", shader, "-o", "-").stdout.splitlines(keepends=True)
    barriers = [i for i, line in enumerate(lines) if line.split()[:1] == ["barrier"]]
    del lines[barriers[which]]
    (tmp_path / "shader.rfir").write_text("".join(lines))
    return tmp_path / "shader.rfir"


def test_without_debug_info_the_report_shows_instructions_and_a_hint(tmp_path):
    text = run("check", PIPELINE, without_barrier(tmp_path, FOLDER / "race_shared.fixed.dxil", 1), status=1).stdout
    assert re.search(r"\| main: %\d+:i32 = load ", text) and "-Zi" in text


def test_one_wave_size_narrows_the_sweep():
    assert findings("--wave-size", 32, *files_of("wave_size")) == []
    assert findings("--wave-size", 32, *files_of("non_uniform_index")) == []
    (found,) = findings("--wave-size", 64, *files_of("non_uniform_index"))
    assert found["wave_size"] == 64


def test_a_wave_size_finding_gives_both_values():
    (found,) = findings(*files_of("wave_size"))
    at_four = sum(range(4)) + sum(range(32, 36))
    assert found["message"] == f"Out[0] is {sum(range(64))} at wave size 32, but {at_four} at wave size 4"


@pytest.mark.parametrize("name, thread", [("ray_payload", [0, 2, 0]), ("pixel_broken_quad", [3, 0, 0])])
def test_rays_and_pixels_are_named_by_their_index(name, thread):
    (found,) = findings(*files_of(name))
    assert found["sides"][0]["thread"] == thread


def test_nans_are_reported_only_on_request():
    assert findings(*files_of("non_finite")) == []


def test_sarif(tmp_path):
    run("check", "--sarif", "-o", tmp_path / "out.sarif", *files_of("race_shared"), status=1)
    log = json.loads((tmp_path / "out.sarif").read_text())
    (result,) = log["runs"][0]["results"]
    assert log["version"] == "2.1.0" and result["level"] == "error"
    assert log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "data-race"
    places = [result[key][0]["physicalLocation"] for key in ("locations", "relatedLocations")]
    assert {("data-race", place["region"]["startLine"]) for place in places} == marked_lines("race_shared")
    assert places[0]["artifactLocation"]["uri"].endswith("race_shared.hlsl")


def test_a_trace_shows_one_threads_lines_and_values():
    text = run("check", "--trace", "70,0,0", *files_of("race_groups"), status=1).stdout
    events = [line.strip() for line in text.split(": error:")[0].splitlines() if line.startswith("    ")]
    assert events == [
        "id = 70",
        "load In[70] = 70",
        "store Scratch[70] = 71",
        "barrier",
        "other = 6",
        "load Scratch[6] = 7",
        "store Out[70] = 7",
    ]
    assert re.search(r"race_groups.hlsl:\d+: Out\[id\] = Scratch\[other\];.*\n    load Scratch", text)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--trace", "1,x"], "--trace takes"),
        (["--trace", "1,2,3,4"], "--trace takes"),
        (["--trace", "256"], "no dispatch has such a thread"),
        (["--json", "--sarif"], "not both"),
        (["--max-steps", "0"], "--max-steps"),
    ],
)
def test_bad_usage(flags, cause, tmp_path):
    assert cause in run("check", *flags, "-o", tmp_path / "out", *files_of("sound_append"), status=2).stderr
    assert not (tmp_path / "out").exists()


# ---- Shaders in IR text ----


def ir_shader(tmp_path, body):
    (tmp_path / "shader.rfir").write_text(
        "refract-ir 1\n"
        "binding @Out class=uav kind=structured_buffer stride=4\n"
        "table @t = @one, @one\n"
        "entry @main stage=compute group_size=2\n"
        "function @one() -> i32 {\n  return 1\n}\n"
        f"function @main() {{\n  %id = sysval thread_id\n  %out = handle @Out, 0\n{body}\n}}\n"
    )
    return tmp_path / "shader.rfir"


@pytest.mark.parametrize("op, first, count", [("iand %id, 3", 2, 4), ("constant 2", 0, 8), ("iand %id, 1", None, 0)])
def test_a_dynamic_call_past_its_table(tmp_path, op, first, count):
    shader = ir_shader(tmp_path, f"%which = {op}\n%x = call_table @t, %which\nbuf_store %out, %id, 0, %x")
    found = findings(PIPELINE, shader, status=1 if count else 0)
    message = "the id 2 of a dynamic call is past its table, whose last id is 1"
    assert [(f["kind"], f["message"], f["sides"][0]["thread"][0], f["count"]) for f in found] == (
        [("out-of-bounds", message, first, count)] if count else []
    )


SPIN = "loop ^again\ncontinue ^again\nend"
PATIENT = ["--timeout", 0.2, "--max-steps", 2**32 - 1]


def test_findings_come_before_a_time_out(tmp_path):
    shader = ir_shader(tmp_path, f"buf_store %out, 0, 0, %id\n{SPIN}")
    done = run("check", *PATIENT, PIPELINE, shader, status=1)
    assert "[data-race]" in done.stdout and "time-out" in done.stderr
    assert [f["kind"] for f in findings(*PATIENT, PIPELINE, shader, status=1)] == ["data-race"]


def test_a_time_out_without_findings_is_not_called_clean(tmp_path):
    done = run("check", *PATIENT, PIPELINE, ir_shader(tmp_path, SPIN), status=1)
    assert done.stdout == "" and "time-out" in done.stderr


def test_findings_come_before_a_fault(tmp_path):
    shader = ir_shader(tmp_path, "buf_store %out, 0, 0, %id\ncall @deep")
    shader.write_text(shader.read_text() + "function @deep() keep_call {\n  call @deep\n}\n")
    done = run("check", PIPELINE, shader, status=1)
    assert "[data-race]" in done.stdout and "calls nest more than" in done.stderr


# ---- The benchmarks, at a reduced size ----

BENCHMARKS = TESTS.parent / "bench/shaders"


def small_benchmark(tmp_path, name):
    """The benchmark's own pipeline file with two groups on an axis, small parameters and arbitrary inputs."""
    parameters = {"matmul": [32, 32, 32], "histogram": [4000], "scan": []}[name]
    text = (BENCHMARKS / name / "pipeline.yaml").read_text()
    text = re.sub(r"GroupCount: \[\d+, (\d+)", lambda m: f"GroupCount: [2, {min(int(m[1]), 2)}", text)
    (tmp_path / "pipeline.yaml").write_text(re.sub(r"FillSize: \d{5,}", "FillSize: 16384", text).split("Results:")[0])
    for file in re.findall(r"File: (\S+)", text):
        words = parameters if file == "params.bin" else [0x3F000000 + i * 2654435761 % 2**23 for i in range(4096)]
        (tmp_path / file).write_bytes(struct.pack(f"{len(words)}I", *words))
    return tmp_path / "pipeline.yaml"


@pytest.mark.parametrize("name", ["matmul", "scan", "histogram"])
def test_each_barrier_of_a_benchmark_is_needed(tmp_path, name):
    pipeline, shader = small_benchmark(tmp_path, name), BENCHMARKS / name / "shader.dxil"
    assert findings(pipeline, shader) == []
    for which in (0, 1):
        assert "data-race" in {f["kind"] for f in findings(pipeline, without_barrier(tmp_path, shader, which))}


def test_every_kind_of_finding_has_a_faulty_shader():
    log = json.loads(run("check", "--sarif", *files_of("sound_append")).stdout)
    marked = {kind for name in FAULTY for kind, _ in marked_lines(name)}
    marked |= {kind for path in FOLDER.glob("draws/*.hlsl") for kind in re.findall(r"// <- (\S+)", path.read_text())}
    marked.add("node-output")  # results/test_work_graphs.py has its shaders
    assert marked == {rule["id"] for rule in log["runs"][0]["tool"]["driver"]["rules"]}
