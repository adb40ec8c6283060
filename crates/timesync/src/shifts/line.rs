//! A stream's times in the order of its items, with the shifts found so far.

use std::ops::Range;

use ca3_core::Kind;

use crate::arith::saturate;
use crate::plan::Shift;
use crate::track::Track;

/// The steps on each side of an item that show its pace.
const PACE_STEPS: usize = 16;
/// The items on each side of a step whose median is the level there.
const LEVEL_ITEMS: usize = 8;
/// With fewer items on a side, nothing tells a step from strays.
pub(super) const LEAST_SIDE: usize = 3;

pub(super) struct Line<'a> {
    pub(super) track: &'a Track,
    /// By rising item, what is added to the times from there on.
    shifts: Vec<(usize, i128)>,
}

/// How a stream steps around one of its items.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub(super) period: i128,
    /// Three quarters of the steps are this near to the period.
    pub(super) noise: i128,
}

/// The value that `quarters` quarters of the others are below; 0 without any.
pub(super) fn quartile(values: impl Iterator<Item = i128>, quarters: usize) -> i128 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.get(values.len() * quarters / 4).copied().unwrap_or(0)
}

impl<'a> Line<'a> {
    pub(super) fn new(track: &'a Track) -> Self {
        Self { track, shifts: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.track.source.item_count()
    }

    pub(super) fn shift_at(&self, item: usize) -> i128 {
        let begun = self.shifts.partition_point(|&(first, _)| first <= item);
        self.shifts[..begun].last().map_or(0, |&(_, shift)| shift)
    }

    pub(super) fn time(&self, item: usize) -> i128 {
        i128::from(self.track.real_time(self.track.source.sample_of(item))) + self.shift_at(item)
    }

    /// The time from the item before.
    pub(super) fn step(&self, item: usize) -> i128 {
        self.time(item) - self.time(item - 1)
    }

    /// The pace around the step that leads to `item`, without that step.
    pub(super) fn pace(&self, item: usize) -> Pace {
        let around = item.saturating_sub(PACE_STEPS).max(1)..self.len().min(item + PACE_STEPS + 1);
        let steps: Vec<_> = around.filter(|&at| at != item).map(|at| self.step(at)).collect();
        let period = quartile(steps.iter().copied(), 2);
        Pace { period, noise: quartile(steps.iter().map(|step| (step - period).abs()), 3) }
    }

    /// The items just before `item`, and those from it on.
    pub(super) fn sides(&self, item: usize) -> [Range<usize>; 2] {
        [item.saturating_sub(LEVEL_ITEMS)..item, item..self.len().min(item + LEVEL_ITEMS)]
    }

    /// The items with enough on both sides to show a step.
    pub(super) fn inner(&self) -> Range<usize> {
        LEAST_SIDE..(self.len() + 1).saturating_sub(LEAST_SIDE)
    }

    /// Moves the items from `item` on.
    pub(super) fn shift(&mut self, item: usize, by: i128) {
        let at = self.shifts.partition_point(|&(first, _)| first < item);
        if self.shifts.get(at).is_none_or(|&(first, _)| first != item) {
            self.shifts.insert(at, (item, self.shift_at(item)));
        }
        self.shifts[at..].iter_mut().for_each(|(_, shift)| *shift += by);
    }

    /// A plan counts samples, and with B-frames those are not in the order of the items.
    pub(super) fn by_sample(&self) -> Vec<Shift> {
        let source = &self.track.source;
        let of = |item: usize| (source.sample_of(item), saturate(self.shift_at(item)));
        let mut shifts: Vec<_> = match source.stream.kind {
            Kind::Frames if !self.shifts.is_empty() => (0..self.len()).map(of).collect(),
            _ => self.shifts.iter().map(|&(item, _)| of(item)).collect(),
        };
        shifts.sort_unstable();
        let mut before = 0;
        shifts.retain(|&(_, by)| std::mem::replace(&mut before, by) != by);
        shifts.into_iter().map(|(first_sample, by_ns)| Shift { first_sample, by_ns }).collect()
    }
}
