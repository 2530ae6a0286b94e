"""refract check evaluates a file's Results, and reports those that fail in each of its forms."""

import json

import pytest
import yaml
from pipelines import PASSES, TWICE, pipeline, uints

WRONG = TWICE.replace("[2, 4, 6, 8]", "[2, 5, 6, 9]")
MESSAGE = "result 'Doubled' failed: 2 of the 4 elements of 'Numbers' differ from 'Want'"


@pytest.fixture
def check(refract, tmp_path):
    def run(file, *flags, status=1, shader=PASSES):
        (tmp_path / "p.yaml").write_text(file if isinstance(file, str) else yaml.safe_dump(file))
        return refract("check", "p.yaml", shader, *flags, status=status).stdout

    return run


def test_text(check):
    assert check(TWICE, status=0) == "0 errors, 0 notes\n"
    assert check(WRONG) == (
        f"p.yaml:15:5: error: {MESSAGE} [result]\n"
        "  Mismatch at element 1: expected=5, actual=4\n"
        "  Mismatch at element 3: expected=9, actual=8\n\n"
        "1 error, 0 notes\n"
    )


def test_json(check):
    report = json.loads(check(WRONG, "--json"))
    (found,) = report["findings"]
    assert report["errors"] == 1
    assert found.items() >= {"kind": "result", "message": MESSAGE, "count": 2, "file": "p.yaml", "line": 15}.items()


def test_sarif(check):
    (run,) = json.loads(check(WRONG, "--sarif"))["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "result"
    assert result["level"] == "error" and result["message"]["text"].startswith(MESSAGE)
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 15, "startColumn": 5}


@pytest.mark.parametrize(
    ("flags", "key"), [("-o a.json", "findings"), ("-o a.sarif", "runs"), ("--sarif -o a.json", "runs")]
)
def test_the_extension_chooses_the_form(check, tmp_path, flags, key):
    check(WRONG, *flags.split())
    assert key in json.loads((tmp_path / flags.split()[-1]).read_text())


@pytest.mark.parametrize("counter", [1, 2])
def test_counters(check, counter):
    rule = {"Result": "R", "Rule": "CounterExact", "Actual": "Kept", "Expected": counter}
    file = pipeline("keep_odd", {"Numbers": uints(5), "Kept": uints(0)}, Results=[rule])
    assert ("expected=2, actual=1" in check(file, status=counter - 1)) == (counter == 2)


def test_trying_other_wave_sizes_does_not_run_the_shader_again_on_its_results(check, tmp_path):
    (tmp_path / "s.rfir").write_text("""refract-ir 1
binding @Numbers class=uav kind=structured_buffer stride=4
entry @twice stage=compute group_size=1
function @twice() {
  %id:i32 = sysval thread_id
  %numbers = handle @Numbers, 0
  %x:i32 = buf_load %numbers, %id, 0
  %same = wave_read_first %x
  %sum = iadd %x, %same
  buf_store %numbers, %id, 0, %sum
}
""")
    assert check(TWICE, status=0, shader="s.rfir") == "0 errors, 0 notes\n"
