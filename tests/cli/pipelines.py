"""Builds pipeline files for the passes of tests/shaders/pipeline_passes.hlsl, and runs them."""

import yaml
from conftest import TESTS, run

PASSES = TESTS / "shaders/pipeline_passes.dxil"
SLOTS = {
    "Numbers": ("RWStructuredBuffer", 0),
    "Kept": ("AppendStructuredBuffer", 1),
    "Texels": ("RWStructuredBuffer", 2),
    "Target": ("RWTexture2D", 3),
    "Arguments": ("RWByteAddressBuffer", 4),
    "Flat": ("Texture2D", 0),
    "Volume": ("Texture3D", 1),
    "Cube": ("TextureCube", 2),
    "Lines": ("Texture1DArray", 3),
    "Multi": ("Texture2DMS", 4),
    "Typed": ("Buffer", 5),
    "Sampler": ("Sampler", 0),
    "Params": ("ConstantBuffer", 0),
}

# Doubles four numbers. Tests of the reader edit this text.
TWICE = """\
Shaders:
  - Stage: Compute
    Entry: twice
DispatchParameters:
  DispatchGroupCount: [4, 1, 1]
Buffers:
  - Name: Numbers
    Format: UInt32
    Stride: 4
    Data: [1, 2, 3, 4]
  - Name: Want
    Format: UInt32
    Data: [2, 4, 6, 8]
Results:
  - Result: Doubled
    Rule: BufferExact
    Actual: Numbers
    Expected: Want
DescriptorSets:
  - Resources:
      - Name: Numbers
        Kind: RWStructuredBuffer
        DirectXBinding: {Register: 0, Space: 0}
"""


def bind(slot, name=None, **keys):
    kind, register = SLOTS[slot]
    return {"Name": name or slot, "Kind": kind, "DirectXBinding": {"Register": register, "Space": 0}} | keys


def sets(*resources):
    return [{"Resources": list(resources)}]


def pipeline(entry, buffers, groups=(1, 1, 1), **keys):
    """Binds each buffer, and the sampler, that is named as in the shader."""
    bound = [name for name in buffers if name in SLOTS] + ["Sampler"] * ("Samplers" in keys)
    entries = [entry] if isinstance(entry, str) else entry
    return {
        "Shaders": [{"Stage": "Compute", "Entry": name} for name in entries],
        "Buffers": [{"Name": name} | fields for name, fields in buffers.items()],
        "DescriptorSets": sets(*map(bind, bound)),
        **({} if "Dispatches" in keys else {"DispatchParameters": {"DispatchGroupCount": list(groups)}}),
    } | keys


def execute(folder, file, *flags, command="run", shader=PASSES, **options):
    """`file` is a dictionary, text or bytes."""
    text = yaml.safe_dump(file) if isinstance(file, dict) else file
    (folder / "p.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return run(command, "p.yaml", shader, "--device", "ref", *flags, cwd=folder, **options)


def buffers_of(done):
    return {buffer["Name"]: buffer for buffer in yaml.safe_load(done.stdout)["Buffers"]}


def data_of(done, name):
    return buffers_of(done)[name]["Data"]


def uints(*values):
    return {"Format": "UInt32", "Data": list(values)}


def texels(count):
    return {"Format": "Float32", "Stride": 16, "FillSize": 16 * count}


def texture(values, width, height=1, **extent):
    return {"Format": "Float32", "Data": list(values), "OutputProps": {"Width": width, "Height": height} | extent}
