"""refract diff, and the printf and assert of refract/debug.hlsli."""

import json

import numpy as np
import pytest
from conftest import TESTS, need_device
from PIL import Image
from pipelines import PASSES, TWICE, bind, execute, pipeline, sets, uints

PRINTER = TESTS / "shaders/debug_print.dxil"


def printing(folder, *flags, limit=8, chatter=0, groups=1, **options):
    members = {"limit": limit, "whole": -3, "real": 2.5, "chatter": chatter}
    file = {
        "Shaders": [{"Stage": "Compute", "Entry": "main"}],
        "DispatchParameters": {"DispatchGroupCount": [groups, 1, 1]},
        "Buffers": [{"Name": "Params", "Members": members}],
        "DescriptorSets": sets(bind("Params")),
    }
    return execute(folder, file, "--quiet", *flags, shader=PRINTER, **options)


@pytest.mark.parametrize("device", ["ref", "cpu", "vulkan"])
def test_printf_and_assert(tmp_path, device):
    need_device(device)
    done = printing(tmp_path, "--device", device, "--repeat", 2, limit=5, status=1)
    assert done.stdout.splitlines() == [
        "plain 100%",
        "5 -3  2.50|7   |fffffffd",
        "(2.5, 1, -2) (-3, 3) 1",
        f"2.5 {-3 << 32} 40200000 2.5 0.5 %d",
    ]
    assert done.stderr.endswith("\ndebug_print.hlsl:18: assertion failed 3 times: id < limit\n")


def test_every_thread_prints(tmp_path):
    lines = printing(tmp_path, limit=80, chatter=1, groups=10).stdout.splitlines()
    assert sorted(int(line) for line in lines if line.isdigit()) == list(range(80))


def test_a_full_log_says_so(tmp_path):
    done = printing(tmp_path, limit=19999, chatter=1, groups=2500, status=1)
    assert "only the first 16384 of 20005 messages were kept; 1 assertions failed" in done.stderr


def test_check_fails_on_an_assertion(refract, tmp_path):
    printing(tmp_path)
    assert refract("check", "p.yaml", PRINTER).stdout.splitlines()[-1].startswith("0 errors")
    printing(tmp_path, limit=5, status=1)
    text = refract("check", "p.yaml", PRINTER, status=1).stdout
    assert "debug_print.hlsl:18: error: assertion failed 3 times: id < limit [assertion]\n" in text
    (run,) = json.loads(refract("check", "p.yaml", PRINTER, "--sarif", status=1).stdout)["runs"]
    assert run["tool"]["driver"]["rules"][run["results"][-1]["ruleIndex"]]["id"] == "assertion"


def test_check_fails_on_an_assertion_that_the_log_has_no_room_for(refract, tmp_path):
    printing(tmp_path, limit=16999, chatter=1, groups=2125, status=1)
    assert "after the printf log was full" in refract("check", "p.yaml", PRINTER, "--wave-size", 8, status=1).stdout


def test_diff_compares_each_buffer_that_is_named(tmp_path):
    file = pipeline("lanes", {"Numbers": uints(0), "Other": uints(0)})
    flags = "--wave-size 4 --wave-size 64 -r Numbers -r Other".split()
    lines = execute(tmp_path, file, *flags, command="diff", status=1).stdout.splitlines()
    assert (lines[0], lines[-1]) == ("Numbers: 1 of 1 elements differ, by up to 60", "Other: the same")


def test_diff_compares_bytes_that_make_no_whole_number(tmp_path):
    file = pipeline("lanes", {"Numbers": {"Format": "UInt64", "FillSize": 4}})
    done = execute(tmp_path, file, "--wave-size", 4, "--wave-size", 64, command="diff", status=1)
    assert "element 0: 0x4 and 0x40" in done.stdout


def test_diff_of_equal_runs(tmp_path):
    assert execute(tmp_path, TWICE, PASSES, command="diff").stdout == "Numbers: the same\n"


def test_diff_of_two_wave_sizes(tmp_path):
    file = pipeline("lanes", {"Numbers": uints(0, 0)})
    done = execute(tmp_path, file, "--wave-size", 4, "--wave-size", 64, command="diff", status=1)
    assert done.stdout == "Numbers: 1 of 2 elements differ, by up to 60\n  element 0: 4 and 64, apart by 60\n"


def test_diff_shows_elements_and_a_picture(refract, tmp_path):
    """The second shader is the first with a glow threshold two floats higher."""
    source = TESTS.parent / "examples/image_chain/passes.dxil"
    text = refract("compile", "-t", "ir", source, "--entry", "bright").stdout
    assert "0.5" in text
    (tmp_path / "b.rfir").write_text(text.replace("0.5", "0.50000012"))
    shape = {"Format": "Float32", "OutputProps": {"Width": 2, "Height": 2}}
    file = {
        "Shaders": [{"Stage": "Compute", "Entry": "bright"}],
        "Buffers": [{"Name": "Flat", "Data": [0, 0, 1, 0]} | shape, {"Name": "Target"} | shape],
        "DescriptorSets": sets(bind("Flat"), bind("Target", DirectXBinding={"Register": 0})),
    }
    done = execute(tmp_path, file, "b.rfir", "-o", "d.png", command="diff", shader=source, status=1)
    assert done.stdout == (
        "Target: 1 of 4 elements differ, by up to 4 ULP\n"
        "  element 2 (x 0, y 1, channel 0): 0.5 (0x3f000000) and 0.499999881 (0x3efffffc), apart by 4 ULP\n"
    )
    assert np.asarray(Image.open(tmp_path / "d.png"))[..., 0].tolist() == [[0, 0], [255, 0]]
    execute(tmp_path, file, "b.rfir", "--ulp", 4, command="diff", shader=source)
