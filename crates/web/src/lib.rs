//! The CA3 reader as a WebAssembly module. One instance reads one file, and `js/module.ts` is its only caller.
//!
//! A browser gives bytes only asynchronously, and the reader takes them only at once. So a request that
//! lacks bytes is answered with their range, and is made again with them. No request reads more than one
//! chunk, which keeps that cheap.

mod answer;
mod describe;
mod error;
mod exports;
mod held;
mod recording;
mod timeline;
mod trace;
mod values;
mod zstd;
