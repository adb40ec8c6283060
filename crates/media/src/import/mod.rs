//! Turning video files, images and video messages into streams.

mod batch;
mod file;
mod images;
mod messages;
mod probe;
mod remux;
mod steady;
mod track;
mod video;

pub use batch::{FrameBatch, Packet};
pub use file::VideoFile;
pub use images::{image_stream, is_grey_image, raw_image_stream};
pub use messages::VideoMessages;
pub use track::{Track, TrackKind};

pub(crate) use batch::{BATCH_BYTES, binary_array};
