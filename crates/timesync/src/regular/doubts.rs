//! Says where even times have a hole, or do not suit the stamps.

use super::breaks::floors;
use super::{Stamps, Stretch, quantile};
use crate::Doubt;
use crate::alignment::Aligned;
use crate::arith::{SECOND, difference, seconds};

/// The floor is judged by the median of so many blocks, which a stall does not move.
const BLOCKS: usize = 8;
/// No crystal is this far from its stated rate.
const RATE_ERROR: f64 = 0.005;

pub(crate) fn doubts(aligned: &Aligned) -> impl Iterator<Item = Doubt> {
    let breaks = breaks(aligned).map(|message| Doubt::new("regular-breaks", message));
    let misfit = straying(aligned).or_else(|| other_rate(aligned));
    let misfit = misfit.map(|message| Doubt::new("regular-misfit", message));
    breaks.into_iter().chain(misfit).map(|doubt| doubt.about(aligned.track.name()))
}

fn period(stretch: &Stretch) -> f64 {
    let steps = (stretch.last_item - stretch.first_item).max(1);
    difference(stretch.last_ns, stretch.first_ns) as f64 / steps as f64
}

fn longest(stretches: &[Stretch]) -> Option<&Stretch> {
    stretches.iter().max_by_key(|it| it.last_item - it.first_item)
}

fn breaks(aligned: &Aligned) -> Option<String> {
    let stretches = &aligned.plan.regular[..];
    let [first, second, ..] = stretches else { return None };
    let period = period(longest(stretches)?);
    let hole = difference(second.first_ns, first.last_ns) - period as i128;
    let what = match hole > 0 {
        true => {
            format!("{} or about {:.0} samples are missing", seconds(hole), hole as f64 / period)
        }
        false => format!("its times go back by {}", seconds(-hole)),
    };
    Some(format!(
        "{:?} is not unbroken, so --regular evened it out in {} stretches, and it has no single rate. At \
         the first break, before sample {}, {what}",
        aligned.track.name(),
        stretches.len(),
        second.first_item,
    ))
}

/// How far and where the promptest stamps leave their line, if by more than a period and their scatter.
pub(super) fn farthest(stamps: &Stamps, stretches: &[Stretch]) -> Option<(f64, usize)> {
    let period_ns = period(longest(stretches)?);
    let worst_of = |stretch: &Stretch| {
        let piece = stretch.first_item as usize..stretch.last_item as usize + 1;
        let mut floors = floors(stamps, &piece, stamps.block, period(stretch));
        let mut changes: Vec<_> = floors.windows(2).map(|it| (it[1] - it[0]).abs()).collect();
        // A lost burst would put them half a wait off the line.
        let scatter = f64::max(3.0 * quantile(&mut changes, 0.5)?, stamps.wait / 4.0);
        // A line through a few long bursts tilts a little.
        let tilt = stamps.wait.powi(2) / (period_ns * piece.len() as f64);
        let level = quantile(&mut floors.clone(), 0.5)?;
        let groups = floors.chunks_exact_mut(BLOCKS).enumerate();
        let distances = groups.filter_map(|(at, group)| {
            let is_stalled = quantile(group, 1.0)? - quantile(group, 0.0)? > stamps.stall();
            let distance = (quantile(group, 0.5)? - level).abs();
            (!is_stalled).then_some((distance, piece.start + at * BLOCKS * stamps.block))
        });
        distances
            .filter(|it| it.0 > period_ns.max(scatter) + tilt)
            .max_by(|a, b| a.0.total_cmp(&b.0))
    };
    stretches.iter().filter_map(worst_of).max_by(|a, b| a.0.total_cmp(&b.0))
}

fn straying(aligned: &Aligned) -> Option<String> {
    let period_ns = period(longest(&aligned.plan.regular)?);
    let (distance, item) = farthest(&Stamps::of(&aligned.track)?, &aligned.plan.regular)?;
    Some(format!(
        "the stamps of {:?} do not keep one rate: near sample {item} they lie {:.1} ms, or {:.1} \
         samples, from the even times of --regular. Its rate or its delay changes, or it lost a few \
         samples at a time; without the flag it keeps its stamps",
        aligned.track.name(),
        distance / 1e6,
        distance / period_ns,
    ))
}

fn other_rate(aligned: &Aligned) -> Option<String> {
    let stated = aligned.track.source.stream.rate?.to_f64();
    let found = SECOND as f64 / period(longest(&aligned.plan.regular)?);
    ((found / stated - 1.0).abs() > RATE_ERROR).then(|| {
        format!(
            "{:?} states {stated} Hz, and --regular spaced its samples at {found:.3} Hz. If the stated \
             rate is right, samples were lost too often to tell where, and the losses are spread over \
             the rest; without the flag it keeps its stamps",
            aligned.track.name(),
        )
    })
}
