//! What the numbers mean, in plain words.

mod limits;
mod recording;
mod stream;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::Options;
use crate::bins::Bin;
use crate::streams::Measured;
use crate::timing::Survey;

/// One thing that a user should know about a recording.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A word that scripts can rely on. `docs/report.md` lists them.
    pub kind: &'static str,
    /// How grave it is.
    pub severity: Severity,
    /// The stream that it is about.
    pub stream: Option<String>,
    /// For people. Its wording may change.
    pub message: String,
    /// The start and end of the place to look at.
    pub at_ns: Option<[i64; 2]>,
    /// The numbers of the message, by name.
    pub values: Map<String, Json>,
}

/// How grave a [`Finding`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// A limit is broken, or the input failed.
    Error,
    /// Data are missing, or their times or values are in doubt.
    Warning,
    /// Worth knowing.
    Note,
}

impl Finding {
    /// One about a whole recording.
    pub fn new(kind: &'static str, severity: Severity, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, severity, stream: None, message, at_ns: None, values: Map::new() }
    }

    fn share(&self) -> f64 {
        self.values.get("share").and_then(Json::as_f64).unwrap_or(0.0)
    }

    pub(crate) fn about(self, stream: Option<&String>) -> Self {
        Self { stream: stream.cloned(), ..self }
    }

    fn at(self, place: Option<Bin>) -> Self {
        Self { at_ns: place.map(|bin| [bin.start, bin.end]), ..self }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.values.insert(name.to_owned(), value.into());
        self
    }
}

impl Severity {
    pub(crate) fn warning_if(grave: bool) -> Self {
        if grave { Self::Warning } else { Self::Note }
    }
}

/// Each kind of finding for all streams, the kinds and the streams that matter most first.
pub(crate) fn of(survey: &Survey<'_>, options: &Options) -> Vec<Finding> {
    let of_streams = |checks: &'static [stream::Check]| {
        checks.iter().flat_map(|check| {
            let about =
                |one: &Measured<'_>| Some(check(one, survey)?.about(Some(&one.stream.name)));
            let mut found: Vec<_> = survey.streams.iter().filter_map(about).collect();
            found.sort_by(|a, b| b.share().total_cmp(&a.share()));
            found
        })
    };
    (limits::broken(survey, options).into_iter())
        .chain(recording::doubts(survey))
        .chain(of_streams(stream::LOSSES))
        .chain(recording::findings(survey))
        .chain(of_streams(stream::ODDITIES))
        .chain(recording::notices(survey))
        .collect()
}
