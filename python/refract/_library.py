"""Loads the C library, turns its statuses into exceptions, and destroys its objects in order."""

import ctypes
import operator
import os
import weakref
from ctypes import POINTER, byref, c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from . import _structs as c

_STATUSES = ["ok", "malformed", "argument", "unsupported", "limit", "memory", "device", "shader", "cancelled"]
_P, _U32 = c_void_p, c_uint32

# The result and parameters of each function. One that returns a status also takes an rf_error, last.
_STATUS = object()
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "rf_version": (c_char_p,),
    "rf_blob_destroy": (None, _P),
    "rf_format_find": (POINTER(c.rf_format_info), c_char_p),
    "rf_format_describe": (POINTER(c.rf_format_info), _U32),
    "rf_stage_name": (c_char_p, _U32),
    "rf_kind_describe": (POINTER(c.rf_kind_info), _U32),
    "rf_kind_name": (c_char_p, _U32),
    "rf_type_name": (c_char_p, _U32),
    "rf_shader_load": (_STATUS, _P, c_size_t, c_char_p, _P),
    "rf_shader_destroy": (None, _P),
    "rf_shader_try_reflect": (_STATUS, _P, _P),
    "rf_shader_verify": (_STATUS, _P),
    "rf_shader_validate": (_STATUS, _P),
    "rf_shader_disassemble": (_STATUS, _P, _P),
    "rf_compile": (_STATUS, _P, _P, _P),
    "rf_hlsl_compile": (_STATUS, _P, _P, _P),
    "rf_hlsl_find_overloads": (_STATUS, _P, c_char_p, _P, _P),
    "rf_hlsl_overloads_destroy": (None, _P),
    "rf_hlsl_overload": (POINTER(c.rf_hlsl_function), _P, _U32),
    "rf_hlsl_compile_call": (_STATUS, _P, _P, _U32, _U32, _P, _P),
    "rf_device_kind": (c_char_p, _U32),
    "rf_device_open": (_STATUS, _P, _P),
    "rf_device_close": (None, _P),
    "rf_device_describe": (POINTER(c.rf_device_info), _P),
    "rf_device_save_kernels": (_STATUS, _P, _P),
    "rf_device_cancel": (None, _P),
    "rf_resource_measure": (_STATUS, _P, _P),
    "rf_resource_create": (_STATUS, _P, _P, _P),
    "rf_resource_destroy": (None, _P),
    "rf_resource_write": (_STATUS, _P, c_uint64, _P, c_size_t),
    "rf_resource_read": (_STATUS, _P, c_uint64, _P, c_size_t),
    "rf_bindings_create": (_STATUS, _P, _P),
    "rf_bindings_destroy": (None, _P),
    "rf_bind": (_STATUS, _P, _U32, _U32, _U32, _P),
    "rf_bind_sampler": (_STATUS, _P, _U32, _U32, _P),
    "rf_bind_constants": (_STATUS, _P, _U32, _U32, _P, c_size_t),
    "rf_binder_create": (_STATUS, _P, _P),
    "rf_binder_destroy": (None, _P),
    "rf_binder_clear": (None, _P),
    "rf_binder_find": (_STATUS, _P, c_char_p, _U32, _P),
    "rf_binder_claim": (_STATUS, _P, c_char_p, _P, _P),
    "rf_constants_find": (c.rf_constant, _P, c_char_p),
    "rf_constants_set": (_STATUS, _P, c_char_p, c.rf_numbers),
    "rf_constants_bytes": (_P, _P, _P),
    "rf_member_offset": (c_uint64, _P, _U32, _U32, _U32),
    "rf_array_check": (_STATUS, _P, _P),
    "rf_pipeline_create": (_STATUS, _P, _P, _P),
    "rf_pipeline_destroy": (None, _P),
    "rf_dispatch": (_STATUS, _P, _P),
    "rf_graphics_pipeline_create": (_STATUS, _P, _P, _P),
    "rf_draw": (_STATUS, _P, _P),
    "rf_clear": (_STATUS, _P),
    "rf_resolve": (_STATUS, _P),
    "rf_blas_create": (_STATUS, _P, _P, _P),
    "rf_tlas_create": (_STATUS, _P, _P, _P),
    "rf_ray_pipeline_create": (_STATUS, _P, _P, _P),
    "rf_dispatch_rays": (_STATUS, _P, _P),
    "rf_graph_create": (_STATUS, _P, _P, _P),
    "rf_graph_destroy": (None, _P),
    "rf_graph_record_size": (_U32, _P),
    "rf_dispatch_graph": (_STATUS, _P, _P),
    "rf_dds_decode": (_STATUS, _P, c_size_t, c_char_p, _P),
    "rf_dds_destroy": (None, _P),
    "rf_dds_encode": (_STATUS, _P, _P),
    "rf_feedback_measure": (_STATUS, _P, _P, _P),
    "rf_feedback_decode": (_STATUS, _P, c_uint32, _P, c_size_t, _P),
    "rf_binding_is_log": (c_bool, _P),
    "rf_log_buffer_create": (_STATUS, _P, _P),
    "rf_log_buffer_bind": (_STATUS, _P, _P),
    "rf_log_read": (_STATUS, _P, _P),
    "rf_log_destroy": (None, _P),
    "rf_checker_baseline": (_STATUS, _P, _P),
    "rf_coverage_create": (_STATUS, _P, _P),
    "rf_coverage_destroy": (None, _P),
    "rf_coverage_line": (POINTER(c.rf_covered_line), _P, _U32),
    "rf_coverage_save": (_STATUS, _P, c_char_p),
    "rf_checker_create": (_STATUS, _P, _P, _P),
    "rf_checker_destroy": (None, _P),
    "rf_checker_finding": (POINTER(c.rf_finding), _P, _U32),
    "rf_finding_name": (c_char_p, _U32),
}


class Error(Exception):
    """A failure of the library or of DXC. `status` is an rf_status without its prefix, such as "malformed"."""

    def __init__(self, message: str, status: str = "argument") -> None:
        super().__init__(message)
        self.status = status

    def about(self, key: str, remark: str = "") -> "Error":
        return type(self)(f"binding '{key}'{remark}: {self}", self.status)


class Unsupported(Error):
    """Valid, but not possible here: a missing device or DXC, or an op that the target lacks."""


LIBRARY_PATH = os.environ.get("REFRACT_LIBRARY") or str(Path(__file__).with_name("librefract.so"))


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(LIBRARY_PATH)
    for name, (result, *parameters) in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype = ctypes.c_int if result is _STATUS else result
        function.argtypes = [*parameters, _P] if result is _STATUS else parameters
    return library


lib = _load()


def text(c_string: bytes | None) -> str:
    return (c_string or b"").decode(errors="replace")


def c_text(string: str | None) -> bytes | None:
    return None if string is None else os.fsencode(string)


def c_name(name: str) -> bytes:
    """A name to look up, which a zero must not cut short into another."""
    return name.encode(errors="replace").replace(b"\0", b"\\0")


def u32(value: int, what: str) -> int:
    """Checks a number on its way into C, where ctypes would let it wrap."""
    if not 0 <= operator.index(value) < 2**32:
        raise Error(f"{what} must be from 0 to {2**32 - 1}, not {value}")
    return operator.index(value)


def choice(value: str | None, options: tuple[str | None, ...], what: str) -> int:
    """The number of an enumeration's value, given all of them in order."""
    if value not in options:
        raise Error(f"{what} must be one of {', '.join(filter(None, options))}, not {value!r}")
    return options.index(value)


def call(function: Any, *arguments: object) -> None:
    error = c.rf_error()
    if number := function(*arguments, byref(error)):
        status = _STATUSES[number] if number < len(_STATUSES) else str(number)
        raise (Unsupported if status == "unsupported" else Error)(text(error.message), status)


def blob_bytes(blob: Any) -> bytes:
    """Its bytes, or none for NULL."""
    return ctypes.string_at(blob[0].data, blob[0].size) if blob else b""


def call_for_blob(function: Any, *arguments: object) -> bytes:
    blob = POINTER(c.rf_blob)()
    try:
        call(function, *arguments, byref(blob))
        return blob_bytes(blob)
    finally:
        lib.rf_blob_destroy(blob)


class Handle:
    """An object of the library. Its arguments and `needs` live until it has been destroyed, as `with` does."""

    def __init__(self, create: Any, destroy: Any, *arguments: object, needs: object = None) -> None:
        self._as_parameter_ = self.pointer = c_void_p()
        call(create, *arguments, byref(self.pointer))
        self._finalizer = weakref.finalize(self, self._destroy, destroy, self.pointer, (arguments, needs))
        self._finalizer.atexit = False  # another thread may still be using it

    def __enter__(self) -> "Handle":
        return self

    def __exit__(self, *_: object) -> None:
        self._finalizer()

    def view(self, pointer_type: Any) -> Any:
        """For an object whose struct is public."""
        return ctypes.cast(self.pointer, pointer_type)

    @staticmethod
    def _destroy(destroy: Any, pointer: c_void_p, _kept: object) -> None:
        destroy(pointer)


def version() -> str:
    """The C library's, as "major.minor.patch"."""
    return text(lib.rf_version())
