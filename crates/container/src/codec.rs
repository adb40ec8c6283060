use std::io;

/// Chunk compression. The container has none of its own, so that it needs no dependency.
pub trait Codec: Send + Sync {
    /// The number stored in each chunk. 0 means uncompressed, and 1 is Zstandard.
    fn id(&self) -> u32;

    /// Compresses one chunk's payload.
    fn compress(&self, bytes: &[u8]) -> io::Result<Vec<u8>>;

    /// Restores a payload of `size` bytes, and never produces more.
    fn decompress(&self, bytes: &[u8], size: usize) -> io::Result<Vec<u8>>;
}
