"""What a shader declares, copied out of the C library."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._library import lib, text

CLASSES = "tubs"  # in the order of rf_class
_UNBOUNDED = 2**32 - 1


@dataclass(frozen=True)
class Entry:
    name: str
    stage: str  # such as "compute"
    group_size: tuple[int, ...]


@dataclass(frozen=True)
class Member:
    """A scalar, vector or matrix in a constant buffer, or an array of them. Structs are flattened: "light[1].color"."""

    name: str
    offset: int
    dtype: np.dtype[Any]  # a bool takes four bytes
    shape: tuple[int, ...]  # elements, rows and columns, as far as it has them
    strides: tuple[int, ...]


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


def _dtype(info: Any) -> np.dtype[Any] | None:
    name = text(lib.rf_type_name(info.type))
    if not name[1:].isdigit():
        return np.dtype(bool) if name == "bool" else None
    return np.dtype(f"{'u' if name[0] == 'i' and not info.is_signed else name[0]}{int(name[1:]) // 8}")


def _member(info: Any) -> Member:
    dtype = np.dtype(_dtype(info))
    size = 4 if dtype.kind == "b" else dtype.itemsize
    by_column = info.rows > 1 and not info.row_major
    line = -(-size * (info.rows if by_column else info.columns) // 16) * 16
    axes = [(info.elements, info.element_stride)] if info.elements else []
    if info.rows > 1:
        axes.append((info.rows, size if by_column else line))
    if info.rows > 1 or info.columns > 1:
        axes.append((info.columns, line if by_column else size))
    return Member(text(info.name), info.offset, dtype, tuple(n for n, _ in axes), tuple(step for _, step in axes))


def read_entry(info: Any) -> Entry:
    return Entry(text(info.name), text(lib.rf_stage_name(info.stage)), tuple(info.group_size))


def read_binding(info: Any) -> Binding:
    return Binding(
        text(info.name),
        text(lib.rf_kind_name(info.kind)),
        CLASSES[info.reg_class],
        info.reg,
        info.space,
        None if info.count == _UNBOUNDED else info.count,
        info.stride,
        _dtype(info),
        info.channels,
        tuple(_member(info.members[i]) for i in range(info.member_count)),
    )
