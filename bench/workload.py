"""What the two prepare.py scripts share: packing, vector helpers and their command line."""

import shutil
import struct
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Files = dict[str, Array]  # by the stem of each .bin file
Random = np.random.Generator

F32, U32 = np.dtype("<f4"), np.dtype("<u4")


def cbuffer(layout: str, *values: float) -> Array:
    """Packs a constant buffer. `layout` is a struct format that spells out any HLSL padding."""
    return np.frombuffer(struct.pack("<" + layout, *values).ljust(256, b"\0"), U32)


def single(x: ArrayLike) -> Array:
    """x as the shader will read it (rounded to float32), held in float64."""
    return np.asarray(x, F32).astype(np.float64)


def dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", a, b))


def length(v: Array) -> Array:
    return np.asarray(np.sqrt(dot(v, v)))


def normalize(v: Array) -> Array:
    return np.asarray(v / length(v)[..., None])


def main(source: Path, generators: list[Callable[[Random], Files]]) -> None:
    """Copies each benchmark that the command line names, and adds the files of the generator of that name."""
    by_name = {generator.__name__: generator for generator in generators}
    if len(sys.argv) < 2 or sys.argv[1].startswith("-") or not set(sys.argv[2:]) <= set(by_name):
        sys.exit(f"usage: prepare.py OUTDIR [NAME...]\nnames: {' '.join(by_name)}")
    if Path(sys.argv[1]).resolve() == source:
        sys.exit("prepare.py: OUTDIR must not be the benchmarks' own directory")
    for name in sys.argv[2:] or by_name:
        target = Path(sys.argv[1], name)
        target.mkdir(parents=True, exist_ok=True)
        for path in (source / name).iterdir():
            shutil.copyfile(path, target / path.name)
        for stem, array in by_name[name](np.random.default_rng(zlib.crc32(name.encode()))).items():
            array.astype(F32 if array.dtype.kind == "f" else U32).tofile(target / f"{stem}.bin")
        print(target, flush=True)
