// Worktrees, undo, workflows, and handing a session over.

import assert from "node:assert/strict";
import { once } from "node:events";
import { call, gate, pause, spawn } from "./model.js";
import { say, scenario } from "./world.js";

/** Picks from the session's menu. @param {import("playwright-core").Page} page @param {string} name */
async function choose(page, name) {
  await page.getByRole("button", { name: "Session menu" }).click();
  await page.getByRole("button", { name }).click();
}

scenario("worktrees are reviewed, applied, discarded, undone and redone", async (world, page) => {
  const tasks = ["TASK-A", "TASK-B"];
  const { plans } = world.model;
  plans.set("ROOT", [tasks.map((it) => spawn("general", it, { isolation: "worktree" })), ["OVER"]]);
  for (const task of tasks)
    plans.set(task, [[call("write_file", { path: "new.txt", content: `<img src=x> ${task}\n` })]]);
  await say(page, "ROOT");
  await page.getByText("OVER", { exact: true }).waitFor();
  const dialog = page.getByRole("dialog");
  const press = (/** @type {string} */ name) => dialog.getByRole("button", { name }).click();

  await page.getByRole("button", { name: "Review the changes of agent_1" }).click();
  assert.match(await dialog.innerText(), /new\.txt.*new file.*\+<img src=x> TASK-A/s);
  await page.keyboard.press("Enter");
  assert.ok(!world.has("new.txt"));
  await press("Apply");
  await page.locator("[data-agent=agent_1]").getByText("applied", { exact: true }).waitFor();
  assert.ok(world.has("new.txt"));

  await page.getByRole("button", { name: "Review the changes of agent_2" }).click();
  await press("Apply");
  await dialog.getByText(/conflict.*new\.txt/).waitFor();
  await press("Discard");
  await dialog.getByText("can't be undone").waitFor();
  await press("Discard");
  await page.getByText("Changes not applied").waitFor({ state: "hidden" });

  await choose(page, "Undo file changes");
  await press("Undo");
  await dialog.locator("section", { hasText: /Removed.*new\.txt/ }).waitFor();
  assert.ok(!world.has("new.txt"));
  await press("Redo");
  await dialog.getByText("Changes brought back").waitFor();
  assert.ok(world.has("new.txt"));
});

scenario("a workflow shows its agents by phase, and is stopped", async (world, page) => {
  const script = `phase("Plan"); phase("Read"); await agent("TASK-A", {description: "Reader"});
    phase("<b>Check"); await agent("TASK-B", {description: "Checker"});`;
  world.model.plans.set("ROOT", [[call("workflow", { script, name: "audit" })], ["OVER"]]);
  world.model.plans.set("TASK-B", [["checking", gate()]]);
  await say(page, "ROOT");
  await page.locator(".served", { hasText: "Checker" }).getByText("writing").waitFor();
  await page.getByText("waiting for 1 workflow").waitFor();
  const order = /audit.*Plan.*Read.*1 completed.*Reader.*<b>Check.*1 running.*Checker/s;
  assert.match((await page.locator("[data-region=working]").textContent()) ?? "", order);
  assert.ok(await page.locator(".served", { hasText: "Reader" }).isHidden());
  assert.equal(await page.locator(".stage[aria-current] b").innerText(), "<b>Check");

  await page.getByRole("link", { name: "Timeline" }).click();
  await page.locator(".lane.run").waitFor();
  assert.match((await page.locator("[data-region=lanes]").textContent()) ?? "", order);
  await page.locator(".lane.run").click();
  await page.getByText("is a workflow").waitFor();
  assert.ok(await page.locator(".composer").isHidden());
  await page.locator(".child").getByRole("button", { name: "Stop agent_1" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Stop" }).click();
  await page.locator("[data-region=finished] .run", { hasText: "killed" }).waitFor();
  await page.keyboard.press("Escape");
  await page.getByText("OVER", { exact: true }).waitFor();
  await page.locator(".activity").waitFor({ state: "detached" });
  assert.equal(await page.getByRole("button", { name: "Continue" }).count(), 0);
});

scenario("a session keeps its temporary files, until it is handed over", async (world, page) => {
  const shell = (/** @type {string} */ command) => [call("terminal", { command })];
  const rounds = [shell("expr 40000 + 2 > $TMPDIR/n"), ["ONE"], shell("cat $TMPDIR/n"), ["TWO"]];
  world.model.plans.set("ROOT", [...rounds, ["THREE"]]);
  await say(page, "ROOT");
  await page.getByText("ONE", { exact: true }).waitFor();
  await pause(4500)();
  await say(page, "MORE");
  await page.getByText("TWO", { exact: true }).waitFor();
  assert.match(world.model.requests.at(-1) ?? "", /40002/);

  await page.locator(".activity").waitFor({ state: "detached" });
  await choose(page, "Hand over to a terminal");
  const dialog = page.getByRole("dialog");
  const [, ...words] = (await dialog.locator("pre").innerText()).split(" ");
  await dialog.getByRole("button", { name: "Hand over" }).click();
  await dialog.waitFor({ state: "hidden" });
  assert.deepEqual(await once(world.octo(...words, "GO ON"), "exit"), [0, null]);
  await page.getByText("THREE").waitFor();
});

scenario(
  "a workflow run in a terminal is watched, and can't be stopped here",
  async (world, page) => {
    const held = gate();
    world.model.plans.set("TASK-A", [[held, "REPORT"]]);
    world.write(".octo/workflows/audit.js", `phase("Read"); return await agent("TASK-A");`);
    const exited = once(world.octo("workflow", "run", "audit"), "exit");
    await page.locator(".session").click();
    await page.locator(".stage", { hasText: "1 running" }).waitFor();
    assert.ok(await page.getByRole("button", { name: "Stop agent_1" }).isHidden());
    held.open();
    assert.deepEqual(await exited, [0, null]);
    await page.locator("[data-region=finished] .run", { hasText: "completed" }).waitFor();
    await page.locator(".column").getByRole("link", { name: "audit" }).click();
    await page.locator(".reply", { hasText: "REPORT" }).waitFor();
  },
);

scenario(
  "work that changed after its review is neither applied nor discarded",
  async (world, page) => {
    const write = (/** @type {string} */ path) => [call("write_file", { path, content: "x" })];
    const { plans } = world.model;
    plans.set("ROOT", [
      [spawn("general", "TASK-A", { isolation: "worktree" })],
      ["OVER"],
      ["AGAIN"],
    ]);
    plans.set("TASK-A", [write("seen.txt"), ["done"], write("unseen.txt"), ["done"]]);
    await say(page, "ROOT");
    await page.getByText("OVER", { exact: true }).waitFor();
    const dialog = page.getByRole("dialog");
    const press = (/** @type {string} */ name) => dialog.getByRole("button", { name }).click();
    const review = page.getByRole("button", { name: "Review the changes of agent_1" });

    await review.click();
    await dialog.getByText("seen.txt").waitFor();
    const [{ id }] = await world.api("sessions");
    await world.api(`sessions/${id}/agents/agent_1/messages`, { text: "MORE" });
    await page.getByText("AGAIN", { exact: true }).waitFor();
    await press("Apply");
    await dialog.getByText("changed since it was shown").waitFor();
    await press("Discard");
    await dialog.getByText("can't be undone").waitFor();
    await press("Discard");
    await dialog.getByText("changed since it was shown").waitFor();
    assert.ok(!world.has("seen.txt"));

    await press("Cancel");
    await review.click();
    await press("Apply");
    await dialog.waitFor({ state: "hidden" });
    assert.ok(world.has("seen.txt") && world.has("unseen.txt"));
  },
);

scenario("a failed workflow is run again, without its finished agents", async (world, page) => {
  const script = `await agent("TASK-A"); return await agent("TASK-B", {type: "late"});`;
  world.model.plans.set("ROOT", [[call("workflow", { script, name: "audit" })], ["OVER"]]);
  world.model.plans.set("TASK-B", [["REPORT"]]);
  await say(page, "ROOT");
  await page.locator(".run", { hasText: "failed" }).getByRole("link", { name: "audit" }).click();
  world.write(".octo/agents/late.md", "---\ndescription: Comes late\n---\nBe brief.\n");
  await page.getByRole("button", { name: "Run again" }).click();
  await page.locator(".reply", { hasText: "REPORT" }).waitFor();
  await page.getByRole("button", { name: "Run again" }).waitFor({ state: "detached" });
  assert.equal(await page.locator(".served").count(), 2);
});
