"""The cache of DXC's output. A stand-in counts its compiles; a real DXC, if there is one, is held to the same."""

import os
import shutil
import subprocess

import pytest
from conftest import need_dxc

# The cache does not trust a script, so a program starts this one. It takes lines `#include "x"` as DXC does.
SHIM = '#include <stdlib.h>\n#include <unistd.h>\nint main(int n, char **v) { return execv(getenv("SCRIPT"), v); }'
SCRIPT = r"""#!/bin/bash
[ "$1" = --version ] && exec cat version
output=${*: -2:1} source=${*: -1} name=$(sed -n 's/#include "\(.*\)"/\1/p' "${*: -1}")
[ -e "$name" ] || name=far/$name
[ "${*: -3:1}" = -MF ] && exec printf 'x: x \\\n %s\n' "$name" >"$output"
echo >>compiles; echo "a warning"
[ -e during ] && . ./during
printf 'refract-ir 1\nfunction @f%s() {\n}\n' "$(sed -n 's/#define N //p' "$name")" >"$output"
[ -e afterwards ] && . ./afterwards
exit 0
"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "dxc"
    subprocess.run(["cc", "-x", "c", "-", "-o", path], input=SHIM, text=True, check=True)
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REFRACT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "far").mkdir()
    (tmp_path / "far/n.h").write_text("#define N 1001\n")
    main = "RWBuffer<int> b; [numthreads(1, 1, 1)] void main() { b[0] = N; }"
    (tmp_path / "s.hlsl").write_text(f'#include "n.h"\n{main}\n')
    return tmp_path


@pytest.fixture
def build(refract, folder, shim, monkeypatch):
    """Compiles with the stand-in. Gives the value of N, and whether the compiler ran."""
    (folder / "bin").mkdir()
    shutil.copy(shim, folder / "bin/dxc")
    (folder / "script").write_text(SCRIPT)
    (folder / "script").chmod(0o755)
    (folder / "version").write_text("1")
    monkeypatch.setenv("SCRIPT", str(folder / "script"))
    monkeypatch.setenv("DXC", "bin/dxc")

    def build(*options):
        (folder / "compiles").write_text("")
        done = refract("dis", "s.hlsl", "-I", "far", *options)
        assert done.stderr == "a warning\n"
        return int(done.stdout.split("@f")[1][:4]), bool((folder / "compiles").read_text())

    return build


def edit_unseen(path, text):
    """With the same size and the same time."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_it_follows_includes(build, folder):
    assert [build(), build()] == [(1001, True), (1001, False)]
    edit_unseen(folder / "far/n.h", "#define N 1002\n")
    assert [build(), build()] == [(1002, True), (1002, False)]
    (folder / "n.h").write_text("#define N 1003\n")  # which hides the other
    assert build() == (1003, True)
    (folder / "n.h").unlink()
    assert build()[0] == 1002


def test_it_follows_the_arguments_and_the_compiler(build, folder):
    build()
    assert [build("-D", "X")[1], build("-D", "X")[1]] == [True, False]
    (folder / "lib").mkdir()
    for changed in "version", "lib/libdxcompiler.so", "lib/libdxcompiler.so", "lib/libdxil.so", "bin/dxc":
        with open(folder / changed, "a") as file:
            file.write("2")
        assert [build()[1], build()[1]] == [True, False], changed


@pytest.mark.parametrize(
    "options",
    [["--no-cache"], ["--dxc", "./script"], ["-Xdxc", "-Fc", "-Xdxc", "x"], ["-Xdxc", "@x"], ["-D", "T=__TIME__"]],
)
def test_what_it_cannot_follow_is_compiled_every_time(build, options):
    assert build(*options)[1] and build(*options)[1]


def test_a_source_that_asks_for_files_is_compiled_every_time(build, folder):
    (folder / "far/n.h").write_text("#define N 1001\n#if __has_include(<x.h>)\n#endif\n")
    assert build()[1] and build()[1]


def test_an_edit_that_is_undone_during_the_compile(build, folder):
    (folder / "during").write_text("sed -i s/1001/1002/ far/n.h")
    (folder / "afterwards").write_text("sed -i s/1002/1001/ far/n.h; touch far/other; rm during afterwards")
    assert [build(), build()] == [(1002, True), (1001, True)]


def test_a_damaged_entry(build, folder):
    build()
    (entry,) = (folder / "cache").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"@f1001", b"@f1009"))
    assert [build(), build()] == [(1001, True), (1001, False)]


def test_a_real_dxc_through_a_macro_a_link_and_a_deletion(refract, folder):
    need_dxc()
    source = folder / "s.hlsl"
    source.write_text(source.read_text().replace('"n.h"', "HEADER"))
    (folder / "far/other.h").write_text("#define N 1002\n")
    link, command = folder / "a link.h", ["dis", "s.hlsl", "-D", 'HEADER="a link.h"']
    for target, number in ("far/n.h", "1001"), ("far/other.h", "1002"):
        link.symlink_to(target)
        assert number in refract(*command).stdout
        link.unlink()
    assert "'a link.h' file not found" in refract(*command, status=2).stderr


def test_with_a_real_dxc(refract, folder):
    need_dxc()

    def has(number, *options):
        return str(number) in refract("dis", "s.hlsl", "-I", "far", *options).stdout

    assert has(1001) and has(1001)
    edit_unseen(folder / "far/n.h", "#define N 1002\n")
    assert has(1002)
    (folder / "n.h").write_text('#if __SHADER_TARGET_MINOR == 2\n#include "two.h"\n#endif\n')
    for number in 1003, 1004:
        (folder / "two.h").write_text(f"#define N {number}\n")
        assert has(number, "-T", "cs_6_2")
