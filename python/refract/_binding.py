"""Puts a dispatch's values, given by name or by register, into the C library's bindings."""

import re
from collections.abc import Mapping, Sequence
from ctypes import byref
from dataclasses import dataclass, replace
from typing import Union

import numpy as np

from . import _structs as c
from ._constants import Constants, hint
from ._device import Device, Resource
from ._dtypes import check_numbers
from ._library import Error, Handle, call, lib, u32
from ._memory import Use, place_arrays
from ._reflection import CLASSES, Binding, root_name
from ._views import (
    Array,
    Buffer,
    Sampler,
    Texture,
    check_counter,
    describe_sampler,
    describe_texture,
    describe_view,
    is_texture,
)

Value = Union[  # noqa: UP007 (forward references)
    Array, Buffer, Texture, Sampler, Resource, bytes, float, np.generic, None, Sequence["Value"], Mapping[str, "Value"]
]

_HEAP = 2**32 - 1
_REGISTER = re.compile(r"([tubs])(\d+)(?:, ?space(\d+))?")
_HEAP_SLOT = re.compile(r"(Resource|Sampler)DescriptorHeap\[(\d+)\]")


@dataclass(frozen=True)
class _Place:
    """A register, or with the space _HEAP a slot."""

    register_class: str
    space: int
    register: int

    def __str__(self) -> str:
        if self.space == _HEAP:
            return f"{'Sampler' if self.register_class == 's' else 'Resource'}DescriptorHeap[{self.register}]"
        return f"{self.register_class}{self.register}, space{self.space}"


def _place(binding: Binding, register: int) -> _Place:
    return _Place(binding.register_class, binding.space, register)


class Bindings:
    """What one dispatch has bound. Arrays become resources, which last as long as this."""

    def __init__(self, device: Device, declared: Sequence[Binding], values: Mapping[str, Value]) -> None:
        self.handle = Handle(lib.rf_bindings_create, lib.rf_bindings_destroy, device._handle)
        self._declared = [binding for binding in declared if not binding.in_heap]
        self._key = ""  # the one in hand
        self._keys: dict[_Place, str] = {}
        self._constants: dict[_Place, Constants] = {}
        self._views: list[tuple[_Place, c.rf_view, Use, Use | None]] = []  # each with its array and its counter
        self._uploaded: list[Resource] = []
        try:
            for key, value in values.items():
                self._key = key
                self._bind_key(key, value)
            for place, constants in self._constants.items():
                self._key = self._keys[place]
                self._bind_bytes(place, bytes(constants.memory))
        except Error as error:
            raise error.about(self._key) from None
        self._memories = place_arrays(device, [use for _, _, *uses in self._views for use in uses if use])
        for place, view, use, counter in self._views:
            self._bind_array(place, view, use, counter)

    def write_back(self) -> None:
        for memory in self._memories:
            memory.write_back()

    def _bind_key(self, key: str, value: Value) -> None:
        if named := next((b for b in self._declared if b.name == key), None):
            self._bind(named, named.register, value)
            return
        root = root_name(key)
        holders = [b for b in self._declared if root in b._roots]
        if len(holders) > 1:
            raise Error(f"it is a member of both {holders[0].name} and {holders[1].name}")
        if holders:
            self._constants_at(holders[0], holders[0].register).fill(key, value)
        elif match := _REGISTER.fullmatch(key):
            register = u32(int(match[2]), "a register")
            self._bind(self._covering(match[1], register, int(match[3] or 0)), register, value)
        elif match := _HEAP_SLOT.fullmatch(key):
            self._bind_place(_Place("s" if match[1] == "Sampler" else "t", _HEAP, u32(int(match[2]), "a slot")), value)
        else:
            names = [name for b in self._declared for name in (b.name, *(member.name for member in b.members))]
            raise Error(f"the shader has no such resource or constant{hint(key, names)}")

    def _covering(self, register_class: str, register: int, space: int) -> Binding:
        in_space = (b for b in self._declared if (b.register_class, b.space) == (register_class, space))
        found = [b for b in in_space if 0 <= register - b.register < (b.count or _HEAP)]
        if not found:
            raise Error("the shader declares no such register")
        # The entry points of a library may each have their own structure here. Then the C library judges by the ops.
        if found[0].scalars and any(b.scalars != found[0].scalars for b in found):
            return replace(found[0], stride=0, scalars=())
        return found[0]

    def _claim(self, place: _Place) -> None:
        if place in self._keys:
            raise Error(f"{place} is given twice: '{self._keys[place]}' binds it too")
        self._keys[place] = self._key

    def _constants_at(self, binding: Binding, register: int) -> Constants:
        """Several keys may each give some members."""
        place = _place(binding, register)
        if place not in self._constants:
            self._claim(place)
            self._constants[place] = Constants(binding)
        return self._constants[place]

    def _bind(self, binding: Binding, register: int, value: Value) -> None:
        if isinstance(value, list | tuple):
            if binding.count and register + len(value) > binding.register + binding.count:
                raise Error(f"a list fills an array of resources, and this one has room for {binding.count}")
            for index, item in enumerate(value):
                self._bind(binding, u32(register + index, "a register"), item)
        elif binding.kind in ("constant_buffer", "texture_buffer") and isinstance(value, Mapping):
            # ConstantBuffer<T> Name has one member, Name, whose fields are what the caller means.
            wrapped = binding._roots == {binding.name} and any("." in name for name in binding._names)
            self._constants_at(binding, register).fill(binding.name if wrapped else "", value)
        else:
            self._bind_place(_place(binding, register), value, binding)

    def _bind_place(self, place: _Place, value: Value, binding: Binding | None = None) -> None:
        self._claim(place)
        if isinstance(value, bytes):
            if binding and (binding.kind == "typed_buffer" or is_texture(binding)):
                raise Error("bytes could be 8-bit channels or the shader's own type; give an array of the one you mean")
            value = np.frombuffer(value, np.uint8)
        if place.register_class == "s":
            self._bind_sampler(place, value)
        elif value is None:
            self._bind_view(place, c.rf_view())
        elif isinstance(value, Resource):
            self._uploaded.append(value)
            self._bind_view(place, value._describe_view(binding))
        elif isinstance(value, np.ndarray) and binding and place.register_class == "b":
            check_numbers(value)
            size = -(-max(value.nbytes, binding.stride) // 16) * 16
            self._bind_bytes(place, value.tobytes().ljust(size, b"\0"), describe_view(Buffer(value), binding).scalar)
        elif isinstance(value, np.ndarray):
            self._add_array(place, Texture(value) if binding and is_texture(binding) else Buffer(value), binding)
        elif isinstance(value, Buffer | Texture):
            self._add_array(place, value, binding)
        else:
            raise Error(f"it takes an array, a Buffer, a Texture or a Resource, not {type(value).__name__}")

    def _bind_sampler(self, place: _Place, value: Value) -> None:
        if value is not None and not isinstance(value, Sampler):
            raise Error(f"it takes a refract.Sampler, not {type(value).__name__}")
        sampler = None if value is None else byref(describe_sampler(value))
        call(lib.rf_bind_sampler, self.handle, place.space, place.register, sampler)

    def _bind_bytes(self, place: _Place, data: bytes, scalar: int = 0) -> None:
        if place.register_class == "b" and not scalar:
            call(lib.rf_bind_constants, self.handle, place.space, place.register, data, len(data))
        else:
            use = Use(self._key, "", np.frombuffer(data, np.uint8), written=False)
            self._views.append((place, c.rf_view(scalar=scalar), use, None))

    def _bind_view(self, place: _Place, view: c.rf_view) -> None:
        call(lib.rf_bind, self.handle, CLASSES.index(place.register_class), place.space, place.register, byref(view))

    def _add_array(self, place: _Place, value: Buffer | Texture, binding: Binding | None) -> None:
        check_numbers(value.array)
        name, in_heap = binding.name if binding else "", not binding
        written = in_heap or place.register_class == "u"
        use, counter = Use(self._key, name, value.array, written, in_heap), None
        if isinstance(value, Texture):
            use.texture = describe_texture(value, binding)
        elif value.counter is not None:
            check_counter(value.counter)
            counter = Use(self._key, name and f"the counter of {name}", value.counter, written, in_heap)
        view = c.rf_view(format=use.texture.format) if use.texture else describe_view(value, binding)
        self._views.append((place, view, use, counter))

    def _bind_array(self, place: _Place, view: c.rf_view, use: Use, counter: Use | None) -> None:
        view.resource = use.resource and use.resource.pointer
        if not use.texture:
            view.offset, view.size = use.offset, use.array.nbytes
        if counter:
            view.counter, view.counter_offset = counter.resource and counter.resource.pointer, counter.offset
        try:
            self._bind_view(place, view)
        except Error as error:
            shared = ", whose array overlaps another" if use.offset or (counter and counter.offset) else ""
            raise error.about(use.key, shared) from None
