//! Decides where the rows lie and how each stream is matched to them.

use std::collections::{BTreeMap, BTreeSet};

use ca3_core::Kind;

use crate::arith::{difference, pause_limit};
use crate::class::{self, Class, Vote};
use crate::consensus::{Consensus, Evidence};
use crate::options::is_matched;
use crate::pace::{Pace, choose_reference, is_outnumbered};
use crate::plan::{RowPlan, Spacing, StreamPlan};
use crate::rows::Rows;
use crate::span::Spans;
use crate::track::Track;
use crate::{Doubt, Error, Fps, Options, Policy, Result, Span, TimeDelta, meaning, shifts};

/// What resolving has to say, and the plan does not keep.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    pub(crate) notices: Vec<String>,
    pub(crate) doubts: Vec<Doubt>,
    /// The streams that no row shows, whose faults are not worth a word.
    pub(crate) unused: BTreeSet<String>,
}

/// All that the rows depend on.
pub(crate) struct Given<'a> {
    pub(crate) tracks: &'a [Track],
    pub(crate) timeline: &'a [&'a Track],
    /// For each track, how it got onto the timeline.
    pub(crate) plans: &'a [StreamPlan],
    pub(crate) options: &'a Options,
    pub(crate) default_span: Span,
    pub(crate) commands: &'a BTreeSet<String>,
    pub(crate) consensus: &'a Consensus,
}

pub(crate) struct Layout {
    pub(crate) rate: Fps,
    pub(crate) span: Span,
    pub(crate) row_plan: RowPlan,
    pub(crate) rows: Rows,
    pub(crate) plans: Vec<StreamPlan>,
    pub(crate) remarks: Remarks,
    votes: BTreeMap<String, Vote>,
}

impl Given<'_> {
    fn is_command(&self, track: &Track) -> bool {
        let stream = &track.source.stream;
        stream.kind == Kind::Signal
            && (self.commands.contains(&stream.name) || meaning::is_command(stream))
    }

    fn track(&self, name: Option<&String>) -> Option<&Track> {
        self.timeline.iter().copied().find(|track| Some(track.name()) == name)
    }

    /// The streams that have a say in where the rows lie.
    fn leading(&self) -> Vec<&Track> {
        let Options { uses, reference, .. } = self.options;
        let without = |sets: &[&BTreeSet<String>]| {
            let mut tracks = self.timeline.to_vec();
            tracks.retain(|track| {
                let name = track.name();
                reference.as_ref() == Some(name) || !sets.iter().any(|set| set.contains(name))
            });
            Some(tracks).filter(|tracks| !tracks.is_empty())
        };
        let tracks = without(&[&uses.unused, &uses.lapsing]).or_else(|| without(&[&uses.unused]));
        tracks.unwrap_or_else(|| self.timeline.to_vec())
    }

    pub(crate) fn decide(&self) -> Result<(Layout, Evidence)> {
        let Self { options, consensus, .. } = *self;
        let timeline = &self.leading()[..];
        let is_on_change = |track: &Track| {
            (self.is_command(track) && is_outnumbered(track, timeline))
                || (consensus.classes.get(track.name()) == Some(&Class::OnChange)
                    && track.times().len() < class::TELLING_SAMPLES)
        };
        let mut pace =
            Pace::of(timeline, choose_reference(timeline, options, is_on_change)?, options);
        if let Some(track) = self.track(consensus.other_reference(&pace)) {
            pace = Pace::of(timeline, Some(track), options);
        }
        let mut layout = self.lay_out(&pace)?;
        // Samples that sorting has shuffled together only look faster, and have a doubt of their own.
        let is_in_order =
            || self.track(pace.reference.as_ref()).and_then(shifts::first_lasting_fall).is_none();
        let stretched = pace.unstretched(&layout.rows).filter(|_| is_in_order());
        if let Some((grid, _)) = &stretched {
            (pace, layout) = (grid.clone(), self.lay_out(grid)?);
        }
        let shared = consensus.rate.and_then(|rate| pace.at(rate, consensus.needs_one_rate));
        if let Some(shared) = &shared {
            layout = self.lay_out(shared)?;
        }

        let (name, rate) = (pace.reference.as_deref().unwrap_or_default(), layout.rate);
        if let Some((_, stretch)) = stretched {
            let message = format!(
                "{name:?} does not keep one rate, and rows that followed it would stretch time by {:.2} s. \
                 They are a uniform grid at {rate} Hz, which skips or repeats samples; --fps sets the rate",
                stretch as f64 / 1e9
            );
            layout.remarks.doubts.push(Doubt::new("changing-rate", message).about(name));
        } else if let (Some((period, _)), Spacing::UniformRuns) =
            (pace.measured, layout.row_plan.spacing)
        {
            layout.remarks.notices.push(format!(
                "{name:?} runs at {:.2} Hz, so the rows are a uniform grid at the dataset's {rate} Hz",
                period.hertz()
            ));
        }
        self.refine(&mut layout);
        layout.remarks.unused.clone_from(&options.uses.unused);
        let evidence =
            Evidence { pace, rows: layout.rows.len(), votes: std::mem::take(&mut layout.votes) };
        Ok((layout, evidence))
    }

    fn lay_out(&self, pace: &Pace) -> Result<Layout> {
        let Self { timeline, options, .. } = *self;
        let (mut plans, mut votes, mut cuts_nothing) =
            (self.plans.to_vec(), BTreeMap::new(), BTreeSet::new());
        let extents = timeline.iter().filter_map(|track| track.extent());
        let whole = extents.map(|(first, last)| difference(last, first)).max().unwrap_or(0);
        let matched = self.tracks.iter().zip(&mut plans);
        for (track, plan) in matched.filter(|(track, _)| is_matched(track.source.stream.kind)) {
            let name = track.name();
            let is_reference = pace.reference.as_ref() == Some(name);
            let mut vote = Vote::of(track, self.is_command(track), pace.period_ns, whole);
            let period = plan.period_ns.unwrap_or(0).max(pace.period_ns);
            if let Some(vote) = vote.as_mut().filter(|_| is_reference) {
                vote.class = Class::Sampled { period_ns: period };
            }
            let looks_held = vote.is_some_and(|vote| vote.class == Class::OnChange);
            let shared =
                self.consensus.classes.get(name).filter(|_| vote.is_some() && !is_reference);
            let (is_held, period) = match shared {
                Some(&Class::Sampled { period_ns }) if looks_held => {
                    // The few samples of a sensor that failed must not cost the rest of the rows.
                    cuts_nothing.insert(name);
                    (false, period_ns.max(pace.period_ns))
                }
                Some(&class) => (class == Class::OnChange, period),
                None => (looks_held || track.source.stream.on_change, period),
            };
            class::choose_matching(name, plan, options, is_held, period);
            options.uses.adjust(track, plan, options, pace.period_ns);
            cuts_nothing.extend((plan.policy == Some(Policy::Hold)).then_some(name));
            votes.extend(vote.map(|vote| (name.clone(), vote)));
        }

        let mut continuous = self.leading();
        continuous.retain(|track| !cuts_nothing.contains(track.name()));
        let (reference, preset) = (self.track(pace.reference.as_ref()), &options.uses.preset);
        let spans = Spans { timeline, continuous: &continuous, reference, rate: pace.rate, preset };
        let mut row_plan = RowPlan {
            reference: pace.reference.clone(),
            spacing: pace.spacing,
            period_ns: pace.period_ns,
            max_gap_ns: options.max_gap.map_or(pause_limit(pace.period_ns), TimeDelta::as_nanos),
            start_ns: 0,
            end_ns: 0,
            count: 0,
        };
        let (wanted, mut remarks) = (options.span.unwrap_or(self.default_span), Remarks::default());
        let (span, rows) = match spans.lay_out(wanted, &mut row_plan) {
            Err(Error::NoOverlap { starts, ends }) if options.span.is_none() => {
                remarks.notices.push(format!(
                    "{ends:?} ends before {starts:?} has begun, so the rows are not cut to an overlap"
                ));
                (Span::Reference, spans.lay_out(Span::Reference, &mut row_plan)?)
            }
            rows => (wanted, rows?),
        };
        if options.span.is_none() {
            remarks.notices.extend(lost_rows(&spans, &row_plan));
        }
        Ok(Layout { rate: pace.rate, span, row_plan, rows, plans, remarks, votes })
    }

    /// Corrects the matching that the user left open, now that the rows are known.
    fn refine(&self, layout: &mut Layout) {
        let Layout { row_plan, rows, plans, remarks, .. } = layout;
        let cadence = self.track(row_plan.reference.as_ref()).and_then(Track::cadence);
        let lead = class::lead(rows.period(), cadence.map(|cadence| cadence.period.whole_ns()));
        for (track, plan) in self.tracks.iter().zip(plans) {
            let name = track.name();
            if row_plan.follows(name)
                || self.options.align.contains_key(name)
                || track.source.stream.on_change
            {
                continue;
            }
            match (plan.policy, self.is_command(track)) {
                (Some(Policy::Nearest), true) => {
                    class::keep_causal(track, plan, rows, lead, self.options)
                }
                (Some(Policy::Hold), false) => {
                    remarks.doubts.extend(class::notice_silence(track, plan, rows));
                }
                _ => {}
            }
        }
    }
}

/// Names the streams that cut the rows to under half of the reference's time.
fn lost_rows(spans: &Spans, plan: &RowPlan) -> Option<String> {
    let (first, last) = spans.own()?;
    let (whole, kept) = (difference(last, first), difference(plan.end_ns, plan.start_ns));
    let cuts = |track: &&&Track| {
        track.extent().is_some_and(|(start, end)| {
            (start == plan.start_ns && 4 * difference(start, first) > whole - kept)
                || (end == plan.end_ns && 4 * difference(last, end) > whole - kept)
        })
    };
    let names = spans.continuous.iter().filter(cuts).map(|track| format!("{:?}", track.name()));
    (2 * (kept + i128::from(plan.period_ns)) < whole).then(|| {
        format!(
            "only {:.2} of {:.2} s get rows, because {} runs no longer; --span reference keeps the rest, \
             and so does --align STREAM=hold for a stream that is sent only now and then",
            kept as f64 / 1e9,
            whole as f64 / 1e9,
            names.take(3).collect::<Vec<_>>().join(" with ")
        )
    })
}
