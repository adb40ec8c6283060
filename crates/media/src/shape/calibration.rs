//! A camera's calibration after the steps.
//!
//! The steps move pixels and leave the camera where it is. So its frame, and the distortion and rectification
//! that are stated in that frame, stay as they are, and the matrices that give pixels take the whole change.

use ca3_core::{Calibration, Picture};

use super::geometry::Geometry;
use crate::Orientation;

/// The first two rows of a map of pixel coordinates.
type Affine = [[f64; 3]; 2];

pub(super) fn follow(given: &Calibration, stored: &Picture, geometry: &Geometry) -> Calibration {
    let size = [stored.width, stored.height];
    let calibrated =
        if given.width == 0 || given.height == 0 { size } else { [given.width, given.height] };
    // A phone's video lies on its side, and may have been calibrated as a player shows it.
    let upright = Orientation::of_picture(stored);
    let is_wide = |[width, height]: [u32; 2]| width.cmp(&height);
    let turn = match upright.transposes() && is_wide(calibrated) != is_wide(size) {
        true => geometry.turn.after(upright),
        false => geometry.turn,
    };
    let Geometry { turned, kept, filled, .. } = *geometry;
    let place = |[x, y]: [f64; 2]| {
        // Whole coordinates are the centres of pixels, and sizes scale from their edges.
        let share = [(x + 0.5) / f64::from(calibrated[0]), (y + 0.5) / f64::from(calibrated[1])];
        let share = turn.place_of(share);
        [0, 1].map(|axis| {
            let within = share[axis] * f64::from(turned[axis]) - f64::from(kept.corner[axis]);
            let scale = f64::from(filled.size[axis]) / f64::from(kept.size[axis]);
            within * scale + f64::from(filled.corner[axis]) - 0.5
        })
    };
    let [width, height] = calibrated.map(f64::from);
    let [origin, right, down] = [[0.0, 0.0], [width, 0.0], [0.0, height]].map(place);
    let map: Affine = [0, 1].map(|axis| {
        [(right[axis] - origin[axis]) / width, (down[axis] - origin[axis]) / height, origin[axis]]
    });
    let mut shaped = given.clone();
    [shaped.width, shaped.height] = geometry.size;
    shaped.intrinsics = multiply(&map, given.intrinsics);
    shaped.projection = given.projection.map(|projection| multiply(&map, projection));
    shaped
}

/// The map times a matrix of three rows.
fn multiply<const N: usize>(map: &Affine, matrix: [f64; N]) -> [f64; N] {
    let columns = N / 3;
    std::array::from_fn(|at| match map.get(at / columns) {
        Some(row) => (0..3).fold(0.0, |sum, k| sum + row[k] * matrix[k * columns + at % columns]),
        None => matrix[at],
    })
}
