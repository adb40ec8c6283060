//! Puts a few samples with wild stamps back between their neighbours.

use std::ops::Range;

use super::falls::is_video;
use super::line::{LEAST_SIDE, Line, Pace};
use crate::arith::difference;
use crate::options::is_matched;

/// More items in a row than this are a stretch between two steps.
pub(super) const LONGEST_RUN: usize = 4;
/// A stream with more runs of strays, or with one in fewer items than this, is not steady.
const MOST_RUNS: usize = 1000;
const ITEMS_PER_RUN: usize = 16;
/// A stamp that is off by no more periods is jitter.
const NEAR_PERIODS: i128 = 2;

pub(super) fn put_back(line: &mut Line<'_>) {
    let stream = &line.track.source.stream;
    if !line.track.is_reordered() || !is_matched(stream.kind) || stream.on_change {
        return;
    }
    let most = MOST_RUNS.min(line.len() / ITEMS_PER_RUN);
    let falls = (1..line.len()).filter(|&item| line.step(item) < 0);
    let falls: Vec<_> = falls.take(LONGEST_RUN * most + 1).collect();
    if falls.len() > LONGEST_RUN * most {
        return;
    }
    for fall in falls {
        // Strays that lie behind begin at the fall, and those that lie ahead end there.
        let runs = (1..=LONGEST_RUN).flat_map(|count| {
            [fall..line.len().min(fall + count), fall.saturating_sub(count)..fall]
        });
        let pace = line.pace(fall);
        let found = runs.into_iter().find_map(|run| errors(line, run, pace));
        for (item, error) in found.into_iter().flatten() {
            line.shift(item, -error);
            line.shift(item + 1, error);
        }
    }
}

/// How far each item is from the place that its neighbours leave for it, if all are strays.
fn errors(line: &Line<'_>, run: Range<usize>, pace: Pace) -> Option<Vec<(usize, i128)>> {
    let Pace { period, noise } = pace;
    if period <= 0 || 2 * noise > period || line.len() < run.len() + 2 * LEAST_SIDE {
        return None;
    }
    let steps = run.len() as i128 + 1;
    let before = run.start.checked_sub(1).map(|item| line.time(item));
    let after = (run.end < line.len()).then(|| line.time(run.end));
    let from = before.or(after.map(|after| after - steps * period))?;
    let room = after.map_or(steps * period, |after| after - from);
    // A sample that was slipped in, as by a second publisher, leaves no hole.
    let jitter = if is_video(line.track) { 4 * noise } else { 0 };
    if 2 * (room - steps * period).abs() > period + jitter {
        return None;
    }
    let errors = run.zip(1..).map(|(item, n)| (item, line.time(item) - from - room * n / steps));
    let is_stray = |&(item, error): &(usize, i128)| {
        error.abs() > NEAR_PERIODS * period + 8 * noise
            && (is_video(line.track) || intrudes(line, item, period))
    };
    errors.map(|stray| is_stray(&stray).then_some(stray)).collect()
}

/// Whether an item's time puts it among other samples that need no further one.
///
/// One that was only stored late fills a hole, and one far from all others misleads no row.
fn intrudes(line: &Line<'_>, item: usize, period: i128) -> bool {
    let (track, times) = (line.track, line.track.times());
    let time = track.real_time(track.source.sample_of(item));
    let at = times.first_at_or_after(0, time);
    if at == 0 || at + 1 >= times.len() {
        return false;
    }
    // In the middle, the hole that it left tells that it was not just stored twice.
    let is_edge = item < LONGEST_RUN || item + LONGEST_RUN >= line.len();
    let (before, after) = (times.get(at - 1), times.get(at + 1));
    2 * difference(after, before) < 3 * period && !(is_edge && after == time)
}
