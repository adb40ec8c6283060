//! Every decision behind an alignment, in integers.

use std::collections::BTreeMap;
use std::ops::Range;

use ca3_core::{Catalog, Kind, Stream};
use serde::{Deserialize, Serialize};

use crate::options::{is_matched, suits};
use crate::values::blendable;
use crate::{ClockFit, Correction, Error, Fps, Link, Policy, Result, Span, Stretch};

/// Times that take part in one alignment lie this close, so their differences cannot overflow.
pub(crate) const MAX_SPAN_NS: u64 = 1 << 62;
/// The most elements that one row of a windowed stream may hold.
pub(crate) const MAX_WINDOW_ELEMENTS: u64 = 1 << 24;

/// What [`Alignment::replay`](crate::Alignment::replay) needs to rebuild the same rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    /// The version of the rules that turn a plan into rows.
    pub version: u32,
    /// The clock that `time_ns` counts on. It is the recording's reference clock unless no stream
    /// is linked to that one.
    pub clock: Option<String>,
    /// The nominal number of rows per second.
    pub rate: Fps,
    /// The rule that chose the first and last row.
    pub span: Span,
    /// Where the rows lie.
    pub rows: RowPlan,
    /// The intervals stream that marks the episodes.
    pub episodes: Option<String>,
    /// Every stream, by name.
    pub streams: BTreeMap<String, StreamPlan>,
    /// The fits of the clocks in use, by name.
    pub clocks: Vec<ClockFit>,
    /// The evidence behind the streams' corrections. The rows do not depend on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

/// Where the rows lie.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RowPlan {
    /// The reference stream, if there is one.
    pub reference: Option<String>,
    /// How the rows are spaced.
    pub spacing: Spacing,
    /// The real time from one row to the next.
    pub period_ns: i64,
    /// A longer pause gets no rows, except on a uniform grid.
    pub max_gap_ns: i64,
    /// The start of the span.
    pub start_ns: i64,
    /// The end of the span, which belongs to it.
    pub end_ns: i64,
    /// The number of rows that all this gives.
    pub count: u64,
}

/// How rows are spaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Spacing {
    /// One row at each sample of the reference stream, and fillers where it dropped some.
    Follow,
    /// One unbroken grid.
    Uniform,
    /// A grid that starts afresh after each pause of all the streams.
    UniformRuns,
}

/// How one stream gets onto the timeline.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StreamPlan {
    /// The time column used in place of the ticks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// Added to its times after the clock fits.
    pub offset_ns: i64,
    /// Applied in turn after that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
    /// The steps of its clock that show in its own times.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// What undoes the steps of its clock that no sync pair shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shifts: Vec<Shift>,
    /// Whether its clock is only assumed to be the one that it names, so that its uncertainty is unknown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub assumed: bool,
    /// The even times that take the place of all that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regular: Vec<Stretch>,
    /// How its times are evened out for matching.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dejitter: Option<Dejitter>,
    /// `None` for events, intervals and packets, which are not matched to rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// How far from a row its sample may be. `None` is no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance_ns: Option<i64>,
    /// Its real period, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period_ns: Option<i64>,
    /// The slots per row under [`Policy::Window`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
    /// Under [`Policy::Nearest`], how far after a row its sample may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead_ns: Option<i64>,
    /// How long an element that later samples do not speak of keeps its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carry_ns: Option<i64>,
    /// The values that a sample itself says are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub void: Option<Void>,
    /// The elements that are not blended as plain numbers, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blends: Vec<Blend>,
}

/// Fields that hold no value in the samples with some status.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Void {
    /// The field with the status.
    pub status: String,
    /// The status that says so.
    pub is: i64,
    /// The fields that are absent then.
    pub fields: Vec<String>,
}

/// How some elements are blended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Blend {
    /// What they are.
    pub way: Way,
    /// They are counted through all the stream's fields of numbers.
    pub elements: Range<u32>,
}

/// A way to blend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Way {
    /// Not at all.
    Nearest,
    /// As one rotation.
    Quaternion,
    /// As an angle from -π to π.
    Radians,
    /// As an angle from 0 to 2π.
    PositiveRadians,
    /// As an angle from -180 to 180.
    Degrees,
    /// As an angle from 0 to 360.
    PositiveDegrees,
}

impl Way {
    /// The elements that one blend takes, where that is fixed.
    pub(crate) fn elements(self) -> Option<usize> {
        match self {
            Self::Nearest => None,
            Self::Quaternion => Some(4),
            _ => Some(1),
        }
    }
}

impl Void {
    pub(crate) fn suits(&self, stream: &Stream) -> bool {
        let is_number = |name: &String| {
            let ty = stream.field_index(name).map(|at| &stream.fields[at].ty);
            ty.is_some_and(|ty| ty.scalar().is_some() && ty.element_count() == 1)
        };
        self.fields.iter().chain([&self.status]).all(is_number)
    }
}

/// The sample at which a stream passes a step of its clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Step {
    /// The piece after the step, as an index into [`ClockFit::pieces`].
    pub piece: usize,
    /// The first sample after the step.
    pub first_sample: u64,
}

/// What is added to a stream's times from one sample on, until the next shift.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Shift {
    /// The first sample that it applies to.
    pub first_sample: u64,
    /// The whole shift, and not its change.
    pub by_ns: i64,
}

/// How burst arrival times are evened out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Dejitter {
    /// The spacing that the samples are given.
    pub period_ns: i64,
    /// How many later arrivals may pull a sample back.
    pub look_ahead: u32,
}

pub(crate) fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::BadPlan(fault())) }
}

/// The elements in one row of a stream with `slots` samples per row.
pub(crate) fn window_elements(stream: &Stream, slots: u64) -> u64 {
    let numbers = stream.fields.iter().filter(|field| field.ty.scalar().is_some());
    numbers.map(|field| field.ty.element_count() as u64).sum::<u64>().max(1).saturating_mul(slots)
}

impl Plan {
    /// The highest version that this build reads. It writes the lowest that a plan's content allows.
    pub const VERSION: u32 = 3;

    pub(crate) fn stream(&self, name: &str) -> StreamPlan {
        self.streams.get(name).cloned().unwrap_or_default()
    }

    /// Checks all that can be checked without reading a sample.
    pub(crate) fn check(&self, catalog: &Catalog) -> Result<()> {
        if self.version > Self::VERSION {
            return Err(Error::PlanVersion { found: self.version, supported: Self::VERSION });
        }
        require(self.version >= self.least_version(), || {
            format!("version {} does not have all that it uses", self.version)
        })?;
        let RowPlan { reference, spacing, period_ns, max_gap_ns, start_ns, end_ns, .. } =
            &self.rows;
        require(*period_ns > 0 && *max_gap_ns > 0, || {
            "a row period or gap is not positive".into()
        })?;
        let spanned = start_ns <= end_ns && start_ns.abs_diff(*end_ns) <= MAX_SPAN_NS;
        require(spanned, || "its span is reversed or too long".into())?;

        let kind_of = |name: &String| catalog.stream_index(name).map(|n| catalog.streams[n].kind);
        let followable = reference
            .as_ref()
            .map_or(*spacing != Spacing::Follow, |name| kind_of(name).is_some_and(is_matched));
        require(followable, || "its reference is no signal or camera of the recording".into())?;
        let marked =
            self.episodes.as_ref().is_none_or(|name| kind_of(name) == Some(Kind::Intervals));
        require(marked, || "its episodes are no intervals of the recording".into())?;

        let (planned, found) = (self.streams.len(), catalog.streams.len());
        require(planned == found, || {
            format!("it has {planned} streams and the recording {found}")
        })?;
        for stream in &catalog.streams {
            let suitable = self.streams.get(&stream.name).is_some_and(|plan| plan.suits(stream));
            require(suitable, || format!("it does not fit the stream {:?}", stream.name))?;
        }
        let sound = self.links.iter().all(|link| link.line.is_sound());
        require(sound, || "the line of one of its links is no clock's".into())?;
        let by_name = self.clocks.is_sorted_by(|a, b| a.clock < b.clock);
        require(by_name, || "its clocks are not in order of name".into())?;
        for fit in &self.clocks {
            let clock = catalog.clock(&fit.clock);
            let linked =
                clock.is_some_and(|clock| fit.against.is_none() || fit.against == clock.against);
            require(linked && fit.is_sound(), || {
                format!("it does not fit the clock {:?}", fit.clock)
            })?;
        }
        Ok(())
    }
}

impl RowPlan {
    /// Whether the rows sit at the samples of this stream.
    pub(crate) fn follows(&self, stream: &String) -> bool {
        self.spacing == Spacing::Follow && self.reference.as_ref() == Some(stream)
    }
}

impl StreamPlan {
    /// Whether it is matched to rows, and not held.
    pub(crate) fn is_continuous(&self) -> bool {
        self.policy.is_some_and(|policy| policy != Policy::Hold)
    }

    /// The most samples that pass from one row to the next at a steady rate. A stream under 5 % of
    /// a sample faster than a whole number counts as that number.
    pub(crate) fn samples_per_row(&self, row_period_ns: i64) -> u64 {
        let Some(period) = self.period_ns else { return 1 };
        (row_period_ns - period / 20).max(1).unsigned_abs().div_ceil(period.unsigned_abs())
    }

    fn suits(&self, stream: &Stream) -> bool {
        let window_fits =
            |slots: u32| slots > 0 && window_elements(stream, slots.into()) <= MAX_WINDOW_ELEMENTS;
        self.policy.map_or(!is_matched(stream.kind), |policy| suits(policy, stream.kind))
            && self.time.as_ref().is_none_or(|name| stream.time_index(name).is_some())
            && self.corrections.iter().all(Correction::is_sound)
            && self.steps.is_sorted_by(|a, b| a.piece < b.piece)
            && self.shifts.is_sorted_by(|a, b| a.first_sample < b.first_sample)
            && Stretch::are_sound(&self.regular)
            && (self.regular.is_empty() || is_matched(stream.kind))
            && self.dejitter.is_none_or(|dejitter| dejitter.period_ns > 0)
            && self.tolerance_ns.is_none_or(|tolerance| tolerance >= 0)
            && self.period_ns.is_none_or(|period| period > 0)
            && self.window.is_some_and(window_fits) == (self.policy == Some(Policy::Window))
            && self.values_suit(stream)
    }

    fn values_suit(&self, stream: &Stream) -> bool {
        let is_signal = stream.kind == Kind::Signal;
        let fits = |blend: &Blend| {
            matches!(self.policy, Some(Policy::Linear | Policy::Mean))
                && !blend.elements.is_empty()
                && blend.way.elements().is_none_or(|count| count == blend.elements.len())
        };
        let is_there =
            |blend: &Blend| blendable(stream).nth(blend.elements.end as usize - 1).is_some();
        self.lead_ns
            .is_none_or(|lead| lead >= 0 && is_signal && self.policy == Some(Policy::Nearest))
            && self.carry_ns.is_none_or(|carry| carry >= 0 && is_signal && self.window.is_none())
            && self.void.as_ref().is_none_or(|void| is_signal && void.suits(stream))
            && self.blends.iter().all(fits)
            && self.blends.is_sorted_by(|a, b| a.elements.end <= b.elements.start)
            && self.blends.last().is_none_or(is_there)
    }
}
