//! Chunks on their way into a file: compressed by any thread, written in the order given.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use hdf5_metno::{Dataset, Result};

use crate::{codec, ffi};

/// How much may wait. The limits do not depend on the thread count, so the file's bytes do not either.
const WAITING_BYTES: usize = 16 << 20;
const WAITING_CHUNKS: usize = 256;

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<VecDeque<Waiting>>,
    /// The dataset writers that are open, each of which holds a chunk that is not full yet.
    pub writers: AtomicUsize,
}

struct Waiting {
    dataset: Dataset,
    corner: Vec<u64>,
    bytes: usize,
    job: Arc<Job>,
}

struct Job {
    chunk: Mutex<Option<Vec<u8>>>,
    element_size: usize,
    stored: OnceLock<Vec<u8>>,
}

impl Job {
    /// Compresses the chunk unless another thread has begun to.
    fn run(&self) {
        let chunk = lock(&self.chunk).take();
        if let Some(chunk) = chunk {
            self.stored.get_or_init(|| codec::encode(&chunk, self.element_size));
        }
    }
}

impl Queue {
    pub fn push(
        &self,
        dataset: &Dataset,
        corner: Vec<u64>,
        chunk: Vec<u8>,
        size: usize,
    ) -> Result<()> {
        let bytes = chunk.len();
        let job =
            Job { chunk: Mutex::new(Some(chunk)), element_size: size, stored: OnceLock::new() };
        let job = Arc::new(job);
        let offered = Arc::downgrade(&job);
        rayon::spawn(move || offered.upgrade().iter().for_each(|job| job.run()));
        let mut waiting = lock(&self.waiting);
        waiting.push_back(Waiting { dataset: dataset.clone(), corner, bytes, job });
        while waiting.len() > WAITING_CHUNKS
            || waiting.iter().map(|chunk| chunk.bytes).sum::<usize>() > WAITING_BYTES
        {
            write_first(&mut waiting)?;
        }
        Ok(())
    }

    pub fn drain(&self) -> Result<()> {
        let mut waiting = lock(&self.waiting);
        (0..waiting.len()).try_for_each(|_| write_first(&mut waiting))
    }

    pub fn clear(&self) {
        lock(&self.waiting).clear();
    }
}

/// The writer takes on jobs itself, so it waits only for one that is running, and needs no free thread.
fn write_first(waiting: &mut VecDeque<Waiting>) -> Result<()> {
    let Some(first) = waiting.pop_front() else { return Ok(()) };
    let jobs = std::iter::once(&first).chain(waiting.iter()).map(|chunk| &chunk.job);
    jobs.take_while(|_| first.job.stored.get().is_none()).for_each(|job| job.run());
    ffi::write_chunk(&first.dataset, &first.corner, first.job.stored.wait())
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
