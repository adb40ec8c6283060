//! Which lacking values count as gaps, and the words for them.

use std::collections::BTreeSet;
use std::ops::Range;

use ca3_format::{Result, View};

use super::signal::SignalReader;
use super::{chunk_rows, signal_streams, stream_index};
use crate::layout::schema::names::{ACTION, STATE, VALID_PREFIX};
use crate::layout::schema::{Part, Schema};

/// The most elements of one stream that a message names.
const MOST_NAMED: usize = 6;

/// Something for each element of each part of one signal.
pub(super) type ByElement<T> = Vec<Vec<T>>;

/// The rows in which one element lacks a value.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Holes {
    pub(super) rows: u64,
    /// Those of them that nothing but a zero could fill.
    pub(super) zeros: u64,
}

/// The rows in which the cameras and the elements of a schema lack a value.
#[derive(Debug, Clone)]
pub(crate) struct Tally {
    pub(super) cameras: Vec<u64>,
    pub(super) signals: Vec<ByElement<Holes>>,
}

impl Tally {
    pub(crate) fn new(schema: &Schema) -> Self {
        let holes = |part: &Part| vec![Holes::default(); part.elements()];
        let signals = schema.signals.iter().map(|it| it.parts.iter().map(holes).collect());
        Self { cameras: vec![0; schema.cameras.len()], signals: signals.collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        let signals = self.signals.iter().flatten().flatten().map(|holes| &holes.rows);
        self.cameras.iter().chain(signals).all(|&rows| rows == 0)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.cameras.iter_mut().zip(&other.cameras).for_each(|(own, more)| *own += more);
        let more = other.signals.iter().flatten().flatten();
        for (own, more) in self.signals.iter_mut().flatten().flatten().zip(more) {
            (own.rows, own.zeros) = (own.rows + more.rows, own.zeros + more.zeros);
        }
    }
}

/// Tells the elements that a policy is given from those that only came along.
pub(crate) struct Gaps<'a> {
    view: View<'a>,
    schema: &'a Schema,
    /// Each signal's position in the catalog.
    streams: Vec<usize>,
    /// For each signal, whether a hole in an element is a gap.
    counts: Vec<ByElement<bool>>,
}

impl<'a> Gaps<'a> {
    /// The state and the action count. Beside a state, what they left of their streams does not. Any other
    /// element does unless it is never sent, like a joint's effort or the orientation of a plain IMU.
    pub(crate) fn new(view: &View<'a>, schema: &'a Schema) -> Result<Self> {
        let chosen = [STATE, ACTION].into_iter().filter_map(|name| schema.feature(name));
        let chosen: BTreeSet<_> = chosen.flat_map(|feature| &feature.parts).copied().collect();
        let (streams, size) = (signal_streams(view, schema)?, chunk_rows(view, schema));
        let has_state = schema.feature(STATE).is_some();
        let mut counts = Vec::new();
        for (at, signal) in schema.signals.iter().enumerate() {
            let parts = signal.parts.iter().enumerate();
            let mut own: Vec<_> = parts
                .map(|(n, part)| {
                    vec![signal.is_named() || chosen.contains(&(at, n)); part.elements()]
                })
                .collect();
            if !has_state || chosen.range((at, 0)..(at + 1, 0)).next().is_none() {
                let all = view.alignment.row_count();
                let mut reader =
                    SignalReader::new(view, (signal, streams[at]), 0..all, &|_| Some(0), true)?;
                let mut start = 0;
                while start < all && own.iter().flatten().any(|&counts| !counts) {
                    for (own, cells) in own.iter_mut().zip(reader.read(size.min(all - start))?) {
                        let elements = (0..own.len()).cycle().zip(&cells.usable);
                        elements.for_each(|(element, &usable)| own[element] |= usable == 1);
                    }
                    start += size;
                }
                // A stream without any value has failed.
                if own.iter().flatten().all(|&counts| !counts) {
                    own.iter_mut().for_each(|part| part.fill(true));
                }
            }
            counts.push(own);
        }
        Ok(Self { view: *view, schema, streams, counts })
    }

    /// For each of these rows, whether it has a gap. What it lacks is added to `tally`.
    pub(crate) fn find(&self, rows: Range<usize>, tally: &mut Tally) -> Result<Vec<bool>> {
        let Self { view, schema, .. } = self;
        let mut lacking = vec![false; rows.len()];
        for (camera, count) in schema.cameras.iter().zip(&mut tally.cameras) {
            let stream = stream_index(view, &camera.stream)?;
            if view.shown().is_some_and(|shown| shown.holds(stream)) {
                continue;
            }
            for row in rows.clone().filter(|&row| view.alignment.matched(stream, row).is_none()) {
                (lacking[row - rows.start], *count) = (true, *count + 1);
            }
        }
        let size = chunk_rows(view, schema);
        for (at, signal) in schema.signals.iter().zip(self.streams.iter().copied()).enumerate() {
            let mut reader = SignalReader::new(view, signal, rows.clone(), &|_| Some(0), true)?;
            for chunk in lacking.chunks_mut(size) {
                for (part, cells) in reader.read(chunk.len())?.into_iter().enumerate() {
                    for (row, element) in cells.lacking {
                        chunk[row] |= self.counts[at][part][element];
                        tally.signals[at][part][element].rows += 1;
                    }
                }
            }
        }
        Ok(lacking)
    }

    /// Each stream with gaps, as `arm (position.knee)`, with its most rows and whether all its elements
    /// lack as many.
    fn list(
        &self,
        cameras: &[u64],
        tally: &Tally,
        rows: impl Fn(&Holes) -> u64,
    ) -> Vec<(String, u64, bool)> {
        let cameras = self.schema.cameras.iter().zip(cameras).filter(|(_, count)| **count > 0);
        let mut list: Vec<_> =
            cameras.map(|(it, &count)| (it.stream.clone(), count, true)).collect();
        for ((signal, holes), counts) in
            self.schema.signals.iter().zip(&tally.signals).zip(&self.counts)
        {
            let (mut names, mut found) = (Vec::new(), Vec::new());
            for ((part, holes), counts) in signal.parts.iter().zip(holes).zip(counts) {
                let lacking: Vec<_> =
                    (0..holes.len()).filter(|&at| counts[at] && rows(&holes[at]) > 0).collect();
                found.extend(lacking.iter().map(|&at| rows(&holes[at])));
                if signal.is_named() {
                    names.extend(lacking.iter().filter_map(|&at| part.names.get(at).cloned()));
                } else if lacking.len() == holes.len() {
                    names.push(part.name());
                } else if !lacking.is_empty() {
                    let all = Part { slots: None, ..part.clone() }.element_names(false);
                    names.extend(lacking.iter().map(|&at| all[at].clone()));
                }
            }
            let Some(&most) = found.iter().max() else { continue };
            if names.len() > MOST_NAMED {
                let more = names.split_off(MOST_NAMED).len();
                names.push(format!("{more} more"));
            }
            let words = format!("{} ({})", signal.stream, names.join(", "));
            list.push((words, most, found.iter().all(|&count| count == most)));
        }
        list
    }

    /// The streams and elements that have gaps.
    pub(crate) fn names(&self, tally: &Tally) -> String {
        let list = self.list(&tally.cameras, tally, |holes| holes.rows).into_iter();
        list.map(|(words, ..)| words).collect::<Vec<_>>().join(", ")
    }

    /// What was written in the gaps of `all` rows.
    pub(crate) fn warnings(&self, tally: &Tally, all: u64) -> impl Iterator<Item = String> {
        let counted = |cameras, rows: fn(&Holes) -> u64| {
            let list = self.list(cameras, tally, rows).into_iter().map(|(words, most, is_even)| {
                format!("{}{most} of {all} rows of {words}", if is_even { "" } else { "up to " })
            });
            Some(list.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
        };
        let filled = counted(&tally.cameras, |holes| holes.rows.saturating_sub(holes.zeros))
            .map(|list| format!("values are filled in, and flagged in {VALID_PREFIX}*, in {list}"));
        let zeros = counted(&[], |holes| holes.zeros).map(|list| {
            format!(
                "zeros stand in before an episode's first value, so {list} hold 0; {VALID_PREFIX}* flags \
                 them, and --on-gap split leaves them out"
            )
        });
        filled.into_iter().chain(zeros)
    }
}
