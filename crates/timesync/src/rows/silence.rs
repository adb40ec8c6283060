//! Finds the stretches in which no stream has a sample.

use crate::arith::{difference, pause_limit, saturate};
use crate::track::Track;
use crate::{Error, Result, TimeDelta};

/// More rows than this in silence are taken for a wrong timestamp.
const MAX_EMPTY_ROWS: u64 = 1_000_000;

/// Cuts `start..=end` at every silence longer than `limit`, and returns what is left of it.
pub(super) fn active_stretches(
    tracks: &[&Track],
    start: i64,
    end: i64,
    limit: i64,
) -> Vec<(i64, i64)> {
    let mut stretches = Vec::new();
    let (mut from, mut now) = (start, start);
    let mut cursors = vec![0; tracks.len()];
    while now < end {
        let (mut reached, mut next) = (now, None::<i64>);
        for (track, cursor) in tracks.iter().zip(&mut cursors) {
            let times = track.times();
            *cursor = times.first_after(*cursor, now.saturating_add(limit));
            reached = cursor.checked_sub(1).map_or(reached, |last| reached.max(times.get(last)));
            if *cursor < times.len() {
                next = Some(times.get(*cursor).min(next.unwrap_or(i64::MAX)));
            }
        }
        if reached > now {
            now = reached;
            continue;
        }
        stretches.push((from, now));
        match next.filter(|&next| next <= end) {
            Some(next) => (from, now) = (next, next),
            None => return stretches,
        }
    }
    stretches.push((from, end));
    stretches
}

/// Refuses to fill `start..=end` with rows if over a million would lie in silence, and names the
/// sample on the emptier side of the longest one.
pub(super) fn refuse_empty_rows(
    tracks: &[&Track],
    start: i64,
    end: i64,
    period: i64,
) -> Result<()> {
    let rows_in = |duration: i128| saturate(duration / i128::from(period)).unsigned_abs();
    if rows_in(difference(end, start)) <= MAX_EMPTY_ROWS {
        return Ok(());
    }
    let stretches = active_stretches(tracks, start, end, pause_limit(period));
    let silences = || stretches.windows(2).map(|both| (both[0].1, both[1].0));
    let empty_rows = rows_in(silences().map(|(from, to)| difference(to, from)).sum());
    let longest = silences().max_by_key(|&(from, to)| difference(to, from));
    let Some((from, to)) = longest.filter(|_| empty_rows > MAX_EMPTY_ROWS) else {
        return Ok(());
    };
    let earlier: usize = tracks.iter().map(|track| track.times().first_after(0, from)).sum();
    let all: usize = tracks.iter().map(|track| track.times().len()).sum();
    let sides = if 2 * earlier < all { [from, to] } else { [to, from] };
    let stray = sides
        .into_iter()
        .flat_map(|time| tracks.iter().map(move |track| (track, time)))
        .find_map(|(track, time)| {
            let position = track.times().first_at_or_after(0, time);
            (position < track.times().len() && track.times().get(position) == time).then(|| {
                Error::StrayTime {
                    stream: track.name().clone(),
                    sample: track.item_at(position) as u64,
                    time_ns: time,
                    distance: TimeDelta::from_nanos(saturate(difference(to, from))),
                    empty_rows,
                }
            })
        });
    stray.map_or(Ok(()), Err)
}
