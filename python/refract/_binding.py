"""Puts a dispatch's values, given by name or by register, into the C library's bindings."""

from collections.abc import Mapping, Sequence
from ctypes import byref, c_size_t, c_void_p, string_at
from dataclasses import replace
from typing import Union

import numpy as np

from . import _structs as c
from ._constants import fill
from ._device import Device, Resource, View
from ._dtypes import check_numbers
from ._library import Error, Handle, c_name, call, lib, text
from ._memory import Use, place_arrays
from ._rays.scene import Scene
from ._reflection import CLASSES, Binding
from ._views import (
    Array,
    Buffer,
    Sampler,
    Texture,
    check_counter,
    describe_buffer,
    describe_sampler,
    describe_texture,
    describe_view,
    is_texture,
)

Value = Union[  # noqa: UP007 (forward references)
    Array,
    Buffer,
    Texture,
    Sampler,
    Resource,
    View,
    Scene,
    bytes,
    float,
    np.generic,
    None,
    Sequence["Value"],
    Mapping[str, "Value"],
]


def _bind_log(bindings: Handle, device: Device) -> Handle:
    buffer = Handle(lib.rf_log_buffer_create, lib.rf_resource_destroy, device._handle)
    call(lib.rf_log_buffer_bind, bindings, buffer)
    return buffer


class Bindings:
    """What one dispatch has bound. Arrays become resources, which last as long as this."""

    def __init__(
        self, device: Device, binders: Sequence[Handle], declared: Mapping[int, Binding], values: Mapping[str, Value]
    ) -> None:
        self.handle = Handle(lib.rf_bindings_create, lib.rf_bindings_destroy, device._handle)
        self.log = _bind_log(self.handle, device) if any(binding._is_log for binding in declared.values()) else None
        self._device = device
        self._binder, *self._other_binders = binders  # borrowed until this returns; the first keeps all the claims
        self._declared = declared  # by their addresses
        self._key, self._c_key = "", b""  # the one in hand
        self._constants: dict[int | None, tuple[str, c.rf_place]] = {}  # by their addresses
        self._views: list[tuple[c.rf_place, c.rf_view, Use, Use | None]] = []  # each with its array and its counter
        self._uploaded: list[Resource | Scene] = []
        try:
            for key, value in values.items():
                self._key, self._c_key = key, c_name(key)
                self._bind(0, value)
            for constants, (key, place) in self._constants.items():
                self._key, size = key, c_size_t()
                packed = lib.rf_constants_bytes(constants, byref(size))
                self._bind_bytes(place, string_at(packed, size.value))
        except Error as error:
            raise error.about(self._key) from None
        self._place()

    def _place(self) -> None:
        self._memories = place_arrays(self._device, self._uses())
        self._bind_arrays()

    def _uses(self) -> list[Use]:
        return [use for _, _, *uses in self._views for use in uses if use]

    def _bind_arrays(self) -> None:
        for place, view, use, counter in self._views:
            self._bind_array(place, view, use, counter)

    def write_back(self) -> None:
        for memory in self._memories:
            memory.write_back()

    def _find(self, element: int) -> c.rf_place:
        place = c.rf_place()
        for binder in self._other_binders:
            if not lib.rf_binder_find(binder, self._c_key, element, byref(place), None):
                return place
        call(lib.rf_binder_find, self._binder, self._c_key, element, byref(place))
        return place

    def _constants_at(self, place: c.rf_place) -> c_void_p:
        """Several keys may each give some members."""
        constants = c_void_p()
        call(lib.rf_binder_claim, self._binder, self._c_key, byref(place), byref(constants))
        self._constants.setdefault(constants.value, (self._key, place))
        return constants

    def _bind(self, element: int, value: Value) -> None:
        place = self._find(element)
        binding = self._declared.get(place.binding)
        if binding and place.is_ambiguous:  # then the C library judges by the ops
            binding = replace(binding, stride=0, scalars=())
        if place.constant is not None:
            fill(self._constants_at(place), text(place.constant), value)
        elif binding and isinstance(value, list | tuple):
            self._find(element + max(len(value) - 1, 0))  # that there is room for them all
            for index, item in enumerate(value):
                self._bind(element + index, item)
        elif binding and binding.kind in ("constant_buffer", "texture_buffer") and isinstance(value, Mapping):
            fill(self._constants_at(place), "", value)
        else:
            self._bind_place(place, value, binding)

    def _bind_place(self, place: c.rf_place, value: Value, binding: Binding | None) -> None:
        call(lib.rf_binder_claim, self._binder, self._c_key, byref(place), None)
        part = value if isinstance(value, View) else None
        value = part.of if part else value
        if isinstance(value, bytes):
            if binding and (binding.kind == "typed_buffer" or is_texture(binding)):
                raise Error("bytes could be 8-bit channels or the shader's own type; give an array of the one you mean")
            value = np.frombuffer(value, np.uint8)
        if CLASSES[place.reg_class] == "s":
            self._bind_sampler(place, value)
        elif value is None:
            self._bind_view(place, c.rf_view())
        elif isinstance(value, Resource):
            self._uploaded.append(value)
            self._bind_view(place, value._describe_view(binding, part))
        elif isinstance(value, Scene) and not part:
            self._uploaded.append(value)
            self._bind_view(place, c.rf_view(resource=value._on(self._device).pointer))
        elif isinstance(value, np.ndarray) and binding and CLASSES[place.reg_class] == "b" and not part:
            check_numbers(value)
            size = -(-max(value.nbytes, binding.stride) // 16) * 16
            self._bind_bytes(place, value.tobytes().ljust(size, b"\0"), describe_view(Buffer(value), binding).scalar)
        elif isinstance(value, np.ndarray):
            self._add_array(place, Texture(value) if binding and is_texture(binding) else Buffer(value), binding, part)
        elif isinstance(value, Buffer | Texture):
            self._add_array(place, value, binding, part)
        else:
            raise Error(f"it takes an array, a Buffer, a Texture or a Resource, not {type(value).__name__}")

    def _bind_sampler(self, place: c.rf_place, value: Value) -> None:
        if value is not None and not isinstance(value, Sampler):
            raise Error(f"it takes a refract.Sampler, not {type(value).__name__}")
        sampler = None if value is None else byref(describe_sampler(value))
        call(lib.rf_bind_sampler, self.handle, place.space, place.reg, sampler)

    def _bind_bytes(self, place: c.rf_place, data: bytes, scalar: int = 0) -> None:
        if CLASSES[place.reg_class] == "b" and not scalar:
            call(lib.rf_bind_constants, self.handle, place.space, place.reg, data, len(data))
        else:
            use = Use(self._key, "", np.frombuffer(data, np.uint8), written=False)
            self._views.append((place, c.rf_view(scalar=scalar), use, None))

    def _bind_view(self, place: c.rf_place, view: c.rf_view) -> None:
        call(lib.rf_bind, self.handle, place.reg_class, place.space, place.reg, byref(view))

    def _add_array(
        self, place: c.rf_place, value: Buffer | Texture, binding: Binding | None, part: View | None
    ) -> None:
        check_numbers(value.array)
        name, in_heap = binding.name if binding else "", not binding
        written = in_heap or CLASSES[place.reg_class] == "u"
        use, counter = Use(self._key, name, value.array, written, in_heap), None
        if isinstance(value, Texture):
            use.texture = describe_texture(value, part._loosen(binding) if part else binding)
        else:
            use.tiled = None if value.mapped_tiles is None else describe_buffer(value)
            if value.counter is not None:
                check_counter(value.counter)
                counter = Use(self._key, name and f"the counter of {name}", value.counter, written, in_heap)
        view = part._describe(value, binding) if part else describe_view(value, binding)
        if use.texture:
            view.format = view.format or use.texture.format
        self._views.append((place, view, use, counter))

    def _bind_array(self, place: c.rf_place, view: c.rf_view, use: Use, counter: Use | None) -> None:
        view.resource = use.resource and use.resource.pointer
        if not use.texture:
            view.offset, view.size = use.offset + view.offset, view.size or use.array.nbytes - view.offset
        if counter:
            view.counter, view.counter_offset = counter.resource and counter.resource.pointer, counter.offset
        try:
            self._bind_view(place, view)
        except Error as error:
            shared = ", whose array overlaps another" if use.offset or (counter and counter.offset) else ""
            raise error.about(use.key, shared) from None
