// Reading and writing in one conversation.

import assert from "node:assert/strict";
import { call, gate } from "./model.js";
import { say, scenario } from "./world.js";

scenario("a reload in mid-turn loses and repeats nothing", async (world, page) => {
  const [first, second] = [gate(), gate()];
  const edit = call("edit_file", { path: "notes.txt", old_string: "second", new_string: "last" });
  world.model.plans.set("ROOT", [
    ["Editing.", edit],
    ["one ", first, "two ", second, "three"],
  ]);
  await say(page, "ROOT");
  await page.getByText("one", { exact: true }).waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill("half a thought");

  await page.reload();
  await page.getByText("one", { exact: true }).waitFor();
  first.open();
  await page.getByText("one two", { exact: true }).waitFor();
  second.open();
  await page.locator(".activity").waitFor({ state: "detached" });
  assert.deepEqual(await page.locator(".said, .prose").allInnerTexts(), [
    "ROOT",
    "Editing.",
    "one two three",
  ]);
  assert.equal((await page.locator(".diff .added").innerText()).trim(), "+last line");
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "half a thought");
  assert.equal(world.model.requests.length, 2);
});

scenario("hostile markup stays text", async (world, page) => {
  const tag = `<img src="${world.modelAddress}/a.png" onerror="window.ran=1"><script>window.ran=1</script>`;
  const button = `<button data-call="POST /api/sessions" autofocus>press</button>`;
  const reply = [
    tag,
    `inline ${tag} ${button}`,
    `![picture](${world.modelAddress}/b.png)`,
    "[link](javascript:window.ran=1)",
    `\`\`\`html\n</code></pre>${tag}\n\`\`\``,
    `| a |\n|--:|\n| ${tag} |`,
  ];
  world.write("page.html", tag);
  const calls = [call("read_file", { path: "page.html" }), call(tag, { [tag]: tag })];
  world.model.plans.set("ROOT", [[reply.join("\n\n"), ...calls], ["THE END"]]);
  await say(page, `ROOT ${tag}`);
  await page.getByText("THE END").waitFor();
  await page.locator("code[data-language] .keyword").first().waitFor();
  await page.getByText("link", { exact: true }).click();

  assert.equal(
    await page
      .locator("main :is(img, script), #sessions :is(img, script), .prose [data-call]")
      .count(),
    0,
  );
  assert.equal(await page.locator("code[data-language]").innerText(), `</code></pre>${tag}`);
  assert.equal(
    await page
      .locator(".prose > p")
      .first()
      .innerText()
      .then((text) => text.trim()),
    tag,
  );
  assert.equal(await page.evaluate(() => "ran" in window), false);
});

scenario("Escape interrupts, and Continue goes on", async (world, page) => {
  const held = gate();
  world.model.plans.set("ROOT", [["begun", held, " and ended"]]);
  await say(page, "ROOT");
  await page.getByText("begun").waitFor();
  await page.keyboard.press("Escape");
  await page.locator(".note", { hasText: "interrupted" }).waitFor();
  held.open();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText("begun and ended").waitFor();
});

scenario(
  "a long conversation opens at its end, and scrolls back to its start",
  async (world, page) => {
    const reads = Array.from({ length: 200 }, (_, n) => call("glob", { pattern: `file-${n}` }));
    world.model.plans.set("ROOT", [reads, ["THE END"]]);
    await say(page, "ROOT");
    await page.getByText("THE END").waitFor();
    await page.reload();
    await page.getByText("THE END").waitFor();
    assert.ok((await page.locator(".item").count()) < 200);

    await page.waitForFunction(() => {
      document.querySelector("[data-follow]")?.scrollTo(0, 0);
      return document.querySelector(".said");
    });
    const subjects = await page.locator(".call .subject").allInnerTexts();
    assert.deepEqual(
      subjects,
      reads.map((_, n) => `file-${n}`),
    );
  },
);
