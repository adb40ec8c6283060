// Reads as much of a signal as a plot can afford.

import type { Answer } from "../js/module.ts";
import { message } from "./dom.ts";
import type { Leaf } from "./leaf.ts";
import type { Span, Track } from "./track.ts";
import type { View } from "./view.ts";

export const LINES = 8;
const MAX_BYTES = 16 << 20;
const MAX_SAMPLES = 1 << 20;
const MAX_CHUNKS = 256;
const PARALLEL_READS = 6;

export type Trace = Answer<"trace">["numbers"] & {
  /** Nanoseconds after the span's `first`. */
  readonly times: Float64Array;
};

/** A span that has neither a trace nor a problem was not read. */
export interface Part {
  readonly span: Span;
  readonly isInView: boolean;
  trace?: Trace;
  problem?: string;
}

export class Traces {
  readonly #track: Track;
  readonly #leaf: Leaf | null;
  readonly firstLine: number;
  #held = new Map<Span, Trace>();

  /** Without a leaf, only times are read. */
  constructor(track: Track, leaf: Leaf | null, firstLine: number) {
    [this.#track, this.#leaf, this.firstLine] = [track, leaf, firstLine];
  }

  /** The spans in view, and those beside them from which a line may enter it, with what is held of each. */
  parts({ timeline, start, end }: View): Part[] {
    const spans = this.#track.spans(timeline);
    const parts = spans.map((span) => ({ span, isInView: span.last >= start && span.first <= end }));
    const leadsIn = (at: number) => spans[at].last < start && !(spans[at + 1]?.first <= start);
    const leadsOut = (at: number) => spans[at].first > end && spans[at - 1]?.last < end;
    return parts
      .filter(({ isInView }, at) => isInView || leadsIn(at) || leadsOut(at))
      .map((part) => ({ ...part, trace: this.#held.get(part.span) }));
  }

  async read(view: View, signal: AbortSignal): Promise<Part[]> {
    const parts: Part[] = this.parts(view).map(({ span, isInView }) => ({ span, isInView }));
    const chosen = affordable(parts);
    const held = (this.#held = new Map(chosen.flatMap(({ span }) => entry(this.#held, span))));
    const waiting = chosen.values();
    const work = async () => {
      for (const part of waiting) {
        if (signal.aborted) return;
        try {
          part.trace = held.get(part.span) ?? (await this.#trace(part.span));
          held.set(part.span, part.trace);
        } catch (error) {
          part.problem = message(error);
        }
      }
    };
    await Promise.all(Array.from({ length: PARALLEL_READS }, work));
    return parts;
  }

  async #trace(span: Span): Promise<Trace> {
    const { module, stream } = this.#track;
    const place = { stream, sample: span.start };
    const lines = { start: this.firstLine, end: this.firstLine + LINES };
    const { times, numbers } = this.#leaf
      ? await module.ask("trace", { ...place, field: this.#leaf.field, members: this.#leaf.members, lines })
      : { times: await module.ask("timing", place), numbers: { lineCount: 0, lines: [] } };
    const [from, to] = [span.start - span.chunk.start, span.end - span.chunk.start];
    return {
      times: new Float64Array(to - from).map((_, at) => Number(times[from + at] - span.first)),
      lineCount: numbers.lineCount,
      lines: numbers.lines.map(({ values, codes }) => ({
        values: values.slice(from, to),
        codes: codes.slice(from, to),
      })),
    };
  }
}

function entry(held: Map<Span, Trace>, span: Span): [Span, Trace][] {
  return held.has(span) ? [[span, held.get(span)!]] : [];
}

/** All of the parts, or every second, fourth and so on. */
function affordable(parts: Part[]): Part[] {
  const sum = (chosen: Part[], cost: (span: Span) => number) => chosen.reduce((all, it) => all + cost(it.span), 0);
  for (let step = 1; ; step *= 2) {
    const chosen = parts.filter((_, at) => at % step === step >> 1);
    const fits =
      chosen.length <= MAX_CHUNKS &&
      sum(chosen, (span) => span.chunk.bytes) <= MAX_BYTES &&
      sum(chosen, (span) => span.end - span.start) <= MAX_SAMPLES;
    // Zooming in must always reach the samples, however large their chunks are.
    if (fits || chosen.length <= 3) return chosen;
  }
}
