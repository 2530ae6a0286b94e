"""Writes a program as files for the command: HLSL, and a pipeline file that expects the results of its tree."""

import json

import numpy as np

from . import resources
from .evaluate import evaluate
from .hlsl import DXC_ARGUMENTS, write_hlsl
from .tree import TEXTURES


def buffer(name, memory, contents):
    entry = {"Name": name}
    if memory.has_format:
        entry["Format"], dtype = resources.format_name(memory), resources.scalar_dtypes(memory)[0]
    else:
        dtype = np.dtype("u2" if len(contents) % 4 or memory.element.bits == 16 else "u4")
        entry["Format"] = f"Hex{8 * dtype.itemsize}"
    if memory.kind == "StructuredBuffer":
        entry["Stride"] = sum(scalar.itemsize for scalar in resources.scalar_dtypes(memory))
    if memory.kind in TEXTURES:
        axes = ["Width", "Height", "ArraySlices" if memory.kind == "Texture2DArray" else "Depth"]
        entry["OutputProps"] = dict(zip(axes, memory.shape, strict=False))
    return entry | {"Data": np.frombuffer(contents, dtype).tolist()}


def pipeline(program, trial):
    expected = evaluate(program, trial.wave_size)
    buffers, samplers, bound, results = [], [], [], []
    for memory, (_, number) in resources.registers(program).items():
        name, binding = memory.name, {"DirectXBinding": {"Register": number, "Space": 0}}
        contents = resources.to_bytes(memory, resources.first_contents(program.seed, memory))
        buffers.append(buffer(name, memory, contents))
        bound.append({"Name": name, "Kind": "RW" * memory.writable + memory.kind} | binding)
        if memory.sampler:
            filter, mode = (word.title() for word in memory.sampler)
            samplers.append({"Name": f"{name}Sampler", "MinFilter": filter, "MagFilter": filter, "Address": mode})
            bound.append({"Name": f"{name}Sampler", "Kind": "Sampler"} | binding)
        if memory.writable:
            buffers.append(buffer(f"{name}Expected", memory, expected[name]))
            results.append({"Result": name, "Rule": "BufferExact", "Actual": name, "Expected": f"{name}Expected"})
    return {
        "Shaders": [{"Stage": "Compute", "Entry": "main"}],
        "DxcArgs": ["-T", trial.profile, *DXC_ARGUMENTS, trial.level],
        "DispatchParameters": {"DispatchGroupCount": program.groups},
        "Buffers": buffers,
        "Samplers": samplers,
        "DescriptorSets": [{"Resources": bound}],
        "Results": results,
    }


def to_yaml(file):
    """A line for each item of a list of maps."""
    lines = []
    for key, value in file.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            lines += [f"{key}:", *(f"  - {json.dumps(item)}" for item in value)]
        else:
            lines.append(f"{key}: {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def write_reproducer(folder, program, trial, note=""):
    arch = f" --arch {trial.arch}" if trial.arch else ""
    heading = [
        f"dxc -T {trial.profile} {' '.join(DXC_ARGUMENTS)} {trial.level} -Fo shader.dxil shader.hlsl",
        f"refract run --quiet --device {trial.device}{arch} --wave-size {trial.wave_size} pipeline.yaml shader.hlsl",
        *note.splitlines(),
    ]
    files = {
        "shader.hlsl": "".join(f"// {line}\n" for line in heading) + write_hlsl(program),
        "pipeline.yaml": to_yaml(pipeline(program, trial)),
    }
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
