// Pixel, vertex and ray tracing shaders.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Session, lineOf, pipeline, range, zeros } = require("./client");

const picture = (...stages) => ({
  Shaders: stages.map(([Stage, Entry]) => ({ Stage, Entry })),
  Buffers: [{ Name: "Picture", Format: "Float32", Channels: 4, OutputProps: { Width: 16, Height: 32 } }],
  DescriptorSets: [],
  Bindings: { RenderTarget: "Picture" },
});

async function checkPixel(s) {
  assert.deepEqual(await s.numbers("position.xy"), [11.5, 20.5]);
  assert.deepEqual(await s.numbers("uv"), [11.5 / 16, 20.5 / 32]);
  assert.deepEqual([await s.numbers("slope"), await s.numbers("$thread")], [[1 / 16], [11, 20, 0]]);
  assert.deepEqual((await s.go("stepIn")).stack, ["brighten:3", `main:${lineOf("pixel.hlsl", "brighten(uv")}`]);
  await s.go("stepOut");
  await s.go("next");
  assert.deepEqual(await s.numbers("level"), [(20.5 / 32) * 2 + 1]);
}

test("a pixel shader alone", async (t) => {
  const s = await new Session(t).load(picture(["Pixel", "main"]), ["pixel.dxil"], { thread: [11, 20] });
  await s.breakAt("pixel.hlsl", "brighten(uv");
  await s.run();
  await checkPixel(s);
});

test("the vertex and the pixel shader of a draw", async (t) => {
  const file = picture(["Vertex", "vertex"], ["Pixel", "main"]);
  file.DispatchParameters = { VertexCount: 3 };
  const s = await new Session(t).load(file, ["vertex.dxil", "pixel.dxil"]);
  await s.breakAt("pixel.hlsl", "float4(corner", ["brighten(uv", "position.x == 11.5 && position.y == 20.5"]);
  await s.run();
  assert.equal(await s.show("lanes(corner)"), "{(-1, 1), (3, 1), (-1, -3)}");
  assert.equal((await s.threadsRequest()).body.threads.length, 3);
  await s.go("continue");
  await checkPixel(s);
  assert.deepEqual([await s.go("continue"), s.exitCode], [null, 0]);
});

test("a hit shader, under the shader that traced the ray", async (t) => {
  const stages = { RayGeneration: "generate", ClosestHit: "hit", Miss: "miss" };
  const resources = [["AccelerationStructure", 0, { Name: "Scene" }], ["RWStructuredBuffer", 0, zeros("Out", 12, "Float32")]];
  const triangle = { VertexBuffer: "Corners", VertexFormat: "RGB32Float", VertexStride: 12, VertexCount: 3 };
  const file = pipeline(stages, 4, resources, {
    AccelerationStructures: { BLAS: [{ Name: "One", Triangles: [triangle] }], TLAS: [{ Name: "Scene", Instances: [{ BLAS: "One" }] }] },
    HitGroups: [{ Name: "Group", ClosestHit: "hit" }],
    ShaderBindingTable: { RayGen: { ShaderName: "generate" }, Miss: [{ ShaderName: "miss" }], HitGroup: [{ ShaderName: "Group" }] },
  });
  file.Buffers.push({ Name: "Corners", Format: "Float32", Data: [0, 0, 3, 1, 0, 3, 0, 1, 3] });
  const at = (name, text) => `${name}:${lineOf("rays.hlsl", text)}`;
  const s = await new Session(t).load(file, ["rays.dxil"]);
  await s.breakAt("rays.hlsl", ["fog(distance)", "weights.x > 0.25"]);

  const callers = [at("hit", "fog(distance)"), at("generate", "TraceRay")];
  assert.deepEqual((await s.run()).stack, callers);
  assert.deepEqual([await s.show("distance"), await s.show("attributes")], ["3", "{barycentrics = (0.375, 0.25)}"]);
  assert.deepEqual([await s.show("x", 1), await s.show("ray.Origin", 1)], ["1", "(0.375, 0.25, 0)"]);
  assert.equal(await s.show("lanes(weights.x)"), `{${range(3).map((x) => 0.125 + x / 4).join(", ")}}`);
  assert.deepEqual((await s.go("stepIn")).stack, [at("fog", "distance / 4"), ...callers]);
  await s.go("next");
  assert.equal(await s.show("thickness"), "0.75");
  await s.go("stepOut");
  assert.equal((await s.go("stepOut")).stack.length, 1);
  await s.go("next");
  assert.equal(await s.show("lanes(payload.colour)"), "{(0.125, 0.25, 0.75), (0.375, 0.25, 0.75), (0.625, 0.25, 0.75), (-1, -1, -1)}");
});
