//! Where a sample lies in time. Its tick goes through the fits of its clock's sync pairs as far as they lead,
//! and only samples that end on one *timeline*, a segment of a clock, can be compared.

use std::cell::OnceCell;

use ca3_container::{Catalog, Clock, Stream};
use ca3_timesync::{ClockFit, ClockMap};

/// A clock's position in the catalog, and its segment.
pub type Timeline = (usize, u32);

/// For each clock, its link to the next. Each is fitted when it is first needed.
pub struct Links(Vec<OnceCell<Option<Link>>>);

struct Link {
    to: usize,
    by_segment: ClockMap,
    /// For times that come from another clock, whose segment here only the time itself can tell.
    by_time: ClockMap,
}

/// The way from one segment of a stream's clock to its timeline.
pub struct Route<'a> {
    stream: &'a Stream,
    hops: Vec<(&'a ClockMap, u32)>,
    pub timeline: Timeline,
}

impl Links {
    pub fn new(catalog: &Catalog) -> Self {
        Self(catalog.clocks.iter().map(|_| OnceCell::new()).collect())
    }

    pub fn route<'a>(&'a self, catalog: &Catalog, stream: &'a Stream, segment: u32) -> Route<'a> {
        let own = position(catalog, &stream.clock).unwrap_or_default();
        let mut route = Route { stream, hops: Vec::new(), timeline: (own, segment) };
        loop {
            let (clock, segment) = route.timeline;
            let link = self.0[clock].get_or_init(|| Link::of(catalog, &catalog.clocks[clock]));
            let Some(link) = link else { return route };
            let map = if clock == own { &link.by_segment } else { &link.by_time };
            if map.fit().pieces.iter().all(|piece| piece.segment != segment) {
                return route;
            }
            route.hops.push((map, segment));
            route.timeline = (link.to, 0);
        }
    }
}

impl Link {
    fn of(catalog: &Catalog, clock: &Clock) -> Option<Self> {
        let other = clock.against.as_ref()?;
        let to = position(catalog, other)?;
        // A pair does not say in which segment it read a clock that resets and leads nowhere.
        let resets = |stream: &Stream| {
            stream.clock == *other && stream.segments.iter().any(|segment| segment.number != 0)
        };
        if catalog.clocks[to].pairs.is_empty() && catalog.streams.iter().any(resets) {
            return None;
        }
        let mut fit = ClockFit::new(clock)?;
        let by_segment = ClockMap::new(fit.clone(), &clock.pairs);
        let mut pairs = clock.pairs.clone();
        fit.pieces.iter_mut().for_each(|piece| piece.segment = 0);
        pairs.iter_mut().for_each(|pair| pair.segment = 0);
        Some(Self { to, by_segment, by_time: ClockMap::new(fit, &pairs) })
    }
}

impl Route<'_> {
    /// Nanoseconds on the timeline; `None` beyond 64 bits.
    pub fn time(&self, tick: i64) -> Option<i64> {
        let own = self.stream.tick.ticks_to_ns(tick)?;
        self.hops.iter().try_fold(own, |time, (map, segment)| map.map(*segment, time))
    }

    /// Whether an offset steps on the way.
    pub fn has_steps(&self) -> bool {
        self.hops.iter().any(|(map, segment)| {
            map.fit().pieces.iter().filter(|piece| piece.segment == *segment).count() > 1
        })
    }

    /// The times of two ticks, if those of all ticks between them are known to lie between these.
    pub fn bounds(&self, first: i64, last: i64) -> Option<[i64; 2]> {
        let tick = self.stream.tick;
        let own = [tick.ticks_to_ns(first)?, tick.ticks_to_ns(last)?];
        self.hops.iter().try_fold(own, |[first, last], (map, segment)| {
            let ends = [map.map(*segment, first)?, map.map(*segment, last)?];
            let mut pieces = map.fit().pieces.iter();
            pieces.any(|it| [it.map(first), it.map(last)] == ends.map(Some)).then_some(ends)
        })
    }
}

fn position(catalog: &Catalog, clock: &str) -> Option<usize> {
    catalog.clocks.iter().position(|known| known.name == clock)
}
