// Links that were found in the signals: the two signals before and after, and each pair's distance from the line.

const LINK_INKS = ["absent", "data"];
const LINK_HEIGHT = 120;

/** A view of its own for a stretch of time, which is drawn again whenever the recording's is. */
function ownView(parent, start, end) {
  const view = new View({ detail: { runs: [], streams: [], clocks: [] }, rows: { duration_ns: 0 } });
  view.all = view.home = View.padded([start, end]);
  [view.start, view.end] = view.home;
  parent.listeners.push(() => view.redraw());
  return view;
}

function curvePoints({ step, levels }, start) {
  return (levels.match(/../g) ?? []).map((digits, index) => [start + index * step, parseInt(digits, 16) / 255]);
}

/** `start` is that of A, where B's is 0. Curves that are far apart are drawn side by side. */
function overlayPlot(parent, link, title, start) {
  const { a, b } = link.overlay;
  const [lengthA, lengthB] = [a, b].map(({ step, levels }) => (step * levels.length) / 2);
  const shown = Math.max(-1.15 * lengthA, Math.min(start, 1.15 * lengthB));
  const view = ownView(parent, Math.min(0, shown), Math.max(lengthB, shown + lengthA));
  const curves = [curvePoints(a, shown), curvePoints(b, 0)];
  const draw = (chart) => {
    if (shown === start) chart.grid();
    for (const side of [1, 0]) {
      chart.ink(LINK_INKS[side], side ? 1 : 0.85);
      chart.pen.lineWidth = side ? 2 : 1.25;
      trace(chart, curves[side].map(([time, level]) => [time, PLOT_MARGIN + (1 - level) * (chart.height - 2 * PLOT_MARGIN)]));
      chart.pen.stroke();
    }
    if (shown === start) return;
    const middle = shown > 0 ? (lengthB + shown) / 2 : (shown + lengthA) / 2;
    chart.ink("faint");
    chart.bar(middle, middle, 0, chart.height);
  };
  const chart = new Chart(view, { name: `${link.sync}, ${title.toLowerCase()}`, height: LINK_HEIGHT, draw });
  const below = shown === start ? axis(view, { name: "time in the stretch shown" }) : el("div.faint.small.apart", `${duration(Math.abs(link.offset))} apart`);
  return el("div", el("h3", title), chart.canvas, below);
}

function residualPlot(parent, link) {
  const view = ownView(parent, 0, link.length);
  const bins = readBins(link.residuals);
  const chart = plot(view, {
    name: `residuals of ${link.sync}`,
    height: LINK_HEIGHT,
    values: (chart) => extremes(chart, bins),
    draw: (chart, y) => drawValues(chart, bins, y),
    describe: (chart, x) => describeValues(chart, x, bins, "pair"),
  });
  return el("div", el("h3.scaled", "Distance from the line"), chart, axis(view, { name: "time in the overlap", left: SCALE_WIDTH }));
}

function linkLane(parent, link) {
  const key = (name, side) => el(`span.curve.${LINK_INKS[side]}`, name);
  const facts = [
    link.method,
    `${signed(link.offset)} ± ${duration(link.uncertainty)}`,
    link.drift === null ? "drift not shown by the data" : `drift ${rounded(link.drift)} ppm`,
    link.takes === null ? counted(link.count, "pair") : `${counted(link.takes, "take")} pooled`,
    link.method !== "timecode" && `score ${link.score.toFixed(2)}`,
    !link.applied && "measured, not applied",
  ];
  const plots = link.overlay
    ? [overlayPlot(parent, link, "Before", link.overlay.before), overlayPlot(parent, link, "After", link.overlay.after)]
    : [];
  return el(
    "div.link-evidence",
    el("p", key(link.names[0], 0), " against ", key(link.names[1], 1), el("span.faint", ` · ${facts.filter(Boolean).join(" · ")}`)),
    el("div.link-plots", plots, link.residuals.length > 1 && residualPlot(parent, link)),
  );
}

function linkSection({ links }, view) {
  return links.length > 0 && section(
    "links", "Links from the signals", links.map((link) => linkLane(view, link)),
    remark(
      "The curves are a stretch of what was compared, scaled alike. A pair is a pulse or a window of the signals, placed on both clocks. " +
      "Drag to pan, and double-click to zoom.",
    ),
  );
}
