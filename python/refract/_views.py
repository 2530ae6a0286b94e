"""Buffers, textures and samplers, and how an array's type and shape describe a resource."""

import itertools
from collections.abc import Sequence
from ctypes import byref, c_uint64
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import NDArray

from . import _structs as c
from ._library import Error, c_text, call, choice, lib, text, u32
from ._reflection import Binding

Array = NDArray[Any]

# The axes of each kind of texture, before the channels.
_AXES = {
    "texture_1d": ("width",),
    "texture_2d": ("height", "width"),
    "texture_2d_ms": ("height", "width", "samples"),
    "texture_3d": ("depth", "height", "width"),
    "texture_cube": ("layers", "height", "width"),
    "texture_1d_array": ("layers", "width"),
    "texture_2d_array": ("layers", "height", "width"),
    "texture_2d_ms_array": ("layers", "height", "width", "samples"),
    "texture_cube_array": ("layers", "height", "width"),
}
_KINDS = tuple(map(text, itertools.takewhile(bool, map(lib.rf_kind_name, itertools.count()))))
_FILTERS = ("point", "linear")
_ADDRESS_MODES = ("wrap", "mirror", "clamp", "border", "mirror_once")
_COMPARISONS = (None, "never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always")


@dataclass(eq=False)
class Buffer:
    """An array as a buffer, with what the array and the shader do not say."""

    array: Array
    _: KW_ONLY
    format: str | None = None  # of a typed buffer, such as "R10G10B10A2_UNORM"
    counter: Array | None = None  # one uint32


@dataclass(eq=False)
class Texture:
    """An array as a texture, with what the array and the shader do not say."""

    array: Array
    _: KW_ONLY
    format: str | None = None
    kind: str | None = None  # by default the shader's, or else "texture_2d"
    shape: Sequence[int] | None = None  # in place of the array's, which is then bytes laid out as in a DDS file
    mips: int = 1


@dataclass(frozen=True)
class Sampler:
    filter: str = "linear"
    address: str | tuple[str, str, str] = "clamp"
    _: KW_ONLY
    min_filter: str | None = None  # each is `filter` by default
    mag_filter: str | None = None
    mip_filter: str | None = None
    reduction: str = "average"
    compare: str | None = None
    max_anisotropy: int = 0
    lod_bias: float = 0
    min_lod: float = 0
    max_lod: float = 1000
    border: tuple[float, float, float, float] = (0, 0, 0, 0)


def describe_sampler(sampler: Sampler) -> c.rf_sampler:
    address = (sampler.address,) * 3 if isinstance(sampler.address, str) else sampler.address
    filters = {name: getattr(sampler, name) or sampler.filter for name in ("min_filter", "mag_filter", "mip_filter")}
    return c.rf_sampler(
        **{name: choice(value, _FILTERS, "a filter") for name, value in filters.items()},
        reduction=choice(sampler.reduction, ("average", "min", "max"), "reduction"),
        address=tuple(choice(mode, _ADDRESS_MODES, "an address mode") for mode in address),
        compare=choice(sampler.compare, _COMPARISONS, "compare"),
        max_anisotropy=u32(sampler.max_anisotropy, "max_anisotropy"),
        lod_bias=sampler.lod_bias,
        min_lod=sampler.min_lod,
        max_lod=sampler.max_lod,
        border=tuple(sampler.border),
    )


def is_texture(binding: Binding) -> bool:
    return binding.kind in _AXES


def _format(name: str | None, array: Array, channels: int, binding: Binding | None) -> int:
    """The named format, or the one for the array's type. Small integers are normalised if the shader reads floats."""
    found = name
    if not name:
        kind, bits = array.dtype.kind, 8 * array.dtype.itemsize
        wanted = binding.dtype.kind if binding and binding.dtype is not None else None
        encodings = {"u": "UNORM", "i": "SNORM"} if wanted == "f" else {"u": "UINT", "i": "SINT"}
        encoding = "FLOAT" if kind == "f" and wanted in ("f", None) else encodings.get(kind)
        found = "".join(f"{channel}{bits}" for channel in "RGBA"[:channels]) + f"_{encoding}"
    info = lib.rf_format_find(c_text(found))
    if name and not info:
        raise Error(f"there is no format {name}")
    if not name and (not info or not 1 <= channels <= 4):
        reader = f" for a shader that takes {binding.dtype}" if binding else ""
        raise Error(f"no format has {channels} channels of {array.dtype}{reader}; convert the array, or name a format")
    return int(info[0].format)


def describe_texture(texture: Texture, binding: Binding | None) -> c.rf_resource_desc:
    array, kind = texture.array, texture.kind or (binding.kind if binding and is_texture(binding) else "texture_2d")
    choice(kind, tuple(_AXES), "a texture's kind")
    axes, shape = _AXES[kind], tuple(texture.shape or array.shape)
    if len(shape) - len(axes) not in (0, 1) or 0 in shape:
        raise Error(f"a {kind} has the shape ({', '.join(axes)}[, channels]), not {shape}")
    desc = c.rf_resource_desc(
        kind=_KINDS.index(kind),
        format=_format(texture.format, array, shape[-1] if len(shape) > len(axes) else 1, binding),
        mips=u32(texture.mips, "mips"),
        **{axis: u32(extent, axis) for axis, extent in zip(axes, shape, strict=False)},
    )
    size = c_uint64()
    call(lib.rf_resource_measure, byref(desc), byref(size))
    if size.value != array.nbytes:
        raise Error(f"the texture needs {size.value} bytes, but the array has {array.nbytes}")
    return desc


def buffer_format(buffer: Buffer, binding: Binding | None) -> int:
    """The format of a view of the buffer, or 0 if it is not typed."""
    array = buffer.array
    if binding and binding.kind == "structured_buffer" and binding.stride:
        # Catches NumPy's default float64 and int64 where the shader has 32 bits.
        if binding.stride % array.itemsize or array.nbytes % binding.stride:
            raise Error(f"{array.size} items of {array.dtype} do not make elements of {binding.stride} bytes")
    if buffer.format or (binding and binding.kind == "typed_buffer"):
        channels = array.shape[-1] if array.ndim > 1 else binding.channels if binding else 1
        return _format(buffer.format, array, channels, binding)
    return 0
