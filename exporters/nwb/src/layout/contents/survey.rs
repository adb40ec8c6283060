//! What must be known of all of a stream's times before any is written.

use ca3_core::{Kind, Select, Stream};
use ca3_format::{Result, Source, in_order};
use rayon::prelude::*;

use super::invalid::{Absence, Absences};
use super::times::{Regular, Spacing};

/// A sample this long before the first row is a stray. Counting from it would cost every other time
/// its nanoseconds.
const LONGEST_LEAD_NS: i64 = 30 * 86_400 * 1_000_000_000;

pub(crate) struct Survey {
    earliest_ns: Option<i64>,
    /// The first sample of a signal that is earlier than the one before it.
    pub first_step_back: Option<u64>,
    spacing: Spacing,
    /// The same with room for more rounding, for a stream whose clock was fitted.
    fitted: Option<Spacing>,
    pub(super) absences: Vec<Absence>,
}

impl Survey {
    /// One for each stream.
    pub fn all(source: &Source<'_>) -> Result<Vec<Self>> {
        let streams = 0..source.recording.catalog().streams.len();
        in_order(streams.into_par_iter().map(|index| Self::of(source, index)))
    }

    pub fn has_absences(&self) -> bool {
        !self.absences.is_empty()
    }

    /// The start and the rate of a signal's series, if its times are evenly spaced.
    pub fn regular(&self, stream: &Stream, is_revised: bool) -> Option<Regular> {
        let fitted = || self.fitted.as_ref().filter(|_| is_revised)?.regular(stream.rate);
        self.spacing.regular(stream.rate).or_else(fitted)
    }

    fn of(source: &Source<'_>, index: usize) -> Result<Self> {
        let stream = &source.recording.catalog().streams[index];
        let (mut spacing, mut absences) = (Spacing::default(), Absences::new(stream));
        let plan = source.alignment.plan().streams.get(&stream.name);
        let clocks = &source.alignment.plan().clocks;
        let is_fitted = plan.is_some_and(|plan| !plan.corrections.is_empty())
            || clocks.iter().any(|fit| fit.clock == stream.clock && fit.against.is_some());
        let mut fitted = is_fitted.then(Spacing::fitted);
        let (mut earliest_ns, mut first_step_back) = (None, None);
        let (mut first, mut previous) = (0, i64::MIN);
        for batch in source.recording.read_all(index, Select::Timing)? {
            let batch = batch?;
            let times = source.alignment.reference_times(index, first, &batch);
            earliest_ns = times.iter().copied().chain(earliest_ns).min();
            if stream.kind == Kind::Signal {
                let back =
                    times.iter().position(|&time| time < std::mem::replace(&mut previous, time));
                first_step_back = first_step_back.or(back.map(|at| first + at as u64));
                spacing.extend(&times);
                fitted.iter_mut().for_each(|spacing| spacing.extend(&times));
                absences.extend(&batch, &times);
            }
            first += batch.len() as u64;
        }
        let absences = absences.finish(plan.and_then(|plan| plan.period_ns));
        Ok(Self { earliest_ns, first_step_back, spacing, fitted, absences })
    }
}

/// The time of the first sample or row.
pub(crate) fn earliest_ns(source: &Source<'_>, surveys: &[Survey]) -> i64 {
    let Some(&first_row) = source.alignment.row_times().first() else { return 0 };
    let samples = surveys.iter().filter_map(|survey| survey.earliest_ns);
    samples
        .filter(|&time| first_row.saturating_sub(time) <= LONGEST_LEAD_NS)
        .fold(first_row, i64::min)
}
