//! Sync files, whose pairs link a clock to the reference.

use ca3_core::SyncPair;
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::wraps::Counter;

use crate::options::Options;
use crate::table::heading::words;
use crate::table::records::is_empty;
use crate::table::{Survey, Table};
use crate::time::columns::TimeCells;
use crate::time::reader::{TimeContext, TimeReader};
use crate::time::{Era, Shifts, names};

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
