//! Tells dropped samples from late ones.

use crate::arith::{difference, div_round, saturate};

/// How many samples later a delay must still stand to count as a drop.
pub(crate) const HORIZON: usize = 5;

/// The number of samples missing before each sample of a run of sorted times with no pause in it.
///
/// A sample's *lag* is its time minus one period per slot before it. Lateness raises the lag for
/// a few samples; a drop raises it for good.
pub(crate) fn drops(
    time: impl Fn(usize) -> i64,
    len: usize,
    period: i64,
) -> impl Iterator<Item = i64> {
    let period = i128::from(period);
    let mut recent_lags = [0i128; HORIZON + 1];
    let mut slot = 0i128;
    (0..len).map(move |index| {
        let mut dropped = 0;
        let step = difference(time(index), time(index.saturating_sub(1)));
        if 4 * step > 5 * period {
            let mut earlier = recent_lags;
            let earlier = &mut earlier[..index.min(HORIZON + 1)];
            earlier.sort_unstable();
            // The second lowest, so that one early sample does not make the rest look late.
            let before = earlier[usize::from(earlier.len() > 2)];
            let after = (index..len.min(index + HORIZON + 1))
                .map(|later| i128::from(time(later)) - (slot + (later - index) as i128) * period)
                .fold(i128::MAX, i128::min);
            dropped = div_round(after - before, period).clamp(0, (step - 1) / period);
        }
        slot += dropped;
        recent_lags[index % (HORIZON + 1)] = i128::from(time(index)) - slot * period;
        slot += 1;
        saturate(dropped)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(times: &[i64]) -> Vec<(usize, i64)> {
        drops(|i| times[i], times.len(), 100).enumerate().filter(|&(_, n)| n > 0).collect()
    }

    #[test]
    fn a_stall_that_is_caught_up_is_no_drop() {
        assert_eq!(found(&[0, 100, 200, 590, 592, 594, 600, 700, 800, 900]), []);
    }

    #[test]
    fn an_early_sample_is_no_drop() {
        assert_eq!(found(&[0, 100, 200, 230, 400, 500, 600, 700]), []);
    }

    #[test]
    fn drops_are_found_beside_late_samples_and_each_other() {
        let times = [0, 100, 280, 300, 600, 800, 900, 1170, 1200, 1300];
        assert_eq!(found(&times), [(4, 2), (5, 1), (7, 1)]);
    }
}
