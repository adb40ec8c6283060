//! A finished export that a command finds in its output: whether it is the one asked for.

use ca3_archive::document;
use ca3_core::Hash;
use ca3_format::{Error as FormatError, Notes, Revision};

use super::refusal::{option_differences, refuse, some_of};
use super::request::Request;
use crate::index::{self, Index, Listed};
use crate::work::Output;
use crate::{Result, dataset};

pub(super) const WHAT: &str = "an export";
pub(super) const REPLACE: &str = "Choose another folder, or pass --overwrite to replace it";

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

    /// The oldest revision of an importer that read one of its recordings.
    pub fn oldest_revision(&self) -> Option<Revision> {
        self.kept.iter().map(|listed| listed.revision).min()
    }

    /// Whether the command may write recordings, and does not only repeat the one that made the export.
    pub fn may_grow(&self, request: &Request) -> bool {
        self.kept.is_empty() || request.options.general.append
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
    pub fn check_unedited(&self, request: &Request, output: &Output) -> Result<()> {
        let Some(index) = self.kept_index() else { return Ok(()) };
        let files = dataset::check(
            request.exporter,
            output.root(),
            index,
            &self.kept,
            &mut Notes::default(),
        );
        Ok(files.and_then(|files| files.check_bytes()).map_err(|error| match error {
            FormatError::Mismatch { path, problem } => FormatError::mismatch(
                path,
                format!("{problem}. --append would write it anew; restore it first"),
            ),
            other => other,
        })?)
    }
}

/// The warning for new recordings that needed a correction which the export's older ones never had.
pub(super) fn mixed(corrected: &[String]) -> Option<String> {
    (!corrected.is_empty()).then(|| {
        format!(
            "an earlier release began this export, and its recordings lack a correction that these new ones \
             needed: {}. So that all are alike, export all the sources to a new folder",
            some_of(corrected)
        )
    })
}
