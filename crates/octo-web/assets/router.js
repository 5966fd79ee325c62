// Shows the view that the address names.

import { all, complaint, first, isTouch, one } from "./dom.js";
import { LivePane } from "./live.js";
import { fragment } from "./server.js";
import { refreshSessions } from "./sidebar.js";

const main = one("main");
let shown = new AbortController();

/** @param {string} address */
export function go(address) {
  if (address !== location.pathname + location.search) history.pushState(null, "", address);
  return showView();
}

export async function showView() {
  shown.abort();
  shown = new AbortController();
  const { signal } = shown;
  const path = location.pathname === "/" ? "/new" : location.pathname + location.search;
  const view = await fragment(`/ui${path}`, { signal }).catch(complaint);
  if (signal.aborted) return;
  main.replaceChildren(view);
  document.body.classList.remove("drawn");
  document.title = [first("h1", main)?.textContent, "octo"].filter(Boolean).join(" · ");
  for (const field of main.querySelectorAll("textarea")) {
    field.value = sessionStorage.getItem(`draft:${field.dataset.draft}`) ?? field.value;
  }
  // On a touch screen, focus would bring up the keyboard.
  const field = isTouch() ? null : first("[autofocus]", main);
  (field ?? main).focus();
  for (const pane of all("[data-live]", main)) new LivePane(pane, signal);
  refreshSessions();
}
