//! Tells lost samples from late ones.
//!
//! A sample can be stamped late but hardly early, so the least lag in a block of them, its *floor*,
//! is steady. A stall raises the lag for a while, and a loss raises the floor for good. Chance moves
//! the floor both ways, so its falls show how large a rise must be to mean something.

use std::ops::Range;

use super::{Stamps, quantile};

/// Longer blocks have a steadier floor, and so show smaller losses.
const SCALES: [usize; 3] = [1, 4, 16];
/// With fewer, the longer blocks cannot tell how steady their floor is.
const FEWEST_BLOCKS: usize = 8;
/// A rise must last for so many blocks, and for so many times its own size.
const LASTING: usize = 4;
/// The delay of a driver changes by this much without any loss.
const LEAST_RISE_NS: f64 = 750e3;
const LEAST_RISE_PERIODS: f64 = 0.6;

/// The ranges of items in which nothing was lost, and the period. Guessed items are in none.
pub(super) fn unbroken(
    stamps: &Stamps,
    mut period: f64,
    is_guessed: impl Fn(usize) -> bool,
) -> (Vec<Range<usize>>, f64) {
    let mut pieces: Vec<Range<usize>> = Vec::new();
    for item in (0..stamps.times.len()).filter(|&item| !is_guessed(item)) {
        match pieces.last_mut() {
            Some(last) if last.end == item && stamps.elapsed(item - 1, item) > -stamps.stall() => {
                last.end += 1;
            }
            _ => pieces.push(item..item + 1),
        }
    }
    let mut noise = 0.0;
    for scale in SCALES {
        let block = stamps.block.saturating_mul(scale);
        let mut changes = floor_changes(stamps, &pieces, block, period);
        if scale > 1 && changes.len() < FEWEST_BLOCKS {
            break;
        }
        if changes.len() > 2 {
            // A first period can be far off, and the floors then lie at the ends of their blocks.
            for _ in 0..2 {
                let usual = quantile(&mut changes, 0.5).unwrap_or(0.0);
                period = (period + usual / block as f64).max(period / 2.0);
                changes = floor_changes(stamps, &pieces, block, period);
            }
        }
        noise = f64::max(noise / 2.0, chance(&mut changes).unwrap_or(stamps.stall()));
        let search = Search { stamps, period, block, noise, late: lateness(stamps, period) };
        pieces = pieces.into_iter().flat_map(|piece| search.cut(piece)).collect();
    }
    (pieces, period)
}

/// The floor of each whole block of a piece.
pub(super) fn floors(stamps: &Stamps, piece: &Range<usize>, block: usize, period: f64) -> Vec<f64> {
    let floor = |number: usize| {
        let items = (piece.start + number * block..).take(block);
        items.map(|item| stamps.lag(piece.start, item, period)).fold(f64::MAX, f64::min)
    };
    (0..piece.len() / block).map(floor).collect()
}

fn floor_changes(stamps: &Stamps, pieces: &[Range<usize>], block: usize, period: f64) -> Vec<f64> {
    let of_piece = |piece| {
        let floors = floors(stamps, piece, block, period);
        floors.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
    };
    pieces.iter().flat_map(of_piece).collect()
}

/// The rise that chance does not reach: about five standard deviations, and more from few changes.
fn chance(changes: &mut [f64]) -> Option<f64> {
    let fall = quantile(changes, 0.5)? - quantile(changes, 0.05)?;
    (changes.len() > 2).then(|| fall * (3.2 + 32.0 / changes.len() as f64))
}

/// How late a whole burst can be, judged by how much sooner the next one then comes.
fn lateness(stamps: &Stamps, period: f64) -> f64 {
    let items = 1..stamps.times.len();
    let ends = items.filter(|&next| stamps.elapsed(next - 1, next) > period / 2.0).take(1 << 16);
    let lags: Vec<_> = ends.map(|next| stamps.lag(0, next - 1, period)).collect();
    let falls = lags.windows(2).map(|pair| pair[0] - pair[1]);
    let mut falls: Vec<_> = falls.filter(|&fall| fall > period / 10.0).collect();
    1.5 * quantile(&mut falls, 0.99).unwrap_or(0.0)
}

struct Search<'a> {
    stamps: &'a Stamps,
    period: f64,
    block: usize,
    noise: f64,
    late: f64,
}

impl Search<'_> {
    fn least_rise(&self) -> f64 {
        self.noise.max(LEAST_RISE_PERIODS * self.period).max(LEAST_RISE_NS)
    }

    fn cut(&self, piece: Range<usize>) -> Vec<Range<usize>> {
        let mut rises = self.rises(&piece).into_iter().peekable();
        let (mut pieces, mut start) = (Vec::new(), piece.start);
        while let Some((item, rise)) = rises.next() {
            // With less than a block to vouch for it, a rise may be one late burst, or half of the last.
            let burst = (self.stamps.wait - self.period).max(0.0);
            let (end, doubtful) = match rises.peek() {
                Some(&(next, _)) => (next, f64::max(self.least_rise() + self.late, 0.75 * burst)),
                None => (piece.end, self.least_rise() + self.late + burst),
            };
            if end - item >= self.block || rise > doubtful {
                pieces.push(std::mem::replace(&mut start, item)..item);
            }
        }
        pieces.push(start..piece.end);
        pieces
    }

    /// Each item from which on the floor is higher, and by how much.
    fn rises(&self, piece: &Range<usize>) -> Vec<(usize, f64)> {
        let lag = |item| self.stamps.lag(piece.start, item, self.period);
        let (mut rises, mut floor) = (Vec::new(), Floor::default());
        for item in piece.clone() {
            let wait = lag(item) - lag(item.max(piece.start + 1) - 1);
            let rise = floor
                .level()
                .filter(|_| wait > self.least_rise() / 2.0)
                .and_then(|level| self.lasting((item..piece.end).map(|later| lag(later) - level)));
            // A rate that changes raises the floor too, but steadily and without a hole.
            let around = rises.last().map_or(piece.start, |&(start, _)| start)..piece.end;
            if let Some(rise) = rise.filter(|&it| wait > it / 2.0 && self.is_sudden(item, &around))
            {
                rises.push((item, rise));
                floor = Floor::default();
            }
            floor.push(lag(item), self.block);
        }
        rises
    }

    /// Whether the floor rises more at an item than from block to block on both sides of it.
    fn is_sudden(&self, item: usize, around: &Range<usize>) -> bool {
        let floor = |from: usize, to: usize| {
            let items = from.max(around.start)..to.min(around.end);
            items.map(|it| self.stamps.lag(item, it, self.period)).reduce(f64::min)
        };
        let [earlier, before, after, later] = [0, 1, 2, 3].map(|number| {
            let edge = |number: usize| (item + number * self.block).saturating_sub(2 * self.block);
            floor(edge(number), edge(number + 1))
        });
        let change =
            |from: Option<f64>, to: Option<f64>| from.zip(to).map_or(0.0, |it| it.1 - it.0);
        let trend = change(earlier, before).min(change(after, later)).max(0.0);
        change(before, after) - trend > self.least_rise()
    }

    /// The least of the heights that follow, unless a stall is made up or they are as low as chance.
    fn lasting(&self, heights: impl Iterator<Item = f64>) -> Option<f64> {
        let (mut least, mut first) = (f64::MAX, None);
        for (seen, height) in heights.enumerate() {
            least = least.min(height);
            let missing = *first.get_or_insert(height) / self.period;
            if least <= self.least_rise() {
                return None;
            } else if (seen / LASTING) as f64 > self.block as f64 + missing {
                break;
            }
        }
        Some(least)
    }
}

/// The floor of the latest items.
#[derive(Default)]
struct Floor {
    /// That of the unfinished block, and of the three before it.
    blocks: [Option<f64>; 4],
    filled: usize,
}

impl Floor {
    fn push(&mut self, lag: f64, block: usize) {
        if self.filled == block {
            self.blocks.rotate_right(1);
            (self.blocks[0], self.filled) = (None, 0);
        }
        self.blocks[0] = Some(self.blocks[0].map_or(lag, |least| least.min(lag)));
        self.filled += 1;
    }

    /// The middle of three, which neither a stall nor an early stamp moves.
    fn level(&self) -> Option<f64> {
        let [open, last, earlier, earliest] = self.blocks;
        let latest = open?.min(last.unwrap_or(f64::MAX));
        Some(earlier.zip(earliest).map_or(latest, |(a, b)| latest.clamp(a.min(b), a.max(b))))
    }
}
