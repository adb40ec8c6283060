//! Undoes each step back in all the streams that read the clock, by one amount.

use std::collections::VecDeque;

use ca3_core::{Recording, Select};

use super::falls::{self, Fall};
use super::line::{LEAST_SIDE, Line, Pace};
use crate::Result;
use crate::arith::{MILLISECOND, SECOND};
use crate::clock::RESET_PAUSE_NS;
use crate::files::counts_from_its_start;
use crate::options::is_matched;

/// Streams stamp one instant at most this far apart.
const LATENCY_NS: i128 = 100 * MILLISECOND as i128;
/// So many samples that repeat earlier ones, time and value, were stored twice.
const TWINS: usize = 4;

/// A stream, and how far its steps have been dealt with.
struct Walk<'a, 'b> {
    line: &'a mut Line<'b>,
    /// Each with whether it can prove a step by itself.
    falls: VecDeque<(Fall, bool)>,
    /// The first item after the last step.
    from: usize,
}

/// A step back, as the stream that proves it reads the clock.
struct Step {
    fall: Fall,
    clock: Option<String>,
    /// The first time since the step before.
    start: i128,
    /// The last time before this one.
    high: i128,
    /// The first time after it.
    low: i128,
    /// The last time of all, if no further step comes.
    end: Option<i128>,
    /// Whether the clock began its count again.
    is_restart: bool,
}

/// What a stream says about a step.
#[derive(Clone, Copy, PartialEq)]
enum Witness {
    /// Its next fall is that step.
    Falls(usize),
    /// Its times show the step before this item.
    Shows(usize),
    /// It is too sparse to tell. If it reads the same clock, this item is the first after the step.
    Spans(usize),
    /// It runs evenly through the step.
    Denies,
    Silent,
}

pub(super) fn undo_steps(recording: &dyn Recording, lines: &mut [Line<'_>]) -> Result<()> {
    let walks = lines.iter_mut().enumerate().map(|(index, line)| Walk::new(recording, index, line));
    let mut walks = walks.collect::<Result<Vec<_>>>()?;
    walks.sort_by(|one, other| one.line.track.name().cmp(other.line.track.name()));
    while let Some((prover, step)) = next_step(&walks) {
        let witnesses: Vec<_> = walks.iter().map(|walk| walk.witness(&step)).collect();
        let falls = witnesses.iter().filter(|it| matches!(it, Witness::Falls(_))).count();
        // Parts that were joined in the wrong order lie where other streams have samples too.
        let has_company = |(at, walk): (usize, &Walk<'_, '_>)| {
            let extent = walk.line.track.extent().filter(|_| at != prover);
            let end = step.end.unwrap_or(step.start);
            extent.is_some_and(|(first, last)| i128::from(first) <= end && step.low <= last.into())
        };
        if step.fall.is_apart && falls < 2 && walks.iter().enumerate().any(has_company) {
            walks[prover].falls.pop_front();
            continue;
        }
        let (size, is_shared) =
            (step.size(&walks, &witnesses), !witnesses.contains(&Witness::Denies));
        for (walk, witness) in walks.iter_mut().zip(witnesses) {
            walk.from = match witness {
                Witness::Falls(item) | Witness::Shows(item) => item,
                Witness::Spans(item) if is_shared => item,
                _ => continue,
            };
            walk.line.shift(walk.from, size);
            walk.falls.retain(|(fall, _)| fall.item > walk.from);
        }
    }
    Ok(())
}

/// The earliest step that a stream proves, as the fastest of those that do reads it.
fn next_step(walks: &[Walk<'_, '_>]) -> Option<(usize, Step)> {
    let steps = walks.iter().enumerate().filter_map(|(at, walk)| {
        let &(fall, _) = walk.falls.front().filter(|(_, is_proof)| *is_proof)?;
        Some((at, walk.step(fall)))
    });
    let (_, first) = steps.clone().min_by_key(|(_, step)| step.high)?;
    let same = steps.filter(|(at, step)| {
        step.clock == first.clock && matches!(walks[*at].witness(&first), Witness::Falls(_))
    });
    same.min_by_key(|(_, step)| (step.fall.pace.period == 0, step.fall.pace.period))
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(recording: &dyn Recording, index: usize, line: &'a mut Line<'b>) -> Result<Self> {
        let (stream, route) = (&line.track.source.stream, &line.track.route);
        // Events may be listed in any order, and sync pairs know better what their clock did.
        let can_prove = is_matched(stream.kind) && !stream.on_change && !route.is_fitted();
        let mut falls = VecDeque::new();
        for fall in falls::find(line) {
            match fall.made_up_at.filter(|_| can_prove) {
                Some(ahead) if line.step(ahead) > fall.size / 2 => {
                    line.shift(fall.item, fall.size);
                    line.shift(ahead, -fall.size);
                }
                Some(_) => {}
                None => {
                    let is_proof =
                        can_prove && !is_stored_twice(recording, index, line, fall.item)?;
                    falls.push_back((fall, is_proof));
                }
            }
        }
        Ok(Self { line, falls, from: 0 })
    }

    fn step(&self, fall: Fall) -> Step {
        let line = &*self.line;
        let (start, high, low) =
            (line.time(self.from), line.time(fall.item - 1), line.time(fall.item));
        Step {
            fall,
            clock: line.track.source.base.clock.clone(),
            start,
            high,
            low,
            end: (self.falls.len() == 1).then(|| line.time(line.len() - 1)),
            is_restart: fall.size > SECOND.into() && 10 * (low - start).abs() < fall.size,
        }
    }

    fn witness(&self, step: &Step) -> Witness {
        let (line, slack) = (&*self.line, step.slack());
        if let Some(own) = self.falls.front().map(|&(fall, _)| self.step(fall)) {
            let both = own.slack() + slack;
            let is_alike = (own.fall.size - step.fall.size).abs() <= both - 2 * LATENCY_NS;
            let is_near = (own.high - step.high).abs() <= both && own.clock == step.clock;
            if is_alike || is_near || (own.is_restart && step.is_restart) {
                return Witness::Falls(own.fall.item);
            }
        }
        let source = &line.track.source;
        let reads_clock = source.base.clock == step.clock
            && !source.stream.nominal_times
            && !counts_from_its_start(source);
        if !reads_clock || self.from >= line.len() {
            return Witness::Silent;
        }

        let beyond = (self.from..line.len()).find(|&item| line.time(item) > step.high + slack);
        let items = self.from + 1..beyond.map_or(line.len(), |item| item + 1);
        let shortest = items.filter(|&item| line.time(item) >= step.low - slack);
        let shortest = shortest.min_by_key(|&item| line.step(item));
        if let Some(item) = shortest {
            let (size, own, Pace { period, noise }) =
                (step.fall.size, line.step(item), line.pace(item));
            let is_steady = line.len() > 2 * LEAST_SIDE && size > 8 * noise && own <= period + size;
            let fits = 2 * (period - own - size).abs() <= size;
            match is_steady {
                true if fits => return Witness::Shows(item),
                true if beyond.is_some() && line.time(self.from) < step.high - slack => {
                    return Witness::Denies;
                }
                false if (-size..0).contains(&own) => return Witness::Shows(item),
                _ => {}
            }
        }
        let is_later = |&item: &usize| {
            let time = line.time(item);
            let only_after = time > step.high + step.fall.pace.period
                || (step.low - slack..step.start - SECOND as i128).contains(&time);
            only_after && step.end.is_none_or(|end| time <= end + RESET_PAUSE_NS as i128)
        };
        (self.from..line.len()).find(is_later).map_or(Witness::Silent, Witness::Spans)
    }
}

impl Step {
    /// How far from `high` another stream may have seen the step.
    fn slack(&self) -> i128 {
        LATENCY_NS + self.fall.pace.period + 4 * self.fall.pace.noise
    }

    /// What is added to the times after it. The steadiest stream measures that best. After a restart of
    /// everything nothing does, and a pause keeps the two parts from being taken for one.
    fn size(&self, walks: &[Walk<'_, '_>], witnesses: &[Witness]) -> i128 {
        let (mut seen, mut goes_on) = (Vec::new(), false);
        for (walk, witness) in walks.iter().zip(witnesses) {
            match (witness, walk.falls.front()) {
                (Witness::Falls(_), Some(&(fall, _))) => seen.push(walk.step(fall)),
                (Witness::Denies | Witness::Silent, _) => {
                    let last = walk.line.len().checked_sub(1).map(|item| walk.line.time(item));
                    goes_on |= last > Some(self.high + self.slack());
                }
                _ => {}
            }
        }
        if self.is_restart && !goes_on {
            let high = seen.iter().map(|step| step.high).fold(self.high, i128::max);
            let low = seen.iter().map(|step| step.low).fold(self.low, i128::min);
            return high - low + i128::from(RESET_PAUSE_NS);
        }
        let on_clock = seen.iter().filter(|step| step.clock == self.clock).map(|step| step.fall);
        // A stream that comes in bursts has no period, and its step includes the wait for a burst.
        let unsteadiness = |Fall { pace, .. }: &Fall| (pace.period == 0, pace.noise, pace.period);
        on_clock.min_by_key(unsteadiness).unwrap_or(self.fall).size
    }
}

/// Whether the items from `item` on repeat earlier ones, as when a logger sends a block again.
fn is_stored_twice(
    recording: &dyn Recording,
    index: usize,
    line: &Line<'_>,
    item: usize,
) -> Result<bool> {
    let low = line.time(item);
    let Some(twin) = (0..item).rev().find(|&at| line.time(at) <= low) else { return Ok(false) };
    let values = |item: usize| {
        let sample = line.track.source.sample_of(item);
        recording.read_batch(index, sample..sample + 1, Select::All).map(|batch| batch.values)
    };
    // A count that began again may well begin with the same values, so the twins are spread out.
    let count = (item - twin).min(line.len() - item);
    for at in (0..count).rev().step_by(count.div_ceil(TWINS)) {
        let (first, second) = (twin + at, item + at);
        if line.time(first) != line.time(second) || values(first)? != values(second)? {
            return Ok(false);
        }
    }
    Ok(true)
}
