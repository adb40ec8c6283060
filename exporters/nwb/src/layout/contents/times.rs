//! The times that a series states: a start and a rate where those reproduce them, or else each one.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array};
use ca3_core::{Batch, Ratio, Scalar};
use ca3_format::Result;
use ca3_ingest::time::nanoseconds;

use super::Contents;
use super::pass::Column;

const SECOND: f64 = 1e9;
/// Two times that were each rounded to a nanosecond are off by up to one.
const TOLERANCE_NS: f64 = 1.0;
/// Each fit on the way to the clock of the rows rounds them again.
const FITTED_TOLERANCE_NS: f64 = 5.0;

/// The periods that give every time seen so far, from the first.
#[derive(Debug, Clone)]
pub(super) struct Spacing {
    first_ns: i64,
    count: u64,
    shortest_ns: f64,
    longest_ns: f64,
    tolerance_ns: f64,
}

/// Evenly spaced times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Regular {
    first_ns: i64,
    rate: f64,
}

impl Default for Spacing {
    fn default() -> Self {
        Self {
            first_ns: 0,
            count: 0,
            shortest_ns: 0.0,
            longest_ns: f64::INFINITY,
            tolerance_ns: TOLERANCE_NS,
        }
    }
}

impl Spacing {
    /// For times that came through the fit of a clock.
    pub fn fitted() -> Self {
        Self { tolerance_ns: FITTED_TOLERANCE_NS, ..Self::default() }
    }

    pub fn extend(&mut self, times: &[i64]) {
        for &time in times {
            if self.count == 0 {
                self.first_ns = time;
            } else if self.shortest_ns <= self.longest_ns {
                let (elapsed, steps) =
                    (time.saturating_sub(self.first_ns) as f64, self.count as f64);
                self.shortest_ns = self.shortest_ns.max((elapsed - self.tolerance_ns) / steps);
                self.longest_ns = self.longest_ns.min((elapsed + self.tolerance_ns) / steps);
            }
            self.count += 1;
        }
    }

    /// The plainest rate that fits: the declared one, a whole or NTSC one, or that with fewest digits.
    pub fn regular(&self, declared: Option<Ratio>) -> Option<Regular> {
        if self.count < 3 || self.shortest_ns <= 0.0 {
            return None;
        }
        let middle = SECOND / self.shortest_ns.midpoint(self.longest_ns);
        let rounded = |scale: f64| (middle * scale).round() / scale;
        let ntsc = (middle * 1.001).round() * 1000.0 / 1001.0;
        let decimals = (1..16).map(|digits| rounded(10_u64.pow(digits) as f64));
        let mut rates =
            declared.map(Ratio::to_f64).into_iter().chain([rounded(1.0), ntsc]).chain(decimals);
        let rate =
            rates.find(|rate| (self.shortest_ns..=self.longest_ns).contains(&(SECOND / rate)));
        Some(Regular { first_ns: self.first_ns, rate: rate? })
    }
}

/// The times of the series that share them, on their way through a pass.
pub(super) struct SeriesTimes<'a> {
    contents: &'a Contents<'a>,
    series: Vec<&'a str>,
    regular: Option<Regular>,
    /// The first series' timestamps and, in a check, those of any other that no longer links to them.
    columns: Vec<Column>,
}

impl<'a> SeriesTimes<'a> {
    pub fn new(
        contents: &'a Contents<'a>,
        series: Vec<&'a str>,
        regular: Option<Regular>,
        owner: &str,
    ) -> Result<Self> {
        let (pass, mut paths) = (contents.pass, Vec::new());
        if regular.is_none() {
            paths.extend(series.iter().map(|series| format!("{series}/timestamps")));
        }
        if pass.is_writing() {
            paths.truncate(1);
        } else {
            let resolved =
                paths.iter().map(|path| Ok(pass.root().dataset(path)?.path().to_owned()));
            paths = resolved.collect::<Result<_>>()?;
            paths.dedup();
        }
        let columns =
            paths.iter().map(|path| pass.derived_column(path, &Scalar::F64.into(), owner));
        Ok(Self { contents, series, regular, columns: columns.collect::<Result<_>>()? })
    }

    pub fn append(&mut self, times: &[i64]) -> Result<()> {
        let contents = self.contents;
        self.append_seconds(|| contents.seconds(times))
    }

    /// `seconds` is not called for series with a rate.
    pub fn append_seconds(&mut self, seconds: impl Fn() -> ArrayRef) -> Result<()> {
        self.columns.iter_mut().try_for_each(|column| column.append(&seconds(), &[]))
    }

    pub fn finish(self) -> Result<()> {
        let pass = self.contents.pass;
        for column in self.columns {
            for leaf in column.finish()? {
                leaf.data.set("interval", 1_i32)?;
                leaf.data.set("unit", "seconds")?;
                let link = |series| pass.link(&format!("{series}/timestamps"), &leaf.data);
                self.series.iter().skip(1).try_for_each(link)?;
            }
        }
        for series in self.series {
            let [stamps, start] =
                ["timestamps", "starting_time"].map(|it| format!("{series}/{it}"));
            let Some(Regular { first_ns, rate }) = self.regular else {
                pass.absent(&start)?;
                continue;
            };
            let start = pass.value(&start, self.contents.second(first_ns))?;
            pass.attribute(&start, "rate", rate)?;
            pass.remark(&start, "unit", "seconds")?;
            pass.absent(&stamps)?;
        }
        Ok(())
    }
}

impl Contents<'_> {
    /// A time on the clock of the rows, in seconds from the session's start.
    pub(super) fn second(&self, time_ns: i64) -> f64 {
        let wide = || (i128::from(time_ns) - i128::from(self.origin_ns)) as f64;
        time_ns.checked_sub(self.origin_ns).map_or_else(wide, |elapsed| elapsed as f64) / SECOND
    }

    /// The same for a batch's times. An imported object keeps the floats of its time `column` where those
    /// round to them.
    pub(super) fn stamps(
        &self,
        stream: usize,
        batch: &Batch,
        column: &str,
        times: &[i64],
    ) -> ArrayRef {
        let position = self.descriptor(stream).time_index(column);
        let position = position.filter(|_| self.layout.objects.of_stream(stream).is_some());
        let Some(floats) =
            position.and_then(|at| batch.times[at].as_primitive_opt::<Float64Type>())
        else {
            return self.seconds(times);
        };
        let stamp = |(&float, &time): (&f64, &i64)| match nanoseconds(float) {
            Some(own) if time.checked_sub(self.origin_ns) == Some(own) => float,
            _ => self.second(time),
        };
        Arc::new(Float64Array::from_iter_values(floats.values().iter().zip(times).map(stamp)))
    }

    pub(super) fn seconds(&self, times: &[i64]) -> ArrayRef {
        Arc::new(Float64Array::from_iter_values(times.iter().map(|&time| self.second(time))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(times: impl IntoIterator<Item = f64>) -> Option<f64> {
        let mut spacing = Spacing::default();
        spacing.extend(&times.into_iter().map(|time| time.round() as i64).collect::<Vec<_>>());
        spacing.regular(None).map(|regular| regular.rate)
    }

    #[test]
    fn rounded_times_give_their_rate() {
        for expected in [30_000.0, 30_000.0 / 1001.0, 12.5, 999.917, 0.25] {
            let times = (0..50_000).map(|step| 7e11 + 0.4 + f64::from(step) * SECOND / expected);
            assert_eq!(rate(times), Some(expected));
        }
    }

    #[test]
    fn any_departure_rules_a_rate_out() {
        let slowing =
            (0..2000).map(|step| f64::from(step) * 1e6 + f64::from(0.max(step - 1000)) * 100.0);
        assert_eq!(rate(slowing), None);
        assert_eq!(rate([0.0, 1e6, 2e6 + 3.0, 3e6]), None);
        assert_eq!(rate([5.0; 4]), None);
        assert_eq!(rate([3e6, 2e6, 1e6]), None);
        assert_eq!(rate([0.0, 1e6]), None);
    }
}
