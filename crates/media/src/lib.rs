//! Video for CA3: reading it from files and messages, and writing MP4s in which frame i shows row i.
//!
//! - **In:** [`VideoFile`], [`VideoMessages`], [`image_stream`] and [`raw_image_stream`] describe
//!   streams, and give their packets as batches.
//! - **Out:** [`write_aligned`] copies packets wherever a decoder will then show the right frame, and
//!   re-encodes the rest. Its [`VideoRecord`] lets a [`PacketStore`] give every source packet back.
//! - **Shaped:** [`Shape::apply`] gives a descriptor under which all of this sees cropped and resized pictures.
//! - **Proof:** [`check_clip`] and [`check_clip_deep`].
//!
//! Containers and packet headers are handled here. Pixels are left to the `ffmpeg` program, which is
//! found on `PATH` or named by `CA3_FFMPEG`, and is run only when they are needed.
//! `spec/video.md` defines what is written.

mod align;
mod check;
mod codec;
mod decode;
mod development;
mod error;
mod ffmpeg;
mod import;
mod ledger;
mod levels;
mod mp4;
mod options;
mod orientation;
mod raw;
mod record;
mod shape;
mod source;
mod store;
mod synthesize;
mod telemetry;

pub use align::{
    Aligned, Clip, Demands, EncodingReason, Forecast, clip_format, forecast, prepare_to_encode,
    try_encoder, write_aligned,
};
pub use check::{check_clip, check_clip_deep, check_clip_shape};
pub use decode::{
    PixelHistograms, RgbImage, decode_depth, decode_frames, depth_histogram, end_idle_decoders,
    glances, is_depth_video, pixel_histograms, thumbnails,
};
pub use decode::{grey::grey_frames, sound::decode_sound};
pub use development::Development;
pub use error::{Error, Result};
pub use import::{
    FrameBatch, Packet, Track, TrackKind, VideoFile, VideoMessages, image_stream, is_grey_image,
    raw_image_stream,
};
pub use levels::Levels;
pub use options::{VideoCodec, VideoMode, VideoOptions, VideoPreset};
pub use orientation::Orientation;
pub use raw::{depth_floats, depth_pixels, depth_png, has_aligned_video, holds_depth_codes};
pub use record::{ClipRecord, VideoRecord};
pub use shape::Shape;
pub use store::{PacketPlace, PacketStore};
pub use synthesize::encode_rgb;
pub use telemetry::{Sensor, Timecode};

/// By how many a video's frames may fall short of their times, because the encoder was stopped before it had
/// written them all.
pub const FRAMES_LOST_AT_THE_END: usize = 3;
