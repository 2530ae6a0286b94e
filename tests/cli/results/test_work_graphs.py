"""Work graphs, against NumPy."""

import numpy as np
import pytest
import yaml
from conftest import TESTS, need_device, run

DEVICES = ["cpu", "ref", "vulkan", "cuda-model", "hip-model"]


def execute(folder, library, entry, records, *flags, size=2, inputs=None, keys=None, command="run", status=0):
    buffers = {"Records": records} if records is not None else {}
    buffers |= inputs or {}
    file = {
        "Shaders": [{"Stage": "Node", "Entry": entry, "File": str(TESTS / f"shaders/graphs/{library}.dxil")}],
        "Buffers": [{"Name": name, "Format": "UInt32", "Data": np.ravel(v).tolist()} for name, v in buffers.items()]
        + [{"Name": "Out", "Format": "UInt32", "FillSize": 4 * size}],
        "Passes": [{"DispatchGraph": entry} | ({"Records": "Records"} if records is not None else {}) | (keys or {})],
    }
    (folder / "p.yaml").write_text(yaml.safe_dump(file))
    return run(command, "p.yaml", *flags, cwd=folder, status=status)


def results(folder, device, *args, **options):
    need_device(device)
    execute(folder, *args, "--device", device, "-r", "Out", "-o", "out.bin", **options)
    return np.fromfile(folder / "out.bin", "u4").tolist()


def disc():
    y, x = np.mgrid[:64, :64]
    return ((x - 22) ** 2 + (y - 19) ** 2 < 200).astype("u4")


def quadtree(square, levels):
    size = len(square)
    if not levels or square.min() == square.max():
        return np.full(square.shape, size * 100 + levels)
    return np.block([[quadtree(part, levels - 1) for part in np.hsplit(half, 2)] for half in np.vsplit(square, 2)])


VALUES = np.random.default_rng(17).integers(0, 1 << 20, 1200)
RANGES = [(0, 700), (700, 0), (700, 1), (701, 499)]
GRAPHS = {
    "split": (("subdivide", "split", [0, 0, 64]), {"size": 4096, "inputs": {"Picture": disc()}}),
    "scatter": (
        ("bins", "scatter", [(-(-count // 48) | count << 16, first) for first, count in RANGES]),
        {"size": 6, "inputs": {"Values": VALUES}},
    ),
    "total": (("bins", "total", [(3, 1000), (300, 0), (1, 7)]), {"inputs": {"Values": VALUES}}),
}


def results_of(folder, device, name):
    args, options = GRAPHS[name]
    return results(folder, device, *args, **options)


@pytest.mark.parametrize("device", DEVICES)
def test_a_picture_is_subdivided(tmp_path, device):
    assert results_of(tmp_path, device, "split") == quadtree(disc(), 4).ravel().tolist()


@pytest.mark.parametrize("device", DEVICES)
def test_values_are_binned_and_reduced(tmp_path, device):
    bins = VALUES % 5
    sums = [VALUES[bins == n].sum() if n != 2 else 0 for n in range(4)]
    groups = sum(-(-count // 48) for _, count in RANGES)
    lost = np.isin(bins, (2, 4)).sum() + 2 * groups
    assert results_of(tmp_path, device, "scatter") == [*sums, (VALUES[bins == 1] & 1).sum(), lost]


@pytest.mark.parametrize("device", DEVICES)
def test_the_last_group_sees_the_whole_sum(tmp_path, device):
    assert results_of(tmp_path, device, "total") == [1007 + VALUES[:12].sum() + VALUES.sum() + VALUES[:4].sum(), 3]


@pytest.mark.parametrize("name", GRAPHS)
def test_a_right_graph_has_no_findings(tmp_path, name):
    args, options = GRAPHS[name]
    done = execute(tmp_path, *args, command="check", **options)
    assert done.stdout == "0 errors, 0 notes\n"


def test_work_may_outgrow_a_launch(tmp_path):
    assert results(tmp_path, "cpu", "faults", "tree", [17]) == [2**18 - 1, 0]
    assert results(tmp_path, "cpu", "faults", "count", None, keys={"Count": 300_000}) == [300_000, 0]


def test_a_maximum_may_be_reached(tmp_path):
    assert results(tmp_path, "ref", "faults", "twice", [2, 0, 9], keys={"Count": 2}) == [2, 2]
    assert results(tmp_path, "ref", "faults", "wide", [4, 0]) == [4, 0]


FAULTS = [
    ("twice", [0, 3], "in node 'twice', output 1 gets more records than its MaxRecords of 3"),
    ("twice", [0xFFFFFFFF], "in node 'twice', output 1 gets more records than its MaxRecords of 3"),
    ("endless", None, "output 0 sends records to a node that is absent, or past its NodeMaxRecursionDepth"),
    ("wide", [5], "in node 'wide', a record's SV_DispatchGrid is above the NodeMaxDispatchGrid"),
]


@pytest.mark.parametrize("device", DEVICES)
def test_a_count_past_its_maximum_is_an_error(tmp_path, device):
    need_device(device)
    for entry, records, message in FAULTS:
        done = execute(tmp_path, "faults", entry, records, "--device", device, status=None)
        assert done.returncode > 0
        assert message in done.stderr


@pytest.mark.parametrize(("entry", "records", "message"), FAULTS)
def test_the_checker_finds_a_count_past_its_maximum(tmp_path, entry, records, message):
    done = execute(tmp_path, "faults", entry, records, command="check", status=1)
    assert "node-output" in done.stdout + done.stderr
    assert message in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("entry", "records", "keys", "message"),
    [
        ("dangling", None, {}, "has an output to nowhere[0], which no library has"),
        ("ping", None, {}, "node 'ping' is in a cycle"),
        ("misfit", None, {}, "node 'tree' takes records of 4 bytes, but those of 'misfit' have 8"),
        ("deep", None, {}, "a chain of more than 32 nodes"),
        ("tree", None, {}, "name their buffer with Records"),
        ("tree", [1], {"Count": 2}, "holds 1 records of 4 bytes, not 2"),
        ("count", [1], {}, "takes empty records"),
    ],
)
def test_a_wrong_graph_is_refused(tmp_path, entry, records, keys, message):
    done = execute(tmp_path, "faults", entry, records, "--device", "ref", keys=keys, status=None)
    assert done.returncode > 0
    assert message in done.stderr
