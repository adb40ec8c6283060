//! Tests against the real ffmpeg, on videos whose frames show their own number.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod align;
mod corpus;
mod damage;
mod images;
mod import;
mod shape;
mod support;
