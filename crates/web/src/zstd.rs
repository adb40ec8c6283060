use std::io;

use ca3_container::Codec;
use ruzstd::decoding::FrameDecoder;

/// Zstandard without C, for reading only.
pub struct Zstd;

impl Codec for Zstd {
    fn id(&self) -> u32 {
        1
    }

    fn compress(&self, _: &[u8]) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn decompress(&self, bytes: &[u8], size: usize) -> io::Result<Vec<u8>> {
        let mut restored = vec![0; size];
        let length = FrameDecoder::new().decode_all(bytes, &mut restored);
        restored.truncate(length.map_err(io::Error::other)?);
        Ok(restored)
    }
}
