// Breakpoints, steps in both directions, threads, and stops at what goes wrong.
const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { SHADERS, Session, compute, lineOf, particles, range, waves, words } = require("./client");

const main = (text) => `main:${lineOf("compute.hlsl", text)}`;
const inside = (name, text) => `${name}:${lineOf("lighting.hlsli", text)}`;
const faults = (first) => compute(1, [["RWStructuredBuffer", 0, words("Out", [first, 0, 0, 0, 0, 0, 0, 0])]]);

test("the client's own test of a breakpoint", async (t) => {
  const s = new Session(t);
  const program = path.join(s.folder, "pipeline.yaml");
  require("node:fs").writeFileSync(program, JSON.stringify(particles));
  const location = { path: path.join(SHADERS, "lighting.hlsli"), line: lineOf("lighting.hlsli", "calls = 1") };
  await s.hitBreakpoint({ program, shaders: [path.join(SHADERS, "compute.dxil")] }, location);
});

for (const shader of ["compute.dxil", "compute_o3.dxil"])
  test(`the stack of ${shader} goes through inlined functions`, async (t) => {
    const s = await new Session(t).load(particles, [shader]);
    await s.breakAt("lighting.hlsli", ["product = x * x", "x > 20"]);
    const stop = await s.run();
    assert.deepEqual(stop.stack, [inside("square", "x * x"), inside("shade", "square(facing)"), main("shade(")]);
    assert.deepEqual([await s.show("x"), await s.show("normal", 1), await s.show("id.x", 2)], ["21.5", "(4, 8, 0.5)", "4"]);
    await assert.rejects(s.show("id"), /there is no 'id'/);
  });

test("steps in, over, out and back", async (t) => {
  const s = await new Session(t).load(particles, ["compute.dxil"], { thread: [3] });
  await s.breakAt("compute.hlsl", "shade(");
  await s.run();
  const script = [
    ["stepIn", inside("shade", "dot(")],
    ["next", inside("shade", "calls = 1")],
    ["next", inside("shade", "square(facing)")],
    ["stepIn", inside("square", "x * x")],
    ["stepOut", inside("shade", "square(facing)")],
    ["next", inside("shade", "return strength")],
    ["stepBack", inside("shade", "square(facing)")],
    ["next", inside("shade", "return strength")],
    ["stepOut", main("shade(")],
    ["next", main("uint sum")],
    ["stepBack", main("shade(")],
    ["next", main("uint sum")],
    ["next", main("for (")],
    ["next", main("table[i] =")],
  ];
  for (const [command, place] of script) {
    const stop = await s.go(command);
    assert.deepEqual([stop.stack[0], stop.threadId], [place, 4], command);
  }
});

test("every step back restores variables, groupshared memory and buffers", async (t) => {
  const s = await new Session(t).load(particles, ["compute.dxil"], { stopOnEntry: true, thread: [13] });
  const state = async () => {
    const values = Object.values({ ...(await s.scope("Locals")), ...(await s.scope("Globals")) });
    return [s.frames[0].line, await s.show("Out[13]"), ...values.map((variable) => variable.value)];
  };
  assert.equal((await s.run()).reason, "entry");
  const states = [await state()];
  while (states.at(-1)[1] === "0") {
    await s.go("next");
    states.push(await state());
  }
  assert.equal(states.filter(([line]) => line === lineOf("compute.hlsl", "sum += ")).length, 4);
  for (const [command, expected] of [["stepBack", states.slice(0, -1).reverse()], ["next", states.slice(1)]])
    for (const wanted of expected) {
      await s.go(command);
      assert.deepEqual(await state(), wanted);
    }
});

test("a breakpoint in a loop stops at each turn, also in reverse", async (t) => {
  const s = await new Session(t).load(particles, ["compute.dxil"], { thread: [0] });
  const [{ id }] = await s.breakAt("compute.hlsl", ["sum += ", "i != 1"]);
  assert.deepEqual((await s.run()).hitBreakpointIds, [id]);
  for (const [command, turn, sum] of [["continue", 2, 1], ["continue", 3, 5], ["reverseContinue", 2, 1], ["reverseContinue", 0, 0]]) {
    await s.go(command);
    assert.deepEqual([await s.show("i"), await s.show("sum")], [`${turn}`, `${sum}`]);
  }
  const oldest = await s.go("reverseContinue");
  assert.deepEqual([oldest.stack, oldest.text], [[main("Particle p")], "nothing earlier is recorded of this group"]);
  await s.breakAt("compute.hlsl");
  assert.deepEqual([await s.go("continue"), s.exitCode], [null, 0]);
});

test("threads of other waves can be looked at and followed", async (t) => {
  const s = await new Session(t).load(waves(2), ["waves.dxil"]);
  await s.breakAt("waves.hlsl", ["Total = triple", "id.x > 64"]);
  assert.equal((await s.run()).threadId, 41);
  const { threads } = (await s.threadsRequest()).body;
  assert.deepEqual(threads.map(({ name }) => name), range(64).map((i) => `(${64 + i}, 0, 0) wave ${i >> 5} lane ${i & 31}`));
  assert.equal((await s.select(6)).line, lineOf("waves.hlsl", "Barrier"));
  assert.deepEqual([await s.show("triple"), await s.show("Total")], [`${3 * 69}`, "0"]);
  assert.equal((await s.go("next")).threadId, 6);
  await s.go("next");
  assert.equal(await s.show("sum"), `${3 * 69 + 3 * 104}`);

  await s.go("next", 51); // the first wave ends on the way, and the second may take its memory
  await assert.rejects(s.nextRequest({ threadId: 6 }), /that thread has ended/);
  await s.go("stepBack", 6);
  assert.equal(await s.show("triple"), `${3 * 69}`);
});

test("a step past a thread's end goes on to the next breakpoint", async (t) => {
  const s = await new Session(t).load(waves(1), ["waves.dxil"]);
  await s.breakAt("waves.hlsl", "Out[id.x]");
  await s.run();
  await s.go("next");
  const stop = await s.go("next");
  assert.deepEqual([stop.reason, stop.threadId], ["breakpoint", 33]);
});

test("data breakpoints on a local, groupshared memory and a buffer", async (t) => {
  const s = await new Session(t).load(waves(3), ["waves.dxil"], { stopOnEntry: true });
  await s.run();
  assert.equal((await s.watch("Total")).verified, true);
  let stop = await s.go("continue");
  assert.deepEqual([stop.reason, stop.threadId, await s.show("Total")], ["data breakpoint", 41, "120"]);

  await s.watch("[150]", (await s.evaluate("Out")).variablesReference);
  await s.go("continue");
  assert.deepEqual([await s.show("id.x"), await s.show("Out[150]")], ["150", `${3 * 150 + 3 * 168}`]);
  await s.go("reverseContinue");
  assert.deepEqual([s.frames[0].line, await s.show("Out[150]")], [lineOf("waves.hlsl", "Out[id.x]"), "0"]);

  const local = await new Session(t).load(particles, ["compute.dxil"], { thread: [2] });
  await local.breakAt("compute.hlsl", "uint sum");
  await local.run();
  await local.watch("sum");
  const sums = [];
  while ((stop = await local.go("continue"))) sums.push([stop.threadId, ...(await local.numbers("sum"))]);
  assert.deepEqual(sums, [0, 4, 4 + 9, 4 + 9 + 16, 4 + 9 + 16 + 25].map((sum) => [3, sum]));
});

test("the last of a million threads", async (t) => {
  for (const breakpoint of ["sum++", ["Out[id.x]", "id.x == 999999"], ["Out[id.x]", `sum == ${3 * 999999 + 3 * 999976 + 1}`]]) {
    const s = await new Session(t).load(waves(15625), ["waves.dxil"]);
    await s.breakAt("waves.hlsl", breakpoint);
    await s.run();
    assert.deepEqual([await s.show("triple"), await s.show("Total")], [`${3 * 999999}`, `${3 * 999976}`]);
    assert.equal(await s.show("Out[100]"), `${3 * 100 + 3 * 104}`);
  }
});

test("a breakpoint on data is met while other waves wait at a barrier, and in a loop that never ends", async (t) => {
  const s = await new Session(t).load(waves(4), ["spin.dxil"]);
  await s.breakAt("spin.hlsl", ["turns++", "square == 10000 && turns == 2"]);
  await s.run();
  assert.deepEqual([await s.show("id"), await s.show("Out[5]"), await s.show("Out[64]")], ["100", "25", "0"]);
  await s.breakAt("spin.hlsl", ["turns++", "square == 40000 && turns == 50"]);
  await s.go("continue");
  assert.deepEqual([await s.show("id"), await s.show("turns")], ["200", "50"]);
  assert.deepEqual([await s.show("Out[64]"), await s.show("Out[130]")], [`${64 * 64 + 3}`, `${130 * 130}`]);
});

test("a group that reads what it writes is tried, and its stores are taken back before it is recorded", async (t) => {
  const want = [640, ...range(640).map((id) => 7 + id + id * id)];
  const file = compute(10, [["RWStructuredBuffer", 0, words("Out", [0, ...range(640).map(() => 7)])]]);
  const s = await new Session(t).load(file, ["tally.dxil"]);
  const shown = async (...expressions) => (await Promise.all(expressions.map((text) => s.show(text)))).map(Number);
  await s.setExceptionBreakpointsRequest({ filters: ["assertions"] });
  await s.breakAt("tally.hlsl", ["+= square", "square == 90000 || square == 408321"]);
  await s.run();
  assert.deepEqual(await shown("id", "Out[0]", "Out[301]", "Out[256]"), [300, 320, 307, want[256]]);
  assert.equal((await s.go("continue")).reason, "exception");
  assert.deepEqual(await shown("id", "Out[0]", "Out[301]"), [500, 512, want[301]]);
  await s.go("continue");
  assert.deepEqual(await shown("id", "Out[0]", "Out[501]", "Out[550]"), [639, 640, want[501], want[550]]);
});

test("the README's breakpoint", async (t) => {
  const folder = "../../../../examples/smooth";
  const program = require("node:path").join(__dirname, "shaders", folder, "smooth.yaml");
  const s = await new Session(t).load({}, [`${folder}/smooth.dxil`], { program });
  await s.breakAt(`${folder}/smooth.hlsl`, ["Values[i] = blend", "i == 31"]);
  await s.run();
  assert.deepEqual([await s.show("i"), await s.show("Tile[31]"), await s.show("Tile[32]")], ["31", "2", "0"]);
});

test("seeded conditions stop in the groups that they hold in, and the results stay right", async (t) => {
  let seed = 7;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const term = () => `${["id.x", "triple", "index", "id.x - 70", "sum"][below(5)]} ${["==", "<", ">=", "!="][below(4)]} ${below(600)}`;
  const sum = (x) => 3 * x + 3 * ((x & ~63) + 40);
  const file = waves(8, { Results: [{ Result: "Sums", Rule: "BufferExact", Actual: "Out", Expected: "Want" }] });
  file.Buffers.push(words("Want", range(512).map(sum)));
  for (let round = 0; round < 20; round++) {
    const condition = `${term()} && ${["", "!"][below(2)]}(${term()} ${["&&", "||"][below(2)]} ${term()})`;
    const holds = new Function("id", "triple", "index", "sum", `return ${condition.replaceAll("id.x - 70", "(id.x - 70 >>> 0)")}`);
    const firsts = range(16).map((wave) => range(32).map((lane) => 32 * wave + lane).find((x) => holds({ x }, 3 * x, x & 63, sum(x))));
    const s = await new Session(t).load(file, ["waves.dxil"]);
    await s.breakAt("waves.hlsl", ["Out[id.x]", condition]);
    const stops = [];
    for (let stop = await s.run(); stop; stop = await s.go("continue")) stops.push(...(await s.numbers("id.x")));
    assert.deepEqual([stops, s.exitCode], [firsts.filter((x) => x !== undefined), 0], condition);
  }
});

test("an assertion and a finding are stops, and printf goes to the console", async (t) => {
  const s = await new Session(t).load(faults(0), ["faults.dxil"]);
  await s.setExceptionBreakpointsRequest({ filters: ["assertions", "findings"] });
  let stop = await s.run();
  assert.deepEqual([stop.reason, stop.stack, stop.threadId], ["exception", [`main:${lineOf("faults.hlsl", "assert(")}`], 6]);
  assert.deepEqual([Object.keys(await s.scope("Locals")), s.output], [["id", "slot", "turns"], "3\n"]);
  stop = await s.go("continue");
  assert.deepEqual([stop.line, await s.show("slot")], [lineOf("faults.hlsl", "Out[slot]"), "8"]);
  const { exceptionId, description } = (await s.exceptionInfoRequest({ threadId: s.threadId })).body;
  assert.match(`${exceptionId}: ${description}`, /out-of-bounds: .*Out\[8\]/);
  assert.deepEqual([await s.go("continue"), s.exitCode], [null, 1]);
  assert.match(s.output, /faults.hlsl:14: assertion failed: id != 5/);

  const quiet = await new Session(t).load(faults(0), ["faults.dxil"]);
  await quiet.setExceptionBreakpointsRequest({ filters: [] });
  assert.equal(await quiet.run(), null);
});

test("an assertion that the log has no room for still fails the run", async (t) => {
  const pipeline = {
    Shaders: [{ Stage: "Compute", Entry: "main" }],
    DispatchParameters: { DispatchGroupCount: [2125, 1, 1] },
    Buffers: [{ Name: "Params", Members: { limit: 16999, whole: 0, real: 0, chatter: 1 } }],
    DescriptorSets: [{ Resources: [{ Name: "Params", Kind: "ConstantBuffer", DirectXBinding: { Register: 0, Space: 0 } }] }],
  };
  const s = await new Session(t).load(pipeline, ["../../../shaders/debug_print.dxil"], { args: ["--wave-size", "8"] });
  await s.setExceptionBreakpointsRequest({ filters: [] });
  assert.deepEqual([await s.run(), s.exitCode], [null, 1]);
  assert.match(s.output, /1 assertions failed after the printf log was full/);
});

for (const [what, settings] of [["watched", {}], ["not watched", { thread: [99] }]])
  test(`an endless loop that is ${what} can be paused, stepped and ended`, async (t) => {
    const s = await new Session(t).load(faults(1), ["faults.dxil"], settings);
    await s.setExceptionBreakpointsRequest({ filters: [] });
    await s.configurationDoneRequest();
    assert.equal((await s.go("pause", 1)).reason, "pause");
    await s.breakAt("faults.hlsl", "turns++");
    for (let i = 0; i < 4; i++) await s.go("next");
    const [before] = await s.numbers("turns");
    await s.go("next");
    await s.go("next");
    assert.deepEqual(await s.numbers("turns"), [before + 1]);
    assert.equal(await s.go("terminate"), null);
  });
