//! Links between clocks that were found in the signals themselves: what they move, and how they are stored.
//!
//! The search is not here. It reads the times of a [`Placement`], and hands its [`Link`]s to [`Devices::join`].

mod correction;
mod devices;
mod graph;
mod placement;
mod summary;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::correction::Correction;
pub use self::devices::Devices;
pub use self::placement::Placement;
pub use self::summary::LinkSummary;
use crate::Shift;

/// The evidence that two streams saw the same thing. Its times are those before any correction.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Link {
    /// The two selectors, as `A=B`, or `timecode`.
    pub sync: String,
    /// The stream of A.
    pub stream: String,
    /// The stream of B.
    pub against: String,
    /// How it was found.
    pub method: String,
    /// Turns A's times into B's.
    pub line: Correction,
    /// Whether the data showed the line's gain.
    pub has_drift: bool,
    /// The correlation, or the share of the pulses that were paired, in millionths.
    pub score_ppm: u32,
    /// How many recordings pooled their evidence for the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takes: Option<u64>,
    /// How many pulses or windows were paired.
    pub pair_count: u64,
    /// Those pairs, thinned evenly if they are many: A's time, B's time, and the distance from the line.
    pub pairs: Vec<[i64; 3]>,
    /// A stretch of what was compared, of A and of B.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlay: Option<[Trace; 2]>,
    /// If it closes a circle, and so moves nothing: how far it is from what the other links give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closure_ns: Option<i64>,
    /// The streams whose first correction it is.
    pub moves: Vec<String>,
}

/// A curve to draw.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Trace {
    /// The time of its first level.
    pub start_ns: i64,
    /// The time from one level to the next.
    pub step_ns: i64,
    /// Two hexadecimal digits for each.
    pub levels: String,
}

/// What links decide about a recording's times. [`Devices::join`] makes it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Linked {
    pub(crate) links: Vec<Link>,
    pub(crate) moved: BTreeMap<String, Moved>,
    /// Those of the times that the search saw, which another choice of streams must not change.
    pub(crate) shifts: BTreeMap<String, Vec<Shift>>,
}

/// How one stream reaches a stream that stays where it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Moved {
    pub(crate) corrections: Vec<Correction>,
    /// The stream that stays.
    pub(crate) anchor: String,
    /// The clock at which the anchor's chain of clocks ends; `None` for a time column's own timeline.
    pub(crate) root: Option<String>,
    /// Whether the anchor has an `--offset`.
    pub(crate) is_offset: bool,
}

impl Linked {
    /// The links, with what each moves and how well each circle closes.
    pub fn into_links(self) -> Vec<Link> {
        self.links
    }

    pub(crate) fn moves(&self, stream: &str) -> bool {
        self.moved.contains_key(stream)
    }

    pub(crate) fn is_anchor(&self, stream: &str) -> bool {
        self.moved.values().any(|moved| moved.anchor == stream)
    }
}
