"""Minimum precision on each device, random races, and the checker's accepted findings, from Python."""

import struct

import numpy as np
import pytest
from conftest import TESTS, need_device
from package import DEVICES, rf

MIN_PRECISION = TESTS / "shaders/min_precision.dxil"
PAIRS = np.random.default_rng(16).uniform(-40, 40, (32, 2)).astype("f4")
PAIRS[:3] = [[-1e-4, 2], [300, 300], [1e6, 1e-6]]


def expected(real):
    with np.errstate(all="ignore"):
        a, b = PAIRS.astype(real).T
        sums, wide = np.zeros_like(a), PAIRS[:, 0] * PAIRS[:, 1]
        for i in range(32):
            sums[i + 1 :] += a[i + 1 :]
        fraction = np.minimum(a - np.floor(a), np.nextafter(real(1), real(0)))
        return np.stack([a, a * b, sums, fraction, wide, wide.astype(real)], 1).astype("f4")


@pytest.mark.parametrize("name", [*DEVICES, "hip-model"])
@pytest.mark.parametrize("bits, real", [(0, np.float32), (16, np.float16)])
def test_min16float_is_computed_in_the_devices_bits(name, bits, real):
    need_device(name)
    out = np.zeros((32, 6), "f4")
    bindings = {"In": PAIRS.ravel(), "Out": out.ravel()}
    rf.load(MIN_PRECISION).dispatch(1, bindings, device=rf.Device(name, min_precision=bits))
    np.testing.assert_array_equal(out, expected(real))


def test_the_checker_compares_the_two_and_leaves_the_devices_results():
    shader, out = rf.load(MIN_PRECISION), np.zeros((32, 6), "f4")
    bindings = {"In": PAIRS.ravel(), "Out": out.ravel()}
    with pytest.raises(rf.CheckError, match="is 90000 with min16float at 32 bits, but inf at 16"):
        shader.check(1, bindings)
    np.testing.assert_array_equal(out, expected(np.float32))
    assert shader.check(1, bindings, device=rf.Device("ref", min_precision=32)) == []


def test_other_widths_are_refused():
    with pytest.raises(rf.Error, match="min_precision is 16 or 32 bits, not 10"):
        rf.Device("ref", min_precision=10)
    with pytest.raises(rf.Error, match="min_precision is 16 or 32 bits, not 8"):
        rf.load(MIN_PRECISION).translate("spirv", min_precision=8)


def relaxed_opcodes(spirv):
    """Of the instructions with a type and a result, those that are decorated RelaxedPrecision."""
    words, at, instructions = struct.unpack(f"{len(spirv) // 4}I", spirv), 5, []
    while at < len(words):
        instructions.append((words[at] & 0xFFFF, *words[at + 1 : at + (words[at] >> 16)]))
        at += words[at] >> 16
    relaxed = {i[1] for i in instructions if i[0] == 71 and i[2] == 0}
    return [i[0] for i in instructions if i[0] in (129, 133) and i[2] in relaxed]


def test_spirv_relaxes_the_arithmetic_of_halves_alone():
    shader = rf.load(MIN_PRECISION)
    assert relaxed_opcodes(shader.translate("spirv")) == []
    assert sorted(relaxed_opcodes(shader.translate("spirv", relaxed_precision=True))) == [129, 133]  # FAdd, FMul


@pytest.mark.parametrize("seed", range(60))
def test_a_racing_read_is_an_error_exactly_if_it_is_kept(seed):
    """Between two barriers, each word has at most one writer and many readers. Few of those that race are kept."""
    rng = np.random.default_rng(seed)
    threads, steps, words = 48, 4, 8
    shape = (2, 2, threads, steps)  # groups, phases
    word, writes, keeps = rng.integers(0, words, shape), np.zeros(shape, bool), np.zeros(shape, bool)
    racing = set()
    for group, phase in np.ndindex(2, 2):
        writer = {w: (rng.integers(threads), rng.integers(steps)) for w in rng.choice(words, 3, replace=False)}
        for w, (thread, step) in writer.items():
            word[group, phase, thread, step], writes[group, phase, thread, step] = w, True
        at, written = word[group, phase], writes[group, phase]
        for thread, step in zip(*np.nonzero(~written), strict=True):
            races = (np.delete(written & (at == at[thread, step]), thread, 0)).any()
            repeated = (at[thread] == at[thread, step]).sum() > 1
            keeps[group, phase, thread, step] = not repeated and rng.random() < (0.003 if races else 0.5)
            if races and keeps[group, phase, thread, step]:
                racing.add(group * threads + thread)
    bindings = {"Plan": (word | writes << 8 | keeps << 9).astype("u4").ravel(), "Out": np.zeros(2 * threads, "u4")}
    try:
        found = rf.load(TESTS / "shaders/check/planned_accesses.dxil").check(2, bindings, wave_size=4 << seed % 6)
    except rf.CheckError as error:
        found = error.findings
    readers = {side.thread[0] for finding in found for side in finding.sides if side.action == "read"}
    assert bool(found) == bool(racing) and readers <= racing


def check_races(**options):
    bindings = {name: np.arange(256, dtype="u4") for name in ("In", "Out", "Values")} | {"Bytes": np.zeros(256, "u4")}
    return rf.load(TESTS / "shaders/check/accept/shader.dxil").check(4, bindings, **options)


def test_findings_have_causes_and_values():
    with pytest.raises(rf.CheckError) as caught:
        check_races()
    assert [(f.cause, f.values_differ) for f in caught.value.findings] == [(0, True), (0, True), (2, None)]
    assert str(caught.value).count("[data-race]") == 1


def test_suppressions_and_a_baseline(tmp_path):
    suppressions, baseline = tmp_path / "suppressions", tmp_path / "baseline"
    suppressions.write_text("misaligned shader.hlsl\nwave-size *\n")
    assert check_races(suppressions=suppressions, baseline=baseline, update_baseline=True) == []
    assert [line.split()[0] for line in baseline.read_text().splitlines()] == ["refract-baseline", *["data-race"] * 2]
    (unused,) = check_races(suppressions=suppressions, baseline=baseline)
    assert (unused.kind, unused.sides[0].line) == ("unused-suppression", 2)
    with pytest.raises(rf.CheckError, match="misaligned"):
        check_races(baseline=baseline)
