//! The codec that compresses chunks.

use std::io;
use std::sync::Arc;

use ca3_container::Codec;

struct Zstd;

/// Zstandard chunk compression, for [`crate::WriterOptions::codec`]. Every [`crate::Ca3File`] can read it.
pub fn zstd_codec() -> Arc<dyn Codec> {
    Arc::new(Zstd)
}

impl Codec for Zstd {
    fn id(&self) -> u32 {
        1
    }

    fn compress(&self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        zstd::bulk::compress(bytes, 1)
    }

    fn decompress(&self, bytes: &[u8], size: usize) -> io::Result<Vec<u8>> {
        zstd::bulk::decompress(bytes, size)
    }
}
