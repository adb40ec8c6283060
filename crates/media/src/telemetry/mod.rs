//! What the data tracks of a video file say.

mod gpmf;
mod sensor;
mod timecode;

pub use sensor::Sensor;
pub use timecode::Timecode;
