//! From a line that is right to within a cell to the best that the signals allow.

use super::aligned::{Aligned, Mode};
use super::band::{Band, Pyramid};
use super::evidence::Evidence;
use super::locate::{Located, locate, weigh};
use crate::Refusal;
use crate::hint::Hint;
use crate::line::{Fit, Line, Span, grouped};
use crate::numbers::{dot, most, nanoseconds, running_mean};
use crate::outcome::{OVERLAY_POINTS, Outcome};

/// The evidence that a level needs at a line that is already known.
const CONFIRMING: f64 = 4.0;
/// Choosing the level with the least scatter, and discounting misfits, both flatter the scatter.
const FLATTERY: f64 = 1.15;

/// The match at one level.
struct Settled {
    outcome: Outcome,
    step: f64,
    /// Stretches of A that are lively, and yet fit far worse than others.
    lost: Vec<Span>,
}

pub(crate) fn settle(
    a: &Pyramid,
    b: &Pyramid,
    located: Located,
    period: f64,
    hint: &Hint,
) -> Result<Outcome, Refusal> {
    let Located { best, level, mut span, .. } = located;
    let mut line = best.line;
    // An excerpt knows little of the drift, so it grows by steps.
    while span.0 > a.span.0 || span.1 < a.span.1 {
        let length = span.1 - span.0;
        span = (span.0 - length, span.1 + length);
        line = weigh(a.band(level), b.band(level), line, span, hint.may_drift)
            .map_or(line, |grown| grown.line);
    }
    let at =
        |level: usize, line: Line| at_level(a.band(level), b.band(level), line, hint.may_drift);
    let first = at(level, line).ok_or(Refusal::NothingInCommon)?;
    let mut coarser = (level + 1..a.levels().min(b.levels()))
        .take(2)
        .map_while(|level| at(level, first.outcome.fit.line))
        .collect::<Vec<_>>();
    let mut levels = vec![first];
    for level in (0..level).rev() {
        let Some(known) =
            most(&levels, |settled| -settled.outcome.fit.sigma).map(|settled| settled.outcome.fit)
        else {
            break;
        };
        // A cell smaller than the error could lock onto the wrong cycle.
        let step = levels[0].step / f64::from(1 << (located.level - level));
        if known.sigma > step || (known.sigma < 0.01 * period && a.cells(level) > 1 << 17) {
            break;
        }
        levels.extend(at(level, known.line));
    }
    levels.append(&mut coarser);
    let best =
        most(&levels, |settled| -settled.outcome.fit.sigma).ok_or(Refusal::NothingInCommon)?;
    let mut outcome = best.outcome.clone();
    for stretch in best.lost.iter().chain(&levels[0].lost) {
        fits_elsewhere(a, b, *stretch, &outcome.fit, period)?;
    }
    // A filter delays slow and fast changes differently, and then no one lag is the whole truth.
    let fit = outcome.fit;
    let neighbours = levels
        .iter()
        .filter(|other| (0.4..2.5).contains(&(other.step / best.step)))
        .map(|other| other.outcome.fit);
    let unexplained = neighbours.map(|other| {
        (other.line.lag(fit.line.at) - fit.line.offset).powi(2) - 4.0 * other.sigma.powi(2)
    });
    outcome.fit = fit.steady(period.max(5e-3))?.widened(unexplained.fold(0.0, f64::max).sqrt());
    outcome.overlap = fit.line.overlap(a.span, b.span);
    Ok(outcome)
}

/// Refuses if a stretch of A, searched alone, clearly belongs at another offset.
fn fits_elsewhere(
    a: &Pyramid,
    b: &Pyramid,
    stretch: Span,
    fit: &Fit,
    period: f64,
) -> Result<(), Refusal> {
    let Ok(Located { best, level, .. }) = locate(a, b, stretch, &Hint::NONE) else { return Ok(()) };
    let spread = (best.line.offset - fit.line.lag(best.line.at)).abs();
    match spread > period.max(a.band(level).step).max(4.0 * fit.sigma) {
        true => Err(Refusal::WindowsDisagree { spread_ns: nanoseconds(spread) }),
        false => Ok(()),
    }
}

fn at_level(a: &Band, b: &Band, mut line: Line, may_drift: bool) -> Option<Settled> {
    let start = line;
    let mut evidence = None;
    for round in 0.. {
        let mut aligned = Aligned::new(a, b, line, a.span())?;
        let mut modes = aligned.modes();
        let Evidence { plain, samples, modes: count, .. } =
            *evidence.get_or_insert_with(|| Evidence::of(&aligned, &modes));
        if plain < CONFIRMING {
            return None;
        }
        let lost = lost(&aligned.times, modes.first()?);
        modes.truncate(count);
        aligned.discount_misfits(&modes);
        let mut modes = aligned.modes();
        modes.truncate(count);
        let readings = aligned.readings(&modes, ((samples / 4.0) as usize).clamp(6, 48));
        let fit = Fit::new(line, &readings, may_drift)?;
        let moved = |from: Line| {
            readings.iter().map(|r| (fit.line.lag(r.at) - from.lag(r.at)).abs()).fold(0.0, f64::max)
        };
        if moved(start) > 3.0 * a.step + 4.0 * fit.sigma {
            return None;
        }
        if round < 5 && moved(line) > (0.3 * fit.sigma).max(0.003 * a.step) {
            line = fit.line;
            continue;
        }
        let windows = grouped(&readings, (readings.len() / 2).clamp(6, 24));
        let typical = windows.iter().map(|w| w.weight).sum::<f64>() / windows.len() as f64;
        let pairs = windows
            .iter()
            .filter(|w| w.weight > 0.2 * typical)
            .map(|w| (w.at, line.to_b(w.at) + w.pull / w.weight));
        let fit = Fit {
            sigma: fit.sigma * FLATTERY,
            drift_sigma: fit.drift_sigma.map(|sigma| sigma * FLATTERY),
            ..fit
        };
        let mode = modes.first()?;
        let outcome = Outcome {
            // Interpolation is good to about a hundredth of a cell.
            fit: fit.widened(0.01 * a.step),
            overlap: a.span(),
            score: mode.correlation,
            pairs: pairs.collect(),
            overlay: overlay(&aligned.times, mode, line),
        };
        return Some(Settled { outcome, step: a.step, lost });
    }
    None
}

fn lost(times: &[f64], Mode { values: [u, v], .. }: &Mode) -> Vec<Span> {
    let (n, count) = (times.len(), (times.len() / 40).clamp(1, 12));
    let window = |k: usize| {
        let cells = k * n / count..(k + 1) * n / count;
        let (u, v) = (&u[cells.clone()], &v[cells.clone()]);
        let size = (dot(u, u) * dot(v, v)).sqrt();
        (
            (times[cells.start], times[cells.end - 1]),
            dot(u, v) / size.max(1e-300),
            size * count as f64,
        )
    };
    let windows: Vec<_> = (0..count).map(window).collect();
    let best = windows.iter().map(|w| w.1).fold(0.0, f64::max);
    let runs = windows.split(|w| w.1 > 0.5 * best).filter(|run| run.iter().any(|w| w.2 > 0.1));
    let mut runs: Vec<Span> = runs.map(|run| (run[0].0.0, run[run.len() - 1].0.1)).collect();
    crate::numbers::keep_top(&mut runs, 2, |run| run.1 - run.0);
    runs
}

fn overlay(times: &[f64], Mode { values, .. }: &Mode, line: Line) -> [Vec<(f64, f64)>; 2] {
    let (n, count) = (times.len(), times.len().min(OVERLAY_POINTS));
    let agreement: Vec<f64> = values[0].iter().zip(&values[1]).map(|(u, v)| u * v).collect();
    let lively = running_mean(&agreement, count / 2);
    let from = most(0..=n - count, |&from| lively[from + count / 2]).unwrap_or(0);
    let cells = from..from + count;
    // Takes that are pooled lie far apart, and a plot shows one.
    let centre = times[from + count / 2];
    let reach =
        2.0 * count as f64 * crate::numbers::median(crate::numbers::steps(&times[cells.clone()]));
    let side = |side: usize| {
        let scale = cells.clone().map(|i| values[side][i].abs()).fold(1e-300, f64::max);
        let point = |i: usize| {
            (if side == 0 { times[i] } else { line.to_b(times[i]) }, values[side][i] / scale)
        };
        cells.clone().filter(|&i| (times[i] - centre).abs() <= reach).map(point).collect()
    };
    [side(0), side(1)]
}
