//! From stored bytes to Arrow arrays.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, ListArray, PrimitiveArray, StringArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, OffsetBuffer};

use super::{item, member_fields, reshape, with_primitive};
use crate::{Column, Error, Field, Result, Scalar, Type};

/// The Arrow array of `count` stored values of a field.
pub fn unpack(field: &Field, column: &Column<'_>, count: usize) -> Result<ArrayRef> {
    column
        .check_values(field, count)
        .map_err(|error| Error::invalid(format!("field {:?}: {error}", field.name)))?;
    let mut builder = Builder::new(&field.ty);
    if matches!(field.ty, Type::Text | Type::Bytes) {
        builder.bytes.extend_from_slice(&column.values);
        builder.lengths.clone_from(&column.lengths);
    } else {
        builder.read(&mut &column.values[..], count);
    }
    builder.finish()
}

/// Whether the stored values of a type are an Arrow buffer as they are, whatever their bytes.
pub(crate) fn is_numbers(ty: &Type) -> bool {
    match ty {
        Type::Array(_, inner) => is_numbers(inner),
        Type::Scalar(scalar) => *scalar != Scalar::Bool,
        _ => false,
    }
}

/// The array of a type that [`is_numbers`], in the memory that holds its stored values.
pub(crate) fn adopt(ty: &Type, values: Buffer) -> Result<ArrayRef> {
    let not_numbers = || Error::invalid(format!("{ty} values are not numbers"));
    match ty {
        Type::Array(length, inner) => reshape(adopt(inner, values)?, &[*length]),
        Type::Scalar(scalar) => {
            // Allocators do align a vector of bytes, but do not promise it.
            let is_aligned = values.as_ptr().addr().is_multiple_of(scalar.size());
            let values = if is_aligned { values } else { Buffer::from(values.as_slice()) };
            with_primitive!(
                scalar,
                T => Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), None))),
                Err(not_numbers())
            )
        }
        _ => Err(not_numbers()),
    }
}

/// `count` zero values, which is what absent slots hold: zero numbers, and empty text, bytes and lists.
pub fn zeros(ty: &Type, count: usize) -> Result<ArrayRef> {
    let mut builder = Builder::new(ty);
    builder.push_zeros(count);
    builder.finish()
}

/// Gathers the buffers of one level of a type.
struct Builder<'a> {
    ty: &'a Type,
    bytes: MutableBuffer,
    lengths: Vec<u32>,
    children: Vec<Self>,
}

impl<'a> Builder<'a> {
    fn new(ty: &'a Type) -> Self {
        let children = match ty {
            Type::Array(_, inner) | Type::List(inner) => vec![Self::new(inner)],
            Type::Struct(members) => members.iter().map(|member| Self::new(&member.ty)).collect(),
            _ => Vec::new(),
        };
        Self { ty, bytes: MutableBuffer::new(0), lengths: Vec::new(), children }
    }

    /// Takes `count` values from the front of `packed`, which has been checked to hold them.
    fn read(&mut self, packed: &mut &[u8], count: usize) {
        fn take<'b>(packed: &mut &'b [u8], count: usize) -> &'b [u8] {
            packed.split_off(..count).unwrap_or_default()
        }
        match self.ty {
            Type::Scalar(scalar) => {
                self.bytes.extend_from_slice(take(packed, count * scalar.size()))
            }
            Type::Array(length, _) => self.children[0].read(packed, count * *length as usize),
            Type::Struct(_) => (0..count)
                .for_each(|_| self.children.iter_mut().for_each(|child| child.read(packed, 1))),
            _ => (0..count).for_each(|_| {
                let length = take(packed, 4).try_into().map_or(0, u32::from_le_bytes);
                self.lengths.push(length);
                match self.children.first_mut() {
                    Some(items) => items.read(packed, length as usize),
                    None => self.bytes.extend_from_slice(take(packed, length as usize)),
                }
            }),
        }
    }

    fn push_zeros(&mut self, count: usize) {
        match self.ty {
            Type::Scalar(scalar) => self.bytes.extend_zeros(count * scalar.size()),
            Type::Array(length, _) => self.children[0].push_zeros(count * *length as usize),
            Type::Struct(_) => self.children.iter_mut().for_each(|child| child.push_zeros(count)),
            _ => self.lengths.resize(count, 0),
        }
    }

    fn finish(self) -> Result<ArrayRef> {
        if self.lengths.iter().map(|&length| u64::from(length)).sum::<u64>() > i32::MAX as u64 {
            return Err(Error::invalid("one batch holds more than 2 GiB; use smaller batches"));
        }
        let offsets = || {
            OffsetBuffer::<i32>::from_lengths(self.lengths.iter().map(|&length| length as usize))
        };
        let bytes = Buffer::from(self.bytes);
        let mut children =
            self.children.into_iter().map(Self::finish).collect::<Result<Vec<_>>>()?;
        Ok(match self.ty {
            Type::Scalar(scalar) => with_primitive!(
                scalar,
                T => Arc::new(PrimitiveArray::<T>::new(bytes.into(), None)),
                Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(bytes.len(), |at| bytes[at] != 0), None))
            ),
            Type::Text => Arc::new(StringArray::try_new(offsets(), bytes, None)?),
            Type::Array(length, _) => reshape(children.remove(0), &[*length])?,
            Type::List(_) => {
                let items = children.remove(0);
                Arc::new(ListArray::try_new(
                    item(items.data_type().clone()),
                    offsets(),
                    items,
                    None,
                )?)
            }
            Type::Struct(members) => {
                Arc::new(StructArray::try_new(member_fields(members), children, None)?)
            }
            _ => Arc::new(BinaryArray::try_new(offsets(), bytes, None)?),
        })
    }
}
