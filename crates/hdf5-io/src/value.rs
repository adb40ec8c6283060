//! Values that are held whole.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use ca3_core::arrays::{elements, numbers, pack, scalar_of};
use ca3_core::{Scalar, Type};

use crate::ffi::{self, Place};

/// All of an attribute, or of a dataset that is small enough to hold.
///
/// It is made from a number, a bool or a text, or from a slice or `Vec` of them. Text is written as
/// variable-length UTF-8, with `␀` for NUL. An object reference is read as the path of its target.
#[derive(Debug, Clone)]
pub struct Value {
    pub(crate) shape: Vec<u64>,
    pub(crate) elements: ArrayRef,
}

impl Value {
    /// Elements in row-major order, with their shape, which is empty for a scalar.
    pub fn new(elements: ArrayRef, shape: &[u64]) -> Self {
        Self { shape: shape.to_vec(), elements }
    }

    /// Its shape.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Its elements, flat.
    pub fn elements(&self) -> &ArrayRef {
        &self.elements
    }

    /// Its texts, if it holds text.
    pub fn texts(&self) -> Option<Vec<&str>> {
        Some(elements(&self.elements).as_string_opt::<i32>()?.iter().flatten().collect())
    }

    /// Its text, if it holds exactly one, in any shape.
    pub fn text(&self) -> Option<&str> {
        only(self.texts()?)
    }

    /// Its numbers or bools, as the nearest floats.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        numbers(&self.elements).ok()
    }

    /// Its number, if it holds exactly one, in any shape.
    pub fn number(&self) -> Option<f64> {
        only(self.numbers()?)
    }

    /// Its integers, exactly, if it holds integers of any width.
    pub fn integers(&self) -> Option<Vec<i128>> {
        fn widen<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef) -> Option<Vec<i128>> {
            Some(array.as_primitive_opt::<T>()?.values().iter().map(|&n| n.into()).collect())
        }
        use types::*;
        let signed =
            [widen::<Int8Type>, widen::<Int16Type>, widen::<Int32Type>, widen::<Int64Type>];
        let unsigned =
            [widen::<UInt8Type>, widen::<UInt16Type>, widen::<UInt32Type>, widen::<UInt64Type>];
        signed.iter().chain(&unsigned).find_map(|widen| widen(elements(&self.elements)))
    }

    /// The type in which its elements are written.
    pub(crate) fn element_type(&self) -> Type {
        scalar_of(self.elements.data_type()).map_or(Type::Text, Scalar::into)
    }

    pub(crate) fn extents(&self) -> Vec<usize> {
        self.shape.iter().map(|&length| length as usize).collect()
    }

    pub(crate) fn write(&self, place: Place<'_>) -> hdf5_metno::Result<()> {
        if let Some(texts) = self.elements.as_string_opt::<i32>() {
            let mut terminated = Vec::new();
            texts.iter().for_each(|text| push_terminated(text.unwrap_or(""), &mut terminated));
            return ffi::write_texts(place, &terminated);
        }
        let column = pack(&self.element_type(), &self.elements).map_err(|e| e.to_string())?;
        ffi::write_bytes(place, &column.values)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.elements.to_data() == other.elements.to_data()
    }
}

/// Stands for NUL, which would end an HDF5 string.
pub(crate) const VISIBLE_NUL: char = '␀';

/// A text as an attribute or a small dataset gives it back.
pub fn with_visible_nul(text: &str) -> String {
    text.replace('\0', VISIBLE_NUL.encode_utf8(&mut [0; 4]))
}

pub(crate) fn push_terminated(text: &str, out: &mut Vec<u8>) {
    match text.contains('\0') {
        true => out.extend(with_visible_nul(text).bytes()),
        false => out.extend_from_slice(text.as_bytes()),
    }
    out.push(0);
}

fn only<T>(items: Vec<T>) -> Option<T> {
    <[T; 1]>::try_from(items).ok().map(|[item]| item)
}

macro_rules! value_from {
    ($($item:ty => $array:ty),+) => {$(
        impl From<$item> for Value {
            fn from(item: $item) -> Self {
                Self::new(Arc::new(<$array>::from(vec![item])), &[])
            }
        }

        impl From<Vec<$item>> for Value {
            fn from(items: Vec<$item>) -> Self {
                let shape = [items.len() as u64];
                Self::new(Arc::new(<$array>::from(items)), &shape)
            }
        }

        impl From<&[$item]> for Value {
            fn from(items: &[$item]) -> Self {
                items.to_vec().into()
            }
        }
    )+};
}
value_from!(
    bool => BooleanArray, u8 => UInt8Array, i32 => Int32Array, u32 => UInt32Array, i64 => Int64Array,
    u64 => UInt64Array, f32 => Float32Array, f64 => Float64Array, &str => StringArray,
    String => StringArray
);

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}
