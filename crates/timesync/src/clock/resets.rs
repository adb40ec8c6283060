//! Places the segments of a clock that no sync pair places.

use std::collections::BTreeMap;

use super::{ClockFit, FitMethod, Knot, Piece};
use crate::arith::{MILLISECOND, SECOND, difference, saturate};

/// The least pause put at a reset of the timeline's own clock: long enough to end a run of rows.
pub(crate) const RESET_PAUSE_NS: i64 = 10 * SECOND;

/// The earliest and latest time in each segment of a clock.
pub(super) type Extents = BTreeMap<u32, (i64, i64)>;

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

/// Moves each segment that would begin before the one before it has ended, and with it the pieces
/// of the `linked` clocks that read it.
///
/// A pair does not say which segment of the other clock it read; only its step back does. So
/// nothing moves unless every linked clock shows every reset.
pub(super) fn lay_end_to_end(
    clock: &str,
    extents: &Extents,
    mut linked: Vec<&mut ClockFit>,
) -> Option<ClockFit> {
    if linked.iter().any(|fit| fit.pieces.chunk_by(goes_on).count() != extents.len()) {
        return None;
    }
    // A sample between two pairs may be put on the wrong side of a reset, and must meet no row there.
    let joints = linked.iter().flat_map(|fit| fit.pieces.windows(2));
    let waits = joints.filter(|both| !goes_on(&both[0], &both[1])).filter_map(|both| {
        let wait = difference(both[1].knots.first()?.time_ns, both[0].knots.last()?.time_ns);
        (both[0].segment == both[1].segment).then(|| saturate(wait))
    });
    let pause = waits.fold(RESET_PAUSE_NS, i64::max);

    let (mut pieces, mut shifts, mut previous_end) = (Vec::new(), Vec::new(), None::<i64>);
    for (&segment, &(first, last)) in extents {
        let end = previous_end.filter(|&end| first <= end);
        let start = end.map_or(first, |end| end.saturating_add(pause));
        let shift = difference(start, first);
        pieces.extend(end.map(|_| placed(segment, first, start)));
        previous_end = Some(saturate(i128::from(last) + shift));
        shifts.push(shift);
    }
    for fit in &mut linked {
        for (run, shift) in fit.pieces.chunk_by_mut(goes_on).zip(&shifts) {
            for knot in run.iter_mut().flat_map(|piece| &mut piece.knots) {
                knot.other_ns = saturate(i128::from(knot.other_ns) + shift);
            }
        }
    }
    (!pieces.is_empty()).then(|| ClockFit {
        clock: clock.to_owned(),
        against: None,
        asymmetry_ns: 0,
        pieces,
    })
}

/// Whether the other clock does not step back from one piece to the next.
fn goes_on(before: &Piece, after: &Piece) -> bool {
    let ends = before.knots.last().zip(after.knots.first());
    ends.is_none_or(|(last, first)| last.other_ns <= first.other_ns)
}

/// Gives a segment without pairs a place beside its neighbour, so that its samples have some time.
pub(super) fn place_unpaired_segments(fit: &mut ClockFit, extents: &Extents) {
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
