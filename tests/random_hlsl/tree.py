"""A program as an immutable tree.

Variables and memories have no declarations: whatever a function names is declared at its top, and a variable starts as
zero. So it still compiles without any one statement, or with another expression of the same type.
"""

import functools
from dataclasses import dataclass, fields

import numpy as np

node = dataclass(frozen=True)

DTYPES = {
    "bool": "?",
    "uint16_t": "u2",
    "uint": "u4",
    "uint64_t": "u8",
    "int16_t": "i2",
    "int": "i4",
    "int64_t": "i8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}


@node
class Type:
    scalar: str  # or the name of a struct, whose value is the bits of its `count` scalars
    count: int = 1

    @functools.cached_property
    def dtype(self):
        return np.dtype(DTYPES.get(self.scalar, "u8"))

    @property
    def bits(self):
        return 8 * self.dtype.itemsize

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    @property
    def is_struct(self):
        return self.scalar not in DTYPES

    def times(self, count):
        return Type(self.scalar, count)

    def __str__(self):
        return self.scalar if self.count == 1 or self.is_struct else f"{self.scalar}{self.count}"


BOOL, U16, U32, U64, I16, I32, I64, F16, F32, F64 = map(Type, DTYPES)

# None has padding.
STRUCTS = {
    "Pair": {"key": U32, "value": U32},
    "Particle": {"position": F32.times(3), "flags": U32, "cell": I32.times(2), "age": U32},
    "Packed": {"id": U32, "halves": U16.times(2), "weights": F16.times(2)},
    "Wide": {"key": U64, "range": U32.times(2)},
}


def struct(name):
    return Type(name, sum(member.count for member in STRUCTS[name].values()))


@functools.cache
def members(element):
    """Each way to name an element or a part of it, as {suffix: (type, its first scalar)}."""
    found = {"": (element, 0)}
    if element.is_struct:
        first = 0
        for name, member in STRUCTS[element.scalar].items():
            found |= {f".{name}{suffix}": (part, first + at) for suffix, (part, at) in members(member).items()}
            first += member.count
    elif element.count > 1:
        found |= {f".{'xyzw'[k]}": (element.times(1), k) for k in range(element.count)}
    return found


TEXTURES = {"Texture1D": 1, "Texture2D": 2, "Texture2DArray": 3, "Texture3D": 3}  # and their coordinates
VIEWS = ("StructuredBuffer", "ByteAddressBuffer", "Buffer", *TEXTURES)


@node
class Memory:
    name: str
    kind: str  # one of VIEWS; or "ConstantBuffer", "table", "groupshared", "static" or "local"
    element: Type
    shape: tuple  # x first; a ByteAddressBuffer's is in words
    writable: bool = False
    channel_bits: int = 32  # in the format of a Buffer or a texture
    sampler: tuple = ()  # a filter and an address mode

    @property
    def is_bound(self):
        return self.kind in VIEWS or self.kind == "ConstantBuffer"

    @property
    def has_format(self):
        return self.kind == "Buffer" or self.kind in TEXTURES


class Node:
    pass


class Expr(Node):
    """Has a `type`. Python's operators build HLSL's, and give a number the type of the other operand."""

    def equals(self, other):
        return binary("==", self, other)

    def to(self, type):
        return self if type == self.type else Op(type, "cast", (self,))

    def component(self, k):
        return self if self.type.count == 1 else Op(self.type.times(1), "." + "xyzw"[k], (self,))


@node
class Const(Expr):
    type: Type
    value: float


@node
class Var(Expr):
    type: Type
    name: str
    qualifier: str = ""  # "static", "precise", or the semantic of a system value


@node
class Op(Expr):
    type: Type
    name: str  # a row of ops.py
    args: tuple = ()


@node
class Place(Expr):
    """An element of a memory, or a part of one. As an expression it is a load."""

    type: Type
    memory: Memory
    index: tuple
    member: str = ""


@node
class Sample(Expr):
    """At the centre of a texel, or with a linear filter or a gather at the corner between it and the next three."""

    type: Type
    memory: Memory
    index: tuple
    gathers: bool


class Statement(Node):
    pass


@node
class Assign(Statement):
    target: Var | Place
    value: Expr


@node
class Atomic(Statement):
    op: str
    target: Place
    args: tuple
    result: Var | None = None


@node
class Barrier(Statement):
    scope: str = "Group"  # or "Device" or "All"


@node
class If(Statement):
    test: Expr
    body: tuple
    otherwise: tuple = ()
    attribute: str = ""


@node
class Loop(Statement):
    counter: Var
    start: Expr
    test: Expr
    next: Expr
    body: tuple
    attribute: str = ""
    tests_first: bool = True


@node
class Case(Node):
    labels: tuple  # None is the default
    body: tuple
    falls_through: bool = False


@node
class Switch(Statement):
    selector: Expr
    cases: tuple


@node
class Jump(Statement):
    word: str  # "break", "continue" or "return"


@node
class Function(Node):
    inputs: tuple
    inout: Var
    body: tuple


@node
class Call(Statement):
    function: Function
    args: tuple
    target: Var


@node
class Program(Node):
    seed: int  # of the memories' contents
    size: tuple
    groups: tuple
    body: tuple


INDEX = Var(U32, "t", "SV_GroupIndex")
THREAD = Var(U32.times(3), "id", "SV_DispatchThreadID")
LOCAL = Var(U32.times(3), "local", "SV_GroupThreadID")
GROUP = Var(U32.times(3), "group", "SV_GroupID")
SYSTEM_VALUES = (INDEX, THREAD, LOCAL, GROUP)


def like(value, type=U32):
    return value if isinstance(value, Expr) else Const(type, value)


def binary(name, left, right):
    type = left.type if isinstance(left, Expr) else right.type
    if (name, right) in (("+", 0), ("*", 1)):
        return left
    compares = name in ("<", "<=", ">", ">=", "==", "!=")
    return Op(BOOL if compares else type, name, (like(left, type), like(right, type)))


def _overload(method, name):
    setattr(Expr, f"__{method}__", lambda self, other: binary(name, self, other))
    setattr(Expr, f"__r{method}__", lambda self, other: binary(name, other, self))


_METHODS = "add sub mul floordiv mod and or xor lshift rshift lt le gt ge"
for _method, _name in zip(_METHODS.split(), "+ - * / % & | ^ << >> < <= > >=".split(), strict=True):
    _overload(_method, _name)


def call(name, first, *rest):
    """An op whose operands and result have one type."""
    return Op(first.type, name, (first, *(like(arg, first.type) for arg in rest)))


def choose(test, yes, no):
    yes = like(yes)
    return Op(yes.type, "?", (test, yes, like(no, yes.type)))


def at(memory, *index, member=""):
    return Place(members(memory.element)[member][0], memory, tuple(map(like, index)), member)


@functools.cache
def field_names(node_class):
    return [field.name for field in fields(node_class)]


def walk(tree, into_functions=True):
    """Every node of a tree or of a tuple of them, parents first."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):
            pending += reversed(item)
        elif isinstance(item, Node) and (into_functions or not isinstance(item, Function)):
            yield item
            pending += [getattr(item, name) for name in reversed(field_names(type(item)))]


def memories(tree, into_functions=True):
    return list({n.memory.name: n.memory for n in walk(tree, into_functions) if isinstance(n, Place | Sample)}.values())


def variables(tree, into_functions=True):
    return list({n.name: n for n in walk(tree, into_functions) if isinstance(n, Var)}.values())
