"""Devices, and the resources on them."""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from ctypes import byref
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from . import _structs as c
from ._dtypes import check_numbers
from ._library import Error, Handle, c_text, call, call_for_blob, lib, text, u32
from ._reflection import Binding
from ._views import (
    Array,
    Buffer,
    Texture,
    check_counter,
    describe_buffer,
    describe_texture,
    describe_view,
    is_texture,
    kind_number,
    named_format,
)


def device_names() -> list[str]:
    """The devices that this build knows. Opening one tells whether it is there."""
    return [text(name) for name in itertools.takewhile(bool, map(lib.rf_device_kind, itertools.count()))]


class Device:
    """An open device. Raises Unsupported if it is not there."""

    _counts_lines = False  # then HLSL is compiled for it without optimisation

    def __init__(
        self,
        name: str = "cpu",
        *,
        arch: str | None = None,
        threads: int = 0,
        cache: bool = True,
        validation_layer: bool = False,
        min_precision: int = 0,
        kernels: bytes | None = None,
        compile_only: bool = False,
    ) -> None:
        desc = c.rf_device_desc(name=c_text(name), arch=c_text(arch), threads=u32(threads, "threads"))
        desc.no_cache, desc.validate = not cache, validation_layer
        desc.kernels, desc.kernels_size, desc.compile_only = kernels, len(kernels or b""), compile_only
        desc.min_precision = self._min_precision = u32(min_precision, "min_precision")
        self._users: list[tuple[int, bool]] = []  # each thread that is at work here, and whether it must be alone
        self._handle = Handle(lib.rf_device_open, lib.rf_device_close, byref(desc))
        info = lib.rf_device_describe(self._handle)[0]
        self.name = text(info.name)
        self.description = text(info.description)
        self.wave_sizes = [size for size in range(info.wave_min, info.wave_max + 1) if size.bit_count() == 1]

    def __repr__(self) -> str:
        return f"<refract.Device {self.name}: {self.description}>"

    def upload(self, value: Array | Buffer | Texture) -> "Resource":
        """Makes a copy that stays on the device between dispatches."""
        return Resource(self, Buffer(value) if isinstance(value, np.ndarray) else value)

    def save_kernels(self) -> bytes:
        """Of a device that is compile_only: what it has compiled, for the `kernels` of one that has no LLVM."""
        return call_for_blob(lib.rf_device_save_kernels, self._handle)

    def cancel(self) -> None:
        """Stops the dispatches that other threads are running. Those on cuda and hip run to their end."""
        lib.rf_device_cancel(self._handle)

    def _sharing(self) -> contextlib.AbstractContextManager[None]:
        """Around a dispatch."""
        return self._using(alone=False)

    def _alone(self) -> contextlib.AbstractContextManager[None]:
        """Around what the library allows only while no dispatch is running."""
        return self._using(alone=True)

    @contextlib.contextmanager
    def _using(self, alone: bool) -> Iterator[None]:
        """It signs in before it looks, so of two that clash, one at least sees the other."""
        me = threading.get_ident()
        self._users.append((me, alone))
        try:
            if any(thread != me and (alone or other_alone) for thread, other_alone in self._users.copy()):
                raise Error("another thread is using this device, which a check needs to itself")
            yield
        finally:
            self._users.remove((me, alone))


@functools.cache
def _shared_device(name: str, _process: int) -> Device:
    return Device(name)


def find_device(device: str | Device) -> Device:
    return device if isinstance(device, Device) else _shared_device(device, os.getpid())


def create_resource(device: Device, desc: c.rf_resource_desc) -> Handle:
    return Handle(lib.rf_resource_create, lib.rf_resource_destroy, device._handle, byref(desc))


class Resource:
    """A buffer or a texture on a device, from Device.upload."""

    def __init__(self, device: Device, view: Buffer | Texture) -> None:
        check_numbers(view.array)
        packed = np.ascontiguousarray(view.array)
        desc = describe_texture(view, None) if isinstance(view, Texture) else describe_buffer(view)
        desc.data = packed.ctypes.data
        self._device, self._view = device, view
        self._handle = create_resource(device, desc)
        self._counter = None
        if isinstance(view, Buffer) and view.counter is not None:
            check_counter(view.counter)
            self._counter = Resource(device, Buffer(view.counter))

    def read(self) -> Array:
        """The contents, with the type and shape of the array that was uploaded."""
        result = np.empty(self._view.array.shape, self._view.array.dtype)
        call(lib.rf_resource_read, self._handle, 0, result.ctypes.data, result.nbytes)
        return result

    def write(self, array: Array) -> None:
        """Replaces the contents by an array of the type and shape of the one that was uploaded."""
        check_numbers(array)
        first = self._view.array
        if (array.shape, array.dtype) != (first.shape, first.dtype):
            raise Error(f"the resource holds {first.shape} of {first.dtype}, not {array.shape} of {array.dtype}")
        packed = np.ascontiguousarray(array)
        call(lib.rf_resource_write, self._handle, 0, packed.ctypes.data, packed.nbytes)

    def read_counter(self) -> int:
        """The counter of a Buffer that was uploaded with one."""
        if not self._counter:
            raise Error("the resource has no counter")
        return int.from_bytes(self._counter.read().tobytes()[:4], "little")

    def _describe_view(self, binding: Binding | None, part: "View | None" = None) -> c.rf_view:
        view = part._describe(self._view, binding) if part else describe_view(self._view, binding)
        view.resource = self._handle.pointer
        view.counter = self._counter and self._counter._handle.pointer
        return view


@dataclass(eq=False)
class View:
    """A part of a resource, or its bytes taken for another type. A count or a size of 0 means all the rest."""

    of: Array | Buffer | Texture | Resource
    _: KW_ONLY
    format: str | None = None
    kind: str | None = None  # of a texture; by default the shader's, or else the texture's own
    first_mip: int = 0
    mips: int = 0
    first_layer: int = 0
    layers: int = 0
    offset: int = 0  # these three are a buffer's, in bytes
    size: int = 0
    stride: int = 0

    def _loosen(self, binding: Binding | None) -> Binding | None:
        """With a format, the array need not have the type that the shader reads."""
        return replace(binding, dtype=None) if binding and self.format else binding

    def _describe(self, whole: Buffer | Texture, binding: Binding | None) -> c.rf_view:
        """All but the resource."""
        view = c.rf_view() if self.format or self.stride else describe_view(whole, binding)
        if self.format:
            view.format = named_format(self.format).format
        if isinstance(whole, Texture):
            self._refuse(("offset", "size", "stride"), "texture")
            kind = self.kind or (binding.kind if binding and is_texture(binding) else None)
            view.kind = kind_number(kind) if kind else 0
            view.first_mip, view.mip_count = u32(self.first_mip, "first_mip"), u32(self.mips, "mips")
            view.first_layer, view.layer_count = u32(self.first_layer, "first_layer"), u32(self.layers, "layers")
            return view
        self._refuse(("kind", "first_mip", "mips", "first_layer", "layers"), "buffer")
        if not 0 <= self.offset < self.offset + (self.size or 1) <= whole.array.nbytes:
            raise Error(f"the view, at offset {self.offset}, does not lie within the {whole.array.nbytes} bytes")
        view.offset, view.size = self.offset, self.size
        view.stride = u32(self.stride, "stride") or view.stride
        return view

    def _refuse(self, names: Sequence[str], what: str) -> None:
        for name in names:
            if getattr(self, name):
                raise Error(f"a view of a {what} has no {name}")


@dataclass(eq=False)
class Indirect:
    """In place of the group counts: three uint32s of a buffer, from `offset` bytes on."""

    buffer: Array | Resource
    offset: int = 0

    def _on(self, device: Device) -> Resource:
        resource = self.buffer if isinstance(self.buffer, Resource) else device.upload(self.buffer)
        if (dtype := resource._view.array.dtype).itemsize == 8 and not dtype.names:
            raise Error(f"the group counts of an indirect dispatch are uint32, not {dtype}")
        return resource
