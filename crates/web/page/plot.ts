// A field over time, and its values at the cursor.

import type { Samples } from "../js/types.ts";
import { Chart, COLOURS, MARGIN } from "./chart.ts";
import { el, fill, quoted } from "./dom.ts";
import { counted, ticksAsSeconds, unit, valueText } from "./format.ts";
import { Latest } from "./latest.ts";
import { isNumeric, singleValues, type Leaf } from "./leaf.ts";
import { Panel } from "./panel.ts";
import { LINES, Traces, type Part } from "./traces.ts";
import type { Track } from "./track.ts";
import type { View } from "./view.ts";

const MARK_NOTES = { absent: "Yellow marks: absent values.", suspect: "Grey marks: suspect values." };

/** A leaf that holds no numbers, or none at all, gets a mark at each sample. */
export class PlotPanel extends Panel {
  readonly #leaf: Leaf | null;
  readonly #numbers: Leaf | null;
  readonly #canvas = el("canvas");
  readonly #needle = el("div", "needle");
  readonly #values = el("div", "values");
  readonly #notes = el("div", "notes");
  readonly #firstLine = Object.assign(el("input", "first-line"), { type: "number", min: "0", value: "0" });
  readonly #lineRange = el("span");
  readonly #paging = el("label", "faint", "lines ", this.#firstLine, this.#lineRange);
  readonly #reading = new Latest();
  #traces: Traces;

  constructor(track: Track, view: View, leaf: Leaf | null) {
    const numbers = leaf && isNumeric(leaf) ? leaf : null;
    const title = leaf ? [" · ", quoted(leaf.name), " ", el("span", "faint", quoted(unit(leaf.path.at(-1)!)))] : [];
    super(track, view, numbers ? "plot" : "plot marks", quoted(track.descriptor.name), ...title);
    [this.#leaf, this.#numbers, this.#traces] = [leaf, numbers, new Traces(track, numbers, 0)];
    this.body.append(el("div", "area", this.#canvas, this.#needle), this.#values, this.#notes);
    this.bar.firstChild!.after(Object.assign(this.#paging, { hidden: true }));
    this.#firstLine.onchange = () => this.#turnPage();
    this.#listenToPointer();
    this.on("range", () => this.#refresh());
    this.on("cursor", () => this.#placeNeedle());
    const resizing = new ResizeObserver(() => void this.#refresh());
    resizing.observe(this.#canvas);
    this.signal.addEventListener("abort", () => resizing.disconnect());
  }

  protected async show(sample: number): Promise<void> {
    const { module, stream, descriptor } = this.track;
    const read = await module.ask("values", { stream, sample, end: sample + 1 });
    const times = descriptor.times.map(({ name, tick }, at) =>
      el("span", "faint", quoted(name), ` ${ticksAsSeconds(read.times[at][0], tick)} s`),
    );
    fill(this.#values, this.#leaf && this.#readings(this.#leaf, read), times);
  }

  protected clear(): void {
    fill(this.#values);
  }

  #readings(leaf: Leaf, read: Samples): HTMLElement[] {
    const { values, codes } = read.fields[leaf.field];
    const [field, first] = [leaf.path.at(-1)!, values[0] === null ? 0 : this.#traces.firstLine];
    const all = singleValues(values[0], leaf.path);
    const readings = all.slice(first, first + LINES).map(([value, element], at) => {
      const code = codes[first + at] ?? codes[0];
      const reason = this.track.descriptor.reasons.find((it) => it.code === code);
      const swatch = el("span", "swatch");
      swatch.style.background = COLOURS[at];
      const name = field.elementNames[element] ?? (all.length > 1 ? `[${first + at}]` : "");
      const label = values[0] !== null && [this.#numbers && swatch, name && el("span", "faint", quoted(name), " ")];
      return el(
        "span",
        "value",
        label,
        quoted(valueText(value, field, element)),
        reason ? [" (", quoted(reason.name), ")"] : null,
      );
    });
    const isCut = !this.#numbers && all.length > LINES;
    return isCut ? [...readings, el("span", "faint", `and ${all.length - LINES} more`)] : readings;
  }

  #turnPage(): void {
    const first = Math.min(Math.max(Math.floor(this.#firstLine.valueAsNumber) || 0, 0), Number(this.#firstLine.max));
    this.#firstLine.value = String(first);
    this.#traces = new Traces(this.track, this.#numbers, first);
    this.view.show(this.view.start, this.view.end);
    this.view.point(this.view.cursor);
  }

  #refresh(): Promise<void> {
    // What is held is drawn at once, so that the picture never lags behind its axis and the other plots.
    this.#draw(this.#traces.parts(this.view));
    const task = async (signal: AbortSignal) => {
      const parts = await this.#traces.read(this.view, signal);
      if (!signal.aborted) this.#draw(parts);
    };
    return this.busy(this.#reading.run(task, (error) => this.report(error)));
  }

  #draw(parts: Part[]): void {
    const marks = new Chart(this.#canvas, this.view, this.track.descriptor, parts).draw(this.#numbers !== null);
    this.#placeNeedle();
    const inView = parts.filter((part) => part.isInView);
    const samples = (some: Part[]) => some.reduce((sum, { span }) => sum + span.end - span.start, 0);
    const unread = inView.filter((part) => !part.trace && !part.problem);
    const problems = inView.flatMap((part) => part.problem ?? []);
    const leftOut = `${counted(samples(unread), "sample")} of ${samples(inView).toLocaleString("en-US")}`;
    fill(
      this.#notes,
      el("p", "faint", [...marks].map((mark) => MARK_NOTES[mark]).join(" ")),
      unread.length > 0 &&
        el("p", "warning", `Hatched: ${leftOut} are not read, and may hold anything. Zoom in to see them.`),
      problems.length > 0 &&
        el("p", "error", `Red: ${counted(problems.length, "chunk")} could not be read. ${problems[0]}`),
    );
    const lineCount = parts.reduce((most, part) => Math.max(most, part.trace?.lineCount ?? 0), 0);
    if (lineCount <= LINES) return;
    [this.#paging.hidden, this.#firstLine.max] = [false, String(lineCount - 1)];
    fill(this.#lineRange, ` to ${Math.min(this.#traces.firstLine + LINES, lineCount) - 1}, of ${lineCount}`);
  }

  #placeNeedle(): void {
    const share = this.view.shareOf(this.view.cursor);
    this.#needle.hidden = share < 0 || share > 1;
    this.#needle.style.left = `calc(${MARGIN.left}px + ${share} * (100% - ${MARGIN.left + MARGIN.right}px))`;
  }

  #listenToPointer(): void {
    const canvas = this.#canvas;
    const timeAt = ({ offsetX }: MouseEvent) => {
      const share = (offsetX - MARGIN.left) / (canvas.clientWidth - MARGIN.left - MARGIN.right);
      return this.view.timeAt(Math.min(Math.max(share, 0), 1));
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.view.point(timeAt(event));
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.view.point(timeAt(event));
    };
    // A plain turn of the wheel is left to scroll the page. A pinch arrives as Ctrl and the wheel.
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.view.zoom(2 ** Math.min(Math.max(event.deltaY / 100, -1), 1), timeAt(event));
    };
  }
}
