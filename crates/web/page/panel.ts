// What a camera and a plot have in common: a title, steps from sample to sample, and the sample at the cursor.

import { button, el, fill, message } from "./dom.ts";
import { duration, SECOND, seconds } from "./format.ts";
import { Latest } from "./latest.ts";
import type { Found, Track } from "./track.ts";
import type { View } from "./view.ts";

export abstract class Panel {
  readonly element: HTMLElement;
  readonly track: Track;
  protected readonly view: View;
  protected readonly bar: HTMLElement;
  protected readonly body = el("div");
  readonly #caption = el("p", "caption faint");
  readonly #problem = el("p", "error");
  readonly #following = new Latest();
  readonly #life = new AbortController();
  #tasks = 0;

  constructor(track: Track, view: View, className: string, ...title: (Node | string)[]) {
    [this.track, this.view] = [track, view];
    const steps = [
      button("‹", "Previous sample", () => this.#step(-1n)),
      button("›", "Next sample", () => this.#step(1n)),
    ];
    this.bar = el("div", "bar", el("h3", "", title), steps);
    const stepping = "Its clock steps. Near a step, a time may be off by that much; ca3 report shows where.";
    const caveats = [
      track.runs.some((run) => run.hasSteps) && el("p", "warning", stepping),
      track.descriptor.nominalTimes && el("p", "warning", "Its times were computed from a rate, not measured."),
    ];
    this.element = el("section", `card ${className}`, this.bar, this.body, this.#caption, this.#problem, caveats);
    this.on("cursor", () => this.#follow());
  }

  /** Aborted once the panel is closed. */
  protected get signal(): AbortSignal {
    return this.#life.signal;
  }

  close(): void {
    this.#life.abort();
    this.element.remove();
  }

  /** Shows a sample, and may give more to say about it. */
  protected abstract show(sample: number, signal: AbortSignal): Promise<string | void>;

  /** Shows no sample, so that an earlier one is not taken for the one at the cursor. */
  protected abstract clear(): void;

  protected on(type: "cursor" | "range", listener: () => unknown): void {
    this.view.addEventListener(type, listener, { signal: this.signal });
  }

  protected async busy(task: Promise<unknown>): Promise<void> {
    this.element.ariaBusy = String(++this.#tasks > 0);
    await task;
    this.element.ariaBusy = String(--this.#tasks > 0);
  }

  protected report(error: unknown): void {
    this.clear();
    fill(this.#caption);
    fill(this.#problem, message(error));
  }

  #follow(): Promise<void> {
    const { timeline, cursor } = this.view;
    const task = async (signal: AbortSignal) => {
      const found = await this.track.atOrBefore(timeline, cursor);
      const more = found ? await this.show(found.sample, signal) : this.clear();
      fill(this.#caption, this.#describe(found, cursor), more ? ` · ${more}` : null);
      fill(this.#problem);
    };
    return this.busy(this.#following.run(task, (error) => this.report(error)));
  }

  #describe(found: Found | null, cursor: bigint): Node | string {
    if (found) {
      const { kind, onChange } = this.track.descriptor;
      const age = cursor - found.time;
      const isOld = age > SECOND && (kind === "frames" || (kind === "signal" && !onChange));
      const place = `${kind === "frames" ? "Packet" : "Sample"} ${found.sample} at ${seconds(found.time)} s`;
      return el("span", isOld ? "warning" : "", place, age > 0n && `, ${duration(age)} before the cursor`);
    }
    if (!this.track.descriptor.sampleCount) return "It has no samples.";
    if (this.track.spans(this.view.timeline).length) return "Its first sample comes after the cursor.";
    return "No sync pair ties its times to this timeline. Choose its own above.";
  }

  #step(direction: bigint): Promise<void> {
    const { timeline, cursor } = this.view;
    const step = async () => {
      const found = await (direction > 0n
        ? this.track.atOrAfter(timeline, cursor + 1n)
        : this.track.atOrBefore(timeline, cursor - 1n));
      if (found) this.view.point(found.time);
    };
    return this.busy(step().catch((error: unknown) => this.report(error)));
  }
}
