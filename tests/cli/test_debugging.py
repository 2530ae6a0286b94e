"""refract diff, and the printf and assert of refract/debug.hlsli."""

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
