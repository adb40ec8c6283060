//! The `ca3`, `ca3-export` and `ca3-import` commands: flags in, a report and an exit code out.

mod bar;
mod commands;
mod completions;
mod config;
mod examples;
mod flags;
mod heap;
mod init;
mod invocation;
mod signals;
mod sync;
mod text;
mod timing;

use std::ffi::OsString;
use std::io::Write;

use ca3::{ErrorKind, ExportReport, ImportReport, Notes};
use clap::ArgMatches;

use crate::bar::Bar;
pub use crate::config::Config;
use crate::invocation::Invocation;

/// One of the three commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Program {
    /// `ca3`, with its subcommands.
    Ca3,
    /// `ca3-export`.
    Export,
    /// `ca3-import`.
    Import,
}

const DONE: u8 = 0;
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const DONE_WITH_LOSS: u8 = 3;

/// What a command has to say.
#[derive(Default)]
struct Outcome {
    text: String,
    json: String,
    errors: Vec<String>,
    notes: Notes,
    failed: bool,
}

impl Outcome {
    fn new(report: &impl serde::Serialize, text: String) -> Self {
        Self {
            text,
            json: serde_json::to_string_pretty(report).unwrap_or_default(),
            ..Self::default()
        }
    }

    fn of_export(report: &ExportReport) -> Self {
        match &report.preview {
            Some(preview) => Self::new(report, text::preview(report, preview)).with_notes(
                &report.notes,
                preview.recordings.iter().map(|one| (&one.name, &one.notes)),
            ),
            None => Self::new(report, text::export(report)).with_notes(
                &report.notes,
                report.recordings.iter().map(|one| (&one.name, &one.notes)),
            ),
        }
    }

    fn of_recordings(report: &ImportReport, text: String) -> Self {
        Self::new(report, text)
            .with_notes(&report.notes, report.recordings.iter().map(|one| (&one.name, &one.notes)))
    }

    /// Adds each recording's notes under its name, where there are several.
    fn with_notes<'a>(
        mut self,
        general: &Notes,
        each: impl ExactSizeIterator<Item = (&'a String, &'a Notes)>,
    ) -> Self {
        self.notes = general.clone();
        let several = each.len() > 1;
        for (name, notes) in each {
            let named =
                |note: &String| if several { format!("{name}: {note}") } else { note.clone() };
            self.notes.warnings.extend(notes.warnings.iter().map(named));
            self.notes.losses.extend(notes.losses.iter().map(named));
        }
        self
    }
}

/// Keeps the Parquet decoder's panics on a damaged file off the screen, since they come back as errors.
pub fn hide_caught_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !ca3_tables::is_catching_panics() {
            report(panic);
        }
    }));
}

/// Runs a command, given its arguments with the program's name first, and returns its exit code.
pub fn run(program: Program, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    heap::keep_freed_memory();
    let matches = match commands::command(program).try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { WRONG_USAGE } else { DONE };
        }
    };
    let (action, matches) = match program {
        Program::Export => ("export", &matches),
        Program::Import => ("import", &matches),
        Program::Ca3 => {
            let (action, matches) = matches.subcommand().unwrap_or(("", &matches));
            matches.subcommand().unwrap_or((action, matches))
        }
    };
    let as_json = matches.try_get_one::<bool>("json").is_ok_and(|flag| flag == Some(&true));
    let outcome = match signals::stoppable(|| perform(action, matches)) {
        Ok(outcome) => outcome,
        Err(error) => {
            error.to_string().lines().for_each(|line| diagnose("error", line));
            error.advice().inspect(|advice| diagnose("note", advice));
            if as_json {
                print(&serde_json::json!({ "error": error.to_string() }).to_string());
            }
            return if error.kind() == ErrorKind::Usage { WRONG_USAGE } else { FAILED };
        }
    };
    outcome.errors.iter().for_each(|error| diagnose("error", error));
    outcome.notes.warnings.iter().for_each(|warning| diagnose("warning", warning));
    outcome.notes.losses.iter().for_each(|loss| diagnose("left behind", loss));
    let printed = print(&if as_json { outcome.json } else { text::printable(&outcome.text) });
    match (outcome.failed || !printed, outcome.notes.losses.is_empty()) {
        (true, _) => FAILED,
        (false, true) => DONE,
        (false, false) => DONE_WITH_LOSS,
    }
}

fn perform(action: &str, matches: &ArgMatches) -> ca3::Result<Outcome> {
    let invocation = Invocation::read(matches)?;
    act(action, matches, &invocation).map_err(|error| invocation.locate(error))
}

fn act(action: &str, matches: &ArgMatches, invocation: &Invocation) -> ca3::Result<Outcome> {
    let (options, bar) = (&invocation.options, &Bar::new());
    Ok(match action {
        "export" => {
            Outcome::of_export(&ca3::export(invocation.inputs()?, invocation.out()?, options, bar)?)
        }
        "plan" => {
            let report = ca3::job::plan(invocation.inputs()?, invocation.out()?, options, bar)?;
            Outcome { notes: report.notes.clone(), ..Outcome::new(&report, text::planned(&report)) }
        }
        "run" => {
            let shard = matches.get_one::<String>("shard").map_or("", String::as_str).parse()?;
            let report = ca3::job::run(invocation.out()?, shard, options, bar)?;
            let errors =
                report.failures.iter().map(|it| format!("recording {}: {}", it.name, it.error));
            let failed = !report.failures.is_empty();
            Outcome {
                errors: errors.collect(),
                failed,
                ..Outcome::new(&report, text::ran(&report))
            }
        }
        "commit" => Outcome::of_export(&ca3::job::commit(invocation.out()?, options, bar)?),
        "init" => init::run(invocation, bar)?,
        "info" => {
            let infos = ca3::info(invocation.input(0)?, options)?;
            let each = infos.iter().map(|one| (&one.name, &one.notes));
            Outcome::new(&serde_json::json!({ "recordings": infos }), text::info(&infos))
                .with_notes(&Notes::default(), each)
        }
        "report" => timing::report(invocation, bar)?,
        "check" => timing::check(invocation, bar)?,
        "sync" => sync::run(invocation, bar)?,
        "completions" => completions::script(matches),
        "diff" => {
            let report = ca3::diff(invocation.input(0)?, invocation.input(1)?, options)?;
            Outcome {
                failed: report.hashes[0] != report.hashes[1],
                notes: report.notes.clone(),
                ..Outcome::new(&report, text::diff(&report))
            }
        }
        _ => {
            let report = match action {
                "import" => ca3::import(invocation.inputs()?, invocation.out()?, options, bar)?,
                "hash" => ca3::hash(invocation.inputs()?, options, bar)?,
                "verify" => ca3::verify(invocation.input(0)?, options, bar)?,
                "recover" => ca3::recover(invocation.input(0)?, invocation.out()?, options)?,
                "demo" => ca3::demo(invocation.out()?, options)?,
                other => return Err(ca3::Error::usage(format!("there is no command {other:?}"))),
            };
            Outcome::of_recordings(&report, text::hashes(&report, action != "hash"))
        }
    })
}

/// False if the text could not be written. A reader that has gone away, like `head`, is no failure.
fn print(text: &str) -> bool {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            diagnose("error", &format!("standard output: {error}"));
            false
        }
        _ => true,
    }
}

fn diagnose(label: &str, message: &str) {
    let _ = writeln!(std::io::stderr(), "{label}: {}", text::printable(message));
}
