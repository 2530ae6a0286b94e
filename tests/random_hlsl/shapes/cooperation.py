"""Statements in which the threads of a group work together, with barriers. The whole group is active at their start.

Each has memory of its own, which is written in one phase and read in another, with a barrier between.
"""

from ..ops import COMMUTING_ATOMICS
from ..tree import (
    BOOL,
    I32,
    INDEX,
    LOCAL,
    U32,
    U64,
    Assign,
    Atomic,
    Barrier,
    Const,
    If,
    Loop,
    Op,
    at,
    binary,
    call,
    choose,
    like,
)
from . import addresses, results
from .expressions import LANE, condition, loaded, unfold, uniform, word
from .plan import GROUP_NUMBER, Flow
from .statements import block, counted


def shared(p, element, *shape):
    return p.memory("tile", "groupshared", element, *shape, writable=True)


def tile_element(p):
    return addresses.element_type(p) if p.threads <= 130 else U32


def barrier(p):
    return Barrier("All" if p.chance(0.1) else "Group")


def phase(s):
    """No thread may skip the barriers that follow."""
    return s.inside(jumps=())


def filler(p, s):
    return list(block(p, s, 0)) if p.chance(0.4) else []


def ending(p, s):
    """Where the code comes round again, its first writes must wait for these reads."""
    return [barrier(p)] if s.repeats else []


def other_thread(p, s):
    return p.weighted(
        (3, p.threads - 1 - INDEX),
        (2, (INDEX + p.between(1, 40)) % p.threads),
        (1, Const(U32, p.between(0, p.threads - 1))),
        (3, addresses.nearly_linear(p, s, INDEX, p.threads, False)),
    )


def group_loop(p, s):
    """A loop with the same number of iterations in each thread. Returns its scope, its count from 0, and its maker."""
    i, rounds, n = p.variable("i"), p.between(2, 3), p.threads
    count = uniform(p, s) % 3 + 1 if p.chance(0.3) else like(rounds)
    per_wave = [INDEX // Op(U32, "WaveGetLaneCount")] * 2 * (p.has("waves") and s.allows_waves)
    base = p.pick([p.thread_number(), LOCAL.component(1), INDEX >> 5, *per_wave]) * 4
    # The counter, which is all that the loop carries, differs between waves in all but the first of these.
    start, test, next, iteration = p.weighted(
        (3, (0, i < count, i + 1, i)),
        (3, (INDEX, i < count * n, i + n, i // n)),
        (2, (base, i < base + count, i + 1, i & 3)),
        (1, (INDEX + (rounds - 1) * n, i.to(I32) >= 0, i - n, rounds - 1 - i // n)),
    )
    inner = phase(s).but(repeats=True)
    inner = inner.counting(i) if isinstance(start, int) else inner.knowing(i)
    attribute, tests_first = p.pick(["[loop]", "[loop]", "[loop]", ""]), p.chance(0.8)
    return inner, iteration, lambda *body: Loop(i, like(start), test, next, body, attribute, tests_first)


class Exchange:
    """Two slots for each thread, in groupshared memory or in the group's part of a buffer."""

    def __init__(self, p):
        self.p, self.base = p, None
        if p.chance(0.8):
            self.memory = shared(p, tile_element(p), 2 * p.threads)
        else:
            self.memory = p.memory("Scratch", "StructuredBuffer", tile_element(p), 2 * p.total, writable=True)
            self.base = GROUP_NUMBER * (2 * p.threads)

    def barrier(self):
        return Barrier(self.p.pick(["Device", "All"])) if self.base else barrier(self.p)

    def slot(self, thread, side):
        index = thread + (side & 1) * self.p.threads if side else thread
        return self.base + index if self.base else index

    def write(self, s, side=None):
        value = word(self.p, s, self.p.pick([0, 1, 1])) + (s.values[-1] if s.values else INDEX)
        return results.store(self.p, at(self.memory, self.slot(INDEX, side)), value) + filler(self.p, s)

    def read(self, s, side=None):
        p = self.p
        place = at(self.memory, self.slot(other_thread(p, s), side), member=addresses.some_member(p, self.memory))
        return results.emit(p, s, loaded(place)) + filler(p, s)


def exchange(p, s):
    x, inner = Exchange(p), phase(s)
    return [*x.write(inner), x.barrier(), *x.read(inner), *[x.barrier()] * s.repeats]


def exchange_loop(p, s):
    """The barriers take each place in the loop that they can."""
    x, before = Exchange(p), phase(s)
    inner, k, loop = group_loop(p, s)
    sync = x.barrier()
    code = p.weighted(
        (3, lambda: [loop(sync, *x.write(inner), sync, *x.read(inner))]),
        (2, lambda: [loop(*x.write(inner), sync, *x.read(inner), sync)]),
        (1, lambda: [*x.write(before), sync, loop(*x.read(inner), sync, *x.write(inner), sync)]),
        (1, lambda: [*x.write(before), loop(sync, *x.read(inner), sync, *x.write(inner))]),
        (1, lambda: [loop(*x.write(inner, k), sync, *x.read(inner, k))]),
        (1, lambda: [*x.write(before), loop(sync, *x.read(inner, k), *x.write(inner, k + 1))]),
        (1, lambda: [*x.write(before), sync, loop(*x.write(inner, k + 1), *x.read(inner, k), sync)]),
    )()
    return code + [sync] * s.repeats


def barrier_loop(p, s):
    """Any code, with a barrier at the start, the middle or the end of a loop."""
    inner, _, loop = group_loop(p, s)
    inner = inner.but(jumps=(("break", Flow.GROUP), ("continue", Flow.GROUP)))
    body = list(block(p, inner))
    body.insert(p.pick([0, len(body), p.between(0, len(body))]), barrier(p))
    return [loop(*body)]


def broadcast(p, s):
    """One thread decides for all, so the flow after it is uniform, though nothing in the code shows that."""
    cell, decided = at(shared(p, U32, 1), 0), p.variable("decided")
    decision = Assign(cell, word(p, phase(s).but(flow=Flow.THREAD)))
    code = [If(INDEX.equals(p.between(0, p.threads - 1)), (decision,)), barrier(p), Assign(decided, cell)]
    inner = phase(s).counting(decided)
    return code + p.pick([exchange_loop, barrier_loop])(p, inner) + results.emit(p, inner, decided) + ending(p, s)


def cached_tile(p, s):
    """A tile with a border is loaded in strides of the group, and then read at will."""
    length, i = p.threads + p.pick([0, 2, 5, p.threads]), p.variable("i")
    tile = shared(p, tile_element(p), length)
    loading = phase(s).but(flow=Flow.THREAD, repeats=True).knowing(i)
    body = tuple(results.store(p, at(tile, i), word(p, loading, 1) + i))
    inner = phase(s).reading(tile)
    first = loaded(addresses.array_place(p, inner, tile, lambda: word(p, inner, 1)))
    uses = [*results.emit(p, inner, first), *block(p, inner, 0)]
    return [Loop(i, INDEX, i < length, i + p.threads, body), barrier(p), *uses, *ending(p, s)]


def transpose(p, s):
    width, height = p.size[0], p.threads // p.size[0]
    tile, inner = shared(p, tile_element(p), width + p.pick([0, 1]), height), phase(s)
    row = LOCAL.component(1) + LOCAL.component(2) * p.size[1]
    turned = at(tile, INDEX // height, INDEX % height, member=addresses.some_member(p, tile))
    written = results.store(p, at(tile, LOCAL.component(0), row), word(p, inner))
    return [*written, barrier(p), *results.emit(p, inner, loaded(turned)), *ending(p, s)]


def filled(p, s):
    """A tile of integers, and the code that gives each thread's element a value."""
    type = p.pick([U32, U32, U64 if p.has("64 bits") else U32, U32.times(2) if p.has("vectors") else U32])
    tile = shared(p, type if p.threads <= 256 else U32, p.threads)
    return tile, results.store(p, at(tile, INDEX), word(p, phase(s)) * 0x9E3779B1 + INDEX)


def steps(p, fill, counter, start, test, next, body):
    """A loop that has a barrier between any two runs of its body, and before and after them all."""
    opens, attribute = p.chance(0.5), p.pick(["[loop]", "[loop]", ""])
    body = (barrier(p), *body) if opens else (*body, barrier(p))
    loop = Loop(counter, like(start), test, next, body, attribute)
    return [*fill, loop, barrier(p)] if opens else [*fill, barrier(p), loop]


def read_out(p, s, tile, index):
    return results.emit(p, phase(s), loaded(at(tile, index))) + ending(p, s)


def reduction(p, s):
    (tile, fill), stride = filled(p, s), p.variable("stride")
    combine = p.pick([lambda x, y: x + y, lambda x, y: x * 3 ^ y, lambda x, y: call("max", x, y)])
    if p.chance(0.5):
        header, takes_part = ((1 << (p.threads - 1).bit_length()) // 2, stride > 0, stride >> 1), INDEX < stride
    else:
        header, takes_part = (1, stride < p.threads, stride * 2), (INDEX % (stride * 2)).equals(0)
    step = Assign(at(tile, INDEX), combine(at(tile, INDEX), at(tile, INDEX + stride)))
    body = [If(call("&&", takes_part, INDEX + stride < p.threads), (step,))]
    return steps(p, fill, stride, *header, body) + read_out(p, s, tile, p.pick([0, INDEX]))


def scan(p, s):
    """Hillis and Steele's."""
    (tile, fill), offset = filled(p, s), p.variable("offset")
    earlier, own = p.variable("earlier", tile.element), at(tile, INDEX)
    fetch = Assign(earlier, choose(INDEX >= offset, at(tile, INDEX - offset), 0))
    body = [fetch, barrier(p), Assign(own, own + earlier)]
    return steps(p, fill, offset, 1, offset < p.threads, offset << 1, body) + read_out(p, s, tile, other_thread(p, s))


def bitonic_sort(p, s):
    count = min(1 << p.threads.bit_length() - 1, 64)
    tile = shared(p, addresses.struct("Pair") if p.has("structs") else U32, p.threads)
    key = ".key" if p.has("structs") else ""
    fill = results.store(p, at(tile, INDEX), (word(p, phase(s), 1) + INDEX) * 0x9E3779B1)
    k, j, held = p.variable("k"), p.variable("j"), p.variable("held", tile.element)
    partner = INDEX ^ j
    is_wrong = binary("==", at(tile, INDEX, member=key) > at(tile, partner, member=key), (INDEX & k).equals(0))
    swap = Assign(held, at(tile, INDEX)), Assign(at(tile, INDEX), at(tile, partner)), Assign(at(tile, partner), held)
    step = If(call("&&", INDEX < count, partner > INDEX), (If(is_wrong, swap),))
    opens = p.chance(0.5)
    merge = Loop(j, k >> 1, j > 0, j >> 1, (barrier(p), step) if opens else (step, barrier(p)), "[loop]")
    sort = Loop(k, like(2), k <= count, k << 1, (merge,), "[loop]")
    code = [*fill, sort, barrier(p)] if opens else [*fill, barrier(p), sort]
    return code + results.emit(p, phase(s), at(tile, INDEX, member=key)) + ending(p, s)


def histogram(p, s):
    type = p.pick([U32, U32, I32, U64 if p.has("64 bits") else U32])
    bins, i, inner = shared(p, type, p.pick([1, 4, 16, 37])), p.variable("i"), phase(s)
    count = bins.shape[0]
    clear = Loop(i, INDEX, i < count, i + p.threads, (Assign(at(bins, i), unfold(i * 0x01010101, type)),))
    voter = inner.but(flow=Flow.THREAD)
    vote = Atomic(p.pick(COMMUTING_ATOMICS), at(bins, word(p, voter, 1) % count), (unfold(word(p, voter, 1), type),))
    votes = If(condition(p, inner, Flow.THREAD), (vote,)) if p.chance(0.5) else vote
    return [clear, barrier(p), votes, barrier(p), *read_out(p, s, bins, INDEX % count)]


def compaction(p, s):
    """Threads append to a list in any order, and only the list's length and sum are used."""
    counts, items, inner = shared(p, U32, 2), shared(p, U32, p.threads), phase(s)
    slot, length, total = p.variable("slot"), at(counts, 0), at(counts, 1)
    take = [Atomic("Add", length, (like(1),), slot)]
    if p.has("waves") and s.allows_waves:
        everyone, wanted = (Const(BOOL, True),), p.variable("wanted")
        ask = Atomic("Add", length, (wanted,), slot)
        share = Assign(slot, call("WaveReadLaneFirst", slot) + Op(U32, "WavePrefixCountBits", everyone))
        take = [
            Assign(wanted, Op(U32, "WaveActiveCountBits", everyone)),
            If(Op(BOOL, "WaveIsFirstLane"), (ask,)),
            share,
        ]
    append = If(
        condition(p, inner, Flow.THREAD), (*take, Assign(at(items, slot), word(p, inner.but(flow=Flow.THREAD), 1)))
    )
    clear = If(INDEX.equals(0), (Assign(length, like(0)), Assign(total, like(0))))
    add_up = If(INDEX < length, (Atomic("Add", total, (at(items, INDEX),)),))
    code = [clear, barrier(p), append, barrier(p), add_up, barrier(p)]
    return code + results.emit(p, inner, total * 1025 + length) + ending(p, s)


def wave_scan(p, s):
    """Each wave scans itself, and adds the sums of the waves before it."""
    sums, inner = shared(p, U32, -(-p.threads // 4)), phase(s)
    value, prefix, total, i = p.variable("item"), p.variable("prefix"), p.variable("total"), p.variable("i")
    wave = INDEX // Op(U32, "WaveGetLaneCount")
    return [
        Assign(value, word(p, inner, 1)),
        Assign(prefix, call("WavePrefixSum", value)),
        Assign(total, call("WaveActiveSum", value)),
        If(LANE.equals(0), (Assign(at(sums, wave), total),)),
        barrier(p),
        counted(i, wave, [Assign(prefix, prefix + at(sums, i))]),
        *results.emit(p, inner, prefix),
        *ending(p, s),
    ]


def shapes(p):
    return [
        (2, exchange),
        (6, exchange_loop),
        (2, barrier_loop),
        (1.5, broadcast),
        (2, cached_tile),
        (1, transpose),
        (1.5, reduction),
        (1.5, scan),
        (1, bitonic_sort),
        (2 * p.has("atomics"), histogram),
        (2 * p.has("atomics"), compaction),
        (1.5 * p.has("waves"), wave_scan),
    ]
