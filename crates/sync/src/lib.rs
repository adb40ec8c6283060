//! Finds the offset and drift between two clocks from signals that saw the same thing.
#![allow(missing_docs)]

mod found;
mod signal;
mod edges {
    pub fn two_levels(_: &[f64]) -> Option<()> {
        None
    }
}
pub use found::{Found, Method, Overlay, Pair, Refusal, Side};
pub use signal::{Search, Series, Signal};

#[derive(Debug, Clone)]
pub struct Sound;
impl Sound {
    pub fn new(_rate_hz: f64) -> Self {
        Self
    }
    pub fn push(&mut self, _first_sample_ns: i64, _mono: &[f32]) {}
}
#[derive(Debug, Clone)]
pub struct ImageMotion;
impl ImageMotion {
    pub fn size_for(_width: usize, _height: usize) -> (usize, usize) {
        (128, 96)
    }
    pub fn new(_width: usize, _height: usize) -> Self {
        Self
    }
    pub fn push(&mut self, _frame_ns: i64, _grey: &[u8]) {}
}
pub fn find(_: &Signal, _: &Signal, _: Search) -> Result<Found, Refusal> {
    Err(Refusal::Unsuited)
}
pub fn find_pooled(_: &[(&Signal, &Signal)], _: Search) -> Result<Found, Refusal> {
    Err(Refusal::Unsuited)
}
