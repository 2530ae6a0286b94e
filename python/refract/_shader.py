"""Loading, translating and running shaders."""

import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, addressof, byref
from pathlib import Path

from . import _structs as c
from ._binding import Bindings, Value
from ._check import Finding, checked
from ._device import Device, Indirect, find_device
from ._hlsl.dxc import Source, run_dxc
from ._library import Error, Handle, c_text, call, call_for_blob, choice, lib, text, u32
from ._reflection import read_binding, read_entry
from ._run import Size, run, three_counts

_TARGETS = ("ir", "spirv", "cpu", "ptx", "amdgcn")


class Shader:
    """DXIL or IR text, loaded. `entry` picks the entry point that runs, where there are several."""

    def __init__(self, code: bytes | str, name: str = "shader", *, entry: str | None = None) -> None:
        data = code.encode() if isinstance(code, str) else bytes(code)
        self._handle = Handle(lib.rf_shader_load, lib.rf_shader_destroy, data, len(data), c_text(name))
        self._pipelines = weakref.WeakKeyDictionary[Device, dict[tuple[str | None, int], Handle]]()
        reflection = POINTER(c.rf_shader_info)()
        call(lib.rf_shader_try_reflect, self._handle, byref(reflection))
        info = reflection[0]
        self.name, self.entry = name, entry
        self.entries = [read_entry(info.entries[i][0]) for i in range(info.entry_count)]
        self.bindings = [read_binding(info.bindings[i][0]) for i in range(info.binding_count)]
        self._declared = {binding._address: binding for binding in self.bindings}
        self._idle_binders: list[Handle] = []  # kept for their index of the names; each thread needs its own
        self._unoptimised: Callable[[], Shader] | None = None  # if it came from HLSL

    def __repr__(self) -> str:
        return f"<refract.Shader {self.name}>"

    def validate(self) -> None:
        """Raises Error unless every instruction keeps to DXIL's rules."""
        call(lib.rf_shader_validate, self._handle)

    def disassemble(self) -> str:
        return text(call_for_blob(lib.rf_shader_disassemble, self._handle))

    def translate(
        self,
        target: str,
        *,
        entry: str | None = None,
        arch: str | None = None,
        wave_size: int = 0,
        assembly: bool = False,
        debug_info: bool = False,
        min_precision: int = 0,
        relaxed_precision: bool = False,
    ) -> bytes:
        """The shader as "spirv", "ptx", "amdgcn", "cpu" or "ir"."""
        spirv = c.rf_spirv_desc(relaxed_precision=relaxed_precision)
        desc = c.rf_compile_desc(
            target=choice(target, _TARGETS, "the target"),
            entry=c_text(entry or self.entry),
            arch=c_text(arch),
            wave_size=u32(wave_size, "wave_size"),
            assembly=assembly,
            debug_info=debug_info,
            spirv=addressof(spirv),
            min_precision=u32(min_precision, "min_precision"),
        )
        call(lib.rf_shader_verify, self._handle)
        return call_for_blob(lib.rf_compile, self._handle, byref(desc))

    def dispatch(
        self,
        groups: Size | Indirect,
        bindings: Mapping[str, Value],
        *,
        device: str | Device = "cpu",
        entry: str | None = None,
        wave_size: int = 0,
        timeout: float | None = None,
    ) -> float:
        """Runs a compute shader and updates the arrays that it may write. Returns its running time, in seconds."""
        device, desc = find_device(device), c.rf_dispatch_desc()
        if isinstance(groups, Indirect):
            counts = groups._on(device)
            desc.indirect, desc.indirect_offset = counts._handle.pointer, u32(groups.offset, "the offset")
        else:
            desc.groups = three_counts(groups, "group")
        shader = self._for(device)
        with device._sharing():
            pipeline = shader._pipeline(device, entry or self.entry, u32(wave_size, "wave_size"))
            return run(lib.rf_dispatch, pipeline, desc, shader._bind(device, bindings), timeout)

    def check(
        self,
        groups: Size | Indirect,
        bindings: Mapping[str, Value],
        *,
        entry: str | None = None,
        wave_size: int = 0,
        timeout: float | None = None,
        non_finite: bool = False,
        max_steps: int = 0,
        trace: int | Sequence[int] | None = None,
        device: Device | None = None,
        suppressions: str | os.PathLike[str] | None = None,
        baseline: str | os.PathLike[str] | None = None,
        update_baseline: bool = False,
    ) -> list[Finding]:
        """As dispatch, under the checker. Raises CheckError if it finds errors, and otherwise returns its notes."""
        with checked(
            device,
            wave_size,
            non_finite=non_finite,
            max_steps=max_steps,
            trace=trace,
            suppressions=suppressions,
            baseline=baseline,
            update_baseline=update_baseline,
        ) as session:
            self.dispatch(groups, bindings, device=session.device, entry=entry, wave_size=wave_size, timeout=timeout)
        return session.findings

    def _for(self, device: Device) -> "Shader":
        """The one that stands in for it there."""
        return self._unoptimised() if self._unoptimised and device._counts_lines else self

    def _bind(self, device: Device, values: Mapping[str, Value], *others: "Shader") -> Bindings:
        """`others` are further libraries, whose names count too."""
        if others:  # new binders, since the first will remember the declarations of the rest
            binders = [Handle(lib.rf_binder_create, lib.rf_binder_destroy, part._handle) for part in (self, *others)]
            declared = {binding._address: binding for part in (self, *others) for binding in part.bindings}
            return Bindings(device, binders, declared, values)
        try:
            binder = self._idle_binders.pop()
        except IndexError:
            binder = Handle(lib.rf_binder_create, lib.rf_binder_destroy, self._handle)
        try:
            return Bindings(device, [binder], self._declared, values)
        finally:
            lib.rf_binder_clear(binder)
            self._idle_binders.append(binder)

    def _pipeline(self, device: Device, entry: str | None, wave_size: int) -> Handle:
        pipelines = self._pipelines.setdefault(device, {})
        if (entry, wave_size) not in pipelines:
            desc = c.rf_pipeline_desc(shader=self._handle.pointer, entry=c_text(entry), wave_size=wave_size)
            pipelines[entry, wave_size] = Handle(
                lib.rf_pipeline_create, lib.rf_pipeline_destroy, device._handle, byref(desc), needs=self._handle
            )
        return pipelines[entry, wave_size]


def load(
    path: str | os.PathLike[str] | None = None,
    *,
    entry: str | None = None,
    profile: str | None = None,
    defines: Mapping[str, object] | None = None,
    include: Sequence[str | os.PathLike[str]] = (),
    dxc: str | os.PathLike[str] | None = None,
    dxc_args: Sequence[str] = (),
    source: str | None = None,
    cache: bool = True,
) -> Shader:
    """Loads DXIL, IR text, or HLSL. The options after `entry` are for HLSL, which DXC compiles with debug info.
    `source` is the HLSL itself, which `path` then only names."""
    if path is None and source is None:
        raise Error("give the path of a shader, or the text of HLSL as source=")
    file = Path("shader.hlsl" if path is None else path)
    if source is None and file.suffix.lower() not in (".hlsl", ".hlsli", ".fx"):
        return Shader(file.read_bytes(), str(file), entry=entry)
    hlsl = Source(file, source, profile, dict(defines or {}), list(include), dxc, list(dxc_args), cache)

    def compile_it(optimise: bool) -> Shader:
        return Shader(run_dxc(lib.rf_hlsl_compile, hlsl.describe(entry, optimise)), str(file), entry=entry)

    shader = compile_it(True)
    shader._unoptimised = functools.cache(lambda: compile_it(False))
    return shader
