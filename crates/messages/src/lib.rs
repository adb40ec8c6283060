//! Turns ROS, protobuf and JSON messages into CA3 streams, whatever kind of bag held them.
//! `docs/formats/mcap.md` says what becomes of what.
//!
//! [`Topics::survey`] learns what a stream must declare before its first sample, such as its joints or the
//! size of its pictures, and [`Topics::write`] writes the samples. Between the two they wait in a spool.
//! Where that has no room, the bag's reader gives another [`Pass`] the same channels and messages.
//!
//! ```
//! use ca3_messages::{Channel, Message, Pass, Schema, Topics, bag::Bag};
//!
//! let mut read = |pass: &mut Pass| {
//!     let (name, language) = ("std_msgs/Float64".into(), "ros1msg".into());
//!     let schema = &Schema { name, language, text: b"float64 data".into() };
//!     let channel = Channel { topic: "/speed", encoding: "ros1", schema, metadata: Vec::new() };
//!     let topic = pass.topic(channel).unwrap();
//!     let data = &1.5_f64.to_le_bytes();
//!     pass.message(Message::logged(topic, 7, data))
//! };
//! let (mut sink, mut notes) = (ca3_core::MemoryRecording::default(), Default::default());
//! let pixels = ca3_ingest::pixels::Pixels::parse(&Default::default())?;
//! let bag = Bag::default();
//! let topics = Topics::survey(&bag, &pixels, &std::env::temp_dir(), &mut read)?;
//! topics.write(&bag, &mut sink, &mut notes, &mut read)?;
//! assert_eq!(ca3_core::Sink::declared(&sink).stream(0).unwrap().name, "/speed");
//! # Ok::<(), ca3_format::Error>(())
//! ```

pub mod bag;
mod decode;
mod encode;
pub mod known;
mod pass;
mod schema;
mod spool;
mod streams;
mod topics;

pub use encode::{Ros2Type, ros_scalar};
pub use pass::{Message, Pass};
pub use schema::Schema;
pub use topics::{Channel, Dialect, OverLimit, TopicId, Topics};

/// The first bytes of what Zstandard has compressed. ROS 2 does that to files and to single messages.
pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
