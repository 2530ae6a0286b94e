"""Runs, checks and translates Direct3D 12 shaders, on NumPy arrays. docs/embedding/python.md is the guide."""

from ._binding import Value
from ._check import CheckError, Finding, Side
from ._device import Device, Resource, device_names
from ._library import Error, Unsupported, version
from ._reflection import Binding, BitField, Entry, Member, Scalars
from ._shader import Shader, load
from ._views import Buffer, Sampler, Texture

__all__ = [
    "Binding",
    "BitField",
    "Buffer",
    "CheckError",
    "Device",
    "Entry",
    "Error",
    "Finding",
    "Member",
    "Resource",
    "Sampler",
    "Scalars",
    "Shader",
    "Side",
    "Texture",
    "Unsupported",
    "Value",
    "device_names",
    "load",
    "version",
]
