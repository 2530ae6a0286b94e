"""Running under the checker, and its findings, copied out of the C library."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from ctypes import byref, pointer
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _structs as c
from ._device import Device
from ._library import Error, Handle, c_text, call_for_blob, choice, lib, text, u32


@dataclass(frozen=True)
class Side:
    """One party to a finding."""

    action: str  # such as "write"
    thread: tuple[int, ...]  # SV_DispatchThreadID, or the ray's index; () for an assertion or a suppression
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
    use: Side | None = None  # where the value of a racing or out-of-bounds read came to matter
    cause: int | None = None  # equal for the checker's findings that have one cause
    values_differ: bool | None = None  # of a data race

    def __str__(self) -> str:
        title = f"{'error' if self.is_error else 'note'}: {self.message} [{self.kind}]"
        use = f"its value reaches this {self.use}" if self.use else ""
        values = {None: "", True: "The two values differed.", False: "The two values were the same, with this input."}
        return "\n  ".join(filter(None, [title, *map(str, self.sides), use, values[self.values_differ], self.advice]))


class CheckError(AssertionError):
    """The checker found errors, or an assert of the shader failed. `findings` has them, and the notes."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = list(findings)

    def __str__(self) -> str:
        by_cause: dict[object, list[str]] = {}
        for finding in self.findings:
            texts = by_cause.setdefault(object() if finding.cause is None else finding.cause, [])
            texts.append(f"  also: {finding.sides[0]}" if texts else str(finding))
        return "\n".join(itertools.chain.from_iterable(by_cause.values()))


def _side(side: Any) -> Side:
    action = text(side.action)
    who = (action, (), ()) if action == "suppression" else (action, tuple(side.thread), tuple(side.group))
    if not side.site:
        return Side(*who)
    site = side.site[0]
    source = text(site.source or site.instruction).strip()
    return Side(*who, text(site.file or site.shader), site.line, source, site.column)


def _finding(f: Any) -> Finding:
    kind, sides = text(lib.rf_finding_name(f.kind)), tuple(_side(side[0]) for side in (f.side, f.other) if side)
    message, advice, resource, element = map(text, (f.message, f.advice, f.resource, f.element))
    use, differ = _side(f.use[0]) if f.use else None, f.values_differ if kind == "data-race" else None
    return Finding(
        kind, f.is_error, message, advice, resource, element, sides, f.wave_size, f.count, use, f.cause, differ
    )


def read_findings(checker: Handle) -> list[Finding]:
    found = (lib.rf_checker_finding(checker, index) for index in itertools.count())
    return [_finding(finding[0]) for finding in itertools.takewhile(bool, found)]


@dataclass
class Session:
    device: Device
    findings: list[Finding] = field(default_factory=list)  # once it has ended


def _trace_line(site: Any, event: bytes | None) -> str:
    line = f"    {text(event)}" if event else f"{text(site.file)}:{site.line}: {text(site.source).strip()}"
    return line if site.file else f"{line}    ; {text(site.instruction)}"


def _history_line(event: Any) -> str:
    where = f"primitive {event.primitive}, instance {event.instance}, layer {event.layer}, sample {event.sample}"
    return f"{where}: {text(event.message)}"


def _history_into(lines: list[str], pixel: Sequence[int], desc: c.rf_checker_desc) -> None:
    if len(pixel) != 2:
        raise Error(f"history takes a pixel as (x, y), not {pixel}")
    desc.history_pixel = tuple(u32(number, "a pixel's place") for number in pixel)
    desc.history = c.HISTORY(lambda _, event: lines.append(_history_line(event[0])))


def _trace_into(lines: list[str], thread: int | Sequence[int], stage: str, desc: c.rf_checker_desc) -> None:
    ids = list(thread) if isinstance(thread, Sequence) else [thread]
    if not 1 <= len(ids) <= 3:
        raise Error(f"trace takes a thread's id of one to three numbers, not {thread}")
    desc.trace_thread = tuple(u32(number, "a thread's id") for number in ids)
    desc.trace = c.TRACE(lambda _, site, event: lines.append(_trace_line(site[0], event)))
    stages = tuple(map(text, itertools.takewhile(bool, map(lib.rf_stage_name, itertools.count()))))
    desc.trace_stage = choice(stage, stages, "trace_stage")
    if stage == "pixel":
        _history_into(lines, desc.trace_thread[:2], desc)


def _read_file(path: str | os.PathLike[str]) -> Any:
    data = Path(path).read_bytes()
    return pointer(c.rf_checker_file(c_text(os.fspath(path)), data, len(data)))


def _write_baseline(checker: Handle, path: Path) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(call_for_blob(lib.rf_checker_baseline, checker))
    draft.replace(path)


@contextlib.contextmanager
def checked(
    device: Device | None,
    wave_size: int,
    *,
    non_finite: bool = False,
    max_steps: int = 0,
    trace: int | Sequence[int] | None = None,
    trace_stage: str = "pixel",
    history: Sequence[int] | None = None,
    suppressions: str | os.PathLike[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    update_baseline: bool = False,
) -> Iterator[Session]:
    """Checks what the block runs on the session's device, and then raises CheckError if there are errors."""
    if not isinstance(device, Device | None):
        raise Error(f'the checker takes a Device("ref") or a Coverage as its device, not {device!r}')
    session, traced = Session(device or Device("ref")), list[str]()
    desc = c.rf_checker_desc(
        one_wave_size=bool(wave_size), non_finite=non_finite, max_steps=u32(max_steps, "max_steps")
    )
    desc.one_precision = bool(session.device._min_precision)
    if suppressions:
        desc.suppressions = _read_file(suppressions)
    if update_baseline and not baseline:
        raise Error("update_baseline needs a baseline's path")
    if baseline and (not update_baseline or os.path.exists(baseline)):  # so no other kind of file is overwritten
        desc.baseline = _read_file(baseline)
    if trace is not None:
        _trace_into(traced, trace, trace_stage, desc)
    if history is not None:
        _history_into(traced, history, desc)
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
                if finding.kind != "unused-suppression":
                    error.add_note(str(finding))
            raise
        finally:
            for line in traced:
                print(line)
        if baseline and update_baseline:
            _write_baseline(checker, Path(baseline).resolve())
        else:
            session.findings[:0] = read_findings(checker)
    if any(finding.is_error for finding in session.findings):
        raise CheckError(session.findings)
    if trace is not None and not traced:
        raise Error(f"trace={trace}: there is no such thread, or it does nothing")
