//! Lines at which two bands fit, weighed against chance and against one another.

use super::aligned::Aligned;
use super::band::Band;
use super::evidence::Evidence;
use crate::Refusal;
use crate::hint::{Hint, periodic};
use crate::line::{Line, MOST_DRIFT, Span, middle};
use crate::numbers::most;

/// A peak with this many times the evidence of every other one has no rival.
const TOWERING: f64 = 1.6;
/// With this much evidence, the repeats of a scalar that truly repeats differ by a few percent at most.
const MANY_CYCLES: f64 = 20.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub line: Line,
    pub evidence: Evidence,
    pub cells: usize,
    pub inverts: bool,
    /// Whether either side has several channels.
    pub blends: bool,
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
                let blends = aligned.widths() != [1, 1];
                let inverts = !blends && first.inverts();
                return Some(Candidate {
                    line,
                    evidence: Evidence::of(&aligned, &mut modes),
                    cells,
                    inverts,
                    blends,
                });
            }
        }
    }
}

/// By how much a candidate beats its rivals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lead {
    /// Others fit as well, and the hint chose.
    Guided,
    Clear,
    Towering,
}

/// The candidate that beats chance and its rivals.
pub(crate) fn judge(
    candidates: &[Candidate],
    needed: f64,
    hint: &Hint,
) -> Result<(Candidate, Lead), Refusal> {
    let best = most(candidates, |c| c.evidence.plain).ok_or(Refusal::NothingInCommon)?;
    let top = best.evidence.plain;
    let fairly = |rival: &Candidate| {
        // A rival must not lose only because less of the signals overlaps there.
        let spared = (best.cells as f64 / rival.cells as f64).clamp(1.0, 4.0).sqrt();
        rival.evidence.plain
            * if rival.evidence.plain > 0.8 * needed { spared } else { spared.min(1.2) }
    };
    let towers = match best.blends {
        // Chance is overstated for blends of a few slow motions, and the rivals show what it really gives.
        true => candidates.iter().filter(|c| TOWERING * fairly(c) > top).count() == 1,
        false => top > MANY_CYCLES,
    };
    if top <= if towers { needed - 0.4 } else { needed } {
        return Err(Refusal::NothingInCommon);
    }
    // Where several blends fit, what each is worth differs much from one repeat to the next.
    let is_as_close = |Candidate { evidence, cells, blends, .. }: &Candidate| {
        *blends
            && best.blends
            && evidence.plain > needed
            && 3 * cells > best.cells
            && evidence.closeness > 0.85 * best.evidence.closeness
    };
    // The true line must not lose because a spike lies in its overlap, and outside a near repeat's.
    let is_usually_closer = |Candidate { evidence, .. }: &Candidate| {
        evidence.plain > needed.max(0.5 * top) && evidence.usual > best.evidence.usual.max(0.7)
    };
    let margin =
        if !best.blends && top > 1.5 * MANY_CYCLES { 0.07 * top } else { (0.12 * top).max(1.8) };
    let ties = |rival: &Candidate| {
        fairly(rival) > top - margin || is_as_close(rival) || is_usually_closer(rival)
    };
    let mut tied: Vec<Candidate> = candidates.iter().copied().filter(ties).collect();
    if tied.len() == 1 {
        // Two unrelated scalars that swing at one pace can stay in step for a long time.
        let news = if towers {
            0.5
        } else if best.blends {
            0.75
        } else {
            0.92
        };
        let alone = best.evidence.strict > news * needed && hint.allows(best.line.offset);
        let lead = if towers { Lead::Towering } else { Lead::Clear };
        return if alone { Ok((*best, lead)) } else { Err(Refusal::NothingInCommon) };
    }
    if !hint.guides() {
        return Err(periodic(tied.iter().map(|c| c.line.offset)));
    }
    // A wave also fits its own inverse, half a period away.
    if tied.iter().any(|c| !c.inverts) {
        tied.retain(|c| !c.inverts);
    }
    Ok((hint.pick(tied, |c| c.line.offset)?, Lead::Guided))
}
