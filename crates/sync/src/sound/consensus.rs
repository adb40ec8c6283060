//! The lines on which the peaks of many windows lie.

use super::windows::{Peak, Window};
use crate::line::{Line, MOST_DRIFT, Reading, Span, stiffness};
use crate::numbers::{mean, most};

/// How far a peak may lie from a line: for microphones that stay put, for clocks that wander, and
/// for sources that move about a room.
const TOLERANCES: [f64; 3] = [0.4e-3, 3e-3, 15e-3];

#[derive(Debug, Clone)]
pub(crate) struct Consensus {
    pub line: Line,
    /// The time and the peak of each window that agrees.
    pub peaks: Vec<(f64, Peak)>,
    pub tolerance: f64,
    /// The times of the windows that have any clear peak.
    pub clear: Vec<f64>,
    pub windows: usize,
    /// Whether a window that agrees is clearly louder than all that do not.
    stands_out: bool,
}

impl Consensus {
    /// The best line, and then the best among the peaks that it leaves.
    pub fn both(windows: &[Window]) -> Vec<Self> {
        let mut best: Vec<Self> = Vec::new();
        // In a short window, some peak of a hum or a beep lies near any line.
        let tells = |tolerance: &f64| windows.iter().all(|window| window.length > 40.0 * tolerance);
        for tolerance in TOLERANCES.into_iter().take_while(tells) {
            let Some(first) = Self::within(windows, tolerance) else { break };
            if let [tight, rest @ ..] = &best[..] {
                // Two tight lines, one after the other, are a step, which a loose line would hide.
                let follows = |other: &Self| {
                    other.holds_locally()
                        && (other.span().0 > tight.span().1 || other.span().1 < tight.span().0)
                };
                let stepped = rest.iter().any(|other| {
                    follows(other)
                        && (other.line.offset - tight.line.lag(other.line.at)).abs() > 5e-3
                });
                let most_agree =
                    first.peaks.len() >= 6 && 10 * first.peaks.len() > 7 * first.clear.len();
                if stepped || !most_agree || first.total() < 1.25 * tight.total() {
                    continue;
                }
            }
            let mut left = windows.to_vec();
            for window in &mut left {
                window.peaks.retain(|peak| {
                    (peak.lag - first.line.lag(window.at)).abs() > tolerance.max(2e-3)
                });
            }
            let second = Self::within(&left, tolerance)
                .map(|second| Self { clear: first.clear.clone(), ..second });
            best = [first].into_iter().chain(second).collect();
        }
        best
    }

    fn within(windows: &[Window], tolerance: f64) -> Option<Self> {
        let on = |line: Line| {
            windows.iter().filter_map(move |window| {
                let near = |peak: &&Peak| (peak.lag - line.lag(window.at)).abs() <= tolerance;
                window.peaks.iter().find(near).map(|peak| (window.at, *peak))
            })
        };
        let points: Vec<Line> = windows
            .iter()
            .flat_map(|w| w.peaks.iter().take(2).map(|peak| Line::level(w.at, peak.lag)))
            .collect();
        let through =
            |(p, q): (&Line, &Line)| Line { drift: (q.offset - p.offset) / (q.at - p.at), ..*p };
        let sloped = points
            .iter()
            .flat_map(|p| points.iter().filter(|q| q.at > p.at).map(move |q| (p, q)))
            .map(through);
        let lines =
            points.iter().copied().chain(sloped.filter(|line| line.drift.abs() < 1.5 * MOST_DRIFT));
        let line = most(lines, |&line| on(line).map(|peak| peak.1.height).sum())?;
        let clear = windows
            .iter()
            .filter(|window| !window.peaks.is_empty())
            .map(|window| window.at)
            .collect();
        let mut consensus = Self {
            line,
            peaks: on(line).collect(),
            tolerance,
            clear,
            windows: windows.len(),
            stands_out: false,
        };
        consensus.line = line.corrected(&consensus.readings(), stiffness(tolerance))?;
        consensus.peaks = on(consensus.line).collect();
        let loudest = |agrees: bool| {
            let is_meant =
                |window: &&Window| consensus.peaks.iter().any(|peak| peak.0 == window.at) == agrees;
            windows.iter().filter(is_meant).map(|window| window.loudness).fold(0.0, f64::max)
        };
        consensus.stands_out = loudest(true) > 1.5 * loudest(false);
        (!consensus.peaks.is_empty()).then_some(consensus)
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.peaks
            .iter()
            .map(|&(at, peak)| Reading { at, pull: peak.lag - self.line.lag(at), weight: 1.0 })
            .collect()
    }

    pub fn total(&self) -> f64 {
        self.peaks.iter().map(|peak| peak.1.height).sum()
    }

    pub fn height(&self) -> f64 {
        mean(self.peaks.iter().map(|peak| peak.1.height))
    }

    pub fn span(&self) -> Span {
        (self.peaks[0].0, self.peaks[self.peaks.len() - 1].0)
    }

    /// Whether it holds for a stretch of at least four windows, whatever happens outside that.
    pub fn holds_locally(&self) -> bool {
        let (from, to) = self.span();
        let clear = self.clear.iter().filter(|at| (from..=to).contains(at)).count();
        self.peaks.len() >= 4 && 4 * self.peaks.len() >= 3 * clear
    }

    /// Whether it is more than chance. A clap fills one window, which must then be rich and loud, and be
    /// nearly all that `most_overlaps` has to say.
    pub fn convinces(&self, most_overlaps: bool) -> bool {
        let (count, clear) = (self.peaks.len(), self.clear.len());
        let rich = self.peaks.iter().any(|peak| peak.1.rich);
        match count {
            ..=2 => rich && most_overlaps && count == clear && self.stands_out,
            3 => (rich || most_overlaps) && clear <= 4,
            _ => 2 * count >= clear,
        }
    }
}
