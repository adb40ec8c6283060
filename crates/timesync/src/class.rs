//! Decides whether a signal is sampled all the time or written on change, and how it is matched.

use ca3_core::{Kind, Scalar};

use crate::arith::{SECOND, difference, saturate, scale};
use crate::doubts::shell_word;
use crate::matching::Matches;
use crate::meaning::{is_switch, measures_motion};
use crate::plan::StreamPlan;
use crate::rows::Rows;
use crate::track::Track;
use crate::{Doubt, Options, Policy};

/// A sporadic signal is taken for a log of changes when its mean step is longer than this.
const SPARSE_STEP_NS: i64 = SECOND / 5;
/// So is a command with a longer step than this, however even.
const SPARSE_COMMAND_STEP_NS: i64 = SECOND / 2;
/// Fewer samples than this can be evenly spaced by chance.
pub(crate) const TELLING_SAMPLES: usize = 10;
/// The loop that sends commands may be slower than a fast reference.
const LEAST_STEP_NS: i64 = SECOND / 25;
/// No shorter silence is taken for a failure.
const LEAST_SILENCE_NS: i64 = 2 * SECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Class {
    /// It is sampled all the time, so a row without a sample near it is a gap.
    Sampled { period_ns: i64 },
    /// Its last value holds.
    OnChange,
}

/// The class that one recording suggests for a signal that does not declare one.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Vote {
    pub(crate) class: Class,
    /// Whether there are enough samples to tell.
    pub(crate) is_sure: bool,
}

impl Vote {
    /// `whole` is how long the recording lasts.
    pub(crate) fn of(
        track: &Track,
        is_command: bool,
        row_period: i64,
        whole: i128,
    ) -> Option<Self> {
        let (stream, samples) = (&track.source.stream, track.times().len());
        if stream.kind != Kind::Signal || stream.on_change || stream.rate.is_some() || samples == 0
        {
            return None;
        }
        let (first, last) = track.extent()?;
        let on_change = Self { class: Class::OnChange, is_sure: samples > 2 };
        let Some(cadence) = track.cadence() else { return Some(on_change) };
        let (length, steps) = (difference(last, first), samples as i128 - 1);
        let long_step = i128::from(SPARSE_STEP_NS).max(2 * i128::from(row_period));
        let is_sparse = length / steps > long_step;
        // In a short recording, a timer gives only a few samples too.
        let is_few = samples < TELLING_SAMPLES && !(cadence.timer.is_some() && 2 * length >= whole);
        let means_changes = match is_command {
            true => is_few || length / steps > SPARSE_COMMAND_STEP_NS.into(),
            false => samples < TELLING_SAMPLES && is_switch(stream),
        };
        if (is_sparse && (cadence.is_sporadic(samples) || means_changes))
            || (is_command && comes_in_bursts(track, length, long_step))
        {
            return Some(on_change);
        }
        let class = Class::Sampled { period_ns: cadence.period.whole_ns() };
        Some(Self { class, is_sure: samples >= TELLING_SAMPLES })
    }
}

/// Whether silences take so much of the time that they are no dropouts, as with a joystick at rest.
fn comes_in_bursts(track: &Track, length: i128, long_step: i128) -> bool {
    let usual = track.cadence().map_or(0, |cadence| i128::from(cadence.median_step));
    let silences = waits(track).map(i128::from).filter(|&wait| wait > long_step.max(5 * usual));
    let (count, silent) = silences.fold((0, 0), |(count, sum), wait| (count + 1, sum + wait));
    3 * silent > if count > 1 { length } else { 2 * length }
}

fn waits(track: &Track) -> impl Iterator<Item = i64> + '_ {
    track.times().steps().map(saturate)
}

/// Sets the policy and the tolerance of a signal or a camera whose period is taken to be `period`.
pub(crate) fn choose_matching(
    name: &str,
    plan: &mut StreamPlan,
    options: &Options,
    is_held: bool,
    period: i64,
) {
    let tolerance = options.tolerance.get(name).map(|tolerance| tolerance.as_nanos());
    let default = match (is_held, tolerance) {
        (true, None) => Policy::Hold,
        (true, Some(_)) => Policy::Previous,
        (false, _) => Policy::Nearest,
    };
    let policy = options.align.get(name).copied().unwrap_or(default);
    plan.policy = Some(policy);
    plan.tolerance_ns = match policy {
        Policy::Hold => None,
        Policy::Previous => tolerance.or(Some(scale(period, 3, 2))),
        _ => tolerance.or(Some(scale(period, 3, 4))),
    };
}

/// How long after a row a command may be stamped and still belong to it: a control loop reads its
/// sensors first, and sends the command of that same step a moment later.
pub(crate) fn lead(row_period: i64, reference_period: Option<i64>) -> i64 {
    // Fewer rows do not make the rig's own steps longer.
    let step = reference_period.map_or(row_period, |period| period.max(LEAST_STEP_NS));
    row_period.min(step) / 2
}

/// Keeps a command that is matched by `nearest` from showing over `lead` before it was given, and the
/// last one before a silence from being missed. A plan under which neither happens stays as it is.
pub(crate) fn keep_causal(
    track: &Track,
    plan: &mut StreamPlan,
    rows: &Rows,
    lead: i64,
    options: &Options,
) {
    let causal = StreamPlan { lead_ns: Some(lead), ..plan.clone() };
    let [before, after] = [&*plan, &causal].map(|plan| Matches::new(track, plan, rows, false));
    if (0..rows.len()).all(|row| before.position(row) == after.position(row)) {
        return;
    }
    // With a command for every row only a few rows are wrong, and the others keep their samples.
    if plan.period_ns.is_none_or(|period| period <= scale(lead, 22, 10)) {
        *plan = causal;
        return;
    }
    plan.policy = Some(Policy::Previous);
    if !options.tolerance.contains_key(track.name()) {
        plan.tolerance_ns = plan.tolerance_ns.map(|tolerance| tolerance.saturating_mul(2));
    }
}

/// Looks for a held signal that has stopped. A sensor of motion then gets a tolerance. Of any other
/// measurement the times cannot tell whether it failed or stopped changing.
pub(crate) fn notice_silence(track: &Track, plan: &mut StreamPlan, rows: &Rows) -> Option<Doubt> {
    let (stream, name, times) = (&track.source.stream, track.name(), track.times());
    let ages = rows.times.iter().filter_map(|&row| {
        let last = times.get(times.first_after(0, row).checked_sub(1)?);
        Some((saturate(difference(row, last)), last))
    });
    let (age, since) = ages.max()?;
    let mut waits: Vec<_> = waits(track).collect();
    waits.push(saturate(difference(*rows.times.last()?, times.last()?)).max(0));
    waits.sort_unstable();
    // The longest wait may be the failure, and in a long recording so may a few more.
    let usual = waits.iter().rev().nth(1 + waits.len() / 20).copied().unwrap_or(0);
    let patience = usual.saturating_mul(5).max(LEAST_SILENCE_NS);
    if age <= patience {
        return None;
    }
    let (seconds, at) = (age as f64 / 1e9, difference(since, rows.times[0]) as f64 / 1e9);
    let measures = stream.fields.iter().any(|it| it.ty.scalar().is_some_and(Scalar::is_float));
    let message = if measures_motion(stream) {
        let tolerance = usual.saturating_mul(2).max(LEAST_SILENCE_NS);
        (plan.policy, plan.tolerance_ns) = (Some(Policy::Previous), Some(tolerance));
        format!(
            "the sensor {name:?} is silent for {seconds:.1} s from {at:.1} s, so after {:.1} s its rows are \
             gaps; if it is only written on change, use --align {word}=hold",
            tolerance as f64 / 1e9,
            word = shell_word(name)
        )
    } else if measures && times.len() >= TELLING_SAMPLES {
        format!(
            "{name:?} is silent for {seconds:.1} s from {at:.1} s, far longer than elsewhere, and the rows \
             hold its last value. If it failed, --tolerance {word}=2s makes them gaps; if it is written \
             on change, say so with --align {word}=hold",
            word = shell_word(name)
        )
    } else {
        return None;
    };
    Some(Doubt::new("falls-silent", message).about(name))
}
