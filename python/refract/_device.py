"""Devices, and the resources on them."""

import functools
import itertools
import os
from ctypes import byref

import numpy as np

from . import _structs as c
from ._library import Error, Handle, c_text, call, lib, text, u32
from ._reflection import Binding
from ._views import Array, Buffer, Texture, describe_texture


def device_names() -> list[str]:
    """The devices that this build knows. Opening one tells whether it is there."""
    return [text(name) for name in itertools.takewhile(bool, map(lib.rf_device_kind, itertools.count()))]


class Device:
    """An open device. Raises Unsupported if it is not there."""

    def __init__(self, name: str = "cpu", *, arch: str | None = None, threads: int = 0) -> None:
        desc = c.rf_device_desc(name=c_text(name), arch=c_text(arch), threads=u32(threads, "threads"))
        self._handle = Handle(lib.rf_device_open, lib.rf_device_close, byref(desc))
        info = lib.rf_device_describe(self._handle)[0]
        self.name = text(info.name)
        self.description = text(info.description)
        self.wave_sizes = [size for size in (4, 8, 16, 32, 64, 128) if info.wave_min <= size <= info.wave_max]

    def __repr__(self) -> str:
        return f"<refract.Device {self.name}: {self.description}>"

    def upload(self, value: Array | Buffer | Texture) -> "Resource":
        """Makes a copy that stays on the device between dispatches."""
        return Resource(self, Buffer(value) if isinstance(value, np.ndarray) else value)

    def cancel(self) -> None:
        """Stops the dispatches that other threads are running on cpu or ref."""
        lib.rf_device_cancel(self._handle)


@functools.cache
def _shared_device(name: str, _process: int) -> Device:
    return Device(name)


def find_device(device: str | Device) -> Device:
    return device if isinstance(device, Device) else _shared_device(device, os.getpid())


class Resource:
    """A buffer or a texture on a device, from Device.upload."""

    def __init__(
        self, device: Device, view: Buffer | Texture, binding: Binding | None = None, *, borrow: bool = False
    ) -> None:
        array = view.array
        if not isinstance(array, np.ndarray) or array.dtype.hasobject or not array.dtype.isnative:
            raise Error("a resource needs a NumPy array of numbers in this machine's byte order")
        desc = describe_texture(view, binding) if isinstance(view, Texture) else c.rf_resource_desc(size=array.nbytes)
        desc.name = c_text(binding.name) if binding and binding.name else None
        packed = np.ascontiguousarray(array)
        self._borrows = borrow and device.name in ("cpu", "ref") and array.flags.c_contiguous
        self._borrows &= array.ctypes.data % 4 == 0
        setattr(desc, "memory" if self._borrows else "data", packed.ctypes.data)
        self._view = view
        self._handle = Handle(lib.rf_resource_create, lib.rf_resource_destroy, device._handle, byref(desc))
        self._counter = None
        if isinstance(view, Buffer) and view.counter is not None:
            self._counter = Resource(device, Buffer(view.counter), borrow=borrow)

    def read(self) -> Array:
        """The contents, with the type and shape of the array that was uploaded."""
        result = np.empty(self._view.array.shape, self._view.array.dtype)
        call(lib.rf_resource_read, self._handle, 0, result.ctypes.data, result.nbytes)
        return result

    def _write_back(self) -> None:
        if not self._borrows:
            self._view.array[...] = self.read()
        if self._counter:
            self._counter._write_back()
