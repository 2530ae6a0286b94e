"""A signed shader whose bytes have changed is looked at, but neither run nor translated."""

import pytest
from pipelines import PASSES, TWICE

LINES = [
    "run p.yaml s.dxil --device ref",
    "check p.yaml s.dxil",
    "diff p.yaml good.dxil s.dxil --device ref",
    "compile -t ir s.dxil",
    "validate s.dxil",
]


def write_changed(folder, digest=None):
    """The changed byte is in a part that is never read."""
    code = bytearray(PASSES.read_bytes())
    code[code.index(b"HASH") + 12] ^= 1
    code[4:20] = digest or code[4:20]
    (folder / "s.dxil").write_bytes(code)
    (folder / "p.yaml").write_text(TWICE)
    (folder / "good.dxil").write_bytes(PASSES.read_bytes())


@pytest.mark.parametrize("line", [*LINES, "compile -t amdgcn --stats s.dxil"], ids=lambda line: line.split()[0])
def test_a_wrong_digest_is_refused(refract, tmp_path, line):
    write_changed(tmp_path)
    done = refract(*line.split(), status=2)
    assert "s.dxil" in done.stderr and "digest" in done.stderr and not done.stdout


@pytest.mark.parametrize("digest", [bytes(16), bytes([1] * 16)], ids=["unsigned", "bypassed"])
def test_no_digest_is_not_a_wrong_one(refract, tmp_path, digest):
    write_changed(tmp_path, digest)
    for line in LINES:
        assert refract(*line.split()).stderr == ""


def test_a_damaged_shader_can_be_looked_at(refract, tmp_path):
    write_changed(tmp_path)
    assert "digest_mismatch: true" in refract("info", "s.dxil").stdout
    assert "define" in refract("dis", "s.dxil").stdout
