//! Correlation at every lag.

use std::cell::RefCell;

use realfft::RealFftPlanner;
use realfft::num_complex::Complex64;

pub(crate) type Spectrum = Vec<Complex64>;

thread_local! {
    static PLANS: RefCell<RealFftPlanner<f64>> = RefCell::new(RealFftPlanner::new());
}

/// The spectrum of `values`, padded with zeros to `size`, a power of two.
pub(crate) fn spectrum(values: impl IntoIterator<Item = f64>, size: usize) -> Spectrum {
    let plan = PLANS.with_borrow_mut(|plans| plans.plan_fft_forward(size));
    let (mut input, mut output) = (plan.make_input_vec(), plan.make_output_vec());
    input.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    // Only a buffer of the wrong length fails, and the plan made both.
    let _ = plan.process(&mut input, &mut output);
    output
}

/// For each lag, around the circle, the sum of `a[i] * b[i + lag]`.
pub(crate) fn circular(a: &Spectrum, b: &Spectrum) -> Vec<f64> {
    let size = 2 * (a.len() - 1);
    let plan = PLANS.with_borrow_mut(|plans| plans.plan_fft_inverse(size));
    let scale = 1.0 / size as f64;
    let mut product: Spectrum = a.iter().zip(b).map(|(a, b)| a.conj() * b * scale).collect();
    let mut output = plan.make_output_vec();
    // The ends of a product of real spectra are real, which is all that the plan checks.
    let _ = plan.process(&mut product, &mut output);
    output
}

/// A long signal in overlapping blocks, ready for short ones to slide along it.
pub(crate) struct Slide {
    blocks: Vec<Spectrum>,
    size: usize,
    hop: usize,
    lags: usize,
}

impl Slide {
    pub fn new(long: &[f64], short: usize) -> Self {
        let lags = long.len() + short - 1;
        let size = (3 * short).next_power_of_two();
        let hop = size - short + 1;
        let sample =
            |i: usize| i.checked_sub(short - 1).and_then(|i| long.get(i)).map_or(0.0, |x| *x);
        let block = |from: usize| spectrum((from..from + size).map(sample), size);
        Self { blocks: (0..lags).step_by(hop).map(block).collect(), size, hop, lags }
    }

    pub fn prepare(&self, short: &[f64]) -> Spectrum {
        spectrum(short.iter().copied(), self.size)
    }

    /// The sums of products. Entry `k` has the short signal's last sample on sample `k`.
    pub fn along(&self, short: &Spectrum) -> Vec<f64> {
        let mut sums = Vec::with_capacity(self.lags + self.hop);
        for block in &self.blocks {
            sums.extend_from_slice(&circular(short, block)[..self.hop]);
        }
        sums.truncate(self.lags);
        sums
    }
}
