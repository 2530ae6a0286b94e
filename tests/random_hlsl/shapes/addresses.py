"""Resources, and indices into them: those that the CPU target has shortcuts for, and their near misses."""

from ..tree import (
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    INDEX,
    LOCAL,
    TEXTURES,
    THREAD,
    U16,
    U32,
    U64,
    Place,
    at,
    call,
    members,
    struct,
)


def scalar_type(p):
    return p.weighted(
        (4, U32),
        (1, I32),
        (2 * p.has("floats"), F32),
        (2 * p.has("16 bits"), p.pick([U16, I16, F16 if p.has("floats") else U16])),
        (2 * p.has("64 bits"), p.pick([U64, I64, F64 if p.has("floats") else U64])),
    )


def vector_of(p, scalar, counts=(2, 3, 4, 4)):
    return scalar.times(p.pick(counts) if p.has("vectors") and p.chance(0.6) else 1)


def element_type(p):
    if p.has("structs") and p.chance(0.6):
        return struct(p.pick(["Pair", "Particle", *["Packed"] * p.has("16 bits"), *["Wide"] * p.has("64 bits")]))
    return vector_of(p, scalar_type(p))


def some_member(p, memory):
    return p.pick([suffix for suffix, (type, _) in members(memory.element).items() if not type.is_struct])


def raw_type(p):
    return vector_of(p, U64, [2]) if p.has("64 bits") and p.chance(0.4) else vector_of(p, U32)


def view_kind(p):
    texture = p.pick(["Texture2D", "Texture2D", *TEXTURES])
    return p.weighted(
        (4, "StructuredBuffer"), (2, "ByteAddressBuffer"), (1, "Buffer"), (4 * p.has("textures"), texture)
    )


def view(p, stem, kind, shape, writable):
    if kind == "StructuredBuffer":
        return p.memory(stem, kind, element_type(p), *shape, writable=writable)
    if kind == "ByteAddressBuffer":
        odd_word = shape[0] % 2 if p.has("64 bits") else 0
        return p.memory(stem, kind, U32, shape[0] + odd_word, writable=writable)
    scalar = p.pick([U32, U32, I32, F32 if p.has("floats") else U32])
    bits = p.pick([32, 32, 16] if scalar.is_float else [32, 32, 16, 8])
    return p.memory(stem, kind, vector_of(p, scalar, (2, 4, 4)), *shape, writable=writable, channel_bits=bits)


def some_input(p):
    if p.inputs and p.chance(0.4 + 0.2 * len(p.inputs)):
        return p.pick(p.inputs)
    kind = view_kind(p)
    if TEXTURES.get(kind, 1) == 1:
        shape = [max(1, p.total * p.pick([1, 1, 2, 4]) + p.pick([0, 0, 0, 5, -1, -7]))]
    else:
        shape = [max(1, extent + p.pick([0, 0, 1, -1, -3])) for extent in p.grid[: TEXTURES[kind]]]
    p.inputs.append(view(p, "In", kind, shape, False))
    return p.inputs[-1]


def nearly_linear(p, s, base, extent, may_leave):
    """An index that follows `base`. Unless it may leave the extent, it is brought back."""
    step = p.pick(s.uniforms) if s.uniforms and p.chance(0.6) else p.between(1, 9)
    index = p.weighted(
        (4, base),
        (3, base + step),
        (1, base + p.pick([1, 8, 32, p.threads]) * step),
        (2, base * p.pick([2, 3, 4, 5, 16, 17]) + step),
        (2, base - step),
        (2, extent - 1 - base),
        (1, base ^ p.pick([1, 2, 3, 7, 8, 32])),
        (1, base >> p.between(1, 3)),
        (1, base // p.pick([3, 5, 6])),
        (1, (base & 0xFFFFFFFC) | p.between(0, 3)),
        (p.has("16 bits"), (base - step).to(U16).to(U32)),
    )
    if may_leave and p.chance(0.5):
        return index
    return p.weighted(
        (2, index % extent),
        (2, call("min", index, extent - 1)),
        (2, call("clamp", index.to(I32), 0, extent - 1).to(U32)),
        (2, index & (1 << extent.bit_length() - 1) - 1),
    )


def input_place(p, s, scattered):
    """`scattered` makes an index that follows nothing."""
    memory = some_input(p)
    bases = [p.thread_number()] if len(memory.shape) == 1 else [THREAD.component(k) for k in range(len(memory.shape))]
    index = []
    for base, extent in zip(bases, memory.shape, strict=True):
        base = p.weighted((8, base), (1, INDEX), (1, THREAD.component(1)), (1, LOCAL.component(0)))
        index.append(scattered() % (extent + 2) if p.chance(0.15) else nearly_linear(p, s, base, extent, True))
    if memory.kind == "ByteAddressBuffer":
        return raw_place(memory, raw_type(p), index[0] & 0xFFFFFFF)
    return at(memory, *index, member=some_member(p, memory))


def raw_place(memory, type, index):
    return Place(type, memory, (index * 2 if type.bits == 64 else index,))


def array_place(p, s, memory, scattered):
    """Somewhere inside a groupshared, static or local array."""
    index = []
    for extent in memory.shape:
        base = p.pick([INDEX, INDEX, LOCAL.component(0), LOCAL.component(1), *s.values[-2:]])
        if p.chance(0.25):
            index.append(scattered() % extent)
        else:
            index.append(p.between(0, extent - 1) if p.chance(0.15) else nearly_linear(p, s, base, extent, False))
    return at(memory, *index, member=some_member(p, memory))


def permuted(p, number, count):
    """Different for each number below `count`, and its extent. A few indices may lie outside that."""
    stride, shift = p.pick([2, 3, 4, 17]), p.between(1, 9)
    return p.weighted(
        (6, (number, count)),
        (1, (number, max(1, count - shift))),
        (1, (number + shift, count + p.pick([0, shift]))),
        (1, (number - shift, count)),
        (1, (count - 1 - number, count)),
        (1, ((number + shift) % count, count)),
        (1, (number ^ shift, count + 16)),
        (2, (number * stride + shift % stride, count * stride)),
    )


def own_place(p, stem):
    """A new output, and an element of it that no other thread has."""
    kind = view_kind(p)
    axes = TEXTURES.get(kind, 1)
    if axes == 1:
        numbers = [(p.thread_number(), p.total)]
    elif axes == 2:
        row = THREAD.component(1) + THREAD.component(2) * p.grid[1] if p.grid[2] > 1 else THREAD.component(1)
        numbers = [(THREAD.component(0), p.grid[0]), (row, p.grid[1] * p.grid[2])]
    else:
        numbers = [(THREAD.component(k), p.grid[k]) for k in range(3)]
    pairs = [permuted(p, *pair) if k == 0 or p.chance(0.3) else pair for k, pair in enumerate(numbers)]
    largest = {"Texture1D": 16384, "Texture2D": 4096}.get(kind, 256 if kind in TEXTURES else 2**16)
    index, shape = [i for i, _ in pairs], [min(extent, largest) for _, extent in pairs]
    if kind == "ByteAddressBuffer":
        type = raw_type(p)
        memory = view(p, stem, kind, [shape[0] * type.count * type.bits // 32], True)
        return raw_place(memory, type, (index[0] & 0xFFFFFF) * type.count)
    return at(view(p, stem, kind, shape, True), *index)
