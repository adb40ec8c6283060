//! What a pairing leaves unpaired. A device misses pulses at random, but barcodes that count upwards,
//! paired some codes away from the truth, lack the same bar in code after code.

use super::pairing::{Pairing, surprise, within};
use crate::numbers::most;

/// The logarithm of the odds against chance at which leftovers tell a line from its rival.
const TELLING: f64 = 6.0;
/// If a greater share of them recurs, the codes differ. A camera may miss a short bar less often.
pub(crate) const MISCOUNTED: f64 = 0.5;
/// The next leftovers among which a repeat is sought.
const FOLLOWERS: usize = 8;

pub(crate) struct Leftovers<'a> {
    /// Each side's pulses in the overlap, and those of them that are left over.
    sides: [(&'a [f64], Vec<f64>); 2],
    tolerance: f64,
}

impl<'a> Leftovers<'a> {
    pub fn of(pairing: &Pairing, a: &'a [f64], b: &'a [f64], tolerance: f64) -> Self {
        let (from, to) = pairing.overlap;
        let (ours, theirs): (Vec<f64>, Vec<f64>) = pairing.pairs.iter().copied().unzip();
        let sides = [
            (within(a, (from, to)), ours),
            (within(b, (pairing.line.to_b(from), pairing.line.to_b(to))), theirs),
        ];
        Self { sides: sides.map(|(all, paired)| (all, unpaired(all, &paired))), tolerance }
    }

    fn counts(&self) -> (f64, f64) {
        let sum =
            |(left, all), side: &(&[f64], Vec<f64>)| (left + side.1.len(), all + side.0.len());
        let (left, all) = self.sides.iter().fold((0, 0), sum);
        (left as f64, all as f64)
    }

    /// Whether they are clearly a greater share of their pulses than the other's are.
    pub fn outnumber(&self, other: &Self) -> bool {
        let ((ours, our_pulses), (theirs, their_pulses)) = (self.counts(), other.counts());
        surprise(ours, ours + theirs, our_pulses / (our_pulses + their_pulses)) > TELLING
    }

    /// On the side where that is clearest, the share that comes again after one and the same interval.
    /// Zero if chance could give as much.
    pub fn recurring(&self) -> f64 {
        let share = |(all, left): &(&[f64], Vec<f64>)| recurring(all, left, 2.0 * self.tolerance);
        self.sides.iter().filter_map(share).fold(0.0, f64::max)
    }
}

/// Those next to a paired one. A stretch in which the other side saw nothing says nothing of the line.
fn unpaired(all: &[f64], paired: &[f64]) -> Vec<f64> {
    let is_paired: Vec<bool> = all.iter().map(|&t| !within(paired, (t, t)).is_empty()).collect();
    let around = |i: usize| &is_paired[i.saturating_sub(2)..all.len().min(i + 3)];
    (0..all.len()).filter(|&i| !is_paired[i] && around(i).contains(&true)).map(|i| all[i]).collect()
}

fn recurring(all: &[f64], left: &[f64], tolerance: f64) -> Option<f64> {
    let later =
        |(i, &time): (usize, &f64)| left[i + 1..].iter().take(FOLLOWERS).map(move |t| t - time);
    let mut intervals: Vec<f64> = left.iter().enumerate().flat_map(later).collect();
    intervals.sort_by(f64::total_cmp);
    let near = |times: &[f64], time: f64| within(times, (time - tolerance, time + tolerance)).len();
    let commonest = *most(&intervals, |&&interval| near(&intervals, interval) as f64)?;
    let followed_in = |times: &[f64]| {
        left.iter().filter(|&&time| near(times, time + commonest) > 0).count() as f64
    };
    let (again, could) = (followed_in(left), followed_in(all));
    // The commonest of many intervals has had many chances.
    let needed = TELLING + (intervals.len() as f64).ln();
    (surprise(again, could, left.len() as f64 / all.len() as f64) > needed).then(|| again / could)
}
