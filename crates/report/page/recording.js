// The sections about one recording.

const STATUS_WORDS = { verified: "verified", hashed: "no hash to verify", lossy: "lossy: files only", failed: "verification failed", unverified: "not verified" };

/** Returns its elements, and the view of its charts if it has any. */
function recordingPage(recording) {
  const { detail } = recording;
  const view = detail && recording.rows.count > 0 ? new View(recording) : null;
  const charts = view ? [timelineSection(recording, view), valueSection(recording, view), pictureSection(recording, view), offsetSection(recording, view), linkSection(recording, view), clockSection(recording, view)] : [];
  const tables = detail ? [streamSection(detail), descriptorSection(detail.descriptors)] : [];
  const article = el("article", heading(recording), findingSection(recording, view), charts, tables, verificationSection(recording.verification));
  const longest = Math.max(0, ...(detail ? [...detail.streams, ...detail.clocks] : []).map(({ name }) => name.length));
  article.style.setProperty("--label-width", `min(25vw, ${Math.max(190, Math.min(290, 8.2 * longest + 10))}px)`);
  return [article, view];
}

function heading({ name, rows, detail, verification }) {
  const facts = [verification.source];
  if (rows) {
    facts.push(counted(rows.streams, "stream"), duration(rows.duration_ns));
    facts.push(`${counted(rows.count, "row")}, ${hertz(rows.rate_hz)}${rows.reference === null ? "" : `, reference ${rows.reference}`}`);
    facts.push(`span ${rows.span}`, detail?.utc);
  }
  const badge = el(`span.badge.${verification.status}`, STATUS_WORDS[verification.status]);
  return el("header", el("div.title", el("h1", name), badge), el("p.faint", facts.filter(Boolean).join(" · ")));
}

function goTo({ rows }, view, [start, end]) {
  const margin = Math.max(end - start, (12 * SECOND) / rows.rate_hz);
  const isHome = start >= view.home[0] && end <= view.home[1];
  view.show(start - margin, end + margin, isHome ? view.home : view.all);
  document.getElementById("timeline").scrollIntoView({ block: "nearest" });
}

function findingSection(recording, view) {
  const { findings, findings_left_out: leftOut } = recording;
  const item = ({ severity, message, at_ns: place }) => el(
    "li", el(`span.severity.${severity}`, severity), el("span.message", message),
    view && place && button("button.link", "Show", () => goTo(recording, view, place)),
  );
  const grave = findings.filter((finding) => finding.severity !== "note").length;
  const fine = grave === 0 && el("li", el("span.severity.good", "good"), "Nothing was found to warn of.");
  const list = el("ul.findings", fine, findings.map(item));
  return section(
    "findings", "Findings", list, folded(list.children, 10),
    leftOut > 0 && remark(`${counted(leftOut, "more finding")} found no room. ca3 check lists all.`),
  );
}

function pictureSection(recording, view) {
  const { rows, cameras, notes } = recording.detail.thumbnails;
  if (cameras.length + notes.length === 0) return null;
  const head = ({ row, time_ns: time, reason }) => [
    button("button.link", `row ${whole(row)}`, () => goTo(recording, view, [time, time])),
    el("div.small", moment(time), reason && ` · ${reason}`),
  ];
  const cell = ({ frame, offset_ns: offset, jpeg }) => [
    Object.assign(el("img"), { src: `data:image/jpeg;base64,${jpeg}`, alt: `frame ${frame}` }),
    offset === null ? el("span.in-gap", `gap: frame ${whole(frame)} is held`) : `frame ${whole(frame)}${offset ? ` · ${signed(offset)}` : ""}`,
  ];
  const grid = cameras.length > 0 && table(["", ...rows.map(head)], cameras.map((camera) => [camera.name, ...camera.pictures.map(cell)]));
  if (grid) grid.firstChild.classList.add("pictures");
  return section("pictures", "Pictures", grid, notes.map(remark));
}

function streamSection({ streams }) {
  const row = (stream) => {
    const ifMatched = (text) => (stream.policy === null ? "–" : text);
    return [
      stream.name, stream.clock, stream.policy ?? stream.kind, whole(stream.samples), orDash(stream.rate_hz, hertz),
      orDash(stream.jitter_ns, duration), orDash(stream.dropped, whole), whole(stream.absent_samples),
      ifMatched(whole(stream.gap_rows)), ifMatched(whole(stream.repeat_rows)), orDash(stream.missing_share, percent),
      orDash(stream.worst_offset_ns, duration),
      ifMatched(stream.worst_uncertainty_ns === null ? "unknown" : duration(stream.worst_uncertainty_ns)),
    ];
  };
  const headings = ["stream", "clock", "matching", "samples", "rate", "jitter", "dropped", "absent", "gap rows", "repeat rows", "missing", "worst offset", "clock error"];
  return streams.length > 0 && section(
    "streams", "Streams", table(headings, streams.map(row), [3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
    remark(
      "Jitter is a root mean square. Missing is the share of samples that were lost, or of rows that are gaps if that is more. " +
      "The clock error is the greatest standard error of a sample's time on the reference clock.",
    ),
  );
}

function descriptorSection({ fields, frames, metadata }) {
  const part = (title, headings, { rows, left_out: leftOut }) => {
    if (rows.length === 0) return [];
    const element = table(headings, rows);
    return [title && el("h3", title), element, folded(element.querySelectorAll("tbody tr"), 20), leftOut > 0 && remark(`${whole(leftOut)} more found no room. ca3 info lists all.`)];
  };
  return fields.rows.length + frames.rows.length + metadata.rows.length > 0 && section(
    "descriptors", "Units and frames",
    part(null, ["stream", "field", "type", "unit", "frame", ""], fields),
    frames.rows.length === 0 && remark("No coordinate frame is declared."),
    part("Coordinate frames", ["frame", "handedness", "axes", "origin", "placement"], frames),
    part("Metadata", ["key", "value"], metadata),
  );
}

function verificationSection({ status, hash, checked, not_checked: open }) {
  const computed = status === "verified" || status === "hashed";
  return section(
    "verification", "Hash and verification",
    hash === null ? el("p.faint", "No hash is known.") : el("p", computed ? "Content hash " : "Recorded hash, not confirmed ", el("code", hash)),
    el("ul.checks", checked.map((text) => el("li.passed", text)), open.map((text) => el("li.open", text))),
  );
}
