// Opens what is dropped, chosen or typed, or the URL in the page's address.

import { Module } from "../js/module.ts";
import { el, fill, message } from "./dom.ts";
import { RecordingPage } from "./recording.ts";

const main = document.querySelector("main")!;
const picker = document.querySelector<HTMLInputElement>("#file")!;
const url = document.querySelector<HTMLInputElement>("#url")!;
let openings = 0;

async function show(file: File | string): Promise<void> {
  const opening = ++openings;
  main.ariaBusy = "true";
  fill(main, el("p", "invitation faint", "Opening…"));
  const page = await Module.of(file)
    .then(async (module) => new RecordingPage(module, await module.ask("catalog", {})))
    .catch((error: unknown) => Object.assign(el("p", "error", message(error)), { role: "alert" }));
  if (opening !== openings) return;
  fill(main, page instanceof RecordingPage ? page.element : page);
  if (page instanceof RecordingPage) page.preview();
  main.ariaBusy = "false";
}

function showLinked(): void {
  // Servers never see what follows the #.
  const linked = new URLSearchParams(location.hash.slice(1)).get("url");
  if (linked) void show((url.value = linked));
}

picker.onchange = () => {
  if (picker.files?.length) void show(picker.files[0]);
  picker.value = "";
};
document.querySelector("form")!.onsubmit = (event) => {
  event.preventDefault();
  void show(url.value.trim());
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  void show(event.dataTransfer.files[0]);
});
addEventListener("hashchange", showLinked);
showLinked();
