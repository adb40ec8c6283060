//! The statistics that LeRobot normalises with.

mod block;
mod exact;
mod histogram;
mod scan;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

pub(crate) use histogram::Histogram;
pub(crate) use scan::{DataFile, Scanner};

/// Statistics by feature: the numeric columns, then the cameras.
pub(crate) type FeatureStats = Vec<(String, Stats)>;

/// The quantiles, in the order of [`NAMES`].
const QUANTILES: [f64; 5] = [0.01, 0.1, 0.5, 0.9, 0.99];
/// LeRobot's names for the [`Figures`].
pub(crate) const NAMES: [&str; 9] =
    ["min", "max", "mean", "std", "q01", "q10", "q50", "q90", "q99"];

/// The statistics of one element or channel, in the order of [`NAMES`].
pub(crate) type Figures = [f64; 9];

/// The statistics of one feature.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stats {
    /// The rows or frames behind them. Where elements differ in that, the most.
    pub(crate) count: u64,
    /// For each element or channel; `None` if it has no usable value.
    pub(crate) elements: Vec<Option<Figures>>,
    /// Whether LeRobot wants them shaped as channels, `[n, 1, 1]`.
    pub(crate) is_picture: bool,
}

impl Stats {
    /// One figure of every element. Elements without a value are given mean 0 and deviation 1,
    /// which normalising leaves alone.
    pub(crate) fn figure(&self, figure: usize) -> impl Iterator<Item = f64> {
        const NEUTRAL: Figures = [0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0];
        self.elements.iter().map(move |figures| figures.unwrap_or(NEUTRAL)[figure])
    }

    /// Gives elements without a value those of the whole dataset, so that LeRobot's tools, which
    /// combine the episodes' statistics, come to no extreme that was never measured.
    pub(crate) fn or(mut self, dataset: &Self) -> Self {
        self.elements.resize(dataset.elements.len(), None);
        for (own, fallback) in self.elements.iter_mut().zip(&dataset.elements) {
            *own = own.or(*fallback);
        }
        self
    }

    pub(crate) fn to_json(&self) -> Json {
        let shaped = |value: f64| if self.is_picture { json!([[value]]) } else { json!(value) };
        let figures = NAMES.iter().enumerate();
        let mut json: Map<_, _> = figures
            .map(|(figure, &name)| (name.to_owned(), self.figure(figure).map(shaped).collect()))
            .collect();
        json.insert("count".into(), json!([self.count]));
        json.into()
    }

    /// The same with the count once for each element, since GR00T slices every statistic by element.
    pub(crate) fn to_sliceable_json(&self) -> Json {
        let mut json = self.to_json();
        json["count"] = vec![self.count; self.elements.len()].into();
        json
    }
}

/// The two ranks that a quantile of `count` values lies between, and how far along, as in numpy.
fn position(quantile: f64, count: u64) -> (u64, u64, f64) {
    let last = count.saturating_sub(1);
    let place = quantile * last as f64;
    let lower = (place as u64).min(last);
    (lower, (lower + 1).min(last), place - lower as f64)
}

/// The figures of `count` values, given the value at any rank that a quantile needs.
fn figures(moments: [f64; 4], count: u64, at_rank: impl Fn(u64) -> f64) -> Figures {
    let mut figures = [0.0; 9];
    figures[..4].copy_from_slice(&moments);
    for (figure, quantile) in figures[4..].iter_mut().zip(QUANTILES) {
        let (lower, upper, fraction) = position(quantile, count);
        let lower = at_rank(lower);
        *figure = lower + (at_rank(upper) - lower) * fraction;
    }
    figures
}
