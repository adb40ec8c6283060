//! Numbers the episodes so that each split is one range of them, which is how `info.json` states it.

use ca3_recipe::split_rank;

use crate::layout::details::Allotment;

/// One recording, with its place as it would be without splits.
pub(super) struct Member {
    pub allotment: Allotment,
    /// The split and the rows of each episode. Empty without a recipe.
    pub splits: Vec<(String, u64)>,
    /// It differs for recordings that were added by different commands.
    pub earlier: usize,
}

/// Orders the episodes of each command by split. Those of an earlier one keep their numbers.
pub(super) fn order(members: &mut [Member]) {
    for added in members.chunk_by_mut(|a, b| a.earlier == b.earlier) {
        let mut episodes = Vec::new();
        for (at, member) in added.iter().enumerate() {
            episodes.extend(
                member
                    .splits
                    .iter()
                    .enumerate()
                    .map(|(own, it)| (split_rank(&it.0), at, own, it.1)),
            );
        }
        if episodes.is_sorted() {
            continue;
        }
        episodes.sort();
        let episodes: Vec<_> =
            episodes.into_iter().map(|(_, at, own, rows)| (at, own, rows)).collect();
        let (first, mut index) = (added[0].allotment.first_episode, added[0].allotment.first_index);
        for (number, (at, own, rows)) in (first..).zip(episodes) {
            let Member { allotment, splits, .. } = &mut added[at];
            allotment.places.resize(splits.len(), (0, 0));
            allotment.places[own] = (number, index);
            index = index.saturating_add(rows);
        }
    }
}
