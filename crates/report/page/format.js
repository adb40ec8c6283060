"use strict";

// Numbers as text. Times are in nanoseconds.

const SECOND = 1e9;
const DAY = 86400 * SECOND;
/** @type {[string, number][]} */
const UNITS = [
  ["years", 365.25 * DAY], ["days", DAY], ["h", 3600 * SECOND], ["min", 60 * SECOND],
  ["s", SECOND], ["ms", 1e6], ["µs", 1e3], ["ns", 1],
];

/** About three significant digits. */
function rounded(value) {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

function duration(ns) {
  const fits = ([, length]) => Math.abs(ns) >= (length > SECOND ? 2 * length : length);
  const [unit, length] = UNITS.find(fits) ?? ["ns", 1];
  return ns === 0 ? "0" : `${rounded(ns / length)} ${unit}`;
}

function signed(ns) {
  return (ns > 0 ? "+" : "") + duration(ns);
}

/** A time on the timeline, with the digits that tell times `step` apart, in the form that `reach` needs. */
function moment(ns, step = 1e7, reach = Math.abs(ns)) {
  const decimals = Math.min(9, Math.max(0, Math.ceil(9 - Math.log10(step) - 1e-9)));
  const [digits, part] = (Math.abs(ns) / SECOND).toFixed(decimals).split(".");
  const whole = Number(digits);
  const sign = ns < 0 && whole + Number(part ?? 0) > 0 ? "-" : "";
  const fraction = part ? `.${part}` : "";
  if (reach < 60 * SECOND) return `${sign}${whole}${fraction} s`;
  const [days, hours, minutes] = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  const seconds = two(whole % 60) + fraction;
  if (reach < 3600 * SECOND) return `${sign}${Math.floor(whole / 60)}:${seconds}`;
  if (step >= DAY) return `${sign}${days} d`;
  return `${sign}${days ? `${days} d ` : ""}${hours}:${two(minutes)}:${seconds}`;
}

function percent(share) {
  return `${rounded(100 * share)}%`;
}

function hertz(rate) {
  return rate < 0.1 ? `every ${duration(SECOND / rate)}` : `${Number(rate.toPrecision(rate < 1e4 ? 4 : 6))} Hz`;
}

function whole(count) {
  return count.toLocaleString("en-US");
}

function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A dash for what is not known. */
function orDash(value, format) {
  return value === null ? "–" : format(value);
}

/** The least of 1, 2 and 5 times a power of ten that is not under `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

/** The same for an axis of time, where minutes and hours are round. */
function timeStep(least) {
  if (least <= 10 * SECOND) return roundStep(least);
  const steps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  return steps.map((step) => step * SECOND).find((step) => step >= least) ?? roundStep(least / DAY) * DAY;
}
