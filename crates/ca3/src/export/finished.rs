//! A finished export that a command finds in its output: whether it is the one asked for.

use std::collections::{HashMap, HashSet};

use ca3_archive::document;
use ca3_core::Hash;
use ca3_format::{Error as FormatError, Notes, in_order};
use rayon::prelude::*;

use super::output::Output;
use super::plan::Plan;
use super::request::{option_differences, refuse};
use super::survey::{Failed, Inputs, Work};
use super::{ExportReport, ExportedRecording, Request, VideoSummary, attempt};
use crate::Result;
use crate::error::is_fatal;
use crate::index::{self, Index, Listed};
use crate::verify::verify_export;

const WHAT: &str = "an export";
const REPLACE: &str = "Choose another folder, or pass --overwrite to replace it";

/// The export that is in the output already, if there is one.
#[derive(Default)]
pub(super) struct Base {
    pub index: Option<Index>,
    /// The hash of its `ca3.json`.
    pub hash: Option<Hash>,
    /// Its recordings, unless it is being replaced.
    kept: Vec<Listed>,
}

impl Base {
    pub fn read(output: &Output, is_replaced: bool) -> ca3_format::Result<Self> {
        let Some(bytes) = output.read(index::FILE_NAME)? else { return Ok(Self::default()) };
        let index: Index = document::parse(&bytes, &output.root().join(index::FILE_NAME))?;
        let kept = if is_replaced { Vec::new() } else { index.listed(output.root())? };
        Ok(Self { index: Some(index), hash: Some(Hash::of(&bytes)), kept })
    }

    pub fn kept(&self) -> &[Listed] {
        &self.kept
    }

    pub fn kept_index(&self) -> Option<&Index> {
        self.index.as_ref().filter(|_| !self.kept.is_empty())
    }

    pub fn check_options(&self, request: &Request, output: &Output) -> Result<()> {
        let differences =
            self.kept_index().map(|it| option_differences(&it.options, &request.shared));
        let remedy = match request.options.general.append {
            true => "To append, give the options that it was made with",
            false => REPLACE,
        };
        refuse(output.root(), WHAT, &differences.unwrap_or_default(), remedy)
    }

    /// An append writes the dataset's own files anew, which would lose a user's edits to them.
    pub fn check_unedited(&self, output: &Output) -> Result<()> {
        let Some(index) = self.kept_index() else { return Ok(()) };
        let files = index.check_dataset(output.root(), &self.kept, &mut Notes::default());
        Ok(files.and_then(|files| files.check_bytes()).map_err(|error| match error {
            FormatError::Mismatch { path, problem } => FormatError::mismatch(
                path,
                format!("{problem}. --append would write it anew; restore it first"),
            ),
            other => other,
        })?)
    }

    /// The works that the export holds, and the others. Those that it holds must be unchanged.
    pub fn split(
        &self,
        request: &Request,
        output: &Output,
        works: Vec<Work>,
        failed: &[Failed],
    ) -> Result<(Vec<Work>, Vec<Work>)> {
        let general = &request.options.general;
        let given: HashSet<_> = works
            .iter()
            .map(|it| &it.name)
            .chain(failed.iter().map(|it| &it.name))
            .cloned()
            .collect();
        let by_name: HashMap<_, _> =
            self.kept.iter().map(|it| (it.name.to_lowercase(), it)).collect();
        let mut unmatched = HashMap::<_, Vec<_>>::new();
        for listed in self.kept.iter().filter(|listed| !given.contains(&listed.name)) {
            unmatched.entry(listed.source).or_default().push(listed);
        }
        let (mut known, mut new, mut differences) = (Vec::new(), Vec::new(), Vec::new());
        for mut work in works {
            // A name gains or loses a parent folder as inputs with the same name come and go.
            let mut renamed = || {
                let same = unmatched
                    .get_mut(&work.source)
                    .filter(|_| general.append || general.delete_source)?;
                let at =
                    same.iter().position(|listed| differs_by_parents(&listed.name, &work.name))?;
                Some(same.remove(at))
            };
            let Some(listed) =
                by_name.get(&work.name.to_lowercase()).copied().or_else(&mut renamed)
            else {
                new.push(work);
                continue;
            };
            differences.extend(source_difference(&work.name, listed.source, Some(work.source)));
            if !general.append {
                differences.extend(option_differences(&listed.options, &request.varying));
            }
            work.name.clone_from(&listed.name);
            known.push(work);
        }
        if !general.append && !general.delete_source {
            let gone = self.kept.iter().filter(|listed| !given.contains(&listed.name));
            differences.extend(gone.filter_map(|it| source_difference(&it.name, it.source, None)));
        }
        differences.dedup();
        let remedy = match (general.append, new.is_empty()) {
            (true, _) => "To append a recording, give it a name of its own",
            (false, true) => REPLACE,
            (false, false) => {
                "Choose another folder, or pass --append to add to it or --overwrite to replace it"
            }
        };
        refuse(output.root(), WHAT, &differences, remedy).map(|()| (known, new))
    }
}

fn differs_by_parents(one: &str, other: &str) -> bool {
    let extends =
        |long: &str, short| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('_'));
    extends(one, other) || extends(other, one)
}

pub(super) fn source_difference(name: &str, before: Hash, now: Option<Hash>) -> Option<String> {
    match now {
        None => Some(format!("recording {name} is no longer among the inputs")),
        Some(now) if now == before => None,
        Some(now) => {
            Some(format!("recording {name} had the hash {before:.12}, and now has {now:.12}"))
        }
    }
}

/// Refuses inputs that a finished export lacks, unless `keep-going` left them out and they fail again.
pub(super) fn refuse_new(
    request: &Request,
    output: &Output,
    plan: &mut Plan,
    inputs: &Inputs,
    failed: &mut Vec<Failed>,
) -> Result<()> {
    let mut results = Vec::new();
    for number in (0..plan.works.len()).filter(|_| request.options.general.keep_going) {
        let root = output.scratch()?;
        match attempt::write(request, plan, number, inputs, root.path()) {
            Ok(_) => break,
            Err(error) if is_fatal(&error) => return Err(error.into()),
            Err(error) => results.push(Err::<(), _>(error)),
        }
    }
    plan.drop_failed(results, failed);
    let new: Vec<_> =
        plan.works.iter().map(|work| format!("it lacks recording {}", work.name)).collect();
    refuse(output.root(), WHAT, &new, "Pass --append to add to it")
}

/// The report of a command whose recordings are all in the export. They are verified as new ones are.
pub(super) fn report(
    request: &Request,
    output: &Output,
    base: &Base,
    known: &[Work],
) -> Result<ExportReport> {
    let mut report = ExportReport::new(request.exporter.name(), output.root());
    let Some(index) = base.kept_index() else { return Ok(report) };
    let by_name: HashMap<_, _> = base.kept.iter().map(|listed| (&listed.name, listed)).collect();
    let listed: Vec<_> =
        known.iter().filter_map(|work| by_name.get(&work.name).copied().cloned()).collect();
    if request.verifies() {
        let (options, progress) = (request.options, request.progress);
        report.notes =
            verify_export(output.root(), index, (&base.kept, &listed), options, progress)?.notes;
    }
    report.recordings = in_order(known.par_iter().zip(&listed).map(|(work, listed)| {
        let manifest = listed.read_manifest(&**output, "")?;
        Ok(ExportedRecording {
            verified: request.verifies() && manifest.omitted.is_empty(),
            videos: manifest.videos.iter().map(VideoSummary::of).collect(),
            resumed: true,
            ..ExportedRecording::new(work, listed.hash)
        })
    }))?;
    Ok(report)
}
