//! Rows that a recorder made room for and never wrote. They read as zeros, or as another fill value.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use ca3_core::Type;
use ca3_core::arrays::{elements, numbers};
use ca3_format::{Notes, Result};

use super::inventory::{Item, batches};
use super::times::texts;

/// A time this large is Unix time in any unit, so zeros before it are no times.
const FAR_FROM_ZERO: f64 = 1e8;

/// Consecutive rows of times with one value that may stand for none.
struct Run {
    rows: Range<u64>,
    value: f64,
    before: Option<f64>,
    after: Option<f64>,
}

/// The rows in which a dataset of times has one. `values` lie along it.
pub(super) fn timed_rows(times: &Item, values: &[&Item]) -> Result<Vec<Range<u64>>> {
    let (fill, mut untimed) = (times.dataset.fill_value(), Vec::new());
    for Run { rows, value, before, after } in runs(times, fill)? {
        let count = rows.end - rows.start;
        let are_blank = || values.iter().all(|item| is_blank(item, rows.clone()));
        let is_untimed = match (before, after) {
            _ if value != 0.0 && value != -1.0 => true,
            (Some(before), None) => before > value && (count > 1 || are_blank()),
            (Some(before), Some(after)) => before > value && after >= before && are_blank(),
            (None, Some(after)) => count > 1 && after > FAR_FROM_ZERO && are_blank(),
            (None, None) => false,
        };
        untimed.extend(is_untimed.then_some(rows));
    }
    Ok(without(&first_rows(times.rows()), &untimed))
}

fn runs(times: &Item, fill: f64) -> Result<Vec<Run>> {
    let (mut runs, mut before) = (Vec::<Run>::new(), None);
    for range in batches(&[&times.dataset], &first_rows(times.rows()))? {
        let range = range?;
        let values = match *times.ty.element() == Type::Text {
            true => Vec::from_iter(
                texts(times, range.clone())?
                    .iter()
                    .map(|it| if it.is_empty() { f64::NAN } else { 1.0 }),
            ),
            false => numbers(&times.read(range.clone())?)?,
        };
        for (row, value) in range.zip(values) {
            let is_odd = value.is_nan() || [0.0, -1.0, fill].contains(&value);
            if let Some(run) = runs.last_mut().filter(|run| run.rows.end == row) {
                if run.value.to_bits() == value.to_bits() {
                    run.rows.end += 1;
                    continue;
                }
                run.after = Some(value);
            }
            if is_odd {
                runs.push(Run { rows: row..row + 1, value, before, after: None });
            }
            before = Some(value);
        }
    }
    Ok(runs)
}

/// Of the `rows` of the datasets along one axis, those before an end that was never written.
///
/// Zeros can be meant, and a writer may leave them to the fill value. So all of the datasets must end blank, and
/// either the file holds nothing there, or pictures end with the rest.
pub(super) fn without_blank_end(
    rows: Vec<Range<u64>>,
    values: &[&Item],
    has_camera: bool,
    has_times: bool,
    notes: &mut Notes,
) -> Vec<Range<u64>> {
    let (Some(last), Some(item)) = (rows.last(), values.first()) else { return rows };
    let end = last.end;
    if !values.iter().all(|item| is_blank(item, end - 1..end)) {
        return rows;
    }
    let written = values.iter().map(|item| written_end(item, end)).max().unwrap_or(0);
    // A reward or a flag is often written only where it is not zero, so it proves nothing alone.
    let is_telling = |item: &&Item| is_measure(item) || has_camera && item.ty.element_count() > 1;
    let telling: Vec<_> = values.iter().copied().filter(is_telling).collect();
    let ends_unstored = |item: &&Item| !item.dataset.unstored(end - 1..end).is_empty();
    let is_unstored = telling.iter().any(ends_unstored) || values.iter().all(ends_unstored);
    let is_sure = match has_camera {
        true => is_unstored || telling.len() > 1,
        false => is_unstored && (!has_times || values.len() > 1),
    };
    if written > 0 && is_sure {
        if has_times {
            notes.pass_over(item.dataset.error("the times of its unwritten rows").to_string());
        }
        return without(&rows, std::slice::from_ref(&(written..end)));
    } else if written > 0 && !has_times && (has_camera || telling.len() > 1) {
        let problem = format!(
            "from row {written} on, it and all beside it hold only the fill value. If those rows were never \
             written, resize the datasets to {written} rows"
        );
        notes.doubt(item.dataset.error(problem).to_string());
    }
    rows
}

/// The frames that a camera's file holds nothing of, with the blank ones before a last such stretch.
pub(super) fn missing_frames(camera: &Item) -> Vec<Range<u64>> {
    let mut missing = camera.dataset.unstored(0..camera.rows());
    if let Some(last) = missing.last_mut().filter(|last| last.end == camera.rows()) {
        last.start = written_end(camera, last.start);
    }
    missing
        .retain(|rows| *rows != (0..camera.rows()) && is_blank(camera, rows.start..rows.start + 1));
    missing
}

/// Tells of the rows of a dataset that are not among those `kept`, and of a kept end that was never written.
pub(super) fn report(item: &Item, kept: &[Range<u64>], notes: &mut Notes) {
    let left = without(&first_rows(item.rows()), kept);
    let said = |rows: &[&Range<u64>], what: &str| {
        let count: u64 = rows.iter().map(|rows| rows.end - rows.start).sum();
        Some(
            item.dataset
                .error(format!("{count} of its rows from {} on {what}", rows.first()?.start))
                .to_string(),
        )
    };
    let (blank, filled): (Vec<_>, Vec<_>) =
        left.iter().partition(|&rows| is_blank(item, rows.clone()));
    notes.warnings.extend(said(&blank, "were never written, and are no samples"));
    notes.losses.extend(said(&filled, "have no timestamp"));

    let end = kept.last().map_or(0, |last| last.end);
    if is_measure(item)
        && end > 0
        && is_blank(item, end - 1..end)
        && !item.dataset.unstored(end - 1..end).is_empty()
    {
        let written = written_end(item, end);
        let problem = format!(
            "its rows from {written} on were never written, unlike those beside them, and read as {}. If that \
             is no value, resize the datasets to {written} rows",
            item.dataset.fill_value()
        );
        if written > 0 {
            notes.doubt(item.dataset.error(problem).to_string());
        }
    }
}

/// Whether its rows are arrays of floats, which are seldom all zero by chance.
fn is_measure(item: &Item) -> bool {
    item.ty.element_count() > 1 && item.ty.scalar().is_some_and(|it| it.is_float())
}

pub(super) fn first_rows(count: u64) -> Vec<Range<u64>> {
    Vec::from_iter((count > 0).then_some(0..count))
}

/// Both are rising ranges.
pub(super) fn without(rows: &[Range<u64>], holes: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut kept = Vec::new();
    for rows in rows {
        let mut start = rows.start;
        let later = &holes[holes.partition_point(|hole| hole.end <= rows.start)..];
        for hole in later.iter().take_while(|hole| hole.start < rows.end) {
            kept.push(start..hole.start);
            start = hole.end;
        }
        kept.push(start..rows.end);
    }
    kept.retain(|rows| !rows.is_empty());
    kept
}

/// The row after the last one before `end` that is not blank.
fn written_end(item: &Item, mut end: u64) -> u64 {
    let mut step = 1;
    while end > 0 && step > 0 {
        let start = end.saturating_sub(step);
        match is_blank(item, start..end) {
            true => (end, step) = (start, step * 2),
            false => step /= 2,
        }
    }
    end
}

/// Whether some rows hold nothing but the fill value. Those that cannot be read do not.
fn is_blank(item: &Item, rows: Range<u64>) -> bool {
    let (fill, rows) = (item.dataset.fill_value(), rows.start..rows.end.min(item.rows()));
    batches(&[&item.dataset], std::slice::from_ref(&rows)).is_ok_and(|mut ranges| {
        ranges.all(|range| {
            range.and_then(|range| item.read(range)).is_ok_and(|it| is_filled_with(&it, fill))
        })
    })
}

fn is_filled_with(rows: &ArrayRef, fill: f64) -> bool {
    let flat = elements(rows);
    if let Some(texts) = flat.as_string_opt::<i32>() {
        texts.iter().flatten().all(str::is_empty)
    } else if let Some(bytes) = flat.as_binary_opt::<i32>() {
        bytes.iter().flatten().all(<[u8]>::is_empty)
    } else if let Some(lists) = flat.as_list_opt::<i32>() {
        lists.iter().flatten().all(|list| list.is_empty())
    } else {
        numbers(flat).is_ok_and(|all| all.iter().all(|&number| number == fill || number.is_nan()))
    }
}
