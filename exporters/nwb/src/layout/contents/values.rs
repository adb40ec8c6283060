//! The values of imported objects, in the types that they had.

use std::str::FromStr;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringArray};
use ca3_core::arrays::{unpack, zeros};
use ca3_core::{Column, Field, Scalar};
use ca3_hdf5_io::Value;

use crate::layout::objects::items;
use crate::layout::objects::node::Form;

/// From the metadata. `None` if the text is no such value.
pub(super) fn parsed(text: &str, form: &Form) -> Option<Value> {
    fn all<T: ArrowPrimitiveType<Native: FromStr>>(items: &[String]) -> Option<ArrayRef> {
        let numbers = items.iter().map(|item| item.parse().ok()).collect::<Option<Vec<_>>>()?;
        Some(Arc::new(PrimitiveArray::<T>::from_iter_values(numbers)))
    }
    let items = items(text, form)?;
    let is_set = |item: &String| Some(item.parse::<f64>().ok()? != 0.0);
    let elements: ArrayRef = match form.of.parse() {
        Err(_) => Arc::new(StringArray::from(items)),
        Ok(Scalar::Bool) => {
            Arc::new(BooleanArray::from(items.iter().map(is_set).collect::<Option<Vec<_>>>()?))
        }
        Ok(Scalar::I8) => all::<Int8Type>(&items)?,
        Ok(Scalar::I16) => all::<Int16Type>(&items)?,
        Ok(Scalar::I32) => all::<Int32Type>(&items)?,
        Ok(Scalar::I64) => all::<Int64Type>(&items)?,
        Ok(Scalar::U8) => all::<UInt8Type>(&items)?,
        Ok(Scalar::U16) => all::<UInt16Type>(&items)?,
        Ok(Scalar::U32) => all::<UInt32Type>(&items)?,
        Ok(Scalar::U64) => all::<UInt64Type>(&items)?,
        Ok(Scalar::F16 | Scalar::F32) => all::<Float32Type>(&items)?,
        Ok(_) => all::<Float64Type>(&items)?,
    };
    Some(Value::new(elements, &form.shape))
}

/// From an attachment.
pub(super) fn unpacked(bytes: &[u8], form: &Form) -> Option<Value> {
    let scalar: Scalar = form.of.parse().ok()?;
    let count = form.shape.iter().try_fold(1_u64, |count, &length| count.checked_mul(length))?;
    let column = Column { values: bytes.into(), ..Column::default() };
    let elements = match count {
        0 => zeros(&scalar.into(), 0),
        _ => unpack(&Field::new("value", scalar), &column, count.try_into().ok()?),
    };
    Some(Value::new(elements.ok()?, &form.shape))
}
