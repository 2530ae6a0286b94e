"""Installs the build, and uses it as a stranger would: outside the checkout, from the .deb and from a git URL."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import COMMAND, ROOT, TESTS

BUILD = COMMAND.parent
SHADER = TESTS / "shaders/pipeline_passes.dxil"
DOUBLED = "07230203 2 4 6\n"  # SPIR-V's magic number, and the buffer
PROGRAMS = ["refract_c", "refract_cpp", "static_c", "static_cpp"]
JOBS = str(len(os.sched_getaffinity(0)))


def call(*command, status=0, cwd=None, **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def build_user_project(folder, *options):
    shutil.copytree(TESTS / "install", folder / "source")
    call("cmake", "-G", "Ninja", "-S", folder / "source", "-B", folder / "build", *options)
    call("cmake", "--build", folder / "build", "--parallel", JOBS)
    return folder / "build"


def defined_symbols(*arguments):
    return set(re.findall(r"^\w+ [A-Za-z] (\S+)$", call("nm", "--defined-only", "-g", *arguments), re.M))


def public_functions():
    headers = "".join(path.read_text() for path in (ROOT / "include/refract").glob("*.h"))
    return set(re.findall(r"^RF_API [^(;]*?(\w+)\(", headers, re.M))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A prefix that has been moved since the installation."""
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "prefix")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (deb,) = folder.glob("refract_*.deb")
    return deb


@pytest.fixture(scope="module")
def unpacked(package):
    call("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


@pytest.fixture(params=["installed", "unpacked"])
def prefix(request):
    return request.getfixturevalue(request.param)


def libraries(prefix):
    return next(prefix.rglob("librefract.so")).parent


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the working tree's sources, so that it has what is not yet committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in "cmake", "include", "src", "cli", "python":
        shutil.copytree(ROOT / name, folder / name)
    for name in "CMakeLists.txt", "setup.py", "pyproject.toml", ".gitignore":
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "Sources"]:
        call(*git, *command)
    return folder.as_uri()


def test_the_libraries_define_the_public_functions_and_no_more(prefix):
    assert all(name.startswith("rf_") for name in public_functions())
    assert defined_symbols("-D", libraries(prefix) / "librefract.so") == public_functions()
    assert defined_symbols(libraries(prefix) / "librefract.a") == public_functions()


def test_the_shared_library_needs_only_libc(installed):
    facts = call("readelf", "-d", "-n", libraries(installed) / "librefract.so")
    assert "Build ID" in facts and "[librefract.so.0]" in facts
    assert set(re.findall(r"NEEDED.*\[lib(\w+)", facts)) <= {"c", "m", "dl", "pthread"}


@pytest.mark.parametrize("compiler", ["cc -x c -std=c11", "c++ -x c++ -std=c++11"])
def test_each_header_compiles_alone(installed, compiler):
    headers = sorted((installed / "include/refract").glob("*.h"))
    call(*compiler.split(), "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", *headers)


def test_the_command_and_its_files(prefix):
    call(prefix / "bin/refract", "validate", SHADER)
    assert (prefix / "share/man/man1/refract.1").read_text() == call(COMMAND, "help", "--man")
    script = 'source "$0" && complete -p refract'
    assert "refract" in call("bash", "-c", script, prefix / "share/bash-completion/completions/refract")
    assert (prefix / "include/refract/debug.hlsli").is_file()


def test_the_package_names_its_dependencies(package):
    depends = call("dpkg-deb", "--field", package, "Depends")
    assert "libyaml" in depends and "libpng" in depends and "llvm" not in depends
    assert "libllvm22" in call("dpkg-deb", "--field", package, "Recommends")


@pytest.mark.parametrize("name", ["refract", "refract-static"])
@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_pkg_config(prefix, tmp_path, compiler, name):
    flags = call("pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=libraries(prefix) / "pkgconfig")
    call(compiler, shutil.copy(TESTS / "install/use.c", tmp_path), *shlex.split(flags), "-o", tmp_path / "use")
    assert ("librefract" in call("readelf", "-d", tmp_path / "use")) == (name == "refract")
    assert call(tmp_path / "use", SHADER, "cpu", LD_LIBRARY_PATH=libraries(prefix)) == DOUBLED


def test_find_package(prefix, tmp_path):
    build = build_user_project(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    for program in PROGRAMS:
        assert call(build / program, SHADER, "cpu", REFRACT_CACHE=tmp_path / program) == DOUBLED
        assert any((tmp_path / program).iterdir()), "nothing was cached"


def test_fetch_content_without_llvm_and_vulkan(git_url, tmp_path):
    build = build_user_project(
        tmp_path, f"-DREFRACT_URL={git_url}", f"-DLLVM_C_INCLUDE_DIR={tmp_path}", "-DREFRACT_VULKAN=OFF"
    )
    for program in PROGRAMS:
        assert call(build / program, SHADER, "ref") == DOUBLED
    for device, missing in ("cpu", "LLVM"), ("hip-model", "LLVM"), ("vulkan", "Vulkan"):
        assert f"needs {missing}" in call(build / "static_c", SHADER, device, status=1)
    assert defined_symbols(build / "_deps/refract-build/librefract.a") == public_functions()

    cache = (build / "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache and not re.search("PNG|YAML|CPACK_BINARY|CMOCKA", cache)
    call("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_pip_from_a_git_url(git_url, tmp_path):
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    quick = "-DCMAKE_BUILD_TYPE=None -DREFRACT_LLVM=OFF -DREFRACT_VULKAN=OFF"
    call(*pip, "--no-cache-dir", "--target", tmp_path, f"git+{git_url}", CMAKE_ARGS=quick)
    script = f"""
import importlib.metadata, numpy, refract
assert refract.version() == importlib.metadata.version("refract")
shader, numbers = refract.load({str(SHADER)!r}, entry="twice"), numpy.arange(3, dtype="u4")
shader.dispatch(3, dict(Numbers=numbers), device="ref")
print(numbers)
for target in "cpu", "ptx", "amdgcn":
    try:
        shader.translate(target)
    except refract.Unsupported as error:
        print(error)
"""
    output = call(sys.executable, "-c", script, cwd=tmp_path, REFRACT_LIBRARY="")
    assert output.startswith("[0 2 4]\n") and output.count("needs LLVM 22") == 3
    modules = [path.relative_to(ROOT / "python") for path in (ROOT / "python/refract").rglob("*.py")]
    assert [module for module in modules if not (tmp_path / module).is_file()] == []
    assert (tmp_path / "refract/py.typed").is_file() and (tmp_path / "refract/include/refract/debug.hlsli").is_file()


def test_the_manual_s_example(installed, tmp_path):
    """A block that starts with a comment that names a file is that file; console blocks are run."""
    text = (ROOT / "docs/using/install.md").read_text()
    for contents, name in re.findall(r"^```\w+\n((?://|#) (\S+)\n.*?)^```", text, re.M | re.S):
        (tmp_path / name).write_text(contents)
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M)
    assert examples
    folder = libraries(installed)
    paths = dict(CMAKE_PREFIX_PATH=installed, PKG_CONFIG_PATH=folder / "pkgconfig", LD_LIBRARY_PATH=folder)
    for line, expected in examples:
        output = call("sh", "-c", line, cwd=tmp_path, **paths)
        assert output == expected or not expected
