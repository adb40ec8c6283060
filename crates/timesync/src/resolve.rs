//! Makes every decision that the options leave open.

use ca3_core::{Kind, Recording, Type};

use crate::arith::{SECOND, difference, pause_limit, scale};
use crate::options::is_matched;
use crate::placing::Placing;
use crate::plan::{MAX_WINDOW_ELEMENTS, RowPlan, Spacing, StreamPlan, window_elements};
use crate::rate::{default_rate, nominal_rate};
use crate::rows::Rows;
use crate::span::Spans;
use crate::track::{Track, timeline_tracks};
use crate::{Alignment, Error, Fps, Options, Plan, Policy, Result, Span, TimeDelta};

/// A faster stream would make more rows than anyone wants without asking.
const FASTEST_REFERENCE_HZ: u64 = 250;
/// A sporadic signal is taken for a log of changes when its mean step is longer than this.
const SPARSE_STEP_NS: i64 = SECOND / 5;
/// Every row holds a blank of a signal without samples, and no data vouches for the size of one.
const BLANK_BYTES: usize = 1 << 20;

impl Alignment {
    /// Aligns a recording. `default_span` applies where the options name none.
    pub fn resolve(
        recording: &dyn Recording,
        options: &Options,
        default_span: Span,
    ) -> Result<Self> {
        let catalog = recording.catalog();
        options.check(catalog)?;
        refuse_huge_blanks(recording)?;
        let Placing { clock, clocks, tracks, mut plans } = Placing::new(recording, options)?;

        let timeline = timeline_tracks(&tracks)?;
        let reference = choose_reference(&timeline, options)?;
        let (rate, spacing, period_ns) = choose_spacing(&timeline, reference, options);
        for (track, plan) in tracks.iter().zip(&mut plans) {
            let is_reference = reference.is_some_and(|reference| reference.name() == track.name());
            choose_matching(track, plan, options, period_ns, is_reference);
        }
        let is_held = |track: &Track| {
            catalog
                .stream_index(track.name())
                .is_some_and(|n| plans[n].policy == Some(Policy::Hold))
        };
        let continuous: Vec<_> = timeline.iter().copied().filter(|track| !is_held(track)).collect();
        let mut row_plan = RowPlan {
            reference: reference.map(|track| track.name().clone()),
            spacing,
            period_ns,
            max_gap_ns: options.max_gap.map_or(pause_limit(period_ns), TimeDelta::as_nanos),
            start_ns: 0,
            end_ns: 0,
            count: 0,
        };
        let spans = Spans { timeline: &timeline, continuous: &continuous, reference, rate };
        let wanted = options.span.unwrap_or(default_span);
        let (span, rows, notice) = match spans.lay_out(wanted, &mut row_plan) {
            Err(Error::NoOverlap { starts, ends }) if options.span.is_none() => {
                let notice = format!(
                    "{ends:?} ends before {starts:?} has begun, so the rows are not cut to an overlap"
                );
                (Span::Reference, spans.lay_out(Span::Reference, &mut row_plan)?, Some(notice))
            }
            rows => (wanted, rows?, None),
        };
        for (track, plan) in tracks.iter().zip(&mut plans) {
            if plan.policy == Some(Policy::Window) {
                plan.window = Some(window_slots(track, plan, &rows, options)?);
            }
        }

        let mut plan = Plan {
            version: Plan::VERSION,
            clock,
            rate,
            span,
            rows: row_plan,
            episodes: options.episodes.clone(),
            streams: tracks.iter().map(|track| track.name().clone()).zip(plans).collect(),
            clocks,
        };
        plan.version = plan.least_version();
        Self::assemble(recording, plan, tracks, rows, notice)
    }
}

fn rate_of(track: &Track) -> Option<Fps> {
    Some(nominal_rate(track.cadence()?, track.source.stream.rate))
}

fn choose_reference<'a>(timeline: &[&'a Track], options: &Options) -> Result<Option<&'a Track>> {
    if let Some(name) = &options.reference {
        let empty = || Error::Unsuitable {
            option: "reference",
            stream: Some(name.clone()),
            reason: "it has no sample",
        };
        return timeline
            .iter()
            .find(|track| track.name() == name)
            .map(|&track| Some(track))
            .ok_or_else(empty);
    }
    let of_kind =
        |kind| timeline.iter().copied().filter(move |track| track.source.stream.kind == kind);
    let camera = of_kind(Kind::Frames).find(|track| track.times().len() > 1);
    let signals = of_kind(Kind::Signal).filter_map(|track| {
        let cadence = track.cadence().filter(|cadence| cadence.regular)?;
        let sampled = !track.source.stream.on_change && !cadence.is_sporadic(track.times().len());
        let rate = rate_of(track)?;
        let slow_enough = rate.period_ns() >= SECOND / FASTEST_REFERENCE_HZ as i64;
        (slow_enough && (sampled || timeline.len() == 1)).then_some((rate.period_ns(), track))
    });
    Ok(camera.or_else(|| signals.min_by_key(|&(period, _)| period).map(|(_, track)| track)))
}

/// The rate, the spacing and the row period.
fn choose_spacing(
    timeline: &[&Track],
    reference: Option<&Track>,
    options: &Options,
) -> (Fps, Spacing, i64) {
    let (rate, spacing) = match (options.fps, reference) {
        (Some(rate), _) => (rate, Spacing::Uniform),
        (None, Some(track)) => match track.cadence() {
            Some(cadence) => {
                let rate = nominal_rate(cadence, track.source.stream.rate);
                if cadence.regular {
                    return (rate, Spacing::Follow, cadence.period.whole_ns());
                }
                (rate, Spacing::UniformRuns)
            }
            None => {
                (track.source.stream.rate.map_or_else(default_rate, Fps::capped), Spacing::Follow)
            }
        },
        (None, None) => {
            let fastest = timeline
                .iter()
                .filter_map(|track| rate_of(track))
                .min_by_key(|rate| rate.period_ns());
            let slower = fastest.filter(|rate| rate.period_ns() > default_rate().period_ns());
            (slower.unwrap_or_else(default_rate), Spacing::UniformRuns)
        }
    };
    (rate, spacing, rate.period_ns())
}

/// Whether a signal that does not say so looks like a log of changes, such as a gripper command.
fn is_sparse(track: &Track, row_period: i64) -> bool {
    let Some((first, last)) = track.extent().filter(|_| track.source.stream.rate.is_none()) else {
        return false;
    };
    let samples = track.times().len();
    let long_step = i128::from(SPARSE_STEP_NS).max(2 * i128::from(row_period));
    track.cadence().is_none_or(|cadence| {
        cadence.is_sporadic(samples) && difference(last, first) / (samples as i128 - 1) > long_step
    })
}

fn choose_matching(
    track: &Track,
    plan: &mut StreamPlan,
    options: &Options,
    row_period: i64,
    is_reference: bool,
) {
    let stream = &track.source.stream;
    if !is_matched(stream.kind) {
        return;
    }
    let tolerance = options.tolerance.get(&stream.name).map(|tolerance| tolerance.as_nanos());
    let held = stream.on_change
        || (stream.kind == Kind::Signal && !is_reference && is_sparse(track, row_period));
    let default = match (held, tolerance) {
        (true, None) => Policy::Hold,
        (true, Some(_)) => Policy::Previous,
        (false, _) => Policy::Nearest,
    };
    let policy = options.align.get(&stream.name).copied().unwrap_or(default);
    let period = plan.period_ns.unwrap_or(0).max(row_period);
    plan.policy = Some(policy);
    plan.tolerance_ns = match policy {
        Policy::Hold => None,
        Policy::Previous => tolerance.or(Some(scale(period, 3, 2))),
        _ => tolerance.or(Some(scale(period, 3, 4))),
    };
}

/// Enough slots for the fullest row, and for any row that such rates usually give, so that
/// recordings of one rig tend to get one shape.
fn window_slots(track: &Track, plan: &StreamPlan, rows: &Rows, options: &Options) -> Result<u32> {
    let usual = plan.samples_per_row(rows.period()).saturating_add(1);
    let mut slots = options.window.get(track.name()).map_or(usual, |&slots| slots.max(1).into());
    let mut cursor = 0;
    for row in 0..rows.len() {
        let window = rows.positions_in_window(row, track.times(), cursor);
        slots = slots.max(window.len() as u64);
        cursor = window.start;
    }
    if window_elements(&track.source.stream, slots) > MAX_WINDOW_ELEMENTS {
        return Err(Error::WindowTooWide { stream: track.name().clone(), samples: slots });
    }
    Ok(slots as u32)
}

fn refuse_huge_blanks(recording: &dyn Recording) -> Result<()> {
    fn sum<'a>(types: impl Iterator<Item = &'a Type>) -> usize {
        types.map(blank_bytes).fold(0, usize::saturating_add)
    }
    fn blank_bytes(ty: &Type) -> usize {
        match ty {
            Type::Array(length, item) => blank_bytes(item).saturating_mul(*length as usize),
            Type::Struct(members) => sum(members.iter().map(|member| &member.ty)),
            _ => ty.fixed_size().unwrap_or(4),
        }
    }
    for (index, stream) in recording.catalog().streams.iter().enumerate() {
        let is_blank = stream.kind == Kind::Signal && recording.sample_count(index) == 0;
        if is_blank && sum(stream.fields.iter().map(|field| &field.ty)) > BLANK_BYTES {
            return Err(Error::HugeBlank { stream: stream.name.clone(), limit: BLANK_BYTES });
        }
    }
    Ok(())
}
