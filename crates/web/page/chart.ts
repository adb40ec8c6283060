// Draws traces. A line joins only neighbouring samples that both have a value, and no sample is left out of
// its column of pixels.

import type { Stream } from "../js/types.ts";
import { rounded, seconds } from "./format.ts";
import type { Part } from "./traces.ts";
import type { View } from "./view.ts";

export const COLOURS = ["#2f7ed8", "#e0701a", "#24a05a", "#d8385e", "#9467d8", "#17a8b8", "#a5794f", "#d865c0"];
export const MARGIN = { left: 64, right: 10, top: 6, bottom: 20 };
/** The height of the marks for absent and suspect values, under the lines. */
const STRIP = 5;
const INK = {
  label: "#7c8796",
  grid: "#7c879630",
  unread: "#7c879660",
  damaged: "#e0303c",
  absent: "#e8b317",
  suspect: "#7c8796",
};

type Context = CanvasRenderingContext2D;

export class Chart {
  readonly #context: Context;
  readonly #view: View;
  readonly #stream: Stream;
  readonly #parts: Part[];
  readonly #width: number;
  readonly #height: number;

  constructor(canvas: HTMLCanvasElement, view: View, stream: Stream, parts: Part[]) {
    [this.#view, this.#stream, this.#parts] = [view, stream, parts];
    this.#width = Math.max(1, canvas.clientWidth - MARGIN.left - MARGIN.right);
    this.#height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    this.#context = canvas.getContext("2d")!;
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    this.#context.translate(MARGIN.left, MARGIN.top);
    this.#context.font = "11px system-ui, sans-serif";
  }

  /** Tells which marks it has drawn. */
  draw(isNumeric: boolean): Set<"absent" | "suspect"> {
    const lines = this.#parts.reduce((most, part) => Math.max(most, part.trace?.lines.length ?? 0), 0);
    const y = this.#valueAxis(lines);
    this.#timeAxis();
    this.#context.beginPath();
    this.#context.rect(0, 0, this.#width + 2, this.#height);
    this.#context.clip();
    this.#unread();
    if (!isNumeric) this.#sampleMarks();
    const [marks, longestStep] = [new Set<"absent" | "suspect">(), this.#longestStep()];
    for (let line = 0; line < lines; line++) this.#line(line, y, longestStep, marks);
    return marks;
  }

  /** Visits the samples that were read, in their order, with their place in pixels. */
  #eachSample(line: number, visit: (x: number, value: number, code: number, sample: number) => void): void {
    const scale = this.#width / Number(this.#view.end - this.#view.start);
    for (const { span, trace } of this.#parts) {
      if (!trace) continue;
      const [shift, numbers] = [Number(span.first - this.#view.start), trace.lines.at(line)];
      for (let at = 0; at < trace.times.length; at++) {
        visit((shift + trace.times[at]) * scale, numbers?.values[at] ?? NaN, numbers?.codes[at] ?? 0, span.start + at);
      }
    }
  }

  /** In pixels. A longer wait between two samples is a gap. */
  #longestStep(): number {
    if (this.#stream.kind !== "signal") return -1;
    if (this.#stream.onChange) return Infinity;
    const steps: number[] = [];
    let before = NaN;
    this.#eachSample(0, (x) => {
      if (x > before && steps.length < 10_000) steps.push(x - before);
      before = x;
    });
    return 2.5 * Float64Array.from(steps).sort()[Math.floor(0.75 * (steps.length - 1))];
  }

  #line(line: number, y: (value: number) => number, longestStep: number, marks: Set<string>): void {
    const [context, width, { onChange, sampleCount }] = [this.#context, this.#width, this.#stream];
    const tops = new Float64Array(width + 1).fill(Infinity);
    const bottoms = new Float64Array(width + 1).fill(-Infinity);
    const flagged = { suspect: new Set<number>(), absent: new Set<number>() };
    let [beforeX, beforeY, beforeSample, inView] = [NaN, NaN, NaN, 0];
    context.beginPath();
    this.#eachSample(line, (x, value, code, sample) => {
      const [column, height] = [Math.floor(x), Number.isFinite(value) ? y(value) : NaN];
      const follows = sample === beforeSample + 1 && x >= beforeX && x - beforeX <= longestStep;
      if (follows && column !== Math.floor(beforeX)) {
        this.#join(beforeX, beforeY, x, onChange ? beforeY : height);
        if (onChange) this.#join(x, beforeY, x, height);
      }
      if (onChange && sample === sampleCount - 1) this.#join(x, height, width, height);
      [beforeX, beforeY, beforeSample] = [x, height, sample];
      if (column < 0 || column > width) return;
      inView++;
      if (code >= 128) flagged.suspect.add(column);
      else if (code > 0) flagged.absent.add(column);
      if (height < tops[column]) tops[column] = height;
      if (height > bottoms[column]) bottoms[column] = height;
    });
    context.strokeStyle = context.fillStyle = COLOURS[line];
    context.lineWidth = 1.5;
    context.stroke();
    const reach = inView < width / 8 || longestStep < 0 ? 2 : 0.75;
    tops.forEach((top, column) => {
      if (top < Infinity)
        context.fillRect(column + 0.5 - reach, top - reach, 2 * reach, bottoms[column] - top + 2 * reach);
    });
    for (const [row, mark] of (["absent", "suspect"] as const).entries()) {
      context.fillStyle = INK[mark];
      for (const column of flagged[mark])
        context.fillRect(column - 0.5, this.#height - (row + 1) * STRIP, 2, STRIP - 1);
      if (flagged[mark].size) marks.add(mark);
    }
  }

  /** Cut to the view, since a canvas loses lines whose ends are very far outside it. */
  #join(fromX: number, fromY: number, toX: number, toY: number): void {
    if (Number.isNaN(fromY + toY) || toX < 0 || fromX > this.#width) return;
    const at = (x: number) => fromY + ((toY - fromY) * (x - fromX)) / (toX - fromX);
    this.#context.moveTo(Math.max(0, fromX), fromX < 0 ? at(0) : fromY);
    this.#context.lineTo(Math.min(this.#width, toX), toX > this.#width ? at(this.#width) : toY);
  }

  #sampleMarks(): void {
    const columns = new Set<number>();
    this.#eachSample(0, (x) => x >= 0 && x <= this.#width && columns.add(Math.floor(x)));
    this.#context.fillStyle = COLOURS[0];
    for (const column of columns) this.#context.fillRect(column, 2, 2, this.#height - 4);
  }

  #unread(): void {
    const context = this.#context;
    const column = (time: bigint) => Math.floor(Math.min(Math.max(this.#view.shareOf(time), 0), 1) * this.#width);
    const colours: string[] = [];
    for (const { span, isInView, trace, problem } of this.#parts) {
      for (let x = column(span.first); isInView && !trace && x <= column(span.last); x++) {
        if (problem || !colours[x]) colours[x] = problem ? INK.damaged : INK.unread;
      }
    }
    colours.forEach((colour, x) => {
      context.fillStyle = colour;
      for (let y = -(x % 8); y < this.#height; y += 8) context.fillRect(x, y, 1, 2);
    });
  }

  #valueAxis(lines: number): (value: number) => number {
    let [low, high] = [Infinity, -Infinity];
    const include = (value: number) => {
      if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
    };
    for (let line = 0; line < lines; line++) {
      let [beforeX, before] = [NaN, NaN];
      this.#eachSample(line, (x, value) => {
        if (beforeX < 0 && x >= 0) include(before);
        if (x >= 0 && (x <= this.#width || beforeX <= this.#width)) include(value);
        [beforeX, before] = [x, value];
      });
      if (this.#stream.onChange && beforeX < 0) include(before);
    }
    if (low > high) return () => NaN;
    // Quarters, so that the difference of the largest floats is finite.
    const middle = low / 2 + high / 2;
    const quarter = Math.max(high / 4 - low / 4, Math.abs(middle) * 1e-14) || 0.25;
    const room = this.#height - 2 * STRIP - 6;
    const y = (value: number) => 3 + room / 2 - ((value / 4 - middle / 4) / quarter) * room;
    const step = roundStep(quarter * 0.8);
    const digits = Math.min(17, Math.max(1, Math.ceil(Math.log10(Math.abs(middle) / step + 5)) + 1));
    const values = [0, 1, 2, 3, 4, 5].map((count) => (Math.ceil(low / step) + count) * step);
    for (const value of low === high ? [low] : values.filter((it) => it <= high)) {
      const text = rounded(value, low === high ? 7 : digits);
      this.#gridLine(0, y(value), this.#width, 1);
      this.#label(
        text.length > 9 && digits < 6 ? value.toExponential(digits - 1).replace(/\.?0+e/, "e") : text,
        -6,
        y(value) + 4,
        "right",
      );
    }
    return y;
  }

  #timeAxis(): void {
    const { start, end, origin } = this.#view;
    const step = BigInt(Math.ceil(roundStep((Number(end - start) * 110) / this.#width)));
    for (let time = start - ((start - origin) % step); time <= end; time += step) {
      const x = this.#view.shareOf(time) * this.#width;
      if (x < 0) continue;
      this.#gridLine(x, 0, 1, this.#height);
      this.#label(
        `${origin ? "+" : ""}${seconds(time - origin)} s`,
        x,
        this.#height + 14,
        x > this.#width - 30 ? "right" : "center",
      );
    }
  }

  #gridLine(x: number, y: number, width: number, height: number): void {
    this.#context.fillStyle = INK.grid;
    this.#context.fillRect(Math.round(x), Math.round(y), width, height);
  }

  #label(text: string, x: number, y: number, align: CanvasTextAlign): void {
    [this.#context.fillStyle, this.#context.textAlign] = [INK.label, align];
    this.#context.fillText(text, x, y, x < 0 ? MARGIN.left - 6 : undefined);
  }
}

/** The least of 1, 2 and 5 times a power of ten that is not under `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power;
}
