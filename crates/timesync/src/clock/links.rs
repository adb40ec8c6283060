//! Decides which clock the timeline is on, and fits the clocks that lead to it.

use std::collections::{BTreeMap, BTreeSet};

use ca3_core::{Catalog, Clock};

use super::{ClockFit, FitMethod, Knot, Piece};
use crate::arith::{MILLISECOND, SECOND};
use crate::source::Source;
use crate::{Error, Options, Result};

/// The pause put at a reset of the timeline's own clock: long enough to end a run of rows.
const RESET_PAUSE_NS: i64 = 10 * SECOND;

/// Where a chain of linked clocks ends.
#[derive(Clone, Copy, PartialEq)]
enum Root<'a> {
    Clock(&'a str),
    /// The timeline of one stream's time column.
    Column(&'a str),
}

/// A stream's clock and those that it is linked to in turn.
fn chain<'a>(catalog: &'a Catalog, source: &Source) -> impl Iterator<Item = &'a Clock> {
    let first = source.base.clock.as_ref().and_then(|name| catalog.clock(name));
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
        .flat_map(|source| chain(catalog, source))
        .map(|clock| (&clock.name, clock))
        .collect();
    let targets: BTreeSet<_> = used
        .values()
        .filter(|clock| !clock.pairs.is_empty())
        .flat_map(|clock| &clock.against)
        .collect();
    let mut fits = Vec::new();
    for (&name, clock) in &used {
        let extents = segment_extents(&sources, name);
        if let Some(mut fit) = ClockFit::new(clock) {
            place_unpaired_segments(&mut fit, &extents);
            fits.push(fit);
        } else if !targets.contains(name) {
            // Other clocks' pairs do not say which segment they read, so a clock that others are
            // linked to has to keep its raw times.
            fits.extend(lay_end_to_end(name, &extents));
        }
    }
    Ok((timeline, fits))
}

fn timeline_clock(
    catalog: &Catalog,
    sources: &[&Source],
    options: &Options,
) -> Result<Option<String>> {
    let roots = sources.iter().map(|source| {
        let name = source.stream.name.as_str();
        let root = chain(catalog, source)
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

/// The earliest and latest time in each segment of a clock.
fn segment_extents(sources: &[&Source], clock: &str) -> BTreeMap<u32, (i64, i64)> {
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

fn placed(segment: u32, time_ns: i64, other_ns: i64) -> Piece {
    let knots = vec![Knot { time_ns, other_ns, sigma_ns: None, correlation_ppm: 0 }];
    Piece {
        segment,
        method: FitMethod::Placed,
        knots,
        wander_ppb: 0,
        pairs: 0..0,
        rejected: Vec::new(),
    }
}

/// Moves each segment that would begin before the one before it has ended.
fn lay_end_to_end(clock: &str, extents: &BTreeMap<u32, (i64, i64)>) -> Option<ClockFit> {
    let mut pieces = Vec::new();
    let mut previous_end = None::<i64>;
    for (&segment, &(first, last)) in extents {
        let Some(end) = previous_end.filter(|&end| first <= end) else {
            previous_end = Some(last);
            continue;
        };
        let piece = placed(segment, first, end.saturating_add(RESET_PAUSE_NS));
        previous_end = Some(piece.map(last).unwrap_or(i64::MAX));
        pieces.push(piece);
    }
    (!pieces.is_empty()).then(|| ClockFit {
        clock: clock.to_owned(),
        against: None,
        asymmetry_ns: 0,
        pieces,
    })
}

/// Gives a segment without pairs a place beside its neighbour, so that its samples have some time.
fn place_unpaired_segments(fit: &mut ClockFit, extents: &BTreeMap<u32, (i64, i64)>) {
    let first_paired = fit.pieces.first().map_or(0, |piece| piece.segment);
    let later = extents.range(first_paired..);
    for (&segment, &(first, last)) in extents.range(..first_paired).rev().chain(later) {
        let at = fit.pieces_of(segment);
        if !at.is_empty() {
            continue;
        }
        let neighbour = &fit.pieces[at.start.saturating_sub(1)];
        let knots =
            (neighbour.knots[0].time_ns, neighbour.knots[neighbour.knots.len() - 1].time_ns);
        let (start, end) = extents.get(&neighbour.segment).copied().unwrap_or(knots);
        let piece = if at.start == 0 {
            placed(
                segment,
                last,
                neighbour.map(start).unwrap_or(i64::MIN).saturating_sub(MILLISECOND),
            )
        } else {
            placed(
                segment,
                first,
                neighbour.map(end).unwrap_or(i64::MAX).saturating_add(MILLISECOND),
            )
        };
        fit.pieces.insert(at.start, piece);
    }
}
