//! What every writer of a recording offers, and copying into one.

use crate::{
    Attachment, Batch, Catalog, Clock, Frame, Recording, Result, Select, Stream, SyncPair,
};

/// Where a recording is written. Calls may come in any order, except that what is named must have been
/// added first: a clock or a frame before the streams that use it.
pub trait Sink: Send {
    /// What has been added so far.
    fn declared(&self) -> &Catalog;

    /// Adds a clock. The first is the reference.
    fn add_clock(&mut self, clock: Clock) -> Result<()>;

    /// Adds evidence to a clock.
    fn add_sync_pairs(&mut self, clock: &str, pairs: &[SyncPair]) -> Result<()>;

    /// Adds a coordinate frame.
    fn add_frame(&mut self, frame: Frame) -> Result<()>;

    /// Adds a stream and returns its position. A unit that claims to be UCUM and is not is refused.
    fn add_stream(&mut self, stream: Stream) -> Result<usize>;

    /// Appends samples to a stream.
    fn append(&mut self, stream: usize, batch: &Batch) -> Result<()>;

    /// Records a clock reset: the stream's next sample is the first of segment `number`.
    fn start_segment(&mut self, stream: usize, number: u32) -> Result<()>;

    /// Adds a metadata pair to the recording.
    fn add_metadata(&mut self, key: &str, value: &str) -> Result<()>;

    /// Adds a named blob.
    fn add_attachment(&mut self, attachment: Attachment, bytes: &[u8]) -> Result<()>;
}

/// Writes a whole recording to an empty sink, one batch at a time.
pub fn copy(recording: &dyn Recording, sink: &mut dyn Sink) -> Result<()> {
    copy_edited(recording, sink, |_, _, batch| Ok(batch))
}

/// As [`copy`], passing each batch through `edit` with its stream and its first sample.
pub(crate) fn copy_edited(
    recording: &dyn Recording,
    sink: &mut dyn Sink,
    mut edit: impl FnMut(usize, u64, Batch) -> Result<Batch>,
) -> Result<()> {
    let catalog = recording.catalog();
    catalog.clocks.iter().try_for_each(|clock| sink.add_clock(clock.clone()))?;
    catalog.frames.iter().try_for_each(|frame| sink.add_frame(frame.clone()))?;
    catalog.metadata.iter().try_for_each(|(key, value)| sink.add_metadata(key, value))?;
    let added = catalog
        .streams
        .iter()
        .map(|stream| sink.add_stream(stream.clone()))
        .collect::<Result<Vec<_>>>()?;
    for (index, attachment) in catalog.attachments.iter().enumerate() {
        sink.add_attachment(attachment.clone(), &recording.attachment(index)?)?;
    }
    for (stream, added) in added.into_iter().enumerate() {
        let mut first = 0;
        for batch in recording.read_all(stream, Select::All)? {
            let batch = edit(stream, first, batch?)?;
            sink.append(added, &batch)?;
            first += batch.len() as u64;
        }
    }
    Ok(())
}
