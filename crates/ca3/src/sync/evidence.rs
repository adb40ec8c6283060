//! What a search gives, as a plan stores it, or as the user is told.

use ca3_sync::{Found, Refusal, Side};
use ca3_timesync::{Correction, Link, Trace};

use super::subject::Subject;

const MOST_PAIRS: usize = 10_000;
const TRACE_LEVELS: usize = 600;
/// How far the rate of a clock may be off where the data do not show it, and how it wanders where they do.
const UNKNOWN_RATE_PPB: i64 = 50_000;
const WANDER_PPB: i64 = 1_000;

/// A line that says nothing of the drift, from evidence that is spread over `overlap_ns`.
pub(super) fn level_line(offset_ns: i64, sigma_ns: i64, overlap_ns: [i64; 2]) -> Correction {
    let mut line = Correction::default();
    (line.offset_ns, line.sigma_ns, line.overlap_ns) = (offset_ns, sigma_ns.max(0), overlap_ns);
    line.at_ns = overlap_ns[0].midpoint(overlap_ns[1]);
    // A drift of a few times this would have shown in the evidence.
    let unseen =
        12_f64.sqrt() * 1e9 * sigma_ns as f64 / overlap_ns[1].abs_diff(overlap_ns[0]).max(1) as f64;
    line.gain_sigma_ppb = (unseen as i64).clamp(0, UNKNOWN_RATE_PPB);
    line.wander_ppb = UNKNOWN_RATE_PPB;
    line
}

/// Completes a link that has its names.
pub(super) fn link(mut link: Link, found: &Found) -> Link {
    let (first, last) = found.overlap_ns;
    link.line =
        level_line(found.offset_ns, found.uncertainty_ns, [first.min(last), first.max(last)]);
    link.line.at_ns = found.at_ns;
    let ppb = |ppm: f64| (ppm * 1e3).round() as i64;
    if let Some(drift) = found.drift_ppm {
        (link.has_drift, link.line.gain_ppb, link.line.wander_ppb) = (true, ppb(drift), WANDER_PPB);
    }
    if let Some(error) = found.drift_uncertainty_ppm {
        link.line.gain_sigma_ppb =
            ppb(error).clamp(0, if link.has_drift { i64::MAX } else { UNKNOWN_RATE_PPB });
    }
    link.method = found.method.name().to_owned();
    link.score_ppm = (found.score.clamp(0.0, 1.0) * 1e6) as u32;
    link.pair_count = found.pairs.len() as u64;
    let kept = found.pairs.iter().step_by(found.pairs.len().div_ceil(MOST_PAIRS).max(1));
    link.pairs = kept.map(|pair| [pair.a_ns, pair.b_ns, pair.residual_ns]).collect();
    let sides = [&found.overlay.a, &found.overlay.b];
    let values = || sides.into_iter().flatten().map(|point| point.1);
    let range = [values().fold(f32::MAX, f32::min), values().fold(f32::MIN, f32::max)];
    link.overlay = trace(sides[0], range).zip(trace(sides[1], range)).map(<[_; 2]>::from);
    link
}

/// Points at even times. Where several fall on one, the furthest from the last is kept, so that no pulse is lost.
fn trace(points: &[(i64, f32)], [low, high]: [f32; 2]) -> Option<Trace> {
    let points: Vec<_> = points.iter().filter(|point| point.1.is_finite()).collect();
    let (first, last) = (points.first()?.0, points.last()?.0);
    let mut trace = Trace::default();
    trace.start_ns = first;
    trace.step_ns =
        Some(last.checked_sub(first)? / (TRACE_LEVELS as i64 - 1)).filter(|&step| step > 0)?;
    let mut before = points[0].1;
    for level in 0..TRACE_LEVELS as i64 {
        let time = first + level * trace.step_ns;
        let after = |time: i64| points.partition_point(|point| point.0 <= time);
        let next = after(time).clamp(1, points.len() - 1);
        let (from, to) = (points[next - 1], points[next]);
        let share = (time - from.0) as f32 / (to.0 - from.0).max(1) as f32;
        let between = from.1 + (to.1 - from.1) * share.clamp(0.0, 1.0);
        let near = points
            .get(after(time - trace.step_ns / 2)..after(time.saturating_add(trace.step_ns / 2)));
        let near =
            near.filter(|near| near.len() > 1).unwrap_or_default().iter().map(|point| point.1);
        before = near
            .max_by(|a, b| (a - before).abs().total_cmp(&(b - before).abs()))
            .unwrap_or(between);
        trace.levels += &format!("{:02x}", (255.0 * (before - low) / (high - low)).round() as u8);
    }
    Some(trace)
}

/// Why a link was not found.
pub(super) fn reason(subjects: &[Subject; 2], refusal: Refusal) -> String {
    let name = |side: Side| &subjects[usize::from(side == Side::B)].text;
    match refusal {
        Refusal::Constant(side) => {
            format!("{} is constant: nothing moves or changes in it", name(side))
        }
        Refusal::TooShort(side) => format!("{} has too few samples or pulses", name(side)),
        Refusal::Unsuited => format!("no method compares {} with {}", name(Side::A), name(Side::B)),
        _ => refusal.to_string(),
    }
}

/// The same with the flag that asked for it, and what to do.
pub(super) fn refused(sync: &str, subjects: &[Subject; 2], refusal: Refusal) -> String {
    let remedy = match refusal {
        Refusal::Periodic { .. } => {
            "Say roughly which is right with --offset STREAM=TIME, for the stream that moves"
        }
        Refusal::NothingInCommon | Refusal::NoOverlap => {
            "Check that they overlap in time and saw the same thing. A rough --offset helps, and so does --pool \
             for short takes of one rig"
        }
        Refusal::WindowsDisagree { .. } => {
            "A clock may have been set, or samples lost without a trace in their times"
        }
        Refusal::Unsuited => "Pair pulses with pulses, sound with sound, or motion with motion",
        _ => "Choose another signal",
    };
    format!("--sync {sync}: {}. {remedy}", reason(subjects, refusal))
}
