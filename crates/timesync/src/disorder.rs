//! Finds times that sort without complaint, and yet give rows that mislead.

use crate::Doubt;
use crate::arith::{SECOND, difference, seconds};
use crate::shifts::first_lasting_fall;
use crate::track::Track;

/// Jitter and late deliveries move a time back by less than this.
const LEAST_FALL_NS: i64 = SECOND;
/// Fewer samples than this, mixed in or repeated, are strays.
const STRAYS: usize = 8;

/// What is wrong with the times of a signal or a camera, in plain words.
pub(crate) fn doubt(track: &Track) -> Option<Doubt> {
    let mixed = interleaving(track)
        .or_else(|| reordering(track))
        .map(|message| Doubt::new("mixed-times", message));
    let doubt = mixed.or_else(|| Some(Doubt::new("coarse-times", repetition(track)?)));
    Some(doubt?.about(track.name()))
}

/// Stretches of the stream that cover the same times, so that sorting shuffles them together.
fn interleaving(track: &Track) -> Option<String> {
    let positions = 0..track.times().len();
    if positions.clone().is_sorted_by_key(|position| track.item_at(position)) {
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

/// Times so coarse that most samples share theirs with the one before.
fn repetition(track: &Track) -> Option<String> {
    let (times, name) = (track.times(), track.name());
    let repeats = times.iter().zip(times.iter().skip(1)).filter(|(one, next)| one == next).count();
    (repeats > STRAYS && 2 * repeats >= times.len()).then(|| {
        format!(
            "the {} samples of {name:?} have only {} different times, so rows cannot tell them apart. If \
             the times were rounded, or taken on arrival, use --dejitter {name}",
            times.len(),
            times.len() - repeats,
        )
    })
}
