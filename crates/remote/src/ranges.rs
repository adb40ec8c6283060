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

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ByteSource for Ranges {
    fn size(&self) -> io::Result<u64> {
        Ok(self.object.size)
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let length = buffer.len() as u64;
        let end = offset.checked_add(length).filter(|&end| end <= self.object.size);
        let end = end.ok_or(io::ErrorKind::UnexpectedEof)?;
        if length == 0 {
            return Ok(());
        }
        {
            let kept = self.kept();
            if let Some((start, (length, position))) = kept.ranges.range(..=offset).next_back()
                && end <= start + length
            {
                return kept.file.read_exact_at(position + (offset - start), buffer);
            }
        }
        let bytes = self.bucket.range(&self.object, offset..end).map_err(io::Error::other)?;
        buffer.copy_from_slice(&bytes);
        let mut kept = self.kept();
        let position = kept.file.seek(SeekFrom::End(0))?;
        kept.file.write_all(&bytes)?;
        kept.ranges.insert(offset, (length, position));
        Ok(())
    }
}
