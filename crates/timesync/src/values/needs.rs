//! Works out which samples a batch of rows is made from.

use std::ops::Range;

use crate::alignment::Aligned;
use crate::arith::difference;
use crate::rows::Rows;
use crate::{Error, Policy, Result};

/// The samples that a batch of rows is made from.
#[derive(Default)]
pub(super) struct Needs {
    /// Per row, the sample that it shows.
    pub(super) shown: Vec<Option<u64>>,
    /// Under `linear`, per row, the sample on the row's other side; under `window`, per slot.
    pub(super) further: Vec<Option<u64>>,
    /// Under `linear`, per row, how far it lies from the one sample toward the other.
    pub(super) fractions: Vec<f64>,
    /// Under `mean`, runs of samples with the row, counted in the batch, that averages them.
    pub(super) averaged: Vec<(Range<u64>, usize)>,
}

impl Needs {
    pub(super) fn new(aligned: &Aligned, all_rows: &Rows, rows: Range<usize>) -> Result<Self> {
        let track = &aligned.track;
        let mut needs = Self::default();
        let mut cursor = 0;
        for (index, row) in rows.enumerate() {
            let position = aligned.matches.position(row);
            needs.shown.push(position.map(|position| track.sample_at(position)));
            let mut window = || {
                let window = all_rows.positions_in_window(row, track.times(), cursor);
                cursor = window.start;
                if position.is_some() { window } else { 0..0 }
            };
            match aligned.plan.policy {
                Some(Policy::Linear) => {
                    let partner = position
                        .and_then(|position| partner(aligned, position, all_rows.times[row]));
                    needs.further.push(partner.map(|(position, _)| track.sample_at(position)));
                    needs.fractions.push(partner.map_or(0.0, |(_, fraction)| fraction));
                }
                Some(Policy::Mean) => {
                    window().for_each(|position| needs.average(track.sample_at(position), index))
                }
                Some(Policy::Window) => {
                    let (window, slots) = (window(), aligned.plan.window.unwrap_or(1) as usize);
                    if window.len() > slots {
                        return Err(Error::BadPlan(format!(
                            "row {row} overflows the window of {:?}",
                            track.name()
                        )));
                    }
                    needs.further.extend(window.map(|position| Some(track.sample_at(position))));
                    needs.further.resize((index + 1) * slots, None);
                }
                _ => {}
            }
        }
        needs.averaged.sort_by_key(|(samples, _)| samples.start);
        Ok(needs)
    }

    fn average(&mut self, sample: u64, row: usize) {
        match self.averaged.last_mut() {
            Some((samples, owner)) if *owner == row && samples.end == sample => samples.end += 1,
            _ => self.averaged.push((sample..sample + 1, row)),
        }
    }
}

/// The position on the other side of `time` from `nearest`, and how far `time` lies toward it.
/// `None` for an exact hit, at the stream's ends, and across a gap.
fn partner(aligned: &Aligned, nearest: usize, time: i64) -> Option<(usize, f64)> {
    let times = aligned.track.times();
    let elapsed = difference(time, times.get(nearest));
    let other = match elapsed.signum() {
        1 => Some(times.first_after(nearest, time)).filter(|&other| other < times.len())?,
        -1 => nearest.checked_sub(1)?,
        _ => return None,
    };
    let step = difference(times.get(other), times.get(nearest));
    let unbroken =
        aligned.plan.tolerance_ns.is_none_or(|tolerance| step.abs() <= 2 * i128::from(tolerance));
    unbroken.then(|| (other, elapsed as f64 / step as f64))
}
