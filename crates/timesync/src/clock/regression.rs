//! Robust regression of a continuous broken line, with knots only where the residuals ask for them.
//!
//! Times are floats here, so callers subtract an integer origin first.

use std::ops::Range;

use super::noise::{Point, least_scale, local_noise, median, misfit, robust_scale};
use super::tridiagonal::Tridiagonal;

/// Huber's constant, for 95 % efficiency under normal noise.
const HUBER_LIMIT: f64 = 1.345;
const HUBER_EFFICIENCY: f64 = 0.95;
const REWEIGHTINGS: usize = 12;
const OUTLIER_SCALES: f64 = 6.0;
/// A residual below this is never an outlier, however exact the other pairs are.
const OUTLIER_FLOOR_NS: f64 = 10_000.0;
/// With fewer points than this, nothing tells an outlier from the rest.
const ROBUST_POINTS: usize = 5;
const POINTS_FOR_KNOTS: usize = 12;
const KNOT_ROUNDS: usize = 8;
/// No crystal's rate is this far off. A simulator's is, and it changes with the computer's load.
const WILD_RATE: f64 = 1e-3;
/// A line that misses such a clock by more than this is tried with knots all along it.
const WILD_SCALE_NS: f64 = 1e6;
const POINTS_PER_EVEN_KNOT: usize = 3;
const MOST_EVEN_KNOTS: usize = 4096;

/// A broken line through points sorted by time.
pub(super) struct Regression<'a> {
    points: &'a [Point],
    /// Indices of the points that carry a knot. A single knot makes the line level.
    pub(super) knots: Vec<usize>,
    pub(super) offsets: Vec<f64>,
    pub(super) rejected: Vec<bool>,
    residuals: Vec<f64>,
    weights: Vec<f64>,
    scale: f64,
    least_scale: f64,
    /// The error that each point is known to have, whatever the residuals show.
    least_error: f64,
}

impl<'a> Regression<'a> {
    /// Fits a constant to at least one point.
    pub(super) fn level(points: &'a [Point], least_error: f64) -> Self {
        let mut fit = Self::start(points, vec![points.len() / 2], 0.0, least_error);
        fit.settle();
        fit.reject_outliers();
        fit
    }

    /// Fits a line to points whose first and last times differ.
    pub(super) fn line(points: &'a [Point], may_bend: bool, least_error: f64) -> Self {
        let count = points.len();
        let lags = [count / 4, count / 3, count / 2].map(|lag| lag.max(1));
        let chords = lags.iter().flat_map(|&lag| points.iter().zip(&points[lag..]));
        let slope = median(
            chords
                .filter(|(a, b)| b.time > a.time)
                .map(|(a, b)| (b.offset - a.offset) / (b.time - a.time)),
        );
        let mut fit = Self::start(points, vec![0, count - 1], slope, least_error);
        fit.settle();
        if may_bend && count >= POINTS_FOR_KNOTS {
            fit.place_knots();
            fit = fit.with_even_knots().unwrap_or(fit);
        }
        fit.reject_outliers();
        fit
    }

    /// A line that can follow a clock whose rate changes all the time, if this is one.
    fn with_even_knots(&self) -> Option<Self> {
        let (points, last) = (self.points, self.points.len() - 1);
        let gain = self.offsets[self.offsets.len() - 1] - self.offsets[0];
        let slope = gain / (points[last].time - points[0].time);
        if slope.abs() < WILD_RATE || self.scale < WILD_SCALE_NS {
            return None;
        }
        let step = last.div_ceil(MOST_EVEN_KNOTS).max(POINTS_PER_EVEN_KNOT);
        let knots: Vec<_> = (0..=last - step).step_by(step).chain([last]).collect();
        if !knots.is_sorted_by(|&one, &next| points[one].time < points[next].time) {
            return None;
        }
        let mut fit = Self::start(points, knots, slope, self.least_error);
        fit.settle();
        let mapped =
            fit.knots.iter().zip(&fit.offsets).map(|(&at, offset)| points[at].time + offset);
        let rises = mapped.is_sorted_by(|one, next| one + 1.0 < *next);
        (rises && 2.0 * fit.scale < self.scale).then_some(fit)
    }

    fn start(points: &'a [Point], knots: Vec<usize>, slope: f64, least_error: f64) -> Self {
        let intercept = median(points.iter().map(|p| p.offset - slope * p.time));
        Self {
            points,
            offsets: knots.iter().map(|&k| intercept + slope * points[k].time).collect(),
            knots,
            rejected: vec![false; points.len()],
            residuals: points.iter().map(|p| p.offset - intercept - slope * p.time).collect(),
            weights: vec![0.0; points.len()],
            scale: 1.0,
            least_scale: least_scale(points).max(least_error),
            least_error,
        }
    }

    /// Calls `visit` with each point's index, the knot before it, and how far it is to the next.
    fn walk(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let mut knot = 0;
        for (index, point) in self.points.iter().enumerate() {
            if knot + 2 < self.knots.len() && index >= self.knots[knot + 1] {
                knot += 1;
            }
            let from = self.points[self.knots[knot]].time;
            let to = self.knots.get(knot + 1).map(|&next| self.points[next].time);
            visit(index, knot, to.map_or(0.0, |to| (point.time - from) / (to - from)));
        }
    }

    fn standardised(&self, index: usize) -> f64 {
        self.residuals[index] * self.points[index].weight.sqrt()
    }

    pub(super) fn accepted(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.points.len()).filter(|&index| !self.rejected[index])
    }

    /// Minimises the Huber loss by reweighted least squares.
    fn settle(&mut self) {
        for _ in 0..REWEIGHTINGS {
            // The median residual of a short series is too small: the fit has used some up.
            let spare = self.points.len().saturating_sub(self.knots.len()).max(1) as f64;
            let scale = robust_scale(self.accepted().map(|index| self.standardised(index)));
            self.scale = (scale * (1.0 + 5.0 / spare)).max(self.least_scale);
            for index in 0..self.points.len() {
                let huber = HUBER_LIMIT * self.scale / self.standardised(index).abs();
                let share = if self.points.len() < ROBUST_POINTS { 1.0 } else { huber.min(1.0) };
                let share = if self.rejected[index] { 0.0 } else { share };
                self.weights[index] = share * self.points[index].weight;
            }
            self.offsets = self.normal_equations(&self.weights).solve();
            let mut residuals = std::mem::take(&mut self.residuals);
            self.walk(|index, knot, along| {
                let next = self.offsets.get(knot + 1).unwrap_or(&0.0);
                let fitted = (1.0 - along) * self.offsets[knot] + along * next;
                residuals[index] = self.points[index].offset - fitted;
            });
            self.residuals = residuals;
        }
    }

    fn normal_equations(&self, weights: &[f64]) -> Tridiagonal {
        let mut system = Tridiagonal::new(self.knots.len());
        self.walk(|index, knot, along| {
            system.add(knot, along, weights[index], self.points[index].offset);
        });
        system
    }

    fn reject_outliers(&mut self) {
        if self.points.len() >= ROBUST_POINTS {
            self.rejected = (0..self.points.len())
                .map(|index| {
                    self.standardised(index).abs() > OUTLIER_SCALES * self.scale
                        && self.residuals[index].abs() > OUTLIER_FLOOR_NS
                })
                .collect();
            self.settle();
        }
    }

    /// Splits every stretch that bends, then lets each knot move or go, until nothing changes.
    fn place_knots(&mut self) {
        let noise = 2.0 * local_noise(self.points.windows(3));
        for _ in 0..KNOT_ROUNDS {
            let scale = self.scale.min(noise).max(self.least_scale);
            let needed = (3.0 * libm::log(self.points.len() as f64) + 6.0) * scale * scale;
            let mut knots = vec![0];
            for stretch in self.knots.windows(2) {
                knots.extend(self.best_bend(stretch[0]..stretch[1] + 1, needed));
                knots.push(stretch[1]);
            }
            let mut inner = 1;
            while inner + 1 < knots.len() {
                if let Some(moved) = self.best_bend(knots[inner - 1]..knots[inner + 1] + 1, needed)
                {
                    knots[inner] = moved;
                    inner += 1;
                } else {
                    knots.remove(inner);
                }
            }
            if knots == self.knots {
                break;
            }
            self.knots = knots;
            self.settle();
        }
    }

    /// The point where one bend lowers the weighted squares the most, if by more than `needed`.
    fn best_bend(&self, range: Range<usize>, needed: f64) -> Option<usize> {
        let margin = (self.points.len() / 6).clamp(4, 8);
        let (points, weights) = (&self.points[range.clone()], &self.weights[range.clone()]);
        let (first, last) = (points.first()?.time, points.last()?.time);
        let terms = || points.iter().zip(weights);
        let total: f64 = weights.iter().sum();
        let centre = terms().map(|(p, w)| w * p.time).sum::<f64>() / total;
        let level = terms().map(|(p, w)| w * p.offset).sum::<f64>() / total;
        let spread: f64 = terms().map(|(p, w)| w * (p.time - centre) * (p.time - centre)).sum();
        let slope =
            terms().map(|(p, w)| w * (p.time - centre) * (p.offset - level)).sum::<f64>() / spread;

        // Weighted sums over the points after the candidate, of 1, t, t², r and r·t.
        let (mut count, mut sum_t, mut sum_tt, mut sum_r, mut sum_rt) = (0.0, 0.0, 0.0, 0.0, 0.0);
        let mut best = (needed, None);
        for (index, (point, weight)) in terms().enumerate().rev() {
            let t = point.time - centre;
            let inside = point.time > first && point.time < last;
            if inside && index >= margin && index + margin < points.len() {
                let (hinge, hinge_t) = (sum_t - t * count, sum_tt - t * sum_t);
                let norm = hinge_t - t * hinge - hinge * hinge / total - hinge_t * hinge_t / spread;
                let pull = sum_rt - t * sum_r;
                if norm > 1e-13 * spread && pull * pull / norm > best.0 {
                    best = (pull * pull / norm, Some(range.start + index));
                }
            }
            let residual = point.offset - level - slope * t;
            count += weight;
            sum_t += weight * t;
            sum_tt += weight * t * t;
            sum_r += weight * residual;
            sum_rt += weight * residual * t;
        }
        best.1
    }

    /// Per knot, its standard error and its correlation with the next. `None` where the points
    /// are too few to show their own scatter.
    pub(super) fn errors(&self) -> Option<Vec<(f64, f64)>> {
        let spare = self.accepted().count().checked_sub(self.knots.len()).filter(|&n| n > 0)?;
        let residuals: Vec<_> = self.accepted().map(|index| self.standardised(index)).collect();
        let squares: f64 = residuals.iter().map(|residual| residual * residual).sum();
        // Dividing by two less than the degrees of freedom gives the variance of Student's t.
        // A single residual is often small by chance, and needs more to cover as much.
        let freedom = if spare == 1 { 0.1 } else { (spare as f64 - 2.0).max(spare as f64 / 3.0) };
        let variance = (squares / freedom / HUBER_EFFICIENCY).max(self.least_error.powi(2));
        let mut weights = vec![0.0; self.points.len()];
        self.accepted().for_each(|index| weights[index] = self.points[index].weight);
        let band = self.normal_equations(&weights).inverse_band();
        let misfit = misfit(&residuals);
        let total = |unscaled: f64| variance * unscaled + misfit;
        let errors = band.iter().enumerate().map(|(knot, &(own, shared))| {
            let next = band.get(knot + 1).map_or(own, |next| next.0);
            let both = (total(own) * total(next)).sqrt();
            (total(own).sqrt(), if both > 0.0 { total(shared) / both } else { 0.0 })
        });
        Some(errors.collect())
    }
}
