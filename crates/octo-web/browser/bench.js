// Measures the page, as docs/web-ui.md describes. Point OCTO_BIN at a release build.

import { readFileSync } from "node:fs";
import { call, gate, pause, spawn } from "./model.js";
import { World } from "./world.js";

const RUNS = 9;
const STREAM_MS = 10_000;
const MESSAGES = Number(process.argv[2] ?? 5000);
const PROSE = "The **total** is summed in `cart.rs`, and then the coupon is taken off. ".repeat(4);
const ANSWER = `${PROSE}\n\n- one finding\n- another\n\n\`\`\`rust\n${"let due = apply(sum, &coupon);\n".repeat(8)}\`\`\``;

/** @param {string} name @param {number[]} samples */
function report(name, samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (/** @type {number} */ share) =>
    sorted[Math.floor((sorted.length - 1) * share)]?.toFixed(0);
  console.log(
    `${name}: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms, worst ${at(1)} ms (${samples.length})`,
  );
}

/** @param {World} world @param {string} id */
async function rest(world, id) {
  while ((await world.api(`sessions?q=${id}`))[0].busy) await pause(2)();
}

/** Turns of ten messages: the user's, a remark, seven calls and an answer. @param {World} world */
async function longSession(world) {
  const reads = Array(7)
    .fill(0)
    .map((_, offset) => call("read_file", { path: "notes.txt", offset: offset + 1 }));
  world.write("notes.txt", "a line of a file of usual width\n".repeat(20));
  world.model.otherwise = (messages) =>
    JSON.stringify(messages.at(-1)).includes("tool_result") ? [ANSWER] : ["Looking.", ...reads];
  const { id } = await world.api("sessions", {});
  for (let turn = 0; turn < MESSAGES / 10; turn++) {
    await world.api(`sessions/${id}/messages`, { text: `Question ${turn}` });
    await rest(world, id);
  }
  return id;
}

/** @param {World} world @param {string} id */
async function opening(world, id) {
  /** @type {[number[], number[], number[]]} */
  const [painted, usable, branched] = [[], [], []];
  const { messages } = await world.api(`sessions/${id}`);
  for (let run = 0; run < RUNS; run++) {
    const page = await world.page();
    await page.addInitScript(() => {
      const seen = new MutationObserver(() => {
        if (!document.querySelector(".reply")) return;
        seen.disconnect();
        requestAnimationFrame(() => setTimeout(() => performance.mark("usable")));
      });
      seen.observe(document, { childList: true, subtree: true });
    });
    await pause(500)();
    await world.visit(page, `/s/${id}`);
    await pause(1500)();
    const time = (/** @type {string} */ name) =>
      page.evaluate((name) => performance.getEntriesByName(name)[0]?.startTime ?? Number.NaN, name);
    painted.push(await time("first-contentful-paint"));
    usable.push(await time("usable"));
    await page.context().close();
    const began = performance.now();
    await world.api(`sessions/${id}/branch`, { message_id: messages.at(-1).id });
    branched.push(performance.now() - began);
  }
  report("first paint", painted);
  report(`${messages.length} messages usable`, usable);
  report("branch at the last of them", branched);
}

/** Each child streams 50 pieces of text a second. @param {World} world */
async function streaming(world) {
  const go = gate();
  const words = `${ANSWER}\n\n`
    .repeat(20)
    .split(/(?<= )/)
    .slice(0, 1600);
  world.model.plans.set("FAN-OUT", [
    Array.from({ length: 16 }, (_, n) => spawn("explore", `CHILD ${n}`)),
    ["Done."],
  ]);
  world.model.plans.set("CHILD", [[go, ...words.flatMap((word) => [word, pause(20)]), gate()]]);
  const { id } = await world.api("sessions", { text: "FAN-OUT" });
  const page = await world.page();
  go.open();
  for (const view of ["/agents/agent_1", "/timeline"]) {
    await world.visit(page, `/s/${id}${view}`);
    await page.locator("[data-agent=agent_16]").waitFor();
    const gaps = await page.evaluate(async (ms) => {
      const frame = () => new Promise(requestAnimationFrame);
      const times = [await frame()];
      while ((times.at(-1) ?? 0) - (times[0] ?? 0) < ms) times.push(await frame());
      return times.slice(1).map((time, n) => time - (times[n] ?? 0));
    }, STREAM_MS);
    report(`time between frames at ${view}, 16 children streaming`, gaps);
  }
}

const world = await World.start();
try {
  world.model.countsTokens = false;
  await streaming(world);
  const status = readFileSync(`/proc/${world.processes[0]?.pid}/status`, "utf8");
  console.log(`the server's peak memory so far: ${status.match(/VmHWM:\s*(.*)/)?.[1]}`);
  await Promise.all(world.browser.contexts().map((context) => context.close()));
  await opening(world, await longSession(world));
} finally {
  await world.end();
}
