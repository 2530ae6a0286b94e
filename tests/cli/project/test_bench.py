"""bench/run.py works, on one small benchmark with a stand-in for the peer. No speed is asserted."""

import subprocess
import sys

from conftest import COMMAND, ROOT, need_device


def test_tables_and_a_failing_peer(tmp_path):
    need_device("cpu")
    command = [sys.executable, "-B", ROOT / "bench/run.py", "bloom", "--refract", COMMAND, "--work", tmp_path]
    command += ["--rounds", "1", "--repeat", "1", "--peer"]
    times = "translate_ms=1 compile_ms=40 dispatch_ms=$((1024 / LP_NATIVE_VECTOR_WIDTH))"
    peer = f"sh -c 'test -f $0 -a -f $1 && echo {times}' {{pipeline}} {{shader}}"
    tables = subprocess.run([*command, peer], capture_output=True, text=True, check=True).stdout.split("### ")[1:]
    assert tables
    for title, _, _, _, row, *_ in map(str.splitlines, tables):
        dispatch = {"avx512": 2, "avx2": 4, "generic": 8}[title.split()[-1]]
        assert float(row.split(" | ")[3]) == dispatch + 41 * title.startswith("Starting")
    failed = subprocess.run([*command, "false"], capture_output=True, text=True)
    assert failed.returncode == 1 and "false failed" in failed.stderr and "|" not in failed.stdout
