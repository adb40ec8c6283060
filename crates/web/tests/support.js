// Headless Chromium, two servers and a scratch folder, for the tests of one file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, afterEach } from "node:test";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";
import { serve } from "./server.js";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const PAGE = join(ROOT, "target/web/index.html");
const TOOL = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug/examples/recordings");

const folder = mkdtempSync(join(tmpdir(), "ca3-web-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
export const scratch = (name) => join(folder, name);
export const fixture = (name) => join(ROOT, "fixtures/recordings", name);

// Recordings come from another origin than the page, as they do from a bucket.
export const site = await serve([ROOT, folder]);
export const store = await serve([ROOT, folder]);
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

const complaints = [];
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  assert.deepEqual(complaints.splice(0), []);
});
after(async () => {
  await browser.close();
  [site, store].forEach((server) => server.close());
});

export function recordings(...command) {
  return execFileSync(TOOL, command, { encoding: "utf8", maxBuffer: 1 << 30 });
}

/** Writes a recording with `examples/recordings/described.rs`. Bigints become JSON numbers with all their digits. */
export function described(name, streams, { clocks = [], chunkSamples = 7 } = {}) {
  const all = { clocks: [{ name: "host", is_reference: true }, ...clocks], streams, chunk_samples: chunkSamples };
  const json = JSON.stringify(all, (_, value) => (typeof value === "bigint" ? `bigint ${value}` : value));
  writeFileSync(scratch(`${name}.json`), json.replace(/"bigint (-?\d+)"/g, "$1"));
  recordings("described", scratch(`${name}.json`), scratch(name));
  return scratch(name);
}

/** A stream of one number, which is absent where it is null. */
export function signal(name, ticks, numbers, keys = {}) {
  return { name, ticks, content: { numbers }, fields: [{ name: "value", ty: "f64", validity: "field" }], ...keys };
}

export const range = (count, each = (at) => at) => Array.from({ length: count }, (_, at) => each(at));

const inside = buildSync({
  entryPoints: [join(import.meta.dirname, "inside.ts")],
  bundle: true,
  write: false,
  globalName: "inside",
  footer: { js: "globalThis.inside = inside;" },
  alias: { "ca3-wasm": join(ROOT, "target/wasm/wasm32-unknown-unknown/web/ca3_web.wasm") },
  loader: { ".wasm": "binary" },
}).outputFiles[0].text;

async function tab(url) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  page.on("console", (line) => /Content.Security|garbage collected/.test(line.text()) && complaints.push(line.text()));
  await page.addInitScript(inside);
  await page.goto(url);
  return page;
}

/** An empty page, in which `inside.open` is that of the wrapper that was built. */
export async function wrapper() {
  writeFileSync(scratch("empty.html"), "<!doctype html>");
  const page = await tab(site.url(scratch("empty.html")));
  const url = site.url(join(ROOT, "target/web/ca3.js"));
  await page.evaluate(async (url) => void (globalThis.inside = { ...inside, ...(await import(url)) }), url);
  return page;
}

/** The page, with a user's ways to work it. Each waits until the page is done. */
export async function viewer(url = site.url(PAGE)) {
  const page = await tab(url);
  const idle = () =>
    page.evaluate(async () => {
      const frame = () => new Promise(requestAnimationFrame);
      do await frame().then(frame);
      while (document.querySelector('[aria-busy="true"]'));
    });
  const exactly = (text) => page.getByText(text, { exact: true });
  const enter = (selector, text) => page.fill(selector, text).then(() => page.press(selector, "Enter"));
  await idle();
  return {
    page,
    idle,
    openUrl: (address) => enter("#url", address).then(idle),
    openFile: (path) => page.setInputFiles("#file", path).then(idle),
    point: (seconds) => enter("#cursor", String(seconds)).then(idle),
    press: (title) => page.getByTitle(title).first().click().then(idle),
    text: async (selector) => (await page.locator(selector).allInnerTexts()).join("\n"),
    drawnNumbers: () => page.$$eval(".camera canvas", (canvases) => canvases.map(inside.drawnNumber)),
    async toggle(stream, choice = 0) {
      const card = page.locator(".stream", { has: page.locator("h3").filter({ has: exactly(stream) }) });
      await card.locator("input").nth(choice).click();
      await idle();
    },
    async screenshot(name) {
      mkdirSync(join(ROOT, "target/web-screenshots"), { recursive: true });
      await page.screenshot({ path: join(ROOT, "target/web-screenshots", `${name}.png`), fullPage: true });
    },
  };
}
