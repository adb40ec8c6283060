//! The page: fixed markup, style and script, and the assessments as JSON.
//!
//! Text from a recording reaches the page only inside that JSON, and the script only makes text nodes
//! of it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::words::{clipped, name};
use crate::{Assessment, Finding, Severity};

/// Of a larger batch, only the worst are drawn.
pub const DETAILED_RECORDINGS: usize = 12;
/// So many lines of the ranking quote their first finding.
const QUOTED_RECORDINGS: usize = 1000;
const FINDINGS: usize = 600;
const MESSAGE_CHARACTERS: usize = 600;

const MARKUP: &str = include_str!("../page/page.html");
const STYLE: &str = include_str!("../page/style.css");
const SCRIPTS: &[&str] = &[
    include_str!("../page/format.js"),
    include_str!("../page/dom.js"),
    include_str!("../page/data.js"),
    include_str!("../page/view.js"),
    include_str!("../page/chart.js"),
    include_str!("../page/timeline.js"),
    include_str!("../page/values.js"),
    include_str!("../page/plots.js"),
    include_str!("../page/links.js"),
    include_str!("../page/recording.js"),
    include_str!("../page/batch.js"),
    include_str!("../page/main.js"),
];

/// One self-contained page of HTML for assessments in the order of their [rank](Assessment::rank).
/// `notes` concern no one recording.
pub fn page(ranked: &[Assessment], notes: &[String]) -> String {
    let detailed = &ranked[..ranked.len().min(DETAILED_RECORDINGS)];
    let findings = FINDINGS / detailed.len().max(1);
    let data = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "notes": Vec::from_iter(notes.iter().take(20).map(|note| clipped(note, MESSAGE_CHARACTERS))),
        "notes_left_out": notes.len().saturating_sub(20),
        "ranking": Vec::from_iter(ranked.iter().enumerate().map(ranking_line)),
        "recordings": Vec::from_iter(detailed.iter().map(|one| recording(one, findings))),
    });
    // A browser hashes what it has parsed, with its own line ends.
    let [style, script] = [STYLE, &SCRIPTS.join("\n")].map(|text| text.replace("\r\n", "\n"));
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    MARKUP
        .replace("{{style-hash}}", &hash(&style))
        .replace("{{script-hash}}", &hash(&script))
        .replace("{{style}}", &style)
        .replace("{{script}}", &script)
        // Last, so that nothing in it is taken for a placeholder. Without `<` it cannot end its element.
        .replace("{{data}}", &data.to_string().replace('<', "\\u003c"))
}

/// `page/data.js` names the cells.
fn ranking_line((place, one): (usize, &Assessment)) -> Json {
    let timing = one.timing.as_ref();
    let gravest = one.findings.first();
    let streams = timing.iter().flat_map(|timing| &timing.streams);
    let clocks = timing.iter().flat_map(|timing| &timing.clocks);
    let drift = clocks.filter_map(|clock| clock.drift_ppm).map(f64::abs).reduce(f64::max);
    json!([
        name(&one.name),
        gravest.map_or(Severity::Note, |finding| finding.severity),
        timing.map(|timing| timing.duration_ns),
        timing.and_then(|timing| timing.missing_share),
        streams.filter_map(|stream| stream.dropped).reduce(u64::saturating_add),
        timing.and_then(|timing| timing.worst_offset_ns),
        timing.map(|timing| timing.trimmed_start_ns.saturating_add(timing.trimmed_end_ns)),
        drift.map(|ppm| (ppm * 10.0).round() / 10.0),
        gravest.filter(|_| place < QUOTED_RECORDINGS).map(|finding| clipped(&finding.message, 140)),
        one.lag_ns,
    ])
}

fn recording(one: &Assessment, room: usize) -> Json {
    let finding = |finding: &Finding| {
        json!({
            "severity": finding.severity,
            "message": clipped(&finding.message, MESSAGE_CHARACTERS),
            "stream": finding.stream.as_deref().map(name),
            "at_ns": finding.at_ns,
        })
    };
    let rows = one.timing.as_ref().map(|timing| {
        json!({
            "count": timing.rows,
            "rate_hz": timing.rate.ratio().to_f64(),
            "reference": timing.reference.as_deref().map(name),
            "span": timing.span,
            "duration_ns": timing.duration_ns,
            "streams": timing.streams.len(),
        })
    });
    json!({
        "name": name(&one.name),
        "findings": Vec::from_iter(one.findings.iter().take(room).map(finding)),
        "findings_left_out": one.findings.len().saturating_sub(room),
        "verification": one.verification,
        "values": one.content.plot,
        "rows": rows,
        "links": one.link_plots,
        "detail": one.detail,
    })
}
