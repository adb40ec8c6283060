//! Lines at which two bands fit, weighed against chance and against one another.

use super::aligned::Aligned;
use super::band::Band;
use super::evidence::Evidence;
use crate::Refusal;
use crate::hint::{Hint, periodic};
use crate::line::{Line, MOST_DRIFT, Span, middle};
use crate::numbers::most;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub line: Line,
    pub evidence: Evidence,
    pub cells: usize,
    pub inverts: bool,
}

/// Moves a line onto its peak, so that rivals are compared at their best, and weighs it there.
pub(crate) fn weigh(
    a: &Band,
    b: &Band,
    mut line: Line,
    span: Span,
    may_drift: bool,
) -> Option<Candidate> {
    let mut rounds = 0;
    loop {
        let aligned = Aligned::new(a, b, line, span)?;
        let (mut modes, cells) = (aligned.modes(), aligned.times.len());
        let ends = [aligned.times[0], aligned.times[cells - 1]];
        let free = may_drift && MOST_DRIFT * (ends[1] - ends[0]) > 0.2 * a.step;
        let moved =
            line.corrected(&aligned.readings(&modes, 12), if free { 0.0 } else { f64::INFINITY });
        let moved = moved.map(|moved| Line {
            drift: moved.drift.clamp(-2.0 * MOST_DRIFT, 2.0 * MOST_DRIFT),
            ..moved
        });
        let distance = |moved: &Line| {
            ends.map(|end| (moved.lag(end) - line.lag(end)).abs() / a.step)
                .into_iter()
                .fold(0.0, f64::max)
        };
        let first = modes.first()?;
        let close_enough = 0.3 * (1.0 - first.correlation).max(1e-3).sqrt();
        match moved.filter(|moved| rounds < 3 && (close_enough..2.0).contains(&distance(moved))) {
            Some(moved) => (line, rounds) = (moved, rounds + 1),
            None => {
                let at = middle((ends[0], ends[1]));
                let line = Line { at, offset: line.lag(at), ..line };
                let inverts = aligned.widths() == [1, 1] && first.inverts();
                return Some(Candidate {
                    line,
                    evidence: Evidence::of(&aligned, &mut modes),
                    cells,
                    inverts,
                });
            }
        }
    }
}

/// The candidate that beats chance and its rivals, and whether that took the hint.
pub(crate) fn judge(
    candidates: &[Candidate],
    needed: f64,
    hint: &Hint,
) -> Result<(Candidate, bool), Refusal> {
    let best = most(candidates, |c| c.evidence.plain).filter(|best| best.evidence.plain > needed);
    let best = best.ok_or(Refusal::NothingInCommon)?;
    let top = best.evidence.plain;
    let ties = |rival: &Candidate| {
        // A rival must not lose only because less of the signals overlaps there.
        let spared = (best.cells as f64 / rival.cells as f64).clamp(1.0, 4.0).sqrt();
        let spared = if rival.evidence.plain > 0.8 * needed { spared } else { spared.min(1.2) };
        rival.evidence.plain * spared > top - (0.12 * top).max(1.8)
    };
    let mut tied: Vec<Candidate> = candidates.iter().copied().filter(ties).collect();
    if tied.len() == 1 {
        let alone = best.evidence.strict > 0.75 * needed && hint.allows(best.line.offset);
        return if alone { Ok((*best, false)) } else { Err(Refusal::NothingInCommon) };
    }
    if !hint.guides() {
        return Err(periodic(tied.iter().map(|c| c.line.offset)));
    }
    // A wave also fits its own inverse, half a period away.
    if tied.iter().any(|c| !c.inverts) {
        tied.retain(|c| !c.inverts);
    }
    Ok((hint.pick(tied, |c| c.line.offset)?, true))
}
