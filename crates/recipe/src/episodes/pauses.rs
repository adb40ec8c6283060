//! The rows in which nothing moves, wherever they lie.

use std::ops::Range;

use super::idle::{self, NOISES, Watched};
use crate::{Feature, Numbers, Result, Shown};

/// Between motions, a shorter rest may be a slow motion.
const LEAST_PAUSE_SECONDS: f64 = 0.75;

impl Shown<'_> {
    /// A feature's values in some of [all the rows](Self::all_rows), kept or not.
    pub fn numbers(&self, feature: &Feature, rows: Range<usize>) -> Result<Numbers> {
        feature.read(self.prepared(), self.all_rows(), rows)
    }

    /// For each of those rows, whether the features rest: at an end that `trim-idle` would cut, or in a pause.
    pub fn idle_rows(&self, features: &[&Feature], rows: Range<usize>) -> Result<Vec<bool>> {
        let watched = features.iter().map(|&feature| {
            let kinds = feature.slices.iter().map(|slice| slice.elements.clone()).collect();
            Watched::new(
                move |rows| self.numbers(feature, rows),
                kinds,
                self.all_rows().row_times().len(),
            )
        });
        let (watched, rate) = (Vec::from_iter(watched), self.all_rows().rate().to_f64());
        let moving =
            if rows.is_empty() { None } else { idle::moving(&watched, rows.clone(), rate)? };
        let Some(moving) = moving else { return Ok(vec![true; rows.len()]) };
        let mut is_idle = vec![true; moving.len()];
        for watched in &watched {
            let least_rows = (LEAST_PAUSE_SECONDS * rate).max(2.0) as usize;
            let paused = pauses(
                watched,
                watched.measure(&rows, rate)?,
                &moving,
                (least_rows, self.all_rows().batch_rows()),
            )?;
            is_idle.iter_mut().zip(paused).for_each(|(is_idle, paused)| *is_idle &= paused);
        }
        Ok(rows.map(|row| !moving.contains(&row) || is_idle[row - moving.start]).collect())
    }
}

/// For each row that is `moving`, whether it is one of at least so many that stay near the first of them.
fn pauses(
    watched: &Watched<'_>,
    scales: Vec<(f64, f64)>,
    moving: &Range<usize>,
    (least_rows, batch_rows): (usize, usize),
) -> Result<Vec<bool>> {
    let limits = scales.into_iter().map(|(least, noise)| least.max(NOISES * noise));
    let limits = Vec::from_iter(limits);
    let (mut paused, mut first, mut since) = (Vec::new(), vec![f64::NAN; limits.len()], 0);
    for start in moving.clone().step_by(batch_rows) {
        let numbers = (watched.read)(start..moving.end.min(start + batch_rows))?;
        for row in numbers.values.chunks(numbers.width) {
            if row
                .iter()
                .zip(&first)
                .zip(&limits)
                .any(|((now, first), limit)| (now - first).abs() > *limit)
            {
                since = paused.len();
                first.fill(f64::NAN);
            }
            first
                .iter_mut()
                .zip(row)
                .filter(|it| it.0.is_nan())
                .for_each(|(first, now)| *first = *now);
            let still = paused.len() + 1 - since;
            paused.push(still >= least_rows);
            if still == least_rows {
                paused[since..].fill(true);
            }
        }
    }
    Ok(paused)
}
