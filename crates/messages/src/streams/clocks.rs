//! The clocks of a bag: the recorder's, and any other that its stamps turn out to come from.

use std::ops::RangeInclusive;

use ca3_core::{Clock, Sink, SyncPair};
use ca3_format::{Notes, Result};
use ca3_ingest::time::{CENTURY, SECOND};

use super::timing::Timing;

/// The recorder's clock.
pub(super) const LOG: &str = "log";
/// The years 2000 to 2100. Times in this range are taken to count from 1970.
const UNIX_TIMES: RangeInclusive<i64> = CENTURY.start..=CENTURY.end;

/// Streams whose stamps are about equally far from their log times.
struct Group<'a> {
    name: String,
    delays: RangeInclusive<i64>,
    topics: Vec<&'a str>,
    messages: u64,
    /// The member with the most messages, whose times link the clock to the log's.
    witness: &'a Timing,
}

/// The delays by which to recognise each clock other than the log's, and its name.
pub(super) struct Clocks(Vec<(RangeInclusive<i64>, String)>);

impl Clocks {
    /// Declares the clocks. The one that times the most messages is the reference.
    pub fn declare(
        timings: &[(&str, &Timing)],
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut groups = groups(timings);
        groups.sort_by_key(|group| std::cmp::Reverse(group.messages));
        let on_log = timings.iter().filter(|(_, timing)| timing.foreign_delays().is_none());
        let on_log: u64 = on_log.map(|(_, timing)| timing.count).sum();
        let reference = |name: &str, time: i64| {
            let mut clock = Clock::reference(name);
            clock.utc_epoch_ns = UNIX_TIMES.contains(&time).then_some(0);
            clock
        };
        let leader = groups.first().filter(|group| group.messages > on_log);
        if let Some(Group { name, witness, .. }) = leader {
            let pairs = witness.pairs();
            sink.add_clock(reference(name, pairs.first().map_or(0, |pair| pair.1)))?;
            sink.add_clock(linked(LOG, name, pairs.into_iter()))?;
        } else {
            let start = timings.iter().map(|(_, timing)| timing.first.log_time).max();
            sink.add_clock(reference(LOG, start.unwrap_or(0)))?;
        }
        for Group { name, witness, .. } in &groups[usize::from(leader.is_some())..] {
            sink.add_clock(linked(
                name,
                LOG,
                witness.pairs().into_iter().map(|(log, stamp)| (stamp, log)),
            ))?;
        }
        for group in groups.iter().filter(|_| on_log > 0 || groups.len() > 1) {
            notes.warn(format!(
                "the stamps of {} are {} s from their log times, so they count on a clock of their own, \
                 {:?}. It is linked to the log's by arrival times, which include the transport delay",
                group.topics.join(", "),
                group.witness.least_distance / SECOND as u64,
                group.name
            ));
        }
        timings.iter().for_each(|(topic, timing)| warn_of_stamps(topic, timing, notes));
        Ok(Self(groups.into_iter().map(|group| (group.delays, group.name)).collect()))
    }

    /// The clock of a stream's ticks.
    pub fn of(&self, timing: &Timing) -> &str {
        let delays = timing.foreign_delays();
        let found =
            delays.and_then(|delays| self.0.iter().find(|(all, _)| all.contains(delays.start())));
        found.map_or(LOG, |(_, name)| name)
    }
}

fn groups<'a>(timings: &[(&'a str, &'a Timing)]) -> Vec<Group<'a>> {
    let foreign = timings
        .iter()
        .filter_map(|&(topic, timing)| Some((timing.foreign_delays()?, topic, timing)));
    let mut foreign: Vec<_> = foreign.collect();
    foreign.sort_by_key(|(delays, ..)| *delays.start());
    let mut groups = Vec::<Group>::new();
    for (delays, topic, timing) in foreign {
        match groups
            .last_mut()
            .filter(|last| *delays.start() <= last.delays.end().saturating_add(SECOND))
        {
            Some(group) => {
                group.delays = *group.delays.start()..=*delays.end().max(group.delays.end());
                group.messages += timing.count;
                if timing.count > group.witness.count {
                    group.witness = timing;
                }
                if !group.topics.contains(&topic) {
                    group.topics.push(topic);
                }
            }
            None => groups.push(Group {
                name: if groups.is_empty() {
                    "stamp".into()
                } else {
                    format!("stamp#{}", groups.len() + 1)
                },
                delays,
                topics: vec![topic],
                messages: timing.count,
                witness: timing,
            }),
        }
    }
    groups
}

fn linked(name: &str, other: &str, pairs: impl Iterator<Item = (i64, i64)>) -> Clock {
    let mut clock = Clock::against(name, other);
    clock.pairs = pairs.map(|(time, other)| SyncPair::new(time, other)).collect();
    clock
}

fn warn_of_stamps(topic: &str, timing: &Timing, notes: &mut Notes) {
    let (count, unstamped) = (timing.count, timing.count - timing.stamped);
    let warning = if !timing.uses_stamps() {
        if timing.stamped < 2 {
            return;
        }
        format!("{topic}: its stamp never changes, so it goes by its log times")
    } else if unstamped > 0 {
        format!(
            "{topic}: {unstamped} of {count} stamps are zero; those messages go by their log times"
        )
    } else if count > 1
        && timing.foreign_delays().is_none()
        && timing.least_distance > SECOND as u64
    {
        format!(
            "{topic}: no stamp is nearer than {:.1} s to its log time. If the publisher's clock was \
             wrong, export with --time {topic}=log_time",
            timing.least_distance as f64 / SECOND as f64
        )
    } else {
        return;
    };
    if !notes.warnings.contains(&warning) {
        notes.warn(warning);
    }
}
