//! From Arrow arrays to stored bytes.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::with_primitive;
use crate::{Column, Error, Result, Type};

/// The stored bytes of an array's values, borrowed where Arrow lays them out the same way. The column
/// has no validity codes. A null is packed as zero.
pub fn pack<'a>(ty: &Type, array: &'a dyn Array) -> Result<Column<'a>> {
    let view = View::of(ty, array)
        .ok_or_else(|| Error::invalid(format!("{} values are not {ty}", array.data_type())))?;
    let mut column = Column::default();
    let count = array.len();
    if let Some(bytes) = view.borrowed() {
        column.values = bytes.into();
    } else if let (Shape::Bytes(offsets, bytes), None) = (&view.shape, view.nulls) {
        column.lengths = offsets.windows(2).map(|pair| (pair[1] - pair[0]) as u32).collect();
        column.values = bytes[offsets[0] as usize..offsets[count] as usize].into();
    } else if ty.fixed_size().is_some() {
        view.write(0..count, column.values.to_mut());
    } else {
        let mut values = Vec::new();
        for index in 0..count {
            let start = values.len();
            view.write(index..index + 1, &mut values);
            if matches!(view.shape, Shape::Bytes(..)) {
                // Outermost text and bytes have their length in `lengths` alone.
                values.drain(start..start + 4);
            }
            column.lengths.push(u32::try_from(values.len() - start).unwrap_or(u32::MAX));
        }
        column.values = Cow::Owned(values);
    }
    Ok(column)
}

/// An array's buffers, found once instead of once per value.
struct View<'a> {
    shape: Shape<'a>,
    nulls: Option<&'a NullBuffer>,
}

enum Shape<'a> {
    Numbers(usize, &'a [u8]),
    Bools(&'a BooleanBuffer),
    Bytes(&'a [i32], &'a [u8]),
    Array(usize, Box<View<'a>>),
    List(&'a [i32], Box<View<'a>>),
    Struct(Vec<View<'a>>),
}

impl<'a> View<'a> {
    fn of(ty: &Type, array: &'a dyn Array) -> Option<Self> {
        let shape = match ty {
            Type::Scalar(scalar) => with_primitive!(
                scalar,
                T => Shape::Numbers(scalar.size(), array.as_primitive_opt::<T>()?.values().inner().as_slice()),
                Shape::Bools(array.as_boolean_opt()?.values())
            ),
            Type::Text => array
                .as_string_opt::<i32>()
                .map(|text| Shape::Bytes(text.value_offsets(), text.value_data()))?,
            Type::Bytes => array
                .as_binary_opt::<i32>()
                .map(|bytes| Shape::Bytes(bytes.value_offsets(), bytes.value_data()))?,
            Type::Array(length, inner) => {
                let list = array
                    .as_fixed_size_list_opt()
                    .filter(|list| list.value_length() as u32 == *length)?;
                Shape::Array(*length as usize, Box::new(Self::of(inner, list.values())?))
            }
            Type::List(inner) => {
                let list = array.as_list_opt::<i32>()?;
                Shape::List(list.value_offsets(), Box::new(Self::of(inner, list.values())?))
            }
            Type::Struct(members) => {
                let found = array.as_struct_opt().filter(|it| it.num_columns() == members.len())?;
                let is_of_another = |(member, field): (&crate::Field, &arrow_schema::FieldRef)| {
                    *field.name() != member.name
                        && members.iter().any(|it| it.name == *field.name())
                };
                // Members go by position, so the same names in another order would be swapped.
                if members.iter().zip(found.fields()).any(is_of_another) {
                    return None;
                }
                let columns = members.iter().zip(found.columns());
                let views = columns.map(|(member, column)| Self::of(&member.ty, column));
                Shape::Struct(views.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some(Self { shape, nulls: array.nulls().filter(|nulls| nulls.null_count() > 0) })
    }

    fn borrowed(&self) -> Option<&'a [u8]> {
        match &self.shape {
            _ if self.nulls.is_some() => None,
            Shape::Numbers(_, bytes) => Some(bytes),
            Shape::Array(_, inner) => inner.borrowed(),
            _ => None,
        }
    }

    /// The size of the zero value: zero numbers, and empty text, bytes and lists.
    fn zero_bytes(&self) -> usize {
        match &self.shape {
            Shape::Numbers(size, _) => *size,
            Shape::Bools(_) => 1,
            Shape::Bytes(..) | Shape::List(..) => 4,
            Shape::Array(length, inner) => length * inner.zero_bytes(),
            Shape::Struct(members) => members.iter().map(Self::zero_bytes).sum(),
        }
    }

    fn write(&self, range: Range<usize>, out: &mut Vec<u8>) {
        let Some(nulls) = self.nulls else { return self.write_present(range, out) };
        let zero_bytes = self.zero_bytes();
        let mut next = 0;
        for (start, end) in nulls.inner().slice(range.start, range.len()).set_slices() {
            out.resize(out.len() + (start - next) * zero_bytes, 0);
            self.write_present(range.start + start..range.start + end, out);
            next = end;
        }
        out.resize(out.len() + (range.len() - next) * zero_bytes, 0);
    }

    fn write_present(&self, range: Range<usize>, out: &mut Vec<u8>) {
        let counted = |offsets: &[i32], index: usize, out: &mut Vec<u8>| {
            out.extend((offsets[index + 1] - offsets[index]).to_le_bytes());
            offsets[index] as usize..offsets[index + 1] as usize
        };
        match &self.shape {
            Shape::Numbers(size, bytes) => {
                out.extend_from_slice(&bytes[range.start * size..range.end * size])
            }
            Shape::Bools(flags) => out.extend(range.map(|index| u8::from(flags.value(index)))),
            Shape::Bytes(offsets, bytes) => range.for_each(|index| {
                let span = counted(offsets, index, out);
                out.extend_from_slice(&bytes[span]);
            }),
            Shape::Array(length, inner) => {
                inner.write(range.start * length..range.end * length, out)
            }
            Shape::List(offsets, inner) => {
                range.for_each(|index| inner.write(counted(offsets, index, out), out))
            }
            Shape::Struct(members) => {
                range.for_each(|index| {
                    members.iter().for_each(|member| member.write(index..index + 1, out))
                });
            }
        }
    }
}
