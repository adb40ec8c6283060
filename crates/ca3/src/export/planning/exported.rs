//! Inputs whose bytes a finished export knows. They are neither imported nor surveyed.

use std::collections::HashMap;

use ca3_core::Hash;
use ca3_format::{Manifest, Notes, Result};
use ca3_timesync::Summary;

use super::recipes::same_lines;
use crate::error::unless_damaged;
use crate::export::request::Request;
use crate::index::Listed;
use crate::input::{self, Source};
use crate::work::{Output, Work};

pub(super) struct ExportedInputs<'a>(HashMap<Hash, Vec<&'a Listed>>);

impl<'a> ExportedInputs<'a> {
    pub fn of(kept: &'a [Listed]) -> Self {
        let mut by_input = HashMap::<_, Vec<_>>::new();
        for (input, listed) in kept.iter().filter_map(|it| Some((it.input?, it))) {
            by_input.entry(input.fingerprint).or_default().push(listed);
        }
        Self(by_input)
    }

    /// The work that exported the input with this fingerprint, with a summary of its plan alone.
    pub fn recall(
        &self,
        request: &Request,
        output: &Output,
        (source, fingerprint): (&Source, Hash),
    ) -> Result<Option<Work>> {
        let same = self.0.get(&fingerprint).map_or(&[][..], Vec::as_slice);
        let named = same.iter().find(|listed| listed.name == source.name);
        // Only an append knows a recording under another name.
        let Some(listed) = named.or(same.first().filter(|_| request.options.general.append)) else {
            return Ok(None);
        };
        // The checks of the export report a damaged one.
        let Some(manifest) = unless_damaged(listed.read_manifest(&**output, ""))? else {
            return Ok(None);
        };
        let lines = request.shaper.place_of(&source.name).1.unwrap_or_default();
        if !same_lines(manifest.recipe.as_ref().map_or(&[], |it| &it.lines), lines) {
            return Ok(None);
        }
        let summary = Summary::of_plan(&manifest.plan);
        let work = work_of(source, listed, manifest, summary);
        Ok(Some(Work { input: listed.input, is_unread: true, ..work }))
    }
}

/// The work that a recording of the export was written from, without notes.
pub(super) fn work_of(
    source: &Source,
    listed: &Listed,
    manifest: Manifest,
    summary: Summary,
) -> Work {
    Work {
        id: String::new(),
        name: source.name.clone(),
        path: input::absolute(&source.path).to_string_lossy().into_owned(),
        inner_name: source.inner_name.clone(),
        source: listed.source,
        revision: listed.revision,
        input: None,
        rows: manifest.plan,
        recipe: manifest.recipe,
        survey: listed.survey.clone(),
        summary,
        notes: Notes::default(),
        given_path: Some(source.path.clone()),
        is_unread: false,
    }
}
