//! From two signals to the method that suits them.

use crate::edges::Train;
use crate::hint::{Hint, plainer};
use crate::numbers::{most, nanoseconds, seconds};
use crate::outcome::Outcome;
use crate::views::{self, Placed};
use crate::{Found, Method, Refusal, Search, Side, Signal, pooling, pulses, sound, waves};

/// Finds how A's clock maps onto B's, or says why the signals do not settle it.
pub fn find(a: &Signal, b: &Signal, search: Search) -> Result<Found, Refusal> {
    as_wholes(a, b, search).or_else(|why| match why {
        Refusal::NothingInCommon => pooling::channel_by_channel(a, b, search).ok_or(why),
        _ => Err(why),
    })
}

fn as_wholes(a: &Signal, b: &Signal, search: Search) -> Result<Found, Refusal> {
    let (a, b) = (place(a, Side::A)?, place(b, Side::B)?);
    let apart_ns = b.origin_ns.saturating_sub(a.origin_ns);
    let (method, outcome) = compare(a, b, &hint(search, apart_ns))?;
    Ok(outcome.found(method, |time| a.origin_ns.saturating_add(nanoseconds(time)), apart_ns))
}

pub(crate) fn place(signal: &Signal, side: Side) -> Result<Placed<'_>, Refusal> {
    let middle = |times: &[i64]| {
        let mut times = times.to_vec();
        let half = times.len() / 2;
        (!times.is_empty()).then(|| *times.select_nth_unstable(half).1)
    };
    let origin_ns = match signal {
        Signal::Events(times) => middle(times),
        Signal::Intervals(intervals) => {
            intervals.get(intervals.len() / 2).map(|interval| interval.0)
        }
        Signal::Light(series)
        | Signal::Values(series)
        | Signal::Gyroscope(series)
        | Signal::Orientation(series) => middle(&series.times),
        Signal::Sound(sound) => sound.first_ns(),
        Signal::Camera(motion) => middle(motion.times()),
    };
    Ok(Placed { signal, origin_ns: origin_ns.ok_or(Refusal::TooShort(side))?, side })
}

pub(crate) fn hint(search: Search, apart_ns: i64) -> Hint {
    let centre = seconds(search.start_ns.unwrap_or(0), apart_ns);
    let reach = search.within_ns.map_or(f64::INFINITY, |within| seconds(within, 0).abs());
    Hint {
        start: search.start_ns.map(|_| centre),
        range: (centre - reach, centre + reach),
        ..Hint::NONE
    }
}

pub(crate) fn is_pulsed(signal: &Signal) -> bool {
    match signal {
        Signal::Values(series) => series.is_two_level(),
        other => matches!(other, Signal::Events(_) | Signal::Intervals(_) | Signal::Light(_)),
    }
}

fn compare(a: Placed, b: Placed, hint: &Hint) -> Result<(Method, Outcome), Refusal> {
    if let (Signal::Sound(ours), Signal::Sound(theirs)) = (a.signal, b.signal) {
        let (ours, theirs) = (ours.timed(a.origin_ns, a.side)?, theirs.timed(b.origin_ns, b.side)?);
        return Ok((Method::Sound, sound::compare(&ours, &theirs, hint)?));
    }
    let by_pulses = || Ok((Method::Pulses, pulses::compare(&train(a)?, &train(b)?, hint)?));
    let by_tracks = || {
        let mut refusal = None;
        for views in views::rounds(a, b)? {
            match best(
                views::method(a, b),
                views.iter().map(|[a, b]| waves::compare(&[a], &[b], hint)),
            ) {
                Ok(outcome) => return Ok((views::method(a, b), outcome)),
                Err(why @ Refusal::WindowsDisagree { .. }) => return Err(why),
                Err(why) => refusal = Some(plainer(refusal, why)),
            }
        }
        Err(refusal.unwrap_or(Refusal::Unsuited))
    };
    // Edges that fit at several offsets are not given a second chance as a waveform.
    let or_else = |why: Refusal, other: &dyn Fn() -> Result<_, Refusal>| match why {
        Refusal::Periodic { .. } | Refusal::WindowsDisagree { .. } => Err(why),
        _ => other().map_err(|second| plainer(Some(why), second)),
    };
    match [a, b].map(|side| is_pulsed(side.signal)) {
        [false, false] => by_tracks(),
        [true, true]
            if [a, b]
                .iter()
                .all(|side| matches!(side.signal, Signal::Light(_) | Signal::Values(_))) =>
        {
            by_pulses().or_else(|why| or_else(why, &by_tracks))
        }
        [true, true] => by_pulses(),
        _ if [a, b].iter().any(|side| matches!(side.signal, Signal::Sound(_))) => {
            by_pulses().or_else(|why| or_else(why, &by_tracks))
        }
        _ => by_tracks().or_else(|why| or_else(why, &by_pulses)),
    }
}

fn train(Placed { signal, origin_ns, side }: Placed) -> Result<Train, Refusal> {
    match signal {
        Signal::Events(times) => {
            Ok(Train::of_times(times.iter().copied(), [].into_iter(), origin_ns))
        }
        Signal::Intervals(all) => Ok(Train::of_times(
            all.iter().map(|x| x.0),
            all.iter().filter(|x| x.1 > x.0).map(|x| x.1),
            origin_ns,
        )),
        Signal::Light(series) => Train::of_series(series, origin_ns, side),
        Signal::Values(series) if series.width == 1 => Train::of_series(series, origin_ns, side),
        Signal::Sound(sound) => {
            Ok(Train::of_loudness(&sound.timed(origin_ns, side)?.amplitude(0.0)?))
        }
        _ => Err(Refusal::Unsuited),
    }
}

/// The surest of the matches that several views of the same signals give, unless they differ.
pub(crate) fn best(
    method: Method,
    results: impl Iterator<Item = Result<Outcome, Refusal>>,
) -> Result<Outcome, Refusal> {
    let (mut outcomes, mut refusal) = (Vec::new(), None);
    for (rank, result) in results.enumerate() {
        match result {
            Err(why @ Refusal::WindowsDisagree { .. }) if rank == 0 => return Err(why),
            Ok(outcome)
                if rank == 0
                    && method != Method::Rotation
                    && outcome.evidence > 30.0
                    && outcome.score > 0.9 =>
            {
                return Ok(outcome);
            }
            // The first view is the likeliest, and another must be clearly better to displace it.
            Ok(outcome) if rank == 0 => {
                outcomes.push(Outcome { evidence: 1.2 * outcome.evidence, ..outcome })
            }
            // What repeats fits every view somewhere, so a hint cannot also choose the view.
            Ok(outcome)
                if outcome.guided
                    && (method == Method::Waveform
                        || !outcomes.is_empty()
                        || matches!(refusal, Some(Refusal::Periodic { .. }))) => {}
            Ok(outcome) => outcomes.push(outcome),
            Err(why) => refusal = Some(plainer(refusal, why)),
        }
    }
    // A view that fits clearly worse is a wrong reading of the signals, and its lag means nothing.
    let top = outcomes.iter().map(|outcome| outcome.evidence).fold(0.0, f64::max);
    outcomes.retain(|outcome| outcome.evidence > 0.8 * top);
    let fits: Vec<_> = outcomes.iter().map(|outcome| outcome.fit).collect();
    let best = most(outcomes, |outcome| -outcome.fit.sigma);
    let mut best = best.ok_or(refusal.unwrap_or(Refusal::Unsuited))?;

    let fit = best.fit;
    for other in &fits {
        let (spread, noise) =
            ((other.line.lag(fit.line.at) - fit.line.offset).abs(), other.sigma.hypot(fit.sigma));
        if spread > (6.0 * noise).max(0.05) {
            return Err(Refusal::WindowsDisagree { spread_ns: nanoseconds(spread) });
        }
        best.fit = best.fit.widened(0.5 * (spread * spread - 4.0 * noise * noise).max(0.0).sqrt());
    }
    Ok(best)
}
