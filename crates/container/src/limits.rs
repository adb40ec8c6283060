//! Bounds on what a file may hold. Writer and reader enforce the same ones.

/// Streams in one recording.
pub const STREAMS: usize = 65_536;
/// Clocks in one recording; also its coordinate frames, and its attachments.
pub const CATALOG_ENTRIES: usize = 65_536;
/// Fields in one stream, and members in one struct.
pub const FIELDS: usize = 65_536;
/// Levels of arrays, lists and structs in one type.
pub const NESTING: usize = 16;
/// Bytes in one sample.
pub const SAMPLE_BYTES: usize = 512 << 20;
/// Bytes in one chunk, stored or decompressed, and in one attachment.
pub const CHUNK_BYTES: usize = 1 << 30;
/// Bytes in all the declarations of one recording: descriptors, metadata and sync pairs.
pub const DECLARATION_BYTES: usize = 64 << 20;

/// What a batch of so many columns may hold, where one of a few holds `bytes`. Each batch costs something for each
/// column, so a table of a fixed number of bytes a batch would take the square of its width in time.
#[doc(hidden)]
pub fn widened(bytes: usize, columns: usize) -> usize {
    bytes.saturating_mul(columns.div_ceil(512).clamp(1, 16))
}
