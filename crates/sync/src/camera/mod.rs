//! A camera's frames, reduced as they come to a few numbers each.

mod flow;
mod plane;

use std::ops::Range;

use plane::{CELLS, Plane};

use crate::track::{Track, rows};
use crate::{Refusal, Series, Side};

const PIXELS: f64 = 128.0 * 72.0;
const SMALLEST_SIDE: usize = 18;
const WIDTH: usize = BACKGROUND.end;

/// Some of the numbers kept for each frame.
pub(crate) type Part = Range<usize>;
/// The whole picture's shift and turn, which follow the camera's rotation.
pub(crate) const TURNING: Part = 0..3;
/// Also its growth and each cell's shift, which follow anything that moves.
pub(crate) const FLOW: Part = 0..4 + 2 * CELLS;
/// How much each cell changed, in whatever direction.
pub(crate) const CHANGE: Part = FLOW.end..FLOW.end + CELLS;
/// The shift of the pixels that changed, which follows an arm across a still background.
pub(crate) const MOVERS: Part = CHANGE.end..CHANGE.end + 10;
/// The shift and turn of most of the picture, whatever crosses the rest.
pub(crate) const BACKGROUND: Part = MOVERS.end..MOVERS.end + 3;

/// The motion in a camera's pictures. It holds one frame, and 432 bytes for each that has passed.
#[derive(Debug, Clone)]
pub struct ImageMotion {
    size: (usize, usize),
    last: Option<[Plane; 3]>,
    series: Series,
    malformed: bool,
}

impl ImageMotion {
    /// The size to scale pictures to, by averaging areas. More pixels would only cost time.
    pub fn size_for(width: usize, height: usize) -> (usize, usize) {
        let scale = (PIXELS / (width as f64 * height as f64)).sqrt().min(1.0);
        let side =
            |pixels: usize| (2 * (0.5 * scale * pixels as f64).round() as usize).max(SMALLEST_SIDE);
        (side(width), side(height))
    }

    /// For frames of this size, at least 18 pixels each way.
    pub fn new(width: usize, height: usize) -> Self {
        let series = Series::new(Vec::new(), WIDTH, Vec::new());
        Self {
            size: (width, height),
            last: None,
            series,
            malformed: width.min(height) < SMALLEST_SIDE,
        }
    }

    /// Adds the next frame: one byte of brightness for each pixel, row by row.
    pub fn push(&mut self, frame_ns: i64, grey: &[u8]) {
        self.malformed |= self.size.0.checked_mul(self.size.1) != Some(grey.len());
        if self.malformed {
            return;
        }
        let frame = Plane::pyramid(self.size.0, self.size.1, grey);
        self.series.times.push(frame_ns);
        if let Some(last) = &self.last {
            let ([whole, background], cells) = flow::between(last, &frame);
            let changes: [_; CELLS] = std::array::from_fn(|cell| last[0].change(&frame[0], cell));
            let movers = flow::of_changes(&changes.map(|change| change.1));
            let row = whole.into_iter().chain(cells.into_iter().flatten());
            let row = row.chain(changes.map(|change| change.0)).chain(movers.into_iter().flatten());
            self.series.values.extend(row.chain(background.into_iter().take(3)).map(f64::from));
        } else {
            self.series.values.extend([0.0; WIDTH]);
        }
        self.last = Some(frame);
    }

    pub(crate) fn times(&self) -> &[i64] {
        &self.series.times
    }

    pub(crate) fn track(&self, part: Part, origin_ns: i64, side: Side) -> Result<Track, Refusal> {
        if self.malformed {
            return Err(Refusal::Malformed(side));
        }
        let rows = rows(&self.series, origin_ns, side, |row| row.iter().all(|x| x.is_finite()))?;
        let channels = part.map(|k| rows.iter().map(|row| row.1[k]).collect()).collect();
        Track::of_increments(rows.iter().map(|row| row.0).collect(), channels, side)
    }
}
