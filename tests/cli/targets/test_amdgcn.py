"""compile -t amdgcn: code objects, refusals and --stats, checked with LLVM's own tools.

A third of the shaders are compiled, each for one chip and wave size; the choice changes from commit to commit.
REFRACT_ALL_VARIANTS=1 compiles all of them for all.
"""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, TESTS, run

CHIPS = ["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
VARIANTS = [(chip, 64) for chip in CHIPS] + [(chip, 32) for chip in CHIPS[3:]]
SHADERS = [
    *sorted(TESTS.glob("cases/compute/*/shader.dxil")),
    *sorted(TESTS.glob("cases/texture/*/shader.dxil")),
    *sorted(TESTS.glob("cases/rays/*/shader.dxil")),
    *sorted(ROOT.glob("bench/shaders/*/shader.dxil")),
    *sorted(TESTS.glob("corpus/cs_*.dxil")),
    TESTS / "corpus/lib_path_tracer.dxil",
    TESTS / "corpus/lib_bindless_rays.dxil",
]
SAXPY, SAMPLE, SCAN = (ROOT / f"bench/shaders/{name}/shader.dxil" for name in ["saxpy", "warp_sample", "scan"])


def tool(name, *args):
    return subprocess.run([f"llvm-{name}-22", *args], capture_output=True, text=True, check=True).stdout


def instructions(path):
    """Those of the functions, without the padding between them."""
    symbols = re.findall(r"^(\w+) (\w+) [tT] ", tool("nm", "-S", path), re.M)
    spans = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in symbols]
    lines = re.findall(r"^\t(.*?)\s*// (\w+):", tool("objdump", "-dz", path), re.M)
    return [text for text, address in lines if any(int(address, 16) in span for span in spans)], sum(map(len, spans))


def rotation():
    head = subprocess.run(["git", "-C", ROOT, "rev-parse", "HEAD"], capture_output=True, text=True).stdout
    return int(head[:6] or "0", 16)


def test_code_objects(tmp_path):
    def check(job):
        number, (shader, (chip, wave)) = job
        output, where = tmp_path / f"{number}.hsaco", f"{shader} for {chip} at wave size {wave}"
        demand = re.search(r"\[WaveSize\((\d+)\)", shader.with_suffix(".hlsl").read_text())
        size = [] if demand else ["--wave-size", wave]
        done = run("compile", "-t", "amdgcn", "--arch", chip, *size, shader, "-o", output, status=None)
        if demand and (chip, int(demand[1])) not in VARIANTS:
            assert done.returncode == 3 and f"wave size {demand[1]} is needed" in done.stderr, where
            return
        assert (done.returncode, done.stderr) == (0, ""), where
        elf = tool("readelf", "--file-header", "--dyn-symbols", "--relocations", "--notes", output)
        assert re.search(rf"Type: +DYN.*Flags: .*{chip}", elf, re.S) and "no relocations" in elf, where
        assert re.search(r" rf_\w+\.kd$", elf, re.M) and not re.search(r"UND \w", elf), where
        assert re.search(rf"wavefront_size: {demand[1] if demand else wave}", elf), where
        code, _ = instructions(output)
        assert "s_endpgm" in code and not [text for text in code if re.search(r"^\.|unknown|nvalid|rror", text)], where

    if os.environ.get("REFRACT_ALL_VARIANTS") == "1":
        jobs = [(shader, variant) for shader in SHADERS for variant in VARIANTS]
    else:
        jobs = [
            (shader, VARIANTS[i // 3 % len(VARIANTS)]) for i, shader in enumerate(SHADERS, rotation()) if i % 3 == 0
        ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check, enumerate(jobs)))


@pytest.mark.parametrize(
    ("flags", "has_images"),
    [(["--arch", "gfx1030"], True), (["--linear-textures"], False), (["--arch", "gfx90a"], False)],
)
def test_assembly_says_how_textures_are_read(refract, tmp_path, flags, has_images):
    text = refract("compile", "-t", "amdgcn", "-S", *flags, SAMPLE).stdout
    assert ("image_sample" in text, "through image descriptors" in text) == (has_images, has_images)
    (tmp_path / "kernel.s").write_text(text)
    chip = re.search(r"amdhsa--(\w+)", text)[1]
    tool("mc", "-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-filetype=null", tmp_path / "kernel.s")


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["--arch", "gfx803", SAXPY], 2, "'gfx803' is unknown; the chips are gfx900, "),
        (["--stats", "--arch", "gfx900,", SAXPY], 2, "'' is unknown; --arch takes all, gfx900, "),
        (["--arch", "gfx942", "--wave-size", "32", SAXPY], 3, "the gfx942 device has only 64"),
        ([TESTS / "corpus/ps_forward_pbr.dxil"], 3, "not a pixel shader"),
        (["--stats", "-S", SAXPY], 2, "neither -o nor -S"),
        (["--json", SAXPY], 2, "--json needs --stats"),
    ],
)
def test_refusals(refract, tmp_path, args, status, message):
    assert message in refract("compile", "-t", "amdgcn", *args, status=status).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("linker", "status", "message"), [("./none", 3, "needs lld"), ("false", 1, "linker failed")])
def test_a_bad_linker_is_reported(refract, tmp_path, linker, status, message):
    done = refract("compile", "-t", "amdgcn", SAXPY, status=status, env=os.environ | {"REFRACT_LLD": linker})
    assert message in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("shader", "chip"), [(SCAN, "gfx900"), (SAMPLE, "gfx1201"), (TESTS / "corpus/cs_bytecode_vm.dxil", "gfx1100")]
)
def test_stats_describe_the_code_object(refract, tmp_path, shader, chip):
    output = tmp_path / "kernel.hsaco"
    refract("compile", "-t", "amdgcn", "--arch", chip, shader, "-o", output)
    [stats] = json.loads(refract("compile", "-t", "amdgcn", "--arch", chip, "--stats", "--json", shader).stdout)
    notes = dict(re.findall(r"\.(\w+): +(\d+)", tool("readelf", "--notes", output)))
    code, size = instructions(output)
    want = {
        "wave": int(notes["wavefront_size"]),
        "vgprs": int(notes["vgpr_count"]),
        "sgprs": int(notes["sgpr_count"]),
        "vgpr_spills": int(notes["vgpr_spill_count"]),
        "sgpr_spills": int(notes["sgpr_spill_count"]),
        "lds": int(notes["group_segment_fixed_size"]),
        "scratch": int(notes["private_segment_fixed_size"]),
    }
    for kind, start in {"valu": "v_", "ds": "ds_", "image": "image_", "smem": ("s_load", "s_buffer_load")}.items():
        want[kind] = sum(text.startswith(start) for text in code)
    padding = len(code) - stats["instructions"]  # the s_nops that align loops, which LLVM's size also leaves out
    assert 0 <= padding <= code.count("s_nop 0")
    want |= {"instructions": len(code) - padding, "code": size - 4 * padding}
    assert {key: stats[key] for key in want} == want
    assert 1 <= stats["occupancy"] <= 16


def test_stats_of_every_chip_are_one_table(refract):
    header, *rows = refract("compile", "-t", "amdgcn", "--stats", "--arch", "all", SAMPLE).stdout.splitlines()
    table = {row["arch"]: row for row in (dict(zip(header.split(), line.split()[-20:], strict=True)) for line in rows)}
    assert {len(line) for line in rows} == {len(header)} and set(CHIPS) < set(table)
    assert {chip for chip, row in table.items() if row["image"] == "0"} == {"gfx908", "gfx90a", "gfx942", "gfx950"}


def test_stats_of_a_ray_library_are_of_its_whole_pipeline(refract):
    done = refract("compile", "-t", "amdgcn", "--stats", "--json", TESTS / "cases/rays/rays_recursion/shader.dxil")
    [stats] = json.loads(done.stdout)
    assert stats["scratch"] > 0 and 1 <= stats["occupancy"] <= 16


def test_stats_go_on_after_a_failure(refract):
    fixed = TESTS / "cases/compute/wave_size_32/shader.dxil"
    done = refract("compile", "-t", "amdgcn", "--stats", "--json", "--arch", "gfx900,gfx1100", fixed, SAXPY, status=3)
    rows = [(row["file"], row["arch"]) for row in json.loads(done.stdout)]
    assert rows == [(str(fixed), "gfx1100"), (str(SAXPY), "gfx900"), (str(SAXPY), "gfx1100")]


def test_the_integrated_and_first_rdna_chips_are_known(refract):
    chips = [f"gfx{n}" for n in (902, 904, 909, "90c", *range(1010, 1014), *range(1033, 1037), 1103, 1152, 1153)]
    done = refract("compile", "-t", "amdgcn", "--stats", "--json", "--arch", ",".join(chips), SAMPLE)
    assert all(f'"{chip}"' in done.stdout for chip in chips)
