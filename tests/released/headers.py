"""The facts of the public headers, as CastXML and the C preprocessor see them."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

# A struct may grow if it starts with its size, or if it is one of these, which the library allocates one at a time.
# rf_tex_args goes with its size instead. Any other comes in arrays or is the caller's, and so keeps its size.
GROWING = {
    "rf_blob",
    "rf_device_info",
    "rf_finding",
    "rf_finding_side",
    "rf_format_info",
    "rf_interpolation_info",
    "rf_kind_info",
    "rf_primitive_info",
    "rf_shader_info",
    "rf_site",
    "rf_spirv_place",
    "rf_spirv_resource",
    "rf_spirv_translation",
    "rf_stage_info",
    "rf_tex_args",
}
TABLE_END = re.compile(r"RF_\w+_COUNT|RF_ALU_END")  # enumerators that follow the last row of a table


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def preprocess(include, text, *flags):
    return output("cc", "-E", "-P", *flags, "-I", include, "-", input=text)


def including(*names):
    return "".join(f"#include <refract/{name}>\n" for name in names)


class Declarations:
    """What some headers declare."""

    def __init__(self, include, names):
        flags = ["--castxml-output=1", "--castxml-cc-gnu-c", "cc", "-x", "c", "-I", include]
        self.root = ElementTree.fromstring(output("castxml", *flags, "-o", "-", "-", input=including(*names)))
        self.nodes = {node.get("id"): node for node in self.root}
        self.folder = include / "refract"

    def file_of(self, node):
        return Path(self.nodes[node.get("file")].get("name"))

    def ours(self, *tags):
        return [node for node in self.root if node.tag in tags and self.file_of(node).is_relative_to(self.folder)]

    def spell(self, type_id):
        """A type from the inside out: `char const *[3]` is three pointers to constant characters."""
        node = self.nodes[type_id]
        match node.tag:
            case "PointerType":
                return f"{self.spell(node.get('type'))} *"
            case "CvQualifiedType":
                return " ".join([self.spell(node.get("type")), *filter(node.get, ["const", "volatile"])])
            case "ArrayType":
                return f"{self.spell(node.get('type'))}[{int(node.get('max')) + 1}]"
            case "FunctionType" | "Function":
                parameters = [self.spell(part.get("type")) if part.tag == "Argument" else "..." for part in node]
                return f"{self.spell(node.get('returns'))} ({', '.join(parameters)})"
            case "ElaboratedType":
                return self.spell(node.get("type"))
        return node.get("name")

    def places(self):
        for node in self.ours("Function", "Typedef"):
            if self.file_of(node).suffix == ".h":
                yield f"declares {self.file_of(node).name} {node.get('name')}"

    def functions(self):
        for node in self.ours("Function"):
            yield f"function {node.get('name')} = {self.spell(node.get('id'))}"

    def typedefs(self):
        for node in self.ours("Typedef"):
            if (meaning := self.spell(node.get("type"))) != node.get("name"):
                yield f"typedef {node.get('name')} = {meaning}"

    def structs(self):
        for node in self.ours("Struct", "Union"):
            if node.get("incomplete"):
                continue
            name = node.get("name")
            members = [self.nodes[member] for member in node.get("members").split()]
            fields = [member for member in members if member.tag == "Field"]
            grows = name in GROWING or fields[0].get("name") == "struct_size"
            yield f"size {name} {'>=' if grows else '='} {int(node.get('size')) // 8}"
            for field in fields:
                offset = int(field.get("offset")) // 8
                yield f"field {name}.{field.get('name')} = {self.spell(field.get('type'))} at {offset}"

    def enumerators(self):
        for node in self.ours("Enumeration"):
            for value in node:
                relation = ">=" if TABLE_END.fullmatch(value.get("name")) else "="
                yield f"enumerator {value.get('name')} {relation} {value.get('init')}"


def inclusions(include, names):
    for name in names:
        reached = re.findall(r"/refract/(\w+\.h)\b", preprocess(include, including(name), "-MM"))
        yield from (f"includes {name} {other}" for other in sorted(set(reached) - {name}))


def macros(include, names):
    """All but RF_API and those that make the typed builders, which are facts as functions."""

    def defined(*headers):
        return dict(re.findall(r"^#define (RF_\S+) (.*)", preprocess(include, including(*headers), "-dM"), re.M))

    machinery = {"RF_API", *defined("ir/builders.h")}
    for name, body in sorted(defined(*names).items()):
        if name not in machinery:
            yield f"macro {name} = {body.strip()}"


def rows(include, table, definition):
    """A table under a definition of its macro. Each takes `...`, so that a table may gain columns."""
    text = preprocess(include, f"#define {definition};\n{including(table)}")
    return [" ".join(row.split()) for row in text.split(";")[:-1]]


def tables(include):
    """What the tables say besides the order of their rows, which the enumerators give."""
    for table in "ir/intrinsics.def", "ir/stages.def":
        yield from rows(include, table, "RF_INTRINSIC(name, form, names, ...) operands name = names")
    yield from rows(include, "ir/sysvals.def", "RF_SYSVAL(name, type, count, ...) sysval name = count type")
    for row in rows(include, "ir/attrs.def", "RF_ATTR(name, ...) name __VA_ARGS__"):
        name, words = re.match(r'(\w+) "(.*?)"', row).groups()
        for position, word in enumerate(re.findall(r"\w+", words)):
            yield f"attribute {name}.{word} = {1 << position if '|' in words else position}"


def facts(include):
    names = sorted(path.name for path in (include / "refract").glob("*.h"))
    declarations = Declarations(include, names)
    yield from inclusions(include, names)
    yield from declarations.places()
    yield from declarations.functions()
    yield from declarations.typedefs()
    yield from declarations.structs()
    yield from declarations.enumerators()
    yield from macros(include, names)
    yield from tables(include)
