"""What a shader declares, copied out of the C library."""

import itertools
from ctypes import addressof, byref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._library import lib, text

CLASSES = "tubs"  # in the order of rf_class
TYPES = tuple(map(text, itertools.takewhile(bool, map(lib.rf_type_name, itertools.count()))))
_UNBOUNDED = 2**32 - 1

DType = np.dtype[Any]


@dataclass(frozen=True)
class Entry:
    name: str
    stage: str  # such as "compute"
    group_size: tuple[int, ...]
    _stage: int = field(default=0, repr=False, compare=False)
    # The type of each semantic and index, in capitals:
    _inputs: dict[tuple[str, int], DType] = field(default_factory=dict, repr=False, compare=False)
    _outputs: dict[tuple[str, int], DType] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class Member:
    """A scalar, vector or matrix in a constant buffer, or an array of them. Structs are flattened: "light[1].color"."""

    name: str
    offset: int
    dtype: np.dtype[Any]  # a bool takes four bytes
    shape: tuple[int, ...]  # elements, rows and columns, as far as it has them
    strides: tuple[int, ...]
    elements: int = 0  # 0 unless it is an array


@dataclass(frozen=True)
class BitField:
    """Some bits of an integer in a constant buffer."""

    name: str
    offset: int  # of the integer
    first_bit: int
    bits: int
    signed: bool


@dataclass(frozen=True)
class Scalars:
    """Adjacent scalars in the element of a structured buffer."""

    name: str
    offset: int
    count: int
    dtypes: tuple[DType, ...]  # an integer whose sign is unknown has two


@dataclass(frozen=True)
class Binding:
    """A range of registers."""

    name: str  # "" when reflection was stripped
    kind: str  # such as "texture_2d" or "structured_buffer"
    register_class: str  # "t", "u", "b" or "s"
    register: int
    space: int
    count: int | None  # None when it is unbounded
    stride: int = 0  # of a structured buffer; the size of a constant buffer
    dtype: np.dtype[Any] | None = None  # of a typed resource's channels
    channels: int = 0
    members: tuple[Member, ...] = ()
    bit_fields: tuple[BitField, ...] = ()
    scalars: tuple[Scalars, ...] = ()
    in_heap: bool = False  # it is no range of registers, but one way in which IR text views a heap
    _address: int = field(default=0, repr=False, compare=False)  # of its rf_binding_info, while the shader lives
    _is_log: bool = field(default=False, repr=False, compare=False)  # it is the buffer of refract/debug.hlsli

    def __hash__(self) -> int:
        return hash((self.name, self.register, self.space, self.stride))


def type_of(dtype: DType) -> int:
    """The rf_type that stores it, or RF_VOID if there is none."""
    name = f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"
    return TYPES.index(name) if name in TYPES else 0


def dtype_of(info: Any) -> np.dtype[Any] | None:
    name = text(lib.rf_type_name(info.type))
    if not name[1:].isdigit():
        return np.dtype(bool) if name == "bool" else None
    return np.dtype(f"{'u' if name[0] == 'i' and not info.is_signed else name[0]}{int(name[1:]) // 8}")


def member_axes(info: Any) -> dict[tuple[int, int, int], int]:
    """The length of each axis that it has, by a step along it in elements, rows and columns."""
    axes = {(1, 0, 0): info.elements} if info.elements else {}
    if info.rows > 1:
        axes[0, 1, 0] = info.rows
    if info.rows > 1 or info.columns > 1:
        axes[0, 0, 1] = info.columns
    return axes


def _member(info: Any) -> Member:
    axes = member_axes(info)
    strides = tuple(lib.rf_member_offset(byref(info), *step) - info.offset for step in axes)
    return Member(text(info.name), info.offset, np.dtype(dtype_of(info)), tuple(axes.values()), strides, info.elements)


def _bit_field(info: Any) -> BitField:
    return BitField(text(info.name), info.offset, info.first_bit, info.bits, info.is_signed)


def _scalars(info: Any) -> Scalars:
    dtype = np.dtype(dtype_of(info))
    either_sign = dtype.kind == "u" and not info.is_unsigned
    dtypes = (dtype, np.dtype(f"i{dtype.itemsize}")) if either_sign else (dtype,)
    return Scalars(text(info.name), info.offset, info.count, dtypes)


def _signature(entry: Any, which: int) -> dict[tuple[str, int], DType]:
    elements = entry.elements[which][: entry.element_count[which]] if entry.element_count[which] else []
    rows = ((element, row) for element in elements for row in range(element.rows))
    return {(text(e.semantic).upper(), e.semantic_index + row): np.dtype(dtype_of(e)) for e, row in rows}


def read_entry(info: Any) -> Entry:
    name, stage = text(info.name), text(lib.rf_stage_name(info.stage))
    return Entry(name, stage, tuple(info.group_size), info.stage, _signature(info, 0), _signature(info, 1))


def read_binding(info: Any) -> Binding:
    return Binding(
        text(info.name),
        text(lib.rf_kind_name(info.kind)),
        CLASSES[info.reg_class],
        info.reg,
        info.space,
        None if info.count == _UNBOUNDED else info.count,
        info.stride,
        dtype_of(info),
        info.channels,
        tuple(_member(info.members[i]) for i in range(info.member_count)),
        tuple(_bit_field(info.bit_fields[i]) for i in range(info.bit_field_count)),
        tuple(_scalars(info.scalars[i]) for i in range(info.scalars_count)),
        info.in_heap,
        addressof(info),
        lib.rf_binding_is_log(byref(info)),
    )
