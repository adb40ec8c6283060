//! `trim-idle`: the rows at either end of an episode in which nothing moves.

use std::cell::OnceCell;
use std::ops::Range;

use crate::{Numbers, Result};

/// An element moves once it is this share of its range away from where it was.
const OWN_SHARE: f64 = 0.02;
/// And this share of the widest range among those beside it, since a joint that is not used still trembles.
const NEIGHBOURS_SHARE: f64 = 0.005;
/// And this many times its noise. It began to move where it was last within half as many.
pub(super) const NOISES: f64 = 8.0;
/// How long before that it may have begun.
const LONGEST_ONSET_SECONDS: f64 = 1.0;
/// A shorter rest is a turning point.
const LEAST_REST_SECONDS: f64 = 0.25;
/// The rows at an end from which the noise at rest is measured, and those of the whole.
const NOISE_ROWS: [usize; 2] = [15, 2048];
/// With fewer rows in a second, or in all, jerky motion looks like noise.
const SMOOTH_RATE: f64 = 15.0;
const SMOOTH_ROWS: usize = 30;

/// Numbers whose motion counts.
pub(super) struct Watched<'a> {
    pub read: Box<dyn Fn(Range<usize>) -> Result<Numbers> + 'a>,
    /// The elements that are of one kind.
    pub kinds: Vec<Range<usize>>,
    all_rows: usize,
    /// Each element's range in the whole recording, once it has been asked for.
    all_ranges: OnceCell<Vec<f64>>,
}

fn column(numbers: &Numbers, element: usize) -> impl DoubleEndedIterator<Item = f64> + '_ {
    numbers.values.iter().skip(element).step_by(numbers.width).copied()
}

/// The deviation of white noise with the same median second difference.
fn noise(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.filter(|it| it.is_finite()).collect();
    let mut bends: Vec<_> =
        values.windows(3).map(|it| (it[0] - 2.0 * it[1] + it[2]).abs()).collect();
    bends.sort_by(f64::total_cmp);
    bends.get(bends.len() / 2).map_or(0.0, |median| median / 1.652)
}

impl<'a> Watched<'a> {
    pub(super) fn new(
        read: impl Fn(Range<usize>) -> Result<Numbers> + 'a,
        kinds: Vec<Range<usize>>,
        all_rows: usize,
    ) -> Self {
        Self { read: Box::new(read), kinds, all_rows, all_ranges: OnceCell::new() }
    }

    /// Each element's range, and its noise in the first rows.
    fn survey(&self, rows: &Range<usize>) -> Result<(Vec<f64>, Vec<f64>)> {
        let (mut extremes, mut noises) = (Vec::new(), Vec::new());
        for start in rows.clone().step_by(NOISE_ROWS[1]) {
            let numbers = (self.read)(start..rows.end.min(start + NOISE_ROWS[1]))?;
            extremes.resize(numbers.width, (f64::INFINITY, f64::NEG_INFINITY));
            for (element, (low, high)) in extremes.iter_mut().enumerate() {
                column(&numbers, element)
                    .filter(|it| it.is_finite())
                    .for_each(|it| (*low, *high) = (low.min(it), high.max(it)));
                noises.extend((start == rows.start).then(|| noise(column(&numbers, element))));
            }
        }
        Ok((extremes.iter().map(|(low, high)| (high - low).max(0.0)).collect(), noises))
    }

    fn all_ranges(&self) -> Result<&[f64]> {
        if let Some(known) = self.all_ranges.get() {
            return Ok(known);
        }
        let (ranges, _) = self.survey(&(0..self.all_rows))?;
        Ok(self.all_ranges.get_or_init(|| ranges))
    }

    /// For each element, the least distance that is motion, and its noise.
    pub(super) fn measure(&self, rows: &Range<usize>, rate: f64) -> Result<Vec<(f64, f64)>> {
        let (ranges, noises) = self.survey(rows)?;
        // The range of an idle episode is its noise, so only the recording says what is too large for that.
        let is_coarse = rate < SMOOTH_RATE || rows.len() < SMOOTH_ROWS;
        let all_ranges = is_coarse.then(|| self.all_ranges()).transpose()?;
        let of_kind = |kind: &Range<usize>| {
            let widest = |ranges: &[f64]| ranges[kind.clone()].iter().copied().fold(0.0, f64::max);
            let loudest = all_ranges.map_or(f64::INFINITY, |all| OWN_SHARE * widest(all) / NOISES);
            let (least, ranges, noises) = (NEIGHBOURS_SHARE * widest(&ranges), &ranges, &noises);
            kind.clone()
                .map(move |at| ((OWN_SHARE * ranges[at]).max(least), noises[at].min(loudest)))
        };
        Ok(self.kinds.iter().flat_map(of_kind).collect())
    }

    /// The still rows at one end, but for the one next to the motion. `None` if all are still.
    fn rest(
        &self,
        rows: &Range<usize>,
        scales: &[(f64, f64)],
        from_end: bool,
        rate: f64,
    ) -> Result<Option<usize>> {
        let (reach, mut count) = ((LONGEST_ONSET_SECONDS * rate).ceil() as usize, 256);
        loop {
            count = count.min(rows.len());
            let numbers = (self.read)(if from_end {
                rows.end - count..rows.end
            } else {
                rows.start..rows.start + count
            })?;
            let onset = |(element, &(least, overall)): (usize, &(f64, f64))| {
                let mut values: Vec<_> = column(&numbers, element).collect();
                if from_end {
                    values.reverse();
                }
                let first = values.iter().copied().find(|it| it.is_finite())?;
                let noise = overall.min(3.0 * noise(values.iter().copied().take(NOISE_ROWS[0])));
                let is_beyond = |row: usize, limit: f64| (values[row] - first).abs() > limit;
                let moved = (0..count).find(|&row| is_beyond(row, least.max(NOISES * noise)))?;
                let begun = (moved.saturating_sub(reach)..moved)
                    .rev()
                    .take_while(|&row| is_beyond(row, NOISES / 2.0 * noise + 1e-6 * least));
                Some(begun.last().unwrap_or(moved))
            };
            match scales.iter().enumerate().filter_map(onset).min() {
                Some(row) if row + reach < count || count == rows.len() => {
                    return Ok(Some(row.saturating_sub(1)));
                }
                _ if count == rows.len() => return Ok(None),
                _ => count *= 4,
            }
        }
    }
}

/// The rows from the last still one before any motion to the first still one after all. `None` if nothing moves.
pub(super) fn moving(
    watched: &[Watched<'_>],
    rows: Range<usize>,
    rate: f64,
) -> Result<Option<Range<usize>>> {
    let mut rests = [None::<usize>; 2];
    for watched in watched {
        let scales = watched.measure(&rows, rate)?;
        for (side, rest) in rests.iter_mut().enumerate() {
            *rest = watched.rest(&rows, &scales, side == 1, rate)?.into_iter().chain(*rest).min();
        }
    }
    if rests == [None; 2] {
        return Ok(None);
    }
    let [before, after] =
        rests.map(|it| it.filter(|&rest| rest as f64 >= LEAST_REST_SECONDS * rate).unwrap_or(0));
    Ok(Some(if before + after < rows.len() { rows.start + before..rows.end - after } else { rows }))
}
