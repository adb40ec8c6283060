//! One pass over the state and the action, and what follows from it.

use std::ops::Range;

use ca3_core::{Hash, Result};
use ca3_timesync::Alignment;

use super::plot::{Envelopes, Plot};
use super::sensors::standstill;
use super::{Chosen, Cut, IDLE, LEAST_NS, STUCK, Stretch, Vector, batch};
use crate::streams::origin;
use crate::words::{duration, listed, name, percent};
use crate::{Finding, Options, Severity, Share};

/// More idleness than this is a warning.
const MOSTLY_IDLE: f64 = 0.5;
/// Fewer changes of a command may be a switch, such as a gripper's, that was thrown at the last moment.
const LEAST_COMMANDS: usize = 10;

/// When the robot works, and which of that is exported.
pub(super) struct Activity<'a> {
    pub alignment: &'a Alignment,
    pub commands: Vec<String>,
    /// The streams of a state that has commands, by which to tell an unused arm from a dead sensor.
    pub commanded: Vec<String>,
    pub idle: Vec<bool>,
    pub cuts: Vec<Cut>,
    /// Whether anything marks the episodes.
    pub is_cut: bool,
}

pub(super) struct Motion<'a> {
    pub activity: Activity<'a>,
    vectors: Vec<Vector>,
    is_guessed: bool,
    rows: Box<dyn Iterator<Item = Result<Vec<f64>>> + 'a>,
    /// Each element of the state that has a command.
    followers: Vec<Follower>,
    /// For each cut, a digest of its rows if they vary.
    digests: Vec<Option<Hash>>,
}

/// An element of the state, and what its command has done since it last changed.
struct Follower {
    state: usize,
    action: usize,
    value: f64,
    since: usize,
    commanded: Range<f64>,
    ever_commanded: Range<f64>,
    command: f64,
    command_changes: usize,
}

const NOTHING: Range<f64> = Range { start: f64::INFINITY, end: f64::NEG_INFINITY };

impl Activity<'_> {
    fn rows_in(&self, stretch: &Stretch) -> Range<usize> {
        let (times, origin) = (self.alignment.row_times(), origin(self.alignment));
        let before = |at: i64| times.partition_point(|time| time.saturating_sub(origin) < at);
        before(stretch.start)..before(stretch.end).max(before(stretch.start))
    }

    pub fn is_exported(&self, stretch: &Stretch) -> bool {
        let rows = self.rows_in(stretch);
        self.cuts.iter().any(|cut| cut.kept.start.max(rows.start) < cut.kept.end.min(rows.end))
    }

    /// Whether a robot that moves at other times is idle for most of a stretch, and never moves for long.
    pub fn rests_during(&self, stretch: &Stretch) -> bool {
        let Some(idle) = self.idle.get(self.rows_in(stretch)) else { return false };
        let moving = idle.iter().filter(|&&idle| !idle).count();
        let is_brief = (moving as f64) < self.alignment.rate().to_f64();
        2 * moving < idle.len() && is_brief && self.idle.contains(&false)
    }
}

impl<'a> Motion<'a> {
    pub fn new(alignment: &'a Alignment, chosen: Chosen<'a>) -> Self {
        let Chosen { vectors, is_guessed, rows, idle, cuts, commands } = chosen;
        let (all, is_cut) = (0..alignment.row_count(), cuts.is_some());
        let whole = || vec![Cut { marked: all.clone(), kept: all.clone(), label: String::new() }];
        let pairs = pairs(&vectors);
        let commanded = vectors
            .first()
            .filter(|_| !pairs.is_empty())
            .map_or(Vec::new(), |it| it.streams.clone());
        let activity = Activity {
            alignment,
            commands,
            commanded,
            idle,
            cuts: cuts.unwrap_or_else(whole),
            is_cut,
        };
        let follower = |(state, action)| Follower {
            state,
            action,
            value: f64::NAN,
            since: 0,
            commanded: NOTHING,
            ever_commanded: NOTHING,
            command: f64::NAN,
            command_changes: 0,
        };
        let followers = pairs.into_iter().map(follower).collect();
        Self { activity, vectors, is_guessed, rows, followers, digests: Vec::new() }
    }

    /// Returns a plot, if it is for a page that draws so many recordings and there is anything to draw.
    pub fn read(&mut self, drawn_among: Option<usize>) -> Result<Option<Plot>> {
        let (cuts, row_count) = (&self.activity.cuts, self.activity.alignment.row_count());
        let width = self.vectors.iter().map(|vector| vector.elements.len()).sum::<usize>();
        let mut envelopes = drawn_among.map(|among| Envelopes::new(width, row_count, among));
        let mut digests = Digests::new(cuts);
        let mut first = 0;
        for batch in self.rows.by_ref().take_while(|_| width > 0) {
            let batch = batch?;
            for (row, values) in (first..).zip(batch.chunks_exact(width)) {
                envelopes.iter_mut().for_each(|envelopes| envelopes.push(row, values));
                self.followers.iter_mut().for_each(|follower| follower.push(row, values));
            }
            digests.update(first, &batch, width);
            first += batch.len() / width;
        }
        self.digests = digests.finish();
        let pairs = self.followers.iter().map(|it| (it.state, it.action)).collect();
        let envelopes = envelopes.filter(|_| width > 0 || self.activity.is_cut);
        Ok(envelopes.map(|it| it.plot(&self.activity, &self.vectors, pairs, self.is_guessed)))
    }

    /// Elements of the state that stand still to the end while their commands go on, unless that is `known`.
    pub fn unfollowed(&self, known: &[Finding]) -> Option<Finding> {
        let (state, alignment) = (self.vectors.first()?, self.activity.alignment);
        let size = |range: &Range<f64>| range.end - range.start;
        let mut sizes: Vec<_> = self.followers.iter().map(|it| size(&it.ever_commanded)).collect();
        sizes.sort_by(f64::total_cmp);
        // An arm that is not used gets only the noise of its leader.
        let least = *sizes.get(sizes.len() * 3 / 4)? / 10.0;
        let stretch = |one: &Follower| Stretch::of(alignment, &(one.since..alignment.row_count()));
        let is_stuck = |one: &&Follower| {
            let label = state.elements[one.state].to_lowercase();
            // What a gripper holds keeps it from following.
            let grips = ["grip", "finger", "hand", "jaw"].iter().any(|word| label.contains(word));
            let is_commanded = size(&one.commanded) > least.max(size(&one.ever_commanded) / 2.0);
            is_commanded
                && one.command_changes >= LEAST_COMMANDS
                && one.value.is_finite()
                && stretch(one).length() >= LEAST_NS
                && (!grips || one.since == 0)
        };
        let stuck: Vec<_> = self.followers.iter().filter(is_stuck).collect();
        let place = stretch(stuck.iter().min_by_key(|one| one.since)?);
        let places = known.iter().filter(|it| it.kind == STUCK).filter_map(|it| it.at_ns);
        if places.into_iter().any(|[start, end]| Stretch { start, end }.covers_most_of(&place)) {
            return None;
        }
        let source = if let [only] = &state.streams[..] { only } else { &state.name };
        let labels: Vec<_> = stuck.iter().map(|one| state.elements[one.state].clone()).collect();
        let what = format!(
            "{} ({}) is stuck, though it is commanded to move,",
            name(source),
            listed(&labels)
        );
        let finding = standstill(STUCK, &what, &[place], self.activity.is_exported(&place))?;
        Some(finding.about(Some(source)).with("elements", labels))
    }

    pub fn idleness(&self, options: &Options) -> Option<Finding> {
        let Activity { idle, cuts, alignment, is_cut, .. } = &self.activity;
        let kept = || cuts.iter().filter_map(|cut| idle.get(cut.kept.clone()));
        let rows = kept().flatten().filter(|&&idle| idle).count();
        let share = rows as f64 / kept().map(<[bool]>::len).sum::<usize>().max(1) as f64;
        let at_ends = |idle: &[bool]| {
            let first = idle.iter().position(|&idle| !idle).unwrap_or(idle.len());
            first + idle[first..].iter().rev().take_while(|&&idle| idle).count()
        };
        let ends =
            (kept().map(at_ends).sum::<usize>() as f64 * 1e9 / alignment.rate().to_f64()) as i64;
        let whole = if *is_cut { "the episodes" } else { "the recording" };
        let mut message = format!("the robot is idle for {} of {whole}", percent(share));
        if ends > 0 {
            message += &format!(", {} of that at the start and the end", duration(ends));
        }
        let finding = match options.max_idle {
            Some(Share(limit)) if share > limit => {
                let message = format!("{message}; the limit is {}", percent(limit));
                Finding::new("max-idle", Severity::Error, message).with("limit", limit)
            }
            Some(_) if idle.is_empty() => {
                let why =
                    "it needs 30 rows of a state or an action, which --state and --action name";
                return Some(Finding {
                    severity: Severity::Warning,
                    ..super::unexamined("idleness", &why)
                });
            }
            _ if rows == 0 => return None,
            _ => Finding::new(IDLE, Severity::warning_if(share > MOSTLY_IDLE), message),
        };
        Some(finding.with("share", share).with("rows", rows).with("ends_ns", ends))
    }

    /// Those that are kept.
    pub fn episodes(&self) -> Vec<batch::Episode> {
        let Activity { cuts, alignment, is_cut, .. } = &self.activity;
        let kept = cuts.iter().enumerate().filter(|(_, cut)| !cut.kept.is_empty());
        let episode = |(number, cut): (usize, &Cut)| batch::Episode {
            place: Stretch::of(alignment, &cut.kept),
            is_whole: !is_cut,
            digest: self.digests.get(number).copied().flatten(),
        };
        kept.map(episode).collect()
    }
}

impl Follower {
    fn push(&mut self, row: usize, values: &[f64]) {
        let (value, command) = (values[self.state], values[self.action]);
        self.command_changes += usize::from((command - self.command).abs() > 0.0);
        self.command = command;
        if value != self.value {
            self.command_changes = 0;
            (self.value, self.since, self.commanded) = (value, row, NOTHING);
        }
        for range in [&mut self.commanded, &mut self.ever_commanded] {
            *range = range.start.min(command)..range.end.max(command);
        }
    }
}

/// Each element of the state with its command, as places in a row: by name, or else by position.
fn pairs(vectors: &[Vector]) -> Vec<(usize, usize)> {
    let [Vector { elements: state, .. }, Vector { elements: action, .. }] = vectors else {
        return Vec::new();
    };
    let mut places = std::collections::HashMap::new();
    for (at, name) in action.iter().enumerate() {
        places.entry(name).and_modify(|place| *place = None).or_insert(Some(at));
    }
    let named = |(at, name)| Some((at, state.len() + (*places.get(name)?)?));
    let named: Vec<_> = state.iter().enumerate().filter_map(named).collect();
    let keeps_places = named.iter().all(|(own, command)| own + state.len() == *command);
    match state.len() == action.len() && keeps_places {
        true => (0..state.len()).map(|at| (at, at + state.len())).collect(),
        false => named,
    }
}

/// For each cut, a hash of its rows, and whether any differs from the one before.
struct Digests(Vec<(Range<usize>, Option<Box<blake3::Hasher>>, bool)>);

impl Digests {
    fn new(cuts: &[Cut]) -> Self {
        Self(cuts.iter().map(|cut| (cut.kept.clone(), None, false)).collect())
    }

    fn update(&mut self, first: usize, batch: &[f64], width: usize) {
        for (rows, hasher, varies) in &mut self.0 {
            let place = |row: usize| (row.saturating_sub(first) * width).min(batch.len());
            let values = &batch[place(rows.start)..place(rows.end).max(place(rows.start))];
            if !values.is_empty() {
                *varies |= values.iter().zip(&values[width..]).any(|(a, b)| (a - b).abs() > 0.0);
                // A dataset holds 32 bits, and is still a copy of its source.
                let bytes = values.iter().flat_map(|&value| (value as f32).to_le_bytes());
                hasher.get_or_insert_default().update(&Vec::from_iter(bytes));
            }
        }
    }

    fn finish(self) -> Vec<Option<Hash>> {
        let digest = |hasher: Box<blake3::Hasher>| Hash::of(hasher.finalize().as_bytes());
        self.0
            .into_iter()
            .map(|(_, hasher, varies)| hasher.filter(|_| varies).map(digest))
            .collect()
    }
}
