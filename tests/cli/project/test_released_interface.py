"""Every fact in tests/released/*/facts.txt must still hold. docs/contributing/testing.md says what they are."""

import runpy
import subprocess
import sys

import pytest
from conftest import COMMAND, ROOT, TESTS

RELEASED = TESTS / "released"
breaks = runpy.run_path(RELEASED / "compare.py")["breaks"]
header_facts = runpy.run_path(RELEASED / "headers.py")["facts"]


@pytest.fixture(scope="module")
def today():
    command = [sys.executable, "-B", RELEASED / "facts.py", ROOT, COMMAND.parent]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("facts", sorted(RELEASED.glob("*/facts.txt")), ids=lambda path: path.parent.name)
def test_released_facts_hold(facts, today):
    found = breaks(facts.read_text(), today)
    assert not found, "\n".join(found)


def test_the_spellings_use_all_of_the_tables(today):
    """So that the next release's facts have them."""
    text = (RELEASED / "inputs/spellings.rfir").read_text()
    words = set(text.replace("=", " ").replace("|", " ").split())
    keys = [line.split()[1] for line in today.splitlines() if " " in line]
    needed = set()
    for prefix in "RF_OP_", "RF_SV_", "rf_attrs.":
        needed |= {key.removeprefix(prefix) for key in keys if key.startswith(prefix)}
    needed |= {line.split()[1].partition(".")[2] for line in today.splitlines() if line.startswith("attribute ")}
    assert needed - words == {"nop", "result", "param", "struct_size"}  # text has no need to spell these


# ---- The comparison itself, on a small copy of the headers ----

SAMPLE = {
    "base.h": """
        #include <stdint.h>
        typedef uint32_t rf_val;
        #define RF_HEAP 7
    """,
    "device.h": """
        #include "base.h"
        typedef enum rf_mode { RF_FIRST, RF_SECOND, RF_MODE_COUNT } rf_mode;
        typedef struct rf_desc { uint32_t struct_size; const char *name; uint32_t last; } rf_desc;
        typedef struct rf_item { uint32_t low, high; } rf_item;
        int rf_open(const rf_desc *desc, rf_mode mode);
    """,
    "ir/builders.h": "",
    "ir/intrinsics.def": "RF_INTRINSIC(load, 2, (ref, offset), READS)",
    "ir/stages.def": "",
    "ir/sysvals.def": "RF_SYSVAL(lane, I32, 1, false)",
    "ir/attrs.def": 'RF_ATTR(axis, "x y") RF_ATTR(memory, "shared|device")',
}
OPEN = "int rf_open(const rf_desc *desc, rf_mode mode);"


def sample_facts(folder, old="", new=""):
    assert any(old in text for text in SAMPLE.values())
    (folder / "refract/ir").mkdir(parents=True)
    for name, text in SAMPLE.items():
        (folder / "refract" / name).write_text(f"#pragma once\n{text.replace(old, new)}\n")
    return "\n".join(header_facts(folder))


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return sample_facts(tmp_path_factory.mktemp("sample"))


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("rf_open", "rf_start", "function rf_open: is gone"),
        ("const rf_desc *desc", "rf_desc *desc", "function rf_open: was int (rf_desc const *, rf_mode), is int (rf_d"),
        ("uint32_t rf_val", "uint64_t rf_val", "typedef rf_val: was uint32_t, is uint64_t"),
        ("low, high", "high, low", "field rf_item.low: was uint32_t at 0, is uint32_t at 4"),
        ("uint32_t last", "float last", "field rf_desc.last: was uint32_t at 16, is float at 16"),
        ("low, high", "low, high, more", "size rf_item: was 8, is 12"),
        ("last;", "last, more;", "field rf_desc.more: is new at 20, inside the released 24 bytes"),
        ("RF_SECOND", "RF_NEW, RF_SECOND", "enumerator RF_SECOND: was 1, is 2"),
        ("RF_HEAP 7", "RF_HEAP 8", "macro RF_HEAP: was 7, is 8"),
        ('#include "base.h"', "#include <stdint.h>", "includes device.h base.h: is gone"),
        ("(ref, offset)", "(offset, ref)", "operands load: was (ref, offset), is (offset, ref)"),
        ("I32, 1", "F32, 1", "sysval lane: was 1 I32, is 1 F32"),
        ("x y", "y x", "attribute axis.x: was 0, is 1"),
        ("shared|device", "shared|image|device", "attribute memory.device: was 2, is 4"),
    ],
)
def test_a_change_is_found(sample, tmp_path, old, new, expected):
    assert expected in "\n".join(breaks(sample, sample_facts(tmp_path, old, new)))


@pytest.mark.parametrize(
    "old, new",
    [
        (OPEN, f"{OPEN} typedef struct rf_new {{ int x; }} rf_new; void rf_close(rf_new *it);"),
        ("*desc", "*description"),
        ("last;", "last; void *more;"),
        ("RF_SECOND", "RF_SECOND, RF_THIRD"),
        ("x y", "x y z"),
        ("READS", "READS | BUFFER, 0"),
    ],
)
def test_an_addition_passes(sample, tmp_path, old, new):
    assert breaks(sample, sample_facts(tmp_path, old, new)) == []


def test_a_declaration_may_move_only_to_an_included_header():
    moved = "declares root.h rf_load\n"
    assert breaks("declares spirv.h rf_load", moved + "includes spirv.h root.h") == []
    assert breaks("declares spirv.h rf_load", moved + "includes root.h spirv.h") == [
        "declares spirv.h rf_load: is gone"
    ]


def test_a_python_function_may_need_fewer_arguments_but_not_more():
    assert breaks("python load required <= 2", "python load required <= 1") == []
    assert breaks("python load required <= 2", "python load required <= 3") == ["python load required: was 2, is 3"]
