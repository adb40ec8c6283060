//! Reads selected numbers from the aligned rows, with what the recipe says stands in for those that lack.

use std::collections::HashMap;
use std::ops::Range;

use ca3_core::{Batch, Catalog, Field, Reason, Recording};
use ca3_timesync::Alignment;

use super::HELD;
use crate::error::{Mistake, unknown};
use crate::prepared::is_trajectory;
use crate::selection::elements_of;
use crate::syntax::{Filling, Initial, OnGap};
use crate::{Numbers, Order, Recipe, Result, Selection};

/// What features are made from.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub recipe: &'a Recipe,
    pub alignment: &'a Alignment,
    /// The recording's, with the fields that its signals have in the rows.
    pub catalog: &'a Catalog,
    pub order: &'a Order,
}

/// The aligned rows of a recording. Each stream's `wanted` ones are made only once.
pub(crate) struct Rows<'a> {
    recording: &'a dyn Recording,
    pub alignment: &'a Alignment,
    wanted: Range<usize>,
    made: HashMap<usize, Batch>,
}

impl<'a> Rows<'a> {
    pub fn new(
        recording: &'a dyn Recording,
        alignment: &'a Alignment,
        wanted: Range<usize>,
    ) -> Self {
        let wanted = wanted.start..wanted.end.min(alignment.row_count());
        Self { recording, alignment, wanted, made: HashMap::new() }
    }

    pub fn batch(&mut self, stream: usize, rows: Range<usize>) -> Result<Batch> {
        if rows.start < self.wanted.start || rows.end > self.wanted.end {
            return self.make(stream, rows);
        }
        if !self.made.contains_key(&stream) {
            self.made.insert(stream, self.make(stream, self.wanted.clone())?);
        }
        Ok(self.made[&stream].slice(rows.start - self.wanted.start, rows.len()))
    }

    fn make(&self, stream: usize, rows: Range<usize>) -> Result<Batch> {
        let batches = self
            .alignment
            .values_in(self.recording, stream, rows)
            .collect::<Result<Vec<_>, _>>()?;
        match <[Batch; 1]>::try_from(batches) {
            Ok([only]) => Ok(only),
            Err(all) => Ok(Batch::concat(&self.alignment.aligned_stream(stream)?, &all)?),
        }
    }
}

/// A selection, ready to be read.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    pub selection: Selection,
    fields: Vec<Field>,
    /// The rows before the stream's first sample, and each element's value in them.
    initial: Option<(usize, Vec<Option<f64>>)>,
    pub on_gap: Option<OnGap>,
}

impl Input {
    pub fn new(scene: Scene<'_>, selection: Selection) -> Result<Self, Mistake> {
        let stream = &scene.catalog.streams[selection.stream];
        let filling = scene.recipe.fillings.get(&stream.name);
        let values =
            filling.map(|it| initial_values(it, &selection, &stream.fields)).transpose()?.flatten();
        let initial = values.map(|values| (rows_before(scene.alignment, selection.stream), values));
        // A controller stays at the last positions that it was sent.
        let are_targets = is_trajectory(stream)
            && selection.elements.iter().all(|it| it.path.ends_with("positions"));
        let on_gap = filling.and_then(|it| it.on_gap).or(are_targets.then_some(OnGap::Hold));
        Ok(Self { fields: stream.fields.clone(), initial, on_gap, selection })
    }

    pub fn width(&self) -> usize {
        self.selection.elements.len()
    }

    /// Whether it has a value before its stream's first sample.
    pub fn is_preset(&self) -> bool {
        self.initial.is_some() || self.on_gap == Some(OnGap::Zero)
    }

    pub fn read(&self, all: &mut Rows<'_>, rows: Range<usize>) -> Result<Numbers> {
        let mut numbers = self.read_with_initial(all, rows.clone())?;
        if self.on_gap.is_none() || !numbers.has_nan() {
            return Ok(numbers);
        }
        let Numbers { width, values, codes } = &mut numbers;
        if self.on_gap == Some(OnGap::Zero) {
            let lacking = values.iter_mut().zip(codes).filter(|it| it.0.is_nan());
            lacking.for_each(|(value, code)| (*value, *code) = (0.0, Reason::VALID));
        } else if self.on_gap == Some(OnGap::Hold) {
            let mut last = self.last_before(all, rows.start)?;
            for (at, (value, code)) in values.iter_mut().zip(codes).enumerate() {
                let last = &mut last[at % *width];
                if !value.is_nan() {
                    *last = *value;
                } else if !last.is_nan() {
                    (*value, *code) = (*last, HELD);
                }
            }
        }
        Ok(numbers)
    }

    fn read_with_initial(&self, all: &mut Rows<'_>, rows: Range<usize>) -> Result<Numbers> {
        let batch = all.batch(self.selection.stream, rows.clone())?;
        let mut numbers = self.selection.numbers(&self.fields, &batch)?;
        if let Some((end, initial)) = &self.initial {
            let count = end.saturating_sub(rows.start).min(rows.len()) * numbers.width;
            for (at, value) in initial.iter().cycle().take(count).enumerate() {
                if let Some(value) = value {
                    (numbers.values[at], numbers.codes[at]) = (*value, Reason::VALID);
                }
            }
        }
        Ok(numbers)
    }

    /// Each element's last value up to and including a row; NaN for one that has had none.
    fn last_before(&self, all: &mut Rows<'_>, row: usize) -> Result<Vec<f64>> {
        let (mut last, mut end, mut step) = (vec![f64::NAN; self.width()], row + 1, 16);
        let first = if self.initial.is_some() {
            0
        } else {
            rows_before(all.alignment, self.selection.stream)
        };
        while end > first && last.iter().any(|value| value.is_nan()) {
            let start = end.saturating_sub(step);
            for row in self.read_with_initial(all, start..end)?.values.chunks(last.len()).rev() {
                last.iter_mut()
                    .zip(row)
                    .filter(|it| it.0.is_nan())
                    .for_each(|(last, value)| *last = *value);
            }
            (end, step) = (start, (4 * step).min(all.alignment.batch_rows()));
        }
        Ok(last)
    }
}

/// The rows that come before a stream's first sample, and do not show it.
pub(crate) fn rows_before(alignment: &Alignment, stream: usize) -> usize {
    let first = alignment.first_time(stream).unwrap_or(i64::MAX);
    let earlier = alignment.row_times().partition_point(|&time| time < first);
    (0..earlier).position(|row| alignment.matched(stream, row).is_some()).unwrap_or(earlier)
}

fn initial_values(
    filling: &Filling,
    selection: &Selection,
    fields: &[Field],
) -> Result<Option<Vec<Option<f64>>>, Mistake> {
    let (chosen, all, place) =
        (&selection.elements, elements_of(fields), filling.place.and("initial"));
    let numbers = match &filling.initial {
        None => return Ok(None),
        Some(Initial::InOrder(numbers)) => numbers,
        Some(Initial::ByName(named)) => {
            let names = |it: &crate::Element| [it.full_name(), it.name.clone(), it.path.clone()];
            if let Some(name) =
                named.keys().find(|name| !all.iter().any(|it| names(it).contains(name)))
            {
                return Err(place.and(name).mistake(unknown(
                    "element",
                    name,
                    all.iter().map(|it| &it.name),
                )));
            }
            return Ok(Some(
                chosen
                    .iter()
                    .map(|it| names(it).iter().find_map(|name| named.get(name).copied()))
                    .collect(),
            ));
        }
    };
    // A list may be meant for the selection, for each field or for the whole stream.
    let count = numbers.len();
    let in_field = |it: &crate::Element| {
        (all.iter().filter(|other| other.is_beside(it)).count() == count).then_some(it.index)
    };
    let in_stream = |it: &crate::Element| {
        all.iter().position(|other| other == it).filter(|_| all.len() == count)
    };
    let readings: [Option<Vec<usize>>; 4] = [
        (count == 1).then(|| vec![0; chosen.len()]),
        (count == chosen.len()).then(|| (0..count).collect()),
        chosen.iter().map(in_field).collect(),
        chosen.iter().map(in_stream).collect(),
    ];
    let mut readings = readings
        .into_iter()
        .flatten()
        .map(|places| places.into_iter().map(|at| Some(numbers[at])).collect::<Vec<_>>());
    let remedy = format!("give them by name, as in initial = {{ {:?} = 0.0 }}", chosen[0].name);
    match readings.next() {
        Some(first) if readings.all(|other| other == first) => Ok(Some(first)),
        Some(_) => Err(place.mistake(format!(
            "its elements are selected in another order than the stream has them; {remedy}"
        ))),
        None => Err(place.mistake(format!(
            "it has {count} numbers for {} elements; give one for all, one for each, or {remedy}",
            chosen.len()
        ))),
    }
}
