//! What the order of rows, and the other times of a recording, add to a dataset of times.

use std::collections::BTreeMap;
use std::ops::Range;

use ca3_format::{Notes, Result};
use ca3_ingest::time::TimeOptions;
use ca3_ingest::time::wraps::{self, Counter};

use super::inventory::{Item, batches};
use super::times::{Times, texts};

/// Times, with the rows that have one.
pub(super) type Timed = (Times, Vec<Range<u64>>);

/// Counts on where counters start again, tells the hours apart that came twice, and lets times that count from
/// different dates count from the first. `all` are by the positions of their items.
pub(super) fn correct(
    all: &mut BTreeMap<usize, Timed>,
    items: &[Item],
    options: &TimeOptions,
    notes: &mut Notes,
) -> Result<()> {
    let earliest = all.values().filter_map(|(times, _)| times.epoch).min();
    let mut counted = Vec::new();
    for (&position, (times, rows)) in all.iter_mut() {
        let item = &items[position];
        let what = format!("{:?} in {}", item.path(), item.dataset.file_path().display());
        let first = texts(item, 0..item.rows().min(1))?.concat();
        if let Some(mut folds) = times.form().and_then(|form| form.folds(&first)) {
            each(times, item, rows, |row, time| folds.observe(row, time))?;
            times.shifts = folds.finish(&what, notes);
        }
        let Some((own, earliest)) = times.epoch.zip(earliest) else {
            let mut counter = Counter::new(what, times.unit());
            each(times, item, rows, |row, time| counter.observe(row, time))?;
            counted.push((times, counter));
            continue;
        };
        (times.shifts.base, times.epoch) = (own.saturating_sub(earliest), Some(earliest));
        if times.shifts.base % times.tick_ns() != 0 {
            notes.doubt(format!(
                "{what} counts from another date than the other times, and was moved to theirs only by whole \
                 ticks. Move it by the other {} ns with --offset",
                times.shifts.base % times.tick_ns()
            ));
        }
    }
    let counters: Vec<_> = counted.iter().map(|(_, counter)| counter).collect();
    let shifts = wraps::unwrap(&counters, options.wrap, notes);
    counted.into_iter().zip(shifts).for_each(|((times, _), shifts)| times.shifts = shifts);
    Ok(())
}

/// Gives each row's number and its nanoseconds to `take`.
fn each(
    times: &Times,
    item: &Item,
    rows: &[Range<u64>],
    mut take: impl FnMut(u64, i64),
) -> Result<()> {
    for range in batches(&[&item.dataset], rows)? {
        let range = range?;
        range
            .clone()
            .zip(times.read(range)?.0)
            .for_each(|(row, tick)| take(row, tick.saturating_mul(times.tick_ns())));
    }
    Ok(())
}
