//! Which task each row has.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use ca3_core::{Kind, Reason, Select, Stream, Type};
use ca3_format::{Result, View};

use crate::layout::episodes::Episode;
use crate::layout::marks::TASK;

/// The task of rows for which nothing names one.
pub(crate) const PLACEHOLDER: &str = "unspecified task";

/// Whether a stream says what the task is from moment to moment.
pub(crate) fn is_task_stream(stream: &Stream) -> bool {
    stream.name == TASK
        && stream.kind == Kind::Signal
        && matches!(&stream.fields[..], [only] if only.ty == Type::Text)
}

/// All that may name a row's task, the most binding first.
#[derive(Default)]
pub(crate) struct Tasks<'a> {
    given: Option<&'a str>,
    of_recipe: &'a [ca3_recipe::Episode],
    /// By sample of the episodes stream: its field `task`.
    of_intervals: Vec<String>,
    /// The samples of the task stream, by time.
    changes: Vec<(i64, Arc<str>)>,
    of_recording: Option<&'a str>,
    /// By sample of the episodes stream: its first text field, whatever that is called.
    labels: Vec<String>,
    row_times: &'a [i64],
}

impl<'a> Tasks<'a> {
    pub(crate) fn of(view: &View<'a>, given: Option<&'a str>) -> Result<Self> {
        let catalog = view.source.recording.catalog();
        let mut tasks = Self {
            given,
            of_recipe: view.shown().map_or(&[], |shown| shown.episodes()),
            of_recording: catalog.metadata_value(TASK),
            row_times: view.alignment.row_times(),
            ..Self::default()
        };
        if given.is_some() {
            return Ok(tasks);
        }
        if let Some(stream) = catalog.streams.iter().position(is_task_stream) {
            read_texts(view, stream, 0, |time, text| {
                if !text.trim().is_empty() {
                    let same = tasks
                        .changes
                        .last()
                        .map(|last| last.1.clone())
                        .filter(|last| **last == *text);
                    tasks.changes.push((time, same.unwrap_or_else(|| text.into())));
                }
            })?;
            tasks.changes.sort_by_key(|change| change.0);
        }
        let episodes = view.alignment.plan().episodes.as_ref();
        if let Some(stream) = episodes.and_then(|name| catalog.stream_index(name)) {
            let fields = catalog.streams[stream].fields.iter().enumerate();
            let texts = fields.filter(|(_, field)| field.ty == Type::Text);
            if let Some((at, field)) = texts.min_by_key(|(_, field)| field.name != TASK) {
                let list =
                    if field.name == TASK { &mut tasks.of_intervals } else { &mut tasks.labels };
                read_texts(view, stream, at, |_, text| list.push(text.to_owned()))?;
            }
        }
        Ok(tasks)
    }

    /// The tasks of an episode, each with the row at which it begins.
    pub(crate) fn runs(&self, episode: &Episode) -> Vec<(usize, &str)> {
        let (rows, interval) = (episode.rows.clone(), episode.interval);
        let own = episode.of_recipe.and_then(|number| self.of_recipe.get(number));
        if let Some(own) = own.filter(|own| !own.tasks.is_empty() && self.given.is_none()) {
            let begun = own
                .tasks
                .partition_point(|it| own.rows.start + it.0 <= rows.start)
                .saturating_sub(1);
            let runs = own.tasks[begun..]
                .iter()
                .map(|(row, task)| ((own.rows.start + row).max(rows.start), task.as_str()));
            return runs.take_while(|run| run.0 < rows.end).collect();
        }
        fn stated(task: Option<&str>) -> Option<&str> {
            task.filter(|task| !task.trim().is_empty())
        }
        let [of_interval, label] = [&self.of_intervals, &self.labels].map(|texts| {
            stated(interval.and_then(|sample| texts.get(sample as usize)).map(String::as_str))
        });
        let binding = self.given.or(of_interval);
        if binding.is_some() || self.changes.is_empty() {
            return vec![(
                rows.start,
                binding.or(stated(self.of_recording)).or(label).unwrap_or(PLACEHOLDER),
            )];
        }
        let mut runs = Vec::new();
        for row in rows {
            let begun = self.changes.partition_point(|change| change.0 <= self.row_times[row]);
            let task = self.changes[begun.saturating_sub(1)].1.as_ref();
            if runs.last().is_none_or(|&(_, last)| last != task) {
                runs.push((row, task));
            }
        }
        runs
    }
}

/// Visits each sample's time on the reference clock and its text, which is empty if absent.
fn read_texts(
    view: &View,
    stream: usize,
    field: usize,
    mut visit: impl FnMut(i64, &str),
) -> Result<()> {
    let mut first = 0;
    for batch in view.source.recording.read_all(stream, Select::All)? {
        let batch = batch?;
        let texts = batch.values[field].as_string_opt::<i32>().into_iter().flatten();
        let times = view.source.alignment.reference_times(stream, first, &batch);
        for (at, (time, text)) in times.into_iter().zip(texts).enumerate() {
            let absent = batch.codes(field).get(at).is_some_and(|&code| Reason::is_absent(code));
            visit(time, text.filter(|_| !absent).unwrap_or_default());
        }
        first += batch.len() as u64;
    }
    Ok(())
}
