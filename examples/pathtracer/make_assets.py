"""Writes the path tracer's textures and its torus beside this file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

HERE = Path(__file__).resolve().parent
SIZE = 128
Plane = NDArray[np.float64]
Colour = tuple[int, int, int, int]


def save(name: str, blend: Plane, first: Colour, second: Colour) -> None:
    """A picture that goes from one colour to the other in 16 steps, which keeps the file small."""
    steps = (np.clip(blend, 0, 1) * 15).round()[..., None] / 15
    pixels = np.array(first) * (1 - steps) + np.array(second) * steps
    Image.fromarray(pixels.round().astype(np.uint8)).save(HERE / name, optimize=True)


def torus(around: int, across: int, thickness: float) -> str:
    """Lies in the xz plane. The seams have their vertices twice, for the texture."""
    lines = ["# Written by make_assets.py."]
    for i in range(around + 1):
        for j in range(across + 1):
            turn, roll = 2 * np.pi * (i % around) / around, 2 * np.pi * (j % across) / across
            centre = np.array([np.cos(turn), 0, np.sin(turn)])
            normal = centre * np.cos(roll) + np.array([0, np.sin(roll), 0])
            lines.append("v {:.3f} {:.3f} {:.3f}".format(*(centre + thickness * normal)))
            lines.append("vn {:.2f} {:.2f} {:.2f}".format(*normal))
            lines.append(f"vt {i / around:.3f} {j / across:.3f}")
    for i in range(around):
        for j in range(across):
            first = 1 + i * (across + 1) + j
            corners = first, first + 1, first + across + 2, first + across + 1
            lines.append("f " + " ".join(f"{k}/{k}/{k}" for k in corners))
    return "\n".join(lines) + "\n"


def main() -> None:
    v, u = (np.mgrid[:SIZE, :SIZE] + 0.5) / SIZE * 2 * np.pi
    grain = np.sin(14 * v + 2.5 * np.sin(u + 2 * np.sin(2 * v)) + 0.5 * np.sin(3 * u + v))
    gaps = np.abs(np.sin(2 * v)) < 0.07
    save("wood.png", np.where(gaps, 0, 0.75 + 0.2 * grain), (50, 28, 14, 255), (214, 150, 88, 255))
    grout = np.minimum(np.abs(np.sin(u)), np.abs(np.sin(v))) < 0.05
    tiles = np.where(np.sin(u) * np.sin(v) > 0, 1, 0.45)
    save("tiles.png", np.where(grout, 0, tiles), (52, 70, 92, 255), (226, 224, 214, 255))
    holes = np.abs(np.cos(u) + np.cos(v))
    save("lattice.png", (holes - 0.3) * 6, (196, 58, 44, 255), (196, 58, 44, 0))
    (HERE / "torus.obj").write_text(torus(32, 12, 0.38))


if __name__ == "__main__":
    main()
