//! The MP4 and QuickTime container.
//!
//! The tree of boxes is walked here, and `mp4-atom` reads and writes its leaves. So a box that is
//! unknown or malformed matters only if it is needed, and codec configurations pass through
//! byte for byte.

mod asides;
mod boxes;
pub(crate) mod entry;
mod fragments;
pub(crate) mod live;
mod movie;
mod tables;
mod writer;

pub(crate) use movie::{Movie, Track};
pub(crate) use tables::{Sample, read_samples};
pub(crate) use writer::{Edit, Layout, Timing, Writer};
