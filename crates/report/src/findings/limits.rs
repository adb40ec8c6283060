//! The limits that a recording breaks.

use super::{Finding, Severity};
use crate::bins::Bin;
use crate::streams::Measured;
use crate::timing::Survey;
use crate::words::{counted, duration, name, percent};
use crate::{Options, Share};

pub(super) fn broken(survey: &Survey<'_>, options: &Options) -> Vec<Finding> {
    let streams = || survey.streams.iter();
    let gaps = streams().filter_map(|one| gaps(one, survey, options.max_gaps?));
    let offsets = streams().filter_map(|one| offset(one, survey, options.max_offset?.as_nanos()));
    let trimmed = options.max_trimmed.and_then(|limit| trimmed(survey, limit.as_nanos()));
    gaps.chain(offsets).chain(trimmed).collect()
}

fn gaps(one: &Measured<'_>, survey: &Survey<'_>, Share(limit): Share) -> Option<Finding> {
    let share = one.timing.missing_share.filter(|&share| share > limit)?;
    let (what, place) = match one.share_of_samples(one.lost()) < share {
        true => {
            let rows = counted(survey.timing.rows, "row");
            (format!("a gap in {} of {rows}", one.timing.gap_rows), one.lane.gaps.longest)
        }
        false => (
            format!("{} lost", counted(one.lost(), "sample")),
            one.dropouts.longest.or(one.lane.dropped.longest),
        ),
    };
    let message = format!(
        "{} of {} is missing ({what}); the limit is {}",
        percent(share),
        name(&one.stream.name),
        percent(limit)
    );
    let finding = Finding::new("max-gaps", Severity::Error, message).about(Some(&one.stream.name));
    Some(finding.at(place).with("share", share).with("limit", limit))
}

fn offset(one: &Measured<'_>, survey: &Survey<'_>, limit: i64) -> Option<Finding> {
    let offset = one.timing.worst_offset_ns.filter(|&offset| offset > limit)?;
    let row = one.worst_offset_row?;
    let message = format!(
        "{} is {} from row {row}; the limit is {}",
        name(&one.stream.name),
        duration(offset),
        duration(limit)
    );
    let finding = Finding::new("max-offset", Severity::Error, message)
        .about(Some(&one.stream.name))
        .at(Some(Bin::point(survey.row_time(row), 0)));
    Some(finding.with("offset_ns", offset).with("row", row).with("limit_ns", limit))
}

fn trimmed(survey: &Survey<'_>, limit: i64) -> Option<Finding> {
    let total = survey.timing.trimmed_start_ns.saturating_add(survey.timing.trimmed_end_ns);
    let message = format!("{} were trimmed; the limit is {}", duration(total), duration(limit));
    let finding = Finding::new("max-trimmed", Severity::Error, message);
    (total > limit).then(|| finding.with("duration_ns", total).with("limit_ns", limit))
}
