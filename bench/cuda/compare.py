#!/usr/bin/env python3
"""Times the benchmarks on the cuda device, beside plain CUDA C where native.cu has the kernel. Needs a GPU and nvcc.

    bench/shaders/prepare.py DATA && bench/cuda/compare.py --refract build/refract DATA

Both sides check their results, and give the best time between two events around one launch.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path




def best_ms(*command: str | Path) -> float:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    best = re.search(r"dispatch: best ([\d.]+) ms", result.stderr)
    if result.returncode or not best:
        sys.exit(f"{' '.join(map(str, command))} failed: {result.stderr}")
    return float(best[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--refract", default="refract")
    parser.add_argument("--repeat", default="50")
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        native = Path(scratch) / "native"
        subprocess.run(["nvcc", "-O3", "-ftz=true", "-arch=native", Path(__file__).with_name("native.cu"), "-o", native], check=True)
        print("| Benchmark | Refract (ms) | CUDA C (ms) | Ratio |\n|---|---|---|---|")
        for pipeline in sorted(args.data.glob("*/pipeline.yaml")):
            folder = pipeline.parent
            flags = ["--device", "cuda", "--quiet", "--repeat", args.repeat]
            ours = best_ms(args.refract, "run", pipeline, folder / "shader.dxil", *flags)
            theirs = best_ms(native, folder.name, folder, args.repeat)
            comparison = f"{theirs:.4f} | {ours / theirs:.2f}" if theirs else " | "
            print(f"| {folder.name} | {ours:.4f} | {comparison} |", flush=True)


if __name__ == "__main__":
    main()
