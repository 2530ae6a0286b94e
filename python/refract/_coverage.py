"""Coverage of the HLSL."""

import itertools
import os
from dataclasses import dataclass

from ._device import Device
from ._library import Handle, call, lib


@dataclass(frozen=True)
class Line:
    """A line of HLSL that has code."""

    file: str
    line: int
    count: int  # of threads that came to it, each as often as it did
    active: float  # their share of the lanes of the waves that they were in; 0 if there were none


class Coverage(Device):
    """A `ref` device that counts the lines, functions and branches of all that it runs or checks."""

    _counts_lines = True

    def __init__(self, *, min_precision: int = 0) -> None:
        super().__init__("ref", min_precision=min_precision)
        self._coverage = Handle(lib.rf_coverage_create, lib.rf_coverage_destroy, self._handle)

    def lines(self) -> list[Line]:
        """By file and line."""
        with self._alone():
            pointers = (lib.rf_coverage_line(self._coverage, index) for index in itertools.count())
            found = [pointer[0] for pointer in itertools.takewhile(bool, pointers)]
            lines = [Line(os.fsdecode(c.file), c.line, c.count, c.count / (c.lanes or 1)) for c in found]
        return sorted(lines, key=lambda line: (line.file, line.line))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Adds all the counts so far to an LCOV file, which other processes may be adding to at the same time."""
        if b"\0" in os.fsencode(path):
            raise ValueError(f"a path cannot hold a zero byte, as {path!r} does")
        with self._alone():
            call(lib.rf_coverage_save, self._coverage, os.fsencode(path))
