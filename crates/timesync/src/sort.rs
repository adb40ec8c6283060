//! A stable sort of times that never holds them unpacked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use crate::packed::Packed;

const RUN_LEN: usize = 1 << 16;

/// Times in rising order, and where each came from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sorted {
    pub(crate) times: Packed,
    /// `None` where nothing moved.
    origins: Option<Packed>,
    /// How many of the times equal the one before.
    pub(crate) repeats: usize,
}

impl Sorted {
    /// Sorts `times`, leaving out the indices that `keep` refuses.
    pub(crate) fn new(times: Packed, keep: impl Fn(usize) -> bool) -> Self {
        if let Some(repeats) = repeats_if_sorted(&times)
            && (0..times.len()).all(&keep)
        {
            return Self { times, origins: None, repeats };
        }
        let runs: Vec<_> = (0..times.len())
            .step_by(RUN_LEN)
            .map(|start| {
                let indices = (start..times.len().min(start + RUN_LEN)).filter(|&i| keep(i));
                let mut run: Vec<_> = indices.map(|i| (times.get(i), i as i64)).collect();
                run.sort();
                run.into_iter().unzip()
            })
            .collect();
        drop(times);
        let (times, origins) = merge(&runs);
        Self { repeats: repeats_if_sorted(&times).unwrap_or(0), times, origins: Some(origins) }
    }

    /// Whether any time moved or was left out.
    pub(crate) fn is_reordered(&self) -> bool {
        self.origins.is_some()
    }

    /// The index that the time at `position` had before sorting.
    pub(crate) fn origin(&self, position: usize) -> usize {
        self.origins.as_ref().map_or(position, |origins| origins.get(position) as usize)
    }
}

fn repeats_if_sorted(times: &Packed) -> Option<usize> {
    let mut times = times.iter();
    let Some(mut last) = times.next() else { return Some(0) };
    times.try_fold(0, |repeats, time| {
        let before = std::mem::replace(&mut last, time);
        (before <= time).then_some(repeats + usize::from(before == time))
    })
}

/// Merges sorted runs of times and origins. Equal times come from the earlier run first.
fn merge(runs: &[(Packed, Packed)]) -> (Packed, Packed) {
    let mut heads: BinaryHeap<_> = (runs.iter().enumerate())
        .filter_map(|(run, (times, _))| Some(Reverse((times.first()?, run, 0))))
        .collect();
    let (mut times, mut origins) = (Packed::default(), Packed::default());
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((time, run, position)) = *head;
        let (run_times, run_origins) = &runs[run];
        times.push(time);
        origins.push(run_origins.get(position));
        if position + 1 < run_times.len() {
            *head = Reverse((run_times.get(position + 1), run, position + 1));
        } else {
            PeekMut::pop(head);
        }
    }
    (times, origins)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_times_keep_their_order_across_runs() {
        let times: Vec<i64> = (0..2 * RUN_LEN as i64 + 77).map(|i| i * 7919 % 1000).collect();
        let sorted = Sorted::new(times.iter().copied().collect(), |i| i != 5);
        let mut expected: Vec<_> = (0..times.len()).filter(|&i| i != 5).collect();
        expected.sort_by_key(|&i| times[i]);
        assert!(sorted.times.iter().eq(expected.iter().map(|&i| times[i])));
        assert!((0..expected.len()).map(|p| sorted.origin(p)).eq(expected));
    }
}
