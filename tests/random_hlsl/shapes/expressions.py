"""Random expressions with one possible value. `p` is the Plan and `s` the Scope.

Most are words (uint). Other types are made from words and folded back into one, so that each of their bits counts.
Signed integers are never added or multiplied, since DXC assumes that they do not overflow.
"""

import functools

from ..ops import QUAD
from ..tree import (
    BOOL,
    F16,
    F32,
    F64,
    GROUP,
    I16,
    I32,
    I64,
    INDEX,
    LOCAL,
    THREAD,
    U16,
    U32,
    U64,
    Const,
    Memory,
    Op,
    Sample,
    at,
    binary,
    call,
    choose,
)
from . import addresses
from .plan import GROUP_NUMBER, Flow

CONSTANTS = Memory("Constants", "ConstantBuffer", U32.times(4), (3,))
SIGNED = {U16: I16, U32: I32, U64: I64}
COMPARISONS = ("<", "<", ">=", ">", "<=", "==", "!=")
LANE = Op(U32, "WaveGetLaneIndex")


def constant(p, type=U32):
    top = 2**type.bits
    edge = p.pick([0, 1, 31, 32, 255, top // 2 - 1, top // 2, top - 1])
    return Const(type, p.weighted((5, p.between(1, 17)), (2, edge), (2, p.between(0, top - 1))))


def uniform(p, s):
    """A word that the whole group agrees on."""
    return p.weighted(
        (2, at(CONSTANTS, p.between(0, 2), member="." + p.pick("xyzw"))),
        (2 * p.has("group ids"), p.pick([GROUP_NUMBER, GROUP.component(p.between(0, 2))])),
        (4 * bool(s.uniforms), p.pick(s.uniforms or [None])),
    )


def leaf(p, s):
    axis = p.pick([0, 0, 1, 2])
    return p.weighted(
        (8 * bool(s.values), p.pick(s.values[-3:] or [None])),
        (2, p.thread_number()),
        (1, INDEX),
        (1, p.pick([THREAD, LOCAL]).component(axis)),
        (1, uniform(p, s)),
    )


def fold(value):
    """A word that depends on all of a scalar or a vector."""
    type = value.type
    if type.count > 1:
        parts = value.to(U32.times(type.count)) if type.bits < 64 and not type.is_float else None
        if parts:
            weights = Op(
                parts.type, "vector", tuple(Const(U32, weight) for weight in (1, 33, 1091, 35937)[: type.count])
            )
            return Op(U32, "dot", (parts, weights))
        return functools.reduce(lambda x, y: x * 33 + y, (fold(value.component(k)) for k in range(type.count)))
    if type.is_float:
        return (value * 4).to(I32).to(U32)
    if type.bits == 64:
        return ((value.to(U64) * 0x100000001) >> 32).to(U32)
    return value.to(U32)


def unfold(value, type):
    """A value of any type but a struct, from a word. Floats are integers below 128."""
    if type.count > 1:
        return Op(
            type, "vector", tuple(unfold(value + 77 * k if k else value, type.times(1)) for k in range(type.count))
        )
    if type.is_float:
        return (value & 127).to(type)
    return (value.to(U64) * 0x9E3779B97F4A7C15).to(type) if type.bits == 64 else value.to(type)


def loaded(place):
    """As a word. Floats in memory are integers below 256."""
    if place.type.is_float:
        return fold(place.to(U32.times(place.type.count)))
    return fold(place)


def load(p, s, depth):
    def scattered():
        return word(p, s, depth - 1)

    if s.readable and p.chance(0.7):
        return loaded(addresses.array_place(p, s, p.pick(s.readable[-2:]), scattered))
    if p.has("arrays") and p.chance(0.2):
        table = p.memory("Table", "table", U32, p.between(2, 9))
        return loaded(addresses.array_place(p, s, p.pick([table, table, CONSTANTS]), scattered))
    return loaded(addresses.input_place(p, s, scattered))


def sample(p, s, depth):
    sampler = p.pick(["point", "linear"]), p.pick(["wrap", "clamp", "mirror", "border"])
    shape = p.pick([4, 8, 16]), p.pick([2, 8, 16])
    element = F32.times(p.pick([1, 4]))
    memory = p.memory("Picture", "Texture2D", element, *shape, channel_bits=p.pick([16, 32]), sampler=sampler)
    positions = [word(p, s, depth - 1) if p.chance(0.3) else THREAD.component(axis) for axis in (0, 1)]
    index = tuple(((position & 31) - p.between(0, 6)).to(I32) for position in positions)
    gathers = p.chance(0.3)
    texel = Sample(F32.times(4) if gathers else element, memory, index, gathers)
    return fold((texel * 4).to(U32.times(texel.type.count)))


def arithmetic(p, operand, type):
    """One op on unsigned integers of a type, which may be a vector."""
    x, signed = operand(), SIGNED[type.times(1)].times(type.count)

    def other():
        return constant(p, type) if p.chance(0.4) else operand()

    def divisor():
        return Const(type, p.pick([2, 3, 7, 8, 10, 641])) if p.chance(0.6) else (operand() & 255) + 1

    def count():
        return Const(type, p.between(1, type.bits - 1)) if p.chance(0.7) else operand()

    return p.weighted(
        (10, lambda: binary(p.pick("++-*^^"), x, other())),
        (2, lambda: binary(p.pick("&|"), x, other())),
        (2, lambda: binary(p.pick(["<<", ">>"]), x, count())),
        (1, lambda: (x.to(signed) >> count().to(signed)).to(type)),
        (1.5, lambda: binary(p.pick("/%"), x, divisor())),
        (0.7, lambda: binary(p.pick("/%"), x.to(signed), divisor().to(signed)).to(type)),
        (1, lambda: call(p.pick(["min", "max"]), x, other())),
        (1, lambda: call(p.pick(["min", "max"]), x.to(signed), other().to(signed)).to(type)),
        (0.5, lambda: call("mad", x, other(), other())),
        (0.5, lambda: call("~", x)),
        (0.5, lambda: call("reversebits", x)),
        (1, lambda: Op(U32.times(type.count), p.pick(["countbits", "firstbitlow", "firstbithigh"]), (x,)).to(type)),
    )()


def other_integer(p, s, depth):
    scalar = p.pick([U16] * p.has("16 bits") + [U64] * p.has("64 bits") + [U32] * p.has("vectors"))
    type = scalar.times(p.between(2, 4) if scalar == U32 or (scalar == U16 and p.has("vectors")) else 1)
    value = arithmetic(p, lambda: unfold(word(p, s, depth - 1 if type.count == 1 else 0), type), type)
    return fold(value.to(SIGNED[scalar].times(type.count)) if p.chance(0.3) else value)


def float_type(p):
    return p.pick([F32, F32, *[F16] * p.has("16 bits"), *[F64] * p.has("64 bits")])


def exact_float(p, s, depth):
    """Sums of products of integers from -8 to 7, and quarters of those: exact even in a half."""
    type = float_type(p)

    def operand():
        return (word(p, s, depth - 2) & 15).to(type) - 8

    x = operand()
    forms = [
        lambda: x * operand() + operand(),
        lambda: call("mad", x, operand(), operand()),
        lambda: call(p.pick(["min", "max"]), x * 0.5, operand()),
        lambda: call("abs", x - operand()),
        lambda: choose(binary(p.pick(COMPARISONS), x, operand()), x * 0.25, operand()),
        lambda: call("saturate", x * 0.25),
    ]
    if type != F64:
        forms += [lambda: call(p.pick(["floor", "ceil", "trunc", "round", "frac"]), x * 0.25)] * 2
    return fold(p.pick(forms)())


def wave_word(p, s, depth):
    def operand():
        return word(p, s, depth - 1)

    def of_any_width(*names, narrowest=U16):
        vector = U32.times(2)
        type = p.weighted((4, U32), (p.has("16 bits"), narrowest), (p.has("64 bits"), U64), (p.has("vectors"), vector))
        return fold(call(p.pick(names), unfold(operand(), type)))

    def extreme():
        type = addresses.scalar_type(p)
        return fold(call(p.pick(["WaveActiveMin", "WaveActiveMax"]), unfold(operand(), type)))

    def neighbour():
        """A lane that is sure to be active."""
        if s.flow == Flow.GROUP and p.threads % 4 == 0:
            return LANE ^ p.between(1, 3)
        return call(p.pick(["WaveActiveMax", "WaveActiveMin"]), LANE)

    def votes(name, type):
        return fold(Op(type, name, (condition(p, s, Flow.THREAD, depth - 1),)))

    return p.weighted(
        (4, lambda: of_any_width("WaveActiveSum", "WavePrefixSum", "WaveReadLaneFirst")),
        (2, lambda: of_any_width("WaveActiveBitOr", "WaveActiveBitAnd", "WaveActiveBitXor", narrowest=U32)),
        (1, lambda: call(p.pick(["WaveActiveProduct", "WavePrefixProduct"]), operand() | 1)),
        (2, extreme),
        (2, lambda: votes(p.pick(["WaveActiveCountBits", "WavePrefixCountBits"]), U32)),
        (1, lambda: votes("WaveActiveBallot", U32.times(4))),
        (2, lambda: call("WaveReadLaneAt", operand(), neighbour())),
        (1, lambda: Op(U32, p.pick(["WaveGetLaneIndex", "WaveGetLaneCount"]))),
        (0.5, lambda: fold(Op(U32.times(4), "WaveMatch", (operand() & 3,)))),
        (0.5, lambda: call("WaveMultiPrefixSum", operand(), operand() % 3)),
    )()


def quad_word(p, s, depth):
    return fold(call(p.pick(list(QUAD)), unfold(word(p, s, depth - 1), addresses.scalar_type(p))))


def selection(p, s, depth):
    test = condition(p, s, Flow.THREAD, depth - 1)
    if p.chance(0.3):
        return Op(U32, "select", (test, word(p, s, depth - 1), word(p, s, 0)))
    arm = s.but(flow=Flow.THREAD)
    return choose(test, word(p, arm, depth - 1), word(p, arm, 0))


def word(p, s, depth=2):
    if depth <= 0:
        return leaf(p, s)
    return p.weighted(
        (5, lambda *_: arithmetic(p, lambda: word(p, s, depth - p.pick([1, 1, 2])), U32)),
        (5 if s.readable else 3, load),
        (1, selection),
        (p.has("16 bits") + p.has("64 bits") + 0.5 * p.has("vectors"), other_integer),
        (1.5 * p.has("floats"), exact_float),
        (0.7 * p.has("textures"), sample),
        (4 * (p.has("waves") and s.allows_waves), wave_word),
        (4 * (p.has("quads") and s.allows_waves and s.flow >= Flow.QUAD), quad_word),
    )(p, s, depth)


def agreed(p, s, flow):
    """A word that the threads of a flow agree on."""
    if flow == Flow.GROUP:
        return uniform(p, s)
    if flow == Flow.QUAD:
        is_row = p.size[0] == p.threads
        quad = INDEX >> 2 if is_row else (LOCAL.component(0) >> 1) + (LOCAL.component(1) >> 1) * 3
        return quad + uniform(p, s)
    return word(p, s, p.pick([0, 1]))


def wave_condition(p, s, depth):
    return p.weighted(
        (2, lambda: call(p.pick(["WaveActiveAnyTrue", "WaveActiveAllTrue"]), condition(p, s, Flow.THREAD, depth - 1))),
        (1, lambda: Op(BOOL, "WaveActiveAllEqual", (word(p, s, 0) >> p.between(2, 6),))),
        (1, lambda: Op(BOOL, "WaveIsFirstLane")),
    )()


def condition(p, s, flow, depth=1):
    if flow > Flow.THREAD:
        return binary(p.pick(["==", "!=", "<"]), agreed(p, s, flow) % p.pick([2, 3, 4]), 1)

    def joined():
        second = condition(p, s.but(flow=Flow.THREAD), flow, depth - 1)
        return call(p.pick(["&&", "||"]), condition(p, s, flow, 0), second)

    def edge():
        id, extent = p.pick([(INDEX, p.threads), (THREAD.component(0), p.grid[0]), (THREAD.component(1), p.grid[1])])
        return binary(p.pick(COMPARISONS), id, p.between(0, extent))

    def signed():
        return binary(p.pick(COMPARISONS[:5]), word(p, s, depth).to(I32), word(p, s, 0).to(I32))

    return p.weighted(
        (3, lambda: binary(p.pick(["==", "!="]), word(p, s, depth) & p.pick([1, 2, 3, 5, 8]), 0)),
        (2, lambda: word(p, s, depth) % p.pick([3, 5, 7]) < p.between(1, 2)),
        (3, edge),
        (1, signed),
        (depth > 0, joined),
        (2 * (depth > 0 and p.has("waves") and s.allows_waves), lambda: wave_condition(p, s, depth)),
    )()
