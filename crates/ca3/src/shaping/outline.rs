//! What a recipe made of a recording, for a report.

use std::collections::BTreeMap;

use ca3_core::{Reason, arrays};
use ca3_format::{Result, View};
use ca3_recipe::{Applied, Dropped, Episode};
use serde::Serialize;
use serde_json::Value as Json;

/// What a recipe made of one recording. What it leaves out of the rows stays in the source.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Outline {
    /// Those that are kept and those that are dropped, in order of time.
    pub episodes: Vec<EpisodeOutline>,
    /// The rows that are in none of them.
    pub unmarked_rows: u64,
    /// In a dry run, the features.
    pub features: Vec<FeatureOutline>,
}

/// One episode of an [`Outline`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct EpisodeOutline {
    /// The time of its first row before any is trimmed, in seconds from the recording's first sample.
    pub start_s: f64,
    /// The same of its last.
    pub end_s: f64,
    /// The rows that it has in the export, or would have had.
    pub rows: u64,
    /// The further ones that `trim-idle` took.
    pub idle_rows: u64,
    /// The further ones that had no value to `shift` to.
    pub shifted_rows: u64,
    /// The key of the recipe that drops it. `None` if it is kept.
    pub dropped_by: Option<String>,
    /// Why it is dropped, in words.
    pub reason: Option<String>,
    /// What is known of it, such as its task and its split.
    pub attributes: BTreeMap<String, Json>,
}

/// One feature of an [`Outline`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FeatureOutline {
    /// Its name.
    pub name: String,
    /// For a camera, the width and the height of its pictures.
    pub size: Option<[u32; 2]>,
    /// For numbers, the names of the elements.
    pub elements: Vec<String>,
    /// Their values in the first row of the first episode; `None` for one that is absent. Empty with no episode.
    pub first_row: Vec<Option<f64>>,
}

impl Outline {
    /// `rows` are all those of the plan.
    pub(crate) fn of(applied: &Applied, rows: u64) -> Self {
        let kept = |it: &Episode| EpisodeOutline {
            start_s: it.seconds[0],
            end_s: it.seconds[1],
            rows: it.rows.len() as u64,
            idle_rows: it.idle_rows as u64,
            shifted_rows: it.marked.len().saturating_sub(it.rows.len() + it.idle_rows) as u64,
            dropped_by: None,
            reason: None,
            attributes: it.attributes.clone(),
        };
        let dropped = |it: &Dropped| EpisodeOutline {
            start_s: it.seconds[0],
            end_s: it.seconds[1],
            rows: it.rows.len() as u64,
            idle_rows: 0,
            shifted_rows: 0,
            dropped_by: Some(it.by.clone()),
            reason: Some(it.reason.clone()),
            attributes: it.attributes.clone(),
        };
        let mut episodes: Vec<_> =
            applied.episodes.iter().map(kept).chain(applied.dropped.iter().map(dropped)).collect();
        episodes.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        let mut marked: Vec<_> = applied
            .episodes
            .iter()
            .map(|it| &it.marked)
            .chain(applied.dropped.iter().map(|it| &it.rows))
            .collect();
        marked.sort_by_key(|it| it.start);
        let (covered, _) = marked.into_iter().fold((0, 0), |(count, end), it| {
            (count + it.end.saturating_sub(it.start.max(end)), it.end.max(end))
        });
        Self { episodes, unmarked_rows: rows.saturating_sub(covered as u64), features: Vec::new() }
    }

    pub(crate) fn with_features(mut self, view: &View<'_>) -> Result<Self> {
        let first =
            view.alignment.episodes().first().map_or(0..0, |it| it.rows.start..it.rows.start + 1);
        for (index, stream) in view.recording.catalog().streams.iter().enumerate() {
            let size = super::upright_size(stream);
            let mut outline = FeatureOutline {
                name: stream.name.clone(),
                size,
                elements: Vec::new(),
                first_row: Vec::new(),
            };
            if let Some(feature) = view.feature(index) {
                outline.elements.clone_from(&feature.elements);
                for batch in view.alignment.values_in(view.recording, index, first.clone()) {
                    let batch = batch?;
                    let values = arrays::numbers(&batch.values[0])?.into_iter().zip(batch.codes(0));
                    outline.first_row = values
                        .map(|(value, &code)| (!Reason::is_absent(code)).then_some(value))
                        .collect();
                }
            } else if size.is_none() || !view.is_named(index) {
                continue;
            }
            self.features.push(outline);
        }
        Ok(self)
    }
}
