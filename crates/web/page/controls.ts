// The choice of timeline, the cursor as a number and a slider, and zoom.

import type { Clock } from "../js/types.ts";
import { button, el, fill } from "./dom.ts";
import { parseSeconds, seconds } from "./format.ts";
import { isSame, type Timeline } from "./track.ts";
import type { View } from "./view.ts";

const SLIDER_STEPS = 10_000n;

export class Controls {
  readonly element: HTMLElement;
  readonly #view: View;
  readonly #clocks: readonly Clock[];
  readonly #select = Object.assign(el("select"), { id: "timeline", ariaLabel: "Timeline" });
  readonly #cursor = Object.assign(el("input"), { id: "cursor" });
  readonly #slider = Object.assign(el("input"), {
    id: "slider",
    type: "range",
    max: String(SLIDER_STEPS),
    ariaLabel: "Cursor",
  });
  readonly #remark = el("span", "faint");
  #timelines: Timeline[] = [];

  constructor(view: View, clocks: readonly Clock[], choose: (timeline: Timeline) => void) {
    [this.#view, this.#clocks] = [view, clocks];
    const zoom = [
      button("+", "Zoom in", () => view.zoom(0.25)),
      button("−", "Zoom out", () => view.zoom(4)),
      button("All", "Show all", () => view.show(view.first, view.last)),
    ];
    const bar = el("div", "bar", el("label", "", "Cursor ", this.#cursor, " s on ", this.#select), zoom, this.#remark);
    this.element = el("div", "controls", bar, this.#slider);
    this.#select.onchange = () => choose(this.#timelines[this.#select.selectedIndex]);
    this.#cursor.onchange = () => view.point(parseSeconds(this.#cursor.value) ?? view.cursor);
    this.#slider.oninput = () =>
      view.point(view.first + ((view.last - view.first) * BigInt(this.#slider.value)) / SLIDER_STEPS);
    view.addEventListener("cursor", () => this.#showCursor());
  }

  offer(timelines: Timeline[]): void {
    this.#timelines = timelines;
    const option = ({ clock, segment }: Timeline) =>
      el("option", "", this.#clocks[clock].name + (segment ? `, segment ${segment}` : ""));
    fill(this.#select, timelines.map(option));
  }

  #showCursor(): void {
    const { timeline, cursor, first, last, origin } = this.#view;
    this.#select.selectedIndex = this.#timelines.findIndex((it) => isSame(it, timeline));
    this.#cursor.value = seconds(cursor);
    this.#slider.value = String(((cursor - first) * SLIDER_STEPS + (last - first) / 2n) / (last - first));
    const epoch = timeline.segment === 0 ? this.#clocks[timeline.clock].utcEpochNs : null;
    const date = epoch !== null && new Date(Number((epoch + cursor) / 1_000_000n)).toISOString();
    fill(this.#remark, [date, origin !== 0n && `plots count from ${seconds(origin)} s`].filter(Boolean).join(" · "));
  }
}
