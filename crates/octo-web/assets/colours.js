// Asks for the colours of code as it comes into view.

import { all } from "./dom.js";
import { fragment } from "./server.js";

// One at a time, which leaves the browser's few connections to what the user does.
let queue = Promise.resolve();

const nearView = new IntersectionObserver((sightings) => {
  for (const { target, isIntersecting } of sightings.toReversed()) {
    if (!isIntersecting) continue;
    nearView.unobserve(target);
    // Plain code is still readable.
    queue = queue.then(() => colour(target)).catch(() => {});
  }
});

/** @param {Element} code */
async function colour(code) {
  if (!code.isConnected) return;
  const body = JSON.stringify({
    language: code.getAttribute("data-language"),
    code: code.textContent,
  });
  code.replaceChildren(await fragment("/ui/highlight", { method: "POST", body }));
}

/** @param {ParentNode} within */
export function colourLater(within) {
  for (const code of all("code[data-language]", within)) nearView.observe(code);
}
