//! The way from one stream's own clock to the timeline.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ca3_core::{Catalog, Ratio};

use super::map::{capped, deviation};
use super::{ClockFit, ClockMap, FitMethod};
use crate::arith::difference;
use crate::plan::{Shift, Step, StreamPlan};
use crate::source::Source;
use crate::{Correction, Stretch};

pub(crate) type ClockMaps = BTreeMap<String, Arc<ClockMap>>;

pub(crate) fn clock_maps(catalog: &Catalog, fits: &[ClockFit]) -> ClockMaps {
    let map = |fit: &ClockFit| {
        let pairs = catalog.clock(&fit.clock).map_or(&[][..], |clock| &clock.pairs);
        (fit.clock.clone(), Arc::new(ClockMap::new(fit.clone(), pairs)))
    };
    fits.iter().map(map).collect()
}

#[derive(Debug)]
pub(crate) struct Route {
    /// The map of the stream's own clock, whose pieces are chosen by sample.
    own: Option<Arc<ClockMap>>,
    /// The further maps, whose pieces only the time can choose.
    onward: Vec<Arc<ClockMap>>,
    steps: Vec<Step>,
    shifts: Vec<Shift>,
    /// The segments whose place is a guess, in rising order.
    guessed: Vec<u32>,
    offset_ns: i64,
    corrections: Vec<Correction>,
    regular: Vec<Stretch>,
    /// The variance of the tick's rounding; `None` where the uncertainty is unknown anyway.
    tick_variance: Option<i128>,
}

impl Route {
    pub(crate) fn new(
        catalog: &Catalog,
        maps: &ClockMaps,
        source: &Source,
        plan: &StreamPlan,
    ) -> Self {
        let mut clock = source.base.clock.as_ref();
        let own =
            clock.and_then(|name| maps.get(name)).filter(|_| source.knows_segments()).cloned();
        let mut onward = Vec::new();
        // A clock is against one declared before it, so this ends.
        while let Some(map) =
            clock.and_then(|name| maps.get(name)).filter(|map| map.fit().against.is_some())
        {
            if own.as_ref().is_none_or(|own| !Arc::ptr_eq(own, map)) {
                onward.push(Arc::clone(map));
            }
            clock = map.fit().against.as_ref();
        }
        let reaches_reference =
            clock.is_some() && clock == catalog.reference_clock().map(|clock| &clock.name);
        let measured =
            !plan.assumed && (!source.stream.nominal_times || source.base.column.is_some());
        let whole_ticks = source
            .base
            .column
            .is_none_or(|n| source.stream.times[n].kind == ca3_core::TimeKind::I64);
        let tick = if whole_ticks { source.base.tick } else { Ratio::NANOSECOND };
        let tick_ns = capped(tick.ticks_to_ns(1).unwrap_or(i64::MAX).into());
        let is_corrected = !plan.corrections.is_empty() && !plan.assumed;
        let tick_variance =
            (is_corrected || reaches_reference && measured).then_some(tick_ns * tick_ns / 12);
        let linked = own.iter().map(|map| map.fit()).filter(|fit| fit.against.is_some());
        let placed =
            linked.flat_map(|fit| &fit.pieces).filter(|piece| piece.method == FitMethod::Placed);
        let guessed = placed.map(|piece| piece.segment).collect();
        Self {
            own,
            onward,
            guessed,
            steps: plan.steps.clone(),
            shifts: plan.shifts.clone(),
            offset_ns: plan.offset_ns,
            corrections: plan.corrections.clone(),
            regular: plan.regular.clone(),
            tick_variance,
        }
    }

    pub(crate) fn evened(self, regular: &[Stretch]) -> Self {
        Self { regular: regular.to_vec(), ..self }
    }

    /// The own clock's map and the pieces that a sample can be in; `None` where times pass as they are.
    fn first_hop(&self, source: &Source, sample: u64) -> Option<(&ClockMap, Range<usize>)> {
        let map = self.own.as_deref()?;
        let mut pieces = map.fit().pieces_of(source.stream.segment_of(sample));
        if pieces.is_empty() && map.fit().against.is_none() {
            return None;
        }
        for step in &self.steps {
            if pieces.start < step.piece && step.piece < pieces.end {
                if sample >= step.first_sample {
                    pieces.start = step.piece;
                } else {
                    pieces.end = step.piece;
                }
            }
        }
        Some((map, pieces))
    }

    fn hops(
        &self,
        source: &Source,
        sample: u64,
    ) -> impl Iterator<Item = (&ClockMap, Range<usize>)> {
        let onward = self.onward.iter().map(|map| (&**map, 0..map.fit().pieces.len()));
        self.first_hop(source, sample).into_iter().chain(onward)
    }

    /// The time on the timeline of `own_time`, read at `sample`.
    #[inline]
    pub(crate) fn map(&self, source: &Source, sample: u64, own_time: i64) -> Option<i64> {
        let Some(even) = self.even_time(source, sample) else {
            return self.stamped(source, sample, own_time);
        };
        let stamp = source.own_time(sample)?;
        if stamp == own_time {
            return Some(even);
        }
        // Another time of the sample, such as that of its arrival, moves with it.
        let [time, stamp] = [own_time, stamp].map(|time| self.stamped(source, sample, time));
        even.checked_add(time?.checked_sub(stamp?)?)
    }

    #[inline]
    fn even_time(&self, source: &Source, sample: u64) -> Option<i64> {
        if self.regular.is_empty() {
            return None;
        }
        Stretch::time_among(&self.regular, source.item_of(sample)?)
    }

    /// The same before it is evened out.
    #[inline]
    pub(crate) fn stamped(&self, source: &Source, sample: u64, own_time: i64) -> Option<i64> {
        let time = self.uncorrected(source, sample, own_time)?;
        self.corrections.iter().try_fold(time, |time, correction| correction.apply(time))
    }

    #[inline]
    fn uncorrected(&self, source: &Source, sample: u64, own_time: i64) -> Option<i64> {
        let mut time = own_time;
        if self.own.is_some() || !self.onward.is_empty() {
            for (map, pieces) in self.hops(source, sample) {
                time = map.map_among(pieces, time)?;
            }
        }
        time.checked_add(self.shift(sample))?.checked_add(self.offset_ns)
    }

    /// What undoes the clock's steps at a sample.
    #[inline]
    pub(crate) fn shift(&self, sample: u64) -> i64 {
        let begun = self.shifts.partition_point(|shift| shift.first_sample <= sample);
        self.shifts[..begun].last().map_or(0, |shift| shift.by_ns)
    }

    /// Whether sync pairs follow the stream's clock over time. A single pair only places its zero.
    pub(crate) fn is_fitted(&self) -> bool {
        let pieces = self.own.iter().chain(&self.onward).flat_map(|map| &map.fit().pieces);
        pieces.map(|piece| piece.pairs.end - piece.pairs.start).fold(0, u64::saturating_add) > 1
    }

    pub(crate) fn uncertainty(&self, source: &Source, sample: u64, own_time: i64) -> Option<i64> {
        let tick_variance =
            self.tick_variance.filter(|_| self.shift(sample) == 0 && self.regular.is_empty())?;
        let (mut variance, mut time) = (tick_variance, own_time);
        if !self.corrections.is_empty() {
            // The links were measured after the clock's own fit, so they hold its error.
            time = self
                .uncorrected(source, sample, time)
                .filter(|_| !self.is_guessed(source, sample))?;
            for correction in &self.corrections {
                variance = variance.saturating_add(correction.variance(time));
                time = correction.apply(time)?;
            }
            return Some(deviation(variance));
        }
        for (map, pieces) in self.hops(source, sample) {
            variance = variance.saturating_add(map.variance(pieces.clone(), time)?);
            time = map.map_among(pieces, time)?;
        }
        Some(deviation(variance))
    }

    /// Whether a sample is in a segment of a linked clock that has no pairs. It must meet no row.
    #[inline]
    pub(crate) fn is_guessed(&self, source: &Source, sample: u64) -> bool {
        !self.guessed.is_empty()
            && self.guessed.binary_search(&source.stream.segment_of(sample)).is_ok()
    }

    /// The drift of the stream's own clock over its longest piece.
    pub(crate) fn drift_ppm(&self) -> Option<f64> {
        let pieces = &self.own.as_ref().or(self.onward.first())?.fit().pieces;
        pieces.iter().max_by_key(|piece| piece.pairs.end - piece.pairs.start)?.drift_ppm()
    }

    /// Finds the steps of the own clock that show as one clear jump in the stream's times. That
    /// places a step far better than the pairs do, and untangles times that repeat after it.
    pub(crate) fn locate_steps(&self, source: &Source) -> Vec<Step> {
        let Some(map) = &self.own else { return Vec::new() };
        let pieces = &map.fit().pieces;
        let locate = |piece: usize| {
            let (before, after) = (&pieces[piece - 1], &pieces[piece]);
            let last_before = before.map(*map.extent(piece - 1)?.end())?;
            let first_after = after.map(*map.extent(piece)?.start())?;
            let crossing = |item: usize| {
                let samples = [item - 1, item].map(|item| source.sample_of(item));
                let (early, late) = (source.own_time(samples[0])?, source.own_time(samples[1])?);
                let (from, to) = (before.map(early)?, after.map(late)?);
                let explains_jump = 2 * difference(to, from).abs() < difference(late, early).abs();
                let in_segment =
                    samples.iter().all(|&sample| source.stream.segment_of(sample) == after.segment);
                (explains_jump && in_segment && from <= first_after && to >= last_before)
                    .then_some(samples[1])
            };
            let mut crossings = (1..source.item_count()).filter_map(crossing);
            let first_sample = crossings.next()?;
            crossings.next().is_none().then_some(Step { piece, first_sample })
        };
        (1..pieces.len())
            .filter(|&piece| pieces[piece - 1].segment == pieces[piece].segment)
            .filter_map(locate)
            .collect()
    }
}
