//! Finds sync pairs whose two readings are not of one instant.

use ca3_core::{Catalog, Clock, SyncPair};

use super::fit::CRYSTAL_PPM;
use super::noise::median;
use super::{ClockFit, FitMethod, Piece};
use crate::arith::{difference, seconds};
use crate::{Doubt, Plan};

/// The waits between so many pulses make a pattern that chance does not repeat.
const PATTERN_WAITS: usize = 8;
const LEAST_PATTERN_WAITS: usize = 4;
const MOST_PULSES_OFF: usize = 8;
/// Readings of one instant are not typically this far apart, even on a clock that shows whole seconds.
const UNRELATED_NS: f64 = 350e6;
/// The pairs that tie a video's sound to its frames come faster, and step at each dropped frame.
const LONGEST_FRAME_WAIT_NS: f64 = 200e6;
/// So few pairs cannot vouch for a rate that no crystal has.
const FEW_PAIRS: u64 = 4;

/// Pairs that take a pulse on one clock for another pulse on the other.
struct Slip {
    first_pair: usize,
    pulses: usize,
}

/// The doubts about the pairs of each linked clock.
pub(crate) fn doubts(catalog: &Catalog, plan: &Plan) -> Vec<Doubt> {
    let linked = plan.clocks.iter().filter(|fit| fit.against.is_some());
    linked.filter_map(|fit| doubt(catalog.clock(&fit.clock)?, fit)).collect()
}

fn doubt(clock: &Clock, fit: &ClockFit) -> Option<Doubt> {
    let name = &clock.name;
    let unpaired = |problem: String| {
        let message = format!(
            "the sync pairs of the clock {name:?} {problem}. Correct them, so that each holds both \
             clocks' readings of one instant"
        );
        Doubt::new("unrelated-pairs", message)
    };
    if let Some(problem) = fault(clock, fit) {
        return Some(Doubt { is_fault: true, ..unpaired(problem) });
    }
    let rejected: usize = fit.pieces.iter().map(|piece| piece.rejected.len()).sum();
    let suspicion = (slips(&clock.pairs).next().map(|slip| format!("{slip}, and were left out")))
        .or_else(|| skipped_pulse(clock, fit))
        .or_else(|| {
            (3 * rejected > clock.pairs.len())
                .then(|| format!("disagree: {rejected} were left out"))
        });
    suspicion.map(unpaired).or_else(|| {
        let problem = fit.pieces.iter().find_map(|piece| wild_rate(clock, piece))?;
        let message = format!(
            "the few sync pairs of the clock {name:?} {problem}. Add pairs near the start and the end"
        );
        Some(Doubt::new("doubtful-drift", message))
    })
}

/// Why the fit says nothing about the clock.
pub(super) fn fault(clock: &Clock, fit: &ClockFit) -> Option<String> {
    let is_used = |slip: &Slip| {
        let middle = (slip.first_pair + LEAST_PATTERN_WAITS / 2) as u64;
        fit.pieces.iter().all(|piece| piece.rejected.binary_search(&middle).is_err())
    };
    if let Some(slip) = slips(&clock.pairs).find(is_used) {
        return Some(slip.to_string());
    }
    let misses =
        fit.pieces.iter().flat_map(|piece| pairs_of(clock, piece).map(|it| piece.miss(it)));
    let miss = median(misses);
    let limit = UNRELATED_NS.max(wait(clock) / 10.0).max(2.0 * fit.asymmetry_ns as f64);
    (miss > limit).then(|| format!("lie {} from any line", seconds(miss as i128)))
}

fn pairs_of<'a>(clock: &'a Clock, piece: &Piece) -> impl Iterator<Item = &'a SyncPair> {
    let pairs = clock.pairs.get(piece.pairs.start as usize..piece.pairs.end as usize);
    pairs.into_iter().flatten().filter(|pair| pair.segment == piece.segment)
}

/// The usual time from one pair to the next.
fn wait(clock: &Clock) -> f64 {
    median(
        clock
            .pairs
            .windows(2)
            .map(|both| difference(both[1].time_ns, both[0].time_ns).abs() as f64),
    )
}

/// The stretches in which the waits on one clock repeat those on the other, some pulses later.
fn slips(pairs: &[SyncPair]) -> impl Iterator<Item = Slip> {
    let waits = |side: fn(&SyncPair) -> i64| -> Vec<f64> {
        pairs.windows(2).map(|both| difference(side(&both[1]), side(&both[0])) as f64).collect()
    };
    let (own, other) = (waits(|pair| pair.time_ns), waits(|pair| pair.other_ns));
    (0..own.len()).step_by(PATTERN_WAITS).filter_map(move |first_pair| {
        let (own, other) = (&own[first_pair..], &other[first_pair..]);
        let apart = own.iter().zip(other).take(PATTERN_WAITS).map(|(a, b)| (a - b).abs());
        let apart = Some(median(apart)).filter(|&apart| apart > 2e6)?;
        // Only a short list has to make do with a short pattern.
        let least = if first_pair == 0 { LEAST_PATTERN_WAITS } else { PATTERN_WAITS };
        let repeats = |one: &[f64], other: &[f64], pulses: usize| {
            let both = one.iter().zip(other.iter().skip(pulses)).take(PATTERN_WAITS);
            let miss = both.clone().map(|(a, b)| (a - b).abs()).fold(1e5, f64::max);
            let mut pattern: Vec<_> = both.map(|(&wait, _)| wait).collect();
            pattern.sort_by(f64::total_cmp);
            let different = 1 + pattern.windows(2).filter(|it| it[1] - it[0] > 4.0 * miss).count();
            let margin = if pattern.len() < PATTERN_WAITS { 50.0 } else { 5.0 };
            pattern.len() >= least && different >= LEAST_PATTERN_WAITS && apart > margin * miss
        };
        let pulses = (1..=MOST_PULSES_OFF)
            .find(|&pulses| repeats(own, other, pulses) || repeats(other, own, pulses))?;
        Some(Slip { first_pair, pulses })
    })
}

impl std::fmt::Display for Slip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { first_pair, pulses } = self;
        let unit = if *pulses == 1 { "pulse" } else { "pulses" };
        write!(
            f,
            "are off by {pulses} {unit} from about pair {first_pair} on, as when one side missed some"
        )
    }
}

/// In an even train, a pulse that one side missed looks like a step of the clock.
fn skipped_pulse(clock: &Clock, fit: &ClockFit) -> Option<String> {
    let wait = Some(wait(clock)).filter(|&wait| wait > LONGEST_FRAME_WAIT_NS)?;
    let (after, _) = fit.steps().find(|(_, jump)| (jump.abs() as f64 / wait - 1.0).abs() < 0.01)?;
    let pair = after.pairs.start;
    Some(format!(
        "step by just the time between two of them at pair {pair}, as when one side missed a pulse"
    ))
}

fn wild_rate(clock: &Clock, piece: &Piece) -> Option<String> {
    let shows_error = piece.knots.iter().all(|knot| knot.sigma_ns.is_some());
    if piece.pairs.end - piece.pairs.start > FEW_PAIRS && shows_error {
        return None;
    }
    let (first, last) = (pairs_of(clock, piece).next()?, pairs_of(clock, piece).last()?);
    let elapsed = difference(last.other_ns, first.other_ns);
    let gain = difference(last.time_ns, first.time_ns) - elapsed;
    let ppm = Some(gain as f64 / elapsed as f64 * 1e6)
        .filter(|ppm| elapsed > 0 && ppm.abs() > 10.0 * CRYSTAL_PPM && gain.abs() > 1_000_000)?;
    Some(match piece.method {
        FitMethod::HuberLine => format!("make it drift by {ppm:.0} ppm, which no crystal does"),
        _ => format!(
            "would make it drift by {ppm:.0} ppm, so their difference of {} was taken for an error of reading",
            seconds(gain.abs())
        ),
    })
}
