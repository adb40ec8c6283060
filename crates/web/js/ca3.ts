// The public wrapper. Whatever this file exports is a promise to its users.

import { Module } from "./module.ts";
import { decodeFrame } from "./picture/frame.ts";
import { joinSamples, readSamples } from "./samples.ts";
import type { Clock, Metadata, Samples, Stream } from "./types.ts";

export { Ca3Error, type ErrorCode } from "./error.ts";
export type { Clock, Field, Metadata, Picture, Ratio, Samples, Stream, Value } from "./types.ts";

export interface Recording {
  /** The first is the reference. */
  readonly clocks: readonly Clock[];
  readonly streams: readonly Stream[];
  readonly metadata: Metadata;
  /** How much of the file has been read so far. */
  readonly bytesRead: number;

  /** The samples from `start` up to `end`, cut to the stream's length. */
  read(stream: string, start: number, end: number): Promise<Samples>;

  /** The picture of one sample of a camera, upright. Samples count in decode order, as in `read`. */
  frame(stream: string, sample: number): Promise<ImageBitmap>;
}

/** Opens a sealed file, reading only its header and its seal. A URL's server must answer range requests. */
export async function open(file: Blob | URL | string): Promise<Recording> {
  const module = await Module.of(file);
  const { clocks, streams, metadata } = await module.ask("catalog", {});

  function position(name: string, samples: number[]): number {
    const found = streams.findIndex((stream) => stream.name === name);
    if (found < 0) throw module.error("argument", `there is no stream ${JSON.stringify(name)}`);
    const wrong = samples.findIndex((sample) => sample !== Infinity && !(Number.isInteger(sample) && sample >= 0));
    if (wrong >= 0) throw module.error("argument", `${samples[wrong]} is not the number of a sample`);
    return found;
  }

  return {
    clocks,
    streams,
    metadata,
    get bytesRead() {
      return module.cache.bytesRead;
    },
    async read(name, start, end) {
      const stream = position(name, [start, end]);
      const parts = await readSamples(module, stream, start, Math.min(end, streams[stream].sampleCount));
      return joinSamples(streams[stream], parts);
    },
    async frame(name, sample) {
      const stream = position(name, [sample]);
      return (await decodeFrame({ module, stream, descriptor: streams[stream] }, sample)).bitmap;
    },
  };
}
