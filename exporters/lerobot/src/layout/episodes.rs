//! Cuts a recording's rows into episodes.

use std::ops::Range;

use ca3_format::{Error, Notes, Result, View};
use ca3_recipe::{Attributes, SPLIT, TASK};
use serde::{Deserialize, Serialize};

use crate::layout::marks;
use crate::layout::rows::{Gaps, Tally};
use crate::layout::schema::Schema;
use crate::layout::settings::{OnGap, Settings};
use crate::layout::tasks::{PLACEHOLDER, Tasks};

/// The split of an episode that names none.
pub(crate) const TRAIN: &str = "train";

/// Consecutive rows of a recording that make one episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Episode {
    pub(crate) rows: Range<usize>,
    /// The sample of the episodes stream that marks it.
    pub(crate) interval: Option<u64>,
    /// The tasks of its rows in order of appearance, then those that its annotations name.
    pub(crate) tasks: Vec<String>,
    /// The recipe's episode that it is, or is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) of_recipe: Option<usize>,
    /// Its further columns in the list of episodes.
    #[serde(default, skip_serializing_if = "Attributes::is_empty")]
    pub(crate) attributes: Attributes,
}

impl Episode {
    pub(crate) fn split(&self) -> &str {
        self.attributes.get(SPLIT).and_then(|it| it.as_str()).unwrap_or(TRAIN)
    }
}

/// The episodes of a recording, of which none is empty. Only a recipe may leave it without any.
pub(crate) fn cut(
    view: &View,
    schema: &Schema,
    settings: &Settings,
    notes: &mut Notes,
) -> Result<Vec<Episode>> {
    let marked = view.alignment.episodes();
    let gaps = (settings.on_gap != OnGap::Hold).then(|| Gaps::new(view, schema)).transpose()?;
    let (mut stretches, mut tally) = (Vec::new(), Tally::new(schema));
    let least_rows = view.applied().map_or(1, |applied| applied.least_rows);
    for (number, episode) in marked.iter().enumerate() {
        let rows = episode.rows.clone();
        let Some(gaps) = &gaps else {
            stretches.push((rows, number));
            continue;
        };
        let (lacking, mut start) = (gaps.find(rows.clone(), &mut tally)?, rows.start);
        for run in lacking.chunk_by(|a, b| a == b) {
            if run[0] && settings.on_gap == OnGap::Error {
                return Err(refusal(view, schema, gaps, start)?);
            }
            let is_kept = !run[0] && run.len() >= least_rows;
            stretches.extend(is_kept.then_some((start..start + run.len(), number)));
            start += run.len();
        }
    }
    let names = gaps.map(|gaps| gaps.names(&tally)).unwrap_or_default();
    let is_emptied = marked.is_empty()
        && view.applied().is_some_and(|it| it.recipe.cuts_episodes() || !it.dropped.is_empty());
    if stretches.is_empty() && !is_emptied {
        return Err(Error::Unfit(match (view.alignment.row_count(), marked) {
            (0, _) => "it has no samples, so it gives no episode".into(),
            (_, []) => "no interval of --episodes holds a row; check that stream's clock".into(),
            _ => format!(
                "every row lacks some value of {names}, so --on-gap split leaves no episode; use --on-gap \
                 hold, choose other fields, or --exclude the stream"
            ),
        }));
    }
    let all: usize = marked.iter().map(|episode| episode.rows.len()).sum();
    let left_out = all - stretches.iter().map(|(rows, _)| rows.len()).sum::<usize>();
    if left_out > 0 {
        let count = stretches.len();
        notes.warn(format!(
            "--on-gap split left out {left_out} of {all} rows, and made {count} episodes, for gaps in {names}"
        ));
    }

    let tasks = Tasks::of(view, settings.task.as_deref())?;
    let annotated = annotated_tasks(view, schema);
    let episode = |(rows, number): (Range<usize>, usize)| {
        let (own, interval) = (view.episode(number), marked[number].sample);
        let mut attributes = own.map(|it| it.attributes.clone()).unwrap_or_default();
        attributes.remove(TASK);
        let episode = Episode {
            rows,
            interval,
            tasks: Vec::new(),
            of_recipe: own.and(Some(number)),
            attributes,
        };
        let mut seen = std::collections::HashSet::new();
        let own = tasks.runs(&episode).into_iter().map(|(_, task)| task);
        let distinct = own.chain(annotated.iter().copied()).filter(|&task| seen.insert(task));
        Episode { tasks: distinct.map(str::to_owned).collect(), ..episode }
    };
    let episodes: Vec<_> = stretches.into_iter().map(episode).collect();
    if settings.task.is_none() && episodes.iter().any(|episode| episode.tasks[0] == PLACEHOLDER) {
        notes.warn(format!("no task is named, so it is {PLACEHOLDER:?}; give one with --task"));
    }
    Ok(episodes)
}

fn annotated_tasks<'a>(view: &View<'a>, schema: &Schema) -> Vec<&'a str> {
    let catalog = view.recording.catalog();
    let annotations =
        schema.signals.iter().filter(|it| it.parts.iter().any(|part| part.task_numbers));
    let streams = annotations.filter_map(|signal| catalog.stream_index(&signal.stream));
    streams
        .flat_map(|stream| marks::tasks(&catalog.streams[stream]))
        .map(|(_, task)| task)
        .collect()
}

/// What `--on-gap error` says of a row with a gap.
fn refusal(view: &View, schema: &Schema, gaps: &Gaps, row: usize) -> Result<Error> {
    let (mut tally, times) = (Tally::new(schema), view.alignment.row_times());
    gaps.find(row..row + 1, &mut tally)?;
    let (names, seconds) = (gaps.names(&tally), times[row].abs_diff(times[0]) as f64 / 1e9);
    Ok(Error::Unfit(format!(
        "there is no usable value of {names} in row {row}, at {seconds:.3} s: a gap, an absent value, or \
         a number that float32 cannot hold; --on-gap hold fills such values in and flags them, and \
         --on-gap split leaves their rows out"
    )))
}
