//! Reading deflated chunks directly, so that they are inflated in parallel and outside the lock.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::codec;
use crate::ffi::{self, Filter};
use crate::queue::lock;

/// How much is inflated at once, and how much of it is kept for the next read.
const ROUND_BYTES: usize = 32 << 20;
const KEPT_BYTES: usize = 128 << 20;
const DEFLATE: i32 = 1;
const SHUFFLE: i32 = 2;

pub(crate) struct Chunks {
    shape: Vec<u64>,
    element_size: usize,
    shuffle_size: usize,
    bytes: usize,
    /// The chunks in which the last read ended, by their corners.
    kept: Mutex<HashMap<Vec<u64>, Arc<Vec<u8>>>>,
}

impl Chunks {
    /// `None` unless the filters are deflate, after shuffle or alone.
    pub fn new(shape: &[usize], element_size: usize, filters: &[Filter]) -> Option<Self> {
        let shuffle_size = match filters {
            [Filter { id: DEFLATE, .. }] => 1,
            [Filter { id: SHUFFLE, first_parameter, .. }, Filter { id: DEFLATE, .. }] => {
                Some(*first_parameter as usize).filter(|&size| size == element_size)?
            }
            _ => return None,
        };
        let bytes = shape.iter().try_fold(element_size, |bytes, &length| bytes.checked_mul(length));
        let bytes = bytes.filter(|bytes| (1..=KEPT_BYTES).contains(bytes))?;
        let shape = shape.iter().map(|&length| length as u64).collect();
        Some(Self { shape, element_size, shuffle_size, bytes, kept: Mutex::default() })
    }

    /// The bytes of some rows. `None` leaves anything unusual to the library, which reads it or says why
    /// not: chunks that were never written, that skipped a filter, or that are damaged.
    pub fn read(
        &self,
        dataset: &hdf5_metno::Dataset,
        shape: &[u64],
        rows: &Range<u64>,
    ) -> Option<Vec<u8>> {
        let mut wanted: Vec<_> = shape.iter().map(|&length| 0..length).collect();
        *wanted.first_mut().filter(|_| shape.len() == self.shape.len())? = rows.clone();
        let size = self.element_size as u64;
        let bytes =
            wanted.iter().try_fold(size, |bytes, axis| bytes.checked_mul(axis.end - axis.start));
        let mut out =
            vec![0; bytes.filter(|&bytes| bytes <= ca3_core::limits::CHUNK_BYTES as u64)? as usize];
        let before = std::mem::take(&mut *lock(&self.kept));
        let mut kept = HashMap::new();
        let inflate = |corner: &Vec<u64>| {
            before.get(corner).cloned().or_else(|| {
                let stored = ffi::read_chunk(dataset, corner, self.bytes + self.bytes / 8 + 1024)?;
                codec::decode(&stored, self.bytes, self.shuffle_size).map(Arc::new)
            })
        };
        for round in self.corners(&wanted).chunks(ROUND_BYTES.div_ceil(self.bytes)) {
            let chunks: Vec<_> = match round {
                [only] => vec![inflate(only)?],
                _ => round.par_iter().map(inflate).collect::<Option<_>>()?,
            };
            for (corner, chunk) in round.iter().zip(chunks) {
                copy(&chunk, corner, &self.shape, &mut out, &wanted);
                let goes_on = (corner[0] + self.shape[0]).min(shape[0]) > rows.end;
                if goes_on && (kept.len() + 1) * self.bytes <= KEPT_BYTES {
                    kept.insert(corner.clone(), chunk);
                }
            }
        }
        *lock(&self.kept) = kept;
        Some(out)
    }

    /// The first elements of the chunks that hold a part of `wanted`.
    fn corners(&self, wanted: &[Range<u64>]) -> Vec<Vec<u64>> {
        wanted.iter().zip(&self.shape).fold(vec![Vec::new()], |corners, (axis, &step)| {
            let starts = (axis.start / step * step..axis.end).step_by(step as usize);
            let extend = |corner: &Vec<u64>| {
                starts.clone().map(|start| [corner, &[start][..]].concat()).collect::<Vec<_>>()
            };
            corners.iter().flat_map(extend).collect()
        })
    }
}

/// Copies the part of a chunk that lies in `wanted`, which is the box that `out` holds.
fn copy(chunk: &[u8], corner: &[u64], shape: &[u64], out: &mut [u8], wanted: &[Range<u64>]) {
    let (axis, start) = (&wanted[0], corner[0].max(wanted[0].start));
    let count = ((corner[0] + shape[0]).min(axis.end) - start) as usize;
    let from_step = chunk.len() / shape[0] as usize;
    let to_step = out.len() / (axis.end - axis.start) as usize;
    let from = &chunk[(start - corner[0]) as usize * from_step..][..count * from_step];
    let to = &mut out[(start - axis.start) as usize * to_step..][..count * to_step];
    let is_whole = |first: usize| (first..shape.len()).all(|at| shape[at] == wanted[at].end);
    if is_whole(1) {
        return to.copy_from_slice(from);
    }
    let pairs = from.chunks_exact(from_step).zip(to.chunks_exact_mut(to_step));
    if is_whole(2) {
        // Each row is one run. This is the usual case of chunks that hold a few channels.
        let unit = from_step / shape[1] as usize;
        let (offset, length) = (corner[1] as usize * unit, from_step);
        let length = length.min(to_step - offset);
        return pairs
            .for_each(|(from, to)| to[offset..][..length].copy_from_slice(&from[..length]));
    }
    pairs.for_each(|(from, to)| copy(from, &corner[1..], &shape[1..], to, &wanted[1..]));
}
