//! The parts of the file that one request was given.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ca3_container::ByteSource;

#[derive(Default)]
struct Parts {
    by_offset: Vec<(u64, Vec<u8>)>,
    /// The first read that none of them covered.
    lacking: Option<Range<u64>>,
}

#[derive(Clone, Default)]
pub struct Held(Arc<Mutex<Parts>>);

impl Held {
    fn parts(&self) -> MutexGuard<'_, Parts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a part, for the caller to fill.
    pub fn add(&self, offset: u64, length: usize) -> *mut u8 {
        let mut bytes = vec![0; length];
        let room = bytes.as_mut_ptr();
        self.parts().by_offset.push((offset, bytes));
        room
    }

    /// Drops the parts, and tells what was lacking.
    pub fn release(&self) -> Option<Range<u64>> {
        std::mem::take(&mut *self.parts()).lacking
    }

    pub fn source(&self, size: u64) -> impl ByteSource + use<> {
        Source { held: self.clone(), size }
    }
}

struct Source {
    held: Held,
    size: u64,
}

impl ByteSource for Source {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let end = offset.checked_add(buffer.len() as u64).filter(|&end| end <= self.size);
        let end = end.ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut parts = self.held.parts();
        let is_read = |(start, bytes): &(u64, Vec<u8>)| {
            offset.checked_sub(*start).is_some_and(|at| bytes.read_exact_at(at, buffer).is_ok())
        };
        if offset == end || parts.by_offset.iter().any(is_read) {
            return Ok(());
        }
        parts.lacking.get_or_insert(offset..end);
        Err(io::ErrorKind::WouldBlock.into())
    }
}
