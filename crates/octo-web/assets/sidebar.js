// The list of sessions.

import { all, arrange, first, morph, one } from "./dom.js";
import { fragment } from "./server.js";

const POLL_MS = 2000;
const TYPING_MS = 120;

const search = /** @type {HTMLInputElement} */ (one("#search"));
const list = one("#sessions");
let timer = 0;
let latest = new AbortController();

/** @param {number} delay */
export function refreshSessions(delay = 0) {
  clearTimeout(timer);
  timer = window.setTimeout(load, delay);
}

async function load() {
  latest.abort();
  latest = new AbortController();
  // The pane says what is wrong, if anything is.
  if (!document.hidden) await show(latest.signal).catch(() => {});
  refreshSessions(POLL_MS);
}

/** @param {AbortSignal} signal */
async function show(signal) {
  const fresh = await fragment(`/ui/sessions?q=${encodeURIComponent(search.value)}`, { signal });
  const current = first("main [data-session]")?.dataset.session;
  const known = new Map(all("a", list).map((row) => [row.dataset.session, row]));
  const rows = [...fresh.children].map((row) => {
    const id = row.getAttribute("data-session") ?? "";
    if (id === current) row.ariaCurrent = "page";
    const old = known.get(id);
    if (old) morph(old, row);
    return old ?? row;
  });
  arrange(list, rows);
}

search.addEventListener("input", () => refreshSessions(TYPING_MS));

one("#sidebar").addEventListener("keydown", (event) => {
  const stops = [search, ...all("a", list)];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Enter" && event.target === search) stops[1]?.click();
  if (!step) return;
  event.preventDefault();
  stops[stops.indexOf(/** @type {HTMLElement} */ (event.target)) + step]?.focus();
});
