//! Finding the one line at which two signals fit, to within a cell.

use super::aligned::Aligned;
use super::band::{Band, Pyramid, Scale};
use super::evidence::{Evidence, threshold};
use super::level::CONFIRMING;
use super::peaks::peaks;
use super::rivals::{Candidate, Lead, judge, weigh};
use crate::Refusal;
use crate::hint::{Hint, plainer};
use crate::line::Span;
use crate::numbers::{keep_top, most, running_mean, seconds};

/// The most cells of A that are searched at once. Beyond it, drift would need too many trials.
pub(crate) const MOST_CELLS: usize = 1 << 13;
/// Evidence that no finer level could overturn.
const AMPLE: f64 = 14.0;
/// Sampling beats against a wave that repeats, and that alone gives one repeat nearly this much.
const NEWS_AMONG_REPEATS: f64 = 7.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Located {
    pub best: Candidate,
    pub scale: Scale,
    /// The part of A that was searched.
    pub span: Span,
    pub lead: Lead,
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
    let (mut ambiguous, mut promising) = (Vec::new(), Vec::new());
    for level in (0..a.levels().min(b.levels())).rev() {
        for scale in a.scales(b, level) {
            let (a, b) = (a.band(scale), b.band(scale));
            let needed = threshold(breadth / a.step);
            for span in excerpts(a, span) {
                let candidates = candidates(a, b, span, needed, hint);
                promising.extend(
                    candidates
                        .iter()
                        .filter(|c| c.evidence.plain > 0.5 * needed)
                        .map(|&best| Located { best, scale, span, lead: Lead::Clear }),
                );
                match judge(&candidates, needed, hint) {
                    Ok((best, lead)) => accepted.push(Located { best, scale, span, lead }),
                    Err(Refusal::NothingInCommon) => {}
                    Err(why) => {
                        refusal = plainer(Some(refusal), why);
                        if let Refusal::Periodic { period_ns } = why {
                            let period = seconds(period_ns, 0);
                            ambiguous.extend(candidates.iter().map(|c| (period, c.evidence)));
                        }
                    }
                }
            }
        }
        if accepted
            .iter()
            .any(|found| found.lead != Lead::Guided && found.best.evidence.strict > AMPLE)
        {
            break;
        }
    }
    if accepted.is_empty() && refusal == Refusal::NothingInCommon {
        return across_levels(a, b, promising, breadth, hint);
    }
    // What the signals settle alone goes before what the hint chose.
    let weight = |found: &Located| if found.lead == Lead::Guided { 1e-3 } else { 1.0 };
    let best = most(accepted, |found| found.best.evidence.plain * weight(found));
    // Nor does a faint band settle what a clear one leaves open.
    best.filter(|found| stands(found, a.step(found.scale.level), &ambiguous)).ok_or(refusal)
}

/// Offsets that fit alike in some band: the least distance between two, and the evidence of each.
type Ambiguity = (f64, Evidence);

/// Whether a line, found with cells of `step`, stands although other bands leave the offset open.
fn stands(Located { best, lead, .. }: &Located, step: f64, ambiguous: &[Ambiguity]) -> bool {
    let strongest = |beyond: f64, of: fn(&Evidence) -> f64| {
        ambiguous.iter().filter(|it| it.0 > beyond).map(|it| of(&it.1)).fold(0.0, f64::max)
    };
    let Evidence { plain, strict, .. } = best.evidence;
    // Ripples within one cell are no other offset.
    let repeats = strongest(0.5 * step, |it| it.plain);
    let outweighs = match (best.blends, lead) {
        (_, Lead::Guided) => return plain > 0.6 * strongest(0.0, |it| it.plain),
        (true, Lead::Towering) if plain > 1.25 * repeats => true,
        (true, _) => repeats == 0.0 || strict > 1.5 * NEWS_AMONG_REPEATS,
        (false, Lead::Towering) => true,
        (false, _) => plain > repeats || strict > NEWS_AMONG_REPEATS,
    };
    outweighs && strict > (0.5 * strongest(0.0, |it| it.strict)).min(AMPLE)
}

/// Adds up the evidence of several levels, where none has enough alone.
fn across_levels(
    a: &Pyramid,
    b: &Pyramid,
    mut promising: Vec<Located>,
    breadth: f64,
    hint: &Hint,
) -> Result<Located, Refusal> {
    keep_top(&mut promising, 16, |found| found.best.evidence.plain);
    for Located { best, scale, span, .. } in &mut promising {
        // Counts of cells compare only within a level.
        best.cells <<= scale.level;
        let mut coarsest = *scale;
        // Neighbouring levels share an octave, so every other one is counted.
        let levels = (scale.level.saturating_sub(4)..a.levels().min(b.levels()))
            .filter(|&level| level != scale.level && level % 2 == scale.level % 2);
        for scale in levels
            .map(|level| Scale { level, ..*scale })
            .filter(|&scale| a.band(scale).cells(*span).len() <= 4 * MOST_CELLS)
        {
            let Some(aligned) = Aligned::new(a.band(scale), b.band(scale), best.line, *span) else {
                continue;
            };
            let more = Evidence::of(&aligned, &mut aligned.modes());
            let added =
                |known: f64, more: f64| (known * known + (more * more - 2.0).max(0.0)).sqrt();
            best.evidence.plain = added(best.evidence.plain, more.plain);
            best.evidence.strict = added(best.evidence.strict, more.strict);
            if scale.level > coarsest.level && more.plain > CONFIRMING {
                coarsest = scale;
            }
        }
        // What owes its evidence to a coarser level is known only to that one's cell.
        *scale = coarsest;
    }
    keep_top(&mut promising, 16, |found| found.best.evidence.plain);
    let mut distinct: Vec<Located> = Vec::new();
    let step = |found: &Located| a.band(found.scale).step;
    for found in promising {
        let apart = |known: &Located| {
            (known.best.line.lag(found.best.line.at) - found.best.line.offset).abs()
                > 1.5 * step(known).max(step(&found))
        };
        if distinct.iter().all(apart) {
            distinct.push(found);
        }
    }
    let first = *distinct.first().ok_or(Refusal::NothingInCommon)?;
    let candidates: Vec<Candidate> = distinct.iter().map(|found| found.best).collect();
    match judge(&candidates, threshold(breadth / step(&first)) + 0.3, hint) {
        Ok((_, Lead::Clear | Lead::Towering)) => Ok(first),
        _ => Err(Refusal::NothingInCommon),
    }
}

fn candidates(a: &Band, b: &Band, span: Span, needed: f64, hint: &Hint) -> Vec<Candidate> {
    let mut found: Vec<Candidate> = Vec::new();
    for (rank, line) in peaks(a, b, span, hint, 8).into_iter().enumerate() {
        if rank == 4 && !hint.guides() && found.iter().all(|c| c.evidence.plain < 0.6 * needed) {
            break;
        }
        let distinct = |new: &Candidate| {
            found.iter().all(|old| (old.line.lag(new.line.at) - new.line.offset).abs() > a.step)
        };
        found.extend(weigh(a, b, line, span, hint.may_drift).filter(distinct));
    }
    found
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
