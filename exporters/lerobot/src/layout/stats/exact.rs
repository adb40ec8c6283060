//! Exact quantiles in bounded memory, by going over the values more than once.
//!
//! Values that fit are kept and selected from. Otherwise each pass counts them into bins, and the
//! next looks only at the bins that hold a wanted rank. Three passes are usual.

use super::{Figures, QUANTILES, figures, position};

/// The statistics of one element. [`feed`](Self::feed) it all finite values, call
/// [`end_pass`](Self::end_pass), and repeat until it [`is_done`](Self::is_done).
#[derive(Debug)]
pub(super) struct Exact {
    rows: usize,
    capacity: usize,
    moments: Moments,
    stage: Stage,
    found: Vec<(u64, f64)>,
}

#[derive(Debug)]
enum Stage {
    /// The first pass, with the values if they will fit.
    First(Option<Vec<f64>>),
    Narrowing(Vec<Search>),
}

impl Exact {
    /// For up to `rows` values, of which it may hold `capacity`.
    pub(super) fn new(rows: u64, capacity: usize) -> Self {
        let kept = (rows <= capacity as u64).then(Vec::new);
        let (moments, stage) = (Moments::default(), Stage::First(kept));
        Self { rows: rows as usize, capacity, moments, stage, found: Vec::new() }
    }

    pub(super) fn count(&self) -> u64 {
        self.moments.range.count
    }

    /// Whether its figures would leave out `value`. Those that stand in for none take in zero.
    pub(super) fn excludes(&self, value: f64) -> bool {
        let Bin { count, low, high } = self.moments.range;
        if count == 0 { value != 0.0 } else { !(low..=high).contains(&value) }
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(&self.stage, Stage::Narrowing(searches) if searches.is_empty())
    }

    pub(super) fn feed(&mut self, values: &[f64]) {
        match &mut self.stage {
            Stage::First(kept) => {
                let before = self.moments.range;
                self.moments.add(values);
                // Masks and indices are mostly constant, and then need no memory.
                if let Some(kept) = kept.as_mut().filter(|_| !self.moments.range.is_constant()) {
                    kept.reserve_exact(self.rows.saturating_sub(kept.len()));
                    kept.resize(before.count as usize, before.low);
                    kept.extend_from_slice(values);
                }
            }
            Stage::Narrowing(searches) => {
                searches.iter_mut().for_each(|search| search.feed(values))
            }
        }
    }

    /// The same as feeding `count` times one value, but at no cost while there has been no other.
    pub(super) fn feed_constant(&mut self, value: f64, count: usize) {
        let Moments { range, mean, .. } = &mut self.moments;
        if matches!(self.stage, Stage::First(_))
            && count > 0
            && (range.count == 0 || [range.low, range.high] == [value; 2])
        {
            (*range, *mean) =
                (Bin { count: range.count + count as u64, low: value, high: value }, value);
        } else {
            self.feed(&vec![value; count]);
        }
    }

    pub(super) fn end_pass(&mut self) {
        match std::mem::replace(&mut self.stage, Stage::Narrowing(Vec::new())) {
            Stage::First(kept) => {
                let range = self.moments.range;
                let positions = QUANTILES.map(|quantile| position(quantile, range.count));
                let mut ranks: Vec<_> = positions.iter().flat_map(|at| [at.0, at.1]).collect();
                ranks.sort_unstable();
                ranks.dedup();
                match kept.filter(|_| !range.is_constant()) {
                    Some(kept) => select(kept, 0, &ranks, &mut self.found),
                    None => self.look_in(range, 0, &ranks),
                }
            }
            Stage::Narrowing(searches) => {
                searches.into_iter().for_each(|search| self.narrow(search))
            }
        }
    }

    fn narrow(&mut self, Search { mut below, ranks, tally, .. }: Search) {
        match tally {
            Tally::Values(values) => select(values, below, &ranks, &mut self.found),
            Tally::Bins(bins) => {
                let mut ranks = &ranks[..];
                for bin in bins {
                    let inside;
                    (inside, ranks) =
                        ranks.split_at(ranks.partition_point(|&rank| rank < below + bin.count));
                    self.look_in(bin, below, inside);
                    below += bin.count;
                }
            }
        }
    }

    /// Settles the ranks that lie in a range, or has the next pass search it.
    fn look_in(&mut self, range: Bin, below: u64, ranks: &[u64]) {
        if range.is_constant() {
            self.found.extend(ranks.iter().map(|&rank| (rank, range.low)));
        } else if let (Stage::Narrowing(searches), [_, ..]) = (&mut self.stage, ranks) {
            let share = self.capacity / QUANTILES.len();
            let tally = match range.count <= share as u64 {
                true => Tally::Values(Vec::with_capacity(range.count as usize)),
                false => Tally::Bins(vec![Bin::default(); (share / 3).clamp(16, 4096)]),
            };
            searches.push(Search { range, below, ranks: ranks.to_vec(), tally });
        }
    }

    /// `None` without a value, or if the passes did not see the same values.
    pub(super) fn figures(&self) -> Option<Figures> {
        let Moments { range, mean, squares } = self.moments;
        let at_rank = |rank| self.found.iter().find(|at| at.0 == rank).map_or(f64::NAN, |at| at.1);
        let deviation = (squares / range.count as f64).sqrt();
        let figures = figures([range.low, range.high, mean, deviation], range.count, at_rank);
        figures.iter().all(|figure| figure.is_finite()).then_some(figures)
    }
}

/// Finds the values at rising `ranks`, given that `below` values are smaller than all of these.
fn select(values: Vec<f64>, below: u64, ranks: &[u64], found: &mut Vec<(u64, f64)>) {
    let mut keys: Vec<_> = values.into_iter().map(|it| sortable(it.to_bits() as i64)).collect();
    select_keys(&mut keys, below, ranks, found);
}

/// Turns a float's bits into an integer that sorts as it does and is quicker to compare, and back.
fn sortable(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

fn select_keys(values: &mut [i64], below: u64, ranks: &[u64], found: &mut Vec<(u64, f64)>) {
    let middle = ranks.len() / 2;
    let Some(&rank) = ranks.get(middle).filter(|&rank| rank - below < values.len() as u64) else {
        return;
    };
    let (smaller, value, larger) = values.select_nth_unstable((rank - below) as usize);
    found.push((rank, f64::from_bits(sortable(*value) as u64)));
    select_keys(smaller, below, &ranks[..middle], found);
    select_keys(larger, rank + 1, &ranks[middle + 1..], found);
}

/// How many values there are in a range, and the least and greatest of them.
#[derive(Debug, Clone, Copy)]
struct Bin {
    count: u64,
    low: f64,
    high: f64,
}

impl Default for Bin {
    fn default() -> Self {
        Self { count: 0, low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Bin {
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
    }

    fn is_constant(&self) -> bool {
        self.low >= self.high
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    range: Bin,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    /// Merges a block's own moments in, which keeps the precision of large, close values.
    fn add(&mut self, values: &[f64]) {
        let Some(&first) = values.first() else { return };
        let (before, added) = (self.range.count as f64, values.len() as f64);
        let mut sum = 0.0;
        for &value in values {
            self.range.add(value);
            sum += value - first;
        }
        let mean = first + sum / added;
        let shift = mean - self.mean;
        self.squares += values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>();
        self.squares += shift * shift * (before * added / (before + added));
        self.mean += shift * (added / (before + added));
    }
}

/// The search for some ranks among the values in a range.
#[derive(Debug)]
struct Search {
    range: Bin,
    /// How many values are smaller than the range.
    below: u64,
    ranks: Vec<u64>,
    tally: Tally,
}

#[derive(Debug)]
enum Tally {
    Values(Vec<f64>),
    Bins(Vec<Bin>),
}

impl Search {
    fn feed(&mut self, values: &[f64]) {
        let Bin { low, high, .. } = self.range;
        let inside = values.iter().copied().filter(|value| (low..=high).contains(value));
        match &mut self.tally {
            Tally::Values(kept) => kept.extend(inside),
            Tally::Bins(bins) => {
                // The bin never falls as the value rises, and the two ends get different ones, so
                // rounding costs no exactness and every pass makes progress.
                let last = bins.len() - 1;
                for value in inside {
                    let bin = ((value - low) / (high - low) * last as f64) as usize;
                    bins[bin.min(last)].add(value);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ca3_core::testing::Random;

    use super::*;

    fn describe(values: &[f64], capacity: usize) -> (Option<Figures>, usize) {
        let mut exact = Exact::new(values.len() as u64, capacity);
        let mut passes = 0;
        while !exact.is_done() {
            for block in values.chunks(97) {
                match block.iter().all(|&value| value == block[0]) {
                    true => exact.feed_constant(block[0], block.len()),
                    false => exact.feed(block),
                }
            }
            exact.end_pass();
            passes += 1;
        }
        (exact.figures(), passes)
    }

    #[test]
    fn any_capacity_gives_the_quantiles_of_a_sort() {
        for seed in 0..60 {
            let random = &mut Random(seed);
            let values: Vec<f64> = (0..1 + random.below(3000))
                .map(|at| match seed % 5 {
                    0 => random.below(3) as f64,
                    1 => 1.5_f64.powi(random.below(200) as i32 - 100) * random.pick(&[-1.0, 1.0]),
                    2 if at < 300 => 7.0,
                    3 => f64::from_bits(random.below(4) as u64),
                    _ => random.below(1 << 30) as f64 / 1e3,
                })
                .collect();
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            let expected = figures([0.0; 4], sorted.len() as u64, |rank| sorted[rank as usize]);
            for capacity in [10, 300, 5000] {
                let found = describe(&values, capacity).0.unwrap();
                assert_eq!(found[4..], expected[4..], "seed {seed}, capacity {capacity}");
                assert_eq!([found[0], found[1]], [sorted[0], sorted[sorted.len() - 1]]);
            }
        }
    }

    #[test]
    fn large_close_values_keep_their_deviation() {
        let values: Vec<_> = (0..100_000).map(|at| 1e12 + f64::from(at % 2)).collect();
        let figures = describe(&values, 100).0.unwrap();
        assert!((figures[2] - 1e12 - 0.5).abs() < 1e-2 && (figures[3] - 0.5).abs() < 1e-4);
    }

    #[test]
    fn spread_values_take_three_passes_and_none_give_no_figures() {
        let values: Vec<_> = (0..100_000).map(|at| f64::from(at).sqrt()).collect();
        assert_eq!(describe(&values, 5000).1, 3);
        assert_eq!(describe(&[], 10), (None, 1));
    }
}
