//! Matching trains of pulses by their intervals.

mod judge;
mod leftovers;
mod pairing;
mod seeds;

use leftovers::{Leftovers, MISCOUNTED};
use pairing::{Pairing, extent, within};

use crate::edges::Train;
use crate::hint::{Hint, plainer};
use crate::line::{Fit, Line, Reading, grouped};
use crate::numbers::{mean, median};
use crate::outcome::Outcome;
use crate::{Refusal, Side};

const FEWEST_PULSES: usize = 3;

/// The edges of A and of B that may be the same.
type Edges<'a> = [&'a [f64]; 2];

pub(crate) fn compare(a: &Train, b: &Train, hint: &Hint) -> Result<Outcome, Refusal> {
    for (train, side) in [(a, Side::A), (b, Side::B)] {
        if train.onsets.len().max(train.ends.len()) < FEWEST_PULSES {
            return Err(Refusal::TooShort(side));
        }
    }
    let both = |train: &Train| {
        let mut edges = [&train.onsets[..], &train.ends].concat();
        edges.sort_by(f64::total_cmp);
        edges
    };
    let (all_a, all_b) = (both(a), both(b));
    // One side may be inverted, or may mark both edges alike. The likeliest reading comes first.
    let (straight, ends): (Edges, Edges) = ([&a.onsets, &b.onsets], [&a.ends, &b.ends]);
    let (crossed, back): (Edges, Edges) = ([&a.onsets, &b.ends], [&a.ends, &b.onsets]);
    let mut readings = vec![(straight, ends), (ends, straight), (crossed, back), (back, crossed)];
    if !(a.ends.is_empty() && b.ends.is_empty()) {
        readings.push(([&all_a, &all_b], [&[], &[]]));
    }
    let (mut best, mut refusal): (Option<Outcome>, _) = (None, None);
    for (first, second) in readings.into_iter().filter(|reading| usable(reading.0)) {
        let possible =
            [first, second].iter().map(|edges| edges[0].len().min(edges[1].len())).sum::<usize>();
        let to_beat = best.as_ref().map_or(0.0, |best| 1.3 * best.pairs.len() as f64);
        if possible as f64 > to_beat {
            match by_edges(first, second, [a, b], hint) {
                Ok(outcome) if outcome.pairs.len() as f64 > to_beat => best = Some(outcome),
                Ok(_) => {}
                Err(why @ Refusal::WindowsDisagree { .. }) if best.is_none() => return Err(why),
                Err(why) => refusal = Some(plainer(refusal, why)),
            }
        }
    }
    best.ok_or(refusal.unwrap_or(Refusal::NothingInCommon))
}

fn usable(edges: Edges) -> bool {
    edges.iter().all(|edges| edges.len() >= FEWEST_PULSES)
}

/// Matches the `first` edges, and adds the `second` if the pulses are as wide on both sides.
fn by_edges(
    first: Edges,
    second: Edges,
    trains: [&Train; 2],
    hint: &Hint,
) -> Result<Outcome, Refusal> {
    let [a, b] = first;
    let resolution = trains[0].resolution + trains[1].resolution;
    let (pairing, tolerance) = if a.len() <= b.len() {
        judge::pair(a, b, 0.5 * resolution, hint)?
    } else {
        let (pairing, tolerance) = judge::pair(b, a, 0.5 * resolution, &hint.swapped())?;
        (Pairing::at(a, b, pairing.line.inverse(), tolerance), tolerance)
    };
    // With both edges in one list, a loose tolerance would pair a marker with either.
    let mixed = (0..2)
        .any(|side| first[side].len() > trains[side].onsets.len().max(trains[side].ends.len()));
    if mixed && tolerance > (2.0 * resolution).max(0.02) {
        return Err(Refusal::NothingInCommon);
    }
    let (line, mut pairs, mut readings) = (pairing.line, pairing.pairs.clone(), pairing.readings());
    let mut lopsided = 0.0;
    if usable(second) {
        // A light that saturates a camera seems to come on early and to go off late.
        let wider =
            median(Pairing::at(second[0], second[1], line, tolerance + resolution).residuals());
        let others = Pairing::at(
            second[0],
            second[1],
            Line { offset: line.offset + wider, ..line },
            tolerance,
        );
        if others.share() > 0.7 * pairing.share() && others.pairs.len() >= FEWEST_PULSES {
            // Another run of a counter may differ in one kind of edge alone.
            if Leftovers::of(&others, second[0], second[1], tolerance).recurring() > MISCOUNTED {
                return Err(Refusal::NothingInCommon);
            }
            let wider = wider + mean(others.residuals());
            let chance =
                (2.0 * mean(pairing.residuals().map(|x| x * x)) / others.pairs.len() as f64).sqrt();
            let wider = if wider.abs() > 3.0 * chance { wider } else { 0.0 };
            readings.iter_mut().for_each(|r| r.pull += 0.5 * wider);
            readings.extend(others.pairs.iter().map(|&(at, b)| Reading {
                at,
                pull: b - line.to_b(at) - 0.5 * wider,
                weight: 1.0,
            }));
            pairs.extend(others.pairs);
            lopsided = 0.25 * wider;
        }
    }
    readings.sort_by(|a, b| a.at.total_cmp(&b.at));
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));

    let fit = Fit::new(line, &grouped(&readings, 48), hint.may_drift, 1.0)
        .ok_or(Refusal::NothingInCommon)?;
    // Pulses that keep step with the sampling are all rounded alike, and that does not average out.
    let scatter =
        mean(readings.iter().map(|r| (r.pull + line.lag(r.at) - fit.line.lag(r.at)).powi(2)));
    let step =
        |train: &Train| if train.abrupt { train.resolution.max(train.tick) } else { train.tick };
    let rounding: f64 = trains.iter().map(|train| step(train).powi(2) / 12.0).sum();
    let hidden = if scatter < 0.5 * rounding { rounding - scatter } else { 0.0 };
    let fit = fit.steady(judge::WANDER.max(1.5 * resolution))?;
    // Two sides that round alike leave residuals of two values, whose extremes say nothing.
    let rounds_alone =
        trains.iter().any(|train| train.abrupt && train.resolution > 0.8 * resolution);
    let fit = if rounds_alone { by_bounds(fit, line, &readings, hint) } else { fit };
    let fit = fit.widened(hidden.sqrt()).widened(lopsided);
    let overlap = fit.line.overlap(extent(a), extent(b));
    let shown = &pairs[pairs.len().saturating_sub(24) / 2..][..pairs.len().min(24)];
    let (from, to) = (shown[0], shown[shown.len() - 1]);
    let overlay = [spikes(within(a, (from.0, to.0))), spikes(within(b, (from.1, to.1)))];
    Ok(Outcome {
        fit,
        overlap,
        score: pairing.share(),
        evidence: 0.0,
        guided: false,
        pairs,
        overlay,
    })
}

/// Rounding to a frame errs by no more than half of it, so the extremes say more than the mean.
/// Fits higher powers of the residuals, and keeps that if it is clearly surer.
fn by_bounds(plain: Fit, base: Line, readings: &[Reading], hint: &Hint) -> Fit {
    let (mut best, mut line) = (plain, plain.line);
    for power in [4, 6, 10].into_iter().filter(|&power| readings.len() >= 8 * power as usize) {
        let mut fit = None;
        for _ in 0..5 {
            let raised = |r: &Reading| {
                let miss = r.against(base, line).pull;
                Reading {
                    at: r.at,
                    pull: miss.powi(power - 1),
                    weight: miss.powi(power - 2) * f64::from(power - 1),
                }
            };
            fit = Fit::new(
                line,
                &grouped(&readings.iter().map(raised).collect::<Vec<_>>(), 48),
                hint.may_drift,
                1.15,
            );
            line = fit.map_or(line, |fit| fit.line);
        }
        best = fit.filter(|fit| fit.sigma < 0.9 * best.sigma).unwrap_or(best);
    }
    best
}

fn spikes(times: &[f64]) -> Vec<(f64, f64)> {
    times
        .iter()
        .flat_map(|&t| [(t, 0.0), (t, 1.0), (t, 0.0)])
        .take(crate::outcome::OVERLAY_POINTS)
        .collect()
}
