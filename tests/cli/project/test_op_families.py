"""Rows of the op and system-value tables are append-only, so a new one falls outside any range: code must ask flags."""

import re

import pytest
from conftest import ROOT

NAMED = r"\b(?:RF_(?:OP|SV)_\w+|RF_ALU_END|RF_\w+_OP_BASE|RF_INTRINSIC_BASE|IR_LOWERED_BASE)\b"
HELD = r"(?:(?:->|\.)op\b|\bsysval\b\)?)"
ORDER = r"\s(?:[<>]=?|\.\.\.)\s+"  # clang-format puts spaces around each
CAST = r"(?:\(\w+\))?"
TABLE_SIZE = r"(?:RF_COUNT\(|IR_OP_COUNT|RF_SYSVAL_COUNT)"
RANGE = re.compile(
    "|".join(
        [
            rf"{NAMED}(?:{ORDER}|\s[-+]\s)",
            rf"(?:{ORDER}|\s-\s+){CAST}{NAMED}",
            rf"{HELD}{ORDER}(?!\s|{TABLE_SIZE})",
            rf"{ORDER}{CAST}\w+(?:->|\.)op\b",
        ]
    )
)


def ranges(text):
    """The numbers of the lines that depend on the order of ops or of system values."""
    code = re.sub(r"/\*.*?\*/", lambda comment: "\n" * comment[0].count("\n"), text, flags=re.S)
    return sorted({code.count("\n", 0, found.start()) + 1 for found in RANGE.finditer(code)})


def test_no_source_orders_ops_or_system_values():
    files = sorted((ROOT / "src").rglob("*.[ch]"))
    assert files
    assert [f"{file.relative_to(ROOT)}:{line}" for file in files for line in ranges(file.read_text())] == []


@pytest.mark.parametrize(
    "code",
    [
        "return in->op >= RF_OP_wave_is_first;",
        "if (op <\n    RF_ALU_END)",
        "if (RF_OP_ieq <= op)",
        "if (what > (unsigned)RF_SV_hit_kind)",
        "return IR_ATTR(in, sysval) > last;",
        "return first <= in->op;",
        "if (op - RF_OP_udiv < 4)",
        "case RF_OP_buf_load ... RF_OP_buf_counter:",
    ],
)
def test_a_range_is_found(code):
    assert ranges(code) == [1]


@pytest.mark.parametrize(
    "code",
    [
        "return in->op == RF_OP_loop && count < 4;",
        "require(REQUEST_ATTR(r, sysval) < RF_SYSVAL_COUNT);",
        "if (in->op < RF_COUNT(handlers))",
        "/* not op < RF_ALU_END */",
    ],
)
def test_a_bound_of_a_table_is_no_range(code):
    assert ranges(code) == []
