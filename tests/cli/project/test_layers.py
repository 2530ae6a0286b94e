"""Enforces docs/architecture.md's table of which folder may use which. What a used folder may use is allowed too."""

import re

import pytest
from conftest import ROOT

TABLE = re.findall(r"^\| `src/(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
MAY_USE = {folder: re.findall(r"\w+", uses) for folder, uses in TABLE}


def allowed(folder):
    if MAY_USE[folder] == ["all"]:
        return set(MAY_USE)
    return {folder}.union(*map(allowed, MAY_USE[folder]))


def includes(folder):
    """Each (file, file of the project that it includes), however the path is spelt."""
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".c", ".h", ".def", ".cu"):
            for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.M):
                places = [place / name for place in (path.parent, ROOT / "include", ROOT / "src")]
                if found := next((place for place in places if place.exists()), None):
                    yield path.relative_to(ROOT), found.resolve().relative_to(ROOT)


def test_the_table_has_every_folder():
    assert set(MAY_USE) == {path.name for path in (ROOT / "src").iterdir()}


@pytest.mark.parametrize("folder", [*(f"src/{folder}" for folder in MAY_USE), "include", "cli", "examples"])
def test_includes(folder):
    inner = allowed(folder[4:]) if folder.startswith("src/") else ()
    permitted = ["include", folder, *(f"src/{name}" for name in inner)]
    found = list(includes(folder))
    assert found
    assert [f"{file} includes {used}" for file, used in found if not any(map(used.is_relative_to, permitted))] == []
