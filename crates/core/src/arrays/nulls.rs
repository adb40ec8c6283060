//! Absent values as Arrow nulls, for formats that have them.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::{elements, reshape};
use crate::{Error, Field, Reason, Result};

/// The values with every absent element null. A fixed shape is never null as a whole, since several
/// Parquet readers fail on that; all its elements are.
pub fn absent_as_null(field: &Field, values: &ArrayRef, codes: &[u8]) -> Result<ArrayRef> {
    if !codes.iter().any(|&code| Reason::is_absent(code)) {
        return Ok(values.clone());
    }
    let flat = elements(values);
    let per_code = flat.len() / codes.len();
    if per_code == 0 || per_code * codes.len() != flat.len() {
        return Err(Error::invalid(format!(
            "field {:?}: the validity codes do not fit the values",
            field.name
        )));
    }
    let present = BooleanBuffer::collect_bool(flat.len(), |element| {
        !Reason::is_absent(codes[element / per_code])
    });
    let data = flat.to_data().into_builder().nulls(Some(present.into())).build()?;
    reshape(make_array(data), &field.ty.shape())
}

/// Which of the [`elements`] are null, themselves or through a list around them. `None` if none is.
pub fn null_elements(values: &ArrayRef) -> Option<NullBuffer> {
    let own = values.nulls().filter(|nulls| nulls.null_count() > 0);
    let Some(list) = values.as_fixed_size_list_opt() else { return own.cloned() };
    let outer = own.map(|nulls| nulls.expand(elements(values).len() / values.len()));
    NullBuffer::union(outer.as_ref(), null_elements(list.values()).as_ref())
}
