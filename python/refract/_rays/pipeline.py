"""Ray tracing pipelines and their shader tables."""

import weakref
from collections.abc import Mapping, Sequence
from ctypes import Array as CArray
from ctypes import byref, c_char_p, c_void_p
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .. import _structs as c
from .._binding import Value
from .._check import Finding, checked
from .._device import Device, find_device
from .._dtypes import check_numbers, scalar_types
from .._library import Error, Handle, c_name, lib, u32
from .._run import Size, run, three_counts
from .._shader import Shader
from .._views import Array

Record = str | None | tuple[str, bytes | Array]  # a name, alone or with its local root arguments

_NO_RECURSION = 2**32 - 1
_SKIP_TRIANGLES, _SKIP_PROCEDURAL, _MICROMAPS = 0x100, 0x200, 0x400


@dataclass(frozen=True)
class HitGroup:
    closest_hit: str = ""
    _: KW_ONLY
    any_hit: str = ""
    intersection: str = ""


@dataclass(frozen=True)
class ShaderTable:
    generation: Record
    misses: Sequence[Record] = ()
    hit_groups: Sequence[Record] = ()
    callables: Sequence[Record] = ()


def _record(record: Record) -> c.rf_shader_record:
    name, arguments = record if isinstance(record, tuple) else (record, b"")
    if not isinstance(name, str | None) or not isinstance(arguments, bytes | np.ndarray):
        raise Error(f"a record is a name, None, or a tuple of a name and bytes or an array, not {record!r}")
    if isinstance(arguments, np.ndarray):
        check_numbers(arguments)
        if scalar_types(arguments.dtype) & {np.dtype("f8"), np.dtype("i8")}:
            raise Error(f"the arguments of '{name}' are {arguments.dtype}, but constants have 32 bits and slots uint64")
        arguments = arguments.tobytes()
    return c.rf_shader_record(c_name(name or ""), arguments, len(arguments))


def _records(records: Sequence[Record]) -> "CArray[c.rf_shader_record]":
    if isinstance(records, str):
        records = [records]
    return (c.rf_shader_record * len(records))(*map(_record, records))


class RayPipeline:
    """The shaders of one library or of several, with the hit groups that those declare and these."""

    def __init__(
        self,
        libraries: Shader | Sequence[Shader],
        hit_groups: Mapping[str, HitGroup] | None = None,
        *,
        exports: Sequence[str] = (),
        max_recursion: int | None = None,
        max_payload_size: int = 0,
        max_attribute_size: int = 0,
        skip_triangles: bool = False,
        skip_procedural: bool = False,
        micromaps: bool = False,
    ) -> None:
        self._libraries = [libraries] if isinstance(libraries, Shader) else list(libraries)
        if not self._libraries:
            raise Error("a ray tracing pipeline needs a library")
        groups = [
            c.rf_hit_group(*map(c_name, (name, group.closest_hit, group.any_hit, group.intersection)))
            for name, group in (hit_groups or {}).items()
        ]
        self._fields = {
            "export_count": len(exports),
            "exports": (c_char_p * len(exports))(*map(c_name, exports)),
            "hit_group_count": len(groups),
            "hit_groups": (c.rf_hit_group * len(groups))(*groups),
            "max_recursion": 0 if max_recursion is None else u32(max_recursion, "max_recursion") or _NO_RECURSION,
            "max_payload_size": u32(max_payload_size, "max_payload_size"),
            "max_attribute_size": u32(max_attribute_size, "max_attribute_size"),
            "flags": skip_triangles * _SKIP_TRIANGLES | skip_procedural * _SKIP_PROCEDURAL | micromaps * _MICROMAPS,
        }
        self._pipelines = weakref.WeakKeyDictionary[Device, dict[int, Handle]]()

    def dispatch(
        self,
        size: Size,
        table: ShaderTable,
        bindings: Mapping[str, Value],
        *,
        device: str | Device = "cpu",
        wave_size: int = 0,
        timeout: float | None = None,
    ) -> float:
        """Traces `size` rays and updates the arrays that the shaders may write. Returns their running time."""
        device = find_device(device)
        desc = c.rf_ray_dispatch_desc(size=three_counts(size, "ray"), generation=_record(table.generation))
        misses, hit_groups, callables = map(_records, (table.misses, table.hit_groups, table.callables))
        desc.misses, desc.miss_count = misses, len(misses)
        desc.hit_groups, desc.hit_group_count = hit_groups, len(hit_groups)
        desc.callables, desc.callable_count = callables, len(callables)
        first, *others = (library._for(device) for library in self._libraries)
        with device._sharing():
            pipeline = self._pipeline(device, u32(wave_size, "wave_size"))
            return run(lib.rf_dispatch_rays, pipeline, desc, first._bind(device, bindings, *others), timeout)

    def check(
        self,
        size: Size,
        table: ShaderTable,
        bindings: Mapping[str, Value],
        *,
        device: Device | None = None,
        wave_size: int = 0,
        timeout: float | None = None,
        **options: Any,
    ) -> list[Finding]:
        """As dispatch, under the checker, with the options and the results of Shader.check."""
        with checked(device, wave_size, **options) as session:
            self.dispatch(size, table, bindings, device=session.device, wave_size=wave_size, timeout=timeout)
        return session.findings

    def _pipeline(self, device: Device, wave_size: int) -> Handle:
        pipelines = self._pipelines.setdefault(device, {})
        if wave_size not in pipelines:
            handles = [library._for(device)._handle for library in self._libraries]
            pointers = (c_void_p * len(handles))(*(handle.pointer for handle in handles))
            desc = c.rf_ray_pipeline_desc(
                library_count=len(handles), libraries=pointers, wave_size=wave_size, **self._fields
            )
            pipelines[wave_size] = Handle(
                lib.rf_ray_pipeline_create, lib.rf_pipeline_destroy, device._handle, byref(desc), needs=handles
            )
        return pipelines[wave_size]
