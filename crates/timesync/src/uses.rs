//! What a recipe does with a recording's streams, as far as that bears on the rows.

use std::collections::BTreeSet;

use crate::arith::{SECOND, scale};
use crate::plan::StreamPlan;
use crate::track::Track;
use crate::{Options, Policy};

/// Messages that are further apart than this are single ones.
const LONGEST_STEP_NS: i64 = SECOND;

/// Names of streams, by their use.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uses {
    /// No row shows them, so they neither set the rate nor cut the span.
    pub unused: BTreeSet<String>,
    /// They have a value before their first sample.
    pub preset: BTreeSet<String>,
    /// Their silence means something, so a value lapses and is not held.
    pub lapsing: BTreeSet<String>,
    /// Their values are wanted at each row's own time.
    pub interpolated: BTreeSet<String>,
    /// A message may name only some of their joints.
    pub joints: BTreeSet<String>,
}

impl Uses {
    /// Corrects the matching that the user left open.
    pub(crate) fn adjust(
        &self,
        track: &Track,
        plan: &mut StreamPlan,
        options: &Options,
        row_period: i64,
    ) {
        let name = track.name();
        match plan.policy.filter(|_| !options.align.contains_key(name)) {
            Some(Policy::Hold) if self.lapsing.contains(name) => {
                // A lone message has no rate to go by, and counts for one row.
                let is_sent_in_runs = track.times().len() > 2;
                let step = track.cadence().filter(|_| is_sent_in_runs).map(|it| it.median_step);
                let step = step.filter(|&step| step <= LONGEST_STEP_NS).unwrap_or(0);
                plan.policy = Some(Policy::Previous);
                plan.tolerance_ns = Some(scale(step, 3, 2).max(row_period));
            }
            Some(Policy::Nearest) if self.interpolated.contains(name) => {
                plan.policy = Some(Policy::Linear);
            }
            _ => {}
        }
    }
}
