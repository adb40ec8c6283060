//! Angular velocity from orientations.

use crate::track::{Track, rows};
use crate::{Refusal, Series, Side};

/// x, y, z, w.
type Quaternion = [f64; 4];

/// The angular velocity in each of the two frames that the orientations relate. Which of them is
/// the body's depends on conventions that files do not state, so both are tried. That also covers
/// a real part that comes first, which only exchanges the two and renames the axes.
pub(crate) fn rates(series: &Series, origin_ns: i64, side: Side) -> Result<Vec<Track>, Refusal> {
    if ![4, 9].contains(&series.width) {
        return Err(Refusal::Malformed(side));
    }
    // Trackers write zeros when they lose the body.
    let usable = |row: &[f64]| (0.01..1e12).contains(&row.iter().map(|x| x * x).sum::<f64>());
    let rows = rows(series, origin_ns, side, usable)?;
    let turns: Vec<Quaternion> = rows.iter().map(|row| quaternion(row.1)).collect();
    let frame = |sign: f64| {
        let increments: Vec<_> =
            (0..turns.len()).map(|i| between(turns[i.max(1) - 1], turns[i], sign)).collect();
        let axes = (0..3).map(|axis| increments.iter().map(|turn| turn[axis]).collect()).collect();
        Track::of_increments(rows.iter().map(|row| row.0).collect(), axes, side)
    };
    Ok(vec![frame(-1.0)?, frame(1.0)?])
}

/// Of any length.
fn quaternion(row: &[f64]) -> Quaternion {
    let &[xx, xy, xz, yx, yy, yz, zx, zy, zz] = row else { return std::array::from_fn(|i| row[i]) };
    // Each line is the quaternion times one of its own parts. The largest is the most exact.
    let lines = [
        [1.0 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1.0 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1.0 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1.0 + xx + yy + zz],
    ];
    lines[crate::numbers::most(0..4, |&i| lines[i][i]).unwrap_or(3)]
}

/// The rotation vector from `p` to `q`, in the rotated frame if `sign` is -1, else the fixed one.
fn between(p: Quaternion, q: Quaternion, sign: f64) -> [f64; 3] {
    let real = crate::numbers::dot(&p, &q);
    let vector: [f64; 3] = std::array::from_fn(|i| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        p[3] * q[i] - q[3] * p[i] + sign * (p[j] * q[k] - p[k] * q[j])
    });
    let length = crate::numbers::dot(&vector, &vector).sqrt();
    // A quaternion and its negative are one orientation, so the shorter way round is meant.
    let scale = 2.0 * length.atan2(real.abs()) * real.signum() / length.max(1e-300);
    vector.map(|x| x * scale)
}
