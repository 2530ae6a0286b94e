"""Fits arrays, numbers and dicts to the parameters of an HLSL function."""

import copy
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._library import Error, text
from .._reflection import TYPES, DType, dtype_of
from .._views import Array

_WIDEST: dict[str, tuple[str, float, float]] = {
    "f": ("f8", -sys.float_info.max, sys.float_info.max),
    "i": ("i8", -(2**63), 2**63 - 1),
    "u": ("u8", 0, 2**64 - 1),
}


class Parameter:
    """A parameter, a result or a field, copied out of the C library."""

    def __init__(self, info: Any) -> None:
        self.name, self.offset, self.size = text(info.name), info.offset, info.size
        self.is_input, self.is_output, self.has_default = info.is_input, info.is_output, info.has_default
        self.is_resource = TYPES[info.type] == "handle"
        self.shape = tuple(info.shape[: info.rank]) if info.rank else ()
        self.fields = [Parameter(info.fields[i][0]) for i in range(info.field_count)]
        scalar = dtype_of(info)
        if scalar is not None:
            self.dtype, self.stored = scalar, np.dtype("u4") if scalar.kind == "b" else scalar
            return
        self.dtype = np.dtype([(field.name, field.dtype, field.shape) for field in self.fields], align=True)
        layout: Any = {
            "names": [field.name for field in self.fields],
            "formats": [(field.stored, field.shape) for field in self.fields],
            "offsets": [field.offset for field in self.fields],
            "itemsize": self.size // int(np.prod(self.shape)),
        }
        self.stored = np.dtype(layout)

    def layout(self) -> tuple[object, ...]:
        return self.dtype, self.stored, self.shape, self.is_input, self.is_output


@dataclass(frozen=True)
class Fit:
    """How a value would be passed. Nothing is converted until an overload has been chosen."""

    batch: tuple[int, ...]  # its axes before the parameter's own
    cost: int  # of converting its types
    axes: int  # how many of its axes the parameter takes up; a splat counts against it
    make: Callable[[], Array]


def broadcast(shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{shape} of '{name}'" for name, shape in shapes.items())
        raise Error(f"these counts do not broadcast together: {listed}") from None


def _batch(parameter: Parameter, name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    split = len(shape) - len(parameter.shape)
    if shape and (split < 0 or shape[split:] != parameter.shape):
        raise Error(f"the shape of '{name}' must end in {parameter.shape}, but is {shape}")
    return shape[: max(split, 0)]


def _cost(given: DType, wanted: DType) -> int:
    if given == wanted:
        return 0
    changes = 1 if given.kind == wanted.kind else 2 if {given.kind, wanted.kind} == {"i", "u"} else 3
    return 2 * changes + (wanted.itemsize != 4)


def _convert(array: Array, parameter: Parameter, name: str) -> Array:
    with np.errstate(all="ignore"):
        converted = array.astype(parameter.dtype, copy=False)
    if converted is not array and parameter.dtype.kind != "b":
        if parameter.dtype.kind == "f":
            lost = np.isinf(converted) & ~np.isinf(array)
        else:
            lost = (converted.astype(array.dtype) != array) | ((converted < 0) != (array < 0))
        if lost.any():
            raise Error(f"{array[lost].flat[0]} does not fit '{name}', which is {parameter.dtype}")
    return converted.astype(parameter.stored, copy=False)


def _as_array(parameter: Parameter, name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise Error(f"the rows of '{name}' differ in length") from None
    # NumPy makes floats of integers on both sides of 2**63, and objects of those past 2**64.
    is_float = parameter.dtype.kind == "f"
    if isinstance(value, np.ndarray | np.generic) or array.dtype.kind not in ("O" if is_float else "fO"):
        return array
    items = np.array(value, object)
    if not items.size or not all(isinstance(item, int | np.integer) for item in items.flat):
        return array
    widest, low, high = _WIDEST.get(parameter.dtype.kind, _WIDEST["u"])
    for item in map(int, items.flat):
        if not low <= item <= high:
            raise Error(f"{item} does not fit '{name}', which is {parameter.dtype}")
    return items.astype(widest)


def _literal_type(array: Array) -> DType:
    """As in HLSL, a Python number has 32 bits, unless it is an integer that needs more."""
    if array.dtype.kind == "f" or not array.size:
        return np.dtype("f4")
    low, high = int(array.min()), int(array.max())
    return next(np.dtype(t) for t in ("i4", "u4", "i8", "u8") if np.iinfo(t).min <= low and high <= np.iinfo(t).max)


def _fit_numbers(parameter: Parameter, name: str, value: Any) -> Fit:
    array = _as_array(parameter, name, value)
    if array.dtype.kind not in ("biuf" if parameter.dtype.kind == "f" or not array.size else "biu"):
        what = array.dtype if array.dtype.kind in "fcV" else type(value).__name__
        raise Error(f"'{name}' is {parameter.dtype}, and cannot take {what}")
    is_literal = not isinstance(value, np.ndarray | np.generic) and array.dtype.kind != "b"
    given = _literal_type(array) if is_literal else array.dtype
    cost = _cost(given, parameter.dtype)
    if is_literal and given.itemsize == parameter.dtype.itemsize == 8 and parameter.dtype.kind != "f":
        cost = min(cost, 1)  # no narrower integer could hold it
    axes = len(parameter.shape) * (1 if array.ndim else -1)
    make = functools.partial(_convert, array, parameter, name)
    return Fit(_batch(parameter, name, array.shape), cost, axes, make)


def _fit_fields(parameter: Parameter, name: str, value: Any, names: Sequence[str]) -> Fit:
    wanted = [field.name for field in parameter.fields]
    if set(names) != set(wanted):
        raise Error(f"'{name}' has the fields {', '.join(wanted)}, not {', '.join(map(str, names))}")
    fits = {field.name: fit(field, f"{name}.{field.name}", value[field.name]) for field in parameter.fields}
    shape = broadcast({f"{name}.{field}": part.batch for field, part in fits.items()})

    def make() -> Array:
        packed = np.zeros(shape, parameter.stored)
        for field, part in fits.items():
            packed[field] = part.make()
        return packed

    return Fit(_batch(parameter, name, shape), sum(part.cost for part in fits.values()), len(parameter.shape), make)


def _fit_list(parameter: Parameter, name: str, values: Sequence[Any]) -> Fit:
    """A list of structs adds an axis in front."""
    element = copy.copy(parameter)
    element.shape = ()
    fits = [fit(element, f"{name}[{index}]", value) for index, value in enumerate(values)]
    if len({part.batch for part in fits}) > 1:
        raise Error(f"'{name}' takes a list of structs that have one shape")
    shape = (len(fits), *fits[0].batch) if fits else (0,)

    def make() -> Array:
        packed = np.zeros(shape, parameter.stored)
        for index, part in enumerate(fits):
            packed[index] = part.make()
        return packed

    cost = max((part.cost for part in fits), default=0)
    return Fit(_batch(parameter, name, shape), cost, len(parameter.shape), make)


def fit(parameter: Parameter, name: str, value: Any) -> Fit:
    """Raises Error if the value does not suit."""
    if parameter.dtype.names is None:
        return _fit_numbers(parameter, name, value)
    if isinstance(value, Mapping):
        return _fit_fields(parameter, name, value, list(value))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names is not None:
        return _fit_fields(parameter, name, value, value.dtype.names)
    if isinstance(value, list | tuple):
        return _fit_list(parameter, name, value)
    raise Error(f"'{name}' is a struct, and takes a dict or a structured array, not {type(value).__name__}")
