//! A finished export that a command finds in its output: whether it is the one asked for.

use ca3_core::Hash;
use ca3_format::{Error as FormatError, Notes, Revision};

use super::refusal::{option_differences, refuse, some_of};
use super::request::Request;
use crate::index::{self, Index, Listed};
use crate::store::{self, key};
use crate::work::Output;
use crate::{Result, archive, dataset};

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
        let index = Index::parse(&bytes, output.root())?;
        let mut kept = if is_replaced { Vec::new() } else { index.listed(output.root())? };
        output.archive.iter().for_each(|root| archive::attach(&mut kept, root));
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
        refuse(output.root(), WHAT, &differences.unwrap_or_default(), remedy)?;
        self.check_layout(request, output)
    }

    /// An export goes on only with the archive that was last published with it, or with none if it has none.
    pub fn check_layout(&self, request: &Request, output: &Output) -> Result<()> {
        let Some(index) = self.kept_index() else { return Ok(()) };
        if !index.archived {
            let difference =
                output.archive.as_ref().map(|_| "it was made without --archive".into());
            let remedy = "Leave the flag out, or export it to another folder with the flag";
            return refuse(output.root(), WHAT, difference.as_slice(), remedy);
        }
        let given = output
            .archive
            .as_ref()
            .map_or(&request.options.general.archive[..], std::slice::from_ref);
        let found = archive::find(output.root(), &self.kept, given)?;
        if output.archive.is_none() {
            let problem = format!(
                "a later state of {} has been published with it; go on with that copy of the dataset",
                output.root().display()
            );
            return Err(FormatError::file(found, problem).into());
        }
        Ok(())
    }

    /// The archive must have every file, before it is taken for that of the grown dataset.
    fn check_archive_is_whole(&self, output: &Output) -> ca3_format::Result<()> {
        let Some(root) = &output.archive else { return Ok(()) };
        let (mut keys, mut sizes) = (Vec::new(), Vec::new());
        for (listed, archived) in
            self.kept.iter().filter_map(|it| Some((it, it.archived.as_ref()?)))
        {
            for file in listed.read_manifest(&**output, "")?.files {
                if let Some(path) = listed.in_archive(&file.path) {
                    keys.push(key(&archived.folder, path));
                    sizes.push(file.size);
                }
            }
        }
        let found = store::open(root)?.sizes(&keys)?;
        match keys.iter().zip(sizes).zip(found).find(|((_, size), found)| *found != Some(*size)) {
            Some(((key, _), None)) => Err(FormatError::missing(root.join(key))),
            Some(((key, _), _)) => {
                Err(FormatError::mismatch(root.join(key), "it was changed after the export"))
            }
            None => Ok(()),
        }
    }

    /// An append writes the dataset's own files anew, which would lose a user's edits to them.
    pub fn check_unedited(&self, request: &Request, output: &Output) -> Result<()> {
        let Some(index) = self.kept_index() else { return Ok(()) };
        self.check_archive_is_whole(output)?;
        let files = dataset::check(
            request.exporter,
            output.root(),
            index,
            &self.kept,
            &mut Notes::default(),
        );
        let is_archived =
            |path: &std::path::Path| output.archive.iter().any(|it| path.starts_with(it));
        Ok(files.and_then(|files| files.check_bytes()).map_err(|error| match error {
            FormatError::Mismatch { path, problem } if !is_archived(&path) => {
                FormatError::mismatch(
                    path,
                    format!("{problem}. --append would write it anew; restore it first"),
                )
            }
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
