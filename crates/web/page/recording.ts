// An open recording: its catalog, and the panels that were chosen from it.

import type { Answer, Module } from "../js/module.ts";
import { CameraPanel } from "./camera.ts";
import { catalogList } from "./catalog.ts";
import { Controls } from "./controls.ts";
import { el, fill, message, quoted } from "./dom.ts";
import { size } from "./format.ts";
import type { Leaf } from "./leaf.ts";
import type { Panel } from "./panel.ts";
import { PlotPanel } from "./plot.ts";
import { isSame, least, most, Track, type Timeline } from "./track.ts";
import { View } from "./view.ts";

/** Of a larger file, nothing but the catalog is read until it is asked for. */
const PREVIEWED_BYTES = 64 << 20;

export class RecordingPage {
  readonly element: HTMLElement;
  readonly #module: Module;
  readonly #catalog: Answer<"catalog">;
  readonly #view = new View();
  readonly #controls: Controls;
  readonly #cameras = el("div", "cameras");
  readonly #plots = el("div");
  readonly #problem = el("p", "error");
  readonly #hint = el("p", "invitation faint", "Choose cameras and fields from the list.");
  readonly #tracks = new Map<number, Track>();
  readonly #panels = new Map<HTMLInputElement, Panel>();
  #timeline: Timeline | undefined;
  #queue = Promise.resolve();

  constructor(module: Module, catalog: Answer<"catalog">) {
    [this.#module, this.#catalog] = [module, catalog];
    this.#controls = new Controls(this.#view, catalog.clocks, (timeline) => this.#arrange(timeline));
    this.#controls.element.hidden = true;
    const { source, cache } = module;
    const progress = el("p", "progress faint");
    cache.onRead = () => fill(progress, `${size(source.size)} · reads so far: ${size(cache.bytesRead)}`);
    cache.onRead();
    const list = catalogList(catalog, (stream, leaf, box) => this.#toggle(stream, leaf, box));
    const panels = el("div", "", this.#controls.element, this.#problem, this.#hint, this.#cameras, this.#plots);
    this.element = el(
      "div",
      "recording",
      el("aside", "", el("h2", "", quoted(source.name.split("/").at(-1)!)), progress, list),
      panels,
    );
  }

  /** Shows the first camera and the first signal of a small file, once the page is in the document. */
  preview(): void {
    if (this.#module.source.size > PREVIEWED_BYTES) return;
    for (const first of [".of-camera", ".of-signal"]) this.element.querySelector<HTMLElement>(first)?.click();
  }

  #toggle(stream: number, leaf: Leaf | null, box: HTMLInputElement): void {
    const apply = async () => {
      this.#panels.get(box)?.close();
      this.#panels.delete(box);
      fill(this.#problem);
      if (box.checked) this.#panels.set(box, await this.#panel(stream, leaf));
    };
    const report = (error: unknown) => {
      box.checked = false;
      fill(this.#problem, message(error));
    };
    this.element.ariaBusy = "true";
    const queue = (this.#queue = this.#queue
      .then(apply)
      .catch(report)
      .then(() => {
        this.#arrange(this.#timeline);
        this.element.ariaBusy = String(queue !== this.#queue);
      }));
  }

  async #panel(stream: number, leaf: Leaf | null): Promise<Panel> {
    const track = this.#tracks.get(stream) ?? (await Track.read(this.#module, stream, this.#catalog.streams[stream]));
    this.#tracks.set(stream, track);
    const isCamera = track.descriptor.picture !== null;
    const panel = isCamera ? new CameraPanel(track, this.#view) : new PlotPanel(track, this.#view, leaf);
    (isCamera ? this.#cameras : this.#plots).append(panel.element);
    return panel;
  }

  /** Fits the view to the panels, on the wanted timeline if any of them is on it. */
  #arrange(wanted: Timeline | undefined): void {
    const tracks = [...this.#panels.values()].map((panel) => panel.track);
    const runs = tracks.flatMap((track) => track.runs);
    const timelines = [...new Map(runs.map((run) => [`${run.clock} ${run.segment}`, run])).values()];
    const timeline = timelines.find((it) => wanted && isSame(it, wanted)) ?? timelines.at(0);
    const isNew = !timeline || !this.#timeline || !isSame(timeline, this.#timeline);
    [this.#timeline, this.#hint.hidden, this.#controls.element.hidden] = [timeline, tracks.length > 0, !timeline];
    this.#controls.offer(timelines);
    if (!timeline) return tracks.length ? this.#view.point(0n) : undefined;
    const spans = tracks.flatMap((track) => track.spans(timeline));
    const [first, last] = [spans.map((span) => span.first).reduce(least), spans.map((span) => span.last).reduce(most)];
    this.#view.cover(timeline, first, last, isNew ? (first + last) / 2n : null);
  }
}
