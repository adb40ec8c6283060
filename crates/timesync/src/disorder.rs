//! Finds times that sort without complaint, and yet give rows that mislead.

use crate::alignment::Aligned;
use crate::arith::{MILLISECOND, SECOND, difference, seconds};
use crate::shifts::{first_lasting_fall, habitual_falls, is_video};
use crate::track::Track;
use crate::{Doubt, Policy, bursts};

/// Jitter and late deliveries move a time back by less than this.
const LEAST_FALL_NS: i64 = SECOND;
/// Fewer samples than this, mixed in or repeated, are strays.
const STRAYS: usize = 8;
/// Samples that share one time mislead if they took longer than this.
const LEAST_STANDSTILL_NS: i64 = 100 * MILLISECOND;

/// What is wrong with the times of a signal or a camera, in plain words.
pub(crate) fn doubt(aligned: &Aligned) -> Option<Doubt> {
    let track = &aligned.track;
    let mixed = interleaving(track)
        .or_else(|| reordering(track))
        .or_else(|| sawtooth(track).filter(|_| aligned.plan.dejitter.is_none()))
        .or_else(|| shuffled_frames(track))
        .map(|message| Doubt::new("mixed-times", message));
    let doubt = mixed.or_else(|| Some(Doubt::new("coarse-times", repetition(track)?)));
    let is_sampled = aligned.plan.policy != Some(Policy::Hold);
    let stuck = || Some(Doubt::new("stuck-times", standstill(track).filter(|_| is_sampled)?));
    Some(doubt.or_else(stuck)?.about(track.name()))
}

/// Stretches of the stream that cover the same times, so that sorting shuffles them together.
fn interleaving(track: &Track) -> Option<String> {
    let positions = 0..track.times().len();
    if !track.is_reordered()
        || positions.clone().is_sorted_by_key(|position| track.item_at(position))
    {
        return None;
    }
    let source = &track.source;
    let time = |item| track.real_time(source.sample_of(item));
    let depth = |item: usize| difference(time(item - 1), time(item));
    let falls: Vec<_> =
        (1..source.item_count()).filter(|&item| depth(item) > LEAST_FALL_NS.into()).collect();
    let first = *falls.first()?;
    let stretch = |position| falls.partition_point(|&fall| fall <= track.item_at(position));
    let changes = positions.skip(1).filter(|&at| stretch(at - 1) != stretch(at)).count();
    (changes > 2 * falls.len() + STRAYS).then(|| {
        format!(
            "the times of {:?} go back by {:.3} s at sample {} and cover the same stretch again, so \
             neighbouring rows mix samples from before and after. If its clock was reset, split the \
             recording there, or align by another column with --time",
            track.name(),
            depth(first) as f64 / SECOND as f64,
            source.sample_of(first),
        )
    })
}

/// A lasting step back that was not undone, however small.
fn reordering(track: &Track) -> Option<String> {
    let item = first_lasting_fall(track)?;
    let [before, sample] = [item - 1, item].map(|item| track.source.sample_of(item));
    Some(format!(
        "the times of {:?} go back by {} at sample {sample}, so the rows show its samples in another \
         order than they were recorded in. If its clock stepped, add sync pairs from both sides of the \
         step, or align by another column with --time",
        track.name(),
        seconds(difference(track.real_time(before), track.real_time(sample))),
    ))
}

/// Steps back that are too many to be undone.
fn sawtooth(track: &Track) -> Option<String> {
    let ((count, item), name) = (habitual_falls(track)?, track.name());
    Some(format!(
        "the times of {name:?} go back at least {count} times, first at sample {}, so the rows show \
         its samples in another order than they were recorded in. If they were taken steadily, use \
         {remedy}",
        track.source.sample_of(item),
        remedy = bursts::remedy(name),
    ))
}

/// A video's frames were taken in their order, so any other is wrong.
fn shuffled_frames(track: &Track) -> Option<String> {
    let positions = (1..track.times().len()).take_while(|_| is_video(track));
    let mut early = positions.filter(|&at| track.item_at(at) < track.item_at(at - 1));
    let (first, name) = (track.item_at(early.next()?), track.name());
    Some(format!(
        "the times of {name:?} put its frames out of order, so the rows go back in the video at frame \
         {first} (in all: {}). If the times only jitter, use {remedy}",
        1 + early.count(),
        remedy = bursts::remedy(name),
    ))
}

/// A stream whose times usually move on, and for a while do not.
fn standstill(track: &Track) -> Option<String> {
    let (times, name) = (track.times(), track.name());
    if track.repeats() < STRAYS {
        return None;
    }
    let step = track.cadence()?.median_step;
    let mut start = 0;
    let runs = (1..=times.len())
        .filter(|&end| end == times.len() || times.get(end) != times.get(end - 1))
        .map(|end| std::mem::replace(&mut start, end)..end);
    let longest = runs.max_by_key(ExactSizeIterator::len)?;
    let lost = i128::from(step) * longest.len() as i128;
    (longest.len() > STRAYS && lost > LEAST_STANDSTILL_NS.into()).then(|| {
        format!(
            "the times of {name:?} stand still for {} samples from sample {} on, which usually take \
             {}, so rows cannot tell those apart. If they were held up and stamped on arrival, use \
             {remedy}; otherwise align by another column with --time",
            longest.len(),
            track.sample_at(longest.start),
            seconds(lost),
            remedy = bursts::remedy(name),
        )
    })
}

/// Times so coarse that most samples share theirs with the one before.
fn repetition(track: &Track) -> Option<String> {
    let (times, name) = (track.times(), track.name());
    let repeats = track.repeats();
    (repeats > STRAYS && 2 * repeats >= times.len()).then(|| {
        format!(
            "the {} samples of {name:?} have only {} different times, so rows cannot tell them apart. If \
             the times were rounded, or taken on arrival, use {remedy}",
            times.len(),
            times.len() - repeats,
            remedy = bursts::remedy(name),
        )
    })
}
