//! One offset from all the takes of a rig.

use crate::hint::{Hint, plainer};
use crate::matching::{best, find, hint, is_pulsed, place};
use crate::numbers::{mean, median, most, nanoseconds, seconds};
use crate::track::Track;
use crate::views::{self, Placed, View};
use crate::{Found, Method, Refusal, Search, Series, Side, Signal, waves};

/// In seconds. Ordinary crystals part by some milliseconds in this time.
const LONGEST_WITHOUT_DRIFT: f64 = 120.0;

/// Finds the one offset that all takes share, with no drift. Each time is on its take's own clock.
///
/// Motion and waveforms are searched together, so takes that are too short or too noisy alone can
/// settle it. Pulses and sound are matched take by take, and averaged.
pub fn find_pooled(takes: &[(&Signal, &Signal)], search: Search) -> Result<Found, Refusal> {
    let apart = |signal: &Signal| is_pulsed(signal) || matches!(signal, Signal::Sound(_));
    match takes.iter().any(|(a, b)| apart(a) && apart(b)) {
        true => averaged(takes, search),
        false => together(takes, search),
    }
}

fn averaged(takes: &[(&Signal, &Signal)], search: Search) -> Result<Found, Refusal> {
    let (mut all, mut refusal) = (Vec::new(), None);
    for (a, b) in takes {
        match find(a, b, search) {
            Ok(found) => all.push(found),
            Err(why) => refusal = Some(plainer(refusal, why)),
        }
    }
    let surest = most(&all, |found| -(found.uncertainty_ns as f64));
    let mut pooled = surest.ok_or(refusal.unwrap_or(Refusal::TooShort(Side::A)))?.clone();
    let lag = |found: &Found| found.offset_ns.saturating_sub(pooled.offset_ns) as f64;
    let variance = |found: &Found| (found.uncertainty_ns as f64).powi(2);
    if let Some(far) =
        all.iter().find(|found| lag(found).abs() > (8.0 * variance(found).sqrt()).max(10e6))
    {
        return Err(Refusal::WindowsDisagree { spread_ns: lag(far).abs() as i64 });
    }
    let weight: f64 = all.iter().map(|found| 1.0 / variance(found)).sum();
    let shift = all.iter().map(|found| lag(found) / variance(found)).sum::<f64>() / weight;
    let between =
        mean(all.iter().map(|found| (lag(found) - shift).powi(2) - variance(found))).max(0.0);
    pooled.offset_ns = pooled.offset_ns.saturating_add(shift as i64);
    pooled.uncertainty_ns = (1.0 / weight + between).sqrt().ceil() as i64;
    (pooled.drift_ppm, pooled.drift_uncertainty_ppm) = (None, None);
    pooled.pairs = all.into_iter().flat_map(|found| found.pairs).collect();
    for pair in &mut pooled.pairs {
        pair.residual_ns = pair.b_ns.saturating_sub(pair.a_ns).saturating_sub(pooled.offset_ns);
    }
    Ok(pooled)
}

/// Matches each channel with the other side's in the same place, as a joint with its command. A short
/// take says more that way than blends of its channels do, which could fit anything.
pub(crate) fn channel_by_channel(a: &Signal, b: &Signal, search: Search) -> Option<Found> {
    let (Signal::Values(a), Signal::Values(b)) = (a, b) else { return None };
    let is_short = |series: &Series| {
        let ends = series.times.iter().min().zip(series.times.iter().max());
        ends.is_some_and(|(&first, &last)| seconds(last, first) < LONGEST_WITHOUT_DRIFT)
    };
    if a.width != b.width || a.width < 2 || !(is_short(a) && is_short(b)) {
        return None;
    }
    let channel = |series: &Series, k: usize| {
        let values = series.values.iter().skip(k).step_by(series.width).copied().collect();
        Signal::Values(Series::scalar(series.times.clone(), values))
    };
    let channels: Vec<_> = (0..a.width).map(|k| (channel(a, k), channel(b, k))).collect();
    let takes: Vec<_> = channels.iter().map(|(a, b)| (a, b)).collect();
    let mut found = together(&takes, search).ok()?;
    found.method = Method::Motion;
    found.pairs.sort_by_key(|pair| pair.a_ns);
    Some(found)
}

/// Lays the takes end to end, so far apart that none can be matched with another.
fn together(takes: &[(&Signal, &Signal)], search: Search) -> Result<Found, Refusal> {
    let placed = |(a, b): &(&Signal, &Signal)| {
        Some(place(a, Side::A).ok()?.origin_ns).zip(place(b, Side::B).ok().map(|b| b.origin_ns))
    };
    let apart_ns =
        median(takes.iter().filter_map(placed).map(|(a, b)| b.saturating_sub(a) as f64)) as i64;
    let (mut laid, mut origins, mut refusal) = (Vec::<Vec<Vec<View>>>::new(), Vec::new(), None);
    let (mut end, mut longest, mut method) = (0.0, 0.0, None);
    for &(a, b) in takes {
        let views = place(a, Side::A).and_then(|a| {
            let b = Placed {
                signal: b,
                origin_ns: a.origin_ns.saturating_add(apart_ns),
                side: Side::B,
            };
            Ok((a.origin_ns, views::method(a, b), views::rounds(a, b)?))
        });
        match views {
            Ok((origin_ns, kind, rounds)) => {
                let reach = rounds[0][0]
                    .iter()
                    .map(|track| track.span().1.max(-track.span().0))
                    .fold(0.0, f64::max);
                longest = reach.max(longest);
                method = Some(kind);
                origins.push((reach, origin_ns));
                laid.push(rounds);
            }
            Err(why) => refusal = Some(plainer(refusal, why)),
        }
    }
    let method = method.ok_or(refusal.unwrap_or(Refusal::TooShort(Side::A)))?;
    let mut centres = Vec::new();
    for (k, (rounds, (reach, _))) in laid.iter_mut().zip(&origins).enumerate() {
        // Uneven spaces keep repeats of one task from lining up at a whole take's distance.
        let centre = end + reach + longest * (1.0 + (0.618 * k as f64).fract());
        rounds.iter_mut().flatten().flatten().for_each(|track| track.delay(centre));
        centres.push(centre);
        end = centre + reach;
    }
    let asked = hint(search, apart_ns);
    let hint = Hint { may_drift: false, horizon: 2.0 * longest, ..asked };
    let mut refusal = None;
    for round in 0..laid[0].len() {
        let view = |k: usize| {
            let widths = |view: &View| view.each_ref().map(|track| track.channels.len());
            let views = laid.iter().filter_map(|rounds| rounds.get(round)?.get(k));
            let views: Vec<&View> =
                views.filter(|view| widths(view) == widths(&laid[0][round][k])).collect();
            let [a, b] =
                [0, 1].map(|side| views.iter().map(|view| &view[side]).collect::<Vec<&Track>>());
            waves::compare(&a, &b, &hint).and_then(|outcome| {
                match outcome.fit.line.offset.abs() < longest {
                    true => Ok(outcome),
                    false => Err(Refusal::NothingInCommon),
                }
            })
        };
        match best(method, (0..laid[0][round].len()).map(view)) {
            Ok(mut outcome) => {
                let take = |time: f64| {
                    most(0..centres.len(), |&k| origins[k].0 - (time - centres[k]).abs())
                        .unwrap_or(0)
                };
                let [a, b] = &laid[take(outcome.fit.line.at)][0][0];
                outcome.overlap = outcome.fit.line.overlap(a.span(), b.span());
                outcome.fit.line.at = crate::line::middle(outcome.overlap);
                // A window may straddle two takes, and its middle then lies in neither.
                for (a, b) in &mut outcome.pairs {
                    let (from, to) = laid[take(*a)][0][0][0].span();
                    (*a, *b) = (a.clamp(from, to), *b + a.clamp(from, to) - *a);
                }
                let a_ns = |time: f64| {
                    origins[take(time)].1.saturating_add(nanoseconds(time - centres[take(time)]))
                };
                return Ok(outcome.found(method, a_ns, apart_ns));
            }
            Err(why @ Refusal::WindowsDisagree { .. }) => return Err(why),
            Err(why) => refusal = Some(plainer(refusal, why)),
        }
    }
    Err(refusal.unwrap_or(Refusal::NothingInCommon))
}
