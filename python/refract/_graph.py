"""Work graphs."""

import numbers
import weakref
from collections.abc import Mapping, Sequence
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from . import _structs as c
from ._binding import Value
from ._check import Finding, checked
from ._device import Device, find_device
from ._dtypes import check_numbers
from ._library import Error, Handle, c_name, lib, u32
from ._run import run
from ._shader import Shader
from ._views import Array


class WorkGraph:
    """The node whose function is `entry`, and all the libraries' nodes that its records can reach."""

    def __init__(self, libraries: Shader | Sequence[Shader], entry: str) -> None:
        self._libraries = [libraries] if isinstance(libraries, Shader) else list(libraries)
        if not self._libraries:
            raise Error("a work graph needs a library")
        self.entry = entry
        self._graphs = weakref.WeakKeyDictionary[Device, dict[tuple[str, int], Handle]]()

    def dispatch(
        self,
        records: Array | int,
        bindings: Mapping[str, Value],
        *,
        device: str | Device = "cpu",
        wave_size: int = 0,
        timeout: float | None = None,
    ) -> float:
        """Runs until no record is left, and updates the arrays that the nodes may write. Returns their running time.
        `records` has a record in each row or element; for empty records it is their number."""
        device = find_device(device)
        first, *others = (library._for(device) for library in self._libraries)
        with device._sharing():
            graph = self._graph(device, u32(wave_size, "wave_size"))
            rows = self._rows(records, lib.rf_graph_record_size(graph))
            desc = c.rf_graph_dispatch_desc(record_count=u32(len(rows), "the record count"), records=rows.ctypes.data)
            return run(lib.rf_dispatch_graph, graph, desc, first._bind(device, bindings, *others), timeout)

    def check(
        self,
        records: Array | int,
        bindings: Mapping[str, Value],
        *,
        device: Device | None = None,
        wave_size: int = 0,
        timeout: float | None = None,
        **options: Any,
    ) -> list[Finding]:
        """As dispatch, under the checker, with the options and the results of Shader.check."""
        with checked(device, wave_size, **options) as session:
            self.dispatch(records, bindings, device=session.device, wave_size=wave_size, timeout=timeout)
        return session.findings

    def _rows(self, records: Array | int, size: int) -> Array:
        if not size:
            if not isinstance(records, int | numbers.Integral):
                raise Error(f"'{self.entry}' takes empty records, so give only their number")
            return np.empty((u32(records, "the record count"), 0), np.uint8)
        if not isinstance(records, np.ndarray):
            raise Error(f"'{self.entry}' takes an array of records of {size} bytes, not {type(records).__name__}")
        check_numbers(records)
        rows = np.ascontiguousarray(records)
        if rows.nbytes != len(rows) * size:
            raise Error(
                f"'{self.entry}' takes records of {size} bytes, but each row of this {rows.dtype} array of the shape "
                f"{rows.shape} has {rows[:1].nbytes}"
            )
        return rows

    def _graph(self, device: Device, wave_size: int) -> Handle:
        graphs, key = self._graphs.setdefault(device, {}), (self.entry, wave_size)
        if key not in graphs:
            handles = [library._for(device)._handle for library in self._libraries]
            pointers = (c_void_p * len(handles))(*(handle.pointer for handle in handles))
            desc = c.rf_graph_desc(
                library_count=len(handles), libraries=pointers, entry=c_name(self.entry), wave_size=wave_size
            )
            graphs[key] = Handle(lib.rf_graph_create, lib.rf_graph_destroy, device._handle, byref(desc), needs=handles)
        return graphs[key]
