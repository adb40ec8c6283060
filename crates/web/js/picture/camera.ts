import type { Ca3Error, ErrorCode } from "../error.ts";
import type { Module } from "../module.ts";
import type { Stream } from "../types.ts";

export interface Camera {
  readonly module: Module;
  readonly stream: number;
  readonly descriptor: Stream;
}

export function refusal(camera: Camera, code: ErrorCode, problem: string, cause?: unknown): Ca3Error {
  return camera.module.error(code, `stream ${JSON.stringify(camera.descriptor.name)}: ${problem}`, cause);
}
