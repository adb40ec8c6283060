//! Cuts a recording's rows into episodes.

use std::ops::Range;

use ca3_format::{Error, Notes, Result, View};
use serde::{Deserialize, Serialize};

use crate::layout::schema::Schema;
use crate::layout::settings::{OnGap, Settings};
use crate::layout::tasks::{PLACEHOLDER, Tasks};
use crate::layout::{marks, rows};

/// Consecutive rows of a recording that make one episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Episode {
    pub(crate) rows: Range<usize>,
    /// The sample of the episodes stream that marks it.
    pub(crate) interval: Option<u64>,
    /// The tasks of its rows in order of appearance, then those that its annotations name.
    pub(crate) tasks: Vec<String>,
}

/// The episodes of a recording: at least one, and none empty.
pub(crate) fn cut(
    view: &View,
    schema: &Schema,
    settings: &Settings,
    notes: &mut Notes,
) -> Result<Vec<Episode>> {
    let marked = view.alignment.episodes();
    let mut stretches = Vec::new();
    for episode in marked {
        let whole = match settings.on_gap {
            OnGap::Hold => vec![episode.rows.clone()],
            policy => whole_stretches(view, schema, episode.rows.clone(), policy)?,
        };
        stretches.extend(whole.into_iter().map(|rows| (rows, episode.sample)));
    }
    if stretches.is_empty() {
        return Err(Error::Unfit(match (view.alignment.row_count(), marked) {
            (0, _) => "it has no samples, so it gives no episode".into(),
            (_, []) => "no interval of --episodes holds a row; check that stream's clock".into(),
            _ => "every row lacks some value, so --on-gap split leaves no episode; use --on-gap hold, \
                  or --exclude the stream"
                .into(),
        }));
    }
    let all: usize = marked.iter().map(|episode| episode.rows.len()).sum();
    let left_out = all - stretches.iter().map(|(rows, _)| rows.len()).sum::<usize>();
    if left_out > 0 {
        let count = stretches.len();
        notes.warn(format!(
            "--on-gap split left out {left_out} of {all} rows, and made {count} episodes"
        ));
    }

    let tasks = Tasks::of(view, settings.task.as_deref())?;
    let annotated = annotated_tasks(view, schema);
    let episode = |(rows, interval): (Range<usize>, _)| {
        let mut seen = std::collections::HashSet::new();
        let own = tasks.runs(rows.clone(), interval).into_iter().map(|(_, task)| task);
        let distinct = own.chain(annotated.iter().copied()).filter(|&task| seen.insert(task));
        Episode { rows, interval, tasks: distinct.map(str::to_owned).collect() }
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

/// The stretches of `rows` in which no value is lacking.
fn whole_stretches(
    view: &View,
    schema: &Schema,
    rows: Range<usize>,
    policy: OnGap,
) -> Result<Vec<Range<usize>>> {
    let lacking = rows::lacking(view, schema, rows.clone())?;
    let first = rows.clone().zip(&lacking).find_map(|(row, stream)| Some((row, (*stream)?)));
    if let (OnGap::Error, Some((row, stream))) = (policy, first) {
        let times = view.alignment.row_times();
        let seconds = times[row].abs_diff(times[0]) as f64 / 1e9;
        return Err(Error::Unfit(format!(
            "the stream {stream:?} has no usable value in row {row}, at {seconds:.3} s: a gap, an absent \
             value, or a number that float32 cannot hold; --on-gap hold fills such values in and flags \
             them, and --on-gap split leaves their rows out"
        )));
    }
    let (mut stretches, mut start) = (Vec::new(), rows.start);
    for run in lacking.chunk_by(|a, b| a.is_some() == b.is_some()) {
        stretches.extend(run[0].is_none().then_some(start..start + run.len()));
        start += run.len();
    }
    Ok(stretches)
}
