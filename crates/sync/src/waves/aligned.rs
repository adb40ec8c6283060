//! Two bands side by side at one line, and the blends of their channels that agree best.

use super::band::Band;
use crate::line::{Line, Reading, Span};
use crate::matrix::{Rows, blend, eigen, products, whitening};
use crate::numbers::{cubic, dot, running_mean};

/// The fewest cells that are compared.
pub(crate) const FEWEST_CELLS: usize = 20;
/// Beyond this, differences in the squared correlation are those of interpolation.
pub(crate) const BEST_FIT: f64 = 0.999;

/// One side's channels and their slopes per second.
struct Samples {
    values: Rows,
    slopes: Rows,
}

pub(crate) struct Aligned {
    /// On A's clock.
    pub times: Vec<f64>,
    sides: [Samples; 2],
}

/// A pair of canonical variates: a blend of each side's channels, of length one. Between a
/// gyroscope and a camera these undo the mounting, and between scalars the gain and its sign.
pub(crate) struct Mode {
    pub correlation: f64,
    pub values: [Vec<f64>; 2],
    weights: [Vec<f64>; 2],
}

impl Mode {
    /// Whether one side's first channel is turned over to fit the other's.
    pub fn inverts(&self) -> bool {
        self.weights[0][0] * self.weights[1][0] < 0.0
    }
}

impl Samples {
    /// The band at places counted in cells, each at least two from its ends.
    fn at(band: &Band, places: &[f64]) -> Self {
        let (mut values, mut slopes) = (Rows::new(), Rows::new());
        let weights: Vec<_> = places
            .iter()
            .map(|&place| (place as usize, cubic(place - (place as usize) as f64)))
            .collect();
        for x in &band.channels {
            let value = |i: usize, w: &[f64; 4]| {
                w[0] * x[i - 1] + w[1] * x[i] + w[2] * x[i + 1] + w[3] * x[i + 2]
            };
            let slope = |(i, w): &(usize, [f64; 4])| {
                let across = |by: usize| {
                    value((i + by).min(x.len() - 3), w) - value(i.saturating_sub(by).max(1), w)
                };
                (8.0 * across(1) - across(2)) / (12.0 * band.step)
            };
            let mut channel: Vec<f64> = weights.iter().map(|(i, w)| value(*i, w)).collect();
            let centre = channel.iter().sum::<f64>() / channel.len() as f64;
            channel.iter_mut().for_each(|x| *x -= centre);
            values.push(channel);
            slopes.push(weights.iter().map(slope).collect());
        }
        Self { values, slopes }
    }

    /// The slope of a blend, less what another blend could mimic: only that part tells the lag.
    fn telling_slope(&self, weights: &[f64]) -> Vec<f64> {
        let mut slope = blend(weights, &self.slopes);
        for basis in whitening(&self.values) {
            let basis = blend(&basis, &self.values);
            let share = dot(&basis, &slope);
            slope.iter_mut().zip(basis).for_each(|(slope, x)| *slope -= share * x);
        }
        slope
    }
}

impl Aligned {
    pub fn new(a: &Band, b: &Band, line: Line, span: Span) -> Option<Self> {
        let place = |cell: usize| (line.to_b(a.time(cell)) - b.start) / b.step;
        let inside = |band: &Band, i: usize| {
            i >= 2 && band.present.get(i - 1..i + 3).is_some_and(|p| p == [true; 4])
        };
        let cells = a.cells(line.overlap(span, b.span()));
        let cells: Vec<usize> =
            cells.filter(|&i| inside(a, i) && inside(b, place(i) as usize)).collect();
        if cells.len() < FEWEST_CELLS {
            return None;
        }
        let places =
            |place: &dyn Fn(usize) -> f64| cells.iter().map(|&i| place(i)).collect::<Vec<_>>();
        let sides = [Samples::at(a, &places(&|i| i as f64)), Samples::at(b, &places(&place))];
        Some(Self { times: places(&|i| a.time(i)), sides })
    }

    pub fn widths(&self) -> [usize; 2] {
        self.sides.each_ref().map(|side| side.values.len())
    }

    /// At most four, best first.
    pub fn modes(&self) -> Vec<Mode> {
        let [a, b] = &self.sides;
        let (white_a, white_b) = (whitening(&a.values), whitening(&b.values));
        let across = products(&a.values, &b.values);
        let across: Rows = white_a.iter().map(|weights| blend(weights, &across)).collect();
        let across = products(&across, &white_b);
        let mode = |(square, left): (f64, Vec<f64>)| {
            let correlation = square.sqrt();
            let right: Vec<f64> = blend(&left, &across).iter().map(|x| x / correlation).collect();
            let weights = [blend(&left, &white_a), blend(&right, &white_b)];
            let values = [blend(&weights[0], &a.values), blend(&weights[1], &b.values)];
            Mode { correlation: correlation.min(1.0), values, weights }
        };
        eigen(products(&across, &across))
            .into_iter()
            .filter(|pair| pair.0 > 1e-9)
            .take(4)
            .map(mode)
            .collect()
    }

    /// Turns down the stretches where the modes fit far worse than elsewhere.
    pub fn discount_misfits(&mut self, modes: &[Mode]) {
        let mut misfit = vec![0.0; self.times.len()];
        for Mode { correlation, values: [u, v], .. } in modes {
            let weight = trust(*correlation) * correlation;
            (0..u.len()).for_each(|i| misfit[i] += weight * (u[i] - v[i]).powi(2));
        }
        let misfit = running_mean(&running_mean(&misfit, 5), 5);
        let mut limit = f64::MAX;
        for _ in 0..3 {
            limit = 2.5 * misfit.iter().map(|x| x.min(limit)).sum::<f64>() / misfit.len() as f64;
        }
        let gains: Vec<f64> =
            misfit.iter().map(|&x| if x > limit { (limit / x).sqrt() } else { 1.0 }).collect();
        for row in
            self.sides.iter_mut().flat_map(|side| side.values.iter_mut().chain(&mut side.slopes))
        {
            row.iter_mut().zip(&gains).for_each(|(x, gain)| *x *= gain);
        }
    }

    /// What each of `count` stretches, equally lively, says of the lag that is left.
    pub fn readings(&self, modes: &[Mode], count: usize) -> Vec<Reading> {
        let n = self.times.len();
        let (mut pulls, mut weights, mut lively) = (vec![0.0; n], vec![0.0; n], vec![0.0; n]);
        for Mode { correlation, values: [u, v], weights: blends } in modes {
            let [du, dv] = [0, 1].map(|side| self.sides[side].telling_slope(&blends[side]));
            let trust = trust(*correlation);
            for i in 0..n {
                pulls[i] += 0.5
                    * trust
                    * ((u[i] - correlation * v[i]) * dv[i] - (v[i] - correlation * u[i]) * du[i]);
                // The product of the two slopes, unlike the square of either, holds no noise.
                weights[i] += trust * du[i] * dv[i];
                lively[i] += trust * (du[i] * dv[i]).abs();
            }
        }
        let lively = running_mean(&lively, 4);
        let share = lively.iter().sum::<f64>() / count as f64;
        let (mut readings, mut from, mut sum) = (Vec::new(), 0, 0.0);
        for i in 0..n {
            sum += lively[i];
            if (sum >= share * (readings.len() + 1) as f64 && i >= from + 3) || i + 1 == n {
                let cells = from..i + 1;
                let size: f64 = lively[cells.clone()].iter().sum();
                if size > 1e-6 * share {
                    let at = dot(&lively[cells.clone()], &self.times[cells.clone()]) / size;
                    let (pull, weight) =
                        (pulls[cells.clone()].iter().sum(), weights[cells].iter().sum());
                    readings.push(Reading { at, pull, weight });
                }
                from = i + 1;
            }
        }
        readings
    }
}

/// A mode's weight in the likelihood of a lag.
fn trust(correlation: f64) -> f64 {
    correlation / (1.0 - (correlation * correlation).min(BEST_FIT))
}
