//! What the file of a recording holds.

pub(crate) mod aloha;
pub(crate) mod attributes;
pub(crate) mod table;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use ca3_core::arrays::{reshape, scalar_of};
use ca3_core::{Batch, Catalog, Field, Hash, Scalar, Select, Stream, Type, json};
use ca3_format::{EMPTY, Result, Source, VALIDITY_SUFFIX, View, derived_columns, stored_fields};
use ca3_hdf5_io::validity_type;

use crate::layout::attributes::{Attributes, SELF};
use crate::layout::table::{Cells, Column, ColumnGroup, TIME};

pub(crate) const MANIFEST: &str = "ca3/manifest";
pub(crate) const SIDE: &str = "ca3/side";
pub(crate) const STREAMS: &str = "streams";
pub(crate) const TICK: &str = "tick";
/// The bytes in `repeat` and `absent`.
const STATUS_WIDTH: usize = 6;

pub(crate) fn file_name(recording: &str) -> String {
    format!("{recording}.h5")
}

pub(crate) fn stream_path(stream: &str) -> String {
    format!("{STREAMS}/{stream}")
}

pub(crate) fn root_attributes(catalog: &Catalog, hash: Hash) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.add_text(SELF, "content_hash", hash);
    attributes.add_catalog(catalog);
    attributes
}

/// A stream at its full rate. With `Select::Timing` it has no cells for the values of its fields.
pub(crate) fn stream<'a>(
    source: &Source<'a>,
    index: usize,
    select: Select,
) -> Result<ColumnGroup<'a>> {
    let (stream, names) = (&source.recording.catalog().streams[index], source.names);
    let mut table = new_table(source, &stream_path(&names.streams[index]));
    table.attributes.add_stream(stream);
    derived_columns(stream.kind)
        .iter()
        .for_each(|name| add_derived(&mut table, name, Scalar::I64.into()));
    table.columns.push(Column::new(TICK, Scalar::I64));
    table.attributes.add_ticks(TICK, stream.tick, Some(&stream.clock));
    for (column, name) in stream.times.iter().zip(&names.times[index]) {
        table.columns.push(Column::new(name, column.kind.scalar()));
        table.attributes.add_ticks(name, column.tick, column.clock.as_ref());
    }
    for at in stored_fields(stream) {
        add_field(&mut table, &names.fields[index][at], stream, &stream.fields[at]);
    }
    let has_values = select == Select::All;
    // The packets of aligned video go elsewhere, and all other fields of frames have a fixed size.
    let select = if has_values && stored_fields(stream).start > 0 { Select::Fixed } else { select };
    table.batches = Box::new(source.read_with_derived(index, select)?.map(move |read| {
        let (batch, derived) = read?;
        let ticks = Arc::new(batch.ticks.clone()) as ArrayRef;
        let times = derived.iter().chain([&ticks]).chain(&batch.times);
        let mut cells: Vec<_> = times.map(|times| Some(Cells::derived(times))).collect();
        for at in stored_fields(stream) {
            push_field(&mut cells, &stream.fields[at], &batch, at, has_values)?;
        }
        Ok(cells)
    }));
    Ok(table)
}

/// Every signal, with one value for each row.
pub(crate) fn aligned<'a>(view: &View<'a>) -> Result<ColumnGroup<'a>> {
    let View { recording, alignment, .. } = *view;
    let mut table = new_table(&view.source, "aligned");
    table.attributes.add(SELF, "rate", alignment.rate().to_f64());
    ["row", TIME].iter().for_each(|name| add_derived(&mut table, name, Scalar::I64.into()));
    let mut signals = Vec::new();
    for stream in view.signals() {
        let shown = alignment.aligned_stream(stream)?;
        for (at, field) in shown.fields.iter().enumerate() {
            add_field(&mut table, &view.column(stream, at), &shown, field);
        }
        signals.push((shown, alignment.values(recording, stream)));
    }
    let batches = alignment.row_times().chunks(alignment.batch_rows());
    let starts = (0_i64..).step_by(alignment.batch_rows());
    table.batches = Box::new(batches.zip(starts).map(move |(times, start)| {
        let rows = Int64Array::from_iter_values(start..start + times.len() as i64);
        let mut cells =
            Vec::from([rows, times.to_vec().into()].map(|c| Some(Cells::new(Arc::new(c), None))));
        for (shown, values) in &mut signals {
            let batch = values.next().map_or_else(
                || Ok(Batch::empty(shown)?),
                |batch| batch.map_err(ca3_format::Error::from),
            )?;
            for (at, field) in shown.fields.iter().enumerate() {
                push_field(&mut cells, field, &batch, at, true)?;
            }
        }
        Ok(cells)
    }));
    Ok(table)
}

/// The source sample behind every row.
pub(crate) fn timesync<'a>(source: &Source<'a>) -> ColumnGroup<'a> {
    let (schema, batches) = source.timesync();
    let mut table = new_table(source, "timesync");
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    table.attributes.add(SELF, "columns", names);
    for field in schema.fields() {
        add_derived(
            &mut table,
            field.name(),
            scalar_of(field.data_type()).map_or(Type::Text, Type::Scalar),
        );
    }
    table.batches = Box::new(batches.map(|batch| {
        Ok(batch?.columns().iter().map(|column| Some(Cells::derived(column))).collect())
    }));
    table
}

fn new_table<'a>(source: &Source<'_>, path: &str) -> ColumnGroup<'a> {
    let mut attributes = Attributes::default();
    source
        .alignment
        .plan()
        .clock
        .iter()
        .for_each(|clock| attributes.add_text(TIME, "clock", clock));
    ColumnGroup {
        path: path.to_owned(),
        columns: Vec::new(),
        attributes,
        batches: Box::new(std::iter::empty()),
    }
}

fn add_derived(table: &mut ColumnGroup<'_>, name: &str, ty: Type) {
    if name.ends_with("_ns") {
        table.attributes.add_text(name, "unit", "ns");
    }
    match ty.scalar() {
        Some(Scalar::F64) => table.attributes.add_text(name, "unit", "s"),
        Some(_) if name != TIME => table.attributes.add(name, "_FillValue", EMPTY),
        _ => {}
    }
    let text_width = (ty == Type::Text).then_some(STATUS_WIDTH);
    table.columns.push(Column { text_width, ..Column::new(name, ty) });
}

fn add_field(table: &mut ColumnGroup<'_>, name: &str, stream: &Stream, field: &Field) {
    table.columns.push(Column::new(name, field.ty.clone()));
    table.attributes.add_field(name, field);
    if let Some(ty) = validity_type(field) {
        let name = format!("{name}{VALIDITY_SUFFIX}");
        table.attributes.add_text(&name, "reasons", json::to_json(&stream.reasons));
        table.columns.push(Column::new(name, ty));
    }
}

/// The cells for the columns of [`add_field`].
fn push_field(
    cells: &mut Vec<Option<Cells>>,
    field: &Field,
    batch: &Batch,
    at: usize,
    has_values: bool,
) -> Result<()> {
    let codes = &batch.validity[at];
    cells.push(has_values.then(|| Cells::new(batch.values[at].clone(), codes.clone())));
    if let Some(ty) = validity_type(field) {
        let codes =
            codes.clone().unwrap_or_else(|| vec![0; batch.len() * field.validity_width()].into());
        cells.push(Some(Cells::new(reshape(Arc::new(codes), &ty.shape())?, None)));
    }
    Ok(())
}
