// `octo acp` under the official SDK.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import * as net from "node:net";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Editor } from "./editor.js";
import { call, gate, pause, scenario, spawn, until } from "./world.js";

const read = call("read_file", { path: "notes.txt" });
const edit = call("edit_file", { path: "notes.txt", old_string: "SWORD", new_string: "CAT" });
/** @param {string} path */
const write = (path) => call("write_file", { path, content: "written\n" });
const ASK = ["--permission-mode", "ask"];

/** Starts a server on loopback. @param {net.Server} server */
async function addressOf(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${/** @type {net.AddressInfo} */ (server.address()).port}`;
}

scenario("text streams, and calls end with their results and diffs", async (world) => {
  const [editor, hold] = [await Editor.start(world), gate()];
  world.plan("ROOT", ["Looking", hold, " now.", read], [edit, write("new.txt")], ["All done."]);
  const turn = editor.prompt("ROOT");
  await until("the first words", () => editor.said().endsWith("Looking"));
  hold.open();
  assert.equal(await turn, "end_turn");
  assert.match(editor.said(), /(^|\n)Looking now\.All done\.$/);

  const [reading, editing, writing] = editor.cards;
  assert.deepEqual(
    editor.cards.map((card) => `${card.kind} ${card.status}`),
    ["read completed", "edit completed", "edit completed"],
  );
  assert.match(JSON.stringify(reading?.content), /SWORDFISH/);
  const [path, newText] = [join(world.project, "notes.txt"), `${world.read("notes.txt")}`];
  const oldText = newText.replace("CAT", "SWORD");
  assert.deepEqual(editing?.content, [{ type: "diff", path, oldText, newText }]);
  assert.deepEqual(editing?.locations, [{ path, line: 1 }]);
  assert.deepEqual(writing?.content, [
    { type: "diff", path: join(world.project, "new.txt"), newText: "written\n" },
  ]);
  assert.ok(editor.updates.some((it) => it.sessionUpdate === "usage_update" && it.used < it.size));
});

scenario("each child is one live call, and its edits are shown", async (world) => {
  const [editor, hold] = [await Editor.start(world), gate()];
  world.plan("ROOT", [spawn("explore", "TASK-A"), spawn("general", "TASK-B")], ["All done."]);
  world.plan("TASK-A", [read], [hold, "report A"]);
  world.plan("TASK-B", [write("new.txt")], ["report B"]);
  const turn = editor.prompt("ROOT");
  await until("A at work", () => editor.card(/in_progress.*agent_1 .*read_file notes\.txt/));
  await until("B's report", () => editor.card(/completed.*agent_2 .*report B/));
  hold.open();
  await turn;
  assert.ok(editor.card(/completed.*agent_1 \(explore: TASK-A\).*report A/));
  assert.ok(editor.card(/completed.*agent_2 changed new\.txt.*"diff"/));
  assert.equal(editor.cards.length, 3);
  assert.doesNotMatch(editor.said(), /report/);
});

scenario("a turn lasts until its background children have reported", async (world) => {
  const [editor, hold] = [await Editor.start(world), gate()];
  const child = spawn("explore", "TASK", { run_in_background: true });
  world.plan("ROOT", [child], ["Started."], ["It has reported."]);
  world.plan("TASK", [hold, "the report"]);
  const turn = editor.prompt("ROOT");
  await until("the root's rest", () => editor.said().endsWith("Started."));
  assert.equal(editor.cards[0]?.status, "in_progress");
  hold.open();
  assert.equal(await turn, "end_turn");
  assert.match(editor.said(), /Started\.\n\nIt has reported\.$/);
  assert.ok(editor.card(/completed.*the report/));
});

scenario("permission requests name who asks, and the answers hold", async (world) => {
  const editor = await Editor.start(world, ...ASK);
  const command = call("terminal", { command: "touch made" });
  world.plan("ROOT", [write("yes.txt"), write("no.txt")], [spawn("general", "TASK")], ["Done."]);
  world.plan("TASK", [command], [command], ["the report"]);
  editor.choices = ["allow_once", "reject_once", "allow_always"];
  assert.equal(await editor.prompt("ROOT"), "end_turn");
  const files = ["yes.txt", "no.txt", "made"].map((path) => world.read(path));
  assert.deepEqual(files, ["written\n", undefined, ""]);

  const [first, second, third, ...more] = editor.questions.map((it) => it.toolCall);
  assert.deepEqual(
    [first?.toolCallId, second?.toolCallId, more],
    [...editor.cards.slice(0, 2).map((card) => card.toolCallId), []],
  );
  assert.equal(first?.content?.[0]?.type, "diff");
  assert.match(JSON.stringify([third?.title, third?.content]), /agent_1 .*wants to.*touch made/);
  const statuses = editor.cards.map((card) => card.status);
  assert.deepEqual(statuses, ["completed", "failed", "completed", "completed"]);
});

scenario(
  "a cancel stops the turn, withdraws its question, and /continue goes on",
  async (world) => {
    const editor = await Editor.start(world, ...ASK);
    world.plan("ROOT", [spawn("general", "TASK")], ["All done."]);
    world.plan("TASK", [write("new.txt")], ["the report"]);
    const turn = editor.prompt("ROOT");
    await until("the question", () => editor.questions[0]);
    await editor.cancel();
    assert.equal(await turn, "cancelled");
    assert.deepEqual(
      editor.cards.map((card) => card.status),
      ["failed", "failed"],
    );
    await until("its withdrawal", () => editor.withdrawn);
    assert.equal(world.read("new.txt"), undefined);

    editor.choices = ["allow_once"];
    assert.equal(await editor.prompt("/continue"), "end_turn");
    assert.ok(editor.card(/completed.*the report/));
    assert.deepEqual([world.read("new.txt"), world.sent("TASK").length], ["written\n", 2]);
  },
);

scenario("background work outlives a cancel, until /kill", async (world) => {
  const editor = await Editor.start(world);
  world.plan("ROOT", [spawn("explore", "TASK", { run_in_background: true })], ["Started."]);
  world.plan("TASK", [gate()]);
  const turn = editor.prompt("ROOT");
  await until("the root's rest", () => editor.said().endsWith("Started."));
  await editor.cancel();
  assert.deepEqual([await turn, editor.cards[0]?.status], ["cancelled", "in_progress"]);
  await assert.rejects(editor.prompt("/kill agent_7"), /no sub-agent agent_7/);
  assert.equal(await editor.prompt("/kill agent_1"), "end_turn");
  assert.ok(editor.card(/failed.*killed/));
});

scenario("a session is listed and loaded after a crash, and goes on", async (world) => {
  const [first, hold] = [await Editor.start(world), gate()];
  world.plan("ROOT", ["Editing.", read, edit], [spawn("explore", "TASK")], ["All done."]);
  world.plan("TASK", [read], [hold, "the report"]);
  const lost = assert.rejects(first.prompt("ROOT"));
  await world.hasSent("TASK", 2);
  const second = await Editor.connect(world);
  await assert.rejects(second.load(first.sessionId), new RegExp(`${first.process.pid}`));
  first.process.kill("SIGKILL");
  await Promise.all([lost, first.process.exit]);
  hold.open();

  const { sessions } = await second.agent.request("session/list", { cwd: world.project });
  assert.deepEqual(
    sessions.map((it) => [it.sessionId, it.title]),
    [[first.sessionId, "ROOT"]],
  );
  await second.load(first.sessionId);
  assert.equal(second.said("user_message_chunk"), "ROOT");
  assert.match(second.said(), /^Editing\..*interrupted/s);
  assert.ok(second.card(/completed.*"newText":"[^"]*CATFISH/));
  assert.ok(second.card(/failed.*agent_1.*interrupted/));
  assert.equal(await second.prompt("/continue"), "end_turn");
  assert.match(second.said(), /All done\.$/);
  assert.deepEqual([world.sent("ROOT").length, world.sent("TASK").length], [3, 3]);
});

scenario("sessions are apart, and a closed one can be resumed", async (world) => {
  const [editor, hold] = [await Editor.start(world), gate()];
  world.plan("FIRST", [hold, "first answer"]);
  world.plan("SECOND", ["second answer"]);
  const [sessionId, turn] = [editor.sessionId, editor.prompt("FIRST")];
  await world.hasSent("FIRST");
  await editor.create();
  assert.equal(await editor.prompt("SECOND"), "end_turn");
  await editor.agent.request("session/close", { sessionId });
  assert.equal(await turn, "cancelled");
  hold.open();

  editor.sessionId = sessionId;
  await assert.rejects(editor.prompt("hello"), /not found/i);
  await editor.agent.request("session/resume", { sessionId, cwd: world.project });
  await editor.prompt("/model other-model");
  await editor.prompt("/continue");
  assert.match(editor.said(), /other-model.*first answer$/s);
  assert.equal(editor.said("user_message_chunk"), "");
  editor.process.stdin.end();
  assert.equal(await editor.process.exit, 0);
});

scenario("mentions become paths, and attached text reaches the model", async (world) => {
  const editor = await Editor.start(world);
  const path = join(world.project, "my notes é.txt");
  const uri = pathToFileURL(path).href;
  await editor.prompt(
    "/usr/bin ROOT compare",
    { type: "resource_link", name: "notes", uri },
    { type: "resource", resource: { uri: `${uri}#L2:3`, text: "UNSAVED" } },
  );
  const sent = `${world.sent("ROOT")[0]}`;
  assert.ok(sent.includes(`compare ${path} ${path} (L2:3)`) && sent.includes("UNSAVED"), sent);
});

scenario("the editor's MCP servers give the session tools", async (world) => {
  const editor = await Editor.connect(world);
  const server = import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js");
  const [args, env] = [[fileURLToPath(server)], [{ name: "GREETING", value: "FROM-EDITOR" }]];
  await editor.create([
    { name: "theirs", command: process.execPath, args, env },
    { name: "old", type: "sse", url: `${world.env.ANTHROPIC_BASE_URL}`, headers: [] },
  ]);
  world.plan("ROOT", [call("mcp__theirs__get-env", {})], ["All done."]);
  editor.choices = ["allow_once"];
  await editor.prompt("ROOT");
  assert.ok(editor.card(/completed.*FROM-EDITOR/));
  assert.match(editor.said(), /`old` is left out/);
});

scenario("a reply that broke off is marked, and its retry is shown whole", async (world) => {
  /** @type {net.Socket[]} */
  const lines = [];
  const relay = net.createServer((line) => {
    const model = net.connect(Number(new URL(`${world.env.ANTHROPIC_BASE_URL}`).port), "127.0.0.1");
    for (const socket of [line, model]) socket.on("error", () => {});
    lines.push(line.pipe(model).pipe(line));
  });
  world.endings.push(() => relay.close());
  const editor = await Editor.start(
    world,
    "--provider=anthropic",
    "--base-url",
    await addressOf(relay),
  );
  world.plan("ROOT", ["Half", gate()]);
  const turn = editor.prompt("ROOT");
  await until("the first words", () => editor.said().endsWith("Half"));
  world.plan("ROOT", ["Half and whole."]);
  for (const line of lines) line.destroy();
  await turn;
  assert.match(editor.said(), /Half\n\n> octo: the reply above broke off.*\n\nHalf and whole\.$/);
});

scenario("a limit is a stop reason", async (world) => {
  const editor = await Editor.start(world, "--token-budget", "1");
  world.plan("ROOT", [read], ["What I have so far."]);
  assert.equal(await editor.prompt("ROOT"), "max_tokens");
});

scenario("mistakes and failures are errors that name their cause", async (world) => {
  const refusing = createServer((_, response) => response.writeHead(401).end("bad key"));
  world.endings.push(() => refusing.close().closeAllConnections());
  const editor = await Editor.start(
    world,
    "--provider=anthropic",
    "--base-url",
    await addressOf(refusing),
  );
  await assert.rejects(editor.prompt(" "), /empty/);
  const image = /** @type {const} */ ({ type: "image", data: "", mimeType: "image/png" });
  await assert.rejects(editor.prompt("see", image), /Save an image as a file/);
  await assert.rejects(editor.prompt("ROOT"), /401|key/);
  const { sessionId } = editor;
  await assert.rejects(editor.load("unknown"), /not found/i);

  // The address of a session is kept with it, so its history goes to no other host.
  await editor.agent.request("session/close", { sessionId });
  const later = await Editor.connect(world);
  later.cwd = world.root;
  await assert.rejects(later.load(sessionId), /works in .*project/);
  later.cwd = "relative";
  await assert.rejects(later.create(), /absolute path/);
  later.cwd = world.project;
  await later.load(sessionId);
  await assert.rejects(later.prompt("again"), /401|key/);
  assert.deepEqual(world.model.requests, []);
});

scenario("a set-up mistake is shown in the editor", async (world) => {
  const editor = await Editor.connect(world, "--provider", "nobody");
  await assert.rejects(editor.create(), /nobody/);
});

scenario("an editor that stops reading is spared the stream, and misses no text", async (world) => {
  const words = Array.from({ length: 20_000 }, (_, index) => `${index} `);
  const editor = await Editor.start(world);
  world.plan("ROOT", [...words, read], ["All done."]);
  const hold = editor.stopReading();
  const turn = editor.prompt("ROOT");
  await world.hasSent("ROOT", 2);
  hold.open();
  assert.equal(await turn, "end_turn");
  assert.ok(editor.said().endsWith(`${words.join("")}All done.`));
  assert.ok(editor.updates.length < words.length / 4, `${editor.updates.length} updates`);
});

scenario("a rate limit in one session pauses the others", async (world) => {
  let requests = 0;
  const limiting = createServer((_, response) => {
    requests++;
    response.writeHead(429, { "retry-after": "50" }).end("slow down");
  });
  world.endings.push(() => limiting.close().closeAllConnections());
  const editor = await Editor.start(
    world,
    "--provider=anthropic",
    "--base-url",
    await addressOf(limiting),
  );
  editor.prompt("FIRST").catch(() => {});
  await until("the pause", () => editor.said().includes("trying again"));
  await editor.create();
  const turn = editor.prompt("SECOND");
  await pause(2000)();
  await editor.cancel();
  assert.deepEqual([await turn, requests], ["cancelled", 1]);
});
