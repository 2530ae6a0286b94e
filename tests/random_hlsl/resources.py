"""What a program's memories hold at the start, and the registers, formats and bytes of those that are bound."""

import math
import zlib

import numpy as np

from .tree import members, memories


def scalar_dtypes(memory):
    """How each scalar of an element is stored."""
    element = memory.element
    if memory.has_format:
        return [np.dtype(f"{element.dtype.kind}{memory.channel_bits // 8}")] * element.count
    return [part.dtype for part, _ in members(element).values() if part.count == 1]


def to_bits(values):
    return values.view(f"u{values.itemsize}").astype("u8")


def from_bits(bits, dtype):
    return bits.astype(f"u{dtype.itemsize}").view(dtype)


def first_contents(seed, memory):
    """The bits of each scalar, as scalars by elements. Floats are small integers, so that sums of them are exact."""
    random = np.random.RandomState([seed % 2**32, zlib.crc32(memory.name.encode())])
    count, rows = math.prod(memory.shape), []
    for dtype in scalar_dtypes(memory):
        bits = random.randint(0, 2**64, count, "u8")
        # Equal and small numbers make comparisons go both ways.
        bits = np.where(random.randint(0, 3, count) == 0, bits & np.uint64(7), bits)
        rows.append(to_bits((bits & np.uint64(255)).astype(dtype) if dtype.kind == "f" else bits.astype(dtype)))
    return np.array(rows)


def to_bytes(memory, contents):
    columns = [row.astype(f"u{dtype.itemsize}") for row, dtype in zip(contents, scalar_dtypes(memory), strict=True)]
    return np.hstack([column[:, None].view("u1") for column in columns]).tobytes()


def format_name(memory):
    channels = "".join(f"{channel}{memory.channel_bits}" for channel in "RGBA"[: memory.element.count])
    return channels + {"u": "_UINT", "i": "_SINT", "f": "_FLOAT"}[memory.element.dtype.kind]


def registers(program):
    """{memory: (class, number)}. A texture's sampler has the same number."""
    bound = [memory for memory in memories(program) if memory.is_bound]
    classes = ["b" if m.kind == "ConstantBuffer" else "u" if m.writable else "t" for m in bound]
    return {memory: (classes[k], classes[:k].count(classes[k])) for k, memory in enumerate(bound)}
