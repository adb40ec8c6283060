//! Tells a counter that is full from a clock that was reset, and from rows that are not in order of time.
//!
//! The evidence is a coincidence: the times reach from one end of a likely range to the other.

use super::Counter;
use crate::time::SECOND;

const HOUR: i64 = 3_600 * SECOND;
const DAY: i64 = 24 * HOUR;
const USUAL_BITS: [u32; 4] = [16, 24, 31, 32];
/// The nanoseconds that hardware counts, whatever unit its times are then written in.
const TICKS: [i64; 4] = [1, 1_000, 1_000_000, SECOND];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Usual,
    Rare,
    /// An hour, a day or a week, which is also a likely length for a recording.
    Round,
    Midnight,
}

/// The period in nanoseconds, and whether the rows keep their pace where it ends.
pub(super) fn find(counter: &Counter) -> Option<(i64, bool)> {
    let mut candidates = match counter.unit {
        Some(_) => of_numbers().filter(|&(period, _)| counter.fits(period)).collect(),
        // A dial of twelve hours, with no AM or PM, goes from 12:59 to 1:00.
        None if counter.least >= HOUR && counter.most < 13 * HOUR => vec![(12 * HOUR, Kind::Rare)],
        None => Vec::from_iter(counter.fits(DAY).then_some((DAY, Kind::Midnight))),
    };
    candidates.retain(|&(period, _)| counter.range() > period / 2);
    candidates.sort_by_key(|&(period, _)| period);
    candidates.into_iter().find_map(|(period, kind)| Some((period, judge(counter, period, kind)?)))
}

fn of_numbers() -> impl Iterator<Item = (i64, Kind)> {
    let binary = TICKS.into_iter().flat_map(|tick| {
        (8..=48).filter_map(move |bits| {
            let kind = if USUAL_BITS.contains(&bits) { Kind::Usual } else { Kind::Rare };
            Some((tick.checked_mul(1 << bits)?, kind))
        })
    });
    // RTP and MPEG count at 90 kHz, in 32 and 33 bits.
    let video = [32, 33].map(|bits| ((1_i64 << bits) * 100_000 / 9, Kind::Rare));
    binary.chain(video).chain([HOUR, DAY, 7 * DAY].map(|period| (period, Kind::Round)))
}

/// `None` if the counter does not have this period; else whether that is sure.
fn judge(counter: &Counter, period: i64, kind: Kind) -> Option<bool> {
    let falls = || counter.jumps.iter().map(|&(_, step)| step).filter(|&step| step < 0);
    let longest_pause = falls().filter(|&step| step < -period / 2).max()? + period;
    let turns = counter.shifts(period, period / 2).at(u64::MAX) / period;
    let usual_pause = counter.longest_step(period).saturating_mul(2);
    let keeps_pace = longest_pause <= usual_pause;

    // A table of one sensor, trial or neuron after another sweeps the whole range each time.
    let near = usual_pause.min(period / 20);
    let starts_low = counter.ends[0] - counter.least <= near;
    let is_sweeps = starts_low && counter.most - counter.ends[1] <= near;
    let is_in_order = falls().filter(|&step| step >= -period / 2).count() as u64 * 5 < counter.rows;

    let comes_within = |share: i64| period - counter.range() <= period / share;
    let is_likely = match kind {
        Kind::Midnight => true,
        Kind::Usual => {
            comes_within(50) || keeps_pace && comes_within(if turns < 3 { 16 } else { 4 })
        }
        Kind::Round if starts_low => false,
        Kind::Rare | Kind::Round => keeps_pace && comes_within(if turns < 3 { 500 } else { 16 }),
    };
    let is_sure = keeps_pace || longest_pause <= period / 1000;
    (turns > 0 && is_likely && is_in_order && !is_sweeps).then_some(is_sure)
}
