"""Runs a program's tree in NumPy: an opinion that owes nothing to DXC or to Refract.

All threads go in lockstep under a mask, which is one of the schedules that a race-free program must allow. Whatever
could give another result elsewhere raises Undefined, and that is what keeps the reducer's programs sound.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from . import ops
from .ops import Undefined
from .storage import FIRST_ATOMIC, READ, WRITE, Storage
from .tree import (
    GROUP,
    INDEX,
    LOCAL,
    THREAD,
    Assign,
    Atomic,
    Barrier,
    Call,
    Const,
    If,
    Jump,
    Loop,
    Op,
    Place,
    Sample,
    Switch,
    Var,
    at,
    memories,
    walk,
)

MOST_ITERATIONS = 3000  # of all loops together


def coordinates(index, extents):
    return np.array(np.unravel_index(index, extents[::-1])[::-1], "u4")


def address(mode, i, extent):
    if mode == "mirror":
        return np.minimum(i % (2 * extent), ~i % (2 * extent))
    return {"wrap": i % extent, "clamp": np.clip(i, 0, extent - 1), "border": np.where(i < 0, extent, i)}[mode]


@dataclass
class Exits:
    """The lanes that have left a loop's iteration or a switch."""

    is_loop: bool
    broke: np.ndarray
    continued: np.ndarray


class Machine:
    """Each group is padded to whole waves. A statement takes the active lanes, and returns those that go on."""

    def __init__(self, program, wave_size, backwards):
        self.program, self.wave_size, self.backwards = program, wave_size, backwards
        threads = math.prod(program.size)
        self.padded = -(-threads // wave_size) * wave_size
        self.group, index = np.divmod(np.arange(self.padded * math.prod(program.groups)), self.padded)
        self.exists = (index < threads)[None]
        local, group = coordinates(index % threads, program.size), coordinates(self.group, program.groups)
        thread = group * np.array(program.size, "u4")[:, None] + local
        # Variables and memories by name. Those of the running function are in its frame.
        self.globals = {INDEX.name: index[None].astype("u4"), LOCAL.name: local, GROUP.name: group, THREAD.name: thread}
        self.frame = {}
        self.epochs = {"Group": np.zeros_like(index), "Device": np.zeros_like(index)}
        self.exits = []
        self.iterations = 0
        self.is_precise = False
        self.saw_order = False

    # ---- Variables and memory ----

    def home(self, variable):
        return self.frame if variable.qualifier in ("", "precise") else self.globals

    def storage(self, memory):
        home = self.frame if memory.kind == "local" else self.globals
        if memory.name not in home:
            home[memory.name] = Storage(memory, self.program.seed, self.group)
        return home[memory.name]

    def access(self, kind, place, active):
        storage = self.storage(place.memory)
        cells, touched = storage.locate(place, [self.value(i, active) for i in place.index], active)
        storage.note(kind, cells, touched, self.epochs["Group" if place.memory.kind == "groupshared" else "Device"])
        return storage, cells, touched

    def assign(self, target, values, active):
        if isinstance(target, Var):
            self.home(target)[target.name] = np.where(active, values, self.value(target, active))
        else:
            storage, cells, touched = self.access(WRITE, target, active)
            storage.store(values, cells, touched)

    # ---- Expressions ----

    def value(self, e, active):
        match e:
            case Op():
                return self.op(e, active)
            case Const():
                return np.full((e.type.count, 1), e.value, e.type.dtype)
            case Var():
                found = self.home(e).get(e.name)
                return np.zeros((e.type.count, 1), e.type.dtype) if found is None else found
            case Place():
                storage, cells, touched = self.access(READ, e, active)
                return storage.load(e.type, cells, touched)
            case Sample():
                return self.sample(e, active)

    def op(self, e, active):
        if e.name in ops.LAZY:
            return self.lazy_op(e, active)
        args = [self.value(arg, active) for arg in e.args]
        if e.name in ops.WAVE:
            result = self.wave_op(e.name, args, active)
        elif e.name in ops.QUAD:
            result = self.quad_op(e.name, args[0], active)
        else:
            self.check_operands(e, args, active)
            result = ops.ARITHMETIC[e.name][1](*args)
        result = result.astype(e.type.dtype, copy=False)
        if e.type.is_float:
            self.check_float(result, active)
        return result

    def lazy_op(self, e, active):
        test = self.value(e.args[0], active)
        if e.name == "&&":
            return test & self.value(e.args[1], active & test)
        if e.name == "||":
            return test | self.value(e.args[1], active & ~test)
        return np.where(test, self.value(e.args[1], active & test), self.value(e.args[2], active & ~test))

    def check_operands(self, e, args, active):
        """DXC's optimiser takes these for impossible, whatever a GPU does with them."""
        if e.name in ("/", "%") and (active & (args[1] <= 0)).any():
            raise Undefined("a divisor that is not positive")
        if e.name == "cast" and args[0].dtype.kind == "f" and e.type.dtype.kind in "iu":
            limits = np.iinfo(e.type.dtype)
            if (active & ~((args[0] >= limits.min) & (args[0].astype("f8") < limits.max))).any():
                raise Undefined("a float that does not fit its integer")
        if e.name == "clamp" and (active & (args[1] > args[2])).any():
            raise Undefined("a clamp to an empty range")

    def check_float(self, x, active):
        """Unless it is precise, a float is a small number of quarters, so no order of operations rounds it."""
        size = np.abs(x.astype("f8"))
        if self.is_precise:
            is_sound = (size == 0) | ((size >= np.finfo(x.dtype).tiny) & np.isfinite(size))
        else:
            is_sound = (size % 0.25 == 0) & (size <= (512 if x.itemsize == 2 else 2**20))
        if (active & ~is_sound).any():
            raise Undefined("a float that may be rounded or flushed")

    def spread(self, x):
        return np.broadcast_to(x, (len(x), len(self.group)))

    def wave_op(self, name, args, active):
        active, *args = (self.spread(x).reshape(len(x), -1, self.wave_size) for x in (active, *args))
        result = ops.WAVE[name][1](active, *args)
        return np.broadcast_to(result, (len(result), *active.shape[1:])).reshape(len(result), -1)

    def quad_op(self, name, x, active):
        """A quad is four threads of a group that is one row, and otherwise a block of 2 x 2 (shader model 6.6)."""
        width, height, depth = self.program.size
        is_row = height == depth == 1
        if width % 4 if is_row else width % 2 or height % 2:
            raise Undefined("a group that is not made of quads")
        local = self.globals[LOCAL.name].astype(int)
        own = local[0] % 4 if is_row else local[0] % 2 + local[1] % 2 * 2
        distance = np.array([0, 1, 2, 3] if is_row else [0, 1, width, width + 1])
        corner = np.where(active[0], np.arange(len(own)) - distance[own], 0)
        if (active & ~active[0, corner + distance[:, None]]).any():
            raise Undefined("a quad with an inactive lane")
        return self.spread(x)[:, corner + distance[ops.QUAD[name][1](own)]]

    def sample(self, e, active):
        memory, storage, (filter, mode) = e.memory, self.storage(e.memory), e.memory.sampler
        x, y = (self.value(i, active).astype(int) for i in e.index)
        if (active & ((abs(x) > 256) | (abs(y) > 256))).any():
            raise Undefined("a sample too far out to be exact")

        def texel(dx, dy):
            index = address(mode, x + dx, memory.shape[0]), address(mode, y + dy, memory.shape[1])
            return storage.load(memory.element, *storage.locate(at(memory, 0, 0), index, active))

        corners = [texel(0, 1), texel(1, 1), texel(1, 0), texel(0, 0)]
        if e.gathers:
            return np.array([corner[0] for corner in corners])
        return sum(corners) / 4 if filter == "linear" else corners[3]

    # ---- Statements ----

    def block(self, body, active):
        for s in body:
            if not active.any():
                break
            active = self.statement(s, active)
        return active

    def statement(self, s, active):
        match s:
            case Assign():
                self.is_precise = isinstance(s.target, Var) and s.target.qualifier == "precise"
                values = self.value(s.value, active)
                self.is_precise = False
                self.assign(s.target, values, active)
            case Atomic():
                self.atomic(s, active)
            case Barrier():
                self.barrier(s, active)
            case Call():
                self.call(s, active)
            case If():
                test = self.value(s.test, active)
                return self.block(s.body, active & test) | self.block(s.otherwise, active & ~test)
            case Loop():
                return self.loop(s, active)
            case Switch():
                return self.switch(s, active)
            case Jump():
                return self.jump(s, active)
        return active

    def atomic(self, s, active):
        dtype = s.target.type.dtype
        args = [self.spread(self.value(arg, active)) for arg in s.args]
        kind = FIRST_ATOMIC << ops.COMMUTING_ATOMICS.index(s.op) if s.op in ops.COMMUTING_ATOMICS else WRITE
        storage, cells, touched = self.access(kind, s.target, active)
        if s.result and (touched != active).any():
            raise Undefined("the result of an atomic outside its view")
        old = storage.load(s.target.type, cells, touched)
        lanes = np.flatnonzero(touched[0])[:: -1 if self.backwards else 1]
        latest, new = {}, old.copy()
        for lane, cell in zip(lanes.tolist(), cells[0, lanes].tolist(), strict=True):
            old[0, lane] = latest.get(cell, old[0, lane])
            latest[cell] = dtype.type(ops.ATOMICS[s.op](old[0, lane], *(arg[0, lane] for arg in args)))
        new[0, lanes] = [latest[cell] for cell in cells[0, lanes].tolist()]
        storage.store(new, cells, touched)
        if s.result:
            self.saw_order |= len(latest) < len(lanes)
            self.assign(s.result, old, active)

    def barrier(self, s, active):
        arrived = active.reshape(-1, self.padded).sum(1)
        if (arrived % math.prod(self.program.size)).any():
            raise Undefined("a barrier in divergent flow")
        for scope, epochs in self.epochs.items():
            if s.scope in (scope, "All"):
                epochs += active[0]

    def call(self, s, active):
        function = s.function
        passed = zip((*function.inputs, function.inout), (*s.args, s.target), strict=True)
        frame = {parameter.name: self.value(arg, active) for parameter, arg in passed}
        caller, self.frame = self.frame, frame
        self.block(function.body, active)
        self.frame = caller
        self.assign(s.target, frame[function.inout.name], active)

    def jump(self, s, active):
        if s.word == "break":
            self.exits[-1].broke |= active
        elif s.word == "continue":
            next(exits for exits in reversed(self.exits) if exits.is_loop).continued |= active
        return np.zeros_like(active)

    def loop(self, s, active):
        exits = Exits(True, np.zeros_like(active), np.zeros_like(active))
        self.exits.append(exits)
        self.assign(s.counter, self.value(s.start, active), active)
        must_test = s.tests_first
        while active.any():
            if must_test:
                test = self.value(s.test, active)
                exits.broke |= active & ~test
                active = active & test
            must_test = True
            self.iterations += 1
            if self.iterations > MOST_ITERATIONS:
                raise Undefined("a loop that may not end")
            exits.continued = np.zeros_like(active)
            active = self.block(s.body, active) | exits.continued
            self.assign(s.counter, self.value(s.next, active), active)
        return self.exits.pop().broke

    def switch(self, s, active):
        selector = self.value(s.selector, active)
        is_default = ~np.isin(selector, [label for case in s.cases for label in case.labels if label is not None])
        exits = Exits(False, np.zeros_like(active), np.zeros_like(active))
        self.exits.append(exits)
        waiting, falling = active, np.zeros_like(active)
        for case in s.cases:
            hits = [is_default if label is None else selector == label for label in case.labels]
            chosen = active & functools.reduce(np.logical_or, hits)
            waiting = waiting & ~chosen
            falling = self.block(case.body, chosen | falling)
            if not case.falls_through:
                exits.broke |= falling
                falling = np.zeros_like(active)
        return self.exits.pop().broke | falling | waiting

    def run(self):
        with np.errstate(all="ignore"):
            self.block(self.program.body, self.exists)
        written = [self.storage(memory) for memory in memories(self.program) if memory.writable]
        for storage in written:
            storage.check_races()
        return {storage.memory.name: storage.to_bytes() for storage in written if storage.memory.is_bound}


def sees_waves(program):
    return any(isinstance(n, Op) and n.name in ops.WAVE for n in walk(program))


def evaluate(program, wave_size):
    """The bytes of each writable resource after the dispatch, by name."""
    machine = Machine(program, wave_size, backwards=False)
    results = machine.run()
    if machine.saw_order and Machine(program, wave_size, backwards=True).run() != results:
        raise Undefined("a result that depends on the order of atomics")
    return results
