//! Tells the lasting steps back in a stream's times from the disorder that sorting repairs.

use ca3_core::{Kind, Stream};

use super::line::{LEAST_SIDE, Line, Pace, quartile};
use crate::arith::{MILLISECOND, SECOND, pause_limit, saturate};
use crate::track::Track;

/// More shallow falls than this are the way that a driver stamps its blocks.
const MOST_SHALLOW_FALLS: usize = 8;
/// Such falls mislead only if they are deeper than this.
const DEEP_FALL_NS: i128 = 50 * MILLISECOND as i128;
const MOST_FALLS: usize = 1000;
/// A jump of up to so many periods looks like dropped samples.
const FEW_PERIODS: i128 = 4;
/// Such a jump makes up for a fall only if it is within so many items.
const NEARBY_ITEMS: usize = 64;
/// The same for any other jump, which bounds the time of the search.
const DISTANT_ITEMS: usize = 1 << 16;

/// A step back after which the times stay low.
#[derive(Clone, Copy)]
pub(super) struct Fall {
    /// The first item after it.
    pub(super) item: usize,
    /// How far the clock went back.
    pub(super) size: i128,
    pub(super) pace: Pace,
    /// Whether all that follows lies long before all that precedes, as if two files were swapped.
    pub(super) is_apart: bool,
    /// The item at which the times jump ahead by as much.
    pub(super) made_up_at: Option<usize>,
}

/// The first item after a step back that still stands.
pub(crate) fn first_lasting_fall(track: &Track) -> Option<usize> {
    find(&Line::new(track)).first().map(|fall| fall.item)
}

/// How often the times fall back deeply, if that is too often for steps, and the first item after that.
pub(crate) fn habitual_falls(track: &Track) -> Option<(usize, usize)> {
    let line = Line::new(track);
    let items = line.inner().take_while(|_| track.is_reordered());
    let deep = items.filter(|&item| line.step(item) < -DEEP_FALL_NS);
    let falls = deep.filter_map(|item| lasting(&line, item)).take(MOST_FALLS);
    let mut falls = falls.filter_map(|fall| beyond_sorting(&line, fall, None));
    let (first, count) = (falls.next()?.item, 1 + falls.count());
    (count > MOST_SHALLOW_FALLS).then_some((count, first))
}

/// Whether the order of its items is that in which they were taken, whatever their times say.
pub(crate) fn is_video(track: &Track) -> bool {
    let stream = &track.source.stream;
    stream.kind == Kind::Frames && stream.time_index(Stream::PTS).is_some()
}

pub(super) fn find(line: &Line<'_>) -> Vec<Fall> {
    if !line.track.is_reordered() {
        return Vec::new();
    }
    let lasting = line.inner().filter_map(|item| lasting(line, item));
    let mut falls: Vec<_> = lasting.take(MOST_FALLS + 1).collect();
    let shallow = falls.iter().filter(|fall| fall.size <= SECOND.into()).count();
    if falls.len() > MOST_FALLS {
        falls.clear();
    } else if shallow > MOST_SHALLOW_FALLS {
        falls.retain(|fall| fall.size > SECOND.into());
    }
    let mut kept = Vec::new();
    for fall in falls {
        let previous = kept.last().copied().filter(|it: &Fall| it.made_up_at.is_none());
        kept.extend(beyond_sorting(line, fall, previous));
    }
    kept
}

fn lasting(line: &Line<'_>, item: usize) -> Option<Fall> {
    let step = Some(line.step(item)).filter(|&step| step < 0)?;
    let pace = line.pace(item);
    let size = pace.period - step;
    if pace.period < 0 || size <= 8 * pace.noise {
        return None;
    }
    let lag = |at: usize| line.time(at) - (at as i128 - item as i128) * pace.period;
    let [before, after] = line.sides(item).map(|side| quartile(side.map(lag), 2));
    let fall = Fall { item, size, pace, is_apart: false, made_up_at: None };
    (3 * (before - after - size).abs() <= size).then_some(fall)
}

/// `None` for samples that were only stamped or stored a little late.
fn beyond_sorting(line: &Line<'_>, mut fall: Fall, previous: Option<Fall>) -> Option<Fall> {
    let Fall { item, size, pace: Pace { period, noise }, .. } = fall;
    let is_small = size <= FEW_PERIODS * period;
    let reach = if is_small || 4 * noise > period { NEARBY_ITEMS } else { DISTANT_ITEMS };
    let makes_up =
        |&at: &usize| 2 * (line.step(at) - period - size).abs() <= period.min(size) + 8 * noise;
    let near = (1..=reach.min(line.len())).flat_map(|far| [item.saturating_sub(far), item + far]);
    fall.made_up_at = near.filter(|at| (1..line.len()).contains(at)).find(makes_up);
    if fall.made_up_at.is_some() {
        return (!is_small).then_some(fall);
    }

    let (high, low) = (line.time(item - 1), line.time(item));
    let goes_on = |at: usize| line.step(at) > -size / 2;
    let first = (1..item).rev().find(|&at| line.time(at - 1) < low || !goes_on(at)).unwrap_or(0);
    let end = (item + 1..line.len()).find(|&at| line.time(at) > high || !goes_on(at));
    let end = end.unwrap_or(line.len());
    let room = line.time(first) - line.time(end - 1);
    let previous = previous.filter(|previous| previous.item == first);
    // A clock that has just stepped back has more likely done so again.
    let steps_again = previous.is_some_and(|previous| !previous.is_apart);
    if room <= 0 || steps_again || end - item < LEAST_SIDE || is_video(line.track) {
        return Some(fall);
    }
    // The later items fill a hole among the earlier, or end where those begin.
    fall.is_apart =
        (first == 0 || previous.is_some()) && room > pause_limit(saturate(period)).into();
    fall.is_apart.then_some(fall)
}
