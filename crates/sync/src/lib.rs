//! Finds the offset and drift between two clocks from signals that saw the same thing.
//!
//! Say what each [`Signal`] is, and [`find`] chooses the method. A wrong match is worse than none,
//! so a line must beat chance and its rivals, and hold from window to window, or the result is a
//! [`Refusal`]. Nothing here touches a file. `docs/sync-accuracy.md` has the measured errors.
//!
//! ```
//! use ca3_sync::{Search, Signal, find};
//!
//! let flashes_ms: [i64; 8] = [0, 730, 1_910, 2_340, 3_980, 4_570, 6_020, 6_390];
//! let seen = |late_ms: i64| flashes_ms.iter().map(|ms| (ms + late_ms) * 1_000_000).collect();
//! let found = find(&Signal::Events(seen(0)), &Signal::Events(seen(1_050)), Search::default())?;
//! assert_eq!(found.offset_ns, 1_050_000_000);
//! # Ok::<(), ca3_sync::Refusal>(())
//! ```

mod camera;
mod edges;
mod found;
mod fourier;
mod hint;
mod line;
mod matching;
mod matrix;
mod numbers;
mod outcome;
mod pooling;
mod pulses;
mod rotation;
mod signal;
mod sound;
mod track;
mod views;
mod waves;

pub use camera::ImageMotion;
pub use found::{Found, Method, Overlay, Pair, Refusal, Side};
pub use matching::find;
pub use pooling::find_pooled;
pub use signal::{Search, Series, Signal};
pub use sound::Sound;
