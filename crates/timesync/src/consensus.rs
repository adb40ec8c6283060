//! What is decided once for all the recordings of a dataset: the rate, and the class of each signal.
//!
//! Each recording is resolved alone first, which gives its [`Evidence`]. Those that the [`Consensus`]
//! overrules are resolved again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arith::{median, scale};
use crate::cadence::Period;
use crate::class::{Class, Vote};
use crate::pace::Pace;
use crate::rate::snap;
use crate::{Fps, Plan, Policy, Spacing};

/// What one recording suggests, whatever the others do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub(crate) pace: Pace,
    pub(crate) rows: usize,
    pub(crate) votes: BTreeMap<String, Vote>,
}

/// What all the recordings of a dataset are resolved under. The default decides nothing.
#[derive(Debug, Clone, Default)]
pub struct Consensus {
    pub(crate) rate: Option<Fps>,
    /// The reference of the recordings that have that rate.
    pub(crate) reference: Option<String>,
    pub(crate) needs_one_rate: bool,
    pub(crate) classes: BTreeMap<String, Class>,
}

/// Counts the evidence of some recordings.
#[derive(Debug, Default)]
struct Ballot {
    paces: Vec<(Pace, usize)>,
    tallies: BTreeMap<String, Tally>,
}

#[derive(Debug, Default)]
struct Tally {
    on_change: usize,
    /// One for each vote that it is sampled.
    periods: Vec<i64>,
    is_surely_sampled: bool,
}

impl Evidence {
    /// What a recording that is written already stands for.
    pub fn of_plan(plan: &Plan) -> Self {
        let vote = |(name, stream): (&String, &crate::StreamPlan)| {
            let period_ns = stream.period_ns.unwrap_or(0).max(plan.rows.period_ns);
            // A held sensor that fell silent has a tolerance of several steps.
            let is_patient = stream.tolerance_ns.is_none_or(|it| it > scale(period_ns, 8, 5));
            let class = match stream.policy? {
                Policy::Hold | Policy::Previous if is_patient => Class::OnChange,
                _ => Class::Sampled { period_ns },
            };
            Some((name.clone(), Vote { class, is_sure: true }))
        };
        let pace = Pace {
            reference: plan.rows.reference.clone(),
            rate: plan.rate,
            spacing: Spacing::Uniform,
            period_ns: plan.rate.period_ns(),
            measured: None,
        };
        Self {
            pace,
            rows: plan.rows.count as usize,
            votes: plan.streams.iter().filter_map(vote).collect(),
        }
    }
}

impl Ballot {
    fn add(&mut self, evidence: &Evidence) {
        self.paces.extend((evidence.rows > 0).then(|| (evidence.pace.clone(), evidence.rows)));
        for (name, vote) in &evidence.votes {
            let (tally, weight) =
                (self.tallies.entry(name.clone()).or_default(), 1 + usize::from(vote.is_sure));
            match vote.class {
                Class::OnChange => tally.on_change += weight,
                Class::Sampled { period_ns } => {
                    tally.periods.extend(std::iter::repeat_n(period_ns, weight));
                    tally.is_surely_sampled |= vote.is_sure;
                }
            }
        }
    }

    fn decide(mut self, needs_one_rate: bool) -> Consensus {
        let (rate, reference) = self.rate().unzip();
        let classes = self.tallies.into_iter().map(|(name, mut tally)| {
            // On a tie, a gap that is flagged does less harm than a stale value that is not.
            let wins = tally.periods.len() + usize::from(tally.is_surely_sampled) > tally.on_change;
            let period = median(&mut tally.periods).filter(|_| wins);
            (name, period.map_or(Class::OnChange, |period_ns| Class::Sampled { period_ns }))
        });
        Consensus {
            rate,
            reference: reference.flatten(),
            needs_one_rate,
            classes: classes.collect(),
        }
    }

    fn rate(&mut self) -> Option<(Fps, Option<String>)> {
        let paces = &mut self.paces;
        paces.sort_by(|(a, _), (b, _)| {
            (a.period_ns, &a.reference).cmp(&(b.period_ns, &b.reference))
        });
        // A grid's rate is a guess, and stands only where few rates were measured.
        if 3 * paces.iter().filter(|(pace, _)| pace.measured.is_some()).count() >= paces.len() {
            paces.retain(|(pace, _)| pace.measured.is_some());
        }
        let (middle, _) = paces.get(paces.len().checked_sub(1)? / 2)?;
        let margin = middle.period_ns.unsigned_abs() / 20;
        let near =
            || paces.iter().filter(|(pace, _)| pace.period_ns.abs_diff(middle.period_ns) <= margin);
        let pooled = Period {
            ns: near().map(|(pace, rows)| i128::from(pace.period_ns) * *rows as i128).sum(),
            slots: near().map(|(_, rows)| *rows as i128).sum(),
        };
        let differ = near().any(|(pace, _)| pace.rate != middle.rate && pace.measured.is_some());
        let rate = snap(pooled, None).filter(|_| differ).map_or(middle.rate, Fps::capped);
        Some((rate, middle.reference.clone()))
    }
}

impl Consensus {
    /// What some recordings decide. `needs_one_rate` says that the target cannot hold different rates.
    pub fn of<'a>(evidence: impl IntoIterator<Item = &'a Evidence>, needs_one_rate: bool) -> Self {
        let mut ballot = Ballot::default();
        evidence.into_iter().for_each(|evidence| ballot.add(evidence));
        ballot.decide(needs_one_rate)
    }

    /// These decisions, and `other`'s where there is none.
    pub fn or(mut self, mut other: Self) -> Self {
        if self.rate.is_none() {
            (self.rate, self.reference) = (other.rate, other.reference);
        }
        other.classes.append(&mut self.classes);
        Self { classes: other.classes, ..self }
    }

    /// Whether a recording may get other rows under it than it gets alone.
    pub fn overrules(&self, evidence: &Evidence) -> bool {
        let pace = &evidence.pace;
        let changes_pace = |rate| {
            pace.at(rate, self.needs_one_rate).is_some() || self.other_reference(pace).is_some()
        };
        let differs = |(name, vote): (&String, &Vote)| {
            let class = self.classes.get(name);
            class
                .is_some_and(|&class| (class == Class::OnChange) != (vote.class == Class::OnChange))
        };
        self.rate.is_some_and(changes_pace) || evidence.votes.iter().any(differs)
    }

    /// The dataset's reference, for a recording that has another and cannot take the rate with that.
    pub(crate) fn other_reference(&self, pace: &Pace) -> Option<&String> {
        let is_misfit = |rate| rate != pace.rate && pace.at(rate, true).is_none();
        let is_needed = self.needs_one_rate && self.rate.is_some_and(is_misfit);
        self.reference.as_ref().filter(|_| is_needed && self.reference != pace.reference)
    }
}
