"""A memory while a program is evaluated: its contents, what is set, and who touched what."""

import math

import numpy as np

from . import resources
from .ops import Undefined
from .tree import VIEWS, members

# Kinds of access, as bits. Each atomic op has a higher one.
WRITE, READ, FIRST_ATOMIC = 1, 2, 4


def any_conflict(keys, owners, kinds):
    """Whether two owners share a key, and do more than all read it or all apply one atomic op."""
    order = keys.argsort()
    keys, owners, kinds = keys[order], owners[order], kinds[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    is_shared = np.minimum.reduceat(owners, starts) != np.maximum.reduceat(owners, starts)
    kinds = np.bitwise_or.reduceat(kinds, starts)
    return (is_shared & ((kinds & WRITE != 0) | (kinds & (kinds - 1) != 0))).any()


class Storage:
    def __init__(self, memory, seed, group_of_lane):
        self.memory, self.group_of_lane = memory, group_of_lane
        self.is_shared = memory.writable and memory.kind in (*VIEWS, "groupshared")
        self.log = []
        lanes = np.arange(len(group_of_lane))
        copy_of_lane = {"groupshared": group_of_lane, "static": lanes, "local": lanes}.get(memory.kind)
        if copy_of_lane is None:
            self.base = np.zeros_like(lanes)
            self.bits = resources.first_contents(seed, memory).ravel()
        else:
            self.base = copy_of_lane * math.prod(memory.shape)
            self.bits = np.zeros((self.base[-1] + math.prod(memory.shape)) * memory.element.count, "u8")
        self.is_set = np.full(len(self.bits), copy_of_lane is None)
        self.elements = len(self.bits) // memory.element.count

    def locate(self, place, index, active):
        """The cell of each scalar in each lane, and whether it is touched. Outside a view it is not."""
        memory, scalars = self.memory, np.arange(place.type.count)[:, None]
        index = [i.astype(int) for i in index]
        if memory.kind == "ByteAddressBuffer":
            words = place.type.bits // 32
            if (active & ((index[0] >= 2**29) | (index[0] % words != 0))).any():
                raise Undefined(f"a byte address of {memory.name} wraps or is misaligned")
            cells = index[0] + np.arange(words * place.type.count)[:, None] + self.base
            if self.elements % words:
                raise Undefined(f"a 64-bit component may straddle the end of {memory.name}")
            return cells, active & (cells < self.elements)
        element, inside = 0, active
        for i, extent in zip(reversed(index), reversed(memory.shape), strict=True):
            element, inside = element * extent + i, inside & (i < extent)
        if memory.kind not in VIEWS and (inside != active).any():
            raise Undefined(f"an index outside {memory.name}")
        cells = (members(memory.element)[place.member][1] + scalars) * self.elements + (self.base + element)
        return cells, np.broadcast_to(inside, cells.shape)

    def note(self, kind, cells, touched, epochs):
        if self.is_shared:
            lanes = touched.nonzero()[1]
            self.log.append((cells[touched], lanes, epochs[lanes], np.full(len(lanes), kind)))

    def load(self, type, cells, touched):
        if not self.is_set[cells[touched]].all():
            raise Undefined(f"a read of {self.memory.name} where nothing was written")
        bits = np.zeros(cells.shape, "u8")
        bits[touched] = self.bits[cells[touched]]
        if len(bits) > type.count:
            bits = bits[0::2] | bits[1::2] << np.uint64(32)
        if self.memory.has_format:
            return resources.from_bits(bits, resources.scalar_dtypes(self.memory)[0]).astype(type.dtype)
        return resources.from_bits(bits, type.dtype)

    def store(self, values, cells, touched):
        if self.memory.has_format:
            # A narrower integer format clamps: Direct3D 11.3, section 3.2.3.13.
            stored = resources.scalar_dtypes(self.memory)[0]
            if stored.kind != "f":
                values = np.clip(values, np.iinfo(stored).min, np.iinfo(stored).max)
            values = values.astype(stored)
        bits = resources.to_bits(values)
        if len(cells) > len(bits):
            bits = np.stack([bits & np.uint64(2**32 - 1), bits >> np.uint64(32)], 1).reshape(len(cells), -1)
        self.bits[cells[touched]] = np.broadcast_to(bits, cells.shape)[touched]
        self.is_set[cells[touched]] = True

    def check_races(self):
        """A lane's epoch is the number of barriers over this memory that it has passed."""
        if not any(len(entry[0]) for entry in self.log):
            return
        cells, lanes, epochs, kinds = map(np.concatenate, zip(*self.log, strict=True))
        groups = self.group_of_lane[lanes]
        between_groups = self.memory.kind != "groupshared" and any_conflict(cells, groups, kinds)
        if between_groups or any_conflict(cells + len(self.bits) * epochs, lanes, kinds):
            raise Undefined(f"a race on {self.memory.name}")

    def to_bytes(self):
        return resources.to_bytes(self.memory, self.bits.reshape(self.memory.element.count, -1))
