//! Asking the library what a datatype is.

use std::ffi::CStr;

use ca3_core::{Scalar, limits};
use hdf5_metno::sync::sync;
use hdf5_metno::types::{Reference, TypeDescriptor};
use hdf5_metno::{Datatype, Result, from_id, h5check};
use hdf5_metno_sys::h5::H5free_memory;
use hdf5_metno_sys::h5t::*;

use crate::element::{Element, Form, Padding};

/// How the values of a datatype lie in memory when they are read without conversion.
pub(crate) fn describe(datatype: &Datatype) -> Result<Element> {
    sync(|| describe_locked(datatype, 0))
}

fn describe_locked(datatype: &Datatype, depth: usize) -> Result<Element> {
    if depth > limits::NESTING {
        return Err(
            format!("its type is nested past the limit of {} levels", limits::NESTING).into()
        );
    }
    let (id, size) = (datatype.id(), datatype.size());
    // SAFETY: new identifiers go straight into handles, and output buffers have the size that the
    // library documents: 32 lengths for an array, and the base type's size for an enumeration.
    unsafe {
        let inner = |id| describe_locked(&from_id(h5check(id)?)?, depth + 1);
        let member_name = |index| {
            let pointer = H5Tget_member_name(id, index);
            if pointer.is_null() {
                return String::new();
            }
            let name = CStr::from_ptr(pointer).to_string_lossy().into_owned();
            H5free_memory(pointer.cast());
            name
        };
        let members = || h5check(H5Tget_nmembers(id)).map(|count| 0..count as u32);
        let number = |scalar: Option<Scalar>| match (scalar, H5Tget_order(id)) {
            (Some(scalar), order @ (H5T_ORDER_LE | H5T_ORDER_BE))
                if H5Tget_precision(id) == 8 * size =>
            {
                Ok(Form::Number { scalar, big_endian: order == H5T_ORDER_BE })
            }
            _ => Err(format!("its {}-bit numbers are of no common kind", H5Tget_precision(id))),
        };
        let integer = |signed| {
            use Scalar::*;
            let kinds = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
            number(kinds.into_iter().find(|scalar| scalar.size() == size))
        };
        let form = match H5Tget_class(id) {
            H5T_INTEGER => integer(H5Tget_sign(id) == H5T_SGN_2)?,
            H5T_BITFIELD => integer(false)?,
            H5T_FLOAT => number(match (size, H5Tget_ebias(id)) {
                (2, 15) => Some(Scalar::F16),
                (4, 127) => Some(Scalar::F32),
                (8, 1023) => Some(Scalar::F64),
                _ => None,
            })?,
            H5T_ENUM => {
                let base = inner(H5Tget_super(id))?;
                let label = |index| {
                    let mut value = vec![0_u8; size.max(base.size)];
                    h5check(H5Tget_member_value(id, index, value.as_mut_ptr().cast()))?;
                    Ok((base.integer(&value), member_name(index)))
                };
                let labels = members()?.map(label).collect::<Result<_>>()?;
                return Ok(base.labelled(labels));
            }
            H5T_STRING if H5Tis_variable_str(id) > 0 => Form::Text,
            H5T_STRING => Form::FixedText(match H5Tget_strpad(id) {
                H5T_STR_NULLTERM => Padding::Terminated,
                H5T_STR_SPACEPAD => Padding::Spaces,
                _ => Padding::Zeros,
            }),
            H5T_OPAQUE => Form::Opaque,
            H5T_VLEN => Form::Sequence(Box::new(inner(H5Tget_super(id))?)),
            H5T_ARRAY => {
                let mut lengths = [0; 32];
                let rank = h5check(H5Tget_array_dims2(id, lengths.as_mut_ptr()))? as usize;
                Form::Array(lengths[..rank].to_vec(), Box::new(inner(H5Tget_super(id))?))
            }
            H5T_COMPOUND => {
                let member = |index| {
                    let element = inner(H5Tget_member_type(id, index))?;
                    Ok((member_name(index), H5Tget_member_offset(id, index), element))
                };
                Form::Compound(members()?.map(member).collect::<Result<_>>()?)
            }
            H5T_REFERENCE
                if datatype.to_descriptor()? == TypeDescriptor::Reference(Reference::Object) =>
            {
                Form::Reference
            }
            class => return Err(format!("its type of class {class:?} cannot be read").into()),
        };
        Ok(Element::new(size, form)?)
    }
}

/// ASCII text of `size` bytes, its closing NUL included. Dimension scales are marked with this kind only.
pub(crate) fn terminated_text_type(size: usize) -> Result<Datatype> {
    let datatype = Datatype::from_descriptor(&TypeDescriptor::FixedAscii(size))?;
    // SAFETY: the call takes no pointer.
    sync(|| h5check(unsafe { H5Tset_strpad(datatype.id(), H5T_STR_NULLTERM) }))?;
    Ok(datatype)
}
