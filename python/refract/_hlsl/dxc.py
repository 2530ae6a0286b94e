"""Has the library run DXC."""

import os
from collections.abc import Mapping, Sequence
from ctypes import POINTER, Array, byref, c_char_p
from pathlib import Path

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


def compile_hlsl(
    path: Path,
    *,
    entry: str | None,
    profile: str | None,
    defines: Mapping[str, object],
    include: Sequence[Name],
    dxc: Name | None,
    dxc_args: Sequence[str],
) -> bytes:
    path.stat()  # a missing file is an OSError, as for DXIL
    macros = [f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in defines.items()]
    desc = c.rf_hlsl_desc(
        path=_word(path),
        profile=_word(profile) if profile else None,
        entry=_word(entry) if entry else None,
        dxc=_word(dxc) if dxc else None,
        debug_info=True,
    )
    desc.defines, desc.define_count = _words(macros), len(macros)
    folders = [*include, *_header_folders()]
    desc.folders, desc.folder_count = _words(folders), len(folders)
    desc.arguments, desc.argument_count = _words(dxc_args), len(dxc_args)
    dxil, messages = POINTER(c.rf_blob)(), POINTER(c.rf_blob)()
    try:
        call(lib.rf_hlsl_compile, byref(desc), byref(dxil), byref(messages))
        return blob_bytes(dxil)
    except Unsupported as error:  # it ends with how to name DXC
        raise Unsupported(f"{error} or dxc=", error.status) from None
    except Error as error:
        raise Error(f"{error}\n{text(blob_bytes(messages))}".strip(), error.status) from None
    finally:  # Ctrl-C is raised only once the call has returned
        lib.rf_blob_destroy(messages)
        lib.rf_blob_destroy(dxil)
