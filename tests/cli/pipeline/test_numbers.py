"""Numbers in pipeline files: how they are read, and that a saved file has the same bits. NumPy is the reference."""

import numpy as np
import pytest
import yaml
from conftest import TESTS, run
from pipelines import PASSES, TWICE, execute, pipeline, uints


def with_buffer(keys):
    return TWICE.replace("Buffers:\n", f"Buffers:\n  - {{ Name: Probe, {keys} }}\n")


def bytes_of(folder, keys):
    execute(folder, with_buffer(keys), "-r", "Probe", "-o", "probe.bin")
    return (folder / "probe.bin").read_bytes()


def test_a_leading_zero_is_not_octal(tmp_path):
    data = bytes_of(tmp_path, "Format: Int32, Data: [010, -025, 089, 0o10, 00]")
    assert np.frombuffer(data, "<i4").tolist() == [10, -25, 89, 8, 0]
    assert bytes_of(tmp_path, "Format: UInt8, FillSize: 010, FillValue: 011") == bytes([11] * 10)


@pytest.mark.parametrize("format", ["Float16", "R16_FLOAT"])
def test_halves_are_rounded_to_nearest(tmp_path, format):
    halves = np.arange(0x7BFF, step=13, dtype="<u2")
    midway = (halves.view("<f2").astype(float) + (halves + 1).view("<f2").astype(float)) / 2
    values = [1, 2, 0.3, -0.6, 0.9999, 65519, -0.0, 1e-9, np.inf, *midway, *np.nextafter(midway, 0), *-midway * 1.0001]
    data = bytes_of(tmp_path, f"Format: {format}, Data: [{', '.join(map(str, values))}]")
    assert data == np.array(values).astype("<f2").tobytes()


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("0x3C00", 0x3C00),
        ("0X7c00", 0x7C00),
        ("0x1.8p1", 0x4200),
        ("-.inf", 0xFC00),
        ("nan", 0x7E00),
        ("snan(0x1)", 0x7C01),
        ("1.00048828125000000000001", 0x3C01),  # as a double it is a tie, which would round down
        ("1.00146484374999999999999", 0x3C01),
    ],
)
def test_spellings_of_a_half(tmp_path, text, bits):
    assert bytes_of(tmp_path, f"Format: Float16, FillSize: 2, FillValue: {text}") == bits.to_bytes(2, "little")


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("Float16", "65520", "outside the range of a 16-bit float"),
        ("Float16", "0x10000", "outside the range 0 to 65535"),
        ("Float32", "-1e39", "outside the range of a 32-bit float"),
        ("Float32", "snan(0x0)", "needs a payload"),
        ("Float32", "nan(0x400000)", "outside the range"),
    ],
)
def test_numbers_that_do_not_fit(tmp_path, format, text, message):
    assert message in execute(tmp_path, with_buffer(f"Format: {format}, Data: [{text}]"), status=2).stderr


def awkward_floats(size):
    """Random bits, and of each sign: zero, denormals, the largest, infinity and NaNs."""
    dtype = np.dtype(f"<u{size}")
    infinity, quiet = (int(np.array(x, f"<f{size}").view(dtype)) for x in (np.inf, np.nan))
    special = np.array([0, 1, 3, infinity - 1, infinity, infinity + 1, quiet, quiet + 5], dtype)
    signed = special | dtype.type(1 << (size * 8 - 1))
    return special.tobytes() + signed.tobytes() + np.random.default_rng(size).bytes(size * 2000)


@pytest.mark.parametrize("size", [2, 4, 8])
def test_a_saved_pipeline_has_the_same_bits(refract, tmp_path, size):
    (tmp_path / "in.bin").write_bytes(awkward_floats(size))
    execute(tmp_path, with_buffer(f"Format: Float{size * 8}, File: in.bin"), "--quiet", "-o", "saved.yaml")
    refract("run", "saved.yaml", PASSES, "--device", "ref", "-r", "Probe", "-o", "again.bin", status=1)
    assert (tmp_path / "again.bin").read_bytes() == awkward_floats(size)


@pytest.mark.parametrize("size", [2, 4, 8])
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.npy"])
def test_a_written_array_has_the_same_bits(tmp_path, size, name):
    (tmp_path / "in.bin").write_bytes(awkward_floats(size))
    keys = f"Format: Float{size * 8}, Channels: 2"
    execute(tmp_path, with_buffer(f"{keys}, File: in.bin"), "-r", "Probe", "-o", name)
    assert bytes_of(tmp_path, f"{keys}, File: {name}") == awkward_floats(size)


def test_standard_output_has_six_digits_and_a_file_as_few_as_serve(tmp_path):
    file = with_buffer("Format: Float32, Data: [1234567, 0.1]")
    assert "[ 1.23457e+06, 0.1 ]" in execute(tmp_path, file).stdout
    execute(tmp_path, file, "-o", "saved.yaml")
    assert "[ 1234567, 0.1 ]" in (tmp_path / "saved.yaml").read_text()


def test_bytes_that_data_cannot_hold_are_not_dropped(tmp_path):
    done = execute(tmp_path, with_buffer("Format: UInt32, FillSize: 6"), "-o", "saved.yaml", status=2)
    assert "no whole count of UInt32" in done.stderr and not (tmp_path / "saved.yaml").exists()


def test_a_pipeline_saved_elsewhere_runs_there(tmp_path):
    file = pipeline("twice", {"Numbers": uints(1, 2), "Counts": uints(2, 1, 1)})
    file["DispatchParameters"] = {"Indirect": {"Buffer": "Counts"}}
    file["Shaders"][0]["File"] = "passes.dxil"
    (tmp_path / "passes.dxil").write_bytes(PASSES.read_bytes())
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(file))
    (tmp_path / "elsewhere").mkdir()
    run("run", "p.yaml", "--device", "ref", "-o", "elsewhere/p.yaml", cwd=tmp_path)
    assert "[ 4, 8 ]" in run("run", "elsewhere/p.yaml", "--device", "ref", cwd=tmp_path).stdout


@pytest.mark.parametrize("case", sorted((TESTS / "cases").rglob("shader.dxil")), ids=lambda path: path.parent.name)
def test_whatever_is_saved_is_read_again(refract, case):
    """The second run starts from the first one's results, so its rules may fail."""
    line = case, "--device", "ref", "--quiet"
    refract("run", case.parent / "pipeline.yaml", *line, "-o", "saved.yaml")
    done = refract("run", "saved.yaml", *line, status=None)
    assert done.returncode == 0 or "Test failed" in done.stderr, done.stderr
