// Values against time: offsets, jitter, and the clocks.

const SCALE_WIDTH = 64;
const PLOT_MARGIN = 9;

/** A chart whose scale holds zero and all that `values(chart)` gives. `draw` gets the scale too. */
function plot(view, { values, draw, ...options }) {
  const paint = (chart) => {
    let [low, high] = values(chart).reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [0, 0]);
    // Rounding to nanoseconds is no jitter, and must not fill the plot.
    if (high - low < 1000) [low, high] = [Math.min(low, -1000), Math.max(high, 1000)];
    const inner = chart.height - 2 * PLOT_MARGIN;
    const y = (value) => PLOT_MARGIN + Math.max(-4, Math.min(inner + 4, ((high - value) / (high - low)) * inner));
    chart.grid();
    chart.ink("faint", 0.5);
    chart.pen.fillRect(chart.left, Math.round(y(0)), chart.width, 1);
    chart.ink("faint");
    const zeroHasRoom = y(0) - y(high) > 11 && y(low) - y(0) > 11;
    for (const value of zeroHasRoom ? [high, 0, low] : [high, low]) chart.text(signed(value), chart.left - 6, y(value), "right");
    chart.pen.beginPath();
    chart.pen.rect(chart.left, 0, chart.width, chart.height);
    chart.pen.clip();
    draw(chart, y);
  };
  return new Chart(view, { ...options, left: SCALE_WIDTH, draw: paint }).canvas;
}

function extremes(chart, bins) {
  return chart.visible(bins).flatMap((bin) => [bin.min, bin.max]);
}

/** A single value is a dot. Joined values are a box from the least to the greatest. */
function drawValues(chart, bins, y, ink = "data") {
  const visible = chart.visible(bins);
  const size = visible.length < chart.width / 4 ? 3 : 2;
  for (const joined of [true, false]) {
    chart.ink(ink, joined ? 0.6 : 1);
    for (const bin of visible.filter((bin) => isJoined(bin) === joined)) {
      const top = Math.round(y(bin.max) - size / 2);
      chart.bar(bin.start, bin.end, top, Math.round(y(bin.min) + size / 2) - top, size);
    }
  }
}

function describeValues(chart, x, bins, noun) {
  const near = chart.near(bins, x);
  if (near.length === 0) return [];
  const count = near.reduce((total, bin) => total + bin.count, 0);
  const [min, max] = [Math.min(...near.map((bin) => bin.min)), Math.max(...near.map((bin) => bin.max))];
  return [`${counted(count, noun)}: ${signed(min)}${max > min ? ` to ${signed(max)}` : ""}`];
}

function valuePlot(view, name, bins, noun) {
  return plot(view, {
    name,
    height: 68,
    values: (chart) => extremes(chart, bins),
    draw: (chart, y) => drawValues(chart, bins, y),
    describe: (chart, x) => describeValues(chart, x, bins, noun),
  });
}

function twoAxes(view, titles) {
  return el("div.lane.two.axis", el("span"), titles.map((title) => el("div", el("h3", title), axis(view, { left: SCALE_WIDTH }))));
}

function offsetSection({ detail, rows }, view) {
  const streams = detail.streams.filter((stream) => stream.continuous && stream.samples > 0);
  const lane = (stream) => el(
    "div.lane.two",
    laneLabel(stream.name, stream.sampling === "irregular" ? "irregular: whole steps are shown" : streamRemarks(stream, rows)),
    valuePlot(view, `offset of ${stream.name}`, stream.offset, "row"),
    valuePlot(view, `jitter of ${stream.name}`, stream.jitter, "step"),
  );
  return streams.length > 0 && section(
    "offsets", null, zoomBar(view, "Offset and jitter"),
    el("div.lanes", twoAxes(view, ["Offset from the row", "Jitter"]), streams.map(lane)),
    remark(
      "Offset is a sample's time less its row's. Jitter is the step from the sample before, less the periods that it spans. " +
      "Each scale fits what is in view. Where values were joined, a box spans the least and the greatest.",
    ),
  );
}

/** The points of a fitted line that are in view, with its values at the view's edges. */
function lineInView(view, line) {
  const cut = (time) => {
    const after = line.findIndex((point) => point[0] > time);
    if (after < 1) return [];
    const [a, b] = [line[after - 1], line[after]];
    const between = (cell) => (a[cell] === null || b[cell] === null ? null : a[cell] + ((b[cell] - a[cell]) * (time - a[0])) / (b[0] - a[0]));
    return [[time, between(1), between(2)]];
  };
  return [...cut(view.start), ...line.filter(([time]) => time >= view.start && time <= view.end), ...cut(view.end)];
}

function trace(chart, points) {
  chart.pen.beginPath();
  points.forEach(([time, y]) => chart.pen.lineTo(chart.x(time), y));
}

function clockLane(view, clock) {
  const lines = () => clock.lines.map((line) => lineInView(view, line));
  const bands = () => lines().map((line) => line.filter(([, , error]) => error !== null));
  const pairPlot = (name, accepted, rejected, more, drawFit) => plot(view, {
    name: `${name} of ${clock.name}`,
    height: 150,
    values: (chart) => [...extremes(chart, accepted), ...more()],
    draw: (chart, y) => {
      drawFit(chart, y);
      drawValues(chart, accepted, y);
      drawValues(chart, rejected, y, "dropped");
    },
    describe: (chart, x) => [...describeValues(chart, x, accepted, "pair"), ...describeValues(chart, x, rejected, "outlier")],
  });
  const gains = pairPlot("gain", clock.gains, clock.rejected_gains, () => lines().flat().map(([, gain]) => gain), (chart, y) => {
    chart.ink("ink");
    for (const line of lines()) {
      trace(chart, line.map(([time, gain]) => [time, y(gain)]));
      chart.pen.stroke();
    }
  });
  const widths = () => bands().flat().flatMap(([, , error]) => [-2 * error, 2 * error]);
  const residuals = pairPlot("residuals", clock.residuals, clock.rejected_residuals, widths, (chart, y) => {
    chart.ink("band");
    for (const band of bands()) {
      for (const errors of [1, 2]) {
        const edge = (side) => band.map(([time, , error]) => [time, y(side * errors * error)]);
        trace(chart, [...edge(1), ...edge(-1).reverse()]);
        chart.pen.fill();
      }
    }
  });
  const error = clock.drift_error_ppm === null ? "" : ` ± ${Number(clock.drift_error_ppm.toPrecision(2))}`;
  const remarks = [
    `against ${clock.against}`,
    clock.drift_ppm === null ? "drift unknown" : `${rounded(clock.drift_ppm)}${error} ppm`,
    counted(clock.pairs, "sync pair") + (clock.rejected_pairs ? `, ${counted(clock.rejected_pairs, "outlier")}` : ""),
    clock.lines.flat().every(([, , error]) => error === null) && "uncertainty unknown",
    clock.jumps > 0 && `${counted(clock.jumps, "jump")}, drawn from 0 again`,
    clock.lines_left_out > 0 && `the fit of the last ${whole(clock.lines_left_out)} parts is not drawn`,
  ];
  return el("div.lane.two", laneLabel(clock.name, remarks.filter(Boolean).map((text) => el("div", text))), gains, residuals);
}

function clockSection({ detail }, view) {
  if (detail.clocks.length === 0) return section("clocks", "Clocks", el("p.faint", "No stream is linked by sync pairs, so there is no fit to show."));
  return section(
    "clocks", null, zoomBar(view, "Clocks"),
    el("div.lanes", twoAxes(view, ["Time gained, and the fit", "Distance from the fit"]), detail.clocks.map((clock) => clockLane(view, clock))),
    remark("Dots are sync pairs. Red ones were left out as outliers, and may lie beyond the scale. The bands are one and two standard errors of the fit."),
  );
}
