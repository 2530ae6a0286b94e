"""A seed's program: race-free, and with one result at each wave size.

A new op is a row of ops.py and a use in shapes/expressions.py.
"""

import math

from .shapes import cooperation, results, statements
from .shapes.expressions import loaded
from .shapes.plan import Flow, Plan, Scope
from .tree import Program, memories, variables

SHARED_BYTES = 32768  # Direct3D's limit


def shared_bytes(program):
    """At most; a struct is counted as if all of its scalars had 64 bits."""
    tiles = [memory for memory in memories(program) if memory.kind == "groupshared"]
    return sum(math.prod(tile.shape) * tile.element.count * tile.element.dtype.itemsize for tile in tiles)


def main_body(p):
    s = Scope()
    if p.has("a running sum"):
        s = s.but(sum=p.variable("sum", qualifier=p.pick(["", "", "static"])))
    code = []
    for _ in range(p.pick([0, 0, 1, 2])):
        definition, s = statements.define(p, s)
        code.append(definition)
    if p.has("barriers"):
        p.shapes = cooperation.shapes(p)
        s = s.but(jumps=(("return", Flow.GROUP),) * p.has("returns"))
        code += statements.block(p, s, 0) if p.chance(0.3) else ()
        code += p.weighted(*p.shapes)(p, s)
        p.budget -= 2
        code += statements.block(p, s, 0)
        p.shapes = []
    # Threads that return no longer keep the others from a barrier.
    if p.has("returns"):
        flow = Flow.QUAD if p.has("quads") else Flow.THREAD
        s = s.but(flow=flow, jumps=(("return", flow),))
        code += statements.jump(p, s, "return", flow) + statements.result(p, s)
    while p.budget > 0:
        code += statements.block(p, s)
    for variable in s.variables:
        code += results.emit(p, s.but(repeats=True), loaded(variable))
    code += results.flush(p, s)
    for number in reversed(p.numbering()):
        if number.target in variables(tuple(code)):
            code.insert(0, number)
    return tuple(code)


def generate(seed):
    p = Plan(seed)
    while True:
        budget = p.budget
        program = Program(seed, p.size, p.groups, main_body(p))
        if shared_bytes(program) <= SHARED_BYTES and any(m.writable and m.is_bound for m in memories(program)):
            return program
        p.budget = budget
