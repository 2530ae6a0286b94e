"""A name from a shader stays text in all that the command writes."""

import json
import re

import pytest
import yaml
from pipelines import pipeline, uints

MARK = "MARKER"
NAME = f"a\"'\\: #{{[&*/ ../../x\n{MARK}\r\x1b[2J%s%n$(x)\u2028\x85é"
RAW = NAME.encode() + b"\xff"
SHOWN = NAME + "\ufffd"
QUOTED = '"' + "".join(f"\\{byte:02X}" for byte in RAW) + '"'
SHADER = f"""refract-ir 1
binding @out name={QUOTED} class=uav kind=structured_buffer stride=4
binding @params name={QUOTED} class=cbv kind=constant_buffer stride=16
  member {QUOTED} offset=0 type=f32
variable @v name={QUOTED} space=shared size=256
entry @main name={QUOTED} stage=compute group_size=64
entry @other stage=compute
function @other() {{
}}
function @f(%x:i32) name={QUOTED} keep_call {{
  %h = handle @out, 0
  buf_store %h, 0, 0, %x at @source:1:1
}}
function @main() {{
  %id = sysval thread_id
  %v = variable @v
  store %v, %id, %id at @source:1:1
  %x:i32 = load %v, 0 at @source:1:1
  call @f, %x
}}
file @source name={QUOTED}
  line {QUOTED}
"""
ALONE = SHADER.replace("entry @other stage=compute\n", "")


@pytest.fixture(autouse=True)
def shader(tmp_path):
    (tmp_path / "s.rfir").write_text(ALONE)


def assert_plain(text):
    assert not re.search(r"[\x00-\x08\x0b-\x1f]", text)
    assert not re.search(f"^{MARK}", text, re.M)


def test_json(refract):
    info = json.loads(refract("info", "--json", "s.rfir", errors="strict").stdout)
    assert info["entries"][0]["name"] == info["bindings"][0]["name"] == SHOWN
    assert info["bindings"][1]["members"][0]["name"] == SHOWN


def test_yaml(refract):
    text = refract("init", "s.rfir", errors="strict").stdout
    assert yaml.safe_load(text)["Shaders"][0]["Entry"] == SHOWN
    assert_plain(text)


@pytest.mark.parametrize("form", ["--json", "--sarif", "--non-finite"])
def test_findings(refract, tmp_path, form):
    (tmp_path / "s.rfir").write_text(ALONE.replace(f"@main name={QUOTED}", "@main"))
    file = pipeline("main", {"Numbers": uints(0) | {"Stride": 4}})
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(file))
    text = refract("check", "p.yaml", "s.rfir", form, status=1, encoding=None, errors=None).stdout
    assert MARK.encode() in text
    assert_plain(text.decode(errors="replace"))
    if form != "--non-finite":
        assert json.loads(text.decode())


@pytest.mark.parametrize(
    "line", ["info", "dis", "compile -t ir -g", *(f"compile -t {t} -S -g" for t in ("cpu", "ptx", "amdgcn"))]
)
def test_text_and_assembly(refract, line):
    assert_plain(refract(*line.split(), "s.rfir").stdout)


def test_a_header_and_its_object(refract, tmp_path):
    refract("compile", "-t", "cpu", "s.rfir", "-o", "out/")
    assert MARK not in (tmp_path / "out/s.h").read_text()


def test_messages(refract):
    assert_plain(refract("compile", "-t", "spirv", "--entry", "absent", "s.rfir", status=2).stderr)


@pytest.mark.parametrize("target", ["spirv", "cpu", "ptx", "amdgcn"])
def test_file_names(refract, tmp_path, target):
    (tmp_path / "s.rfir").write_text(SHADER)
    refract("compile", "-t", target, "s.rfir", "-o", "out/")
    made = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*") if path.name != "s.rfir"]
    assert len(made) >= 2 and all(re.fullmatch(r"out/s\.[\w%-]+\.\w+", name, re.A) for name in made)
