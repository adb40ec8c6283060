//! An object as a [`ByteSource`].

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ca3_core::ByteSource;

use crate::{Bucket, Object, Result};

/// An object that is read by range requests. An export passes over its streams several times, so what
/// has been fetched is kept in a temporary file.
pub struct Ranges {
    bucket: Arc<Bucket>,
    object: Object,
    kept: Mutex<Kept>,
}

struct Kept {
    file: File,
    /// By offset in the object: the length, and the offset in the file.
    ranges: BTreeMap<u64, (u64, u64)>,
}

impl Ranges {
    /// Reading fails if the object is replaced meanwhile.
    pub fn new(bucket: Arc<Bucket>, object: Object) -> Result<Self> {
        let kept = Kept { file: tempfile::tempfile()?, ranges: BTreeMap::new() };
        Ok(Self { bucket, object, kept: Mutex::new(kept) })
    }

    fn fetch(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let length = buffer.len() as u64;
        let bytes = self.bucket.range(&self.object, offset..offset + length);
        buffer.copy_from_slice(&bytes.map_err(io::Error::other)?);
        let mut kept = self.kept();
        let position = kept.file.seek(SeekFrom::End(0))?;
        kept.file.write_all(buffer)?;
        kept.ranges.insert(offset, (length, position));
        Ok(())
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ByteSource for Ranges {
    fn size(&self) -> io::Result<u64> {
        Ok(self.object.size)
    }

    fn read_exact_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        let end = offset.checked_add(buffer.len() as u64).filter(|&end| end <= self.object.size);
        let end = end.ok_or(io::ErrorKind::UnexpectedEof)?;
        // A chunk's times are often read before the whole of it.
        while offset < end {
            let kept = self.kept();
            let before = kept.ranges.range(..=offset).next_back();
            let Some((start, (length, position))) = before.filter(|it| offset < it.0 + it.1.0)
            else {
                drop(kept);
                return self.fetch(offset, buffer);
            };
            let part;
            (part, buffer) = buffer.split_at_mut((end.min(start + length) - offset) as usize);
            kept.file.read_exact_at(position + (offset - start), part)?;
            offset += part.len() as u64;
        }
        Ok(())
    }
}
