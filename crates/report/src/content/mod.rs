//! Findings about what was recorded, beside those about when.

mod batch;
mod camera;
mod motion;
mod packets;
mod plot;
mod sensors;
mod stuck;

use std::ops::Range;

use ca3_core::{Hash, Recording, Result};
use ca3_timesync::Alignment;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub use self::batch::compare;
use self::motion::Motion;
use self::plot::Plot;
use crate::streams::origin;
use crate::{Assessment, Finding, Options, Severity};

const SECOND: i64 = 1_000_000_000;
/// No shorter standstill is a finding.
const LEAST_NS: i64 = SECOND * 9 / 10;

const BLACK: &str = "black-camera";
const FROZEN: &str = "frozen-camera";
const STUCK: &str = "stuck-signal";
const IDLE: &str = "idle";
const SHORT: &str = "short-episode";
const LONG: &str = "long-episode";
const DUPLICATE: &str = "duplicate";
const KINDS: [&str; 7] = [BLACK, FROZEN, STUCK, IDLE, SHORT, LONG, DUPLICATE];
/// For `--fail-on`, all of those.
const EVERY_KIND: &str = "content";

/// How closely pictures and signals are examined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// Not at all. The state and the action are still drawn.
    Skip,
    /// Every sample of the signals, and some pictures.
    Usual,
    /// Pictures all along each camera.
    Deep,
}

/// What a model is to see of a recording, in the rows of its alignment.
pub struct Chosen<'a> {
    /// The state, the action, or both in that order.
    pub vectors: Vec<Vector>,
    /// Whether nobody chose those, so that they are only likely.
    pub is_guessed: bool,
    /// Batches of whole rows, each with the elements of all vectors. What is absent is NaN.
    pub rows: Box<dyn Iterator<Item = Result<Vec<f64>>> + 'a>,
    /// For each row, whether the robot is idle. Empty if that is unknown.
    pub idle: Vec<bool>,
    /// The episodes. With `None`, the recording is one.
    pub cuts: Option<Vec<Cut>>,
    /// The streams that hold commands, which may stand still and leap.
    pub commands: Vec<String>,
}

/// A state or an action.
#[derive(Debug, Clone)]
pub struct Vector {
    /// Its name.
    pub name: String,
    /// Whether it is the action.
    pub is_action: bool,
    /// The names of its elements.
    pub elements: Vec<String>,
    /// The streams that it is made from.
    pub streams: Vec<String>,
}

/// An episode.
#[derive(Debug, Clone)]
pub struct Cut {
    /// Its rows before any trimming.
    pub marked: Range<usize>,
    /// Those that are exported; none if it is dropped.
    pub kept: Range<usize>,
    /// Its task, or why it is dropped.
    pub label: String,
}

/// A time from row 0 to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stretch {
    start: i64,
    end: i64,
}

/// What is kept of a recording's content: for the page, and to compare it with others.
#[derive(Debug, Default)]
pub(crate) struct Content {
    pub plot: Option<Plot>,
    /// Of its values without their times. `None` if none of them ever changes.
    digest: Option<Hash>,
    episodes: Vec<batch::Episode>,
    elements: batch::Elements,
}

impl Assessment {
    /// Looks for sensors that have failed, and measures idleness. With `drawn_among`, it also keeps a plot of
    /// the state and the action. What cannot be read is a note, since the timing stands without it.
    pub fn examine(
        &mut self,
        (recording, alignment): (&dyn Recording, &Alignment),
        chosen: Chosen<'_>,
        (options, look): (&Options, Look),
        drawn_among: Option<usize>,
    ) {
        if look == Look::Skip && drawn_among.is_none() {
            return;
        }
        let mut motion = Motion::new(alignment, chosen);
        let mut findings = Vec::new();
        match motion.read(drawn_among) {
            Ok(plot) => self.content.plot = plot,
            Err(error) => findings.push(unexamined("the state and the action", &error)),
        }
        if look != Look::Skip {
            findings.extend(sensors::findings(recording, &motion, look, &mut self.content));
            findings.extend(motion.unfollowed(&findings));
            findings.extend(motion.idleness(options));
            self.content.episodes = motion.episodes();
        }
        findings.into_iter().rev().for_each(|finding| self.add_content(finding, options));
    }

    /// Takes over what [`compare`] found, from an earlier assessment of the same recording.
    pub fn keep_comparisons(&mut self, earlier: &Self) {
        let is_new = |it: &&Finding| it.is_about_content() && !self.findings.contains(it);
        let found: Vec<_> = earlier.findings.iter().filter(is_new).cloned().collect();
        found.into_iter().rev().for_each(|finding| self.add_content(finding, &Options::default()));
    }

    pub(crate) fn has_faulty_sensor(&self) -> bool {
        let is_fault = |it: &Finding| [BLACK, FROZEN, STUCK].contains(&it.kind);
        self.findings.iter().any(|it| is_fault(it) && it.severity != Severity::Note)
    }

    /// A dead camera matters more than a dropped frame, so these warnings go before those on timing.
    fn add_content(&mut self, mut finding: Finding, options: &Options) {
        let is_asked = |kind: &String| kind == finding.kind || kind == EVERY_KIND;
        if finding.severity == Severity::Warning && options.fail_on.iter().any(is_asked) {
            finding.severity = Severity::Error;
        }
        match finding.severity {
            Severity::Warning => {
                let place = self.findings.partition_point(|it| it.severity < Severity::Warning);
                self.findings.insert(place, finding);
            }
            _ => self.add(finding),
        }
    }
}

impl Finding {
    /// Whether it is one of the kinds that `--fail-on` takes.
    #[doc(hidden)]
    pub fn is_about_content(&self) -> bool {
        KINDS.contains(&self.kind)
    }

    fn during(self, stretch: Stretch) -> Self {
        Self { at_ns: Some([stretch.start, stretch.end]), ..self }
    }
}

impl Stretch {
    /// From the first of some rows to the last.
    fn of(alignment: &Alignment, rows: &Range<usize>) -> Self {
        let time = |row: usize| {
            alignment.row_times().get(row).map_or(0, |time| time.saturating_sub(origin(alignment)))
        };
        Self { start: time(rows.start), end: time(rows.end.saturating_sub(1).max(rows.start)) }
    }

    fn length(&self) -> i64 {
        self.end.saturating_sub(self.start)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    fn covers_most_of(&self, other: &Self) -> bool {
        let shared = Self { start: self.start.max(other.start), end: self.end.min(other.end) };
        shared.length() > other.length() / 2
    }
}

fn unexamined(what: &str, why: &dyn std::fmt::Display) -> Finding {
    Finding::new("unexamined", Severity::Note, format!("{what} could not be examined: {why}"))
}

/// Reads `--fail-on`: a list, or one text with commas.
pub(crate) fn kinds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let kinds: Vec<String> = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => text.split(',').map(str::to_owned).collect(),
        list => Vec::deserialize(list).map_err(Error::custom)?,
    };
    match kinds.iter().find(|kind| *kind != EVERY_KIND && !KINDS.contains(&kind.as_str())) {
        None => Ok(kinds),
        Some(kind) => Err(Error::custom(format!(
            "{kind:?} is no finding about content; name {}, or {EVERY_KIND} for all of them",
            KINDS.join(", ")
        ))),
    }
}
