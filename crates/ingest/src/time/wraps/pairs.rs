//! The sync pairs of a clock whose counter starts again. The other clock tells how often it did between two.

use ca3_core::SyncPair;
use ca3_format::Notes;

use super::{Counter, leader, turns_to_meet};
use crate::time::{SECOND, Shifts};

/// No crystal gains one part in so many.
const WILD_DRIFT: i128 = 500;

/// The pairs on the count that `shifts` give to the `counters` of their clock.
///
/// `None` if they are better taken for resets: they contradict that count, or fit each turn by themselves.
pub fn count_on(
    pairs: &[SyncPair],
    counters: &[&Counter],
    shifts: &[Shifts],
    notes: &mut Notes,
) -> Option<Vec<SyncPair>> {
    let (at, first) = (leader(counters, shifts)?, pairs.first()?);
    let (counter, shifts) = (counters[at], &shifts[at]);
    let period = shifts.period?;
    let segments = || pairs.chunk_by(|a, b| a.segment == b.segment);
    let turns = (shifts.at(u64::MAX) - shifts.at(0)) / period;
    if segments().count() as i64 > turns && segments().all(|segment| segment.len() > 1) {
        return None;
    }
    let counted = |pair: &SyncPair| {
        let period = i128::from(period);
        let passed = i128::from(pair.other_ns) - i128::from(first.other_ns);
        let behind = passed - (i128::from(pair.time_ns) - i128::from(first.time_ns));
        let shift = (behind + period / 2).div_euclid(period) * period;
        let slack = (i128::from(SECOND) + passed.abs() / WILD_DRIFT).min(period / 4);
        let mut pair = *pair;
        (pair.time_ns, pair.segment) = ((i128::from(pair.time_ns) + shift).try_into().ok()?, 0);
        ((behind - shift).abs() <= slack).then_some(pair)
    };
    let mut pairs = pairs.iter().map(counted).collect::<Option<Vec<_>>>()?;
    let span = [pairs.first()?.time_ns, pairs.last()?.time_ns];
    let base = turns_to_meet("its sync file", span, counter, shifts, notes).saturating_mul(period);
    pairs.iter_mut().for_each(|pair| pair.time_ns = pair.time_ns.saturating_add(base));
    Some(pairs)
}
