"""Statements that take a value to an output, where it stays visible whatever comes later."""

from ..ops import COMMUTING_ATOMICS
from ..tree import I32, I64, INDEX, U32, U64, Assign, Atomic, Place, Var, at, members
from . import addresses
from .expressions import loaded, unfold, word


def store(p, place, value):
    """Fills a whole element from a word."""
    if place.type.count == 1:
        return [Assign(place, unfold(value, place.type))]
    held = value if isinstance(value, Var) else p.variable()
    code = [] if held is value else [Assign(held, value)]
    if not place.type.is_struct:
        return [*code, Assign(place, unfold(held, place.type))]
    fields = [(suffix, type) for suffix, (type, _) in members(place.type).items() if suffix.count(".") == 1]
    for k, (suffix, type) in enumerate(fields):
        code.append(Assign(Place(type, place.memory, place.index, suffix), unfold(held + k, type)))
    return code


def total(p):
    """A place of the thread's own that holds a whole word, and can be read back."""
    if p.totals and p.chance(0.8):
        return p.pick(p.totals)
    while True:
        place = addresses.own_place(p, "Total")
        if place.type == U32 and place.memory.channel_bits == 32:
            p.totals.append(place)
            return place


def counter(p):
    """A resource, and the one op that all its atomics have, so that their order does not matter."""
    if not p.counters or p.chance(0.4):
        kind, type = addresses.view_kind(p), p.pick([U32, U32, I32])
        if kind == "StructuredBuffer" and p.has("64 bits"):
            type = p.pick([U64, I64])
        shape = [p.pick([1, 2, 7, 16])] * addresses.TEXTURES.get(kind, 1)
        memory = p.memory("Counts", kind, U32 if kind == "ByteAddressBuffer" else type, *shape, writable=True)
        p.counters.append((memory, p.pick(["Add", "Add", *COMMUTING_ATOMICS])))
    return p.pick(p.counters)


def count(p, s, value):
    memory, op = counter(p)
    index = [p.pick([0, INDEX % extent, word(p, s, 0) % (extent + 1)]) for extent in memory.shape]
    return [Atomic(op, at(memory, *index), (unfold(value, memory.element),))]


def emit(p, s, value):
    if p.has("atomics") and p.chance(0.3):
        return count(p, s, value)
    if not s.repeats and p.chance(0.5):
        return store(p, addresses.own_place(p, "Out"), value)
    place = s.sum or total(p)
    return [Assign(place, loaded(place) * 31 + value)]


def flush(p, s):
    """What must come before a thread ends."""
    return emit(p, s.but(sum=None), s.sum) if s.sum else []
