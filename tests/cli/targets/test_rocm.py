"""Against AMD's own libraries, which need no GPU for this: comgr, through which HIP reads a code object, and HIP."""

import ctypes
import os
import re
import subprocess
import sys
from ctypes import CFUNCTYPE, byref, c_char_p, c_size_t, c_uint64, c_void_p
from pathlib import Path

import pytest
from conftest import ROOT, TESTS, run

ROCM = next((path for path in [ROOT / ".tools/lib", Path("/opt/rocm/lib")] if (path / "libamdhip64.so").exists()), None)
EXECUTABLE, SYMBOL_SIZE, SYMBOL_VALUE = 8, 3, 5
READ = CFUNCTYPE(c_uint64, c_uint64, c_void_p, c_uint64, c_void_p)
PRINT = CFUNCTYPE(None, c_char_p, c_void_p)
ANNOTATE = CFUNCTYPE(None, c_uint64, c_void_p)


@pytest.fixture(scope="module", autouse=True)
def need_rocm():
    if not ROCM:
        required = os.environ.get("REFRACT_REQUIRE_TOOLS") == "1" and os.uname().machine == "x86_64"
        (pytest.fail if required else pytest.skip)("there is no HIP runtime")


class CodeObject:
    def __init__(self, path):
        self.comgr, self.path, self.bytes = ctypes.CDLL(ROCM / "libamd_comgr.so"), path, path.read_bytes()
        self.data = self.make("create_data", EXECUTABLE)
        self.call("set_data", self.data, c_size_t(len(self.bytes)), self.bytes)
        self.isa = self.text("get_data_isa_name", self.data)

    def call(self, name, *args):
        assert getattr(self.comgr, f"amd_comgr_{name}")(*args) == 0, (name, args)

    def make(self, name, *args):
        result = c_uint64()
        self.call(name, *args, byref(result))
        return result

    def text(self, name, handle):
        size, room = c_size_t(200), ctypes.create_string_buffer(200)
        self.call(name, handle, byref(size), None)
        self.call(name, handle, byref(size), room)
        return room.value.decode()

    def metadata(self, *keys):
        node = self.make("get_data_metadata", self.data)
        for key in keys:
            if isinstance(key, int):
                node = self.make("index_list_metadata", node, c_size_t(key))
            else:
                node = self.make("metadata_lookup", node, key.encode())
        return self.text("get_metadata_string", node)

    def symbol(self, name):
        symbol = self.make("symbol_lookup", self.data, name.encode())
        return [self.make("symbol_get_info", symbol, what).value for what in (SYMBOL_VALUE, SYMBOL_SIZE)]

    def disassemble(self, name):
        sections = subprocess.run(["llvm-readelf-22", "-S", self.path], capture_output=True, text=True, check=True)
        address, offset = (int(n, 16) for n in re.search(r"\.text +PROGBITS +(\w+) (\w+)", sections.stdout).groups())
        lines = []

        def read(start, to, size, _):
            piece = self.bytes[start - address + offset :][:size]
            ctypes.memmove(to, piece, len(piece))
            return len(piece)

        callbacks = READ(read), PRINT(lambda line, _: lines.append(line.decode().strip())), ANNOTATE(lambda *_: None)
        info = self.make("create_disassembly_info", self.isa.encode(), *callbacks)
        start, size = self.symbol(name)
        at = start
        while at < start + size:
            at += self.make("disassemble_instruction", info, c_uint64(at), None).value
        return lines


@pytest.mark.parametrize(
    ("chip", "wave"),
    [("gfx900", 64), ("gfx90a", 64), ("gfx942", 64), ("gfx1030", 32), ("gfx1100", 64), ("gfx1201", 32)],
)
def test_comgr_reads_a_code_object(tmp_path, chip, wave):
    path, shader = tmp_path / "kernel.hsaco", ROOT / "bench/shaders/warp_sample/shader.dxil"
    run("compile", "-t", "amdgcn", "--arch", chip, "--wave-size", wave, shader, "-o", path)
    source = shader.with_suffix(".hlsl").read_text()
    x, y, z = map(int, re.search(r"numthreads\((\d+), *(\d+), *(\d+)\)", source).groups())
    bindings = len(re.findall(r"register\(", source))
    code = CodeObject(path)
    assert code.isa == code.metadata("amdhsa.target") == f"amdgcn-amd-amdhsa--{chip}"
    assert [code.metadata("amdhsa.version", i) for i in (0, 1)] == ["1", "2"]  # of a version 5 code object
    want = {
        (".symbol",): "rf_main.kd",
        (".wavefront_size",): wave,
        (".max_flat_workgroup_size",): x * y * z,
        (".args", 0, ".value_kind"): "global_buffer",
        (".args", 1, ".value_kind"): "by_value",
        (".args", 1, ".offset"): 8,
        (".args", 1, ".size"): 136 * bindings,
    }
    assert {key: code.metadata("amdhsa.kernels", 0, *key) for key in want} == {key: str(want[key]) for key in want}
    assert code.symbol("rf_main.kd")[1] == 64
    lines = code.disassemble("rf_main")
    assert "s_endpgm" in lines
    assert any(line.startswith("image_sample") for line in lines) == (chip not in ("gfx90a", "gfx942"))


def test_comgr_finds_that_a_recursive_kernel_needs_a_stack(tmp_path):
    run("compile", "-t", "amdgcn", TESTS / "cases/rays/rays_recursion/shader.dxil", "-o", tmp_path / "rays.hsaco")
    assert CodeObject(tmp_path / "rays.hsaco").metadata("amdhsa.kernels", 0, ".uses_dynamic_stack") in ("1", "true")


def test_the_runtime_has_every_function_that_we_call():
    names = re.findall(r"^HIP_FUNCTION\((\w+),", (ROOT / "src/devices/hip/runtime.def").read_text(), re.M)
    script = "import ctypes, sys; hip = ctypes.CDLL(sys.argv[1]); [getattr(hip, 'hip' + n) for n in sys.argv[2:]]"
    assert "ModuleLaunchKernel" in names
    subprocess.run([sys.executable, "-c", script, ROCM / "libamdhip64.so", "GetErrorString", *names], check=True)


@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="there may be a GPU")
def test_the_runtime_reports_that_it_has_no_gpu():
    """It brings an LLVM of its own into the process, beside which ours must still load."""
    env = os.environ | {"LD_LIBRARY_PATH": str(ROCM)}
    lines = dict(line.split(maxsplit=1) for line in run("devices", env=env).stdout.splitlines())
    assert re.search(r"the HIP runtime has no GPU: .+ \(HIP error 10[01]\)", lines["hip"])
    assert not lines["hip-model"].startswith("not available")
