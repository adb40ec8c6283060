//! Names a measured period by the rate that people would call it.

use ca3_core::Ratio;

use crate::Fps;
use crate::arith::{SECOND, div_round};
use crate::cadence::{Cadence, Period};

pub(crate) const SNAP_PPB: i128 = 5_000_000;
const REGULAR_FRACTION_PPB: i128 = 1_000_000;
const IRREGULAR_FRACTION_PPB: i128 = 50_000_000;

/// The variants of whole rates that are slower by 1000/1001.
pub(crate) fn ntsc_rates() -> impl Iterator<Item = Ratio> {
    [15, 24, 30, 48, 60, 120, 240].into_iter().filter_map(|base| Ratio::new(base * 1000, 1001))
}

pub(crate) fn default_rate() -> Fps {
    Fps::capped(Ratio::new(30, 1).unwrap_or(Ratio::ONE))
}

/// How far `rate` is above the rate of `period`, in parts per billion.
pub(crate) fn excess(rate: Ratio, period: Period) -> Option<i128> {
    let samples = i128::from(rate.numerator()).checked_mul(period.ns)?;
    Some(
        div_round(samples, i128::from(rate.denominator()).checked_mul(period.slots)?)
            - i128::from(SECOND),
    )
}

fn ratio(numerator: i128, denominator: i128) -> Option<Ratio> {
    Ratio::new(numerator.try_into().ok()?, denominator.try_into().ok()?)
}

fn whole_rate(period: Period) -> Option<Ratio> {
    ratio(div_round(period.slots * i128::from(SECOND), period.ns), 1)
}

/// The nearest whole, NTSC or declared rate, or whole number of seconds, within 0.5 %.
pub(crate) fn snap(period: Period, declared: Option<Ratio>) -> Option<Ratio> {
    let whole_seconds = ratio(1, div_round(period.ns, period.slots * i128::from(SECOND)));
    let candidates =
        [whole_rate(period), whole_seconds, declared].into_iter().flatten().chain(ntsc_rates());
    let errors = candidates.filter_map(|rate| Some((excess(rate, period)?.abs(), rate)));
    errors
        .filter(|&(error, _)| error <= SNAP_PPB)
        .min_by_key(|&(error, _)| error)
        .map(|(_, rate)| rate)
}

/// The first convergent of the rate's continued fraction that is close enough.
fn simple_fraction(period: Period, tolerance_ppb: i128) -> Option<Ratio> {
    let (mut upper, mut lower) = (period.slots * i128::from(SECOND), period.ns);
    let (mut before, mut last) = ((0, 1), (1, 0));
    while lower > 0 {
        let term = upper / lower;
        (upper, lower) = (lower, upper % lower);
        (before, last) = (last, (term * last.0 + before.0, term * last.1 + before.1));
        let rate = ratio(last.0, last.1);
        if rate
            .and_then(|rate| excess(rate, period))
            .is_some_and(|error| error.abs() <= tolerance_ppb)
        {
            return rate;
        }
    }
    None
}

/// The rate of rows that follow a regular stream, or that stand in for an irregular one.
pub(crate) fn nominal_rate(cadence: &Cadence, declared: Option<Ratio>) -> Fps {
    let rate = if cadence.regular {
        regular_rate(cadence, declared)
    } else {
        irregular_rate(cadence, declared)
    };
    rate.map_or_else(default_rate, Fps::capped)
}

fn regular_rate(cadence: &Cadence, declared: Option<Ratio>) -> Option<Ratio> {
    // A short, jittery clip cannot tell 30 from 29.97; then the source's word decides.
    let within_scatter = |&rate: &Ratio| {
        let [short, long] = cadence.quartiles.map(|period| excess(rate, period));
        short.is_some_and(|excess| excess <= 0)
            && long.is_some_and(|excess| excess >= 0)
            && excess(rate, cadence.period).is_some_and(|excess| excess.abs() <= SNAP_PPB)
    };
    let period = cadence.period;
    declared
        .filter(within_scatter)
        .or_else(|| snap(period, declared))
        .or_else(|| simple_fraction(period, REGULAR_FRACTION_PPB))
}

fn irregular_rate(cadence: &Cadence, declared: Option<Ratio>) -> Option<Ratio> {
    // A stream that often idles needs its working rate, or rows would skip its samples. A far
    // shorter median is the spacing inside bursts, and says nothing.
    let (median, mean) = (i128::from(cadence.median_step), i128::from(cadence.period.whole_ns()));
    let idles = 3 * median >= mean && 10 * median < 9 * mean;
    let period = if idles { Period { ns: median, slots: 1 } } else { cadence.period };
    // One that keeps its rate but for a stretch keeps every sample of the rest.
    let timer = cadence.timer.filter(|_| !idles && 3 * median >= mean);
    rough_rate(timer.unwrap_or(period), declared)
}

/// The rate of a grid that stands in for samples about `period` apart.
pub(crate) fn rough_rate(period: Period, declared: Option<Ratio>) -> Option<Ratio> {
    let whole = whole_rate(period).filter(|rate| rate.numerator() > 2);
    snap(period, declared).or(whole).or_else(|| simple_fraction(period, IRREGULAR_FRACTION_PPB))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(hertz: f64, declared: Option<&str>) -> String {
        let times = (0..300).map(|i| (f64::from(i) * 1e9 / hertz).round() as i64).collect();
        nominal_rate(&Cadence::measure(&times).unwrap(), declared.map(|text| text.parse().unwrap()))
            .to_string()
    }

    #[test]
    fn rates_get_their_usual_names() {
        let names = [29.97, 29.992, 30.02, 59.94, 99.93, 12.503, 1.0 / 899.9, 93.4]
            .map(|hz| named(hz, None));
        assert_eq!(names, ["30000/1001", "30", "30", "60000/1001", "100", "25/2", "1/900", "93"]);
    }

    #[test]
    fn a_declared_rate_counts_only_when_the_data_agree() {
        assert_eq!(named(29.97, Some("30")), "30000/1001");
        assert_eq!(named(25.0, Some("30")), "25");
        assert_eq!(named(12.53, Some("12.5")), "25/2");
    }
}
