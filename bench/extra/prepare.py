#!/usr/bin/env python3
"""usage: prepare.py OUTDIR [NAME...]

As ../shaders/prepare.py, for the benchmarks in the style of engine passes.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.workload import F32, U32, Array, Files, Random, cbuffer, dot, main, normalize, single

WIDTH, HEIGHT, PIXEL_SLOPE = 1280, 720, 2.0**-10


def pack(fields: Array, bits: int) -> Array:
    """Packs the last axis into one word, from the lowest bits."""
    return np.asarray((fields.astype(np.int64) << bits * np.arange(fields.shape[-1])).sum(axis=-1), U32)


def quantize(direction: Array) -> Array:
    """The 10-bit fields of a unit vector."""
    return np.asarray(np.round((direction + 1) * 511.5))


def view_position(x: Array, y: Array, z: Array) -> Array:
    return np.stack([(x - WIDTH / 2) * PIXEL_SLOPE * z, (y - HEIGHT / 2) * PIXEL_SLOPE * z, z], -1)


def terrain(rng: Random) -> tuple[Array, Array]:
    """The view-space positions and normals of a bumpy slope that recedes towards the top of the picture."""
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    z = 9000 / (y + 300)
    for frequency in 0.012 * 1.5 ** np.arange(8):
        angle, phase = rng.uniform(0, 2 * np.pi, 2)
        z *= 1 + 0.0005 / frequency * np.sin(frequency * (x * np.cos(angle) + y * np.sin(angle)) + phase)
    y, x = np.mgrid[-1 : HEIGHT + 1, -1 : WIDTH + 1] + 0.5
    p = view_position(x, y, np.pad(single(z), 1, "edge"))
    return p[1:-1, 1:-1], normalize(np.cross(p[2:, 1:-1] - p[:-2, 1:-1], p[1:-1, 2:] - p[1:-1, :-2]))


def bloom(rng: Random) -> Files:
    width, height, border, threshold, knee = 960, 540, 4, 1.0, 0.5
    y, x = np.mgrid[: 2 * height, : 2 * width]
    glow = 0.2 + 3 * (np.sin(x / 47) * np.cos(y / 31)) ** 4
    source = single(glow[..., None] * rng.uniform(0.7, 1, (2 * height, 2 * width, 4)))
    padded = np.pad(source[..., :3], ((2 * border,) * 2, (2 * border,) * 2, (0, 0)), "edge")
    color = padded.reshape(height + 2 * border, 2, width + 2 * border, 2, 3).mean(axis=(1, 3))
    brightness = color.max(axis=-1, keepdims=True)
    soft = np.clip(brightness - threshold + knee, 0, 2 * knee)
    color *= np.maximum(soft**2 / (4 * knee), brightness - threshold) / brightness
    color /= 1 + color @ np.array([[0.2126], [0.7152], [0.0722]])
    weights = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256
    for axis in 0, 1:
        color = np.lib.stride_tricks.sliding_window_view(color, len(weights), axis) @ weights
    expected = np.dstack([color, np.ones((height, width))])
    return dict(params=cbuffer("2I2f", width, height, threshold, knee), source=source, expected=expected)


def tile_margins(depth: Array, tile: int, center: Array, radius: float) -> Array:
    """How far a sphere reaches past the least favourable plane of each tile's frustum."""
    across = []
    for axis, size in enumerate((WIDTH, HEIGHT)):
        edges = (np.arange(0, size + 1, tile) - size / 2) * PIXEL_SLOPE
        distance = (center[axis] - edges * center[2]) / np.hypot(1, edges)
        across.append(np.minimum(distance[:-1], -distance[1:]))
    ends = np.minimum(center[2] - depth[0], depth[1] - center[2])
    return np.asarray(np.minimum(np.minimum(across[0], across[1][:, None]), ends) + radius)


def tiled_lights(rng: Random) -> Files:
    count, tile = 1000, 16
    position, normal = terrain(rng)
    albedo_bytes, normal_fields = rng.integers(40, 230, (HEIGHT, WIDTH, 3)), quantize(normal)
    albedo, normal, view = albedo_bytes / 255, normalize(normal_fields - 511.5), -normalize(position)
    tiles = position[..., 2].reshape(HEIGHT // tile, tile, WIDTH // tile, tile)
    depth_range = np.stack([tiles.min(axis=(1, 3)), tiles.max(axis=(1, 3))])

    lights: list[Array] = []
    color, counts = 0.03 * albedo, np.zeros(depth_range.shape[1:], U32)
    while len(lights) < count:
        anchor = position[rng.integers(HEIGHT), rng.integers(WIDTH)]
        light = single([*anchor * rng.uniform(0.97, 0.995), anchor[2] * rng.uniform(0.04, 0.1), *rng.random(4)])
        margins = tile_margins(depth_range, tile, light[:3], light[3])
        if np.abs(margins).min() < 1e-4 or margins.max() < 0:  # rounding could change a tile's count, or none has it
            continue
        lights.append(light)
        counts += margins > 0
        lit = tuple(slice(at.min() * tile, (at.max() + 1) * tile) for at in np.nonzero(margins > 0))
        to_light = light[:3] - position[lit]
        distance_sq = dot(to_light, to_light)
        direction = to_light / np.sqrt(distance_sq + 0.01)[..., None]
        strength = np.maximum(1 - distance_sq / light[3] ** 2, 0) ** 2 * np.maximum(dot(normal[lit], direction), 0)
        highlight = np.maximum(dot(normal[lit], normalize(direction + view[lit])), 0) ** 24
        color[lit] += light[4:7] * strength[..., None] * (albedo[lit] + light[7] * highlight[..., None])
    return dict(
        params=cbuffer("2IfI", WIDTH, HEIGHT, PIXEL_SLOPE, count),
        depth=position[..., 2],
        surface=np.dstack([pack(albedo_bytes, 8), pack(normal_fields, 10)]),
        lights=np.array(lights),
        expected=np.dstack([color, np.ones((HEIGHT, WIDTH))]),
        expected_counts=counts,
    )


def skinning(rng: Random) -> Files:
    count, bone_count, instances = 30_000, 96, 32
    position = single(rng.uniform(-1, 1, (count, 3)))
    normal = normalize(rng.normal(size=(count, 3)))
    fields = quantize(np.stack([normal, normalize(np.cross(normal, rng.normal(size=(count, 3))))]))
    normal, tangent = fields / 511.5 - 1
    uv = rng.random((count, 2)).astype("<f2")
    # Neighbouring vertices follow neighbouring bones, and have from one to four of them.
    bones = (np.arange(count)[:, None] * bone_count // count + rng.integers(0, 5, (count, 4))) % bone_count
    weights = -np.sort(-rng.integers(1, 64, (count, 4)), axis=1) * (np.arange(4) <= rng.integers(0, 4, (count, 1)))
    weights[:, 0] += 255 - weights.sum(axis=1)
    transforms = single(np.eye(3, 4) + rng.uniform(-0.2, 0.2, (instances, bone_count, 3, 4)))

    expected = []
    for skeleton in transforms:
        blend = np.einsum("vb,vbij->vij", weights / 255, skeleton[bones])
        p, n, t = (dot(blend[..., :3], v[:, None]) for v in (position, normal, tangent))
        n = normalize(n)
        expected.append(np.hstack([p + blend[..., 3], n, normalize(t - dot(t, n)[:, None] * n), uv]))
    packed = [*pack(fields, 10), pack(bones, 8), pack(weights, 8), uv.view(U32)]
    vertices = np.column_stack([position.astype(F32).view(U32), *packed])
    return dict(
        params=cbuffer("2I", count, bone_count), vertices=vertices, bones=transforms, expected=np.array(expected)
    )


def sample_clamped(image: Array, x: Array, y: Array) -> Array:
    """Samples bilinearly at pixel coordinates."""
    x, y = np.clip(x - 0.5, 0, WIDTH - 1), np.clip(y - 0.5, 0, HEIGHT - 1)
    left, top = np.minimum(x.astype(int), WIDTH - 2), np.minimum(y.astype(int), HEIGHT - 2)
    upper, lower = (image[row, left] * (left + 1 - x) + image[row, left + 1] * (x - left) for row in (top, top + 1))
    return np.asarray(upper * (top + 1 - y) + lower * (y - top))


def ssao(rng: Random) -> Files:
    radius, samples, turn, bias, power = 0.75, 12, 2.375, 0.0625, 2.5
    center, normal = terrain(rng)
    depth = center[..., 2]
    row, column = np.mgrid[:HEIGHT, :WIDTH]
    start = (column % 4 * 4 + row % 4) * 7 % 16 * (2 * np.pi / 16)
    occlusion = np.zeros((HEIGHT, WIDTH))
    for i in range(samples):
        reach = 2 + radius / (depth * PIXEL_SLOPE) * (i + 0.5) / samples
        x, y = column + 0.5 + reach * np.cos(start + i * turn), row + 0.5 + reach * np.sin(start + i * turn)
        v = view_position(x, y, sample_clamped(depth, x, y)) - center
        occlusion += np.maximum(dot(normalize(v), normal) - bias, 0) / (1 + dot(v, v) / radius**2)
    params = cbuffer("2I2fI3f", WIDTH, HEIGHT, PIXEL_SLOPE, radius, samples, turn, bias, power)
    return dict(params=params, depth=depth, expected=(1 - occlusion / samples) ** power)


def value_noise(x: Array, y: Array, seed: int) -> Array:
    total = np.zeros(x.shape)
    for dx, dy in np.ndindex(2, 2):
        cell_x, cell_y = x.astype(U32) + dx, y.astype(U32) + dy
        h = cell_x * U32.type(0x85EBCA6B) + cell_y * U32.type(0xC2B2AE35) + U32.type(seed * 0x9E3779B9 % 2**32)
        u, v = 1 - np.abs(x - cell_x), 1 - np.abs(y - cell_y)
        total += ((h ^ h >> 15) * U32.type(0x2C1B3C6D) >> 8) / 2**24 * u * u * (3 - 2 * u) * v * v * (3 - 2 * v)
    return total


def layers(rng: Random) -> Files:
    detail = single(rng.uniform(0.8, 1, (HEIGHT, WIDTH)))
    params = single(rng.uniform([0.005] * 2 + [0] * 5 + [0.4], [0.02] * 2 + [3] * 2 + [1] * 3 + [0.7], (56, 8)))
    row, column = np.mgrid[:360, :640]
    color = np.zeros((*row.shape, 4))
    for seed, layer in enumerate(params):
        x, y = column * layer[0] + layer[2], row * layer[1] + layer[3]
        mask = np.clip(4 * (value_noise(x, y, seed) - layer[7]), 0, 1)[..., None]
        paint = sample_clamped(detail, x / 16 * WIDTH, y / 16 * HEIGHT)[..., None] * layer[4:7]
        color += (np.dstack([paint, np.ones(row.shape)]) - color) * mask
    return dict(params=params, detail=detail, expected=color)


if __name__ == "__main__":
    main(Path(__file__).resolve().parent, [bloom, tiled_lights, skinning, ssao, layers])
