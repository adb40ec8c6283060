//! Finds samples that were taken steadily, and stamped only when a buffer of them arrived.

use ca3_core::Kind;

use crate::alignment::Aligned;
use crate::arith::{scale, seconds};
use crate::class::TELLING_SAMPLES;
use crate::doubts::shell_word;
use crate::{Doubt, Plan, Policy, Spacing};

/// The steps inside a burst are this many times shorter than the mean one.
const CRAMMED: i64 = 10;
/// Or this many, in a stream whose mean step is that of the rate which it states.
const CRAMMED_AT_STATED_RATE: i64 = 4;
/// Bursts of so many samples mislead whoever reads the stream's own times, whatever the rows are.
const LARGE_BURST: i64 = 4;

/// The flags for a stream that was taken steadily and stamped unevenly.
pub(crate) fn remedy(name: &str) -> String {
    let name = shell_word(name);
    format!("--regular {name} for even times, or --dejitter {name} for the rows alone")
}

pub(crate) fn doubt(aligned: &Aligned, all: &Plan) -> Option<Doubt> {
    let Aligned { track, plan, .. } = aligned;
    let (name, cadence) = (track.name(), track.cadence()?);
    let has_notice =
        all.rows.spacing == Spacing::UniformRuns && all.rows.reference.as_ref() == Some(name);
    // Publishers that share a topic send together, and each stamp is right.
    let is_open =
        plan.dejitter.is_none() && plan.carry_ns.is_none() && plan.policy != Some(Policy::Hold);
    let (period, wait) = (cadence.period.whole_ns(), cadence.typical_wait);
    let lateness = wait.saturating_sub(period);
    let stream = &track.source.stream;
    let keeps_rate =
        stream.rate.is_some_and(|rate| (cadence.period.hertz() / rate.to_f64() - 1.0).abs() < 0.1);
    let crammed = if keeps_rate { CRAMMED_AT_STATED_RATE } else { CRAMMED };
    let misleads_rows = !has_notice && lateness > scale(all.rows.period_ns.max(period), 3, 4);
    let misleads_readers = stream.kind == Kind::Signal
        && (keeps_rate || wait.saturating_add(period / 2) / LARGE_BURST > period);
    let is_crammed = (1..period / crammed).contains(&cadence.median_step);
    if !is_open || !is_crammed || !(misleads_rows || misleads_readers) {
        return None;
    }
    // What a person moves is active by fits too, but not by the clock.
    let steps = track.times().steps();
    let usual = i128::from(wait) / 2..=2 * i128::from(wait);
    let (bursts, even) =
        steps.filter(|&step| step > period.into()).fold((0, 0), |(bursts, even), step| {
            (bursts + 1, even + usize::from(usual.contains(&step)))
        });
    (bursts >= TELLING_SAMPLES && (keeps_rate || 5 * even >= 4 * bursts)).then(|| {
        let message = format!(
            "the samples of {name:?} come in bursts every {}. If they were stamped on arrival, one can be \
             {} older than its time, and other programs will misjudge the rate. Use {}",
            seconds(wait.into()),
            seconds(lateness.into()),
            remedy(name),
        );
        Doubt::new("bursts", message).about(name)
    })
}
