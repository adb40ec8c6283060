//! A field's values as Arrow arrays.
//!
//! Text is `Utf8`, bytes are `Binary`, an array is a `FixedSizeList` (nested for a shape), a list is a
//! `List` and a struct a `Struct`.

mod nulls;
mod pack;
mod unpack;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, FixedSizeListArray};
use arrow_schema::{DataType, FieldRef, Fields};

pub use nulls::{absent_as_null, null_elements};
pub use pack::pack;
pub(crate) use unpack::{adopt, is_numbers};
pub use unpack::{unpack, zeros};

use crate::{Error, Field, Result, Scalar, Type};

/// Runs `$body` with `$T` as the Arrow primitive type of a scalar, or gives `$bool`.
macro_rules! with_primitive {
    ($scalar:expr, $T:ident => $body:expr, $bool:expr) => {
        with_primitive!(@ $scalar, $T, $body, $bool,
            I8 Int8Type, I16 Int16Type, I32 Int32Type, I64 Int64Type, U8 UInt8Type, U16 UInt16Type,
            U32 UInt32Type, U64 UInt64Type, F16 Float16Type, F32 Float32Type, F64 Float64Type)
    };
    (@ $scalar:expr, $T:ident, $body:expr, $bool:expr, $($variant:ident $arrow:ident),+) => {
        match $scalar {
            $($crate::Scalar::$variant => {
                type $T = arrow_array::types::$arrow;
                $body
            })+
            _ => $bool,
        }
    };
}
use with_primitive;

/// The Arrow type of values of a type.
pub fn data_type(ty: &Type) -> DataType {
    match ty {
        Type::Scalar(scalar) => {
            with_primitive!(scalar, T => <T as arrow_array::ArrowPrimitiveType>::DATA_TYPE, DataType::Boolean)
        }
        Type::Text => DataType::Utf8,
        Type::Array(length, inner) => {
            DataType::FixedSizeList(item(data_type(inner)), *length as i32)
        }
        Type::List(inner) => DataType::List(item(data_type(inner))),
        Type::Struct(members) => DataType::Struct(member_fields(members)),
        _ => DataType::Binary,
    }
}

/// The scalar that an Arrow type stands for.
pub fn scalar_of(arrow_type: &DataType) -> Option<Scalar> {
    use Scalar::*;
    let all = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64];
    all.into_iter().find(|&scalar| data_type(&scalar.into()) == *arrow_type)
}

fn item(data_type: DataType) -> FieldRef {
    Arc::new(arrow_schema::Field::new_list_field(data_type, true))
}

fn member_fields(members: &[Field]) -> Fields {
    members
        .iter()
        .map(|member| arrow_schema::Field::new(&member.name, data_type(&member.ty), true))
        .collect()
}

/// Groups a flat array of elements into values of a shape. An empty shape changes nothing.
pub fn reshape(elements: ArrayRef, shape: &[u32]) -> Result<ArrayRef> {
    shape.iter().rev().try_fold(elements, |inner, &length| {
        let grouped = FixedSizeListArray::try_new(
            item(inner.data_type().clone()),
            length as i32,
            inner,
            None,
        )?;
        Ok(Arc::new(grouped) as ArrayRef)
    })
}

/// The elements inside all fixed-size lists, flat: the reverse of [`reshape`].
pub fn elements(array: &ArrayRef) -> &ArrayRef {
    array.as_fixed_size_list_opt().map_or(array, |list| elements(list.values()))
}

/// The elements of scalars, or of a fixed shape of them, as floats. They are the stored numbers.
pub fn numbers(array: &ArrayRef) -> Result<Vec<f64>> {
    let flat = elements(array);
    let scalar = scalar_of(flat.data_type());
    let scalar = scalar
        .ok_or_else(|| Error::invalid(format!("{} values are not numbers", array.data_type())))?;
    Ok(with_primitive!(
        scalar,
        T => flat.as_primitive::<T>().values().iter().map(|&value| num_traits::AsPrimitive::<f64>::as_(value)).collect(),
        flat.as_boolean().values().iter().map(|flag| f64::from(u8::from(flag))).collect()
    ))
}

/// The elements in the field's unit: stored × conversion + offset.
pub fn physical_numbers(field: &Field, array: &ArrayRef) -> Result<Vec<f64>> {
    let mut values = numbers(array)?;
    if !field.conversion.is_empty() || !field.offset.is_empty() {
        let scales: Vec<_> =
            (0..field.ty.element_count()).map(|element| field.scale(element)).collect();
        for (value, (conversion, offset)) in values.iter_mut().zip(scales.iter().cycle()) {
            *value = *value * conversion + offset;
        }
    }
    Ok(values)
}
