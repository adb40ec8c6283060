//! Reading binary files that may be compressed, cut off or damaged.

use std::io::{self, Read};
use std::path::Path;

use ca3_core::Scalar;
use ca3_format::{AtPath, Error, Result};

/// Takes `N` bytes from the front.
#[inline]
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (front, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*front)
}

/// `None` where a read failed on the bytes, as a decompressor does at a cut. A failed system call is an error.
#[inline]
pub fn unless_damaged<T>(outcome: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.raw_os_error().is_some() => Err(error).at(path),
        outcome => Ok(outcome.ok()),
    }
}

/// Reads the bytes that every file of a format begins with. `what` is such a file, with its article.
pub fn skip_magic(input: &mut dyn Read, magic: &[u8], path: &Path, what: &str) -> Result<()> {
    let mut start = vec![0; magic.len()];
    match unless_damaged(input.read_exact(&mut start), path)? {
        Some(()) if start == magic => Ok(()),
        _ => Err(Error::file(path, format!("it does not begin as {what} does"))),
    }
}

/// Whether a type of integers holds a number.
pub fn holds_integer(scalar: Scalar, number: i128) -> bool {
    let span = 1_i128 << (8 * scalar.size());
    let is_signed = matches!(scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64);
    let range = if is_signed { -span / 2..span / 2 } else { 0..span };
    range.contains(&number)
}
