"""Buffers, textures and samplers, and how an array's type and shape describe a resource."""

import itertools
import math
import os
from collections.abc import Sequence
from ctypes import POINTER, byref, c_uint64, string_at
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _structs as c
from ._dtypes import check_buffer, check_numbers, check_stride, is_raw, scalar_types
from ._library import Error, Handle, c_text, call, call_for_blob, choice, lib, text, u32
from ._reflection import Binding, DType, type_of

Array = NDArray[Any]


def _axes(kind: c.rf_kind_info) -> tuple[str, ...]:
    """Of a texture, before the channels."""
    layers = ("layers",) if kind.is_array or kind.is_cube else ()
    samples = ("samples",) if kind.is_multisampled else ()
    return (*layers, *("depth", "height", "width")[-kind.dimensions :], *samples)


_KIND_INFOS = [info[0] for info in itertools.takewhile(bool, map(lib.rf_kind_describe, itertools.count()))]
_KINDS = tuple(text(info.name) for info in _KIND_INFOS)
_AXES = {text(info.name): _axes(info) for info in _KIND_INFOS if info.is_texture}
_ENCODING_KINDS = "uiuiffuf"  # the kind of dtype for each rf_encoding
_FILTERS = ("point", "linear")
_ADDRESS_MODES = ("wrap", "mirror", "clamp", "border", "mirror_once")
COMPARISONS = (None, "never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always")


@dataclass(eq=False)
class Buffer:
    """An array as a buffer, with what the array and the shader do not say."""

    array: Array
    _: KW_ONLY
    format: str | None = None  # of a typed buffer, such as "R10G10B10A2_UNORM"
    counter: Array | None = None  # one uint32
    mapped_tiles: int | None = None  # makes it tiled, with memory for only its first tiles of 64 KiB


@dataclass(eq=False)
class Texture:
    """An array as a texture, with what the array and the shader do not say."""

    array: Array
    _: KW_ONLY
    format: str | None = None
    kind: str | None = None  # by default the shader's, or else "texture_2d"
    shape: Sequence[int] | None = None  # in place of the array's, which is then bytes laid out as in a DDS file
    mips: int = 1

    @staticmethod
    def from_mips(levels: Sequence[Array], *, format: str | None = None, kind: str = "texture_2d") -> "Texture":
        """A copy of these arrays, the largest first."""
        if not len(levels):
            raise Error("a texture has at least one mip")
        top = levels[0]
        describe_texture(Texture(top, format=format, kind=kind), None)
        size = sum(math.prod(shape) for shape in _mip_shapes(kind, top.shape, len(levels)))
        texture = Texture(np.empty(size, top.dtype), format=format, kind=kind, shape=top.shape, mips=len(levels))
        for index, level in enumerate(levels):
            room = texture.mip(index)
            if (level.shape, level.dtype) != (room.shape, room.dtype):
                raise Error(f"mip {index} must be {room.shape} of {room.dtype}, not {level.shape} of {level.dtype}")
            room[...] = level
        return texture

    @staticmethod
    def from_dds(path: str | os.PathLike[str], *, format: str | None = None) -> "Texture":
        """The bytes of a DDS file's texels. A typeless file needs a format."""
        data = Path(path).read_bytes()
        with Handle(lib.rf_dds_decode, lib.rf_dds_destroy, data, len(data), os.fsencode(path)) as handle:
            dds = handle.view(POINTER(c.rf_dds))[0]
            if dds.typeless and not format:
                raise Error(f"{path} is {text(dds.typeless)}, which leaves the type open; name a format")
            desc = dds.texture[0]
            return Texture(
                np.frombuffer(string_at(desc.data, desc.size), np.uint8).copy(),
                format=format or text(lib.rf_format_describe(desc.format)[0].name),
                kind=_KINDS[desc.kind],
                shape=[getattr(desc, axis) for axis in _AXES[_KINDS[desc.kind]]],
                mips=desc.mips,
            )

    def to_dds(self) -> bytes:
        desc, packed = describe_texture(self, None), np.ascontiguousarray(self.array)
        desc.data = packed.ctypes.data
        return call_for_blob(lib.rf_dds_encode, byref(desc))

    def mip(self, level: int) -> Array:
        """One level, in the array's own memory. If a texel is several items, they are the last axis."""
        if not 0 <= level < self.mips:
            raise Error(f"the texture has {self.mips} mips, and so no mip {level}")
        if not self.shape:
            return self.array
        if (self.format or "").upper().startswith("BC"):
            raise Error("a compressed texture has blocks, and no array of texels")
        kind = self.kind or "texture_2d"
        shapes = _mip_shapes(kind, self.shape, self.mips)
        items, rest = divmod(self.array.size, sum(map(math.prod, shapes)))
        if rest or not items:
            raise Error(f"{self.array.size} items are not {self.mips} mips of a {kind} of the shape {self.shape}")
        layers = self.shape[0] if "layers" in _AXES[kind] else 1
        sizes = [math.prod(shape) * items // layers for shape in shapes]
        start = sum(sizes[:level])
        texels = self.array.reshape(layers, -1)[:, start : start + sizes[level]]
        return texels.reshape(shapes[level] + ((items,) if items > 1 else ()))


def _mip_shapes(kind: str, top: Sequence[int], mips: int) -> list[tuple[int, ...]]:
    kind_number(kind)
    shrinking = [index for index, axis in enumerate(_AXES[kind]) if axis not in ("layers", "samples")]
    return [tuple(max(n >> mip, 1) if i in shrinking else n for i, n in enumerate(top)) for mip in range(mips)]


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
        compare=choice(sampler.compare, COMPARISONS, "compare"),
        max_anisotropy=u32(sampler.max_anisotropy, "max_anisotropy"),
        lod_bias=sampler.lod_bias,
        min_lod=sampler.min_lod,
        max_lod=sampler.max_lod,
        border=tuple(sampler.border),
    )


def is_texture(binding: Binding) -> bool:
    return binding.kind in _AXES


def kind_number(kind: str) -> int:
    choice(kind, tuple(_AXES), "a texture's kind")
    return _KINDS.index(kind)


def named_format(name: str, array: Array | None = None) -> Any:
    """Its rf_format_info. The array, if there is one, must be of its channels."""
    info = lib.rf_format_find(c_text(name))
    if not info:
        raise Error(f"there is no format {name}")
    if array is not None:
        _check_channels(info[0], array, None)
    return info[0]


def _check_sign(format_name: str | None, dtype: DType, binding: Binding | None) -> None:
    wanted = binding.dtype if binding and not format_name else None
    if wanted is not None and {wanted.kind, dtype.kind} == {"i", "u"} and dtype != np.uint8:
        raise Error(f"the array is {dtype}, but the shader reads {wanted}; convert the array, or name a format")


def _check_channels(info: Any, array: Array, binding: Binding | None) -> None:
    """An item is a channel, or the bits of a whole texel; or a 64-bit number, for which DXGI has pairs of words."""
    bits, kind = [n for n in info.bits if n], _ENCODING_KINDS[info.encoding]
    has_channel_axis = array.ndim > 1 and array.shape[-1] == len(bits)
    takes_pairs = kind != "f" and bits in ([32] * 2, [32] * 4) and not has_channel_axis
    wanted = binding.dtype if binding else None
    for dtype in scalar_types(array.dtype) - {np.dtype("u1")}:
        is_channel = dtype.kind == kind and set(bits) == {8 * dtype.itemsize}
        is_texel = dtype.kind == "u" and dtype.itemsize == info.bytes and len(bits) != 1 and not has_channel_axis
        is_pair = takes_pairs and dtype.itemsize == 8 and (wanted is None or wanted == dtype)
        if not (is_channel or is_texel or is_pair):
            raise Error(f"the array is {dtype}, which {text(info.name)} does not hold; convert it, or give its bytes")


def array_format(name: str | None, array: Array, channels: int, binding: Binding | None) -> Any:
    """The named format, or the one for the array's type. Small integers are normalised if the shader reads floats."""
    _check_sign(name, array.dtype, binding)
    if name:
        return named_format(name)
    kind, bits = array.dtype.kind, 8 * array.dtype.itemsize
    wanted = binding.dtype.kind if binding and binding.dtype is not None else None
    encodings = {"u": "UNORM", "i": "SNORM"} if wanted == "f" else {"u": "UINT", "i": "SINT"}
    encoding = "FLOAT" if kind == "f" and wanted in ("f", None) else encodings.get(kind)
    info = lib.rf_format_find(c_text("".join(f"{channel}{bits}" for channel in "RGBA"[:channels]) + f"_{encoding}"))
    if not info or not 1 <= channels <= 4:
        reader = f" for a shader that takes {binding.dtype}" if binding else ""
        raise Error(f"no format has {channels} channels of {array.dtype}{reader}; convert the array, or name a format")
    return info[0]


def describe_texture(texture: Texture, binding: Binding | None) -> c.rf_resource_desc:
    array, kind = texture.array, texture.kind or (binding.kind if binding and is_texture(binding) else "texture_2d")
    number = kind_number(kind)
    axes, shape = _AXES[kind], tuple(texture.shape or array.shape)
    if len(shape) - len(axes) not in (0, 1) or 0 in shape:
        raise Error(f"a {kind} has the shape ({', '.join(axes)}[, channels]), not {shape}")
    info = array_format(texture.format, array, shape[-1] if len(shape) > len(axes) else 1, binding)
    if not texture.shape:
        _check_channels(info, array if len(shape) > len(axes) else array[..., None], binding)
    desc = c.rf_resource_desc(
        kind=number,
        format=info.format,
        mips=u32(texture.mips, "mips"),
        **{axis: u32(extent, axis) for axis, extent in zip(axes, shape, strict=False)},
    )
    size = c_uint64()
    call(lib.rf_resource_measure, byref(desc), byref(size))
    if size.value != array.nbytes:
        raise Error(f"the texture needs {size.value} bytes, but the array has {array.nbytes}")
    return desc


def describe_buffer(buffer: Buffer) -> c.rf_resource_desc:
    tiles = u32(buffer.mapped_tiles or 0, "mapped_tiles")
    return c.rf_resource_desc(size=buffer.array.nbytes, reserved=buffer.mapped_tiles is not None, mapped_tiles=tiles)


def check_counter(counter: Array) -> None:
    check_numbers(counter)
    if counter.dtype != np.uint32 and not is_raw(counter.dtype):
        raise Error(f"a counter is an array of one uint32, not of {counter.dtype}")


def _describe_untyped(array: Array, binding: Binding | None) -> c.rf_view:
    """Where reflection has no types, the library is told what the array holds, and compares the shader's ops."""
    if binding:
        check_buffer(array, binding)
    if is_raw(array.dtype) or (binding and (binding.scalars or binding.members)):
        return c.rf_view()
    types = set(map(type_of, scalar_types(array.dtype)))
    scalar = types.pop() if len(types) == 1 else 0
    has_stride = array.dtype.names and (not binding or binding.kind == "structured_buffer")
    return c.rf_view(scalar=scalar, stride=array.itemsize if has_stride else 0)


def describe_view(value: Buffer | Texture, binding: Binding | None) -> c.rf_view:
    """All but the resource."""
    array = value.array
    if isinstance(value, Texture):
        _check_sign(value.format, array.dtype, binding)
        return c.rf_view()
    if value.format or (binding and binding.kind == "typed_buffer"):
        channels = array.shape[-1] if array.ndim > 1 else binding.channels if binding else 1
        info = array_format(value.format, array, channels, binding)
        _check_channels(info, array, binding)
        check_stride(array, info.bytes, f"the size of {text(info.name)}")
        return c.rf_view(format=info.format)
    return _describe_untyped(array, binding)
