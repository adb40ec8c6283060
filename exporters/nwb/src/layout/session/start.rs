//! The instant from which a file's times count.

use ca3_format::Job;

use crate::layout::dates::Date;

const PLACEHOLDER: &str = "1970-01-01T00:00:00+00:00";
/// PyNWB cuts a date off after its microseconds.
const DATE_STEP_NS: i128 = 1000;

pub(crate) struct Start {
    /// The session's start on the clock of the rows.
    pub origin_ns: i64,
    /// The same as a date.
    pub date: String,
    /// Whether the date follows from the recording's own tie to UTC.
    pub is_anchored: bool,
    pub is_placeholder: bool,
}

impl Start {
    /// `given` is the setting, and `stated` what the recording's metadata says.
    pub(super) fn choose(
        job: &Job<'_>,
        given: Option<Date>,
        stated: Option<Date>,
        earliest_ns: i64,
    ) -> Self {
        let unanchored = |date: String, is_placeholder| Self {
            origin_ns: earliest_ns,
            date,
            is_anchored: false,
            is_placeholder,
        };
        match (given, Self::anchored(job, stated, earliest_ns), stated) {
            (Some(given), Some(own), _) => {
                job.warn(format!("--start-time replaces the recording's own start, {}", own.date));
                unanchored(given.to_string(), false)
            }
            (None, Some(own), _) => own,
            (Some(date), ..) | (.., Some(date)) => unanchored(date.to_string(), false),
            (None, None, None) => {
                // XDF's header has the wall time at which the recorder began.
                let written = job.source.recording.catalog().metadata_value("datetime");
                if let Some(date) = written.and_then(Date::parse) {
                    job.warn(format!(
                        "the recording is not tied to UTC, so the session starts at the date in its header, \
                         {date}, which may be some seconds off; --start-time gives that of its first sample"
                    ));
                    return unanchored(date.to_string(), false);
                }
                let offer =
                    written.map_or(String::new(), |text| format!(" (its header says {text})"));
                job.warn(format!(
                    "the recording is not tied to UTC, so the session's start is the placeholder \
                     {PLACEHOLDER}; give the time of its first sample with --start-time{offer}"
                ));
                unanchored(PLACEHOLDER.to_owned(), true)
            }
        }
    }

    fn anchored(job: &Job<'_>, stated: Option<Date>, earliest_ns: i64) -> Option<Self> {
        let (catalog, plan) = (job.source.recording.catalog(), job.source.alignment.plan());
        let clock =
            plan.clock.as_ref().map_or(catalog.reference_clock(), |name| catalog.clock(name));
        let epoch = i128::from(clock?.utc_epoch_ns?);
        let first_sample = epoch + i128::from(earliest_ns);
        let date = stated
            .filter(|date| date.unix_ns() % DATE_STEP_NS == 0)
            .or_else(|| Date::utc(first_sample - first_sample.rem_euclid(DATE_STEP_NS)))?;
        Some(Self {
            origin_ns: (date.unix_ns() - epoch).try_into().ok()?,
            date: date.to_string(),
            is_anchored: true,
            is_placeholder: false,
        })
    }
}
