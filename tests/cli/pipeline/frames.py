"""Builds and runs pipeline files that have Passes."""

import numpy as np
import yaml
from conftest import TESTS, run

FILES = {
    "Vertex": {
        "vertex": "draw/plain.vertex",
        **{name: f"draw/features.{name}" for name in ("rated", "smooth")},
        "place": "frames/frames.place",
        "spread": "frames/frames",
        "arrays": "draw/unusual.arrays",
    },
    "Pixel": {
        **{name: f"draw/features.{name}" for name in ("rate", "weights", "centered", "at_centroid")},
        **{name: f"draw/features.{name}" for name in ("corners", "farther", "nearer")},
        **{name: f"draw/plain.{name}" for name in ("pixel", "integers", "two")},
        **{name: f"frames/frames.{name}" for name in ("tinted", "stripped")},
        **{name: f"draw/unusual.{name}" for name in ("as_array", "by_index")},
        **dict.fromkeys(("show_depths", "count_racily"), "frames/frames"),
    },
    "Compute": {
        **dict.fromkeys(("gather", "from_heap"), "frames/frames"),
        **dict.fromkeys(("twice", "plus", "plan", "keep_odd", "members", "copy", "sample_flat"), "pipeline_passes"),
    },
}
SHADERS = {
    name: {"Stage": stage, "Entry": name, "File": str(TESTS / f"shaders/{file}.dxil")}
    for stage, files in FILES.items()
    for name, file in files.items()
}


def frame(buffers, *passes, **keys):
    """Lists the shaders that the passes name."""
    names = [name for item in passes for name in np.ravel(item.get("Draw", item.get("Dispatch", [])))]
    return {
        "Shaders": [SHADERS[name] for name in dict.fromkeys(names) if name in SHADERS],
        "Buffers": [{"Name": name} | fields for name, fields in buffers.items()],
        "Passes": list(passes),
    } | keys


def execute(folder, file, *flags, command="run", device="ref", **options):
    (folder / "p.yaml").write_text(yaml.safe_dump(file))
    return run(command, "p.yaml", *(("--device", device) if device else ()), *flags, cwd=folder, **options)


def contents(folder, file, name, dtype="f4", device="ref"):
    execute(folder, file, "-r", name, "-o", "out.bin", device=device)
    return np.fromfile(folder / "out.bin", dtype)


def refusal(folder, file):
    """The message, and the line of the file at which it points."""
    place, message = execute(folder, file, status=2).stderr.split(": error: ")
    return message, (folder / "p.yaml").read_text().splitlines()[int(place.split(":")[1]) - 1]


def numbers(format, *values, **keys):
    return {"Format": format, "Data": np.ravel(values).tolist(), **keys}


def picture(format="R32G32B32A32_FLOAT", width=4, height=1, **extent):
    return {"Format": format, "OutputProps": {"Width": width, "Height": height, **extent}}
