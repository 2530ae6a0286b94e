"""Derivatives in quads that control flow splits: against values worked out here, and random programs against ref."""

import json
import random
import struct

import pytest
from conftest import TESTS, need_device

DEVICES = ["ref", "cpu", "cuda-model", "hip-model", "vulkan"]
SIZE = 8
PIXELS = [(x, y) for y in range(SIZE) for x in range(SIZE)]
TARGET = f"Format: Float32, Channels: 4, OutputProps: {{Width: {SIZE}, Height: {SIZE}}}"
MIPS = [10] * 256 + [20] * 64 + [30] * 16 + [40] * 4 + [50]
PIPELINE = f"""Shaders: [{{Stage: Pixel, Entry: main}}]
Buffers:
  - {{Name: Samples, {TARGET}}}
  - {{Name: Slopes, {TARGET}}}
  - {{Name: Mips, Format: Float32, Data: {MIPS}, OutputProps: {{Width: 16, Height: 16, MipLevels: 5}}}}
  - {{Name: Scale, Format: Float32, Data: [0.125, 0.0, 0.0, 0.0]}}
Samplers: [{{Name: Point, MinFilter: Nearest, MagFilter: Nearest}}]
DescriptorSets:
  - Resources:
    - {{Name: Mips, Kind: Texture2D, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Point, Kind: Sampler, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Scale, Kind: ConstantBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
Bindings: {{RenderTarget: [Samples, Slopes]}}
"""

DECLARATIONS = """refract-ir 1
binding @Mips class=srv kind=texture_2d type=f32 channels=1
binding @Point class=sampler kind=sampler
binding @Scale class=cbv kind=constant_buffer stride=16
entry @main stage=pixel
  input "SV_Position" system_value=3 interpolation=4 type=f32 columns=4
  input "TEXCOORD" interpolation=2 type=f32 columns=2 start_row=1
  output "SV_Target" system_value=16 type=f32 columns=4
  output "SV_Target" semantic_index=1 system_value=16 type=f32 columns=4 start_row=1
"""

# %n is (x + 2 y) % 5, which no quad agrees on; %stays is whether that is above 1.
PROLOGUE = """%px:f32 = load_input 0, _ index=0
%py:f32 = load_input 0, _ index=0 component=1
%ix:i32 = f2u %px
%iy:i32 = f2u %py
%n = imul %iy, 2
%n = iadd %n, %ix
%n = urem %n, 5
%stays = ult 1, %n
%goes = inot %stays
"""


def stays(x, y):
    return (x + 2 * y) % 5 > 1


def store(target, values):
    return "".join(
        f"store_output 0, _, {value} signature=output index={target} component={k}\n" for k, value in enumerate(values)
    )


CLEAR = store(0, ["0.0"] * 4) + store(1, ["0.0"] * 4)
HANDLES = "%t = handle @Mips, 0\n%s = handle @Point, 0\n"
SCALE = "%c = handle @Scale, 0\n%scale:f32 = buf_load %c, _, 0\n"

# Both of %u and %v, or just %u, step by two texels from pixel to pixel, which selects mip 1.
USES = f"""{HANDLES}%plain:f32 = tex_sample texture=%t sampler=%s x=%u y=%v
%bias:f32 = u2f %n
%bias = fmin %bias, 2.0
%biased:f32 = tex_sample texture=%t sampler=%s x=%u y=%v bias=%bias
%clamped = tex_lod texture=%t sampler=%s x=%u y=%v clamped=1
%lod = tex_lod texture=%t sampler=%s x=%u y=%v
%a = derivative %f axis=x coarse=1
%b = derivative %f axis=y coarse=1
%c = derivative %f axis=x
%d = derivative %f axis=y
{store(0, ["%plain", "%biased", "%clamped", "%lod"])}{store(1, ["%a", "%b", "%c", "%d"])}"""

COMPUTED = SCALE + "%u = fmul %px, %scale\n%v = fmul %py, %scale\n%f = fmul %px, %py\n"
COLUMNS = [("u", 0), ("v", 1), ("f", 0)]
INPUTS = "".join(f"%{name}:f32 = load_input 0, _ index=1 component={k}\n" for name, k in COLUMNS)
INTERPOLATED = "".join(f"%{name}:f32 = interpolate 0, _, 0.25, 0.0 index=1 component={k}\n" for name, k in COLUMNS)
MERGED = f"""block ^merge
%odd = iand %ix, 1
%odd = ieq %odd, 1
if %odd
{COMPUTED}break ^merge, %u, %v, %f
end
%u = fdiv %px, 8.0
%v = fdiv %py, 8.0
%f = fmul %py, %px
break ^merge, %u, %v, %f
%u, %v, %f = end
"""


def product(x, y):
    return (x + 0.5) * (y + 0.5)


def across(x, y):
    return x / SIZE


# The code before the split and after it, the value of %f, and whether Direct3D leaves the result undefined.
OPERANDS = {
    "before": (COMPUTED, "", product, False),
    "merged": (MERGED, "", product, False),
    "inputs": ("", INPUTS, across, False),
    "interpolated": ("", INTERPOLATED, across, False),
    "with_uniform": (COMPUTED, SCALE + "%v = fmul %scale, 3.0\n", product, False),
    "one_component_inside": (COMPUTED, "%v = fadd %v, 1.0\n", product, True),
    "inside": ("", COMPUTED, product, True),
}

# Each runs its BODY in the pixels that stay.
FLOWS = {
    "if": "if %stays\nBODY\nend",
    "else": "if %goes\nelse\nBODY\nend",
    "nested": "%some = ine %n, 0\nif %some\nif %stays\nBODY\nend\nend",
    "switch": "switch %n\ncase 0, 1\ndefault\nBODY\nend",
    "return": "if %goes\nreturn\nend\nBODY",
    "break": "block ^out\nblock ^in\nif %stays\nbreak ^in\nend\nbreak ^out\nend\nBODY\nend",
    "discard": "if %goes\ndemote\nreturn\nend\nBODY",
    "loop": "%i = loop ^again, 1\n%more = ult %i, %n\nif %more\nBODY\n%i = iadd %i, 1\ncontinue ^again, %i\nend\nend",
    "continue": "%i = loop ^again, 0\n%more = ult %i, %n\nif %more\n%i = iadd %i, 1\ncontinue ^again, %i\nend\n"
    "if %stays\nBODY\nend\nend",
}


def write_shader(folder, body, functions=""):
    (folder / "pipeline.yaml").write_text(PIPELINE)
    (folder / "shader.rfir").write_text(f"{DECLARATIONS}{functions}function @main() {{\n{PROLOGUE}{CLEAR}{body}\n}}\n")


def write_case(folder, operands, flow):
    before, inside, _, _ = OPERANDS[operands]
    write_shader(folder, before + FLOWS[flow].replace("BODY", inside + USES))


def draw(refract, folder, device, shader="shader.rfir"):
    need_device(device)
    outputs = ["-r", "Samples", "-o", f"{device}-0.bin", "-r", "Slopes", "-o", f"{device}-1.bin"]
    refract("run", "pipeline.yaml", shader, "--device", device, *outputs)
    return [list(struct.iter_unpack("4f", (folder / f"{device}-{k}.bin").read_bytes())) for k in (0, 1)]


def slopes_of(f, x, y):
    left, top = x & ~1, y & ~1
    return (
        f(left + 1, top) - f(left, top),
        f(left, top + 1) - f(left, top),
        f(left + 1, y) - f(left, y),
        f(x, top + 1) - f(x, top),
    )


# Each kind of operand in the plainest flow, and each flow with the operands from before it and from inside it.
CASES = sorted({(name, "if") for name in OPERANDS} | {(name, flow) for name in ("merged", "inside") for flow in FLOWS})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("operands, flow", CASES)
def test_idle_lanes_give_their_operands(refract, tmp_path, operands, flow, device):
    write_case(tmp_path, operands, flow)
    for (x, y), samples, slopes in zip(PIXELS, *draw(refract, tmp_path, device), strict=True):
        want = slopes_of(OPERANDS[operands][2], x, y)
        assert samples == pytest.approx((20, 40, 1, 1) if stays(x, y) else (0,) * 4, abs=0.01), (x, y)
        assert slopes[2:] == pytest.approx(want[2:] if stays(x, y) else (0, 0), abs=1e-4), (x, y)
        if device != "vulkan":  # which may take a coarse derivative as a fine one
            assert slopes[:2] == pytest.approx(want[:2] if stays(x, y) else (0, 0), abs=1e-4), (x, y)


@pytest.mark.parametrize("device", DEVICES)
def test_idle_lanes_may_have_any_index_into_an_array(refract, tmp_path, device):
    query = """%element = select %stays, 1, 999
%t = handle @Mips, %element
%s = handle @Point, 0
%lod = tex_lod texture=%t sampler=%s x=%u y=%v
"""
    write_shader(tmp_path, COMPUTED + FLOWS["if"].replace("BODY", query + store(0, ["%lod"])))
    shader = tmp_path / "shader.rfir"
    shader.write_text(shader.read_text().replace("channels=1", "channels=1 count=2"))
    (tmp_path / "pipeline.yaml").write_text(PIPELINE.replace(f"Data: {MIPS}", f"ArraySize: 2, Data: {[MIPS] * 2}"))
    levels = [texel[0] for texel in draw(refract, tmp_path, device)[0]]
    assert levels == pytest.approx([int(stays(x, y)) for x, y in PIXELS], abs=0.01)


@pytest.mark.parametrize("device", DEVICES)
def test_a_sample_that_dxc_moved_past_a_return(refract, tmp_path, device):
    (tmp_path / "pipeline.yaml").write_text(PIPELINE)
    samples, _ = draw(refract, tmp_path, device, TESTS / "shaders/pixels/sunk_sample.dxil")
    assert [texel[0] for texel in samples] == [0 if x + y < 3 else 30 + 10 for x, y in PIXELS]


def findings(refract, shader="shader.rfir"):
    report = json.loads(refract("check", "--json", "--non-finite", "pipeline.yaml", shader, status=None).stdout)
    return {(found["kind"], found["severity"]) for found in report["findings"]}


@pytest.mark.parametrize("device", DEVICES)
def test_array_reads_that_dxc_moved_into_a_branch(refract, tmp_path, device):
    (tmp_path / "pipeline.yaml").write_text(PIPELINE)
    samples, _ = draw(refract, tmp_path, device, TESTS / "shaders/pixels/sunk_reads.dxil")
    assert samples == [(20 + 30, 30 + 40, 40 + 20, 20 + 40) if stays(x, y) else (0,) * 4 for x, y in PIXELS]


SHARED_PIPELINE = f"""Shaders: [{{Stage: Compute, Entry: main}}]
Buffers:
  - {{Name: Mips, Format: Float32, Data: {MIPS}, OutputProps: {{Width: 16, Height: 16, MipLevels: 5}}}}
  - {{Name: Scale, Format: Float32, Data: [0.125, 0.0, 0.0, 0.0]}}
  - {{Name: Sums, Format: Float32, Stride: 12, Data: {[0] * 192}}}
  - {{Name: Plain, Format: Float32, Stride: 4, Data: {[x * step for step in (0.25, 0.5) for x, _ in PIXELS]}}}
  - {{Name: Typed, Format: Float32, Data: {[y * step for step in (0.5, 0.125) for _, y in PIXELS]}}}
Samplers: [{{Name: Point, MinFilter: Nearest, MagFilter: Nearest}}]
DescriptorSets:
  - Resources:
    - {{Name: Mips, Kind: Texture2D, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Point, Kind: Sampler, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Scale, Kind: ConstantBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Sums, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}}}
    - {{Name: Plain, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}}}
    - {{Name: Typed, Kind: RWBuffer, DirectXBinding: {{Register: 2, Space: 0}}}}
"""


@pytest.mark.parametrize("device", DEVICES)
def test_groupshared_and_uav_reads_that_dxc_moved_into_a_branch(refract, tmp_path, device):
    need_device(device)
    (tmp_path / "pipeline.yaml").write_text(SHARED_PIPELINE)
    shader = TESTS / "shaders/pixels/sunk_shared_reads.dxil"
    refract("run", "pipeline.yaml", shader, "--device", device, "-r", "Sums", "-o", "sums.bin")
    sums = list(struct.iter_unpack("3f", (tmp_path / "sums.bin").read_bytes()))
    assert sums == [(20 + 30, 30 + 40, 40 + 20) if stays(x, y) else (0,) * 3 for x, y in PIXELS]


@pytest.mark.parametrize(
    "name, pipeline",
    [("sunk_reads", PIPELINE), ("sunk_shared_reads", SHARED_PIPELINE), ("sunk_unrolled", PIPELINE)],
    ids=["arrays", "shared", "unrolled"],
)
def test_what_dxc_moved_is_a_note_without_source_lines(refract, tmp_path, name, pipeline):
    (tmp_path / "pipeline.yaml").write_text(pipeline)
    assert findings(refract, TESTS / f"shaders/pixels/{name}.dxil") == {("broken-quad", "note")}


ARRAY = "variable @array space=local size=8\n"
FILL = "%array = variable @array\n%slot = iand %ix, 1\n%slot = imul %slot, 4\nstore %array, %slot, %px\n"
OVERWRITE = "store %array, %slot, 99.0\n"
READ = "%f:f32 = load %array, %slot\n%d = derivative %f axis=x\n" + store(0, ["%d", "%f"])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("way_out", ["else\nBODY\nend", "return\nend\nBODY"], ids=["else", "return"])
def test_idle_lanes_read_what_was_there_before_the_split(refract, tmp_path, way_out, device):
    write_shader(tmp_path, FILL + "if %goes\n" + OVERWRITE + way_out.replace("BODY", READ), ARRAY)
    samples, _ = draw(refract, tmp_path, device)
    assert [texel[:2] for texel in samples] == [(1, x + 0.5) if stays(x, y) else (0, 0) for x, y in PIXELS]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "body",
    [
        OVERWRITE + READ,
        f"block ^b\nif %stays\n{OVERWRITE}break ^b\nend\nreturn\nend\n{READ}",
        f"%i = loop ^l, 0\n{READ}%first = ieq %i, 0\nif %first\n{OVERWRITE}continue ^l, 1\nend\nend",
    ],
    ids=["straight", "by_a_break", "earlier_iteration"],
)
def test_a_read_stays_behind_a_write(refract, tmp_path, body, device):
    write_shader(tmp_path, FILL + FLOWS["if"].replace("BODY", body), ARRAY)
    assert [texel[1] for texel in draw(refract, tmp_path, device)[0]] == [99 * stays(x, y) for x, y in PIXELS]


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("operands", OPERANDS)
def test_only_what_is_computed_in_a_split_quad_is_reported(refract, tmp_path, operands, flow):
    write_case(tmp_path, operands, flow)
    assert {kind for kind, _ in findings(refract)} == ({"broken-quad"} if OPERANDS[operands][3] else set())


UNIFORM_BRANCH = SCALE + "%on = flt 0.0, %scale\nif %on\nBODY\nend"
CARRIED = """%i, %u, %v, %f = loop ^again, 0, %u, %v, %f
%more = ult %i, %n
if %more
BODY
%i = iadd %i, 1
%f = fadd %f, 1.0
continue ^again, %i, %u, %v, %f
end
end"""


@pytest.mark.parametrize(
    "body, severity",
    [
        (FLOWS["if"].replace("BODY", COMPUTED + USES), "note"),
        (FILL + FLOWS["if"].replace("BODY", OVERWRITE + READ), "error"),
        (COMPUTED + CARRIED.replace("BODY", USES), "error"),
        (UNIFORM_BRANCH.replace("BODY", FLOWS["if"].replace("BODY", MERGED + USES)), "error"),
        (UNIFORM_BRANCH.replace("BODY", FLOWS["if"].replace("BODY", COMPUTED + USES)), "note"),
    ],
    ids=["perhaps_unrolled", "written", "carried", "merged", "perhaps_sunk"],
)
def test_what_a_compiler_may_have_sunk_is_only_a_note(refract, tmp_path, body, severity):
    write_shader(tmp_path, body, ARRAY)
    assert findings(refract) == {("broken-quad", severity)}


@pytest.mark.parametrize("bias, severity", [("bias=1.0", "note"), ("", "error")])
def test_dxc_may_sink_the_coordinates_of_a_biased_comparison_from_anywhere(refract, tmp_path, bias, severity):
    sample = f"{HANDLES}%lit:f32 = tex_sample texture=%t sampler=%s x=%u y=%v reference=15.0 {bias} at @lit.hlsl:1:1\n"
    write_shader(tmp_path, FLOWS["if"].replace("BODY", COMPUTED + sample + store(0, ["%lit"])), "file @lit.hlsl\n")
    (tmp_path / "pipeline.yaml").write_text(
        PIPELINE.replace("MagFilter: Nearest", "MagFilter: Nearest, Kind: SamplerComparison, ComparisonOp: Less")
    )
    assert findings(refract) == {("broken-quad", severity)}


def test_what_idle_lanes_compute_for_a_derivative_is_not_checked(refract, tmp_path):
    """They would read past the constant buffer, and divide by zero."""
    guarded = """%at = select %stays, 0, 64
%c = handle @Scale, 0
%scale:f32 = buf_load %c, _, %at
%f = fdiv %px, %scale
%d = derivative %f axis=x"""
    write_shader(tmp_path, FLOWS["if"].replace("BODY", guarded + "\n" + store(1, ["%d"])))
    report = json.loads(refract("check", "--json", "pipeline.yaml", "shader.rfir").stdout)
    assert [found["kind"] for found in report["findings"]] == ["broken-quad"]


class RandomProgram:
    """Derivatives and samples of any visible value, anywhere in nested scopes that are left over many levels. The
    arithmetic is on small whole numbers and eighths, so that it is exact."""

    def __init__(self, seed, reads):
        self.random = random.Random(seed)
        self.reads = reads
        self.lines = [SCALE, HANDLES]
        self.count = 0
        self.body(["%px", "%py", "%scale"], [], 4, 14)

    def name(self, sigil="%r"):
        self.count += 1
        return f"{sigil}{self.count}"

    def emit(self, text, type=""):
        name = self.name()
        self.lines.append(f"{name}{type} = {text}")
        return name

    def value(self, values):
        x, y = (self.random.choice(values[-6:] if self.random.random() < 0.6 else values) for _ in range(2))
        kind = self.random.randrange(9 if self.reads else 6)
        if kind >= 6:
            slot = self.emit(f"iand {self.emit(f'f2u {x}', ':i32')}, 4")
            if kind == 6:
                self.lines.append(f"store %array, {slot}, {y}")
            return self.emit(f"load %array, {slot}", ":f32")
        if kind == 0:
            return self.emit(f"derivative {x} axis={self.random.choice('xy')} coarse={self.random.randrange(2)}")
        if kind == 1:
            u, v = self.emit(f"fmul {x}, 0.0625"), self.emit(f"fmul {y}, 0.0")
            bias = self.random.choice(["", " bias=1.0"])
            return self.emit(f"tex_sample texture=%t sampler=%s x={u} y={v}{bias}", ":f32")
        if kind == 2:
            # Not the input itself: a kernel has that from its start, so it would not count as carried by a scope.
            loaded = self.emit(f"load_input 0, _ index=0 component={self.random.randrange(2)}", ":f32")
            return self.emit(f"fmax {loaded}, {x}")
        result = self.emit(f"{self.random.choice(['fadd', 'fsub', 'fmul'])} {x}, {y}")
        for step in ("fabs {}", "fmin {}, 99.0", "fround {}"):
            result = self.emit(step.format(result))
        return result

    def condition(self):
        return self.random.choice(
            [f"ult %n, {self.random.randrange(1, 5)}", "ult %ix, 4", "ult %iy, 3", "flt 0.0, %scale"]
        )

    def body(self, values, labels, depth, length):
        values = list(values)
        for _ in range(length):
            kind = self.random.randrange(10) if depth else 9
            if kind < 4:
                [self.branch, self.block, self.loop, self.leave][kind](values, labels, depth - 1)
            else:
                values.append(self.value(values))
                if not self.reads:
                    self.add_to_total(values[-1])
        if self.reads:  # only now, as every write holds back the reads after it
            for value in values[-length:]:
                self.add_to_total(value)
        return values

    def add_to_total(self, value):
        total = self.emit(f"fadd {self.emit('load %total, 0', ':f32')}, {value}")
        self.lines.append(f"store %total, 0, {total}\n{store(0, [total])}")

    def branch(self, values, labels, depth):
        self.lines.append(f"if {self.emit(self.condition())}")
        self.body(values, labels, depth, 4)
        self.lines.append("else")
        self.body(values, labels, depth, 2)
        self.lines.append("end")

    def block(self, values, labels, depth):
        label = self.name("^b")
        self.lines.append(f"block {label}")
        self.lines.append(f"break {label}, {self.body(values, [*labels, label], depth, 5)[-1]}")
        values.append(self.emit("end"))

    def loop(self, values, labels, depth):
        label, i, x = self.name("^l"), self.name(), self.name()
        self.lines.append(f"{i}, {x} = loop {label}, 0, {values[-1]}")
        last = self.body([*values, x], labels, depth, 4)[-1]
        more = self.emit(f"ult {i}, {self.random.choice(['%n', '1'])}")
        self.lines.append(f"if {more}")
        self.lines.append(f"continue {label}, {self.emit(f'iadd {i}, 1')}, {last}\nend\nend")

    def leave(self, values, labels, depth):
        jumps = [f"break {label}, {values[-1]}" for label in labels]
        self.lines.append(f"if {self.emit(self.condition())}\n{self.random.choice(jumps * 4 + ['return'])}\nend")


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("seed", range(24))
def test_random_programs_agree_with_ref(refract, tmp_path, seed, reads):
    start = FILL + "%total = variable @total\nstore %total, 0, 0.0\n"
    body = start + "\n".join(RandomProgram(seed, reads).lines)
    write_shader(tmp_path, body, ARRAY + "variable @total space=local size=4\n")
    assert draw(refract, tmp_path, ["cpu", "cuda-model"][seed % 2]) == draw(refract, tmp_path, "ref")


@pytest.mark.parametrize("device", ["ref", "cpu", "cuda-model"])
def test_only_a_coarse_offset_wraps_at_the_edge_of_the_pixel(refract, tmp_path, device):
    pull = "interpolate 0, _, 0.75, 0.0 index=1"
    write_shader(tmp_path, f"%far:f32 = {pull}\n%near:f32 = {pull} coarse=1\n" + store(0, ["%far", "%near"]))
    for (x, _), got in zip(PIXELS, draw(refract, tmp_path, device)[0], strict=True):
        assert got[:2] == pytest.approx(((x + 1.25) / SIZE, (x + 0.25) / SIZE), abs=1e-6)
