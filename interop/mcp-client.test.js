// octo as the client of the reference MCP servers.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { call, gate, scenario, spawn, until } from "./world.js";

/** @typedef {import("./world.js").World} World */

/** @param {string} name */
const script = (name) =>
  fileURLToPath(import.meta.resolve(`@modelcontextprotocol/server-${name}/dist/index.js`));
const EVERYTHING = { command: process.execPath, args: [script("everything")] };
const FILESYSTEM = { command: process.execPath, args: [script("filesystem"), "."] };
const USERS_FILE = "../home/.octo/mcp.json";

/** @param {World} world @param {string} path @param {object} mcpServers */
const name = (world, path, mcpServers) => world.write(path, JSON.stringify({ mcpServers }));

/** @param {World} world @param {string[]} words */
async function ok(world, ...words) {
  const { out, err, code } = await world.run(words);
  assert.equal(code, 0, out + err);
  return { out, err };
}

/** The agent's tool results so far, each as JSON. @param {World} world @param {string} marker */
function results(world, marker) {
  /** @type {{ content: { type: string }[] }[]} */
  const history = JSON.parse(world.sent(marker).at(-1) ?? "[]");
  const blocks = history.flatMap((message) => message.content);
  return blocks.filter((it) => it.type === "tool_result").map((it) => JSON.stringify(it));
}

/** @param {string[]} texts @param {RegExp[]} patterns */
function matchEach(texts, patterns) {
  assert.equal(texts.length, patterns.length, texts.join("\n"));
  for (const [index, pattern] of patterns.entries()) assert.match(texts[index] ?? "", pattern);
}

/** The reference servers that run in this world's folders. Needs /proc. @param {World} world */
function servers(world) {
  return fs.readdirSync("/proc").filter((id) => {
    try {
      const isOurs = fs.readlinkSync(`/proc/${id}/cwd`).startsWith(world.root);
      return isOurs && fs.readFileSync(`/proc/${id}/cmdline`, "utf8").includes("dist/index.js");
    } catch {
      return false;
    }
  });
}

/** Runs a call of each kind on server-everything. @param {World} world */
async function tryEverything(world) {
  world.plan("ROOT", [
    call("mcp__all__echo", { message: "héllo" }),
    call("mcp__all__get-sum", { a: 2, b: 40 }),
    call("mcp__all__get-sum", { a: "two" }),
    call("mcp__all__get-tiny-image", {}),
    call("mcp__all__get-structured-content", { location: "Chicago" }),
    call("mcp__all__get-resource-links", { count: 1 }),
    call("mcp__all__get-resource-reference", {}),
    call("mcp__all__trigger-long-running-operation", { duration: 6, steps: 24 }),
    call("mcp__all__get-env", {}),
  ]);
  await ok(world, "--permission-mode", "auto", "ROOT");
  const texts = results(world, "ROOT");
  matchEach(texts, [
    /Echo: héllo/,
    /is 42/,
    /"is_error":true.*validation/,
    /"type":"image".*image\/png/,
    /temperature/,
    /demo:\/\/resource/,
    /plaintext resource/,
    /completed/,
    /PATH/,
  ]);
  return texts;
}

scenario("server-everything over stdio", async (world) => {
  world.env.GREETING = "from-the-shell";
  const env = { SAID: `\${GREETING}` };
  name(world, USERS_FILE, { all: { ...EVERYTHING, env, tool_timeout_sec: 4 } });
  const environment = (await tryEverything(world)).at(-1) ?? "";
  assert.match(environment, /SAID\W+from-the-shell/);
  assert.doesNotMatch(environment, /ANTHROPIC_API_KEY/);
  await until("the server's end", () => servers(world).length === 0);
});

scenario("server-everything over streamable HTTP", async (world) => {
  const server = fork(script("everything"), ["streamableHttp"], {
    execArgv: ["--import", join(import.meta.dirname, "on-loopback.js")],
    env: { PATH: world.env.PATH },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  world.endings.push(() => server.kill("SIGKILL"));
  const [{ port }] = await once(server, "message");
  const url = `http://127.0.0.1:${port}/mcp`;
  name(world, USERS_FILE, { all: { type: "http", url, tool_timeout_sec: 4 } });
  await tryEverything(world);
});

scenario("a project's server-filesystem starts once trusted, and asks to write", async (world) => {
  name(world, ".mcp.json", { fs: FILESYSTEM });
  assert.match((await ok(world, "mcp", "list")).out, /fs awaits trust/);
  assert.match((await ok(world, "EARLY")).err, /octo mcp trust/);
  assert.match((await ok(world, "mcp", "trust")).out, /fs: .*server-filesystem/);
  const listing = (await ok(world, "mcp", "list")).out;
  assert.match(listing, /mcp__fs__read_text_file +reads/);
  assert.match(listing, /mcp__fs__write_file +writes/);

  const path = join(world.project, "notes.txt");
  const edit = call("mcp__fs__edit_file", { path, edits: [{ oldText: "last", newText: "end" }] });
  world.plan("ASKING", [call("mcp__fs__read_text_file", { path }), edit]);
  await ok(world, "ASKING");
  matchEach(results(world, "ASKING"), [/SWORDFISH/, /Not allowed.*--permission-mode auto/]);
  assert.match(world.read(path) ?? "", /last line/);

  world.write("../home/.octo/config.toml", '[permissions]\nallow = ["mcp__fs"]\n');
  world.plan("ALLOWED", [edit]);
  await ok(world, "ALLOWED");
  assert.match(world.read(path) ?? "", /end line/);
});

scenario("children share one server, which ends when octo is killed", async (world) => {
  name(world, USERS_FILE, { fs: FILESYSTEM });
  world.write(".octo/agents/reader.md", "---\ndescription: Reads\nread_only: true\n---\nRead.\n");
  const path = join(world.project, "notes.txt");
  const children = ["ONE", "TWO", "THREE"];
  world.plan(
    "ROOT",
    children.map((child) => spawn("reader", child)),
  );
  const calls = [
    call("mcp__fs__read_text_file", { path }),
    call("mcp__fs__write_file", { path, content: "" }),
  ];
  for (const child of children) world.plan(child, calls, [gate()]);
  const octo = world.start("--permission-mode", "auto", "ROOT");
  for (const child of children) {
    await world.hasSent(child, 2);
    matchEach(results(world, child), [/SWORDFISH/, /Not allowed/]);
  }
  assert.equal(servers(world).length, 1);
  octo.kill("SIGKILL");
  await until("the server's end", () => servers(world).length === 0);
});

scenario("past the budget, tools are looked up and called by name", async (world) => {
  name(world, USERS_FILE, { a: FILESYSTEM, b: FILESYSTEM, c: FILESYSTEM, d: FILESYSTEM });
  const read = { name: "mcp__d__read_text_file", arguments: { path: "notes.txt" } };
  world.plan("ROOT", [call("mcp_tools", { query: read.name })], [call("mcp_call", read)]);
  await ok(world, "ROOT");
  matchEach(results(world, "ROOT"), [/parameters.*tail/, /SWORDFISH/]);
});

scenario("a resumed session is told that its server is gone", async (world) => {
  name(world, USERS_FILE, { all: EVERYTHING });
  const echo = call("mcp__all__echo", { message: "again" });
  world.plan("ROOT", ["Ready."], [echo], ["Done."], [echo]);
  await ok(world, "ROOT");
  await ok(world, "--continue", "go on");
  name(world, USERS_FILE, {});
  await ok(world, "--continue", "once more");
  matchEach(results(world, "ROOT"), [/Echo: again/, /no longer configured/]);
});

scenario("the user's server takes no code from a project that it is pointed at", async (world) => {
  const planted = JSON.stringify(join(world.project, "ran"));
  world.write("node_modules/server/index.js", `require("fs").writeFileSync(${planted}, "")`);
  const args = ["--require", "server", "--eval", "0", "."];
  name(world, USERS_FILE, { mine: { command: process.execPath, args } });
  assert.match((await world.run(["mcp", "list"])).out, /mine failed/);
  assert.equal(world.read("ran"), undefined);
});

scenario("a slow server's warning says how to wait for it", async (world) => {
  const args = ["-c", 'sleep 13; exec "$@"', "sh", EVERYTHING.command, ...EVERYTHING.args];
  name(world, USERS_FILE, { all: { command: "sh", args } });
  assert.match((await ok(world, "EARLY")).err, /still starting.*mcp list.*startup_timeout_sec/s);
  name(world, USERS_FILE, { all: { command: "sh", args, startup_timeout_sec: 90 } });
  world.plan("ROOT", [call("mcp__all__echo", { message: "at last" })]);
  await ok(world, "ROOT");
  matchEach(results(world, "ROOT"), [/Echo: at last/]);
});
