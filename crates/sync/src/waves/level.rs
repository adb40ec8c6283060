//! What one band of two signals says about a line that is nearly right.

use super::aligned::{Aligned, Mode};
use super::band::Band;
use super::evidence::Evidence;
use crate::line::{Fit, Line, Reading, Span};
use crate::numbers::{dot, most, running_mean};
use crate::outcome::OVERLAY_POINTS;

/// The evidence that a band needs at a line that is already known.
pub(crate) const CONFIRMING: f64 = 3.5;
/// Interpolation is good to about this share of a cell.
const INTERPOLATION: f64 = 0.006;

pub(crate) struct Level {
    pub fit: Fit,

    pub evidence: Evidence,
    pub correlation: f64,
    /// By how much the scatter of the readings understates the error.
    pub flattery: f64,
    /// Short stretches, against the line of the fit.
    pub readings: Vec<Reading>,
    /// Stretches of A that are lively, and yet fit far worse than others.
    pub lost: Vec<Span>,
    pub overlay: [Vec<(f64, f64)>; 2],
}

/// How many windows are about independent.
pub(crate) fn windows(evidence: &Evidence) -> usize {
    ((evidence.samples / 4.0) as usize).clamp(6, 48)
}

impl Level {
    /// `None` if the band shows nothing in common near the line.
    pub fn at(a: &Band, b: &Band, start: Line, may_drift: bool) -> Option<Self> {
        let (mut line, mut weighed, mut rounds) = (start, None, 0);
        loop {
            let mut aligned = Aligned::new(a, b, line, a.span())?;
            let mut modes = aligned.modes();
            let (evidence, count) =
                *weighed.get_or_insert_with(|| (Evidence::of(&aligned, &mut modes), modes.len()));
            if evidence.plain < CONFIRMING {
                return None;
            }
            modes.truncate(count);
            let lost = lost(&aligned.times, modes.first()?);
            aligned.discount_misfits(&modes);
            let mut modes = aligned.modes();
            modes.truncate(count);
            let mut readings = aligned.readings(&modes, 4 * windows(&evidence));

            // The blends were fitted to these very samples, and hide their share of the scatter.
            let blended = 0.7 * (aligned.widths().iter().sum::<usize>() - 2) as f64;
            let flattery = 1.0 / (1.0 - blended / evidence.samples).max(0.1).sqrt();
            let mut fit = Fit::new(
                line,
                &crate::line::grouped(&readings, windows(&evidence)),
                may_drift,
                flattery,
            )?;
            // A few windows may agree by luck, so the bound that the misfit sets has a say too.
            let bound = flattery.powi(2)
                / (evidence.samples * readings.iter().map(|r| r.weight).sum::<f64>());
            let say = 4.0 / (3 + windows(&evidence)) as f64;
            fit = fit
                .widened((say * (bound - fit.sigma.powi(2)).max(0.0)).sqrt())
                .widened(INTERPOLATION * a.step);

            let moved = |from: Line| {
                readings
                    .iter()
                    .map(|r| (fit.line.lag(r.at) - from.lag(r.at)).abs())
                    .fold(0.0, f64::max)
            };
            if moved(start) > 3.0 * a.step + 4.0 * fit.sigma {
                return None;
            }
            if rounds == 5 || moved(line) < 0.3 * fit.sigma {
                readings.iter_mut().for_each(|r| *r = r.against(line, fit.line));
                let mode = modes.first()?;
                let (correlation, overlay) =
                    (mode.correlation, overlay(&aligned.times, mode, line));
                return Some(Self {
                    fit,
                    evidence,
                    correlation,
                    flattery,
                    readings,
                    lost,
                    overlay,
                });
            }
            (line, rounds) = (fit.line, rounds + 1);
        }
    }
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
    let (n, count) = (times.len(), times.len().min(OVERLAY_POINTS / 3));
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
