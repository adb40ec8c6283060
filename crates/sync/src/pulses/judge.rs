//! Which line, if any, two lists of edges settle on.

use super::leftovers::{Leftovers, MISCOUNTED};
use super::pairing::{Pairing, extent, within};
use super::seeds::candidates;
use crate::Refusal;
use crate::hint::{Hint, periodic};
use crate::line::middle;
use crate::numbers::{median, most, nanoseconds, quantile, steps};

/// The logarithm of the odds against chance that a match needs, beyond those of the search.
const ODDS: f64 = 9.0;
/// So many pairs would show a wrong bar in every other code.
const MANY_CODES: usize = 400;
/// Clocks that wander stray this far from a line, and a clock that is set goes further.
pub(crate) const WANDER: f64 = 5e-3;

/// The pairing and its tolerance. `rounding` is the most that sampling moves the edges apart.
pub(crate) fn pair(
    a: &[f64],
    b: &[f64],
    rounding: f64,
    hint: &Hint,
) -> Result<(Pairing, f64), Refusal> {
    let interval = median(steps(a)).min(median(steps(b)));
    let offsets = hint.breadth(extent(a), extent(b))? / interval;
    let needed = ODDS + (a.len() as f64 * offsets.clamp(1.0, b.len() as f64)).ln();
    // Nothing states the jitter of the stamps, so tolerances are tried from tight to loose, for as
    // long as the evidence grows.
    let tightest = (interval / 2000.0).max(1.15 * rounding).max(1e-7);
    let looser = |tolerance: &f64| Some(2.5 * tolerance).filter(|next| *next < interval / 4.0);
    let (mut best, mut best_evidence, mut best_share) = ((tightest, Vec::new()), 0.0, 0.0);
    for tolerance in std::iter::successors(Some(tightest), looser) {
        let (all, chance) = (candidates(a, b, tolerance, hint), chance(tolerance, interval));
        let weighed =
            all.iter().map(|pairing| (pairing.evidence(chance, tolerance), pairing.share()));
        let (evidence, share) = most(weighed, |pairing| pairing.0).unwrap_or_default();
        if evidence > best_evidence || (evidence > needed && share > best_share + 0.05 + chance) {
            (best, best_evidence, best_share) = ((tolerance, all), evidence, share);
        } else if best_evidence > needed && best_share > 0.5 {
            break;
        }
    }
    let (tolerance, all) = best;
    let pairing = judge(a, b, &all, tolerance, interval, needed, hint)?;
    Ok(tightened(a, b, pairing, tolerance, interval))
}

/// The chance that a pulse finds an unrelated one within the tolerance.
fn chance(tolerance: f64, interval: f64) -> f64 {
    (2.0 * tolerance / interval).min(0.9)
}

fn judge(
    a: &[f64],
    b: &[f64],
    all: &[Pairing],
    tolerance: f64,
    interval: f64,
    needed: f64,
    hint: &Hint,
) -> Result<Pairing, Refusal> {
    let chance = chance(tolerance, interval);
    let evidence = |pairing: &Pairing| pairing.evidence(chance, tolerance);
    let top = all.iter().map(evidence).fold(0.0, f64::max);
    // Codes that count upwards fit nearly as well a few codes away, perhaps over a longer overlap.
    let assured = |pairing: &&Pairing| {
        let (quality, variance) = pairing.quality(a);
        quality - 3.0 * variance.sqrt()
    };
    let best =
        most(all.iter().filter(|pairing| evidence(pairing) > needed.max(0.05 * top)), assured);
    let best = best.ok_or(Refusal::NothingInCommon)?;
    let strict_chance = chance.max(same_intervals(a, b, tolerance)).min(0.99);
    let convincing = |pairing: &Pairing| pairing.evidence(strict_chance, tolerance) > needed;

    let others = || all.iter().filter(|other| !std::ptr::eq(*other, best));
    let apart = |other: &Pairing| {
        let at = other.pairs[other.pairs.len() / 2].0;
        (other.line.lag(at) - best.line.lag(at)).abs()
    };
    let stepped = others().filter(|other| {
        evidence(other) > needed && takes_over(a, b, best, other, strict_chance, needed)
    });
    if let Some(spread) =
        stepped.map(apart).reduce(f64::max).filter(|spread| *spread > WANDER.max(2.0 * tolerance))
    {
        return Err(Refusal::WindowsDisagree { spread_ns: nanoseconds(spread) });
    }
    if best.share() < 0.5 {
        return Err(Refusal::NothingInCommon);
    }
    let (quality, variance) = best.quality(a);
    let ties = |other: &&Pairing| {
        let (other_quality, other_variance) = other.quality(a);
        evidence(other) > needed.min(0.6 * evidence(best))
            && 4 * other.pairs.len() >= best.pairs.len()
            && apart(other) > (4.0 * tolerance).min(0.5 * interval)
            && quality - other_quality < 2.0 * (variance + other_variance).sqrt()
    };
    let lag = |pairing: &&Pairing| pairing.line.lag(middle(pairing.overlap));
    let mut tied: Vec<&Pairing> = vec![best];
    for other in others().filter(ties) {
        if tied.iter().all(|known| (lag(known) - lag(&other)).abs() > 2.0 * tolerance) {
            tied.push(other);
        }
    }
    let leftovers = |pairing: &Pairing| Leftovers::of(pairing, a, b, tolerance);
    let near_misses =
        others().filter(|other| evidence(other) > needed && other.share() > 0.5 * best.share());
    let is_counter = near_misses.take(12).any(|other| leftovers(other).recurring() > 0.0);
    let tied = without_miscounts(tied, is_counter, leftovers);
    let chosen = match tied[..] {
        [alone] if !convincing(alone) => return Err(Refusal::NothingInCommon),
        [_, _, ..] if !hint.guides() => return Err(periodic(tied.iter().map(lag))),
        _ => hint.pick(tied, lag)?,
    };
    // Two runs of one counter agree in their low bits.
    match is_counter && leftovers(chosen).recurring() > MISCOUNTED {
        true => Err(Refusal::NothingInCommon),
        false => Ok(chosen.clone()),
    }
}

/// Takes from equal fits those that are a counter's codes paired with other codes.
fn without_miscounts<'a, 'b>(
    mut tied: Vec<&'a Pairing>,
    is_counter: bool,
    leftovers: impl Fn(&Pairing) -> Leftovers<'b>,
) -> Vec<&'a Pairing> {
    let Some(&longest) = most(&tied, |pairing| pairing.pairs.len() as f64) else { return tied };
    let (least, count) = (leftovers(longest), longest.pairs.len());
    if least.recurring() == 0.0 {
        tied.retain(|other| {
            let left = leftovers(other);
            // A bit that flips beside a set one moves no rising edge, but only until that one flips too.
            let is_brief = is_counter && count >= MANY_CODES && 2 * other.pairs.len() < count;
            !(is_brief || left.outnumber(&least) || left.recurring() > 0.0)
        });
    }
    tied
}

/// Whether another line pairs a stretch in which the best one, with pulses on both sides, fails.
fn takes_over(
    a: &[f64],
    b: &[f64],
    best: &Pairing,
    other: &Pairing,
    chance: f64,
    needed: f64,
) -> bool {
    let n = other.pairs.len();
    let unpaired: Vec<f64> =
        other.pairs.iter().map(|pair| pair.0).filter(|&t| best.paired((t, t)) == 0).collect();
    if 2 * unpaired.len() < n {
        return false;
    }
    let span = [0.2, 0.8].map(|share| quantile(unpaired.iter().copied(), share)).into();
    let (from, to) = span;
    let count =
        within(a, span).len().min(within(b, (best.line.to_b(from), best.line.to_b(to))).len());
    let (theirs, ours) = (other.paired(span) as f64, best.paired(span) as f64);
    let share = theirs / within(a, span).len().max(1) as f64;
    count as f64 > 0.5 * theirs
        && ours < 0.3 * theirs
        && share > 0.5
        && theirs * (share / chance).ln() > 0.6 * needed
}

/// The chance that an interval of A equals one of B. It is high for codes and regular trains.
fn same_intervals(a: &[f64], b: &[f64], tolerance: f64) -> f64 {
    let mut theirs: Vec<f64> = steps(b).collect();
    theirs.sort_by(f64::total_cmp);
    let equal: usize = steps(a)
        .map(|x| within(&theirs, (x - tolerance, x + tolerance)).len().saturating_sub(1))
        .sum();
    equal as f64 / ((a.len() - 1) * theirs.len()) as f64
}

/// Pairs again with the tolerance that the residuals call for, so that glitches stay unpaired.
fn tightened(
    a: &[f64],
    b: &[f64],
    mut pairing: Pairing,
    tolerance: f64,
    interval: f64,
) -> (Pairing, f64) {
    let mut tolerance = (2.0 * tolerance).min(interval / 3.0).max(tolerance);
    for _ in 0..4 {
        pairing = pairing.refitted(a, b, tolerance);
        let margin = if pairing.pairs.len() < 30 { 3.0 } else { 1.9 };
        tolerance = (margin * quantile(pairing.residuals().map(f64::abs), 0.85)).max(1e-7);
    }
    (Pairing::at(a, b, pairing.line, tolerance), tolerance)
}
