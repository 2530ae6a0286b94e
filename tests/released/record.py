"""Records a release in a new folder beside this script: record.py NAME SOURCE, where SOURCE/build is its build."""

import shutil
import sys
import tempfile
from pathlib import Path

from facts import INPUTS, facts
from headers import output

# Cases that need no root signature, which IR text lacks.
CASES = [
    "compute/atomics_32",
    "compute/barriers_and_votes_sm68",
    "compute/buffer_counters",
    "compute/float_conversions",
    "compute/flow_switch",
    "compute/min_precision_layout",
    "compute/quad_derivatives_2d",
    "compute/resource_heap_sm66",
    "compute/wave_break_blocks",
    "rays/rays_hit_shaders",
    "rays/rays_procedural",
    "rays/rays_query_array",
    "rays/rays_recursion",
    "texture/get_dimensions",
    "texture/sample_compare",
    "texture/sample_grad",
]
PRINTED_CASES = ["barriers_and_votes_sm68", "rays_hit_shaders", "rays_procedural"]
PIPELINES = {
    "compute": ("ref", ["kernel.dxil"]),
    "rays": ("ref", ["rays.dxil"]),
    "pixel": ("ref", ["draw.pixel.dxil"]),
    "draw": ("vulkan", ["draw.vertex.dxil", "draw.pixel.dxil"]),
}
README = """\
# Release {name}

`record.py` made this folder with the build of {name}. Nothing in it is ever edited. The shaders are in `../inputs`.

| Files | Made by |
|---|---|
| `facts.txt` | `facts.py`, from the headers, the library, the command and the Python package |
| `spellings.rfir` | `refract compile -t ir -g` |
| `kernel.o`, `kernel.h` | `refract compile -t cpu --arch generic`, on x86-64 |
| `pipelines/*.init.yaml` | `refract init` |
| `pipelines/*.printed.yaml` | `refract run` of those |
| `pipelines/target.png`, `target.dds` | `refract run -r Target -o` of `compute.init.yaml` |
| `cases/*.yaml` | copied from the release's `tests/cases`, with the expected results |
| `cases/*.rfir` | `refract compile -t ir -g` of those cases' shaders |
| `cases/*.printed.yaml` | `refract run` of some of them |
"""


def record_cases(command, source, folder):
    folder.mkdir()
    for case in (source / "tests/cases" / name for name in CASES):
        pipeline = shutil.copy(case / "pipeline.yaml", folder / f"{case.name}.yaml")
        shader = folder / f"{case.name}.rfir"
        output(command, "compile", "-t", "ir", "-g", "shader.dxil", "-o", shader, cwd=case)
        printed = output(command, "run", "--device", "ref", pipeline, shader)
        if case.name in PRINTED_CASES:
            (folder / f"{case.name}.printed.yaml").write_text(printed)


def record_pipelines(command, folder):
    folder.mkdir()
    for name, (device, shaders) in PIPELINES.items():
        pipeline = folder / f"{name}.init.yaml"
        output(command, "init", *shaders, "-o", pipeline, cwd=INPUTS)
        printed = output(command, "run", "--device", device, pipeline, *shaders, cwd=INPUTS)
        (folder / f"{name}.printed.yaml").write_text(printed)
    for picture in "target.png", "target.dds":
        saving = ["-r", "Target", "-o", picture]
        output(command, "run", "--device", "ref", "compute.init.yaml", INPUTS / "kernel.dxil", *saving, cwd=folder)


def record(name, source, folder):
    command = source / "build/refract"
    (folder / "README.md").write_text(README.format(name=name))
    (folder / ".clang-format").write_text("DisableFormat: true\n")
    (folder / "facts.txt").write_text("".join(f"{fact}\n" for fact in facts(source, source / "build")))
    output(command, "compile", "-t", "ir", "-g", "spellings.rfir", "-o", folder / "spellings.rfir", cwd=INPUTS)
    output(command, "compile", "-t", "cpu", "--arch", "generic", "kernel.dxil", "-o", folder, cwd=INPUTS)
    record_cases(command, source, folder / "cases")
    record_pipelines(command, folder / "pipelines")


def main(name, source):
    target = INPUTS.parent / name
    if target.exists():
        sys.exit(f"{target} exists, and a release is recorded once")
    with tempfile.TemporaryDirectory() as scratch:  # so that a failure leaves no half of a release
        folder = Path(scratch, name)
        folder.mkdir()
        record(name, Path(source).resolve(), folder)
        shutil.move(folder, target)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
