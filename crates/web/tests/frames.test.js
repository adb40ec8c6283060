// The frame that is shown is the one whose number ffmpeg drew.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { ffmpeg, numbered, numberedImages } from "./pictures.js";
import { described, range, scratch, signal, store, viewer, wrapper } from "./support.js";

const FRAMES = 50;
const X264 = "-c:v libx264 -x264-params keyint=12:scenecut=0";
const VIDEOS = {
  "H.264": `${X264}:bframes=0`,
  "H.264 with a pyramid of B-frames": `${X264}:bframes=3:b-adapt=0:b-pyramid=normal`,
  "H.264 with open groups": `${X264}:bframes=4:b-adapt=0:b-pyramid=normal:open-gop=1`,
  VP9: "-c:v libvpx-vp9 -g 20 -auto-alt-ref 1 -lag-in-frames 16 -cpu-used 4",
  AV1: "-c:v libaom-av1 -g 20 -cpu-used 8",
};
/** Uneven, and too large for a float to hold. */
const captureTime = (frame) =>
  1_700_000_000_000_000_001n + BigInt(40 * frame + 13 * (frame % 3) + (frame > 30) * 900) * 1_000_000n;

/** Runs in the browser: for each time, the number in the frame at that cursor. */
async function numbersAt([url, times]) {
  const [recording, module] = [await inside.open(url), await inside.Module.of(url)];
  const track = await inside.Track.read(module, 0, recording.streams[0]);
  const numbers = [];
  for (const time of times) {
    const found = await track.atOrBefore({ clock: 0, segment: 0 }, time);
    numbers.push(found && inside.drawnNumber(await recording.frame("camera", found.sample)));
  }
  return numbers;
}

async function checkEveryFrame(name, stream, hidden = 0) {
  const ticks = range(FRAMES - hidden, captureTime);
  const path = described(`${name}.ca3`, [{ name: "camera", ticks, ...stream }]);
  const times = ticks.flatMap((time) => [time - 1n, time]);
  const expected = ticks.flatMap((_, frame) => [frame ? hidden + frame - 1 : null, hidden + frame]);
  assert.deepEqual(await (await wrapper()).evaluate(numbersAt, [store.url(path), times]), expected);
}

for (const [name, options] of Object.entries(VIDEOS)) {
  test(`${name}: each frame is shown from its own nanosecond on, after a hidden lead-in`, async () => {
    const path = numbered(`${name}.mp4`, FRAMES, options);
    await checkEveryFrame(name, { content: { video: { path, hidden: 3 } } }, 3);
  });
}

for (const codec of ["jpeg", "png"]) {
  test(`${codec}: each frame is shown from its own nanosecond on`, () =>
    checkEveryFrame(codec, numberedImages(codec, FRAMES)));
}

test("cameras on a drifting clock with a reset and an outlier show the frame of the cursor's instant", async () => {
  // The device runs 1 % fast from 500 s, and starts again from 0 at the host's second 1.
  const device = (host) => (host < 1e9 ? [0, 500e9 + host * 1.01] : [1, (host - 1e9) * 1.01]);
  const pairs = range(40, (at) => [...device(at * 50e6).map(Math.round), at * 50e6 + (at === 10) * 300e6]);
  const hostTimes = range(FRAMES, (frame) => frame * 40e6);
  const images = numberedImages("jpeg", FRAMES);
  const drifting = { clock: "device", ticks: hostTimes.map((time) => Math.round(device(time)[1])) };
  const streams = [
    { name: "host", ticks: hostTimes, ...images },
    { name: "device", ...drifting, segments: [{ first_sample: 25, number: 1 }], ...images },
    { name: "alone", clock: "unlinked", ticks: hostTimes, ...images },
  ];
  const clocks = [{ name: "device", against: "host", pairs }, { name: "unlinked" }];
  const user = await viewer();
  await user.openUrl(store.url(described("drift.ca3", streams, { clocks })));
  await user.toggle("device");
  await user.toggle("alone");
  for (const frame of [0, 12, 13, 24, 25, 26, 48]) {
    for (const late of [0.001, 0.039]) {
      await user.point((frame * 0.04 + late).toFixed(3));
      assert.deepEqual(await user.drawnNumbers(), [frame, frame, null]);
    }
  }
  assert.match(await user.text(".camera:nth-child(3)"), /No sync pair ties its times to this timeline/);
  await user.screenshot("drift");
  await user.page.selectOption("#timeline", "unlinked");
  await user.point("0.2");
  assert.deepEqual(await user.drawnNumbers(), [null, null, 5]);
});

test("the segments of a clock that resets without pairs are timelines of their own", async () => {
  const keys = { ticks: range(20, (frame) => (frame % 10) * 1e9), segments: [{ first_sample: 10, number: 1 }] };
  const user = await viewer();
  await user.openFile(described("reset.ca3", [{ name: "camera", ...keys, ...numberedImages("jpeg", 20) }]));
  await user.point(8);
  assert.deepEqual(await user.drawnNumbers(), [8]);
  await user.page.selectOption("#timeline", "host, segment 1");
  await user.point(1);
  assert.deepEqual(await user.drawnNumbers(), [11]);
});

test("the page steps through B-frames in the order of their times, and ends on the last cursor of many", async () => {
  const path = numbered("steps.mp4", FRAMES, VIDEOS["H.264 with a pyramid of B-frames"]);
  const camera = { name: "camera", ticks: range(FRAMES, captureTime), content: { video: { path, hidden: 0 } } };
  const user = await viewer();
  await user.openFile(described("steps.ca3", [camera]));
  await user.point("1700000000.360000001");
  for (const frame of [10, 11, 12, 13, 14]) {
    await user.press("Next sample");
    assert.deepEqual(await user.drawnNumbers(), [frame]);
  }
  await user.press("Previous sample");
  assert.match(await user.text(".caption"), /at 1700000000\.533000001 s$/);
  await user.page.$eval("#slider", (slider) => {
    for (const value of [9000, 100, 5000, 7000, 0]) Object.assign(slider, { value }).dispatchEvent(new Event("input"));
  });
  await user.idle();
  assert.deepEqual(await user.drawnNumbers(), [0]);
});

test("a frame that cannot be decoded is said so, and leaves no picture", async () => {
  const images = numberedImages("jpeg", 3);
  writeFileSync((images.content.images.paths[2] = scratch("broken.jpeg")), "no image");
  const ticks = range(3, (frame) => frame * 1e9);
  const video = (name, options) => ({
    name,
    ticks,
    content: { video: { path: numbered(`${name}.mp4`, 3, options), hidden: 0 } },
  });
  const streams = [{ name: "images", ticks, ...images }, video("old", "-c:v mpeg4"), video("hevc", "-c:v libx265")];
  const user = await viewer();
  await user.openFile(described("lacking.ca3", [...streams, signal("signal", ticks, [1, 2, 3])]));
  await user.toggle("old");
  await user.toggle("hevc");
  await user.point(1);
  const hasHevc = await user.page.evaluate(() => VideoDecoder.isConfigSupported({ codec: "hvc1.1.6.L30.90" }));
  assert.deepEqual(await user.drawnNumbers(), [1, null, hasHevc.supported ? 1 : null]);
  assert.match(await user.text(".camera:nth-child(2) .error"), /stream "old": this browser cannot decode mp4:mp4v$/);
  assert.match(
    await user.text(".camera:nth-child(3) .error"),
    hasHevc.supported ? /^$/ : /cannot decode hevc \(hvc1\.1\.6\.L30\.90/,
  );
  await user.point(2);
  assert.equal((await user.drawnNumbers())[0], null);
  assert.match(
    await user.text(".camera:nth-child(1) .error"),
    /lacking\.ca3: stream "images": packet 2 is no jpeg image/,
  );
  await user.screenshot("lacking");
});

const COLOURED = [
  "-f",
  "lavfi",
  "-i",
  "nullsrc=s=32x16,format=gbrp,geq=r=40+5*X:g=60+8*Y:b=200-2*X-3*Y",
  "-frames:v",
  "1",
];

/** `cases` are streams of one image, each with the options by which ffmpeg shows it as it should be. */
async function checkPictures(name, cases) {
  const streams = cases.map(({ path, codec, picture, keys }, at) => ({
    ...{ name: String(at), ticks: [0], content: { images: { codec, paths: [path] } } },
    ...{ picture: { width: 32, height: 16, rotation: 0, ...picture }, ...keys },
  }));
  const shown = await (
    await wrapper()
  ).evaluate(
    async (url) => {
      const recording = await inside.open(url);
      return Promise.all(
        recording.streams.map(async ({ name }) => [...inside.pixels(await recording.frame(name, 0)).data]),
      );
    },
    store.url(described(name, streams)),
  );
  for (const [at, { truth, picture }] of cases.entries()) {
    const expected = ffmpeg(...truth, "-f", "rawvideo", "-pix_fmt", "rgba", "-");
    assert.equal(shown[at].length, expected.length);
    const worst = Math.max(...shown[at].map((value, byte) => Math.abs(value - expected[byte])));
    assert.ok(worst <= 12, `case ${at}, ${JSON.stringify(picture)}, is off by ${worst}`);
  }
}

test("raw pictures have the colours that ffmpeg gives them", async () => {
  const formats = "gray gray16le gray16be rgb24 bgr24 rgba bgra argb abgr rgb48le bgr48be rgba64le bgra64be";
  const cases = `${formats} yuv420p nv12 nv21 yuyv422 uyvy422 yuv422p yuv444p nv24`.split(" ").map((format) => {
    const [path, layout] = [scratch(`${format}.raw`), ["-f", "rawvideo", "-pix_fmt", format]];
    ffmpeg(...COLOURED, ...layout, path);
    return { path, codec: "raw", picture: { pixel_format: format }, truth: [...layout, "-s", "32x16", "-i", path] };
  });
  const flat = (colour) => ["-f", "lavfi", "-i", `color=${colour}:s=32x16,format=rgb24`, "-frames:v", "1"];
  const mosaic = range(
    32 * 16,
    (at) =>
      [
        [0x800, 0xc00],
        [0x400, 0x800],
      ][(at >> 5) % 2][at % 2],
  );
  writeFileSync(scratch("mosaic.raw"), Uint16Array.from(mosaic));
  for (const [words, colour] of [
    ["bayer_grbg 12bit", "0xbf8040"],
    ["bayer_grbg 12bit swap-red-blue", "0x4080bf"],
  ]) {
    const keys = { metadata: [["ca3.pixels", words]] };
    cases.push({
      path: scratch("mosaic.raw"),
      codec: "raw",
      picture: { pixel_format: "gray16le" },
      keys,
      truth: flat(colour),
    });
  }
  await checkPictures("raw.ca3", cases);
});

test("a picture is mirrored, turned and stretched as its stream says, and not again by its Exif data", async () => {
  const [png, jpeg] = [scratch("coloured.png"), scratch("coloured.jpeg")];
  ffmpeg(...COLOURED, png);
  ffmpeg(...COLOURED, "-q:v", "1", jpeg);
  const turned = Buffer.from("ffd8ffe100224578696600004d4d002a00000008000101120003000000010006000000000000", "hex");
  writeFileSync(jpeg, Buffer.concat([turned, readFileSync(jpeg).subarray(2)]));
  const filtered = (picture, filter) => ({ path: png, codec: "png", picture, truth: ["-i", png, "-vf", filter] });
  await checkPictures("turned.ca3", [
    filtered({ rotation: 90 }, "transpose=clock"),
    filtered({ rotation: 180 }, "hflip,vflip"),
    filtered({ rotation: 270, mirrored: true }, "hflip,transpose=cclock"),
    filtered({ rotation: 90, pixel_aspect: [2, 1] }, "scale=64:16,transpose=clock"),
    { ...filtered({ rotation: 90 }, "transpose=clock"), path: jpeg, codec: "jpeg" },
  ]);
});

test("depth keeps its 16 bits, names its range, and leaves zero clear", async () => {
  const [raw, png] = [scratch("depth.raw"), scratch("depth.png")];
  writeFileSync(raw, Uint16Array.from(range(32 * 16, (at) => (at < 32 ? 0 : 1000 + (at % 32)))));
  ffmpeg("-f", "rawvideo", "-pix_fmt", "gray16le", "-s", "32x16", "-i", raw, png);
  const streams = Object.entries({ raw, png }).map(([codec, path]) => ({
    ...{ name: codec, ticks: [0], content: { images: { codec, paths: [path] } } },
    picture: { width: 32, height: 16, rotation: 0, pixel_format: "gray16le" },
    fields: [
      { name: "data", ty: "bytes", role: "depth", unit: { ucum: "mm" }, encoding: { name: codec } },
      ...Object.entries({ order: "i64", keyframe: "bool", hidden: "bool" }).map(([name, ty]) => ({ name, ty })),
    ],
  }));
  const user = await viewer();
  await user.openFile(described("depth.ca3", streams));
  await user.toggle("png");
  assert.equal((await user.text(".caption")).match(/yellow to blue: 1000 to 1031 mm/g).length, 2);
  const rows = await user.page.$$eval(".camera canvas", (canvases) =>
    canvases
      .map((canvas) => [0, 1].map((row) => new Set(new Uint32Array(inside.pixels(canvas).data.buffer, 128 * row, 32))))
      .map(([top, next]) => [[...top], next.size]),
  );
  assert.deepEqual(rows, [
    [[0], 32],
    [[0], 32],
  ]);
});
