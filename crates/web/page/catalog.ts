// The list of streams, clocks and metadata.

import type { Answer } from "../js/module.ts";
import type { Clock, Stream } from "../js/types.ts";
import { button, el, quoted } from "./dom.ts";
import { counted, hertz, unit } from "./format.ts";
import { isNumeric, leavesOf, type Leaf } from "./leaf.ts";

/** A list grows by so many at a time, since a file may declare many thousands. */
const LISTED = 100;

type Toggle = (stream: number, leaf: Leaf | null, box: HTMLInputElement) => void;

export function catalogList({ streams, clocks, metadata }: Answer<"catalog">, toggle: Toggle): HTMLElement[] {
  const pair = ([key, value]: readonly [string, string]) =>
    el("p", "", el("span", "faint", quoted(key), " "), quoted(value));
  return [
    el(
      "div",
      "streams",
      listed(streams, (stream, at) => streamCard(stream, at, toggle)),
    ),
    el("h2", "", "Clocks"),
    el("div", "card clocks", listed(clocks, clockLine)),
    ...(metadata.length ? [el("h2", "", "Metadata"), el("div", "card", listed(metadata, pair))] : []),
  ];
}

function listed<Item>(items: readonly Item[], line: (item: Item, at: number) => HTMLElement, from = 0): HTMLElement[] {
  const lines = items.slice(from, from + LISTED).map((item, at) => line(item, from + at));
  const rest = items.length - from - LISTED;
  const more = button(`${rest} more…`, "List more", () => more.replaceWith(...listed(items, line, from + LISTED)));
  return rest > 0 ? [...lines, more] : lines;
}

function streamCard(stream: Stream, position: number, toggle: Toggle): HTMLElement {
  const choice = (leaf: Leaf | null, name: Node | string, details: string) => {
    const box = Object.assign(el("input"), { type: "checkbox", onchange: () => toggle(position, leaf, box) });
    const isFirstChoice =
      stream.sampleCount > 0 && (stream.picture || (stream.kind === "signal" && leaf && isNumeric(leaf)));
    box.className = isFirstChoice ? (stream.picture ? "of-camera" : "of-signal") : "";
    return el("label", "", box, name, " ", el("span", "faint", quoted(details)));
  };
  const leafChoice = (leaf: Leaf) => {
    const field = leaf.path.at(-1)!;
    return choice(leaf, quoted(leaf.name), [field.type, field.encoding, unit(field)].filter(Boolean).join(" · "));
  };
  const { picture, fields } = stream;
  const pictureDetails = picture && [
    fields[0].encoding,
    `${picture.width}×${picture.height}`,
    fields[0].role,
    unit(fields[0]),
  ];
  const choices = pictureDetails
    ? choice(null, "picture", pictureDetails.filter(Boolean).join(" · "))
    : fields.length
      ? listed(leavesOf(stream), leafChoice)
      : choice(null, "times", "");
  const facts = [
    stream.kind,
    counted(stream.sampleCount, "sample"),
    stream.rate && hertz(stream.rate),
    stream.onChange && "on change",
  ];
  const summary = el("p", "faint", facts.filter(Boolean).join(" · "), " · clock ", quoted(stream.clock));
  return el("div", "card stream", el("h3", "", quoted(stream.name)), summary, choices);
}

function clockLine({ name, against, pairCount, utcEpochNs }: Clock, position: number): HTMLElement {
  const reference = `the reference${utcEpochNs === null ? "" : ", tied to UTC"}`;
  const link = against !== null && pairCount > 0 && [`${counted(pairCount, "sync pair")} against `, quoted(against)];
  return el(
    "p",
    "",
    quoted(name),
    " ",
    el("span", "faint", position === 0 ? reference : link || "not linked to another"),
  );
}
