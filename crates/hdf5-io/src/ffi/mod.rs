//! The calls for which hdf5-metno has no safe wrapper. All unsafe code is in this module.
//!
//! Each call runs under the library's lock, on identifiers that a borrowed handle keeps open.

#[cfg(unix)]
mod limits;
mod transfer;
mod types;

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use hdf5_metno::plist::DatasetCreate;
use hdf5_metno::sync::sync;
use hdf5_metno::{Dataset, Group, Result, h5check};
use hdf5_metno_sys::h5d::{H5Dread_chunk2, H5Dwrite_chunk};
use hdf5_metno_sys::h5l::{H5L_TYPE_EXTERNAL, H5L_TYPE_HARD, H5L_TYPE_SOFT};
use hdf5_metno_sys::h5l::{H5L_info2_t, H5Lget_info2, H5Lget_val};
use hdf5_metno_sys::h5p::{H5P_DEFAULT, H5Pget_filter2, H5Pget_nfilters};

#[cfg(unix)]
pub(crate) use limits::{CRASHES, allow_seconds, close_inherited_files, die_quietly};
#[cfg(unix)]
pub(crate) use transfer::touch;
pub(crate) use transfer::{Place, read_bytes, read_packed, write_bytes, write_texts};
pub(crate) use types::{describe, terminated_text_type};

/// Where a name in a group leads.
pub(crate) enum Link {
    Hard,
    Soft(String),
    External { file: String, object: String },
}

/// Reads a link without following it. `name` has no slash.
pub(crate) fn link(group: &Group, name: &str) -> Result<Link> {
    let name = CString::new(name).map_err(|_| "a name holds NUL")?;
    // SAFETY: all zeros is a valid `H5L_info2_t`. Links that are not hard have `val_size` set, and the
    // library copies no more than the length it is given.
    sync(|| unsafe {
        let mut info: H5L_info2_t = std::mem::zeroed();
        h5check(H5Lget_info2(group.id(), name.as_ptr(), &mut info, H5P_DEFAULT))?;
        if info.type_ == H5L_TYPE_HARD {
            return Ok(Link::Hard);
        }
        let mut value = vec![0_u8; *info.u.val_size()];
        let buffer = value.as_mut_ptr().cast();
        h5check(H5Lget_val(group.id(), name.as_ptr(), buffer, value.len(), H5P_DEFAULT))?;
        // An external link has a byte of flags before its two strings.
        let skipped = usize::from(info.type_ == H5L_TYPE_EXTERNAL).min(value.len());
        let mut texts = value[skipped..].split(|&byte| byte == 0).map(String::from_utf8_lossy);
        let mut next = || texts.next().unwrap_or_default().into_owned();
        match info.type_ {
            H5L_TYPE_SOFT => Ok(Link::Soft(next())),
            H5L_TYPE_EXTERNAL => Ok(Link::External { file: next(), object: next() }),
            _ => Err("it is a link of a user-defined kind".into()),
        }
    })
}

/// One step of a dataset's filter pipeline.
pub(crate) struct Filter {
    pub id: i32,
    pub name: String,
    pub first_parameter: u32,
}

/// The filters of a dataset, in the order applied when writing.
pub(crate) fn filters(creation: &DatasetCreate) -> Result<Vec<Filter>> {
    let filter = |index| {
        let (mut flags, mut count, mut first_parameter, mut name) = (0, 1, 0, [0_u8; 64]);
        // SAFETY: the library writes at most `count` parameters and `name.len()` characters.
        let id = h5check(unsafe {
            H5Pget_filter2(
                creation.id(),
                index,
                &mut flags,
                &mut count,
                &mut first_parameter,
                name.len(),
                name.as_mut_ptr().cast(),
                null_mut(),
            )
        })?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        Ok(Filter { id, name, first_parameter })
    };
    // SAFETY: the call takes no pointer.
    sync(|| (0..h5check(unsafe { H5Pget_nfilters(creation.id()) })? as u32).map(filter).collect())
}

/// The coordinates of an element, padded to the highest rank so that the library never reads past them.
fn padded(coordinates: &[u64]) -> [u64; 33] {
    std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0))
}

/// Stores a chunk that has been through all the dataset's filters.
pub(crate) fn write_chunk(dataset: &Dataset, corner: &[u64], stored: &[u8]) -> Result<()> {
    let (corner, bytes) = (padded(corner), stored.as_ptr().cast());
    // SAFETY: the library reads `stored.len()` bytes.
    sync(|| unsafe {
        h5check(H5Dwrite_chunk(dataset.id(), H5P_DEFAULT, 0, corner.as_ptr(), stored.len(), bytes))
    })
    .map(drop)
}

/// A chunk as stored. `None` if it was never written, skipped a filter, or is longer than `limit`.
pub(crate) fn read_chunk(dataset: &Dataset, corner: &[u64], limit: usize) -> Option<Vec<u8>> {
    let (corner, mut stored) = (padded(corner), vec![0_u8; limit]);
    let (mut skipped, mut size, buffer) = (0, limit, stored.as_mut_ptr().cast());
    // SAFETY: the library writes nothing unless the chunk fits in `size` bytes.
    let status = sync(|| unsafe {
        H5Dread_chunk2(dataset.id(), H5P_DEFAULT, corner.as_ptr(), &mut skipped, buffer, &mut size)
    });
    stored.truncate(size);
    (status >= 0 && skipped == 0 && size <= limit).then_some(stored)
}

unsafe extern "C" {
    // `hdf5-metno-sys` does not declare it, and its own way to ask goes through all chunks each time.
    fn H5Dget_chunk_storage_size(dataset: i64, corner: *const u64, bytes: *mut u64) -> i32;
}

/// Whether the file holds the chunk with this corner.
pub(crate) fn has_chunk(dataset: &Dataset, corner: &[u64]) -> bool {
    let (corner, mut bytes) = (padded(corner), 0);
    // SAFETY: the library reads a coordinate for each axis, and writes one number.
    let status =
        sync(|| unsafe { H5Dget_chunk_storage_size(dataset.id(), corner.as_ptr(), &mut bytes) });
    status >= 0 && bytes > 0
}
