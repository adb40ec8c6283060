//! The timing of recordings: as findings, and as a page.

mod assess;
mod chosen;
mod inputs;
mod links;

use std::io::Write;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error};
use ca3_report::{Assessment, DETAILED_RECORDINGS};
use serde::Serialize;

use self::assess::{Assessed, assess};
use self::inputs::Inputs;

use crate::error::all_or_named;
use crate::new_file::{check_distinct, check_free, publish, scratch_beside, temporary_in};
use crate::progress::run_stage;
use crate::{Options, Progress, Result};

/// The findings about some recordings.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// Rises when a key of the JSON form goes or changes its meaning, and not when one is added.
    pub version: u32,
    /// Whether every recording passed.
    pub passed: bool,
    /// The worst first.
    pub recordings: Vec<Assessment>,
    /// What concerns no one recording.
    pub warnings: Vec<String>,
}

/// Verifies recordings, measures their timing, and holds it to the limits among the options.
///
/// An export is measured under its stored plan. A recording that cannot be read is no error here, but a
/// finding that it does not pass with.
pub fn check(
    inputs: &[PathBuf],
    options: &Options,
    progress: &dyn Progress,
) -> Result<CheckReport> {
    options.on_threads(|| {
        let inputs = Inputs::find(inputs, options, progress)?;
        let ranked = rank(&inputs, options, progress, None, Error::is_usage)?;
        Ok(CheckReport::new(ranked, inputs.warnings))
    })
}

/// Does what [`check`] does, and writes it to `out` as one self-contained page of HTML.
pub fn report(
    inputs: &[PathBuf],
    out: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<CheckReport> {
    inputs.iter().try_for_each(|input| check_distinct(input, out))?;
    if out.is_dir() {
        let problem = format!("{} is a folder; name the .html file to write", out.display());
        return Err(crate::Error::usage(problem));
    }
    check_free(out, options.general.overwrite)?;
    options.on_threads(|| {
        let inputs = Inputs::find(inputs, options, progress)?;
        let drawn = inputs.sources.len().min(DETAILED_RECORDINGS);
        let all_are_drawn = drawn == inputs.sources.len();
        let mut ranked =
            rank(&inputs, options, progress, all_are_drawn.then_some(drawn), |_| true)?;
        if !all_are_drawn {
            // Reading the worst again costs less than keeping the plots of all.
            let again = run_stage(progress, "drawing", &ranked[..drawn], |_, (number, earlier)| {
                let mut drawn = assess(&inputs, *number, options, Some(drawn)).assessment;
                drawn.keep_comparisons(earlier);
                (*number, drawn)
            });
            ranked.splice(..drawn, again);
        }
        let report = CheckReport::new(ranked, inputs.warnings);
        let page = ca3_report::page(&report.recordings, &report.warnings);
        ca3_core::Cancellation::check()?;
        let (mut file, temporary) = temporary_in(&scratch_beside(out)).at(out)?;
        file.write_all(page.as_bytes()).and_then(|()| file.sync_all()).at(out)?;
        publish(temporary, out, options.general.overwrite)?;
        Ok(report)
    })
}

impl CheckReport {
    fn new(ranked: Vec<(usize, Assessment)>, warnings: Vec<String>) -> Self {
        let recordings: Vec<_> = ranked.into_iter().map(|(_, assessment)| assessment).collect();
        Self { version: 1, passed: recordings.iter().all(|one| one.passed), recordings, warnings }
    }
}

/// Each recording's assessment with its number among the inputs, the worst first. It fails if every
/// recording does, with errors that are all `fatal`.
fn rank(
    inputs: &Inputs<'_>,
    options: &Options,
    progress: &dyn Progress,
    drawn_among: Option<usize>,
    fatal: fn(&Error) -> bool,
) -> Result<Vec<(usize, Assessment)>> {
    let assessed = run_stage(progress, "checking", &inputs.sources, |number, _| {
        assess(inputs, number, options, drawn_among)
    });
    ca3_core::Cancellation::check()?;
    inputs.streams_seen.check(options)?;
    let (mut assessments, errors): (Vec<_>, Vec<_>) =
        assessed.into_iter().map(|Assessed { assessment, error }| (assessment, error)).unzip();
    if errors.iter().all(|error| error.as_ref().is_some_and(fatal)) {
        let names = inputs.sources.iter().map(|source| source.name.as_str());
        all_or_named::<()>(names, errors.into_iter().flatten().map(Err).collect())?;
    }
    ca3_report::compare(&mut assessments, &options.report);
    let mut ranked: Vec<_> = assessments.into_iter().enumerate().collect();
    ranked.sort_by(|(_, a), (_, b)| a.rank(b));
    Ok(ranked)
}
