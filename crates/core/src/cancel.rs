//! Stopping work from another thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Option<Cancellation>> = const { RefCell::new(None) };
}

/// A way to stop work from another thread.
///
/// It belongs to the threads that do the work, so that no format has to pass it on: once it is
/// cancelled, their next read or write of a batch fails, and they clean up as after any error.
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Makes the work that it governs fail soon, with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// From now on governs this thread, and each [`Self::thread_pool`] that the thread makes.
    pub fn govern_this_thread(&self) {
        CURRENT.set(Some(self.clone()));
    }

    /// Fails if this thread's work has been cancelled.
    pub fn check() -> Result<()> {
        let is_set = |current: &Self| current.0.load(Ordering::Relaxed);
        match CURRENT.with_borrow(|current| current.as_ref().is_some_and(is_set)) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    /// A pool that is cancelled along with this thread. 0 threads means one per core.
    pub fn thread_pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
        let current = CURRENT.with_borrow(Clone::clone);
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .start_handler(move |_| CURRENT.set(current.clone()))
            .build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reaches_the_pools_of_a_governed_thread_and_no_other() {
        let cancellation = Cancellation::default();
        let check_in_pool = || Cancellation::thread_pool(1).unwrap().install(Cancellation::check);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                cancellation.govern_this_thread();
                assert!(check_in_pool().is_ok());
                cancellation.cancel();
                assert!(matches!(check_in_pool(), Err(Error::Cancelled)));
            });
        });
        assert!(check_in_pool().is_ok());
    }
}
