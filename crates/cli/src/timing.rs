//! `ca3 report` and `ca3 check`.

use ca3::CheckReport;
use clap::Command;

use crate::bar::Bar;
use crate::commands::{base, group, inputs, out};
use crate::flags::{self, DEEP, Flag, JOBS, OVERWRITE, THUMBNAILS};
use crate::invocation::Invocation;
use crate::{Outcome, text};

pub(crate) fn commands() -> [Command; 2] {
    let report = base("report", "Write a page that shows the timing and content of recordings")
        .arg(out("REPORT.html", "The file to write"))
        .args(group(None, &[OVERWRITE, THUMBNAILS]))
        .after_help("Exit codes: 0 done; 1 failed, or the page shows an error; 2 wrong usage.");
    let check = base("check", "Check the timing and content of recordings").after_help(
        "Exit codes: 0 within the limits; 1 a limit is broken, or an input failed; 2 wrong usage.",
    );
    [report, check].map(with_shared_flags)
}

fn with_shared_flags(command: Command) -> Command {
    let choosing = [
        Flag("streams", flags::Takes::List, "A,B", "Look only at these streams"),
        Flag("exclude", flags::Takes::List, "A,B", "Look at all streams but these"),
        Flag("state", flags::Takes::List, "SELECTOR,...", "The robot's state [default: guessed]"),
        Flag("action", flags::Takes::List, "SELECTOR,...", "Its action [default: guessed]"),
        Flag("no-verify", flags::Takes::Nothing, "", "Read the times only: no hash, no content"),
    ];
    command
        .arg(inputs("INPUT", "CA3 files, exports, or anything that ca3-import reads").num_args(1..))
        .args(group(None, &choosing))
        .args(group(None, &[DEEP, JOBS]))
        .args(group(Some("Limits"), flags::LIMITS))
        .args(group(Some("Rows (an export keeps its own)"), flags::TIMESYNC))
        .args(group(Some("Reading"), &flags::reading(false)))
        .mut_arg("span", |span| span.help("The time that gets rows [default: overlap]"))
}

pub(crate) fn report(invocation: &Invocation, bar: &Bar) -> ca3::Result<Outcome> {
    let out = invocation.out()?;
    let report = ca3::report(invocation.inputs()?, out, &invocation.options, bar)?;
    Ok(outcome(&report, text::report(&report, out)))
}

pub(crate) fn check(invocation: &Invocation, bar: &Bar) -> ca3::Result<Outcome> {
    let report = ca3::check(invocation.inputs()?, &invocation.options, bar)?;
    Ok(outcome(&report, text::check(&report)))
}

fn outcome(report: &CheckReport, text: String) -> Outcome {
    let mut outcome = Outcome { failed: !report.passed, ..Outcome::new(report, text) };
    outcome.notes.warnings.clone_from(&report.warnings);
    outcome
}
