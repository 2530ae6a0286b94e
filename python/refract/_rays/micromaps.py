"""Opacity micromaps."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .. import _structs as c
from .._library import Error, u32
from .._views import Array

_RF_MICROMAP = np.dtype([("offset", "u4"), ("level", "u2"), ("bits", "u2")])
_LEVELS = {4**level: level for level in range(13)}


def _pack(number: int, given: ArrayLike) -> tuple[int, int, Array]:
    """Returns the level, the bits of a state, and the bytes."""
    states = np.asarray(given)
    if states.ndim != 1 or len(states) not in _LEVELS:
        raise Error(f"micromap {number} has the shape {states.shape}; it is a row of 4^level states, up to level 12")
    if states.dtype.kind not in "biu" or states.min() < 0 or states.max() > 3:
        raise Error(f"the states of micromap {number} must be integers from 0 to 3")
    bits = 2 if states.max() > 1 else 1
    digits = np.unpackbits(states.astype(np.uint8)[:, None], axis=1, count=bits, bitorder="little")
    return _LEVELS[len(states)], bits, np.packbits(digits, bitorder="little")


class Micromaps:
    """Each map is a state from 0 to 3 for each of 4^level small triangles, in the order of Direct3D's curve.
    `indices` name each triangle's map, or with -1 to -4 its one state; without them, triangle i has map i."""

    def __init__(self, maps: Iterable[ArrayLike], indices: ArrayLike | None = None) -> None:
        packed = [_pack(number, states) for number, states in enumerate(maps)]
        self._data = np.concatenate([np.zeros(0, np.uint8), *(data for _, _, data in packed)])
        u32(self._data.size, "the size of the micromaps")
        self._maps, offset = np.zeros(len(packed), _RF_MICROMAP), 0
        for number, (level, bits, data) in enumerate(packed):
            self._maps[number] = offset, level, bits
            offset += data.size
        given = np.zeros(0, int) if indices is None else np.ravel(indices)
        self._indices = given.astype(np.int32)
        if given.dtype.kind not in "iu" or (self._indices != given).any():
            raise Error("the indices of micromaps are integers of 32 bits")
        if not packed and not given.size:
            raise Error("there are neither micromaps nor indices")

    def _describe(self, desc: c.rf_geometry) -> None:
        desc.micromaps, desc.micromap_count = self._maps.ctypes.data, len(self._maps)
        desc.micromap_indices, desc.micromap_index_count = self._indices.ctypes.data, len(self._indices)
        desc.micromap_data, desc.micromap_data_size = self._data.ctypes.data, self._data.size
