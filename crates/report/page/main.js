// Shows the ranking, or the recording whose place is in the address.

const report = readReport();
const overview = report.ranking.length === 1 ? null : batchPage(report);
let currentView = null;

function rankingButtons(place) {
  const go = (text, to) => button("button", text, () => (location.hash = to));
  return el(
    "nav.toolbar", go("← Ranking", 0), place > 1 && go("Worse", place - 1), place < report.recordings.length && go("Better", place + 1),
    el("span.faint", `number ${place} of ${whole(report.ranking.length)}, from the worst`),
  );
}

function showPage() {
  const place = overview ? Number(location.hash.slice(1)) : 1;
  const recording = report.recordings[place - 1];
  const [article, view] = recording ? recordingPage(recording) : [overview, null];
  const notes = report.notes.length > 0 && section(
    "notes", "About the input", report.notes.map((note) => el("p", note)),
    report.notes_left_out > 0 && remark(`${whole(report.notes_left_out)} more found no room. ca3 check lists all.`),
  );
  document.getElementById("notes")?.remove();
  if (notes && !(recording && overview)) article.firstChild.after(notes);
  document.title = `${recording ? recording.name : counted(report.ranking.length, "recording")} · timing report`;
  const footer = el("footer", `Written by ca3 ${report.version}. This page holds all that it shows, and loads nothing.`);
  document.querySelector("main").replaceChildren(el("div", recording && overview && rankingButtons(place), article, footer, tip));
  tip.hidden = true;
  currentView = view;
  view?.redraw();
}

addEventListener("hashchange", () => {
  showPage();
  scrollTo(0, 0);
});
new ResizeObserver(() => currentView?.redraw()).observe(document.querySelector("main"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => currentView?.redraw());
showPage();
