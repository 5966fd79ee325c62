// An editor on the official ACP SDK, which checks every message against the protocol's schema.

import assert from "node:assert/strict";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { gate } from "./world.js";

export class Editor {
  sessionId = "";
  /** @type {acp.SessionNotification[]} */
  notifications = [];
  /** @type {acp.RequestPermissionRequest[]} */
  questions = [];
  /** The kind of option that the user picks; never, if none. @type {(acp.PermissionOptionKind)[]} */
  choices = [];
  /** How many questions octo took back. */
  withdrawn = 0;
  /** @type {() => unknown} */
  #reading = () => {};

  /** @param {import("./world.js").World} world @param {string[]} flags */
  constructor(world, flags) {
    this.cwd = world.project;
    this.process = world.start("acp", ...flags);
    const { stdin, stdout } = this.process;
    const incoming = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(stdout));
    const valve = new TransformStream({
      transform: async (chunk, output) => {
        await this.#reading();
        output.enqueue(chunk);
      },
    });
    this.agent = acp
      .client({ name: "interop" })
      .onNotification("session/update", ({ params }) => void this.notifications.push(params))
      .onRequest("session/request_permission", ({ params, signal }) => this.#ask(params, signal))
      .connect(acp.ndJsonStream(Writable.toWeb(stdin), incoming.pipeThrough(valve))).agent;
  }

  /** @param {import("./world.js").World} world @param {string[]} flags */
  static async connect(world, ...flags) {
    const editor = new Editor(world, flags);
    const { protocolVersion } = await editor.agent.request("initialize", { protocolVersion: 1 });
    assert.equal(protocolVersion, 1);
    return editor;
  }

  /** Connects, and starts a session. @param {import("./world.js").World} world @param {string[]} flags */
  static async start(world, ...flags) {
    const editor = await Editor.connect(world, ...flags);
    await editor.create();
    return editor;
  }

  /** @param {acp.McpServer[]} mcpServers */
  async create(mcpServers = []) {
    const { sessionId } = await this.agent.request("session/new", { cwd: this.cwd, mcpServers });
    this.sessionId = sessionId;
    return sessionId;
  }

  /** @param {string} sessionId */
  async load(sessionId) {
    this.sessionId = sessionId;
    await this.agent.request("session/load", { sessionId, cwd: this.cwd, mcpServers: [] });
  }

  /** Gives the stop reason. @param {string} text @param {acp.ContentBlock[]} attached */
  async prompt(text, ...attached) {
    /** @type {acp.PromptRequest} */
    const request = { sessionId: this.sessionId, prompt: [{ type: "text", text }, ...attached] };
    return (await this.agent.request("session/prompt", request)).stopReason;
  }

  /** Reads nothing more until the gate that it gives is opened. */
  stopReading() {
    const hold = gate();
    this.#reading = hold;
    return hold;
  }

  cancel() {
    return this.agent.notify("session/cancel", { sessionId: this.sessionId });
  }

  get updates() {
    const ours = this.notifications.filter(({ sessionId }) => sessionId === this.sessionId);
    return ours.map(({ update }) => update);
  }

  /** @param {"agent_message_chunk" | "user_message_chunk"} kind */
  said(kind = "agent_message_chunk") {
    const texts = this.updates.map((update) =>
      update.sessionUpdate === kind && update.content.type === "text" ? update.content.text : "",
    );
    return texts.join("");
  }

  /** The tool calls as they now stand. */
  get cards() {
    /** @type {Map<string, acp.ToolCallUpdate>} */
    const cards = new Map();
    for (const update of this.updates) {
      if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") {
        continue;
      }
      const known = cards.get(update.toolCallId);
      assert.equal(update.sessionUpdate, known ? "tool_call_update" : "tool_call");
      cards.set(update.toolCallId, { ...known, ...update });
    }
    return [...cards.values()];
  }

  /** The first card whose status, title and content match. @param {RegExp} wanted */
  card(wanted) {
    return this.cards.find((it) => wanted.test(JSON.stringify([it.status, it.title, it.content])));
  }

  /**
   * @param {acp.RequestPermissionRequest} question @param {AbortSignal} signal
   * @returns {Promise<acp.RequestPermissionResponse>}
   */
  async #ask(question, signal) {
    this.questions.push(question);
    const kind = this.choices.shift();
    const option = question.options.find((option) => option.kind === kind);
    if (option) return { outcome: { outcome: "selected", optionId: option.optionId } };
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    this.withdrawn++;
    return { outcome: { outcome: "cancelled" } };
  }
}
