// One instance of the WebAssembly module, and the file that it reads.

import wasm from "ca3-wasm";
import { readAnswer } from "./answer.ts";
import { Cache } from "./cache.ts";
import { Ca3Error, type ErrorCode } from "./error.ts";
import { blobSource, urlSource, type Source } from "./source.ts";
import type { Clock, Metadata, Samples, Stream } from "./types.ts";

interface At {
  stream: number;
  sample: number;
}

/** Each request of `src/recording.rs`, with its arguments and its answer. */
interface Requests {
  catalog: [object, { clocks: Clock[]; streams: Stream[]; metadata: Metadata }];
  configuration: [{ stream: number }, Uint8Array<ArrayBuffer>];
  timelines: [{ stream: number }, { start: number; end: number; clock: number; segment: number; hasSteps: boolean }[]];
  index: [At, { start: number; end: number; bytes: number; times: [bigint, bigint] | null }[]];
  timing: [At, BigInt64Array];
  values: [At & { end: number }, Samples];
  packets: [At, { start: number; lengths: number[]; order: BigInt64Array; keyframe: Uint8Array; hidden: Uint8Array }];
  trace: [
    At & { field: number; members: number[]; lines: { start: number; end: number } },
    { times: BigInt64Array; numbers: { lineCount: number; lines: { values: Float64Array; codes: Uint8Array }[] } },
  ];
  deepGrey: [At, { width: number; height: number; bytes: Uint8Array } | null];
}

export type Answer<Name extends keyof Requests> = Requests[Name][1];

type Reply = { value: unknown } | { lacks: [number, number] } | { error: string; code: ErrorCode };
type Part = [offset: number, bytes: Uint8Array];

interface Exports {
  memory: WebAssembly.Memory;
  room_for_bytes(offset: bigint, length: number): number;
  room_for_request(length: number): number;
  answer(size: bigint): number;
}

let compiled: Promise<WebAssembly.Module> | undefined;

export class Module {
  readonly source: Source;
  readonly cache: Cache;
  readonly #exports: Exports;

  private constructor(source: Source, exports: Exports) {
    this.source = source;
    this.cache = new Cache(source);
    this.#exports = exports;
  }

  static async of(file: Blob | URL | string): Promise<Module> {
    const source = file instanceof Blob ? blobSource(file) : await urlSource(file);
    const instance = await WebAssembly.instantiate(await (compiled ??= WebAssembly.compile(wasm)));
    return new Module(source, instance.exports as unknown as Exports);
  }

  async ask<Name extends keyof Requests>(name: Name, request: Requests[Name][0]): Promise<Answer<Name>> {
    const message = new TextEncoder().encode(JSON.stringify({ [name]: request }));
    const parts: Part[] = [];
    for (;;) {
      const reply = this.#attempt(message, parts);
      if ("value" in reply) return reply.value as Answer<Name>;
      if ("error" in reply) throw this.error(reply.code, reply.error);
      parts.push([reply.lacks[0], await this.cache.read(...reply.lacks)]);
    }
  }

  error(code: ErrorCode, problem: string, cause?: unknown): Ca3Error {
    return new Ca3Error(code, this.source.name, problem, cause);
  }

  #attempt(message: Uint8Array, parts: Part[]): Reply {
    const exports = this.#exports;
    // An address above 2 GiB arrives negative, and any call may replace the memory's buffer.
    const put = (address: number, bytes: Uint8Array) => new Uint8Array(exports.memory.buffer).set(bytes, address >>> 0);
    try {
      for (const [offset, bytes] of parts) put(exports.room_for_bytes(BigInt(offset), bytes.length), bytes);
      put(exports.room_for_request(message.length), message);
      const address = exports.answer(BigInt(this.source.size)) >>> 0;
      return readAnswer(exports.memory.buffer, address) as Reply;
    } catch (cause) {
      throw this.error("unsupported", "the reader stopped, most likely for lack of memory; open the file again", cause);
    }
  }
}
