//! Inputs whose bytes a finished export knows. They are neither imported nor surveyed.

use std::collections::HashMap;

use ca3_core::Hash;
use ca3_format::{Notes, Result};
use ca3_timesync::Summary;

use super::recipes::same_lines;
use crate::error::is_fatal;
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
        let manifest = match listed.read_manifest(&**output, "") {
            Err(error) if is_fatal(&error) => return Err(error),
            // The checks of the export report that.
            Err(_) => return Ok(None),
            Ok(manifest) => manifest,
        };
        let lines = request.shaper.place_of(&source.name).1.unwrap_or_default();
        if !same_lines(manifest.recipe.as_ref().map_or(&[], |it| &it.lines), lines) {
            return Ok(None);
        }
        Ok(Some(Work {
            id: String::new(),
            name: source.name.clone(),
            path: input::absolute(&source.path).to_string_lossy().into_owned(),
            inner_name: source.inner_name.clone(),
            source: listed.source,
            revision: listed.revision,
            input: listed.input,
            summary: Summary::of_plan(&manifest.plan),
            rows: manifest.plan,
            recipe: manifest.recipe,
            survey: listed.survey.clone(),
            notes: Notes::default(),
            given_path: Some(source.path.clone()),
            is_unread: true,
        }))
    }
}
