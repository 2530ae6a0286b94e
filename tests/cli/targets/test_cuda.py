"""The cuda device's launches and its disk cache, against mock_cuda.c. No kernel runs here."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import TESTS
from test_hip import PIPELINE, RECURSION, SHADER


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    flags = ["-shared", "-fPIC", "-o", folder / "libcuda.so.1"]
    subprocess.run(["cc", *flags, TESTS / "cli/targets/mock_cuda.c"], check=True)
    return folder


@pytest.fixture
def cuda(refract, library, tmp_path):
    (tmp_path / "shader.rfir").write_text(SHADER)
    (tmp_path / "pipeline.yaml").write_text(PIPELINE)

    def run(*args, files=("pipeline.yaml", "shader.rfir"), status=0, capability=86, llvm=True):
        env = os.environ | {"LD_LIBRARY_PATH": str(library), "MOCK_CAPABILITY": str(capability)}
        env["REFRACT_CACHE"] = str(tmp_path / "cache")
        if not llvm:
            env["REFRACT_LLVM"] = "missing.so"
        return refract("run", "--quiet", "--device", "cuda", *args, *files, status=status, env=env).stderr

    return run


def test_a_second_run_launches_the_same_without_llvm(cuda):
    assert "LLVM 22" in cuda(llvm=False, status=3)
    launch = cuda()
    assert launch.startswith("launch grid 3 2 5 threads 48 stack 1024\n")
    assert cuda(llvm=False) == launch
    assert "LLVM 22" in cuda("--no-cache", llvm=False, status=3)


def test_each_architecture_gets_its_own_code(cuda):
    assert ".target sm_90" in cuda(capability=90)
    assert ".target sm_75" in cuda(capability=75)
    assert ".target sm_75" in cuda("--arch", "sm_75", capability=90, llvm=False)
    assert "LLVM 22" in cuda("--arch", "sm_80", capability=90, llvm=False, status=3)


@pytest.mark.parametrize(
    ("declaration", "use"),
    [
        ("", "%value = iadd %size, NUMBER"),
        (
            "variable @table space=constant size=8\n  data NUMBER, 9\n",
            "%t = variable @table\n  %value:i32 = load %t, %id",
        ),
    ],
    ids=["constant", "initial value"],
)
def test_a_shader_that_differs_in_one_number_gets_its_own_code(cuda, tmp_path, declaration, use):
    shader = SHADER.replace("entry", declaration + "entry").replace("%id, %size", "%id, %value")
    shader = shader.replace("  buf_store", f"  {use}\n  buf_store")
    launches = []
    for number in "1234", "1235":
        (tmp_path / "shader.rfir").write_text(shader.replace("NUMBER", number))
        launches.append(cuda())
        assert launches[-1] == cuda("--no-cache")
    assert launches[0] != launches[1]


def test_a_kept_kernel_gets_the_stack_of_its_new_pipeline(cuda, tmp_path):
    def stack(depth, *args):
        text = re.sub(r"(MaxTraceRecursionDepth): \d+", rf"\1: {depth}", RECURSION[0].read_text())
        (tmp_path / "rays.yaml").write_text(text)
        return int(re.search(r"stack (\d+)", cuda(*args, files=["rays.yaml", RECURSION[1]], status=1))[1])

    assert 1024 < stack(2) < stack(20) == stack(20, "--no-cache")


def test_a_truncated_entry_is_a_miss_and_is_replaced(cuda, tmp_path):
    launch = cuda()
    (entry,) = (tmp_path / "cache").iterdir()
    whole = entry.read_bytes()
    for size in 0, 10, len(whole) // 2, len(whole) - 1:
        entry.write_bytes(whole[:size])
        assert "LLVM 22" in cuda(llvm=False, status=3)
    assert cuda() == launch
    assert entry.read_bytes() == whole


def test_another_kernels_entry_under_the_same_name_is_a_miss(cuda, tmp_path):
    cuda(capability=90)
    (entry,) = (tmp_path / "cache").iterdir()
    foreign = entry.read_bytes()
    entry.unlink()
    launch = cuda(capability=75)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(foreign)
    assert cuda(capability=75) == launch


def test_concurrent_writers_leave_one_whole_entry(cuda, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        launches = set(pool.map(lambda _: cuda(), range(4)))
    assert launches == {cuda(llvm=False)}
    assert len(list((tmp_path / "cache").iterdir())) == 1
