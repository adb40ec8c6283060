// The ranges of a file that were used last.

import type { Source } from "./source.ts";

/** A shorter read grows to whole blocks, since what lies beside it is often wanted next. */
const BLOCK_BYTES = 16 << 10;
const KEPT_BYTES = 64 << 20;
const KEPT_RANGES = 1024;

interface Range {
  readonly start: number;
  readonly end: number;
  readonly bytes: Promise<Uint8Array>;
}

export class Cache {
  /** Those that came from the source. */
  bytesRead = 0;
  onRead?: () => void;
  readonly #source: Source;
  /** From the least recently used. */
  readonly #ranges = new Set<Range>();
  #keptBytes = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  async read(start: number, end: number): Promise<Uint8Array> {
    const range = [...this.#ranges].find((it) => it.start <= start && end <= it.end) ?? this.#fetch(start, end);
    this.#drop(range);
    this.#ranges.add(range);
    this.#keptBytes += range.end - range.start;
    for (const old of this.#ranges) {
      if (old === range || (this.#keptBytes <= KEPT_BYTES && this.#ranges.size <= KEPT_RANGES)) break;
      this.#drop(old);
    }
    try {
      return (await range.bytes).subarray(start - range.start, end - range.start);
    } catch (error) {
      this.#drop(range);
      throw error;
    }
  }

  #fetch(start: number, end: number): Range {
    if (end - start < BLOCK_BYTES) {
      start -= start % BLOCK_BYTES;
      end = Math.min(Math.ceil(end / BLOCK_BYTES) * BLOCK_BYTES, this.#source.size);
    }
    const bytes = this.#source.read(start, end).then((read) => {
      this.bytesRead += read.length;
      this.onRead?.();
      return read;
    });
    return { start, end, bytes };
  }

  #drop(range: Range): void {
    if (this.#ranges.delete(range)) this.#keptBytes -= range.end - range.start;
  }
}
