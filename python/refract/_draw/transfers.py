"""Clears and resolves, for the formats and the resources that NumPy cannot do them for."""

from collections.abc import Sequence
from ctypes import byref, pointer

import numpy as np

from .. import _structs as c
from .._device import Resource, View, find_device
from .._library import Error, call, choice, lib
from .._reflection import DType
from .._views import Texture
from .resources import Arrays, Target
from .state import u8


def rectangle(sides: Sequence[int]) -> c.rf_rect:
    if len(sides) != 4 or not all(-(2**31) <= side < 2**31 for side in sides):
        raise Error(f"a rectangle is four 32-bit integers, (left, top, right, bottom), not {sides}")
    return c.rf_rect(*sides)


def four_numbers(given: float | Sequence[float], what: str) -> tuple[float, ...]:
    if np.shape(given) not in ((), (4,)):
        raise Error(f"{what} is four numbers, or one for all channels, not {given}")
    return tuple(np.broadcast_to(np.asarray(given, float), 4))


def _arrays_for(*targets: Target) -> Arrays:
    wholes = (target.of if isinstance(target, View) else target for target in targets)
    devices = [whole._device for whole in wholes if isinstance(whole, Resource)]
    return Arrays(find_device(devices[0] if devices else "ref"))


def _written_as(target: Target) -> DType | None:
    """Small integers are normalised, as they are for a pixel shader that gives floats."""
    whole = target.of if isinstance(target, View) else target
    array = whole.array if isinstance(whole, Texture) else whole
    return np.dtype("f4") if isinstance(array, np.ndarray) and array.itemsize <= 2 else None


def clear(
    target: Target,
    color: float | Sequence[float] | None = None,
    *,
    depth: float | None = None,
    stencil: int | None = None,
    rect: Sequence[int] | None = None,
) -> None:
    """Sets the texels of one mip, as a shader would write them. Of depth and stencil, one that is left out is kept."""
    is_depth = depth is not None or stencil is not None
    if is_depth == (color is not None):
        raise Error("clear takes a color, or else a depth, a stencil or both")
    arrays = _arrays_for(target)
    placed = arrays.texture("the target", target, _written_as(target), is_depth=is_depth)
    if lib.rf_format_describe(placed.desc.format)[0].is_depth != is_depth:
        raise Error("a texture of a depth format takes a depth and a stencil, and any other a color")
    desc = c.rf_clear_desc(
        part=placed.part,
        rect=None if rect is None else pointer(rectangle(rect)),
        color=four_numbers(0 if color is None else color, "a color"),
        depth=depth or 0,
        stencil=u8(stencil or 0, "stencil"),
        keep_depth=is_depth and depth is None,
        keep_stencil=is_depth and stencil is None,
    )
    with arrays.device._sharing():
        arrays.place()
        desc.texture = placed.pointer
        call(lib.rf_clear, byref(desc))
        arrays.write_back()


def resolve(source: Target, dest: Target, mode: str = "average") -> None:
    """Makes one texel of each texel's samples."""
    arrays = _arrays_for(source, dest)
    samples = arrays.texture("the source", source, _written_as(source), multisampled=True, written=False)
    texels = arrays.texture("the dest", dest, _written_as(dest))
    desc = c.rf_resolve_desc(
        source_part=samples.part, dest_part=texels.part, mode=choice(mode, ("average", "min", "max"), "mode")
    )
    with arrays.device._sharing():
        arrays.place()
        desc.source, desc.dest = samples.pointer, texels.pointer
        call(lib.rf_resolve, byref(desc))
        arrays.write_back()
