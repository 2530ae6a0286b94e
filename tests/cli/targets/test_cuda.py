"""The cuda device's launches, stacks, textures and disk cache, against mock_cuda.c. No kernel runs here."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import TESTS, need_ptxas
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

    def run(*args, files=("pipeline.yaml", "shader.rfir"), status=0, capability=86, llvm=True, **mock):
        env = os.environ | {"LD_LIBRARY_PATH": str(library), "MOCK_CAPABILITY": str(capability)}
        env |= {f"MOCK_{name.upper()}": str(value) for name, value in mock.items()}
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


# ---- Stacks ----

ROUTINES = 1024  # what the driver gives every thread anyway


def stack_of(launch):
    return int(re.search(r"^launch .* stack (\d+)", launch, re.M)[1])


def ptxas(tmp_path, launch, *flags):
    """What NVIDIA's compiler says of the last kernel that was launched."""
    need_ptxas()
    code = launch[launch.rindex("// kernel") :]
    (tmp_path / "kernel.ptx").write_text(code[: code.rindex("\n}\n") + 3])
    command = ["ptxas", "-v", "-arch=sm_86", *flags, tmp_path / "kernel.ptx", "-o", os.devnull]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def write_log(tmp_path, **frames):
    """In the form that the driver gives it."""
    entry = (
        "ptxas info    : Function properties for {}\nptxas         .     {} bytes stack frame, 8 bytes spill stores\n"
    )
    (tmp_path / "log").write_text("".join(entry.format(*item) for item in frames.items()))
    return tmp_path / "log"


@pytest.fixture
def rays(cuda, tmp_path):
    """Traces are function_1, and callable shaders, which nest 16 deep, are function_2."""

    def run(*args, depth=31, status=1, **mock):
        text = re.sub(r"(MaxTraceRecursionDepth): \d+", rf"\1: {depth}", RECURSION[0].read_text())
        (tmp_path / "rays.yaml").write_text(text)
        return cuda(*args, files=["rays.yaml", RECURSION[1]], status=status, **mock)

    return run


def test_a_ray_pipeline_gets_the_frames_of_its_declared_depth(rays, tmp_path):
    log = write_log(tmp_path, rf_dispatch_rays=96, function_1=400, function_2=24)
    for depth in 2, 20:
        assert stack_of(rays(depth=depth, log=log)) == 96 + depth * 400 + 16 * 32 + ROUTINES


def test_the_stack_is_known_when_the_driver_has_the_code_already(rays, tmp_path):
    log = write_log(tmp_path, rf_dispatch_rays=96, function_1=400, function_2=32)
    for loads, version in (2, 13000), (1, 13000), (2, 13010):
        launch = rays(log=log, seen=1, trace=1, version=version)
        assert stack_of(launch) == 96 + 31 * 400 + 16 * 32 + ROUTINES
        assert len(re.findall("^load$", launch, re.M)) == loads


def test_a_stack_that_cannot_be_had_is_named(rays, tmp_path):
    log = write_log(tmp_path, rf_dispatch_rays=0, function_1=20000, function_2=0)
    assert "621024 bytes of stack for each thread; CUDA's limit is 524288" in rays(log=log, status=None)
    assert "a stack of 401024 bytes for each thread" in rays(depth=20, log=log, status=None)


def frames_in(log):
    return {name: int(size) for name, size in re.findall(r"properties for (\w+)\n\D*(\d+) bytes stack frame", log)}


LINKER = "ptxas -v -c -arch=sm_86 -maxrregcount $REGISTERS kernel.ptx -o kernel.o 2>frames && "
LINKER += "nvlink -arch=sm_86 kernel.o -o kernel.cubin"


def test_without_a_log_the_frames_are_those_of_the_linked_code(rays, tmp_path):
    need_ptxas()
    stack = stack_of(rays(log=os.devnull, linker=LINKER))
    frames = {name: -(-size // 16) * 16 for name, size in frames_in((tmp_path / "frames").read_text()).items()}
    assert stack == frames["rf_dispatch_rays"] + 31 * frames["function_1"] + 16 * frames["function_2"] + ROUTINES
    assert 31 * 16 < stack - ROUTINES < 32 << 10
    in_one_piece = "ptxas -O0 -arch=sm_86 kernel.ptx -o kernel.cubin"
    assert "does not tell the stack" in rays(log=os.devnull, linker=in_one_piece, status=3)


def test_values_that_live_across_a_recursive_call_fit(cuda, tmp_path):
    loads = "".join(f"%v{i}:i32 = buf_load %b, _, {4 * i} access=volatile\n" for i in range(100))
    stores = "".join(f"buf_store %b, _, {4 * i}, %v{i} access=volatile\n" for i in range(100))
    function = (
        f"function @deep() keep_call {{\n%b = handle @out, 0\n{loads}%go = ine %v0, 0\n"
        f"if %go\ncall @deep\nend\n{stores}}}\n"
    )
    shader = SHADER.replace("  buf_store", "  call @deep\n  buf_store") + function
    (tmp_path / "shader.rfir").write_text(re.sub(r"group_size=[\d,]+", "group_size=1024", shader))
    (tmp_path / "log").write_text(ptxas(tmp_path, cuda("--no-cache")))
    for mock, log in ({"log": os.devnull, "linker": LINKER}, "frames"), ({"log": tmp_path / "log"}, "log"):
        stack = stack_of(cuda(**mock))
        frames = frames_in((tmp_path / log).read_text())
        kernel = frames.pop("rf_main")
        frame = sum(frames.values())
        assert frame >= 4 * (100 - 64)  # 1,024 threads have 64 registers each
        needed = kernel + 65 * frame  # the call that is one too deep has a frame too
        assert needed <= stack <= needed + 66 * 16 * len(frames) + ROUTINES


# ---- Textures. No kernel runs, so the results are wrong, but the driver must refuse nothing. ----

TEXTURES = TESTS / "cases/texture"


def trace_case(cuda, name, status=1, **mock):
    files = [TEXTURES / name / "pipeline.yaml", TEXTURES / name / "shader.dxil"]
    return cuda(files=files, status=status, trace=1, **mock)


@pytest.mark.parametrize(
    ("case", "instruction"),
    [
        ("bindless_textures", "tex.level.2d"),
        ("gather", "tld4.a.2d"),
        ("sample_grad", "tex.level.2d"),
        ("sample_implicit_lod", "tex.level.2d"),
        ("sample_level_lod", "tex.level.2d"),
        ("sample_linear_address_modes", "tex.level.2d"),
    ],
)
def test_the_cases_reach_the_texture_unit(cuda, tmp_path, case, instruction):
    trace = trace_case(cuda, case)
    assert "texture object" in trace and instruction in trace and "CUDA error" not in trace
    ptxas(tmp_path, trace, "-O0")


def test_passes_copy_a_texture_only_until_they_have_all_met_it(cuda, tmp_path):
    trace = trace_case(cuda, "passes_between_textures")
    assert "CUDA error" not in trace
    _, _, second, third, fourth = trace.split("launch grid")
    assert "copy" not in second + third and "sust.b" in second
    for shape in "1d.b16", "a1d.b8", "2d.v4.b32", "a2d.v2.b32", "3d.b32":
        assert f"suld.b.{shape}.zero" in fourth and f"sust.b.{shape}.zero" in fourth
    assert "st.global" not in fourth
    ptxas(tmp_path, trace, "-O0")


SURFACE, GATHER = 2, 8


@pytest.mark.parametrize("refusal", [{"no_arrays": 1}, {"no_objects": 1}, {"no_flags": GATHER}], ids=str)
def test_what_the_driver_refuses_is_left_to_the_generated_sampler(cuda, refusal):
    usual, trace = trace_case(cuda, "gather"), trace_case(cuda, "gather", **refusal)
    assert "CUDA error" not in trace and trace.count("launch grid") == 1
    assert trace.count("texture object") < usual.count("texture object")
    assert trace.count("ld.global") > usual.count("ld.global")


def test_no_object_filters_srgb_with_a_coloured_border(cuda, tmp_path):
    case = TEXTURES / "sample_linear_address_modes"

    def objects(format_name, colour):
        texture = f"Format: {format_name}\n    OutputProps: {{Width: 1, Height: 1, Depth: 1}}\n    Data: [1, 2, 3, 4]"
        text = re.sub(r"Format: Float32[^]]*]", texture, (case / "pipeline.yaml").read_text(), count=1)
        text = text.replace("Address: Border", f"Address: Border\n    BorderColor: {colour}")
        (tmp_path / "pipeline.yaml").write_text(text)
        return cuda(files=["pipeline.yaml", case / "shader.dxil"], status=1, trace=1).count("texture object")

    assert objects("R8G8B8A8_UNORM", [1, 1, 1, 1]) == objects("R8G8B8A8_UNORM_SRGB", [0, 0, 0, 1]) == 4
    assert objects("R8G8B8A8_UNORM_SRGB", [1, 1, 1, 1]) == 3


def test_a_sample_needs_no_flag_of_gathers_or_surfaces(cuda):
    assert trace_case(cuda, "sample_grad", no_flags=GATHER | SURFACE) == trace_case(cuda, "sample_grad")
    trace = trace_case(cuda, "passes_between_textures", no_flags=SURFACE)
    assert "texture object" in trace and "sust" not in trace and "CUDA error" not in trace
