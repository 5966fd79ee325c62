// A conversation's scrolling: it follows the end, holds its place, and loads earlier messages.

import { colourLater } from "./colours.js";
import { all, first, one, toast } from "./dom.js";
import { fragment } from "./server.js";

/** How far from the end still counts as at the end, in pixels. */
const SLACK = 40;

export class Scroller {
  /**
   * @param {HTMLElement} box
   * @param {(index: number) => void} followFrom Makes the stream cover an earlier item too.
   * @param {AbortSignal} left
   */
  constructor(box, followFrom, left) {
    this.box = box;
    this.followFrom = followFrom;
    this.items = one("[data-region=items]", box);
    this.more = one("[data-earlier]", box);
    /** The entry to open at, until it has been shown. */
    this.at = Number(box.dataset.at ?? 0);
    this.following = !this.at;
    this.loading = false;

    let lastTop = 0;
    box.addEventListener("scroll", () => {
      // Growth alone moves the end away too, and must not stop the following.
      const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < SLACK;
      if (atEnd || box.scrollTop < lastTop) this.following = atEnd;
      lastTop = box.scrollTop;
    });
    // What the user unfolds must stay under the pointer.
    box.addEventListener("click", () => {
      this.following &&= !first("summary:hover, summary:focus", box);
    });
    box.parentElement?.addEventListener("sent", () => {
      this.following = true;
      this.keepUp();
    });
    this.more.addEventListener("click", () => this.loadEarlier());

    const resized = new ResizeObserver(() => this.keepUp());
    resized.observe(box);
    resized.observe(one(".column", box));
    this.nearTop = new IntersectionObserver(
      (sightings) => sightings.at(-1)?.isIntersecting && this.loadEarlier(),
      { root: box, rootMargin: "600px" },
    );
    this.nearTop.observe(this.more);
    left.addEventListener("abort", () => {
      resized.disconnect();
      this.nearTop.disconnect();
    });
  }

  get firstIndex() {
    return Number(this.items.firstElementChild?.getAttribute("data-key") ?? 0);
  }

  keepUp() {
    if (this.following) this.box.scrollTop = this.box.scrollHeight;
  }

  /** Call it after each frame. */
  update() {
    this.more.hidden = this.firstIndex === 0;
    if (!this.at) return;
    const last = all("[data-seq]", this.items).findLast(
      (item) => Number(item.dataset.seq) <= this.at,
    );
    // A branch has a note of its own there.
    let parting = last?.nextElementSibling;
    if (!parting?.matches(".note")) {
      parting = Object.assign(document.createElement("p"), {
        className: "item note",
        textContent: "branch point",
      });
      if (last) last.after(parting);
      else this.items.before(parting);
    }
    parting.classList.add("parting");
    parting.scrollIntoView({ block: "center" });
    this.at = 0;
  }

  async loadEarlier() {
    if (this.loading || this.more.hidden) return;
    this.loading = true;
    try {
      const page = await fragment(`${this.more.dataset.earlier}${this.firstIndex}`);
      const changing = first("[data-changing]", page)?.dataset.key;
      const fromEnd = this.box.scrollHeight - this.box.scrollTop;
      colourLater(page);
      this.items.prepend(page);
      this.update();
      this.box.scrollTop = this.box.scrollHeight - fromEnd;
      if (changing) this.followFrom(Number(changing));
      // The top may be in view still, or again, and only a change of that is reported.
      this.nearTop.unobserve(this.more);
      this.nearTop.observe(this.more);
    } catch (error) {
      toast(error);
    }
    this.loading = false;
  }
}
