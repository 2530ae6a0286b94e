"""The bytes of a constant buffer, from values given by name."""

import difflib
import functools
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._library import Error
from ._reflection import Binding, BitField, DType, Member


def hint(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean '{guess}'?" for guess in difflib.get_close_matches(name, list(known), 1))


def _items(value: Any) -> np.ndarray[Any, Any]:
    """As objects, since NumPy makes floats of a list with large and small integers."""
    items = np.array(value, object)
    for index, item in np.ndenumerate(items):
        if isinstance(item, np.ndarray) and not item.ndim:
            items[index] = item.item()
    return items


def _integers(name: str, value: Any, bits: int, signed: bool, type_name: DType | str) -> np.ndarray[Any, Any]:
    items = _items(value)
    if not all(isinstance(item, numbers.Integral | np.bool_) for item in items.flat):
        raise Error(f"{name} is {type_name}, and cannot hold {value!r}")
    least = -(1 << bits - 1) if signed else 0
    if not all(least <= int(item) < least + (1 << bits) for item in items.flat):
        raise Error(f"{value!r} does not fit {name}, which is {type_name}")
    return items


def _floats(member: Member, value: Any) -> np.ndarray[Any, Any]:
    """Rounded to nearest."""
    items = _items(value)
    if not all(isinstance(item, numbers.Real | np.bool_) for item in items.flat):
        raise Error(f"{member.name} is {member.dtype}, and cannot hold {value!r}")
    try:
        with np.errstate(all="ignore", over="raise"):
            return items.astype("f8").astype(member.dtype)
    except (OverflowError, FloatingPointError):
        raise Error(f"{value!r} does not fit {member.name}, which is {member.dtype}") from None


def _convert(member: Member, value: Any) -> np.ndarray[Any, Any]:
    if member.dtype.kind == "f":
        return _floats(member, value)
    if member.dtype.kind == "b":
        return _integers(member.name, value, 65, True, "bool").astype(bool)
    bits = 8 * member.dtype.itemsize
    return _integers(member.name, value, bits, member.dtype.kind == "i", member.dtype).astype(member.dtype)


def _has_shape(member: Member, given: tuple[int, ...]) -> bool:
    """Reflection joins the axes of an array, and an axis of one item says nothing about order."""
    if math.prod(given) != math.prod(member.shape):
        return False
    given, wanted = tuple(n for n in given if n != 1), tuple(n for n in member.shape if n != 1)
    inner = wanted[1:] if member.elements > 1 else wanted
    return given == wanted or (
        member.elements > 1 and len(given) > len(inner) and given[len(given) - len(inner) :] == inner
    )


@functools.lru_cache(maxsize=64)
def _fields_of(binding: Binding) -> tuple[dict[str, Member | BitField], set[str]]:
    """What has a name; and the names of the arrays of structs."""
    fields: dict[str, Member | BitField] = {member.name: member for member in binding.members}
    fields |= {field.name: field for field in binding.bit_fields}
    return fields, {name[: bracket.start()] for name in fields for bracket in re.finditer(r"\[", name)}


class Constants:
    """One constant buffer, in which what is not given is 0."""

    def __init__(self, binding: Binding) -> None:
        self.binding = binding
        self.memory = bytearray(-(-binding.stride // 16) * 16)
        self._fields, self._arrays = _fields_of(binding)
        self._bits_given: dict[int, int] = {}  # by an integer's offset

    def fill(self, name: str, value: object) -> None:
        """Stores a member, or a struct given as a mapping, or an array of structs given as a list."""
        if isinstance(value, Mapping):
            for key, item in value.items():
                self.fill(f"{name}.{key}" if name else key, item)
        elif name in self._fields:
            self._store(self._fields[name], value)
        elif isinstance(value, list | tuple) and name in self._arrays:
            for index, item in enumerate(value):
                self.fill(f"{name}[{index}]", item)
        else:
            raise Error(f"there is no member '{name}'{hint(name, self._fields)}")

    def _store(self, field: Member | BitField, value: object) -> None:
        mask = (1 << field.bits) - 1 << field.first_bit if isinstance(field, BitField) else -1
        if self._bits_given.get(field.offset, 0) & mask:
            raise Error(f"{field.name} is given twice")
        self._bits_given[field.offset] = self._bits_given.get(field.offset, 0) | mask
        if isinstance(field, BitField):
            self._store_bits(field, mask, value)
        else:
            self._store_member(field, value)

    def _store_member(self, member: Member, value: object) -> None:
        converted = _convert(member, value)
        if not _has_shape(member, converted.shape):
            raise Error(f"{member.name} has the shape {member.shape}, not {converted.shape}")
        stored = np.dtype("u4") if member.dtype.kind == "b" else member.dtype
        place: np.ndarray[Any, Any] = np.ndarray(member.shape, stored, self.memory, member.offset, member.strides)
        place[...] = converted.reshape(member.shape)

    def _store_bits(self, field: BitField, mask: int, value: object) -> None:
        type_name = f"{'a signed' if field.signed else 'an unsigned'} field of {field.bits} bits"
        number = _integers(field.name, value, field.bits, field.signed, type_name)
        if number.shape:
            raise Error(f"{field.name} has the shape (), not {number.shape}")
        place = slice(field.offset, field.offset + (mask.bit_length() + 7) // 8)
        word = int.from_bytes(self.memory[place], "little") | int(number.item()) << field.first_bit & mask
        self.memory[place] = word.to_bytes(place.stop - place.start, "little")
