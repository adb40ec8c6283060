// The timeline: a lane for the rows, and one for each stream.

const LANE_HEIGHT = 36;
const [BAR_TOP, BAR_HEIGHT] = [6, 20];

function timelineSection(recording, view) {
  const { detail, rows } = recording;
  const crowdedNote = remark("Where marks crowd, they are pale, and the height of the solid part is the share of the time that they take.");
  view.listeners.push(() => (crowdedNote.hidden = true));
  const lane = (name, remarks, draw, describe) => {
    const paint = (chart) => {
      chart.grid();
      draw(chart);
      shadeWithoutRows(chart, detail.runs);
    };
    const chart = new Chart(view, { name, height: LANE_HEIGHT, wheelZooms: true, draw: paint, describe });
    return el("div.lane", laneLabel(name, remarks), chart.canvas);
  };
  const rowLane = (name, remarks, bins) =>
    lane(name, remarks, (chart) => drawStretches(chart, bins, rowWords), (chart, x) => chart.near(bins, x).slice(0, 1).map(rowWords));
  const streamLane = (stream) =>
    lane(stream.name, streamRemarks(stream, rows), (chart) => drawStream(chart, stream, crowdedNote), (chart, x) => describeStream(chart, x, stream));
  const key = (kind, text) => el("span", el(`i.${kind}`), text);
  const joined = detail.streams.some((stream) => [stream.drops, stream.absent, stream.gaps].some((bins) => bins.some((bin) => isJoined(bin) && bin.end > bin.start)));
  return section(
    "timeline", null, zoomBar(view, "Timeline"),
    el(
      "div.lanes",
      el("div.lane.axis", el("span.faint.small", "time from row 0"), axis(view, { wheelZooms: true })),
      rowLane("Rows", `${whole(rows.count)} · ${hertz(rows.rate_hz)}`, detail.runs),
      detail.episodes.length > 0 && rowLane("Episodes", "as exported", detail.episodes),
      detail.streams.map(streamLane),
    ),
    el(
      "div.legend", key("present", "samples"), key("dropped", "dropped"), key("absent", "absent values"),
      key("gap", "rows without a sample"), key("trimmed", "no rows"),
      el("span", "Scroll or double-click to zoom, and drag to move."),
    ),
    joined && remark("Marks that lie close together were joined to keep this page small. None was left out."),
    crowdedNote,
    detail.left_out.map(remark),
  );
}

function isJoined(bin) {
  return bin.parts > 1;
}

function rowWords(bin) {
  return `rows ${whole(bin.min)} to ${whole(bin.max)}${isJoined(bin) ? `, in ${bin.parts} parts` : ""}`;
}

function streamRemarks(stream, rows) {
  const rate = stream.rate_hz === null ? counted(stream.samples, stream.noun) : hertz(stream.rate_hz);
  const how = { irregular: "irregular", "on-change": "on change" }[stream.sampling];
  return [stream.kind === "frames" && "camera", rate, how, stream.name === rows.reference && "reference"].filter(Boolean).join(" · ");
}

function shadeWithoutRows(chart, runs) {
  chart.ink("trimmed");
  let from = -Infinity;
  for (const run of [...runs, { start: Infinity }]) {
    chart.bar(from, run.start, 0, chart.height, 0);
    from = run.end;
  }
}

/** Writes as much of `text` as fits between two points. */
function labelBetween(chart, text, from, to) {
  const [left, right] = [Math.max(from, 0) + 5, Math.min(to, chart.width) - 3];
  if (!text || right - left < 24) return;
  const letters = [...text];
  const fitting = Math.floor((letters.length * (right - left)) / chart.pen.measureText(text).width);
  chart.ink("ink");
  chart.text(fitting >= letters.length ? text : `${letters.slice(0, Math.max(1, fitting - 2)).join("")}…`, left, BAR_TOP + BAR_HEIGHT / 2 + 0.5);
}

function drawStretches(chart, bins, labelOf) {
  const visible = chart.visible(bins);
  chart.ink("present");
  visible.forEach((bin) => chart.bar(bin.start, bin.end, BAR_TOP, BAR_HEIGHT, 2));
  chart.ink("data");
  visible.forEach((bin) => chart.bar(bin.start, bin.start, BAR_TOP, BAR_HEIGHT, 2));
  visible.forEach((bin, at) => {
    const end = bin.end > bin.start ? bin.end : Infinity;
    labelBetween(chart, labelOf(bin), chart.x(bin.start), chart.x(Math.min(end, visible[at + 1]?.start ?? Infinity)));
  });
}

function drawStream(chart, stream, crowdedNote) {
  if (stream.continuous) drawSamples(chart, stream);
  else drawStretches(chart, stream.present, (bin) => !isJoined(bin) && stream.labels.get(bin.min));
  const period = stream.rate_hz === null ? null : SECOND / stream.rate_hz;
  for (const [bins, ink] of [[stream.policy === null ? [] : stream.absent, "absent"], [stream.drops, "dropped"]]) {
    const marks = chart.visible(bins);
    const shares = period && crowdedShares(chart, marks, period);
    if (!shares) {
      drawMarks(chart, marks, ink, BAR_TOP, BAR_HEIGHT);
      continue;
    }
    crowdedNote.hidden = false;
    for (const solid of [false, true]) {
      chart.ink(ink, solid ? 1 : 0.3);
      shares.forEach((share, x) => {
        const height = solid ? Math.ceil(Math.min(share, 1) * BAR_HEIGHT) : BAR_HEIGHT;
        if (share > 0) chart.pen.fillRect(x, BAR_TOP + BAR_HEIGHT - height, 1, height);
      });
    }
  }
  drawMarks(chart, chart.visible(stream.gaps), "gap", BAR_TOP + BAR_HEIGHT + 2, 5);
  if (chart.visible(stream.present).length === 0) pointToSamples(chart, stream);
}

function drawMarks(chart, marks, ink, top, height) {
  for (const joined of [true, false]) {
    chart.ink(ink, joined ? 0.6 : 1);
    marks.filter((bin) => isJoined(bin) === joined).forEach((bin) => chart.bar(bin.start, bin.end, top, height, 2));
  }
}

/**
 * For each pixel across, the share of its time that marks take. Null unless they are so many that a lane
 * which lost a little would be painted as if it had lost all.
 */
function crowdedShares(chart, marks, period) {
  const shares = new Float64Array(chart.width);
  const pixel = chart.view.length / chart.width;
  for (const bin of marks) {
    const [from, to] = [bin.start, bin.end].map((time) => Math.floor(chart.x(time)));
    const share = (bin.count * period) / ((to - from + 1) * pixel);
    for (let x = Math.max(from, 0); x <= Math.min(to, chart.width - 1); x++) shares[x] += share;
  }
  const painted = shares.filter((share) => share > 0).length;
  const taken = shares.reduce((total, share) => total + share, 0);
  return painted > chart.width / 4 && taken < painted * 0.75 ? shares : null;
}

function drawSamples(chart, stream) {
  chart.ink("present");
  chart.visible(stream.present).forEach((bin) => chart.bar(bin.start, bin.end, BAR_TOP, BAR_HEIGHT, 2));
  // Single samples are drawn only where each of them is known, and has room.
  const steps = chart.visible(stream.jitter);
  if (steps.length > chart.width / 5 || steps.some((bin) => bin.end > bin.start)) return;
  chart.ink("data");
  [...chart.visible(stream.present), ...steps].forEach((bin) => chart.bar(bin.start, bin.start, BAR_TOP, BAR_HEIGHT));
}

function pointToSamples(chart, stream) {
  const middle = BAR_TOP + BAR_HEIGHT / 2;
  chart.ink("faint");
  if (stream.first_ns === null) chart.text("no samples", 16, middle);
  else if (stream.last_ns < chart.view.start) chart.text(`← ends ${duration(chart.view.start - stream.last_ns)} earlier`, 16, middle);
  else if (stream.first_ns > chart.view.end) chart.text(`starts ${duration(stream.first_ns - chart.view.end)} later →`, chart.width - 16, middle, "right");
}

function describeStream(chart, x, stream) {
  const { noun } = stream;
  const lines = [];
  const tell = (bins, words) => {
    const near = chart.near(bins, x);
    const sum = (key) => near.reduce((total, bin) => total + bin[key], 0);
    const first = near.reduce((least, bin) => Math.min(least, bin.min), Infinity);
    if (near.length) lines.push(words(sum("count"), whole(first), near[0]) + (sum("parts") > 1 && bins !== stream.present ? `, in ${sum("parts")} places` : ""));
  };
  tell(stream.drops, (count, first) => `${counted(count, noun)} dropped after ${noun} ${first}`);
  tell(stream.absent, (count, first) => `${counted(count, noun)} with absent values from ${noun} ${first}`);
  tell(stream.gaps, (count, first) => `${counted(count, "row")} without a ${noun} from row ${first}`);
  if (!stream.continuous) {
    tell(stream.present, (count, first, bin) => {
      if (count > 1) return `${counted(count, noun)} from number ${first}`;
      return [`${noun} ${first}`, bin.end > bin.start && duration(bin.end - bin.start), stream.labels.get(bin.min)].filter(Boolean).join(" · ");
    });
  }
  return lines;
}
