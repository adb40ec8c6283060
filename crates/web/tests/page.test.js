// What the page draws and says, and what it asks of the network.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { described, fixture, PAGE, range, recordings, signal, site, store, viewer } from "./support.js";

/** For each column of pixels of the first plot, whether its line is there, and whether a mark of absence is. */
function columns(user) {
  return user.page.$eval(".plot canvas", (canvas) => {
    const { data, width, height } = inside.pixels(canvas);
    const rows = (x, colour) =>
      [...Array(height).keys()].filter((y) => {
        const at = 4 * (y * width + x);
        return data[at + 3] > 100 && colour.every((level, channel) => Math.abs(data[at + channel] - level) < 12);
      });
    return [...Array(width - 74).keys()].map((x) => ({
      line: rows(64 + x, [47, 126, 216]),
      isMarked: rows(64 + x, [232, 179, 23]).length > 0,
    }));
  });
}

const during = (all, from, to) => all.slice(Math.ceil(from * all.length), Math.floor(to * all.length));

test("absent values and a gap in time are holes, and a zero is drawn", async () => {
  const times = range(101).filter((second) => second < 60 || second > 70);
  const numbers = times.map((second) => (second >= 20 && second <= 30 ? null : second >= 80 ? 0 : 5));
  const user = await viewer();
  await user.openFile(
    described("holes.ca3", [
      signal(
        "holes",
        times.map((second) => second * 1e9),
        numbers,
      ),
    ]),
  );
  const all = await columns(user);
  const heights = (from, to) =>
    new Set(during(all, from, to).map(({ line }) => line.length && Math.round(line[0] / 20)));
  assert.deepEqual([heights(0.195, 0.305), heights(0.595, 0.705)], [new Set([0]), new Set([0])]);
  assert.ok(
    [during(all, 0, 0.19), during(all, 0.31, 0.59)]
      .flat()
      .every(({ line }) => line.length && line.every((y) => y < 14)),
  );
  assert.ok(during(all, 0.81, 1).every(({ line }) => line.length && line.every((y) => y > 120)));
  assert.ok(during(all, 0.2, 0.3).some((it) => it.isMarked) && !during(all, 0.31, 1).some((it) => it.isMarked));
  await user.point(25);
  assert.equal(await user.text(".value"), "absent (missing)");
  await user.point(90);
  assert.equal(await user.text(".value"), "0");
  await user.screenshot("holes");
});

test("one spike and one absent value among 100,000 samples are both seen", async () => {
  const numbers = range(100_000, (at) => (at === 25_000 ? 9 : at === 75_000 ? null : 7));
  const path = described(
    "dense.ca3",
    [
      signal(
        "dense",
        range(100_000, (at) => at * 1e6),
        numbers,
      ),
    ],
    { chunkSamples: 9000 },
  );
  const user = await viewer();
  await user.openFile(path);
  const all = await columns(user);
  const where = (test) => new Set(all.flatMap((column, x) => (test(column) ? Math.round((100 * x) / all.length) : [])));
  assert.deepEqual(
    [where(({ line }) => line.length > 100), where((it) => it.isMarked)],
    [new Set([25]), new Set([75])],
  );
  assert.match(await user.text(".notes"), /^Yellow marks: absent values\.$/);
});

test("a value that is written on change holds until the next, also in a view between two chunks", async () => {
  const stream = signal("switch", [0, 1e9, 99e9, 100e9], [0, 1, 0, 0], { on_change: true });
  const user = await viewer();
  await user.openFile(described("switch.ca3", [stream], { chunkSamples: 2 }));
  for (let zooms = 0; zooms < 2; zooms++) {
    const all = during(await columns(user), 0.02, 0.98);
    assert.ok(all.every(({ line }) => line.length && line[0] === all[0].line[0] && line[0] < 14));
    await user.press("Zoom in");
  }
});

test("a clock that steps inside a chunk is followed, and named", async () => {
  const device = (host) => host + (host >= 5e9) * 100e9;
  const clocks = [{ name: "device", against: "host", pairs: range(100, (at) => [0, device(at * 1e8), at * 1e8]) }];
  const counts = signal(
    "counts",
    range(100, (at) => device(at * 1e8)),
    range(100),
    { clock: "device" },
  );
  const user = await viewer();
  await user.openFile(described("step.ca3", [counts], { clocks, chunkSamples: 40 }));
  for (const count of [3, 49, 50, 98]) {
    await user.point((count / 10 + 0.05).toFixed(2));
    assert.equal(await user.text(".value"), String(count));
  }
  assert.match(await user.text(".plot"), /Its clock steps/);
});

test("dragging in a plot moves the cursor, and Ctrl with the wheel zooms around the pointer", async () => {
  const user = await viewer();
  await user.openFile(
    described("ramp.ca3", [
      signal(
        "ramp",
        range(101, (at) => at * 1e9),
        range(101),
      ),
    ]),
  );
  const { mouse, keyboard } = user.page;
  const box = await user.page.locator(".plot canvas").boundingBox();
  const move = (share) => mouse.move(box.x + 64 + share * (box.width - 74), box.y + 50);
  await move(0.1).then(() => mouse.down());
  await move(0.805).then(() => mouse.up());
  await user.idle();
  assert.equal(await user.text(".value"), "80");
  await keyboard.down("Control");
  await mouse.wheel(0, -100);
  await keyboard.up("Control");
  await user.idle();
  await move(0.005).then(() => mouse.down());
  await user.idle();
  assert.equal(await user.text(".value"), "40");
});

test("a 64-bit integer at the cursor keeps every digit", async () => {
  const { streams } = JSON.parse(recordings("values", fixture("scalars.ca3")));
  const isLarge = (value) => /^bigint -?\d{18,}[1379]$/.test(value);
  const stream = streams.find(({ fields }) => fields.some(({ values }) => values.some(isLarge)));
  const field = stream.fields.findIndex(({ values }) => values.some(isLarge));
  const sample = stream.fields[field].values.findIndex(isLarge);
  const user = await viewer();
  await user.openFile(fixture("scalars.ca3"));
  await user.toggle(stream.name, field);
  await user.point((Number(stream.exportedTimes[sample].split(" ")[1]) / 1e9).toFixed(9));
  assert.equal(
    (await user.text(".plot:last-child .value")).split(" ")[0],
    stream.fields[field].values[sample].split(" ")[1],
  );
});

test("every field and camera of every fixture can be shown", async () => {
  const user = await viewer();
  for (const name of readdirSync(fixture("")).filter((it) => it.endsWith(".ca3"))) {
    await user.openUrl(store.url(fixture(name)));
    await user.page.$$eval("aside input:not(:checked)", (boxes) => boxes.forEach((box) => box.click()));
    await user.idle();
    assert.equal(await user.page.locator("section").count(), await user.page.locator("aside input").count(), name);
    assert.equal((await user.text(".error")).trim(), "", name);
    assert.doesNotMatch(await user.text("main"), /undefined|\[object/, name);
    await user.screenshot(name.replace(".ca3", ""));
  }
});

test("users' text stays text", async () => {
  const hostile = (what) => `</script><img src="${store.url("/" + what)}" onerror=alert(1)>{{script}}`;
  const field = { name: hostile("field"), ty: "f64", validity: "field", unit: { unknown: hostile("unit") } };
  const keys = { clock: hostile("clock"), fields: [field], reasons: [[1, hostile("reason")]] };
  const path = described("<b>.ca3", [signal(hostile("stream"), [0], [null], keys)], {
    clocks: [{ name: hostile("clock") }],
  });
  const user = await viewer();
  store.requests = [];
  await user.openFile(path);
  const shown = await user.text("main");
  for (const what of ["stream", "field", "unit", "clock", "reason"]) assert.ok(shown.includes(hostile(what)), what);
  assert.ok(shown.includes("<b>.ca3"));
  assert.equal(await user.page.locator("main img, main script, main b").count(), 0);
  assert.deepEqual(store.requests, []);
  await assert.rejects(
    user.page.$eval("main", (main) => void (main.innerHTML = "<b></b>")),
    /TrustedHTML/,
  );
  await user.screenshot("hostile");
});

test("from the disk, the page shows a dropped file's video and makes no request", async () => {
  const user = await viewer(pathToFileURL(PAGE).href);
  const requests = [];
  user.page.on("request", (request) => requests.push(request.url()));
  await user.screenshot("start");
  const dataTransfer = await user.page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(bytes)], "dropped.ca3"));
      return transfer;
    },
    [...readFileSync(fixture("cameras.ca3"))],
  );
  await user.page.dispatchEvent("main", "drop", { dataTransfer });
  await user.idle();
  assert.match(await user.text("aside"), /^dropped\.ca3[^]*position f64\[3\] · m/);
  assert.match(await user.text(".camera .caption"), /^Packet \d+ at/);
  assert.notDeepEqual(await user.drawnNumbers(), [null]);
  assert.deepEqual(requests, []);
});

test("a link opens its recording, and only ranges of that are asked for", async () => {
  const url = store.url(fixture("electrodes.ca3"));
  [site.requests, store.requests] = [[], []];
  const user = await viewer(`${site.url(PAGE)}#url=${encodeURIComponent(url)}`);
  assert.match(await user.text(".plot"), /voltage uV/);
  assert.equal(site.requests.length, 1);
  const asked = store.requests.map(({ method, url, headers }) =>
    [method, url, "range" in headers, "referer" in headers].join(),
  );
  assert.deepEqual(new Set(asked), new Set([["GET", new URL(url).pathname, true, false].join()]));
});
