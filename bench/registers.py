#!/usr/bin/env python3
"""Compares the registers, spills and code size of Refract's AMDGCN with those of RADV's compiler, for gfx1100.

    bench/registers.py bench/shaders bench/extra [FOLDER...]

It needs no GPU, but `scripts/setup test` and a build with the tests. RADV compiles the SPIR-V that the vulkan device
makes of each compute shader, for its null device. Both sides use waves of 32 and know nothing of what is bound.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GRANULE = 24  # gfx1100 gives a wave of 32 its VGPRs in blocks of this many


@dataclass
class Cost:
    allocated: int  # VGPRs
    needed: int  # Refract's are those that its code names; RADV's, the most that are live before it schedules
    spills: int  # of VGPRs
    scratch: int  # bytes for a thread
    code: int  # bytes

    def __str__(self) -> str:
        return f"{self.allocated:5} {self.needed:6} {self.spills:6} {self.scratch:7} {self.code:6}"


def refract_cost(refract: Path, shader: Path) -> Cost | None:
    options = ["-t", "amdgcn", "--arch", "gfx1100", "--wave-size", "32", "--stats", "--json"]
    done = subprocess.run([refract, "compile", *options, shader], capture_output=True, text=True, check=False)
    if done.returncode:
        return None
    stats = json.loads(done.stdout)[0]
    allocated = math.ceil(stats["vgprs"] / GRANULE) * GRANULE
    return Cost(allocated, stats["vgprs"], stats["vgpr_spills"], stats["scratch"], stats["code"])


def read_radv(statistics_text: str) -> Cost:
    stats = {name: int(value) for name, value in re.findall(r"^([\w -]+): (\d+)$", statistics_text, re.M)}
    scratch = stats["Scratch size"] // 32
    return Cost(stats["VGPRs"], stats["Pre-Sched VGPRs"], stats["Spilled VGPRs"], scratch, stats["Code size"])


def radv_cost(refract: Path, shader: Path) -> Cost | None:
    """The device may compile small kernels of its own beside the shader, so the largest counts."""
    env = os.environ | {"REFRACT": str(refract), "RADV_DEBUG": "shaderstats", "RADV_PERFTEST": "cswave32"}
    with tempfile.NamedTemporaryFile(suffix=".yaml") as pipeline:
        subprocess.run([refract, "init", shader], stdout=pipeline, stderr=subprocess.DEVNULL, check=False)
        run = [str(refract), "run", "--quiet", "--device", "vulkan", "--wave-size", "32", pipeline.name, str(shader)]
        command = [str(ROOT / "scripts/as-driver"), "radv:navi31", *run]
        said = subprocess.run(command, env=env, capture_output=True, text=True, check=False).stderr
    costs = [read_radv(text) for text in said.split("*** SHADER STATS ***")[1:]]
    return max(costs, key=lambda cost: cost.code) if costs else None


def summarise(title: str, rows: list[tuple[Cost, Cost]]) -> None:
    def ratio(name: str) -> float:
        return statistics.geometric_mean(getattr(ours, name) / getattr(theirs, name) for ours, theirs in rows)

    def alone(name: str) -> int:
        return sum(bool(getattr(ours, name)) and not getattr(theirs, name) for ours, theirs in rows)

    print(
        f"{title}: {len(rows)} shaders; of RADV's, in geometric mean: {ratio('allocated'):.2f} VGPRs "
        f"allocated, {ratio('needed'):.2f} needed, {ratio('code'):.2f} code. "
        f"Where RADV has none: {alone('spills')} have spills, {alone('scratch')} scratch memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="searched for .dxil files; each gets its own means")
    parser.add_argument("--refract", type=Path, default=Path("build/refract"))
    parser.add_argument("--verbose", action="store_true", help="a line for each shader, Refract first")
    args = parser.parse_args()
    refract = args.refract.resolve()
    everything: list[tuple[Cost, Cost]] = []
    if args.verbose:
        print(f"{'':48}" + " | vgprs needed spills scratch   code" * 2)
    for folder in args.folders:
        rows = []
        for shader in sorted(folder.rglob("*.dxil")):
            ours, theirs = refract_cost(refract, shader), radv_cost(refract, shader)
            if not ours or not theirs:
                print(f"{shader}: left out, since {'RADV' if ours else 'Refract'} does not compile it")
                continue
            rows.append((ours, theirs))
            if args.verbose:
                print(f"{str(shader.relative_to(folder))[-48:]:48} | {ours} | {theirs}")
        if not rows:
            sys.exit(f"{folder}: no shader that both compile")
        summarise(str(folder), rows)
        everything += rows
    if len(args.folders) > 1:
        summarise("all", everything)


if __name__ == "__main__":
    main()
