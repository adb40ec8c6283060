//! From a line that is right to within a cell to the best that the signals allow.

use super::band::{Pyramid, Scale};
use super::level::{Level, windows};
use super::locate::{Located, locate};
use super::rivals::{Lead, weigh};
use crate::Refusal;
use crate::hint::Hint;
use crate::line::{Fit, Line, Reading, Span, grouped};
use crate::numbers::{most, nanoseconds};
use crate::outcome::Outcome;

pub(crate) fn settle(
    a: &Pyramid,
    b: &Pyramid,
    located: Located,
    period: f64,
    hint: &Hint,
) -> Result<Outcome, Refusal> {
    let levels = levels(a, b, located, period, hint);
    let best = most(&levels, |level| -level.fit.sigma).ok_or(Refusal::NothingInCommon)?;
    let (fit, pairs) = combined(&levels, best, hint).ok_or(Refusal::NothingInCommon)?;
    let mut lost: Vec<Span> = Vec::new();
    for &stretch in best.lost.iter().chain(&levels[0].lost) {
        if lost.iter().all(|known| {
            (known.0 - stretch.0).abs() + (known.1 - stretch.1).abs() > 0.1 * (known.1 - known.0)
        }) {
            fits_elsewhere(a, b, stretch, &fit, period)?;
            lost.push(stretch);
        }
    }
    let clearest = most(&levels, |level| level.evidence.plain * level.correlation).unwrap_or(best);
    Ok(Outcome {
        fit: fit.steady(period.max(5e-3))?,
        overlap: fit.line.overlap(a.span, b.span),
        score: clearest.correlation,
        evidence: levels.iter().map(|level| level.evidence.plain).fold(0.0, f64::max),
        guided: located.lead == Lead::Guided,
        pairs,
        overlay: clearest.overlay.clone(),
    })
}

/// The level at which the line was found, and those finer and coarser that confirm it.
fn levels(
    a: &Pyramid,
    b: &Pyramid,
    Located { best, scale, mut span, .. }: Located,
    period: f64,
    hint: &Hint,
) -> Vec<Level> {
    let mut line = best.line;
    // An excerpt knows little of the drift, so it grows by steps.
    while span.0 > a.span.0 || span.1 < a.span.1 {
        let length = span.1 - span.0;
        span = (span.0 - length, span.1 + length);
        line = weigh(a.band(scale), b.band(scale), line, span, hint.may_drift)
            .map_or(line, |grown| grown.line);
    }
    let at = |level: usize, line: Line| {
        let at_scale = |scale: Scale| Level::at(a.band(scale), b.band(scale), line, hint.may_drift);
        most(a.scales(b, level).filter_map(at_scale), |level| -level.fit.sigma)
    };
    let mut levels: Vec<Level> = at(scale.level, line).into_iter().collect();
    let coarser = (scale.level + 1..a.levels().min(b.levels())).take(2);
    for level in coarser.chain((0..scale.level).rev()) {
        let Some(known) = most(&levels, |level| -level.fit.sigma).map(|level| level.fit) else {
            break;
        };
        // A cell smaller than the error could lock onto the wrong cycle.
        if known.sigma < a.step(level) && (known.sigma > 0.02 * period || a.cells(level) < 1 << 17)
        {
            levels.extend(at(level, known.line));
        }
    }
    levels
}

/// One fit to the readings of all levels, each weighed by how well it agrees with itself.
fn combined(levels: &[Level], best: &Level, hint: &Hint) -> Option<(Fit, Vec<(f64, f64)>)> {
    let (base, total) =
        (best.fit.line, levels.iter().map(|level| level.fit.sigma.powi(-2)).sum::<f64>());
    let share = |level: &Level| level.fit.sigma.powi(-2) / total;
    let mean = |of: &dyn Fn(&Level) -> f64| {
        levels.iter().map(|level| share(level) * of(level)).sum::<f64>()
    };
    let mut readings: Vec<Reading> = Vec::new();
    for level in levels {
        let scale = share(level) / level.readings.iter().map(|r| r.weight).sum::<f64>();
        let rebased = level.readings.iter().map(|r| r.against(level.fit.line, base));
        readings.extend(rebased.map(|r| Reading {
            pull: r.pull * scale,
            weight: r.weight * scale,
            ..r
        }));
    }
    readings.sort_by(|a, b| a.at.total_cmp(&b.at));
    let count = mean(&|level| windows(&level.evidence) as f64).round() as usize;
    let flattery = mean(&|level| level.flattery);
    let fit = Fit::new(base, &grouped(&readings, count), hint.may_drift, flattery)?;
    let fit = Fit { sigma: fit.sigma.max(total.powf(-0.5)), ..fit };
    // A filter delays slow and fast changes differently, and then no one lag is the whole truth.
    let unexplained = mean(&|Level { fit: own, .. }| {
        (own.line.offset - fit.line.lag(own.line.at)).powi(2) - own.sigma.powi(2)
    });
    Some((
        fit.widened(unexplained.max(0.0).sqrt()),
        Fit::pairs(base, &grouped(&readings, (count / 2).max(6))),
    ))
}

/// Refuses if a stretch of A, searched alone, clearly belongs at another offset.
fn fits_elsewhere(
    a: &Pyramid,
    b: &Pyramid,
    stretch: Span,
    fit: &Fit,
    period: f64,
) -> Result<(), Refusal> {
    let Ok(Located { best, scale, .. }) = locate(a, b, stretch, &Hint::NONE) else { return Ok(()) };
    let spread = (best.line.offset - fit.line.lag(best.line.at)).abs();
    match spread > period.max(a.step(scale.level)).max(4.0 * fit.sigma) {
        true => Err(Refusal::WindowsDisagree { spread_ns: nanoseconds(spread) }),
        false => Ok(()),
    }
}
