"""Devices, and the resources on them."""

import functools
import itertools
import os
from ctypes import byref

import numpy as np

from . import _structs as c
from ._dtypes import check_numbers
from ._library import Handle, c_text, call, lib, text, u32
from ._reflection import Binding
from ._views import Array, Buffer, Texture, check_counter, describe_texture, describe_view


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
        self.wave_sizes = [size for size in range(info.wave_min, info.wave_max + 1) if size.bit_count() == 1]

    def __repr__(self) -> str:
        return f"<refract.Device {self.name}: {self.description}>"

    def upload(self, value: Array | Buffer | Texture) -> "Resource":
        """Makes a copy that stays on the device between dispatches."""
        return Resource(self, Buffer(value) if isinstance(value, np.ndarray) else value)

    def cancel(self) -> None:
        """Stops the dispatches that other threads are running. Those on cuda and hip run to their end."""
        lib.rf_device_cancel(self._handle)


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
        desc = describe_texture(view, None) if isinstance(view, Texture) else c.rf_resource_desc(size=packed.nbytes)
        desc.data = packed.ctypes.data
        self._view = view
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

    def _describe_view(self, binding: Binding | None) -> c.rf_view:
        view = describe_view(self._view, binding)
        view.resource = self._handle.pointer
        view.counter = self._counter and self._counter._handle.pointer
        return view
