"""Vertex buffers from arrays: an array for each semantic, or a structured one whose fields are named after them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._device import Resource
from .._library import Error, text
from .._reflection import DType
from .._views import Array, Buffer, array_format, named_format
from .resources import reader_of
from .state import split_semantic

Vertices = Array | Resource | Mapping[str, Array | Buffer | Resource]
Semantic = tuple[str, int]


@dataclass(frozen=True)
class Attribute:
    semantic: Semantic
    format: int
    offset: int


@dataclass(frozen=True)
class VertexBuffer:
    key: str  # "" for a structured array
    contents: Array | Resource
    count: int
    stride: int
    attributes: tuple[Attribute, ...]


def _attributes(
    key: str, array: Array, name: str | None, offset: int, inputs: Mapping[Semantic, DType]
) -> list[Attribute]:
    """`array` has a row for each vertex, which may be a matrix. Rows that the shader does not take are left out."""
    stem, first = split_semantic(key)
    rows = array.shape[1] if array.ndim == 3 else 1
    channels = array.shape[-1] if array.ndim > 1 else 1
    taken = [row for row in range(rows) if (stem, first + row) in inputs]
    if array.ndim > 3:
        raise Error(f"'{key}' has the shape {array.shape}, not (vertices[, rows][, channels])")
    if not taken:
        return []
    try:
        info = array_format(name, array, channels, reader_of(inputs[stem, first + taken[0]]))
        if name:
            named_format(name, array)  # that it has the format's channels
    except Error as error:
        raise Error(f"'{key}': {error}") from None
    if info.bytes != channels * array.itemsize:
        raise Error(f"'{key}' has {channels * array.itemsize} bytes a vertex, but {text(info.name)} has {info.bytes}")
    return [Attribute((stem, first + row), info.format, offset + row * info.bytes) for row in taken]


def _buffer(key: str, value: Array | Buffer | Resource, inputs: Mapping[Semantic, DType]) -> VertexBuffer:
    view = value._view if isinstance(value, Resource) else Buffer(value) if isinstance(value, np.ndarray) else value
    if not isinstance(view, Buffer) or not view.array.ndim:
        raise Error(f"'{key or 'vertices'}' takes an array with a row for each vertex, not {value!r}")
    array, fields = view.array, view.array.dtype.fields
    if not key and (not fields or array.ndim != 1):
        raise Error("vertices are a dict from semantics to arrays, or one row of a structured dtype with their names")
    if key or not fields:
        attributes = _attributes(key, array, view.format, 0, inputs)
    else:
        attributes = [a for name in fields for a in _attributes(name, array[name], None, fields[name][1], inputs)]
    stride = array.itemsize * int(np.prod(array.shape[1:]))
    return VertexBuffer(key, value if isinstance(value, Resource) else array, len(array), stride, tuple(attributes))


def vertex_buffers(given: Vertices | None, inputs: Mapping[Semantic, DType]) -> list[VertexBuffer]:
    """`inputs` are the vertex shader's."""
    if given is None:
        return []
    arrays = given if isinstance(given, Mapping) else {"": given}
    return [_buffer(key, value, inputs) for key, value in arrays.items()]
