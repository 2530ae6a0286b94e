"""The checker's findings, copied out of the C library."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._library import Handle, lib, text


@dataclass(frozen=True)
class Side:
    """One party to a finding."""

    action: str  # such as "write"
    thread: tuple[int, ...]  # SV_DispatchThreadID
    group: tuple[int, ...]
    file: str = ""  # without debug info, the shader's name; "" where no instruction is to blame
    line: int = 0  # 0 without debug info
    source: str = ""  # the text of that line, or else the instruction

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.action} by thread {self.thread}" + (f" at {place}: {self.source}" if place else "")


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
        return "\n  ".join([title, *map(str, self.sides), self.advice])


class CheckError(AssertionError):
    """The checker found errors. `findings` has them, and the notes."""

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
    return Side(*who, text(site.file or site.shader), site.line, text(site.source or site.instruction).strip())


def _finding(f: Any) -> Finding:
    kind, sides = text(lib.rf_finding_name(f.kind)), tuple(_side(side[0]) for side in (f.side, f.other) if side)
    message, advice, resource, element = map(text, (f.message, f.advice, f.resource, f.element))
    return Finding(kind, f.is_error, message, advice, resource, element, sides, f.wave_size, f.count)


def read_findings(checker: Handle) -> list[Finding]:
    pointers = (lib.rf_checker_finding(checker, index) for index in itertools.count())
    return [_finding(pointer[0]) for pointer in itertools.takewhile(bool, pointers)]
