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
