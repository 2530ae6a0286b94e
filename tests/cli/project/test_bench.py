"""bench/run.py works, on one small benchmark with a stand-in for the peer. No speed is asserted."""

import subprocess
import sys

from conftest import COMMAND, ROOT, need_device


def test_tables_and_a_failing_peer(tmp_path):
    need_device("cpu")
    command = [sys.executable, "-B", ROOT / "bench/run.py", "bloom", "--refract", COMMAND, "--work", tmp_path]
    command += ["--rounds", "1", "--repeat", "1", "--peer"]
    peer = "sh -c 'test -f $0 -a -f $1 && echo translate_ms=1 compile_ms=40 dispatch_ms=7' {pipeline} {shader}"
    tables = subprocess.run([*command, peer], capture_output=True, text=True, check=True).stdout
    running, starting = (line.split(" | ") for line in tables.splitlines()[1:16] if line.startswith("| bloom"))
    assert (running[3], starting[3]) == ("7.00", "48.00")
    failed = subprocess.run([*command, "false"], capture_output=True, text=True)
    assert failed.returncode == 1 and "false failed" in failed.stderr and "|" not in failed.stdout
