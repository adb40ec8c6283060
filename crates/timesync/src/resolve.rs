//! Makes every decision that the options leave open.

use std::collections::BTreeSet;

use ca3_core::{Kind, Recording, Type};

use crate::layout::{Given, Layout};
use crate::mentions::Mentions;
use crate::placing::Placing;
use crate::plan::{MAX_WINDOW_ELEMENTS, StreamPlan, window_elements};
use crate::rows::Rows;
use crate::track::{Track, timeline_tracks};
use crate::values::inspect;
use crate::{Alignment, Consensus, Error, Evidence, Options, Plan, Policy, Result, Span, files};

/// Every row holds a blank of a signal without samples, and no data vouches for the size of one.
const BLANK_BYTES: usize = 1 << 20;

impl Alignment {
    /// Aligns a recording. `default_span` applies where the options name none.
    pub fn resolve(
        recording: &dyn Recording,
        options: &Options,
        default_span: Span,
    ) -> Result<Self> {
        let (commands, consensus) = Default::default();
        Ok(Self::resolve_in(recording, options, default_span, &commands, &consensus)?.0)
    }

    /// The same for one recording of a dataset. `commands` names the signals that are known to be such.
    pub fn resolve_in(
        recording: &dyn Recording,
        options: &Options,
        default_span: Span,
        commands: &BTreeSet<String>,
        consensus: &Consensus,
    ) -> Result<(Self, Evidence)> {
        let catalog = recording.catalog();
        options.check(catalog)?;
        refuse_huge_blanks(recording)?;
        let Placing { clock, clocks, tracks, plans } = Placing::new(recording, options)?;

        let timeline = &timeline_tracks(&tracks)?;
        let given = Given {
            tracks: &tracks,
            timeline,
            plans: &plans,
            options,
            default_span,
            commands,
            consensus,
        };
        let (mut layout, evidence) = given.decide()?;
        for (index, track) in tracks.iter().enumerate() {
            if track.source.stream.kind == Kind::Signal {
                choose_values(recording, index, track, &mut layout, options)?;
            }
        }
        layout.remarks.notices.extend(files::notice_of_tables(catalog, &tracks, options));
        let Layout { rate, span, row_plan, rows, plans, remarks, .. } = layout;

        let mut plan = Plan {
            version: Plan::VERSION,
            clock,
            rate,
            span,
            rows: row_plan,
            episodes: options.episodes.clone(),
            streams: tracks.iter().map(|track| track.name().clone()).zip(plans).collect(),
            clocks,
            links: options.linked.as_ref().map(|it| it.links.clone()).unwrap_or_default(),
        };
        plan.version = plan.least_version();
        Ok((Self::assemble(recording, plan, tracks, rows, remarks)?, evidence))
    }
}

/// Decides how a signal's samples become the values of its rows.
fn choose_values(
    recording: &dyn Recording,
    index: usize,
    track: &Track,
    layout: &mut Layout,
    options: &Options,
) -> Result<()> {
    let Layout { row_plan, rows, plans, remarks, .. } = layout;
    let (stream, plan) = (&track.source.stream, &mut plans[index]);
    plan.void = inspect::void(recording, index, stream)?;
    match plan.policy {
        Some(Policy::Window) => plan.window = Some(window_slots(track, plan, rows, options)?),
        Some(Policy::Linear | Policy::Mean) => {
            plan.blends = inspect::blends(recording, index, stream)?;
            remarks.notices.extend(inspect::notice(stream, &plan.blends));
        }
        _ => {}
    }
    let is_followed = row_plan.follows(track.name());
    remarks.doubts.extend(Mentions::decide(
        recording,
        index,
        (track, plan),
        (rows, is_followed),
        options,
    )?);
    Ok(())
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
