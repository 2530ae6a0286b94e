"""Writes a program as HLSL."""

from . import resources
from .ops import SPELLINGS
from .tree import (
    STRUCTS,
    SYSTEM_VALUES,
    TEXTURES,
    Assign,
    Atomic,
    Barrier,
    Call,
    Const,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Place,
    Sample,
    Switch,
    Var,
    memories,
    variables,
    walk,
)

DXC_ARGUMENTS = ["-HV", "2021", "-enable-16bit-types", "-no-warnings"]


def literal(type, value):
    if type.is_struct:
        return f"({type})0"
    if type.count > 1:
        return f"(({type}){literal(type.times(1), value)})"
    if type.scalar == "bool":
        return "true" if value else "false"
    if type.is_float:
        return f"({float(value)}{ {16: 'h', 32: 'f', 64: 'L'}[type.bits] })"
    digits = hex(value) if value > 4096 else str(value)
    return f"{digits}u" if type.scalar == "uint" else f"{type}({digits}{'ull' if type.bits == 64 else ''})"


def listed(expressions):
    return ", ".join(map(expression, expressions))


def byte_address(place):
    return f"{expression(place.index[0])} * 4u"


def place_name(place):
    memory, index = place.memory, place.index
    if memory.kind in TEXTURES and len(index) > 1:
        return f"{memory.name}[uint{len(index)}({listed(index)})]{place.member}"
    return memory.name + "".join(f"[{expression(i)}]" for i in reversed(index)) + place.member


def is_raw(target):
    return isinstance(target, Place) and target.memory.kind == "ByteAddressBuffer"


def sample(e):
    name, (width, height) = e.memory.name, e.memory.shape
    offset = 1.0 if e.gathers or e.memory.sampler[0] == "linear" else 0.5
    position = f"(float2({listed(e.index)}) + {offset}) * float2({1 / width}, {1 / height})"
    if e.gathers:
        return f"{name}.GatherRed({name}Sampler, {position})"
    return f"{name}.SampleLevel({name}Sampler, {position}, 0)"


def expression(e):
    match e:
        case Const():
            return literal(e.type, e.value)
        case Var():
            return e.name
        case Op():
            args = list(map(expression, e.args))
            return SPELLINGS[e.name].format(*args, args=", ".join(args), type=e.type)
        case Place():
            return f"{e.memory.name}.Load<{e.type}>({byte_address(e)})" if is_raw(e) else place_name(e)
        case Sample():
            return sample(e)


def atomic(s):
    rest = listed([*s.args, s.result] if s.result else s.args)
    if is_raw(s.target):
        name = f"Interlocked{s.op}{'64' if s.target.type.bits == 64 else ''}"
        return f"{s.target.memory.name}.{name}({byte_address(s.target)}, {rest});"
    return f"Interlocked{s.op}({place_name(s.target)}, {rest});"


def system_values(body):
    used = variables(body)
    return [value for value in SYSTEM_VALUES if value in used]


def dimensions(memory):
    return "".join(f"[{extent}]" for extent in reversed(memory.shape))


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    def __init__(self, program):
        functions = [n for n in walk(program) if isinstance(n, Function)]
        self.functions = list(dict.fromkeys(reversed(functions)))  # each after those that it calls

    def block(self, body):
        return indented(line for s in body for line in self.statement(s))

    def loop(self, s):
        start = f"{s.counter.name} = {expression(s.start)}"
        step = f"{s.counter.name} = {expression(s.next)}"
        if s.tests_first:
            return [f"{s.attribute} for ({start}; {expression(s.test)}; {step}) {{".lstrip(), *self.block(s.body), "}"]
        opening = f"{s.attribute} do {{".lstrip()
        return [f"{start};", opening, *self.block(s.body), f"}} while (({step}, {expression(s.test)}));"]

    def case(self, case):
        labels = ["default:" if label is None else f"case {label}:" for label in case.labels]
        return [*labels, *self.block(case.body), "    ;" if case.falls_through else "    break;"]

    def statement(self, s):
        match s:
            case Assign() if is_raw(s.target):
                target = s.target
                return [f"{target.memory.name}.Store<{target.type}>({byte_address(target)}, {expression(s.value)});"]
            case Assign():
                return [f"{expression(s.target)} = {expression(s.value)};"]
            case Atomic():
                return [atomic(s)]
            case Barrier():
                return [f"{s.scope}MemoryBarrierWithGroupSync();"]
            case If():
                otherwise = ["} else {", *self.block(s.otherwise)] if s.otherwise else []
                return [f"{s.attribute} if ({expression(s.test)}) {{".lstrip(), *self.block(s.body), *otherwise, "}"]
            case Loop():
                return self.loop(s)
            case Switch():
                return [f"switch ({expression(s.selector)}) {{", *(x for c in s.cases for x in self.case(c)), "}"]
            case Jump():
                return [f"{s.word};"]
            case Call():
                args = [*system_values(s.function.body), *s.args, s.target]
                return [f"helper{self.functions.index(s.function)}({listed(args)});"]

    def function_body(self, body, parameters=()):
        own = [v for v in variables(body, False) if v.qualifier in ("", "precise") and v not in parameters]
        lines = [f"{v.qualifier} {v.type} {v.name} = ({v.type})0;".lstrip() for v in own]
        lines += [f"{m.element} {m.name}{dimensions(m)};" for m in memories(body, False) if m.kind == "local"]
        return ["{", *indented(lines), *self.block(body), "}"]

    def helper(self, function):
        parameters = [f"{v.type} {v.name}" for v in (*system_values(function.body), *function.inputs)]
        parameters.append(f"inout {function.inout.type} {function.inout.name}")
        head = f"void helper{self.functions.index(function)}({', '.join(parameters)})"
        return ["", head, *self.function_body(function.body, (*function.inputs, function.inout))]


def resource(memory, register_class, number):
    register = f"register({register_class}{number})"
    if memory.kind == "ConstantBuffer":
        return [f"cbuffer {memory.name}Buffer : {register} {{ {memory.element} {memory.name}{dimensions(memory)}; }};"]
    element = "" if memory.kind == "ByteAddressBuffer" else f"<{memory.element}>"
    lines = [f"{'RW' if memory.writable else ''}{memory.kind}{element} {memory.name} : {register};"]
    if memory.sampler:
        lines.append(f"SamplerState {memory.name}Sampler : register(s{number});")
    return lines


def globals_of(program):
    used, lines = memories(program), []
    for name in sorted({m.element.scalar for m in used if m.element.is_struct}):
        lines.append(f"struct {name} {{ {' '.join(f'{type} {member};' for member, type in STRUCTS[name].items())} }};")
    for memory, register in resources.registers(program).items():
        lines += resource(memory, *register)
    for m in used:
        if m.kind in ("groupshared", "static"):
            lines.append(f"{m.kind} {m.element} {m.name}{dimensions(m)};")
        elif m.kind == "table":
            values = ", ".join(literal(m.element, int(x)) for x in resources.first_contents(program.seed, m)[0])
            lines.append(f"static const {m.element} {m.name}{dimensions(m)} = {{{values}}};")
    return lines + [f"static {v.type} {v.name} = 0;" for v in variables(program) if v.qualifier == "static"]


def write_hlsl(program):
    writer = Writer(program)
    parameters = ", ".join(f"{v.type} {v.name} : {v.qualifier}" for v in system_values(program.body))
    lines = globals_of(program) + [line for function in writer.functions for line in writer.helper(function)]
    lines += ["", f"[numthreads{program.size}]", f"void main({parameters})", *writer.function_body(program.body)]
    return "\n".join(lines) + "\n"
