//! The user's choices for an alignment.

use std::collections::BTreeMap;

use ca3_core::{Catalog, Kind, Stream};
use serde::{Deserialize, Serialize};

use crate::{Error, Fps, Linked, Policy, Result, Span, TimeDelta, Uses};

/// What the user may decide about an alignment. The maps are keyed by stream name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// The stream whose samples the rows follow.
    pub reference: Option<String>,
    /// Makes the rows a strictly uniform grid at this rate.
    pub fps: Option<Fps>,
    /// The stretch of time that gets rows.
    pub span: Option<Span>,
    /// A longer pause gets no filler rows, and ends a run.
    pub max_gap: Option<TimeDelta>,
    /// Takes clocks that nothing links to read the same.
    pub assume_synced: bool,
    /// Takes times as they are, even where they show that their clock stepped.
    pub keep_steps: bool,
    /// An intervals stream that marks the episodes.
    pub episodes: Option<String>,
    /// How samples become a row's values.
    pub align: BTreeMap<String, Policy>,
    /// How far from a row its sample may be.
    pub tolerance: BTreeMap<String, TimeDelta>,
    /// Added to a stream's times. It also stands in for a link between clocks. A camera's also
    /// moves the other tracks of its file.
    pub offset: BTreeMap<String, TimeDelta>,
    /// A time column to align by, in place of the ticks.
    pub time: BTreeMap<String, String>,
    /// Whether to even out burst arrival times before matching.
    pub dejitter: BTreeMap<String, bool>,
    /// Whether to give it evenly spaced times, by a line for each unbroken stretch.
    pub regular: BTreeMap<String, bool>,
    /// The least number of slots under [`Policy::Window`], to give recordings one shape.
    pub window: BTreeMap<String, u32>,
    /// What a recipe does with the streams. The plan keeps only the decisions that follow.
    #[doc(hidden)]
    #[serde(skip)]
    pub uses: Uses,
    /// What a search in one recording's signals has found.
    #[serde(skip)]
    pub linked: Option<Linked>,
}

/// Whether streams of this kind are matched to rows.
pub(crate) fn is_matched(kind: Kind) -> bool {
    matches!(kind, Kind::Signal | Kind::Frames)
}

/// Whether a stream of this kind can be matched by this policy.
pub(crate) fn suits(policy: Policy, kind: Kind) -> bool {
    let picks_one = matches!(policy, Policy::Nearest | Policy::Previous | Policy::Hold);
    kind == Kind::Signal || (kind == Kind::Frames && picks_one)
}

fn require(
    holds: bool,
    option: &'static str,
    stream: Option<&String>,
    reason: &'static str,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Unsuitable { option, stream: stream.cloned(), reason }) }
}

impl Options {
    /// The same with only those options for one stream that `keep` wants. It is given the flag and the stream.
    pub fn for_streams(&self, mut keep: impl FnMut(&'static str, &str) -> bool) -> Self {
        let mut options = self.clone();
        options.align.retain(|name, _| keep("align", name));
        options.tolerance.retain(|name, _| keep("tolerance", name));
        options.offset.retain(|name, _| keep("offset", name));
        options.time.retain(|name, _| keep("time", name));
        options.dejitter.retain(|name, _| keep("dejitter", name));
        options.regular.retain(|name, _| keep("regular", name));
        options.window.retain(|name, _| keep("window", name));
        options
    }

    /// Whether the user or a link says where a stream's times lie.
    pub(crate) fn places(&self, stream: &str) -> bool {
        self.offset.contains_key(stream) || self.linked.as_ref().is_some_and(|it| it.moves(stream))
    }

    /// Checks that every name exists and that every option suits its stream.
    pub(crate) fn check(&self, catalog: &Catalog) -> Result<()> {
        let find = |option, name: &String| -> Result<&Stream> {
            catalog.streams.iter().find(|stream| &stream.name == name).ok_or_else(|| {
                let known = catalog.streams.iter().map(|stream| stream.name.clone()).collect();
                Error::UnknownStream { option, name: name.clone(), known }
            })
        };
        let find_matched = |option, name| {
            let stream = find(option, name)?;
            let reason = "only signals and cameras are matched to rows";
            require(is_matched(stream.kind), option, Some(name), reason).map(|()| stream)
        };

        let gap_is_positive = self.max_gap.is_none_or(|gap| gap.as_nanos() > 0);
        require(gap_is_positive, "max-gap", None, "it must be longer than zero")?;
        if let Some(name) = &self.reference {
            find_matched("reference", name)?;
        }
        if let Some(name) = &self.episodes {
            let kind = find("episodes", name)?.kind;
            require(kind == Kind::Intervals, "episodes", Some(name), "it does not hold intervals")?;
        }
        for (name, &policy) in &self.align {
            let kind = find_matched("align", name)?.kind;
            require(
                suits(policy, kind),
                "align",
                Some(name),
                "a camera takes nearest, previous or hold",
            )?;
        }
        for (name, tolerance) in &self.tolerance {
            find_matched("tolerance", name)?;
            require(tolerance.as_nanos() >= 0, "tolerance", Some(name), "it is negative")?;
            let holds = self.align.get(name) == Some(&Policy::Hold);
            require(!holds, "tolerance", Some(name), "hold has none; align it by previous")?;
        }
        for name in self.offset.keys() {
            find("offset", name)?;
        }
        for name in self.dejitter.keys() {
            find_matched("dejitter", name)?;
        }
        for (name, &is_wanted) in &self.regular {
            let is_sampled = is_matched(find("regular", name)?.kind);
            let reason = "only signals and cameras are sampled at a rate";
            require(is_sampled || !is_wanted, "regular", Some(name), reason)?;
        }
        for name in self.window.keys() {
            find("window", name)?;
            let windowed = self.align.get(name) == Some(&Policy::Window);
            require(windowed, "window", Some(name), "it is not aligned by window")?;
        }
        for (name, column) in &self.time {
            let stream = find("time", name)?;
            let reason = "an interval's end is always in its ticks";
            require(stream.kind != Kind::Intervals, "time", Some(name), reason)?;
            if stream.time_index(column).is_none() {
                let known = stream.times.iter().map(|column| column.name.clone()).collect();
                return Err(Error::UnknownColumn {
                    stream: name.clone(),
                    name: column.clone(),
                    known,
                });
            }
        }
        Ok(())
    }
}
