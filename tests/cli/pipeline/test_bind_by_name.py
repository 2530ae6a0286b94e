"""Bind, and the passes that do not draw."""

import re

import pytest
import yaml
from conftest import TESTS, run
from frames import contents, execute, frame, numbers, picture, refusal


def uints(*values, **keys):
    return numbers("UInt32", values, **keys)


def test_each_rank_overrides_the_ones_below(tmp_path):
    buffers = {"Numbers": uints(1), "Shared": uints(10), "Own": uints(100)}
    twice = {"Dispatch": "twice"}
    files = {
        "Numbers": frame(buffers, twice),
        "Shared": frame(buffers, twice, Bind={"Numbers": "Shared"}),
        "Own": frame(buffers, twice | {"Bind": {"u0": "Own"}}, Bind={"Numbers": "Shared"}),
    }
    entry = {"Name": "Shared", "Kind": "RWStructuredBuffer", "DirectXBinding": {"Register": 0}}
    for doubled, file in [*files.items(), ("Shared", frame(buffers, twice, DescriptorSets=[{"Resources": [entry]}]))]:
        found = {b["Name"]: b["Data"][0] for b in yaml.safe_load(execute(tmp_path, file).stdout)["Buffers"]}
        assert found == {name: b["Data"][0] * (1 + (name == doubled)) for name, b in buffers.items()}


def test_constants_merge_member_by_member(tmp_path):
    buffers = {
        "Params": {"Members": {"flag": True, "rows": [[0, 0, 0], [1, 2, 3]], "scalars": [0, 4]}},
        "Texels": {"Format": "Float32", "FillSize": 48},
    }
    own = {"Params.scalars": [0, 5], "lamps[1].power": 6}
    shared = {"Params": {"columns": [[0, 0, 0], [7, 8, 9]]}, "lamps": [{}, {"direction": [10, 11, 12], "power": 13}]}
    file = frame(buffers, {"Dispatch": "members", "Bind": own}, Bind=shared)
    assert contents(tmp_path, file, "Texels").tolist() == [1, 2, 3, 1, 7, 8, 9, 5, 10, 11, 12, 6]


def test_a_whole_buffer_hides_the_constants_below(tmp_path):
    buffers = {"Numbers": uints(0), "Bytes": uints(5), "Far": uints(*[0] * 64, 70)}
    passes = [
        {"Dispatch": "plus", "Bind": bind} for bind in ({}, {"Params": "Bytes"}, {"b0": {"Name": "Far", "Offset": 256}})
    ]
    assert contents(tmp_path, frame(buffers, *passes, Bind={"add": 100}), "Numbers", "u4").tolist() == [175]


@pytest.mark.parametrize(
    "bind, expected",
    [
        ({"Maps": ["A", "Pair", None]}, [1, 2, 3, 0]),
        ({"Maps": [{"NullDescriptors": 2}], "Maps[2]": "Pair"}, [0, 0, 2, 3]),
        ({"t1": "Pair", "t3": {"Name": "A", "Offset": 4}, "Maps[3]": "A"}, [2, 3, 9, 1]),
    ],
)
def test_arrays_and_threads(tmp_path, bind, expected):
    buffers = {
        "A": uints(1, 9),
        "Pair": {"Format": "UInt32", "ArraySize": 2, "Data": [[2], [3]]},
        "Out": uints(*[7] * 9),
    }
    file = frame(buffers, {"Dispatch": "gather", "Threads": 5, "Bind": bind})
    assert contents(tmp_path, file, "Out", "u4").tolist() == [*expected, *expected, 7]


def test_a_heap(tmp_path):
    bind = {"ResourceDescriptorHeap": [None, {"Name": "A", "Kind": "Buffer"}]}
    file = frame({"A": uints(42), "Out": uints(0)}, {"Dispatch": "from_heap", "Bind": bind})
    assert contents(tmp_path, file, "Out", "u4").tolist() == [42]


def test_a_counter_comes_from_reflection_and_a_clear_resets_it(tmp_path):
    keep = {"Dispatch": "keep_odd", "Groups": 4}
    rule = {"Result": "Count", "Rule": "CounterExact", "Actual": "Kept", "Expected": 1}
    buffers = {"Numbers": uints(2, 3, 4, 6), "Kept": uints(0, 0, 0)}
    file = frame(buffers, keep, {"Clear": "Kept", "Value": 8}, keep, Results=[rule])
    assert contents(tmp_path, file, "Kept", "u4").tolist() == [3, 8, 8]
    assert "'Numbers' has no counter" in refusal(tmp_path, file | {"Results": [rule | {"Actual": "Numbers"}]})[0]


def test_a_sampler_and_a_view_of_a_mip(tmp_path):
    buffers = {
        "T": picture("Float32", 4, MipLevels=2) | {"Data": [0, 0, 0, 0, 10, 30]},
        "Texels": numbers("Float32", [0] * 4),
    }
    bind = {"Flat": {"Name": "T", "FirstMip": 1}, "where": [0.5, 0.5, 0]}
    file = frame(buffers, {"Dispatch": "sample_flat", "Bind": bind}, Samplers=[{"Name": "Sampler"}])
    assert contents(tmp_path, file, "Texels")[0] == 20


def test_an_indirect_dispatch(tmp_path):
    passes = (
        {"Dispatch": "plan", "Bind": {"add": 2}},
        {"Dispatch": "twice", "Indirect": {"Buffer": "Arguments", "Offset": 4}},
    )
    file = frame({"Arguments": uints(0, 0, 0, 0), "Numbers": uints(1, 1, 1)}, *passes)
    assert contents(tmp_path, file, "Numbers", "u4").tolist() == [2, 2, 1]


def test_a_file_without_passes_binds_by_name_only_if_it_has_a_bind(tmp_path):
    file = frame({"Numbers": uints(1)}, {"Dispatch": "plus"})
    del file["Passes"]
    assert contents(tmp_path, file | {"Bind": {"add": 2}}, "Numbers", "u4").tolist() == [3]
    assert "nothing is bound to u0" in refusal(tmp_path, file)[0]


def test_rays_share_a_frame_with_other_passes(tmp_path):
    library = TESTS / "released/inputs/rays.dxil"
    file = yaml.safe_load(run("init", library).stdout)
    for shader in file["Shaders"]:
        shader["File"] = str(library)
    file["Passes"].insert(0, {"Clear": "Out", "Value": 0x40400000})
    assert contents(tmp_path, file, "Out")[:3].tolist() == [2, -1, 3]


def test_clears(tmp_path):
    buffers = {"T": picture("R8G8_UINT", 2, 2, MipLevels=2, ArraySlices=2), "D": picture("D24_UNORM_S8_UINT", 3)}
    passes = [
        {"Clear": ["T", "D"], "Color": 1},
        {"Clear": {"Name": "T", "FirstSlice": 1}, "Color": [2, 3, 0, 0], "Rect": [1, 0, 2, 9]},
        {"Clear": {"Name": "T", "Mip": 1, "ArraySlices": 1}, "Color": 4},
        {"Clear": "D", "Stencil": 5, "Rect": [1, 0, 3, 1]},
        {"Clear": "D", "Depth": 0, "Rect": [2, 0, 3, 1]},
    ]
    file = frame(buffers, *passes)
    assert contents(tmp_path, file, "T", "u1").tolist() == [1] * 8 + [4, 4] + [1, 1, 2, 3] * 2 + [1, 1]
    assert contents(tmp_path, file, "D", "u4").tolist() == [0xFFFFFF, 0x5FFFFFF, 0x5000000]


@pytest.mark.parametrize(
    "copy, expected",
    [
        ({"Copy": "Mips", "To": "Texture"}, [1, 2, 3, 4, 5]),
        ({"Copy": {"Name": "Mips", "Mip": 1}, "To": {"Name": "Texture", "At": [1, 1]}}, [0, 0, 0, 5, 0]),
        ({"Copy": {"Name": "Mips", "At": 1}, "To": "Texture", "Size": [1, 2]}, [2, 0, 4, 0, 0]),
        ({"Copy": {"Name": "Row", "Offset": 4}, "To": "Texture"}, [7, 8, 9, 10, 0]),
        ({"Copy": "Row", "To": "Plain"}, [6, 7, 8, 9, 10]),
        ({"Copy": "Row", "To": {"Name": "Plain", "Offset": 8}, "Size": 8}, [0, 0, 6, 7, 0]),
        ({"Copy": {"Name": "Mips", "Mip": 0}, "To": "Plain"}, [1, 2, 3, 4, 0]),
    ],
)
def test_copies(tmp_path, copy, expected):
    shape = picture("UInt32", 2, 2, MipLevels=2)
    buffers = {
        "Mips": shape | uints(1, 2, 3, 4, 5),
        "Texture": shape,
        "Row": uints(6, 7, 8, 9, 10),
        "Plain": uints(*[0] * 5),
    }
    to = copy["To"] if isinstance(copy["To"], str) else copy["To"]["Name"]
    assert contents(tmp_path, frame(buffers, copy), to, "u4").tolist() == expected


@pytest.mark.parametrize("mode, expected", [("Average", 3), ("Min", 1), ("Max", 6)])
def test_resolves(tmp_path, mode, expected):
    buffers = {"A": picture("Float32", 1, SampleCount=4) | {"Data": [2, 1, 6, 3]}, "B": picture("Float32", 1)}
    assert contents(tmp_path, frame(buffers, {"Resolve": "A", "To": "B", "Mode": mode}), "B").tolist() == [expected]


def test_repeat_starts_from_the_same_contents_and_times_each_pass(tmp_path):
    file = frame({"Numbers": uints(3), "Old": uints(0)}, {"Copy": "Numbers", "To": "Old"}, {"Dispatch": "twice"})
    done = execute(tmp_path, file, "--repeat", 3)
    assert [b["Data"] for b in yaml.safe_load(done.stdout)["Buffers"]] == [[6], [3]]
    assert re.findall(r"^(.*?)(?: on line \d+)?: best [\d.]+ ms$", done.stderr, re.M) == [
        "dispatch",
        "  Copy",
        "  Dispatch",
    ]


def plus(**bind):
    return {"Dispatch": "plus", "Bind": bind}


@pytest.mark.parametrize(
    "item, message, line",
    [
        (plus(Nombers="Numbers"), "no such resource or constant; did you mean 'Numbers'?", "Nombers"),
        (plus(Numbers="Byte"), "Buffers has no 'Byte'; did you mean 'Bytes'?", "Byte"),
        (plus(lamps=[{"powr": 1}]), "no member 'lamps[0].powr'; did you mean 'lamps[0].power'?", "powr"),
        (plus(add=1.5), "expected an integer", "add"),
        (plus(add=1, Params={"add": 2}), "member 'add' is given twice", "add"),
        (plus(Numbers="Numbers", u0="Bytes"), "register u0 is given twice", "u0"),
        (plus(add=1, Params="Bytes"), "register b0 is given twice", "add"),
        (plus(Numbers=["Numbers", "Bytes"]), "more resources than it has room for", "Numbers"),
        (plus(Numbers={"Name": "Numbers", "FirstMip": 1}), "has no FirstMip", "FirstMip"),
        (plus(Numbers={"Name": "Numbers", "Kind": "Buffer"}), "Kind is for a slot of a heap", "Kind"),
        (plus(Params={"Name": "Byte"}), "Buffers has no 'Byte'", "Byte"),
        (plus(**{"Flat.x": 1}), "only a cbuffer", "Flat.x"),
        (plus(Flat="Bytes"), "needs OutputProps", "Flat"),
        (plus(Sampler="Bytes"), "Samplers has no 'Bytes'", "Sampler"),
        (plus(ResourceDescriptorHeap="Bytes"), "write { Name: ..., Kind: ... }", "Heap"),
        ({"Dispatch": "plus", "Bind": [1]}, "expected a map", "- 1"),
        ({"Dispatch": "plus", "Groups": 1, "Threads": 1}, "only one of", "Dispatch"),
        ({"Dispatch": "plus", "Groups": [1, 1, 1, 1]}, "one to three numbers", "- 1"),
        ({"Dispatch": "pixel"}, "'pixel' is a Pixel shader, which a Dispatch cannot run", "Dispatch"),
        ({"Dispatch": "plus", "Clear": "Bytes"}, "both Dispatch and Clear", "Clear"),
        ({"Groups": 1}, "a pass needs one of the keys", "Groups"),
        ({"DispatchRays": 1}, "no ray tracing shaders", "DispatchRays"),
        ({"Clear": "Bytes", "Color": 1}, "Color is for a colour texture", "Color"),
        ({"Clear": "T", "Depth": 1}, "Depth is for a texture of a depth format", "Depth"),
        ({"Clear": "T", "Color": [1, 2, 3]}, "four numbers", "- 1"),
        ({"Clear": {"Name": "T", "Mip": 1}}, "'T' has no Mip 1", "Mip"),
        ({"Copy": "Bytes", "To": "T"}, "differ in size", "Copy"),
        ({"Copy": {"Name": "T", "Offset": 4}, "To": "Bytes"}, "unknown key 'Offset'", "Offset"),
        ({"Copy": "Bytes", "To": "Numbers", "Size": 8}, "Bytes", "Copy"),
        ({"Resolve": "T", "To": "Bytes"}, "needs a texel format and OutputProps", "To"),
    ],
)
def test_a_bad_pass_is_refused_at_its_place(tmp_path, item, message, line):
    found = refusal(tmp_path, frame({"Numbers": uints(0), "Bytes": uints(0), "T": picture()}, item))
    assert message in found[0] and line in found[1]


def test_a_constant_cannot_change_a_buffer_of_bytes(tmp_path):
    file = frame({"Numbers": uints(0), "Params": uints(1)}, plus(add=2))
    assert "whose bytes are not given as Members" in refusal(tmp_path, file)[0]


def test_the_files_names_need_only_one_shader(tmp_path):
    buffers = {"Numbers": uints(1), "Out": uints(0, 0, 0, 0)}
    file = frame(buffers, {"Dispatch": "plus"}, {"Dispatch": "gather"}, Bind={"add": 2, "Maps": ["Numbers"] * 4})
    assert contents(tmp_path, file, "Out", "u4").tolist() == [3] * 4
    file["Bind"]["Mapps"] = None
    assert "did you mean 'Maps'?" in refusal(tmp_path, file)[0]
