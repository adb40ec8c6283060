//! `ca3 init`.

use clap::Command;

use crate::Outcome;
use crate::bar::Bar;
use crate::commands::{base, group, inputs, target, target_args};
use crate::flags::{self, EXCLUDE, JOBS, STREAMS};
use crate::invocation::Invocation;

pub(crate) fn command() -> Command {
    base("init", "Print a first recipe for some recordings; flags go into it")
        .arg(inputs("INPUT", "CA3 files, exports, or anything that ca3-import reads").num_args(1..))
        .arg(target().help("The format that the recipe is for"))
        .args(group(None, &[STREAMS, EXCLUDE, JOBS]))
        .args(group(Some("Rows"), flags::TIMESYNC))
        .args(target_args())
        .args(group(Some("Reading"), &flags::reading(false)))
        .after_help("Exit codes: 0 done; 1 failed, or the export would; 2 wrong usage.")
}

pub(crate) fn run(invocation: &Invocation, bar: &Bar) -> ca3::Result<Outcome> {
    let report = ca3::init(invocation.inputs()?, &invocation.options, bar)?;
    let mut outcome = Outcome::new(&report, report.recipe.clone());
    outcome.errors.extend(report.problem.iter().flat_map(|it| it.lines()).map(str::to_owned));
    outcome.failed = report.problem.is_some();
    outcome.notes.warnings = report.warnings;
    Ok(outcome)
}
