//! Running library calls in a copy of this process, where a crash or an endless loop does no harm.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use hdf5_metno::sync::sync;
use libc::{SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGXCPU, c_int};

const CRASHES: [c_int; 5] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV];
/// A child that waits this long for one step is given up, and nothing is held against the file.
const PATIENCE_SECONDS: u32 = 600;

/// How the library failed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Failure {
    Crashed,
    Stuck,
}

/// Runs `work`, which begins each step by calling its argument and may spend `step_seconds` of processor
/// time on it. `None` if it ended, or if the system could not run it.
///
/// The child has one thread, so `work` must use no thread pool and no lock but the library's.
pub(crate) fn failure_in_child(step_seconds: u32, work: impl FnOnce(&dyn Fn())) -> Option<Failure> {
    // SAFETY: the lock is held, so no other thread is inside the library when it is copied, and the C
    // library keeps its allocator usable across a fork. The child leaves only through `_exit`, which
    // flushes none of the files that the parent is writing.
    let child = sync(|| unsafe {
        let child = libc::fork();
        if child == 0 {
            die_quietly();
            if catch_unwind(AssertUnwindSafe(|| work(&|| restart_timers(step_seconds)))).is_err() {
                libc::abort();
            }
            libc::_exit(0);
        }
        child
    });
    if child < 0 {
        return None;
    }
    let mut status = 0;
    // SAFETY: the call writes one integer.
    while unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
    match libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))? {
        SIGXCPU => Some(Failure::Stuck),
        signal => CRASHES.contains(&signal).then_some(Failure::Crashed),
    }
}

/// Lets signals end the child with no handler of the parent's, no message and no core file.
fn die_quietly() {
    // SAFETY: all zeros is a valid `sigset_t`, and every pointer is to a local value.
    unsafe {
        for signal in CRASHES.into_iter().chain([SIGALRM, SIGINT, SIGXCPU, SIGTERM]) {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut());
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::close(libc::STDERR_FILENO);
    }
}

fn restart_timers(seconds: u32) {
    // SAFETY: all zeros is valid for both structs, and every pointer is to one of them.
    unsafe {
        let (mut used, mut limit): (libc::timespec, libc::rlimit) = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut used);
        libc::getrlimit(libc::RLIMIT_CPU, &mut limit);
        limit.rlim_cur =
            limit.rlim_max.min(used.tv_sec as libc::rlim_t + 1 + libc::rlim_t::from(seconds));
        libc::setrlimit(libc::RLIMIT_CPU, &limit);
        libc::alarm(PATIENCE_SECONDS);
    }
}
