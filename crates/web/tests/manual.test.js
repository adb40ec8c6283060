// The manual's example, against the wrapper and the types that were built.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixture, ROOT, scratch, site, wrapper } from "./support.js";

const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/browser.md"), "utf8"));
cpSync(join(ROOT, "target/web"), scratch(""), { recursive: true });
copyFileSync(fixture("cameras.ca3"), scratch("cameras.ca3"));

test("the example runs", async () => {
  writeFileSync(scratch("example.js"), `${example}export const seen = [ticks[1], fields[0].values[1], frame.width];`);
  const seen = await (
    await wrapper()
  ).evaluate(async (url) => (await import(url)).seen, site.url(scratch("example.js")));
  assert.deepEqual(seen, [20_000_000n, [1 / 64, 2, 1.5], 64]);
});

test("the example has its types", () => {
  writeFileSync(scratch("typed.mts"), `${example}// @ts-expect-error\nticks[0] + 1;\n`);
  const options = ["--noEmit", "--strict", "--target", "es2023", "--module", "nodenext", "typed.mts"];
  execFileSync(join(ROOT, "crates/web/node_modules/.bin/tsc"), options, { cwd: scratch(""), stdio: "inherit" });
});
