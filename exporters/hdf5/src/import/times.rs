//! Datasets of times: their names, their units and their ticks.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use ca3_core::arrays::numbers;
use ca3_core::{Ratio, Scalar, TimeColumn, TimeKind, units};
use ca3_format::{Error, ImportOptions, Notes, Result};
use ca3_hdf5_io::Value;
use ca3_ingest::heading::Heading;
use ca3_ingest::settings::{FPS, TIME_COLUMN};
use ca3_ingest::time::{CENTURY, SECOND, TimeOptions, TimeUnit, names, scaled_float};

use super::inventory::Item;

pub(super) const CLOCK: &str = "host";
/// The nanoseconds in each unit, and how names and attributes spell it.
const UNITS: [(i64, &[&str]); 4] = [
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (1_000_000, &["ms", "msec", "millis", "millisecond", "milliseconds"]),
    (1_000, &["us", "µs", "usec", "micros", "microsecond", "microseconds"]),
    (1, &["ns", "nsec", "nanos", "nanosecond", "nanoseconds"]),
];
/// How many times are looked at to tell their unit.
const SAMPLE: u64 = 1000;

/// The import options that concern time.
#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub rate: Option<Ratio>,
    /// Whether a simulator's control rate counts as stated.
    pub reads_control_rate: bool,
    pub unit: Option<i64>,
    pub column: Option<String>,
}

impl Settings {
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let rate =
            |text: &str| text.parse().map_err(|error| Error::Usage(format!("--fps: {error}")));
        Ok(Self {
            rate: options.text(FPS).map(rate).transpose()?,
            reads_control_rate: !options.revision.is_first(),
            unit: TimeOptions::parse(options)?.unit.map(TimeUnit::nanoseconds),
            column: options.text(TIME_COLUMN).map(str::to_owned),
        })
    }
}

fn unit_named(word: &str) -> Option<i64> {
    UNITS
        .iter()
        .find(|(_, words)| words.contains(&word.to_lowercase().as_str()))
        .map(|(unit, _)| *unit)
}

/// A name in lower case, as words.
pub(super) fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// A name that ends in a word for time, and perhaps a unit: `time`, `cam_timestamps_ns`, `Time (s)`.
pub(super) struct TimeName {
    /// The words before that, which say whose time it is.
    pub owner: Vec<String>,
    /// Whether the word is `timestamp` or the like, which never means a duration.
    pub is_stamp: bool,
    unit: Option<i64>,
}

impl TimeName {
    pub fn parse(name: &str) -> Option<Self> {
        let mut owner = words(name);
        let unit =
            owner.pop_if(|word| unit_named(word).is_some()).and_then(|word| unit_named(&word));
        let is_stamp = match owner.pop()?.as_str() {
            "timestamp" | "timestamps" => true,
            "stamp" | "stamps" => {
                owner.pop_if(|word| word == "time");
                true
            }
            "time" | "times" | "t" | "ts" => false,
            _ => return None,
        };
        Some(Self { owner, is_stamp, unit })
    }
}

/// Whether two datasets are the whole seconds and the fraction of one stamp, as in ROS.
pub(super) fn is_fraction(whole: &Item, part: &Item) -> bool {
    let is_count = |item: &Item| {
        item.ty.element_count() == 1 && item.ty.scalar().is_some_and(|scalar| !scalar.is_float())
    };
    (whole.name.contains("sec") && whole.parents == part.parents && whole.rows() == part.rows())
        && (is_count(whole) && is_count(part))
        && names::are_seconds_and_fraction(&Heading::new(&whole.name), &Heading::new(&part.name))
}

pub(super) fn fraction_of<'a>(whole: &Item, items: &'a [Item]) -> Option<&'a Item> {
    items.iter().find(|part| is_fraction(whole, part))
}

/// Whether all of a dataset's times are the same, as in one that was never filled in.
pub(super) fn stands_still(item: &Item, items: &[Item]) -> bool {
    let rows = item.rows();
    let read = |rows| numbers(&item.read(rows).ok()?).ok();
    let is_constant = || {
        let times = [read(0..rows.min(SAMPLE))?, read(rows - 1..rows)?].concat();
        Some(times.iter().all(|time| *time == times[0]))
    };
    rows > 2 && fraction_of(item, items).is_none() && is_constant() == Some(true)
}

/// When the rows of a stream were taken.
#[derive(Clone)]
pub(super) enum Times {
    Measured {
        item: Box<Item>,
        unit: i64,
        is_unix: bool,
    },
    /// Whole seconds, and their fraction with its unit.
    Split {
        whole: Box<Self>,
        part: Box<Self>,
        unit: i64,
    },
    Nominal(Ratio),
}

impl Times {
    /// The times in one of `items`, with their fraction if that is in another.
    pub fn of(item: &Item, items: &[Item], given: Option<i64>, notes: &mut Notes) -> Result<Self> {
        let Some(part) = fraction_of(item, items) else {
            return Self::measured(item, given, notes);
        };
        let unit = names::unit(&Heading::new(&part.name)).map_or(1, |unit| unit.nanoseconds());
        let whole = Box::new(Self::measured(item, Some(SECOND), notes)?);
        Ok(Self::Split { whole, part: Box::new(Self::measured(part, Some(unit), notes)?), unit })
    }

    /// Takes the unit from the dataset's name or attribute, from `given`, or from the size of its values.
    fn measured(item: &Item, given: Option<i64>, notes: &mut Notes) -> Result<Self> {
        let sample = numbers(&item.read(0..item.rows().min(SAMPLE))?)?;
        let mut steps: Vec<_> =
            sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).collect();
        steps.sort_by(f64::total_cmp);
        let (first, step) =
            (sample.first().copied().unwrap_or(0.0), steps.get(steps.len() / 2).copied());
        // A device's uptime can be as large as a date in a longer unit, but then its steps are hours.
        let is_unix = |unit: i64| {
            let seconds = unit as f64 / SECOND as f64;
            scaled_float(first, unit).is_some_and(|first| CENTURY.contains(&first))
                && step.is_none_or(|step| step * seconds <= 60.0)
        };
        let known = stated_unit(item)?
            .or(given)
            .or_else(|| UNITS.iter().map(|(unit, _)| *unit).find(|&unit| is_unix(unit)));
        let unit = match (known, step) {
            (Some(unit), _) => unit,
            (None, None) if sample.iter().all(|&time| time == 0.0) => SECOND,
            (None, Some(step)) if step < 1.0 => {
                notes.warn(
                    "times that state no unit are taken as seconds; --time-unit changes that",
                );
                SECOND
            }
            _ => {
                let problem = format!("{:?} starts at {first} and states no unit", item.name);
                return Err(Error::Usage(format!(
                    "{}; give --time-unit s, ms, us or ns",
                    item.dataset.error(problem)
                )));
            }
        };
        Ok(Self::Measured { item: Box::new(item.clone()), unit, is_unix: is_unix(unit) })
    }

    pub fn is_unix(&self) -> bool {
        match self {
            Self::Split { whole, .. } => whole.is_unix(),
            other => matches!(other, Self::Measured { is_unix: true, .. }),
        }
    }

    /// Floats become whole nanoseconds, and are kept as they are in a further column.
    pub fn tick_and_column(&self) -> (Ratio, Option<TimeColumn>) {
        let (item, unit) = match self {
            Self::Nominal(rate) => return (rate.inverse(), None),
            Self::Split { .. } => return (Ratio::NANOSECOND, None),
            Self::Measured { item, unit, .. } => {
                (item, Ratio::new(*unit as u64, SECOND as u64).unwrap_or(Ratio::ONE))
            }
        };
        match item.ty.scalar().is_some_and(Scalar::is_float) {
            true => (
                Ratio::NANOSECOND,
                Some(TimeColumn::new(&item.name, TimeKind::F64, unit, Some(CLOCK.into()))),
            ),
            false => (unit, None),
        }
    }

    /// The ticks of some rows, and the values of the further column.
    pub fn read(&self, rows: Range<u64>) -> Result<(Vec<i64>, Vec<ArrayRef>)> {
        let (item, unit) = match self {
            Self::Measured { item, unit, .. } => (item, unit),
            Self::Nominal(_) => return Ok((rows.map(|row| row as i64).collect(), Vec::new())),
            Self::Split { whole, part, unit } => {
                let pairs = whole.read(rows.clone())?.0.into_iter().zip(part.read(rows)?.0);
                let sum = |(whole, part): (i64, i64)| {
                    whole.saturating_mul(SECOND).saturating_add(part.saturating_mul(*unit))
                };
                return Ok((pairs.map(sum).collect(), Vec::new()));
            }
        };
        let times = Value::new(item.read(rows.clone())?, &[]);
        let floats = times.numbers().filter(|_| item.ty.scalar().is_some_and(Scalar::is_float));
        let ticks: Vec<_> = match &floats {
            Some(floats) => floats.iter().map(|&time| scaled_float(time, *unit)).collect(),
            None => {
                times.integers().into_iter().flatten().map(|tick| tick.try_into().ok()).collect()
            }
        };
        if let Some(at) = ticks.iter().position(Option::is_none) {
            let problem =
                format!("row {} of {:?} is not a time", rows.start + at as u64, item.name);
            return Err(item
                .dataset
                .error(problem + "; repair it, or name other times with --time-column"));
        }
        let column = floats.map(|floats| Arc::new(Float64Array::from(floats)) as ArrayRef);
        Ok((ticks.into_iter().flatten().collect(), column.into_iter().collect()))
    }
}

fn stated_unit(item: &Item) -> Result<Option<i64>> {
    for name in ["unit", "units"].into_iter().filter(|_| item.column.is_none()) {
        let Some(text) = item.dataset.text_attribute(name)? else { continue };
        // As in netCDF's `seconds since 2024-05-01`.
        let word = text.split_whitespace().next().unwrap_or_default();
        let other = || {
            units::factor(units::parse(word, "time")?.text(), "ns")
                .map(|factor| factor.round() as i64)
        };
        if let Some(unit) = unit_named(word).or_else(other).filter(|&unit| unit > 0) {
            return Ok(Some(unit));
        }
    }
    Ok(TimeName::parse(&item.name).and_then(|name| name.unit))
}
