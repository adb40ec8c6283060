//! A few pixels of chosen frames, to tell what a camera saw.

use ca3_core::Recording;

use super::raw_frames;
use crate::Result;
use crate::source::Source;

const GRID: [u32; 2] = [128, 96];

/// The brightness, from 0 to 255, of a grid of single pixels in each of some frames, which rise. Nothing is
/// averaged, so the sensor's noise stays.
pub fn glances(recording: &dyn Recording, stream: usize, frames: &[u64]) -> Result<Vec<Vec<u8>>> {
    let source = Source::open(recording, stream)?;
    let [width, height] = GRID;
    let filters = format!(",scale={width}:{height}:flags=neighbor,format=gray");
    raw_frames(&source, &source.samples_of(frames)?, &filters, [width, height, 1])
}
