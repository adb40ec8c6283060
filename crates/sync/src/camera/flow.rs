//! The motion of a whole picture, from that of its cells.

use super::plane::{ACROSS, CELLS, Changed, Plane, Shift};
use crate::numbers::{median, most};

/// Right, down, turn and growth, each as the pixels by which it moves a corner.
type Whole = [f32; 4];
/// Each cell's shift, and how much texture it had to go by.
type Cells = [(Shift, f32); CELLS];

fn expected([right, down, turn, growth]: Whole, [x, y]: Shift) -> Shift {
    [right + growth * x - turn * y, down + growth * y + turn * x]
}

/// The motion of the whole picture and of each cell, in pixels of the full size. The whole is given
/// twice: as a blend of the cells, which is smooth where near and far things move differently, and
/// as what most cells share, which a hand or a passer-by does not sway.
pub(crate) fn between(before: &[Plane; 3], after: &[Plane; 3]) -> ([Whole; 2], [Shift; CELLS]) {
    let places: [Shift; CELLS] = std::array::from_fn(|cell| before[0].place(cell));
    let [right, down] = before[2].search(&after[2]);
    let mut whole = [0.5 * right, 0.5 * down, 0.0, 0.0];
    let mut cells = [([0.0; 2], 0.0); CELLS];
    for level in (0..3).rev() {
        whole = whole.map(|x| 2.0 * x);
        for (cell, found) in cells.iter_mut().enumerate() {
            let own = level == 0 && found.1 > 0.0;
            let start = if own { found.0.map(|x| 2.0 * x) } else { expected(whole, places[cell]) };
            *found = before[level].follow(&after[level], cell, start);
        }
        whole = shared(&places, &cells).unwrap_or(whole);
    }
    ([blended(&places, &cells).unwrap_or(whole), whole], cells.map(|cell| cell.0))
}

fn textures(cells: &Cells) -> [f32; CELLS] {
    let richest = cells.iter().map(|cell| cell.1).fold(1e-6, f32::max);
    cells.map(|cell| cell.1 / (cell.1 + 0.3 * richest))
}

/// The square of each cell's distance from a motion.
fn misses(places: &[Shift; CELLS], cells: &Cells, whole: Whole) -> [f32; CELLS] {
    std::array::from_fn(|k| {
        let [x, y] = expected(whole, places[k]);
        (cells[k].0[0] - x).powi(2) + (cells[k].0[1] - y).powi(2)
    })
}

fn blended(places: &[Shift; CELLS], cells: &Cells) -> Option<Whole> {
    let textures = textures(cells);
    let all: [_; CELLS] = std::array::from_fn(|k| (k, textures[k]));
    reweighted(places, cells, fitted(places, cells, &all)?)
}

fn shared(places: &[Shift; CELLS], cells: &Cells) -> Option<Whole> {
    let textures = textures(cells);
    // Two cells define a motion. Roots of the misses favour the one that most fit closely.
    let pairs = (0..CELLS)
        .flat_map(|i| (i + 2..CELLS).map(move |j| (i, j)))
        .filter(|(i, j)| j - i != ACROSS);
    let trials =
        pairs.filter_map(|(i, j)| fitted(places, cells, &[(i, textures[i]), (j, textures[j])]));
    let cost = |whole: Whole| {
        misses(places, cells, whole)
            .iter()
            .zip(textures)
            .map(|(miss, w)| w * (miss + 1e-4).sqrt().sqrt())
            .sum::<f32>()
    };
    reweighted(places, cells, most(trials, |&whole| -f64::from(cost(whole)))?)
}

/// Fits again, with less weight on the cells that are far from `whole`.
fn reweighted(places: &[Shift; CELLS], cells: &Cells, mut whole: Whole) -> Option<Whole> {
    let textures = textures(cells);
    for _ in 0..2 {
        let misses = misses(places, cells, whole);
        let textured = (0..CELLS).filter(|&k| textures[k] > 0.3);
        let scale = 4.0 * median(textured.map(|k| f64::from(misses[k]))) as f32 + 1e-4;
        let weights: [_; CELLS] =
            std::array::from_fn(|k| (k, textures[k] / (1.0 + misses[k] / scale).powi(2)));
        whole = fitted(places, cells, &weights)?;
    }
    Some(whole)
}

/// The least squares fit to some cells, each with a weight.
fn fitted(places: &[Shift; CELLS], cells: &Cells, weights: &[(usize, f32)]) -> Option<Whole> {
    let [mut total, mut x, mut y, mut u, mut v, mut spread, mut turn, mut growth] = [0.0; 8];
    for &(k, w) in weights {
        let ([px, py], [su, sv]) = (places[k], cells[k].0);
        (total, x, y, u, v) = (total + w, x + w * px, y + w * py, u + w * su, v + w * sv);
        spread += w * (px * px + py * py);
        turn += w * (px * sv - py * su);
        growth += w * (px * su + py * sv);
    }
    let [x, y, u, v, spread, turn, growth] =
        [x, y, u, v, spread, turn, growth].map(|sum| sum / total);
    let spread = spread - x * x - y * y + 1e-3;
    let (turn, growth) = ((turn - x * v + y * u) / spread, (growth - x * u - y * v) / spread);
    (total > 1e-6).then_some([u - growth * x + turn * y, v - growth * y - turn * x, turn, growth])
}

/// The shift of whatever changed: in the whole picture, and in its left, right, top and bottom.
pub(crate) fn of_changes(cells: &[Changed; CELLS]) -> [Shift; 5] {
    let parts: [fn(usize) -> bool; 5] = [
        |_| true,
        |k| k % ACROSS < ACROSS / 2,
        |k| k % ACROSS >= ACROSS / 2,
        |k| k < 2 * ACROSS,
        |k| k >= ACROSS,
    ];
    parts.map(|part| {
        let sum =
            |term: usize| (0..CELLS).filter(|&k| part(k)).map(|k| cells[k][term]).sum::<f32>();
        // The damping makes noise in a still picture no motion.
        let damping = 300.0 + 0.01 * (sum(0) + sum(2));
        let (xx, xy, yy, xe, ye) = (sum(0) + damping, sum(1), sum(2) + damping, sum(3), sum(4));
        [yy * xe - xy * ye, xx * ye - xy * xe].map(|x| x / (xx * yy - xy * xy))
    })
}
