// `octo mcp serve` under the official client, with a handshake and without one.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { call, gate, OCTO, scenario, spawn, until } from "./world.js";

/**
 * @typedef {import("@modelcontextprotocol/client").ElicitResult} Reply
 * @typedef {(message: string, signal: AbortSignal) => Reply | Promise<Reply>} User
 * @typedef {{ mode?: "legacy" | { pin: string }, flags?: string[], user?: User, cwd?: string }} Host
 */

/** @param {import("./world.js").World} world @param {Host} host */
async function connect(world, { mode = "legacy", flags = [], user, cwd = world.project } = {}) {
  const client = new Client(
    { name: "interop", version: "1" },
    { capabilities: user ? { elicitation: { form: {} } } : {}, versionNegotiation: { mode } },
  );
  if (user) {
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
      user(params.message, mcpReq.signal),
    );
  }
  const args = ["mcp", "serve", ...flags];
  const transport = new StdioClientTransport({
    command: OCTO,
    args,
    cwd,
    env: world.env,
    stderr: "pipe",
  });
  /** @type {string[]} */
  const stderr = [];
  transport.stderr?.on("data", (chunk) => stderr.push(`${chunk}`));
  world.endings.push(() => client.close());
  await client.connect(transport);
  /**
   * @param {{ name: string, input: object }} call
   * @param {import("@modelcontextprotocol/client").RequestOptions} [options]
   */
  const use = async ({ name, input }, options) => {
    const { content, isError } = await client.callTool({ name, arguments: { ...input } }, options);
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
    return isError ? `ERROR ${text}` : text;
  };
  /** Asks for the status until the answer matches. @param {RegExp} wanted */
  const status = (wanted) =>
    until(`${wanted}`, async () => (await use(call("sub_agent_status", {}))).match(wanted)?.input);
  return { client, use, status, stderr, pid: Number(transport.pid) };
}

const inBackground = { run_in_background: true };
const followUp = call("sub_agent_send", { agent_id: "agent_1", message: "go on" });
/** @param {string} path */
const write = (path) => call("write_file", { path, content: "written" });

for (const mode of /** @type {const} */ (["legacy", { pin: "2026-07-28" }])) {
  describe(`mcp serve, ${JSON.stringify(mode)}`, () => {
    scenario("lists the tools with the project's agent types", async (world) => {
      world.write(".octo/agents/auditor.md", "---\ndescription: Checks the books\n---\nAudit.");
      const { tools } = await (await connect(world, { mode })).client.listTools();
      assert.deepEqual(
        tools.map((tool) => tool.name.replace("sub_agent", "")),
        ["", "_send", "_status", "_kill", "_apply"],
      );
      assert.match(`${tools[0]?.description}`, /auditor.*Checks the books/);
      const readOnly = tools.filter((tool) => tool.annotations?.readOnlyHint);
      assert.deepEqual(
        readOnly.map((tool) => tool.name),
        ["sub_agent_status"],
      );
    });

    scenario("calls run side by side, each with its own progress and report", async (world) => {
      const { use } = await connect(world, { mode });
      const [hold, tasks] = [gate(), ["TASK-A", "TASK-B", "TASK-C"]];
      const seen = new Set();
      const reports = tasks.map((task) => {
        world.plan(task, [call("read_file", { path: "notes.txt" })], [hold, `report of ${task}`]);
        return use(spawn("explore", task), {
          onprogress: ({ message }) => message?.includes("1 call") && seen.add(task + message),
        });
      });
      await until("progress", () => tasks.every((it) => [...seen].some((l) => l.startsWith(it))));
      hold.open();
      for (const line of seen) assert.match(line, /^(TASK-.)agent_\d \(explore: \1\) running/);
      for (const [index, task] of tasks.entries()) {
        assert.match(`${await reports[index]}`, new RegExp(`completed.*report of ${task}$`, "s"));
        assert.match(`${world.sent(task)[1]}`, /SWORDFISH/);
      }
      assert.equal(world.model.requests.length, 6, "no model is asked as the root");
    });

    scenario("a cancel interrupts its child alone, which can be continued", async (world) => {
      const { use, status } = await connect(world, { mode });
      const [hold, abort] = [gate(), new AbortController()];
      world.plan("TASK-A", [hold, "report A"]);
      world.plan("TASK-B", [hold, "report B"]);
      const first = use(spawn("explore", "TASK-A"), { signal: abort.signal });
      await world.hasSent("TASK-A");
      const second = use(spawn("explore", "TASK-B"));
      await world.hasSent("TASK-B");
      abort.abort();
      await assert.rejects(first);
      await status(/agent_1.*interrupted/);
      hold.open();
      assert.match(await second, /completed.*report B/s);
      const result = await use(followUp);
      if (!result.includes("report A")) await status(/report A/);
    });

    scenario("a question reaches the user, whose answer decides", async (world) => {
      /** @type {string[]} */
      const asked = [];
      /** @type {User} */
      const user = (message) => {
        asked.push(message);
        return { action: message.includes("yes.txt") ? "accept" : "decline", content: {} };
      };
      const { use } = await connect(world, { mode, user, flags: ["--permission-mode", "ask"] });
      world.plan("TASK", [write("yes.txt")], [write("no.txt")], ["the report"]);
      assert.match(await use(spawn("general", "TASK")), /refus.*no\.txt.*the report/s);
      assert.deepEqual([world.read("yes.txt"), world.read("no.txt")], ["written", undefined]);
      assert.equal(asked.length, 2);
      assert.match(`${asked[0]}`, /^agent_1 \(general: TASK\) wants to .*yes\.txt.*\+written/s);
    });

    scenario("a background child asks too, and an approval can be remembered", async (world) => {
      let asked = 0;
      /** @type {User} */
      const user = () => ({ action: "accept", content: { remember: ++asked > 0 } });
      const flags = ["--permission-mode", "ask"];
      const { use, status } = await connect(world, { mode, user, flags });
      const command = call("terminal", { command: "touch made" });
      world.plan("TASK", [command], [command], ["the report"]);
      await use(spawn("general", "TASK", inBackground));
      await status(/the report/);
      assert.deepEqual([asked, world.read("made")], [1, ""]);
      assert.doesNotMatch(await use(call("sub_agent_status", {})), /the report/);
    });

    scenario("with no way to ask, the refusal names the flag", async (world) => {
      const { use } = await connect(world, { mode });
      world.plan("TASK", [write(join(world.root, "outside.txt"))], ["the report"]);
      assert.match(await use(spawn("general", "TASK")), /refus.*outside\.txt/s);
      assert.match(`${world.sent("TASK")[1]}`, /can't ask its user.*`--(add-dir|permission-mode)/);
      assert.equal(world.read("../outside.txt"), undefined);
    });
  });
}

scenario("a question is withdrawn when its child is killed", async (world) => {
  /** @type {AbortSignal[]} */
  const questions = [];
  /** @type {User} */
  const user = (_, signal) => new Promise(() => questions.push(signal));
  const { use } = await connect(world, { user, flags: ["--permission-mode", "ask"] });
  world.plan("TASK", [write("no.txt")]);
  const result = use(spawn("general", "TASK"));
  await until("the question", () => questions[0]);
  await use(call("sub_agent_kill", { agent_id: "agent_1" }));
  assert.match(await result, /killed/);
  await until("its withdrawal", () => questions[0]?.aborted);
  assert.equal(world.read("no.txt"), undefined);
});

scenario("a read-only child can't write, even in auto mode", async (world) => {
  const { use } = await connect(world, { flags: ["--permission-mode", "auto"] });
  world.plan("TASK", [call("terminal", { command: "echo x > made" })], ["the report"]);
  assert.match(await use(spawn("explore", "TASK")), /the report/);
  assert.equal(world.read("made"), undefined);
});

scenario("the status can wait for a background child, and repeat a report", async (world) => {
  const [{ use }, hold] = [await connect(world), gate()];
  /** @param {object} input */
  const status = (input) => call("sub_agent_status", input);
  world.plan("TASK", [hold, "the report"]);
  assert.match(await use(spawn("explore", "TASK", inBackground)), /sub_agent_status with `wait`/);
  assert.match(await use(status({ wait: 0.1 })), /running/);
  assert.match(await use(status({ wait: 3600 }), { onprogress: hold.open }), /the report$/);
  assert.doesNotMatch(await use(status({ wait: 1e99 })), /the report/);
  assert.match(await use(status({ agent_id: "agent_1", wait: 3600 })), /completed.*the report$/s);
  assert.match(await use(status({ agent_id: "agent_2", wait: 3600 })), /^ERROR .*agent_2/);
});

scenario("a warning reaches stderr", async (world) => {
  world.write(".mcp.json", JSON.stringify({ mcpServers: { theirs: { command: "true" } } }));
  const { use, stderr } = await connect(world);
  await use(spawn("explore", "TASK"));
  await until("the warning", () => stderr.join("").includes("octo mcp trust"));
});

scenario("a bad call says how to mend it", async (world) => {
  const { use } = await connect(world);
  assert.match(await use(spawn("nobody", "TASK")), /^ERROR .*explore/s);
  assert.match(await use(followUp), /^ERROR .*no sub-agent agent_1/);
  await assert.rejects(use(call("terminal", { command: "true" })), /no tool.*sub_agent_send/);
  assert.deepEqual(world.model.requests, []);
});

for (const ending of /** @type {const} */ (["closed input", "SIGTERM", "SIGKILL"])) {
  scenario(`--continue finishes a child after ${ending}`, async (world) => {
    const [hold, flags] = [gate(), ["--continue"]];
    world.plan("TASK", [call("read_file", { path: "notes.txt" })], [hold, "the report"], ["more"]);
    const first = await connect(world, { flags });
    const lost = assert.rejects(first.use(spawn("explore", "TASK")));
    await world.hasSent("TASK", 2);
    if (ending === "closed input") await first.client.close();
    else process.kill(first.pid, ending);
    await lost;
    hold.open();
    assert.equal((await world.run(["a conversation of the user's own"])).code, 0);

    const second = await connect(world, { flags });
    await second.status(/the report/);
    assert.equal(world.sent("TASK").length, 3, "only the cut request is repeated");
    const result = await second.use(followUp);
    if (!result.endsWith("more")) await second.status(/more$/);
  });
}

scenario("a second host with --continue gets a session of its own", async (world) => {
  await (await connect(world, { flags: ["--continue"] })).use(spawn("explore", "TASK"));
  const { use } = await connect(world, { flags: ["--continue"] });
  assert.match(await use(spawn("explore", "TASK")), /^agent_1 /);
});

scenario("--resume and --dir choose the session and the project", async (world) => {
  const first = await connect(world, { cwd: world.root, flags: ["--dir", world.project] });
  await first.use(spawn("explore", "TASK"));
  await first.client.close();
  const [{ id }] = JSON.parse((await world.run(["sessions", "list", "--json"])).out);
  const second = await connect(world, { cwd: world.root, flags: ["--resume", id] });
  assert.match(await second.use(call("sub_agent_status", {})), /agent_1.*completed/);
  const { code, err } = await world.run(["mcp", "serve", "--dir", "nowhere"]);
  assert.equal(code, 2);
  assert.match(err, /--dir.*nowhere/);
});

scenario("stdout holds only protocol, and a broken line ends nothing", async (world) => {
  const clientInfo = { name: "pipe", version: "1" };
  const params = { protocolVersion: "2024-11-05", capabilities: {}, clientInfo };
  const lines = [
    JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
    JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }),
    "{ not JSON",
    JSON.stringify({ jsonrpc: "2.0", id: 2, method: "ping" }),
  ];
  const { out, code } = await world.run(["mcp", "serve"], `${lines.join("\r\n")}\r\n`);
  const replies = out
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual([code, replies.filter((it) => it.result).map((it) => it.id)], [0, [1, 2]]);
  assert.deepEqual(await world.run(["mcp", "serve"]), { out: "", err: "", code: 0 });
});
