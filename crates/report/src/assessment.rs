//! All that is found out about one recording, and how recordings are ranked by it.

use std::cmp::Ordering;

use ca3_core::{Hash, Recording};
use ca3_timesync::{Alignment, LinkSummary};
use serde::Serialize;

use crate::content::Content;
use crate::detail::{Detail, Room};
use crate::timing::Survey;
use crate::{Finding, Options, Severity, Timing, findings};

/// A ranking counts trimming beyond this share as missing: a stream has died, and not just started late.
const TRIMMED_IS_MISSING: f64 = 0.25;

/// What was found out about one recording.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// The recording's name.
    pub name: String,
    /// Whether no finding is an error.
    pub passed: bool,
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// What is known about its bytes.
    pub verification: Verification,
    /// `None` if its times could not be read or aligned.
    pub timing: Option<Timing>,
    /// What `--sync` found in its signals, and what an export's plan holds of that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkSummary>,
    /// The worst lag among the links that were only measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_ns: Option<i64>,
    #[serde(skip)]
    pub(crate) link_plots: Vec<serde_json::Value>,
    #[serde(skip)]
    pub(crate) detail: Option<Detail>,
    #[serde(skip)]
    pub(crate) content: Content,
}

/// What was checked of a recording's bytes.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The outcome.
    pub status: VerificationStatus,
    /// What kind of input it is, in words.
    pub source: String,
    /// The content hash: computed if the status is verified or hashed, else as it was recorded.
    pub hash: Option<Hash>,
    /// The checks that passed, in words.
    pub checked: Vec<String>,
    /// Those that failed or were not made, in words.
    pub not_checked: Vec<String>,
}

/// The outcome of a [`Verification`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VerificationStatus {
    /// The content has the hash that was recorded for it.
    Verified,
    /// The hash was computed, and the input records none to compare it with.
    Hashed,
    /// An export's files are as written, but do not hold the whole recording.
    Lossy,
    /// Something has changed.
    Failed,
    /// Nothing was checked.
    #[default]
    Unverified,
}

impl Assessment {
    /// One with nothing found out yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            passed: true,
            findings: Vec::new(),
            verification: Verification::default(),
            timing: None,
            links: Vec::new(),
            lag_ns: None,
            link_plots: Vec::new(),
            detail: None,
            content: Content::default(),
        }
    }

    /// Adds a finding, after those that are as grave.
    pub fn add(&mut self, finding: Finding) {
        self.passed &= finding.severity != Severity::Error;
        let place = self.findings.partition_point(|other| other.severity <= finding.severity);
        self.findings.insert(place, finding);
    }

    /// Measures the timing and holds it to the limits. With `drawn_among`, it also keeps plots and
    /// thumbnails for a page that draws that many recordings.
    pub fn measure(
        &mut self,
        recording: &dyn Recording,
        alignment: &Alignment,
        options: &Options,
        drawn_among: Option<usize>,
    ) -> ca3_core::Result<()> {
        let (catalog, summary) = (recording.catalog(), alignment.summary());
        let room = drawn_among.map(Room::one_of);
        let per_plot = room.map_or(0, |room| room.per_plot(catalog.streams.len()));
        let survey = Survey::new(catalog, alignment, &summary, per_plot);
        findings::of(&survey, options).into_iter().for_each(|finding| self.add(finding));
        self.add_applied(&alignment.plan().links, room.is_some());
        self.timing = Some(survey.timing.clone());
        if let Some(room) = room {
            self.detail = Some(Detail::new(recording, survey, options, room)?);
        }
        Ok(())
    }

    /// Worst first: those that failed, then those with a faulty sensor, then by the lag, the share that is missing,
    /// and the worst offset.
    pub fn rank(&self, other: &Self) -> Ordering {
        let key = |one: &Self| {
            let timing = one.timing.as_ref();
            let missing = timing.map_or(1.0, |timing| {
                let trimmed = timing.trimmed_start_ns as f64 + timing.trimmed_end_ns as f64;
                let share = trimmed / (trimmed + timing.duration_ns as f64);
                timing.missing_share.unwrap_or(0.0).max(if share > TRIMMED_IS_MISSING {
                    share
                } else {
                    0.0
                })
            });
            let offset = timing.and_then(|timing| timing.worst_offset_ns);
            (!one.passed, one.has_faulty_sensor(), one.lag_ns, missing, offset)
        };
        key(other).partial_cmp(&key(self)).unwrap_or(Ordering::Equal)
    }
}
