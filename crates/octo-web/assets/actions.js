// Buttons and forms. The HTML says what each does, so a new action needs no script:
//   data-call="POST /api/..."  calls the API; a form's fields are the JSON body
//   data-then="open|home|show"  what follows: the new session, the start, or the answer as a dialog
//   data-dialog="/ui/..."  shows that form in the modal dialog

import { complaint, first, isTouch, one, parse, toast } from "./dom.js";
import { go } from "./router.js";
import { fragment, request } from "./server.js";
import { refreshSessions } from "./sidebar.js";

const dialog = /** @type {HTMLDialogElement} */ (one("dialog"));

/** @param {string} path */
export async function openDialog(path) {
  showDialog(await fragment(path));
}

/** @param {Node} form */
function showDialog(form) {
  // One that takes another's place must get the focus anew.
  dialog.close();
  dialog.replaceChildren(form);
  dialog.showModal();
}

export function closeDialog() {
  dialog.close();
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter */
function fields(form, submitter) {
  const typed = [...new FormData(form, submitter)].map(([name, value]) => {
    const field = form.elements.namedItem(name);
    return [
      name,
      field instanceof HTMLInputElement && field.type === "number" ? Number(value) : value,
    ];
  });
  return Object.fromEntries(typed);
}

/** Removes what was sent, but not what has been typed since. @param {HTMLElement} form @param {unknown} sent */
function clearDraft(form, sent) {
  const field = form.querySelector("textarea");
  if (typeof sent !== "string" || !field?.dataset.draft || !field.value.startsWith(sent)) return;
  field.value = field.value.slice(sent.length);
  keepDraft(field);
  form.dispatchEvent(new Event("sent", { bubbles: true }));
}

/** @param {HTMLTextAreaElement} field */
export function keepDraft(field) {
  const key = `draft:${field.dataset.draft}`;
  sessionStorage.removeItem(key);
  try {
    if (field.value) sessionStorage.setItem(key, field.value);
  } catch {
    // Too long for the browser's storage. It is still in the field.
  }
}

/** @type {WeakSet<HTMLElement>} */
const underWay = new WeakSet();

/** @param {HTMLElement} source A form or a button. @param {HTMLElement | null} submitter */
export async function call(source, submitter = null) {
  if (underWay.has(source)) return;
  underWay.add(source);
  const [method, path = ""] = source.dataset.call?.split(" ") ?? [];
  const body = source instanceof HTMLFormElement ? fields(source, submitter) : {};
  first(".complaint", source)?.remove();
  // An answered question disappears, and would take the focus with it.
  if (source.matches(".question") && !isTouch())
    source.closest(".dock")?.querySelector("textarea")?.focus();
  try {
    const response = await request(path, { method, body: JSON.stringify(body) });
    clearDraft(source, body.text);
    if (dialog.contains(source)) dialog.close();
    if (source.dataset.then === "open") await go(`/s/${(await response.json()).id}`);
    if (source.dataset.then === "home") await go("/");
    if (source.dataset.then === "show") showDialog(parse(await response.text()));
    refreshSessions();
  } catch (error) {
    if (dialog.contains(source)) one("footer", source).before(complaint(error));
    else if (source.matches(".start")) source.append(complaint(error));
    else toast(error);
  }
  underWay.delete(source);
}
