// The frame at the cursor.

import { decodeFrame } from "../js/picture/frame.ts";
import { el, quoted } from "./dom.ts";
import { inUnit, unit } from "./format.ts";
import { Panel } from "./panel.ts";
import type { Track } from "./track.ts";
import type { View } from "./view.ts";

export class CameraPanel extends Panel {
  readonly #canvas = el("canvas");
  #shown: { sample: number; legend: string } | null = null;

  constructor(track: Track, view: View) {
    super(track, view, "camera", quoted(track.descriptor.name));
    this.body.append(this.#canvas);
  }

  protected async show(sample: number, signal: AbortSignal): Promise<string> {
    if (this.#shown?.sample === sample) return this.#shown.legend;
    const { bitmap, depths } = await decodeFrame(this.track, sample, signal);
    [this.#canvas.width, this.#canvas.height] = [bitmap.width, bitmap.height];
    this.#canvas.getContext("2d")!.drawImage(bitmap, 0, 0);
    bitmap.close();
    const [data] = this.track.descriptor.fields;
    const ends = depths?.map((depth) => inUnit(depth, { ...data, type: "f32" }, 0));
    const legend = ends ? `yellow to blue: ${ends[0]} to ${ends[1]} ${unit(data)}` : "";
    this.#shown = { sample, legend };
    return legend;
  }

  protected clear(): void {
    this.#shown = null;
    this.#canvas.getContext("2d")!.reset();
  }
}
