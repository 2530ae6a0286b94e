"""Running under the checker, and its findings, copied out of the C library."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from ctypes import byref
from dataclasses import dataclass, field
from typing import Any

from . import _structs as c
from ._device import Device
from ._library import Error, Handle, lib, text, u32


@dataclass(frozen=True)
class Side:
    """One party to a finding."""

    action: str  # such as "write"
    thread: tuple[int, ...]  # SV_DispatchThreadID, or the ray's index; () for an assertion
    group: tuple[int, ...]
    file: str = ""  # without debug info, the shader's name; "" where no instruction is to blame
    line: int = 0  # 0 without debug info
    source: str = ""  # the text of that line, or else the instruction
    column: int = 0

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        who = f" by thread {self.thread}" if self.thread else ""
        return self.action + who + (f" at {place}: {self.source}" if place else "")


@dataclass(frozen=True)
class Finding:
    kind: str  # such as "data-race"
    is_error: bool  # otherwise a note
    message: str
    advice: str
    resource: str
    element: str
    sides: tuple[Side, ...]  # where it showed, then what it conflicts with or comes from
    wave_size: int
    count: int

    def __str__(self) -> str:
        title = f"{'error' if self.is_error else 'note'}: {self.message} [{self.kind}]"
        return "\n  ".join(filter(None, [title, *map(str, self.sides), self.advice]))


class CheckError(AssertionError):
    """The checker found errors, or an assert of the shader failed. `findings` has them, and the notes."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = list(findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def _side(side: Any) -> Side:
    who = text(side.action), tuple(side.thread), tuple(side.group)
    if not side.site:
        return Side(*who)
    site = side.site[0]
    source = text(site.source or site.instruction).strip()
    return Side(*who, text(site.file or site.shader), site.line, source, site.column)


def _finding(f: Any) -> Finding:
    kind, sides = text(lib.rf_finding_name(f.kind)), tuple(_side(side[0]) for side in (f.side, f.other) if side)
    message, advice, resource, element = map(text, (f.message, f.advice, f.resource, f.element))
    return Finding(kind, f.is_error, message, advice, resource, element, sides, f.wave_size, f.count)


def read_findings(checker: Handle) -> list[Finding]:
    pointers = (lib.rf_checker_finding(checker, index) for index in itertools.count())
    return [_finding(pointer[0]) for pointer in itertools.takewhile(bool, pointers)]


@dataclass
class Session:
    device: Device
    findings: list[Finding] = field(default_factory=list)  # once it has ended


def _trace_line(site: Any, event: bytes | None) -> str:
    line = f"    {text(event)}" if event else f"{text(site.file)}:{site.line}: {text(site.source).strip()}"
    return line if site.file else f"{line}    ; {text(site.instruction)}"


def _trace_into(lines: list[str], thread: int | Sequence[int], desc: c.rf_checker_desc) -> None:
    ids = list(thread) if isinstance(thread, Sequence) else [thread]
    if not 1 <= len(ids) <= 3:
        raise Error(f"trace takes a thread's id of one to three numbers, not {thread}")
    desc.trace_thread = tuple(u32(number, "a thread's id") for number in ids)
    desc.trace = c.TRACE(lambda _, site, event: lines.append(_trace_line(site[0], event)))


@contextlib.contextmanager
def checked(
    device: Device | None,
    wave_size: int,
    *,
    non_finite: bool = False,
    max_steps: int = 0,
    trace: int | Sequence[int] | None = None,
) -> Iterator[Session]:
    """Checks what the block runs on the session's device, and then raises CheckError if there are errors."""
    if not isinstance(device, Device | None):
        raise Error(f'the checker takes a Device("ref") or a Coverage as its device, not {device!r}')
    session, traced = Session(device or Device("ref")), list[str]()
    desc = c.rf_checker_desc(
        one_wave_size=bool(wave_size), non_finite=non_finite, max_steps=u32(max_steps, "max_steps")
    )
    if trace is not None:
        _trace_into(traced, trace, desc)
    with (
        session.device._alone(),
        Handle(lib.rf_checker_create, lib.rf_checker_destroy, session.device._handle, byref(desc)) as checker,
    ):
        try:
            yield session
        except CheckError as assertions:
            session.findings = assertions.findings
        except Error as error:  # what was found before a fault or a time-out may well explain it
            for finding in read_findings(checker):
                error.add_note(str(finding))
            raise
        finally:
            for line in traced:
                print(line)
        session.findings[:0] = read_findings(checker)
    if any(finding.is_error for finding in session.findings):
        raise CheckError(session.findings)
    if trace is not None and not traced:
        raise Error(f"trace={trace}: there is no such thread, or it does nothing")
