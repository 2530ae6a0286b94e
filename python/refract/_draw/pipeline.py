"""Graphics pipelines."""

import weakref
from collections.abc import Mapping
from ctypes import byref
from dataclasses import fields
from typing import Any

from .. import _structs as c
from .._binding import Value
from .._check import Finding, checked
from .._device import Device, find_device
from .._library import Error, Handle, c_name, lib, u32
from .._reflection import Entry
from .._run import run
from .._shader import Shader
from .draw import Draw, Plan
from .resources import Arrays
from .state import State

Stage = Shader | tuple[Shader, str]  # with the name of an entry point


def _entry_of(stage: Stage) -> tuple[Shader, Entry]:
    shader, name = stage if isinstance(stage, tuple) else (stage, stage.entry)
    found = [entry for entry in shader.entries if name in (None, entry.name)]
    if len(found) != 1:
        names = ", ".join(entry.name for entry in shader.entries)
        raise Error(f"a stage is a Shader with one entry point, or (shader, entry); {shader.name} has {names}")
    return shader, found[0]


class GraphicsPipeline:
    """The stages of a draw, in any order, and its fixed state. Formats and layouts follow from each draw's arrays."""

    def __init__(self, *stages: Stage, **state: Any) -> None:
        if not stages:
            raise Error("a graphics pipeline needs a shader")
        self._stages = [_entry_of(stage) for stage in stages]
        self._entries = {entry.stage: entry for _, entry in self._stages}
        self._state = State(**state)
        self._state.describe("hull" in self._entries)  # for its errors
        self._pipelines = weakref.WeakKeyDictionary[Device, dict[object, Handle]]()

    def draw(
        self,
        bindings: Mapping[str, Value] | None = None,
        *,
        device: str | Device = "cpu",
        wave_size: int = 0,
        timeout: float | None = None,
        **keywords: Any,
    ) -> float:
        """Draws, and updates the targets and the arrays that the shaders may write. Returns its running time."""
        device, draw = find_device(device), Draw(**keywords)
        own = draw.stage_bindings or {}
        if unknown := set(own) - set(self._entries):
            raise Error(f"stage_bindings has '{min(unknown)}', but the stages are {', '.join(self._entries)}")
        with device._sharing():
            arrays = Arrays(device)
            plan = Plan(self._state, self._entries, draw, arrays)
            pipeline = self._pipeline(device, plan, u32(wave_size, "wave_size"))
            shaders = [shader._for(device) for shader, _ in self._stages]
            arrays.bind(shaders, bindings or {}, [own.get(entry.stage, {}) for _, entry in self._stages])
            for (_, entry), bound in zip(self._stages, arrays.place(), strict=True):
                plan.desc.stage_bindings[entry._stage] = bound.pointer
            return run(lib.rf_draw, pipeline, plan.finish(), arrays, timeout)

    def check(
        self,
        bindings: Mapping[str, Value] | None = None,
        *,
        device: Device | None = None,
        wave_size: int = 0,
        timeout: float | None = None,
        **keywords: Any,
    ) -> list[Finding]:
        """As draw, under the checker, with the options and the results of Shader.check."""
        draw = {field.name: keywords.pop(field.name) for field in fields(Draw) if field.name in keywords}
        with checked(device, wave_size, **keywords) as session:
            self.draw(bindings, device=session.device, wave_size=wave_size, timeout=timeout, **draw)
        return session.findings

    def _pipeline(self, device: Device, plan: Plan, wave_size: int) -> Handle:
        pipelines, key = self._pipelines.setdefault(device, {}), (plan.key, wave_size)
        if key not in pipelines:
            chosen = [(shader._for(device)._handle, entry) for shader, entry in self._stages]
            stages = [c.rf_graphics_stage(handle.pointer, c_name(entry.name)) for handle, entry in chosen]
            desc = plan.state
            desc.stages, desc.stage_count = (c.rf_graphics_stage * len(stages))(*stages), len(stages)
            desc.wave_size = wave_size
            pipelines[key] = Handle(
                lib.rf_graphics_pipeline_create,
                lib.rf_pipeline_destroy,
                device._handle,
                byref(desc),
                needs=chosen,
            )
        return pipelines[key]
