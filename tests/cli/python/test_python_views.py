"""Views, mips, DDS files, indirect dispatches, printf and the trace, from Python."""

import struct
import threading

import numpy as np
import pytest
from conftest import TESTS, need_device
from package import DEVICES, rf

PASSES = rf.load(TESTS / "shaders/pipeline_passes.dxil")
PRINTER = rf.load(TESTS / "shaders/debug_print.dxil")


@pytest.fixture(params=DEVICES)
def device(request):
    need_device(request.param)
    return rf.Device(request.param, cache=False)


def pyramid(layers=3):
    rng = np.random.default_rng(2)
    levels = [rng.random((layers, h, w, 4), "f4") for h, w in [(4, 10), (2, 5), (1, 2)]]
    return levels, rf.Texture.from_mips(levels, kind="texture_2d_array")


def test_mips_lie_as_in_a_dds_file(tmp_path):
    levels, texture = pyramid()
    want = b"".join(level[layer].tobytes() for layer in range(3) for level in levels)
    assert texture.array.tobytes() == want == texture.to_dds()[148:]
    assert struct.unpack_from("5I", texture.to_dds(), 12)[:2] == (4, 10)
    (tmp_path / "t.dds").write_bytes(texture.to_dds())
    read = rf.Texture.from_dds(tmp_path / "t.dds")
    assert (read.kind, read.format, read.mips) == ("texture_2d_array", "R32G32B32A32_FLOAT", 3)
    assert (read.mip(1).view("f4") == levels[1]).all()
    with pytest.raises(rf.Error, match=r"mip 1 must be \(2, 5, 4\)"):
        rf.Texture.from_mips([levels[0][0], levels[2][0]])
    with pytest.raises(rf.Error, match="no mip 3"):
        texture.mip(3)


def test_one_mip_of_a_slice_is_copied_into_another(device):
    levels, texture = pyramid()
    source = rf.View(texture, first_mip=1, mips=1, first_layer=2, layers=1)
    target = rf.View(texture, first_mip=0, mips=1, first_layer=1, layers=1)
    PASSES.dispatch((5, 2), {"Flat": source, "Target": target}, entry="copy", device=device)
    levels[0][1, :2, :5] = levels[1][2]
    assert all((texture.mip(i) == level).all() for i, level in enumerate(levels))


def test_views_of_what_is_uploaded(device):
    numbers = device.upload(np.zeros(12, "u4"))
    numbers.write(np.ones(24, "u4")[::2])
    with pytest.raises(rf.Error, match="holds .12,. of uint32, not .12,. of float64"):
        numbers.write(np.ones(12))
    PASSES.dispatch(8, {"Numbers": rf.View(numbers, offset=16, size=12)}, entry="twice", device=device)
    assert numbers.read().tolist() == [1] * 4 + [2] * 3 + [1] * 5
    levels, texture = pyramid()
    out = np.zeros((1, 2, 4), "f4")
    source = rf.View(device.upload(texture), first_mip=2, first_layer=1, layers=1)
    PASSES.dispatch(2, {"Flat": source, "Target": out}, entry="copy", device=device)
    assert (out == levels[2][1]).all()


def test_views_in_another_format(device):
    words, out = np.uint32([[0xFF0000FF, 0x00FF00FF]]), np.zeros((1, 2, 4), "f4")
    want = [[1, 0, 0, 1], [1, 0, 1, 0]]
    PASSES.dispatch(2, {"Flat": rf.View(words, format="R8G8B8A8_UNORM"), "Target": out}, entry="copy", device=device)
    assert out[0].tolist() == want
    typed = rf.View(np.uint32([0, 0, 0, 0, *words[0]]), format="R8G8B8A8_UNORM", offset=16)
    PASSES.dispatch(2, {"Typed": typed, "Texels": (out := np.zeros((2, 4), "f4"))}, entry="load_typed", device=device)
    assert out.tolist() == want


@pytest.mark.parametrize(
    ("bindings", "message"),
    [
        ({"Numbers": rf.View(np.zeros(4, "u4"), offset=8, size=12)}, "does not lie within the 16 bytes"),
        ({"Numbers": rf.View(np.zeros(4, "u4"), offset=-4)}, "does not lie within"),
        ({"Numbers": rf.View(np.zeros(4, "u4"), first_mip=1)}, "a view of a buffer has no first_mip"),
        ({"Flat": rf.View(np.zeros((4, 4), "f4"), offset=4)}, "a view of a texture has no offset"),
        ({"Flat": rf.View(np.zeros((4, 4), "f4"), first_mip=1)}, "binding 'Flat'.*mip"),
        ({"Flat": rf.View(np.zeros((4, 4), "f4"), format="R9")}, "no format R9"),
    ],
)
def test_bad_views(bindings, message):
    with pytest.raises(rf.Error, match=message):
        PASSES.dispatch(1, bindings, entry="twice")


def test_one_pass_plans_the_next(device):
    counts, numbers = device.upload(np.zeros(4, "u4")), np.ones(5, "u4")
    PASSES.dispatch(1, {"Arguments": counts, "add": 3}, entry="plan", device=device)
    PASSES.dispatch(rf.Indirect(counts, 4), {"Numbers": numbers}, entry="twice", device=device)
    PASSES.dispatch(rf.Indirect(np.uint32([1, 1, 1])), {"Numbers": numbers}, entry="twice", device=device)
    assert numbers.tolist() == [4, 2, 2, 1, 1]
    with pytest.raises(rf.Error, match="are uint32, not int64"):
        PASSES.dispatch(rf.Indirect(np.array([1, 1, 1])), {"Numbers": numbers}, entry="twice", device=device)


def test_the_counter_of_a_resource(device):
    kept = device.upload(rf.Buffer(np.zeros(8, "u4"), counter=np.uint32([1])))
    PASSES.dispatch(5, {"Numbers": np.uint32([1, 2, 3, 4, 5]), "Kept": kept}, entry="keep_odd", device=device)
    assert kept.read_counter() == 4


def test_tiles_without_memory_read_as_zero():
    tile = 65536 // 16
    typed = rf.Buffer(np.ones((2 * tile, 4), "f4"), mapped_tiles=1)
    out = np.full((tile + 2, 4), 7, "f4")
    PASSES.dispatch(len(out), {"Typed": typed, "Texels": out}, entry="load_typed")
    assert out[tile - 2 :, 0].tolist() == [1, 1, 0, 0]


def test_printf_and_assert(device, capsys):
    PRINTER.dispatch(1, {"limit": 8, "whole": -2, "real": 1.5}, device=device)
    assert capsys.readouterr().out.startswith("plain 100%\n8 -2  1.50|7   |fffffffe\n")
    with pytest.raises(rf.CheckError, match="assertion failed 3 times: id < limit") as caught:
        PRINTER.dispatch(1, {"limit": 5}, device=device)
    (finding,) = caught.value.findings
    assert (finding.kind, finding.count, finding.sides[0].line) == ("assertion", 3, 18)


def test_a_check_prints_once_and_reports_assertions(capsys):
    with pytest.raises(rf.CheckError) as caught:
        PRINTER.check(1, {"limit": 7})
    assert [finding.kind for finding in caught.value.findings] == ["assertion"]
    assert capsys.readouterr().out.count("plain") == 1


def test_the_trace(capsys):
    shader = rf.load(TESTS / "shaders/check/race_wrong_barrier.dxil")
    bindings = {"In": np.arange(256, dtype="u4"), "Scratch": np.zeros(256, "u4"), "Out": np.zeros(256, "u4")}
    with pytest.raises(rf.CheckError):
        shader.check(1, bindings, trace=(5, 0, 0))
    out = capsys.readouterr().out
    assert "race_wrong_barrier.hlsl:6: Scratch[id] = In[id] + 1;" in out and "\n    store Scratch[5] = 6\n" in out
    with pytest.raises(rf.Error, match="no such thread"):
        PASSES.check(1, {"Numbers": np.ones(1, "u4")}, entry="twice", trace=9)


def test_a_check_on_a_device_with_resources():
    device = rf.Device("ref")
    numbers = device.upload(np.ones(2, "u4"))
    for _ in range(2):
        assert PASSES.check(2, {"Numbers": numbers}, entry="twice", device=device) == []
    assert numbers.read().tolist() == [4, 4]
    with pytest.raises(rf.Error, match="needs the ref device"):
        PASSES.check(1, {}, entry="twice", device=rf.Device("cpu"))


def test_a_check_refuses_a_device_that_is_at_work():
    device, numbers = rf.Device("ref"), np.zeros(2, "u4")
    options = {"entry": "spin", "device": device, "timeout": 60}
    spinner = threading.Thread(target=PASSES.dispatch, args=(1, {"Numbers": numbers}), kwargs=options)
    spinner.start()
    while spinner.is_alive() and not numbers[1]:
        spinner.join(0.001)
    try:
        with pytest.raises(rf.Error, match="another thread is using"):
            PASSES.check(1, {"Numbers": np.ones(1, "u4")}, entry="twice", device=device)
    finally:
        numbers[0] = 1
        spinner.join()
