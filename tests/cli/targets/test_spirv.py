"""refract compile -t spirv: valid and repeatable output, its options, and the layout that info reports."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT, TESTS, run

CORPUS = TESTS / "corpus"
ROOTED = TESTS / "shaders/spirv/rooted.dxil"
LOOSE = TESTS / "shaders/spirv/loose.dxil"
UNTRANSLATABLE = {"lib_exported_functions"}
TRANSLATABLE = sorted(path for path in CORPUS.glob("*.dxil") if path.stem not in UNTRANSLATABLE)


def tool(name, *args):
    path = shutil.which(name) or shutil.which(name, path=ROOT / ".tools/bin")
    if not path:
        (pytest.fail if os.environ.get("REFRACT_REQUIRE_TOOLS") == "1" else pytest.skip)(f"{name} is missing")
    done = subprocess.run([path, *map(str, args)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{args}: {done.stderr}"
    return done.stdout


def translate(folder, *args):
    """The modules that the command writes, which must be valid."""
    run("compile", "-t", "spirv", *args, "-o", f"{folder}/")
    modules = sorted(folder.glob("*.spv"))
    assert modules
    for module in modules:
        tool("spirv-val", "--target-env", "vulkan1.3", module)
    return modules


def text_of(folder, *args):
    return tool("spirv-dis", *translate(folder, *args))


def layout(*args):
    (only,) = json.loads(run("info", "--json", *args).stdout)["vulkan"]
    return only


def places(*args):
    return {r.get("name", "heap"): (r["set"], r["binding"]) for r in layout(*args)["resources"]}


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-g", "--features", "-robust_buffers,-nan_preserve,+maximal_reconvergence,+quad_control,+fma"],
        ["--no-root-signature", "--heap-set", "2", "--relaxed-precision"],
    ],
    ids=["default", "other device", "by registers"],
)
def test_the_corpus_is_valid(tmp_path, options):
    assert len(translate(tmp_path, *TRANSLATABLE, *options)) > len(TRANSLATABLE)


def test_the_cases_are_valid(tmp_path):
    shaders = sorted((TESTS / "cases").rglob("*.dxil"))
    assert len(shaders) > 50
    for number, shader in enumerate(shaders):
        translate(tmp_path / str(number), shader)


def test_the_same_shader_gives_the_same_bytes(tmp_path):
    for name, fill, jobs in [("first", "1", 1), ("second", "165", 2)]:
        environment = os.environ | {"MALLOC_PERTURB_": fill}
        run("compile", "-t", "spirv", "-g", "-j", jobs, *TRANSLATABLE, "-o", tmp_path / name, env=environment)
    for module in (tmp_path / "first").iterdir():
        assert module.read_bytes() == (tmp_path / "second" / module.name).read_bytes()


def test_names_and_lines_are_kept_only_when_asked(tmp_path):
    shader = CORPUS / "cs_blur_debug.dxil"
    assert not re.search("OpName|OpLine|OpString", text_of(tmp_path, shader))
    text = text_of(tmp_path, shader, "-g")
    assert re.search(r'OpString ".*cs_blur_debug\.hlsl"', text)
    lines = {int(line) for line in re.findall(r"OpLine %\w+ (\d+)", text)}
    assert len(lines) > 3
    assert max(lines) <= len(shader.with_suffix(".hlsl").read_text().splitlines())
    for resource in layout(shader)["resources"]:
        assert f'"{resource["name"]}"' in text


def test_non_uniform_indices_are_marked(tmp_path):
    text = text_of(tmp_path, ROOTED)
    (sampled,) = re.findall(r"(%\w+) = OpSampledImage", text)
    assert f"OpDecorate {sampled} NonUniform" in text
    assert "StorageBufferArrayNonUniformIndexing" not in text


def marked_ops(text):
    return {re.search(rf"{name} = (\w+)", text)[1] for name in re.findall(r"(%\w+) NoContraction", text)}


def test_precise_arithmetic_is_marked(tmp_path):
    shader = next(path for path in TRANSLATABLE if re.search(r"\bprecise float", path.with_suffix(".hlsl").read_text()))
    assert marked_ops(text_of(tmp_path, shader)) & {"OpFAdd", "OpFMul"}
    assert marked_ops(text_of(tmp_path / "fast", ROOTED)) <= {"OpFConvert"}  # a driver must not drop a rounding


def test_registers_become_bindings_that_cannot_collide():
    assert places(ROOTED, "--no-root-signature") == {
        "layers": (0, 26),
        "list": (2, 17),
        "totals": (0, 22),
        "Constants": (0, 18),
        "Rows": (0, 23),
        "smooth": (0, 19),
        "heap": (0, 7),
    }


def test_shifts_move_each_class(tmp_path):
    shifts = ["--t-shift", 100, "--u-shift", 200, "--s-shift", 300, "--counter-shift", 400, "--heap-set", 1]
    want = {"layers": (0, 102), "list": (2, 200), "totals": (0, 201), "Constants": (0, 0), "Rows": (0, 1)}
    assert places(ROOTED, *shifts) == want | {"smooth": (0, 300), "heap": (1, 7)}
    descriptors = layout(ROOTED, *shifts)["descriptors"]
    assert {"set": 0, "binding": 102, "type": "sampled_image", "count": 2} in descriptors
    decorated = re.findall(r"DescriptorSet (\d+)\n.* Binding (\d+)", text_of(tmp_path, ROOTED, *shifts))
    assert {(int(s), int(b)) for s, b in decorated} == {(d["set"], d["binding"]) for d in descriptors}


def test_shifts_that_collide_are_an_error(refract):
    done = refract("compile", "-t", "spirv", ROOTED, "--t-shift", 9, "--counter-shift", 9, status=2)
    assert re.search("the register shifts give .* the same binding, . of set 0", done.stderr)


def test_resources_without_a_register_follow_the_others(tmp_path):
    translate(tmp_path, LOOSE)
    found = places(LOOSE, "--u-shift", 10)
    assert found == {"fixedOutput": (0, 13), "first": (0, 14), "second": (0, 15), "scene": (0, 0), "Table": (0, 1)}


def test_a_local_root_signature_lays_out_the_record(tmp_path):
    options = ["--local-root-signature", TESTS / "shaders/spirv/arguments.rts"]
    assert "ShaderRecordBufferKHR" in text_of(tmp_path, LOOSE, *options)
    found = layout(LOOSE, *options)
    in_record = {r["name"]: (r["location"], r["record_word"]) for r in found["resources"] if "record_word" in r}
    assert in_record == {"Table": ("table", 2), "scene": ("address", 4)}
    assert found["record_size"] == 24


def test_a_separate_root_signature_must_bind_everything(refract):
    done = refract(
        "compile", "-t", "spirv", ROOTED, "--root-signature", TESTS / "shaders/spirv/arguments.rts", status=2
    )
    assert "t2 in space 0: the root signature does not bind it" in done.stderr
    assert layout(ROOTED, "--root-signature", ROOTED) == layout(ROOTED)


def test_root_arguments_can_be_a_uniform_buffer(tmp_path):
    assert "PushConstant" in text_of(tmp_path, ROOTED)
    assert "PushConstant" not in text_of(tmp_path, ROOTED, "--root-buffer", 9)
    assert {"set": 0, "binding": 9, "type": "uniform_buffer", "count": 1} in layout(ROOTED, "--root-buffer", 9)[
        "descriptors"
    ]


def test_a_lacking_feature_is_refused_by_name(refract, tmp_path):
    shader = CORPUS / "cs_nbody_double.dxil"
    assert "float64" in layout(shader)["features"]
    assert (
        "float64 (shaderFloat64)" in refract("compile", "-t", "spirv", shader, "--features=-float64", status=3).stderr
    )
    assert "float64" in layout(shader, "--features=-float64")["error"]
    assert "did you mean 'float64'" in refract("compile", "-t", "spirv", shader, "--features=flaot64", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_pixel_shader_takes_its_locations_from_a_mesh_shader(tmp_path):
    mesh, pixel = TESTS / "shaders/draw/mesh.mesh.dxil", TESTS / "shaders/draw/mesh.pixel.dxil"

    def varyings(text):
        found = re.findall(r"OpDecorate (%\w+) Location (\d+)", text)
        return {(name, row, f"OpDecorate {name} PerPrimitiveEXT" in text) for name, row in found if "SV_" not in name}

    inputs = varyings(text_of(tmp_path / "pixel", pixel, "-g", "--previous-stage", mesh))
    assert any(per_primitive for _, _, per_primitive in inputs)
    assert inputs <= varyings(text_of(tmp_path / "mesh", mesh, "-g"))


@pytest.mark.parametrize("rows", [[1, 1, 1], [3], [1, 2], [2, 1]], ids=str)
def test_dual_source_blending_takes_targets_0_and_1_of_any(tmp_path, rows):
    lines, body = ["refract-ir 1", "entry @main stage=pixel"], []
    for index, count in enumerate(rows):
        first = sum(rows[:index])
        lines.append(
            f'output "SV_Target" semantic_index={first} system_value=16 type=f32 rows={count} start_row={first}'
        )
        body += [f"store_output {row}, _, {first + row}.5 index={index} signature=output" for row in range(count)]
    (tmp_path / "targets.rfir").write_text("\n".join([*lines, "function @main() {", *body, "}\n"]))
    (module,) = translate(tmp_path, tmp_path / "targets.rfir", "--dual-source")
    tool("spirv-opt", "-O", "--target-env=vulkan1.3", module, "-o", module)
    text = tool("spirv-dis", module)
    sources = re.findall(r"OpDecorate (%\w+) Index (\d)", text)
    assert re.findall(r"Location (\d)", text) == ["0", "0"]
    assert [index for _, index in sources] == ["0", "1"]
    for variable, index in sources:
        assert re.findall(rf"OpStore {variable} (%\w+)", text)[-1] == f"%float_{index}_5"


def test_uavs_may_view_the_same_memory(tmp_path):
    text = text_of(tmp_path, TESTS / "shaders/spirv/aliases.dxil", "-g")
    marks = set(re.findall(r"OpDecorate %(\w+) (Aliased|NonWritable)", text))
    uavs = {(name, "Aliased") for name in ("Reader", "Writer", "ImageReader", "ImageWriter")}
    assert marks == uavs | {("Input", "NonWritable")}


def test_ray_shaders_declare_what_vulkan_matches(tmp_path):
    def interface(entry):
        text = text_of(tmp_path / entry, TESTS / "shaders/spirv/interfaces.dxil", "--entry", entry)
        return dict(re.findall(r"OpVariable %_ptr_(Incoming\w+?KHR|HitAttributeKHR)_(\w+)", text))

    payload = {"IncomingRayPayloadKHR": "_arr_uint_uint_3"}
    assert interface("miss") == payload
    assert interface("callable") == {"IncomingCallableDataKHR": "_arr_uint_uint_3"}
    assert interface("report_pair") == {"HitAttributeKHR": "v2float"}
    assert interface("hit_pair") == payload | interface("report_pair")
    assert interface("hit_triple") == payload | interface("report_longer")


def test_a_geometry_shader_without_an_input_takes_points(tmp_path):
    assert "InputPoints" in text_of(tmp_path, TESTS / "shaders/spirv/gs_no_input.dxil")


def test_the_flag_of_micromaps_reaches_only_a_device_that_has_them(tmp_path):
    """spirv-val rejects the constant flag without its capability; flags that vary must lose the bit too."""
    shader = TESTS / "shaders/rays/micromaps.dxil"
    for entry, op, operand in ("traced_flags", "OpTraceRayKHR", 1), ("flags", "OpRayQueryInitializeKHR", 2):
        text = text_of(tmp_path / entry, shader, "--entry", entry)
        given = [line.split(op)[1].split()[operand] for line in text.splitlines() if op in line]
        assert given
        assert set(given) <= set(re.findall(rf"(%\w+) = OpBitwiseAnd %uint %\w+ %uint_{2**32 - 1 - 0x400}\n", text))
        assert "micromap" not in text
        text = text_of(tmp_path / entry, shader, "--entry", entry, "--features", "+opacity_micromap")
        assert "SPV_EXT_opacity_micromap" in text


TWO_STREAMS = TESTS / "shaders/draw/features.two_streams.dxil"
LAYER = TESTS / "shaders/layer"


def test_each_stream_output_option_is_a_buffer(tmp_path):
    buffers = "--stream-output", "skip=2, number, stride=32", "--stream-output", "stream=1,COLOR0.yz,SV_Position.w"
    text = text_of(tmp_path, TWO_STREAMS, *buffers)
    found = re.findall(r"XfbBuffer (\d+)\n.*XfbStride (\d+)\n.*Offset (\d+)", text)
    assert [tuple(map(int, each)) for each in found] == [(0, 32, 8), (1, 12, 0), (1, 12, 4), (1, 12, 8)]


def test_the_options_of_view_instancing(tmp_path):
    options = LAYER / "stages.vertex.dxil", "--view-id-constant", "5", "--viewport-constant", "6"
    assert re.findall(r"SpecId (\d+)|BuiltIn ViewportIndex", text_of(tmp_path, *options)) == ["5"]
    text = text_of(tmp_path, *options, "--feeds-rasterizer")
    assert sorted(re.findall(r"SpecId (\d+)", text)) == ["5", "6"]
    assert "BuiltIn ViewportIndex" in text


def test_swizzles_are_listed_by_target(tmp_path):
    text = text_of(tmp_path, LAYER / "stages.colours.dxil", "--swizzles", "rgba,argb")
    assert set(re.findall(r"OpVectorShuffle .* (\d \d \d \d)", text)) == {"0 1 2 3", "3 0 1 2"}


def test_a_guess_needs_no_table_of_states():
    def bindings(*options):
        return {d["binding"] for d in layout(LAYER / "feedback.level.dxil", *options)["descriptors"]}

    assert bindings() - bindings("--guess-samplers") >= {10}


def test_like_drivers_wraps_a_raw_access(tmp_path):
    wrap = f"%uint_{2**30 - 1}\n"
    assert wrap not in text_of(tmp_path, LAYER / "open.straddle.dxil")
    assert wrap in text_of(tmp_path, LAYER / "open.straddle.dxil", "--like-drivers")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stream-output", "NUMBER.xz"], "not 'NUMBER.xz'"),
        (["--stream-output", "NUMBER,"], "not ''"),
        (["--stream-output", "NUMBER,strides=4"], "not 'strides=4'"),
        (["--stream-output", "NUMBER,stride=-4"], "not 'stride=-4'"),
        (["--stream-output", "stride=4"], "no output for buffer 0"),
        (["--stream-output", "NUMBER"] * 5, "there are 4"),
        (["--stream-output", "COLOR"], "COLOR0, which the geometry shader does not give in stream 0"),
        (["--swizzles", "rgba,rgb"], "not 'rgb' for target 1"),
        (["--swizzles", ",".join(["rgba"] * 9)], "up to 8 targets"),
        (["--view-id-constant", "0"], "a number from 1"),
    ],
)
def test_a_layers_options_are_checked(options, message):
    assert message in run("compile", "-t", "spirv", TWO_STREAMS, *options, "-o", "-", status=2).stderr
