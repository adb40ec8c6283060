//! The times that a search for links sees.

use std::collections::BTreeMap;

use ca3_core::{Catalog, Kind, Ratio, Recording, Stream, Subset};

use super::devices::clocks_of;
use crate::alignment::replayed_tracks;
use crate::placing::Placing;
use crate::track::Track;
use crate::{FitMethod, Options, Plan, Result, Shift, StreamPlan};

/// Every sample's time once sync pairs, steps and offsets are applied. It has no rows.
#[derive(Debug)]
pub struct Placement {
    /// In the catalog's order.
    streams: Vec<Placed>,
    /// The clocks whose segments were only laid end to end.
    laid: Vec<String>,
}

#[derive(Debug)]
enum Placed {
    Track(Box<(Track, StreamPlan)>),
    /// Its ticks only count its samples, so they need not be read.
    Counted {
        tick: Ratio,
        offset_ns: i64,
    },
}

impl Placement {
    /// Under these options, but without asking that all clocks be linked.
    pub fn new(recording: &dyn Recording, options: &Options) -> Result<Self> {
        let catalog = recording.catalog();
        options.check(catalog)?;
        let options = &Options { assume_synced: true, ..options.clone() };
        let needs_track = |name: &str| {
            let stream = catalog.stream_index(name).map(|index| &catalog.streams[index]);
            stream.is_some_and(|stream| !is_counted(catalog, options, stream))
        };
        let Placing { tracks, plans, clocks, .. } =
            Placing::new(&Subset::new(recording, needs_track), options)?;
        let mut tracks = tracks.into_iter().zip(plans).peekable();
        let place = |stream: &Stream| match tracks.next_if(|it| *it.0.name() == stream.name) {
            Some(track) => Placed::Track(track.into()),
            None => Placed::Counted {
                tick: stream.tick,
                offset_ns: options.offset.get(&stream.name).map_or(0, |it| it.as_nanos()),
            },
        };
        let is_laid = |fit: &&crate::ClockFit| {
            fit.against.is_none() && fit.pieces.iter().any(|it| it.method == FitMethod::Placed)
        };
        let laid = clocks.iter().filter(is_laid).map(|fit| fit.clock.clone()).collect();
        Ok(Self { streams: catalog.streams.iter().map(place).collect(), laid })
    }

    /// Under a stored plan, with its corrections.
    pub fn replay(recording: &dyn Recording, plan: &Plan) -> Result<Self> {
        let place = |track: Track| {
            let planned = plan.stream(track.name());
            Placed::Track((track, planned).into())
        };
        let streams = replayed_tracks(recording, plan)?.into_iter().map(place).collect();
        Ok(Self { streams, laid: Vec::new() })
    }

    /// The time of the sample with these ticks; `None` if its place is a guess.
    pub fn time(&self, stream: usize, sample: u64, ticks: i64) -> Option<i64> {
        let (track, plan) = match self.streams.get(stream)? {
            Placed::Track(placed) => &**placed,
            Placed::Counted { tick, offset_ns } => {
                return tick.ticks_to_ns(ticks)?.checked_add(*offset_ns);
            }
        };
        let is_evened = plan.dejitter.is_some()
            && track.source.stream.kind == Kind::Signal
            && !track.is_reordered();
        let time =
            || if is_evened { track.times().get(sample as usize) } else { track.real_time(sample) };
        (!track.is_guessed(sample)).then(time)
    }

    /// The end of an interval.
    pub fn end_time(&self, stream: usize, sample: u64) -> Option<i64> {
        let track = self.track(stream)?;
        Some(track.end_time(sample, track.source.end_ticks(sample)))
    }

    /// Whether a stream runs through a reset of its clock whose length nothing tells.
    pub fn has_reset(&self, stream: usize) -> bool {
        self.track(stream).map(|track| &track.source).is_some_and(|source| {
            let stream = &source.stream;
            source.knows_segments()
                && self.laid.contains(&stream.clock)
                && stream.segments.iter().any(|segment| segment.first_sample > 0)
        })
    }

    fn track(&self, stream: usize) -> Option<&Track> {
        match self.streams.get(stream)? {
            Placed::Track(placed) => Some(&placed.0),
            Placed::Counted { .. } => None,
        }
    }

    /// The standard error that sync pairs leave in the middle of a stream, where they have one.
    pub(super) fn clock_error(&self, stream: usize) -> i64 {
        let error = |track: &Track| {
            let source = Some(&track.source).filter(|source| source.item_count() > 0)?;
            let sample = source.sample_of(source.item_count() / 2);
            track.route.uncertainty(source, sample, source.own_time(sample)?)
        };
        self.track(stream).filter(|track| track.route.is_fitted()).and_then(error).unwrap_or(0)
    }

    pub(super) fn shifts(&self) -> BTreeMap<String, Vec<Shift>> {
        let shifted = self.streams.iter().filter_map(|placed| match placed {
            Placed::Track(it) if !it.1.shifts.is_empty() => {
                Some((it.0.name().clone(), it.1.shifts.clone()))
            }
            _ => None,
        });
        shifted.collect()
    }
}

/// Sound on a clock without sync pairs. An hour of it has far more ticks than all else.
fn is_counted(catalog: &Catalog, options: &Options, stream: &Stream) -> bool {
    stream.kind == Kind::Signal
        && stream.nominal_times
        && stream.fields.iter().any(|field| field.role == Some(ca3_core::Role::Audio))
        && stream.segments.is_empty()
        && !options.time.contains_key(&stream.name)
        && clocks_of(catalog, options, stream).count() == 1
}
