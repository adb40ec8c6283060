// The state and the action against time, with the episodes and what was cut from them.

const VALUE_HEIGHT = 40;
const [VALUE_MARGIN, SHOWN_LANES] = [4, 16];

function valueSection({ values, rows }, view) {
  if (!values) return null;
  const idle = readBins(values.idle);
  const curves = values.vectors.flatMap((vector) => vector.elements.map((element) => readCurve(vector, element)));
  const period = (SECOND / rows.rate_hz) * values.rows_in_column;
  const lane = (label, name, height, draw, describe) => {
    const paint = (chart) => {
      chart.grid();
      draw(chart);
    };
    return el("div.lane", label, new Chart(view, { name, height, draw: paint, describe }).canvas);
  };
  const curveLane = (group) => {
    const ends = group.flatMap((curve) => curve.range ?? []);
    /** @type {[number, number]} */
    const scale = [Math.min(...ends), Math.max(...ends)];
    const extent = ends.length === 0 ? "no value" : scale[0] === scale[1] ? `always ${rounded(scale[0])}` : scale.map(rounded).join(" to ");
    const draw = (chart) => {
      shadeCuts(chart, values.cuts, 0, chart.height, 0.14);
      [...group].reverse().forEach((curve) => drawCurve(chart, curve, values.times, period, scale));
    };
    const describe = (chart, x) => group.map((curve) => curveWords(curve, columnAt(values.times, view.start + chart.share(x) * view.length)));
    const label = laneLabel(group[0].name, `${group.map((curve) => curve.role).join(", ")} · ${extent}`);
    return lane(label, `${group[0].role} ${group[0].name}`, VALUE_HEIGHT, draw, describe);
  };
  const kept = values.cuts?.filter((cut) => cut.kept).length;
  const episodes = lane(
    laneLabel("Episodes", values.cuts ? `${whole(kept)} kept · ${whole(values.cuts.length - kept)} dropped` : "the whole recording"),
    "episodes and trims", LANE_HEIGHT,
    (chart) => drawCuts(chart, values.cuts ?? [{ marked: [0, rows.duration_ns], kept: [0, rows.duration_ns] }], idle),
    (chart, x) => describeCuts(chart, x, values.cuts ?? [], idle),
  );
  const lanes = groupCurves(curves, values.pairs).map(curveLane);
  const key = (kind, text) => el("span", el(`i.${kind}`), text);
  const unfold = folded(lanes, SHOWN_LANES);
  unfold?.addEventListener("click", () => view.redraw());
  const undrawn = values.vectors.reduce((count, vector) => count + vector.width - vector.elements.length, 0);
  return section(
    "values", null, zoomBar(view, curves.length ? "State and action" : "Episodes"),
    el("div.lanes", el("div.lane.axis", el("span.faint.small", "time from row 0"), axis(view)), episodes, lanes),
    unfold,
    el(
      "div.legend", values.vectors.map((vector) => key(vector.is_action ? "action" : "state", vector.name)), key("idle", "idle"),
      values.cuts && [key("cut", "trimmed"), key("rejected", "dropped episode"), key("trimmed", "in no episode")],
    ),
    values.is_guessed && curves.length > 0 && remark("These are only the likely state and action. Choose them with --state and --action, or with a recipe."),
    values.rows_in_column > 1 && curves.length > 0 && remark(`Each point spans the least and the greatest of ${whole(values.rows_in_column)} rows.`),
    undrawn > 0 && remark(`${counted(undrawn, "more element")} found no room.`),
    values.cuts_left_out > 0 && remark(`${counted(values.cuts_left_out, "later episode")} found no room.`),
  );
}

function readCurve(vector, { name, range, levels }) {
  const bytes = Uint8Array.from(atob(levels), (letter) => letter.charCodeAt(0));
  const value = (level) => range[0] * (1 - (level - 1) / 254) + range[1] * ((level - 1) / 254);
  const at = (column) => (bytes[2 * column] ? [value(bytes[2 * column]), value(bytes[2 * column + 1])] : null);
  return { name, range, at, role: vector.is_action ? "action" : "state" };
}

/** A joint shares a lane with its command, unless that is on another scale, as a velocity or a difference is. */
function groupCurves(curves, pairs) {
  const fits = ([a, b]) => a && b && Math.max(a[1], b[1]) - Math.min(a[0], b[0]) <= 1.5 * Math.max(a[1] - a[0], b[1] - b[0]);
  const fitting = pairs.filter((pair) => fits(pair.map((at) => curves[at].range)));
  const commands = new Map(4 * fitting.length > pairs.length ? pairs.filter((pair) => fitting.includes(pair) || curves[pair[0]].name === curves[pair[1]].name) : []);
  const taken = new Set(commands.values());
  return curves.flatMap((curve, at) => (taken.has(at) ? [] : [commands.has(at) ? [curve, curves[commands.get(at)]] : [curve]]));
}

function columnAt(times, time) {
  return times.findLastIndex((start) => start <= time);
}

function curveWords(curve, column) {
  const ends = curve.at(column)?.map(rounded);
  return `${curve.role} ${curve.name}: ${ends ? `about ${[...new Set(ends)].join(" to ")}` : "no value"}`;
}

function drawCurve(chart, curve, times, period, [low, high]) {
  const { pen, view } = chart;
  const y = (value) => VALUE_MARGIN + (high > low ? (high - value) / (high - low) : 0.5) * (chart.height - 2 * VALUE_MARGIN);
  const last = Math.min(times.length - 1, columnAt(times, view.end) + 1);
  chart.ink(curve.role === "action" ? "action" : "data");
  Object.assign(pen, { lineWidth: 1.3, lineJoin: "round", lineCap: "round" });
  pen.beginPath();
  for (let column = Math.max(0, columnAt(times, view.start)); column <= last; column++) {
    const [ends, x] = [curve.at(column), chart.x(times[column])];
    if (!ends) continue;
    if (!curve.at(column - 1) || times[column] - times[column - 1] > 4 * period) pen.moveTo(x, y(ends[0]));
    ends.forEach((value) => pen.lineTo(x, y(value)));
  }
  pen.stroke();
}

/** Tints what is not exported. */
function shadeCuts(chart, cuts, top, height, strength) {
  if (!cuts) return;
  let from = -Infinity;
  for (const { marked, kept } of [...cuts].sort((a, b) => a.marked[0] - b.marked[0])) {
    chart.ink("trimmed");
    chart.bar(from, marked[0], top, height, 0);
    from = Math.max(from, marked[1]);
    chart.ink(kept ? "absent" : "dropped", kept ? 1.5 * strength : strength);
    for (const [start, end] of kept ? [[marked[0], kept[0]], [kept[1], marked[1]]] : [marked]) {
      if (end > start) chart.bar(start, end, top, height);
    }
  }
  chart.ink("trimmed");
  chart.bar(from, Infinity, top, height, 0);
}

function drawCuts(chart, cuts, idle) {
  shadeCuts(chart, cuts, BAR_TOP, BAR_HEIGHT, 0.33);
  for (const { marked, kept, label } of cuts) {
    if (kept) drawStretches(chart, [{ start: kept[0], end: kept[1] }], () => label);
    else labelBetween(chart, label, ...marked.map((time) => chart.x(time)));
  }
  drawMarks(chart, chart.visible(idle), "faint", BAR_TOP + BAR_HEIGHT + 2, 4);
}

function describeCuts(chart, x, cuts, idle) {
  const words = ({ marked, kept, label }) => {
    if (!kept) return `dropped: ${label}`;
    /** @type {[number, string][]} */
    const ends = [[kept[0] - marked[0], "start"], [marked[1] - kept[1], "end"]];
    const trims = ends.filter(([length]) => length > 0);
    return [label, `${duration(kept[1] - kept[0])} kept`, ...trims.map(([length, side]) => `${duration(length)} trimmed at the ${side}`)].filter(Boolean).join(" · ");
  };
  const near = chart.near(cuts.map((cut) => ({ ...cut, start: cut.marked[0], end: cut.marked[1] })), x);
  return [...near.slice(0, 1).map(words), ...chart.near(idle, x).slice(0, 1).map((bin) => `${counted(bin.count, "idle row")}`)];
}
