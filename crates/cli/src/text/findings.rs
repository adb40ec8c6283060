//! What `ca3 check` and `ca3 report` found.

use std::path::Path;

use ca3::{Assessment, CheckReport, Finding, Severity};

use super::counted;

/// Of more recordings than this, the worst have their warnings listed, and the rest only their errors
/// and their warnings about content.
const DETAILED_RECORDINGS: usize = 4;

pub(crate) fn check(report: &CheckReport) -> String {
    let all = counted(report.recordings.len() as u64, "recording");
    let verdict = match report.recordings.iter().filter(|one| !one.passed).count() {
        0 => format!("Passed: {all}"),
        failed => format!("Failed: {failed} of {all}"),
    };
    findings(report, Severity::Note) + &verdict
}

pub(crate) fn report(report: &CheckReport, out: &Path) -> String {
    let all = counted(report.recordings.len() as u64, "recording");
    findings(report, Severity::Warning) + &format!("Wrote {} ({all})", out.display())
}

fn findings(report: &CheckReport, least: Severity) -> String {
    let (worst, rest) =
        report.recordings.split_at(report.recordings.len().min(DETAILED_RECORDINGS));
    let least = if rest.is_empty() { least } else { Severity::Warning };
    let mut text: String =
        worst.iter().map(|one| recording(one, &|it| it.severity <= least)).collect();
    let is_listed = |it: &Finding| {
        it.severity == Severity::Error || it.severity == Severity::Warning && it.is_about_content()
    };
    text.extend(rest.iter().map(|one| recording(one, &is_listed)));
    let has_warning = |one: &&Assessment| {
        one.findings.iter().any(|it| it.severity == Severity::Warning && !is_listed(it))
    };
    match rest.iter().filter(has_warning).count() as u64 {
        0 => text,
        more => {
            text + &format!("--json lists the warnings of {}\n", counted(more, "more recording"))
        }
    }
}

fn recording(one: &Assessment, is_listed: &dyn Fn(&Finding) -> bool) -> String {
    let shown = one.findings.iter().filter(|finding| is_listed(finding));
    let lines: String = shown
        .map(|finding| format!("  {:7}  {}\n", word(finding.severity), finding.message))
        .collect();
    if lines.is_empty() { lines } else { format!("{}\n{lines}", one.name) }
}

fn word(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "note",
    }
}
