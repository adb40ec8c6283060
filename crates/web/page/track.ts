// Where the chunks of one stream lie in time, and which sample lies at a time.

import type { Answer, Module } from "../js/module.ts";
import type { Stream } from "../js/types.ts";

/** A segment of a clock. Only the samples on one timeline can be compared. */
export interface Timeline {
  readonly clock: number;
  readonly segment: number;
}

/** The samples of one chunk that lie in one segment of their clock. */
export interface Span {
  readonly start: number;
  readonly end: number;
  readonly chunk: Answer<"index">[number];
  readonly timeline: Timeline;
  /** Their earliest and latest time. */
  readonly first: bigint;
  readonly last: bigint;
}

export interface Found {
  readonly sample: number;
  readonly time: bigint;
}

export const isSame = (a: Timeline, b: Timeline): boolean => a.clock === b.clock && a.segment === b.segment;
export const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const most = (a: bigint, b: bigint): bigint => (a > b ? a : b);

export class Track {
  readonly module: Module;
  readonly stream: number;
  readonly descriptor: Stream;
  readonly runs: Answer<"timelines">;
  /** In the order of their samples, which need not be that of their times. */
  readonly #spans: Span[] = [];

  private constructor(module: Module, stream: number, descriptor: Stream, runs: Answer<"timelines">) {
    [this.module, this.stream, this.descriptor, this.runs] = [module, stream, descriptor, runs];
  }

  /** Reads the stream's index, and the times of a chunk only where its clock resets or steps inside it. */
  static async read(module: Module, stream: number, descriptor: Stream): Promise<Track> {
    const track = new Track(module, stream, descriptor, await module.ask("timelines", { stream }));
    let run = 0;
    for (let sample = 0; sample < descriptor.sampleCount;) {
      for (const chunk of await module.ask("index", { stream, sample })) {
        const times = chunk.times ? null : await module.ask("timing", { stream, sample });
        while (sample < Math.min(chunk.end, descriptor.sampleCount)) {
          if (track.runs[run].end === sample) run++;
          const [timeline, end] = [track.runs[run], Math.min(track.runs[run].end, chunk.end)];
          const own = times?.subarray(sample - chunk.start, end - chunk.start);
          const [first, last] = own ? [own.reduce(least), own.reduce(most)] : chunk.times!;
          track.#spans.push({ start: sample, end, chunk, timeline, first, last });
          sample = end;
        }
      }
    }
    return track;
  }

  spans(timeline: Timeline): Span[] {
    return this.#spans.filter((span) => isSame(span.timeline, timeline));
  }

  /** The latest sample that is not after `time`; of several, the last. A hidden packet does not count. */
  atOrBefore(timeline: Timeline, time: bigint): Promise<Found | null> {
    return this.#nearest(timeline, time, -1n);
  }

  atOrAfter(timeline: Timeline, time: bigint): Promise<Found | null> {
    return this.#nearest(timeline, time, 1n);
  }

  async #nearest(timeline: Timeline, time: bigint, direction: bigint): Promise<Found | null> {
    const distance = (to: bigint) => (to - time) * direction;
    const candidates = this.spans(timeline)
      .map((span) => ({ span, ends: [distance(span.first), distance(span.last)] }))
      .filter(({ ends }) => ends.reduce(most) >= 0n)
      .map(({ span, ends }) => ({ span, leastDistance: most(0n, ends.reduce(least)) }))
      .sort((a, b) => Number(a.leastDistance - b.leastDistance));

    let best: (Found & { distance: bigint; order: bigint }) | null = null;
    for (const { span, leastDistance } of candidates) {
      if (best && leastDistance > best.distance) break;
      const place = { stream: this.stream, sample: span.start };
      const packets = this.descriptor.picture && (await this.module.ask("packets", place));
      const times = await this.module.ask("timing", place);
      for (let sample = span.start; sample < span.end; sample++) {
        const at = sample - span.chunk.start;
        const away = distance(times[at]);
        if (away < 0n || (best && away > best.distance) || packets?.hidden[at]) continue;
        const order = packets?.order[at] ?? 0n;
        if (!best || away < best.distance || order > best.order || (order === best.order && sample > best.sample)) {
          best = { sample, time: times[at], distance: away, order };
        }
      }
    }
    return best;
  }
}
