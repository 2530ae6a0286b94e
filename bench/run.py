#!/usr/bin/env python3
"""Reproduces the figures of docs/using/performance.md, as Markdown tables.

    bench/run.py --peer 'COMMAND {pipeline} {shader} --repeat {repeat}' --translate-peer PROGRAM --rays PROGRAM

Refract and hand-tuned C always run, with AVX2 and AVX-512 where the processor has them. The contestants take turns, and
each one's best time counts. Every run checks its results, and one that fails ends the script.

The peer is a command line that runs a pipeline file with its shader cache off, exits with 0 if the file's rules hold,
and prints dispatch_ms=, the best dispatch, and compile_ms=, to which translate_ms= is added if it prints that too.
It runs once for each instruction set, with LP_NATIVE_VECTOR_WIDTH set so that lavapipe uses the same registers.
Against AVX-512, the faster of its two widths counts.
"""

import argparse
import hashlib
import math
import os
import platform
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

BENCH = Path(__file__).resolve().parent
NATIVE_FLAGS = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp"]
VECTOR_BITS = {"avx512": 512, "avx2": 256, "generic": 128}

Times = dict[str, float]  # the best of each figure, in ms


@dataclass
class Contestant:
    """A command, and how to find each of its figures: the sum of the numbers that a pattern captures."""

    command: list[str]
    figures: dict[str, str]
    environment: dict[str, str] = field(default_factory=dict)


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=os.environ | (environment or {}), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed with status {done.returncode}:\n{done.stderr[:2000]}")
    return done.stdout + done.stderr


def prepare(source: Path, work: Path) -> Path:
    """Returns a folder with the benchmark and its data, which are made again only when their sources change."""
    script = source.parent / "prepare.py"
    inputs = [BENCH / "workload.py", script, *sorted(source.iterdir())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = work / source.name / "sources.sha256"
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"preparing {source.name}", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        output_of([sys.executable, str(script), str(work), source.name])
        stamp.write_text(digest)
    return stamp.parent


def processor() -> tuple[str, list[str]]:
    """The processor's name, and the architectures to measure, the best first."""
    text = Path("/proc/cpuinfo").read_text()
    name = re.search(r"^model name\s*: (.*)", text, re.M)
    archs = [arch for arch, flag in (("avx512", "avx512vl"), ("avx2", "avx2")) if flag in text.split()]
    return name[1] if name else platform.machine(), archs or ["generic"]


def build_native(arch: str, work: Path) -> list[str]:
    """Compiles native.c to WORK/native-ARCH, and returns the benchmarks that it has."""
    if arch == "generic":
        return []
    program, flags = str(work / f"native-{arch}"), NATIVE_FLAGS + (["-mno-avx512f"] if arch == "avx2" else [])
    output_of([os.environ.get("CC", "cc"), *flags, str(BENCH / "native.c"), "-o", program, "-lm"])
    return output_of([program, "--list"]).split()


def contestants(args: argparse.Namespace, folder: Path, natives: dict[str, list[str]], cache: str) -> list[Contestant]:
    pipeline, shader, repeat = str(folder / "pipeline.yaml"), str(folder / "shader.dxil"), str(args.repeat)
    best, compiling = r"^dispatch: best ([\d.]+) ms", r"^compile: ([\d.]+) ms"
    found = []
    peer = [word.format(pipeline=pipeline, shader=shader, repeat=repeat) for word in shlex.split(args.peer or "")]
    peer_best, peer_compiling = r"\bdispatch_ms=([\d.]+)", r"\b(?:compile|translate)_ms=([\d.]+)"
    for arch, names in natives.items():
        if peer:
            figures = {f"{arch} peer": peer_best, f"{arch} peer start": peer_compiling}
            found.append(Contestant(peer, figures, {"LP_NATIVE_VECTOR_WIDTH": str(VECTOR_BITS[arch])}))
        run = [str(args.refract), "run", pipeline, shader, "--repeat", repeat, "--quiet", "--arch", arch]
        environment = {"REFRACT_CACHE": cache}  # empty at first, so the first run compiles and the second does not
        found.append(Contestant(run, {arch: best, f"{arch} cold": compiling}, environment))
        found.append(
            Contestant([*run, "--threads", "1"], {f"{arch} one": best, f"{arch} warm": compiling}, environment)
        )
        widest = {f"{arch} wide": best, f"{arch} wide cold": compiling}  # the slowest to compile
        found.append(Contestant([*run, "--wave-size", "128"], widest, {"REFRACT_CACHE": f"{cache}/wide"}))
        if folder.name in names:
            command = [str(args.work / f"native-{arch}"), folder.name, str(folder), repeat]
            found.append(Contestant(command, {f"{arch} native": best}))
    return found


def measure(contestant: Contestant, times: Times) -> None:
    output = output_of(contestant.command, contestant.environment)
    for figure, pattern in contestant.figures.items():
        numbers = re.findall(pattern, output, re.M)
        if not numbers:
            sys.exit(f"{shlex.join(contestant.command)} printed nothing like {pattern}")
        ms = sum(map(float, numbers))
        times[figure] = min(ms, times.get(figure, ms))


def give_peer_its_best(times: Times) -> None:
    """With AVX-512, lavapipe may use either width, and the narrower is sometimes the faster."""
    peers = [f"{arch} peer" for arch in VECTOR_BITS if f"{arch} peer" in times]
    for peer in peers:
        times[f"{peer} start"] += times[peer]  # to the first result, for which the other width may be the better
    for figure in ("peer", "peer start"):
        if f"avx512 {figure}" in times:
            times[f"avx512 {figure}"] = min(times[f"avx512 {figure}"], times.get(f"avx2 {figure}", math.inf))


def table(title: str, results: dict[str, Times], times: dict[str, str], ratios: dict[str, tuple[str, str]]) -> None:
    """Prints a column for each time and each ratio of two times that any benchmark has, and the ratios' means."""
    columns = {label: {name: t[key] for name, t in results.items() if key in t} for label, key in times.items()}
    for label, (over, under) in ratios.items():
        values = {name: t[over] / t[under] for name, t in results.items() if over in t and under in t}
        columns[label] = values and values | {"geometric mean": statistics.geometric_mean(values.values())}
    columns = {label: values for label, values in columns.items() if values}
    print(f"\n### {title}\n\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in [*results, "geometric mean"]:
        cells = (f"{values[name]:.2f}" if name in values else "" for values in columns.values())
        if any(name in values for values in columns.values()):
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def report(group: str, results: dict[str, Times], arch: str) -> None:
    native, one, peer = f"{arch} native", f"{arch} one", f"{arch} peer"
    table(
        f"Running {group}, {arch}",
        results,
        {"Refract, ms": arch, "one thread": one, "native C": native, "peer": peer},
        {"peer / Refract": (peer, arch), "Refract / native": (arch, native), "one thread / all": (one, arch)},
    )


def report_starts(results: dict[str, Times], arch: str) -> None:
    """From DXIL to the first result: compiling, then one dispatch."""
    cold, warm, wide, peer_start = f"{arch} cold", f"{arch} warm", f"{arch} wide cold", f"{arch} peer start"
    steps = {cold: arch, warm: arch, wide: f"{arch} wide"}
    table(
        f"Starting, {arch}",
        {name: t | {key: t[key] + t[then] for key, then in steps.items()} for name, t in results.items()},
        {"Refract, ms": cold, "from its cache": warm, "peer": peer_start, "Refract at a wave of 128": wide},
        {"peer / Refract": (peer_start, cold), "peer / at 128": (peer_start, wide)},
    )


def run_shaders(args: argparse.Namespace, sources: list[Path], archs: list[str]) -> None:
    args.work.mkdir(parents=True, exist_ok=True)
    natives = {arch: build_native(arch, args.work) for arch in archs}
    folders = {source: prepare(source, args.work) for source in sources}
    results: dict[Path, Times] = {source: {} for source in sources}
    for number in range(args.rounds):
        print(f"round {number + 1} of {args.rounds}, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
        for source, folder in folders.items():
            with tempfile.TemporaryDirectory() as cache:
                for contestant in contestants(args, folder, natives, cache):
                    measure(contestant, results[source])
    for times in results.values():
        give_peer_its_best(times)
    for group in dict.fromkeys(source.parent for source in sources):
        for arch in archs:
            report(f"bench/{group.name}", {s.name: t for s, t in results.items() if s.parent == group}, arch)
    for arch in archs:
        report_starts({source.name: times for source, times in results.items()}, arch)


def run_script(title: str, command: list[str | Path]) -> None:
    print(f"\n### {title}\n", flush=True)
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"{command[0]} failed")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these benchmarks")
    add("--refract", type=Path, default=BENCH.parent / "build/refract", metavar="PROGRAM")
    add("--peer", metavar="COMMAND", help="in which {pipeline}, {shader} and {repeat} are replaced")
    add("--translate-peer", type=Path, metavar="PROGRAM", help="also run translate.py, with this as its peer")
    add("--corpus", type=Path, action="append", metavar="FOLDER", help="to translate (default: tests/corpus)")
    add("--scale", type=Path, metavar="FOLDER", help="also run translate.py --scale on this")
    add("--rays", type=Path, metavar="PROGRAM", help="also run this, build/bench/rays/bench_rays, whose peer is Embree")
    add("--repeat", type=positive, default=5, metavar="N", help="dispatches in a run (default: 5)")
    add("--rounds", type=positive, default=3, metavar="N", help="runs of each contestant (default: 3)")
    add("--work", type=Path, default=BENCH.parent / "build/bench-data", metavar="FOLDER", help="for 1 GB of data")
    args = parser.parse_args()
    args.refract, args.work = args.refract.resolve(), args.work.resolve()
    sources = [path.parent for group in ("shaders", "extra") for path in sorted(BENCH.glob(f"{group}/*/pipeline.yaml"))]
    if unknown := set(args.names) - {source.name for source in sources}:
        parser.error(f"there is no benchmark {min(unknown)}; they are {', '.join(s.name for s in sources)}")

    name, archs = processor()
    print(f"{name}, {len(os.sched_getaffinity(0))} threads. The best of {args.rounds} x {args.repeat} dispatches.")
    run_shaders(args, [source for source in sources if source.name in args.names or not args.names], archs)
    translate = [sys.executable, BENCH / "translate.py", "--refract", args.refract]
    if args.translate_peer:
        corpus = args.corpus or [BENCH.parent / "tests/corpus"]
        run_script("Translating", [*translate, "--peer", args.translate_peer, *corpus])
    if args.scale:
        run_script("Ten times the size", [*translate, "--scale", args.scale])
    if args.rays:
        run_script("Rays", [args.rays.resolve()])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"run.py: {error}")
