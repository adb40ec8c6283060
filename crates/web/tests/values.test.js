// The browser reads what `ca3-core` reads.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { described, fixture, range, recordings, ROOT, scratch, signal, store, wrapper } from "./support.js";

const found = ["recordings", "compat"].flatMap((folder) => {
  const paths = readdirSync(join(ROOT, "fixtures", folder), { recursive: true });
  return paths.filter((path) => path.endsWith(".ca3")).map((path) => join(ROOT, "fixtures", folder, path));
});

/** Runs in the browser. */
async function readAll(url) {
  const { open, spelled } = inside;
  const recording = await open(url);
  const streams = recording.streams.map(async ({ name, kind, clock, tick, fields }) => {
    const read = await recording.read(name, 0, Infinity);
    return {
      ...{ name, kind, clock, tick: tick.map(spelled) },
      ticks: [...read.ticks].map(spelled),
      times: read.times.map((column) => [...column].map(spelled)),
      fields: fields.map(({ name, unit }, at) => {
        const { values, codes } = read.fields[at];
        return { name, unit: unit?.text ?? null, values: values.map(spelled), codes: [...codes] };
      }),
    };
  });
  return JSON.stringify({ metadata: recording.metadata, streams: await Promise.all(streams) });
}

async function compare(page, path) {
  const expected = JSON.parse(recordings("values", path));
  expected.streams.forEach((stream) => delete stream.exportedTimes);
  assert.deepEqual(JSON.parse(await page.evaluate(readAll, store.url(path))), expected, path);
}

test("every fixture gives the values that Rust gives", async () => {
  assert.ok(found.length >= 16 && found.some((path) => basename(path) === "compressed.ca3"));
  const page = await wrapper();
  for (const path of found) await compare(page, path);
});

test("so do recordings of random types in small compressed chunks", async () => {
  const page = await wrapper();
  for (const seed of range(40)) {
    recordings("random", String(seed), scratch(`${seed}.ca3`));
    await compare(page, scratch(`${seed}.ca3`));
  }
});

test("a range is cut to the stream, and a wrong argument is named", async () => {
  const path = described("counts.ca3", [signal("counts", range(30), range(30))]);
  const outcomes = await (
    await wrapper()
  ).evaluate(async (url) => {
    const recording = await inside.open(url);
    const calls = [
      ["counts", 5, 16],
      ["counts", 28, 99],
      ["counts", 40, 50],
      ["counts", -1, 2],
      ["counts", 0.5, 2],
      ["other", 0, 1],
    ];
    return Promise.all(
      calls.map((call) =>
        recording.read(...call).then(
          (it) => it.fields[0].values,
          (error) => error.code,
        ),
      ),
    );
  }, store.url(path));
  assert.deepEqual(outcomes, [range(11, (at) => 5 + at), [28, 29], [], "argument", "argument", "argument"]);
});

test("a plot's numbers are the stored ones in their unit, with NaN for what is absent", async () => {
  const page = await wrapper();
  const number = (spelled) => {
    const [type, text] = String(spelled).split(" ");
    if (type === "number") return text === "NaN" ? NaN : Buffer.from(text, "hex").readDoubleBE();
    return { bigint: Number(text), true: 1, false: 0, null: NaN }[type];
  };
  const flat = (value, [member, ...inner]) => {
    if (Array.isArray(value)) return value.flatMap((item) => flat(item, [member, ...inner]));
    return member === undefined || value === null ? [number(value)] : flat(value[member], inner);
  };
  let compared = 0;
  for (const name of ["scalars.ca3", "nested.ca3", "ragged.ca3", "electrodes.ca3"]) {
    const traced = await page.evaluate(
      async (url) => {
        const module = await inside.Module.of(url);
        const all = [];
        for (const [stream, descriptor] of (await module.ask("catalog", {})).streams.entries()) {
          for (const { field, members, path } of inside.leavesOf(descriptor).filter(inside.isNumeric)) {
            const lines = { start: members.length % 2 || field % 2, end: 4 };
            const traced = [];
            for (const { start, end } of await module.ask("index", { stream, sample: 0 })) {
              const { numbers } = await module.ask("trace", { stream, sample: start, field, members, lines });
              numbers.lines.forEach(({ values }, at) => {
                (traced[at] ??= Array(descriptor.sampleCount).fill(NaN)).splice(start, end - start, ...values);
              });
            }
            all.push({ stream, field, path, first: lines.start, lines: traced });
          }
        }
        return all;
      },
      store.url(fixture(name)),
    );
    const { streams } = JSON.parse(recordings("values", fixture(name)));
    for (const { stream, field, path, first, lines } of traced) {
      const { conversion, offset } = path.at(-1);
      const stored = streams[stream].fields[field].values.map((it) =>
        flat(
          it,
          path.slice(1).map((member) => member.name),
        ),
      );
      assert.equal(lines.length, Math.max(0, Math.min(4, Math.max(...stored.map((it) => it.length))) - first));
      for (const [at, line] of lines.entries()) {
        const pick = (numbers, otherwise) => numbers[first + at] ?? numbers[0] ?? otherwise;
        assert.deepEqual(
          line,
          stored.map((it) => (it[first + at] ?? NaN) * pick(conversion, 1) + pick(offset, 0)),
        );
        compared += line.length;
      }
    }
  }
  assert.ok(compared > 8000);
});

test("samples of other clocks lie where an export puts them", async () => {
  const times = await (
    await wrapper()
  ).evaluate(
    async (url) => {
      const module = await inside.Module.of(url);
      const timesOf = async (stream) => {
        const chunks = await module.ask("index", { stream, sample: 0 });
        const times = await Promise.all(chunks.map(({ start }) => module.ask("timing", { stream, sample: start })));
        return times.flatMap((part) => [...part].map(inside.spelled));
      };
      return Promise.all([1, 2].map(timesOf));
    },
    store.url(fixture("clocks.ca3")),
  );
  const [, ...streams] = JSON.parse(recordings("values", fixture("clocks.ca3"))).streams;
  assert.deepEqual(
    streams.map((stream) => stream.name),
    ["resetting", "chained"],
  );
  assert.deepEqual(
    times,
    streams.map((stream) => stream.exportedTimes),
  );
});
