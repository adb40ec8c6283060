// The parts of a stream that can be plotted: its fields, and the members of the structs in them.

import type { Field, Stream, Value } from "../js/types.ts";

export interface Leaf {
  readonly name: string;
  /** The position of the stream's field, and of the members that lead from there. */
  readonly field: number;
  readonly members: number[];
  /** Those fields themselves, the leaf last. */
  readonly path: Field[];
}

export function leavesOf(stream: Stream): Leaf[] {
  const within = (path: Field[], [field, ...members]: number[]): Leaf[] => {
    const inner = path.at(-1)!.members;
    if (inner.length) return inner.flatMap((member, at) => within([...path, member], [field, ...members, at]));
    return [{ name: path.map((it) => it.name).join("."), field, members, path }];
  };
  return stream.fields.flatMap((field, at) => within([field], [at]));
}

export function isNumeric(leaf: Leaf): boolean {
  return !/text|bytes/.test(leaf.path.at(-1)!.type);
}

/** The single values of a leaf in one sample, in the order of a plot's lines, each with its element in the leaf. */
export function singleValues(value: Value, path: Field[]): [value: Value, element: number][] {
  const [field, member] = path;
  const flat = (it: Value): Value[] => (Array.isArray(it) ? it.flatMap(flat) : [it]);
  if (member) {
    const structs = flat(value) as (Record<string, Value> | null)[];
    return structs.flatMap((struct) => (struct ? singleValues(struct[member.name], path.slice(1)) : [[null, 0]]));
  }
  const axes = /\[([\d, ]+)\]$/.exec(field.type)?.[1].split(",") ?? [];
  const elements = axes.reduce((outer) => outer.flatMap((it) => (Array.isArray(it) ? it : [it])), [value]);
  return elements.flatMap((element, at) => flat(element).map((it): [Value, number] => [it, at]));
}
