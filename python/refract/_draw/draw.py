"""One draw's keywords, and the descriptions that they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _structs as c
from .._binding import Value
from .._device import Indirect, Resource
from .._library import Error, c_name, choice, u32
from .._reflection import DType, Entry
from .._run import Size, three_counts
from .._views import Array, Buffer, check_counter, named_format
from .resources import Arrays, Placed, PlacedTexture, Target
from .state import State, at_most, u8
from .transfers import four_numbers, rectangle
from .vertices import VertexBuffer, Vertices, vertex_buffers

_RATES = ("1x1", "1x2", "", "", "2x1", "2x2", "2x4", "", "", "4x2", "4x4")
_COMBINERS = ("passthrough", "override", "min", "max", "sum")
_INDEX_FORMATS = {np.dtype("u2"): "R16_UINT", np.dtype("u4"): "R32_UINT"}
_STEP_NEVER = 2**32 - 1
_COUNTS = ("count", "first", "base_vertex", "instance_count", "first_instance")


@dataclass(frozen=True, kw_only=True)
class Draw:
    """The keywords of GraphicsPipeline.draw."""

    targets: Target | Sequence[Target | None] = ()
    depth: Target | None = None
    stage_bindings: Mapping[str, Mapping[str, Value]] | None = None  # by the name of a stage, such as "pixel"

    vertices: Vertices | None = None
    instances: Vertices | None = None
    indices: Array | Resource | None = None
    count: int | None = None  # of vertices or indices; by default all the rest
    first: int | None = None
    base_vertex: int | None = None
    instance_count: int | None = None  # by default all the rest of `instances`, or 1
    first_instance: int | None = None
    groups: Size | None = None  # of a mesh pipeline
    indirect: Indirect | None = None
    indirect_count: int = 1
    indirect_stride: int = 0
    count_buffer: Indirect | None = None

    viewports: Sequence[float] | Sequence[Sequence[float]] = ()
    scissors: Sequence[int] | Sequence[Sequence[int]] = ()
    view_mask: int = 0xF
    blend_factor: float | Sequence[float] = 1
    stencil_reference: int | tuple[int, int] = 0
    depth_bounds: tuple[float, float] | None = None
    shading_rate: str = "1x1"
    rate_combiners: tuple[str, str] = ("passthrough", "passthrough")
    shading_rate_image: Target | None = None

    streams: Sequence[Array | Buffer | Resource] = ()  # a Buffer's counter holds the bytes that are filled
    stream_counts: Array | None = None  # gets the primitives that each stream wrote and needed

    def refuse(self, reason: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise Error(f"a draw {reason} takes no {name}")


def _rows(given: Sequence[Any]) -> Sequence[Any]:
    return [given] if len(given) and np.ndim(given[0]) == 0 else given


def _viewport(numbers: Sequence[float]) -> c.rf_viewport:
    if len(numbers) not in (4, 6):
        raise Error(f"a viewport is (x, y, width, height[, min_depth, max_depth]), not {numbers}")
    return c.rf_viewport(*[*numbers, 0, 1][:6])


def _describe_values(draw: Draw) -> c.rf_draw_desc:
    """All but the counts and the resources."""
    reference = draw.stencil_reference
    front, back = reference if isinstance(reference, Sequence) else (reference, reference)
    desc = c.rf_draw_desc(
        blend_constant=four_numbers(draw.blend_factor, "blend_factor"),
        depth_bounds=tuple(draw.depth_bounds or (0, 0)),
        stencil_reference_front=u8(front, "stencil_reference"),
        stencil_reference_back=u8(back, "stencil_reference"),
        disabled_view_instances=0xF & ~u32(draw.view_mask, "view_mask"),
        shading_rate=choice(draw.shading_rate or "?", _RATES, "shading_rate"),
        rate_combiners=tuple(choice(name, _COMBINERS, "a rate combiner") for name in draw.rate_combiners),
    )
    if viewports := [_viewport(row) for row in _rows(draw.viewports)]:
        desc.viewports, desc.viewport_count = (c.rf_viewport * len(viewports))(*viewports), len(viewports)
    if scissors := [rectangle(row) for row in _rows(draw.scissors)]:
        desc.scissors, desc.scissor_count = (c.rf_rect * len(scissors))(*scissors), len(scissors)
    if (counts := draw.stream_counts) is not None:
        if counts.dtype != np.uint64 or counts.shape != (c.MAX_STREAMS, 2) or not counts.flags.carray:
            raise Error(f"stream_counts is a plain, writable array of uint64, of the shape ({c.MAX_STREAMS}, 2)")
        desc.stream_counts = counts.ctypes.data
    return desc


def _array_of(value: Array | Resource) -> Array:
    return value._view.array if isinstance(value, Resource) else value


def _rest(lengths: Sequence[int], first: int, what: str) -> int:
    """A count that is left out is that of the arrays."""
    if len(set(lengths)) > 1:
        raise Error(f"the arrays have {' and '.join(map(str, sorted(set(lengths))))} {what}; give a count")
    if first > lengths[0]:
        raise Error(f"the draw starts at {first}, but there are {lengths[0]} {what}")
    return lengths[0] - first


class Plan:
    """`state` is complete at once but for its stages, and `desc` once the arrays are placed and `finish` has run."""

    def __init__(self, state: State, entries: Mapping[str, Entry], draw: Draw, arrays: Arrays) -> None:
        self.state, self.desc = state.describe("hull" in entries), _describe_values(draw)
        self._draw, self._arrays = draw, arrays
        self._targets: dict[int, PlacedTexture] = {}
        self._vertex_buffers: list[Placed] = []
        self._streams = [self._add_stream(f"stream {i}", value) for i, value in enumerate(draw.streams)]
        at_most(draw.streams, c.MAX_STREAMS, "streams")
        self._single: dict[str, Placed] = {}  # by their fields
        self._layouts: list[object] = []
        self._add_targets(state, entries["pixel"]._outputs if "pixel" in entries else {})
        self._add_depth(state)
        if "vertex" in entries:
            self._add_vertices(state, entries["vertex"]._inputs)
        else:
            draw.refuse("without a vertex shader", "vertices", "instances", "indices", *_COUNTS)
        if "mesh" in entries:
            self.desc.groups = three_counts(1 if draw.groups is None else draw.groups, "group")
        else:
            draw.refuse("without a mesh shader", "groups")
        self._add_indirect()

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for two draws of a GraphicsPipeline that the same rf_pipeline serves."""
        state = self.state
        return *state.target_formats, state.depth_format, state.samples, state.depth_bounds_test, *self._layouts

    def _texture(self, state: State, key: str, value: Target, dtype: DType | None, is_depth: bool) -> PlacedTexture:
        placed = self._arrays.texture(key, value, dtype, is_depth=is_depth, multisampled=state.samples > 1)
        if state.samples == 1:
            self.state.samples = placed.desc.samples or 1
        return placed

    def _add_targets(self, state: State, outputs: Mapping[tuple[str, int], DType]) -> None:
        given = self._draw.targets
        targets = given if isinstance(given, Sequence) else [given]
        at_most(targets, c.MAX_TARGETS, "targets")
        for i, target in enumerate(targets):
            if target is not None:
                dtype = outputs.get(("SV_TARGET", i), np.dtype("f4"))
                self._targets[i] = placed = self._texture(state, f"target {i}", target, dtype, False)
                self.state.target_formats[i], self.desc.target_parts[i] = placed.desc.format, placed.part
        for i, blend in enumerate(state.blends(len(targets))):
            if i in self._targets:
                self.state.blends[i] = blend
        if (image := self._draw.shading_rate_image) is not None:
            self._single["shading_rate_image"] = self._arrays.texture("shading_rate_image", image, written=False)

    def _add_depth(self, state: State) -> None:
        if self._draw.depth is None:
            self._draw.refuse("without depth", "depth_bounds")
            self.state.depth_compare = 0
            return
        self._single["depth"] = placed = self._texture(state, "depth", self._draw.depth, None, True)
        self.state.depth_format, self.desc.depth_part = placed.desc.format, placed.part
        self.state.depth_bounds_test = self._draw.depth_bounds is not None

    def _add_vertices(self, state: State, inputs: Mapping[tuple[str, int], DType]) -> None:
        per_vertex, per_instance = (
            vertex_buffers(given, inputs) for given in (self._draw.vertices, self._draw.instances)
        )
        rates = [u32((state.step_rates or {}).get(buffer.key, 1), "a step rate") for buffer in per_instance]
        if unknown := set(state.step_rates or ()) - {buffer.key for buffer in per_instance}:
            raise Error(f"step_rates has '{min(unknown)}', which is no key of the instances")
        steps: list[int | None] = [None] * len(per_vertex)
        steps += rates
        used = [pair for pair in zip(per_vertex + per_instance, steps, strict=True) if pair[0].attributes]
        self._lay_out(used)
        if self._draw.indices is not None:
            self._add_indices(self._draw.indices)
        else:
            self._draw.refuse("without indices", "base_vertex")
        if not self._draw.indirect:
            self._count(per_vertex, list(zip(per_instance, rates, strict=True)))

    def _lay_out(self, buffers: Sequence[tuple[VertexBuffer, int | None]]) -> None:
        """Each comes with its step rate, if it is one of instances."""
        at_most(buffers, c.MAX_VERTEX_BUFFERS, "vertex arrays")
        layouts, attributes = [], []
        for slot, (buffer, rate) in enumerate(buffers):
            self._vertex_buffers.append(self._arrays.buffer(buffer.key or "vertices", buffer.contents))
            self._layouts.append((buffer.stride, buffer.attributes, rate))
            layouts.append(c.rf_vertex_layout(u32(buffer.stride, "a stride"), rate is not None))
            self.state.step_rates[slot] = 0 if rate is None else rate or _STEP_NEVER
            for a in buffer.attributes:
                attributes.append(c.rf_vertex_attribute(c_name(a.semantic[0]), a.semantic[1], a.format, slot, a.offset))
        if buffers:
            self.state.vertex_layouts = (c.rf_vertex_layout * len(layouts))(*layouts)
            self.state.attributes = (c.rf_vertex_attribute * len(attributes))(*attributes)
            self.state.vertex_layout_count, self.state.attribute_count = len(layouts), len(attributes)

    def _add_indices(self, indices: Array | Resource) -> None:
        self._single["index_buffer"] = self._arrays.buffer("indices", indices)
        if (dtype := _array_of(indices).dtype) not in _INDEX_FORMATS:
            raise Error(f"indices are uint16 or uint32, not {dtype}")
        self.desc.index_format = named_format(_INDEX_FORMATS[dtype]).format
        if not -(2**31) <= (base := self._draw.base_vertex or 0) < 2**31:
            raise Error(f"base_vertex is a 32-bit integer, not {base}")
        self.desc.base_vertex = base

    def _count(self, per_vertex: Sequence[VertexBuffer], per_instance: Sequence[tuple[VertexBuffer, int]]) -> None:
        draw, desc = self._draw, self.desc
        desc.first_vertex = u32(draw.first or 0, "first")
        desc.first_instance = u32(draw.first_instance or 0, "first_instance")
        count, instance_count = draw.count, draw.instance_count
        if count is None and draw.indices is not None:
            count = _rest([_array_of(draw.indices).size], desc.first_vertex, "indices")
        elif count is None and per_vertex:
            count = _rest([buffer.count for buffer in per_vertex], desc.first_vertex, "vertices")
        elif count is None:
            raise Error("a draw without vertices or indices needs a count")
        if instance_count is None:
            lengths = [_rest([b.count], desc.first_instance, "instances") * rate for b, rate in per_instance if rate]
            instance_count = _rest(lengths or [1], 0, "instances")
        desc.instance_count = u32(instance_count, "instance_count")
        desc.vertex_count = u32(count, "count") if instance_count else 0  # to the library, 0 instances are one

    def _add_indirect(self) -> None:
        draw = self._draw
        if not draw.indirect:
            draw.refuse("that is not indirect", "count_buffer")
            return
        draw.refuse("that is indirect", "groups", *_COUNTS)
        if not draw.indirect_count:
            raise Error("indirect_count is at least 1")
        self._single["indirect"] = Placed(draw.indirect._on(self._arrays.device))
        self.desc.indirect_offset = u32(draw.indirect.offset, "the offset")
        self.desc.indirect_count = u32(draw.indirect_count, "indirect_count")
        self.desc.indirect_stride = u32(draw.indirect_stride, "indirect_stride")
        if draw.count_buffer:
            self._single["count_buffer"] = Placed(draw.count_buffer._on(self._arrays.device))
            self.desc.count_offset = u32(draw.count_buffer.offset, "the offset")

    def _add_stream(self, key: str, value: Array | Buffer | Resource) -> tuple[Placed, Placed | None, int]:
        """The buffer, its counter and its size."""
        contents = value.array if isinstance(value, Buffer) else value
        counter = (
            value.counter if isinstance(value, Buffer) else value._counter if isinstance(value, Resource) else None
        )
        if isinstance(counter, np.ndarray):
            check_counter(counter)
        filled = None if counter is None else self._arrays.buffer(f"the counter of {key}", counter, written=True)
        return self._arrays.buffer(key, contents, written=True), filled, _array_of(contents).nbytes

    def finish(self) -> c.rf_draw_desc:
        desc = self.desc
        for i, target in self._targets.items():
            desc.targets[i] = target.pointer
        for slot, placed in enumerate(self._vertex_buffers):
            desc.vertex_buffers[slot], desc.vertex_offsets[slot] = placed.pointer, placed.offset
        for field, placed in self._single.items():
            setattr(desc, field, placed.pointer)
        if "index_buffer" in self._single:
            desc.index_offset = self._single["index_buffer"].offset
        for slot, (placed, filled, size) in enumerate(self._streams):
            counter, counter_offset = (filled.pointer, filled.offset) if filled else (None, 0)
            desc.stream_targets[slot] = placed.pointer, counter, placed.offset, size, counter_offset
        return desc
