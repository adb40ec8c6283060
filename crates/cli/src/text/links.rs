//! Links that were found in the signals.

use ca3::{LinkSummary, SyncReport};

use super::{counted, table};

pub(crate) fn sync(report: &SyncReport) -> String {
    let mut text = String::new();
    for links in report.links.chunk_by(|one, next| one.recording == next.recording) {
        text += &format!("{}\n{}", links[0].recording, lines(links.iter().map(|it| &it.link)));
    }
    if !report.unsettled.is_empty() {
        let others = counted(report.unsettled.len() as u64, "other pair");
        text += &format!("{others} gave nothing; --json says why.\n");
    }
    format!(
        "{text}\nTo apply that in an export, put this at the top of its recipe:\n\n{}",
        report.recipe
    )
}

/// A table, or nothing.
pub(super) fn lines<'a>(links: impl Iterator<Item = &'a LinkSummary>) -> String {
    let row = |link: &LinkSummary| {
        let effect = match link.closure_ns {
            Some(miss) => format!("closes its circle within {}", length(miss.saturating_abs())),
            None => format!("moves {}", link.moves.join(", ")),
        };
        let sign = if link.offset_ns < 0 { "" } else { "+" };
        vec![
            if link.sync.contains('=') {
                link.sync.clone()
            } else {
                format!("{}={}", link.stream, link.against)
            },
            link.method.clone(),
            format!("{sign}{}", length(link.offset_ns)),
            format!("± {}", length(link.uncertainty_ns)),
            link.drift_ppm.map_or("-".into(), |ppm| format!("{ppm:+.1} ppm")),
            link.takes.map_or(counted(link.pairs, "pair"), |takes| counted(takes, "take")),
            effect,
        ]
    };
    let head =
        ["link", "method", "offset", "", "drift", "evidence", ""].map(str::to_owned).to_vec();
    let rows: Vec<_> = [head].into_iter().chain(links.map(row)).collect();
    if rows.len() > 1 { table(&rows, &[2, 4, 5]) } else { String::new() }
}

/// To the microsecond, which a float cannot give for the distance to a date.
fn length(ns: i64) -> String {
    let (sign, micros) = (if ns < 0 { "-" } else { "" }, (ns.unsigned_abs() + 500) / 1000);
    match micros {
        0..1_000_000 => format!("{sign}{}.{:03} ms", micros / 1000, micros % 1000),
        _ => format!("{sign}{}.{:06} s", micros / 1_000_000, micros % 1_000_000),
    }
}
