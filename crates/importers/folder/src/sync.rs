//! Sync files, and the resets of the clocks that they describe.

use std::path::Path;

use ca3_core::{Segment, SyncPair};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::wraps::Counter;

use crate::options::Options;
use crate::table::heading::words;
use crate::table::records::is_empty;
use crate::table::{Survey, Table};
use crate::time::columns::TimeCells;
use crate::time::reader::{TimeContext, TimeReader};
use crate::time::{Era, SECOND, Shifts, names};

/// The pairs in a sync file, numbered by segment, what their reference times count from, and the counter
/// behind those.
pub fn read(
    table: &Table,
    options: &Options,
    notes: &mut Notes,
) -> Result<(Vec<SyncPair>, Option<Era>, Option<Counter>)> {
    let survey = Survey::of(table)?;
    table.report(&survey, notes);
    let columns = || (0..survey.columns.len()).filter(|&at| !table.headings()[at].name.is_empty());
    let with_word = |known: &[&str]| {
        columns().find(|&at| {
            words(&table.headings()[at].name).iter().any(|word| known.contains(&&**word))
        })
    };
    let (reference, round_trip) =
        (with_word(&["reference", "ref"]), with_word(&["rtt", "round", "roundtrip"]));
    let rest = || columns().filter(|&at| Some(at) != reference && Some(at) != round_trip);
    let own = rest().rev().max_by_key(|&at| names::rank(&table.headings()[at]));
    let (Some(own), Some(reference)) = (own, reference) else {
        let found = table.list_columns(0..survey.columns.len());
        return Err(table.error(format!(
            "a sync file needs the columns time_ns and reference_ns, but it has {found}"
        )));
    };
    let unread: Vec<_> =
        rest().filter(|&at| at != own && !survey.columns[at].is_row_number()).collect();
    if !unread.is_empty() {
        notes.lose(format!(
            "{}: the columns {} were not read",
            table.path.display(),
            table.list_columns(unread)
        ));
    }

    let mut found = table.headings().iter().zip(&survey.columns);
    if found.any(|(heading, it)| heading.name.is_empty() && !it.is_blank() && !it.is_row_number()) {
        notes.pass_over(format!("{}: its columns that have no name", table.path.display()));
    }

    let context = TimeContext { table, survey: &survey, options, stated_unit: None };
    let reader = |column, notes: &mut Notes| {
        TimeReader::in_order(context, TimeCells { column, rest: None }, notes)
    };
    let (own, reference) = (reader(own, notes)?, reader(reference, notes)?);
    let round_trip =
        round_trip.map(|column| Ok::<_, Error>((column, TimeReader::of_lengths(context, column)?)));
    let round_trip = round_trip.transpose()?;
    let read_pair = |row: &[&str]| {
        let mut pair = SyncPair::new(own.read(row)?, reference.read(row)?);
        let is_known = |cell: &str| !is_empty(cell) && !crate::table::cell::is_not_available(cell);
        if let Some((_, reader)) = round_trip.as_ref().filter(|(column, _)| is_known(row[*column]))
        {
            let time = Some(reader.read(row)?).filter(|&time| time >= 0);
            pair.round_trip_ns = Some(
                time.ok_or("the round-trip time is negative. Leave it empty if it is unknown")?,
            );
        }
        Ok::<_, String>(pair)
    };
    let mut pairs = table.collect_rows(read_pair)?;
    shift(&mut pairs, &own.shifts, &reference.shifts);
    Ok((pairs, reference.era(), reference.counter))
}

/// Corrects each side of the pairs, and numbers their segments.
pub fn shift(pairs: &mut [SyncPair], own: &Shifts, reference: &Shifts) {
    for (row, pair) in (0..).zip(&mut *pairs) {
        pair.time_ns = pair.time_ns.saturating_add(own.at(row));
        pair.other_ns = pair.other_ns.saturating_add(reference.at(row));
    }
    number_segments(pairs);
}

/// A reset is a step back of the clock alone that the pairs on both sides confirm; an outlier is not.
fn number_segments(pairs: &mut [SyncPair]) {
    let offsets: Vec<_> =
        pairs.iter().map(|pair| i128::from(pair.other_ns) - i128::from(pair.time_ns)).collect();
    for at in 1..pairs.len() {
        let jump = offsets[at] - offsets[at - 1];
        let comes_back = offsets.get(at + 1).is_some_and(|next| offsets[at] - next > jump / 2);
        let went_away = at >= 2 && offsets[at - 2] - offsets[at - 1] > jump / 2;
        let falls = pairs[at].time_ns < pairs[at - 1].time_ns
            && pairs[at].other_ns >= pairs[at - 1].other_ns;
        pairs[at].segment = pairs[at - 1].segment + u32::from(falls && !comes_back && !went_away);
    }
}

/// A step back in a stream's times.
#[derive(Debug, Clone, Copy)]
struct Fall {
    sample: u64,
    from: i64,
    to: i64,
}

impl Fall {
    fn depth(self) -> u64 {
        self.from.abs_diff(self.to)
    }
}

/// Finds where a stream's times show the resets of its clock.
pub struct Resets {
    /// The first and the last reading in each segment of the sync file.
    segments: Vec<[i64; 2]>,
    /// The deepest falls so far: one more than can be explained.
    falls: Vec<Fall>,
    /// The last three times, oldest first.
    recent: [Option<i64>; 3],
    first: Option<i64>,
    count: u64,
}

impl Resets {
    /// `None` for a clock without sync pairs.
    pub fn of(pairs: &[SyncPair]) -> Option<Self> {
        let runs = pairs.chunk_by(|a, b| a.segment == b.segment);
        let segments: Vec<_> =
            runs.map(|run| [run[0].time_ns, run[run.len() - 1].time_ns]).collect();
        (!segments.is_empty()).then_some(Self {
            segments,
            falls: Vec::new(),
            recent: [None; 3],
            first: None,
            count: 0,
        })
    }

    pub fn extend(&mut self, times: &[i64]) {
        for &time in times {
            self.look_back(Some(time));
            self.recent = [self.recent[1], self.recent[2], Some(time)];
            self.first.get_or_insert(time);
            self.count += 1;
        }
    }

    /// Judges the latest time by those around it: one stray time, early or late, is no reset.
    fn look_back(&mut self, next: Option<i64>) {
        let [before, Some(from), Some(to)] = self.recent else { return };
        // With no neighbour to judge by, a fall counts only if the sync file has resets at all.
        let is_expected = self.segments.len() > 1;
        let stays_low = next.map_or(is_expected, |next| next <= from);
        if to < from && stays_low && before.map_or(is_expected, |before| before >= to) {
            self.falls.push(Fall { sample: self.count - 1, from, to });
            self.falls.sort_by_key(|fall| std::cmp::Reverse(fall.depth()));
            self.falls.truncate(self.segments.len());
        }
    }

    /// The segments of the stream in `path`, by the numbers of its times.
    pub fn finish(mut self, path: &Path, notes: &mut Notes) -> Result<Vec<Segment>> {
        self.look_back(None);
        let (Some(first), Some(last)) = (self.first, self.recent[2]) else { return Ok(Vec::new()) };
        let known = self.segments.len() - 1;
        if let Some(Fall { sample, from, to }) =
            self.falls.get(known).filter(|fall| fall.depth() > SECOND as u64)
        {
            return Err(Error::file(
                path,
                format!(
                    "its time falls back from {from} ns to {to} ns at sample {sample}, but its sync file \
                     shows no such reset. Add sync pairs from both sides of the reset"
                ),
            ));
        }
        let shallowest =
            self.segments.windows(2).map(|pair| pair[0][1].abs_diff(pair[1][0]) / 2).min();
        self.falls.truncate(known);
        self.falls.retain(|fall| Some(fall.depth()) >= shallowest.min(Some(SECOND as u64)));
        self.falls.sort_by_key(|fall| fall.sample);

        // A stream that missed some segments lies in those whose readings are most like its own.
        let bounds = self.falls.iter().flat_map(|fall| [fall.from, fall.to]);
        let bounds: Vec<_> = [first].into_iter().chain(bounds).chain([last]).collect();
        let distance = |skipped: usize| -> u128 {
            let readings = self.segments[skipped..].as_flattened();
            bounds.iter().zip(readings).map(|(own, known)| u128::from(own.abs_diff(*known))).sum()
        };
        let skipped =
            (0..=known - self.falls.len()).min_by_key(|&skipped| distance(skipped)).unwrap_or(0);
        if self.falls.len() < known {
            notes.warn(format!(
                "{}: its clock was reset {known} times, but its times show {} resets. By their range, it \
                 was taken to start after {skipped} of them",
                path.display(),
                self.falls.len()
            ));
        }
        let starts = [0].into_iter().chain(self.falls.iter().map(|fall| fall.sample));
        let segments = starts
            .zip(skipped as u32..)
            .map(|(first_sample, number)| Segment { first_sample, number });
        Ok(segments.filter(|segment| segment.number > 0).collect())
    }
}
