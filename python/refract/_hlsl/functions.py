"""Calls HLSL functions on arrays, one thread for each element, through a compute shader that the library writes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from ctypes import byref
from pathlib import Path
from typing import Any

import numpy as np

from .._binding import Value
from .._check import checked
from .._device import Device, find_device
from .._library import Error, Handle, Unsupported, c_name, lib, text, u32
from .._shader import Shader
from .._views import Array
from .arguments import Fit, Parameter, broadcast, fit
from .dxc import Name, Source, explained, run_dxc

_MOST_GROUPS = 65535
_MOST_BYTES = 2**27  # of a buffer that every Vulkan driver takes


class _Overload:
    def __init__(self, source: Source, name: str, owner: Handle, pointer: Any) -> None:
        info = pointer[0]
        self._source, self._name, self._owner, self._pointer = source, name, owner, pointer
        self._shaders: dict[tuple[int, int, bool], Shader] = {}
        self.signature, self.obstacle = text(info.signature), text(info.obstacle)
        self.parameters = [Parameter(info.parameters[i][0]) for i in range(info.parameter_count)]
        self.result = Parameter(info.result[0]) if info.result else None
        self.inputs = [position for position, parameter in enumerate(self.parameters) if parameter.is_input]

    def fit(self, arguments: Sequence[Any]) -> dict[int, Fit]:
        """By the parameters' positions, but for resources."""
        if self.obstacle:
            raise Unsupported(self.obstacle, "unsupported")
        most = len(self.inputs)
        least = sum(not self.parameters[position].has_default for position in self.inputs)
        if not least <= len(arguments) <= most:
            raise Error(f"it takes {most if least == most else f'{least} to {most}'} arguments, not {len(arguments)}")
        given = ((i, self.parameters[i], value) for i, value in zip(self.inputs, arguments, strict=False))
        return {i: fit(each, self.name_of(i), value) for i, each, value in given if not each.is_resource}

    def name_of(self, position: int) -> str:
        return self.parameters[position].name or f"#{position}"

    def shader(self, count: int, group_size: int, optimise: bool) -> Shader:
        key = count, group_size, optimise
        if key not in self._shaders:
            # HLSL would quietly convert the old types to those of an edited file.
            if self._layout() not in (each._layout() for each in _find_overloads(self._source, self._name)):
                raise Error(f"{self._source.path}: the types of {self.signature} have changed; call functions() again")
            desc = self._source.describe(optimise=optimise)
            dxil = run_dxc(lib.rf_hlsl_compile_call, desc, self._pointer, count, group_size)
            self._shaders[key] = Shader(dxil, self.signature)
        return self._shaders[key]

    def _layout(self) -> list[object]:
        return [self.signature, *(each and each.layout() for each in (self.result, *self.parameters))]


def _find_overloads(source: Source, name: str) -> list[_Overload]:
    desc = byref(source.describe())
    with explained() as messages:
        owner = Handle(
            lambda found, error: lib.rf_hlsl_find_overloads(desc, c_name(name), found, messages, error),
            lib.rf_hlsl_overloads_destroy,
        )
    pointers = itertools.takewhile(bool, (lib.rf_hlsl_overload(owner, index) for index in itertools.count()))
    return [_Overload(source, name, owner, pointer) for pointer in pointers]


def _whole_words(data: Array) -> Array:
    return np.pad(data, (0, -len(data) % 4)) if len(data) % 4 else data


def _spread(array: Array, shape: tuple[int, ...]) -> Array:
    """An array that needs no broadcasting stays writable, and so can be used where it is."""
    return array if array.shape == shape else np.broadcast_to(array, shape)


class _Call:
    """The buffers of one call: the bytes of each, and how many of those belong to an element."""

    def __init__(self, overload: _Overload, arguments: Sequence[Any], fits: Mapping[int, Fit]) -> None:
        self.batch = broadcast({overload.name_of(position): each.batch for position, each in fits.items()})
        self.count = math.prod(self.batch)
        self.parameter_count = [*overload.inputs, len(overload.parameters)][len(arguments)]
        self.buffers: dict[str, tuple[Array, int]] = {}
        self.values: dict[str, Value] = {}
        self.steps: dict[str, Value] = {}
        for position, value in zip(overload.inputs, arguments, strict=False):
            if position in fits:
                self._add_input(position, overload.parameters[position], fits[position])
            else:
                self.values[f"refract_in{position}"] = value
        passed = overload.parameters[: self.parameter_count]
        self.outputs = {"refract_result": overload.result} if overload.result else {}
        self.outputs |= {f"refract_out{i}": each for i, each in enumerate(passed) if each.is_output}
        for name, output in self.outputs.items():
            self.buffers[name] = np.zeros(-(-self.count * output.size // 4) * 4, np.uint8), output.size

    def _add_input(self, position: int, parameter: Parameter, given: Fit) -> None:
        is_shared = math.prod(given.batch) == 1
        spread = _spread(given.make(), (given.batch if is_shared else self.batch) + parameter.shape)
        data = np.ascontiguousarray(spread).reshape(-1).view(np.uint8) if spread.nbytes else np.zeros(0, np.uint8)
        self.steps[f"refract_step{position}"] = step = 0 if is_shared else parameter.size
        self.buffers[f"refract_in{position}"] = _whole_words(data), step

    def bindings(self, shader: Shader, first: int, count: int) -> dict[str, Value]:
        """For some of the elements. DXC drops what the function does not use."""
        values = self.values | {"refract_sizes": self.steps | {"refract_count": count}}
        for name, (data, step) in self.buffers.items():
            values[name] = data[first * step :][: -(-count * step // 4) * 4] if step else data
        return {binding.name: values[binding.name] for binding in shader.bindings if binding.name in values}

    def elements_at_once(self, group_size: int) -> int:
        """A multiple of whole groups, and even, so that each part of a buffer starts at a word."""
        widest = max((step for _, step in self.buffers.values()), default=0) or 1
        return max(min(_MOST_GROUPS, _MOST_BYTES // widest // group_size) // 2, 1) * 2 * group_size

    def results(self) -> Any:
        arrays = [
            np.ndarray(self.batch + each.shape, each.stored, self.buffers[name][0].data).astype(each.dtype, copy=False)
            for name, each in self.outputs.items()
        ]
        results = tuple(array if array.ndim else array[()] for array in arrays)
        return results if len(results) > 1 else results[0] if results else None


class Function:
    """The overloads of one name, from `functions`. It gives the result and then the out and inout parameters."""

    def __init__(self, source: Source, name: str) -> None:
        plain, has_parameters, _ = name.partition("(")
        self._overloads = _find_overloads(source, plain.strip())
        if has_parameters:
            chosen = [each for each in self._overloads if _squeezed(each.signature) == _squeezed(name)]
            if not chosen:
                raise Error(f"{source.path}: there is no {name}, but only {' and '.join(self.signatures)}")
            self._overloads = chosen

    def __repr__(self) -> str:
        return f"<refract.Function {'; '.join(self.signatures)}>"

    @property
    def signatures(self) -> list[str]:
        return [overload.signature for overload in self._overloads]

    def __call__(
        self,
        *arguments: Any,
        bindings: Mapping[str, Value] | None = None,
        device: str | Device = "cpu",
        wave_size: int = 0,
        group_size: int = 128,
        timeout: float | None = None,
    ) -> Any:
        """Takes the parameters that are not `out`. `bindings` are the globals that the function uses."""
        device = find_device(device)
        overload, fits = self._choose(arguments)
        try:
            work = _Call(overload, arguments, fits)
        except Error as error:
            raise Error(f"{overload.signature}: {error}", error.status) from None
        shader = overload.shader(work.parameter_count, u32(group_size, "group_size"), not device._counts_lines)
        at_once = work.elements_at_once(group_size)
        for first in range(0, work.count, at_once):
            count = min(at_once, work.count - first)
            values = {**(bindings or {}), **work.bindings(shader, first, count)}
            shader.dispatch(-(-count // group_size), values, device=device, wave_size=wave_size, timeout=timeout)
        return work.results()

    def check(
        self,
        *arguments: Any,
        bindings: Mapping[str, Value] | None = None,
        device: Device | None = None,
        wave_size: int = 0,
        group_size: int = 128,
        timeout: float | None = None,
        **options: Any,
    ) -> Any:
        """The same call under the checker, with the options of Shader.check. Raises CheckError if it finds errors."""
        with checked(device, wave_size, **options) as session:
            return self(
                *arguments,
                bindings=bindings,
                device=session.device,
                wave_size=wave_size,
                group_size=group_size,
                timeout=timeout,
            )

    def _choose(self, arguments: Sequence[Any]) -> tuple[_Overload, dict[int, Fit]]:
        """The one that needs the least conversion, and then takes up the most axes."""
        ranks: dict[tuple[int, int], list[tuple[_Overload, dict[int, Fit]]]] = {}
        errors: list[Error] = []
        for overload in self._overloads:
            try:
                fits = overload.fit(arguments)
                broadcast({overload.name_of(position): each.batch for position, each in fits.items()})
            except Error as error:
                errors.append(type(error)(f"{overload.signature}: {error}", error.status))
                continue
            rank = sum(each.cost for each in fits.values()), -sum(each.axes for each in fits.values())
            ranks.setdefault(rank, []).append((overload, fits))
        if not ranks:
            raise errors[0] if len(errors) == 1 else Error("\n  ".join(["no overload suits:", *map(str, errors)]))
        best = ranks[min(ranks)]
        if len(best) > 1:
            names = [overload.signature for overload, _ in best]
            raise Error(f'{" and ".join(names)} suit equally well; choose one, as in ["{names[0]}"]')
        return best[0]


def _squeezed(signature: str) -> str:
    return "".join(signature.split())


class _NoSuchFunction(Error, AttributeError):
    pass


class Functions:
    """The functions of some HLSL: as attributes, or by a key such as "brdf::ggx", "mix<float3>" or "pack(half2)"."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._found: dict[str, Function] = {}

    def __repr__(self) -> str:
        return f"<refract.Functions of {self._source.path}>"

    def __getitem__(self, name: str) -> Function:
        if name not in self._found:
            self._found[name] = Function(self._source, name)
        return self._found[name]

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):  # as Python and pytest ask of every object
            raise AttributeError(name)
        try:
            return self[name]
        except Error as error:
            if error.status != "argument":
                raise
            raise _NoSuchFunction(str(error)) from None


def functions(
    path: Name | None = None,
    *,
    source: str | None = None,
    profile: str | None = None,
    defines: Mapping[str, object] | None = None,
    include: Sequence[Name] = (),
    dxc: Name | None = None,
    dxc_args: Sequence[str] = (),
    cache: bool = True,
) -> Functions:
    """Of an HLSL file, which needs no entry point; or of `source`, which `path` then only names. The rest is as for
    load. Each function is compiled when it is first called."""
    if path is None and source is None:
        raise Error("give the path of an HLSL file, or its text as source=")
    file, folders = Path(path or "functions.hlsl").absolute(), [Path(folder).absolute() for folder in include]
    return Functions(Source(file, source, profile, dict(defines or {}), folders, dxc, list(dxc_args), cache))
