"""Writes the pavilion's meshes beside this file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
Grid = NDArray[np.float64]  # rings of points, or of normals


def unit(vectors: Grid) -> Grid:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def save(name: str, points: Grid, normals: Grid, bands: range) -> None:
    """Each band joins a ring to the next."""
    rings, around, _ = points.shape
    lines = ["# Written by make_meshes.py."]
    lines += ["v {:g} {:g} {:g}".format(*point) for point in points.reshape(-1, 3).round(4) + 0]
    lines += ["vn {:g} {:g} {:g}".format(*normal) for normal in normals.reshape(-1, 3).round(3) + 0]
    for i in bands:
        for j in range(around):
            corners = (i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)
            indices = (1 + ring % rings * around + step % around for ring, step in corners)
            lines.append("f " + " ".join(f"{k}//{k}" for k in indices))
    (HERE / name).write_text("\n".join(lines) + "\n")


def turned(outline: Grid, around: int) -> Grid:
    """Turns pairs of a radius and a height about the y axis."""
    angles = np.arange(around) * 2 * np.pi / around
    radius, height = outline[:, :1], outline[:, 1:]
    return np.stack([radius * np.cos(angles), height + 0 * angles, radius * np.sin(angles)], axis=-1)


def column() -> None:
    """It is 1 high. Each step of the outline has two rings of its own, which keeps the edges sharp."""
    foot = [(1.5, 0), (1.5, 0.025), (1.3, 0.032), (1.3, 0.05), (1, 0.065)]
    head = [(0.85, 0.92), (1.05, 0.935), (1.05, 0.95), (1.4, 0.972), (1.4, 1), (0, 1)]
    outline = np.array(foot + head)
    steps = np.diff(outline, axis=0)
    rings = np.stack([outline[:-1], outline[1:]], axis=1).reshape(-1, 2)
    normals = unit(np.repeat(steps[:, ::-1] * [1, -1], 2, axis=0))
    save("column.obj", turned(rings, 32), turned(normals, 32), range(0, len(rings), 2))


def sphere() -> None:
    angles = np.linspace(0, np.pi, 21)
    points = turned(np.stack([np.sin(angles), -np.cos(angles)], axis=-1), 40)
    save("sphere.obj", points, points, range(len(angles) - 1))


def knot() -> None:
    """A tube about a trefoil."""
    along, roll = np.arange(120) * 2 * np.pi / 120, np.arange(14)[:, None] * 2 * np.pi / 14
    x, y = np.sin(along) + 2 * np.sin(2 * along), np.cos(along) - 2 * np.cos(2 * along)
    curve = np.stack([x, y, -1.2 * np.sin(3 * along)], axis=-1) / 3
    tangent = unit(np.roll(curve, -1, axis=0) - np.roll(curve, 1, axis=0))
    side = unit(np.cross(tangent, [0, 0, 1]))
    normals = side[:, None] * np.cos(roll) + np.cross(side, tangent)[:, None] * np.sin(roll)
    save("knot.obj", curve[:, None] + 0.19 * normals, normals, range(len(along)))


if __name__ == "__main__":
    column()
    sphere()
    knot()
