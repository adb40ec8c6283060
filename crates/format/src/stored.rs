//! The trait by which a target reads its own export back.

use std::ops::Range;
use std::path::PathBuf;

use ca3_core::{Batches, ByteSource, Select, Stream};

use crate::{Result, View};

/// One exported recording, read from the target's own columns as they are now. Streams are addressed as
/// in the manifest's catalog.
///
/// Reading does not judge: an edited value is simply read, and the content hash finds it.
pub trait Stored: Send + Sync {
    /// Why no sample can be read, if only the files' bytes can be checked.
    fn why_unreadable(&self) -> Option<&str> {
        None
    }

    /// The samples that a stream has now.
    fn sample_count(&self, stream: usize) -> u64;

    /// A range of samples, in batches of bounded size. A field that is not among the [`stored_fields`] is
    /// a `NullArray`.
    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>>;

    /// The file that holds a stream, for messages.
    fn file(&self, stream: usize) -> PathBuf;

    /// The stream's descriptor, if an edit made it differ from the manifest's, as new nulls do.
    fn edited_descriptor(&self, _stream: usize) -> Option<&Stream> {
        None
    }

    /// Side data that was taken in by `embed_side_data`. `None` if it is in the side folder.
    fn embedded_side_data(&self, _name: &str) -> Result<Option<Box<dyn ByteSource>>> {
        Ok(None)
    }

    /// The names of data that another program has added beside the recording's, and that is not read.
    fn additions(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Checks every value that the target derives from the recording, such as aligned rows and `time_ns`,
    /// and names the first that differs. The videos and the timesync files are checked elsewhere.
    fn check(&self, view: &View<'_>) -> Result<()>;
}

/// The positions of the fields that a target stores itself: all but the packets of aligned video.
pub fn stored_fields(stream: &Stream) -> Range<usize> {
    let first = if ca3_media::has_aligned_video(stream) { Stream::DATA + 1 } else { 0 };
    first..stream.fields.len()
}
