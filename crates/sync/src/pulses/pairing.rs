//! The pulses that coincide at one line.

use crate::line::{Line, MOST_DRIFT, Reading, Span, stiffness};
use crate::numbers::mean;

#[derive(Debug, Clone)]
pub(crate) struct Pairing {
    pub line: Line,
    pub pairs: Vec<(f64, f64)>,
    /// How many pulses each side has in the overlap.
    pub counts: [usize; 2],
    pub overlap: Span,
}

pub(crate) fn extent(times: &[f64]) -> Span {
    (times[0], times[times.len() - 1])
}

pub(crate) fn within(times: &[f64], span: Span) -> &[f64] {
    let from = times.partition_point(|&t| t < span.0);
    &times[from..times.partition_point(|&t| t <= span.1).max(from)]
}

/// Walks `at` to the time that is nearest to `target`.
pub(crate) fn approach(times: &[f64], at: &mut usize, target: f64) -> f64 {
    while *at + 1 < times.len() && times[*at + 1] - target <= target - times[*at] {
        *at += 1;
    }
    while *at > 0 && target - times[*at - 1] < times[*at] - target {
        *at -= 1;
    }
    times[*at]
}

impl Pairing {
    /// Pairs the pulses that are each other's nearest, and within `tolerance`.
    pub fn at(a: &[f64], b: &[f64], line: Line, tolerance: f64) -> Self {
        let widened = |span: Span| (span.0 - tolerance, span.1 + tolerance);
        let overlap = line.overlap(widened(extent(a)), widened(extent(b)));
        let (a, b) = (within(a, overlap), within(b, (line.to_b(overlap.0), line.to_b(overlap.1))));
        let (mut pairs, mut i, mut j, back) = (Vec::new(), 0, 0, line.inverse());
        for &time in a.iter().filter(|_| !b.is_empty()) {
            let other = approach(b, &mut j, line.to_b(time));
            if (other - line.to_b(time)).abs() <= tolerance
                && approach(a, &mut i, back.to_b(other)) == time
            {
                pairs.push((time, other));
            }
        }
        Self { line, pairs, counts: [a.len(), b.len()], overlap }
    }

    /// Fits the line to the pairs and pairs again.
    pub fn refitted(&self, a: &[f64], b: &[f64], tolerance: f64) -> Self {
        let line = self.line.corrected(&self.readings(), stiffness(tolerance));
        Self::at(a, b, line.unwrap_or(self.line), tolerance)
    }

    pub fn residuals(&self) -> impl Iterator<Item = f64> {
        self.pairs.iter().map(|&(a, b)| b - self.line.to_b(a))
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.pairs
            .iter()
            .zip(self.residuals())
            .map(|(pair, pull)| Reading { at: pair.0, pull, weight: 1.0 })
            .collect()
    }

    /// The share that is paired, of the side with fewer pulses.
    pub fn share(&self) -> f64 {
        self.pairs.len() as f64 / self.counts[0].min(self.counts[1]).max(1) as f64
    }

    /// The logarithm of the odds against so many pairs, if each has this `chance`.
    pub fn evidence(&self, chance: f64, tolerance: f64) -> f64 {
        // One pair is free, since it defines the offset, and so is part of another for the drift.
        let trials = self.counts[0].min(self.counts[1]) as f64 - 1.0;
        let surprise = surprise(self.pairs.len() as f64 - 1.0, trials, chance);
        if trials < 2.0 || surprise == 0.0 {
            return 0.0;
        }
        let drifts = 1.0 + MOST_DRIFT * (self.overlap.1 - self.overlap.0) / tolerance;
        surprise - drifts.ln()
    }

    /// How many pairs lie in a span of A's time.
    pub fn paired(&self, span: Span) -> usize {
        self.pairs
            .partition_point(|pair| pair.0 <= span.1)
            .saturating_sub(self.pairs.partition_point(|pair| pair.0 < span.0))
    }

    /// The share that is paired of both sides together, and its variance. Chance pairs come in
    /// runs, so the variance is also taken between parts of the overlap.
    pub fn quality(&self, a: &[f64]) -> (f64, f64) {
        let (n, pairs) = (0.5 * (self.counts[0] + self.counts[1]) as f64, self.pairs.len() as f64);
        let cautious = (pairs + 0.5) / (n + 1.0);
        let a = within(a, self.overlap);
        let parts = a.chunks(a.len().div_ceil(10).max(8));
        let shares: Vec<f64> =
            parts.map(|part| self.paired(extent(part)) as f64 / part.len() as f64).collect();
        let usual = mean(shares.iter().copied());
        let between =
            mean(shares.iter().map(|x| (x - usual).powi(2))) / (shares.len().max(2) - 1) as f64;
        (pairs / n.max(1.0), between.max(cautious * (1.0 - cautious) / n.max(1.0)))
    }
}

/// The logarithm of the odds against so many hits or more, if each trial has this `chance`.
pub(crate) fn surprise(hits: f64, trials: f64, chance: f64) -> f64 {
    let part =
        |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    match hits > chance * trials {
        true => part(hits, chance * trials) + part(trials - hits, (1.0 - chance) * trials),
        false => 0.0,
    }
}
