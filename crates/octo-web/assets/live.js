// Keeps a pane up to date from its stream. The server does all the folding and drawing.

import { colourLater } from "./colours.js";
import { all, arrange, complaint, first, morph, parse } from "./dom.js";
import { Scroller } from "./scroller.js";
import { lines, Refusal } from "./server.js";

/**
 * @typedef {{ name: string, keys: string[] | null, parts: [string, string][] }} Region
 * @typedef {{ regions: Region[], resume: number | null, error: string | null }} Frame
 */

const RETRY_MS = 1000;

export class LivePane {
  /** @param {HTMLElement} pane @param {AbortSignal} left Aborted when the user leaves the page. */
  constructor(pane, left) {
    this.pane = pane;
    this.left = left;
    this.regions = new Map(
      all("[data-region]", pane).map((region) => [region.dataset.region, region]),
    );
    /** @type {number | null} */
    this.resume = null;
    this.stream = new AbortController();
    const box = first("[data-follow]", pane);
    this.scroller = box && new Scroller(box, (index) => this.followFrom(index), left);
    // A browser has six connections to a server, so tabs out of sight give theirs up.
    document.addEventListener("visibilitychange", () => this.connect(), { signal: left });
    left.addEventListener("abort", () => this.stream.abort());
    this.connect();
  }

  /** @param {number} index */
  followFrom(index) {
    this.resume = Math.min(index, this.resume ?? index);
    this.connect();
  }

  async connect() {
    this.stream.abort();
    this.stream = new AbortController();
    const { signal } = this.stream;
    while (!signal.aborted && !this.left.aborted && !document.hidden) {
      try {
        const resume = this.resume === null ? "" : `&resume=${this.resume}`;
        for await (const line of lines(this.pane.dataset.live + resume, signal)) {
          if (!signal.aborted) this.show(JSON.parse(line));
        }
      } catch (error) {
        if (error instanceof Refusal) return this.complain(error);
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /** @param {Error} error */
  complain(error) {
    this.regions.get("notices")?.replaceChildren(complaint(error));
  }

  /** @param {Frame} frame */
  show({ regions, resume, error }) {
    if (error) throw new Refusal(error);
    this.resume = resume;
    for (const region of regions) this.patch(region);
    this.scroller?.update();
    const title = `${first("[data-region=questions] > *") ? "● " : ""}${first("h1")?.textContent} · octo`;
    if (document.title !== title) document.title = title;
  }

  /** @param {Region} region */
  patch({ name, keys, parts }) {
    const region = this.regions.get(name);
    if (!region) return;
    const known = new Map(
      [...region.children].map((part) => [part.getAttribute("data-key"), part]),
    );
    for (const [key, html] of parts) {
      const [old, part] = [known.get(key), parse(html).firstElementChild];
      if (!part) continue;
      part.setAttribute("data-key", key);
      if (old?.nodeName === part.nodeName) {
        morph(old, part);
      } else if (keys) {
        known.set(key, part);
      } else {
        colourLater(part);
        region.append(part);
      }
    }
    if (keys)
      arrange(
        region,
        keys.flatMap((key) => known.get(key) ?? []),
      );
  }
}
