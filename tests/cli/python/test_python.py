"""The Python package."""

import ctypes
import gc
import multiprocessing
import re
import shutil
import subprocess
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import COMMAND, ROOT, TESTS, need_device, need_dxc, run
from package import DEVICES, kernel, rf

PASSES = TESTS / "shaders/pipeline_passes.dxil"


@pytest.fixture(scope="module")
def passes():
    return rf.load(PASSES)


@pytest.fixture(params=DEVICES)
def device(request):
    need_device(request.param)
    return request.param


def texels(passes, entry, count, bindings, device="ref"):
    out = np.zeros((count, 4), "f4")
    passes.dispatch(count if entry == "load_typed" else 1, bindings | {"Texels": out}, entry=entry, device=device)
    return out.tolist()


@pytest.fixture
def dxc(tmp_path, monkeypatch):
    """A stand-in that logs its arguments, and answers with the .dxil beside the source."""
    path = tmp_path / "stand-in dxc"
    path.write_text(
        '#!/bin/bash\nprintf "%s\\n" "$@" > "$0.log"\nsource=${*: -1}\nexec cp -- "${source%.hlsl}.dxil" "${@: -2:1}"\n'
    )
    path.chmod(0o755)
    monkeypatch.setenv("DXC", str(path))
    return path


def test_the_structs_match_the_headers():
    lines = ["#include <refract/refract.h>"]
    for name, struct in vars(rf._structs).items():
        for field, c_type in struct._fields_ if name.startswith("rf_") else ():
            lines.append(f'_Static_assert(offsetof({name}, {field}) == {getattr(struct, field).offset}, "");')
            lines.append(f'_Static_assert(sizeof((({name} *)0)->{field}) == {ctypes.sizeof(c_type)}, "");')
    for name in "rf_member_info", "rf_bit_field_info", "rf_scalars_info", "rf_instance", "rf_hit_group":  # in arrays
        lines.append(f'_Static_assert(sizeof({name}) == {ctypes.sizeof(getattr(rf._structs, name))}, "");')
    assert len(lines) > 100
    command = ["cc", "-fsyntax-only", "-I", ROOT / "include", "-x", "c", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def test_reflection():
    shader = rf.load(ROOT / "examples/saxpy/saxpy.dxil")
    assert shader.entries == [rf.Entry("main", "compute", (64, 1, 1))]
    by_name = {binding.name: binding for binding in shader.bindings}
    assert (by_name["Y"].kind, by_name["Y"].register_class, by_name["Y"].stride) == ("structured_buffer", "u", 4)
    assert [(m.name, m.offset, m.dtype) for m in by_name["Params"].members] == [("A", 0, "f4"), ("Count", 4, "u4")]


def test_translation_and_ir_text(passes, tmp_path):
    passes.validate()
    assert "twice" in passes.disassemble()
    assert passes.translate("spirv", entry="twice")[:4] == b"\x03\x02\x23\x07"
    assert b".target sm_80" in passes.translate("ptx", entry="twice", arch="sm_80")
    (tmp_path / "twice.rfir").write_bytes(passes.translate("ir", entry="twice"))
    numbers = np.array([4], "u4")
    rf.load(tmp_path / "twice.rfir").dispatch(1, {"u0": numbers})
    assert numbers == 8


def test_buffers_by_name_and_register(passes, device):
    numbers = np.arange(8, dtype="u4")
    passes.dispatch(8, {"Numbers": numbers, "add": 10}, entry="plus", device=device)
    passes.dispatch(4, {"u0": numbers[::2], "b0, space0": np.array([100], "u4")}, entry="plus", device=device)
    assert numbers.tolist() == [110, 11, 112, 13, 114, 15, 116, 17]


@pytest.mark.parametrize("name", ["cpu", "ref"])
def test_the_host_sees_and_changes_the_array_while_the_shader_runs(passes, name):
    numbers = np.zeros(2, "u4")
    options = dict(entry="spin", device=rf.Device(name), timeout=60)
    thread = threading.Thread(target=passes.dispatch, args=(1, {"Numbers": numbers}), kwargs=options)
    thread.start()
    while thread.is_alive() and numbers[1] == 0:
        thread.join(0.001)
    assert thread.is_alive()
    numbers[0] = 1
    thread.join()


def test_timeout(passes):
    with pytest.raises(rf.Error) as caught:
        passes.dispatch(1, {"Numbers": np.zeros(2, "u4")}, entry="spin", timeout=0.02)
    assert caught.value.status == "cancelled"


@pytest.mark.parametrize("timeout", [-0.0001, float("nan"), float("inf")])
def test_a_timeout_that_is_no_time(passes, timeout):
    with pytest.raises(rf.Error, match="a timeout is a number of seconds"):
        passes.dispatch(1, {"Numbers": None}, entry="twice", timeout=timeout)


def test_a_device_in_the_child_of_a_fork(passes, device):
    opened, fork = rf.Device(device, threads=2), multiprocessing.get_context("fork")
    results = fork.Queue()

    def twice(on):
        numbers = np.arange(256, dtype="u4")
        try:
            passes.dispatch(256, {"Numbers": numbers}, entry="twice", device=on)
        except rf.Error as error:
            return str(error)
        return int(numbers.sum())

    assert twice(opened) == twice(device) == 255 * 256
    child = fork.Process(target=lambda: results.put((twice(opened), twice(device))), daemon=True)
    child.start()
    inherited, by_name = results.get(timeout=120)
    child.join()
    assert "opened before a fork" in inherited if device == "vulkan" else inherited == 255 * 256
    assert by_name == 255 * 256


def test_a_resource_stays_on_the_device(passes, device):
    opened, numbers = rf.Device(device), np.array([[1, 2], [3, 4]], "u4")
    resource = opened.upload(numbers)
    for _ in range(2):
        passes.dispatch(4, {"Numbers": resource}, entry="twice", device=opened)
    assert resource.read().tolist() == (4 * numbers).tolist() == [[4, 8], [12, 16]]


def test_counter(passes, device):
    kept, count = np.zeros(4, "u4"), np.zeros(1, "u4")
    bindings = {"Numbers": np.arange(6, dtype="u4"), "Kept": rf.Buffer(kept, counter=count)}
    passes.dispatch(6, bindings, entry="keep_odd", device=device)
    assert count == 3 and sorted(kept[:3]) == [1, 3, 5]


def test_formats_follow_the_arrays(passes, device):
    source, target = np.arange(24, dtype="u1").reshape(2, 3, 4) * 10, np.zeros((2, 3, 4), "f2")
    passes.dispatch((3, 2), {"Flat": source, "Target": target}, entry="copy", device=device)
    np.testing.assert_allclose(target, source / 255, atol=1e-3)
    assert texels(passes, "load_typed", 1, {"Typed": np.array([[32767, -32767]], "i2")}, device) == [[1, -1, 0, 1]]
    packed = rf.Buffer(np.array([1023 << 10], "u4"), format="R10G10B10A2_UNORM")
    assert texels(passes, "load_typed", 1, {"Typed": packed}, device) == [[0, 1, 0, 0]]


def test_dimensions(passes):
    shapes = {"Volume": (2, 3, 4), "Cube": (6, 1, 1), "Lines": (3, 2), "Multi": (1, 2, 4)}
    arrays = {name: np.arange(np.prod(shape), dtype="f4").reshape(shape) for name, shape in shapes.items()}
    assert texels(passes, "dimensions", 1, arrays | {"Sampler": rf.Sampler("point")}) == [[13, 3, 5, 5]]


@pytest.mark.parametrize(
    ("sampler", "where", "red"),
    [
        (rf.Sampler(), (0.5, 0.5, 0), 1.5),
        (rf.Sampler(), (0.5, 0.5, 0.5), 4.75),
        (rf.Sampler(reduction="max"), (0.5, 0.5, 0), 3),
        (rf.Sampler("point", "wrap"), (1.25, 0.75, 0), 2),
        (rf.Sampler("point", "border", border=(1, 1, 1, 1)), (1.25, 0.75, 0), 1),
    ],
)
def test_samplers_and_mips(passes, sampler, where, red):
    mips = rf.Texture(np.array([0, 1, 2, 3, 8], "f4"), shape=(2, 2), mips=2)
    assert texels(passes, "sample_flat", 1, {"Flat": mips, "Sampler": sampler, "where": where})[0][0] == red


def test_members(passes):
    lamps = [{"power": 1}, {"direction": [7, 8, 9], "power": -3}]
    params = {"rows": [[1, 2, 3], [4, 5, 6]], "columns": np.arange(6).reshape(2, 3), "lamps": lamps}
    got = texels(passes, "members", 3, {"Params": params, "flag": True, "scalars": [0, 0.5]})
    assert got == [[4, 5, 6, 1], [3, 4, 5, 0.5], [7, 8, 9, -3]]


def test_arrays_heaps_and_typed_constants(device):
    out, written = np.zeros(7, "f4"), np.zeros(1, "u4")
    bindings = {
        "Out": out,
        "Parts": [np.array([1], "f4"), None],
        "Parts[2]": np.array([3], "f4").tobytes(),
        "Config": {"small": [0, 0.25], "wide": 1.5, "big": -(2**42)},
        "ResourceDescriptorHeap[2]": rf.Texture(np.array([[2, 4]], "f4")),
        "ResourceDescriptorHeap[5]": written,
        "SamplerDescriptorHeap[1]": rf.Sampler(),
    }
    rf.load(TESTS / "shaders/python_bindings.dxil").dispatch(1, bindings, device=device)
    assert out.tolist() == [1, 0, 3, 3, 0.25, 1.5, -4] and written == 7


@pytest.mark.parametrize(
    ("key", "message"), [("t6", r"'Parts\[2\]' \(t6"), ("SamplerDescriptorHeap[1]", r"SamplerDescriptorHeap\[1\]")]
)
def test_an_element_is_null_only_if_it_is_none(device, key, message):
    shader, out = rf.load(TESTS / "shaders/python_bindings.dxil"), np.ones(7, "f4")
    slots = ["ResourceDescriptorHeap[2]", "ResourceDescriptorHeap[5]", "SamplerDescriptorHeap[1]"]
    bindings = dict.fromkeys(["t4", "t5", "t6", "Config", *slots]) | {"Out": out}
    shader.dispatch(1, bindings, device=device)
    assert not out.any()
    del bindings[key]
    with pytest.raises(rf.Error, match=f"{message}.*nothing bound"):
        shader.dispatch(1, bindings, device=device)


@pytest.mark.parametrize(
    ("bindings", "message"),
    [
        ({"Nunbers": None}, "did you mean 'Numbers'"),
        ({"Numbers\0x": None}, "no such resource"),
        ({"u9": None}, "no such register"),
        ({"Numbers": np.zeros(4)}, "the array is float64, but the shader reads uint32"),
        ({"Numbers": bytes(4)}, "read-only"),
        ({"Numbers": [1, 2]}, "room for 1"),
        ({"Numbers": 1}, "takes an array"),
        ({"Numbers": np.zeros(1, ">u4")}, "byte order"),
        ({"Flat": np.zeros((2, 2, 4))}, "no format has 4 channels of float64"),
        ({"Flat": np.zeros((2, 2, 5), "f4")}, "no format has 5 channels"),
        ({"Flat": np.zeros(4, "f4")}, r"has the shape \(height, width"),
        ({"Flat": rf.Texture(np.zeros((2, 2), "f4"), mips=2)}, "needs 20 bytes, but the array has 16"),
        ({"Flat": rf.Texture(np.zeros((2, 2), "f4"), format="R33")}, "no format R33"),
        ({"Sampler": rf.Sampler("cubic")}, "one of point, linear"),
        ({"add": -1}, "does not fit add"),
        ({"add": 0.5}, "cannot hold 0.5"),
        ({"where": [1, 2]}, r"has the shape \(3,\)"),
        ({"rows": np.zeros((3, 2))}, r"has the shape \(2, 3\), not \(3, 2\)"),
        ({"lamps": [{"powr": 1}]}, r"did you mean 'lamps\[0\].power'"),
        ({}, "Numbers"),
        ({"Numbers": rf.Texture(np.zeros((1, 1), "u4"))}, "is a texture_2d, but the shader takes it for a structured"),
        ({"Numbers": rf.Buffer(np.zeros(1, "u4"), format="R32_UINT")}, "is a typed_buffer"),
        ({"Numbers": None, "u0": None}, "u0, space0 is given twice: 'Numbers' binds it too"),
        ({"Params": bytes(4), "add": 1}, "b0, space0 is given twice"),
        ({"Params": {"add": 1}, "add": 1}, "add is given twice"),
    ],
)
def test_bad_bindings(passes, bindings, message):
    with pytest.raises(rf.Error, match=message):
        passes.dispatch(1, bindings, entry="twice", device="ref")


def test_dispatches_share_no_constants():
    shader = rf.load(TESTS / "shaders/python_bindings.dxil")
    unread = {"Parts": [None] * 3, "SamplerDescriptorHeap[1]": rf.Sampler()}
    unread |= {f"ResourceDescriptorHeap[{slot}]": None for slot in (2, 5)}

    def seen(config):
        out = np.zeros(7, "f4")
        shader.dispatch(1, unread | {"Out": out, "Config": config}, device=rf.Device("ref"))
        return out[4:6].tolist()

    assert seen({"small": [1, 2], "wide": 3}) == [2, 3]
    with pytest.raises(rf.Error, match="no member 'narrow'"):
        seen({"small": [1, 2], "narrow": 3})
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(seen, [{"wide": n} for n in range(40)])) == [[0, n] for n in range(40)]


def test_bad_calls(passes):
    with pytest.raises(rf.Error, match="^junk") as caught:
        rf.Shader(b"DXBC", "junk")
    assert caught.value.status == "malformed"
    for groups in -1, 2**32, (1, 1, 1, 1):
        with pytest.raises(rf.Error, match="group count"):
            passes.dispatch(groups, {}, entry="twice")
    with pytest.raises(rf.Error, match="there is no device 'gpu'"):
        rf.Device("gpu")
    with pytest.raises(rf.Error, match="device"):
        passes.dispatch(1, {"Numbers": rf.Device("ref").upload(np.zeros(1, "u4"))}, entry="twice")


def test_findings(passes):
    with pytest.raises(rf.CheckError, match=r"\[data-race\]") as caught:
        passes.check((1, 2), {"Numbers": np.ones(1, "u4")}, entry="twice")
    finding = caught.value.findings[0]
    assert finding.resource == "Numbers" and {side.thread for side in finding.sides} == {(0, 0, 0), (0, 1, 0)}
    numbers = np.ones(2, "u4")
    notes = passes.check(3, {"Numbers": numbers}, entry="twice")
    assert {(note.kind, note.is_error) for note in notes} == {("out-of-bounds", False)} and numbers.tolist() == [2, 2]


def test_objects_are_freed_in_any_order():
    shader, device, numbers = rf.load(PASSES), rf.Device("cpu"), np.ones(1, "u4")
    resource = device.upload(numbers)
    shader.dispatch(1, {"Numbers": resource}, entry="twice", device=device)
    shader.dispatch(1, {"Numbers": numbers}, entry="twice", device=device)
    handle, array = weakref.ref(device._handle), weakref.ref(numbers)
    del device, numbers
    gc.collect()
    assert resource.read() == 2
    del resource
    assert handle() is None and array() is None


def test_dxc_gets_its_arguments_as_they_are(dxc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "-a b; $(touch hacked)"
    (tmp_path / f"{name}.hlsl").touch()
    with pytest.raises(rf.Error, match="(?s)DXC could not compile it.*No such file"):
        rf.load(f"{name}.hlsl")
    shutil.copy(PASSES, f"{name}.dxil")
    rf.load(f"{name}.hlsl", entry="twice", defines={"A": "1 + 1", "B": True}, include=["x y"], dxc_args=["-Od"])
    arguments = dxc.with_suffix(".log").read_text().splitlines()
    header = str(COMMAND.parent / "include")
    assert arguments[4:-3] == ["-E", "twice", "-D", "A=1 + 1", "-D", "B=1", "-I", "x y", "-I", header, "-Od"]
    assert arguments[-1] == f"./{name}.hlsl" and not (tmp_path / "hacked").exists()
    with pytest.raises(rf.Unsupported, match="HLSL needs DXC"):
        rf.load(f"{name}.hlsl", dxc=tmp_path / "absent")


def test_the_manual_s_examples(dxc, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/embedding/python.md").read_text(), re.M | re.S)
    assert len(blocks[0].splitlines()) <= 10
    names = {}
    for block in blocks:
        exec(block, names)
    names["test_blur"]()


def test_the_readme_s_test(monkeypatch):
    need_dxc()
    monkeypatch.chdir(ROOT)
    (block,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    names = {}
    exec(block, names)
    names["test_blend"]()


def test_precompiled_kernels_are_those_of_the_command(tmp_path):
    saxpy = ROOT / "examples/saxpy/saxpy.dxil"
    device = rf.Device("cuda", arch="sm_90", compile_only=True)
    x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
    rf.load(saxpy).dispatch(1, {"X": x, "Y": y, "A": 2.0, "Count": 64}, device=device)
    kernels = device.save_kernels()
    assert not y.any() and kernels.count(b".target sm_90") == 2

    (tmp_path / "saxpy.yaml").write_text(run("init", saxpy).stdout)
    run("precompile", tmp_path / "saxpy.yaml", saxpy, "--device", "cuda", "--arch", "sm_90", "-o", tmp_path / "kernels")
    general = kernels[: kernels.index(b"RFKERNEL", 1)]
    assert (tmp_path / "kernels").read_bytes().startswith(general)
    with pytest.raises(rf.Error, match="only cuda and hip"):
        rf.Device("ref", kernels=kernels)
    with pytest.raises(rf.Error, match="compile_only"):
        rf.Device("ref").save_kernels()


@pytest.mark.parametrize("name", [*DEVICES, "hip-model"])
def test_a_compute_shader_has_no_helper_lanes(name):
    need_device(name)
    body = "%helper = is_helper\n%word = select %helper, 1, 2\n%out = handle @out, 0\nbuf_store %out, _, 0, %word"
    out = np.zeros(1, np.uint32)
    kernel("binding @out class=uav kind=raw_buffer", body).dispatch(1, {"u0": out}, device=name)
    assert out[0] == 2
