//! Large objects, moved in parts so that memory stays small.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStoreExt, WriteMultipart};

use crate::{Bucket, Error, Object, Result};

const PART_BYTES: u64 = 8 << 20;
const PARTS_IN_FLIGHT: usize = 3;
/// S3's limits for one upload, and for one copy.
const MOST_PARTS: u64 = 10_000;
const LARGEST_COPY: u64 = 5_000_000_000;

impl Bucket {
    /// Some bytes of an object, which must not have changed.
    pub(crate) fn range(&self, object: &Object, range: Range<u64>) -> Result<Bytes> {
        let (path, length) = (Path::parse(&object.key)?, range.end - range.start);
        let options =
            GetOptions::new().with_if_match(object.version.clone()).with_range(Some(range));
        let bytes =
            self.wait(async { self.store.get_opts(&path, options).await?.bytes().await })?;
        match bytes.len() as u64 == length {
            true => Ok(bytes),
            false => Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
        }
    }

    /// Writes an object's bytes to a file.
    pub fn download(&self, object: &Object, file: &mut File) -> Result<()> {
        parts(object.size).try_for_each(|part| Ok(file.write_all(&self.range(object, part)?)?))
    }

    /// Stores a file, in the place of any other object. It appears whole or not at all.
    pub fn upload(&self, mut file: File, key: &str) -> Result<()> {
        self.write(key, file.metadata()?.len(), |part| {
            let mut bytes = vec![0; (part.end - part.start) as usize];
            file.read_exact(&mut bytes)?;
            Ok(bytes.into())
        })
    }

    /// Copies an object, and sees that the copy is there. One that the store cannot or does not copy itself
    /// passes through this machine.
    pub fn copy(&self, from: &str, size: u64, to: &str) -> Result<()> {
        let source = Path::parse(from)?;
        // S3 answers 200 before it copies, and the client overlooks most of the errors that may follow.
        if size <= LARGEST_COPY {
            let before = self.head(to)?;
            self.wait(self.store.copy(&source, &Path::parse(to)?))?;
            let after = self.head(to)?;
            if after != before && after.is_some_and(|copy| copy.size == size) {
                return Ok(());
            }
        }
        let object = Object::from(self.wait(self.store.head(&source))?);
        if object.size != size {
            return Err(Error::Incomplete(object.key));
        }
        self.write(to, size, |part| self.range(&object, part))?;
        let copy = self.head(to)?.filter(|copy| copy.size == size);
        copy.map(drop).ok_or_else(|| Error::Incomplete(to.to_owned()))
    }

    fn write(
        &self,
        key: &str,
        size: u64,
        mut read: impl FnMut(Range<u64>) -> Result<Bytes>,
    ) -> Result<()> {
        let path = Path::parse(key)?;
        if size <= PART_BYTES {
            return self.wait(self.store.put(&path, read(0..size)?.into())).map(drop);
        }
        let upload = self.wait(self.store.put_multipart(&path))?;
        let mut writer = WriteMultipart::new_with_chunk_size(upload, part_bytes(size) as usize);
        let sent = parts(size).try_for_each(|part| {
            let bytes = read(part)?;
            self.wait(async {
                writer.wait_for_capacity(PARTS_IN_FLIGHT).await?;
                writer.put(bytes);
                Ok::<_, Error>(())
            })
        });
        match sent.and_then(|()| self.wait(writer.wait_for_capacity(0))) {
            Ok(()) => self.wait(writer.finish()).map(drop),
            Err(error) => {
                // If this fails too, the bucket's lifecycle rule must remove the parts.
                let _ = self.wait(writer.abort());
                Err(error)
            }
        }
    }
}

fn part_bytes(size: u64) -> u64 {
    PART_BYTES.max(size.div_ceil(MOST_PARTS))
}

fn parts(size: u64) -> impl Iterator<Item = Range<u64>> {
    (0..size).step_by(PART_BYTES as usize).map(move |start| start..size.min(start + PART_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_object_fits_the_number_of_parts() {
        for size in [PART_BYTES + 1, MOST_PARTS * PART_BYTES + 1, 5 << 40] {
            assert!(size.div_ceil(part_bytes(size)) <= MOST_PARTS);
            assert!(part_bytes(size) <= 5 << 30);
        }
    }
}
