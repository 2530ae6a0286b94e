"""Acceleration structures, which each device builds when it first meets them."""

import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, pointer
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _structs as c
from .._device import Device
from .._library import Error, Handle, choice, lib, u32
from .._views import Array, named_format
from .micromaps import Micromaps

_FLAGS = (  # by their bits
    "cull_disable",
    "front_counterclockwise",
    "force_opaque",
    "force_non_opaque",
    "force_two_states",
    "disable_micromaps",
)


def _transform(value: ArrayLike) -> Array:
    matrix = np.array(value, np.float32, order="C")
    if matrix.shape == (4, 4) and matrix[3].tolist() == [0, 0, 0, 1]:
        return matrix[:3]
    if matrix.shape != (3, 4):
        raise Error(
            f"a transform is 3 rows of 4, or 4 of which the last is 0, 0, 0, 1; this has the shape {matrix.shape}"
        )
    return matrix


def _indices(value: ArrayLike) -> Array:
    given = np.asarray(value)
    indices = given.astype(np.uint32, order="C")
    if (given.size and given.dtype.kind not in "iu") or (indices != given).any():
        raise Error(f"indices are integers from 0 to {2**32 - 1}")
    return indices


class Triangles:
    """Vertices in rows of x, y and z; or with `format`, rows that start with one. Without indices, three make one."""

    def __init__(
        self,
        vertices: ArrayLike,
        indices: ArrayLike | None = None,
        *,
        opaque: bool = True,
        transform: ArrayLike | None = None,
        format: str | None = None,
        micromaps: Micromaps | None = None,
    ) -> None:
        points = np.array(vertices, None if format else np.float32, order="C")
        if points.ndim < 2 or not points.shape[-1] or (not format and points.shape[-1] != 3):
            raise Error(f"vertices are rows of x, y and z, not of the shape {points.shape}")
        self._arrays = [points]  # to which the description points
        self._desc = c.rf_geometry(
            opaque=opaque,
            vertices=points.ctypes.data,
            vertex_count=u32(points.size // points.shape[-1], "the number of vertices"),
            vertex_stride=points.shape[-1] * points.itemsize,
            vertex_format=named_format(format, points).format if format else 0,
        )
        if indices is not None:
            self._arrays.append(corners := _indices(indices))
            self._desc.indices, self._desc.index_count = corners.ctypes.data, u32(corners.size, "the number of indices")
        if transform is not None:
            self._arrays.append(matrix := _transform(transform))
            self._desc.transform = matrix.ctypes.data
        self._micromaps = micromaps
        if micromaps is not None:
            if not isinstance(micromaps, Micromaps):
                raise Error(f"micromaps are a refract.Micromaps, not {type(micromaps).__name__}")
            micromaps._describe(self._desc)


class Boxes:
    """Procedural primitives: for each the least x, y and z, then the greatest."""

    def __init__(self, boxes: ArrayLike, *, opaque: bool = True) -> None:
        self._array = array = np.array(boxes, np.float32, order="C")
        if array.shape[-1:] != (6,) and array.shape[-2:] != (2, 3):
            raise Error(f"boxes are rows of six numbers, or pairs of corners, not of the shape {array.shape}")
        count = u32(array.size // 6, "the number of boxes")
        self._desc = c.rf_geometry(opaque=opaque, boxes=array.ctypes.data, box_count=count)


Geometry = Triangles | Boxes


class Instance:
    """A place for some geometry. Instances of the same objects share one bottom-level structure."""

    def __init__(
        self,
        geometry: Geometry | Sequence[Geometry],
        transform: ArrayLike | None = None,
        *,
        id: int = 0,
        mask: int = 255,
        hit_group_offset: int = 0,
        flags: str | Sequence[str] = (),
    ) -> None:
        self._geometries = tuple(geometry) if isinstance(geometry, Sequence) else (geometry,)
        if not all(isinstance(item, Triangles | Boxes) for item in self._geometries):
            raise Error("an instance holds refract.Triangles or refract.Boxes")
        names = {flags} if isinstance(flags, str) else set(flags)
        self._desc = c.rf_instance(
            transform=tuple(_transform(np.eye(3, 4) if transform is None else transform).flat),
            id=u32(id, "id"),
            mask=u32(mask, "mask"),
            hit_group_offset=u32(hit_group_offset, "hit_group_offset"),
            flags=sum(1 << choice(name, _FLAGS, "an instance's flag") for name in names),
        )


def _build(create: Any, device: Device, desc: c.Description, needs: object = None) -> Handle:
    return Handle(create, lib.rf_resource_destroy, device._handle, byref(desc), needs=needs)


def _build_bottom(device: Device, geometries: Sequence[Geometry]) -> Handle:
    pointers = (POINTER(c.rf_geometry) * len(geometries))(*(pointer(geometry._desc) for geometry in geometries))
    return _build(lib.rf_blas_create, device, c.rf_blas_desc(geometry_count=len(pointers), geometries=pointers))


class Scene:
    """The value of a RaytracingAccelerationStructure. Bare geometry stands for an instance of it."""

    def __init__(self, instances: Instance | Geometry | Sequence[Instance | Geometry]) -> None:
        items = instances if isinstance(instances, Sequence) else [instances]
        self._instances = [item if isinstance(item, Instance) else Instance(item) for item in items]
        self._built = weakref.WeakKeyDictionary[Device, Handle]()

    def _on(self, device: Device) -> Handle:
        if device not in self._built:
            self._built.setdefault(device, self._build_top(device))
        return self._built[device]

    def _build_top(self, device: Device) -> Handle:
        distinct = dict.fromkeys(instance._geometries for instance in self._instances)
        bottoms = {geometries: _build_bottom(device, geometries) for geometries in distinct}
        placed = (c.rf_instance * len(self._instances))(*(instance._desc for instance in self._instances))
        for desc, instance in zip(placed, self._instances, strict=True):
            desc.blas = bottoms[instance._geometries].pointer
        return _build(lib.rf_tlas_create, device, c.rf_tlas_desc(instance_count=len(placed), instances=placed), bottoms)
