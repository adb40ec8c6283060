//! Finds samples that were taken steadily, and stamped only when a buffer of them arrived.

use crate::alignment::Aligned;
use crate::arith::{difference, scale, seconds};
use crate::class::TELLING_SAMPLES;
use crate::{Doubt, Plan, Policy, Spacing};

/// The steps inside a burst are this many times shorter than the mean one.
const CRAMMED: i64 = 10;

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
    let matters = (1..period / CRAMMED).contains(&cadence.median_step)
        && lateness > scale(all.rows.period_ns.max(period), 3, 4);
    if has_notice || !is_open || !matters {
        return None;
    }
    // What a person moves is active by fits too, but not by the clock.
    let times = track.times();
    let steps = times.iter().zip(times.iter().skip(1)).map(|(one, next)| difference(next, one));
    let usual = i128::from(wait) / 2..=2 * i128::from(wait);
    let (bursts, even) =
        steps.filter(|&step| step > period.into()).fold((0, 0), |(bursts, even), step| {
            (bursts + 1, even + usize::from(usual.contains(&step)))
        });
    (bursts >= TELLING_SAMPLES && 5 * even >= 4 * bursts).then(|| {
        let message = format!(
            "the samples of {name:?} come in bursts every {}. If they were stamped on arrival, a row can \
             show one that is {} older than its time; --dejitter {name} evens them out",
            seconds(wait.into()),
            seconds(lateness.into()),
        );
        Doubt::new("bursts", message).about(name)
    })
}
