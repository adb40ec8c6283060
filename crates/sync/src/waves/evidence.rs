//! How far a fit exceeds what unrelated signals of the same smoothness would give.

use super::aligned::{Aligned, BEST_FIT, FEWEST_CELLS, Mode};
use crate::fourier::{circular, spectrum};
use crate::numbers::{dot, median};

/// In standard deviations of chance.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Evidence {
    /// Counting every cycle of an oscillation as news. This compares rivals.
    pub plain: f64,
    /// Counting only what the signals' own past does not foretell. A steady tone has none.
    pub strict: f64,
    /// How many independent samples the best mode is worth.
    pub samples: f64,
    /// How closely the modes fit, whatever their samples are worth.
    pub closeness: f64,
    /// The best mode's correlation in a usual stretch, which a few spikes do not lower.
    pub usual: f64,
}

impl Evidence {
    /// Also drops the modes that are no better than chance.
    pub fn of(aligned: &Aligned, modes: &mut Vec<Mode>) -> Self {
        let [p, q] = aligned.widths().map(|width| width as f64);
        // What the freedom to blend the channels gains from noise alone.
        let blending = p.sqrt() + q.sqrt() - 2.0;
        let fitted = 3.0 + 0.25 * (p + q - 2.0);
        let mut evidence =
            Self { usual: modes.first().map_or(0.0, usual_correlation), ..Self::default() };
        let mut counted = 0;
        for (k, mode) in modes.iter().enumerate() {
            let surprise = -(1.0 - mode.correlation.powi(2).min(BEST_FIT)).ln();
            evidence.closeness += surprise;
            let samples = independent_samples(mode);
            let [plain, strict] =
                samples.map(|n| (((n - fitted).max(0.0) * surprise).sqrt() - blending).max(0.0));
            if plain >= 1.0 {
                evidence.plain = evidence.plain.hypot(plain);
                evidence.strict = evidence.strict.hypot(strict);
                evidence.samples = evidence.samples.max(samples[0]);
                counted = k + 1;
            }
        }
        modes.truncate(counted);
        evidence
    }
}

fn usual_correlation(Mode { values: [u, v], .. }: &Mode) -> f64 {
    let length = (u.len() / 12).max(FEWEST_CELLS);
    let correlation =
        |(u, v): (&[f64], &[f64])| dot(u, v) / (dot(u, u) * dot(v, v)).sqrt().max(1e-300);
    median(u.chunks_exact(length).zip(v.chunks_exact(length)).map(correlation))
}

/// Bartlett's count over short lags and over all, reduced where a few moments carry the signals.
fn independent_samples(Mode { correlation, values: [u, v], .. }: &Mode) -> [f64; 2] {
    let n = u.len();
    let peakedness: f64 = u.iter().zip(v).map(|(u, v)| (u * v).powi(2)).sum();
    let active = ((1.0 + 2.0 * correlation * correlation) / peakedness).min(n as f64);
    let [own_u, own_v] = [u, v].map(|x| {
        let spectrum = spectrum(x.iter().copied(), (n + n / 2).next_power_of_two());
        circular(&spectrum, &spectrum)
    });
    let crossing = (1..n / 2).find(|&lag| own_u[lag] + own_v[lag] < 0.0).unwrap_or(n / 2);
    [(6 * crossing).min(n / 2), n / 2].map(|lags| {
        let memory = 1.0 + 2.0 * (1..lags).map(|lag| own_u[lag] * own_v[lag]).sum::<f64>();
        active / memory.max(2.0)
    })
}

/// The evidence that chance reaches about once in 100,000 searches of so many cells.
pub(crate) fn threshold(cells: f64) -> f64 {
    (2.0 * (cells.max(4.0) * 1e5).ln()).sqrt()
}
