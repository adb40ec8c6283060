//! What a caller hands in.

use crate::{ImageMotion, Sound};

/// Timed rows of numbers. Times may be unordered, repeated or far apart, and NaN means absent.
#[derive(Debug, Clone, Default)]
pub struct Series {
    /// Nanoseconds on the signal's own clock.
    pub times: Vec<i64>,
    /// Values in a row.
    pub width: usize,
    /// One row for each time.
    pub values: Vec<f64>,
}

impl Series {
    /// Rows of `width` values.
    pub fn new(times: Vec<i64>, width: usize, values: Vec<f64>) -> Self {
        Self { times, width, values }
    }

    /// One value for each time.
    pub fn scalar(times: Vec<i64>, values: Vec<f64>) -> Self {
        Self::new(times, 1, values)
    }

    /// Whether this is a scalar that rests at two levels, as a trigger line does.
    pub fn is_two_level(&self) -> bool {
        self.width == 1 && crate::edges::two_levels(&self.values).is_some()
    }
}

/// What a device saw. The kinds of two signals decide the method.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Signal {
    /// Instants, such as markers or rising edges.
    Events(Vec<i64>),
    /// When something went on, and when off.
    Intervals(Vec<(i64, i64)>),
    /// The brightness of a light that blinks, or another scalar known to be on or off.
    Light(Series),
    /// A scalar, or several channels such as the positions of joints.
    Values(Series),
    /// A microphone.
    Sound(Sound),
    /// Angular velocity about three axes, in any unit.
    Gyroscope(Series),
    /// Quaternions, with the real part first or last, or 3x3 matrices.
    Orientation(Series),
    /// The motion in a camera's pictures.
    Camera(ImageMotion),
}

/// What is known of the offset beforehand. By default, nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct Search {
    /// Where several offsets fit, the one that is clearly nearest to this is taken.
    pub start_ns: Option<i64>,
    /// Only an offset within this distance of the start, or of zero, is taken.
    pub within_ns: Option<i64>,
}
