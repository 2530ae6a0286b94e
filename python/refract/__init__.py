"""Runs, checks and translates Direct3D 12 shaders, on NumPy arrays. docs/python.md is the guide."""

from ._binding import Value
from ._check import CheckError, Finding, Side
from ._device import Device, Resource, device_names
from ._library import Error, Unsupported, version
from ._reflection import Binding, Entry, Member
from ._shader import Shader, load
from ._views import Buffer, Sampler, Texture

__all__ = [
    "Binding",
    "Buffer",
    "CheckError",
    "Device",
    "Entry",
    "Error",
    "Finding",
    "Member",
    "Resource",
    "Sampler",
    "Shader",
    "Side",
    "Texture",
    "Unsupported",
    "Value",
    "device_names",
    "load",
    "version",
]
