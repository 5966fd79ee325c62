// Talking to octo.

import { one, parse } from "./dom.js";

// The cookie counts only with this key, which other ports of this host cannot read.
const key = new URLSearchParams(location.hash.slice(1)).get("key");
if (key) localStorage.setItem("key", key);
if (key || new URLSearchParams(location.search).has("token")) history.replaceState(null, "", "/");

const SIGNED_OUT =
  "This browser is not signed in. Open the address that “octo serve” printed when it started.";

/** octo answered, and said no. */
export class Refusal extends Error {}

/** @param {string} path @param {RequestInit} options */
export async function request(path, options = {}) {
  const headers = { "octo-key": localStorage.getItem("key") ?? "" };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    if (options.signal?.aborted) throw error;
    one("#offline").hidden = false;
    throw new Error("octo does not answer. Is “octo serve” still running?");
  });
  one("#offline").hidden = true;
  if (response.ok) return response;
  throw new Refusal(response.status === 401 ? SIGNED_OUT : (await response.json()).error);
}

/** @param {string} path @param {RequestInit} options */
export async function fragment(path, options = {}) {
  return parse(await (await request(path, options)).text());
}

/** The lines of a response as they arrive. @param {string} path @param {AbortSignal} signal */
export async function* lines(path, signal) {
  const { body } = await request(path, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const pieces = chunk.value.split("\n");
    pieces[0] = rest + pieces[0];
    rest = pieces.pop() ?? "";
    yield* pieces;
  }
}
