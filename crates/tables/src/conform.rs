//! Gives an array that was read the Arrow type that it was written with.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, FixedSizeListArray, ListArray, StructArray, UInt32Array};
use arrow_schema::{ArrowError, DataType};

/// The same values under an Arrow type that differs only in form: lists of one length become fixed-size
/// lists, and inner fields take the wanted names. No number is ever converted.
pub fn conform(array: &ArrayRef, wanted: &DataType) -> Result<ArrayRef, ArrowError> {
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), wanted) {
        (found, _) if found == wanted => array.clone(),
        (DataType::List(_), DataType::List(item)) => {
            let list = array.as_list::<i32>();
            Arc::new(ListArray::try_new(
                item.clone(),
                list.offsets().clone(),
                conform(list.values(), item.data_type())?,
                nulls,
            )?)
        }
        (DataType::List(_), DataType::FixedSizeList(item, length)) => {
            let values =
                conform(&items_of_one_length(array.as_list(), *length)?, item.data_type())?;
            Arc::new(FixedSizeListArray::try_new(item.clone(), *length, values, nulls)?)
        }
        (DataType::FixedSizeList(_, found), DataType::FixedSizeList(item, length))
            if found == length =>
        {
            let values = conform(array.as_fixed_size_list().values(), item.data_type())?;
            Arc::new(FixedSizeListArray::try_new(item.clone(), *length, values, nulls)?)
        }
        (DataType::Struct(found), DataType::Struct(members))
            if found
                .iter()
                .map(|member| member.name())
                .eq(members.iter().map(|member| member.name())) =>
        {
            let columns = array.as_struct().columns().iter().zip(members);
            let columns = columns.map(|(column, member)| conform(column, member.data_type()));
            Arc::new(StructArray::try_new(
                members.clone(),
                columns.collect::<Result<_, _>>()?,
                nulls,
            )?)
        }
        (found, _) => {
            return Err(ArrowError::SchemaError(format!("it has the type {found}, not {wanted}")));
        }
    })
}

/// The items of all lists, with `length` nulls in place of a null list.
fn items_of_one_length(list: &ListArray, length: i32) -> Result<ArrayRef, ArrowError> {
    let offsets = list.value_offsets();
    if offsets.windows(2).all(|pair| pair[1] - pair[0] == length) {
        return Ok(list.values().slice(offsets[0] as usize, list.len() * length as usize));
    }
    if let Some(row) =
        (0..list.len()).find(|&row| list.is_valid(row) && list.value_length(row) != length)
    {
        return Err(ArrowError::SchemaError(format!(
            "a list has {} items, not {length}",
            list.value_length(row)
        )));
    }
    let positions = (0..list.len()).flat_map(|row| {
        (0..length).map(move |item| list.is_valid(row).then(|| (offsets[row] + item) as u32))
    });
    arrow_select::take::take(list.values(), &positions.collect::<UInt32Array>(), None)
}
