"""Describes an array's dtype to the C library, which holds it to what a shader reads. `bytes` and uint8 are raw."""

import functools
import math
from collections.abc import Iterator
from ctypes import byref
from typing import Any

import numpy as np

from . import _structs as c
from ._library import Error, c_name, call, lib
from ._reflection import TYPES, Binding, DType, Scalars, type_of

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


def _describe_run(run: Scalars) -> c.rf_scalars_info:
    dtype = run.dtypes[0]
    scalar = TYPES.index("bool") if dtype.kind == "b" else type_of(dtype)  # which is no raw byte
    return c.rf_scalars_info(c_name(run.name), run.offset, run.count, scalar, dtype.kind == "i")


@functools.lru_cache(maxsize=256)
def _check_types(dtype: DType, size: int, binding: Binding) -> None:
    runs = list(map(_describe_run, _runs(dtype)))
    desc = c.rf_array_desc(
        item_size=dtype.itemsize,
        size=size,
        scalars=(c.rf_scalars_info * len(runs))(*runs),
        scalars_count=len(runs),
        type_name=c_name(str(dtype)),
    )
    try:
        call(lib.rf_array_check, byref(desc), binding._address)
    except Error as error:
        raise Error(f"{error}; convert it, or give its bytes", error.status) from None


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


def check_buffer(array: np.ndarray[Any, Any], binding: Binding) -> None:
    """For a buffer without a format."""
    dtype, stride = array.dtype, binding.stride
    if binding.kind == "structured_buffer" and stride:
        if array.nbytes >= stride and _tiles(dtype.itemsize, stride) and not is_raw(dtype):
            _check_types(dtype, max(stride, dtype.itemsize), binding)
        check_stride(array, stride, "the shader's stride")
    elif binding.members and not is_raw(dtype):
        _check_types(dtype, array.nbytes, binding)
