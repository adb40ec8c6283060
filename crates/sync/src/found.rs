//! What a caller gets back.

/// The kind of evidence behind a match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Edges, paired by the intervals between them.
    Pulses,
    /// Two microphones.
    Sound,
    /// Two scalars.
    Waveform,
    /// Angular velocities.
    Rotation,
    /// Pictures or several channels that move together.
    Motion,
}

impl Method {
    /// The name in plans and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pulses => "pulses",
            Self::Sound => "sound",
            Self::Waveform => "waveform",
            Self::Rotation => "rotation",
            Self::Motion => "motion",
        }
    }
}

/// One moment on both clocks: a pulse, or the middle of a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    /// On A's clock.
    pub a_ns: i64,
    /// On B's clock.
    pub b_ns: i64,
    /// `b_ns` less [`Found::to_b`] of `a_ns`.
    pub residual_ns: i64,
}

/// A lively stretch of what was compared, scaled alike, each side on its own clock.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Overlay {
    /// At most 600 points of A.
    pub a: Vec<(i64, f32)>,
    /// At most 600 points of B.
    pub b: Vec<(i64, f32)>,
}

/// How A's clock maps onto B's, and the evidence.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// The kind of evidence.
    pub method: Method,
    /// The middle of the overlap, on A's clock.
    pub at_ns: i64,
    /// Added to A's time at `at_ns`.
    pub offset_ns: i64,
    /// How fast the offset grows. `None` where the data cannot tell.
    pub drift_ppm: Option<f64>,
    /// The standard uncertainty of the offset.
    pub uncertainty_ns: i64,
    /// The standard uncertainty of the drift.
    pub drift_uncertainty_ppm: Option<f64>,
    /// What both signals cover, on A's clock.
    pub overlap_ns: (i64, i64),
    /// From 0 to 1: the correlation, or the share of pulses or windows that agree.
    pub score: f64,
    /// Each pulse or window, in order. They weigh unequally in the fit.
    pub pairs: Vec<Pair>,
    /// The two signals, for a plot.
    pub overlay: Overlay,
}

impl Found {
    /// A time of A's on B's clock.
    pub fn to_b(&self, a_ns: i64) -> i64 {
        let drifted = self.drift_ppm.unwrap_or(0.0) * 1e-6 * a_ns.saturating_sub(self.at_ns) as f64;
        a_ns.saturating_add(self.offset_ns).saturating_add(drifted.round() as i64)
    }
}

/// One of the two signals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The one that moves.
    A,
    /// The one that stays.
    B,
}

impl std::fmt::Display for Side {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::A { "the first signal" } else { "the second signal" })
    }
}

/// Why the signals do not settle the offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Too few samples or pulses.
    #[error("{0} has too few samples or pulses")]
    TooShort(Side),
    /// Nothing happens in it.
    #[error("{0} is constant")]
    Constant(Side),
    /// The offsets that the search allows leave no time in common.
    #[error("the signals do not overlap at the offsets searched")]
    NoOverlap,
    /// Several offsets fit.
    #[error("the signals fit at several offsets, {:.3} s apart", *.period_ns as f64 / 1e9)]
    Periodic {
        /// The least distance between two of them.
        period_ns: i64,
    },
    /// No offset fits better than chance would.
    #[error("the signals have too little in common: no offset fits better than chance")]
    NothingInCommon,
    /// Parts of the signals fit at different offsets, as when a clock is set during a recording.
    #[error("parts of the signals fit at offsets that differ by {:.1} ms", *.spread_ns as f64 / 1e6)]
    WindowsDisagree {
        /// How far the offsets differ.
        spread_ns: i64,
    },
    /// No method compares these two kinds.
    #[error("no method compares these two kinds of signal")]
    Unsuited,
    /// The rows do not have the width that the kind needs.
    #[error("{0} has the wrong number of values for its kind")]
    Malformed(Side),
}
