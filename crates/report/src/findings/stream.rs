//! Findings about one stream.

use ca3_core::Kind;
use ca3_timesync::Sampling;

use super::Finding;
use super::Severity::{self, Note, Warning};
use crate::bins::Bin;
use crate::streams::Measured;
use crate::timing::Survey;
use crate::words::{self, counted, duration, moment, number, percent, times};

pub(super) type Check = fn(&Measured<'_>, &Survey<'_>) -> Option<Finding>;

pub(super) const LOSSES: &[Check] =
    &[meets_no_row, unplaced, dropouts, dropped, starts_late, ends_early, gaps];
pub(super) const ODDITIES: &[Check] = &[
    absent,
    rough,
    backward,
    wrong_rate,
    jitter,
    irregular,
    repeated_times,
    resampled,
    shifted,
    empty,
];

/// Absent values in more of the samples than this are more than blinks.
const MUCH_ABSENT: f64 = 0.1;
/// Jitter is mentioned from this share of the period.
const MUCH_JITTER: f64 = 0.2;
/// A measured rate is mentioned when it differs from the declared one by this share.
const RATE_MISMATCH: f64 = 0.01;

fn name(one: &Measured<'_>) -> String {
    words::name(&one.stream.name)
}

fn samples(one: &Measured<'_>, count: u64) -> String {
    counted(count, if one.stream.kind == Kind::Frames { "frame" } else { "sample" })
}

fn meets_no_row(one: &Measured<'_>, survey: &Survey<'_>) -> Option<Finding> {
    let (first, last) = (one.timing.first_ns?, one.timing.last_ns?);
    let place = match first.saturating_sub(survey.timing.duration_ns) {
        after if after > 0 => format!(": it starts {} after the last", duration(after)),
        _ if last < 0 => format!(": it ends {} before the first", duration(last.saturating_neg())),
        _ => String::new(),
    };
    let advice = if one.is_continuous() { ". It may be on the wrong clock" } else { "" };
    let message = format!("{} meets no row{place}{advice}", name(one));
    let finding = Finding::new("meets-no-row", Severity::warning_if(one.is_continuous()), message);
    one.summary.meets_no_row.then(|| finding.at(Some(Bin::stretch(first, last, 0, 1))))
}

fn unplaced(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let count = one.timing.samples.checked_sub(one.placed).filter(|&count| count > 0)?;
    let message = format!(
        "{} has {} that cannot be placed in time: its clock was reset, and that part has no sync pair",
        name(one),
        samples(one, count)
    );
    Some(Finding::new("unplaced", Warning, message).with("count", count))
}

fn dropouts(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let (longest, count) = (one.dropouts.longest?, one.dropouts.stretches);
    let how_often = if count > 1 { format!(" {count} times, at most") } else { String::new() };
    let message = format!(
        "{} stopped{how_often} for {} at {}, while other streams went on",
        name(one),
        duration(longest.length()),
        moment(longest.start)
    );
    let finding = Finding::new("dropout", Warning, message).at(Some(longest));
    Some(finding.with("count", count).with("longest_ns", longest.length()))
}

fn dropped(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let marks = &one.lane.dropped;
    let (longest, share) = (marks.longest?, one.share_of_samples(marks.count));
    let at = moment(longest.start + longest.length() / 2);
    let place = match (marks.stretches, longest.count) {
        (1, _) => format!(" at {at}"),
        (_, 1) => format!(", one at a time, first at {at}"),
        (places, most) => format!(" in {places} places, at most {most} in a row at {at}"),
    };
    let message =
        format!("{} dropped {} ({}){place}", name(one), samples(one, marks.count), percent(share));
    let finding = Finding::new("dropped", Warning, message).at(Some(longest));
    Some(finding.with("count", marks.count).with("share", share).with("places", marks.stretches))
}

/// The gap rows before a stream's first sample, and after its last.
fn rows_outside(one: &Measured<'_>, survey: &Survey<'_>) -> [u64; 2] {
    let late = one.timing.first_ns.is_some_and(|first| first > 0);
    let early = one.timing.last_ns.is_some_and(|last| last < survey.timing.duration_ns);
    [one.edge_gaps[0] * u64::from(late), one.edge_gaps[1] * u64::from(early)]
}

fn starts_late(one: &Measured<'_>, survey: &Survey<'_>) -> Option<Finding> {
    let (rows, late) = (rows_outside(one, survey)[0], one.timing.first_ns?);
    let (name, by, count) = (name(one), duration(late), counted(rows, "row"));
    let message = format!("{name} starts {by} late, which leaves {count} without it");
    let finding = Finding::new("starts-late", Severity::warning_if(one.is_continuous()), message);
    let finding = finding.at(Some(Bin::stretch(0, late, 0, 1)));
    (rows > 0).then(|| finding.with("rows", rows).with("duration_ns", late))
}

fn ends_early(one: &Measured<'_>, survey: &Survey<'_>) -> Option<Finding> {
    let rows = rows_outside(one, survey)[1];
    let rest = Bin::stretch(one.timing.last_ns?, survey.timing.duration_ns, 0, 1);
    let (name, by, count) = (name(one), duration(rest.length()), counted(rows, "row"));
    let message = format!("{name} ends {by} early, which leaves {count} without it");
    let finding = Finding::new("ends-early", Severity::warning_if(one.is_continuous()), message);
    (rows > 0).then(|| finding.at(Some(rest)).with("rows", rows).with("duration_ns", rest.length()))
}

fn gaps(one: &Measured<'_>, survey: &Survey<'_>) -> Option<Finding> {
    let (rows, all) = (one.timing.gap_rows, survey.timing.rows);
    let explained = one.lost().saturating_add(rows_outside(one, survey).iter().sum());
    if rows <= explained || one.summary.meets_no_row || one.timing.samples == 0 {
        return None;
    }
    let (longest, share) = (one.lane.gaps.longest?, rows as f64 / all as f64);
    let message = format!(
        "{} has no sample near {rows} of {} ({}), at most {} together from row {}",
        name(one),
        counted(all, "row"),
        percent(share),
        longest.count,
        longest.min
    );
    let finding = Finding::new("gaps", Warning, message).at(Some(longest));
    Some(finding.with("rows", rows).with("share", share))
}

fn absent(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    // In events they are only fields that this kind of event does not have.
    let marks = Some(&one.lane.absent).filter(|_| one.timing.sampling != Sampling::Unmatched)?;
    let (longest, share) = (marks.longest?, marks.count as f64 / one.timing.samples as f64);
    let (some, part) = (samples(one, marks.count), percent(share));
    let which = match one.is_continuous() {
        _ if marks.count == one.timing.samples => "every sample".to_owned(),
        true => format!("{some} ({part}), in {}", counted(marks.stretches, "stretch")),
        false => format!("{some} ({part})"),
    };
    let message = format!("{} has absent values in {which}", name(one));
    let severity = Severity::warning_if(share > MUCH_ABSENT && one.is_continuous());
    let finding = Finding::new("absent", severity, message).at(Some(longest));
    Some(finding.with("count", marks.count).with("share", share).with("places", marks.stretches))
}

fn rough(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let hides = one.roughness?.hides;
    let message = format!(
        "the timestamps of {} jump ahead and back, so drops of up to {} in a row cannot be seen",
        name(one),
        samples(one, hides)
    );
    Some(Finding::new("rough-times", Note, message).with("count", hides))
}

fn backward(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let (first, count) = (one.backward_steps.longest?, one.backward_steps.count);
    let (name, often, at) = (name(one), times(count), moment(first.start));
    let message = format!("the timestamps of {name} go backward {often}, first at {at}");
    Some(Finding::new("backward-time", Warning, message).at(Some(first)).with("count", count))
}

fn repeated_times(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let (first, count) = (one.repeated_times.longest?, one.repeated_times.count);
    let (name, often, at) = (name(one), times(count), moment(first.start));
    let message = format!("{name} repeats a timestamp {often}, first at {at}");
    Some(Finding::new("repeated-time", Note, message).at(Some(first)).with("count", count))
}

fn wrong_rate(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let (declared, measured) = (one.stream.rate?.to_f64(), one.timing.rate_hz?);
    let (name, real, said) = (name(one), number(measured), number(declared));
    let message = format!("{name} runs at {real} Hz, but declares {said} Hz");
    let finding = Finding::new("wrong-rate", Warning, message);
    ((measured / declared - 1.0).abs() > RATE_MISMATCH)
        .then(|| finding.with("rate_hz", measured).with("declared_hz", declared))
}

fn jitter(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let jitter = one.timing.jitter_ns?;
    let (name, by, period) = (name(one), duration(jitter), duration(one.period_ns));
    let message = format!("{name} jitters by {by}, against a period of {period}");
    let finding = Finding::new("jitter", Note, message).with("jitter_ns", jitter);
    (jitter as f64 > MUCH_JITTER * one.period_ns as f64).then_some(finding)
}

fn irregular(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let (wait, rate) = (one.longest_wait?, one.timing.rate_hz?);
    let message = format!(
        "{} has no steady rate, so its drops cannot be counted: {} Hz on average, with waits of up to {}",
        name(one),
        number(rate),
        duration(wait.length())
    );
    let finding = Finding::new("irregular", Note, message).at(Some(wait));
    (one.timing.sampling == Sampling::Irregular && one.placed > 2)
        .then(|| finding.with("rate_hz", rate).with("longest_ns", wait.length()))
}

fn resampled(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let (repeats, skips) = (one.summary.repeats, one.summary.skips);
    let parts = [(repeats, "repeats a frame"), (skips, "skips ahead")];
    let parts: Vec<_> = (parts.into_iter().filter(|&(count, _)| count > 0))
        .map(|(count, what)| format!("{what} {}", times(count)))
        .collect();
    let message = format!("to keep in step with the rows, {} {}", name(one), parts.join(" and "));
    let finding = Finding::new("resampled", Note, message);
    (one.stream.kind == Kind::Frames && !parts.is_empty())
        .then(|| finding.with("repeats", repeats).with("skips", skips))
}

fn shifted(one: &Measured<'_>, survey: &Survey<'_>) -> Option<Finding> {
    let offset = survey.alignment.plan().streams.get(&one.stream.name)?.offset_ns;
    let message = format!("--offset moves {} by {}", name(one), duration(offset));
    (offset != 0).then(|| Finding::new("shifted", Note, message).with("offset_ns", offset))
}

fn empty(one: &Measured<'_>, _: &Survey<'_>) -> Option<Finding> {
    let severity = Severity::warning_if(one.is_continuous());
    (one.timing.samples == 0)
        .then(|| Finding::new("empty", severity, format!("{} has no samples", name(one))))
}
