// The report's data, from the compact form in which it is stored.

/** A bin is one value, one stretch, or several of either that were joined. */
function readBins(stored) {
  return stored.map((cells) => {
    if (cells.length === 2) return { start: cells[0], end: cells[0], min: cells[1], max: cells[1], count: 1, parts: 1 };
    const [start, length, min, max, count, parts = count] = cells;
    return { start, end: start + length, min, max, count, parts };
  });
}

function readDetail(detail) {
  const unpack = (owner, keys) => keys.forEach((key) => (owner[key] = readBins(owner[key])));
  unpack(detail, ["runs", "episodes"]);
  for (const stream of detail.streams) {
    unpack(stream, ["present", "drops", "absent", "gaps", "offset", "jitter"]);
    stream.labels = new Map(stream.labels);
    stream.continuous = stream.sampling === "regular" || stream.sampling === "irregular";
    stream.noun = { frames: "frame", events: "event", intervals: "interval", packets: "packet" }[stream.kind] ?? "sample";
  }
  detail.clocks.forEach((clock) => unpack(clock, ["gains", "residuals", "rejected_gains", "rejected_residuals"]));
}

function readReport() {
  const report = JSON.parse(document.getElementById("data").textContent);
  report.recordings.forEach((recording) => recording.detail && readDetail(recording.detail));
  report.ranking = report.ranking.map(([name, severity, length, missing, dropped, offset, trimmed, drift, finding, lag], place) => (
    { place, name, severity, length, missing, dropped, offset, trimmed, drift, finding, lag }
  ));
  return report;
}
