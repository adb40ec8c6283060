//! Undoes the steps of a clock that no sync pair shows, so that sorting does not shuffle its samples.

mod falls;
mod leaps;
mod line;
mod logged;
mod shared;
mod strays;

use ca3_core::Recording;

pub(crate) use self::falls::{first_lasting_fall, habitual_falls, is_video};
pub(crate) use self::leaps::doubt as leap_doubt;
use self::line::Line;
use crate::arith::{difference, seconds};
use crate::doubts::first_few;
use crate::plan::Shift;
use crate::track::Track;
use crate::{Alignment, Doubt, Result};

/// The shifts of each track. The tracks are in the catalog's order, and have none yet.
pub(crate) fn find(recording: &dyn Recording, tracks: &[Track]) -> Result<Vec<Vec<Shift>>> {
    let mut lines: Vec<_> = tracks.iter().map(Line::new).collect();
    lines.iter_mut().for_each(logged::undo_steps);
    shared::undo_steps(recording, &mut lines)?;
    lines.iter_mut().for_each(strays::put_back);
    Ok(lines.iter().map(Line::by_sample).collect())
}

/// One warning for all the streams with steps, and one for those with only strays.
pub(crate) fn doubts(alignment: &Alignment) -> impl Iterator<Item = Doubt> {
    let shifted = alignment.by_name().filter(|(_, aligned)| !aligned.plan.shifts.is_empty());
    let tracks: Vec<_> = shifted.map(|(_, aligned)| &*aligned.track).collect();
    // A sparse stream may have only a few items after a step.
    let has_step = !tracks.iter().all(|track| has_only_strays(track));
    let ends_shifted = |track| shifts_by_item(track).last().is_some_and(|(_, shift)| shift != 0);
    let (with_steps, with_strays): (Vec<_>, Vec<_>) = (tracks.iter().copied())
        .partition(|&track| !has_only_strays(track) || (has_step && ends_shifted(track)));
    step_doubt(&with_steps).into_iter().chain(stray_doubt(&with_strays))
}

fn shifts_by_item(track: &Track) -> impl Iterator<Item = (u64, i64)> {
    track.source.samples().map(|sample| (sample, track.route.shift(sample)))
}

fn has_only_strays(track: &Track) -> bool {
    let mut run = 0;
    shifts_by_item(track).all(|(_, shift)| {
        run = if shift == 0 { 0 } else { run + 1 };
        run <= strays::LONGEST_RUN
    })
}

fn stray_doubt(tracks: &[&Track]) -> Option<Doubt> {
    let track = tracks.first()?;
    let mut moved = shifts_by_item(track).filter(|&(_, shift)| shift != 0);
    let (sample, shift) = moved.next()?;
    let message = format!(
        "a few times of {} are out of line with their neighbours: {} in {:?}, the first by {} at \
         sample {sample}. Those samples were put back in their order. To take the times as they are, \
         use --keep-steps",
        first_few(tracks.iter().map(|track| track.name())),
        1 + moved.count(),
        track.name(),
        seconds(shift.unsigned_abs().into()),
    );
    Some(Doubt::new("stray-times", message).about(track.name()))
}

/// Told by a stream that shows the step.
fn step_doubt(tracks: &[&Track]) -> Option<Doubt> {
    let steps = tracks.iter().filter_map(|&track| Some((first_step(track)?, track)));
    let ((sample, raw_step, undone), track) = steps.min_by_key(|(step, _)| step.1)?;
    let what = match (raw_step < 0, undone < 0) {
        (true, _) => format!("go back by {}", seconds(-raw_step)),
        (false, true) => format!("jump ahead of its log times by {}", seconds(-undone)),
        (false, false) => format!("fall behind by {}", seconds(undone)),
    };
    let message = format!(
        "the times of {:?} {what} at sample {sample}. That was taken for a step of the clock, and \
         undone in {}, so the samples keep their order; an event near the step may be on its wrong \
         side. To take the times as they are, use --keep-steps",
        track.name(),
        first_few(tracks.iter().map(|track| track.name())),
    );
    Some(Doubt::new("clock-step", message).about(track.name()))
}

/// The first sample whose shift differs from the item's before, its step without them, and the difference.
fn first_step(track: &Track) -> Option<(u64, i128, i128)> {
    (1..track.source.item_count()).find_map(|item| {
        let [before, sample] = [item - 1, item].map(|item| track.source.sample_of(item));
        let undone = difference(track.route.shift(sample), track.route.shift(before));
        let step = || difference(track.real_time(sample), track.real_time(before));
        (undone != 0).then(|| (sample, step() - undone, undone))
    })
}
