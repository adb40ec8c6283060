//! Lines that are worth a closer look, each grown from one pair of pulses.

use super::pairing::{Pairing, approach, extent};
use crate::hint::Hint;
use crate::line::{Line, MOST_DRIFT, middle, stiffness};
use crate::numbers::{keep_top, most};

const ANCHORS: usize = 48;
/// How many of the pulses after an anchor vote on it.
const VOTERS: usize = 32;

/// Pairings at distinct lines. `a` is the side with fewer pulses.
pub(crate) fn candidates(a: &[f64], b: &[f64], tolerance: f64, hint: &Hint) -> Vec<Pairing> {
    let centred = middle(extent(b)) - middle(extent(a));
    let anchors = || {
        (0..a.len() - 2).step_by((a.len() - 2).div_ceil((1_000_000 / b.len()).clamp(12, ANCHORS)))
    };
    let mut seeds = Vec::new();
    for i in anchors() {
        let voted = (0..b.len()).map(|j| (i, j, votes(&a[i..], &b[j..], tolerance)));
        let mut best: Vec<_> = voted.filter(|seed| seed.2 >= 2).collect();
        // Among equals, those that leave the longest overlap.
        keep_top(&mut best, 8, |&(i, j, votes)| {
            votes as f64 + 1.0 / (2.0 + (b[j] - a[i] - centred).abs())
        });
        seeds.extend(best);
    }
    keep_top(&mut seeds, (1_000_000 / b.len()).clamp(24, 200), |seed| seed.2 as f64);

    let mut found: Vec<Pairing> = Vec::new();
    let add = |found: &mut Vec<Pairing>, i: usize, j: usize| {
        if found.iter().all(|known| {
            known
                .pairs
                .binary_search_by(|pair| pair.0.total_cmp(&a[i]))
                .ok()
                .is_none_or(|k| known.pairs[k].1 != b[j])
        }) {
            let new =
                Pairing::at(a, b, grow(a, b, i, j, tolerance), tolerance).refitted(a, b, tolerance);
            let same = |known: &&mut Pairing| {
                [new.overlap.0, new.overlap.1]
                    .iter()
                    .all(|&t| (known.line.lag(t) - new.line.lag(t)).abs() < 2.0 * tolerance)
            };
            match found.iter_mut().find(same) {
                Some(known) if known.pairs.len() < new.pairs.len() => *known = new,
                None if new.pairs.len() >= 3 => found.push(new),
                _ => {}
            }
        }
    };
    seeds.into_iter().for_each(|(i, j, _)| add(&mut found, i, j));
    // The rivals of a regular train are its neighbours, whatever the votes say.
    let best = most(&found, |pairing| pairing.pairs.len() as f64).map(|best| best.line);
    for line in best.into_iter().chain(hint.centre().map(|lag| Line::level(0.0, lag))) {
        let centre = middle(line.overlap(extent(a), extent(b)));
        let first = a.partition_point(|&t| t < centre).saturating_sub(1);
        for (i, &time) in a.iter().enumerate().skip(first).take(3) {
            let j = b.partition_point(|&t| t < line.to_b(time));
            (j.saturating_sub(2)..b.len().min(j + 3)).for_each(|j| add(&mut found, i, j));
        }
    }
    found
}

/// How many of the next pulses coincide if the first of each side do.
fn votes(a: &[f64], b: &[f64], tolerance: f64) -> usize {
    let (mut hits, mut j) = (0, 0);
    let (mut last_a, mut last_b) = (a[0], b[0]);
    for (tried, &time) in a[1..].iter().take(VOTERS).enumerate() {
        let expected = last_b + time - last_a;
        let nearest = approach(b, &mut j, expected);
        if (nearest - expected).abs() <= 1.5 * tolerance + MOST_DRIFT * (time - last_a) {
            (hits, last_a, last_b) = (hits + 1, time, nearest);
        } else if tried >= 2 * hits + 3 {
            break;
        }
    }
    hits
}

/// Follows the trains outwards from one pair, learning the drift on the way.
fn grow(a: &[f64], b: &[f64], i: usize, j: usize, tolerance: f64) -> Line {
    let mut line = Line::level(a[i], b[j] - a[i]);
    let (mut count, mut squares, mut products) = (1.0, stiffness(tolerance), 0.0);
    for forwards in [true, false] {
        let (mut at, mut misses) = (j, 0);
        for k in 1..if forwards { a.len() - i } else { i + 1 } {
            let time = a[if forwards { i + k } else { i - k }];
            let (lag, arm) = (approach(b, &mut at, line.to_b(time)) - time, time - line.at);
            if (lag - line.lag(time)).abs()
                <= tolerance * (1.0 + (1.0 / count + arm * arm / squares).sqrt())
            {
                count += 1.0;
                let rise = lag - line.offset;
                squares += arm * arm * (count - 1.0) / count;
                products += arm * rise * (count - 1.0) / count;
                line = Line {
                    at: line.at + arm / count,
                    offset: line.offset + rise / count,
                    drift: (products / squares).clamp(-2.0 * MOST_DRIFT, 2.0 * MOST_DRIFT),
                };
                misses = 0;
            } else if misses == 40 {
                break;
            } else {
                misses += 1;
            }
        }
    }
    line
}
