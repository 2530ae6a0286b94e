"""The arrays of a draw, which become resources together, so that stages and targets that share one see each other."""

from collections.abc import Mapping, Sequence
from ctypes import byref
from dataclasses import dataclass, replace

import numpy as np

from .. import _structs as c
from .._binding import Bindings, Value
from .._device import Device, Resource, View
from .._dtypes import check_numbers
from .._library import Error, Handle, c_name, call, lib, text, u32
from .._memory import Memory, Use, place_arrays
from .._reflection import Binding, DType
from .._shader import Shader
from .._views import Array, Texture, describe_texture

Target = Array | Texture | Resource | View

_DEPTH_FORMATS = {np.dtype("f4"): "D32_FLOAT", np.dtype("u2"): "D16_UNORM"}


def reader_of(dtype: DType | None) -> Binding | None:
    """Stands for a stage's input or output where a format is chosen."""
    return None if dtype is None else Binding("", "", "t", 0, 0, 1, dtype=dtype)


@dataclass
class Placed:
    """Where an array is on the device, once Arrays.place has run."""

    source: Use | Resource

    @property
    def pointer(self) -> int | None:
        handle = self.source.resource if isinstance(self.source, Use) else self.source._handle
        return handle.pointer.value if handle else None

    @property
    def offset(self) -> int:
        return self.source.offset if isinstance(self.source, Use) else 0


@dataclass
class PlacedTexture(Placed):
    desc: c.rf_resource_desc
    part: c.rf_subresources


def _part(view: View | None) -> c.rf_subresources:
    if not view:
        return c.rf_subresources()
    view._refuse(("format", "kind", "offset", "size", "stride"), "target")
    if view.mips > 1:
        raise Error("a target is one mip")
    return c.rf_subresources(*(u32(n, "a mip or a layer") for n in (view.first_mip, view.first_layer, view.layers)))


class _StageBindings(Bindings):
    def _place(self) -> None:
        """Arrays.place does it for all the stages."""


class Arrays:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.log: Handle | None = None
        self._uses: list[Use] = []
        self._stages: list[Bindings] = []
        self._memories: list[Memory] = []

    @property
    def handle(self) -> Handle:
        return self._stages[0].handle

    def buffer(self, key: str, value: Array | Resource, *, written: bool = False) -> Placed:
        if isinstance(value, Resource):
            return Placed(value)
        if not isinstance(value, np.ndarray):
            raise Error(f"{key} takes an array or a Resource, not {type(value).__name__}")
        return Placed(self._use(key, value, written))

    def texture(
        self,
        key: str,
        value: Target,
        dtype: DType | None = None,
        *,
        is_depth: bool = False,
        multisampled: bool = False,
        written: bool = True,
    ) -> PlacedTexture:
        """`dtype` is that of the shader's output."""
        view = value if isinstance(value, View) else None
        whole = value.of if isinstance(value, View) else value
        try:
            if isinstance(whole, Resource) and isinstance(whole._view, Texture):
                return PlacedTexture(whole, describe_texture(whole._view, None), _part(view))
            if not isinstance(whole, np.ndarray | Texture):
                raise Error("it takes an array, a Texture, a Resource that is one, or a View of those")
            texture = whole if isinstance(whole, Texture) else Texture(whole)
            check_numbers(texture.array)
            if multisampled and not texture.kind:
                texture = replace(texture, kind="texture_2d_ms")
            if is_depth and not texture.format:
                if texture.array.dtype not in _DEPTH_FORMATS:
                    raise Error(f"depths are float32 or uint16, not {texture.array.dtype}; or name a Texture's format")
                texture = replace(texture, format=_DEPTH_FORMATS[texture.array.dtype])
            desc, part = describe_texture(texture, reader_of(dtype)), _part(view)
        except Error as error:
            raise Error(f"{key}: {error}", error.status) from None
        use = self._use(key, texture.array, written)
        use.texture = desc
        return PlacedTexture(use, desc, part)

    def _use(self, key: str, array: Array, written: bool) -> Use:
        try:
            check_numbers(array)
            self._uses.append(Use(key, key, array, written))
        except Error as error:
            raise Error(f"{key}: {error}", error.status) from None
        return self._uses[-1]

    def bind(self, shaders: Sequence[Shader], shared: Mapping[str, Value], own: Sequence[Mapping[str, Value]]) -> None:
        """Each stage takes those of the shared values whose names it has, and then its own."""
        binders = [Handle(lib.rf_binder_create, lib.rf_binder_destroy, shader._handle) for shader in shaders]
        values: list[dict[str, Value]] = [{} for _ in shaders]
        for key, value in shared.items():
            for stage in _stages_with(key, binders):
                values[stage][key] = value
        for shader, binder, taken, more in zip(shaders, binders, values, own, strict=True):
            stage_bindings = _StageBindings(self.device, [binder], shader._declared, {**taken, **more})
            self._stages.append(stage_bindings)
            self._uses += stage_bindings._uses()
            self.log = self.log or stage_bindings.log
            if stage_bindings.log:
                call(lib.rf_log_buffer_bind, stage_bindings.handle, self.log)

    def place(self) -> list[Handle]:
        """Returns the bindings of each stage."""
        self._memories = place_arrays(self.device, self._uses)
        for stage in self._stages:
            stage._bind_arrays()
        return [stage.handle for stage in self._stages]

    def write_back(self) -> None:
        for memory in self._memories:
            memory.write_back()


def _stages_with(key: str, binders: Sequence[Handle]) -> list[int]:
    found, lacks = [], []
    for index, binder in enumerate(binders):
        place, error = c.rf_place(), c.rf_error()
        lib.rf_binder_find(binder, c_name(key), 0, byref(place), byref(error))
        if place.is_undeclared:  # binding it tells of any other fault
            lacks.append(text(error.message))
        else:
            found.append(index)
    if not found:
        raise Error(max(lacks, key=lambda message: "?" in message)).about(key)
    return found
