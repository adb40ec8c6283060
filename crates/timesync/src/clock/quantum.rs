//! Recognises pairs that were read in coarse steps, such as a light's blinks in the frames of a video.
//!
//! Their offsets make a staircase or a sawtooth around one line, and the clock itself never steps.

use std::ops::RangeInclusive;

use ca3_core::{Clock, SyncPair};

use super::noise::median;
use super::{FitMethod, Knot, Piece};
use crate::arith::{difference, gcd, saturate};
use crate::source::Source;

/// The steps of readings that matter: from a fast camera's to a clock that shows whole seconds.
const QUANTA_NS: RangeInclusive<f64> = 2e6..=1.1e9;
/// One step alone is taken for a frame only at a camera's rate.
const LONGEST_FRAME_NS: f64 = 70e6;
pub(super) const LEAST_PAIRS: usize = 12;
const MOST_CANDIDATES: usize = 2000;
/// The rates that a crystal may have.
const CRYSTAL_RATE: f64 = 100e-6;

/// One piece for all the pairs of a segment, and the step in which they were read.
///
/// `pieces` is their fit with steps and bends, and `straight` that with neither.
pub(super) fn one_line(
    clock: &Clock,
    indices: &[usize],
    (pieces, straight): (&[Piece], Piece),
    sources: &[&Source],
) -> Option<(Piece, f64)> {
    let pairs: Vec<_> = indices.iter().map(|&index| &clock.pairs[index]).collect();
    let stairs = pieces.windows(2).map(|both| Stair::new(clock, &both[0], &both[1]));
    let stairs = stairs.collect::<Option<Vec<_>>>()?;
    let height = median(stairs.iter().map(|stair| stair.jump.abs()));
    let even = |quantum: &f64| stairs.iter().all(|it| (it.jump.abs() / quantum - 1.0).abs() < 0.1);

    let (candidates, quantum) = match grid(&pairs, height).filter(even) {
        Some(quantum) => (through_stairs(&pairs, pieces, &stairs, quantum, &straight), quantum),
        None => (vec![straight.clone()], grid(&pairs, scatter(&pairs, pieces, &straight)?)?),
    };
    let mut line = candidates.into_iter().find(|line| {
        let outside = misses(line, &pairs).filter(|&miss| miss > 0.6 * quantum).count();
        super::rises(&line.knots) && 10 * outside <= pairs.len()
    })?;
    let tried = &stairs[..stairs.len().min(5)];
    if 2 * tried.iter().filter(|stair| stair.shows_in(clock, sources)).count() > tried.len() {
        return None;
    }
    let outliers = indices.iter().zip(misses(&line, &pairs)).filter(|(_, miss)| *miss > quantum);
    line.rejected = outliers.map(|(&index, _)| index as u64).collect();
    Some((line, quantum))
}

/// The width of the pairs' scatter around the straight line, unless bends explain it.
fn scatter(pairs: &[&SyncPair], pieces: &[Piece], straight: &Piece) -> Option<f64> {
    let miss = median(misses(straight, pairs));
    let bends = matches!(pieces, [bent] if 4.0 * median(misses(bent, pairs)) < miss);
    // Errors that are even over a step have a quarter of it as their median size.
    (!bends).then_some(4.0 * miss)
}

fn misses(piece: &Piece, pairs: &[&SyncPair]) -> impl Iterator<Item = f64> {
    pairs.iter().map(|pair| piece.miss(pair))
}

/// The step near `guess` of which the waits between the readings of one clock are all multiples.
fn grid(pairs: &[&SyncPair], guess: f64) -> Option<f64> {
    if !(QUANTA_NS.start() / 1.6..QUANTA_NS.end() * 1.6).contains(&guess) {
        return None;
    }
    let sides: [fn(&SyncPair) -> i64; 2] = [|pair| pair.time_ns, |pair| pair.other_ns];
    let grids = sides.into_iter().filter_map(|side| {
        let waits = pairs.windows(2).map(|both| difference(side(both[1]), side(both[0])).abs());
        let mut waits: Vec<_> = waits.map(|wait| wait as f64).collect();
        waits.sort_by(f64::total_cmp);
        // The very shortest may be an outlier's.
        let short = *waits[waits.len() / 20..].iter().find(|&&wait| wait > guess / 1.6)?;
        let counts = (short / guess / 1.6).ceil() as u64..=(short / guess * 1.6) as u64;
        let fits =
            counts.take(MOST_CANDIDATES).filter_map(|count| fit(&waits, short, count as f64));
        fits.min_by(|one, other| one.0.total_cmp(&other.0))
    });
    let (_, quantum) = grids.min_by(|one, other| one.0.total_cmp(&other.0))?;
    QUANTA_NS.contains(&quantum).then_some(quantum)
}

/// How badly sorted waits fit a grid of about `count` steps in `length`, and its exact step.
fn fit(waits: &[f64], mut length: f64, mut count: f64) -> Option<(f64, f64)> {
    let (mut off_grid, mut error, mut common, mut least) = (0, 0.0, 0, f64::MAX);
    for &wait in waits {
        let exact = wait * count / length;
        let (steps, miss) = (exact.round(), (exact - exact.round()).abs());
        error += miss;
        if miss < 0.125 {
            (length, count, least) = (length + wait, count + steps, least.min(steps));
            common = gcd(common, (steps - least) as u128);
        } else {
            off_grid += 1;
        }
        if 10 * off_grid > waits.len() {
            return None;
        }
    }
    // A schedule on which the pairs were taken is no limit to their readings.
    let is_schedule = common != 1 || (waits[waits.len() / 2] * count / length).round() == 1.0;
    (!is_schedule).then_some((error, length / count))
}

/// Where the offsets go from one level to the next. The true line passes halfway up.
struct Stair {
    before: SyncPair,
    after: SyncPair,
    time_ns: i64,
    other_ns: i64,
    jump: f64,
}

impl Stair {
    fn new(clock: &Clock, lower: &Piece, upper: &Piece) -> Option<Self> {
        let before = *clock.pairs.get(lower.pairs.end.checked_sub(1)? as usize)?;
        let after = *clock.pairs.get(upper.pairs.start as usize)?;
        let time_ns = before.time_ns.midpoint(after.time_ns);
        let (from, to) = (lower.map(time_ns)?, upper.map(time_ns)?);
        let jump = difference(to, from) as f64;
        Some(Self { before, after, time_ns, other_ns: from.midpoint(to), jump })
    }

    /// Whether the samples on either clock jump there as well, so that the step is real.
    fn shows_in(&self, clock: &Clock, sources: &[&Source]) -> bool {
        let (size, margin) = (self.jump.abs(), self.jump.abs() as i64);
        sources.iter().filter(|source| source.knows_segments()).any(|source| {
            let (from, to) = match &source.stream.clock {
                own if *own == clock.name => (self.before.time_ns, self.after.time_ns),
                own if Some(own) == clock.against.as_ref() => {
                    (self.before.other_ns, self.after.other_ns)
                }
                _ => return false,
            };
            let near = from.min(to).saturating_sub(margin)..=from.max(to).saturating_add(margin);
            let time = |item| source.own_time(source.sample_of(item)).unwrap_or(0);
            let step = |item: usize| difference(time(item), time(item - 1)) as f64;
            let mut items = 2..source.item_count().saturating_sub(1);
            items.any(|item| {
                (near.contains(&time(item)) || near.contains(&time(item - 1)))
                    && (step(item - 1) - step(item + 1)).abs() < size / 4.0
                    && ((step(item) - step(item - 1)).abs() - size).abs() < size / 4.0
            })
        })
    }
}

/// The lines that the stairs allow, the simplest first.
fn through_stairs(
    pairs: &[&SyncPair],
    pieces: &[Piece],
    stairs: &[Stair],
    quantum: f64,
    straight: &Piece,
) -> Vec<Piece> {
    let (start, end) = (pairs[0].time_ns, pairs[pairs.len() - 1].time_ns);
    let times: Vec<_> =
        [start].into_iter().chain(stairs.iter().map(|stair| stair.time_ns)).chain([end]).collect();
    let longest =
        times.windows(2).map(|both| difference(both[1], both[0])).max().unwrap_or(0) as f64;
    let knot = |time_ns, other_ns, sigma: f64| Knot {
        time_ns,
        other_ns,
        sigma_ns: Some((sigma / 12f64.sqrt()) as i64),
        correlation_ppm: 0,
    };
    // Jitter makes the offsets go to and fro for a while at each stair.
    let is_same =
        |one: &Stair, next: &Stair| (difference(next.time_ns, one.time_ns) as f64) < longest / 4.0;
    let between_pairs = quantum * stairs.len() as f64 / pairs.len() as f64;
    let knots: Vec<_> = (stairs.chunk_by(is_same).map(|flight| &flight[flight.len() / 2]))
        .map(|stair| knot(stair.time_ns, stair.other_ns, between_pairs))
        .collect();
    let line = |knots| Piece { knots, method: FitMethod::HuberLine, ..straight.clone() };
    let (first, last) = (knots[0], knots[knots.len() - 1]);
    if knots.len() > 1 {
        return vec![line(vec![first, last]), line(knots)];
    }

    // One stair: the rate is that of the levels, plus less than would have made a second.
    let widest = pieces.iter().max_by_key(|piece| piece.pairs.end - piece.pairs.start);
    let level = widest.and_then(Piece::drift_ppm).unwrap_or(0.0) * -1e-6;
    let most = level + stairs.iter().map(|stair| stair.jump).sum::<f64>() / longest;
    let (low, high) = (level.min(most).max(-CRYSTAL_RATE), level.max(most).min(CRYSTAL_RATE));
    // Levels that drift as a crystal does are the clock's own, and so is their step.
    let is_crystal = level.abs() * longest > quantum / 50.0 && level.abs() < 2.0 * CRYSTAL_RATE;
    if is_crystal || low > high || quantum > LONGEST_FRAME_NS {
        return Vec::new();
    }
    let at = |time: i64| {
        let elapsed = difference(time, first.time_ns);
        let gain = elapsed as f64 * low.midpoint(high);
        let other = i128::from(first.other_ns) + elapsed + gain as i128;
        knot(time, saturate(other), elapsed.abs() as f64 * (high - low))
    };
    let opposed = Knot { correlation_ppm: -super::CORRELATION_UNIT, ..at(start) };
    vec![line(vec![opposed, at(end)])]
}
