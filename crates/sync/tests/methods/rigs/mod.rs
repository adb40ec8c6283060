//! A family of made-up recordings for each kind of evidence.

pub mod cameras;
pub mod motion;
pub mod pulses;
pub mod sound;
pub mod waves;
