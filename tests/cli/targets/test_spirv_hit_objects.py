"""No driver at hand has SPV_EXT_shader_invocation_reorder, so a model of one runs the SPIR-V of hit objects."""

import copy
import operator
import re

import pytest
from conftest import TESTS, run
from test_spirv import text_of

SHADER = TESTS / "shaders/rays/hit_objects.dxil"
FUSED = TESTS / "shaders/rays/fused.dxil"
ARITHMETIC = {
    "IAdd": operator.add,
    "ISub": operator.sub,
    "IMul": operator.mul,
    "UMod": operator.mod,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "Not": operator.invert,
    "ShiftLeftLogical": operator.lshift,
    "ShiftRightLogical": operator.rshift,
    "IEqual": operator.eq,
    "INotEqual": operator.ne,
    "ULessThan": operator.lt,
    "UGreaterThanEqual": operator.ge,
    "LogicalAnd": operator.and_,
    "LogicalNot": operator.not_,
    "UMin": min,
}


class Driver:
    """Runs a ray generation shader of one ray. Only integers count. A trace hits if its table offset is below 3."""

    def __init__(self, text):
        self.code = [line.replace(" = ", " ").split() for line in text.splitlines() if "Op" in line]
        self.values, self.traces, self.invoked = {}, 0, []

    def hit_op(self, op, args):
        array, at = next(arg for arg in args if isinstance(arg, tuple))
        if op == "TraceRay":
            hits = args[4] < 3
            array[at] = {"trace": self.traces if hits else None, "index": args[4] if hits else args[6]}
            self.traces += 1
        elif op == "RecordMiss":
            array[at] = {"trace": None, "index": args[2]}
        elif op == "SetShaderBindingTableRecordIndex":
            array[at]["index"] = args[1]
        elif op == "ExecuteShader":
            self.invoked.append((array[at]["trace"], array[at]["index"]))
        elif op == "IsHit":
            return array[at]["trace"] is not None
        return array[at]["index"] if op == "GetShaderBindingTableRecordIndex" else 0

    def compute(self, op, name, args):
        """A type is its zero, and a pointer is a list and an index."""
        if op in ARITHMETIC:
            return ARITHMETIC[op](*args[1:]) % 2**32
        if op.startswith("HitObject"):
            return self.hit_op(op.removeprefix("HitObject").removesuffix("EXT"), args)
        match op:
            case "TypeArray" | "TypeVector" | "TypeRuntimeArray":
                return [copy.deepcopy(args[0]) for _ in range(args[1] if args[1:] else 8)]
            case "TypeStruct":
                return args
            case "TypePointer" | "Constant":
                return args[1]
            case "ConstantNull":
                return args[0]
            case "ConstantTrue":
                return 1
            case "Variable":
                return [[1, 1, 1] if args[1] == "Input" else copy.deepcopy(args[0])], 0
            case "AccessChain" if isinstance(args[1], tuple):
                array, at = args[1]
                for index in args[2:]:
                    array, at = array[at], index
                return array, at
            case "Load" if isinstance(args[1], tuple):
                return args[1][0][args[1][1]]
            case "Store":
                args[0][0][args[0][1]] = copy.deepcopy(args[1])
            case "Select":
                return args[2] if args[1] else args[3]
            case "CompositeExtract" if isinstance(args[1], list):
                return args[1][args[2]]
        return name if op == "Label" else 0

    def run(self):
        labels = {words[0]: at for at, words in enumerate(self.code) if words[1:] == ["OpLabel"]}
        at = 0
        while self.code[at] != ["OpReturn"]:
            name, op, *words = self.code[at] if self.code[at][0][0] == "%" else ["", *self.code[at]]
            if op == "OpExtInst":
                op = words.pop(2)
                del words[1]
            args = [int(word) if word.isdigit() else self.values.get(word, word) for word in words]
            if op.startswith("OpBranch"):
                at = labels[words[0] if op == "OpBranch" else words[1 if args[0] else 2]]
                continue
            self.values[name] = self.compute(op.removeprefix("Op"), name, args)
            at += 1
        return self.invoked


@pytest.mark.parametrize(
    ("entry", "want"),  # for each Invoke, the number of the trace or None for a miss, and the table index
    [
        ("looped", [(0, 0), (1, 1), (2, 2), (None, 0)]),
        ("carried", [(0, 0), (1, 1), (2, 2), (None, 0)]),
        ("kept", [(None, 1), (None, 0), (2, 4), (2, 2), (1, 4), (1, 1), (0, 4), (0, 0)]),
        ("chosen", [(2, 2)]),
        ("ring", [(0, 0), (1, 1), (2, 2)]),
        ("delayed", [*((k, k % 3) for k in range(7)), (1, 1)]),
    ],
)
def test_each_copy_invokes_its_own_hit(tmp_path, entry, want):
    assert Driver(text_of(tmp_path, "--entry", entry, SHADER)).run() == want


@pytest.mark.parametrize("entry", ["looped", "carried"])
def test_a_path_tracer_needs_no_array_of_objects(tmp_path, entry):
    words = [line.split() for line in text_of(tmp_path, "--entry", entry, SHADER).splitlines()]
    (kind,) = [line[0] for line in words if "OpTypeHitObjectEXT" in line]
    assert not [line for line in words if "OpTypeArray" in line and kind in line]


def test_invoking_needs_the_extension():
    options = "--entry", "looped", "--features=-invocation_reorder", "-o", "-"
    assert "invocation_reorder" in run("compile", "-t", "spirv", *options, SHADER, status=3).stderr


@pytest.mark.parametrize(("entry", "traces"), [("path", 1), ("nested", 1), ("two", 2), ("shade", 2)])
def test_a_trace_that_is_invoked_at_once_needs_no_extension(tmp_path, entry, traces):
    text = text_of(tmp_path, "--entry", entry, "--features=-invocation_reorder", FUSED)
    assert text.count("OpTraceRayKHR") == traces
    assert "reorder" not in text.lower()
    assert "OpHitObjectTraceRayEXT" in text_of(tmp_path, "--entry", entry, FUSED)


@pytest.mark.parametrize(
    "entry", [*re.findall(r"^NEAR\((\w+)", FUSED.with_suffix(".hlsl").read_text(), re.M), "made_miss"]
)
def test_what_is_not_quite_a_plain_trace_is_refused(entry):
    options = "--entry", entry, "--features=-invocation_reorder", "-o", "-"
    message = run("compile", "-t", "spirv", *options, FUSED, status=3).stderr
    assert "invocation_reorder" in message
    assert "one Invoke with the same payload" in message
