"""Work graphs from Python."""

import numpy as np
import pytest
from conftest import TESTS, need_device
from package import DEVICES, rf

START = np.dtype([("grid", "u2", 2), ("base", "u4")])


def graph(library, entry):
    return rf.WorkGraph(rf.load(TESTS / f"shaders/graphs/{library}.dxil"), entry)


def sums(records, scale):
    """What records.hlsl adds up."""
    out = [0] * 5
    for (width, height), base in records.tolist():
        for across, down, thread in np.ndindex(width, height, 8):
            x, y, copies = 4 * across + thread % 4, 2 * down + thread // 4, thread % 3
            number = base + 32 * y + x
            cell = (4 + copies) * (across + 1) + (copies == 2)
            fields = x + 3 * y + 10 * number + thread + 11 * (thread & 1) + cell + thread % 4 + 106
            out[copies - 1] += copies * (fields + 5 + copies) * (scale if copies == 1 else 1)
            out[2] += number + 2
            out[3 + thread % 2] += thread % 4 * (6 if thread % 2 else 1)
        out[4] += 12 * width * height
    return out


@pytest.mark.parametrize("device", [*DEVICES, "check"])
def test_records_of_every_type_reach_every_kind_of_node(device):
    records, out = np.array([((2, 3), 100), ((1, 1), 5), ((0, 4), 9)], START), np.zeros(5, np.uint32)
    if device == "check":
        assert graph("records", "start").check(records, {"Out": out, "Scale": 3}) == []
    else:
        need_device(device)
        graph("records", "start").dispatch(records, {"Out": out, "Scale": 3}, device=device)
    assert out.tolist() == sums(records, 3)


def test_records_may_be_empty_strided_or_none():
    out = np.zeros(1, np.uint32)
    graph("faults", "count").dispatch(7, {"Out": out}, device="ref")
    graph("faults", "tree").dispatch(np.uint32([3, 9, 1, 9])[::2], {"Out": out}, device="ref")
    graph("faults", "tree").dispatch(np.uint32([]), {"Out": out}, device="ref")
    assert out[0] == 7 + 15 + 3


def test_the_checker_finds_a_count_past_its_maximum():
    with pytest.raises(rf.CheckError) as caught:
        graph("faults", "twice").check(np.uint32([3]), {"Out": np.zeros(2, np.uint32)})
    assert [finding.kind for finding in caught.value.findings] == ["node-output"]


@pytest.mark.parametrize(
    ("entry", "records", "message"),
    [
        ("tree", np.array([3, 1], np.int64), "records of 4 bytes, but each row of this int64 array"),
        ("tree", 2, "an array of records of 4 bytes, not int"),
        ("count", np.uint32([1]), "takes empty records"),
        ("absent", 1, "no library has a node 'absent'"),
    ],
)
def test_wrong_records_are_named(entry, records, message):
    with pytest.raises(rf.Error, match=message):
        graph("faults", entry).dispatch(records, {"Out": np.zeros(2, np.uint32)}, device="ref")
