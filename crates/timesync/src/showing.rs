//! Alignments that are made from another: with fewer rows, or with other streams in the same rows.

use std::ops::Range;

use ca3_core::{Kind, Stream};

use crate::alignment::Aligned;
use crate::episodes::Episodes;
use crate::layout::Remarks;
use crate::plan::StreamPlan;
use crate::values::BATCH_BYTES;
use crate::{Alignment, Episode, Policy};

/// A stream of another recording, which is made from one of this alignment's.
#[derive(Debug, Clone, Copy)]
pub struct Showing<'a> {
    /// Its descriptor there.
    pub stream: &'a Stream,
    /// The stream here whose samples it is timed by.
    pub source: usize,
    /// Whether it has one sample for each row, and not those of its source.
    pub is_computed: bool,
}

#[doc(hidden)]
impl Alignment {
    /// The same with only some rows, which are numbered anew. The stretches must rise and lie within the rows.
    pub fn keeping(&self, stretches: &[Range<usize>]) -> Self {
        let kept = || stretches.iter().cloned().flatten();
        let streams = self.streams.iter().enumerate().map(|(index, aligned)| {
            let is_camera = aligned.track.source.stream.kind == Kind::Frames;
            let shown = if is_camera { self.shown_frames(index) } else { Vec::new() };
            let frames = (!shown.is_empty()).then(|| kept().map(|row| shown[row] as i64).collect());
            Aligned { matches: aligned.matches.of_rows(kept()), frames, ..aligned.clone() }
        });
        let rows = self.rows.keeping(stretches);
        Self {
            plan: self.plan.clone(),
            episodes: Episodes::new(&rows, None),
            rows,
            streams: streams.collect(),
            batch_rows: self.batch_rows,
            remarks: Remarks::default(),
        }
    }

    /// The same rows with other streams, and with these episodes and the intervals that mark them.
    pub fn showing(
        &self,
        streams: &[Showing<'_>],
        episodes: impl Iterator<Item = (Range<usize>, Option<u64>)>,
    ) -> Self {
        let shown = |showing: &Showing<'_>| {
            let source = self.streams[showing.source].clone();
            if !showing.is_computed {
                return source;
            }
            let is_renamed = showing.stream.name != *source.track.name();
            let policy = source.plan.policy.filter(|&it| !is_renamed && it != Policy::Window);
            let plan =
                StreamPlan { policy: policy.or(Some(Policy::Nearest)), ..StreamPlan::default() };
            Aligned { plan, computed: Some(showing.stream.clone()), ..source }
        };
        let aligned: Vec<_> = streams.iter().map(shown).collect();
        let mut plan = self.plan.clone();
        let plans = streams.iter().zip(&aligned);
        plan.streams =
            plans.map(|(it, aligned)| (it.stream.name.clone(), aligned.plan.clone())).collect();

        let computed = streams.iter().filter(|it| it.is_computed).flat_map(|it| &it.stream.fields);
        let row_bytes = computed.map(|field| 32 * field.ty.element_count()).sum::<usize>();
        let found = episodes.map(|(rows, sample)| Episode { rows, sample }).collect();
        Self {
            plan,
            rows: self.rows.clone(),
            streams: aligned,
            episodes: Episodes { found, empty: Vec::new() },
            batch_rows: 1 << (BATCH_BYTES / row_bytes.max(1)).clamp(1, self.batch_rows).ilog2(),
            remarks: Remarks::default(),
        }
    }

    /// The time of a stream's first sample on the reference clock.
    pub fn first_time(&self, stream: usize) -> Option<i64> {
        self.streams.get(stream)?.track.times().first()
    }
}
