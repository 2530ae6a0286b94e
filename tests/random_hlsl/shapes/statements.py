"""Random statements within one thread: control flow, helpers, arrays. Each maker returns a list."""

from ..tree import (
    BOOL,
    F32,
    I32,
    INDEX,
    U32,
    U64,
    Assign,
    Atomic,
    Call,
    Case,
    Const,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Place,
    Switch,
    at,
    binary,
    call,
    like,
)
from . import addresses, results
from .expressions import agreed, condition, float_type, fold, loaded, unfold, uniform, word
from .plan import Flow

DEEPEST = 3


def define(p, s):
    """A new variable's first assignment, and the scope after it."""
    variable = p.variable("v", BOOL if p.chance(0.2) else addresses.scalar_type(p))
    value = condition(p, s, Flow.THREAD) if variable.type == BOOL else unfold(word(p, s), variable.type)
    return Assign(variable, value), s.knowing(loaded(variable)).but(variables=(*s.variables, variable))


def block(p, s, least=1):
    """Statements, in which each new variable ends up in an output."""
    code, named = [], []
    for made in range(3):
        if made >= least and (p.budget <= 0 or p.chance(0.4)):
            break
        if p.chance(0.3):
            definition, s = define(p, s)
            code.append(definition)
            named.append(definition.target)
        code += statement(p, s)
    for variable in named:
        code += results.emit(p, s.but(repeats=True), loaded(variable))
    return tuple(code)


def statement(p, s):
    p.budget -= 1
    nests = p.budget >= 0 and s.depth < DEEPEST
    exits = [jump for jump in s.jumps if s.flow >= jump[1]]
    shapes = [(weight * nests, make) for weight, make in p.shapes if s.flow == Flow.GROUP]
    return p.weighted(
        (3, result),
        (0.7, record),
        (3 * bool(s.variables), update),
        (3 * bool(s.arrays), array_store),
        (4 * bool(exits), lambda p, s: jump(p, s, *p.pick(exits))),
        (p.has("floats"), precise_float),
        (p.has("atomics"), own_atomic),
        (3 * nests, branch),
        (4 * nests * p.has("loops"), loop),
        (3 * nests * p.has("switches"), switch),
        (3 * nests * p.has("helpers"), helper),
        (3 * nests * p.has("arrays"), array),
        (0.7 * nests * (p.has("waves") and s.allows_waves), waterfall),
        *shapes,
    )(p, s)


def result(p, s):
    return results.emit(p, s, word(p, s))


def update(p, s):
    variable = p.pick(s.variables)
    if variable.type == BOOL:
        return [Assign(variable, binary("!=", variable, condition(p, s, Flow.THREAD)))]
    return [
        Assign(variable, unfold(binary(p.pick("+^"), loaded(variable) * p.pick([1, 3]), word(p, s)), variable.type))
    ]


def record(p, s):
    """Loads and stores that overlap, in words that one thread has. A target may merge them, but not reorder them."""
    length, kind = p.pick([4, 5, 6, 8, 12]), p.pick(["ByteAddressBuffer", "StructuredBuffer"])
    memory = p.memory("Records", kind, U32, p.total * length - p.pick([0, 0, 1, 3]), writable=True)
    base, code, held = p.thread_number() * length, [], word(p, s, 0)
    for _ in range(p.between(3, 6)):
        type = U32.times(p.pick([1, 1, 2, 3, 4]) if kind == "ByteAddressBuffer" else 1)
        room = length - type.count + 1
        place = Place(type, memory, (base + (word(p, s, 0) % room if p.chance(0.2) else p.between(0, room - 1)),))
        if p.chance(0.5):
            code += results.store(p, place, held + 1)
        else:
            code.append(Assign(p.variable(), loaded(place) + held * 3))
            held = code[-1].target
    return code + results.emit(p, s, held)


def precise_float(p, s):
    """Operations that round, on floats from 1 to 2. None may be fused or reordered."""
    type = float_type(p)
    x, y, z = (Op(F32, "asfloat", (word(p, s, 1) * 0x9E3779B1 >> 9 | 0x3F800000,)) for _ in range(3))
    if type.bits == 16:
        x, y, z = (((word(p, s, 1) * 41 & 1023).to(type) * 2**-10 + 1) for _ in range(3))
    x, y, z = x.to(type), y.to(type), z.to(type)
    value = p.pick([x * y + z, x * y * z - 1, (x + y) * z + x])
    if type.bits == 64:
        # The value is below 16, so this integer has each of its bits.
        exact = p.variable("exact", type, "precise")
        return [Assign(exact, value * 2**58), *results.emit(p, s, fold(exact.to(U64)))]
    exact = p.variable("exact", F32, "precise")
    return [Assign(exact, value.to(F32)), *results.emit(p, s, Op(U32, "asuint", (exact,)))]


def own_atomic(p, s):
    """On a place that one thread has, any atomic has one result."""
    memory = p.memory("Own", p.pick(["StructuredBuffer", "ByteAddressBuffer", "Buffer"]), U32, p.total, writable=True)
    op, old = p.pick(["Exchange", "CompareExchange", "Add", "Max", "Xor"]), p.variable("old")
    args = (word(p, s, 0) & 7, word(p, s, 1)) if op == "CompareExchange" else (word(p, s, 1),)
    return [Atomic(op, at(memory, p.thread_number()), args, old), *results.emit(p, s, old)]


def some_flow(p, s):
    """How far the threads of a new scope agree."""
    flow = p.weighted((4, Flow.THREAD), (3 * p.has("quads"), Flow.QUAD), (4 if p.has("barriers") else 1, Flow.GROUP))
    return min(flow, s.flow) if p.chance(0.8) else flow


def branch(p, s):
    flow = some_flow(p, s)
    test, inner = condition(p, s, flow), s.inside(flow)
    otherwise = block(p, inner) if p.chance(0.4) else ()
    return [If(test, block(p, inner), otherwise, p.pick(["", "", "[branch]"]))]


def jump(p, s, word_, flow):
    # DXIL cannot always say whether the code before a break is inside its loop, so that code has no wave ops.
    last = s.inside(flow, jumps=(), allows_waves=False)
    code = result(p, last) if p.chance(0.5) else []
    if word_ == "return" and not s.in_helper:
        code += results.flush(p, last)
    return [If(condition(p, s, flow), (*code, Jump(word_)))]


def loop_scope(p, s, flow):
    flow = min(flow, s.flow)
    jumps = [jump for jump in s.jumps if jump[0] == "return"]
    if p.chance(0.6):
        jumps += [("break", flow), ("continue", flow)]
    # A thread that returned would be missed in the next iteration.
    return s.inside(flow, jumps=tuple((word_, max(needs, flow)) for word_, needs in jumps), repeats=True)


def counted(counter, count, body, attribute="[loop]"):
    return Loop(counter, Const(U32, 0), counter < count, counter + 1, tuple(body), attribute)


def loop(p, s):
    flow, i = some_flow(p, s), p.variable("i")
    inner = loop_scope(p, s, flow)
    inner = inner.counting(i) if inner.flow == Flow.GROUP else inner.knowing(i)
    # The bound is held, since the body may change what it came from.
    bound = p.variable("n")
    code = [Assign(bound, agreed(p, s, flow) % p.between(2, 4) + p.pick([0, 1, 2]))]
    start, test, next = p.weighted(
        (4, (0, i < bound, i + 1)),
        (2, (0, i < p.between(2, 3), i + 1)),
        (1, (bound, i > 0, i - 1)),
        (1, (1, i <= bound * 2, i << 1)),
        (1, (bound * 2, i > 0, i >> 1)),
        (1, (bound, i.to(I32) >= 1, i - 2)),
        (2 * (inner.flow == Flow.THREAD), (INDEX, i < p.threads * 2 + p.between(0, 5), i + p.threads)),
    )
    tests_first = not isinstance(start, int) or p.chance(0.7)
    code.append(Loop(i, like(start), test, next, block(p, inner), p.pick(["", "[loop]", "[loop]"]), tests_first))
    return code + (results.emit(p, s, i) if p.chance(0.3) else [])


def waterfall(p, s):
    """Serves one key of the wave in each iteration."""
    key, i, first = p.variable("key"), p.variable("i"), p.variable("first")
    served = results.emit(p, s.but(repeats=True), call("WaveActiveSum", word(p, s, 0)) + i)
    body = Assign(first, call("WaveReadLaneFirst", key)), If(first.equals(key), (*served, Jump("break")))
    return [Assign(key, word(p, s, 1) % p.between(2, 5)), counted(i, 8, body)]


def switch(p, s):
    flow = some_flow(p, s)
    labels = p.random.sample(range(6), p.between(2, 4))
    if p.chance(0.7):
        labels[p.between(0, len(labels) - 1)] = None
    jumps = tuple(jump for jump in s.jumps if jump[0] != "break")
    inner = s.inside(flow, jumps=(*jumps, ("break", min(flow, s.flow))))
    cases, is_joined = [], False
    while labels:
        own = [labels.pop() for _ in range(min(len(labels), p.pick([1, 1, 2])))]
        falls_through = bool(labels) and p.chance(0.25)
        # Direct3D does not say whether lanes that come to a case by different labels meet there.
        is_joined |= len(own) > 1 or None in own
        scope = inner.but(allows_waves=False) if is_joined else inner
        cases.append(Case(tuple(own), block(p, scope), falls_through))
        is_joined = falls_through
    return [Switch(agreed(p, s, flow) % 7, tuple(cases))]


def helper(p, s):
    argument, inout = p.variable("a"), p.variable("sum")
    flow = min(s.flow, some_flow(p, s))
    inner = s.inside(flow, values=(argument,), variables=(), uniforms=(), jumps=(("return", flow),), sum=inout)
    inner = inner.but(repeats=True, in_helper=True)
    inner = inner.but(readable=visible_in_helper(s.readable), arrays=visible_in_helper(s.arrays))
    function = Function((argument,), inout, (Assign(inout, inout * 5 + argument), *block(p, inner)))
    target = p.variable("out")
    calls = [Call(function, (word(p, s, 1),), target) for _ in range(p.pick([1, 1, 2]))]
    return [*calls, *results.emit(p, s, target)]


def visible_in_helper(arrays):
    return tuple(memory for memory in arrays if memory.kind != "local")


def array(p, s):
    """A local or static array is filled, used at random, and read out."""
    length, i, j = p.pick([2, 3, 4, 5, 8]), p.variable("i"), p.variable("i")
    memory = p.memory("array", p.pick(["local", "local", "static"]), addresses.element_type(p), length, writable=True)
    plain = s.but(allows_waves=False, repeats=True)
    fill = counted(i, length, results.store(p, at(memory, i), word(p, plain.knowing(i), 1) + i), p.pick(["", "[loop]"]))
    inner = s.inside(arrays=(*s.arrays, memory)).reading(memory)
    member = addresses.some_member(p, memory)
    read_out = counted(j, length, results.emit(p, plain, loaded(at(memory, j, member=member))))
    return [fill, *array_store(p, inner), *block(p, inner, 0), read_out]


def array_store(p, s):
    memory = s.arrays[-1]
    target, source = (at(memory, p.pick([word(p, s, 1), uniform(p, s)]) % memory.shape[0]) for _ in range(2))
    if p.chance(0.25):
        return [Assign(target, source)]
    held = p.variable("index")
    return [Assign(held, target.index[0]), *results.store(p, at(memory, held), word(p, s, 1))]
