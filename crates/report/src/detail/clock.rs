//! A clock's sync pairs, its fit and the fit's uncertainty.

use ca3_core::{Clock, SyncPair};
use ca3_timesync::{ClockFit, ClockMap, Piece};
use serde::Serialize;

use crate::ClockTiming;
use crate::bins::{Bin, Bins};
use crate::clocks::{fitted, linked};
use crate::timing::Survey;
use crate::words::name;

const FEWEST_POINTS: usize = 8;
const MOST_POINTS: usize = 200;

/// A *gain* is how far the clock has got ahead of the other since its piece began. A *residual* is
/// a pair's gain less the fit's.
#[derive(Debug, Serialize)]
pub(super) struct ClockPlot {
    #[serde(flatten)]
    timing: ClockTiming,
    gains: Bins,
    residuals: Bins,
    rejected_gains: Bins,
    rejected_residuals: Bins,
    /// For each piece: times with the fit's gain and its standard error.
    lines: Vec<Vec<(i64, i64, Option<i64>)>>,
    /// The pieces whose line found no room.
    lines_left_out: usize,
}

impl ClockPlot {
    /// `room` is the number of bins for each plot, and `points` that for all lines.
    pub fn new(
        survey: &Survey<'_>,
        (clock, fit): (&Clock, &ClockFit),
        room: usize,
        points: usize,
    ) -> Self {
        let timing = ClockTiming::new((clock, fit));
        let pieces: Vec<_> = fitted(fit).collect();
        let drawn = pieces.len().min(points / FEWEST_POINTS).max(1);
        let mut plot = Self {
            timing: ClockTiming {
                name: name(&clock.name),
                against: name(&timing.against),
                ..timing
            },
            gains: Bins::new(room),
            residuals: Bins::new(room),
            rejected_gains: Bins::new(room),
            rejected_residuals: Bins::new(room),
            lines: Vec::new(),
            lines_left_out: pieces.len().saturating_sub(drawn),
        };
        let onward = Onward::new(survey, fit);
        let on_clock = || survey.timing.streams.iter().filter(|stream| stream.clock == clock.name);
        let first = on_clock().filter_map(|stream| stream.first_ns).min();
        let last = on_clock().filter_map(|stream| stream.last_ns).max();
        let mut alone = fit.clone();
        for (number, &piece) in pieces.iter().enumerate() {
            plot.add_pairs(piece, &clock.pairs, &onward);
            if number < drawn {
                alone.pieces = vec![piece.clone()];
                let map = ClockMap::new(alone.clone(), &clock.pairs);
                // The outer pieces reach as far as the samples, where the error is at its largest.
                let reach =
                    [first.filter(|_| number == 0), last.filter(|_| number + 1 == pieces.len())];
                let points = (points / drawn).clamp(FEWEST_POINTS, MOST_POINTS);
                plot.lines.extend(line(&map, &onward, reach, points));
            }
        }
        plot
    }

    pub fn bins(&mut self) -> [&mut Bins; 4] {
        [
            &mut self.gains,
            &mut self.residuals,
            &mut self.rejected_gains,
            &mut self.rejected_residuals,
        ]
    }

    fn add_pairs(&mut self, piece: &Piece, pairs: &[SyncPair], onward: &Onward) {
        for index in piece.pairs.start..piece.pairs.end.min(pairs.len() as u64) {
            let pair = Some(&pairs[index as usize]).filter(|pair| pair.segment == piece.segment);
            let placed = pair.and_then(|pair| {
                let fitted = piece.map(pair.time_ns)?;
                Some((pair, fitted, onward.time(fitted)?))
            });
            let Some((pair, fitted, time)) = placed else { continue };
            let (gains, residuals) = match piece.rejected.binary_search(&index) {
                Ok(_) => (&mut self.rejected_gains, &mut self.rejected_residuals),
                Err(_) => (&mut self.gains, &mut self.residuals),
            };
            gains.push(Bin::point(time, gain(piece, pair.time_ns, pair.other_ns)));
            residuals.push(Bin::point(time, fitted.saturating_sub(pair.other_ns)));
        }
    }
}

fn gain(piece: &Piece, time: i64, other: i64) -> i64 {
    piece.knots.first().map_or(0, |knot| {
        time.saturating_sub(knot.time_ns).saturating_sub(other.saturating_sub(knot.other_ns))
    })
}

/// The fit of `map`'s only piece, at even steps and at its knots.
fn line(
    map: &ClockMap,
    onward: &Onward,
    reach: [Option<i64>; 2],
    points: usize,
) -> Option<Vec<(i64, i64, Option<i64>)>> {
    let piece = map.fit().pieces.first()?;
    let place = |own: i64| onward.time(piece.map(own)?);
    let (first, last) = (piece.knots.first()?.time_ns, piece.knots.last()?.time_ns);
    let beyond = |knot: i64, time: Option<i64>| knot.checked_add(time?.checked_sub(place(knot)?)?);
    let start = beyond(first, reach[0]).map_or(first, |start| start.min(first));
    let end = beyond(last, reach[1]).map_or(last, |end| end.max(last));
    let (length, steps) = (i128::from(end) - i128::from(start), points as i128 - 1);
    let even = (0..=steps).map(|step| (i128::from(start) + length * step / steps) as i64);
    let mut times: Vec<_> =
        even.chain(piece.knots.iter().take(points).map(|knot| knot.time_ns)).collect();
    times.sort_unstable();
    times.dedup();
    let point = |own: i64| {
        let gain = gain(piece, own, piece.map(own)?);
        Some((place(own)?, gain, map.uncertainty_ns(piece.segment, own)))
    };
    Some(times.into_iter().filter_map(point).collect())
}

/// The way from the clock that a fit leads to, to the page's timeline.
struct Onward {
    maps: Vec<ClockMap>,
    origin: i64,
}

impl Onward {
    fn new(survey: &Survey<'_>, fit: &ClockFit) -> Self {
        let next = |fit: &ClockFit| {
            linked(survey.catalog, survey.alignment.plan())
                .find(|(clock, _)| Some(&clock.name) == fit.against.as_ref())
        };
        let chain = std::iter::successors(next(fit), |(_, fit)| next(fit));
        let maps = chain.map(|(clock, fit)| ClockMap::new(fit.clone(), &clock.pairs)).collect();
        Self { maps, origin: survey.timing.start_ns }
    }

    fn time(&self, other: i64) -> Option<i64> {
        let hop = |time, map: &ClockMap| map.map(fitted(map.fit()).next()?.segment, time);
        self.maps.iter().try_fold(other, hop)?.checked_sub(self.origin)
    }
}
