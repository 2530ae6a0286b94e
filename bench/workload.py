"""What the two prepare.py scripts share: packing, vector helpers and their command line."""

import argparse
import shutil
import struct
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


class Compact(Random):
    """Its large arrays repeat, so that the files which are made of them compress a hundredfold."""

    PERIOD = 63 * 1024  # a whole number of every benchmark's blocks, but no power of two

    def _repeated(self, draw: Callable[[int], Array], size: Any) -> Array:
        return np.resize(draw(min(int(np.prod(size)), self.PERIOD)), size)

    def integers(self, low: Any, high: Any, size: Any, dtype: Any = np.int64) -> Any:  # type: ignore[override]
        return self._repeated(lambda count: Random.integers(self, low, high, count, dtype), size)

    def random(self, size: Any, dtype: Any) -> Any:  # type: ignore[override]
        return self._repeated(lambda count: Random.random(self, count, dtype), size)

    def uniform(self, low: Any, high: Any, size: Any = ()) -> Any:  # type: ignore[override]
        return self._repeated(lambda count: Random.uniform(self, low, high, count), size)[()]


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
    parser = argparse.ArgumentParser(epilog=f"names: {' '.join(by_name)}")
    parser.add_argument("--compact", action="store_true", help="make files of the same sizes that compress well")
    parser.add_argument("outdir", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    if not set(args.names) <= set(by_name):
        parser.error(f"the benchmarks are {', '.join(by_name)}")
    if args.outdir.resolve() == source:
        parser.error("outdir must not be the benchmarks' own directory")
    for name in args.names or by_name:
        target = args.outdir / name
        target.mkdir(parents=True, exist_ok=True)
        for path in (source / name).iterdir():
            shutil.copyfile(path, target / path.name)
        rng = (Compact if args.compact else Random)(np.random.PCG64(zlib.crc32(name.encode())))
        for stem, array in by_name[name](rng).items():
            array.astype(F32 if array.dtype.kind == "f" else U32).tofile(target / f"{stem}.bin")
        print(target, flush=True)
