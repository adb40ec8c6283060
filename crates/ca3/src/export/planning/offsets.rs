//! An export gives back its recording with the times as recorded, so what moved its streams must be said again.

use std::collections::{BTreeSet, HashMap};

use ca3_format::{Notes, Result, in_order};
use ca3_timesync::StreamPlan;
use rayon::prelude::*;

use crate::error::unless_damaged;
use crate::export::refusal::some_of;
use crate::input::{Origin, Source};
use crate::work::Work;

/// Names the streams that an input's rows had moved, and that the new rows do not.
pub(super) fn warn_of_dropped(sources: &[Source], works: &[Work], notes: &mut Notes) -> Result<()> {
    let sources: HashMap<_, _> = sources.iter().map(|it| (&it.name, it.readable())).collect();
    let is_moved = |plan: &StreamPlan| plan.offset_ns != 0 || !plan.corrections.is_empty();
    let dropped = in_order(works.par_iter().map(|work| {
        let Some(Source { origin: Origin::Ours(ours), path, .. }) = sources.get(&work.name) else {
            return Ok(Vec::new());
        };
        let mut before = unless_damaged(ours.plan(path))?.map(|it| it.streams).unwrap_or_default();
        before.retain(|name, plan| {
            is_moved(plan) && work.rows.streams.get(name).is_some_and(|now| !is_moved(now))
        });
        Ok(before.into_keys().map(|name| format!("{name:?}")).collect())
    }))?;
    let names: BTreeSet<_> = dropped.into_iter().flatten().collect();
    if !names.is_empty() {
        notes.warn(format!(
            "the input is an export that moved {} with --offset or --sync, and these rows have the times as \
             recorded; give those flags again to keep the alignment",
            some_of(&Vec::from_iter(names))
        ));
    }
    Ok(())
}
