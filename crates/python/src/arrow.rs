//! Tables through the Arrow PyCapsule interface.

use std::sync::Arc;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::Schema;
use ca3_core::{Field, arrays, json};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::buffers::{Given, given_column};
use crate::error::Result;

/// A stream of one batch, from each column's name, descriptor and values. Absent values become nulls.
#[pyfunction]
pub(crate) fn arrow_stream<'py>(
    py: Python<'py>,
    rows: usize,
    columns: Vec<(String, String, Given<'py>)>,
) -> Result<Bound<'py, PyCapsule>> {
    let (mut fields, mut cells) = (Vec::new(), Vec::new());
    for (name, descriptor, given) in &columns {
        let field: Field = json::from_json(serde_json::from_str(descriptor)?)?;
        let column = given_column(given)?;
        let values = arrays::unpack(&field, &column, rows)?;
        cells.push(arrays::absent_as_null(&field, &values, &column.validity)?);
        fields.push(
            arrow_schema::Field::new(name, arrays::data_type(&field.ty), true)
                .with_metadata(ca3_tables::field_metadata(&field)),
        );
    }
    let schema = Arc::new(Schema::new(fields));
    let batch = RecordBatch::try_new(Arc::clone(&schema), cells)?;
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    Ok(PyCapsule::new_with_value(py, stream, c"arrow_array_stream")?)
}
