//! Findings about a recording's clocks and rows.

use ca3_timesync::{Error, Span, Trim};

use super::Finding;
use super::Severity::{self, Note, Warning};
use crate::ClockTiming;
use crate::bins::Bin;
use crate::timing::Survey;
use crate::words::{counted, duration, name, number, times};

/// Trimming more than this share of a recording is a warning.
const MUCH_TRIMMED: f64 = 0.05;

pub(super) fn findings(survey: &Survey<'_>) -> Vec<Finding> {
    let (timing, summary) = (&survey.timing, survey.summary);
    let clocks = || timing.clocks.iter();
    let before = Bin::stretch(-timing.trimmed_start_ns, 0, 0, 1);
    let end = timing.duration_ns;
    let after = Bin::stretch(end, end.saturating_add(timing.trimmed_end_ns), 0, 1);
    (no_rows(survey).into_iter())
        .chain(nothing_continuous(survey))
        .chain(nominal(survey))
        .chain(clocks().filter_map(jumps))
        .chain(clocks().map(|clock| drift(clock, survey)))
        .chain(trimmed(survey, &summary.trimmed_start, before, ("start", "starts late")))
        .chain(trimmed(survey, &summary.trimmed_end, after, ("end", "ends early")))
        .chain(offset(survey))
        .collect()
}

pub(super) fn doubts(survey: &Survey<'_>) -> impl Iterator<Item = Finding> {
    survey.summary.doubts.iter().map(|doubt| {
        let severity = if doubt.is_fault { Severity::Error } else { Warning };
        Finding::new(doubt.kind, severity, &doubt.message).about(doubt.stream.as_ref())
    })
}

/// What an export would warn about, but for what has a finding of its own.
pub(super) fn notices(survey: &Survey<'_>) -> impl Iterator<Item = Finding> {
    let unmet = survey.streams.iter().filter(|one| one.summary.meets_no_row && one.placed > 0);
    let told: Vec<_> = unmet
        .map(|one| Error::MeetsNoRow { stream: one.stream.name.clone() }.to_string())
        .chain(survey.summary.doubts.iter().map(|doubt| doubt.message.clone()))
        .collect();
    let notices = survey.summary.notices.iter().filter(move |notice| !told.contains(notice));
    notices.map(|notice| Finding::new("notice", Note, notice))
}

fn no_rows(survey: &Survey<'_>) -> Option<Finding> {
    (survey.timing.rows == 0)
        .then(|| Finding::new("no-samples", Severity::Error, "the recording holds no samples"))
}

fn nothing_continuous(survey: &Survey<'_>) -> Option<Finding> {
    let message = "no stream is sampled continuously, so there are no gaps or offsets to measure";
    (survey.timing.rows > 0 && survey.timing.missing_share.is_none())
        .then(|| Finding::new("nothing-continuous", Note, message))
}

fn nominal(survey: &Survey<'_>) -> Option<Finding> {
    let plans = &survey.alignment.plan().streams;
    let by_ticks = |name| plans.get(name).is_none_or(|plan| plan.time.is_none());
    let streams = survey.streams.iter().map(|one| one.stream);
    let nominal: Vec<_> =
        streams.filter(|stream| stream.nominal_times && by_ticks(&stream.name)).collect();
    let which = match nominal[..] {
        [] => return None,
        [one] => name(&one.name),
        _ if nominal.len() == survey.streams.len() => "all streams".to_owned(),
        [first, ref rest @ ..] => {
            format!("{} and {}", name(&first.name), counted(rest.len() as u64, "other stream"))
        }
    };
    let message = format!(
        "the times of {which} were computed from a rate, not measured, so real drops and offsets \
         cannot be seen"
    );
    let names: Vec<_> = nominal.iter().map(|stream| stream.name.as_str()).collect();
    Some(Finding::new("nominal-times", Warning, message).with("streams", names))
}

fn jumps(clock: &ClockTiming) -> Option<Finding> {
    let message =
        format!("the clock {} jumps or is reset {}", name(&clock.name), times(clock.jumps));
    let finding = Finding::new("clock-jump", Warning, message).with("clock", &*clock.name);
    (clock.jumps > 0).then(|| finding.with("count", clock.jumps))
}

fn drift(clock: &ClockTiming, survey: &Survey<'_>) -> Finding {
    let mut on_clock = survey.timing.streams.iter().filter(|stream| stream.clock == clock.name);
    let only = on_clock.next().filter(|_| on_clock.next().is_none()).map(|stream| &stream.name);
    let subject = only.map_or_else(|| format!("the clock {}", name(&clock.name)), |it| name(it));
    let (other, pairs) =
        (format!("the {} clock", name(&clock.against)), counted(clock.pairs, "sync pair"));
    let message = match (clock.drift_ppm, clock.drift_error_ppm.unwrap_or(0.0)) {
        (None, _) => format!(
            "{subject} is tied to {other} by a fixed offset; its drift cannot be told from {pairs}"
        ),
        (Some(ppm), error) if ppm.abs() < (2.0 * error).max(0.05) => {
            format!("{subject} shows no drift against {other} in {pairs}")
        }
        (Some(ppm), _) => {
            let way = if ppm > 0.0 { "gaining" } else { "losing" };
            let rate = match clock.drift_range_ppm {
                Some([low, high]) if high - low > (ppm.abs() / 4.0).max(1.0) => {
                    format!("on average; from {} to {}", tenths(low), tenths(high))
                }
                _ => format!("{way} {} an hour", duration((ppm.abs() * 3.6e6) as i64)),
            };
            format!(
                "{subject} drifts {} ppm against {other} ({rate}); corrected from {pairs}",
                tenths(ppm)
            )
        }
    };
    let finding = Finding::new("drift", Note, message).about(only).with("clock", &*clock.name);
    finding.with("ppm", clock.drift_ppm).with("error_ppm", clock.drift_error_ppm)
}

/// A whole number from 10 on.
fn tenths(ppm: f64) -> String {
    let scale = if ppm.abs() < 10.0 { 10.0 } else { 1.0 };
    // Adding zero takes the sign from -0.
    number((ppm * scale).round() / scale + 0.0)
}

fn trimmed(
    survey: &Survey<'_>,
    trim: &Option<Trim>,
    place: Bin,
    (end, fault): (&str, &str),
) -> Option<Finding> {
    // Streams that start within a row of each other start together.
    let length = Some(place.length()).filter(|&it| it > survey.alignment.plan().rows.period_ns)?;
    let by = trim.as_ref().and_then(|trim| trim.by.as_ref());
    let because = by.map_or(String::new(), |by| format!(" because {} {fault}", name(by)));
    let share = length as f64 / (length as f64 + survey.timing.duration_ns as f64);
    let hides_much = survey.timing.span == Span::Overlap
        && share > 0.5
        && by != survey.timing.reference.as_ref();
    let advice = if hides_much { "; --span reference gives rows there too" } else { "" };
    let message = format!("{} were trimmed at the {end}{because}{advice}", duration(length));
    let finding = Finding::new("trimmed", Severity::warning_if(share > MUCH_TRIMMED), message);
    Some(finding.about(by).at(Some(place)).with("duration_ns", length).with("side", end))
}

fn offset(survey: &Survey<'_>) -> Option<Finding> {
    let offset = survey.timing.worst_offset_ns.filter(|&offset| offset > 0)?;
    let worst = survey.streams.iter().find(|one| one.timing.worst_offset_ns == Some(offset))?;
    let row = worst.worst_offset_row?;
    let message = format!(
        "the furthest that a sample lies from its row is {}: {}, in row {row}",
        duration(offset),
        name(&worst.stream.name)
    );
    let finding = Finding::new("offset", Note, message).about(Some(&worst.stream.name));
    let finding = finding.at(Some(Bin::point(survey.row_time(row), 0)));
    Some(finding.with("offset_ns", offset).with("row", row))
}
