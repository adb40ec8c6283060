//! The least-squares line of time against item number, which is also what pyxdf fits.

use std::ops::Range;

use super::{Stamps, Stretch};

/// A shorter piece takes the rate of them all, since its few bursts would tilt its own line.
const BLOCKS_FOR_OWN_RATE: usize = 8;
/// How often the line is fitted, each time without the stalled samples that the last one shows.
const ROUNDS: usize = 4;

/// `period` is a first estimate.
pub(super) fn lines(stamps: &Stamps, pieces: &[Range<usize>], period: f64) -> Vec<Stretch> {
    let fits: Vec<_> = pieces.iter().map(|piece| Sums::of(stamps, piece, period)).collect();
    let shared = fits.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.product, sum.1 + it.spread));
    let stretch = |(piece, sums): (&Range<usize>, &Sums)| {
        let is_long = piece.len() / BLOCKS_FOR_OWN_RATE >= stamps.block;
        let tilt = tilt(if is_long { (sums.product, sums.spread) } else { shared });
        let time = |index: usize| {
            let elapsed = index as f64 * period + sums.lag_at(index as f64, tilt);
            stamps.times.get(piece.start).saturating_add(elapsed.round() as i64)
        };
        Stretch {
            first_item: piece.start as u64,
            last_item: piece.end as u64 - 1,
            first_ns: time(0),
            last_ns: time(piece.len() - 1),
        }
    };
    pieces.iter().zip(&fits).map(stretch).collect()
}

fn tilt((product, spread): (f64, f64)) -> f64 {
    if spread > 0.0 { product / spread } else { 0.0 }
}

/// The means of index and lag, and the sums of products about those.
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    count: f64,
    index: f64,
    lag: f64,
    spread: f64,
    product: f64,
}

impl Sums {
    fn of(stamps: &Stamps, piece: &Range<usize>, period: f64) -> Self {
        let points = || {
            let point = |item| ((item - piece.start) as f64, stamps.lag(piece.start, item, period));
            piece.clone().map(point)
        };
        let mut sums = points().fold(Self::default(), Self::with);
        for _ in 1..ROUNDS {
            let tilt = tilt((sums.product, sums.spread));
            let prompt = points().filter(|&(at, lag)| lag - sums.lag_at(at, tilt) < stamps.stall());
            let next = prompt.fold(Self::default(), Self::with);
            if std::mem::replace(&mut sums, next).count == next.count {
                break;
            }
        }
        sums
    }

    fn with(mut self, (index, lag): (f64, f64)) -> Self {
        let from_mean = index - self.index;
        self.count += 1.0;
        self.index += from_mean / self.count;
        self.lag += (lag - self.lag) / self.count;
        self.spread += from_mean * (index - self.index);
        self.product += from_mean * (lag - self.lag);
        self
    }

    fn lag_at(&self, index: f64, tilt: f64) -> f64 {
        self.lag + tilt * (index - self.index)
    }
}
