//! How a cell of a picture moves from one frame to the next, by Lucas and Kanade's method.

use crate::numbers::most;

pub(crate) const ACROSS: usize = 4;
const DOWN: usize = 3;
pub(crate) const CELLS: usize = ACROSS * DOWN;

pub(crate) type Shift = [f32; 2];
/// The normal equations for the shift of the pixels that changed. Those of several cells add up.
pub(crate) type Changed = [f32; 5];

#[derive(Debug, Clone)]
pub(crate) struct Plane {
    width: usize,
    height: usize,
    pixels: Vec<f32>,
}

impl Plane {
    /// A frame, blurred a little, at its own size, at half and at a quarter.
    pub fn pyramid(width: usize, height: usize, grey: &[u8]) -> [Self; 3] {
        let full =
            Self { width, height, pixels: grey.iter().map(|&x| f32::from(x)).collect() }.blurred();
        let half = full.halved();
        let quarter = half.halved();
        [full, half, quarter]
    }

    /// Two pixels narrower and lower.
    fn blurred(&self) -> Self {
        let (width, height) = (self.width - 2, self.height - 2);
        let (mut pixels, mut sums) = (Vec::with_capacity(width * height), Vec::new());
        for y in 0..height {
            let rows = self.row(y).iter().zip(self.row(y + 1)).zip(self.row(y + 2));
            sums.clear();
            sums.extend(rows.map(|((above, x), below)| above + 2.0 * x + below));
            pixels.extend(
                sums.iter()
                    .zip(&sums[1..])
                    .zip(&sums[2..])
                    .map(|((left, x), right)| (left + 2.0 * x + right) / 16.0),
            );
        }
        Self { width, height, pixels }
    }

    fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            let squares = self
                .row(2 * y)
                .as_chunks::<2>()
                .0
                .iter()
                .zip(self.row(2 * y + 1).as_chunks::<2>().0);
            pixels.extend(
                squares.map(|(above, below)| 0.25 * (above[0] + above[1] + below[0] + below[1])),
            );
        }
        Self { width, height, pixels }
    }

    fn row(&self, y: usize) -> &[f32] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The columns and rows of a cell that stay clear of the edges, also when moved by `by`.
    fn cell(&self, cell: usize, by: [isize; 2]) -> [std::ops::Range<usize>; 2] {
        let part = |k: usize, parts: usize, size: usize, by: isize| {
            let from = ((k * size / parts) as isize).max(1).max(-by);
            let to = (((k + 1) * size / parts) as isize)
                .min(size as isize - 1)
                .min(size as isize - 1 - by);
            if from < to { from as usize..to as usize } else { 0..0 }
        };
        [
            part(cell % ACROSS, ACROSS, self.width, by[0]),
            part(cell / ACROSS, DOWN, self.height, by[1]),
        ]
    }

    /// What changed in a cell: how much, apart from its brightness, and the sums for a shift.
    pub fn change(&self, next: &Self, cell: usize) -> (f32, Changed) {
        let [columns, rows] = self.cell(cell, [0, 0]);
        let (n, count) = (columns.len(), (columns.len() * rows.len()).max(1) as f32);
        let [mut sum, mut squares, mut xx, mut xy, mut yy, mut xe, mut ye] = [0.0f32; 7];
        for y in rows {
            let [a, b] = [self, next].map(|plane| plane.around(columns.start, y, n));
            for i in 0..n {
                let error = a[0][i] - b[0][i];
                let gx = 0.25 * (a[2][i] - a[1][i] + b[2][i] - b[1][i]);
                let gy = 0.25 * (a[4][i] - a[3][i] + b[4][i] - b[3][i]);
                // Pixels that stay as they were are background.
                let weight = error * error / (error * error + 25.0);
                let (wx, wy) = (weight * gx, weight * gy);
                (sum, squares) = (sum + error, squares + error * error);
                (xx, xy, yy) = (xx + wx * gx, xy + wx * gy, yy + wy * gy);
                (xe, ye) = (xe + wx * error, ye + wy * error);
            }
        }
        (((squares - sum * sum / count).max(0.0) / count).sqrt(), [xx, xy, yy, xe, ye])
    }

    /// `n` pixels of a row, and those left of, right of, above and below them.
    fn around(&self, x: usize, y: usize, n: usize) -> [&[f32]; 5] {
        [(x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
            .map(|(x, y)| &self.row(y)[x..][..n])
    }

    /// The shift in whole pixels that fits best, for motion too fast for gradients.
    pub fn search(&self, next: &Self) -> Shift {
        let (width, height) = (self.width as isize, self.height as isize);
        let misfit = |[dx, dy]: [isize; 2]| {
            let (mut sum, mut count) = (0.0, 0.0);
            for y in ((-dy).max(0)..height.min(height - dy)).step_by(2) {
                let before = &self.row(y as usize)[(-dx).max(0) as usize..];
                let after = &next.row((y + dy) as usize)[dx.max(0) as usize..];
                sum += before.iter().zip(after).map(|(a, b)| (a - b).abs()).sum::<f32>();
                count += before.len().min(after.len()) as f32;
            }
            f64::from(sum / count) * (1.0 + 0.02 * (dx.abs() + dy.abs()) as f64)
        };
        let reach = |most_x: isize, most_y: isize| {
            let shifts =
                (-most_y..=most_y).flat_map(|dy| (-most_x..=most_x).map(move |dx| [dx, dy]));
            most([[0, 0]].into_iter().chain(shifts), |&shift| -misfit(shift)).unwrap_or([0, 0])
        };
        let still =
            reach(1, 1) == [0, 0] && misfit([0, 0]) < 0.7 * misfit([1, 1]).min(misfit([-1, 1]));
        if still { [0.0; 2] } else { reach(width / 4, height / 4).map(|x| x as f32) }
    }

    /// Improves a cell's shift, and says how much texture there is to go by.
    pub fn follow(&self, next: &Self, cell: usize, mut shift: Shift) -> (Shift, f32) {
        let mut texture = 0.0;
        for _ in 0..3 {
            let by = shift.map(|x| x.floor() as isize);
            let [columns, rows] = self.cell(cell, by);
            let count = (columns.len() * rows.len()) as f32;
            if count < 9.0 {
                return (shift, 0.0);
            }
            let (fx, fy, n) = (shift[0] - by[0] as f32, shift[1] - by[1] as f32, columns.len());
            let [mut xx, mut xy, mut yy, mut xe, mut ye, mut sx, mut sy, mut se] = [0.0f32; 8];
            for y in rows {
                let there = |dx: isize, dy: isize| {
                    &next.row(y.wrapping_add_signed(by[1] + dy))
                        [columns.start.wrapping_add_signed(by[0] + dx)..][..n]
                };
                let [centre, left, right, above, below] = self.around(columns.start, y, n);
                let (a, b, c, d) = (there(0, 0), there(1, 0), there(0, 1), there(1, 1));
                for i in 0..n {
                    let (top, bottom) = (a[i] + fx * (b[i] - a[i]), c[i] + fx * (d[i] - c[i]));
                    let error = centre[i] - top - fy * (bottom - top);
                    let (gx, gy) = (0.5 * (right[i] - left[i]), 0.5 * (below[i] - above[i]));
                    (xx, xy, yy) = (xx + gx * gx, xy + gx * gy, yy + gy * gy);
                    (xe, ye) = (xe + gx * error, ye + gy * error);
                    (sx, sy, se) = (sx + gx, sy + gy, se + error);
                }
            }
            // Taking out the means allows for a change of exposure. The damping holds a blank cell.
            let damping = 0.05 * count + 0.01 * (xx + yy);
            let (xx, xy, yy) = (
                xx - sx * sx / count + damping,
                xy - sx * sy / count,
                yy - sy * sy / count + damping,
            );
            let (xe, ye, determinant) =
                (xe - sx * se / count, ye - sy * se / count, xx * yy - xy * xy);
            let step =
                [yy * xe - xy * ye, xx * ye - xy * xe].map(|x| (x / determinant).clamp(-1.5, 1.5));
            shift = [shift[0] + step[0], shift[1] + step[1]];
            texture = (determinant / (xx + yy) - 0.5 * damping).max(0.0).sqrt();
            if step[0].abs() + step[1].abs() < 0.2 {
                break;
            }
        }
        (shift, texture)
    }

    /// A cell's centre from the picture's, with the corners at a distance of one.
    pub fn place(&self, cell: usize) -> Shift {
        let (width, height) = (self.width as f32, self.height as f32);
        let centre = |k: usize, parts: usize| 2.0 * (k as f32 + 0.5) / parts as f32 - 1.0;
        [centre(cell % ACROSS, ACROSS) * width, centre(cell / ACROSS, DOWN) * height]
            .map(|x| x / width.hypot(height))
    }
}
