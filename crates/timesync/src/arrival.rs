//! Holds a stream's stamps against the times at which its messages were logged.

use std::ops::Range;

use crate::alignment::Aligned;
use crate::arith::{MILLISECOND, difference, seconds};
use crate::doubts::{first_few, shell_word};
use crate::options::is_matched;
use crate::track::Track;
use crate::{Alignment, Doubt, Error};

/// Computers that keep time over a network differ by less, so a shorter delay is no fault.
const EARLIEST_DELAY_NS: i64 = -10 * MILLISECOND;
/// Hardly any sensor delivers even its promptest message later than this.
const LONG_DELAY_NS: i64 = 250 * MILLISECOND;
/// If even the promptest is twice as late, a clock that is behind is as likely as a slow sensor.
const DOUBTFUL_DELAY_NS: i64 = 2 * LONG_DELAY_NS;
const ITEMS_FOR_A_TREND: usize = 32;

/// How far a delay is from those that a message can have.
pub(crate) fn implausibility(delay: i128) -> i128 {
    (delay - delay.clamp(EARLIEST_DELAY_NS.into(), LONG_DELAY_NS.into())).abs()
}

/// How long after its shifted stamp each of some items was logged.
fn delays(track: &Track, items: Range<usize>) -> impl Iterator<Item = i128> {
    let items = items.filter(|_| track.source.has_delays());
    items.map(|item| track.source.sample_of(item)).filter_map(|sample| {
        // The log times took the same step if one computer both stamped and recorded.
        let delay = track.source.delay(sample)?;
        let both = [difference(delay, track.route.shift(sample)), delay.into()];
        both.into_iter().min_by_key(|&delay| implausibility(delay))
    })
}

/// The mean lead of the stamps that are after their own log time, if a tenth of them are.
fn lead(track: &Track) -> Option<i128> {
    let count = if track.source.has_delays() { track.source.item_count() } else { 0 };
    let early = delays(track, 0..count).filter(|&delay| delay < EARLIEST_DELAY_NS.into());
    let (early, sum) = early.fold((0, 0), |(count, sum), delay| (count + 1, sum - delay));
    (early > 1 && 10 * early >= count as i128).then(|| sum / early)
}

/// The least delay, if that is doubtfully long. A few messages may have been kept for late listeners.
fn lag(track: &Track) -> Option<i128> {
    let count = track.source.item_count();
    let is_stream = count >= ITEMS_FOR_A_TREND && is_matched(track.source.stream.kind);
    (is_stream && delays(track, 0..count).all(|delay| delay > DOUBTFUL_DELAY_NS.into()))
        .then(|| delays(track, 0..count).min())?
}

/// For each track, whether its stamps may be from a clock that disagrees with the recorder's.
pub(crate) fn skewed(tracks: &[Track]) -> Vec<bool> {
    // Stamps that are all late are right among themselves, as in a bag that was played and recorded again.
    let has_prompt = tracks.iter().any(|track| {
        let source = &track.source;
        let is_prompt = |delay| delay < LONG_DELAY_NS.into();
        is_matched(source.stream.kind)
            && source.item_count() > 1
            && (source.is_log_timed() || delays(track, 0..source.item_count()).any(is_prompt))
    });
    let is_skewed = |track| lead(track).is_some() || (has_prompt && lag(track).is_some());
    tracks.iter().map(is_skewed).collect()
}

/// How much the least delay grows from the first quarter of the items to the last, if by much.
fn trend(track: &Track) -> Option<i128> {
    let count = Some(track.source.item_count())
        .filter(|&count| count >= ITEMS_FOR_A_TREND && track.source.has_delays())?;
    let change =
        delays(track, count - count / 4..count).min()? - delays(track, 0..count / 4).min()?;
    (change.abs() > LONG_DELAY_NS.into()).then_some(change)
}

/// The error for a stream that meets no row. It names the stream whose stamps are the most skewed.
pub(crate) fn why_unmet(alignment: &Alignment, stream: &str) -> Error {
    let assumed = alignment.by_name().map(|(_, aligned)| aligned).filter(|it| it.plan.assumed);
    let skews = assumed
        .filter_map(|it| Some((lead(&it.track).or_else(|| lag(&it.track))?, it.track.name())));
    let stream = stream.to_owned();
    match skews.max() {
        Some((skew, name)) => {
            Error::SkewedStamps { stream, skewed: name.clone(), distance: seconds(skew) }
        }
        None => Error::MeetsNoRow { stream },
    }
}

pub(crate) fn doubts(alignment: &Alignment) -> impl Iterator<Item = Doubt> {
    let streams = || alignment.by_name().map(|(_, aligned)| aligned);
    let found = |test: fn(&Aligned) -> Option<i128>| -> Option<(&String, i128, String)> {
        let unsettled =
            streams().filter(|it| it.plan.offset_ns == 0 && it.plan.corrections.is_empty());
        let found: Vec<_> = unsettled.filter_map(|it| Some((it.track.name(), test(it)?))).collect();
        let &(name, amount) = found.first()?;
        Some((name, amount, first_few(found.iter().map(|&(name, _)| name))))
    };
    let early = found(|it| it.plan.assumed.then(|| lead(&it.track))?).map(|(name, lead, all)| {
        let message = format!(
            "the stamps of {all} are later than their own log times, those of {name:?} by {}, so the \
             publisher's clock was ahead of the recorder's. Use --time {word}=log_time, or give the \
             difference with --offset",
            seconds(lead),
            word = shell_word(name)
        );
        Doubt::new("future-stamps", message).about(name)
    });
    let late = found(|it| it.plan.assumed.then(|| lag(&it.track))?).map(|(name, lag, all)| {
        let message = format!(
            "the stamps of {all} are long before their log times, those of {name:?} by {} or more. If \
             the publisher's clock was behind, use --time {word}=log_time or --offset; if messages \
             really took that long, use --assume-synced",
            seconds(lag),
            word = shell_word(name)
        );
        Doubt::new("late-stamps", message).about(name)
    });
    // Stamps that all keep together are right among themselves, whatever the recorder did.
    let goes_by_log =
        streams().any(|it| it.plan.policy.is_some() && it.track.source.is_log_timed());
    let parting = found(|it| (!it.plan.assumed).then(|| trend(&it.track))?).filter(|_| goes_by_log);
    let parting = parting.map(|(name, change, all)| {
        let message = format!(
            "the stamps of {all} part from their log times, those of {name:?} by {} over the \
             recording, so a clock stepped or drifted against the topics without stamps. If messages \
             were not just held up, use --time {word}=log_time",
            seconds(change.abs()),
            word = shell_word(name)
        );
        Doubt::new("parting-stamps", message).about(name)
    });
    early.into_iter().chain(late).chain(parting)
}
