//! The bytes of the CA3 container: a reader, a streaming writer, and salvage of damaged files.
//!
//! `spec/container.md` defines the format. Values cross this crate as packed little-endian bytes
//! ([`Samples`]); `ca3-core` turns them into Arrow arrays.

#![forbid(unsafe_code)]

mod addresses;
mod checkpoint;
mod chunk;
mod codec;
mod crc;
mod cursor;
mod declaration;
mod describe;
mod error;
mod index;
mod layout;
pub mod limits;
mod model;
mod reader;
mod record;
mod salvage;
mod samples;
mod source;
mod stream_state;
mod value;
mod writer;

pub use addresses::Addresses;
pub use chunk::{Chunk, Select};
pub use codec::Codec;
pub use error::{Error, Result};
pub use index::ChunkEntry;
pub use model::*;
pub use reader::{Reader, Seal};
pub use record::MAGIC;
pub use salvage::{Loss, Salvage};
pub use samples::{Column, Samples};
pub use source::ByteSource;
pub use writer::{Writer, WriterOptions};

// For `ca3-core`, which hashes descriptors and shows them as JSON. Any release may change them.
#[doc(hidden)]
pub use {describe::Describe, value::Value};
