"""Compiles through DXC's shared library, which is loaded once; starting the command would cost more than a compile."""

import ctypes
import os
import shutil
import uuid
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p, c_wchar_p
from pathlib import Path

# From dxcapi.h: a class, two interfaces, and the places of methods in their tables.
COMPILER = uuid.UUID("73e22d93-e6ce-47f3-b5bf-f0664f39c1b0").bytes_le
ICOMPILER3 = uuid.UUID("228b4687-5a6a-4730-900c-9702b2203f54").bytes_le
IRESULT = uuid.UUID("58346cda-dde7-4497-9461-6f87af5e0659").bytes_le
RELEASE, COMPILE = 2, 3
GET_STATUS, GET_RESULT, GET_ERRORS = 3, 4, 5
GET_POINTER, GET_SIZE = 3, 4
UTF8 = 65001


class DxcError(Exception):
    pass


class Source(ctypes.Structure):
    _fields_ = [("text", c_char_p), ("size", c_size_t), ("encoding", c_uint32)]


def find_dxc():
    """The path of the command, or None."""
    return shutil.which(os.environ.get("DXC") or "dxc")


def invoke(this, slot, result, *args):
    table = ctypes.cast(this, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
    return ctypes.CFUNCTYPE(result)(table[slot])(this, *args)


def take_blob(result, slot):
    blob = c_void_p()
    invoke(result, slot, c_int32, byref(blob))
    if not blob:
        return b""
    contents = ctypes.string_at(invoke(blob, GET_POINTER, c_void_p), invoke(blob, GET_SIZE, c_size_t))
    invoke(blob, RELEASE, c_uint32)
    return contents


class Dxc:
    def __init__(self, command):
        # DXC's releases and builds have it there.
        library = ctypes.CDLL(str(Path(command).resolve().parent.parent / "lib/libdxcompiler.so"))
        self.compiler = c_void_p()
        if library.DxcCreateInstance(COMPILER, ICOMPILER3, byref(self.compiler)):
            raise DxcError("libdxcompiler.so has no IDxcCompiler3")

    def compile(self, text, arguments):
        data, result, status = text.encode(), c_void_p(), c_int32()
        source, array = Source(data, len(data), UTF8), (c_wchar_p * len(arguments))(*arguments)
        if invoke(self.compiler, COMPILE, c_int32, byref(source), array, len(array), None, IRESULT, byref(result)):
            raise DxcError("DXC gave no result")
        invoke(result, GET_STATUS, c_int32, byref(status))
        code, errors = take_blob(result, GET_RESULT), take_blob(result, GET_ERRORS)
        invoke(result, RELEASE, c_uint32)
        if status.value:
            raise DxcError(errors.decode(errors="replace").strip("\0\n") or f"status {status.value:#x}")
        return code
