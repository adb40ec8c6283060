//! Comparing a re-encoded frame with the picture that it should show.

/// Frames are compared at this size, where most of an encoder's noise averages out, and in 4:2:0, since an
/// encoder may have halved their colour resolution.
pub(super) const SIDE: usize = 64;
const LUMA_BYTES: usize = SIDE * SIDE;
pub(super) const THUMBNAIL_BYTES: usize = LUMA_BYTES * 3 / 2;

/// Differences below this are rounding, and say nothing about which picture is nearer.
const NOISE: f64 = 4.0;

/// The ways in which a picture is tried elsewhere, in pixels of a thumbnail and as factors.
const SHIFTS: [f64; 9] = [0.0, -1.0, 1.0, -2.0, 2.0, -4.0, 4.0, -8.0, 8.0];
const ZOOMS: [f64; 6] = [0.75, 0.87, 0.95, 1.05, 1.15, 1.33];

pub(super) fn mean_squared_difference(one: &[u8], other: &[u8]) -> f64 {
    let sum: u64 =
        one.iter().zip(other).map(|(&one, &other)| u64::from(one.abs_diff(other)).pow(2)).sum();
    sum as f64 / one.len() as f64
}

/// Whether a picture at the distance `rival` explains a frame much better than its own does.
pub(super) fn is_beaten(own: f64, rival: f64) -> bool {
    own > 2.0 * rival + NOISE
}

/// How a thumbnail is out of place, if it is much nearer to the expected one after a change.
/// A calm scene resembles itself however it is cut, so the distance alone would not tell.
pub(super) fn misplacement(shown: &[u8], expected: &[u8]) -> Option<&'static str> {
    let middle = (SIDE - 1) as f64 / 2.0;
    let fits = |to: &dyn Fn(f64, f64) -> (f64, f64)| {
        let (mut own, mut rival, mut count) = (0.0, 0.0, 0.0);
        for (at, &value) in shown[..LUMA_BYTES].iter().enumerate() {
            let (x, y) = to((at % SIDE) as f64 - middle, (at / SIDE) as f64 - middle);
            if x.abs() <= middle && y.abs() <= middle {
                let there = (y + middle + 0.5) as usize * SIDE + (x + middle + 0.5) as usize;
                own += f64::from(u32::from(value.abs_diff(expected[at])).pow(2));
                rival += f64::from(u32::from(value.abs_diff(expected[there])).pow(2));
                count += 1.0;
            }
        }
        is_beaten(own / count, rival / count)
    };
    let signs = [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];
    let mut shifts = SHIFTS.iter().flat_map(|right| SHIFTS.iter().map(move |down| (right, down)));
    if signs.iter().any(|(a, b)| fits(&|x, y| (a * x, b * y)) || fits(&|x, y| (a * y, b * x))) {
        Some("flipped or rotated otherwise")
    } else if shifts.any(|(right, down)| fits(&|x, y| (x + right, y + down)))
        || ZOOMS.iter().any(|zoom| fits(&|x, y| (x * zoom, y * zoom)))
    {
        Some("cropped otherwise")
    } else {
        None
    }
}
