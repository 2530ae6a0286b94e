"""Compiles and runs programs, in a worker process. A device must agree with ref, and ref with the program's tree."""

import functools
import time

import numpy as np
import refract

from . import resources
from .dxc import Dxc, DxcError, find_dxc
from .evaluate import evaluate, sees_waves
from .hlsl import DXC_ARGUMENTS, write_hlsl
from .ops import Undefined
from .tree import TEXTURES
from .trials import VARIANTS, Failure

DISPATCH_SECONDS = 20

open_device = functools.cache(lambda name, arch: refract.Device(name, arch=arch))
open_dxc = functools.cache(lambda: Dxc(find_dxc()))


def compile_program(program, trial):
    """DXC's optimiser narrows a few switches to a width that its own validator rejects. Refract reads those too."""
    text, arguments = write_hlsl(program), ["-T", trial.profile, *DXC_ARGUMENTS, trial.level]
    try:
        return open_dxc().compile(text, arguments)
    except DxcError as error:
        if "has an invalid width" not in str(error):
            raise
        return open_dxc().compile(text, [*arguments, "-Vd"])


def variants_of(name):
    """Those that run here. Only a processor's architectures may be missing."""
    found = []
    for arch, wave_size in VARIANTS[name]:
        try:
            device = open_device(name, arch)
        except refract.Error as error:
            if name == "cpu" and arch != "generic" and arch in str(error):
                continue
            raise
        found.append((arch, wave_size or device.wave_sizes[-1]))
    return found


def bind(program, shader):
    """The bindings of what DXC has kept, and the array of each writable memory."""
    kept, bindings, outputs = {(b.register_class, b.register) for b in shader.bindings}, {}, {}
    for memory, register in resources.registers(program).items():
        contents = resources.to_bytes(memory, resources.first_contents(program.seed, memory))
        value = array = np.frombuffer(contents, "u1").copy()
        if memory.writable:
            outputs[memory.name] = array
        if memory.kind in TEXTURES:
            value = refract.Texture(array, format=resources.format_name(memory), shape=memory.shape[::-1])
        elif memory.has_format:
            value = refract.Buffer(array, format=resources.format_name(memory))
        if register in kept:
            bindings["".join(map(str, register))] = value
        if memory.sampler and register[0] == "t" and ("s", register[1]) in kept:
            bindings[f"s{register[1]}"] = refract.Sampler(*memory.sampler)
    return bindings, outputs


def difference(got, want, whose):
    for name in want:
        if got[name] != want[name]:
            ours, theirs = (np.frombuffer(side[name] + bytes(-len(side[name]) % 4), "u4") for side in (got, want))
            wrong = np.flatnonzero(ours != theirs)
            first = f"word {wrong[0]} is {ours[wrong[0]]:#x}, and {whose} has {theirs[wrong[0]]:#x}"
            return f"{len(wrong)} of the {len(ours)} words of {name}; {first}"
    return None


class Comparison:
    """One program, and what its trials have in common."""

    def __init__(self, program, announce):
        self.program, self.announce = program, announce
        self.sees_waves = sees_waves(program)
        self.shaders, self.expected, self.references = {}, {}, {}

    def enter(self, stage):
        self.stage = stage
        self.announce(stage, time.process_time())

    def shader(self, trial):
        level = trial.level
        if level not in self.shaders:
            self.enter("dxc")
            code = compile_program(self.program, trial)
            self.enter("load")
            self.shaders[level] = refract.Shader(code)
        return self.shaders[level]

    def dispatch(self, shader, name, arch, wave_size):
        self.enter(name)
        bindings, outputs = bind(self.program, shader)
        options = {"wave_size": wave_size, "timeout": DISPATCH_SECONDS if name in ("cpu", "ref") else None}
        shader.dispatch(self.program.groups, bindings, device=open_device(name, arch), **options)
        return {name: array.tobytes() for name, array in outputs.items()}

    def compare(self, trial, checks):
        """Yields each difference, and ref's only once."""
        waves = trial.wave_size if self.sees_waves else None
        if waves not in self.expected:
            self.enter("tree")
            self.expected[waves] = evaluate(self.program, trial.wave_size)
        shader = self.shader(trial)
        if (trial.level, waves) not in self.references:
            reference = self.references[trial.level, waves] = self.dispatch(shader, "ref", None, trial.wave_size)
            yield difference(reference, self.expected[waves], "the tree")
            if checks:
                self.enter("check")
                shader.check(self.program.groups, bind(self.program, shader)[0], wave_size=trial.wave_size)
        if trial.device != "ref":
            got = self.dispatch(shader, trial.device, trial.arch, trial.wave_size)
            yield difference(got, self.references[trial.level, waves], "ref")

    def failures(self, trial, checks):
        found = []
        try:
            for message in filter(None, self.compare(trial, checks)):
                found.append(Failure(trial, self.stage, "differs", message))
        except (Undefined, refract.CheckError) as error:
            found.append(Failure(trial, self.stage, "undefined", str(error)))
        except (DxcError, refract.Error) as error:
            kind = {"unsupported": "refused", "cancelled": "hang"}.get(getattr(error, "status", None), "error")
            found.append(Failure(trial, self.stage, kind, str(error)))
        self.enter(None)
        return found
