//! Interpolation and means. Both start from the nearest sample, which stays where they cannot apply.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::Float64Array;
use ca3_core::{Batch, Field, Reason, Role, Stream, arrays};

use super::fields::Treatment;
use super::pool::Column;
use super::quaternion;
use crate::Result;
use crate::plan::StreamPlan;

/// How a field's flat elements divide into *parts*: quaternions, or else single numbers.
#[derive(Clone, Copy)]
struct Layout {
    elements: usize,
    part_len: usize,
    elements_per_code: usize,
}

impl Layout {
    fn of(field: &Field) -> Self {
        let elements = field.ty.element_count();
        let part_len = if field.role.is_some_and(Role::is_quaternion) { 4 } else { 1 };
        Self { elements, part_len, elements_per_code: elements / field.validity_width().max(1) }
    }

    /// The validity codes of the part that starts at flat element `start`.
    fn codes(self, start: usize) -> Range<usize> {
        start / self.elements_per_code..(start + self.part_len - 1) / self.elements_per_code + 1
    }
}

fn any_absent(codes: &[u8]) -> bool {
    codes.iter().any(|&code| Reason::is_absent(code))
}

/// A blend is as suspect as the first of its sources that is.
fn inherit(codes: &mut [u8], sources: &[u8]) {
    for (code, &source) in codes.iter_mut().zip(sources).filter(|(code, _)| **code == Reason::VALID)
    {
        *code = source;
    }
}

pub(super) fn column(field: &Field, mut numbers: Vec<f64>, codes: Vec<u8>) -> Result<Column> {
    // Processors differ in which NaN their arithmetic gives.
    for number in numbers.iter_mut().filter(|number| number.is_nan()) {
        *number = f64::from_bits(0x7ff8_0000_0000_0000);
    }
    Ok(Column {
        values: arrays::reshape(Arc::new(Float64Array::from(numbers)), &field.ty.shape())?,
        codes,
    })
}

/// Moves each row of `near` its fraction of the way to `far`.
pub(super) fn interpolate(
    field: &Field,
    near: Column,
    far: &Column,
    fractions: &[f64],
) -> Result<Column> {
    let layout = Layout::of(field);
    let (mut numbers, mut codes) = (arrays::numbers(&near.values)?, near.codes);
    let targets = arrays::numbers(&far.values)?;
    for (part, (from, to)) in
        numbers.chunks_mut(layout.part_len).zip(targets.chunks(layout.part_len)).enumerate()
    {
        let start = part * layout.part_len;
        let (at, element, fraction) =
            (layout.codes(start), start % layout.elements, fractions[start / layout.elements]);
        if any_absent(&codes[at.clone()]) || any_absent(&far.codes[at.clone()]) {
            continue;
        }
        if layout.part_len == 4 {
            let ends =
                quaternion::load(field, element, from).zip(quaternion::load(field, element, to));
            let Some(between) = ends.and_then(|(from, to)| quaternion::slerp(from, to, fraction))
            else {
                continue;
            };
            quaternion::store(field, element, between, from);
        } else if from[0] != to[0] {
            from[0] += (to[0] - from[0]) * fraction;
        }
        inherit(&mut codes[at.clone()], &far.codes[at]);
    }
    column(field, numbers, codes)
}

/// The running sums of one field over a batch of rows.
struct Sums<'a> {
    field: &'a Field,
    layout: Layout,
    totals: Vec<f64>,
    /// Per part, how many samples are in its total.
    counts: Vec<u64>,
    codes: Vec<u8>,
}

impl Sums<'_> {
    /// Adds whole samples to a row. `codes` is empty for a field without a validity channel.
    fn add(&mut self, row: usize, numbers: &[f64], codes: &[u8]) {
        let Layout { elements, part_len, elements_per_code } = self.layout;
        let totals = &mut self.totals[row * elements..][..elements];
        let counts = &mut self.counts[row * elements / part_len..][..elements / part_len];
        if part_len == 1 && codes.iter().all(|&code| code == Reason::VALID) {
            for sample in numbers.chunks(elements) {
                totals.iter_mut().zip(sample).for_each(|(total, number)| *total += number);
            }
            counts.iter_mut().for_each(|count| *count += (numbers.len() / elements) as u64);
            return;
        }
        let row_codes = &mut self.codes[row * elements / elements_per_code..];
        for (part, numbers) in numbers.chunks(part_len).enumerate() {
            let element = part * part_len % elements;
            let codes = codes.get(self.layout.codes(part * part_len)).unwrap_or_default();
            let total = &mut totals[element..][..part_len];
            if any_absent(codes) {
                continue;
            }
            if part_len == 4 {
                let Some(rotation) = quaternion::load(self.field, element, numbers) else {
                    continue;
                };
                let rotation = quaternion::toward(total, rotation);
                total.iter_mut().zip(rotation).for_each(|(total, component)| *total += component);
            } else {
                total[0] += numbers[0];
            }
            counts[element / part_len] += 1;
            inherit(&mut row_codes[self.layout.codes(element)], codes);
        }
    }
}

/// Averages runs of samples from batches that come in sample order, holding none of them.
pub(super) struct Means<'a> {
    /// One for each field that is averaged.
    sums: Vec<Option<Sums<'a>>>,
    /// The runs still to add, each with its row, last first.
    pending: Vec<(Range<u64>, usize)>,
}

impl<'a> Means<'a> {
    pub(super) fn new(
        stream: &'a Stream,
        plan: &StreamPlan,
        rows: usize,
        mut runs: Vec<(Range<u64>, usize)>,
    ) -> Self {
        let sums = stream.fields.iter().map(|field| {
            (Treatment::of(field, plan) == Treatment::Average).then(|| {
                let layout = Layout::of(field);
                let elements = rows * layout.elements;
                let (counts, codes) =
                    (elements / layout.part_len, elements / layout.elements_per_code);
                Sums {
                    field,
                    layout,
                    totals: vec![0.0; elements],
                    counts: vec![0; counts],
                    codes: vec![0; codes],
                }
            })
        });
        runs.reverse();
        Self { sums: sums.collect(), pending: runs }
    }

    pub(super) fn next_wanted(&self) -> Option<u64> {
        self.pending.last().map(|(samples, _)| samples.start)
    }

    pub(super) fn collect(&mut self, first: u64, batch: &Batch) -> Result<()> {
        let end = first + batch.len() as u64;
        while let Some((samples, row)) = self.pending.pop_if(|(samples, _)| samples.start < end) {
            let here = batch.slice(
                (samples.start - first) as usize,
                (samples.end.min(end) - samples.start) as usize,
            );
            for (field, (sums, values)) in self.sums.iter_mut().zip(&here.values).enumerate() {
                if let Some(sums) = sums {
                    sums.add(row, &arrays::numbers(values)?, here.codes(field));
                }
            }
            if samples.end > end {
                self.pending.push((end..samples.end, row));
            }
        }
        Ok(())
    }

    /// The means of a field, over `nearest`, which stays where a row had nothing to average.
    pub(super) fn finish(&self, field: usize, nearest: Column) -> Result<Column> {
        let Some(sums) = &self.sums[field] else { return Ok(nearest) };
        let layout = sums.layout;
        let (mut numbers, mut codes) = (arrays::numbers(&nearest.values)?, nearest.codes);
        let parts = numbers
            .chunks_mut(layout.part_len)
            .zip(sums.totals.chunks(layout.part_len))
            .zip(&sums.counts);
        for (part, ((mean, total), &count)) in
            parts.enumerate().filter(|(_, (_, count))| **count > 0)
        {
            let start = part * layout.part_len;
            if let Ok(total) = total.try_into() {
                let Some(rotation) = quaternion::normalised(total) else { continue };
                quaternion::store(sums.field, start % layout.elements, rotation, mean);
            } else {
                mean[0] = total[0] / count as f64;
            }
            codes[layout.codes(start)].copy_from_slice(&sums.codes[layout.codes(start)]);
        }
        column(sums.field, numbers, codes)
    }
}
