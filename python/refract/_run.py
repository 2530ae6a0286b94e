"""What every kind of run has: a size, a time limit, and the printf and assert of refract/debug.hlsli."""

import math
import numbers
import sys
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_double, pointer
from typing import Any, Protocol

from . import _structs as c
from ._check import CheckError, Finding, Side
from ._library import Error, Handle, call, lib, text, u32

Size = int | Sequence[int]


class Bound(Protocol):
    """The bindings of a run."""

    log: Handle | None

    @property
    def handle(self) -> Handle: ...

    def write_back(self) -> None: ...


def three_counts(size: Size, what: str) -> tuple[int, ...]:
    counts = [size] if isinstance(size, int | numbers.Integral) else list(size)
    if not 1 <= len(counts) <= 3:
        raise Error(f"a dispatch takes one to three {what} counts, not {len(counts)}")
    return tuple(u32(count, f"a {what} count") for count in [*counts, 1, 1][:3])


def _milliseconds(timeout: float) -> int:
    if not 0 <= timeout < math.inf:
        raise Error(f"a timeout is a number of seconds, or None, not {timeout}")
    return u32(math.ceil(1000 * timeout), "the timeout in ms")


def _failure(message: str, count: int, *sides: Side) -> Finding:
    return Finding("assertion", True, message, "", "", "", sides, 0, count)


def _assertion(site: Any) -> Finding:
    condition, times = text(site.condition), f" {site.count} times" if site.count > 1 else ""
    side = Side("assert", (), (), text(site.file), site.line, condition)
    return _failure(f"assertion failed{times}: {condition}", site.count, side)


def _print_log(buffer: Handle) -> list[Finding]:
    """Returns the assertions that failed."""
    with Handle(lib.rf_log_read, lib.rf_log_destroy, buffer) as handle:
        log = handle.view(POINTER(c.rf_log))[0]
        sys.stdout.write(text(log.text))
        if log.kept_count < log.message_count:
            print(f"printf: only the first {log.kept_count} of {log.message_count} messages were kept", file=sys.stderr)
        failures = [_assertion(log.assertions[i][0]) for i in range(log.assertion_count)]
        if log.failure_count and not failures:
            message = f"{log.failure_count} assertions failed after the printf log was full"
            return [_failure(message, log.failure_count)]
        return failures


def run(function: Callable[..., int], pipeline: Handle, desc: Any, bound: Bound, timeout: float | None) -> float:
    """Completes the description for rf_dispatch or its like, and runs it. Returns the seconds that the shaders ran."""
    elapsed_ms = c_double()
    desc.bindings = bound.handle.pointer
    desc.timeout_ms = _milliseconds(timeout or 0)
    desc.elapsed_ms = pointer(elapsed_ms)
    call(function, pipeline, byref(desc))
    bound.write_back()
    if bound.log and (failures := _print_log(bound.log)):
        raise CheckError(failures)
    return elapsed_ms.value / 1000
