// Saves every view, light and dark, wide and at phone width: node browser/screenshots.js FOLDER

import { join } from "node:path";
import { call, gate, pause, spawn } from "./model.js";
import { World } from "./world.js";

const CART = `pub fn total(cart: &Cart) -> Cents {
    let sum = cart.lines.iter().map(Line::price).sum();
    let taxed = tax::add(sum, cart.region);
    discount::apply(taxed, &cart.coupon)
}
`;
const FINDINGS = `The coupon is applied **after** tax, so customers pay tax on money they never spent.

| Where | Finding | Orders hit |
|---|---|--:|
| \`src/cart.rs:4\` | Discount follows tax | 1,204 |
| \`src/tax.rs:31\` | Rounds each line, not the sum | 87 |

\`\`\`rust
// Tax belongs on what is really paid.
let due = discount::apply(sum, &cart.coupon);
tax::add(due, cart.region)
\`\`\``;
const FIX = call("edit_file", {
  path: "src/cart.rs",
  old_string: "let taxed = tax::add(sum, cart.region);\n    discount::apply(taxed, &cart.coupon)",
  new_string: "let due = discount::apply(sum, &cart.coupon);\n    tax::add(due, cart.region)",
});
const SURVEYS = [
  "Trace the cart total",
  "Read the tax rules",
  "Find coupon tests",
  "Check the invoices",
];
const CHORES = ["Add regression tests", "Review the fix", "Update the pricing guide"];

/** @param {World} world */
async function stage(world) {
  const { plans } = world.model;
  const [read, grep] = [
    call("read_file", { path: "src/cart.rs" }),
    call("grep", { pattern: "discount::" }),
  ];
  const shell = (/** @type {number} */ seconds) =>
    call("terminal", { command: `sleep ${seconds}` });
  world.write("src/cart.rs", CART);
  world.write("docs/check-links.sh", "sleep 100");
  world.write(
    ".octo/agents/security-audit.md",
    "---\ndescription: Audits a change for injection and leaked secrets\nread_only: true\ntools: Read, Grep, Bash(git diff:*)\nmodel: opus\n---\nYou audit code.",
  );
  world.write(
    ".claude/agents/migrator.md",
    "---\ndescription: Writes migrations\nread_only: mostly\n---\n",
  );
  plans.set("Checkout totals", [
    [
      pause(500),
      "I'll look from four sides at once.",
      ...SURVEYS.map((task) => spawn("explore", task)),
    ],
    [pause(700), FINDINGS],
    [pause(400), FIX],
    [
      pause(300),
      "Fixed. Now the tests, a review and the guide.",
      ...CHORES.map((task, n) => spawn(n === 1 ? "code-review" : "general", task)),
    ],
  ]);
  for (const [n, task] of SURVEYS.entries()) {
    plans.set(task, [
      [pause(400 + n * 170), grep, shell(0.3 + (n % 2) * 0.6)],
      [pause(900 - n * 150), read, shell(0.2)],
      [pause(600), FINDINGS],
    ]);
  }
  const commit = call("terminal", {
    command: "git commit -am 'Test coupons before tax'",
    unsandboxed: true,
  });
  plans.set("Add regression", [
    [pause(700), read, shell(0.8)],
    [pause(500), commit],
  ]);
  plans.set("Review the fix", [
    [pause(900), read, shell(0.4)],
    ["The order of the two steps is right now, and", gate()],
  ]);
  plans.set("Update the pricing", [
    [pause(1200), grep],
    [pause(400), call("terminal", { command: "sh docs/check-links.sh" })],
  ]);

  /** @param {string} id */
  const rest = async (id) => {
    while ((await world.api(`sessions/${id}`)).busy) await pause(50)();
    return id;
  };
  for (const text of ["Upgrade the payment client", "Why is the search index stale?"])
    await world.api("sessions", { text });
  const id = await rest(
    (
      await world.api("sessions", {
        text: "Checkout totals are a few cents off with coupons. Find out why.",
      })
    ).id,
  );
  await world.api(`sessions/${id}/messages`, { text: "Fix the first one, with tests." });
  while (!(await world.api(`sessions/${id}`)).questions.length) await pause(100)();
  plans.delete("Checkout totals");
  world.model.otherwise = () => [
    "Summing first changes 87 orders by one cent each. The invoices already round that way.",
  ];
  /** @param {string} from @param {string} text */
  const branch = async (from, text) => {
    const { messages } = await world.api(`sessions/${from}`);
    const last = messages.findLast((/** @type {{role: string}} */ it) => it.role === "user");
    return rest((await world.api(`sessions/${from}/branch`, { message_id: last.id, text })).id);
  };
  const other = await branch(id, "What if we round the sum instead?");
  await branch(other, "Round half to even");
  await branch(id, "Only write the failing test");
  return [`/s/${id}`, other];
}

/** A workflow under way, beside worktrees that wait. @param {World} world */
async function stageWorkflow(world) {
  const { plans } = world.model;
  const script = `phase("Survey");
    await parallel(["cart", "tax", "invoice"], (it) => agent("Survey " + it, {type: "explore", description: "Survey " + it}));
    phase("Migrate");
    await parallel(["cart", "tax", "invoice"], (it) => agent("Port " + it, {isolation: "worktree", description: "Port " + it}));`;
  const test = call("write_file", { path: "tests/cart.rs", content: "#[test]\nfn total() {}\n" });
  plans.set("Move all prices", [[pause(300), call("workflow", { name: "migrate", script })]]);
  plans.set("Survey ", [[pause(700), "Two uses."]]);
  plans.set("Port cart", [[pause(400), FIX, test]]);
  plans.set("Port ", [["Reading", gate()]]);
  world.write("src/cart.rs", CART);
  const { id } = await world.api("sessions", { text: "Move all prices to the Money type." });
  while (!(await world.api(`sessions/${id}/worktrees`)).length) await pause(100)();
  return `/s/${id}`;
}

const world = await World.start("--max-sub-agents=3");
try {
  const [session = "", other] = await stage(world);
  const run = await stageWorkflow(world);
  const views = {
    workflow: run,
    "workflow-agents": `${run}/agents`,
    "workflow-timeline": `${run}/timeline`,
    review: `${run}/agents`,
    release: `/s/${other}`,
    timeline: `${session}/timeline`,
    conversation: session,
    child: `${session}/agents/agent_1`,
    agents: `${session}/agents`,
    branches: `${session}/branches`,
    beside: `${session}/beside/${other}`,
    types: "/types",
    start: "/",
    dialog: `/s/${other}`,
    menu: `/s/${other}`,
  };
  const wide = { viewport: { width: 1360, height: 860 } };
  const phone = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true };
  for (const [size, device] of Object.entries({ wide, phone })) {
    const page = await world.page(device);
    for (const [name, path] of Object.entries(views)) {
      await world.visit(page, path);
      if (name === "dialog")
        await page.getByRole("button", { name: "Edit and branch" }).last().click();
      if (name === "child") await page.locator("summary", { hasText: "read_file" }).click();
      if (name === "review") await page.getByRole("button", { name: "Review the" }).click();
      if (name === "release") {
        await page.getByRole("button", { name: "Session menu" }).click();
        await page.getByRole("button", { name: "Hand over" }).click();
      }
      if (name === "menu")
        await page
          .getByRole("button", { name: size === "wide" ? "Session menu" : "Sessions" })
          .click();
      await pause(900)();
      for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({
          path: join(process.argv[2] ?? ".", `${name}-${size}-${colorScheme}.png`),
        });
      }
    }
  }
} finally {
  await world.end();
}
