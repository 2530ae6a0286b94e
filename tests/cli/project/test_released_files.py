"""Opens and runs what each release wrote, in tests/released. Expected values follow from the shaders in its inputs/."""

import platform
import re
import shutil
import subprocess

import numpy as np
import pytest
import yaml
from conftest import COMMAND, ROOT, TESTS, need_device, run

INPUTS = TESTS / "released/inputs"
RELEASES = sorted(path.parent for path in TESTS.glob("released/*/facts.txt"))
DEVICES = ["ref", "cpu"]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def each_file(pattern):
    paths = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.parent.name}-{path.name}")


# ---- IR text ----


@each_release
def test_every_spelling_is_read_and_printed_again(release):
    """A line may gain words. The old ones keep their order, which is that of what they mean."""
    old = (release / "spellings.rfir").read_text().splitlines()
    new = run("compile", "-t", "ir", "-g", release / "spellings.rfir").stdout.splitlines()
    for old_line, new_line in zip(filter(None, old), filter(None, new), strict=True):
        words = old_line.split()
        assert [word for word in new_line.split() if word in words] == words


@pytest.mark.parametrize("device", DEVICES)
@each_file("cases/*.rfir")
def test_ir_text_gives_the_expected_results(path, device):
    run("run", "--quiet", "--device", device, path.with_suffix(".yaml"), path)


# ---- Pipeline files ----


def without_results(text, names):
    """A printed file holds the results already, so a run that did nothing would pass."""
    for name in names:
        data = rf"(- Name: +{re.escape(name)}\n(?:    .*\n)*?    Data: +)(\[[^]]*\])"
        text, count = re.subn(data, lambda found: found[1] + re.sub(r"[^][,\s]+", "0", found[2]), text)
        assert count == 1
    return text


@pytest.mark.parametrize("device", DEVICES)
@each_file("cases/*.printed.yaml")
def test_a_printed_case_runs_again(refract, tmp_path, path, device):
    text = path.read_text()
    actual = {result["Actual"] for result in yaml.safe_load(text)["Results"]}
    (tmp_path / "again.yaml").write_text(without_results(text, actual))
    refract(
        "run", "--quiet", "--device", device, "again.yaml", path.with_name(path.name.replace("printed.yaml", "rfir"))
    )


def compute_target():
    picture = np.zeros((8, 8, 4), np.float32)
    picture[:2, :4] = [[(x & 1, y, 0, 1) for x in range(4)] for y in range(2)]
    return picture


CENTRES = np.float32([(x + 0.5, y + 0.5, 0.25, 1) for y in range(16) for x in range(16)])
# The devices, the shaders, and what each buffer must hold after a run on zeros.
PIPELINES = {
    "compute": (DEVICES, ["kernel.dxil"], {"Out": 100 * np.arange(8, dtype=np.uint32), "Target": compute_target()}),
    "rays": (DEVICES, ["rays.dxil"], {"Out": np.float32([2, -1] + 62 * [0])}),
    "pixel": (DEVICES, ["draw.pixel.dxil"], {"Pipeline.target": CENTRES}),
    "draw": (["vulkan"], ["draw.vertex.dxil", "draw.pixel.dxil"], {"Pipeline.target": CENTRES}),
}


@pytest.mark.parametrize("form", ["init", "printed"])
@pytest.mark.parametrize("name, device", [(name, device) for name in PIPELINES for device in PIPELINES[name][0]])
@each_release
def test_a_pipeline_file_runs(refract, tmp_path, release, name, device, form):
    need_device(device)
    _, shaders, expected = PIPELINES[name]
    text = (release / f"pipelines/{name}.{form}.yaml").read_text()
    (tmp_path / "old.yaml").write_text(without_results(text, expected) if form == "printed" else text)
    saving = [word for buffer in expected for word in ("-r", buffer, "-o", f"{buffer}.bin")]
    refract("run", "--device", device, "old.yaml", *(INPUTS / shader for shader in shaders), *saving)
    for buffer, values in expected.items():
        np.testing.assert_array_equal(np.fromfile(tmp_path / f"{buffer}.bin", values.dtype), values.ravel())


@each_release
def test_a_printed_counter_goes_on_counting(release):
    done = run("run", "--device", "ref", release / "pipelines/compute.printed.yaml", INPUTS / "kernel.dxil")
    buffers = {buffer["Name"]: buffer for buffer in yaml.safe_load(done.stdout)["Buffers"]}
    assert buffers["Out"]["Counter"] == 2 * 8


COPY = """
Shaders: [{Stage: Compute, Entry: copy}]
DispatchParameters: {DispatchGroupCount: [8, 8, 1]}
Buffers:
  - {Name: Saved, File: PICTURE}
  - {Name: Copy, Format: Float32, Channels: 4, OutputProps: {Width: 8, Height: 8}}
DescriptorSets:
  - Resources:
      - {Name: Saved, Kind: Texture2D, DirectXBinding: {Register: 0, Space: 0}}
      - {Name: Copy, Kind: RWTexture2D, DirectXBinding: {Register: 3, Space: 0}}
"""


@each_file("pipelines/target.*")
def test_a_saved_picture_is_read(refract, tmp_path, path):
    shutil.copy(path, tmp_path)
    (tmp_path / "copy.yaml").write_text(COPY.replace("PICTURE", path.name))
    shader = TESTS / "shaders/pipeline_passes.dxil"
    refract("run", "--device", "ref", "copy.yaml", shader, "-r", "Copy", "-o", "copy.bin")
    np.testing.assert_array_equal(np.fromfile(tmp_path / "copy.bin", np.float32), compute_target().ravel())


# ---- Compiled objects ----

# Follows the released abi.md and cpu.md. Two groups run as two parts, and it writes all that they wrote.
PROGRAM = r"""
#include <refract/refract.h>
#include <stdio.h>

#include "kernel.h"

static uint32_t lists[2][16], out[16], counter = 5;
static float target[2][8][4];
static const float mips[4 + 2] = {9, 9, 9, 9, 1, 3};

#ifdef WITH_LIBRARY
static uint64_t picture_address(void)
{
    rf_device *device;
    rf_resource *picture;
    const rf_resource_desc *desc = RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT,
                                           .width = 4, .mips = 2, .data = mips);
    if (rf_device_open(RF_DESC(rf_device_desc, .name = "cpu"), &device, NULL) ||
        rf_resource_create(device, desc, &picture, NULL))
        exit(1);
    return rf_resource_address(picture);
}
#else
#define picture_address() (uintptr_t)mips
#endif

int main(void)
{
    for (uint32_t i = 0; i < 16; i++) {
        lists[0][i] = 1000 * i;
        lists[1][i] = i;
    }
    struct { float scale; uint32_t add, padding[2]; } params = {0.5f, 7};
    rf_view_descriptor b0[2] = {rf_buffer_descriptor(&params, sizeof params)};
    rf_view_descriptor t0[2] = {{.address = picture_address(), .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT,
        .width = 4, .height = 1, .depth = 1, .layers = 1, .mips = 2, .samples = 1, .layer_bytes = sizeof mips,
        .mip_offset = {0, 16}}};
    rf_view_descriptor t1[3] = {rf_buffer_descriptor(lists[0], 64), rf_buffer_descriptor(lists[1], 64)};
    rf_view_descriptor u0[2] = {rf_buffer_descriptor(out, sizeof out)};
    u0[0].counter = (uintptr_t)&counter;
    rf_view_descriptor u1[2] = {rf_texture_descriptor(target, RF_FORMAT_R32G32B32A32_FLOAT, 8, 2)};
    rf_sampler_descriptor s0[2] = {{.present = 1, .min_filter = RF_FILTER_LINEAR, .mag_filter = RF_FILTER_LINEAR,
        .address = {RF_ADDRESS_BORDER, RF_ADDRESS_CLAMP}, .max_lod = 8, .border = {11}}};
    kernel_arguments arguments = {.groups = {2, 1, 1}, .t0 = {t0, 1}, .t1 = {t1, 2}, .u0 = {u0, 1}, .u1 = {u1, 1},
                                  .b0 = {b0, 1}, .s0 = {s0, 1}};
    if (kernel_dispatch(&arguments, 0, 2) || kernel_dispatch(&arguments, 1, 2))
        return 1;
    fwrite(out, sizeof out, 1, stdout);
    fwrite(&counter, sizeof counter, 1, stdout);
    fwrite(target, sizeof target, 1, stdout);
}
"""


def check_program(folder, kernel_folder, *flags):
    (folder / "main.c").write_text(PROGRAM)
    includes = ["-I", ROOT / "include", "-I", kernel_folder]
    sources = ["main.c", kernel_folder / "kernel.o"]
    subprocess.run(["cc", "-Wall", "-Werror", *includes, *sources, *flags, "-lm"], cwd=folder, check=True)
    written = subprocess.run([folder / "a.out"], check=True, stdout=subprocess.PIPE).stdout
    *out, counter = np.frombuffer(written, np.uint32, 17)
    passed = [i if i & 1 else 1000 * i for i in range(16)]
    assert out == [passed[i ^ 7] + 7 + 100 * (i % 8) for i in range(16)]
    assert counter == 5 + 16
    samples = np.interp(np.arange(8) / 4, [-0.25, 0.25, 0.75, 1.25], [11, 1, 3, 11])  # mip 1, between borders
    target = [(x & 1, y, 0.5 * samples[x], 1) for y in range(2) for x in range(8)]
    np.testing.assert_array_equal(np.frombuffer(written, np.float32, offset=17 * 4), np.ravel(target))


only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the released objects are for x86-64")


@only_x86
@each_release
def test_an_object_links_and_runs(tmp_path, release):
    check_program(tmp_path, release)


@only_x86
@each_release
def test_an_object_takes_todays_descriptors_and_memory(refract, tmp_path, release):
    """The first generated header that a program includes defines the descriptors for all of its objects."""
    refract("compile", "-t", "cpu", ROOT / "examples/saxpy/saxpy.dxil")
    library = ["-DWITH_LIBRARY", COMMAND.parent / "librefract.so", f"-Wl,-rpath,{COMMAND.parent}"]
    check_program(tmp_path, release, "-include", "saxpy.h", *library)


def test_the_same_program_runs_todays_object(refract, tmp_path):
    refract("compile", "-t", "cpu", INPUTS / "kernel.dxil")
    check_program(tmp_path, tmp_path)
