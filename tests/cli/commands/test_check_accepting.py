"""refract check in a team's CI: suppressions, the baseline, causes, and what a race says of its values."""

import json

import pytest
from conftest import TESTS, run

CHECK = TESTS / "shaders/check"
PIPELINE, SHADER = CHECK / "pipeline.yaml", CHECK / "accept/shader.dxil"
EDITED, WORSE = CHECK / "accept/edited/shader.dxil", CHECK / "accept/edited/worse.dxil"
RACE_1, RACE_2, MISALIGNED = ("data-race", 10), ("data-race", 11), ("misaligned", 12)

# Version 1 of the format, which every later release must read.
BASELINE = """refract-baseline 1
data-race error | Tile | shader.hlsl: Out[id] = Tile[local ^ 1]; | shader.hlsl: Tile[local] = In[id];
data-race error | Tile | shader.hlsl: Tile[local] = In[id]; | shader.hlsl: Values[id] = Tile[local ^ 2];
misaligned error | Bytes | shader.hlsl: Bytes.Store(4 * id + 2, 1);
"""


def report(*args, shader=SHADER, status=None):
    return json.loads(run("check", "--json", *args, PIPELINE, shader, status=status).stdout)


def places(findings):
    return sorted((f["kind"], f["sides"][0]["line"]) for f in findings)


@pytest.fixture
def saved(tmp_path):
    def save(contents):
        (tmp_path / "file.txt").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / "file.txt"

    return save


def as_people_save(text):
    yield text.rstrip("\n")
    yield text.replace("\n", "\r\n").encode("utf-8-sig")
    yield text.replace("\n", "\r\n").encode("utf-16")
    yield text.replace("\n", "\r")
    yield text.replace(" ", "\u00a0")
    yield "# r\xe9sum\xe9\n\n".encode("cp1252") + text.replace(" ", "\t").replace("\n", " \n\n  ").encode()


# ---- Comments ----


def test_a_comment_suppresses_its_line_or_the_next_statement():
    lines = (CHECK / "accept/comments.hlsl").read_text().splitlines()

    def at(kind, text):
        (number,) = (i for i, line in enumerate(lines, 1) if text in line)
        return kind, number

    found = report(shader=CHECK / "accept/comments.dxil", status=1)
    assert places(found["findings"]) == [
        at("data-race", "^ 8]"),  # in one sum with a suppressed read
        at("data-race", "^ 16]"),
        at("data-race", "^ 9]"),
        at("unused-suppression", ": uninitialized"),
        at("unused-suppression", ": race"),
    ]
    assert "there is no kind of finding 'race'" in found["findings"][-1]["message"]
    reads = ["+ 3]", *(f"^ {i}]" for i in range(1, 8))]
    accepted = {at("data-race", text) for text in reads} | {at("out-of-bounds", "+ 3]")}
    assert set(places(found["accepted"])) == accepted
    assert found["accepted"][0]["accepted_by"].endswith(f"comments.hlsl:{at('', '^ 1]')[1]}")


# ---- The file ----


@pytest.mark.parametrize(
    "line, left",
    [
        ("* *", []),
        ("data-race shader.hlsl", [MISALIGNED]),
        ("misaligned, data_race *.HLSL # why", []),
        ("data-race shader.hlsl:10", [RACE_2, MISALIGNED]),
        ("[data-race] shader.hlsl:11:18:", [RACE_1, MISALIGNED]),
        ("data-race shader.hlsl:9", [MISALIGNED]),  # the other side of both
        ("* ./shader.hlsl:11-12", [RACE_1]),
        (r'* "C:\my shaders\shader.hlsl:12"', [RACE_1, RACE_2]),
        ("* * T*e", [MISALIGNED]),
        ("* * Bytes", [RACE_1, RACE_2]),
    ],
)
def test_a_suppression_matches(saved, line, left):
    found = report("--suppressions", saved(line), status=1 if left else 0)
    assert places(found["findings"]) == left and len(found["accepted"]) == 3 - len(left)


@pytest.mark.parametrize("line", ["* ader.hlsl", "* shader.hlsl:13", "* * Til", "wave-size *", "* other/*"])
def test_an_unused_suppression_is_a_note(saved, line):
    found = report("--suppressions", saved(f"# first\n{line}\n* *\n"), status=0)
    assert places(found["findings"]) == [("unused-suppression", 2)] and found["findings"][0]["severity"] == "note"


def test_files_are_read_as_people_save_them(saved):
    for contents in as_people_save("data-race shader.hlsl Tile\nmisaligned shader.hlsl:12\n"):
        assert report("--suppressions", saved(contents), status=0)["findings"] == []
    for contents in as_people_save(BASELINE):
        assert report("--baseline", saved(contents), status=0)["findings"] == []


@pytest.mark.parametrize(
    "option, contents, cause",
    [
        ("--suppressions", "\nrace a.hlsl", "file.txt:2: there is no kind of finding 'race'"),
        ("--suppressions", "data-race # why", "file.txt:1: the kind must be followed"),
        ("--suppressions", "data-race a.hlsl:9-3", "is not FILE, FILE:LINE"),
        ("--suppressions", "data-race a.hlsl:x", "is not FILE, FILE:LINE"),
        ("--suppressions", "data-race a.hlsl it is fine", "put # before a reason"),
        ("--suppressions", 'data-race "a.hlsl', "is not closed"),
        ("--suppressions", BASELINE, "this is a baseline"),
        ("--suppressions", "* *".encode("utf-16-le"), "not text"),
        ("--baseline", "data-race a.hlsl", "this is not a baseline"),
        ("--baseline", "refract-baseline 2\n", "reads only version 1"),
        ("--baseline", BASELINE + "<<<<<<< ours\n", "file.txt:5: a merge has left a conflict"),
        ("--baseline", BASELINE + "data-race err", "cut short"),
    ],
)
def test_a_bad_file_is_named(saved, option, contents, cause):
    done = run("check", option, saved(contents), PIPELINE, SHADER, status=None)
    assert done.returncode and cause in done.stderr and not done.stdout


def test_a_suppressed_race_hides_no_other_finding(tmp_path, saved):
    shader = tmp_path / "shader.rfir"
    shader.write_text(
        "refract-ir 1\nbinding @Out class=uav kind=structured_buffer stride=4\nentry @main stage=compute group_size=2\n"
        "function @main() {\n%id = sysval thread_id\n%lanes = sysval wave_size\n%out = handle @Out, 0\n"
        "buf_store %out, 100, 0, %id\nbuf_store %out, %id, 0, %lanes\n}\n"
    )
    found = report("--suppressions", saved("data-race shader.rfir"), shader=shader, status=1)
    assert [f["kind"] for f in found["findings"]] == ["wave-size"]


# ---- The baseline ----


def test_a_baseline_is_written_without_what_is_suppressed(tmp_path, saved):
    baseline = tmp_path / "known"
    assert "--update-baseline makes one" in run("check", "--baseline", baseline, PIPELINE, SHADER, status=2).stderr
    run("check", "--baseline", baseline, "--update-baseline", PIPELINE, SHADER)
    assert baseline.read_text() == BASELINE
    done = run(
        "check", "--baseline", baseline, "--update-baseline", "--suppressions", saved("* * Bytes"), PIPELINE, SHADER
    )
    assert baseline.read_text().splitlines() == BASELINE.splitlines()[:3] and "is gone" not in done.stdout


def test_a_baseline_survives_edits_but_accepts_nothing_new(saved):
    assert report("--baseline", saved(BASELINE), shader=EDITED, status=0)["findings"] == []
    (new,) = report("--baseline", saved(BASELINE), shader=WORSE, status=1)["findings"]
    assert new["sides"][0]["source"].strip() == "Out[id] = Tile[local ^ 1];"


def test_a_finding_that_is_gone_from_the_baseline_is_a_note(saved):
    twice = BASELINE + BASELINE.splitlines()[1]
    assert places(report("--baseline", saved(twice), status=0)["findings"]) == [("unused-suppression", 5)]


def test_a_baseline_needs_no_debug_info(tmp_path):
    shader, args = tmp_path / "shader.rfir", ["--baseline", tmp_path / "known", PIPELINE]
    run("compile", "-t", "ir", SHADER, "-o", shader)
    run("check", "--update-baseline", *args, shader)
    run("compile", "-t", "ir", EDITED, "-o", shader)
    assert run("check", *args, shader).stdout == "0 errors, 0 notes; 3 more accepted\n"


def test_an_update_overwrites_no_other_file(saved):
    notes = saved("my notes\n")
    run("check", "--baseline", notes, "--update-baseline", PIPELINE, SHADER, status=None)
    assert notes.read_text() == "my notes\n"


def test_a_report_does_not_overwrite_the_baseline(saved):
    baseline = saved(BASELINE)
    run("check", "--baseline", baseline, "-o", baseline, PIPELINE, SHADER, status=2)
    assert baseline.read_text() == BASELINE


# ---- What a report says ----


def test_findings_with_one_cause_are_grouped():
    assert [f["cause"] for f in report()["findings"]] == [0, 0, 2]
    text = run("check", PIPELINE, SHADER, status=1).stdout
    assert text.count(": error: ") == 2 and text.count("\n  also at ") == 1
    assert text.endswith("3 errors, 0 notes, from 2 causes\n")


def test_a_race_says_whether_its_values_differed(tmp_path):
    assert report()["findings"][0]["values_differ"] is True
    zeros = tmp_path / "zeros.yaml"
    before, rest = PIPELINE.read_text().split("Data: [", 1)
    zeros.write_text(before + "FillSize: 1024" + rest.split("]", 1)[1])
    text = run("check", zeros, SHADER, status=1).stdout
    assert "The two values were the same" in text and "differed" not in text


def test_a_race_is_told_by_a_read_whose_value_is_kept():
    (race,) = report(shader=CHECK / "race_kept_read.dxil")["findings"]
    assert [side["thread"][0] for side in race["sides"]] == [2 * 64 + 40, 2 * 64 + 17]
    assert race["use"]["source"].strip().startswith("Out[id] =")


@pytest.mark.parametrize("user, kinds", [(1_099_999, ["data-race"]), (1_100_032, [])])
def test_a_racing_read_is_judged_after_a_million_that_were_dropped(saved, user, kinds):
    pipeline = {
        "Shaders": [{"Stage": "Compute", "Entry": "main"}],
        "Buffers": [{"Name": "Out", "Format": "UInt32", "FillSize": 4}],
        "Passes": [{"Dispatch": "main", "Threads": 1_100_032, "Bind": {"User": user}}],
    }
    shader = CHECK / "accept/late_use.dxil"
    done = run("check", "--json", "--wave-size", 32, saved(json.dumps(pipeline)), shader, status=len(kinds))
    assert [finding["kind"] for finding in json.loads(done.stdout)["findings"]] == kinds


def test_a_missing_barrier_is_one_cause_of_a_race_and_of_an_unset_value():
    example = TESTS.parent / "examples/smooth"
    found = json.loads(run("check", "--json", example / "smooth.yaml", example / "smooth.dxil", status=1).stdout)
    assert [(f["kind"], f["cause"]) for f in found["findings"]] == [("data-race", 0), ("uninitialized", 0)]
