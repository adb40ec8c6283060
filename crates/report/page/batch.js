// The ranking of several recordings.

const RANKING_STEP = 100;
const RANKING_COLUMNS = [
  ["place", "#", (place) => whole(place + 1)],
  ["name", "recording"],
  ["length", "length", duration],
  ["missing", "missing", percent],
  ["dropped", "dropped", whole],
  ["offset", "worst offset", duration],
  ["trimmed", "trimmed", duration],
  ["drift", "drift", (ppm) => `${rounded(ppm)} ppm`],
];

function batchPage({ ranking, recordings }) {
  const count = (severity) => ranking.filter((line) => line.severity === severity).length;
  const facts = [`${whole(count("error"))} with errors`, `${whole(count("warning"))} with warnings`, `${whole(count("note"))} with neither`];
  const details = recordings.length < ranking.length
    ? `Only the ${recordings.length} worst are drawn in detail. Run ca3 report on any other to see it.`
    : "Choose a name to see that recording.";
  return el(
    "article",
    el("header", el("h1", counted(ranking.length, "recording")), el("p.faint", facts.join(" · "))),
    rankingSection(ranking, recordings.length, details),
  );
}

function rankingSection(ranking, drawn, details) {
  const hasLags = ranking.some((line) => line.lag !== null);
  /** @type {any[][]} */
  const columns = hasLags ? [...RANKING_COLUMNS, ["lag", "lag", duration]] : RANKING_COLUMNS;
  const [body, filter] = [el("div.ranking"), Object.assign(el("input"), { type: "search", placeholder: "Filter by name" })];
  let [order, direction, shown] = ["place", 1, RANKING_STEP];
  const compare = (a, b) => (order === "name" ? a.name.localeCompare(b.name, "en", { numeric: true }) : (a[order] ?? -1) - (b[order] ?? -1));
  const sortBy = (key) => {
    direction = key === order ? -direction : key === "place" || key === "name" ? 1 : -1;
    order = key;
    fill();
  };
  const name = (line) => (line.place < drawn ? button("button.link", line.name, () => (location.hash = line.place + 1)) : line.name);
  const cells = (line) => [
    ...columns.map(([key, , format]) => (format ? orDash(line[key], format) : name(line))),
    line.severity === "note" ? el("span.severity.good", "good") : el(`span.severity.${line.severity}`, line.severity),
    line.finding,
  ];
  const showMore = () => {
    shown *= 10;
    fill();
  };
  function fill() {
    const lines = ranking.filter((line) => line.name.toLowerCase().includes(filter.value.toLowerCase()));
    lines.sort((a, b) => direction * compare(a, b));
    const headings = columns.map(([key, title]) => button("button.link", title + (key !== order ? "" : direction > 0 ? "\u00a0↑" : "\u00a0↓"), () => sortBy(key)));
    body.replaceChildren(table([...headings, "", "first finding"], lines.slice(0, shown).map(cells), [...columns.keys()].filter((at) => at !== 1)));
    if (lines.length > shown) body.append(button("button.link.more", `Show more of the ${whole(lines.length)}`, showMore));
  }
  filter.addEventListener("input", fill);
  fill();
  return section(
    "ranking", null, el("div.toolbar", el("h2", "Ranked, worst first"), filter),
    el("p.faint", `Errors come first, then frozen, black and stuck sensors, then ${hasLags ? "the lag, then " : ""}the most that is missing of any stream (or trimmed, if over a quarter), then the worst offset. ${details}`),
    body,
  );
}
