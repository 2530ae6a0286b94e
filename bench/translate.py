#!/usr/bin/env python3
"""Times DXIL to SPIR-V, in process, against dxil-spirv, and checks that time and memory grow linearly.

    PEERS=... bench/translate.py --refract build/refract --peer ./peer_translate tests/corpus [FOLDER...]

The peer program takes `-n RUNS FILE` and prints a header, then "MICROSECONDS<tab>...<tab>FILE" for its best run, or
exits with 1; it finds dxil-spirv through PEERS. Each side translates every entry point of a file, from bytes in
memory to bytes in memory. Memory is the peak resident size of a process that does so once.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

LARGE_BYTES = 16 << 10  # of a container; such shaders also get a mean of their own


@dataclass
class Cost:
    micros: float
    kib: int


def peak_kib(command: list[str]) -> int:
    """GNU time is the parent, because a process forked from this one would start with Python's size as its peak."""
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return int(result.stderr.split()[-1])


def run_refract(refract: Path, shader: Path, runs: int) -> Cost | None:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(refract), "compile", "-t", "spirv", str(shader), "-o", folder]
        result = subprocess.run([*command, "--repeat", str(runs)], capture_output=True, text=True, check=False)
        best = re.search(r"compile: best ([\d.]+) ms", result.stderr)
        return Cost(1000 * float(best[1]), peak_kib(command)) if best else None


def run_peer(peer: Path, shader: Path, runs: int) -> Cost | None:
    program = str(peer.resolve())
    result = subprocess.run([program, "-n", str(runs), shader], capture_output=True, text=True, check=False)
    if result.returncode > 1:
        sys.exit(result.stderr.strip())
    if result.returncode:
        return None
    micros = float(result.stdout.splitlines()[1].split("\t")[0])
    return Cost(micros, peak_kib([program, "-n", "1", str(shader)]))


def summarize(title: str, rows: list[tuple[Cost, Cost]]) -> None:
    speeds = [theirs.micros / ours.micros for ours, theirs in rows]
    memory = [ours.kib / theirs.kib for ours, theirs in rows]
    micros = statistics.geometric_mean(ours.micros for ours, _ in rows)
    print(
        f"{title}: {len(rows)} shaders, {micros:.0f} us each and {statistics.geometric_mean(speeds):.1f} times as fast "
        f"in geometric mean ({min(speeds):.1f} to {max(speeds):.1f}), in {statistics.geometric_mean(memory):.2f} times "
        f"the memory (at most {max(memory):.2f})"
    )


def compare(args: argparse.Namespace, folder: Path) -> None:
    rows: list[tuple[Cost, Cost]] = []
    large: list[tuple[Cost, Cost]] = []
    for shader in sorted(folder.glob("*.dxil")):
        ours, theirs = run_refract(args.refract, shader, args.runs), run_peer(args.peer, shader, args.runs)
        if not ours or not theirs:
            print(f"{shader.stem}: left out, since {'the peer' if ours else 'Refract'} does not translate it")
            continue
        rows.append((ours, theirs))
        if shader.stat().st_size > LARGE_BYTES:
            large.append((ours, theirs))
        if args.verbose:
            times = f"{ours.micros:7.0f} us {theirs.micros:8.0f} us {theirs.micros / ours.micros:6.1f}x"
            print(f"{shader.stem:40} {times} {ours.kib:7} KiB {theirs.kib:7} KiB")
    if not rows:
        sys.exit(f"{folder}: no shader that both translate")
    summarize(str(folder), rows)
    if large and len(large) < len(rows):
        summarize(f"{folder}, over {LARGE_BYTES // 1024} KiB", large)


def scale(args: argparse.Namespace, folder: Path) -> None:
    for small in sorted(folder.glob("*-1x.dxil")):
        shape = small.name.removesuffix("-1x.dxil")
        one = run_refract(args.refract, small, args.runs)
        ten = run_refract(args.refract, folder / f"{shape}-10x.dxil", args.runs)
        if not one or not ten:
            sys.exit(f"{shape}: Refract does not translate it")
        print(
            f"{shape:10} {one.micros:7.0f} us to {ten.micros:7.0f} us: {ten.micros / one.micros:4.1f} times the time, "
            f"{ten.kib / one.kib:4.1f} times the memory"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="of .dxil files; each gets its own mean")
    parser.add_argument("--refract", type=Path, default=Path("build/refract"))
    parser.add_argument("--peer", type=Path, help="the program that times dxil-spirv")
    parser.add_argument("--scale", type=Path, help="a folder of SHAPE-1x.dxil and SHAPE-10x.dxil")
    parser.add_argument("--runs", type=int, default=20, help="of which the best counts")
    parser.add_argument("--verbose", action="store_true", help="a line for each shader, Refract first")
    args = parser.parse_args()
    if args.folders and not args.peer:
        parser.error("comparing needs --peer")
    if not args.folders and not args.scale:
        parser.error("give a folder of shaders, or --scale")
    for folder in args.folders:
        compare(args, folder)
    if args.scale:
        scale(args, args.scale)


if __name__ == "__main__":
    main()
