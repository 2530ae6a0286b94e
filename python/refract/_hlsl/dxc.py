"""Has the library run DXC."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, Array, byref, c_char_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _structs as c
from .._library import LIBRARY_PATH, Error, Unsupported, blob_bytes, call, lib, text

Name = str | os.PathLike[str]


def _word(word: Name) -> bytes:
    encoded = os.fsencode(word)
    if b"\0" in encoded:
        raise ValueError(f"an argument of DXC cannot hold a zero byte, as {word!r} does")
    return encoded


def _words(words: Sequence[Name]) -> "Array[c_char_p]":
    return (c_char_p * len(words))(*map(_word, words))


def _header_folders() -> list[Path]:
    """Where <refract/debug.hlsli> is: beside the library, in the package or where that was built or installed."""
    folders = (Path(LIBRARY_PATH).absolute().parent / name for name in ("include", "../include", "../../include"))
    return [folder for folder in folders if (folder / "refract/debug.hlsli").is_file()][:1]


@contextlib.contextmanager
def explained() -> Iterator[Any]:
    """Gives the place for DXC's messages, and adds those to an Error."""
    messages = POINTER(c.rf_blob)()
    try:
        yield byref(messages)
    except Unsupported as error:
        if not str(error).endswith("$DXC"):
            raise
        raise Unsupported(f"{error} or dxc=", error.status) from None
    except Error as error:
        printed = text(blob_bytes(messages)) if error.status == "malformed" else ""
        raise Error(f"{error}\n{printed}".strip(), error.status) from None
    finally:  # Ctrl-C is raised only once the call has returned
        lib.rf_blob_destroy(messages)


@dataclass(frozen=True)
class Source:
    """A file, or text that has a file's name, and the options to compile it with."""

    path: Path
    text: str | None
    profile: str | None
    defines: Mapping[str, object]
    include: Sequence[Name]
    dxc: Name | None
    dxc_args: Sequence[str]
    cache: bool

    def __post_init__(self) -> None:
        if self.text is None:
            self.path.stat()  # a missing file is an OSError, as for DXIL
        elif "\0" in self.text:
            raise Error(f"{self.path}: HLSL cannot hold a zero byte")

    def describe(self, entry: str | None = None, optimise: bool = True) -> c.rf_hlsl_desc:
        macros = [f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in self.defines.items()]
        folders = [*self.include, *_header_folders()]
        arguments = self.dxc_args if optimise else ["-Od", *self.dxc_args]
        desc = c.rf_hlsl_desc(
            path=_word(self.path),
            source=None if self.text is None else self.text.encode(),
            profile=_word(self.profile) if self.profile else None,
            entry=_word(entry) if entry else None,
            dxc=_word(self.dxc) if self.dxc else None,
            debug_info=True,
            no_cache=not self.cache,
        )
        desc.defines, desc.define_count = _words(macros), len(macros)
        desc.folders, desc.folder_count = _words(folders), len(folders)
        desc.arguments, desc.argument_count = _words(arguments), len(arguments)
        return desc


def run_dxc(function: Any, desc: c.rf_hlsl_desc, *arguments: object) -> bytes:
    """Calls rf_hlsl_compile or its like."""
    dxil = POINTER(c.rf_blob)()
    try:
        with explained() as messages:
            call(function, byref(desc), *arguments, byref(dxil), messages)
        return blob_bytes(dxil)
    finally:
        lib.rf_blob_destroy(dxil)
