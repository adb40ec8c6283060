//! `ca3 sync`.

use clap::Command;

use crate::bar::Bar;
use crate::commands::{base, group, inputs};
use crate::flags::{self, Flag, JOBS, Takes};
use crate::invocation::Invocation;
use crate::{Outcome, text};

/// The flags for rows that bear on a stream's times.
const TIMES: [&str; 9] = [
    "sync",
    "pool",
    "offset",
    "reference",
    "time",
    "assume-synced",
    "keep-steps",
    "dejitter",
    "regular",
];

pub(crate) fn command() -> Command {
    let times = TIMES.iter().filter_map(|name| flags::TIMESYNC.iter().find(|flag| flag.0 == *name));
    let own = [
        Flag("exclude", Takes::List, "A,B", "Without --sync: try no pair with these streams"),
        Flag(
            "keep-going",
            Takes::Nothing,
            "",
            "Print the links of the recordings that have them, and exit with 3",
        ),
        JOBS,
    ];
    base("sync", "Find the offsets between clocks from signals that saw the same thing")
        .arg(inputs("INPUT", "CA3 files, or anything that ca3-import reads").num_args(1..))
        .args(times.map(Flag::arg))
        .args(group(None, &own))
        .args(group(Some("Reading"), &flags::reading(true)))
        .mut_arg("offset", |arg| arg.help("For an A: roughly the offset to expect, if several fit"))
        .mut_arg("reference", |arg| arg.help("The stream that stays, where --sync does not say"))
        .after_help("Exit codes: 0 done; 1 the signals do not settle it, or an input failed; 2 wrong usage.")
}

pub(crate) fn run(invocation: &Invocation, bar: &Bar) -> ca3::Result<Outcome> {
    let report = ca3::sync(invocation.inputs()?, &invocation.options, bar)?;
    Ok(Outcome { notes: report.notes.clone(), ..Outcome::new(&report, text::links::sync(&report)) })
}
