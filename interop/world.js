// The real binary in a scratch home and project, on a scripted model.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Model } from "../crates/octo-web/browser/model.js";

export { call, gate, pause, spawn } from "../crates/octo-web/browser/model.js";

export const OCTO = process.env.OCTO_BIN ?? join(import.meta.dirname, "../target/debug/octo");
/** Long enough for a loaded machine: only a failing test waits it out. */
const PATIENCE_MS = 60_000;

export class World {
  model = new Model();
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "octo-interop-")));
  project = join(this.root, "project");
  /** @type {Record<string, string>} */
  env = { PATH: process.env.PATH ?? "", HOME: join(this.root, "home") };
  /** What to end after the test. @type {(() => unknown)[]} */
  endings = [];

  /** A relative path is in the project. @param {string} path @param {string} content */
  write(path, content) {
    fs.mkdirSync(dirname(resolve(this.project, path)), { recursive: true });
    fs.writeFileSync(resolve(this.project, path), content);
  }

  /** @param {string} path */
  read(path) {
    const file = resolve(this.project, path);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
  }

  /**
   * @param {string} marker
   * @param {(import("../crates/octo-web/browser/model.js").Piece[])[]} replies
   */
  plan(marker, ...replies) {
    this.model.plans.set(marker, replies);
  }

  /** The histories sent by the agent whose first message holds `marker`. @param {string} marker */
  sent(marker) {
    return this.model.requests.filter((it) => JSON.stringify(JSON.parse(it)[0]).includes(marker));
  }

  /** Waits for the agent's `count`th request. @param {string} marker */
  hasSent(marker, count = 1) {
    return until(`request ${count} of ${marker}`, () => this.sent(marker).length >= count);
  }

  /** Starts an octo. @param {string[]} words */
  start(...words) {
    const child = spawn(OCTO, words, { cwd: this.project, env: this.env });
    const exit = once(child, "exit").then(([code]) => code);
    this.endings.push(() => child.kill("SIGKILL") && exit);
    return Object.assign(child, { exit });
  }

  /** Runs an octo to its end. @param {string[]} words */
  async run(words, input = "") {
    const child = this.start(...words);
    child.stdin.on("error", () => {}).end(input);
    const [out, err, code] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      child.exit,
    ]);
    return { out, err, code };
  }
}

/** @param {string} name @param {(world: World) => Promise<void>} body */
export function scenario(name, body) {
  test(name, { timeout: 2 * PATIENCE_MS }, async (context) => {
    const world = new World();
    context.after(async () => {
      for (const end of world.endings) await end();
      world.model.close();
      fs.rmSync(world.root, { recursive: true, force: true });
    });
    world.write("notes.txt", "first line\nthe password is SWORDFISH\nlast line\n");
    // Lets commands run on hosts without user namespaces too.
    world.write("../home/.octo/config.toml", "accept_reduced_sandbox = true\n");
    world.env.ANTHROPIC_API_KEY = "scripted-model-key";
    world.env.ANTHROPIC_BASE_URL = await world.model.listen();
    await body(world);
  });
}

/** @template T @param {string} what @param {() => T | Promise<T>} look */
export async function until(what, look) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  return assert.fail(`gave up waiting for ${what}`);
}
