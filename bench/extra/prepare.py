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


def opaque(color: Array) -> Array:
    return np.dstack([color, np.ones(color.shape[:2])])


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
    return dict(params=cbuffer("2I2f", width, height, threshold, knee), source=source, expected=opaque(color))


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
        expected=opaque(color),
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
    """Samples one channel bilinearly at pixel coordinates."""
    height, width = image.shape
    x, y = np.clip(x - 0.5, 0, width - 1), np.clip(y - 0.5, 0, height - 1)
    left, top = np.minimum(x.astype(int), width - 2), np.minimum(y.astype(int), height - 2)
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


def shifted(image: Array, dx: int, dy: int) -> Array:
    """Each pixel's neighbour, with the edges clamped."""
    return image[np.clip(np.arange(HEIGHT) + dy, 0, HEIGHT - 1)][:, np.clip(np.arange(WIDTH) + dx, 0, WIDTH - 1)]


def noisy_picture(rng: Random, noise: float) -> Array:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    picture = 0.5 + 0.3 * np.sin(x[..., None] / [23, 31, 41]) * np.cos(y[..., None] / [37, 19, 29])
    return single(picture + rng.uniform(-noise, noise, picture.shape))


def catmull_rom(image: Array, pixel: Array) -> Array:
    """The sum over 4 x 4 texels without the corners. The axes of `pixel` are x or y, row and column."""
    first = np.floor(pixel - 0.5).astype(int) - 1
    distance = np.abs(pixel - 0.5 - first - np.arange(4)[:, None, None, None])
    weights = np.where(distance < 1, (1.5 * distance - 2.5) * distance**2 + 1, (1 - distance) * (2 - distance) ** 2 / 2)
    total = np.zeros(image.shape)
    for i, j in np.ndindex(4, 4):
        if i in (1, 2) or j in (1, 2):
            texels = image[np.clip(first[1] + j, 0, HEIGHT - 1), np.clip(first[0] + i, 0, WIDTH - 1)]
            total += texels * (weights[i, 0] * weights[j, 1])[..., None]
    return np.asarray(total[..., :3] / total[..., 3:])


def taa(rng: Random) -> Files:
    deviations, feedback = 1.25, 0.875
    to_ycocg = np.array([[0.25, 0.5, 0.25], [0.5, 0, -0.5], [-0.25, 0.5, -0.25]])
    position = terrain(rng)[0]
    depth, color, history = position[..., 2], noisy_picture(rng, 0.15), opaque(noisy_picture(rng, 0.03))
    # The camera moves forwards and to the side. In sixty-fourths of a pixel, so that no rounding moves an edge.
    earlier = position + [0.05, 0.01, 0.2]
    motion = (position[..., :2] / position[..., 2:] - earlier[..., :2] / earlier[..., 2:]) / PIXEL_SLOPE
    motion = np.round(motion * 64) / 64

    current = color @ to_ycocg.T
    mean, squares = np.zeros((2, *color.shape))
    nearest, followed = np.full(depth.shape, np.inf), motion
    for dy, dx in np.ndindex(3, 3):
        neighbour, z, moves = (shifted(image, dx - 1, dy - 1) for image in (current, depth, motion))
        mean, squares = mean + neighbour / 9, squares + neighbour**2 / 9
        nearest, followed = np.minimum(z, nearest), np.where((z < nearest)[..., None], moves, followed)
    extent = deviations * np.sqrt(np.abs(squares - mean**2) + 1e-4)
    previous = np.mgrid[:HEIGHT, :WIDTH][::-1] + 0.5 - np.moveaxis(followed, -1, 0)
    away = catmull_rom(history, previous) @ to_ycocg.T - mean
    clipped = mean + away / np.maximum(1, (np.abs(away) / extent).max(axis=-1, keepdims=True))
    seen = (previous > 0).all(axis=0) & (previous[0] < WIDTH) & (previous[1] < HEIGHT)
    new, old = (1 - feedback) / (1 + current[..., :1]), seen[..., None] * feedback / (1 + clipped[..., :1])
    expected = opaque((current * new + clipped * old) / (new + old) @ np.linalg.inv(to_ycocg).T)
    params = cbuffer("2I4f", WIDTH, HEIGHT, 1 / WIDTH, 1 / HEIGHT, deviations, feedback)
    return dict(params=params, color=opaque(color), depth=depth, motion=motion, history=history, expected=expected)


def volume(rng: Random) -> Files:
    width, height, side, tiles, steps, slope, extinction, coverage = 480, 272, 64, 8, 48, 2.0**-9, 24, 0.25
    eye, to_sun = np.array([0.4375, 0.5625, -0.75]), np.array([0.0625, 0.09375, -0.03125])
    grid = np.moveaxis(np.mgrid[:side, :side, :side], 0, -1) / (side - 1) - 0.5
    cloud = 0.8 - 2 * dot(grid, grid)
    for frequency in 6 * 1.3 ** np.arange(9):
        cloud += np.sin(frequency * grid @ normalize(rng.normal(size=3)) + rng.uniform(0, 7)) * 1.5 / frequency
    cloud = single(cloud)
    stacked = cloud.reshape(side * side, side)

    def density(p: Array) -> Array:
        x, y, z = np.clip(p, 0, 1).T * (side - 1)
        first = np.minimum(np.floor(z), side - 2)
        near, far = (sample_clamped(stacked, x + 0.5, y + 0.5 + side * at) for at in (first, first + 1))
        return np.asarray(np.maximum(near + (far - near) * (z - first) - coverage, 0) * extinction)

    row, column = np.mgrid[:height, :width].reshape(2, -1)
    across = [(column + 0.5 - width / 2) * slope, (row + 0.5 - height / 2) * slope]
    direction = normalize(np.stack([*across, np.ones(row.shape)], -1))
    planes = np.stack([-eye / direction, (1 - eye) / direction])
    start = planes.min(axis=0).max(axis=-1)
    stride = (planes.max(axis=0).min(axis=-1) - start) / steps
    jitter = ((column % 4 * 4 + row % 4) * 7 % 16 + 0.5) / 16
    light, transmittance = np.zeros(direction.shape), np.ones(row.shape)
    for i in range(steps):
        on = (stride > 0) & (transmittance > 0.004)
        p = eye + direction[on] * (start + (i + jitter) * stride)[on, None]
        sun = np.exp(-density(p + to_sun) * np.linalg.norm(to_sun))
        absorbed = transmittance[on] * (1 - np.exp(-density(p) * stride[on]))
        light[on] += absorbed[:, None] * (np.outer(sun, [0.9, 0.8, 0.6]) + np.outer(p[:, 1], [0.1, 0.15, 0.3]))
        transmittance[on] -= absorbed
    return dict(
        params=cbuffer("8f3If", *eye, slope, *to_sun, extinction, width, height, steps, coverage),
        flipbook=cloud.reshape(tiles, tiles, side, side).swapaxes(1, 2),
        expected=np.column_stack([light, transmittance]),
    )


def radix(rng: Random) -> Files:
    groups, batches, threads, shift = 1024, 16, 128, 8
    keys, values = rng.integers(0, 2**32, (2, groups * batches * threads))
    digits = keys >> shift & 15
    counts = np.bincount(digits * groups + np.arange(len(keys)) // (batches * threads), minlength=16 * groups)
    order = np.argsort(digits, kind="stable")
    return dict(
        params=cbuffer("3I", shift, batches, groups),
        keys=keys,
        values=values,
        starts=np.cumsum(counts) - counts,
        expected_keys=keys[order],
        expected_values=values[order],
    )


def denoise(rng: Random) -> Files:
    spacing, depth_falloff, luma_falloff = 2, 16, 2
    position, normal = terrain(rng)
    halves = np.dstack([normal, position[..., 2]]).astype("<f2")
    surface, radiance = halves.astype(float), opaque(noisy_picture(rng, 0.2)).astype("<f2").astype(float)
    luma, weights = radiance @ [0.25, 0.5, 0.25, 0], np.array([1, 4, 6, 4, 1]) / 16
    total = np.zeros(radiance.shape)
    for y, x in np.ndindex(5, 5):
        color, other, bright = (
            shifted(image, (x - 2) * spacing, (y - 2) * spacing) for image in (radiance, surface, luma)
        )
        weight = weights[x] * weights[y] * np.clip(dot(other[..., :3], surface[..., :3]), 0, 1) ** 4
        weight *= np.maximum(1 - np.abs(other[..., 3] / surface[..., 3] - 1) * depth_falloff, 0)
        weight *= np.maximum(1 - np.abs(bright - luma) * luma_falloff, 0)
        total += color * weight[..., None]
    params = cbuffer("3i2f", WIDTH, HEIGHT, spacing, depth_falloff, luma_falloff)
    return dict(params=params, radiance=radiance, surface=halves.view(U32), expected=total / total[..., 3:])


if __name__ == "__main__":
    main(Path(__file__).resolve().parent, [bloom, tiled_lights, skinning, ssao, layers, taa, volume, radix, denoise])
