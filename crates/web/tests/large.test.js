// Files too large to read whole. The server counts the bytes.

import assert from "node:assert/strict";
import { rmSync, statSync } from "node:fs";
import { test } from "node:test";
import { numberedImages } from "./pictures.js";
import { recordings, scratch, store, viewer } from "./support.js";

test("a file of 1 GB opens after reading under 1 MB, and its plots say what they leave out", async (context) => {
  const path = scratch("gigabyte.ca3");
  recordings("gigabyte", numberedImages("jpeg", 78).content.images.paths[77], path);
  context.after(() => rmSync(path));
  assert.ok(statSync(path).size >= 1e9);
  const user = await viewer();
  async function cost(what, action) {
    [store.sent, store.requests] = [0, []];
    await action();
    context.diagnostic(`${what}: ${store.sent} bytes in ${store.requests.length} requests`);
    return store.sent;
  }

  const opening = await cost(`opening ${statSync(path).size} bytes`, () => user.openUrl(store.url(path)));
  assert.match(
    await user.text("aside"),
    /electrodes\s+signal · 1,200,000 samples · clock host\s+voltage i16\[128\] · uV/,
  );
  const frame = await cost("a frame", () => user.toggle("left"));
  assert.deepEqual(await user.drawnNumbers(), [77]);
  assert.ok(opening > 0 && opening + frame < 1e6);

  assert.ok((await cost("a plot of all electrodes", () => user.toggle("electrodes"))) < 20e6);
  assert.match(await user.text(".notes"), /Hatched: 1,1\d\d,\d00 samples of 1,200,000 are not read/);
  await user.toggle("count");
  await user.point("1111.111");
  assert.match(await user.text(".plot:last-child .value"), /^1111111$/);
  await user.screenshot("gigabyte");
  for (let times = 0; times < 4; times++) await user.press("Zoom in");
  assert.equal((await user.text(".notes")).trim(), "");
  await user.page.locator(".first-line").first().fill("126");
  await user.page.keyboard.press("Enter");
  await user.idle();
  assert.equal(await user.text(".plot:first-child .value"), "[126] 5051\n[127] 5091");
  await user.screenshot("gigabyte-zoomed");
});

test("chunks beyond 4 GiB are read, from a server and from the disk", async () => {
  const path = scratch("sparse.ca3");
  recordings("sparse", path);
  assert.ok(statSync(path).size > 2 ** 32);
  const user = await viewer();
  for (const open of [() => user.openUrl(store.url(path)), () => user.openFile(path)]) {
    await open();
    await user.toggle("count");
    for (const count of [123, 1789]) {
      await user.point(count / 1000);
      assert.equal(await user.text(".value"), String(count));
    }
    assert.match(await user.text(".progress"), /^4\.56 GB · reads so far: [\d.]+ kB$/);
  }
});
