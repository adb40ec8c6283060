//! Clock fits, a common timeline and aligned views for timed sensor recordings.
//!
//! [`Alignment::resolve`] decides where the rows lie and which sample of each stream they show, and
//! writes the decisions down as a [`Plan`]. [`Alignment::replay`] turns a plan back into the same
//! rows, on any platform. `spec/timesync.md` defines both. Nothing here touches a file.
//!
//! ```
//! use ca3_core::{Batch, Clock, MemoryRecording, Ratio, Sink, Stream};
//! use ca3_timesync::{Alignment, Options, Span, Status};
//!
//! let mut recording = MemoryRecording::default();
//! recording.add_clock(Clock::reference("host"))?;
//! let millisecond: Ratio = "1/1000".parse()?;
//! let joints = recording.add_stream(Stream::signal("joints", "host", millisecond, vec![]))?;
//! recording.append(joints, &Batch::new(vec![0, 10, 20, 40, 50, 60], vec![]))?;
//!
//! let alignment = Alignment::resolve(&recording, &Options::default(), Span::Reference)?;
//! assert_eq!(alignment.rate().to_string(), "100");
//! assert_eq!(alignment.row_times()[3], 30_000_000);
//! assert_eq!(alignment.status(joints, 3), Status::Gap);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alignment;
mod arith;
mod arrival;
mod blanks;
mod bursts;
mod cadence;
mod class;
mod clock;
mod consensus;
mod dejitter;
mod disorder;
mod doubts;
mod episodes;
mod error;
mod files;
mod layout;
mod links;
mod matching;
mod meaning;
mod mentions;
mod notices;
mod options;
mod outliers;
mod pace;
mod packed;
mod placing;
mod plan;
mod rate;
mod regular;
mod resolve;
mod roughness;
mod rows;
mod sampling;
mod shifts;
mod showing;
mod slots;
mod sort;
mod source;
mod span;
mod summary;
mod table;
mod text;
mod timebase;
mod track;
mod unmet;
mod uses;
mod values;
mod version;

pub use alignment::{Alignment, Match};
pub use clock::{ClockFit, ClockMap, FitMethod, Knot, Piece};
pub use consensus::{Consensus, Evidence};
pub use doubts::Doubt;
pub use episodes::Episode;
pub use error::{Error, Result};
pub use links::{Correction, Devices, Link, LinkSummary, Linked, Placement, Trace};
pub use meaning::{is_command, limit_ranges, message_type};
pub use options::Options;
pub use outliers::outliers;
pub use plan::{Blend, Dejitter, Plan, RowPlan, Shift, Spacing, Step, StreamPlan, Void, Way};
pub use regular::Stretch;
pub use roughness::Roughness;
pub use sampling::{Placed, Sampling};
pub use showing::Showing;
pub use summary::{StreamSummary, Summary, Trim};
pub use text::{Fps, Policy, Span, Status, TimeDelta};
pub use uses::Uses;
pub use values::Values;
pub use values::inspect::ways;

/// Collects parallel results so that the error reported is the first, whatever the thread count.
fn in_order<T: Send>(
    results: impl rayon::iter::ParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
