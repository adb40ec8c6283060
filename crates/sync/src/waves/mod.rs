//! Matching signals that vary smoothly, of one channel or several.
//!
//! Both go onto grids of every scale. The search runs from coarse to fine until one line beats
//! chance and its rivals, and then every scale refines it, as far as its windows agree.

mod aligned;
mod band;
mod evidence;
mod level;
mod locate;
mod peaks;
mod rivals;
mod settle;

use band::{Pyramid, Scale};

use crate::hint::Hint;
use crate::line::Line;
use crate::outcome::Outcome;
use crate::track::Track;
use crate::{Refusal, Side};

/// The most values in a finest grid, which bounds the memory.
const MOST_VALUES: f64 = (1 << 22) as f64;

/// Each side's takes, in order of time, with the same channels.
pub(crate) fn compare(a: &[&Track], b: &[&Track], hint: &Hint) -> Result<Outcome, Refusal> {
    let period = a.iter().chain(b).map(|take| take.period).fold(0.0, f64::max);
    let [a, b] = pyramids(a, b, period);
    if let Some(side) = [(&a, Side::A), (&b, Side::B)].iter().find(|side| side.0.levels() < 2) {
        return Err(Refusal::TooShort(side.1));
    }
    let slide = |short: &Pyramid, long: &Pyramid, hint: &Hint| {
        settle::settle(short, long, locate::locate(short, long, short.span, hint)?, period, hint)
    };
    match a.cells(0) <= b.cells(0) {
        true => slide(&a, &b, hint),
        false => slide(&b, &a, &hint.swapped()).map(Outcome::swapped),
    }
}

/// The lines at which the tracks look most alike, for a method with a better test of its own.
pub(crate) fn suggest(short: &Track, long: &Track, hint: &Hint) -> Vec<Line> {
    let [a, b] = pyramids(&[short], &[long], 2.0 * short.period.max(long.period));
    let levels =
        (0..a.levels().min(b.levels())).filter(|&level| a.cells(level) <= locate::MOST_CELLS);
    let mut lines = Vec::new();
    for (a, b) in levels
        .step_by(2)
        .take(2)
        .map(|level| Scale { level, width: 0 })
        .map(|scale| (a.band(scale), b.band(scale)))
    {
        let peaks = peaks::peaks(a, b, a.span(), hint, 4).into_iter();
        lines.extend(
            peaks
                .filter_map(|line| rivals::weigh(a, b, line, a.span(), true))
                .map(|peak| peak.line),
        );
    }
    lines
}

fn pyramids(a: &[&Track], b: &[&Track], period: f64) -> [Pyramid; 2] {
    let values = |takes: &[&Track]| {
        (takes[takes.len() - 1].span().1 - takes[0].span().0) * takes[0].channels.len() as f64
    };
    // A few samples on either side of a vast gap do not earn a vast grid.
    let samples: usize = a.iter().chain(b).map(|take| take.times.len() * take.channels.len()).sum();
    let step =
        (0.5 * period).max(values(a).max(values(b)) / MOST_VALUES.min(100.0 * samples as f64));
    [Pyramid::new(a, step), Pyramid::new(b, step)]
}
