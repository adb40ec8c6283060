//! Signals whose samples speak of some of their elements only, as when an arm and its gripper publish
//! on one topic.

use std::collections::HashMap;

use ca3_core::{Reason, Recording, Scalar, Select};

use crate::arith::{SECOND, difference, saturate, scale};
use crate::class::TELLING_SAMPLES;
use crate::doubts::shell_word;
use crate::packed::Packed;
use crate::plan::StreamPlan;
use crate::rows::Rows;
use crate::track::Track;
use crate::{Doubt, Options, Policy, Result, meaning};

/// With more patterns of missing elements than this, they go missing by accident.
const MOST_PATTERNS: usize = 256;

/// Which samples speak of which elements. Elements that always come together are a *group*.
#[derive(Debug, Clone, Default)]
pub(crate) struct Mentions {
    /// For each field and validity code, its group. `None` if all samples speak of it, or none.
    pub(crate) group_of: Vec<Vec<Option<usize>>>,
    /// For each group, the positions that speak of it.
    pub(crate) groups: Vec<Packed>,
}

impl Mentions {
    pub(crate) fn read(recording: &dyn Recording, index: usize, track: &Track) -> Result<Self> {
        let fields = &track.source.stream.fields;
        let (mut patterns, mut pattern_of) =
            (HashMap::<Vec<bool>, usize>::new(), Packed::default());
        let mut spoken = Vec::new();
        for batch in recording.read_all(index, Select::Timing)? {
            let batch = batch?;
            for sample in 0..batch.len() {
                spoken.clear();
                for (at, field) in fields.iter().enumerate() {
                    let width = field.validity_width();
                    let codes = batch.codes(at).iter().skip(sample * width).take(width);
                    spoken.extend(codes.map(|&code| code != Reason::MISSING));
                }
                let number = match (patterns.get(&spoken), patterns.len()) {
                    (Some(&number), _) => number,
                    (None, MOST_PATTERNS) => return Ok(Self::default()),
                    (None, next) => *patterns.entry(spoken.clone()).or_insert(next),
                };
                pattern_of.push(number as i64);
            }
        }
        let (mut mentions, mut numbers, mut slots) = (Self::default(), HashMap::new(), 0..);
        for field in fields {
            let mut group = |slot: usize| {
                let mut column = vec![false; patterns.len()];
                for (pattern, &number) in &patterns {
                    column[number] = pattern.get(slot) == Some(&true);
                }
                (column.contains(&true) && column.contains(&false)).then(|| {
                    *numbers.entry(column).or_insert_with_key(|column| {
                        let speaks = |&at: &usize| {
                            column[pattern_of.get(track.sample_at(at) as usize) as usize]
                        };
                        let positions = (0..track.times().len()).filter(speaks);
                        mentions.groups.push(positions.map(|at| at as i64).collect());
                        mentions.groups.len() - 1
                    })
                })
            };
            let groups = slots.by_ref().take(field.validity_width()).map(&mut group).collect();
            mentions.group_of.push(groups);
        }
        Ok(mentions)
    }

    /// Sets `carry_ns` where elements are left out by design: in joint states, and where each comes at a
    /// steady rate of its own. Elsewhere a missing value is a failure, and stays missing.
    pub(crate) fn decide(
        recording: &dyn Recording,
        index: usize,
        (track, plan): (&Track, &mut StreamPlan),
        (rows, is_followed): (&Rows, bool),
        options: &Options,
    ) -> Result<Option<Doubt>> {
        let (stream, name) = (&track.source.stream, track.name());
        let are_joints = meaning::message_type(stream).ends_with("JointState")
            || options.uses.joints.contains(name);
        let has_absent =
            || (0..recording.sample_count(index)).any(|it| track.source.has_absent_value(it));
        let may_carry = stream.fields.iter().any(|field| field.validity.is_some())
            && plan.policy != Some(Policy::Window)
            && (are_joints || !is_followed);
        if !may_carry || !has_absent() {
            return Ok(None);
        }
        let mentions = Self::read(recording, index, track)?;
        let waits: Vec<_> = mentions.groups.iter().map(|group| Waits::of(track, group)).collect();
        let Some(longest) = waits.iter().map(|waits| waits.longest).max() else { return Ok(None) };
        if plan.policy == Some(Policy::Mean) && longest < rows.period() {
            return Ok(None);
        }
        let given = options.tolerance.get(name).map(|tolerance| tolerance.as_nanos());
        if !are_joints {
            let mut partial = stream
                .fields
                .iter()
                .zip(&mentions.group_of)
                .filter(|(_, groups)| groups.iter().any(Option::is_some));
            let take_turns = partial
                .all(|(field, _)| field.ty.scalar().is_some_and(Scalar::is_float))
                && waits.iter().all(|it| it.count >= TELLING_SAMPLES && it.longest / 3 <= it.mean)
                && waits.iter().any(|it| 2 * it.count <= track.times().len() + 1);
            plan.carry_ns = take_turns.then(|| given.unwrap_or(scale(longest, 3, 2)));
            return Ok(None);
        }
        plan.carry_ns = Some(given.unwrap_or(i64::MAX));
        let is_silent = |it: &Waits| {
            it.count >= TELLING_SAMPLES && it.longest > it.mean.saturating_mul(10).max(SECOND)
        };
        let is_open = given.is_none() && !options.align.contains_key(name);
        Ok(waits.iter().position(is_silent).filter(|_| is_open).map(|group| {
            let mut fields = stream.fields.iter().zip(&mentions.group_of);
            let joint = fields.find_map(|(field, groups)| {
                field.element_names.get(groups.iter().position(|&it| it == Some(group))?)
            });
            let message = format!(
                "the messages of {name:?} leave out {:?} for {:.1} s, and the rows hold its last value. If \
                 it failed, --tolerance {word}=100ms makes it absent; if it is sent on change, say so with \
                 --align {word}=previous",
                joint.map_or("a joint", String::as_str),
                waits[group].longest as f64 / 1e9,
                word = shell_word(name)
            );
            Doubt::new("falls-silent", message).about(name)
        }))
    }
}

/// The times between the samples that speak of a group.
struct Waits {
    count: usize,
    mean: i64,
    /// That until the stream's end is among them.
    longest: i64,
}

impl Waits {
    fn of(track: &Track, group: &Packed) -> Self {
        let times = || group.iter().map(|position| track.times().get(position as usize));
        let ends = times().skip(1).chain(track.times().last());
        let longest = times().zip(ends).map(|(one, next)| difference(next, one)).max();
        let length =
            times().next().zip(times().last()).map_or(0, |(first, last)| difference(last, first));
        let mean = saturate(length / (group.len() as i128 - 1).max(1));
        Self { count: group.len(), mean, longest: saturate(longest.unwrap_or(0)) }
    }
}
