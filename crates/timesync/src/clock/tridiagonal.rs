//! The normal equations of a broken line, in which each knot meets only its neighbours.

/// Keeps the system solvable when every point beside a knot was rejected.
const RIDGE: f64 = 1e-18;

pub(super) struct Tridiagonal {
    diagonal: Vec<f64>,
    /// The entry that joins each knot to the next; the last is zero.
    beside: Vec<f64>,
    right: Vec<f64>,
}

impl Tridiagonal {
    pub(super) fn new(knots: usize) -> Self {
        Self { diagonal: vec![0.0; knots], beside: vec![0.0; knots], right: vec![0.0; knots] }
    }

    /// Adds a point that lies the fraction `along` of the way from `knot` to the next.
    pub(super) fn add(&mut self, knot: usize, along: f64, weight: f64, value: f64) {
        let near = 1.0 - along;
        self.diagonal[knot] += weight * near * near;
        self.right[knot] += weight * near * value;
        if knot + 1 < self.diagonal.len() {
            self.beside[knot] += weight * near * along;
            self.diagonal[knot + 1] += weight * along * along;
            self.right[knot + 1] += weight * along * value;
        }
    }

    /// Forward elimination: leaves the pivots in `diagonal` and the multipliers in `beside`.
    fn eliminate(&mut self) {
        for knot in 0..self.diagonal.len() {
            self.diagonal[knot] = self.diagonal[knot].max(RIDGE);
            let multiplier = self.beside[knot] / self.diagonal[knot];
            if knot + 1 < self.diagonal.len() {
                self.diagonal[knot + 1] -= multiplier * self.beside[knot];
                self.right[knot + 1] -= multiplier * self.right[knot];
            }
            self.beside[knot] = multiplier;
        }
    }

    pub(super) fn solve(mut self) -> Vec<f64> {
        self.eliminate();
        let mut next = 0.0;
        for knot in (0..self.diagonal.len()).rev() {
            next = self.right[knot] / self.diagonal[knot] - self.beside[knot] * next;
            self.right[knot] = next;
        }
        self.right
    }

    /// The inverse matrix's diagonal, each entry with the one to its right.
    pub(super) fn inverse_band(mut self) -> Vec<(f64, f64)> {
        self.eliminate();
        let mut band = vec![(0.0, 0.0); self.diagonal.len()];
        let mut next = 0.0;
        for knot in (0..self.diagonal.len()).rev() {
            let shared = -self.beside[knot] * next;
            next = 1.0 / self.diagonal[knot] - self.beside[knot] * shared;
            band[knot] = (next, shared);
        }
        band
    }
}
