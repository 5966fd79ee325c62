// Branching, finding and sharing sessions.

import assert from "node:assert/strict";
import { once } from "node:events";
import { gate, Model } from "./model.js";
import { say, scenario } from "./world.js";

scenario("a branch goes its own way, and outlives its source", async (world, page) => {
  world.model.otherwise = (messages) => [
    `ANSWER-${world.model.requests.length} of ${messages.length}`,
  ];
  await say(page, "FIRST");
  await page.getByText("ANSWER-1").waitFor();
  await say(page, "SECOND");
  await page.getByText("ANSWER-2").waitFor();
  const source = page.url();

  await page.locator(".user", { hasText: "SECOND" }).getByRole("button").click();
  const dialog = page.getByRole("dialog");
  assert.match(await dialog.innerText(), /not the files/);
  assert.equal(await dialog.getByRole("textbox").inputValue(), "SECOND");
  await dialog.getByRole("textbox").fill("OTHER");
  await dialog.getByRole("button", { name: "Branch and send" }).click();
  await page.getByText("ANSWER-3").waitFor();
  const branch = page.url();
  assert.deepEqual(await page.locator(".said").allInnerTexts(), ["FIRST", "OTHER"]);
  assert.doesNotMatch(world.model.requests[2] ?? "", /SECOND/);

  await page.getByRole("link", { name: "Branches" }).click();
  assert.equal(await page.locator(".tree .tree h3").innerText(), "OTHER");
  await page.getByRole("link", { name: "Side by side" }).click();
  await page.locator(".pane").first().locator(".parting + .user", { hasText: "OTHER" }).waitFor();
  await page.locator(".pane").last().locator(".parting + .user", { hasText: "SECOND" }).waitFor();

  await page.goto(source);
  await page.getByRole("button", { name: "Session menu" }).click();
  await page.getByRole("button", { name: "Delete" }).click();
  await dialog.getByRole("button", { name: "Delete" }).click();
  await page.getByRole("heading", { name: "New session" }).waitFor();
  await page.goto(branch);
  await page.getByText("source deleted").waitFor();
  await page.locator(".reply", { hasText: "ANSWER-1" }).getByRole("button").click();
  await dialog.getByRole("button", { name: "Branch" }).click();
  await page.getByText("ANSWER-3").waitFor({ state: "detached" });
  await say(page, "THIRD");
  await page.getByText("ANSWER-4 of 3").waitFor();
});

scenario("a terminal's session is found, watched, renamed and taken over", async (world, page) => {
  const held = gate();
  world.model.plans.set("TERMINAL", [[held, "ITS ANSWER"], ["TAKEN OVER"]]);
  await world.api("sessions", { text: "UNRELATED" });
  const exited = once(world.octo("IN THE TERMINAL"), "exit");
  await page.getByRole("searchbox").fill("terminal");
  await page.locator(".session", { hasText: "IN THE TERMINAL" }).click();
  await page.getByText("Another octo has this session").waitFor();
  assert.equal(await page.locator(".session").count(), 1);
  assert.ok(await page.locator(".composer").isHidden());
  held.open();
  await page.getByText("ITS ANSWER").waitFor();
  assert.deepEqual(await exited, [0, null]);

  await say(page, "GO ON");
  await page.getByText("TAKEN OVER").waitFor();
  await page.getByRole("button", { name: "Session menu" }).click();
  await page.getByRole("button", { name: "Rename" }).click();
  await page.getByRole("textbox", { name: "Title" }).fill("A NEW NAME");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "A NEW NAME" }).waitFor();
});

scenario("a session keeps the address that it was begun at", async (world) => {
  const local = new Model();
  try {
    await once(
      world.octo("--provider=anthropic", "--base-url", await local.listen(), "PRIVATE"),
      "exit",
    );
    const [{ id }] = await world.api("sessions");
    await world.api(`sessions/${id}/messages`, { text: "MORE" });
    while ((await world.api(`sessions/${id}`)).busy);
    assert.deepEqual([local.requests.length, world.model.requests.length], [2, 0]);
  } finally {
    local.close();
  }
});

scenario("after a crash the session is interrupted, and can go on", async (world, page) => {
  const held = gate();
  world.model.plans.set("ROOT", [["begun", held, " and ended"]]);
  await say(page, "ROOT");
  await page.getByText("begun").waitFor();
  await world.kill("SIGKILL");
  await page.getByText("octo does not answer").waitFor();
  await world.serve();
  await page.getByText("not signed in").waitFor();

  await page.goto(world.address.href);
  await page.locator(".session", { has: page.getByRole("img", { name: "interrupted" }) }).click();
  held.open();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText("begun and ended").waitFor();
});

scenario(
  "the token leaves the address bar, and scripts can't read the cookie",
  async (world, page) => {
    assert.equal(page.url(), `${world.address.origin}/`);
    const [cookie] = await page.context().cookies();
    assert.deepEqual([cookie?.httpOnly, cookie?.sameSite], [true, "Strict"]);
  },
);

scenario("on a phone every view fits, and the list is a drawer", async (world) => {
  world.model.otherwise = () => [`${"long".repeat(80)}\n\n\`\`\`\n${"wide ".repeat(80)}\n\`\`\``];
  const { id } = await world.api("sessions", { text: "ON THE PHONE ".repeat(20) });
  const page = await world.page({
    viewport: { width: 360, height: 700 },
    isMobile: true,
    hasTouch: true,
  });
  await page.getByRole("button", { name: "Sessions" }).tap();
  await page.locator(".session").tap();
  await page.locator(".code").waitFor();
  for (const tab of ["", "/agents", "/timeline", "/branches", "/types"]) {
    await world.visit(page, `/s/${id}${tab}`);
    await page.locator("h1").waitFor();
    const spills = await page
      .locator("main, .scroll")
      .evaluateAll((boxes) => boxes.some((box) => box.scrollWidth > 360));
    assert.ok(!spills, tab);
  }
});
