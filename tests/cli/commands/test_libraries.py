"""What info tells of a library: the values are those of the HLSL's attributes."""

import json
import struct

import pytest
from conftest import TESTS, run


def info(name):
    return json.loads(run("info", "--json", TESTS / f"shaders/reader/{name}.dxil").stdout)


def test_nodes():
    nodes = {entry["name"]: entry["node"] for entry in info("nodes")["entries"]}
    grid = {"grid_offset": 4, "grid_bytes": 4, "grid_axes": 2}
    budget = {"max_records": 9, "budget": 1}
    assert nodes["split"] == {
        "id": "tiles",
        "id_index": 2,
        "launch": "broadcasting",
        "max_grid": [16, 3, 1],
        "is_program_entry": True,
        "local_root_index": 5,
        "input": {"record_size": 12, "tracks_sharing": True, "writable": True} | grid,
        "outputs": [
            {"target": "tick", "target_index": 7, "record_size": 0, "array_size": 1} | budget,
            {"target": "items", "target_index": 0, "record_size": 4, "array_size": "unbounded", "sparse": True}
            | budget,
        ],
    }
    assert nodes["watch"] == {
        "id": "watch",
        "id_index": 0,
        "launch": "coalescing",
        "shares": "items",
        "shares_index": 1,
        "input": {"record_size": 4, "max_records": 8},
    }
    assert (nodes["again"]["launch"], nodes["again"]["max_recursion"]) == ("thread", 3)


def test_subobjects_and_mangled_names():
    library = info("subobjects")
    assert library["entries"][0]["mangled_name"] == "\1?box@@YAXXZ"
    found = {subobject.pop("name"): subobject for subobject in library["subobjects"]}
    assert [p["kind"] for p in found.pop("global")["root_signature"]["parameters"]] == ["srv", "uav"]
    assert found.pop("local")["kind"] == "local_root_signature"
    assert found == {
        "triangles": {"kind": "hit_group", "closest_hit": "hit"},
        "boxes": {
            "kind": "hit_group",
            "procedural": True,
            "any_hit": "skip",
            "closest_hit": "hit",
            "intersection": "box",
        },
        "link": {"kind": "association", "subobject": "local", "exports": ["triangles", "boxes"]},
        "sizes": {"kind": "shader_config", "max_payload_size": 20, "max_attribute_size": 8},
        "depth": {"kind": "pipeline_config1", "flags": 0x100, "max_recursion": 3},
        "config": {"kind": "state_object_config", "flags": 1},
    }


def with_subobjects(path, strings, records, count=None, stride=24, lists=()):
    """The library, with a new RDAT part of these records of six words."""
    words = [len(records) if count is None else count, stride, *(word for record in records for word in record)]
    sections = [(1, strings), (2, struct.pack(f"<{len(lists)}I", *lists)), (6, struct.pack(f"<{len(words)}I", *words))]
    starts, body = [], b""
    for kind, data in sections:
        starts.append(20 + len(body))
        body += struct.pack("<2I", kind, len(data)) + data + bytes(-len(data) % 4)
    part = b"RDAT" + struct.pack("<6I", 20 + len(body), 0x10, 3, *starts) + body
    file = bytearray((TESTS / "shaders/reader/subobjects.dxil").read_bytes())
    entry = next(at for at in range(32, 96, 4) if file.startswith(b"RDAT", *struct.unpack_from("<I", file, at)))
    struct.pack_into("<I", file, entry, len(file))
    struct.pack_into("<I", file, 24, len(file) + len(part))
    path.write_bytes(file + part)
    return path


def test_a_subobjects_names_stay_text(tmp_path):
    name = 'a", kind: b\n\x1b[2J\\'
    path = with_subobjects(
        tmp_path / "a.dxil", name.encode() + b"\0\xff", [(8, 0, len(name) + 1, 0, 0, 0)], lists=(1, 0)
    )
    want = {"name": name, "kind": "association", "subobject": "\ufffd", "exports": [name]}
    assert json.loads(run("info", "--json", path).stdout)["subobjects"] == [want]
    text = run("info", path).stdout
    assert "\x1b" not in text
    assert text.count(json.dumps(name).replace("\\n", "\\u000a")) == 2


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([(7, 0, 0, 0, 0, 0)], {}, "has the unknown kind 7"),
        ([(0, 1 << 20, 0, 0, 0, 0)], {}, "a name"),
        ([(0, 0, 0, 0, 0, 0)], {"count": 2**32 - 1, "stride": 0}, "a subobject"),
        ([(0, 0, 0, 0, 0, 0)], {"count": 2**32 - 1}, "a subobject"),
        ([(1, 0, 0, 24, 0, 0)], {}, "a root signature"),
        ([(8, 0, 0, 0, 0, 0)], {"lists": [2**30]}, "the exports"),
        ([(11, 0, 0, 0, 0, 0)] * 100, {}, "more than 16777216 bytes"),
        ([(8, 0, 0, 0, 0, 0)], {"lists": [400] + [0] * 400}, "more than 16777216 bytes"),
    ],
)
def test_damaged_subobjects_and_endless_repeats_of_a_name_are_refused(tmp_path, records, options, message):
    done = run("info", with_subobjects(tmp_path / "a.dxil", b"n\n" * 2**15, records, **options), status=None)
    assert (done.returncode in (2, 3), done.stdout, done.stderr.count("\n")) == (True, "", 1)
    assert "RDAT" in done.stderr
    assert message in done.stderr
