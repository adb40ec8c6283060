//! Finds the column that holds the rows' times.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use ca3_ingest::time::date::{Stamp, clock_reading};
use ca3_ingest::time::names::{self, Rank};
use ca3_ingest::time::{TimeOptions, choice, zone};

use super::cells;
use super::column::{self, Column};

/// What a column's type, or else its first text, says that it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Instants,
    Days,
    TimesOfDay,
    Durations,
    Numbers,
}

struct Candidate<'a> {
    column: &'a Column,
    holds: Option<Holds>,
    first_values: Option<&'a ArrayRef>,
}

/// The rising positions of the one or two columns whose sum is the time; `None` if no column looks like
/// one. `first_values` has each column's first rows, if there are any.
pub(super) fn find(
    columns: &[Column],
    first_values: Option<&[ArrayRef]>,
    named: Option<&str>,
    options: &TimeOptions,
) -> Result<Option<Vec<usize>>, String> {
    let candidates: Vec<_> = (columns.iter().enumerate())
        .map(|(at, column)| Candidate::new(column, first_values.map(|values| &values[at]), options))
        .collect();
    let chosen = match named {
        Some(name) => Some(by_name(&candidates, name)?),
        None => most_likely(&candidates)?,
    };
    Ok(chosen.map(|at| {
        let mut parts: Vec<_> = other_half(&candidates, at).into_iter().chain([at]).collect();
        parts.sort_unstable();
        parts
    }))
}

fn by_name(candidates: &[Candidate<'_>], name: &str) -> Result<usize, String> {
    let headings: Vec<_> = candidates.iter().map(|it| &it.column.heading).collect();
    let Some(at) = choice::named(&headings, name) else {
        let known = column::list(candidates.iter().map(|it| it.column));
        return Err(format!("--time-column names {name:?}, but its columns are {known}"));
    };
    let no_times =
        || format!("the column {name:?} holds no times. Name another with --time-column");
    candidates[at].holds.map(|_| at).ok_or_else(no_times)
}

fn most_likely(candidates: &[Candidate<'_>]) -> Result<Option<usize>, String> {
    let likelihood = |at: usize| {
        let half = other_half(candidates, at);
        // Of two halves, the first stands for both.
        let own = candidates[at]
            .likelihood(half.is_some())
            .filter(|_| half.is_none_or(|half| half > at))?;
        Some(own).max(half.and_then(|half| candidates[half].likelihood(true)))
    };
    let claims: Vec<_> =
        (0..candidates.len()).filter_map(|at| Some((likelihood(at)?, at))).collect();
    choice::strongest(&claims, |at| candidates[at].column.heading.name.clone())
}

/// The time of day that goes with a date, or the fraction that goes with whole seconds, and the reverse.
fn other_half(candidates: &[Candidate<'_>], at: usize) -> Option<usize> {
    let only = |holds| {
        let found = (0..candidates.len()).filter(|&at| candidates[at].holds == Some(holds));
        ca3_ingest::only(found)
    };
    let is_pair = |first: usize| {
        matches!(candidates.get(first..first + 2), Some([whole, part])
            if [whole.holds, part.holds] == [Some(Holds::Numbers); 2]
                && names::are_seconds_and_fraction(&whole.column.heading, &part.column.heading))
    };
    match candidates[at].holds? {
        Holds::Days => only(Holds::Days).and(only(Holds::TimesOfDay)),
        Holds::TimesOfDay => only(Holds::TimesOfDay).and(only(Holds::Days)),
        _ if is_pair(at) => Some(at + 1),
        _ => at.checked_sub(1).filter(|&before| is_pair(before)),
    }
}

impl<'a> Candidate<'a> {
    fn new(column: &'a Column, first_values: Option<&'a ArrayRef>, options: &TimeOptions) -> Self {
        let of_text = || {
            let text = first_values?.as_string_opt::<i32>()?.iter().flatten().next()?.trim();
            let is_named = options.is_corrected && names::is_plain_time(&column.heading);
            match Stamp::read(if is_named { zone::split_name(text).0 } else { text }) {
                Some(stamp) => Some(stamp.time.map_or(Holds::Days, |_| Holds::Instants)),
                None if clock_reading(text).is_some() => Some(Holds::TimesOfDay),
                None => text.parse::<f64>().ok().map(|_| Holds::Numbers),
            }
        };
        let holds = match cells::meant(&column.stored, column.hint.data_type()) {
            DataType::Timestamp(..) => Some(Holds::Instants),
            DataType::Date32 | DataType::Date64 => Some(Holds::Days),
            DataType::Time32(_) | DataType::Time64(_) => Some(Holds::TimesOfDay),
            DataType::Duration(_) => Some(Holds::Durations),
            DataType::Utf8 if first_values.is_none() => Some(Holds::Numbers),
            DataType::Utf8 => of_text(),
            DataType::Float16 => None,
            other => other.is_numeric().then_some(Holds::Numbers),
        };
        Self { column, holds, first_values }
    }

    /// In falling order of weight: a pandas index of times, the name, the type, and a start over an end.
    fn likelihood(&self, is_half: bool) -> Option<(bool, Rank, bool, bool)> {
        let (holds, heading) = (self.holds?, &self.column.heading);
        let is_dated = matches!(holds, Holds::Instants | Holds::Days);
        let is_index = self.column.is_pandas_index && holds != Holds::Numbers;
        let is_start = names::is_start(heading);
        let by_type = match holds {
            _ if is_dated || is_half => Some(Rank::Compound),
            Holds::Numbers => is_start.then_some(Rank::Hint),
            _ => Some(Rank::Hint),
        };
        let rank = names::rank(heading).max(by_type)?;
        let is_credible = is_index || is_half || rank >= Rank::Short || self.advances(is_dated);
        is_credible.then_some((is_index, rank, is_dated, is_start))
    }

    /// Whether the first values grow, as times do and lengths do not. Dates need only differ.
    fn advances(&self, is_dated: bool) -> bool {
        let Some(values) = self.first_values else { return true };
        let numbers: Vec<f64> = match (cells::integers(values), cells::texts(values)) {
            (Ok(Some(counts)), _) => {
                counts.into_iter().flatten().map(|count| count as f64).collect()
            }
            (_, Some(texts)) if is_dated => {
                return texts.iter().count() < 2
                    || texts.iter().any(|text| text != Some(texts.value(0)));
            }
            (_, texts) => texts.iter().flatten().filter_map(|text| text?.parse().ok()).collect(),
        };
        choice::rises(&numbers) || (is_dated && !numbers.is_sorted())
    }
}
