//! Puts every stream on the timeline.

use ca3_core::Recording;
use rayon::prelude::*;

use crate::clock::{Route, clock_maps, link_clocks};
use crate::options::is_matched;
use crate::plan::{Dejitter, StreamPlan};
use crate::source::Source;
use crate::track::Track;
use crate::{ClockFit, Options, Result, arrival, files, in_order, regular, shifts};

/// The tracks and their plans are in the catalog's order.
pub(crate) struct Placing {
    pub(crate) clock: Option<String>,
    pub(crate) clocks: Vec<ClockFit>,
    pub(crate) tracks: Vec<Track>,
    pub(crate) plans: Vec<StreamPlan>,
}

impl Placing {
    pub(crate) fn new(recording: &dyn Recording, options: &Options) -> Result<Self> {
        let catalog = recording.catalog();
        let options = &files::with_offsets_of_tracks(catalog, options);
        let streams = catalog.streams.par_iter().enumerate();
        let sources = in_order(streams.map(|(index, stream)| {
            Source::read(recording, index, options.time.get(&stream.name))
        }))?;
        let (clock, clocks) = link_clocks(catalog, &sources, options)?;
        let maps = clock_maps(catalog, &clocks);
        let route = |source: &Source, plan: &StreamPlan| Route::new(catalog, &maps, source, plan);

        let assumed = files::assumed_starts(catalog, &sources, options);
        let stamped = in_order(sources.into_par_iter().zip(assumed).map(|(source, assumed)| {
            let name = &source.stream.name;
            let mut plan = StreamPlan {
                time: options.time.get(name).cloned(),
                offset_ns: options.offset.get(name).map_or(0, |offset| offset.as_nanos()),
                assumed,
                ..StreamPlan::default()
            };
            plan.steps = route(&source, &plan).locate_steps(&source);
            let route = route(&source, &plan);
            Ok((Track::new(source, route, None)?, plan))
        }))?;
        let (tracks, mut plans): (Vec<_>, Vec<_>) = stamped.into_iter().unzip();
        if let Some(linked) = &options.linked {
            for (track, plan) in tracks.iter().zip(&mut plans) {
                plan.shifts = linked.shifts.get(track.name()).cloned().unwrap_or_default();
                let moved = linked.moved.get(track.name());
                plan.corrections = moved.map(|it| it.corrections.clone()).unwrap_or_default();
            }
        } else if !options.keep_steps {
            let found = shifts::find(recording, &tracks)?;
            plans.iter_mut().zip(found).for_each(|(plan, shifts)| plan.shifts = shifts);
        }
        let shifted = tracks.into_par_iter().zip(&plans).map(|(track, plan)| {
            if plan.shifts.is_empty() && plan.corrections.is_empty() {
                return Ok(track);
            }
            let route = route(&track.source, plan);
            Track::new(track.source, route, None)
        });
        let mut tracks = in_order(shifted)?;
        for (index, is_skewed) in arrival::skewed(&tracks).into_iter().enumerate() {
            let (track, plan) = (&mut tracks[index], &mut plans[index]);
            if is_skewed && !options.assume_synced && !options.places(track.name()) {
                plan.assumed = true;
                track.route = route(&track.source, plan);
            }
        }
        // A stream is no surer of its place than the one that it is linked to.
        for (name, moved) in options.linked.iter().flat_map(|linked| &linked.moved) {
            let is_assumed =
                catalog.stream_index(&moved.anchor).is_some_and(|it| plans[it].assumed);
            if let Some(index) = catalog.stream_index(name) {
                plans[index].assumed = is_assumed;
                tracks[index].route = route(&tracks[index].source, &plans[index]);
            }
        }
        let both = tracks.into_par_iter().zip(&mut plans);
        let tracks = in_order(both.map(|(track, plan)| measure(track, plan, options)))?;
        Ok(Self { clock, clocks, tracks, plans })
    }
}

/// Makes the decisions that rest on a stream's cadence.
fn measure(mut track: Track, plan: &mut StreamPlan, options: &Options) -> Result<Track> {
    if options.regular.get(track.name()) == Some(&true) {
        plan.regular = regular::stretches(&track)?;
        track = Track::new(track.source, track.route.evened(&plan.regular), None)?;
    } else if options.dejitter.get(track.name()) == Some(&true) {
        plan.dejitter = track.cadence().map(Dejitter::for_cadence);
        track = Track::new(track.source, track.route, plan.dejitter)?;
    }
    if is_matched(track.source.stream.kind) {
        plan.period_ns = track.cadence().map(|cadence| cadence.period.whole_ns());
    }
    Ok(track)
}
