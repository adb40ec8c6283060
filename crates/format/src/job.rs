//! The writing of one recording.

use std::path::Path;
use std::sync::Mutex;

use serde::Serialize;
use serde_json::Value as Json;

use crate::paths::joined;
use crate::{
    AtPath, Content, ExportOptions, Exporter, Files, Manifest, Notes, Result, Rule, Rules, Source,
    Video, View, locked,
};

/// What a target is given to write one recording.
#[non_exhaustive]
pub struct Job<'a> {
    /// What is to be kept.
    pub source: Source<'a>,
    /// What is to be shown.
    pub view: View<'a>,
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
    rules: Mutex<Rules>,
}

impl<'a> Job<'a> {
    /// Writes one recording under `root`, and gives its manifest, complete with its files but not saved.
    #[doc(hidden)]
    pub fn run(
        exporter: &dyn Exporter,
        root: &Path,
        view: View<'a>,
        content: &'a Content,
        options: &'a ExportOptions,
        (shared, part): (&'a Json, &'a Json),
    ) -> Result<(Manifest, Notes)> {
        let job = Self {
            source: view.source,
            view,
            content,
            options,
            shared,
            part,
            files: Files::new(root),
            target: exporter.name(),
            folder: exporter.folder(view.name),
            notes: Mutex::default(),
            omitted: Mutex::default(),
            rules: Mutex::default(),
        };
        let mut manifest = exporter.write(&job)?;
        manifest.files = job.files.measure()?;
        manifest.files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut notes = locked(&job.notes).clone();
        notes.warnings.sort();
        Ok((manifest, notes))
    }

    /// The path under the export's root of a file in the recording's own folder.
    pub fn in_folder(&self, name: &str) -> String {
        joined(&self.folder, name)
    }

    /// Tells the user something.
    pub fn warn(&self, warning: impl Into<String>) {
        locked(&self.notes).warn(warning);
    }

    /// Names something that the files lack, which makes the command exit with 3.
    pub fn lose(&self, loss: impl Into<String>) {
        locked(&self.notes).lose(loss);
    }

    /// Records that `--lossy` left something out, so that the recording cannot be rebuilt.
    pub fn omit(&self, what: impl Into<String>) {
        locked(&self.omitted).push(what.into());
    }

    /// Records that the files follow a corrected rule. Call it only where that changed them, since earlier
    /// releases then refuse the export.
    pub fn apply(&self, rule: Rule) {
        locked(&self.rules).add(rule);
    }

    /// The manifest, without its list of files. `details` is whatever the target needs to read them back.
    pub fn manifest(&self, videos: Vec<Video>, details: impl Serialize) -> Result<Manifest> {
        let mut omitted = locked(&self.omitted).clone();
        omitted.sort();
        Ok(Manifest {
            target: self.target.to_owned(),
            name: self.source.name.to_owned(),
            folder: self.folder.clone(),
            content: self.content.clone(),
            omitted,
            catalog: self.source.recording.catalog().clone(),
            plan: self.source.alignment.plan().clone(),
            recipe: self.view.applied().cloned(),
            rules: locked(&self.rules).clone(),
            videos,
            details: serde_json::to_value(details).at(&self.folder)?,
            files: Vec::new(),
            archived_at: None,
        })
    }
}
