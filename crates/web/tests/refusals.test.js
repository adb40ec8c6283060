// Damaged files, and servers that do not serve ranges.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { crc32 } from "node:zlib";
import { described, fixture, range, scratch, signal, store, viewer, wrapper } from "./support.js";

const sound = readFileSync(
  described("sound.ca3", [
    signal(
      "counts",
      range(30, (at) => at * 1e9),
      range(30),
    ),
  ]),
);

function written(name, bytes) {
  writeFileSync(scratch(name), bytes);
  return scratch(name);
}

test("a file that is cut short, empty or of another format is named as such, from the disk and from a server", async () => {
  const user = await viewer();
  const cases = [
    ["cut.ca3", sound.subarray(0, -100), /cut\.ca3: the file has no seal: it is truncated.*ca3 recover/],
    ["stub.ca3", sound.subarray(0, 10), /stub\.ca3: the file has no seal/],
    ["empty.ca3", "", /empty\.ca3: not a CA3 file: it is empty/],
    ["page.ca3", "<script>alert(1)</script>", /page\.ca3: not a CA3 file: it starts with "<script>"/],
  ];
  for (const [name, bytes, message] of cases) {
    await user.openFile(written(name, bytes));
    assert.match(await user.text("main"), message);
    await user.openUrl(store.url(scratch(name)));
    assert.match(await user.text("main"), message);
  }
  await user.screenshot("refusal");
});

test("no flipped bit gives a wrong value: it is named as damage, or lies in bytes that are not used", async () => {
  const outcomes = await (
    await wrapper()
  ).evaluate(
    async (bytes) => {
      const outcomes = [];
      for (let at = 0; at < bytes.length; at++) {
        const flipped = new File([Uint8Array.from(bytes.with(at, bytes[at] ^ (1 << (at % 8))))], "flipped.ca3");
        const reading = inside.open(flipped).then((recording) => recording.read("counts", 0, Infinity));
        const outcome = (error) => (error.message.startsWith("flipped.ca3: ") ? error.code : error.message);
        outcomes.push(await reading.then((read) => `${read.ticks} ${read.fields[0].values}`, outcome));
      }
      return outcomes;
    },
    [...sound],
  );
  const right = `${range(30, (at) => at * 1e9)} ${range(30)}`;
  assert.deepEqual(new Set(outcomes), new Set(["not-ca3", "damaged", "unsealed", right]));
  assert.deepEqual(new Set(outcomes.slice(sound.indexOf("CHNK"), sound.indexOf("INDX"))), new Set(["damaged"]));
});

test("the page names a damaged chunk, shows no value from it, and plots the rest", async () => {
  const bytes = Buffer.from(sound);
  const second = bytes.indexOf("CHNK", bytes.indexOf("CHNK") + 1);
  bytes[second + 60] ^= 1;
  const user = await viewer();
  await user.openFile(written("flipped.ca3", bytes));
  const damage = new RegExp(`flipped\\.ca3: damaged at byte ${second}: .*stream "counts", samples 7\\.\\.14`);
  assert.match(await user.text(".notes .error"), damage);
  await user.point(20);
  assert.equal(await user.text(".value"), "20");
  await user.point(10);
  assert.equal(await user.text(".value"), "");
  assert.match(await user.text(".plot > .error"), damage);
  await user.screenshot("damaged");
});

test("a sample whose size overflows 32 bits is refused", async () => {
  const fields = range(8, (at) => ({ name: `field ${at}`, ty: { array: [0x01020304, "u8"] } }));
  const bytes = readFileSync(described("wide.ca3", [{ name: "wide", ticks: [], content: { numbers: [] }, fields }]));
  const seal = bytes.subarray(bytes.lastIndexOf("CKPT"));
  for (let at; (at = seal.indexOf("i\x04\x03\x02\x01")) >= 0;) seal.writeUInt32LE(1 << 29, at + 1);
  seal.writeUInt32LE(crc32(seal.subarray(24)), 16);
  seal.writeUInt32LE(crc32(seal.subarray(0, 20), crc32(seal.subarray(-16, -8))), 20);
  const user = await viewer();
  await user.openFile(written("wider.ca3", bytes));
  assert.match(await user.text("main"), /bytes in one sample is over the limit/);
});

test("a server that ignores Range is named, and its file is not downloaded", async () => {
  copyFileSync(fixture("scalars.ca3"), scratch("large.ca3"));
  truncateSync(scratch("large.ca3"), 2e9);
  const user = await viewer();
  store.sent = 0;
  await user.openUrl(store.url(scratch("large.ca3"), "no-ranges"));
  assert.match(await user.text("main"), /large\.ca3: the server ignores Range requests/);
  const { socket } = store.requests.at(-1);
  if (!socket.destroyed) await new Promise((resolve) => socket.once("close", resolve));
  // Socket buffers fill before the refusal arrives.
  assert.ok(store.sent < 100e6, `${store.sent} bytes were sent`);
});

test("a server without CORS, a missing file and another scheme are named, without the URL's query", async () => {
  const user = await viewer();
  await user.openUrl(store.url(fixture("scalars.ca3"), "no-cors"));
  assert.match(await user.text("main"), /scalars\.ca3: .*Access-Control-Allow-Origin/);
  await user.openUrl(`${store.url(fixture("missing.ca3"))}?signature=secret`);
  assert.match(await user.text("main"), /missing\.ca3: the server answers with the status 404/);
  await user.openUrl("javascript:alert(1)");
  assert.match(await user.text("main"), /this is no http or https address/);
});

test("a server that does not expose Content-Range works", async () => {
  const user = await viewer();
  await user.openUrl(store.url(scratch("sound.ca3"), "hidden-headers"));
  await user.point(12);
  assert.equal(await user.text(".value"), "12");
});

test("a file that changes on the server is not read further", async () => {
  const noise = range(9000, (at) => Math.sin(at));
  const path = described("changing.ca3", [signal("noise", range(9000), noise)], { chunkSamples: 1000 });
  const page = await wrapper();
  const recording = await page.evaluateHandle((url) => inside.open(url), store.url(path));
  utimesSync(path, 0, 0);
  await assert.rejects(
    recording.evaluate((it) => it.read("noise", 0, 9000)),
    /changing\.ca3: it has changed on the server/,
  );
});
