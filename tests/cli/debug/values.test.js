// What the debugger shows of variables and resources, against values that are worked out here.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Session, bits, compute, particles, range, words, zeros } = require("./client");

const typed = (parts) => Object.entries(parts).map(([name, { type, value }]) => `${type} ${name} = ${value}`);

async function atTheEnd(t, shader, x) {
  const s = await new Session(t).load(particles, [shader]);
  await s.breakAt("compute.hlsl", ["Out[id.x] =", `id.x == ${x}`]);
  await s.run();
  return s;
}

const shade = (x) => (x + 2 * 2 * x + 3 * 0.5) ** 2 + 0.25;
const table = (x) => range(4).map((i) => ((x & 8) + ((x + i) % 8)) ** 2);

test("locals, parameters, structs, vectors, matrices and arrays", async (t) => {
  const s = await atTheEnd(t, "compute.dxil", 11);
  const none = "<unavailable>"; // DXC drops what the shader never uses
  const locals = await s.scope("Locals");
  assert.deepEqual(typed(locals), [
    `uint3 id = (11, ${none}, ${none})`,
    "uint index = 3",
    `Particle p = {position = (11, 22, 0.5), age = ${none}}`,
    `Light light = {direction = (1, 2, 3), steps = -14, range = {(0.5, ${none}), (${none}, 0.25)}}`,
    "float2x3 turn = ((11, 22, 0.5), (10, 20, 41))",
    "bool odd = true",
    "uint calls = 1",
    `float lit = ${shade(11)}`,
    `uint[4] table = {${table(11).join(", ")}}`,
    `float2[3] pairs = {(${none}, 11), (${none}, 11), (${none}, 11)}`,
    `uint sum = ${table(11).reduce((a, b) => a + b)}`,
  ]);
  const rows = await s.parts(locals.turn);
  assert.deepEqual(typed(rows), ["float3 [0] = (11, 22, 0.5)", "float3 [1] = (10, 20, 41)"]);
  const { z } = await s.parts(rows["[1]"]);
  assert.deepEqual([z.value, await s.show(z.evaluateName)], ["41", "41"]);
});

test("groupshared memory, statics and resources", async (t) => {
  const s = await atTheEnd(t, "compute.dxil", 11);
  assert.deepEqual(typed(await s.scope("Globals")), [
    `uint[8] Tile = {${range(8).map((i) => (8 + i) ** 2).join(", ")}}`,
    "Particle[2] Best = {{position = (0, 0, 0.5), age = 100}, {position = (1, 2, 0.5), age = 101}}",
    `int Visits = ${5 + 2 * (-3 - 11)}`,
  ]);
  const resources = await s.scope("Resources");
  assert.equal(resources.Settings.value, "{Tint = (1, 2, 3, 0.1), Bias = -3}");
  assert.deepEqual([resources.Particles.type, resources.Particles.indexedVariables], ["StructuredBuffer<Particle>", 16]);
  assert.deepEqual(typed(await s.parts(resources.Particles, { filter: "indexed", start: 14, count: 5 })), [
    "Particle [14] = {position = (14, 28, 0.5), age = 114}",
    "Particle [15] = {position = (15, 30, 0.5), age = 115}",
  ]);
  // The first group has run, and this thread has not stored yet.
  const sum = table(2).reduce((a, b) => a + b);
  const stored = shade(2) * 2 + sum + table(2)[2] + (10 * 2 + 20 * 4 + 32 * 0.5) + 5 + 1 + 2 + 100 + 2;
  assert.deepEqual([await s.show("Out[2]"), await s.show("Out[11]")], [`${stored}`, "0"]);
});

test("one variable across the wave", async (t) => {
  const s = await new Session(t).load(particles, ["compute.dxil"]);
  await s.breakAt("compute.hlsl", "Visits += twice");
  assert.equal((await s.run()).threadId, 2);
  assert.deepEqual(await s.numbers("lanes(lit)"), range(8).map(shade));
  assert.deepEqual(await s.numbers("lanes(p.position.y + $lane)"), range(8).map((x) => 3 * x));
  assert.deepEqual(
    typed(await s.parts((await s.scope("Wave")).twice)),
    range(8).map((x) => (x % 2 ? `int lane ${x} = ${2 * (-3 - x)}` : `int lane ${x} (inactive) = <unavailable>`)),
  );
});

test("optimised code keeps what its debug info has", async (t) => {
  const s = await atTheEnd(t, "compute_o3.dxil", 11);
  assert.deepEqual(await s.numbers("p.position"), [11, 22, 0.5]);
  assert.deepEqual(await s.numbers("Tile"), range(8).map((i) => (8 + i) ** 2));
  assert.deepEqual([await s.show("lit"), await s.show("light.steps")], [`${shade(11)}`, "-14"]);
  await assert.rejects(s.show("turn"), /there is no 'turn' at line \d+ of main, or the compiler has removed it/);
});

test("expressions compute as HLSL does", async (t) => {
  const s = await atTheEnd(t, "compute.dxil", 11);
  const cases = {
    "1 + 2 * 3 - 8 / 3 % 2": "7",
    "index - 4": `${2 ** 32 - 1}`,
    "light.steps >> 1": "-7",
    "light.steps < index": "false",
    "-light.steps / 4.0": "3.5",
    "Tint.w == 0.1 && !(Bias > 0) || Out[99] > 0": "true",
    "~index & 0xf ^ 1u << 1": "14",
    "turn._m12 + turn._12 + turn[1][0]": "73",
    "p.position.zyx": "(0.5, 22, 11)",
    "Particles[id.x + 1].age": "112",
    "$thread.x * 100 + $group.x": "1101",
  };
  for (const [expression, value] of Object.entries(cases)) assert.equal(await s.show(expression), value, expression);
  const mistakes = {
    "1 +": /expected a name or a number at the end/,
    "sum = 1": /does not assign/,
    "table[4]": /the index is 4, but must be an integer below 4/,
    "p.size": /'p' has no member 'size'/,
    "p.age + 1": /'p.age' has no value here/,
    "p + 1": /'p' is not a scalar/,
    "lit & 1": /needs integers/,
    "sin(lit)": /cannot call 'sin'/,
    "lanes(twice)": /there is no 'twice'/,
    ["(".repeat(1000)]: /nests more than/,
  };
  for (const [expression, message] of Object.entries(mistakes)) await assert.rejects(s.show(expression), message);
});

test("packing, matrix orders, narrow and wide types, textures and hidden names", async (t) => {
  const wide = [...new Uint32Array(new Float64Array([1 / 3]).buffer)];
  const item = [...[1, 3, 2, 4, 5, 6, 7, 8].map(bits), 5 | ((-7 & 31) << 3), bits(1.5), ...wide];
  const resources = [
    ["ConstantBuffer", 0, words("Frame", range(36).map(bits))], // each word is its own position
    ["StructuredBuffer", 0, words("Items", item)],
    ["Texture2D", 1, { Name: "Picture", Format: "Float32", Channels: 2, Data: range(16), OutputProps: { Width: 4, Height: 2 } }],
    ["RWByteAddressBuffer", 0, zeros("Raw", 8)],
  ];
  const s = await new Session(t).load(compute(1, resources), ["types.dxil"], { thread: [2] });
  await s.breakAt("types.hlsl", "Raw.Store(16", "Raw.Store(4");
  await s.run();
  assert.deepEqual([await s.show("value"), (await s.scope("Locals")).value.value], ["202", "202"]);
  await s.go("continue");
  const packed = `{turn = ((1, 2), (3, 4)), byRows = ((5, 6), (7, 8)), low = 5, high = -7, small = 1.5, wide = ${1 / 3}}`;
  const cases = {
    value: "102",
    item: packed,
    "Items[0]": packed,
    rows: "((3, 4), (5, 6))",
    small: "(2, 2.5, 2.25)",
    large: `${-(2n << 40n)}`,
    grid: "{{(0, 2), (1, 12), (2, 22)}, {(3, 32), (4, 42), (5, 52)}}",
    History: "{0, 0, 7}",
    Shared: "{((1, 2), (3, 4)), ((1, 2), (3, 5))}",
    "Frame.spots[1]": "{at = (12, 13, 14), reach = {16, 20}}",
    "Frame.view": "((24, 28, 32), (25, 29, 33))",
    "Frame.lit": "true",
    Picture: "4 x 2 texels",
    "Picture[uint2(id, 1)]": "(12, 13)",
    "Raw[7]": "203",
  };
  for (const [expression, value] of Object.entries(cases)) assert.equal(await s.show(expression), value, expression);
});
