//! Decides which clock the timeline is on, and fits the clocks that lead to it.

use std::collections::BTreeMap;

use ca3_core::{Catalog, Clock};

use super::ClockFit;
use super::resets::{Extents, lay_end_to_end, place_unpaired_segments};
use crate::source::Source;
use crate::{Error, Options, Result};

/// Where a chain of linked clocks ends.
#[derive(Clone, Copy, PartialEq)]
enum Root<'a> {
    Clock(&'a str),
    /// The timeline of one stream's time column.
    Column(&'a str),
}

/// A clock and those that it is linked to in turn.
pub(crate) fn chain<'a>(
    catalog: &'a Catalog,
    clock: Option<&String>,
) -> impl Iterator<Item = &'a Clock> + use<'a> {
    let first = clock.and_then(|name| catalog.clock(name));
    std::iter::successors(first, |clock| {
        catalog.clock(clock.against.as_ref().filter(|_| !clock.pairs.is_empty())?)
    })
}

/// Returns the timeline's clock, and the fits in order of name.
pub(crate) fn link_clocks(
    catalog: &Catalog,
    sources: &[Source],
    options: &Options,
) -> Result<(Option<String>, Vec<ClockFit>)> {
    let mut sources: Vec<_> = sources.iter().filter(|source| source.item_count() > 0).collect();
    sources.sort_by_key(|source| &source.stream.name);
    let timeline = timeline_clock(catalog, &sources, options)?;

    let used: BTreeMap<_, _> = sources
        .iter()
        .flat_map(|source| chain(catalog, source.base.clock.as_ref()))
        .map(|clock| (&clock.name, clock))
        .collect();
    let mut fits: Vec<_> =
        used.values().filter_map(|clock| ClockFit::for_samples(clock, &sources)).collect();
    for &name in used.keys() {
        if fits.iter().all(|fit| fit.clock != *name) {
            let linked = fits.iter_mut().filter(|fit| fit.against.as_ref() == Some(name));
            let laid = lay_end_to_end(name, &segment_extents(&sources, name), linked.collect());
            fits.extend(laid);
        }
    }
    for fit in fits.iter_mut().filter(|fit| fit.against.is_some()) {
        let extents = segment_extents(&sources, &fit.clock);
        place_unpaired_segments(fit, &extents);
    }
    fits.sort_by(|one, other| one.clock.cmp(&other.clock));
    Ok((timeline, fits))
}

fn timeline_clock(
    catalog: &Catalog,
    sources: &[&Source],
    options: &Options,
) -> Result<Option<String>> {
    let roots = sources.iter().map(|source| {
        let name = source.stream.name.as_str();
        if let Some(moved) = options.linked.as_ref().and_then(|linked| linked.moved.get(name)) {
            let root = moved.root.as_deref().map_or(Root::Column(&moved.anchor), Root::Clock);
            return (name, root, moved.is_offset);
        }
        let root = chain(catalog, source.base.clock.as_ref())
            .last()
            .map_or(Root::Column(name), |clock| Root::Clock(&clock.name));
        (name, root, options.offset.contains_key(name))
    });
    let roots: Vec<_> = roots.collect();
    let reference = catalog.reference_clock().map(|clock| Root::Clock(&clock.name));
    let preferred =
        roots.iter().min_by_key(|&&(_, root, shifted)| (Some(root) != reference, shifted));
    let timeline = preferred.map(|&(_, root, _)| root).or(reference);
    for &(stream, root, shifted) in &roots {
        if Some(root) != timeline && !shifted && !options.assume_synced {
            let clock = match root {
                Root::Clock(name) => name,
                Root::Column(_) => options.time.get(stream).map_or("", String::as_str),
            };
            return Err(Error::UnlinkedClock {
                stream: stream.to_owned(),
                clock: clock.to_owned(),
            });
        }
    }
    Ok(match timeline {
        Some(Root::Clock(name)) => Some(name.to_owned()),
        _ => None,
    })
}

pub(super) fn segment_extents(sources: &[&Source], clock: &str) -> Extents {
    let on_clock =
        || sources.iter().filter(|source| source.knows_segments() && source.stream.clock == clock);
    let unbroken = on_clock().all(|source| source.stream.segments.is_empty());
    let mut extents = BTreeMap::new();
    for source in on_clock() {
        let count = source.item_count();
        // Without resets nothing is placed beside this segment, and its ends are good enough.
        for item in (0..count).step_by(if unbroken { count.max(2) - 1 } else { 1 }) {
            let sample = source.sample_of(item);
            let Some(time) = source.own_time(sample) else { continue };
            let extent = extents.entry(source.stream.segment_of(sample)).or_insert((time, time));
            *extent = (extent.0.min(time), extent.1.max(time));
        }
    }
    extents
}
