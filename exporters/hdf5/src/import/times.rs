//! Datasets of times: their units and their ticks.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Float64Array};
use ca3_core::arrays::{elements, numbers};
use ca3_core::{Ratio, Scalar, TimeColumn, TimeKind, Type, units};
use ca3_format::{Error, ImportOptions, Notes, Result};
use ca3_hdf5_io::Value;
use ca3_ingest::heading::Heading;
use ca3_ingest::settings::{FPS, TIME_COLUMN};
use ca3_ingest::time::date::{self, Stamp};
use ca3_ingest::time::form::{Form, Outline};
use ca3_ingest::time::{
    CENTURY, Era, READ_AS_UTC, SECOND, Shifts, TimeOptions, TimeUnit, Zone, names, scaled_float,
    zone,
};

use super::inventory::Item;
use super::time_names::{SAMPLE, TimeName, UNITS, fraction_of, unit_named};

pub(super) const CLOCK: &str = "host";

/// The import options that concern time.
#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub times: TimeOptions,
    pub column: Option<String>,
}

impl Settings {
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let mut times = TimeOptions::parse(options)?;
        if !times.is_corrected {
            // The first revision took 29.97 for 2997/100.
            times.fps = options.text(FPS).and_then(|text| text.parse().ok());
        }
        Ok(Self { times, column: options.text(TIME_COLUMN).map(str::to_owned) })
    }
}

/// When the rows of a stream were taken.
#[derive(Clone)]
pub(super) struct Times {
    source: Source,
    /// The Unix time from which they count, if that is known.
    pub epoch: Option<i64>,
    pub shifts: Shifts,
}

#[derive(Clone)]
enum Source {
    Numbers(Numbers),
    /// Whole seconds, and their fraction.
    Split([Numbers; 2]),
    /// Dates or times of day.
    Texts(Box<Item>, Form),
    Nominal(Ratio),
}

#[derive(Clone)]
struct Numbers {
    item: Box<Item>,
    /// In nanoseconds.
    unit: i64,
}

impl Times {
    pub fn nominal(rate: Ratio) -> Self {
        Self { source: Source::Nominal(rate), epoch: None, shifts: Shifts::default() }
    }

    /// The times in one of `items`, with their fraction if that is in another. `first` are the first rows that
    /// have one.
    pub fn of(
        item: &Item,
        items: &[Item],
        first: Range<u64>,
        options: &TimeOptions,
        notes: &mut Notes,
    ) -> Result<Self> {
        let first = first.start..first.end.min(first.start + SAMPLE);
        let (source, epoch) = if *item.ty.element() == Type::Text {
            let form = form_of_texts(item, first, options, notes)?;
            let epoch = matches!(form, Form::Date { .. }).then_some(0);
            (Source::Texts(Box::new(item.clone()), form), epoch)
        } else if let Some(part) = fraction_of(item, items) {
            let unit = names::unit(&Heading::new(&part.name)).map_or(1, TimeUnit::nanoseconds);
            let (whole, epoch) =
                Numbers::of(item, first.clone(), Some(TimeUnit::SECOND), options, notes)?;
            (Source::Split([whole, Numbers { item: Box::new(part.clone()), unit }]), epoch)
        } else {
            let (numbers, epoch) = Numbers::of(item, first, options.unit, options, notes)?;
            (Source::Numbers(numbers), epoch)
        };
        Ok(Self { source, epoch, shifts: Shifts::default() })
    }

    /// The rate of times that were not measured.
    pub fn rate(&self) -> Option<Ratio> {
        if let Source::Nominal(rate) = self.source { Some(rate) } else { None }
    }

    /// The form of times that are texts.
    pub fn form(&self) -> Option<&Form> {
        if let Source::Texts(_, form) = &self.source { Some(form) } else { None }
    }

    /// The nanoseconds in the unit in which they are written.
    pub fn unit(&self) -> Option<i64> {
        match &self.source {
            Source::Numbers(numbers) | Source::Split([numbers, _]) => Some(numbers.unit),
            _ => None,
        }
    }

    /// The nanoseconds in a tick of measured times.
    pub fn tick_ns(&self) -> i64 {
        match &self.source {
            Source::Numbers(numbers) if !numbers.are_floats() => numbers.unit,
            _ => 1,
        }
    }

    /// Floats become whole nanoseconds, and are kept as they are in a further column.
    pub fn tick_and_column(&self) -> (Ratio, Option<TimeColumn>) {
        let seconds = |unit: i64| Ratio::new(unit as u64, SECOND as u64).unwrap_or(Ratio::ONE);
        match &self.source {
            Source::Nominal(rate) => (rate.inverse(), None),
            Source::Numbers(numbers @ Numbers { item, unit }) if numbers.are_floats() => {
                let column =
                    TimeColumn::new(&item.name, TimeKind::F64, seconds(*unit), Some(CLOCK.into()));
                (Ratio::NANOSECOND, Some(column))
            }
            _ => (seconds(self.tick_ns()), None),
        }
    }

    /// The ticks of some rows, and the values of the further column.
    pub fn read(&self, rows: Range<u64>) -> Result<(Vec<i64>, Vec<ArrayRef>)> {
        let first = rows.start;
        let (mut ticks, further) = match &self.source {
            Source::Nominal(_) => (rows.map(|row| row as i64).collect(), None),
            Source::Numbers(numbers) => numbers.read(rows)?,
            Source::Split([whole, part]) => {
                let pairs = whole.read(rows.clone())?.0.into_iter().zip(part.read(rows)?.0);
                let sum = |(seconds, rest): (i64, i64)| {
                    seconds.saturating_mul(SECOND).saturating_add(rest.saturating_mul(part.unit))
                };
                (pairs.map(sum).collect(), None)
            }
            Source::Texts(item, form) => {
                let read = |(row, text): (u64, String)| {
                    let blame = |why| {
                        item.dataset.error(format!("row {row} of {:?}: {text:?} {why}", item.name))
                    };
                    form.read(&text, None).map_err(blame)
                };
                ((first..).zip(texts(item, rows)?).map(read).collect::<Result<_>>()?, None)
            }
        };
        self.shifts.apply(first, &mut ticks, self.tick_ns());
        Ok((ticks, further.into_iter().collect()))
    }
}

impl Numbers {
    /// Takes the unit from the dataset's name or attribute, from `given`, or from the size of its `first` values.
    /// With it comes the Unix time from which they count.
    fn of(
        item: &Item,
        first: Range<u64>,
        given: Option<TimeUnit>,
        options: &TimeOptions,
        notes: &mut Notes,
    ) -> Result<(Self, Option<i64>)> {
        let sample = numbers(&item.read(first)?)?;
        let mut steps: Vec<_> =
            sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).collect();
        steps.sort_by(f64::total_cmp);
        let (first, step) =
            (sample.first().copied().unwrap_or(0.0), steps.get(steps.len() / 2).copied());
        let is_date =
            |unit: i64| scaled_float(first, unit).is_some_and(|first| CENTURY.contains(&first));
        // A device's uptime can be as large as a date in a longer unit, but then its steps are hours.
        let is_unix = |unit: i64| {
            is_date(unit) && step.is_none_or(|step| step * (unit as f64 / SECOND as f64) <= 60.0)
        };
        let stated = stated_unit(item, options)?.or(given.map(TimeUnit::nanoseconds));
        let known =
            stated.or_else(|| UNITS.iter().map(|(unit, _)| *unit).find(|&unit| is_unix(unit)));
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
                let ends =
                    [first, sample.last().copied().unwrap_or(first)].map(|end| end.to_string());
                let (path, what) = (item.dataset.file_path(), format!("{:?}", item.path()));
                let by_size = TimeUnit::by_size(
                    [&ends[0], &ends[1]],
                    sample.len() as u64,
                    path,
                    &what,
                    notes,
                );
                by_size.map(TimeUnit::nanoseconds).map_err(|_| {
                    let problem = format!("{:?} starts at {first} and states no unit", item.name);
                    Error::Usage(format!(
                        "{}; give --time-unit s, ms, us or ns",
                        item.dataset.error(problem)
                    ))
                })?
            }
        };
        let epoch = match options.is_corrected {
            true => stated_epoch(item, options)?.or(is_date(unit).then_some(0)),
            false => is_unix(unit).then_some(0),
        };
        Ok((Self { item: Box::new(item.clone()), unit }, epoch))
    }

    fn are_floats(&self) -> bool {
        self.item.ty.scalar().is_some_and(Scalar::is_float)
    }

    fn read(&self, rows: Range<u64>) -> Result<(Vec<i64>, Option<ArrayRef>)> {
        let Self { item, unit } = self;
        let times = Value::new(item.read(rows.clone())?, &[]);
        let floats = times.numbers().filter(|_| self.are_floats());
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
        Ok((ticks.into_iter().flatten().collect(), column))
    }
}

/// Some rows of a list of texts, trimmed.
pub(super) fn texts(item: &Item, rows: Range<u64>) -> Result<Vec<String>> {
    let rows = item.read(rows)?;
    let texts = elements(&rows).as_string_opt::<i32>().into_iter().flatten();
    Ok(texts.map(|text| text.unwrap_or_default().trim().to_owned()).collect())
}

/// Whether a dataset is a list of dates or of times of day.
pub(super) fn holds_dates(item: &Item) -> bool {
    let first = || texts(item, 0..1).ok()?.pop();
    (*item.ty.element() == Type::Text && item.ty.element_count() == 1 && item.rows() > 1)
        && first().is_some_and(|text| date::is_date_or_time(zone::split_name(&text).0))
}

fn form_of_texts(
    item: &Item,
    first: Range<u64>,
    options: &TimeOptions,
    notes: &mut Notes,
) -> Result<Form> {
    let (texts, path) = (texts(item, first)?, item.dataset.file_path());
    let order = texts.iter().find_map(|text| date::forced_order(text));
    let outline = Outline {
        path,
        name: &item.name,
        ends: [texts.first(), texts.last()].map(|end| end.map_or("", String::as_str)),
        first_time_of_day: None,
        rows: item.rows(),
        options: &options.for_column(&[&Heading::new(&item.name)], order),
    };
    let form = Form::of(outline, notes)?;
    if form.era([0; 2]) == Era::Local {
        notes.warn(format!("{}: {READ_AS_UTC}", path.display()));
    }
    Ok(form)
}

fn unit_texts(item: &Item) -> Result<Vec<String>> {
    let names = ["unit", "units"].into_iter().filter(|_| item.column.is_none());
    names.filter_map(|name| item.dataset.text_attribute(name).transpose()).collect()
}

fn stated_unit(item: &Item, options: &TimeOptions) -> Result<Option<i64>> {
    let of_text = |text: &String| {
        // As in netCDF's `seconds since 2024-05-01`.
        let word = text.split_whitespace().next().unwrap_or_default();
        let other = || {
            units::factor(units::parse(word, "time")?.text(), "ns")
                .map(|factor| factor.round() as i64)
        };
        let of_any_table = || match word.to_lowercase().as_str() {
            "day" | "days" => Some(TimeUnit::DAY),
            word => TimeUnit::named(word),
        };
        let later = || of_any_table().filter(|_| options.is_corrected).map(TimeUnit::nanoseconds);
        unit_named(word).or_else(other).or_else(later).filter(|&unit| unit > 0)
    };
    let by_name = || match TimeName::parse(&item.name) {
        Some(name) => name.unit,
        None => names::unit(&Heading::new(&item.name))
            .filter(|_| options.is_corrected)
            .map(TimeUnit::nanoseconds),
    };
    let Some(unit) = unit_texts(item)?.iter().find_map(of_text) else { return Ok(by_name()) };
    let factor = |name| item.dataset.number_attribute(name).ok().flatten();
    let Some(factor) =
        factor("scale_factor").or(factor("conversion")).filter(|_| options.is_corrected)
    else {
        return Ok(Some(unit));
    };
    let scaled = unit as f64 * factor;
    match scaled >= 1.0 && (scaled.round() / scaled - 1.0).abs() < 1e-7 {
        true => Ok(Some(scaled.round() as i64)),
        false => Err(item.dataset.error(format!(
            "its times count in steps of {scaled} ns, which is no whole number. Store them in seconds, or name \
             other times with --time-column"
        ))),
    }
}

/// The date in `seconds since 2024-05-01`. The CF conventions put one with no zone in UTC.
fn stated_epoch(item: &Item, options: &TimeOptions) -> Result<Option<i64>> {
    let of_text = |text: &String| {
        let stamp = Stamp::read(text.split_once(" since ")?.1.trim())?;
        let zone = options.zone.as_ref().filter(|_| stamp.zone.is_none());
        zone.unwrap_or(&Zone::Fixed(0)).utc(stamp.unix_ns(options.date_order, 0)?).ok()
    };
    Ok(unit_texts(item)?.iter().find_map(of_text))
}
