// Numbers as text. Times are nanoseconds, and never pass through a float.

import type { Field, Ratio, Value } from "../js/types.ts";

export const SECOND = 1_000_000_000n;

export function seconds(ns: bigint): string {
  const size = ns < 0n ? -ns : ns;
  const fraction = String(size % SECOND)
    .padStart(9, "0")
    .replace(/0+$/, "");
  return `${ns < 0n ? "-" : ""}${size / SECOND}${fraction && "."}${fraction}`;
}

/** Whole ticks are cut to the nanosecond. */
export function ticksAsSeconds(ticks: bigint | number, [numerator, denominator]: Ratio): string {
  if (typeof ticks === "number") return String((ticks * Number(numerator)) / Number(denominator));
  return seconds((ticks * numerator * SECOND) / denominator);
}

export function parseSeconds(text: string): bigint | null {
  const parts = /^(-?)(\d+)(?:\.(\d{0,9}))?$/.exec(text.trim());
  return parts && BigInt(parts[1] + parts[2] + (parts[3] ?? "").padEnd(9, "0"));
}

export function duration(ns: bigint): string {
  const [unit, length] = ns >= SECOND ? ["s", 1e9] : ns >= 1_000_000n ? ["ms", 1e6] : ["µs", 1e3];
  return `${rounded(Number(ns) / length, 4)} ${unit}`;
}

export function rounded(number: number, digits = 7): string {
  return String(Number(number.toPrecision(digits)));
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${rounded(bytes / 1000 ** power, 3)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

export function hertz([numerator, denominator]: Ratio): string {
  return `${rounded(Number(numerator) / Number(denominator), 6)} Hz`;
}

export function unit({ unit }: Field): string {
  return unit ? (unit.isUcum ? unit.text : `unknown unit (${unit.text})`) : "";
}

/** In the field's unit. An integer with no conversion keeps every digit. */
export function inUnit(stored: number | bigint, field: Field, element: number): string {
  const conversion = field.conversion[element] ?? field.conversion[0] ?? 1;
  const offset = field.offset[element] ?? field.offset[0] ?? 0;
  if (conversion !== 1 || offset !== 0) return rounded(Number(stored) * conversion + offset, 9);
  if (typeof stored === "bigint" || !/^(list<)*f(16|32)/.test(field.type)) return String(stored);
  const texts = [6, 7, 8, 9].map((digits) => rounded(stored, digits));
  return texts.find((text) => Math.fround(Number(text)) === stored) ?? String(stored);
}

export function valueText(value: Value, field: Field, element: number): string {
  if (typeof value === "number" || typeof value === "bigint") return inUnit(value, field, element);
  if (value instanceof Uint8Array) return counted(value.length, "byte");
  return value === null ? "absent" : JSON.stringify(value);
}
