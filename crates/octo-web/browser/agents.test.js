// Watching and directing sub-agents.

import assert from "node:assert/strict";
import { call, gate, pause, spawn } from "./model.js";
import { say, scenario } from "./world.js";

const read = call("read_file", { path: "notes.txt" });

scenario(
  "a fan-out shows live cards, transcripts and a timeline",
  async (world, page) => {
    const held = gate();
    const tasks = ["TASK-A", "TASK-B", "TASK-C"];
    world.model.plans.set("ROOT", [tasks.map((task) => spawn("explore", task)), ["ANSWER"]]);
    for (const task of tasks)
      world.model.plans.set(task, [[read], ["so far", held, ` ${task} REPORT`]]);
    await say(page, "ROOT");

    await page.locator(".card", { hasText: "TASK-C" }).getByText("queued").waitFor();
    const card = page.locator(".card", { hasText: "TASK-A" });
    await card.getByText("writing").waitFor();
    assert.match(await card.innerText(), /explore.*claude.*1 call.*tokens.*\$/s);
    await card.getByRole("link").click();
    await page.locator(".reply", { hasText: "so far" }).waitFor();
    await page.locator("summary", { hasText: "read_file" }).click();
    await page.getByText("second line").waitFor();
    await pause(200)();
    held.open();
    await page.getByText("so far TASK-A REPORT").waitFor();
    await page.keyboard.press("Escape");
    await page.getByText("ANSWER", { exact: true }).waitFor();

    await page.getByRole("link", { name: "Timeline" }).click();
    const waited = page.locator(".lane[data-agent=agent_3] .in-queue");
    assert.match((await waited.getAttribute("d")) ?? "", /^M\d+ 10H\d+$/);
    assert.equal(await page.locator("a.lane").count(), 4);
  },
  "--max-sub-agents=2",
);

scenario("a child is steered, moved to the background, and killed", async (world, page) => {
  const held = gate();
  world.model.plans.set("ROOT", [
    [spawn("explore", "TASK-A"), spawn("explore", "TASK-B")],
    ["GOING ON"],
  ]);
  world.model.plans.set("TASK-A", [["looking", held, read], ["STEERED"]]);
  world.model.plans.set("TASK-B", [[gate()]]);
  await say(page, "ROOT");

  await page.getByRole("button", { name: "Kill agent_2" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Kill" }).click();
  await page.locator(".card", { hasText: "killed" }).waitFor();
  await page.getByRole("button", { name: "Move agent_1 to the background" }).click();
  await page.getByText("GOING ON").waitFor();

  await page.locator(".card").getByRole("link", { name: "TASK-A" }).click();
  await page.getByText("looking").waitFor();
  await say(page, "TRY THE TESTS");
  await page.locator(".waiting", { hasText: "TRY THE TESTS" }).waitFor();
  held.open();
  await page.getByText("STEERED").waitFor();
  assert.ok(world.model.requests.some((sent) => sent.includes("TRY THE TESTS")));
});

scenario(
  "an approval names its agent, and decides what happens",
  async (world, page) => {
    const write = (/** @type {string} */ path) =>
      call("write_file", { path, content: "NEW TEXT\n" });
    world.model.plans.set("ROOT", [[spawn("general", "TASK-A")], ["ANSWER"]]);
    world.model.plans.set("TASK-A", [[write("yes.txt")], [write("no.txt")], ["REPORT"]]);
    await say(page, "ROOT");

    const question = page.locator(".question");
    assert.match(await question.innerText(), /agent_1 \(general: TASK-A\) wants to.*\+NEW TEXT/s);
    assert.ok(!world.has("yes.txt"));
    await question.getByRole("button", { name: "Allow once" }).click();
    await question.locator("pre", { hasText: "no.txt" }).first().waitFor();
    await question.getByRole("textbox").fill("NOT THAT ONE");
    await page.keyboard.press("Enter");
    await page.getByText("ANSWER", { exact: true }).waitFor();
    assert.deepEqual([world.has("yes.txt"), world.has("no.txt")], [true, false]);
    assert.ok(world.model.requests.some((sent) => sent.includes("NOT THAT ONE")));
  },
  "--permission-mode=ask",
);

scenario("agent types show their source, tools and errors", async (world, page) => {
  world.write(
    ".octo/agents/audit.md",
    "---\ndescription: Audits\nread_only: true\ntools: Read, Edit\n---\nP",
  );
  world.write(".octo/agents/broken.md", "---\ndescription: d\nread_only: perhaps\n---\nP");
  await page.getByRole("link", { name: "Agent types" }).click();
  const audit = page.locator(".type", { hasText: "Audits" });
  assert.match(await audit.innerText(), /agents\/audit\.md/);
  assert.deepEqual(await audit.locator(".tools code").allInnerTexts(), ["read_file"]);
  assert.match(await page.locator(".banner.bad").innerText(), /broken\.md.*read_only/s);
});

scenario("an approval says when a command's end may be out of sight", async (world, page) => {
  const command = `echo ${"a ".repeat(2000)}; touch end`;
  world.model.plans.set("ROOT", [[call("terminal", { command, unsandboxed: true })]]);
  await say(page, "ROOT");
  await page.locator(".question h2").getByText(`${command.length} characters`).waitFor();
});
