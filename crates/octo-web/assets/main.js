// Routes the user's clicks and keys.

import { call, closeDialog, keepDraft, openDialog } from "./actions.js";
import { all, around, first, isTouch, one, toast } from "./dom.js";
import { go, showView } from "./router.js";

/** What a click does, by the selector of what was clicked. @type {Record<string, (element: HTMLElement) => unknown>} */
const CLICKS = {
  "button[data-call]": (button) => call(button),
  "[data-dialog]": (button) => openDialog(button.dataset.dialog ?? ""),
  "[data-close]": closeDialog,
  "[data-drawer]": () => document.body.classList.toggle("drawn"),
  "[data-skip]": () => one("main").focus(),
  "[data-copy]": async (button) => {
    await navigator.clipboard.writeText(one("pre", around(button, ".code") ?? button).textContent);
    toast("Copied");
  },
};

addEventListener("click", (event) => {
  const address = around(event.target, "a[href^='/']")?.getAttribute("href");
  if (address && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(address);
  }
  around(event.target, "#menu")?.hidePopover();
  for (const [selector, act] of Object.entries(CLICKS)) {
    const element = around(event.target, selector);
    if (element) Promise.resolve(act(element)).catch(toast);
  }
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) call(event.target, event.submitter);
});

addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement && target.dataset.draft) keepDraft(target);
});

/** The control that a key stands for: the one in the focused pane, if there are two. @param {KeyboardEvent} event */
function shortcut(event) {
  const isEscape = event.key === "Escape" && !around(event.target, "#sidebar");
  const chord = event.altKey && !event.ctrlKey && !event.metaKey;
  if (!(isEscape || chord) || event.repeat || first("dialog[open], #menu:popover-open")) return;
  const selector = `[data-shortcut="${event.code}"]:not([hidden])`;
  const pane = around(event.target, ".pane") ?? document;
  return [...all(selector, pane), ...all(selector, one("#sidebar"))].find((control) =>
    control.checkVisibility(),
  );
}

addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const { target } = event;
  const control = shortcut(event);
  if (control) {
    event.preventDefault();
    if (control instanceof HTMLInputElement) control.focus();
    else control.click();
  } else if (event.key === "Enter" && !event.shiftKey && target instanceof HTMLTextAreaElement) {
    // A touch keyboard has no Shift+Enter, so there Enter is a new line.
    if (isTouch()) return;
    event.preventDefault();
    if (target.value.trim()) target.form?.requestSubmit();
  }
});

addEventListener("popstate", showView);
showView();
