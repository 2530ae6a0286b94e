"""The resources behind the arrays of one dispatch. Arrays that overlap, where one may be written, are one resource."""

import ctypes
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from . import _structs as c
from ._device import Device, create_resource
from ._library import Error, Handle, c_text, call, lib
from ._views import Array

_EXTENTS = ("kind", "width", "height", "depth", "layers", "mips", "samples")
_APART = (
    "and they cannot be one resource: only C-contiguous buffers can, or two views of the same bytes in the same "
    "order. Bind such views, or else a copy"
)


@dataclass(eq=False)
class Use:
    """An array as one buffer, counter or texture. `Memory` fills in its resource and its offset there."""

    key: str  # the caller's, for messages
    name: str  # the shader's
    array: Array
    written: bool  # the shader may write it
    in_heap: bool = False  # where the shader decides whether it writes, which shows only afterwards
    unwritable: str = ""  # why a write to it cannot be kept
    texture: c.rf_resource_desc | None = None
    tiled: c.rf_resource_desc | None = None  # of a buffer that is
    resource: Handle | None = None
    offset: int = 0
    start: int = field(init=False)  # the addresses of its lowest byte, and past its highest
    end: int = field(init=False)

    def __post_init__(self) -> None:
        reaches = [(n - 1) * step for n, step in zip(self.array.shape, self.array.strides, strict=True)]
        self.start = self.array.ctypes.data + sum(reach for reach in reaches if reach < 0)
        self.end = self.start + sum(abs(reach) for reach in reaches) + self.array.itemsize
        if self.written and not self.array.flags.writeable:
            self.unwritable = "is read-only"
        elif self.written and _overlaps_itself(self.array):
            self.unwritable = "has items that overlap in memory, as if broadcast"
        if self.unwritable and not self.in_heap:
            raise Error(f"the shader may write to it, but the array {self.unwritable}")


def _overlaps_itself(array: Array) -> bool:
    """As a broadcast array does."""
    if array.flags.forc:
        return False
    axes = sorted((abs(step), n) for n, step in zip(array.shape, array.strides, strict=True) if n > 1)
    extent = array.itemsize
    for step, n in axes:
        if step < extent:
            offsets = np.sort(sum(np.ix_(*(step * np.arange(n) for step, n in axes)), np.zeros(1, int)), axis=None)
            return bool((np.diff(offsets) < array.itemsize).any())
        extent += (n - 1) * step
    return False


def _byte_order(use: Use) -> tuple[object, ...]:
    """Equal for two arrays that list the same bytes in the same order."""
    axes = [(use.array.itemsize, 1)]
    for n, step in reversed(list(zip(use.array.shape, use.array.strides, strict=True))):
        if step == axes[-1][0] * axes[-1][1]:
            axes[-1] = (axes[-1][0] * n, axes[-1][1])
        elif n > 1:
            axes.append((n, step))
    return use.start, *axes


def _form(use: Use) -> tuple[object, ...]:
    """Equal for two uses that can share the whole of a resource."""
    extents = [getattr(use.texture, name) or 1 for name in _EXTENTS] if use.texture else []
    return _byte_order(use), use.tiled and use.tiled.mapped_tiles, *extents


def _clusters(uses: Sequence[Use]) -> Iterator[list[Use]]:
    """Runs of uses whose spans of addresses overlap."""
    cluster: list[Use] = []
    end = 0
    for use in sorted(uses, key=lambda use: use.start):
        if cluster and use.start >= end:
            yield cluster
            cluster = []
        cluster.append(use)
        end = max(end, use.end)
    if cluster:
        yield cluster


def _is_plain(use: Use) -> bool:
    return use.texture is None and use.tiled is None and use.array.flags.c_contiguous


class _Coverage:
    """Which parts of a cluster's memory are in more than one resource. It takes time in proportion to the arrays."""

    def __init__(self, cluster: list[Use], groups: list[list[Use]]) -> None:
        self._start = cluster[0].start
        steps = (step for use in cluster for step in (use.start - self._start, use.array.itemsize, *use.array.strides))
        self._unit = math.gcd(*steps)
        self._counts = np.zeros((max(use.end for use in cluster) - self._start) // self._unit, "u1")
        for group in groups:
            counts = self._span(group) if _is_plain(group[0]) else self._items(group[0].array)
            counts[...] = np.minimum(counts, 1) + 1

    def is_shared(self, use: Use) -> bool:
        return bool((self._items(use.array) > 1).any())

    def _span(self, group: list[Use]) -> Array:
        start, end = group[0].start, max(use.end for use in group)
        return self._counts[(start - self._start) // self._unit : (end - self._start) // self._unit]

    def _items(self, array: Array) -> Array:
        shape = (*array.shape, array.itemsize // self._unit)
        strides = (*(step // self._unit for step in array.strides), 1)
        return np.ndarray(shape, "u1", self._counts.data, (array.ctypes.data - self._start) // self._unit, strides)


def _protect_overlaps(cluster: list[Use], groups: list[list[Use]]) -> None:
    """A write to memory that two resources copy would be lost, or be missed by the other."""
    coverage = _Coverage(cluster, groups)
    for group in groups:
        for use in (use for use in group if use.written and coverage.is_shared(use)):
            if use.in_heap:
                use.unwritable = f"overlaps another, {_APART}"
                continue
            others = (other for more in groups if more is not group for other in more)
            other = next(other for other in others if np.shares_memory(use.array, other.array))
            reason = f"overlaps that of '{other.key}', {_APART}"
            raise Error(f"the shader may write to it, but the array {reason}").about(use.key)


def _groups(cluster: list[Use]) -> list[list[Use]]:
    """The uses of each resource."""
    if len(cluster) == 1:
        return [cluster]
    written = any(use.written for use in cluster)
    forms: dict[object, list[Use]] = {}
    for use in cluster:
        apart = use.texture.format if use.texture and not written else None
        forms.setdefault((_form(use), apart), []).append(use)
    if not written:
        return list(forms.values())
    groups = [uses for uses in forms.values() if not _is_plain(uses[0])]
    groups += _clusters([use for use in cluster if _is_plain(use)])
    if len(groups) > 1:
        _protect_overlaps(cluster, groups)
    return groups


class Memory:
    """The resource of a group: the arrays' own memory where the device can work there, or else a copy."""

    def __init__(self, device: Device, uses: list[Use]) -> None:
        self._uses, first = uses, uses[0]
        self._borrows = (
            device.name in ("cpu", "ref")
            and first.array.flags.c_contiguous
            and first.start % 4 == 0
            and not first.tiled
            and not any(use.unwritable for use in uses)
        )
        desc = c.rf_resource_desc.from_buffer_copy(first.texture or first.tiled or c.rf_resource_desc())
        desc.name = c_text(first.name)
        if len(uses) > 1 and _is_plain(first):
            # In a copy too, each view is aligned as its array is, which 64-bit atomics need.
            origin = first.start if self._borrows else first.start - first.start % 16
            for use in uses:
                use.offset = use.start - origin
        desc.size = self._size = max(use.offset + use.array.nbytes for use in uses)
        contents = first.array if self._borrows else self._pack()
        setattr(desc, "memory" if self._borrows else "data", contents.ctypes.data)
        self._handle = create_resource(device, desc)
        for use in uses:
            use.resource = self._handle

    def _pack(self) -> Array:
        first = self._uses[0]
        if first.array.nbytes == self._size:
            return np.ascontiguousarray(first.array)
        packed = np.zeros(self._size, "u1")
        ctypes.memmove(packed.ctypes.data + first.offset, first.start, self._size - first.offset)
        return packed

    def write_back(self) -> None:
        written = [] if self._borrows else [use for use in self._uses if use.written]
        for use in sorted(written, key=lambda use: bool(use.unwritable)):
            result = np.empty(use.array.shape, use.array.dtype)
            call(lib.rf_resource_read, self._handle, use.offset, result.ctypes.data, result.nbytes)
            if not use.unwritable:
                _as_bytes(use.array)[...] = _as_bytes(result)
            elif _as_bytes(result).tobytes() != _as_bytes(use.array).tobytes():
                raise Error(f"the shader wrote to it, but the array {use.unwritable}").about(use.key)


def _as_bytes(array: Array) -> Array:
    """NumPy copies a struct field by field, which leaves out the padding."""
    return array.view(f"V{array.itemsize}") if array.dtype.names else array


def place_arrays(device: Device, uses: Sequence[Use]) -> list[Memory]:
    groups = [[use] for use in uses if not use.array.size]
    for cluster in _clusters([use for use in uses if use.array.size]):
        groups += _groups(cluster)
    memories = []
    for group in groups:
        try:
            memories.append(Memory(device, group))
        except Error as error:
            raise error.about(group[0].key) from None
    return memories
