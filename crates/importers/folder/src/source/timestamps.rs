//! A table with one capture time for each frame of a camera.

use std::path::{Path, PathBuf};

use ca3_core::{Clock, Segment};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::wraps::Counter;

use super::Context;
use super::tabular::{RowTimes, Tabular};
use crate::resets::Resets;
use crate::table::{Survey, Table};
use crate::time::columns::TimeColumns;
use crate::time::reader::{TimeContext, TimeReader};
use crate::time::{Era, names};

pub struct Timestamps {
    pub path: PathBuf,
    /// Nanoseconds.
    pub times: Vec<i64>,
    pub era: Option<Era>,
    pub counter: Option<Counter>,
    /// The table's other columns, such as an exposure time, as a stream of their own.
    pub details: Option<Box<Tabular>>,
}

pub fn details_name(camera: &str) -> String {
    format!("{camera}.timestamps")
}

/// Whether a table seems to hold a time and at most a frame number.
pub fn holds_only_times(table: &Table) -> bool {
    let is_count = |&column: &usize| {
        table.sample(column).zip(0_u64..).all(|(cell, row)| {
            cell.parse::<u64>().is_ok_and(|number| number == row || number == row + 1)
        })
    };
    let mut others = (0..table.headings().len()).filter(|column| !is_count(column));
    let is_time = |column: usize| {
        table.layout.header.is_none() || names::mentions_time(&table.headings()[column])
    };
    others.next().is_some_and(is_time) && others.next().is_none()
}

impl Timestamps {
    /// `used` are the columns that name image files.
    pub fn read(
        mut table: Table,
        used: &[usize],
        camera: &str,
        context: Context<'_>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let (settings, options) = (context.settings.stream(camera), context.options);
        if let Some(names) = &settings.columns {
            table.rename_columns(names)?;
        }
        let survey = Survey::of(&table)?;
        table.report(&survey, notes);
        let is_spent = |column: &usize| {
            let found = &survey.columns[*column];
            used.contains(column) || found.is_row_number() || found.is_blank()
        };
        let (spent, rest): (Vec<_>, Vec<_>) = (0..survey.columns.len()).partition(is_spent);
        let time = match (TimeColumns::find(&table, settings, options)?, &rest[..]) {
            (Some(columns), _) => columns.time,
            (None, &[only]) => crate::time::columns::TimeCells { column: only, rest: None },
            (None, _) => {
                let known = table.list_columns(0..survey.columns.len());
                return Err(table.error(format!(
                    "none of the columns {known} is named as a time. Name the one that is with --time-column"
                )));
            }
        };
        let stated_unit = settings.time_unit.map(|unit| unit.0);
        let time_context = TimeContext { table: &table, survey: &survey, options, stated_unit };
        let reader = TimeReader::in_order(time_context, time, notes)?;
        let mut times = Vec::new();
        reader.each(&table, |_, time| times.push(time))?;
        let (path, era, counter) = (table.path.clone(), reader.era(), reader.counter.clone());
        let used: Vec<_> = spent.into_iter().chain(time.columns()).collect();
        let details = Tabular::new(
            table,
            &survey,
            RowTimes::Instants(reader),
            &used,
            &details_name(camera),
            context,
            notes,
        )?;
        Ok(Self {
            path,
            times,
            era,
            counter,
            details: details.has_fields().then(|| Box::new(details)),
        })
    }

    /// Refuses times that are not one for each frame of `camera`.
    pub fn check_count(&self, frames: usize, camera: &Path) -> Result<()> {
        if self.times.len() == frames {
            return Ok(());
        }
        let (times, camera) = (self.times.len(), camera.display());
        Err(Error::file(
            &self.path,
            format!(
                "it has {times} timestamps, but {camera} has {frames} frames. Each frame needs exactly one: \
                 correct the file, or cut the longer of the two"
            ),
        ))
    }
}

/// The clock segments of a camera's frames, by frame number.
pub fn segments(
    times: &[i64],
    clock: &Clock,
    path: &Path,
    notes: &mut Notes,
) -> Result<Vec<Segment>> {
    let Some(mut resets) = Resets::of(&clock.pairs) else { return Ok(Vec::new()) };
    resets.extend(times);
    resets.finish(path, notes)
}
