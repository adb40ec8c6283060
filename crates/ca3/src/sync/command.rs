//! `ca3 sync`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ca3_format::{Error, Notes};
use ca3_timesync::{Link, LinkSummary};
use serde::Serialize;

use super::Linker;
use super::propose::propose;
use super::take::{Aim, Take};
use crate::error::all_or_named;
use crate::input::{self, Source};
use crate::new_file::scratch_in;
use crate::progress::run_stage_until;
use crate::subset::StreamsSeen;
use crate::{Options, Progress, Result};

/// The links between the clocks of some recordings.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    /// Rises when a key of the JSON form goes or changes its meaning, and not when one is added.
    pub version: u32,
    /// In the order of the recordings, and within each as they were asked for.
    pub links: Vec<FoundLink>,
    /// The lines that make a recipe apply them.
    pub recipe: String,
    /// Without the option `sync`: why each other pair that was tried gave nothing.
    pub unsettled: Vec<String>,
    /// With `keep-going`, each recording that failed is a loss.
    #[serde(flatten)]
    pub notes: Notes,
}

/// One link of one recording.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FoundLink {
    /// The recording's name.
    pub recording: String,
    /// What was found.
    #[serde(flatten)]
    pub link: LinkSummary,
}

#[derive(Default)]
struct Outcome {
    links: Vec<Link>,
    unsettled: Vec<String>,
    /// The importer's, about times that can be read in two ways.
    doubts: Vec<String>,
}

/// Finds the offsets and drifts that the option `sync` asks for, or without it those that the signals show.
/// It writes nothing, and fails where the signals do not settle a link.
pub fn sync(inputs: &[PathBuf], options: &Options, progress: &dyn Progress) -> Result<SyncReport> {
    if options.sync.pool && options.sync.sync.is_empty() {
        return Err(crate::Error::usage(
            "--pool needs the links that the takes share, as --sync A=B",
        ));
    }
    options.on_threads(|| {
        let (sources, mut notes) = input::find(inputs, options)?;
        let (scratch, seen) = (scratch_in(&std::env::temp_dir())?, StreamsSeen::default());
        let linker = Linker::for_batch(options, &sources, scratch.path(), progress, false)?;
        let one = |_, source: &Source| {
            let staged = source.stage(scratch.path(), options)?;
            let whole = source.open(&staged)?;
            seen.add(whole.catalog());
            let mut outcome = match options.sync.sync.is_empty() {
                true => proposed(&options.chosen_streams(&*whole)?, options)?,
                false => {
                    let take = Take::new(&*whole, options, &options.sync.sync, Aim::Move)?;
                    let links = linker.find_all(&take)?;
                    Outcome { links: take.joined(links)?, ..Outcome::default() }
                }
            };
            outcome.doubts.clone_from(&staged.notes.doubts);
            Ok(outcome)
        };
        let mut results = run_stage_until(progress, "matching", &sources, one)?;
        seen.check(options)?;
        let names: Vec<_> = sources.iter().map(|it| ca3_format::original_name(&it.name)).collect();
        if options.general.keep_going && results.iter().any(Result::is_ok) {
            for (name, result) in names.iter().zip(&mut results) {
                if let Err(error) = result {
                    notes.lose(format!("recording {name}: {error}"));
                    *result = Ok(Outcome::default());
                }
            }
        }
        let outcomes = all_or_named(names.iter().map(|name| &name[..]), results)?;
        let recipe = recipe(&outcomes, options);
        let mut report =
            SyncReport { version: 1, links: Vec::new(), recipe, unsettled: Vec::new(), notes };
        for (name, Outcome { links, unsettled, doubts }) in names.iter().zip(outcomes) {
            let found =
                |link: &Link| FoundLink { recording: name.to_string(), link: link.summary() };
            report.links.extend(links.iter().map(found));
            let named = |reason| if names.len() > 1 { format!("{name}: {reason}") } else { reason };
            report.unsettled.extend(unsettled.into_iter().map(named));
            report.notes.warnings.extend(doubts.into_iter().map(named));
        }
        Ok(report)
    })
}

fn proposed(recording: &dyn ca3_core::Recording, options: &Options) -> ca3_format::Result<Outcome> {
    let (links, unsettled) = propose(recording, options)?;
    match (links.is_empty(), unsettled.is_empty()) {
        (false, _) => Ok(Outcome { links, unsettled, doubts: Vec::new() }),
        (true, true) => Err(Error::Unfit(
            "no two of its streams look as if they saw the same thing. Name a pair with --sync A=B; a light \
             needs its region, as in --sync 'cam[x,y,width,height]=pulses'"
                .into(),
        )),
        (true, false) => Err(Error::Unfit(format!(
            "no pair of its streams settles an offset. These were tried:\n{}",
            unsettled.join("\n")
        ))),
    }
}

/// The links that were asked for, or those that most recordings have.
fn recipe(outcomes: &[Outcome], options: &Options) -> String {
    let mut votes = BTreeMap::<_, usize>::new();
    for outcome in outcomes.iter().filter(|outcome| !outcome.links.is_empty()) {
        let mut links: Vec<_> = outcome.links.iter().map(|link| link.sync.clone()).collect();
        links.dedup();
        *votes.entry(links).or_default() += 1;
    }
    let usual = votes.into_iter().max_by_key(|(_, count)| *count).map(|(links, _)| links);
    let asked = &options.sync.sync;
    let links = if asked.is_empty() { usual.unwrap_or_default() } else { asked.clone() };
    // A JSON string is a TOML string too.
    let quoted = |text: &String| serde_json::Value::from(text.as_str()).to_string();
    let mut lines =
        format!("sync = [{}]\n", links.iter().map(quoted).collect::<Vec<_>>().join(", "));
    let offsets = options.timesync.offset.iter();
    let offsets: Vec<_> =
        offsets.map(|(name, it)| format!("{} = \"{it}\"", quoted(name))).collect();
    if !offsets.is_empty() {
        lines += &format!("offset = {{ {} }}\n", offsets.join(", "));
    }
    lines + if options.sync.pool { "pool = true\n" } else { "" }
}
