//! What every reader of a recording offers.

use std::ops::Range;

use crate::{Batch, Catalog, Result, Select};

/// Batches of one stream, in sample order, each small enough to hold.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<Batch>> + Send + 'a>;

/// A recording that can be read, by many threads at once. A stream or an attachment is addressed by its
/// position in the catalog.
pub trait Recording: Send + Sync {
    /// Its clocks, frames, streams, metadata and attachments.
    fn catalog(&self) -> &Catalog;

    /// The samples in a stream; 0 for a stream that does not exist.
    fn sample_count(&self, stream: usize) -> u64;

    /// A range of samples, cut to the stream's length.
    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>>;

    /// The bytes of an attachment.
    fn attachment(&self, index: usize) -> Result<Vec<u8>>;

    /// All of a stream's samples, batch by batch.
    fn read_all(&self, stream: usize, select: Select) -> Result<Batches<'_>> {
        self.read(stream, 0..self.sample_count(stream), select)
    }

    /// A range of samples as one batch, so the range should be small.
    fn read_batch(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batch> {
        let batches = self.read(stream, samples, select)?.collect::<Result<Vec<_>>>()?;
        Batch::concat(self.catalog().stream(stream)?, &batches)
    }
}
