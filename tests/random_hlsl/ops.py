"""How each op is written in HLSL, and what it gives. A value is an array of components by lanes."""

import functools

import numpy as np


class Undefined(Exception):
    """Direct3D allows the program more than one result."""


def _bits(x):
    return (x[..., None] >> np.arange(8 * x.itemsize, dtype=x.dtype)) & x.dtype.type(1) != 0


def _first_bit_low(x):
    return np.where(x == 0, -1, _bits(x).argmax(-1))


def _first_bit_high(x):
    return np.where(x == 0, -1, 8 * x.itemsize - 1 - _bits(x)[..., ::-1].argmax(-1))


def _reverse_bits(x):
    return (_bits(x)[..., ::-1] << np.arange(8 * x.itemsize, dtype=x.dtype)).sum(-1, dtype=x.dtype)


def _count(x, by):
    return by & by.dtype.type(8 * x.itemsize - 1)


def _infix(name, function):
    return name, (f"({{0}} {name} {{1}})", function)


def _intrinsic(name, function):
    return name, (f"{name}({{args}})", function)


# The result is converted to the type of the node.
ARITHMETIC = dict(
    [
        _infix("+", np.add),
        _infix("-", np.subtract),
        _infix("*", np.multiply),
        _infix("/", lambda x, y: (x - np.fmod(x, y)) // y),
        _infix("%", np.fmod),
        _infix("&", np.bitwise_and),
        _infix("|", np.bitwise_or),
        _infix("^", np.bitwise_xor),
        _infix("<<", lambda x, by: x << _count(x, by)),
        _infix(">>", lambda x, by: x >> _count(x, by)),
        _infix("<", np.less),
        _infix("<=", np.less_equal),
        _infix(">", np.greater),
        _infix(">=", np.greater_equal),
        _infix("==", np.equal),
        _infix("!=", np.not_equal),
        ("~", ("(~{0})", np.invert)),
        ("cast", ("(({type}){0})", lambda x: x)),
        ("vector", ("{type}({args})", lambda *parts: np.concatenate(np.broadcast_arrays(*parts)))),
        *((f".{c}", (f"{{0}}.{c}", lambda x, k=k: x[k : k + 1])) for k, c in enumerate("xyzw")),
        _intrinsic("min", np.minimum),
        _intrinsic("max", np.maximum),
        _intrinsic("clamp", lambda x, low, high: np.minimum(np.maximum(x, low), high)),
        _intrinsic("abs", np.abs),
        _intrinsic("mad", lambda x, y, z: x * y + z),
        _intrinsic("dot", lambda x, y: (x * y).sum(0, dtype=x.dtype, keepdims=True)),
        _intrinsic("select", np.where),
        _intrinsic("countbits", lambda x: _bits(x).sum(-1)),
        _intrinsic("firstbitlow", _first_bit_low),
        _intrinsic("firstbithigh", _first_bit_high),
        _intrinsic("reversebits", _reverse_bits),
        _intrinsic("floor", np.floor),
        _intrinsic("ceil", np.ceil),
        _intrinsic("trunc", np.trunc),
        _intrinsic("round", np.rint),
        _intrinsic("frac", lambda x: x - np.floor(x)),
        _intrinsic("saturate", lambda x: np.clip(x, 0, 1)),
        _intrinsic("asuint", lambda x: x.view("u4")),
        _intrinsic("asfloat", lambda x: x.view("f4")),
    ]
)

# These evaluate an operand only in the lanes that need it.
LAZY = {"?": "({0} ? {1} : {2})", "&&": "({0} && {1})", "||": "({0} || {1})"}


# ---- Wave ops take the active lanes and their operands, with the lanes split into waves by lanes of a wave. ----


def _identity(function, dtype):
    if function in (np.minimum, np.maximum):
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        return dtype.type(limits.max if function is np.minimum else limits.min)
    return np.array(function.identity).astype(dtype)


def _reduce(function, active, x):
    return function.reduce(np.where(active, x, _identity(function, x.dtype)), -1, x.dtype, keepdims=True)


def _prefix(function, active, x):
    identity = _identity(function, x.dtype)
    shifted = np.roll(np.where(active, x, identity), 1, -1)
    shifted[..., 0] = identity
    return function.accumulate(shifted, -1, x.dtype)


def _lane(active):
    return np.arange(active.shape[-1], dtype="u4")[None, None]


def _read_lane(active, x, lane):
    lane = np.where(active, lane, 0).astype(int)
    if (lane >= active.shape[-1]).any() or (active & ~np.take_along_axis(active, lane, -1)).any():
        raise Undefined("a read of an inactive lane")
    return np.take_along_axis(x, lane, -1)


def _first_lane(active):
    return active.argmax(-1)[..., None]


def _read_first(active, x):
    return _read_lane(active, x, _first_lane(active))


def _mask_words(lanes):
    """The uint4 of a mask whose last axis has a bool for each lane."""
    padded = np.zeros((*lanes.shape[:-1], 128), bool)
    padded[..., : lanes.shape[-1]] = lanes
    return np.moveaxis(np.packbits(padded, -1, bitorder="little").view("u4"), -1, 0)


def _peers(active, key):
    return (key[0, :, :, None] == key[0, :, None, :]) & active[0, :, None, :]


def _multi_prefix_sum(active, x, key):
    earlier = np.tri(active.shape[-1], k=-1, dtype=bool)
    return (x[..., None, :] * (_peers(active, key) & earlier)).sum(-1, dtype=x.dtype)


_REDUCTIONS = {"Sum": np.add, "Product": np.multiply, "Min": np.minimum, "Max": np.maximum}
_REDUCTIONS |= {"BitAnd": np.bitwise_and, "BitOr": np.bitwise_or, "BitXor": np.bitwise_xor}
_REDUCTIONS |= {"AnyTrue": np.logical_or, "AllTrue": np.logical_and}

WAVE = dict(
    [
        *(_intrinsic(f"WaveActive{name}", functools.partial(_reduce, f)) for name, f in _REDUCTIONS.items()),
        _intrinsic("WavePrefixSum", functools.partial(_prefix, np.add)),
        _intrinsic("WavePrefixProduct", functools.partial(_prefix, np.multiply)),
        _intrinsic("WaveActiveCountBits", lambda active, x: _reduce(np.add, active, x.astype("u4"))),
        _intrinsic("WavePrefixCountBits", lambda active, x: _prefix(np.add, active, x.astype("u4"))),
        _intrinsic(
            "WaveActiveAllEqual", lambda active, x: _reduce(np.logical_and, active, x == _read_first(active, x))
        ),
        _intrinsic("WaveActiveBallot", lambda active, x: _mask_words((active & x)[0, :, None, :])),
        _intrinsic("WaveMatch", lambda active, key: _mask_words(_peers(active, key))),
        ("WaveMultiPrefixSum", ("WaveMultiPrefixSum({0}, WaveMatch({1}))", _multi_prefix_sum)),
        _intrinsic("WaveReadLaneFirst", _read_first),
        _intrinsic("WaveReadLaneAt", _read_lane),
        _intrinsic("WaveIsFirstLane", lambda active: _lane(active) == _first_lane(active)),
        _intrinsic("WaveGetLaneIndex", _lane),
        _intrinsic("WaveGetLaneCount", lambda active: _lane(active)[..., -1:] + 1),
    ]
)

# Which lane of its quad a lane reads.
QUAD = dict(
    [
        _intrinsic("QuadReadAcrossX", lambda own: own ^ 1),
        _intrinsic("QuadReadAcrossY", lambda own: own ^ 2),
        _intrinsic("QuadReadAcrossDiagonal", lambda own: own ^ 3),
        *((f"QuadReadLane{k}", (f"QuadReadLaneAt({{0}}, {k}u)", lambda own, k=k: k)) for k in range(4)),
    ]
)

SPELLINGS = LAZY | {name: row[0] for name, row in (ARITHMETIC | WAVE | QUAD).items()}

# The new value, from the old one and the operands.
ATOMICS = {
    "Add": np.add,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
    "Min": np.minimum,
    "Max": np.maximum,
    "Exchange": lambda old, new: new,
    "CompareExchange": lambda old, expected, new: np.where(old == expected, new, old),
}
COMMUTING_ATOMICS = ("Add", "And", "Or", "Xor", "Min", "Max")
