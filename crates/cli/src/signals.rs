//! Ctrl-C, and a scheduler's request to stop.

/// Runs `work`. A signal cancels it, so that it stops its ffmpeg and removes its temporary files, and then
/// ends the process as that signal would have.
#[cfg(unix)]
pub(crate) fn stoppable<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::{Arc, OnceLock};
    use std::time::Duration;

    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::low_level::emulate_default_handler;

    /// For work that is stuck in a read.
    const GRACE: Duration = Duration::from_secs(3);

    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else {
        return work();
    };
    let (cancellation, received) = (ca3::core::Cancellation::default(), Arc::new(OnceLock::new()));
    cancellation.govern_this_thread();
    let seen = received.clone();
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            seen.get_or_init(|| signal);
            cancellation.cancel();
            std::thread::sleep(GRACE);
            let _ = emulate_default_handler(signal);
        }
    });
    let result = work();
    if let Some(&signal) = received.get() {
        crate::diagnose(
            "note",
            "interrupted; an export goes on from here when the command is run again",
        );
        let _ = emulate_default_handler(signal);
    }
    result
}

#[cfg(not(unix))]
pub(crate) fn stoppable<T>(work: impl FnOnce() -> T) -> T {
    work()
}
