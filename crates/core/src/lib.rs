//! Timed sensor recordings as Arrow batches, and their content hash.
//!
//! A [`Recording`] is read and a [`Sink`] is written. [`Ca3File`] and [`Ca3Writer`] put a CA3 file behind
//! them, and [`MemoryRecording`] is both.
//!
//! ```
//! use std::sync::Arc;
//! use arrow_array::Float32Array;
//! use ca3_core::*;
//!
//! let mut recording = MemoryRecording::default();
//! recording.add_clock(Clock::reference("host"))?;
//! let force = Field::new("force", Scalar::F32).with_unit(Unit::ucum("N"));
//! let stream = recording.add_stream(Stream::signal("grip", "host", Ratio::NANOSECOND, vec![force]))?;
//! recording.append(stream, &Batch::new(vec![0, 10_000_000], vec![Arc::new(Float32Array::from(vec![0.0, 1.5]))]))?;
//!
//! let mut writer = Ca3Writer::new(Vec::new(), "memory", WriterOptions::default())?;
//! copy(&recording, &mut writer)?;
//! let (bytes, hash) = writer.seal()?;
//! assert_eq!(content_hash(&Ca3File::from_source(bytes, "memory")?)?, hash);
//! # Ok::<(), Error>(())
//! ```

#[cfg(target_endian = "big")]
compile_error!("Arrow buffers are used as stored bytes, which needs a little-endian machine");

pub mod arrays;
mod batch;
mod cancel;
mod compression;
mod error;
mod file;
mod frame_index;
mod hash;
pub mod json;
mod memory;
mod recording;
mod recover;
mod sink;
mod subset;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;
pub mod units;
mod writer;

// The versions whose types this crate takes and gives.
pub use {arrow_array, arrow_schema, serde_json};

pub use batch::Batch;
pub use ca3_container::{
    Addresses, Attachment, Attribute, ByteSource, Calibration, Catalog, Chunk, ChunkEntry, Clock,
    Color, Column, Direction, Encoding, Error as ContainerError, Field, Frame, Handedness, Kind,
    Loss, MAGIC, Picture, Ratio, Reason, Role, Samples, Scalar, Seal, Segment, Select, Stream,
    SyncPair, TimeColumn, TimeKind, Transform, Type, Unit, Validity, WriterOptions, limits,
};
pub use cancel::Cancellation;
pub use compression::zstd_codec;
pub use error::{Error, Result};
pub use file::Ca3File;
pub use frame_index::FrameIndex;
pub use hash::{Hash, StreamDigest, StreamHasher, combine_hashes, content_hash};
pub use memory::MemoryRecording;
pub use recording::{Batches, Recording};
pub use recover::recover;
pub use sink::{Sink, copy};
pub use subset::Subset;
pub use writer::Ca3Writer;
