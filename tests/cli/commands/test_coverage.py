"""--coverage, and coverage from Python."""

import collections
import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import TESTS, need_dxc
from package import rf

FOLDER = TESTS / "shaders/coverage"
BRANCHES = [FOLDER / "pipeline.yaml", FOLDER / "branches.dxil"]


def read_lcov(path):
    """By the source's name and the tag, the fields of each line."""
    records = {}
    for tag, fields in re.findall(r"^(#?[A-Z]+):(.*)$", path.read_text(), re.M):
        if tag == "SF":
            assert os.path.basename(fields) not in records
            record = records[os.path.basename(fields)] = collections.defaultdict(list)
        if tag != "TN":
            record[tag].append(fields.split(","))
    return records


def lines_of(record):
    return {int(line): int(count) for line, count in record["DA"]}


def arms_of(record):
    arms = collections.defaultdict(list)
    for line, _, _, count in record["BRDA"]:
        arms[int(line)].append(count)
    return arms


def check_annotations(path, runs=1):
    records = read_lcov(path)
    assert set(records) == {"branches.hlsl", "helpers.hlsli"}
    for name, record in records.items():
        matches = (re.search(r"// (\d+)(?:: (.*))?$", line) for line in (FOLDER / name).read_text().split("\n"))
        notes = {number: match for number, match in enumerate(matches, 1) if match}
        assert lines_of(record) == {number: runs * int(note[1]) for number, note in notes.items()}
        arms = {number: note[2].split() for number, note in notes.items() if note[2]}
        assert arms_of(record) == {n: [c if c == "-" else str(runs * int(c)) for c in arms[n]] for n in arms}
        assert record["LF"] == [[str(len(notes))]]
        assert record["LH"] == [[str(sum(note[1] != "0" for note in notes.values()))]]
    calls = {name: int(count) for record in records.values() for count, name in record["FNDA"]}
    assert calls == {"main": 16 * runs, "split": 16 * runs, "twice@2": 88 * runs, "twice@9": 0}
    return records


@pytest.mark.parametrize(("command", "wave_size"), [("run", 4), ("run", 8), ("run", 128), ("check", None)])
def test_the_counts_are_exact(refract, tmp_path, command, wave_size):
    refract(command, *BRANCHES, "--coverage", "c.info", *(["--wave-size", wave_size] if wave_size else []))
    records = check_annotations(tmp_path / "c.info")
    assert records["branches.hlsl"]["SF"] == [[str(FOLDER / "branches.hlsl")]]
    assert records["branches.hlsl"]["FN"] == [["7", "main"]]


def test_the_share_of_active_lanes(refract, tmp_path):
    refract("run", *BRANCHES, "--coverage", "c.info", "--wave-size", 8)
    lanes = {int(line): rest for line, *rest in read_lcov(tmp_path / "c.info")["branches.hlsl"]["#LANES"]}
    assert (lanes[9], lanes[11], lanes[16]) == (["16", "16", "100%"], ["4", "8", "50%"], ["12", "16", "75%"])
    assert lanes[21] == ["84", str(8 * (7 + 7)), "75%"]  # each wave has a thread that goes round seven times
    assert 14 not in lanes


def test_runs_at_the_same_time_add_up(refract, tmp_path):
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda _: refract("run", *BRANCHES, "--coverage", "c.info"), range(12)))
    assert ["9", str(12 * 16), str(12 * 32), "50%"] in check_annotations(tmp_path / "c.info", 12)["branches.hlsl"][
        "#LANES"
    ]
    assert os.listdir(tmp_path) == ["c.info"]


def test_other_records_links_and_line_ends(refract, tmp_path):
    other = "TN:unit\nSF:/src/main.c\nFN:1,9,main\nDA:3,1,checksum\nend_of_record\n"
    refract("run", *BRANCHES, "--coverage", "real.info")
    real = tmp_path / "real.info"
    real.write_bytes(b"\xef\xbb\xbf" + (other + real.read_text()).replace("\n", "\r\n").encode())
    real.chmod(0o640)
    (tmp_path / "link.info").symlink_to(real)
    refract("run", *BRANCHES, "--coverage", "link.info")
    assert real.read_text().startswith(other) and real.stat().st_mode & 0o777 == 0o640
    real.write_text(real.read_text().removeprefix(other))
    check_annotations(real, 2)


def test_the_counts_of_an_older_text_are_dropped(refract, tmp_path):
    path = tmp_path / "c.info"
    refract("run", *BRANCHES, "--coverage", path)
    path.write_text(re.sub("#TEXT:.*", "#TEXT:1\nDA:99,5", path.read_text()))
    refract("run", *BRANCHES, "--coverage", path)
    check_annotations(path)


def genhtml(path):
    if not shutil.which("genhtml"):
        (pytest.fail if os.environ.get("REFRACT_REQUIRE_TOOLS") == "1" else pytest.skip)("there is no genhtml")
    command = ["genhtml", "--branch-coverage", path, "-o", path.parent / "html"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def test_genhtml_renders_it(refract, tmp_path):
    refract("run", *BRANCHES, "--coverage", "c.info")
    summary = genhtml(tmp_path / "c.info")
    assert re.findall(r"\((\d+ of \d+ \w+)\)", summary) == ["29 of 32 lines", "3 of 4 functions", "16 of 19 branches"]
    (page,) = tmp_path.glob("html/**/branches.hlsl.gcov.html")
    assert re.search(r'lineCov">\s+84 :\s+v \+= twice', page.read_text())


def test_a_source_that_has_changed_or_gone_is_copied(refract, tmp_path):
    shutil.copy(FOLDER / "branches.dxil", tmp_path)
    (tmp_path / "branches.hlsl").write_text("something else")
    for _ in range(2):
        refract("run", BRANCHES[0], "branches.dxil", "--coverage", "c.info")
    copies = {path.name[9:]: path for path in (tmp_path / "c.info.sources").iterdir()}
    assert {name: path.read_text() for name, path in copies.items()} == {
        name: (FOLDER / name).read_text() for name in ("branches.hlsl", "helpers.hlsli")
    }
    assert lines_of(read_lcov(tmp_path / "c.info")[copies["branches.hlsl"].name])[9] == 32
    genhtml(tmp_path / "c.info")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("int main() {}\n", "line 1: this is not LCOV"),
        ("#define A 1\n", "no record of LCOV"),
        ("SF:a\nDA:1,1\n", "has no end"),
        ("\0", "not text"),
        (f"SF:{FOLDER}/branches.hlsl\nDA:1,-4\nend_of_record\n", "line 2: a number is missing"),
    ],
)
def test_another_kind_of_file_is_left_alone(refract, tmp_path, text, message):
    (tmp_path / "c.info").write_text(text)
    assert message in refract("run", *BRANCHES, "--coverage", "c.info", status=2).stderr
    assert (tmp_path / "c.info").read_text() == text and os.listdir(tmp_path) == ["c.info"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--coverage", "c.info", "--device", "cpu"], "needs the ref device"),
        (["--coverage", "c.info", "-o", "c.info"], "the same file"),
        (["--coverage", BRANCHES[0]], "would overwrite the input"),
        (["--coverage", "-"], "needs a file"),
        (["--coverage", "."], "must be a plain one"),
        (["--coverage", "absent/c.info"], "absent/c.info: error: cannot open it"),
    ],
)
def test_bad_options(refract, tmp_path, options, message):
    assert message in refract("run", *BRANCHES, *options, status=2).stderr
    assert not os.listdir(tmp_path)


def test_a_shader_without_lines(refract, tmp_path):
    case = TESTS / "cases/rays/rays_procedural"
    done = refract("run", case / "pipeline.yaml", case / "shader.dxil", "--coverage", "c.info", status=2)
    assert "has no source lines to count; compile it with -Od -Zi" in done.stderr and not os.listdir(tmp_path)


def test_from_python(tmp_path):
    coverage, shader = rf.Coverage(), rf.load(BRANCHES[1])
    shader.dispatch(1, {"Out": np.zeros(16, "u4")}, device=coverage, wave_size=16)
    shader.check(1, {"Out": np.zeros(16, "u4")}, device=coverage, wave_size=16)
    assert rf.Line(str(FOLDER / "branches.hlsl"), 11, 8, 0.25) in coverage.lines()
    coverage.save(tmp_path / "c.info")
    check_annotations(tmp_path / "c.info", 2)


def test_leaving_an_unrolled_loop_is_no_new_call(tmp_path):
    coverage, numbers = rf.Coverage(), np.uint32([1, 2, 3, 0, 0, 0, 0])
    rf.load(FOLDER / "unrolled.dxil").dispatch(1, {"Numbers": numbers}, device=coverage)
    coverage.save(tmp_path / "c.info")
    record = read_lcov(tmp_path / "c.info")["unrolled.hlsl"]
    assert record["FNDA"] == [["3", "first_above"], ["1", "main"]]
    assert (lines_of(record)[7], lines_of(record)[9]) == (1 + 2 + 3, 3)


# ---- With a real DXC ----


def test_hlsl_is_compiled_without_optimisation(refract, tmp_path):
    need_dxc()
    refract("run", BRANCHES[0], FOLDER / "branches.hlsl", "--coverage", "c.info")
    coverage = rf.Coverage()
    rf.load(FOLDER / "branches.hlsl").dispatch(1, {"Out": np.zeros(16, "u4")}, device=coverage)
    coverage.save(tmp_path / "c.info")
    check_annotations(tmp_path / "c.info", 2)


def test_calls_of_functions_count_only_their_own_file():
    need_dxc()
    coverage = rf.Coverage()
    rf.functions(FOLDER / "helpers.hlsli").twice(np.arange(10, dtype="u4"), device=coverage)
    assert [(line.line, line.count) for line in coverage.lines()] == [(4, 10), (5, 4), (6, 6)]


def test_ray_shaders(refract, tmp_path):
    need_dxc()
    case = TESTS / "cases/rays/rays_procedural"
    refract("run", case / "pipeline.yaml", case / "shader.hlsl", "--coverage", "c.info")
    calls = {name: int(count) for count, name in read_lcov(tmp_path / "c.info")["shader.hlsl"]["FNDA"]}
    # The last ray skips boxes. Any-hit runs 1, 2, 2, 0, 1, 1 and 1 times; two rays miss.
    assert calls == {"generate": 8, "sphere": 7, "filter": 8, "shade": 6, "sky": 2}


def test_a_draw_counts_vertices_and_pixels_but_no_helpers():
    need_dxc()
    source = """float4 vertex(uint i : SV_VertexID) : SV_Position {
        return float4(i == 2 ? 3 : -1, i == 1 ? 3 : -1, 0, 1);
    }
    float4 pixel(float4 at : SV_Position) : SV_Target {
        float slope = ddx(at.x);
        if (at.x < 1)
            return 0;
        return slope;
    }"""
    stages = [rf.load(source=source, entry=name, profile=f"{name[0]}s_6_0") for name in ("vertex", "pixel")]
    coverage = rf.Coverage()
    rf.GraphicsPipeline(*stages).draw(targets=np.zeros((3, 5, 4), "f4"), count=3, device=coverage, wave_size=4)
    lines = {line.line: line for line in coverage.lines()}
    assert [lines[number].count for number in (2, 5, 7, 8)] == [3, 15, 3, 12]
    assert lines[5].active == 15 / 24  # six quads


class Program:
    """Random nests of branches, loops and calls, as HLSL and as Python that counts the same lines."""

    def __init__(self, seed):
        self.random, self.hlsl, self.python = random.Random(seed), [], []
        for index in range(3):
            self.callable = index
            self.hlsl.append(f"uint f{index}(uint x) {{")
            self.python.append(f"def f{index}(x):")
            self.block(1, in_loop=False)
            self.line(1, "return x;", "return x")
            self.hlsl.append("}")

    def line(self, depth, hlsl, python):
        self.hlsl.append(hlsl)
        self.python += [" " * depth + f"counts[{len(self.hlsl)}] += 1", " " * depth + python]

    def block(self, depth, in_loop):
        for _ in range(self.random.randint(1, 3)):
            self.statement(depth, in_loop)

    def statement(self, depth, in_loop):
        number, pick = self.random.randint(2, 5), self.random.random() * (1 if depth < 4 else 0.4)
        if pick < 0.2 and self.callable:
            call = f"f{self.random.randrange(self.callable)}(x + {number})"
            self.line(depth, f"x = {call} % 997;", f"x = {call} % 997")
        elif pick < 0.4:
            self.line(depth, f"x = (x * 7 + {number}) % 1009;", f"x = (x * 7 + {number}) % 1009")
        elif pick < 0.55:
            leave = f"return x + {10 + len(self.hlsl)}"
            jump = self.random.choice([leave, "break", "continue"] if in_loop else [leave])
            self.line(depth, f"if (x % {number} == 1)", f"if x % {number} == 1:")
            self.line(depth + 1, f"{jump};", jump)
            self.line(depth, "x += 1;", "x += 1")  # or DXC would drop a jump that changes nothing
        elif pick < 0.8:
            self.line(depth, f"if (x % {number}) {{", f"if x % {number}:")
            self.block(depth + 1, in_loop)
            self.hlsl.append("} else {")
            self.python.append(" " * depth + "else:")
            self.block(depth + 1, in_loop)
            self.hlsl.append("}")
        else:
            self.hlsl.append(
                f"for (uint i{len(self.hlsl)} = x % {number}; i{len(self.hlsl)} > 0; i{len(self.hlsl)}--) {{"
            )
            self.python.append(" " * depth + f"for _ in header({len(self.hlsl)}, x % {number}):")
            self.block(depth + 1, in_loop=True)
            self.hlsl.append("}")

    def count(self, inputs):
        counts = collections.Counter()

        def header(line, times):
            for _ in range(times):
                counts[line] += 1
                yield
            counts[line] += 1

        names = {"counts": counts, "header": header}
        exec("\n".join(self.python), names)
        return [names["f2"](x) for x in inputs], counts


@pytest.mark.parametrize("seed", range(int(os.environ.get("REFRACT_TEST_TRIALS", 8))))
def test_random_programs_count_as_python_does(seed):
    need_dxc()
    program, coverage = Program(seed), rf.Coverage()
    results, counts = program.count(range(70))
    assert rf.functions(source="\n".join(program.hlsl)).f2(range(70), device=coverage).tolist() == results
    found = {line.line: line.count for line in coverage.lines()}
    assert found == {line: counts[line] for line in found}
    assert {program.hlsl[line - 1] for line in counts if line not in found} <= {"break;"}  # DXC may leave no trace
