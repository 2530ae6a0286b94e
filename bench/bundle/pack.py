#!/usr/bin/env python3
"""Packs the command, the cases, the benchmarks and their precompiled kernels into one file.

On a machine with a GPU's driver, `tar xf refract-gpu.tar && refract-gpu/run` then tests that GPU.
"""

import argparse
import fnmatch
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# PTX also runs on every later GPU, but from sm_80 it has faster wave operations. AMD's code serves only its own chip.
ARCHES = {"cuda": "sm_75,sm_80", "hip": "gfx90a,gfx942,gfx1030,gfx1100,gfx1201"}
HOSTS_OWN = re.compile(r"lib[cm]\.so")  # the C library belongs to the machine's loader
UNSUPPORTED = 3


def call(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"gpu-bundle: {' '.join(map(str, command))} failed: {done.stderr}")
    return done.stdout


def copy_command(refract: Path, bundle: Path) -> None:
    """With the libraries that it needs, Vulkan's loader, and their licences."""
    for folder in "bin", "lib", "licences":
        (bundle / folder).mkdir()
    shutil.copy(refract, bundle / "bin/refract")
    shutil.copy(ROOT / "LICENSE", bundle / "licences/refract")
    libraries = re.findall(r"=> (/\S+)", call("ldd", refract))
    libraries.append(call("cc", "-print-file-name=libvulkan.so.1").strip())
    for library in map(Path, libraries):
        if HOSTS_OWN.match(library.name):
            continue
        shutil.copy(library, bundle / "lib")
        package = call("dpkg-query", "--search", f"*/{library.resolve().name}").split(":")[0]
        shutil.copy(f"/usr/share/doc/{package}/copyright", bundle / "licences" / package)


def chosen(folders: list[Path], patterns: str) -> list[Path]:
    return sorted(f for f in folders if any(fnmatch.fnmatch(f.name, pattern) for pattern in patterns.split(",")))


def precompile(refract: Path, folder: Path, device: str, arch: str) -> bytes:
    """Nothing for a shader that demands a wave size which the GPU lacks; it will be refused there too."""
    files = folder / "pipeline.yaml", folder / "shader.dxil"
    command: list[str | Path] = [refract, "precompile", *files, "--device", device, "--arch", arch, "-o", "-"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode and not (done.returncode == UNSUPPORTED and b"wave size" in done.stderr):
        sys.exit(f"gpu-bundle: {folder.name} does not compile for {arch}: {done.stderr.decode()}")
    return done.stdout


def add_kernels(refract: Path, folders: list[Path], arches: dict[str, str]) -> None:
    def add(folder: Path) -> None:
        for device, names in arches.items():
            packs = [precompile(refract, folder, device, arch) for arch in names.split(",") if arch]
            (folder / f"{device}.kernels").write_bytes(b"".join(packs))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(add, folders))


def main() -> None:
    parser = argparse.ArgumentParser(prog="gpu-bundle", description=__doc__)
    parser.add_argument("-o", type=Path, default=ROOT / "build/refract-gpu.tar", help="default: %(default)s")
    parser.add_argument("--refract", type=Path, default=ROOT / "build/refract", help="the command to pack")
    for device, names in ARCHES.items():
        parser.add_argument(f"--{device}", default=names, metavar="ARCHES", help="default: %(default)s")
    parser.add_argument("--cases", default="*", metavar="PATTERNS", help="of folders' names, with commas between")
    parser.add_argument("--benchmarks", default="*", metavar="PATTERNS", help="likewise")
    args = parser.parse_args()
    cases = chosen([path.parent for path in ROOT.glob("tests/cases/*/*/pipeline.yaml")], args.cases)
    benchmarks = chosen([path.parent for path in ROOT.glob("bench/shaders/*/pipeline.yaml")], args.benchmarks)
    if not cases:
        sys.exit(f"gpu-bundle: no case matches '{args.cases}'")

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        bundle, work = Path(scratch, "refract-gpu"), Path(scratch, "work")
        bundle.mkdir()
        copy_command(args.refract, bundle)
        shutil.copy(ROOT / "bench/bundle/run", bundle)
        shutil.copytree(ROOT / "bench/cuda", work / "cuda")
        for case in cases:
            shutil.copytree(case, work / "cases" / case.parent.name / case.name)
        prepare: list[str | Path] = [
            sys.executable,
            ROOT / "bench/shaders/prepare.py",
            "--compact",
            work / "benchmarks",
        ]
        list(pool.map(lambda folder: call(*prepare, folder.name), benchmarks))
        compute = [path.parent for path in work.rglob("shader.dxil")]
        add_kernels(args.refract, compute, {device: getattr(args, device) for device in ARCHES})
        call("tar", "-I", "xz -2 -T0", "-cf", bundle / "work.tar.xz", "-C", work, ".")

        with tarfile.open(Path(scratch, "whole.tar"), "w") as archive:
            archive.add(bundle, bundle.name)
        shutil.move(Path(scratch, "whole.tar"), args.o)
    print(f"{args.o}: {args.o.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
