//! Robust estimates of how noisy sync pairs are.

/// One measured offset. `weight` is 1 for a typical round trip.
#[derive(Debug, Clone, Copy)]
pub(super) struct Point {
    pub(super) time: f64,
    pub(super) offset: f64,
    pub(super) weight: f64,
}

pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    if values.is_empty() {
        return 0.0;
    }
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// The standard deviation of normal noise with the same median magnitude.
pub(super) fn robust_scale(residuals: impl Iterator<Item = f64>) -> f64 {
    1.4826 * median(residuals.map(f64::abs))
}

/// The noise as each point's neighbours see it, which a misfit of the whole does not inflate.
pub(super) fn local_noise<'a>(triples: impl Iterator<Item = &'a [Point]>) -> f64 {
    robust_scale(triples.filter(|w| w[2].time > w[0].time).map(|w| {
        let along = (w[1].time - w[0].time) / (w[2].time - w[0].time);
        let expected = (1.0 - along) * w[0].offset + along * w[2].offset;
        let gain = 1.0 + along * along + (1.0 - along) * (1.0 - along);
        (w[1].offset - expected) * (w[1].weight / gain).sqrt()
    }))
}

/// A floor under the scale. Some loggers repeat their last offset while the link is down; those
/// repeats fit perfectly, and would make every real measurement look like an outlier.
pub(super) fn least_scale(points: &[Point]) -> f64 {
    let differ = |a: &Point, b: &Point| (a.offset - b.offset).abs() > 2.0;
    let repeats = points.windows(2).filter(|w| !differ(&w[0], &w[1])).count();
    let fresh = || {
        points
            .windows(3)
            .filter(|w| differ(&w[0], &w[1]) && differ(&w[1], &w[2]) && differ(&w[0], &w[2]))
    };
    let mixed = 4 * repeats >= points.len() && 8 * fresh().count() >= points.len().max(64);
    if mixed { local_noise(fresh()).max(1.0) } else { 1.0 }
}

/// The variance of what straight stretches cannot follow, such as a rate that wanders. It shows
/// as neighbouring residuals that agree more than noise would make them.
pub(super) fn misfit(residuals: &[f64]) -> f64 {
    let block = (residuals.len().isqrt() / 2).max(2);
    let blocks = (residuals.len() / block) as f64;
    let (mut between, mut within) = (0.0, 0.0);
    for residuals in residuals.chunks_exact(block) {
        let mean = residuals.iter().sum::<f64>() / block as f64;
        between += mean * mean / blocks;
        within += residuals.iter().map(|r| (r - mean) * (r - mean)).sum::<f64>() / blocks;
    }
    let by_chance = within / (block * (block - 1)) as f64;
    let is_significant = between > by_chance * (1.0 + 3.0 * (2.0 / blocks).sqrt());
    if is_significant { between } else { 0.0 }
}
