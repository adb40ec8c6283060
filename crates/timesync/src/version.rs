//! Which version a plan is written as.
//!
//! A version only adds keys and words, and never changes what an older plan means. So a plan takes
//! the lowest version that has all it uses, and older builds keep reading whatever they can.

use crate::{Plan, StreamPlan};

impl Plan {
    /// The lowest version whose readers give this plan's rows.
    pub(crate) fn least_version(&self) -> u32 {
        let of_links = if self.links.is_empty() { 1 } else { 3 };
        self.streams.values().map(StreamPlan::least_version).fold(of_links, u32::max)
    }
}

impl StreamPlan {
    fn least_version(&self) -> u32 {
        // Every key is named, so that a new one does not compile until it is placed in a version.
        let Self {
            time: _,
            offset_ns: _,
            corrections,
            steps: _,
            shifts,
            assumed,
            regular,
            dejitter: _,
            policy: _,
            tolerance_ns: _,
            period_ns: _,
            window: _,
            lead_ns,
            carry_ns,
            void,
            blends,
        } = self;
        if !corrections.is_empty() || !regular.is_empty() {
            return 3;
        }
        let moves = !shifts.is_empty() || *assumed;
        let values = carry_ns.is_some() || void.is_some() || !blends.is_empty();
        if moves || lead_ns.is_some() || values { 2 } else { 1 }
    }
}
