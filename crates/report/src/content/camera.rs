//! Cameras that are frozen or black.
//!
//! Decoding all of a video would cost a hundred times what the other checks do. So a first look takes some
//! keyframes, and a second one goes only where those, or the sizes of the packets, give reason to.

use std::collections::BTreeMap;
use std::ops::Range;

use ca3_core::Recording;

use super::packets::Frame;
use super::{LEAST_NS, SECOND, Stretch};

/// The step between glances, and how many there may be, for the first look and for a closer one.
const FIRST_LOOK: (i64, usize) = (SECOND, 240);
const CLOSE_LOOK: (i64, usize) = (SECOND / 4, 480);
/// Fewer pictures than this can be alike by chance.
const LEAST_PICTURES: usize = 3;
/// A picture is black if no more than one pixel in a hundred is brighter than this.
const BLACK: u8 = 24;
/// What an encoder still changes in a picture that it is given again: on average, and at most. A real camera
/// that sees a still scene differs by twice as much or more.
const SETTLING: (f64, u8) = (0.15, 6);
/// The same at a keyframe, where it may choose another quality.
const RECODING: (f64, u8) = (1.0, 24);

type Glances = BTreeMap<usize, Vec<u8>>;

#[derive(Debug, Default)]
pub(super) struct Faults {
    pub black: Vec<Stretch>,
    pub frozen: Vec<Stretch>,
    /// Why no pixel was seen.
    pub undecoded: Option<ca3_media::Error>,
}

/// With `deep`, the closer look goes everywhere.
pub(super) fn faults(
    recording: &dyn Recording,
    stream: usize,
    frames: &[Frame],
    deep: bool,
) -> Faults {
    let (mut faults, descriptor) = (Faults::default(), &recording.catalog().streams[stream]);
    let mut glances = Glances::new();
    if ca3_media::has_aligned_video(descriptor) && length(frames) >= LEAST_NS {
        faults.undecoded = look(recording, stream, frames, deep, &mut glances).err();
    }
    let glances = Vec::from_iter(glances);
    let stretch = |run: &[(usize, Vec<u8>)]| {
        let (first, last) = (run.first()?.0, run.last()?.0);
        let stretch = Stretch { start: frames[first].time, end: frames[last].time };
        (run.len() >= LEAST_PICTURES && stretch.length() >= LEAST_NS).then_some(stretch)
    };
    let black = glances.chunk_by(|a, b| is_black(&a.1) && is_black(&b.1));
    faults.black = black.filter_map(stretch).collect();
    let repeated = frames.chunk_by(|_, next| next.repeats);
    let repeated = repeated.filter(|run| run.len() >= LEAST_PICTURES && length(run) >= LEAST_NS);
    faults.frozen =
        repeated.map(|run| Stretch { start: run[0].time, end: run[run.len() - 1].time }).collect();
    // Where every frame is a file of its own, the bytes have told.
    if frames.iter().any(|frame| !frame.is_keyframe) || faults.frozen.is_empty() {
        let alike = unchanging(&glances).into_iter().filter_map(|run| stretch(&glances[run]));
        let is_new = |one: &Stretch| !faults.frozen.iter().any(|known| known.overlaps(one));
        let found: Vec<_> = alike.filter(is_new).collect();
        faults.frozen.extend(found);
    }
    faults.frozen.retain(|one| !faults.black.iter().any(|black| black.covers_most_of(one)));
    faults
}

fn look(
    recording: &dyn Recording,
    stream: usize,
    frames: &[Frame],
    deep: bool,
    glances: &mut Glances,
) -> ca3_media::Result<()> {
    let take = |glances: &mut Glances, mut chosen: Vec<usize>| {
        chosen.retain(|frame| !glances.contains_key(frame));
        if !chosen.is_empty() {
            let numbers: Vec<_> = chosen.iter().map(|&frame| frame as u64).collect();
            glances
                .extend(chosen.into_iter().zip(ca3_media::glances(recording, stream, &numbers)?));
        }
        ca3_media::Result::Ok(())
    };
    let mut suspect = vec![deep; frames.len()];
    if !deep {
        take(glances, spread(frames, |frame| frames[frame].is_keyframe, FIRST_LOOK))?;
        let seen = Vec::from_iter(glances.iter());
        let place = |at: usize| seen.get(at).map_or(frames.len(), |glance| *glance.0);
        for (at, (_, pixels)) in seen.iter().enumerate() {
            let goes_on =
                seen.get(at + 1).is_some_and(|next| differ_within(pixels, next.1, SETTLING));
            if goes_on || is_black(pixels) {
                let start = at.checked_sub(1).map_or(0, place);
                suspect[start..place(at + 1 + usize::from(goes_on))].fill(true);
            }
        }
        let picture = recording.catalog().streams[stream].picture.as_ref();
        let pixels = picture.map_or(0, |it| it.width as usize * it.height as usize);
        mark_quiet(frames, pixels, &mut suspect);
    }
    take(glances, spread(frames, |frame| suspect[frame], CLOSE_LOOK))
}

/// Marks the surroundings of each half second in which most packets say only that nothing has changed.
fn mark_quiet(frames: &[Frame], pixels: usize, suspect: &mut [bool]) {
    let (most_bytes, mut start) = (64 + pixels / 1000, 0_usize);
    for part in frames.chunk_by(|a, b| a.time / (SECOND / 2) == b.time / (SECOND / 2)) {
        let changes = || part.iter().filter(|frame| !frame.is_keyframe);
        let quiet = changes().filter(|frame| frame.bytes <= most_bytes).count();
        if quiet > 0 && 5 * quiet >= 4 * changes().count() {
            let end = frames.len().min(start + 2 * part.len());
            suspect[start.saturating_sub(part.len())..end].fill(true);
        }
        start += part.len();
    }
}

/// The wanted frames that lie `step` apart, thinned evenly to `most`.
fn spread(
    frames: &[Frame],
    wanted: impl Fn(usize) -> bool,
    (step, most): (i64, usize),
) -> Vec<usize> {
    let mut chosen: Vec<_> = (0..frames.len()).filter(|&frame| wanted(frame)).collect();
    let last = chosen.last().copied();
    chosen.dedup_by_key(|&mut frame| frames[frame].time.div_euclid(step));
    let every = chosen.len().div_ceil(most).max(1);
    let mut chosen: Vec<_> = chosen.into_iter().step_by(every).chain(last).collect();
    chosen.dedup();
    chosen
}

fn length(frames: &[Frame]) -> i64 {
    frames
        .first()
        .zip(frames.last())
        .map_or(0, |(first, last)| last.time.saturating_sub(first.time))
}

fn is_black(pixels: &[u8]) -> bool {
    pixels.iter().filter(|&&pixel| pixel > BLACK).nth(pixels.len() / 100).is_none()
}

fn differ_within(one: &[u8], other: &[u8], (mean, most): (f64, u8)) -> bool {
    let differences = || one.iter().zip(other).map(|(a, b)| a.abs_diff(*b));
    one == other
        || differences().all(|difference| difference <= most)
            && differences().map(f64::from).sum::<f64>() <= mean * one.len() as f64
}

/// The runs of glances that show one picture, most of them as the glance before does.
fn unchanging(glances: &[(usize, Vec<u8>)]) -> Vec<Range<usize>> {
    let within = |at: usize, limits| differ_within(&glances[at - 1].1, &glances[at].1, limits);
    let mut runs = Vec::<(Range<usize>, usize)>::new();
    for at in (1..glances.len()).filter(|&at| within(at, SETTLING)) {
        match runs.last_mut() {
            Some((run, alike))
                if at - run.end <= 2 && (run.end..at).all(|at| within(at, RECODING)) =>
            {
                (run.end, *alike) = (at + 1, *alike + 1);
            }
            _ => runs.push((at - 1..at + 1, 1)),
        }
    }
    runs.into_iter().filter(|(run, alike)| 2 * alike > run.len()).map(|(run, _)| run).collect()
}
