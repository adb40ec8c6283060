//! Where a stream's clock was reset, as when its computer restarts: among its offsets, and among its samples.

use crate::survey::Offset;

const SECOND: u64 = 1_000_000_000;
/// A reset forwards lengthens the wait for the next offset by more than this, and changes the offset by
/// more than that. Smaller steps are left to the fit of the clock.
const PAUSE_NS: u64 = 5 * SECOND;
const JUMP_NS: u64 = SECOND;
/// How long before its first offset, or after its last, a segment can have samples.
const MARGIN_NS: u64 = 15 * SECOND;
/// Jitter moves timestamps back by less than this.
const BACKWARD_NS: i64 = 500_000_000;

/// Cuts offsets into the runs between resets.
pub(crate) fn segments(offsets: &[Offset]) -> Vec<&[Offset]> {
    let mut waits: Vec<_> =
        offsets.windows(2).map(|pair| pair[1].time_ns.abs_diff(pair[0].time_ns)).collect();
    waits.sort_unstable();
    let usual_wait = waits.get(waits.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    let continues = |before: &Offset, after: &Offset| {
        let is_paused = after.time_ns.abs_diff(before.time_ns).abs_diff(usual_wait) > PAUSE_NS;
        after.time_ns >= before.time_ns
            && !(is_paused && after.offset_ns.abs_diff(before.offset_ns) > JUMP_NS)
    };
    offsets.chunk_by(continues).collect()
}

/// Tells the segment of each sample in turn. Times can repeat after a reset, so it never goes back.
pub(crate) struct Segmenter {
    /// The first and the last offset of each segment.
    ends: Vec<(Offset, Offset)>,
    current: usize,
    previous_time: Option<i64>,
}

impl Segmenter {
    pub fn new(offsets: &[Offset]) -> Self {
        let ends =
            segments(offsets).into_iter().filter_map(|run| Some((*run.first()?, *run.last()?)));
        Self { ends: ends.collect(), current: 0, previous_time: None }
    }

    /// The number of the segment that begins at this sample, if one does.
    #[inline]
    pub fn advance(&mut self, sample: u64, time: i64) -> Option<u32> {
        let previous = self.previous_time.replace(time);
        let went_back =
            previous.is_some_and(|previous| previous.saturating_sub(time) > BACKWARD_NS);
        let later = self.current + 1..self.ends.len();
        // Of the later segments that the time fits, the first; else the nearest.
        let next = later.min_by_key(|&segment| self.distance(segment, time).max(MARGIN_NS))?;
        let (here, there) = (self.distance(self.current, time), self.distance(next, time));
        let ((first, last), (next_first, _)) = (self.ends[self.current], self.ends[next]);
        let has_begun = if next_first.time_ns > last.time_ns || here > MARGIN_NS {
            there < here
        } else {
            // The time fits here too. The order in the file tells, if offsets were written as they came.
            let is_interleaved = first.samples_before < next_first.samples_before;
            there <= MARGIN_NS
                && (went_back || (is_interleaved && sample >= next_first.samples_before))
        };
        has_begun.then(|| {
            self.current = next;
            next as u32
        })
    }

    /// How far a time lies outside the offsets of a segment.
    fn distance(&self, segment: usize, time: i64) -> u64 {
        let (first, last) = self.ends[segment];
        time.abs_diff(time.clamp(first.time_ns, last.time_ns))
    }
}
