//! Finding the one line at which two signals fit, to within a cell.

use super::aligned::Aligned;
use super::band::{Band, Pyramid};
use super::evidence::{Evidence, threshold};
use super::peaks::peaks;
use crate::Refusal;
use crate::hint::{Hint, periodic, plainer};
use crate::line::{Line, MOST_DRIFT, Span, middle};
use crate::numbers::{most, running_mean};

/// The most cells of A that are searched at once. Beyond it, drift would need too many trials.
pub(crate) const MOST_CELLS: usize = 1 << 13;
/// Evidence that no finer level could overturn.
const AMPLE: f64 = 14.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub line: Line,
    pub evidence: Evidence,
    cells: usize,
    inverts: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Located {
    pub best: Candidate,
    pub level: usize,
    /// The part of A that was searched.
    pub span: Span,
    /// Whether others fit as well, and the hint chose.
    pub guided: bool,
}

/// Searches from coarse to fine for the part of A in `span`.
pub(crate) fn locate(
    a: &Pyramid,
    b: &Pyramid,
    span: Span,
    hint: &Hint,
) -> Result<Located, Refusal> {
    let breadth = hint.breadth(span, b.span)?;
    let (mut accepted, mut refusal) = (Vec::new(), Refusal::NothingInCommon);
    let mut ambiguous: f64 = 0.0;
    for level in (0..a.levels().min(b.levels())).rev() {
        let (a, b) = (a.band(level), b.band(level));
        for span in excerpts(a, span) {
            let lines = peaks(a, b, span, hint, 8);
            let needed = threshold(breadth / a.step);
            let mut candidates: Vec<Candidate> = Vec::new();
            for (rank, line) in lines.into_iter().enumerate() {
                if rank == 3
                    && !hint.guides()
                    && candidates.iter().all(|c| c.evidence.plain < 0.6 * needed)
                {
                    break;
                }
                let distinct = |new: &Candidate| {
                    candidates
                        .iter()
                        .all(|old| (old.line.lag(new.line.at) - new.line.offset).abs() > a.step)
                };
                candidates.extend(weigh(a, b, line, span, hint.may_drift).filter(distinct));
            }
            match judge(&candidates, needed, hint) {
                Ok((best, guided)) => accepted.push(Located { best, level, span, guided }),
                Err(Refusal::NothingInCommon) => {}
                Err(why) => {
                    refusal = plainer(Some(refusal), why);
                    ambiguous =
                        candidates.iter().map(|c| c.evidence.strict).fold(ambiguous, f64::max);
                }
            }
        }
        if accepted.iter().any(|found| !found.guided && found.best.evidence.strict > AMPLE) {
            break;
        }
    }
    // What the signals settle alone goes before what the hint chose.
    let best =
        most(accepted, |found| found.best.evidence.plain * if found.guided { 1e-3 } else { 1.0 });
    best.filter(|found| found.guided || found.best.evidence.strict > (0.5 * ambiguous).min(AMPLE))
        .ok_or(refusal)
}

/// All of `span` if it is short enough, or else the liveliest stretch of each quarter.
fn excerpts(a: &Band, span: Span) -> Vec<Span> {
    let cells = a.cells(span);
    if cells.len() <= MOST_CELLS {
        return vec![span];
    }
    let radius = MOST_CELLS / 8;
    let lively = running_mean(&a.power().iter().map(|x| x.sqrt()).collect::<Vec<_>>(), radius);
    let quarter = cells.len() / 4;
    let centres = (0..4)
        .map(|k| cells.start + k * quarter)
        .filter_map(|from| most(from + radius..=from + quarter - radius, |&i| lively[i]));
    centres.map(|centre| (a.time(centre - radius), a.time(centre + radius))).collect()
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
        let (modes, cells) = (aligned.modes(), aligned.times.len());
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
                    evidence: Evidence::of(&aligned, &modes),
                    cells,
                    inverts,
                });
            }
        }
    }
}

/// The candidate that beats chance and its rivals, and whether that took the hint.
fn judge(candidates: &[Candidate], needed: f64, hint: &Hint) -> Result<(Candidate, bool), Refusal> {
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
        let alone = best.evidence.strict > 0.85 * needed && hint.allows(best.line.offset);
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
