use std::{fs::File, io, sync::Arc};

/// Bytes that can be read at any position, by many threads at once: a file, memory or a stored object.
pub trait ByteSource: Send + Sync {
    /// How many bytes there are now.
    fn size(&self) -> io::Result<u64>;

    /// Fills `buffer` from `offset`, or fails with [`io::ErrorKind::UnexpectedEof`].
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

impl ByteSource for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    #[cfg(unix)]
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, buffer, offset)
    }

    #[cfg(windows)]
    fn read_exact_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let count = std::os::windows::fs::FileExt::seek_read(self, buffer, offset)?;
            if count == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            buffer = &mut buffer[count..];
            offset += count as u64;
        }
        Ok(())
    }

    #[cfg(not(any(unix, windows)))]
    fn read_exact_at(&self, _: u64, _: &mut [u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl ByteSource for Vec<u8> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let bytes =
            usize::try_from(offset).ok().and_then(|start| self.get(start..)?.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }
}

macro_rules! forward_source {
    ($($pointer:ident),+) => {$(
        impl<T: ByteSource + ?Sized> ByteSource for $pointer<T> {
            fn size(&self) -> io::Result<u64> {
                (**self).size()
            }

            fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
                (**self).read_exact_at(offset, buffer)
            }
        }
    )+};
}
forward_source!(Arc, Box);

/// Reads `length` bytes. The caller has checked the length against a limit or the file's size.
pub(crate) fn read_vec(
    source: &dyn ByteSource,
    offset: u64,
    length: u64,
) -> crate::Result<Vec<u8>> {
    // With 32-bit addresses, a file can hold more than a buffer can.
    let limit = isize::MAX as u64;
    if length > limit {
        return Err(crate::Error::Limit { what: "bytes in one read", found: length, limit });
    }
    let mut bytes = vec![0; length as usize];
    source.read_exact_at(offset, &mut bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            crate::Error::damaged(offset, "the file ends inside a record")
        }
        _ => error.into(),
    })?;
    Ok(bytes)
}
