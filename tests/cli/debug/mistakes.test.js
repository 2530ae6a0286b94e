// Whatever is missing or malformed gets a message, and the session goes on.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { SHADERS, Session, lineOf, particles, waves } = require("./client");

const SOURCE = fs.readFileSync(path.join(SHADERS, "waves.hlsl"), "utf8");

test("malformed messages and requests", async (t) => {
  const s = await new Session(t).load(waves(1), ["waves.dxil"], { stopOnEntry: true });
  await assert.rejects(s.stackTraceRequest({ threadId: 1 }), /'stackTrace' needs a shader that has stopped/);
  await s.run();
  const framed = (text) => `Content-Length: ${text.length}\r\n\r\n${text}`;
  const garbage = [
    ["hello\r\n\r\n", /no Content-Length header/],
    [framed("{nope"), /not a JSON object/],
    ["Content-Length: -5\r\n\r\n", /Content-Length is not a number/],
    ["Content-Length: 99999999999\r\n\r\n", /Content-Length is not a number/],
    [framed("[]") + framed('{"seq": 9000, "type": "request"}'), /^$/],
  ];
  for (const [text, message] of garbage) {
    s.output = "";
    s.adapter.stdin.write(text);
    assert.equal(await s.show("index"), "0");
    assert.match(s.output, message);
  }
  const stale = s.frames[0].id;
  await s.go("next");
  const requests = [
    ["fly", {}, /the request 'fly' is not supported/],
    ["launch", {}, /launched already/],
    ["scopes", { frameId: stale }, /is not of this stop/],
    ["variables", { variablesReference: -1 }, /is not of this stop/],
    ["variables", { variablesReference: "1" }, /'variablesReference' must be an integer/],
    ["next", { threadId: 65 }, /there is no thread with the id 65/],
    ["evaluate", {}, /lacks 'expression'/],
    ["evaluate", [1], /'arguments' must be an object/],
    ["setBreakpoints", { source: {}, breakpoints: [] }, /lacks 'path'/],
    ["setBreakpoints", { source: { path: "a" }, breakpoints: [7] }, /'line' must be an integer/],
    ["setDataBreakpoints", { breakpoints: [{}] }, /lacks 'dataId'/],
    ["setExceptionBreakpoints", { filters: [1] }, /the filters are/],
    ["source", { sourceReference: 9 }, /no such source/],
  ];
  for (const [command, args, message] of requests) await assert.rejects(s.send(command, args), message);
  assert.equal((await s.dataBreakpointInfoRequest({ name: "1 + 1" })).body.dataId, null);
  assert.equal(await s.go("continue"), null);
});

test("a launch that fails can be followed by another, which gets the earlier breakpoints", async (t) => {
  const s = new Session(t);
  assert.equal((await s.breakAt("waves.hlsl", "uint sum"))[0].verified, false);
  await assert.rejects(s.launchRequest({}), /needs 'program'/);
  await assert.rejects(s.launchRequest({ program: "absent.yaml" }), /absent.yaml/);
  await assert.rejects(s.load({ Shader: [] }, []), /pipeline.yaml:1:2: error: unknown key 'Shader'/);
  await assert.rejects(s.load(waves(1), ["waves.dxil"], { thread: "1" }), /'thread' must be a list/);
  await assert.rejects(s.load(waves(1), ["waves.dxil"], { args: ["--wave"] }), /unknown option '--wave'/);
  const changed = s.waitForEvent("breakpoint");
  await s.load(waves(1), ["waves.dxil"], { args: ["--wave-size", "8"] });
  assert.equal((await changed).body.breakpoint.verified, true);
  await s.run();
  assert.equal((await s.numbers("lanes(index)")).length, 8);
});

test("breakpoints that cannot be as they were given", async (t) => {
  const s = await new Session(t).load(waves(1), ["waves.dxil"]);
  assert.match((await s.breakAt("pixel.hlsl", "ddx"))[0].message, /no code from this file/);
  const breakpoints = [{ line: 6, condition: "indx == 1" }, { line: 2 }, { line: 7, condition: "index ==" }];
  const [moved, late, broken] = (await s.setBreakpointsRequest({ source: { path: path.join(SHADERS, "waves.hlsl") }, breakpoints })).body.breakpoints;
  assert.deepEqual([moved.line, late.verified, broken.verified], [lineOf("waves.hlsl", "uint triple"), false, false]);
  assert.match(late.message + broken.message, /line 2 of waves.hlsl is in no function that the shaders useexpected a name/);
  assert.match((await s.run()).text, /there is no 'indx'/);
});

for (const [what, text, message] of [
  ["missing", null, /waves.hlsl is not found; showing the copy in the shader/],
  ["changed", `// newer\n${SOURCE}`, /waves.hlsl has changed since it was compiled/],
  ["saved on Windows", `\ufeff${SOURCE.replaceAll("\n", "\r\n")}`, /^$/],
])
  test(`a source file that is ${what}`, async (t) => {
    const s = new Session(t);
    fs.copyFileSync(path.join(SHADERS, "waves.dxil"), path.join(s.folder, "moved.dxil"));
    if (text) fs.writeFileSync(path.join(s.folder, "waves.hlsl"), text);
    await s.load(waves(1), [path.join(s.folder, "moved.dxil")]);
    assert.match(s.output, message);
    await s.breakAt("waves.hlsl", "uint sum"); // the same text, in another folder
    await s.run();
    const { source } = s.frames[0];
    assert.equal(source.path, s.output ? undefined : fs.realpathSync(path.join(s.folder, "waves.hlsl")));
    assert.equal((await s.sourceRequest({ source, sourceReference: source.sourceReference })).body.content, SOURCE);
  });

test("damaged debug info never ends the session", async (t) => {
  let seed = 11;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const intact = fs.readFileSync(path.join(SHADERS, "compute.dxil"));
  const part = intact.indexOf("ILDB") + 8;
  const s = new Session(t);
  await s.setMaxListeners(0).configurationDoneRequest();
  let stops = 0;
  for (let round = 0; round < Number(process.env.REFRACT_DEBUG_ROUNDS ?? 30); round++) {
    const bytes = Buffer.from(intact).fill(0, 4, 20); // no digest
    bytes[part + below(intact.readUInt32LE(part - 4))] ^= 1 << below(8);
    fs.writeFileSync(path.join(s.folder, "damaged.dxil"), bytes);
    const first = s.nextStop();
    if (!(await s.load(particles, [path.join(s.folder, "damaged.dxil")], { stopOnEntry: true }).catch(() => null))) continue;
    let stop = await first;
    for (let step = 0; stop && step < 30; step++, stops++) {
      await s.select(stop.threadId);
      if (step % 10 === 9 && s.frames.length) for (const name of ["Locals", "Globals", "Resources"]) await s.scope(name);
      stop = await s.go("stepIn");
    }
    if (stop) await s.go("terminate");
  }
  assert.ok(stops > 0);
});

test("a shader without debug info still runs", async (t) => {
  const s = await new Session(t).load(waves(1), ["stripped.dxil"]);
  assert.match(s.output, /stripped.dxil has no debug info; .* -Zi -Qembed_debug/);
  assert.match((await s.breakAt("waves.hlsl", "uint sum"))[0].message, /no debug info/);
  assert.deepEqual([await s.run(), s.exitCode], [null, 0]);
});
