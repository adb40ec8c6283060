// What the tests use inside the browser, beside the wrapper that was built.

import type { Value } from "../js/types.ts";

export { Module } from "../js/module.ts";
export { isNumeric, leavesOf } from "../page/leaf.ts";
export { Track } from "../page/track.ts";

/** As `examples/recordings/values.rs` spells it: with its type, and a number by its bits. */
export function spelled(value: Value): unknown {
  const hex = (bytes: Uint8Array) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "number" && !Number.isNaN(value)) {
    return `number ${hex(new Uint8Array(Float64Array.of(value).buffer).reverse())}`;
  }
  if (typeof value !== "object") return `${typeof value} ${value}`;
  if (value instanceof Uint8Array) return `bytes ${hex(value)}`;
  if (Array.isArray(value)) return value.map(spelled);
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, spelled(member)]));
}

export function pixels(image: ImageBitmap | HTMLCanvasElement): ImageData {
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d")!;
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height);
}

/** The number that `NUMBERED` of `pictures.js` draws as stripes; null for an empty canvas. */
export function drawnNumber(image: ImageBitmap | HTMLCanvasElement): number | null {
  const { data, width } = pixels(image);
  if (data.every((byte) => byte === 0)) return null;
  const bit = (at: number) => Number(data[4 * (8 * width + 16 * at + 8)] > 128) << at;
  return [0, 1, 2, 3, 4, 5, 6, 7].reduce((number, at) => number | bit(at), 0);
}
