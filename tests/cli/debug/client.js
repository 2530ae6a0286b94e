// A debug session of `refract debug`, driven by the client that VS Code's own adapters are tested with.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { spawn } = require("node:child_process");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const SHADERS = path.join(__dirname, "shaders");
const COMMAND = path.resolve(process.env.REFRACT ?? path.join(__dirname, "../../../build/refract"));

/** The number of the one line of a shader that holds this text. */
function lineOf(file, text) {
  const lines = fs.readFileSync(path.join(SHADERS, file), "utf8").split("\n");
  const found = lines.flatMap((line, i) => (line.includes(text) ? [i + 1] : []));
  if (found.length !== 1) throw new Error(`${found.length} lines of ${file} hold '${text}'`);
  return found[0];
}

class Session extends DebugClient {
  constructor(t) {
    super("", "", "refract");
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "refract-debug-"));
    this.adapter = spawn(COMMAND, ["debug"], { cwd: this.folder, stdio: ["pipe", "pipe", "inherit"] });
    this.exit = new Promise((resolve) => this.adapter.on("exit", resolve));
    this.connect(this.adapter.stdout, this.adapter.stdin);
    this.output = "";
    this.on("output", (event) => (this.output += event.body.output));
    this.on("exited", (event) => (this.exitCode = event.body.exitCode));
    t.after(async () => {
      this.adapter.stdin.end();
      const code = await this.exit;
      fs.rmSync(this.folder, { recursive: true });
      if (code !== 0) throw new Error(`the adapter ended with ${code}`);
    });
  }

  /** JSON is YAML, so the pipeline is an object. */
  async load(pipeline, shaders, settings = {}) {
    const program = path.join(this.folder, "pipeline.yaml");
    fs.writeFileSync(program, JSON.stringify(pipeline));
    await this.initializeRequest();
    await this.launchRequest({ program, shaders: shaders.map((name) => path.resolve(SHADERS, name)), ...settings });
    return this;
  }

  /** Each breakpoint is the text of its line, or that and a condition. */
  async breakAt(file, ...wanted) {
    const breakpoints = wanted.map((item) => [item].flat()).map(([text, condition]) => ({ line: lineOf(file, text), condition }));
    const response = await this.setBreakpointsRequest({ source: { path: path.join(SHADERS, file) }, breakpoints });
    return response.body.breakpoints;
  }

  nextStop() {
    return new Promise((resolve) => {
      const settle = (event) => {
        this.off("stopped", settle).off("terminated", settle);
        resolve(event.body);
      };
      this.on("stopped", settle).on("terminated", settle);
    });
  }

  /** Sends a request, and gives the next stop with its stack, or null if the run ends. */
  async go(command, threadId = this.threadId) {
    const next = this.nextStop();
    await this.send(command, { threadId });
    const stop = await next;
    return stop ? { ...stop, ...(await this.select(stop.threadId)) } : null;
  }

  run() {
    return this.go("configurationDone");
  }

  async select(threadId) {
    this.threadId = threadId;
    this.frames = (await this.stackTraceRequest({ threadId })).body.stackFrames;
    return { line: this.frames[0]?.line, stack: this.frames.map((frame) => `${frame.name}:${frame.line}`) };
  }

  async evaluate(expression, depth = 0) {
    return (await this.evaluateRequest({ expression, frameId: this.frames[depth].id })).body;
  }

  async show(expression, depth = 0) {
    return (await this.evaluate(expression, depth)).result;
  }

  async numbers(expression, depth = 0) {
    return (await this.show(expression, depth)).replace(/[(){}]/g, "").split(", ").map(Number);
  }

  async parts({ variablesReference }, range = {}) {
    const { variables } = (await this.variablesRequest({ variablesReference, ...range })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async scope(name, depth = 0) {
    const { scopes } = (await this.scopesRequest({ frameId: this.frames[depth].id })).body;
    return this.parts(scopes.find((scope) => scope.name === name));
  }

  async watch(name, variablesReference) {
    const { dataId } = (await this.dataBreakpointInfoRequest({ name, variablesReference, frameId: this.frames[0].id })).body;
    return (await this.setDataBreakpointsRequest({ breakpoints: [{ dataId }] })).body.breakpoints[0];
  }
}

// ---- Pipelines ----

const bits = (x) => new Uint32Array(new Float32Array([x]).buffer)[0];
const range = (count) => [...Array(count).keys()];

/** Each resource is a kind, a register and a buffer. */
function pipeline(shaders, count, resources, more = {}) {
  return {
    Shaders: Object.entries(shaders).map(([Stage, Entry]) => ({ Stage, Entry })),
    DispatchParameters: { DispatchGroupCount: [count, 1, 1] },
    Buffers: resources.map(([, , buffer]) => buffer).filter((buffer) => buffer.Format),
    DescriptorSets: [
      { Resources: resources.map(([Kind, Register, { Name }]) => ({ Name, Kind, DirectXBinding: { Register, Space: 0 } })) },
    ],
    ...more,
  };
}

const compute = (groups, resources, more) => pipeline({ Compute: "main" }, groups, resources, more);
const words = (Name, Data) => ({ Name, Format: "UInt32", Data });
const zeros = (Name, count, Format = "UInt32") => ({ Name, Format, FillSize: 4 * count });

/** For compute.hlsl. Particle i is at (i, 2i, 0.5), and its age is 100 + i. */
const particles = compute(2, [
  ["ConstantBuffer", 0, words("Settings", [...[1, 2, 3, 0.1].map(bits), -3 >>> 0])],
  ["StructuredBuffer", 0, words("Particles", range(16).flatMap((i) => [bits(i), bits(2 * i), bits(0.5), 100 + i]))],
  ["RWStructuredBuffer", 0, zeros("Out", 16, "Float32")],
]);

/** For waves.hlsl. */
const waves = (groups, more) => compute(groups, [["RWStructuredBuffer", 0, zeros("Out", 64 * groups)]], more);

module.exports = { SHADERS, Session, bits, compute, lineOf, particles, pipeline, range, waves, words, zeros };
