"""Enforces docs/contributing/architecture.md's tables of which folder may use which."""

import fnmatch
import graphlib
import re
from pathlib import Path

import pytest
from conftest import ROOT

TEXT = (ROOT / "docs/contributing/architecture.md").read_text()
MAY_USE = {
    f"{top}/{folder}": [f"{top}/{used}" for used in re.findall("`(.*?)`", uses)]
    for top, table in re.findall(r"^\| Folder in `(\w+)/`.*\n((?:\|.*\n)+)", TEXT, re.M)
    for folder, uses in re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", table, re.M)
} | {"cli": ["cli/*"]}
SUFFIXES = [".c", ".h", ".def", ".cu"]
OUTSIDE = ["include", "examples"]


def room_of(path):
    """The innermost folder with a row that holds the file."""
    return next((str(folder) for folder in path.parents if str(folder) in [*MAY_USE, *OUTSIDE]), None)


def allowed(room):
    used = [name for pattern in MAY_USE.get(room, []) for name in fnmatch.filter(MAY_USE, pattern)]
    return {room, "include"}.union(*map(allowed, used))


def sources(folder):
    return sorted(path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.*") if path.suffix in SUFFIXES)


def includes(file):
    """The files of the project that it includes, however their paths are spelt."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', (ROOT / file).read_text(), re.M):
        places = [ROOT / place / name for place in (file.parent, "include", "src", "cli", ".")]
        if found := next((place for place in places if place.exists()), None):
            yield found.resolve().relative_to(ROOT)


def test_every_file_has_a_room_and_every_name_a_row():
    assert {room_of(file) for file in sources("src") + sources("cli")} == set(MAY_USE)
    assert [str(file) for file in sources("cli") if room_of(file) == "cli"] == ["cli/main.c"]
    assert [name for names in MAY_USE.values() for name in names if not fnmatch.filter(MAY_USE, name)] == []


def test_the_tables_have_no_cycle():
    graph = {room: [name for used in MAY_USE[room] for name in fnmatch.filter(MAY_USE, used)] for room in MAY_USE}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MAY_USE)


def test_the_reference_uses_no_pass():
    assert [room for room in allowed("src/devices/ref") if Path(room).is_relative_to("src/passes")] == []


@pytest.mark.parametrize("room", [*MAY_USE, *OUTSIDE])
def test_includes(room):
    found = [(file, used) for file in sources(room) if room_of(file) == room for used in includes(file)]
    assert found
    assert [f"{file} includes {used}" for file, used in found if room_of(used) not in allowed(room)] == []
