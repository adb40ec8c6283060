//! The lines at which two bands are worth a closer look.

use super::aligned::FEWEST_CELLS;
use super::band::Band;
use crate::fourier::Slide;
use crate::hint::Hint;
use crate::line::{Line, MOST_DRIFT, Span};
use crate::numbers::{keep_top, summits, vertex};

/// The best `count` lines for the part of A in `span`, and those that the hint points to.
pub(crate) fn peaks(a: &Band, b: &Band, span: Span, hint: &Hint, count: usize) -> Vec<Line> {
    let cells = a.cells(span);
    let n = cells.len();
    if n < FEWEST_CELLS || a.channels.is_empty() || b.channels.is_empty() {
        return Vec::new();
    }
    let mask =
        |present: &[bool]| present.iter().map(|&present| f64::from(present)).collect::<Vec<_>>();
    let b_mask = Slide::new(&mask(&b.present), n);
    let a_mask = b_mask.prepare(&mask(&a.present[cells.clone()]));
    let shared = b_mask.along(&a_mask);
    let a_power = b_mask.along(&b_mask.prepare(&a.power()[cells.clone()]));
    let b_power = Slide::new(&b.power(), n).along(&a_mask);

    // Each drift moves A's ends one cell further than the last.
    let centre = 0.5 * (n - 1) as f64;
    let turns = if hint.may_drift { (MOST_DRIFT * centre).round() as i32 } else { 0 };
    let slides: Vec<Slide> = b.channels.iter().map(|channel| Slide::new(channel, n)).collect();
    let (mut squares, mut drifts) = (vec![0.0; shared.len()], vec![0.0; shared.len()]);
    for drift in (-turns..=turns).map(|turn| f64::from(turn) / centre) {
        let mut sums = vec![0.0; shared.len()];
        for channel in &a.channels {
            let short = b_mask.prepare(&stretched(&channel[cells.clone()], drift));
            for slide in &slides {
                sums.iter_mut().zip(slide.along(&short)).for_each(|(sum, x)| *sum += x * x);
            }
        }
        for (k, sum) in sums.into_iter().enumerate() {
            if sum > squares[k] {
                (squares[k], drifts[k]) = (sum, drift);
            }
        }
    }

    let widest = a.channels.len().max(b.channels.len()) as f64;
    let fit = |k: usize| {
        let quiet = 0.01 * shared[k];
        let fit = widest * squares[k] / ((a_power[k] + quiet) * (b_power[k] + quiet));
        if shared[k] > FEWEST_CELLS as f64 { fit } else { 0.0 }
    };
    let fits: Vec<f64> = (0..shared.len()).map(fit).collect();
    let score = |&k: &usize| shared[k] * fits[k] * (1.0 + 2.0 * fits[k].min(1.0).powi(2));
    let offset = |k: usize| b.time(k) - a.time(cells.end - 1);
    let all: Vec<usize> = summits(&fits).filter(|&k| offset(k).abs() < hint.horizon).collect();
    let mut chosen = all.clone();
    keep_top(&mut chosen, count, score);
    if let (Some(start), Some(&best)) = (hint.centre(), chosen.first()) {
        let mut allowed: Vec<usize> = all.into_iter().filter(|&k| hint.allows(offset(k))).collect();
        let mut near: Vec<usize> =
            allowed.iter().copied().filter(|&k| fits[k] > 0.6 * fits[best]).collect();
        keep_top(&mut near, 5, |&k| -(offset(k) - start).abs());
        keep_top(&mut allowed, 2, score);
        near.extend(allowed);
        near.into_iter().for_each(|k| chosen.extend((!chosen.contains(&k)).then_some(k)));
    }
    let at = a.time(cells.start) + centre * a.step;
    let line = |k: usize| Line {
        at,
        offset: offset(k) + a.step * vertex(fits[k - 1], fits[k], fits[k + 1]),
        drift: drifts[k],
    };
    chosen.into_iter().map(line).collect()
}

/// The values as a clock that runs faster by `drift` would have sampled them.
fn stretched(values: &[f64], drift: f64) -> Vec<f64> {
    let last = values.len() - 1;
    let centre = 0.5 * last as f64;
    let value = |i: usize| {
        let place = (centre + (i as f64 - centre) / (1.0 + drift)).clamp(0.0, last as f64);
        let before = (place as usize).min(last - 1);
        values[before] + (place - before as f64) * (values[before + 1] - values[before])
    };
    (0..=last).map(value).collect()
}
