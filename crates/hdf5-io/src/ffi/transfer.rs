//! Reading and writing values whose type is known only at run time.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr::null;

use ca3_core::limits;
use hdf5_metno::sync::sync;
use hdf5_metno::{Attribute, Container, Dataset, Dataspace, Datatype, Location, Result};
use hdf5_metno::{from_id, h5check};
use hdf5_metno_sys::h5a::{H5Aread, H5Awrite};
use hdf5_metno_sys::h5d::{H5Dread, H5Dwrite};
use hdf5_metno_sys::h5p::H5P_DEFAULT;
use hdf5_metno_sys::h5r::{H5R_OBJECT1, H5Rdereference2};
use hdf5_metno_sys::h5s::{H5S_SELECT_SET, H5Sselect_hyperslab};
use hdf5_metno_sys::h5t::{H5Treclaim, hvl_t};

use super::{describe, padded};
use crate::element::{Element, Form, push_counted};

/// The values that a transfer covers.
pub(crate) enum Place<'a> {
    Attribute(&'a Attribute),
    /// Rows along the first axis; all of a scalar.
    Rows(&'a Dataset, Range<u64>),
}

/// A transfer in the stored type, so that the library converts nothing.
struct Transfer<'a> {
    place: Place<'a>,
    datatype: Datatype,
    element: Element,
    stored: Dataspace,
    memory: Dataspace,
    bytes: usize,
}

impl<'a> Transfer<'a> {
    fn new(place: Place<'a>) -> Result<Self> {
        let container: &Container = match place {
            Place::Attribute(attribute) => attribute,
            Place::Rows(dataset, _) => dataset,
        };
        let (datatype, stored) = (container.dtype()?, container.space()?);
        let mut shape = if stored.is_null() { vec![0] } else { stored.shape() };
        if let (Place::Rows(_, rows), true) = (&place, stored.is_simple()) {
            shape[0] = (rows.end - rows.start) as usize;
            let lengths: Vec<_> = shape.iter().map(|&length| length as u64).collect();
            let (start, count) = (padded(&[rows.start]), padded(&lengths));
            // SAFETY: both arrays have an entry for every axis.
            sync(|| unsafe {
                let (start, count) = (start.as_ptr(), count.as_ptr());
                h5check(H5Sselect_hyperslab(
                    stored.id(),
                    H5S_SELECT_SET,
                    start,
                    null(),
                    count,
                    null(),
                ))
            })?;
        }
        let element = describe(&datatype)?;
        let bytes = shape.iter().try_fold(element.size, |bytes, &length| bytes.checked_mul(length));
        let bytes = bytes.filter(|&bytes| bytes <= limits::CHUNK_BYTES);
        let bytes = bytes.ok_or("more than the limit of 1 GiB of it would be needed at once")?;
        Ok(Self { place, datatype, element, stored, memory: Dataspace::try_new(shape)?, bytes })
    }

    fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0_u8; self.bytes];
        let (ty, buffer) = (self.datatype.id(), bytes.as_mut_ptr().cast());
        // SAFETY: the buffer has room for every selected element.
        sync(|| unsafe {
            h5check(match self.place {
                _ if self.bytes == 0 => 0,
                Place::Attribute(attribute) => H5Aread(attribute.id(), ty, buffer),
                Place::Rows(dataset, _) => H5Dread(
                    dataset.id(),
                    ty,
                    self.memory.id(),
                    self.stored.id(),
                    H5P_DEFAULT,
                    buffer,
                ),
            })
        })?;
        Ok(bytes)
    }

    /// # Safety
    /// `bytes` are what [`Self::read`] gave.
    unsafe fn free(&self, mut bytes: Vec<u8>) {
        if !bytes.is_empty() && !self.element.is_plain() {
            let (ty, space) = (self.datatype.id(), self.memory.id());
            // SAFETY: see above.
            sync(|| unsafe { H5Treclaim(ty, space, H5P_DEFAULT, bytes.as_mut_ptr().cast()) });
        }
    }

    /// # Safety
    /// `buffer` holds `self.bytes` bytes of valid elements.
    unsafe fn write(&self, buffer: *const c_void) -> Result<()> {
        let ty = self.datatype.id();
        // SAFETY: see above.
        sync(|| unsafe {
            h5check(match self.place {
                _ if self.bytes == 0 => 0,
                Place::Attribute(attribute) => H5Awrite(attribute.id(), ty, buffer),
                Place::Rows(dataset, _) => H5Dwrite(
                    dataset.id(),
                    ty,
                    self.memory.id(),
                    self.stored.id(),
                    H5P_DEFAULT,
                    buffer,
                ),
            })
        })
        .map(drop)
    }
}

/// Writes elements that hold no pointer.
pub(crate) fn write_bytes(place: Place<'_>, bytes: &[u8]) -> Result<()> {
    let transfer = Transfer::new(place)?;
    if !transfer.element.is_plain() || transfer.bytes != bytes.len() {
        return Err("the values do not fit its type and shape".into());
    }
    // SAFETY: checked just above.
    unsafe { transfer.write(bytes.as_ptr().cast()) }
}

/// Writes variable-length strings, given one after another with a NUL after each.
pub(crate) fn write_texts(place: Place<'_>, texts: &[u8]) -> Result<()> {
    let transfer = Transfer::new(place)?;
    let starts: Vec<_> = texts.split_inclusive(|&byte| byte == 0).map(<[u8]>::as_ptr).collect();
    let fits = transfer.element.form == Form::Text && transfer.bytes == size_of_val(&starts[..]);
    if !fits || texts.last().is_some_and(|&byte| byte != 0) {
        return Err("the texts do not fit its type and shape".into());
    }
    // SAFETY: there is one pointer per element, each to a string that ends in NUL.
    unsafe { transfer.write(starts.as_ptr().cast()) }
}

/// The stored bytes of plain elements.
pub(crate) fn read_bytes(place: Place<'_>) -> Result<Vec<u8>> {
    Transfer::new(place)?.read()
}

/// Has the library read elements of any type, and drops them.
#[cfg(unix)]
pub(crate) fn touch(place: Place<'_>) -> Result<()> {
    let transfer = Transfer::new(place)?;
    let bytes = transfer.read()?;
    // SAFETY: they have just been read.
    unsafe { transfer.free(bytes) };
    Ok(())
}

/// Elements of any type in the core's packed form. References are looked up in the file of `owner`.
pub(crate) fn read_packed(place: Place<'_>, owner: &Location) -> Result<Vec<u8>> {
    let transfer = Transfer::new(place)?;
    let bytes = transfer.read()?;
    let mut packer = Packer { owner, paths: HashMap::new(), packed: Vec::new() };
    // SAFETY: the library has just filled `bytes` with elements of this type. It frees what they point
    // to only after the last use.
    unsafe {
        let outcome = packer.push_all(&transfer.element, &bytes);
        transfer.free(bytes);
        outcome.map(|()| packer.packed)
    }
}

struct Packer<'a> {
    owner: &'a Location,
    /// Finding a path searches the file, and a table repeats the same few references.
    paths: HashMap<u64, String>,
    packed: Vec<u8>,
}

impl Packer<'_> {
    /// # Safety
    /// `bytes` are whole elements that the library has read and not yet freed.
    unsafe fn push_all(&mut self, element: &Element, bytes: &[u8]) -> Result<()> {
        if element.is_plain() {
            element.pack_plain(bytes, &mut self.packed);
            return Ok(());
        }
        // SAFETY: `Element::new` has checked the sizes and offsets. Pointers are null or the library's.
        bytes.chunks_exact(element.size).try_for_each(|bytes| unsafe {
            match &element.form {
                Form::Text => {
                    let start = bytes.as_ptr().cast::<*const c_char>().read_unaligned();
                    let text = if start.is_null() { c"" } else { CStr::from_ptr(start) };
                    push_counted(text.to_bytes(), &mut self.packed);
                }
                Form::Sequence(item) => {
                    let hvl_t { len, p } = bytes.as_ptr().cast::<hvl_t>().read_unaligned();
                    let count = if p.is_null() { 0 } else { len };
                    self.packed.extend((count as u32).to_le_bytes());
                    if count > 0 {
                        self.push_all(
                            item,
                            std::slice::from_raw_parts(p.cast(), count * item.size),
                        )?;
                    }
                }
                Form::Array(_, item) => self.push_all(item, bytes)?,
                Form::Compound(members) => {
                    for (_, offset, member) in members {
                        self.push_all(member, &bytes[*offset..][..member.size])?;
                    }
                }
                _ => self.push_path(bytes.as_ptr().cast::<u64>().read_unaligned())?,
            }
            Ok(())
        })
    }

    fn push_path(&mut self, address: u64) -> Result<()> {
        if address != 0 && !self.paths.contains_key(&address) {
            // SAFETY: an object reference is one address, which the library checks.
            let target: Location = sync(|| unsafe {
                let reference = (&raw const address).cast();
                from_id(h5check(H5Rdereference2(
                    self.owner.id(),
                    H5P_DEFAULT,
                    H5R_OBJECT1,
                    reference,
                ))?)
            })?;
            self.paths.insert(address, target.name());
        }
        push_counted(self.paths.get(&address).map_or(&[], String::as_bytes), &mut self.packed);
        Ok(())
    }
}
