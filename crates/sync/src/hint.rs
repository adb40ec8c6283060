//! Choosing among offsets that fit equally well.

use crate::Refusal;
use crate::line::Span;
use crate::numbers::{nanoseconds, steps};

/// A [`Search`](crate::Search) in seconds between the two origins.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hint {
    pub start: Option<f64>,
    /// The least and the greatest offset that may be taken.
    pub range: Span,
    pub may_drift: bool,
    /// A greater offset is not even a rival, since it pairs one take with another.
    pub horizon: f64,
}

impl Hint {
    pub const NONE: Self = Self {
        start: None,
        range: (f64::NEG_INFINITY, f64::INFINITY),
        may_drift: true,
        horizon: f64::INFINITY,
    };

    pub fn allows(&self, lag: f64) -> bool {
        (self.range.0..=self.range.1).contains(&lag)
    }

    /// Whether the user has said anything that can tell equal fits apart.
    pub fn guides(&self) -> bool {
        self.start.is_some() || self.range.0.is_finite()
    }

    /// Where rivals are worth a look, whatever they score.
    pub fn centre(&self) -> Option<f64> {
        self.start.or(self.guides().then(|| crate::line::middle(self.range)))
    }

    /// The same hint with A and B exchanged.
    pub fn swapped(self) -> Self {
        Self {
            start: self.start.map(|start| -start),
            range: (-self.range.1, -self.range.0),
            ..self
        }
    }

    /// How many seconds of offsets are both allowed and possible.
    pub fn breadth(&self, a: Span, b: Span) -> Result<f64, Refusal> {
        let breadth = self.range.1.min(b.1 - a.0) - self.range.0.max(b.0 - a.1);
        if breadth >= 0.0 { Ok(breadth) } else { Err(Refusal::NoOverlap) }
    }

    /// The one of several equal fits that the hint singles out.
    pub fn pick<T>(&self, tied: Vec<T>, lag: impl Fn(&T) -> f64) -> Result<T, Refusal> {
        let mut tied: Vec<T> = tied.into_iter().filter(|fit| self.allows(lag(fit))).collect();
        let distance = |fit: &T| self.start.map_or(1.0, |start| (lag(fit) - start).abs());
        tied.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        // Not every repeat has been looked at, so the nearest must be near for their spacing too.
        let spacing = spacing(tied.iter().map(&lag));
        match &tied[..] {
            [first, second, ..]
                if self.start.is_none()
                    || distance(first) >= (0.7 * distance(second)).min(0.42 * spacing) =>
            {
                Err(periodic(tied.iter().map(lag)))
            }
            _ => tied.into_iter().next().ok_or(Refusal::NothingInCommon),
        }
    }
}

fn spacing(lags: impl Iterator<Item = f64>) -> f64 {
    let mut lags: Vec<f64> = lags.collect();
    lags.sort_by(f64::total_cmp);
    steps(&lags).fold(f64::MAX, f64::min)
}

pub(crate) fn periodic(lags: impl Iterator<Item = f64>) -> Refusal {
    Refusal::Periodic { period_ns: nanoseconds(spacing(lags)) }
}

/// Of two refusals, the one that tells the user more. The first wins a tie.
pub(crate) fn plainer(first: Option<Refusal>, second: Refusal) -> Refusal {
    let rank = |refusal: Refusal| match refusal {
        Refusal::WindowsDisagree { .. } => 3,
        Refusal::Periodic { .. } => 2,
        Refusal::NothingInCommon | Refusal::NoOverlap => 1,
        _ => 0,
    };
    first.filter(|&first| rank(first) >= rank(second)).unwrap_or(second)
}
