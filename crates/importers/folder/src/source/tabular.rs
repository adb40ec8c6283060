//! A table as a stream of samples, events or intervals.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_core::{Batch, Kind, Ratio, Stream, Type};
use ca3_format::{AtPath, Notes, Result, Revision};
use ca3_ingest::spikes::unit_field;

use super::{Context, Target};
use crate::files::File;
use crate::inventory::TableFile;
use crate::resets::Resets;
use crate::table::cell::{Traits, readings};
use crate::table::fields::{Planner, TableField};
use crate::table::values::Values;
use crate::table::{Block, Survey, Table, is_value};
use crate::time::Era;
use crate::time::columns::TimeColumns;
use crate::time::reader::{TimeContext, TimeReader};

/// A table with no more rows than this, and no times, is taken for a description of something.
const FEW_ROWS: usize = 10;
/// The revision from which a table of spikes holds events.
const WITH_SPIKES: Revision = Revision(3);
const ENDS_EARLY: &str = "the interval ends before it starts. Correct or remove the row";

/// Where the times of rows come from.
pub enum RowTimes {
    Instants(TimeReader),
    Intervals(TimeReader, Box<TimeReader>),
    /// The rows have no times, but come at this rate.
    Nominal(Ratio),
}

pub struct Tabular {
    table: Table,
    times: RowTimes,
    fields: Vec<TableField>,
    kind: Kind,
    rows: u64,
}

impl Tabular {
    /// `None` for a table that is not about time, whose file then goes to `others`.
    pub fn prepare(
        found: TableFile,
        name: &str,
        context: Context<'_>,
        others: &mut Vec<File>,
        notes: &mut Notes,
    ) -> Result<Option<Self>> {
        let TableFile { file, mut table, is_doubtful } = found;
        let Context { options, .. } = context;
        let settings = context.settings.stream(name);
        if let Some(names) = &settings.columns {
            table.rename_columns(names)?;
        }
        let columns = TimeColumns::find(&table, settings, options)?;
        let is_wanted = context.is_alone || context.settings.mentions_stream(name);
        let is_aside = match columns {
            None => is_doubtful || table.layout.sample.len() <= FEW_ROWS,
            // A log of messages, or a list of numbers, in a text file with no header.
            Some(_) => is_doubtful && table.layout.header.is_none() && !is_plain_data(&table),
        };
        if is_aside && !is_wanted {
            others.push(file);
            return Ok(None);
        }
        let rate = context.rate(name);
        if columns.is_none() && rate.is_none() {
            let known = table.list_columns(0..table.headings().len());
            return Err(table.error(format!(
                "none of the columns {known} is named or written as a time. Name the one that is with \
                 --time-column, give the rate of the rows with --fps, or list the file under `attach` in \
                 recording.toml"
            )));
        }

        table.needed_time = columns.map(|columns| columns.time.column);
        let survey = Survey::with_times(&table, table.needed_time)?;
        if survey.rows == 0 && survey.skipped.untimed.is_some() {
            let name = table.list_columns(table.needed_time);
            return Err(table.error(format!(
                "no row has a time in the column {name}. Name another with --time-column"
            )));
        }
        table.report(&survey, notes);
        let stated_unit = settings.time_unit.map(|unit| unit.0);
        let time_context = TimeContext { table: &table, survey: &survey, options, stated_unit };
        let times = match columns {
            None => RowTimes::Nominal(rate.unwrap_or(Ratio::ONE)),
            Some(TimeColumns { time, end }) => {
                let start = TimeReader::in_order(time_context, time, notes)?;
                match end
                    .map(|end| TimeReader::new(time_context, end, start.unit(), notes))
                    .transpose()?
                {
                    Some(end) => RowTimes::Intervals(start, Box::new(end)),
                    None => RowTimes::Instants(start),
                }
            }
        };
        let used: Vec<_> = columns.into_iter().flat_map(TimeColumns::columns).collect();
        Self::new(table, &survey, times, &used, name, context, notes).map(Some)
    }

    /// A stream of the columns that are not `used` otherwise.
    pub fn new(
        table: Table,
        survey: &Survey,
        times: RowTimes,
        used: &[usize],
        name: &str,
        context: Context<'_>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let (settings, decimal) = (context.settings.stream(name), context.options.decimal);
        let fields = Planner { table: &table, survey, stream: name, settings, decimal }
            .fields(used, notes)?;
        let is_filled = |source: &&TableField| {
            source.columns.iter().any(|&(at, _)| !survey.columns[at].is_blank())
        };
        let is_text = |source: &TableField| source.field.ty == Type::Text;
        let has_no_values = !fields.is_empty()
            && !fields.iter().any(|source| is_filled(&source) || is_text(source));
        // Spikes are often listed unit after unit, and a signal's steps back would be undone.
        let is_spikes = context.options.pixels.revision() >= WITH_SPIKES
            && unit_field(name, fields.iter().map(|source| &source.field)).is_some();
        let kind = match times {
            RowTimes::Intervals(..) => Kind::Intervals,
            RowTimes::Instants(_) if is_spikes => Kind::Events,
            _ if fields.iter().filter(is_filled).all(is_text) && !has_no_values => Kind::Events,
            _ => Kind::Signal,
        };
        if let (RowTimes::Instants(reader), Kind::Signal, 3..) = (&times, kind, survey.rows)
            && reader.ends.is_some_and(|[first, last]| first == last)
        {
            table.warn(
                notes,
                "its first and last times are the same. A spreadsheet may have rounded them",
            );
        }
        Ok(Self { table, times, fields, kind, rows: survey.rows })
    }

    pub fn path(&self) -> PathBuf {
        self.table.path.clone()
    }

    pub fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    fn start_reader(&self) -> Option<&TimeReader> {
        match &self.times {
            RowTimes::Instants(start) | RowTimes::Intervals(start, _) => Some(start),
            RowTimes::Nominal(_) => None,
        }
    }

    pub fn reader_mut(&mut self) -> Option<&mut TimeReader> {
        match &mut self.times {
            RowTimes::Instants(start) | RowTimes::Intervals(start, _) => Some(start),
            RowTimes::Nominal(_) => None,
        }
    }

    /// The number of its rows, if they have no times.
    pub fn untimed_rows(&self) -> Option<u64> {
        self.start_reader().is_none().then_some(self.rows)
    }

    pub fn era(&self) -> Option<Era> {
        self.start_reader().map_or(Some(Era::File), TimeReader::era)
    }

    pub fn signal_start(&self) -> Option<i64> {
        Some(self.start_reader().filter(|_| self.kind == Kind::Signal)?.ends?[0])
    }

    pub(super) fn write(&self, target: Target<'_>) -> Result<()> {
        let Target { name, clock, settings, sink, notes, .. } = target;
        let fields = self.fields.iter().map(|source| source.field.clone()).collect();
        let mut stream = match self.kind {
            Kind::Intervals => Stream::intervals(name, &clock.name, Ratio::NANOSECOND, fields),
            Kind::Events => Stream::events(name, &clock.name, Ratio::NANOSECOND, fields),
            _ => Stream::signal(name, &clock.name, Ratio::NANOSECOND, fields),
        };
        if let RowTimes::Nominal(rate) = self.times {
            (stream.tick, stream.rate, stream.nominal_times) = (rate.inverse(), Some(rate), true);
        }
        if let (Some(reader), Some(mut resets)) = (self.start_reader(), Resets::of(&clock.pairs)) {
            reader.each(&self.table, |_, time| resets.extend(&[time]))?;
            stream.segments = resets.finish(&self.table.path, notes)?;
        }
        settings.describe(&mut stream, Some(self.table.headings()))?;
        let index = sink.add_stream(stream).at(&self.table.path)?;

        let mut written = 0;
        let mut append = |mut batch: Batch| {
            let first = written;
            written += batch.len() as i64;
            if let RowTimes::Nominal(_) = self.times {
                batch.ticks = Int64Array::from_iter_values(first..written);
            }
            self.shift(&mut batch, first as u64)?;
            if !batch.is_empty() {
                sink.append(index, &batch)?;
            }
            Ok(())
        };
        self.table.for_each_block(&|block| self.batch(block), &mut append)?;
        if written as u64 == self.rows { Ok(()) } else { Err(self.table.changed()) }
    }

    /// Adds what the order of the rows tells to their times.
    fn shift(&self, batch: &mut Batch, first_row: u64) -> Result<()> {
        let Some(reader) = self.start_reader() else { return Ok(()) };
        if let Some(ends) = batch.times.first_mut() {
            let rows = batch.ticks.values().iter().zip(ends.as_primitive::<Int64Type>().values());
            let shifted = (first_row..).zip(rows).map(|(row, (&start, &end))| {
                let end = reader.end_after(start, end, reader.shifts.at(row));
                end.ok_or_else(|| self.table.error(format!("row {}: {ENDS_EARLY}", row + 1)))
            });
            *ends = Arc::new(Int64Array::from(shifted.collect::<Result<Vec<_>>>()?));
        }
        if !reader.shifts.is_empty() {
            let mut ticks = batch.ticks.values().to_vec();
            reader.shifts.apply(first_row, &mut ticks, 1);
            batch.ticks = ticks.into();
        }
        Ok(())
    }

    fn batch(&self, block: &Block<'_>) -> Result<Batch> {
        let mut values: Vec<_> =
            self.fields.iter().map(|source| Values::new(source, block.likely_rows())).collect();
        let (mut ticks, mut ends) = (Vec::with_capacity(block.likely_rows()), Vec::new());
        block.rows(|_, row| {
            let tick = self.start_reader().map_or(Ok(0), |reader| reader.read(row))?;
            if let RowTimes::Intervals(start, reader) = &self.times {
                let end = reader.read(row)?;
                start.end_after(tick, end, 0).ok_or(ENDS_EARLY)?;
                ends.push(end);
            }
            ticks.push(tick);
            values.iter_mut().try_for_each(|values| values.push(row))
        })?;
        let finished = values.into_iter().map(|values| values.finish(ticks.len()));
        let (arrays, validity) = finished.collect::<Result<_>>()?;
        let mut batch = Batch::new(ticks, arrays);
        batch.validity = validity;
        if self.kind == Kind::Intervals {
            batch.times.push(Arc::new(Int64Array::from(ends)));
        }
        Ok(batch)
    }
}

/// Whether a table has several columns, and its first rows hold nothing but numbers and dates.
fn is_plain_data(table: &Table) -> bool {
    let is_plain = |cell: &String| is_value(cell) || readings(cell)[0].has(Traits::ABSENT);
    table.headings().len() > 1 && table.layout.sample.iter().flatten().all(is_plain)
}
