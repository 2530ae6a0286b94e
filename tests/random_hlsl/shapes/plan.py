"""What is decided about a program before its code is written, and what a point in that code may do."""

import dataclasses
import enum
import math
import random
from dataclasses import dataclass

from ..tree import GROUP, INDEX, THREAD, U32, Assign, Memory, Var

# Each program has a few features, with these chances. Leaving one out matters as much as putting it in: the CPU target
# fuses groups and picks its own wave size only for a shader without barriers and wave ops.
FEATURES = {
    "barriers": 0.5,
    "waves": 0.4,
    "quads": 0.15,
    "loops": 0.7,
    "switches": 0.3,
    "returns": 0.3,
    "helpers": 0.25,
    "arrays": 0.3,
    "atomics": 0.3,
    "textures": 0.3,
    "vectors": 0.4,
    "structs": 0.25,
    "16 bits": 0.25,
    "64 bits": 0.25,
    "floats": 0.3,
    "group ids": 0.4,
    "a running sum": 0.5,
}

SIZES = [
    [(32, 1, 1), (64, 1, 1), (64, 1, 1), (128, 1, 1), (8, 8, 1), (8, 8, 1), (16, 4, 1), (4, 4, 4), (16, 8, 1)],
    [(64, 1, 1), (96, 1, 1), (256, 1, 1), (16, 16, 1), (32, 2, 1), (8, 4, 2), (20, 1, 1), (6, 6, 1), (12, 10, 1)],
    [(33, 1, 1), (65, 1, 1), (100, 1, 1), (7, 5, 1), (9, 9, 1), (3, 5, 7), (17, 3, 1), (5, 3, 3), (63, 1, 1)],
    [(1, 64, 1), (2, 32, 1), (1, 37, 1), (3, 24, 1), (1, 1, 64), (2, 2, 16), (1, 5, 9), (4, 18, 1), (1, 130, 1)],
    [(1, 1, 1), (2, 1, 1), (3, 1, 1), (4, 1, 1), (2, 2, 1), (1, 3, 1), (1, 1, 2), (8, 1, 1), (4, 4, 1), (5, 1, 1)],
]
LARGEST_SIZES = [(1024, 1, 1), (32, 32, 1), (1, 1024, 1), (4, 4, 64), (1000, 1, 1)]
MOST_THREADS = 640
MOST_THREADS_OF_LONG_ROWS = 2500

GROUP_NUMBER, BY_GROUP, BY_ROW = (Var(U32, name, "static") for name in ("groupNumber", "byGroup", "byRow"))


class Flow(enum.IntEnum):
    """Which threads are sure to go the same way."""

    THREAD = 0
    QUAD = 1
    GROUP = 2


@dataclass(frozen=True)
class Scope:
    flow: Flow = Flow.GROUP
    values: tuple = ()  # uint expressions that are at hand
    variables: tuple = ()  # those that may be changed, of any type
    uniforms: tuple = ()  # those that the whole group agrees on
    readable: tuple = ()  # arrays that are set, and that no other thread is writing
    arrays: tuple = ()  # the thread's own
    jumps: tuple = ()  # pairs of a word, and the flow that the threads which stay must keep
    sum: Var | None = None  # where results are gathered, if not in memory
    depth: int = 0
    repeats: bool = False  # the code may run more than once
    allows_waves: bool = True
    in_helper: bool = False

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def inside(self, flow=Flow.GROUP, **changes):
        return self.but(flow=min(self.flow, flow), depth=self.depth + 1, **changes)

    def knowing(self, *values):
        return self.but(values=(*self.values, *values))

    def counting(self, counter):
        return self.knowing(counter).but(uniforms=(*self.uniforms, counter))

    def reading(self, memory):
        return self.but(readable=(*self.readable, memory))


class Plan:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.features = {name for name, chance in FEATURES.items() if self.chance(chance)}
        self.size = self.pick(LARGEST_SIZES if self.chance(0.015) else self.pick(SIZES))
        self.threads = math.prod(self.size)
        self.groups = self.pick_groups()
        self.grid = tuple(size * count for size, count in zip(self.size, self.groups, strict=True))
        self.total = math.prod(self.grid)
        self.settle_quads()
        self.budget = self.between(2, 7)  # statements still to be made; those under way are finished
        self.inputs, self.totals, self.counters = [], [], []
        self.shapes = []  # pairs of a weight and a maker of statements, for where the whole group is active
        self.names = 0

    def pick_groups(self):
        # The CPU target fuses groups in another way when there are many in x.
        long_rows = (self.pick([16, 16, 32, 48, 64, 67, 70]), self.pick([1, 1, 2]), 1)
        fits = math.prod(long_rows) * self.threads <= MOST_THREADS_OF_LONG_ROWS
        if fits and self.chance(0.1 if self.has("barriers") or self.has("waves") else 0.6):
            return long_rows
        while True:
            groups = (self.between(1, 11 if self.threads < 16 else 5), self.pick([1, 1, 2, 3]), self.pick([1, 1, 1, 2]))
            if math.prod(groups) * self.threads <= max(MOST_THREADS, 2 * self.threads):
                return groups

    def settle_quads(self):
        width, height, depth = self.size
        is_row = height == depth == 1
        if width % 4 if is_row else width % 2 or height % 2:
            self.features.discard("quads")
        # Direct3D does not say how quads of 2 x 2 threads fill a wave.
        if self.has("quads") and not is_row:
            self.features.discard("waves")

    def has(self, feature):
        return feature in self.features

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, low, high):
        return self.random.randint(low, high)

    def pick(self, options):
        return self.random.choice(options)

    def weighted(self, *options):
        """One of (weight, option). A weight is often a number times a condition."""
        return self.random.choices([option for _, option in options], [weight for weight, _ in options])[0]

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def variable(self, stem="v", type=U32, qualifier=""):
        return Var(type, self.name(stem), qualifier)

    def memory(self, stem, kind, element, *shape, **options):
        return Memory(self.name(stem), kind, element, shape, **options)

    def thread_number(self):
        """One of the ways to number all threads from 0."""
        if self.has("group ids") and self.chance(0.5):
            return BY_GROUP
        return BY_ROW if self.total > self.grid[0] else THREAD.component(0)

    def numbering(self):
        """Sets the numbers that a program may use. Each comes after those that it needs."""
        return [
            Assign(GROUP_NUMBER, flatten(GROUP, self.groups)),
            Assign(BY_GROUP, GROUP_NUMBER * self.threads + INDEX),
            Assign(BY_ROW, flatten(THREAD, self.grid)),
        ]


def flatten(id, extents):
    number = id.component(0)
    for axis in 1, 2:
        if extents[axis] > 1:
            number = number + id.component(axis) * math.prod(extents[:axis])
    return number
