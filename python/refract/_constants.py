"""Hands dicts, lists and arrays to the C library, which packs them into a constant buffer."""

import math
import numbers
import struct
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any

import numpy as np

from . import _structs as c
from ._library import Error, c_name, call, lib
from ._reflection import TYPES, dtype_of, member_axes

_I64, _F64 = TYPES.index("i64"), TYPES.index("f64")
_INTEGERS = (int, np.bool_, numbers.Integral)
_REALS = (float, *_INTEGERS, numbers.Real)


def _flatten(value: Any) -> tuple[list[Any], tuple[int, ...]]:
    """Its items and its shape. They stay objects, since NumPy makes floats of a list with large and small integers."""
    if isinstance(value, int | float):
        return [value], ()
    items = np.array(value, object)
    return [item.item() if isinstance(item, np.ndarray) and not item.ndim else item for item in items.flat], items.shape


def _check_shape(name: str, shape: tuple[int, ...], elements: int, found: tuple[int, ...]) -> None:
    """Reflection joins the axes of an array, and an axis of one item says nothing about order."""
    given, wanted = tuple(n for n in found if n != 1), tuple(n for n in shape if n != 1)
    inner = wanted[1:]
    has_more_axes = elements > 1 and len(given) > len(inner) and given[len(given) - len(inner) :] == inner
    if math.prod(found) != math.prod(shape) or not (given == wanted or has_more_axes):
        raise Error(f"{name} has the shape {shape}, not {found}")


def _widest(items: list[Any], as_floats: bool) -> c.rf_numbers:
    """As numbers of 64 bits, which the library narrows."""
    count = len(items)
    if as_floats:
        return c.rf_numbers(struct.pack(f"{count}d", *map(float, items)), count, _F64)
    integers = list(map(int, items))
    signed = min(integers, default=0) < 0
    return c.rf_numbers(struct.pack(f"{count}{'q' if signed else 'Q'}", *integers), count, _I64, signed)


def _numbers(name: str, member: Any, value: object) -> c.rf_numbers:
    """For a member, or with None for a bit field."""
    items, found = _flatten(value)
    as_floats = bool(member) and TYPES[member.type].startswith("f")
    if not all(isinstance(item, _REALS if as_floats else _INTEGERS) for item in items):
        raise Error(f"{name} is {_type_name(member)}, and cannot hold {value!r}")
    shape = tuple(member_axes(member).values()) if member else ()
    if found != shape:
        _check_shape(name, shape, member.elements if member else 0, found)
    try:
        return _widest(items, as_floats)
    except (OverflowError, struct.error):
        raise Error(f"{value!r} does not fit {name}, which is {_type_name(member)}") from None


def _type_name(member: Any) -> str:
    return str(dtype_of(member)) if member else "a bit field"


def _holds_structs(value: object) -> bool:
    return isinstance(value, list | tuple) and (not value or isinstance(value[0], Mapping) or _holds_structs(value[0]))


def fill(constants: c_void_p, name: str, value: object) -> None:
    """Sets a member, or a struct given as a mapping, or an array of structs given as a list."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            fill(constants, f"{name}.{key}" if name else key, item)
        return
    found = lib.rf_constants_find(constants, c_name(name))
    if found.member or found.bit_field:
        member = found.member[0] if found.member else None
        call(lib.rf_constants_set, constants, c_name(name), _numbers(name, member, value))
    elif isinstance(value, list | tuple) and _holds_structs(value):
        for index, item in enumerate(value):
            fill(constants, f"{name}[{index}]", item)
    else:
        call(lib.rf_constants_set, constants, c_name(name), c.rf_numbers())  # which fails, with a guess at the name
