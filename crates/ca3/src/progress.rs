//! The stages of a command: each is done for all recordings in parallel, and tells how far it has come.

use std::ops::Range;

use ca3_core::{Batches, Cancellation, Catalog, Recording, Result, Select};

use crate::error::is_fatal;

/// Hears how far a command has come, from any thread.
pub trait Progress: Sync {
    /// A stage begins, which handles `recordings` of them.
    fn stage(&self, _name: &str, _recordings: usize) {}

    /// The stage has finished one recording.
    fn recording_done(&self) {}

    /// Some samples were read. A sample may be read more than once.
    fn samples_read(&self, _count: usize) {}
}

/// A [`Progress`] that does nothing.
#[derive(Debug, Clone, Copy)]
pub struct Quiet;

impl Progress for Quiet {}

/// Does one stage for each item, in parallel, and keeps the results in order.
pub(crate) fn run_stage<T: Sync, R: Send>(
    progress: &dyn Progress,
    name: &str,
    items: &[T],
    work: impl Fn(usize, &T) -> R + Sync,
) -> Vec<R> {
    use rayon::prelude::*;
    progress.stage(name, items.len());
    // One task per thread: a thread that waits inside one recording must not start another, or memory
    // and open files would grow with the batch.
    let next = std::sync::atomic::AtomicUsize::new(0);
    let take = || {
        Some(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
            .filter(|&index| index < items.len())
    };
    let worker = |_| {
        let results = std::iter::from_fn(take).map(|index| (index, work(index, &items[index])));
        results.inspect(|_| progress.recording_done()).collect::<Vec<_>>()
    };
    let mut results: Vec<_> =
        (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(worker).collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The same for work that can fail. After a cancellation or an error that [`is_fatal`], no more is begun.
pub(crate) fn run_stage_until<T: Sync, R: Send>(
    progress: &dyn Progress,
    name: &str,
    items: &[T],
    work: impl Fn(usize, &T) -> ca3_format::Result<R> + Sync,
) -> ca3_format::Result<Vec<ca3_format::Result<R>>> {
    let fatal = std::sync::OnceLock::new();
    let results = run_stage(progress, name, items, |index, item| {
        if fatal.get().is_some() || Cancellation::check().is_err() {
            return None;
        }
        match work(index, item) {
            Err(error) if is_fatal(&error) => fatal.set(error).ok().and(None),
            result => Some(result),
        }
    });
    // Ctrl-C reaches ffmpeg too, whose failure is then no recording's fault.
    Cancellation::check()?;
    fatal.into_inner().map_or(Ok(results.into_iter().flatten().collect()), Err)
}

/// A recording that reports what is read from it.
pub(crate) struct Watched<'a, R>(pub R, pub &'a dyn Progress);

impl<R: Recording> Recording for Watched<'_, R> {
    fn catalog(&self) -> &Catalog {
        self.0.catalog()
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.0.sample_count(stream)
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let batches = self.0.read(stream, samples, select)?;
        Ok(Box::new(
            batches.inspect(|batch| {
                self.1.samples_read(batch.as_ref().map_or(0, |batch| batch.len()))
            }),
        ))
    }

    fn attachment(&self, index: usize) -> Result<Vec<u8>> {
        self.0.attachment(index)
    }
}
