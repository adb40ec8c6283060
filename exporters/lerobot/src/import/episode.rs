//! One episode as a recording.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::StringArray;
use ca3_core::{Batch, Clock, Field, Sink, Stream, Type};
use ca3_format::{Notes, Result, Revision};

use super::CLOCK;
use super::dataset::Dataset;
use super::listing::Listed;
use super::table::DataRows;
use super::timeline::Timeline;
use crate::layout::marks;
use crate::layout::schema::names::{ROW, ROW_TIME, STANDARD};

/// The import of one episode.
pub(super) struct Import<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) listed: &'a Listed,
    pub(super) table: DataRows,
    pub(super) timeline: Timeline,
    pub(super) revision: Revision,
    pub(super) sink: &'a mut dyn Sink,
    pub(super) notes: Notes,
}

pub(super) fn read(
    dataset: &Dataset,
    listed: &Listed,
    revision: Revision,
    sink: &mut dyn Sink,
    notes: Notes,
) -> Result<Notes> {
    let table = DataRows::of(dataset, listed)?;
    let timeline = Timeline::of(&table, dataset.rate)?;
    sink.add_clock(Clock::reference(CLOCK))?;
    let mut import = Import { dataset, listed, table, timeline, revision, sink, notes };
    import.metadata()?;
    import.tasks()?;
    let mut done = import.restore()?;
    done.extend(STANDARD.iter().chain(&[ROW, ROW_TIME]).map(|&name| name.to_owned()));
    let names: BTreeSet<_> =
        import.table.names().chain(dataset.info.features.keys()).cloned().collect();
    for name in names.difference(&done).filter(|name| !name.starts_with("__index_level")) {
        let dtype = dataset.info.features.get(name).map_or("", |declared| &declared.dtype);
        let timeline = import.timeline.clone();
        match (dtype, import.table.data_type(name)) {
            ("video", _) => import.video(name, name, &timeline)?,
            (_, None) => {
                import.notes.warn(format!("the feature {name:?} is declared, but has no column"))
            }
            ("image", _) => import.images(name, name, &timeline)?,
            _ => import.signal(name)?,
        }
    }
    Ok(import.notes)
}

impl Import<'_> {
    /// Adds a stream, under a longer name if its own is taken.
    pub(super) fn add_stream(&mut self, mut stream: Stream) -> Result<usize> {
        while stream.name.is_empty() || self.sink.declared().stream_index(&stream.name).is_some() {
            stream.name.push('_');
        }
        Ok(self.sink.add_stream(stream)?)
    }

    fn metadata(&mut self) -> Result<()> {
        if let Some(robot) = self.dataset.info.robot_type.as_ref().and_then(|robot| robot.as_str())
        {
            self.sink.add_metadata(marks::ROBOT_TYPE, robot)?;
        }
        for (key, value) in &self.listed.extras {
            self.sink.add_metadata(&format!("{}{key}", marks::EPISODE_PREFIX), value)?;
        }
        let rows = self.table.len();
        if let Some(length) = self.listed.length.filter(|&length| length != rows as u64) {
            self.notes.warn(format!("the episode is listed with {length} rows, but has {rows}"));
        }
        if self.timeline.timestamps.is_some() {
            self.notes.warn(
                "the timestamps are not frame number / fps; rows are taken to be one period apart, and the \
                 stated times are kept in each signal's time column `timestamp`",
            );
        }
        Ok(())
    }

    /// The first task is the recording's. If it changes, a stream holds each change.
    fn tasks(&mut self) -> Result<()> {
        let has_numbers =
            self.table.data_type("task_index").is_some() && !self.dataset.tasks.is_empty();
        let numbers = if has_numbers { self.table.integers("task_index")? } else { Vec::new() };
        let changes =
            (0..numbers.len()).filter(|&row| row == 0 || numbers[row] != numbers[row - 1]);
        let change = |row: usize| match self.dataset.tasks.get(&numbers[row]) {
            Some(task) => Ok((self.timeline.ticks[row], task.as_str())),
            None => Err(self.table.error(format!(
                "row {row} of episode {} has the task number {}, which the list of tasks lacks",
                self.listed.data.episode, numbers[row]
            ))),
        };
        let (ticks, tasks): (Vec<_>, Vec<_>) = changes.map(change).collect::<Result<_>>()?;
        if let Some(task) = tasks.first().copied().or(self.listed.first_task.as_deref()) {
            self.sink.add_metadata(marks::TASK, task)?;
        }
        if tasks.len() > 1 {
            let field = Field::new(marks::TASK, Type::Text);
            let mut stream = self.timeline.stamp(Stream::signal(
                marks::TASK,
                CLOCK,
                self.dataset.rate,
                vec![field],
            ));
            (stream.rate, stream.on_change) = (None, true);
            let index = self.sink.add_stream(stream)?;
            self.sink
                .append(index, &Batch::new(ticks, vec![Arc::new(StringArray::from(tasks))]))?;
        }
        Ok(())
    }
}
