//! The timesync table and the aligned table, with the columns that a Parquet export gives them.

use arrow_array::{Array, Int64Array};
use ca3_core::{
    Ca3File, Column, Field, Kind, Reason, Recording, Scalar, Subset, Type, Validity, arrays,
};
use ca3_format::{Names, VALIDITY_SUFFIX};
use ca3_timesync::{Alignment, Span};
use serde_json::{Map, Value as Json};

use crate::error::{Result, usage};

type Columns = Vec<(Field, Column<'static>)>;

/// `options` has the options that decide the rows, and may have `streams`.
pub(crate) fn build(file: &Ca3File, aligned: bool, options: &str) -> Result<Columns> {
    let mut options: Map<String, Json> = serde_json::from_str(options)?;
    let streams: Option<Vec<String>> =
        serde_json::from_value(options.remove("streams").unwrap_or_default())?;
    let known = serde_json::to_value(ca3_timesync::Options::default())?;
    let is_known = |key: &String| key == "sync" || known.get(key.replace('_', "-")).is_some();
    if let Some(key) = options.keys().find(|key| !is_known(key)) {
        return Err(usage(format!("{key:?} is not one of the options that decide the rows")));
    }
    let options = ca3::Options::from_json(options.into())?;
    let is_chosen =
        |name: &str| streams.as_ref().is_none_or(|all| all.iter().any(|one| one == name));
    let recording = Subset::new(file, is_chosen);
    let options = options.linked_timesync(file, &recording)?;
    let alignment = Alignment::resolve(&recording, &options, Span::Reference)?;
    let names = Names::of(recording.catalog());
    if aligned { values(&recording, &alignment, &names) } else { timesync(&alignment, &names) }
}

fn timesync(alignment: &Alignment, names: &Names) -> Result<Columns> {
    let (schema, batches) = alignment.table(&names.streams);
    let describe = |column: &arrow_schema::FieldRef| {
        let ty = arrays::scalar_of(column.data_type()).map_or(Type::Text, Type::from);
        let mut field = Field::new(column.name(), ty);
        field.validity = column.is_nullable().then_some(Validity::PerField);
        (field, Column::default())
    };
    let mut table: Columns = schema.fields().iter().map(describe).collect();
    for batch in batches {
        for (column, cells) in table.iter_mut().zip(batch?.columns()) {
            let code = |row| if cells.is_null(row) { Reason::MISSING } else { Reason::VALID };
            append(column, cells, &(0..cells.len()).map(code).collect::<Vec<_>>())?;
        }
    }
    Ok(table)
}

fn values(recording: &dyn Recording, alignment: &Alignment, names: &Names) -> Result<Columns> {
    let rows = Int64Array::from_iter_values(0..alignment.row_count() as i64);
    let mut table = Columns::new();
    for (name, cells) in [("row", rows), ("time_ns", alignment.row_times().to_vec().into())] {
        let mut column = (Field::new(name, Scalar::I64), Column::default());
        append(&mut column, &cells, &[])?;
        table.push(column);
    }
    let streams = recording.catalog().streams.iter().enumerate();
    let mut signals: Vec<_> = streams.filter(|(_, stream)| stream.kind == Kind::Signal).collect();
    signals.sort_by_key(|(_, stream)| &stream.name);
    for (index, stream) in signals {
        let fields = alignment.aligned_fields(index).into_iter();
        let mut columns: Columns = fields.map(|field| (field, Column::default())).collect();
        for batch in alignment.values(recording, index) {
            let batch = batch?;
            for (at, (column, cells)) in columns.iter_mut().zip(&batch.values).enumerate() {
                append(column, cells, batch.codes(at))?;
            }
        }
        for (at, (mut field, column)) in columns.into_iter().enumerate() {
            field.name = format!("{}.{}", names.streams[index], names.fields[index][at]);
            let codes = stream.fields[at].validity.map(|_| codes_column(&field, &column));
            table.extend([(field, column)].into_iter().chain(codes));
        }
    }
    Ok(table)
}

fn codes_column(field: &Field, column: &Column<'static>) -> (Field, Column<'static>) {
    let shape =
        if field.validity == Some(Validity::PerElement) { field.ty.shape() } else { vec![] };
    let name = format!("{}{VALIDITY_SUFFIX}", field.name);
    let codes = Column { values: column.validity.clone(), ..Column::default() };
    (Field::new(name, Type::array(&shape, Scalar::U8)), codes)
}

fn append(
    (field, column): &mut (Field, Column<'_>),
    cells: &dyn Array,
    codes: &[u8],
) -> Result<()> {
    let packed = arrays::pack(&field.ty, cells)?;
    column.values.to_mut().extend_from_slice(&packed.values);
    column.lengths.extend(packed.lengths);
    if field.validity.is_some() {
        column.validity.to_mut().extend_from_slice(codes);
    }
    Ok(())
}
