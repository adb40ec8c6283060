//! The order of an epoch, and who reads which part of it.

use std::num::NonZeroU32;
use std::ops::Range;

use ca3_core::{Error, Result};

use crate::random::{below, mix, permute, shuffle};

/// How samples are drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampling {
    /// Consecutive samples in a block.
    pub block_size: NonZeroU32,
    /// The most blocks that are fetched and shuffled together. A fetch is rounded up to whole batches.
    pub fetch_blocks: NonZeroU32,
    /// Samples in a batch. Only the last batch of a rank can be short.
    pub batch_size: NonZeroU32,
    /// Leaves out the end of the epoch, so that all ranks have the same number of full batches.
    pub drop_last: bool,
    /// `None` keeps the order of the files.
    pub seed: Option<u64>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            block_size: const { NonZeroU32::new(16).unwrap() },
            fetch_blocks: const { NonZeroU32::new(256).unwrap() },
            batch_size: NonZeroU32::MIN,
            drop_last: false,
            seed: Some(0),
        }
    }
}

/// One of several equal parts: a rank among all ranks, or a worker among those of its rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    index: u64,
    count: u64,
}

impl Share {
    /// Part `index`, from 0, of `count`.
    pub fn new(index: u64, count: u64) -> Result<Self> {
        let outside = || Error::invalid(format!("there is no part {index} among {count}"));
        (index < count).then_some(Self { index, count }).ok_or_else(outside)
    }

    /// Its part of `range`, cut at multiples of `unit` from the start.
    fn of(self, range: &Range<u64>, unit: u64) -> Range<u64> {
        let units = u128::from((range.end - range.start).div_ceil(unit));
        let edge = |index: u64| {
            let before = (units * u128::from(index) / u128::from(self.count)) as u64;
            range.end.min(range.start.saturating_add(before.saturating_mul(unit)))
        };
        edge(self.index)..edge(self.index + 1)
    }
}

/// Consecutive samples of one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    /// The file's position in the list.
    pub file: usize,
    /// The samples.
    pub samples: Range<u64>,
}

/// Samples that are read together.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetch {
    /// In the order of the files, with blocks that touch joined.
    pub runs: Vec<Run>,
    /// The order in which to hand out the samples, as positions in the runs laid end to end.
    pub order: Vec<usize>,
}

/// One pass over every sample.
///
/// The files are laid end to end in a ring, which is cut into blocks from a random start. So every
/// block but one is full, ranks can be given equal parts, and the blocks differ from epoch to epoch.
#[derive(Debug, Clone)]
pub struct Epoch {
    sampling: Sampling,
    /// Where each file starts in the ring, then the ring's length.
    starts: Vec<u64>,
    total: u64,
    key: Option<u64>,
}

impl Epoch {
    /// Epoch `number` over files with these numbers of samples.
    pub fn new(lengths: &[u64], sampling: Sampling, number: u64) -> Result<Self> {
        let (mut starts, mut total) = (vec![0], 0_u64);
        for &length in lengths {
            let sum = total.checked_add(length).filter(|&sum| i64::try_from(sum).is_ok());
            total = sum.ok_or_else(|| Error::invalid("the files hold over 2^63 samples"))?;
            starts.push(total);
        }
        let key = sampling.seed.map(|seed| mix(mix(seed, 0), number));
        Ok(Self { sampling, starts, total, key })
    }

    /// The places in the epoch that a rank reads.
    pub fn places(&self, rank: Share) -> Range<u64> {
        let step = rank.count.saturating_mul(self.sampling.batch_size.get().into());
        let dropped = if self.sampling.drop_last { self.total % step } else { 0 };
        rank.of(&(0..self.total - dropped), 1)
    }

    /// The fetches of one worker of one rank.
    pub fn fetches(self, rank: Share, worker: Share) -> impl Iterator<Item = Fetch> {
        let Sampling { block_size, fetch_blocks, batch_size, .. } = self.sampling;
        let batch = u64::from(batch_size.get());
        let places = worker.of(&self.places(rank), batch);
        let most = u64::from(block_size.get()) * u64::from(fetch_blocks.get());
        // Fetches of one size, since a small last one would be poorly mixed.
        let count = (places.end - places.start).div_ceil(most.next_multiple_of(batch));
        (0..count).map(move |index| self.fetch(Share { index, count }.of(&places, batch)))
    }

    fn fetch(&self, places: Range<u64>) -> Fetch {
        let mut order: Vec<_> = (0..(places.end - places.start) as usize).collect();
        let mut runs = Vec::new();
        match self.key {
            None => self.push_runs(places.start, places.end - places.start, &mut runs),
            Some(key) => {
                shuffle(&mut order, mix(mix(key, 0), places.start));
                let block_size = u64::from(self.sampling.block_size.get());
                let (full_blocks, start) =
                    (self.total / block_size, below(self.total, mix(key, 1)));
                let mut place = places.start;
                while place < places.end {
                    let (block, within) = (place / block_size, place % block_size);
                    let block = match block < full_blocks {
                        true => permute(block, full_blocks, mix(key, 2)),
                        false => block,
                    };
                    let count = (block_size - within).min(places.end - place);
                    self.push_runs(start + block * block_size + within, count, &mut runs);
                    place += count;
                }
            }
        }
        runs.sort_unstable_by_key(|run| (run.file, run.samples.start));
        runs.dedup_by(|next, run| {
            let touch = next.file == run.file && next.samples.start == run.samples.end;
            if touch {
                run.samples.end = next.samples.end;
            }
            touch
        });
        Fetch { runs, order }
    }

    /// Adds the runs of `count` samples from a point of the ring.
    fn push_runs(&self, mut point: u64, mut count: u64, runs: &mut Vec<Run>) {
        while count > 0 {
            point %= self.total;
            let file = self.starts.partition_point(|&start| start <= point) - 1;
            let (first, taken) =
                (point - self.starts[file], count.min(self.starts[file + 1] - point));
            runs.push(Run { file, samples: first..first + taken });
            (point, count) = (point + taken, count - taken);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: Share = Share { index: 0, count: 1 };

    fn samples(epoch: &Epoch, rank: Share, worker: Share) -> Vec<(usize, u64)> {
        let of_fetch = |Fetch { runs, order }| {
            let read = runs.into_iter().flat_map(|run| run.samples.map(move |at| (run.file, at)));
            let read: Vec<_> = read.collect();
            assert_eq!(read.len(), order.len());
            order.into_iter().map(move |position| read[position])
        };
        epoch.clone().fetches(rank, worker).flat_map(of_fetch).collect()
    }

    fn parts(count: u64) -> impl Iterator<Item = Share> {
        (0..count).map(move |index| Share { index, count })
    }

    #[test]
    fn every_sample_comes_once_however_the_epoch_is_shared() {
        for case in 0..400 {
            let draw = |what, bound| below(bound, mix(mix(case, 0), what));
            let positive = |what, bound| NonZeroU32::new(1 + draw(what, bound) as u32).unwrap();
            let lengths: Vec<_> =
                (0..draw(0, 6)).map(|file| draw(10 + file, 90).saturating_sub(15)).collect();
            let sampling = Sampling {
                block_size: positive(1, 20),
                fetch_blocks: positive(2, 6),
                batch_size: positive(3, 9),
                drop_last: draw(4, 3) == 0,
                seed: Some(case).filter(|_| draw(5, 5) > 0),
            };
            let (ranks, workers) = (1 + draw(6, 4), 1 + draw(7, 4));
            let (epoch, batch) =
                (Epoch::new(&lengths, sampling, 3).unwrap(), sampling.batch_size.get());
            let (mut seen, mut sizes) = (Vec::new(), Vec::new());
            for rank in parts(ranks) {
                let shares: Vec<_> =
                    parts(workers).map(|worker| samples(&epoch, rank, worker)).collect();
                let short = shares.iter().filter(|share| share.len() % batch as usize > 0).count();
                assert!(short <= usize::from(!sampling.drop_last), "case {case}");
                sizes.push(shares.concat().len());
                seen.extend(shares.concat());
            }
            let spread = sizes.iter().max().unwrap() - sizes.iter().min().unwrap();
            assert!(spread <= usize::from(!sampling.drop_last), "case {case}");
            seen.sort_unstable();
            assert!(
                seen.is_sorted_by(|a, b| a < b)
                    && seen.iter().all(|&(file, at)| at < lengths[file])
            );
            let allowed = if sampling.drop_last { ranks * u64::from(batch) } else { 1 };
            assert!(epoch.total - (seen.len() as u64) < allowed, "case {case}");
        }
    }

    #[test]
    fn the_order_follows_the_seed_and_the_epoch() {
        let order = |seed, number| {
            let epoch = Epoch::new(&[300, 200], Sampling { seed, ..Sampling::default() }, number);
            samples(&epoch.unwrap(), WHOLE, WHOLE)
        };
        assert_eq!(order(Some(1), 0), order(Some(1), 0));
        assert_ne!(order(Some(1), 0), order(Some(1), 1));
        assert_ne!(order(Some(1), 0), order(Some(0), 1));
        assert!(order(None, 7).is_sorted());
    }

    #[test]
    fn a_fetch_is_blocks_from_all_over_a_large_set() {
        let epoch = Epoch::new(&[1 << 40; 8], Sampling::default(), 0).unwrap();
        let Fetch { runs, .. } = epoch.fetches(WHOLE, WHOLE).next().unwrap();
        assert!(runs.iter().all(|run| run.samples.end - run.samples.start == 16));
        assert_eq!((runs.len(), runs.chunk_by(|a, b| a.file == b.file).count()), (256, 8));
    }
}
