//! Finds the first cell in which two tables differ.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use ca3_core::arrays;

use ca3_format::{Error, Result};

/// The first position at which two arrays of one type and length differ, bit for bit.
pub fn first_difference(left: &dyn Array, right: &dyn Array) -> Option<usize> {
    let same = |count: usize| left.slice(0, count).to_data() == right.slice(0, count).to_data();
    let (mut equal, mut different) = (0, left.len().min(right.len()));
    if same(different) {
        return (left.len() != right.len()).then_some(different);
    }
    while different > equal + 1 {
        let middle = equal.midpoint(different);
        if same(middle) { equal = middle } else { different = middle }
    }
    Some(equal)
}

/// Checks that two tables with the same columns hold the same rows, however they are cut into batches.
/// The error names the first row that differs, and its column.
pub fn check_table(
    path: &Path,
    expected: impl IntoIterator<Item = Result<RecordBatch>>,
    found: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    check_table_by(path, expected, found, difference)
}

/// The same by another rule. `difference` is given equally many expected and found rows, and the
/// number of the first. It says what is wrong with them, if anything is.
pub fn check_table_by(
    path: &Path,
    expected: impl IntoIterator<Item = Result<RecordBatch>>,
    found: impl IntoIterator<Item = Result<RecordBatch>>,
    difference: impl Fn(&RecordBatch, &RecordBatch, usize) -> Option<String>,
) -> Result<()> {
    check_rows(path, &mut expected.into_iter(), &mut found.into_iter(), &difference)
}

fn check_rows(
    path: &Path,
    expected: &mut dyn Iterator<Item = Result<RecordBatch>>,
    found: &mut dyn Iterator<Item = Result<RecordBatch>>,
    difference: &dyn Fn(&RecordBatch, &RecordBatch, usize) -> Option<String>,
) -> Result<()> {
    let mut found = found.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
    let mut unread = None;
    let mut row = 0;
    for expected in expected {
        let mut expected = expected?;
        while expected.num_rows() > 0 {
            let ended =
                || Error::mismatch(path, format!("row {row} and those after it are missing"));
            let stored: RecordBatch =
                unread.take().map(Ok).or_else(|| found.next()).ok_or_else(ended)??;
            let count = expected.num_rows().min(stored.num_rows());
            if let Some(problem) =
                difference(&expected.slice(0, count), &stored.slice(0, count), row)
            {
                return Err(Error::mismatch(path, problem));
            }
            expected = expected.slice(count, expected.num_rows() - count);
            unread =
                (count < stored.num_rows()).then(|| stored.slice(count, stored.num_rows() - count));
            row += count;
        }
    }
    match unread.map(Ok).or_else(|| found.next()).transpose()? {
        Some(_) => Err(Error::mismatch(path, format!("row {row} and those after it were added"))),
        None => Ok(()),
    }
}

fn difference(expected: &RecordBatch, found: &RecordBatch, first_row: usize) -> Option<String> {
    if expected.num_columns() != found.num_columns() {
        return Some(format!(
            "it has {} columns, not {}",
            found.num_columns(),
            expected.num_columns()
        ));
    }
    let pairs = expected.columns().iter().zip(found.columns()).enumerate();
    let differences = pairs.filter_map(|(column, (expected, found))| {
        Some((first_difference(expected, found)?, column))
    });
    let (row, column) = differences.min()?;
    let cells = [found, expected].map(|batch| cell_text(&batch.column(column).slice(row, 1)));
    let name = expected.schema_ref().field(column).name();
    Some(format!("column {name:?}, row {}: {}", first_row + row, changed_value(cells)))
}

/// Words for a value that is not the expected one, given the text of the found and of the expected.
pub fn changed_value(texts: [Option<String>; 2]) -> String {
    match texts {
        [Some(found), Some(expected)] if found != expected => {
            format!("found {found}, but the recording gives {expected}")
        }
        _ => "the value is not what the recording gives".to_owned(),
    }
}

/// A cell that is short enough to show.
fn cell_text(cell: &ArrayRef) -> Option<String> {
    if arrays::null_elements(cell).is_some() {
        return Some("a null".to_owned());
    }
    if let Some(integers) = cell.as_primitive_opt::<Int64Type>() {
        return Some(integers.value(0).to_string());
    }
    match (cell.as_string_opt::<i32>(), arrays::numbers(cell).as_deref()) {
        (Some(text), _) if text.value(0).len() <= 80 => Some(format!("{:?}", text.value(0))),
        (_, Ok([number])) => Some(number.to_string()),
        (_, Ok(numbers)) if numbers.len() <= 8 => Some(format!("{numbers:?}")),
        _ => None,
    }
}
