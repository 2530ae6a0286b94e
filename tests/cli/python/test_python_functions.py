"""Calling HLSL functions from Python.

Without a DXC, tests/support/recorded_dxc answers. After a change to library.hlsli or to the generated shader, delete
the other files of tests/shaders/functions, and run this file with RECORD_WITH set to a DXC.
"""

import re

import numpy as np
import pytest
from conftest import ROOT, TESTS, need_device, need_dxc
from package import DEVICES, rf

FOLDER = TESTS / "shaders/functions"
RNG = np.random.default_rng(16)


@pytest.fixture(scope="module", params=["recorded", "real"])
def hlsl(request):
    if request.param == "real":
        need_dxc()
        yield rf.functions(FOLDER / "library.hlsli")
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECORDINGS", str(FOLDER))
        yield rf.functions(source=(FOLDER / "library.hlsli").read_text(), dxc=TESTS / "support/recorded_dxc")


@pytest.mark.parametrize("device", DEVICES)
def test_a_function_on_every_device(hlsl, device):
    need_device(device)
    colours = RNG.random((7, 33, 3), "f4")
    np.testing.assert_allclose(hlsl.luminance(colours, device=device), colours @ [0.25, 0.5, 0.125], rtol=1e-6)


def test_more_elements_than_a_dispatch_has_threads_cost_no_compile(hlsl, monkeypatch):
    assert hlsl["Random::seed"](1) == 60
    for name in "rf_hlsl_compile_call", "rf_hlsl_find_overloads", "rf_pipeline_create":
        monkeypatch.setattr(rf._library.lib, name, None)
    numbers = np.arange(65535 * 128 + 77, dtype="u4")
    assert (hlsl["Random::seed"](numbers) == numbers ^ 61).all()


def test_single_values_and_no_values(hlsl):
    result = hlsl.luminance([4, 2, 8])
    assert (result, type(result)) == (3, np.float32)
    assert hlsl.luminance(8) == 7  # a splat
    assert hlsl.luminance(np.zeros((2, 0, 3))).shape == (2, 0)


def test_matrices_defaults_and_broadcasting(hlsl):
    matrices, vectors = RNG.integers(-9, 9, (4, 1, 2, 3)), RNG.integers(-9, 9, (3, 10)).T[::2].astype(">f8")
    want = np.einsum("airc,jc->ajr", matrices, vectors)
    assert (hlsl.transform(matrices, vectors) == 2 * want).all()
    scales = np.arange(5)
    assert (hlsl.transform(matrices, vectors, scales) == want * scales[:, None]).all()


def test_out_and_inout_parameters_follow_the_result(hlsl):
    a, b, calls = np.uint32([7, 2**32 - 1, 9]), np.uint32([[2], [0]]), np.int32([-1, 0, 1])
    worked, quotient, later = hlsl.divide(a, b, calls)
    assert (worked.dtype, worked.tolist()) == (bool, [[True] * 3, [False] * 3])
    assert quotient.tolist() == [[3, 2**31 - 1, 4], [0, 0, 0]]
    assert later.tolist() == [[0, 1, 2]] * 2 and calls.tolist() == [-1, 0, 1]


def test_overloads(hlsl):
    arguments = [1.0, np.ones((2, 3), "f4"), np.ones((3, 2), "f4"), 1, np.uint8(1), np.ones(2)]
    assert [hlsl.which(argument).flat[0] for argument in arguments] == [1, 3, 1, -1, -2, 8]
    assert hlsl["which( float )"]([1, 2, 3]).tolist() == [1, 1, 1]
    with pytest.raises(rf.Error, match=r'suit equally well; choose one, as in \["which\(float\)"\]'):
        hlsl.which(True)
    with pytest.raises(rf.Error, match=r"no overload suits:\n  which\(float\): it takes 1 arguments, not 2"):
        hlsl.which(1, 2)
    with pytest.raises(rf.Error, match=r"there is no which\(bool\), but only which\(float\) and"):
        hlsl["which(bool)"]


def test_a_python_integer_is_as_wide_as_its_value(hlsl):
    assert [hlsl.which(2**31 - 1), hlsl.which(-(2**31)), hlsl.which(0xFFFFFFFF)] == [-1, -1, -2]
    assert hlsl.luminance([2**70, 0, 0]) == 2.0**68


def test_integers_of_64_bits():
    need_dxc()
    hlsl = rf.functions(source="uint flip(uint x) { return ~x; } uint64_t flip(uint64_t x) { return ~x; }")
    numbers = [2**64 - 2, 2**53 + 1, 0]
    assert hlsl.flip(numbers).tolist() == [2**64 - 1 - number for number in numbers]
    assert [int(hlsl.flip(2**32 - 1)), int(hlsl.flip(2**32))] == [0, 2**64 - 1 - 2**32]


def test_an_empty_list_of_structs(hlsl):
    numbers, generators = hlsl["Random::next"]([])
    assert numbers.shape == generators["state"].shape == (0,)


def test_structs(hlsl):
    brighten, colours, turn = hlsl["scene::brighten"], RNG.integers(0, 9, (3, 2, 3)), [[1, 2], [3, -4]]
    lamp = {"weight": 1 + 2**-40, "on": [True, False, True], "turn": turn, "colours": colours, "mode": [0, 1, 0]}
    lamp["bits"] = {"low": [1, 2, 15], "high": 4000}
    once = brighten(lamp, 5)
    assert once["on"].tolist() == [False, True, False] and (once["weight"] == 2 + 2**-39).all()
    assert (once["turn"] == np.transpose(turn)).all() and once["bits"]["high"].tolist() == [4001, 4002, 4015]
    assert (once["colours"][:, 0] == colours[:, 0]).all()
    assert (once["colours"][:, 1] == [colours[0, 1] + 5, colours[1, 1] * 5, colours[2, 1] + 5]).all()
    twice = brighten(once, 1)
    assert (twice["turn"] == turn).all() and twice["on"].tolist() == lamp["on"]
    assert (brighten([once[2], once[1]], 1) == twice[[2, 1]]).all()


def test_methods_and_templates(hlsl):
    number, generator = hlsl["Random::next"]([{"state": 1}, {"state": 2**31}])
    assert number.tolist() == generator["state"].tolist() == [1664525 + 1013904223, 2**31 + 1013904223]
    items = RNG.integers(0, 99, (5, 3, 2))
    assert (hlsl["total<float2, 3>"]({"items": items}) == items.sum(axis=1)).all()


def test_resources_and_globals(hlsl):
    image = np.float32([[1, 2], [3, 4]])
    assert hlsl.fetch(image, [[0, 1], [1, 0]], bindings={"gain": 10}).tolist() == [30, 20]


def test_under_the_checker(hlsl):
    assert hlsl.luminance.check([[8, 0, 0], [0, 8, 0]]).tolist() == [2, 4]
    with pytest.raises(rf.CheckError) as caught:
        hlsl.race.check([1, 2], np.zeros(1, "u4"))
    assert {side.thread[0] for side in caught.value.findings[0].sides} == {0, 1}


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda f: f.lumenance, "no function 'lumenance'; did you mean 'luminance'"),
        (lambda f: f.luminance(np.zeros((5, 4))), r"shape of 'c' must end in \(3,\), but is \(5, 4\)"),
        (lambda f: f.luminance([[1, 2, 3], [1]]), "rows of 'c' differ"),
        (lambda f: f.luminance("red"), "'c' is float32, and cannot take str"),
        (lambda f: f.luminance(1e39), r"1e\+39 does not fit 'c'"),
        (lambda f: f.luminance(1, group_size=0), "1 to 1024 threads"),
        (lambda f: f.transform(1), "takes 2 to 3 arguments, not 1"),
        (lambda f: f.divide(1.5, 1, 1), "'a' is uint32, and cannot take float64"),
        (lambda f: f.divide(np.int32(-1), 1, 1), "-1 does not fit 'a'"),
        (lambda f: f.divide(1, 1, 2**31), "2147483648 does not fit 'calls'"),
        (lambda f: f.divide([1, 2**64], 1, 1), "18446744073709551616 does not fit 'a'"),
        (lambda f: f.divide(1, 1, [-1, 2**63]), "9223372036854775808 does not fit 'calls'"),
        (lambda f: f.divide([1, 2], [1, 2, 3], 1), r"broadcast together: \(2,\) of 'a', \(3,\) of 'b'"),
        (lambda f: f["Random::next"]({"seed": 1}), "has the fields state, not seed"),
        (lambda f: f["Random::next"](1), "is a struct"),
        (lambda f: f.total(1), "is a template: name all its arguments"),
        (lambda f: f["which<int>"], "no function template 'which'"),
        (lambda f: f.opaque(1), "the type 'RayQuery' cannot be passed"),
    ],
)
def test_misuse(hlsl, use, message):
    with pytest.raises(rf.Error, match=message):
        use(hlsl)


def test_a_missing_function_is_a_missing_attribute(hlsl):
    assert not hasattr(hlsl, "absent") and not hasattr(hlsl, "__wrapped__")


# ---- With a real DXC ----

SCALARS = {"half": "f2", "float": "f4", "double": "f8", "bool": "?", "min16float": "f4", "dword": "u4"}
SCALARS |= {f"{sign}int{bits}_t": f"{sign or 'i'}{bits // 8}" for sign in ("", "u") for bits in (16, 32, 64)}


def random_member(rng, name, structs):
    """Its declaration, and its field of a dtype."""
    array = tuple(rng.integers(1, 4, rng.choice(3, p=[0.6, 0.3, 0.1])))
    suffix = "".join(f"[{n}]" for n in array)
    if structs and rng.random() < 0.3:
        index = rng.integers(len(structs))
        return f"S{index} {name}{suffix};", (name, structs[index], array)
    scalar, grid = rng.choice(list(SCALARS)), tuple(rng.integers(1, 4, rng.integers(3)))
    order = rng.choice(["row_major ", ""]) if len(grid) == 2 else ""
    return f"{order}{scalar}{'x'.join(map(str, grid))} {name}{suffix};", (name, SCALARS[scalar], array + grid)


def leaves(array):
    return [leaf for name in array.dtype.names for leaf in leaves(array[name])] if array.dtype.names else [array]


@pytest.mark.parametrize("seed", range(6))
def test_random_structs_come_back_as_they_went(seed):
    need_dxc()
    rng, structs, source = np.random.default_rng(seed), [], ""
    for index in range(2):
        members = [random_member(rng, f"m{i}", structs) for i in range(3)]
        source += f"struct S{index} {{ {' '.join(text for text, _ in members)} }};\n"
        structs.append(np.dtype([field for _, field in members]))
    given = np.zeros(5, structs[-1])
    for leaf in leaves(given):
        leaf[...] = rng.integers(0, 2 if leaf.dtype == bool else 1000, leaf.shape)
    hlsl = rf.functions(source=source + "S1 same(S1 s) { return s; }", dxc_args=["-enable-16bit-types"])
    for got, want in zip(leaves(hlsl.same(given)), leaves(given), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_text_includes_from_beside_its_name_and_from_folders(tmp_path, monkeypatch, capsys):
    need_dxc()
    monkeypatch.chdir(tmp_path)
    for path, text in {"up.h": "#define A 1", "in/near.h": "#define B 20", "far/far.h": "#define C 300"}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    source = '#include "../up.h"\n#include "near.h"\n#include <far.h>\n#include <refract/debug.hlsli>\n'
    source += '[numthreads(1, 1, 1)] void main() { printf("%d", A + B + C + D); }'
    rf.load("in/text.hlsl", source=source, dxc_args=["-I", "far"], defines={"D": 4000}).dispatch(1, {})
    assert capsys.readouterr().out == "4321"
    with pytest.raises(rf.Error, match="shader.hlsl:2:1: error"):
        rf.load(source="\nwrong")


def test_types_that_are_edited_between_two_compiles(tmp_path):
    need_dxc()
    path, text = tmp_path / "s.hlsli", "struct S { float a; }; float first(S s) { return s.a; }"
    path.write_text(text)
    first = rf.functions(path).first
    assert first({"a": 1.5}) == 1.5
    path.write_text(text.replace("float a", "int a"))
    with pytest.raises(rf.Error, match=r"the types of first\(S\) have changed"):
        first({"a": 1.5}, group_size=64)


def test_waves_and_odd_counts_of_halves():
    need_dxc()
    source = "half sum(half x) { return WavePrefixSum(x); }"
    numbers = np.arange(7, dtype="f2")
    sums = rf.functions(source=source, dxc_args=["-enable-16bit-types"]).sum(numbers, wave_size=4)
    assert (sums.dtype, sums.tolist()) == (np.float16, [0, 0, 1, 3, 0, 4, 9])
    assert rf.functions(source=source).sum(numbers).dtype == np.float32


def test_the_manual_s_examples(monkeypatch):
    need_dxc()
    monkeypatch.chdir(ROOT)
    text, names = (ROOT / "docs/embedding/python-functions.md").read_text(), {}
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)
    assert len(list(filter(None, blocks[0].splitlines()))) == 5
    for block in blocks:
        exec(block, names)
    names["test_luminance"]()
