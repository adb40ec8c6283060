//! Reports as text for people.

mod export;
mod findings;
mod info;
mod job;
pub(crate) mod links;
mod preview;
mod recipe;

use ca3::{DiffReport, ImportReport};

pub(crate) use self::export::export;
pub(crate) use self::findings::{check, report};
pub(crate) use self::info::info;
pub(crate) use self::job::{planned, ran};
pub(crate) use self::preview::preview;

/// One line per recording, the hash first.
pub(crate) fn hashes(report: &ImportReport, say_verified: bool) -> String {
    let line = |one: &ca3::ImportedRecording| {
        let shares_path = report.recordings.len() > 1
            && one.path.file_stem().is_none_or(|stem| *stem != *one.name);
        let name = if shares_path { format!(" ({})", one.name) } else { String::new() };
        let verified = if say_verified && one.verified { "  verified" } else { "" };
        format!("{}  {}{name}{verified}\n", one.hash, one.path.display())
    };
    report.recordings.iter().map(line).collect()
}

pub(crate) fn diff(report: &DiffReport) -> String {
    if report.hashes[0] == report.hashes[1] {
        format!("{}  the same", report.hashes[0])
    } else {
        report.differences.join("\n")
    }
}

/// Names come from files, and must not reach a terminal as control codes.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() }
        })
        .collect()
}

/// Indented rows with their columns lined up. Those that `right` lists are aligned to the right.
fn table(rows: &[Vec<String>], right: &[usize]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match right
            .contains(&column)
        {
            true => format!("  {cell:>width$}"),
            false => format!("  {cell:width$}"),
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

fn duration(nanoseconds: i64) -> String {
    match nanoseconds.unsigned_abs() {
        0..1_000_000_000 => format!("{:.1} ms", nanoseconds as f64 / 1e6),
        _ => format!("{:.2} s", nanoseconds as f64 / 1e9),
    }
}

fn hertz(rate: f64) -> String {
    format!("{rate:.*} Hz", if rate < 1.0 { 4 } else { 2 })
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
