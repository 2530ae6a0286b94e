"""Runs, checks and translates Direct3D 12 shaders, on NumPy arrays. docs/embedding/python.md is the guide."""

from ._binding import Value
from ._check import CheckError, Finding, Side
from ._coverage import Coverage, Line
from ._device import Device, Indirect, Resource, View, device_names
from ._draw.pipeline import GraphicsPipeline
from ._draw.state import Blend, Stencil, StreamEntry
from ._draw.transfers import clear, resolve
from ._feedback import FeedbackMap
from ._graph import WorkGraph
from ._hlsl.functions import Function, Functions, functions
from ._library import Error, Unsupported, version
from ._rays.micromaps import Micromaps
from ._rays.pipeline import HitGroup, RayPipeline, ShaderTable
from ._rays.scene import Boxes, Instance, Scene, Triangles
from ._reflection import Binding, BitField, Entry, Member, Scalars
from ._shader import Shader, load
from ._views import Buffer, Sampler, Texture

__all__ = [
    "Binding",
    "BitField",
    "Blend",
    "Boxes",
    "Buffer",
    "CheckError",
    "Coverage",
    "Device",
    "Entry",
    "Error",
    "FeedbackMap",
    "Finding",
    "Function",
    "Functions",
    "GraphicsPipeline",
    "HitGroup",
    "Indirect",
    "Instance",
    "Line",
    "Member",
    "Micromaps",
    "RayPipeline",
    "Resource",
    "Sampler",
    "Scalars",
    "Scene",
    "Shader",
    "ShaderTable",
    "Side",
    "Stencil",
    "StreamEntry",
    "Texture",
    "Triangles",
    "Unsupported",
    "Value",
    "View",
    "WorkGraph",
    "clear",
    "device_names",
    "functions",
    "load",
    "resolve",
    "version",
]
