//! Matching two microphones: loudness suggests lines, and the waveform in windows decides.

mod consensus;
mod store;
mod windows;

use consensus::Consensus;
pub use store::Sound;
pub(crate) use store::Timed;
use windows::Listener;

use crate::hint::Hint;
use crate::line::{Fit, Line, Span, middle};
use crate::numbers::{most, nanoseconds};
use crate::outcome::{OVERLAY_POINTS, Outcome};
use crate::track::Track;
use crate::{Refusal, waves};

/// Peaks closer than this are a sound and its echo, and the stronger is taken as the direct path.
const ECHO: f64 = 0.06;
/// A room's echoes delay the loudness, by an amount that nothing shows.
const REVERBERATION: f64 = 8e-3;
/// Any two claps or beeps have the same loudness, and a few of them can be as far apart by chance.
const FEWEST_SOUNDS: usize = 6;

pub(crate) fn compare(a: &Timed, b: &Timed, hint: &Hint) -> Result<Outcome, Refusal> {
    hint.breadth(a.span, b.span)?;
    let length = |sound: &Timed| sound.span.1 - sound.span.0;
    if length(a) > length(b) {
        return compare(b, a, &hint.swapped()).map(Outcome::swapped);
    }
    let period = (length(b) / 4e5).max(length(a) / 2e4).min(0.02);
    let levels = [a.level(period)?, b.level(period)?];
    let listener = Listener { sounds: [a, b], levels: levels.each_ref() };
    let mut lines = waves::suggest(&levels[0], &levels[1], hint);
    lines.extend(hint.centre().map(|lag| Line::level(middle(a.span), lag)));
    let convinces = |found: &Consensus| {
        let overlap = found.line.overlap(a.span, b.span);
        found.convinces(overlap.1 - overlap.0 > 0.5 * length(a))
    };
    let by_loudness = || waves::compare(&[&levels[0]], &[&levels[1]], hint);
    let mut found = listen(&listener, lines);
    if !found.iter().any(|found| convinces(found) && found.peaks.len() >= 3) {
        found.extend(listen(&listener, listener.probe()));
    }
    let Some(best) = most(found.iter().filter(|found| convinces(found)), |found| found.total())
    else {
        if let Some(best) =
            most(found.iter().filter(|found| found.holds_locally()), |found| found.total())
        {
            unbroken(best, &found, best.line.overlap(a.span, b.span))?;
        }
        // Microphones far apart, or sounds too high to be kept, still share their loudness.
        let outcome = by_loudness()?;
        if outcome.pairs.len() < FEWEST_SOUNDS {
            return Err(Refusal::NothingInCommon);
        }
        return Ok(Outcome { fit: outcome.fit.widened(REVERBERATION), ..outcome });
    };

    let mut tied = vec![best];
    for other in &found {
        let nearly = if apart(best, other) < ECHO { 0.93 } else { 0.7 };
        let leeway = if best.peaks.len() < 8 { 3 } else { 2 };
        let as_often = leeway * other.peaks.len() * best.windows > best.peaks.len() * other.windows;
        let counts =
            convinces(other) || (best.peaks.len() < 8 && 2 * other.peaks.len() >= best.peaks.len());
        if counts
            && as_often
            && other.height() > nearly * best.height()
            && tied.iter().all(|known| apart(known, other) > known.tolerance.max(2e-3))
        {
            tied.push(other);
        }
    }
    unbroken(best, &found, best.line.overlap(a.span, b.span))?;
    let best = hint.pick(tied, |found| found.line.offset)?;
    // A few clicks or onsets can coincide by chance, and then the loudness must agree as well.
    let rich = best.peaks.iter().filter(|peak| peak.1.rich).count();
    if best.peaks.len() < 8 {
        let is_poor = 2 * rich <= best.peaks.len();
        match by_loudness().map(|outcome| outcome.fit.line.lag(best.line.at) - best.line.offset) {
            Ok(apart) if is_poor && apart.abs() > ECHO => return Err(Refusal::NothingInCommon),
            // A metronome's ticks are rich, and all alike.
            Err(why @ Refusal::Periodic { period_ns })
                if period_ns < nanoseconds(length(a) / 6.0) =>
            {
                return Err(why);
            }
            Err(why) if is_poor => return Err(why),
            _ => {}
        }
    }
    let fit = Fit::new(best.line, &best.readings(), hint.may_drift, 1.0)
        .ok_or(Refusal::NothingInCommon)?;
    let rounding = a.step.max(b.step) * if best.peaks.len() < 4 { 0.5 } else { 0.05 };
    Ok(Outcome {
        fit: fit.steady(5e-3)?.widened(rounding),
        overlap: fit.line.overlap(a.span, b.span),
        score: best.peaks.len() as f64 / best.windows as f64,
        evidence: 0.0,
        guided: false,
        pairs: best.peaks.iter().map(|&(at, peak)| (at, at + peak.lag)).collect(),
        overlay: overlay(&levels, best),
    })
}

/// What the windows agree on near each line. They listen again once the drift is known.
fn listen(listener: &Listener, lines: Vec<Line>) -> Vec<Consensus> {
    let (mut found, mut tried): (Vec<Consensus>, Vec<Line>) = (Vec::new(), Vec::new());
    for line in lines {
        if tried.iter().any(|known| (known.lag(line.at) - line.offset).abs() < 0.02) {
            continue;
        }
        let mut here = Consensus::both(&listener.windows(line));
        tried.push(line);
        if let Some(first) = here.first() {
            // One or two windows know no drift, and the loudness only guessed it.
            let line = Line {
                drift: if first.peaks.len() < 3 { 0.0 } else { first.line.drift },
                ..first.line
            };
            tried.push(line);
            here = Consensus::both(&listener.windows(line));
        }
        found.extend(here);
    }
    found
}

fn apart(one: &Consensus, other: &Consensus) -> f64 {
    (one.line.lag(other.line.at) - other.line.offset).abs()
}

/// Refuses if another line holds before or after the best one does.
fn unbroken(best: &Consensus, found: &[Consensus], overlap: Span) -> Result<(), Refusal> {
    let beside = |other: &&Consensus| {
        let outside = other.peaks.iter().map(|peak| peak.0).filter(|at| {
            (overlap.0..overlap.1).contains(at) && !(best.span().0..=best.span().1).contains(at)
        });
        other.holds_locally()
            && outside.count() + 1 >= other.peaks.len()
            && other.height() > 0.5 * best.height()
    };
    match found.iter().filter(beside).map(|other| apart(best, other)).find(|spread| *spread > 3e-3)
    {
        Some(spread) => Err(Refusal::WindowsDisagree { spread_ns: nanoseconds(spread) }),
        None => Ok(()),
    }
}

/// The loudness around the window that fits best.
fn overlay(levels: &[Track; 2], best: &Consensus) -> [Vec<(f64, f64)>; 2] {
    let at = most(&best.peaks, |peak| peak.1.height).map_or(best.line.at, |peak| peak.0);
    [(&levels[0], at), (&levels[1], best.line.to_b(at))].map(|(level, at)| {
        let from =
            level.times.partition_point(|&time| time < at).saturating_sub(OVERLAY_POINTS / 2);
        let points = || level.times.iter().zip(&level.channels[0]).skip(from).take(OVERLAY_POINTS);
        let (low, high) =
            points().fold((f64::MAX, f64::MIN), |(low, high), (_, x)| (x.min(low), x.max(high)));
        points().map(|(&time, x)| (time, (x - low) / (high - low).max(1e-300))).collect()
    })
}
