//! `ca3-import` and `ca3 hash`, and the report that other commands share with them.

use std::path::{Path, PathBuf};

use ca3_core::{Ca3Writer, Hash, Sink, WriterOptions};
use ca3_format::Notes;
use serde::Serialize;

use crate::error::all_or_named;
use crate::input::{self, Origin, Reading, Source};
use crate::new_file::{NewFile, check_distinct, scratch_beside};
use crate::progress::run_stage;
use crate::subset::StreamsSeen;
use crate::{Error, Options, Progress, Result, store};

/// The recordings that a command read or wrote, with their hashes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// In the order of their names.
    pub recordings: Vec<ImportedRecording>,
    /// What concerns no one recording.
    #[serde(flatten)]
    pub notes: Notes,
}

/// One recording of an [`ImportReport`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ImportedRecording {
    /// Its name.
    pub name: String,
    /// The file written, or else the input.
    pub path: PathBuf,
    /// Its content hash.
    pub hash: Hash,
    /// Whether that is the hash that its export or its seal recorded.
    pub verified: bool,
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

impl ImportedRecording {
    pub(crate) fn new(source: &Source, hash: Hash, reading: Reading) -> ca3_format::Result<Self> {
        reading.check(hash, &source.path)?;
        let (name, path) = (source.name.clone(), source.path.clone());
        Ok(Self { name, path, hash, verified: reading.promised.is_some(), notes: reading.notes })
    }
}

impl ImportReport {
    /// Does `work` for each recording of the inputs.
    pub(crate) fn of(
        inputs: &[PathBuf],
        options: &Options,
        (progress, stage): (&dyn Progress, &str),
        work: impl Fn(&Source) -> ca3_format::Result<ImportedRecording> + Sync,
    ) -> Result<Self> {
        options.on_threads(|| {
            let (sources, notes) = input::find(inputs, options)?;
            let results = run_stage(progress, stage, &sources, |_, source| work(source));
            Ok(Self {
                recordings: all_or_named(
                    sources.iter().map(|source| source.name.as_str()),
                    results,
                )?,
                notes,
            })
        })
    }

    /// The report of one file that was written from no source.
    pub(crate) fn of_file(file: NewFile, notes: Notes) -> Result<Self> {
        let (hash, path) = (file.hash, file.publish()?);
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            recordings: vec![ImportedRecording { name, path, hash, verified: false, notes }],
            notes: Notes::default(),
        })
    }
}

/// Reads anything importable into CA3 files. An export of ours is verified on the way.
///
/// `out` is the file to write, or a folder if it does not end in `.ca3`. No file appears unless all do.
pub fn import(
    inputs: &[PathBuf],
    out: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<ImportReport> {
    options.on_threads(|| {
        let (sources, notes) = input::find(inputs, options)?;
        let is_file = out.extension().is_some_and(|extension| extension == "ca3") && !out.is_dir();
        if is_file && sources.len() > 1 {
            let (count, out) = (sources.len(), out.display());
            return Err(Error::usage(format!(
                "the input holds {count} recordings, so the output must be a folder, not {out}"
            )));
        }
        let seen = StreamsSeen::default();
        let results = run_stage(progress, "importing", &sources, |_, source| {
            let path =
                if is_file { out.to_owned() } else { out.join(format!("{}.ca3", source.name)) };
            check_distinct(&source.path, &path)?;
            let (file, reading) = NewFile::write(&path, options, |sink| {
                read(source, sink, &scratch_beside(&path), options, &seen)
            })?;
            Ok((ImportedRecording::new(source, file.hash, reading)?, file))
        });
        let written = all_or_named(sources.iter().map(|source| source.name.as_str()), results)?;
        seen.check_described(options)?;
        ca3_core::Cancellation::check()?;
        let recordings = written
            .into_iter()
            .map(|(recording, file)| Ok(ImportedRecording { path: file.publish()?, ..recording }));
        Ok(ImportReport { recordings: recordings.collect::<Result<_>>()?, notes })
    })
}

/// The content hash of each recording in the inputs, computed from its samples.
pub fn hash(
    inputs: &[PathBuf],
    options: &Options,
    progress: &dyn Progress,
) -> Result<ImportReport> {
    let seen = StreamsSeen::default();
    let report = ImportReport::of(inputs, options, (progress, "hashing"), |source| {
        if matches!(source.origin, Origin::Ca3) && options.descriptions.is_empty() {
            let file = store::open_ca3(&source.path)?;
            let reading = Reading { promised: file.sealed_hash(), ..Reading::default() };
            return ImportedRecording::new(source, ca3_core::content_hash(&file)?, reading);
        }
        let mut writer = Ca3Writer::new(std::io::sink(), &source.path, WriterOptions::default())?;
        let reading = read(source, &mut writer, &std::env::temp_dir(), options, &seen)?;
        ImportedRecording::new(source, writer.seal()?.1, reading)
    })?;
    seen.check_described(options)?;
    Ok(report)
}

fn read(
    source: &Source,
    sink: &mut dyn Sink,
    scratch_parent: &Path,
    options: &Options,
    seen: &StreamsSeen,
) -> ca3_format::Result<Reading> {
    let mut reading = source.read_into(sink, scratch_parent, options)?;
    seen.add(sink.declared());
    if sink.declared().streams.is_empty() {
        reading.notes.warn(format!("{} holds no samples", source.path.display()));
    }
    Ok(reading)
}
