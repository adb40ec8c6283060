//! Keeping decoders for the next clip, since starting ffmpeg takes longer than decoding a short one.
//!
//! What a clip gives never depends on this: at any doubt, it gets a process of its own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::decoder::{Decoder, Format, Kind, Request};
use crate::Result;

/// Beyond this many pixels, a process with several threads is worth its start.
const MOST_PIXELS: u64 = 1 << 26;
/// ffmpeg remembers every packet, so a process ends after this many.
const MOST_PACKETS: u32 = 100_000;
/// Each thread may meet several cameras in turn, and each decoder holds three pipes open.
const IDLE_FOR_A_THREAD: usize = 4;
const MOST_IDLE: usize = 32;
/// After so many doubts in a row, keeping decoders only costs time.
const MOST_DOUBTS: usize = 4;

struct Pool {
    /// The one that has waited longest is first.
    idle: Vec<Decoder>,
    doubts: usize,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), doubts: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the ffmpeg processes that [`pixel_histograms`](super::pixel_histograms) has left waiting.
pub fn end_idle_decoders() {
    let mut pool = pool();
    pool.idle.clear();
    pool.doubts = 0;
}

/// `count` of the pixels of each wanted frame, in presentation order.
pub(super) fn decode<T>(
    request: &Request,
    format: Format,
    count: &dyn Fn(&[u8]) -> T,
) -> Result<Vec<T>> {
    let is_worth_keeping = request.pixels() <= MOST_PIXELS && pool().doubts < MOST_DOUBTS;
    if is_worth_keeping && let Some(headers) = request.constant_headers()? {
        let kind = request.kind(format, Some(headers));
        let mut decoder = take(&kind).map_or_else(|| Decoder::start(kind.clone(), true), Ok)?;
        if let Some(counts) = decoder.decode_and_wait(request, count)? {
            keep(decoder);
            return Ok(counts);
        }
        pool().doubts += 1;
    }
    Decoder::start(request.kind(format, None), false)?.decode_and_end(request, count)
}

fn take(kind: &Kind) -> Option<Decoder> {
    let idle = &mut pool().idle;
    idle.iter().rposition(|decoder| decoder.kind == *kind).map(|at| idle.remove(at))
}

fn keep(decoder: Decoder) {
    let mut pool = pool();
    pool.doubts = 0;
    pool.idle.extend((decoder.clock < MOST_PACKETS).then_some(decoder));
    if pool.idle.len() > MOST_IDLE.min(IDLE_FOR_A_THREAD * rayon::current_num_threads()) {
        pool.idle.remove(0);
    }
}
