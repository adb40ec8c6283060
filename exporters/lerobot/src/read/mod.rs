//! Reads one recording of an export back, and checks its rows.

pub(crate) mod meta;

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch};
use ca3_core::arrays;
use ca3_format::{Error, Manifest, Result, Rules, Stored, View, existing, in_order};
use ca3_tables::StreamTables;
use ca3_tables::{ParquetFile, changed_value, check_table_by, first_difference};
use rayon::prelude::*;

use crate::layout::depth;
use crate::layout::details::Details;
use crate::layout::rows::Rows;
use crate::layout::schema::{Column, Dtype};

pub(crate) fn open(root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
    let details = Details::of(manifest)?;
    let tables = match &manifest.archived_at {
        _ if details.lossy => StreamTables::default(),
        Some(folder) => StreamTables::open(folder, &manifest.clone().rooted_at_folder())?,
        None => StreamTables::open(root, manifest)?,
    };
    let (root, rules) = (root.to_owned(), manifest.rules.clone());
    Ok(tables.also_checking(move |view| check(&root, &details, view, &rules)))
}

fn check(root: &Path, details: &Details, view: &View, rules: &Rules) -> Result<()> {
    let rows = Rows::new(
        view,
        &details.schema,
        details.task.as_deref(),
        &details.allotment.tasks,
        |rule| rules.has(rule),
    )?;
    let checks = details.numbered().into_par_iter().map(|(episode, number, first_index)| {
        let file = ParquetFile::open(&existing(root, &details.version.data_path(number))?)?;
        file.check_no_other_columns(&rows.table)?;
        let (found, wanted) = (file.row_count(), episode.rows.len());
        if found != wanted as u64 {
            let problem =
                format!("episode {number} has {found} rows, but the recording gives {wanted}");
            return Err(Error::mismatch(file.path(), problem));
        }
        let expected = rows.of(episode, number, first_index)?;
        let stored = file.read(rows.table.clone(), 0..found)?;
        check_table_by(file.path(), expected, stored, |expected, stored, first_row| {
            difference(&rows.columns, expected, stored, first_row)
        })
    });
    in_order(checks).map(drop)
}

/// Names the first cell that differs, with the stream behind it.
fn difference(
    columns: &[Column],
    expected: &RecordBatch,
    found: &RecordBatch,
    first_row: usize,
) -> Option<String> {
    let pairs = expected.columns().iter().zip(found.columns()).enumerate();
    let (row, at) = pairs
        .filter_map(|(at, (one, other))| {
            let first = first_difference(one, other)?;
            let differs = |&row: &usize| {
                columns[at].dtype != Dtype::Image || !depth::same_pixels([one, other], row)
            };
            Some(((first..expected.num_rows()).find(differs)?, at))
        })
        .min()?;
    let (column, cells) =
        (&columns[at], [found, expected].map(|batch| batch.column(at).slice(row, 1)));
    let element =
        first_difference(arrays::elements(&cells[0]), arrays::elements(&cells[1])).unwrap_or(0);
    let stream =
        column.stream_of(element).map_or(String::new(), |name| format!(" (stream {name:?})"));
    let place = if column.width > 1 { format!(", element {element}") } else { String::new() };
    let values = changed_value(cells.map(|cell| show(&cell, element)));
    Some(format!("feature {:?}{stream}, row {}{place}: {values}", column.name, first_row + row))
}

fn show(cell: &ArrayRef, element: usize) -> Option<String> {
    let elements = arrays::elements(cell);
    if arrays::null_elements(cell).is_some_and(|nulls| nulls.is_null(element)) {
        Some("a null".to_owned())
    } else if let Some(integers) = elements.as_primitive_opt::<Int64Type>() {
        Some(integers.values().get(element)?.to_string())
    } else if let Some(floats) = elements.as_primitive_opt::<Float32Type>() {
        Some(format!("{:?}", floats.values().get(element)?))
    } else {
        Some(format!("{:?}", arrays::numbers(cell).ok()?.get(element)?))
    }
}
