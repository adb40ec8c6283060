import type { Module } from "./module.ts";
import type { Samples, Stream } from "./types.ts";

/** A range of samples that the stream has, from as many chunks as hold them. */
export async function readSamples(
  module: Module,
  stream: number,
  start: number,
  end: number,
  signal?: AbortSignal,
): Promise<Samples[]> {
  const parts: Samples[] = [];
  for (let sample = start; sample < end;) {
    signal?.throwIfAborted();
    const part = await module.ask("values", { stream, sample, end });
    parts.push(part);
    sample += part.ticks.length;
  }
  return parts;
}

export function joinSamples(stream: Stream, parts: Samples[]): Samples {
  return {
    ticks: new BigInt64Array(joined(parts.map((part) => part.ticks))),
    times: stream.times.map((column, at) => {
      const bytes = joined(parts.map((part) => part.times[at]));
      return column.kind === "f64" ? new Float64Array(bytes) : new BigInt64Array(bytes);
    }),
    fields: stream.fields.map((_, at) => ({
      values: parts.flatMap((part) => part.fields[at].values),
      codes: new Uint8Array(joined(parts.map((part) => part.fields[at].codes))),
    })),
  };
}

function joined(arrays: ArrayBufferView[]): ArrayBuffer {
  const bytes = new Uint8Array(arrays.reduce((sum, array) => sum + array.byteLength, 0));
  let next = 0;
  for (const { buffer, byteOffset, byteLength } of arrays) {
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), next);
    next += byteLength;
  }
  return bytes.buffer;
}
