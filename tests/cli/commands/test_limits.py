"""Past a limit of docs/using/limits.md the command refuses at once and in 2 GiB; deep nesting needs no stack."""

import resource

import pytest
from conftest import run
from pipelines import PASSES, TWICE, execute, pipeline, uints

MIB = 1 << 20
HEAD = """refract-ir 1
binding @Numbers class=uav kind=structured_buffer stride=4
entry @main stage=compute group_size={threads}
{declarations}
function @main() {{
%id = sysval thread_id
%h = handle @Numbers, 0
{body}
}}
"""


def capped(stack=8 * MIB):
    """For preexec_fn. Processor time stands for "at once", since the machine may be busy."""

    def apply():
        for kind, most in (resource.RLIMIT_AS, 2048 * MIB), (resource.RLIMIT_CPU, 10), (resource.RLIMIT_STACK, stack):
            resource.setrlimit(kind, (most, most))

    return apply


def write_shader(folder, body, declarations="", threads=64):
    (folder / "s.rfir").write_text(HEAD.format(body=body, declarations=declarations, threads=threads))
    return folder / "s.rfir"


def with_variables(folder, space, size, count):
    declarations = "".join(f"variable @v{i} space={space} size={size}\n" for i in range(count))
    use = "%v = variable @v{}\nstore %v, %id, %id\nbarrier exec_scope=group\n"
    use += "%x:i32 = load %v, 4\nbuf_store %h, %id, 0, %x\n"
    return write_shader(folder, "".join(map(use.format, range(count))), declarations)


def run_capped(folder, shader, device, status):
    file = pipeline("main", {"Numbers": uints(1) | {"Stride": 4}})
    return execute(folder, file, "--device", device, shader=shader, status=status, preexec_fn=capped())


@pytest.mark.parametrize("threads", [1, 1024])
def test_the_cpu_device_works_under_the_cap(tmp_path, threads):
    file = pipeline("twice", {"Numbers": {"Format": "UInt32", "Stride": 4, "FillSize": 512 * 1024}}, (65535, 1, 1))
    execute(tmp_path, file, "--device", "cpu", "--threads", threads, "--quiet", preexec_fn=capped())
    execute(tmp_path, TWICE, "--device", "cpu", "--threads", threads, preexec_fn=capped())


@pytest.mark.parametrize("space", ["shared", "private", "local"])
@pytest.mark.parametrize("where", ["ref", "cpu", "ptx", "amdgcn"])
def test_too_much_memory_in_variables(tmp_path, space, where):
    shader = with_variables(tmp_path, space, 16 * MIB, 257)  # the sum does not fit 32 bits
    if where in ("ref", "cpu"):
        done = run_capped(tmp_path, shader, where, 2)
    else:
        done = run("compile", "-t", where, shader, "-o", tmp_path / "out", status=2, preexec_fn=capped())
    assert "limit" in done.stderr


def test_one_variable_past_the_limit(tmp_path):
    run("validate", with_variables(tmp_path, "shared", 16 * MIB, 1), preexec_fn=capped())
    shader = with_variables(tmp_path, "shared", 16 * MIB + 1, 1)
    assert "limit is 16777216" in run("validate", shader, status=2, preexec_fn=capped()).stderr


@pytest.mark.parametrize(
    "start, size, message",
    [
        (PASSES.read_bytes()[:24] + (257 * MIB).to_bytes(4, "little"), 257, "limit"),
        (b"refract-ir 1\n", 257, "limit"),
        (b"", 4097, "4096 MiB"),
    ],
    ids=["dxil", "ir", "any"],
)
def test_a_file_past_the_limit(tmp_path, start, size, message):
    with open(tmp_path / "large", "wb") as file:
        file.write(start)
        file.truncate(size * MIB)
    assert message in run("validate", tmp_path / "large", status=2, preexec_fn=capped()).stderr


@pytest.mark.parametrize(
    "numbers, groups, message",
    [({"FillSize": 4097 * MIB}, (1, 1, 1), "4 GiB"), ({"FillSize": 4}, (1, 65536, 1), "65535")],
)
def test_a_buffer_or_a_dispatch_past_the_limit(tmp_path, numbers, groups, message):
    file = pipeline("twice", {"Numbers": {"Format": "UInt32", "Stride": 4} | numbers}, groups)
    assert message in execute(tmp_path, file, status=2, preexec_fn=capped()).stderr


TEST = "%x:i32 = buf_load %h, %id, 0 access=volatile\n%c = ieq %x, 1\n"
STORE = "buf_store %h, %id, 0, %id\n"
SCOPES = {
    "if": (TEST + "if %c\n", "end\n" + STORE),
    "switch": (TEST + "switch %x\ncase 1\n", "end\n" + STORE),
    "loop": ("loop ^l{0}\n", TEST + "if %c\ncontinue ^l{0}\nend\nend\n"),
    "block": ("block ^b{0}\n" + TEST + "if %c\nbreak ^b0\nend\n", TEST + "if %c\nbreak ^b{0}\nend\n" + STORE + "end\n"),
}


def nest(folder, scope, depth):
    opening, closing = SCOPES[scope]
    levels = range(depth)
    return write_shader(folder, "".join([*map(opening.format, levels), STORE, *map(closing.format, levels[::-1])]))


def on_a_small_stack(*args, **options):
    return run(*args, "-j", 1, preexec_fn=capped(256 << 10), **options)


@pytest.mark.parametrize("scope", SCOPES)
def test_deep_scopes_on_a_small_stack(tmp_path, scope):
    out = tmp_path / "out"
    on_a_small_stack("compile", "-t", "spirv", nest(tmp_path, scope, 990), "-o", out)
    shader = nest(tmp_path, scope, 8000)
    on_a_small_stack("compile", "-t", "ir", "--entry", "main", shader, "-o", out)
    for target in "spirv", "cpu", "ptx", "amdgcn":
        dissolves = scope == "block" and target == "spirv"
        done = on_a_small_stack("compile", "-t", target, shader, "-o", out, status=0 if dissolves else 2)
        assert dissolves or "deep, the limit" in done.stderr


def test_long_chains_of_values_and_calls_on_a_small_stack(tmp_path):
    functions = "".join(
        f"function @f{i}(%x:i32) -> i32 {{\n%y = call @f{i + 1}, %x\nreturn %y\n}}\n" for i in range(120)
    )
    functions += "function @f120(%x:i32) -> i32 {\n" + "%x = imul %x, %x\n" * 100000 + "return %x\n}\n"
    shader = write_shader(tmp_path, "%x = call @f0, %id\nbuf_store %h, %id, 0, %x", functions)
    on_a_small_stack("compile", "-t", "spirv", shader, "-o", tmp_path / "out")
