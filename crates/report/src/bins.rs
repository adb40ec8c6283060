//! Any number of timed values in bounded room. Neighbours are joined, and none is left out.

use serde::{Serialize, Serializer};

/// One value, one stretch, or several of either that lie close together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bin {
    pub start: i64,
    pub end: i64,
    pub min: i64,
    pub max: i64,
    /// The samples or rows in it.
    pub count: u64,
    /// The values or stretches that were joined.
    pub parts: u64,
}

impl Bin {
    pub fn point(time: i64, value: i64) -> Self {
        Self::stretch(time, time, value, 1)
    }

    /// `count` samples or rows from the one numbered `first`.
    pub fn stretch(start: i64, end: i64, first: i64, count: u64) -> Self {
        Self { start, end: end.max(start), min: first, max: first, count, parts: 1 }
    }

    pub fn length(&self) -> i64 {
        self.end.saturating_sub(self.start)
    }

    fn join(&mut self, other: &Self) {
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        self.count = self.count.saturating_add(other.count);
        self.parts += other.parts;
    }
}

// `page/data.js` reads these three forms.
impl Serialize for Bin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { start, end, min, max, count, parts } = *self;
        match (start == end && count == 1, parts == count) {
            (true, _) => (start, min).serialize(serializer),
            (_, true) => (start, self.length(), min, max, count).serialize(serializer),
            _ => (start, self.length(), min, max, count, parts).serialize(serializer),
        }
    }
}

/// Bins, of which those that start in one cell of a grid are joined. The grid widens as they come.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Bins {
    bins: Vec<Bin>,
    /// A cell is 2 to this power of nanoseconds.
    #[serde(skip)]
    shift: u32,
    /// With 0, nothing is kept.
    #[serde(skip)]
    room: usize,
}

impl Bins {
    pub fn new(room: usize) -> Self {
        Self { room, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.bins.len()
    }

    pub fn push(&mut self, bin: Bin) {
        match self.bins.last_mut() {
            Some(last) if last.start >> self.shift == bin.start >> self.shift => last.join(&bin),
            _ if self.room == 0 => {}
            _ => self.bins.push(bin),
        }
        if self.bins.len() > 2 * self.room {
            self.shrink_to(self.room);
        }
    }

    /// Sorts the bins, and joins them until at most `room` are left, or two.
    pub fn shrink_to(&mut self, room: usize) {
        self.bins.sort_by_key(|bin| bin.start);
        while self.bins.len() > room.max(2) {
            self.shift = (self.shift + 1).min(63);
            let shift = self.shift;
            self.bins.dedup_by(|bin, kept| {
                let shares_cell = bin.start >> shift == kept.start >> shift;
                if shares_cell {
                    kept.join(bin);
                }
                shares_cell
            });
        }
    }
}

/// Shrinks the largest of several [`Bins`] until all together fit in `room`.
pub(crate) fn share_room(mut all: Vec<&mut Bins>, mut room: usize) {
    all.sort_by_key(|bins| bins.len());
    for (left, bins) in (1..=all.len()).rev().zip(all) {
        bins.shrink_to(room / left);
        room = room.saturating_sub(bins.len());
    }
}

/// Stretches of one kind, such as a stream's drops, with totals that joining does not blur.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Marks {
    pub bins: Bins,
    #[serde(skip)]
    pub count: u64,
    #[serde(skip)]
    pub stretches: u64,
    /// The first of those with the highest count.
    #[serde(skip)]
    pub longest: Option<Bin>,
    #[serde(skip)]
    open: Option<Bin>,
}

impl Marks {
    pub fn new(room: usize) -> Self {
        Self { bins: Bins::new(room), ..Self::default() }
    }

    pub fn push(&mut self, stretch: Bin) {
        self.count = self.count.saturating_add(stretch.count);
        self.stretches += 1;
        if self.longest.is_none_or(|longest| stretch.count > longest.count) {
            self.longest = Some(stretch);
        }
        self.bins.push(stretch);
    }

    /// Begins a stretch, or makes the open one longer.
    pub fn extend(&mut self, part: Bin) {
        match &mut self.open {
            Some(open) => open.join(&Bin { parts: 0, ..part }),
            None => self.open = Some(part),
        }
    }

    /// Ends the open stretch, if there is one.
    pub fn close(&mut self) {
        if let Some(open) = self.open.take() {
            self.push(open);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_value_in_a_million_keeps_its_size_and_its_place() {
        let mut bins = Bins::new(100);
        for index in -500_000..500_000 {
            bins.push(Bin::point(index * 1000, if index == 123_456 { -77 } else { index & 1 }));
        }
        bins.shrink_to(100);
        assert!((50..=100).contains(&bins.len()));
        assert_eq!(bins.bins.iter().map(|bin| bin.count).sum::<u64>(), 1_000_000);
        let odd: Vec<_> = bins.bins.iter().filter(|bin| bin.min != 0).collect();
        assert_eq!((odd.len(), odd[0].min, odd[0].max), (1, -77, 1));
        assert!((odd[0].start..=odd[0].end).contains(&123_456_000));
    }

    #[test]
    fn few_marks_stay_exact_beside_many_values() {
        let (mut few, mut many) = (Bins::new(1000), Bins::new(1000));
        [i64::MAX, 5, 6, i64::MIN].into_iter().for_each(|time| few.push(Bin::point(time, 0)));
        (0..5000).for_each(|time| many.push(Bin::point(time, 0)));
        share_room(vec![&mut many, &mut few], 50);
        assert_eq!(
            Vec::from_iter(few.bins.iter().map(|bin| bin.start)),
            [i64::MIN, 5, 6, i64::MAX]
        );
        assert!(many.len() <= 46);
    }
}
