//! The two steps that each recording of an export takes.

use std::path::{Path, PathBuf};

use ca3_core::{Ca3File, Recording, Subset};
use ca3_format::{
    AtPath, Content, Error, ExportOptions, Exporter, Files, Job, Names, Notes, Result, Subject,
};
use ca3_timesync::{Alignment, Plan, Summary};
use serde_json::Value as Json;

use super::{ExportedRecording, Output, VideoSummary};
use crate::index::Listed;
use crate::input::Source;
use crate::progress::Watched;
use crate::{Options, Progress};

/// What all recordings of an export share.
pub(super) struct Context<'a> {
    pub exporter: &'static dyn Exporter,
    pub options: &'a Options,
    pub own_options: &'a ExportOptions,
    pub output: &'a Output,
    pub progress: &'a dyn Progress,
}

/// A recording that has been surveyed, and is ready to be written.
pub(super) struct Work {
    name: String,
    source: PathBuf,
    /// The CA3 file to read: the source, or what it was imported to.
    file: PathBuf,
    plan: Plan,
    summary: Summary,
    notes: Notes,
}

impl Context<'_> {
    /// Imports the recording if it is no CA3 file, decides its rows, and asks the target what it must know.
    pub fn survey(&self, number: usize, source: &Source) -> Result<(Work, Json)> {
        let (file, notes) =
            source.stage(&self.output.scratch().join(format!("{number}.ca3")), self.options)?;
        let recording = self.open(&file)?;
        let alignment =
            Alignment::resolve(&recording, &self.options.timesync, self.exporter.default_span())?;
        let names = Names::of(recording.catalog());
        let survey = self.exporter.survey(
            &Subject::new(&source.name, &recording, &alignment, &names),
            self.own_options,
        )?;
        let (name, plan, summary) =
            (source.name.clone(), alignment.plan().clone(), alignment.summary());
        Ok((Work { name, source: source.path.clone(), file, plan, summary, notes }, survey))
    }

    /// Writes the recording and its manifest, and reads them back.
    pub fn write(
        &self,
        work: &Work,
        dataset_plan: (&Json, &Json),
    ) -> Result<(ExportedRecording, Listed)> {
        let recording = self.open(&work.file)?;
        let (content, alignment) =
            rayon::join(|| Content::of(&recording), || Alignment::replay(&recording, &work.plan));
        let (content, alignment, names) = (content?, alignment?, Names::of(recording.catalog()));
        let subject = Subject::new(&work.name, &recording, &alignment, &names);
        let root = self.output.staging();
        let (manifest, job_notes) =
            Job::run(self.exporter, &root, subject, &content, self.own_options, dataset_plan)?;
        let files = Files::new(&root);
        files.write(&manifest.path(), manifest.to_bytes()?)?;
        let listed = Listed {
            name: work.name.clone(),
            hash: content.hash,
            manifest: files.measure()?.remove(0),
        };

        let (verify, complete) = (!self.options.general.no_verify, manifest.omitted.is_empty());
        if verify {
            let exported = listed.open(self.exporter, &root)?;
            let content = || if complete { exported.verify_content() } else { Ok(()) };
            let (content, rows) = rayon::join(content, || {
                exported.verify_rows_against(&subject, self.options.general.deep)
            });
            content.and(rows)?;
        }
        if work.file != work.source {
            std::fs::remove_file(&work.file).at(&work.file)?;
        }
        let mut notes = work.notes.clone();
        notes.warnings.extend(work.summary.notices.iter().cloned());
        notes.extend(job_notes);
        let report = ExportedRecording {
            name: work.name.clone(),
            source: work.source.clone(),
            hash: content.hash,
            verified: verify && complete,
            timesync: work.summary.clone(),
            videos: manifest.videos.iter().map(VideoSummary::of).collect(),
            notes,
        };
        Ok((report, listed))
    }

    /// The chosen streams of a CA3 file.
    fn open(&self, path: &Path) -> Result<impl Recording + use<'_>> {
        let file = Box::new(Ca3File::open(path)?);
        let (streams, exclude) = (&self.options.general.streams, &self.options.general.exclude);
        let named = streams
            .iter()
            .map(|name| ("streams", name))
            .chain(exclude.iter().map(|name| ("exclude", name)));
        for (flag, name) in named {
            if file.catalog().stream_index(name).is_none() {
                let known: Vec<_> = file
                    .catalog()
                    .streams
                    .iter()
                    .map(|stream| format!("{:?}", stream.name))
                    .collect();
                let known = known.join(", ");
                return Err(Error::Usage(format!(
                    "--{flag} names the stream {name:?}, which does not exist; the streams are {known}"
                )));
            }
        }
        let is_in = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
        let subset = Subset::new(file, |name| {
            (streams.is_empty() || is_in(streams, name)) && !is_in(exclude, name)
        });
        Ok(Watched(subset, self.progress))
    }
}
