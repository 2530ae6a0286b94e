"""The fixed state of a graphics pipeline, with Direct3D 12's defaults."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from .. import _structs as c
from .._library import Error, c_name, choice, u32
from .._views import COMPARISONS

# Each lists an enumeration of graphics.h in order.
_TOPOLOGIES = (
    *("triangle_list", "triangle_strip", "point_list", "line_list", "line_strip"),
    *("triangle_list_adjacency", "triangle_strip_adjacency", "line_list_adjacency", "line_strip_adjacency"),
    "patch_list",
)
_STENCIL_OPS = ("keep", "zero", "replace", "incr_sat", "decr_sat", "invert", "incr", "decr")
_BLEND_OPS = ("", "add", "subtract", "rev_subtract", "min", "max")
_FACTORS = (
    *("", "zero", "one", "src_color", "inv_src_color", "src_alpha", "inv_src_alpha", "dest_alpha", "inv_dest_alpha"),
    *("dest_color", "inv_dest_color", "src_alpha_sat", "", "", "blend_factor", "inv_blend_factor"),
    *("src1_color", "inv_src1_color", "src1_alpha", "inv_src1_alpha", "alpha_factor", "inv_alpha_factor"),
)
_LOGIC_OPS = (
    *(None, "clear", "set", "copy", "copy_inverted", "noop", "invert", "and", "nand", "or", "nor", "xor", "equiv"),
    *("and_reverse", "and_inverted", "or_reverse", "or_inverted"),
)
_CUT_NEVER, _CUT_ALWAYS = 1, 2
_NO_STREAM = 2**32 - 1


def u8(value: int, what: str) -> int:
    if u32(value, what) > 255:
        raise Error(f"{what} must be from 0 to 255, not {value}")
    return value


def at_most(items: Sequence[object], limit: int, what: str) -> int:
    if len(items) > limit:
        raise Error(f"a draw has at most {limit} {what}, not {len(items)}")
    return len(items)


def split_semantic(name: str) -> tuple[str, int]:
    """TEXCOORD1 is index 1 of TEXCOORD."""
    stem = name.rstrip("0123456789")
    return stem.upper(), u32(int(name[len(stem) :] or 0), "a semantic's index")


@dataclass(frozen=True)
class Blend:
    source: str = "one"
    dest: str = "zero"
    op: str = "add"
    _: KW_ONLY
    source_alpha: str = "one"
    dest_alpha: str = "zero"
    op_alpha: str = "add"
    write_mask: str = "rgba"

    def _describe(self) -> c.rf_blend:
        if set(self.write_mask.lower()) - set("rgba"):
            raise Error(f"write_mask is some of the letters rgba, not {self.write_mask!r}")
        kept = sum(1 << i for i, letter in enumerate("rgba") if letter not in self.write_mask.lower())
        if self == Blend(write_mask=self.write_mask):  # which suits integers too
            return c.rf_blend(kept_channels=kept)
        color = _equation(self.op, self.source, self.dest)
        return c.rf_blend(color, _equation(self.op_alpha, self.source_alpha, self.dest_alpha), kept)


def _equation(op: str, source: str, dest: str) -> c.rf_blend_equation:
    factors = (choice(factor or "?", _FACTORS, "a blend factor") for factor in (source, dest))
    return c.rf_blend_equation(choice(op or "?", _BLEND_OPS, "a blend op"), *factors)


@dataclass(frozen=True)
class Stencil:
    compare: str = "always"
    _: KW_ONLY
    passed: str = "keep"
    failed: str = "keep"
    depth_failed: str = "keep"
    read_mask: int = 0xFF
    write_mask: int = 0xFF

    def _describe(self) -> c.rf_stencil_face:
        ops = (choice(op, _STENCIL_OPS, "a stencil op") for op in (self.failed, self.depth_failed, self.passed))
        masks = (0xFF ^ u8(mask, "a stencil mask") for mask in (self.read_mask, self.write_mask))
        return c.rf_stencil_face(choice(self.compare, COMPARISONS, "a stencil's compare"), *ops, *masks)


@dataclass(frozen=True)
class StreamEntry:
    """Some components of an output; without a semantic, a gap of that many words."""

    semantic: str | None
    first: int = 0
    count: int = 0  # all the rest
    _: KW_ONLY
    stream: int = 0


def _stream_entry(given: str | StreamEntry, buffer: int) -> c.rf_stream_entry:
    entry = given if isinstance(given, StreamEntry) else StreamEntry(given)
    semantic, index = split_semantic(entry.semantic or "")
    numbers = (u32(number, "a number of a StreamEntry") for number in (entry.first, entry.count, entry.stream))
    return c.rf_stream_entry(c_name(semantic) or None, index, *numbers, buffer)


@dataclass(frozen=True, kw_only=True)
class State:
    """The keywords of a GraphicsPipeline."""

    topology: str | None = None  # a list of triangles, or of patches
    strip_cut: bool = False
    step_rates: dict[str, int] | None = None  # by a key of `instances`
    stream_output: Sequence[Sequence[str | StreamEntry]] = ()  # for each buffer
    rasterized_stream: int | None = 0

    cull: str | None = "back"
    front_counter_clockwise: bool = False
    wireframe: bool = False
    lines: str = "aliased"
    conservative: bool = False
    depth_clip: bool = True
    depth_bias: float = 0
    slope_scaled_depth_bias: float = 0
    depth_bias_clamp: float = 0
    view_instances: Sequence[tuple[int, int]] = ()  # a viewport and a layer each
    samples: int = 1

    depth_compare: str | None = "less"
    depth_write: bool = True
    stencil: Stencil | tuple[Stencil | None, Stencil | None] | None = None  # both faces, or the front and the back
    blend: Blend | Sequence[Blend] | None = None  # all targets, or each
    logic_op: str | None = None
    alpha_to_coverage: bool = False
    sample_mask: int = 2**32 - 1

    def describe(self, has_hull: bool) -> c.rf_graphics_desc:
        """All that does not depend on a draw's arrays."""
        topology = self.topology or ("patch_list" if has_hull else "triangle_list")
        desc = c.rf_graphics_desc(
            topology=choice(topology, _TOPOLOGIES, "topology"),
            strip_cut=_CUT_ALWAYS if self.strip_cut else _CUT_NEVER,
            cull=choice(self.cull or "none", ("none", "front", "back"), "cull"),
            front_counter_clockwise=self.front_counter_clockwise,
            wireframe=self.wireframe,
            line_mode=choice(self.lines, ("aliased", "wide", "narrow"), "lines"),
            conservative=self.conservative,
            no_depth_clip=not self.depth_clip,
            depth_bias=self.depth_bias,
            slope_scaled_depth_bias=self.slope_scaled_depth_bias,
            depth_bias_clamp=self.depth_bias_clamp,
            view_instance_count=at_most(self.view_instances, c.MAX_VIEW_INSTANCES, "view instances"),
            samples=u32(self.samples, "samples"),
            depth_compare=choice(self.depth_compare, COMPARISONS, "depth_compare"),
            depth_read_only=not self.depth_write,
            logic_op=choice(self.logic_op, _LOGIC_OPS, "logic_op"),
            alpha_to_coverage=self.alpha_to_coverage,
            disabled_samples=~u32(self.sample_mask, "sample_mask"),
        )
        for index, (viewport, layer) in enumerate(self.view_instances):
            desc.view_instances[index] = u32(viewport, "a view's viewport"), u32(layer, "a view's layer")
        faces = self.stencil if isinstance(self.stencil, Sequence) else (self.stencil, self.stencil)
        desc.stencil_front, desc.stencil_back = (face._describe() if face else c.rf_stencil_face() for face in faces)
        self._describe_streams(desc)
        return desc

    def _describe_streams(self, desc: c.rf_graphics_desc) -> None:
        at_most(self.stream_output, c.MAX_STREAMS, "buffers of stream output")
        if any(isinstance(entries, str) for entries in self.stream_output):
            raise Error('stream_output has a list of entries for each buffer, as in [["POSITION", "COLOR"]]')
        entries = [_stream_entry(entry, slot) for slot, listed in enumerate(self.stream_output) for entry in listed]
        if entries:
            desc.stream_entries, desc.stream_entry_count = (c.rf_stream_entry * len(entries))(*entries), len(entries)
        stream = self.rasterized_stream
        desc.rasterized_stream = _NO_STREAM if stream is None else u32(stream, "rasterized_stream")

    def blends(self, target_count: int) -> list[c.rf_blend]:
        blends = [self.blend] * target_count if isinstance(self.blend, Blend) else self.blend or ()
        if self.blend and (len(blends) != target_count or not blends):
            raise Error(f"the pipeline's blend does not suit {target_count} targets")
        return [blend._describe() for blend in blends]
