"""What info tells of a library: the values are those of the HLSL's attributes."""

import json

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
