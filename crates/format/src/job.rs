use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ca3_media::LeadIn;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value as Json;

use crate::paths::joined;
use crate::table::{ParquetWriter, write_csv};
use crate::{
    AtPath, Clip, Content, ExportOptions, Exporter, Files, Manifest, Notes, Result, Subject, Video,
    in_order, video,
};

pub(crate) const TIMESYNC_PARQUET: &str = "timesync.parquet";
pub(crate) const TIMESYNC_CSV: &str = "timesync.csv";
pub(crate) const SIDE_FOLDER: &str = "side";

pub(crate) fn attachment_name(index: usize) -> String {
    format!("attachment-{index}.bin")
}

/// The path of a camera's video within the folder of a recording or a take, from its safe name.
pub fn aligned_video_path(camera: &str) -> String {
    format!("frame_aligned_videos/{camera}.mp4")
}

/// The writing of one recording, with the steps that every target takes.
#[non_exhaustive]
pub struct Job<'a> {
    /// The recording and its rows.
    pub subject: Subject<'a>,
    /// Its content hash.
    pub content: &'a Content,
    /// The options.
    pub options: &'a ExportOptions,
    /// The dataset plan's shared part.
    pub shared: &'a Json,
    /// This recording's part of the dataset plan.
    pub part: &'a Json,
    /// Where its files are created.
    pub files: Files,
    target: &'static str,
    folder: String,
    notes: Mutex<Notes>,
    omitted: Mutex<Vec<String>>,
}

impl<'a> Job<'a> {
    /// Writes one recording under `root`, and gives its manifest, complete with its files but not saved.
    pub fn run(
        exporter: &dyn Exporter,
        root: &Path,
        subject: Subject<'a>,
        content: &'a Content,
        options: &'a ExportOptions,
        (shared, part): (&'a Json, &'a Json),
    ) -> Result<(Manifest, Notes)> {
        let job = Self {
            subject,
            content,
            options,
            shared,
            part,
            files: Files::new(root),
            target: exporter.name(),
            folder: exporter.folder(subject.name),
            notes: Mutex::default(),
            omitted: Mutex::default(),
        };
        let mut manifest = exporter.write(&job)?;
        manifest.files = job.files.measure()?;
        manifest.files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut notes = job.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
        notes.warnings.sort();
        Ok((manifest, notes))
    }

    /// The path under the export's root of a file in the recording's own folder.
    pub fn in_folder(&self, name: &str) -> String {
        joined(&self.folder, name)
    }

    /// Tells the user something.
    pub fn warn(&self, warning: impl Into<String>) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).warn(warning);
    }

    /// Records that `--lossy` left something out, so that the recording cannot be rebuilt.
    pub fn omit(&self, what: impl Into<String>) {
        self.omitted.lock().unwrap_or_else(PoisonError::into_inner).push(what.into());
    }

    /// Writes the timesync files, the attachments, and one video of all rows per camera in
    /// `frame_aligned_videos`.
    pub fn write_common(&self) -> Result<Vec<Video>> {
        self.write_common_with(LeadIn::Hidden, |stream| {
            let path = self.in_folder(&aligned_video_path(&self.subject.names.streams[stream]));
            vec![(path, 0..self.subject.alignment.row_count())]
        })
    }

    /// The same with other videos: `clips` gives the path and the rows of each one of a camera. Ranges may
    /// overlap or leave rows out.
    pub fn write_common_with(
        &self,
        lead_in: LeadIn,
        clips: impl Fn(usize) -> Vec<(String, Range<usize>)> + Sync,
    ) -> Result<Vec<Video>> {
        let streams = self.subject.recording.catalog().streams.par_iter().enumerate();
        let cameras = streams.filter(|(_, stream)| ca3_media::has_aligned_video(stream));
        let videos = cameras.map(|(stream, _)| {
            let clips = clips(stream).into_iter().map(|(path, rows)| Clip { path, rows });
            video::write(self, stream, clips.collect(), lead_in)
        });
        let (videos, others) = rayon::join(
            || in_order(videos),
            || self.write_timesync().and(self.write_attachments()),
        );
        others.and(videos)
    }

    fn write_timesync(&self) -> Result<()> {
        let parquet = || {
            let (schema, batches) = self.subject.timesync();
            ParquetWriter::create(&self.files.create(&self.in_folder(TIMESYNC_PARQUET))?, schema)?
                .write_all(batches)
        };
        let csv = || {
            let (schema, batches) = self.subject.timesync();
            write_csv(&self.files.create(&self.in_folder(TIMESYNC_CSV))?, &schema, batches)
        };
        let (parquet, csv) = rayon::join(parquet, csv);
        parquet.and(csv)
    }

    fn write_attachments(&self) -> Result<()> {
        for (index, attachment) in self.subject.recording.catalog().attachments.iter().enumerate() {
            if self.options.lossy {
                self.omit(format!("the attachment {:?}", attachment.name));
            } else {
                let path = self.create_side(&attachment_name(index))?;
                std::fs::write(&path, self.subject.recording.attachment(index)?).at(&path)?;
            }
        }
        Ok(())
    }

    pub(crate) fn create_side(&self, name: &str) -> Result<PathBuf> {
        self.files.create(&self.in_folder(&joined(SIDE_FOLDER, name)))
    }

    /// Hands each side file written so far to `embed`, with its name, and removes it. For a target whose
    /// one file holds everything but the videos.
    pub fn embed_side_data(&self, mut embed: impl FnMut(&str, &Path) -> Result<()>) -> Result<()> {
        let side = self.in_folder(SIDE_FOLDER);
        let folder = self.files.root().join(&side);
        let names = self.files.forget_folder(&side);
        names.iter().try_for_each(|name| embed(name, &folder.join(name)))?;
        if names.is_empty() { Ok(()) } else { std::fs::remove_dir_all(&folder).at(&folder) }
    }

    /// The manifest, without its list of files. `details` is whatever the target needs to read them back.
    pub fn manifest(&self, videos: Vec<Video>, details: impl Serialize) -> Result<Manifest> {
        let mut omitted = self.omitted.lock().unwrap_or_else(PoisonError::into_inner).clone();
        omitted.sort();
        Ok(Manifest {
            target: self.target.to_owned(),
            name: self.subject.name.to_owned(),
            folder: self.folder.clone(),
            content: self.content.clone(),
            omitted,
            catalog: self.subject.recording.catalog().clone(),
            plan: self.subject.alignment.plan().clone(),
            videos,
            details: serde_json::to_value(details).at(&self.folder)?,
            files: Vec::new(),
        })
    }
}
