//! Columns of intervals that hold instants, such as the time of a trial's cue. A file counts from the session's
//! start, so they must move as the intervals do.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Float64Array};
use ca3_core::arrays::physical_numbers;
use ca3_core::{Batch, Field, Kind, Select, Stream, Type};
use ca3_format::{Job, Result, Rule};
use ca3_ingest::heading::{Heading, words};
use ca3_ingest::time::{SECOND, TimeUnit, names};
use serde::{Deserialize, Serialize};

/// Version 1 left such columns as they were.
pub(crate) const TRIAL_TIMES: Rule = Rule::new("nwb-trial-times", 2);
const UNITS: [i64; 4] = [SECOND, 1_000_000, 1_000, 1];

/// A field that is written from the session's start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moved {
    pub stream: String,
    pub field: String,
    /// The nanoseconds in the unit of its values.
    pub unit_ns: i64,
}

impl Moved {
    /// The fields to move. Warns of those that seem to hold instants, and cannot be moved.
    pub fn find(job: &Job<'_>, origin_ns: i64) -> Result<Vec<Self>> {
        let mut moved = Vec::new();
        for (index, stream) in job.source.recording.catalog().streams.iter().enumerate() {
            let named = stream.fields.iter().enumerate().filter(|(_, field)| may_hold_times(field));
            let mut tallies: Vec<_> = named.flat_map(|(at, field)| Tally::all(at, field)).collect();
            if stream.kind != Kind::Intervals || tallies.is_empty() {
                continue;
            }
            let mut moves = false;
            for batch in job.source.read_with_derived(index, Select::All)? {
                let (batch, derived) = batch?;
                let starts = raw_times(stream, batch.ticks.values());
                let in_file = derived[0].as_primitive::<Int64Type>().values();
                moves |= starts
                    .iter()
                    .zip(in_file)
                    .any(|(&raw, time)| time.saturating_sub(origin_ns) != raw);
                tallies.iter_mut().try_for_each(|tally| tally.add(stream, &batch, &starts))?;
            }
            for tallies in tallies.chunk_by(|a, b| a.field == b.field).filter(|_| moves) {
                let Some(best) = tallies.iter().rev().max_by_key(|tally| tally.near) else {
                    continue;
                };
                let field = &stream.fields[best.field];
                if best.near * 10 > best.all * 9 && matches!(field.ty, Type::Scalar(_)) {
                    moved.push(Self {
                        stream: stream.name.clone(),
                        field: field.name.clone(),
                        unit_ns: best.unit_ns,
                    });
                } else if best.near * 2 > best.all {
                    job.warn(format!(
                        "the column {:?} of {:?} seems to hold times, and is kept as it is, though start_time \
                         and stop_time count from the session's start; `tick` is their start on its clock",
                        field.name, stream.name
                    ));
                }
            }
        }
        if !moved.is_empty() {
            job.apply(TRIAL_TIMES);
        }
        Ok(moved)
    }

    /// Its values from the session's start, given the intervals' starts in seconds from there. They are in
    /// seconds too, unless the name says otherwise.
    pub fn values(
        &self,
        stream: &Stream,
        field: usize,
        batch: &Batch,
        starts: &[f64],
    ) -> Result<ArrayRef> {
        let unit = names::unit(&Heading::new(&self.field)).map_or(SECOND, TimeUnit::nanoseconds);
        let (values, raw) =
            (numbers(stream, field, batch)?, raw_times(stream, batch.ticks.values()));
        let moved = values.iter().zip(raw).zip(starts).map(|((&value, raw), start)| {
            let since = ca3_ingest::time::scaled_float(value, self.unit_ns)
                .and_then(|time| time.checked_sub(raw));
            since.map_or(f64::NAN, |since| (start * SECOND as f64 + since as f64) / unit as f64)
        });
        Ok(Arc::new(Float64Array::from_iter_values(moved)))
    }
}

/// How many of a field's values, read in one unit, lie in or near their own interval.
struct Tally {
    field: usize,
    unit_ns: i64,
    near: u64,
    all: u64,
}

impl Tally {
    fn all(position: usize, field: &Field) -> Vec<Self> {
        let units = stated_unit(field).map_or(UNITS.to_vec(), |unit| vec![unit.nanoseconds()]);
        units
            .into_iter()
            .map(|unit_ns| Self { field: position, unit_ns, near: 0, all: 0 })
            .collect()
    }

    fn add(&mut self, stream: &Stream, batch: &Batch, starts: &[i64]) -> Result<()> {
        let ends = raw_times(stream, batch.times[0].as_primitive::<Int64Type>().values());
        let rows = match batch.values[self.field].as_list_opt::<i32>() {
            Some(lists) => {
                let first = |list: Option<ArrayRef>| {
                    ca3_core::arrays::numbers(&list?).ok()?.first().copied()
                };
                lists.iter().map(|list| first(list).unwrap_or(f64::NAN)).collect()
            }
            None => numbers(stream, self.field, batch)?,
        };
        for ((value, &start), end) in
            rows.into_iter().zip(starts).zip(ends).filter(|it| it.0.0.is_finite())
        {
            let (time, start, end) = (value * self.unit_ns as f64, start as f64, end as f64);
            // A length, such as a reaction time, is less than its interval's.
            let slack = (end - start).min(start.abs() / 2.0);
            self.near += u64::from((start - slack..=end + (end - start)).contains(&time));
            self.all += 1;
        }
        Ok(())
    }
}

fn stated_unit(field: &Field) -> Option<TimeUnit> {
    let of_field = field.unit.as_ref().and_then(|unit| TimeUnit::named(unit.text()));
    of_field.or_else(|| names::unit(&Heading::new(&field.name)))
}

fn may_hold_times(field: &Field) -> bool {
    let is_numbers = match &field.ty {
        Type::List(inner) => matches!(**inner, Type::Scalar(_)),
        other => matches!(other, Type::Scalar(_)),
    };
    let has = |known: &[&str]| words(&field.name).iter().any(|word| known.contains(&word.as_str()));
    let is_named = names::mentions_time(&Heading::new(&field.name))
        || has(&["onset", "offset"])
        || stated_unit(field).is_some();
    is_numbers && is_named && !has(&["duration", "latency", "reaction", "length", "interval", "rt"])
}

/// A field of single numbers in its unit, with NaN for those that are absent or suspect.
fn numbers(stream: &Stream, field: usize, batch: &Batch) -> Result<Vec<f64>> {
    let mut values = physical_numbers(&stream.fields[field], &batch.values[field])?;
    values
        .iter_mut()
        .zip(batch.codes(field))
        .filter(|(_, code)| **code != 0)
        .for_each(|(value, _)| *value = f64::NAN);
    Ok(values)
}

fn raw_times(stream: &Stream, ticks: &[i64]) -> Vec<i64> {
    ticks.iter().map(|&tick| stream.tick.ticks_to_ns(tick).unwrap_or(i64::MAX)).collect()
}
