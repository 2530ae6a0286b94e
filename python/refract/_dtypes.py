"""Holds an array's dtype to what a shader reads. `bytes` and uint8 are raw, and nothing else is reinterpreted."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._library import Error
from ._reflection import Binding, DType, Scalars

_RAW = np.dtype("u1")


def _runs(dtype: DType, name: str = "", offset: int = 0, count: int = 1) -> Iterator[Scalars]:
    """The scalars of `count` adjacent items."""
    if dtype.subdtype:
        base, shape = dtype.subdtype
        if not base.names:
            yield from _runs(base, name, offset, count * math.prod(shape))
            return
        for i, index in enumerate(np.ndindex(shape)):
            yield from _runs(base, name + "".join(f"[{k}]" for k in index), offset + i * base.itemsize)
    elif dtype.fields:
        for field in dtype.names or ():
            yield from _runs(
                dtype.fields[field][0], f"{name}.{field}" if name else field, offset + dtype.fields[field][1]
            )
    elif dtype.kind in "SV":
        yield Scalars(name, offset, count * dtype.itemsize, (_RAW,))
    elif dtype.kind == "c":
        yield Scalars(name, offset, 2 * count, (np.dtype(f"{dtype.byteorder}f{dtype.itemsize // 2}"),))
    else:
        yield Scalars(name, offset, count, (dtype,))


@functools.lru_cache(maxsize=256)
def scalar_types(dtype: DType) -> frozenset[DType]:
    return frozenset(run.dtypes[0] for run in _runs(dtype))


def is_raw(dtype: DType) -> bool:
    return scalar_types(dtype) <= {_RAW}


def check_numbers(array: object) -> None:
    if not isinstance(array, np.ndarray):
        raise Error(f"a Buffer or a Texture holds NumPy arrays, not {type(array).__name__}")
    if not all(dtype.kind in "biuf" and dtype.isnative for dtype in scalar_types(array.dtype)):
        raise Error(f"a resource needs a NumPy array of numbers in this machine's byte order, not of {array.dtype}")


def _offsets(run: Scalars) -> range:
    size = run.dtypes[0].itemsize
    return range(run.offset, run.offset + run.count * size, size)


def _mismatch(dtype: DType, wanted: Scalars, offset: int, found: Scalars | None) -> Error:
    reads = " or ".join(map(str, wanted.dtypes)) + (f" ('{wanted.name}')" if wanted.name else "")
    if not dtype.names:
        return Error(f"the array is {dtype}, but the shader reads {reads}; convert it, or give its bytes")
    has = f"{found.dtypes[0]} ('{found.name}')" if found else "no field that starts there"
    return Error(f"at byte {offset} the shader reads {reads}, but the array's dtype has {has}")


@functools.lru_cache(maxsize=256)
def _check_layout(dtype: DType, wanted: tuple[Scalars, ...], stride: int, size: int) -> None:
    """Compares the first `size` bytes of an array with elements that lie `stride` bytes apart."""
    held = {offset: run for run in _runs(dtype) for offset in _offsets(run)}
    for start, run in itertools.product(range(0, size, stride), wanted):
        for offset in _offsets(run):
            found = held.get((start + offset) % dtype.itemsize)
            if start + offset < size and not (found and found.dtypes[0] in (_RAW, *run.dtypes)):
                raise _mismatch(dtype, run, start + offset, found)


@functools.lru_cache(maxsize=256)
def _check_names(dtype: DType, wanted: tuple[Scalars, ...]) -> None:
    offsets = {run.name: run.offset for run in reversed(wanted)}
    for run in _runs(dtype):
        if offsets.get(run.name, run.offset) != run.offset:
            raise Error(f"the dtype has '{run.name}' at byte {run.offset}, but the shader at byte {offsets[run.name]}")


def _tiles(size: int, stride: int) -> bool:
    return size % stride == 0 or stride % size == 0


def check_stride(array: np.ndarray[Any, Any], stride: int, what: str) -> None:
    """The array is whole elements, and neither its items nor its rows lie across them."""
    if array.nbytes % stride or not _tiles(array.itemsize, stride):
        raise Error(f"{array.size} items of {array.dtype} do not make elements of {stride} bytes, {what}")
    row = array.shape[-1] * array.itemsize if array.ndim > 1 and not is_raw(array.dtype) else stride
    if row and not _tiles(row, stride):
        raise Error(
            f"the array has rows of {row} bytes, but {what} is {stride}; "
            "give rows of that size, or flatten the array if its rows are not the elements"
        )


def _check_elements(array: np.ndarray[Any, Any], binding: Binding) -> None:
    dtype, stride = array.dtype, binding.stride
    if array.nbytes >= stride and _tiles(dtype.itemsize, stride) and not is_raw(dtype):
        _check_layout(dtype, binding.scalars, stride, max(stride, dtype.itemsize))
    check_stride(array, stride, "the shader's stride")
    if dtype.names and dtype.itemsize == stride:
        _check_names(dtype, binding.scalars)


@functools.lru_cache(maxsize=256)
def _scalars_of_members(binding: Binding) -> tuple[Scalars, ...]:
    runs = []
    for member in binding.members:
        dtypes = (np.dtype("u4"), np.dtype("i4")) if member.dtype.kind == "b" else (member.dtype,)
        for index in np.ndindex(member.shape):
            offset = member.offset + sum(i * step for i, step in zip(index, member.strides, strict=True))
            runs.append(Scalars(member.name, offset, 1, dtypes))
    return tuple(runs)


def check_buffer(array: np.ndarray[Any, Any], binding: Binding) -> None:
    """For a buffer without a format."""
    if binding.kind == "structured_buffer" and binding.stride:
        _check_elements(array, binding)
    elif binding.members and binding.stride and not is_raw(array.dtype):
        wanted = _scalars_of_members(binding)
        _check_layout(array.dtype, wanted, binding.stride, min(array.nbytes, binding.stride))
        if array.dtype.names and array.size == 1:
            _check_names(array.dtype, wanted)
