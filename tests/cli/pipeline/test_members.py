"""Constant buffers that are filled by name."""

import json

import numpy as np
import pytest
from conftest import TESTS
from pipelines import bind, buffers_of, data_of, execute, sets, uints

SHADERS = TESTS / "shaders/members"


def fill(folder, shader, members, format, size, **options):
    file = {
        "Shaders": [{"Stage": "Compute", "Entry": "main"}],
        "Buffers": [{"Name": "Params", "Members": members}, {"Name": "Numbers", "Format": format, "FillSize": size}],
        "DescriptorSets": sets(bind("Params"), bind("Numbers")),
    }
    return execute(folder, file, shader=shader, **options)


@pytest.mark.parametrize(
    ("name", "members", "format", "want"),
    [
        ("thin_matrices", {"columns": [[1, 2], [3, 4], [5, 6]]}, "Float32", [1, 2, 3, 4, 5, 6]),
        ("one_row", {"weights": [[1, 2, 3]]}, "Float32", [1, 2, 3]),
        ("bit_fields", {"material": {"kind": 5, "layer": 300, "id": 9}}, "UInt32", [5, 300, 9]),
    ],
)
def test_what_the_shader_reads(tmp_path, name, members, format, want):
    assert data_of(fill(tmp_path, SHADERS / f"{name}.dxil", members, format, 4 * len(want)), "Numbers") == want


def test_info_lists_bit_fields(refract):
    bindings = json.loads(refract("info", "--json", SHADERS / "bit_fields.dxil").stdout)["bindings"]
    (fields,) = [binding["bit_fields"] for binding in bindings if binding["name"] == "Params"]
    assert fields[1] == {"name": "material.layer", "offset": 0, "first_bit": 4, "bits": 12}


def dumper(folder, name, *declarations):
    """A shader that copies the first 32 bytes of its constants."""
    copies = "".join(f"%w{i}:i32 = buf_load %in, _, {4 * i}\nbuf_store %out, {i}, 0, %w{i}\n" for i in range(8))
    (folder / name).write_text(
        "refract-ir 1\nbinding @Params class=cbv kind=constant_buffer stride=32\n"
        + "".join(f"{line}\n" for line in declarations)
        + "binding @Out class=uav kind=structured_buffer stride=4\nentry @main stage=compute group_size=1\n"
        f"function @main() {{\n%in = handle @Params, 0\n%out = handle @Out, 0\n{copies}}}\n"
    )
    return name


DECLARATIONS = [
    'member "tint" offset=0 type=f16 columns=2',
    'member "grid[0][1].on" offset=4 type=bool',
    'member "big" offset=8 type=i64 signed',
    'member "turn" offset=0 type=f32 rows=2 columns=3',
    'bit_field "flags.low" offset=16 bits=3 signed',
    'bit_field "flags.high" offset=16 first_bit=30 bits=34',
]


def test_types_and_nesting(tmp_path):
    members = {"tint": [0.3, 2], "grid": [[{}, {"on": True}]], "big": -2, "flags": {"low": -4, "high": 2**33 + 1}}
    words = data_of(fill(tmp_path, dumper(tmp_path, "s.rfir", *DECLARATIONS), members, "UInt32", 32), "Numbers")
    parts = np.float16([0.3, 2]), np.uint32(1), np.int64(-2), np.uint64([4 | (2**33 + 1) << 30, 0])
    assert np.uint32(words).tobytes() == b"".join(part.tobytes() for part in parts)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"tint": [1, 70000]}, "outside the range of a 16-bit float"),
        ({"flags": {"low": 4}}, "outside the range -4 to 3"),
        ({"flags": {"hihg": 4}}, "did you mean 'flags.high'"),
        ({"flags": {"low": 1}, "flags.low": 1}, "'flags.low' is given twice"),
        ({"turn": [[1, 2], [3, 4], [5, 6]]}, "a row of member 'turn' takes 3 values, not 2"),
        ({"tint": [1, 1], "turn": [0] * 6}, "members 'tint' and 'turn' give different values to byte 1"),
    ],
)
def test_bad_members(tmp_path, members, message):
    assert message in fill(tmp_path, dumper(tmp_path, "s.rfir", *DECLARATIONS), members, "UInt32", 32, status=2).stderr


def test_a_saved_array_of_members_is_still_an_array(tmp_path):
    file = {
        "Shaders": [{"Stage": "Compute", "Entry": "twice"}],
        "Buffers": [{"Name": "Params", "ArraySize": 2, "Members": {"add": 1}}, {"Name": "Numbers"} | uints(1)],
        "DescriptorSets": sets(bind("Params"), bind("Numbers")),
    }
    assert buffers_of(execute(tmp_path, file))["Params"] == file["Buffers"][0]


def test_each_dispatch_takes_the_members_that_it_declares(tmp_path):
    first = dumper(tmp_path, "a.rfir", 'member "a" offset=0 type=i32', 'member "both" offset=4 type=i32')
    second = dumper(tmp_path, "b.rfir", 'member "both" offset=0 type=i32', 'member "b" offset=4 type=i32')

    def run(members, **options):
        file = {
            "Shaders": [{"Stage": "Compute", "Entry": "main", "Name": name} for name in "AB"],
            "Buffers": [{"Name": "Params", "Members": members}]
            + [{"Name": name, "Format": "UInt32", "FillSize": 32} for name in "AB"],
            "DescriptorSets": sets(bind("Params")),
            "Dispatches": [{"Shader": name, "DescriptorSets": sets(bind("Numbers", name))} for name in "AB"],
        }
        return execute(tmp_path, file, second, shader=first, **options)

    done = run({"a": 1, "both": 2, "b": 3})
    assert (data_of(done, "A")[:2], data_of(done, "B")[:2]) == ([1, 2], [2, 3])
    assert "no member 'c'" in run({"a": 1, "c": 2}, status=2).stderr
