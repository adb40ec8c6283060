//! Findings about the timing and the content of sensor recordings, and a page that shows them.
//!
//! An [`Assessment`] is what `ca3 check` prints of one recording, and [`page`] draws any number of
//! them. `docs/report.md` defines the numbers. Times count in nanoseconds from row 0.

mod assessment;
mod bins;
mod clocks;
mod content;
mod detail;
mod findings;
mod links;
mod options;
mod page;
mod streams;
mod timing;
mod words;

pub use assessment::{Assessment, Verification, VerificationStatus};
pub use clocks::ClockTiming;
pub use content::{Chosen, Cut, Look, Vector, compare};
pub use findings::{Finding, Severity};
pub use options::{Options, Share};
pub use page::{DETAILED_RECORDINGS, page};
pub use streams::StreamTiming;
pub use timing::Timing;
pub use words::{clipped, counted};
