//! Tells what a target that fills nothing in has written in the rows without a sample.

use ca3_core::{Field, Kind, Scalar};

use crate::alignment::Aligned;
use crate::arith::SECOND;
use crate::meaning::is_command;
use crate::{Alignment, Policy};

/// The streams of a sound rig start and stop this far apart.
const ORDINARY_LAG_NS: i64 = SECOND / 10;
/// A picture that stands still for no longer is a hiccup, which `ca3 check` finds.
const ORDINARY_STILL_NS: i64 = SECOND / 2;

impl Alignment {
    /// Names the commands and held signals that start after the rows do. `blank` is what those rows hold.
    pub fn late_start_warning(&self, blank: &str) -> Option<String> {
        let is_quantity = |field: &Field| field.ty.scalar().is_some_and(Scalar::is_float);
        self.list_rows(|aligned| {
            let stream = &aligned.track.source.stream;
            let is_held = aligned.plan.policy == Some(Policy::Hold) && !stream.on_change;
            let matters = is_command(stream) || (is_held && stream.fields.iter().any(is_quantity));
            let rows =
                (0..self.row_count()).position(|row| aligned.matches.position(row).is_some())?;
            (stream.kind == Kind::Signal && matters && self.outlast(rows, ORDINARY_LAG_NS))
                .then_some(rows)
        })
        .map(|list| format!("{list} come before the stream's first sample, and hold {blank}"))
    }

    /// Names the cameras whose video stands still for want of frames.
    pub fn still_video_warning(&self) -> Option<String> {
        self.list_rows(|aligned| {
            if aligned.track.source.stream.kind != Kind::Frames {
                return None;
            }
            let (mut all, mut run, mut longest) = (0, 0, 0);
            for row in 0..self.row_count() {
                let is_gap = aligned.matches.position(row).is_none();
                (all, run) = if is_gap { (all + 1, run + 1) } else { (all, 0) };
                longest = longest.max(run);
            }
            // One that meets no row has a notice of its own.
            (all < self.row_count() && self.outlast(longest, ORDINARY_STILL_NS)).then_some(all)
        })
        .map(|list| {
            format!("{list} have no frame, so the video stands still there; the timesync table calls them gaps")
        })
    }

    fn outlast(&self, rows: usize, nanoseconds: i64) -> bool {
        rows > 1 && (rows as i64).saturating_mul(self.rows.period()) > nanoseconds
    }

    fn list_rows(&self, count: impl Fn(&Aligned) -> Option<usize>) -> Option<String> {
        let counts =
            self.by_name().filter(|(_, it)| it.computed.is_none()).filter_map(|(_, aligned)| {
                Some(format!("{} rows of {:?}", count(aligned)?, aligned.track.name()))
            });
        Some(counts.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    }
}
