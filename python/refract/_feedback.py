"""Sampler feedback maps."""

from ctypes import byref, c_uint32

import numpy as np

from . import _structs as c
from ._library import Error, call, call_for_blob, lib, u32
from ._views import Array, Texture, describe_texture

_MIN_MIP, _MIP_REGION_USED = range(2)


class FeedbackMap(Texture):
    """Records which regions of a texture's mips a shader would sample. A region is (width, height), in texels."""

    def __init__(self, texture: Array | Texture, region: int | tuple[int, int]) -> None:
        paired = texture if isinstance(texture, Texture) else Texture(texture)
        kind = paired.kind or "texture_2d"
        if kind not in ("texture_2d", "texture_2d_array"):
            raise Error(f"a feedback map is for a texture_2d or a texture_2d_array, not a {kind}")
        if np.shape(region) not in ((), (2,)):
            raise Error(f"a region is (width, height), or one number for both, not {region}")
        across, down = (u32(side, "a region") for side in np.broadcast_to(region, 2).tolist())
        desc = describe_texture(paired, None)
        self._desc = c.rf_feedback_desc(
            width=desc.width,
            height=desc.height,
            layers=desc.layers,
            mips=desc.mips,
            region_width=across,
            region_height=down,
        )
        width, height = c_uint32(), c_uint32()
        call(lib.rf_feedback_measure, byref(self._desc), byref(width), byref(height))
        self._layers = (desc.layers,) if kind == "texture_2d_array" else ()
        texels = np.zeros((*self._layers, height.value, width.value, 2), np.uint32)
        super().__init__(texels, format="R32G32_UINT", kind=kind)

    def clear(self) -> None:
        self.array[...] = 0

    def min_mip(self) -> Array:
        """For each region of the top mip, the finest mip that is wanted there, or 255."""
        return self._decode(_MIN_MIP).reshape(*self._layers, *self._regions(0))

    def regions_used(self) -> list[Array]:
        """For each mip, 255 in the regions that are wanted and 0 in the others."""
        shapes = [self._regions(mip) for mip in range(max(self._desc.mips, 1))]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        mips = np.split(self._decode(_MIP_REGION_USED).reshape(-1, ends[-1]), ends[:-1], axis=1)
        return [mip.reshape(*self._layers, *shape) for mip, shape in zip(mips, shapes, strict=True)]

    def _regions(self, mip: int) -> tuple[int, int]:
        desc = self._desc
        rows = -(-max(desc.height >> mip, 1) // desc.region_height)
        columns = -(-max(desc.width >> mip, 1) // desc.region_width)
        return rows, columns

    def _decode(self, form: int) -> Array:
        texels = np.ascontiguousarray(self.array)
        data = call_for_blob(lib.rf_feedback_decode, byref(self._desc), form, texels.ctypes.data, texels.nbytes)
        return np.frombuffer(data, np.uint8).copy()
