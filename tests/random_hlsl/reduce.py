"""Shrinks a program while it keeps one defined result and still fails."""

import dataclasses

from .evaluate import evaluate
from .ops import Undefined
from .tree import (
    INDEX,
    U32,
    Assign,
    Call,
    Case,
    Const,
    Expr,
    If,
    Jump,
    Loop,
    Node,
    Statement,
    Switch,
    Var,
    field_names,
    walk,
)

# These name where a value goes, so they are not replaced by values. The indices in them are.
TARGETS = ("target", "counter", "result", "inputs", "inout")


def inner_blocks(s):
    """What can stand in a statement's place."""
    match s:
        case If():
            return [s.body, s.otherwise]
        case Loop():
            return [(Assign(s.counter, s.start), *s.body)]
        case Switch():
            return [case.body for case in s.cases]
        case Call():
            passed = map(Assign, (*s.function.inputs, s.function.inout), (*s.args, s.target))
            return [(*passed, *s.function.body, Assign(s.target, s.function.inout))]
    return []


def shorter_lists(items):
    """Without a run of items, the longest runs first; or with a statement opened."""
    length = len(items)
    while length:
        for first in range(0, len(items), length):
            yield items[:first] + items[first + length :]
        length //= 2
    for k, item in enumerate(items):
        for block in filter(None, inner_blocks(item)):
            yield items[:k] + block + items[k + 1 :]


def simpler_expressions(e):
    if isinstance(e, Const):
        return
    yield Const(e.type, 0)
    if not e.type.is_struct:
        yield Const(e.type, 1)
    if not isinstance(e, Var):
        if e.type == U32:
            yield INDEX
        parts = [n for n in walk(e) if n is not e and n.type == e.type and not isinstance(n, Const)]
        yield from list(dict.fromkeys(parts))[:6]


def smaller_extents(extents):
    for axis, extent in enumerate(extents):
        for smaller in dict.fromkeys([1, extent // 2]):
            if 0 < smaller < extent:
                yield (*extents[:axis], smaller, *extents[axis + 1 :])


def replacements(item, name):
    """What may stand in place of the item, which is or is in a field of that name."""
    if name in ("groups", "size"):
        return smaller_extents(item) if isinstance(item, tuple) else ()
    if isinstance(item, tuple) and item and isinstance(item[0], Statement | Case):
        return shorter_lists(item)
    if isinstance(item, Expr) and name not in TARGETS:
        return simpler_expressions(item)
    return ()


def sites(item, name="", path=()):
    """Each part of a tree, parents first, with its field's name and the steps that lead to it."""
    yield item, name, path
    if isinstance(item, tuple):
        for k, part in enumerate(item):
            yield from sites(part, name, (*path, k))
    elif isinstance(item, Node):
        for field in field_names(type(item)):
            if isinstance(getattr(item, field), tuple | Node):
                yield from sites(getattr(item, field), field, (*path, field))


def replaced(item, path, new):
    if not path:
        return new
    step, rest = path[0], path[1:]
    if isinstance(item, tuple):
        return (*item[:step], replaced(item[step], rest, new), *item[step + 1 :])
    return dataclasses.replace(item, **{step: replaced(getattr(item, step), rest, new)})


def has_stray_jump(body, allowed=("return",)):
    for s in body:
        match s:
            case Jump() if s.word not in allowed:
                return True
            case Loop():
                is_stray = has_stray_jump(s.body, ("return", "break", "continue"))
            case Switch():
                is_stray = any(has_stray_jump(case.body, (*allowed, "break")) for case in s.cases)
            case Call():
                is_stray = has_stray_jump(s.function.body)
            case _:
                is_stray = any(has_stray_jump(block, allowed) for block in inner_blocks(s))
        if is_stray:
            return True
    return False


def is_sound(program, wave_size):
    if has_stray_jump(program.body):
        return False
    try:
        evaluate(program, wave_size)
    except Undefined:
        return False
    return True


def sweep(program, accepts, wants):
    """Tries each site that is wanted, and stays at one for as long as it shrinks."""
    number = 0
    while number < len(found := [site for site in sites(program) if wants(site[0])]):
        item, name, path = found[number]
        candidates = (replaced(program, path, new) for new in replacements(item, name))
        if smaller := next(filter(accepts, candidates), None):
            program = smaller
        else:
            number += 1
    return program


def reduce(program, wave_size, fails):
    """The program from which no one step leads to another for which `fails` holds."""
    tried = {program}

    def accepts(candidate):
        if candidate in tried:
            return False
        tried.add(candidate)
        return is_sound(candidate, wave_size) and fails(candidate)

    # Statements go first, since each takes many expressions with it.
    while True:
        smaller = sweep(program, accepts, lambda item: isinstance(item, tuple))
        smaller = sweep(smaller, accepts, lambda item: isinstance(item, Expr))
        if smaller is program:
            return program
        program = smaller
