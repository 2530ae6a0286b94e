"""Puts a dispatch's values, given by name or by register, into the C library's bindings."""

import difflib
import re
from collections.abc import Mapping, Sequence
from ctypes import byref
from typing import Any, Union

import numpy as np

from . import _structs as c
from ._device import Device, Resource
from ._library import Error, Handle, call, lib, u32
from ._reflection import CLASSES, Binding, Member
from ._views import Array, Buffer, Sampler, Texture, buffer_format, describe_sampler, is_texture

Value = Union[  # noqa: UP007 (forward references)
    Array, Buffer, Texture, Sampler, Resource, bytes, float, np.generic, None, Sequence["Value"], Mapping[str, "Value"]
]

_HEAP = 2**32 - 1
_REGISTER = re.compile(r"([tubs])(\d+)(?:, ?space(\d+))?")
_HEAP_SLOT = re.compile(r"(Resource|Sampler)DescriptorHeap\[(\d+)\]")


def _store(member: Member, value: Any, memory: bytearray) -> None:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in ("biuf" if member.dtype.kind == "f" else "biu"):
        raise Error(f"{member.name} is {member.dtype}, and cannot hold {value!r}")
    if numbers.shape != member.shape:
        raise Error(f"{member.name} has the shape {member.shape}, not {numbers.shape}")
    converted = numbers.astype(member.dtype)
    if member.dtype.kind in "iu" and (converted != numbers).any():
        raise Error(f"{value!r} does not fit {member.name}, which is {member.dtype}")
    stored = np.dtype("u4") if member.dtype.kind == "b" else member.dtype
    np.ndarray(member.shape, stored, memory, member.offset, member.strides)[...] = converted


def _hint(name: str, known: list[str]) -> str:
    return "".join(f"; did you mean '{guess}'?" for guess in difflib.get_close_matches(name, known, 1))


def _root(name: str) -> str:
    return re.split(r"[.\[]", name)[0]


def _fill(binding: Binding, name: str, value: Value, memory: bytearray) -> None:
    """Stores a member, or a struct given as a mapping, or an array of structs given as a list."""
    member = next((member for member in binding.members if member.name == name), None)
    if member:
        _store(member, value, memory)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            _fill(binding, f"{name}.{key}" if name else key, item, memory)
    elif isinstance(value, list | tuple) and any(m.name.startswith(f"{name}[") for m in binding.members):
        for index, item in enumerate(value):
            _fill(binding, f"{name}[{index}]", item, memory)
    else:
        raise Error(f"there is no member '{name}'{_hint(name, [member.name for member in binding.members])}")


class Bindings:
    """What one dispatch has bound. Arrays become resources, which last as long as this."""

    def __init__(self, device: Device, declared: Sequence[Binding], values: Mapping[str, Value]) -> None:
        self.handle = Handle(lib.rf_bindings_create, lib.rf_bindings_destroy, device._handle)
        self._device, self._declared = device, declared
        self._resources: dict[object, Resource] = {}
        self._written: dict[Resource, None] = {}
        self._constants: dict[tuple[int, int], bytearray] = {}
        for key, value in values.items():
            try:
                self._bind_key(key, value)
            except Error as error:
                raise type(error)(f"binding '{key}': {error}", error.status) from None
        for (space, register), memory in self._constants.items():
            call(lib.rf_bind_constants, self.handle, space, register, bytes(memory), len(memory))

    def write_back(self) -> None:
        for resource in self._written:
            resource._write_back()

    def _bind_key(self, key: str, value: Value) -> None:
        named = [b for b in self._declared if b.name == key]
        holders = [b for b in self._declared if any(_root(m.name) == _root(key) for m in b.members)]
        if named:
            self._bind(named[0], named[0].register, value)
        elif len(holders) > 1:
            raise Error(f"it is a member of both {holders[0].name} and {holders[1].name}")
        elif holders:
            _fill(holders[0], key, value, self._constant_memory(holders[0], holders[0].register))
        elif match := _REGISTER.fullmatch(key):
            register = u32(int(match[2]), "a register")
            self._bind(self._covering(match[1], register, int(match[3] or 0)), register, value)
        elif match := _HEAP_SLOT.fullmatch(key):
            self._bind_heap(match[1] == "Sampler", u32(int(match[2]), "a slot"), value)
        else:
            names = [name for b in self._declared for name in (b.name, *(member.name for member in b.members))]
            raise Error(f"the shader has no such resource or constant{_hint(key, names)}")

    def _covering(self, register_class: str, register: int, space: int) -> Binding:
        for b in self._declared:
            if (b.register_class, b.space) == (register_class, space) and 0 <= register - b.register < (
                b.count or _HEAP
            ):
                return b
        raise Error("the shader declares no such register")

    def _constant_memory(self, binding: Binding, register: int) -> bytearray:
        return self._constants.setdefault((binding.space, register), bytearray(-(-binding.stride // 16) * 16))

    def _bind(self, binding: Binding, register: int, value: Value) -> None:
        if isinstance(value, list | tuple):
            if binding.count and register + len(value) > binding.register + binding.count:
                raise Error(f"a list fills an array of resources, and this one has room for {binding.count}")
            for index, item in enumerate(value):
                self._bind(binding, u32(register + index, "a register"), item)
        elif binding.register_class == "s":
            self._bind_sampler(binding.space, register, value)
        elif binding.register_class == "b" and isinstance(value, Mapping):
            # ConstantBuffer<T> Name has one member, Name, whose fields are what the caller means.
            wrapped = all(m.name.startswith(f"{binding.name}.") for m in binding.members) and binding.members
            _fill(binding, binding.name if wrapped else "", value, self._constant_memory(binding, register))
        elif binding.register_class == "b" and isinstance(value, bytes | np.ndarray):
            memory = self._constant_memory(binding, register)
            data = value if isinstance(value, bytes) else value.tobytes()
            memory[: len(data)] = data
        else:
            view = self._view(value, binding, binding.register_class == "u")
            call(lib.rf_bind, self.handle, CLASSES.index(binding.register_class), binding.space, register, byref(view))

    def _bind_heap(self, samplers: bool, slot: int, value: Value) -> None:
        if samplers:
            self._bind_sampler(_HEAP, slot, value)
        else:
            call(lib.rf_bind, self.handle, 0, _HEAP, slot, byref(self._view(value, None, True)))

    def _bind_sampler(self, space: int, register: int, value: Value) -> None:
        if not isinstance(value, Sampler):
            raise Error(f"it takes a refract.Sampler, not {type(value).__name__}")
        call(lib.rf_bind_sampler, self.handle, space, register, byref(describe_sampler(value)))

    def _view(self, value: Value, binding: Binding | None, written: bool) -> c.rf_view:
        if value is None:
            return c.rf_view()
        if isinstance(value, bytes):
            value = np.frombuffer(value, np.uint8)
        if isinstance(value, np.ndarray):
            value = Texture(value) if binding and is_texture(binding) else Buffer(value)
        if isinstance(value, Resource):
            resource = self._resources[value] = value
            value = value._view
        elif isinstance(value, Buffer | Texture):
            resource = self._resource(value, binding, written)
        else:
            raise Error(f"it takes an array, a Buffer, a Texture or a Resource, not {type(value).__name__}")
        return c.rf_view(
            resource=resource._handle.pointer,
            format=buffer_format(value, binding) if isinstance(value, Buffer) else 0,
            counter=resource._counter and resource._counter._handle.pointer,
        )

    def _resource(self, view: Buffer | Texture, binding: Binding | None, written: bool) -> Resource:
        """An array that is bound twice in the same way is one resource."""
        arrays = [view.array] + ([view.counter] if isinstance(view, Buffer) and view.counter is not None else [])
        if not all(isinstance(array, np.ndarray) for array in arrays):
            raise Error("a Buffer or a Texture holds NumPy arrays")
        writable = all(array.flags.writeable for array in arrays)
        if written and binding and not writable:
            raise Error("the shader may write to it, but the array is read-only")
        how = (view.format, view.kind, view.shape and tuple(view.shape), view.mips) if isinstance(view, Texture) else ()
        key = (*map(id, arrays), how)
        if key not in self._resources:
            # The shader decides whether it writes to a heap slot, so there a read-only array is copied.
            self._resources[key] = Resource(self._device, view, binding, borrow=writable or not written)
        if written and writable:
            self._written[self._resources[key]] = None
        return self._resources[key]
