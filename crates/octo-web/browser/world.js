// The real binary in a scratch home, on a scripted model, in a real browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { Model } from "./model.js";

const OCTO = resolve(
  process.env.OCTO_BIN ?? join(import.meta.dirname, "../../../target/debug/octo"),
);
/** Long enough for a loaded machine: only a failing test waits it out. */
const PATIENCE_MS = 60_000;

function launchBrowser() {
  const found = () =>
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? found(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
  });
}

export class World {
  model = new Model();
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "octo-web-")));
  project = join(this.root, "shop");
  modelAddress = "";
  address = new URL("about:blank");
  /** Script errors, breaches of the page's policy, and requests to other servers. @type {string[]} */
  faults = [];
  /** @type {import("node:child_process").ChildProcess[]} */
  processes = [];

  /** @param {import("playwright-core").Browser} browser */
  constructor(browser) {
    this.browser = browser;
  }

  /** @param {string[]} flags */
  static async start(...flags) {
    const world = new World(await launchBrowser());
    fs.mkdirSync(join(world.root, "home"));
    world.write("notes.txt", "first line\nsecond line\n");
    world.modelAddress = await world.model.listen();
    await world.serve(...flags);
    return world;
  }

  /** @param {string} path @param {string} text */
  write(path, text) {
    fs.mkdirSync(dirname(join(this.project, path)), { recursive: true });
    fs.writeFileSync(join(this.project, path), text);
  }

  /** @param {string} path */
  has(path) {
    return fs.existsSync(join(this.project, path));
  }

  /** Starts an octo. @param {string[]} words */
  octo(...words) {
    const env = {
      PATH: process.env.PATH,
      HOME: join(this.root, "home"),
      ANTHROPIC_API_KEY: "scripted-model-key",
      ANTHROPIC_BASE_URL: this.modelAddress,
    };
    const child = spawn(OCTO, words, {
      cwd: this.project,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.processes.push(child);
    return child;
  }

  /** @param {string[]} flags */
  async serve(...flags) {
    const server = this.octo("serve", "--port", this.address.port || "0", ...flags);
    for await (const line of createInterface(server.stdout)) {
      this.address = new URL(line);
      return;
    }
    assert.fail("octo serve printed no address");
  }

  /** Ends every octo so far. @param {NodeJS.Signals} signal */
  async kill(signal) {
    const ending = this.processes
      .splice(0)
      .map((child) => child.kill(signal) && once(child, "exit"));
    await Promise.all(ending);
  }

  /** @param {string} path @param {object} [body] @returns {Promise<any>} */
  async api(path, body) {
    const response = await fetch(new URL(`/api/${path}`, this.address), {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${this.address.searchParams.get("token")}` },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text && JSON.parse(text);
  }

  /** A signed-in page. @param {import("playwright-core").BrowserContextOptions} options */
  async page(options = {}) {
    const context = await this.browser.newContext({
      viewport: { width: 1360, height: 860 },
      ...options,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on("pageerror", (error) => this.faults.push(String(error)));
    page.on(
      "console",
      (line) => /Security Policy/.test(line.text()) && this.faults.push(line.text()),
    );
    page.on("request", (sent) => {
      if (new URL(sent.url()).origin !== this.address.origin) this.faults.push(sent.url());
    });
    await page.goto(this.address.href);
    await page.getByRole("heading", { name: "New session" }).waitFor();
    return page;
  }

  /** @param {import("playwright-core").Page} page @param {string} path */
  visit(page, path) {
    return page.goto(new URL(path, this.address).href);
  }

  async end() {
    await this.browser.close();
    await this.kill("SIGTERM");
    this.model.close();
    fs.rmSync(this.root, { recursive: true, force: true });
  }
}

/** Types a message and sends it. @param {import("playwright-core").Page} page @param {string} text */
export async function say(page, text) {
  const field = page.getByRole("textbox", { name: "Message" });
  await field.fill(text);
  await field.press("Enter");
}

/**
 * A test with a world and a page of its own. It fails on any fault in the page.
 * @param {string} name
 * @param {(world: World, page: import("playwright-core").Page) => Promise<void>} body
 * @param {string[]} flags
 */
export function scenario(name, body, ...flags) {
  test(name, async (context) => {
    const world = await World.start(...flags);
    context.after(() => world.end());
    await body(world, await world.page());
    assert.deepEqual(world.faults, []);
  });
}
