//! The ways in which two kinds of signal can be compared as tracks.

use crate::camera::{BACKGROUND, CHANGE, FLOW, MOVERS, TURNING};
use crate::track::Track;
use crate::{Method, Refusal, Series, Side, Signal, rotation};

/// One track of A and one of B.
pub(crate) type View = [Track; 2];

/// A signal, and the time on its clock from which seconds are counted.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub signal: &'a Signal,
    pub origin_ns: i64,
    pub side: Side,
}

impl Placed<'_> {
    fn turns(&self) -> bool {
        matches!(self.signal, Signal::Gyroscope(_) | Signal::Orientation(_) | Signal::Camera(_))
    }

    fn is_scalar(&self) -> bool {
        match self.signal {
            Signal::Values(series) | Signal::Light(series) => series.width == 1,
            other => matches!(other, Signal::Sound(_) | Signal::Intervals(_)),
        }
    }

    /// The signal as it stands. The first is the likeliest reading of it.
    fn tracks(&self, other_period: f64) -> Result<Vec<Track>, Refusal> {
        let Self { signal, origin_ns, side } = *self;
        Ok(match signal {
            Signal::Gyroscope(series) if series.width != 3 => return Err(Refusal::Malformed(side)),
            Signal::Values(series) | Signal::Light(series) | Signal::Gyroscope(series) => {
                vec![Track::of(series, origin_ns, side)?]
            }
            Signal::Orientation(series) => rotation::rates(series, origin_ns, side)?,
            Signal::Camera(motion) => vec![
                motion.track(TURNING, origin_ns, side)?,
                motion.track(BACKGROUND, origin_ns, side)?,
            ],
            Signal::Intervals(intervals) => {
                vec![switched(intervals, origin_ns, side, other_period)?]
            }
            Signal::Sound(sound) => {
                let sound = sound.timed(origin_ns, side)?;
                vec![sound.amplitude(0.5 * other_period)?, sound.waveform(0.5 * other_period)?]
            }
            Signal::Events(_) => return Err(Refusal::Unsuited),
        })
    }
}

pub(crate) fn method(a: Placed, b: Placed) -> Method {
    match (a.turns() && b.turns(), a.is_scalar() && b.is_scalar()) {
        (true, _) => Method::Rotation,
        (_, true) => Method::Waveform,
        _ => Method::Motion,
    }
}

/// The views in rounds. Those of a round compete, and a round is tried only if the last one fails.
pub(crate) fn rounds(a: Placed, b: Placed) -> Result<Vec<Vec<View>>, Refusal> {
    // Sound and intervals have no period of their own, and take the other side's.
    if matches!(a.signal, Signal::Sound(_) | Signal::Intervals(_))
        && !matches!(b.signal, Signal::Sound(_) | Signal::Intervals(_))
        || matches!(b.signal, Signal::Camera(_))
            && !matches!(a.signal, Signal::Camera(_) | Signal::Sound(_) | Signal::Intervals(_))
    {
        let swapped = |views: Vec<View>| views.into_iter().map(|[b, a]| [a, b]).collect();
        return Ok(rounds(b, a)?.into_iter().map(swapped).collect());
    }
    let ours = a.tracks(0.0)?;
    let theirs = b.tracks(ours[0].period)?;
    let plain: Vec<View> =
        ours.iter().flat_map(|a| theirs.iter().map(|b| [a.clone(), b.clone()])).collect();
    let (first, second) = (&ours[0], &theirs[0]);
    // A velocity may stand against a position.
    let rates = |side: usize| {
        let mut view = [first.clone(), second.clone()];
        (!std::mem::replace(&mut view[side].rate, true)).then_some(view)
    };
    let Signal::Camera(motion) = a.signal else {
        let rates: Vec<View> =
            [0, 1].into_iter().filter(|&side| ![a, b][side].turns()).filter_map(rates).collect();
        return Ok(vec![[plain, rates].concat()]);
    };
    let flow = motion.track(FLOW, a.origin_ns, a.side)?;
    let with_flow = |track: Track| [flow.clone(), track];
    if b.turns() {
        return Ok(vec![plain, theirs.iter().cloned().map(with_flow).collect()]);
    }
    let period = first.period.max(second.period);
    let efforts = [motion.track(CHANGE, a.origin_ns, a.side)?, second.speeds(period)];
    let totals = efforts.each_ref().map(Track::together);
    let as_given = vec![with_flow(second.clone()), [totals[0].clone(), second.clone()]];
    let movers = [motion.track(MOVERS, a.origin_ns, a.side)?, second.clone().rate()];
    Ok(vec![vec![with_flow(second.clone().rate()), movers, efforts, totals], as_given])
}

/// Intervals as a signal that is one within them and zero between.
fn switched(
    intervals: &[(i64, i64)],
    origin_ns: i64,
    side: Side,
    period: f64,
) -> Result<Track, Refusal> {
    let corners =
        intervals.iter().flat_map(|&(on, off)| [(on, 0.0), (on, 1.0), (off, 1.0), (off, 0.0)]);
    let (times, values) = corners.unzip();
    let track = Track::of(&Series::scalar(times, values), origin_ns, side)?;
    let period = if period > 0.0 { period } else { track.period / 16.0 };
    Ok(Track { period, gaps: Vec::new(), ..track })
}
