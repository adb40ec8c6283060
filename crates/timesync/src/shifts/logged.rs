//! Finds the steps of a publisher's clock by the log times, which went on evenly.

use super::line::{Line, Pace, quartile};
use crate::arith::MILLISECOND;
use crate::arrival::implausibility;

/// A smaller change of delay is the transport's, unless the stamps fall.
const LEAST_STEP_NS: i128 = 20 * MILLISECOND as i128;

/// Shifts each stretch between steps onto the first of those whose delay is the most plausible.
pub(super) fn undo_steps(line: &mut Line<'_>) {
    let source = &line.track.source;
    if !source.has_delays() {
        return;
    }
    let delay = |item| i128::from(source.delay(source.sample_of(item)).unwrap_or(0));
    // The first item of each stretch, and its delay.
    let mut stretches = Vec::new();
    let may_fall = line.track.is_reordered();
    for item in line.inner() {
        let jump = delay(item) - delay(item - 1);
        if jump.abs() < LEAST_STEP_NS && !(may_fall && line.step(item) < 0) {
            continue;
        }
        let sides = line.sides(item);
        let [before, after] = sides.clone().map(|side| quartile(side.map(delay), 2));
        let apart = sides
            .into_iter()
            .zip([before, after])
            .flat_map(|(side, level)| side.map(move |item| (delay(item) - level).abs()));
        let (change, spread) = (after - before, quartile(apart, 3));
        if change.abs() <= 8 * spread || 2 * (jump - change).abs() > change.abs() {
            continue;
        }
        let (step, Pace { period, noise }) = (line.step(item), line.pace(item));
        let in_the_stamps =
            step + jump >= 0 && 2 * (period - step - change).abs() <= change.abs() + 8 * noise;
        let is_step = match change > 0 {
            true => step < 0 || change > 8 * noise,
            // Otherwise a queue may just have dropped what waited in it.
            false => {
                implausibility(before) + implausibility(after) > 0
                    || 4 * (line.shift_at(item) + change).abs() < -change
            }
        };
        // Stamps that are rounded stand still and leap all the time.
        if in_the_stamps && is_step && period > 0 {
            let by_pace = period - step;
            let is_exact = noise < spread && (by_pace - change).abs() <= 4 * spread;
            line.shift(item, if is_exact { by_pace } else { change });
            stretches.extend(stretches.is_empty().then_some((0, before)));
            stretches.push((item, after));
        }
    }
    if let Some(&(item, _)) = stretches.iter().min_by_key(|&&(_, delay)| implausibility(delay)) {
        line.shift(0, -line.shift_at(item));
    }
}
