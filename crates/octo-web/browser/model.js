// A scripted model that speaks Anthropic's wire format, and streams at the script's own pace.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * @typedef {{ name: string, input: object }} Call
 * @typedef {string | Call | (() => Promise<unknown>)} Piece Text to stream, a call, or a wait.
 * @typedef {{ role: string, content: unknown }} Message
 */

/** @param {string} name @param {object} input @returns {Call} */
export const call = (name, input) => ({ name, input });

/** @param {string} type @param {string} prompt @param {object} more */
export const spawn = (type, prompt, more = {}) =>
  call("sub_agent", { subagent_type: type, prompt, description: prompt, ...more });

/** @param {number} ms */
export const pause = (ms) => () => new Promise((resolve) => setTimeout(resolve, ms));

/** A wait that lasts until `open` is called. */
export function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = () => resolve(null);
  });
  return Object.assign(() => opened, { open });
}

export class Model {
  /** An agent's replies by round, under a text that its first message holds. @type {Map<string, Piece[][]>} */
  plans = new Map();
  /** The reply where no plan has one. @type {(messages: Message[]) => Piece[]} */
  otherwise = () => ["Done."];
  /** Each request's messages, as JSON. @type {string[]} */
  requests = [];
  /** Whether replies report as many tokens as their request had, or few. */
  countsTokens = true;
  #calls = 0;
  #server = createServer(async (request, response) => {
    const { messages } = /** @type {{ messages: Message[] }} */ (await json(request));
    response.writeHead(200, { "content-type": "text/event-stream" });
    await this.#reply(messages, (type, fields) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`),
    );
    response.end();
  });

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (this.#server.address());
    return `http://127.0.0.1:${port}`;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  /** @param {Message[]} messages @param {(type: string, fields?: object) => void} send */
  async #reply(messages, send) {
    const [history, opening] = [JSON.stringify(messages), JSON.stringify(messages[0])];
    if (this.countsTokens) this.requests.push(history);
    const plan = [...this.plans].find(([marker]) => opening.includes(marker))?.[1];
    const round = messages.filter((message) => message.role === "assistant").length;
    const pieces = plan?.[round] ?? this.otherwise(messages);
    const input_tokens = this.countsTokens ? 400 + (history.length >> 2) : 10;
    send("message_start", { message: { usage: { input_tokens, cache_read_input_tokens: 2000 } } });
    let [index, inText, stop_reason] = [0, false, "end_turn"];
    const endBlock = () => send("content_block_stop", { index: index++ });
    for (const piece of pieces) {
      if (typeof piece === "function") {
        await piece();
      } else if (typeof piece === "string") {
        if (!inText)
          send("content_block_start", { index, content_block: { type: "text", text: "" } });
        send("content_block_delta", { index, delta: { type: "text_delta", text: piece } });
        inText = true;
      } else {
        if (inText) endBlock();
        const block = {
          type: "tool_use",
          id: `call_${++this.#calls}`,
          name: piece.name,
          input: {},
        };
        const delta = { type: "input_json_delta", partial_json: JSON.stringify(piece.input) };
        send("content_block_start", { index, content_block: block });
        send("content_block_delta", { index, delta });
        endBlock();
        [inText, stop_reason] = [false, "tool_use"];
      }
    }
    if (inText) endBlock();
    const output_tokens = JSON.stringify(pieces).length >> 2;
    send("message_delta", { delta: { stop_reason }, usage: { output_tokens } });
    send("message_stop");
  }
}
