"""Prints what programs may rely on in a checkout and its build, one fact to a line: facts.py SOURCE BUILD."""

import ctypes
import importlib
import inspect
import itertools
import json
import os
import re
import sys
from pathlib import Path

import headers
import yaml
from headers import output

INPUTS = Path(__file__).resolve().parent / "inputs"


def symbols(library):
    soname = re.search(r"SONAME\s+(\S+)", output("objdump", "-p", library))[1]
    yield f"soname = {soname}"
    for name in output("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split():
        yield f"symbol {name}"


def names(library):
    def listed(function):
        call = ctypes.CDLL(str(library))[function]
        call.restype = ctypes.c_char_p
        return [name.decode() for name in itertools.takewhile(bool, map(call, itertools.count()))]

    for subject in "stage", "kind", "type", "finding", "amdgcn_stat", "spirv_feature":
        for number, name in enumerate(listed(f"rf_{subject}_name")):
            yield f"name {subject} {number} = {name}"
    yield from (f"device {name}" for name in listed("rf_device_kind"))
    yield from (f"chip {name}" for name in listed("rf_amdgcn_chip"))


def ir_words(command):
    """Each op and keyword that the printer writes, and each word that follows it."""
    text = output(command, "compile", "-t", "ir", "-g", INPUTS / "spellings.rfir")
    first, *lines = text.splitlines()
    found = {f"ir {first}"}
    for line in lines:
        statement = re.sub(r'^\s*%.*? = |".*?"|[%@^][\w.]+', "", line)
        words = re.findall(r"\b[a-z]\w*(?:=[a-z][\w|]*)?", statement)
        found.update(f"ir {words[0]} {word}" for word in words[1:])
        found.update(f"ir {word}" for word in words[:1])
    return sorted(found)


def leaves(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(f"{path}.{key}", item)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            label = item.get("name", position) if isinstance(item, dict) else position
            yield from leaves(f"{path}[{label}]", item)
    else:
        yield f"{path} = {json.dumps(value)}"


def ir_meanings(command):
    """Reflection shows which field each word of a declaration sets: two that swap would still print the same."""
    return leaves("info spellings", json.loads(output(command, "info", "--json", "spellings.rfir", cwd=INPUTS)))


def gpu_kernels(command):
    """What a launch needs to know. At most 24 bindings have a direct descriptor."""
    for count in 0, 3, 25:
        lines = ["refract-ir 1", "entry @main.1 stage=compute group_size=8,4"]
        lines += [f"binding @b{i} class=uav kind=raw_buffer reg={count - i}" for i in range(count)]
        lines += ["function @main.1() {", *(f"%b = handle @b{i}, 0\nbuf_store %b, _, 0, 1" for i in range(count)), "}"]
        ptx, amdgcn = (
            output(command, "compile", "-S", "-t", target, "-", input="\n".join(lines)) for target in ("ptx", "amdgcn")
        )
        yield from ptx_launch(f"ptx {count}-bindings", ptx)
        yield from amdgcn_launch(f"amdgcn {count}-bindings", amdgcn)


def binding_order(label, assembly):
    yield f"{label} order = {' '.join(re.findall(r'binding [0-9]+: ([tubs][0-9]+)', assembly)) or 'none'}"


def ptx_launch(label, assembly):
    name, parameters, threads = re.search(r"\.entry (\w+)\((.*?)\)\s*\.reqntid ([\d, ]+)", assembly, re.S).groups()
    parameters = ", ".join(map("".join, re.findall(r"\.([ub]\d+) .*_param_\d+(\[\d+\])?", parameters)))
    yield f"{label} kernel = {name}({parameters}), {threads} threads"
    yield from binding_order(label, assembly)


def amdgcn_launch(label, assembly):
    metadata = re.search(r"\.amdgpu_metadata\n(.*)\.end_amdgpu_metadata", assembly, re.S)[1]
    (kernel,) = yaml.safe_load(metadata.rstrip())["amdhsa.kernels"]
    parameters = ", ".join(f"{arg['.size']} bytes at {arg['.offset']}" for arg in kernel[".args"])
    yield f"{label} kernel = {kernel['.name']}({parameters}), {kernel['.max_flat_workgroup_size']} threads"
    yield from binding_order(label, assembly)


def commands(command):
    section = re.search(r"^commands:\n(.*?)\n\n", output(command, "--help"), re.M | re.S)[1]
    for name in re.findall(r"^  (\w+)", section, re.M):
        yield f"command {name}"
        for option, value in re.findall(r"^  (-\S+) ?(\S*)", output(command, name, "--help"), re.M):
            yield f"option {name} {option} = {'takes a value' if value else 'alone'}"
            if "|" in value:
                yield from (f"choice {name} {option} {choice}" for choice in value.split("|"))


def python_parameters(path, function):
    signature = inspect.signature(function).parameters.values()
    named = [p for p in signature if p.name != "self" and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    for position, parameter in enumerate(named):
        yield f"python {path}({parameter.name}=)"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"python {path}(#{position}) = {parameter.name}"
    yield f"python {path} required <= {sum(p.default is p.empty for p in named)}"


def python_class(name, cls):
    for base in cls.__mro__[1:]:
        if issubclass(base, Exception):
            yield f"python {name} is {base.__name__}"
    fields = inspect.get_annotations(cls)
    attributes = re.findall(r"\bself\.(\w+)", inspect.getsource(cls))
    for member in sorted({*vars(cls), *fields, *attributes}):
        if not member.startswith("_"):
            yield f"python {name}.{member}"
            if inspect.isfunction(method := getattr(cls, member, None)):
                yield from python_parameters(f"{name}.{member}", method)
    if name in ("Buffer", "Device", "Sampler", "Shader", "Texture"):  # the package alone makes the others
        yield from python_parameters(name, cls.__init__)


def python(source, library):
    os.environ["REFRACT_LIBRARY"] = str(library)
    sys.path.insert(0, str(source / "python"))
    sys.dont_write_bytecode = True
    package = importlib.import_module("refract")
    for name in package.__all__:
        yield f"python {name}"
        value = getattr(package, name)
        if inspect.isclass(value):
            yield from python_class(name, value)
        elif inspect.isfunction(value):
            yield from python_parameters(name, value)


def facts(source, build):
    library = build / "librefract.so"
    command = build / "refract"
    yield from headers.facts(source / "include")
    yield from symbols(library)
    yield from names(library)
    yield from ir_words(command)
    yield from ir_meanings(command)
    yield from gpu_kernels(command)
    yield from commands(command)
    yield from python(source, library)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(*facts(*(Path(argument).resolve() for argument in sys.argv[1:])), sep="\n")
