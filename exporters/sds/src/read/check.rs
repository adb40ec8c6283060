//! Whether an export's records and documents are those that its recordings give.

use std::path::Path;

use ca3_archive::document;
use ca3_format::{Error, Result, View, existing, in_order};
use rayon::prelude::*;

use crate::layout::record::{self, Record, Summary, Tensor};
use crate::layout::tables::{self, RecordTable};
use crate::layout::windows::Windows;
use crate::read::Export;

/// Byte for byte, since each document states the size of those it names.
pub(crate) fn document(root: &Path, path: &str, expected: &str) -> Result<()> {
    let path = existing(root, path)?;
    let found = document::read_bytes(&path)?;
    if found == expected.as_bytes() {
        return Ok(());
    }
    let found = String::from_utf8_lossy(&found);
    let pairs = found.split_inclusive('\n').zip(expected.split_inclusive('\n'));
    let same = pairs.take_while(|(found, expected)| found == expected).count();
    let wanted = expected.lines().nth(same).map_or("nothing", str::trim);
    Err(Error::mismatch(path, format!("line {}: the recordings give {wanted}", same + 1)))
}

pub(crate) fn records(export: &Export, view: &View<'_>) -> Result<()> {
    let windows = Windows::new(view, export.window_rows);
    let tables = tables::all(view).into_par_iter();
    let counts = in_order(tables.map(|it| table(export, RecordTable::new(view, it, &windows)?)))?;
    let expected = counts.iter().sum::<u64>();
    match [&export.summaries, &export.data].into_iter().find(|shard| shard.count() != expected) {
        Some(shard) => Err(Error::mismatch(
            shard.path(),
            format!("it has {} records, and the recording gives {expected}", shard.count()),
        )),
        None => Ok(()),
    }
}

/// Gives the number of its records.
fn table(export: &Export, table: RecordTable<'_>) -> Result<u64> {
    let (mut data, mut summaries) = (export.data.reader()?, export.summaries.reader()?);
    let (mut places, mut count) = (export.places_of(&table.name).iter(), 0);
    table.visit_records(|expected| {
        let differs = |path: &Path, how: &str| {
            Error::mismatch(path, format!("record {:?}{how}", expected.id))
        };
        let place = places.next().ok_or_else(|| differs(summaries.path(), " is missing"))?;
        count += 1;
        let (found, outline) = (data.read(place.record, Record::decode)?, expected.summary());
        let difference = summary_difference(&found.summary(), &outline);
        if let Some(how) = difference.or_else(|| value_difference(&found, &expected)) {
            return Err(differs(data.path(), &how));
        }
        let found = summaries.read(place.record, |json| record::parse(json))?;
        summary_difference(&found, &outline)
            .map_or(Ok(()), |how| Err(differs(summaries.path(), &how)))
    })?;
    Ok(count)
}

fn summary_difference(found: &Summary, expected: &Summary) -> Option<String> {
    if found == expected {
        return None;
    }
    let mut names = expected.fields.keys().chain(found.fields.keys());
    let what = match names.find(|&name| found.fields.get(name) != expected.fields.get(name)) {
        Some(name) => format!(", field {name:?}: its type, axes or metadata"),
        None => ": its id, scene or metadata".to_owned(),
    };
    Some(format!("{what} are not what the recording gives"))
}

/// For records with equal summaries.
fn value_difference(found: &Record, expected: &Record) -> Option<String> {
    let mut fields = expected.fields.iter().zip(found.fields.values());
    let ((name, Tensor { bytes, axes, .. }), changed) =
        fields.find(|((_, expected), found)| expected.bytes != found.bytes)?;
    let byte = bytes.iter().zip(&changed.bytes).take_while(|(a, b)| a == b).count();
    let axis = axes.first()?;
    let index = byte / (bytes.len() / axis.length);
    let place = match expected.metadata.get("first").and_then(|first| first.as_u64()) {
        Some(first) if axis.coordinate.is_some() => format!("row {}", first + index as u64),
        _ => format!("item {index}"),
    };
    Some(format!(", field {name:?}, {place}: the value is not what the recording gives"))
}
