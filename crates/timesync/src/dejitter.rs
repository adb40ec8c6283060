//! Evens out the times of samples that were taken steadily but arrived in bursts.

use std::collections::VecDeque;

use crate::arith::{pause_limit, saturate};
use crate::cadence::Cadence;
use crate::packed::Packed;
use crate::plan::Dejitter;

impl Dejitter {
    /// Looks four bursts ahead: further would turn a small error in the period into a large one.
    pub(crate) fn for_cadence(cadence: &Cadence) -> Self {
        let period_ns = cadence.period.whole_ns();
        let burst = cadence.typical_wait / period_ns + 1;
        Self { period_ns, look_ahead: burst.saturating_mul(4).clamp(8, 1 << 20) as u32 }
    }

    /// Moves each time back to the latest that leaves a period per sample before every arrival
    /// within the look-ahead. A sample is never taken after it arrives, so none moves forward.
    pub(crate) fn apply(&self, times: &Packed) -> Packed {
        let mut evened = Packed::default();
        for run in times.runs(pause_limit(self.period_ns)) {
            self.even_run(|i| times.get(run.start + i), run.len(), &mut evened);
        }
        evened
    }

    fn even_run(&self, time: impl Fn(usize) -> i64, len: usize, evened: &mut Packed) {
        let elapsed = |index: usize| index as i128 * i128::from(self.period_ns);
        // The candidates for the lowest lag in the look-ahead, lowest first.
        let mut lowest: VecDeque<(usize, i128)> = VecDeque::new();
        let (mut seen, mut previous) = (0, i64::MIN);
        for index in 0..len {
            while seen < len && seen - index <= self.look_ahead as usize {
                let lag = i128::from(time(seen)) - elapsed(seen);
                while lowest.back().is_some_and(|&(_, other)| other >= lag) {
                    lowest.pop_back();
                }
                lowest.push_back((seen, lag));
                seen += 1;
            }
            if let Some(&(owner, lag)) = lowest.front() {
                previous = previous.max(saturate(lag + elapsed(index)));
                if owner == index {
                    lowest.pop_front();
                }
            }
            evened.push(previous);
        }
    }
}
