//! What the sources of a capture tell about each other's times.

use std::collections::BTreeMap;

use ca3_format::Notes;
use ca3_ingest::time::{Shifts, rates, wraps};

use crate::clocks::{Clocks, REFERENCE};
use crate::source::{Context, Source};
use crate::sync;

/// Whose times a counter has seen.
enum Owner {
    Source(usize),
    SyncFile(String),
}

/// Counts on where a clock's counter starts again.
pub fn unwrap(
    sources: &mut [Source],
    clocks: &mut Clocks,
    context: Context<'_>,
    notes: &mut Notes,
) {
    let mut by_clock = BTreeMap::<_, Vec<_>>::new();
    for (at, source) in sources.iter_mut().enumerate() {
        let counter = source.counter.take().map(|counter| (Owner::Source(at), counter));
        by_clock.entry(clocks.of_source(at).name.clone()).or_default().extend(counter);
    }
    let mut on_reference = by_clock.remove(REFERENCE).unwrap_or_default();
    on_reference.extend(clocks.counters.drain(..).map(|(name, it)| (Owner::SyncFile(name), it)));
    // The reference comes first, since it tells the turns of the others.
    for (clock, sharing) in [(REFERENCE.to_owned(), on_reference)].into_iter().chain(by_clock) {
        let counters: Vec<_> = sharing.iter().map(|(_, counter)| counter).collect();
        let mut said = Notes::default();
        let shifts = wraps::unwrap(&counters, context.options.times.wrap, &mut said);
        if let Some(pairs) = clocks.measured_pairs(&clock) {
            let Some(counted) = wraps::count_on(pairs, &counters, &shifts, &mut said) else {
                continue;
            };
            *pairs = counted;
        }
        notes.extend(said);
        for ((owner, _), shifts) in sharing.iter().zip(shifts) {
            match owner {
                Owner::Source(at) => sources[*at].shift(shifts),
                Owner::SyncFile(name) => {
                    if let Some(pairs) = clocks.measured_pairs(name) {
                        sync::shift(pairs, &Shifts::default(), &shifts);
                    }
                }
            }
        }
    }
}

/// A table with a row for each frame of a video most likely has the video's rate, whatever `--fps` says.
pub fn doubt_given_rate(sources: &[Source], context: Context<'_>, notes: &mut Notes) {
    let Some(given) = context.options.times.fps else { return };
    for source in sources.iter().filter(|it| context.settings.stream(&it.name).rate.is_none()) {
        let Some(count) = source.untimed_count() else { continue };
        let hint = |video: &Source| {
            let (_, hertz) = video.pace().filter(|&(frames, _)| frames.abs_diff(count) <= 1)?;
            Some((format!("{}, which has as many frames,", video.path.display()), hertz))
        };
        rates::doubt_given(
            &source.path,
            given,
            &Vec::from_iter(sources.iter().filter_map(hint)),
            notes,
        );
    }
}
