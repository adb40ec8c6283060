//! A match in seconds, and its way back to the clocks' own nanoseconds.

use crate::line::{Fit, Span, middle};
use crate::numbers::nanoseconds;
use crate::{Found, Method, Overlay, Pair};

/// The most points in one side of an overlay.
pub(crate) const OVERLAY_POINTS: usize = 600;

#[derive(Debug, Clone)]
pub(crate) struct Outcome {
    pub fit: Fit,
    pub overlap: Span,
    pub score: f64,
    /// Which of two views of the same signals fits better. Only tracks have several views.
    pub evidence: f64,
    /// Whether the hint chose this view's line from several that fit alike.
    pub guided: bool,
    pub pairs: Vec<(f64, f64)>,
    pub overlay: [Vec<(f64, f64)>; 2],
}

impl Outcome {
    /// The same match with A and B exchanged.
    pub fn swapped(self) -> Self {
        let (line, [a, b]) = (self.fit.line, self.overlay);
        Self {
            fit: Fit { line: line.inverse(), ..self.fit },
            overlap: (line.to_b(self.overlap.0), line.to_b(self.overlap.1)),
            score: self.score,
            evidence: self.evidence,
            guided: self.guided,
            pairs: self.pairs.into_iter().map(|(a, b)| (b, a)).collect(),
            overlay: [b, a],
        }
    }

    /// `a_ns` puts a time of A's on its own clock. `apart_ns` is B's origin less A's.
    pub fn found(self, method: Method, a_ns: impl Fn(f64) -> i64, apart_ns: i64) -> Found {
        let (fit, at) = (self.fit, middle(self.overlap));
        let offset_ns = |lag: f64| apart_ns.saturating_add(nanoseconds(lag));
        let b_ns = |b: f64| {
            let a = fit.line.inverse().to_b(b);
            a_ns(a).saturating_add(offset_ns(b - a))
        };
        let mut found = Found {
            method,
            at_ns: a_ns(at),
            offset_ns: offset_ns(fit.line.lag(at)),
            drift_ppm: fit.drift_sigma.map(|_| fit.line.drift * 1e6),
            uncertainty_ns: nanoseconds(fit.sigma_at(at)).max(1),
            drift_uncertainty_ppm: fit.drift_sigma.map(|sigma| sigma * 1e6),
            overlap_ns: (a_ns(self.overlap.0), a_ns(self.overlap.1)),
            score: self.score.clamp(0.0, 1.0),
            pairs: Vec::new(),
            overlay: Overlay {
                a: self.overlay[0].iter().map(|&(t, x)| (a_ns(t), x as f32)).collect(),
                b: self.overlay[1].iter().map(|&(t, x)| (b_ns(t), x as f32)).collect(),
            },
        };
        let pair = |&(a, b): &(f64, f64)| {
            let (a_ns, b_ns) = (a_ns(a), a_ns(a).saturating_add(offset_ns(b - a)));
            Pair { a_ns, b_ns, residual_ns: b_ns.saturating_sub(found.to_b(a_ns)) }
        };
        found.pairs = self.pairs.iter().map(pair).collect();
        found
    }
}
