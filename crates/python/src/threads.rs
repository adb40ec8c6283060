//! Long work without the GIL.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ca3_core::Cancellation;
use pyo3::Python;

use crate::error::{Result, failed};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const BROKE_OFF: &str = "the work broke off";

/// Runs `work` while this thread watches for signals. If a handler raises, as that of Ctrl-C does, the
/// work is cancelled, and the exception comes once it has cleaned up.
///
/// The work gets threads of its own, because those of rayon's global pool do not survive a fork.
pub(crate) fn interruptibly<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let (mut work, mut done) = (Some(work), None);
    watch(py, &mut || done = work.take().map(|work| work()))?;
    done.unwrap_or_else(|| Err(failed(BROKE_OFF)))
}

/// Not generic, so that the threads and the pool are compiled once.
fn watch(py: Python<'_>, work: &mut (dyn FnMut() + Send)) -> Result<()> {
    let cancellation = &Cancellation::default();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, finished) = mpsc::channel();
            scope.spawn(move || {
                cancellation.govern_this_thread();
                let pool = Cancellation::thread_pool(0).map_err(failed);
                sender.send(pool.map(|pool| pool.install(work)))
            });
            loop {
                match finished.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(failed(BROKE_OFF));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                }
                // A daemon thread may still be here when the interpreter shuts down.
                if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                    cancellation.cancel();
                    drop(finished.recv());
                    return Err(raised.into());
                }
            }
        })
    })
}
