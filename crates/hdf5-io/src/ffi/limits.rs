//! How the helper process ends when the library crashes or loops.

use std::ptr::null_mut;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGXCPU, c_int};

pub(crate) const CRASHES: [c_int; 5] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV];

/// Lets those signals end the process at once, and with no core file.
pub(crate) fn die_quietly() {
    // SAFETY: all zeros is a valid `sigset_t`, and every pointer is to a local value.
    unsafe {
        for signal in CRASHES.into_iter().chain([SIGXCPU]) {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut());
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
}

/// Closes what the library had open in the parent, which a helper would otherwise hold for its whole life.
pub(crate) fn close_inherited_files() {
    for descriptor in 3..1024 {
        // SAFETY: a helper does this first, so nothing in it owns these descriptors.
        unsafe { libc::close(descriptor) };
    }
}

/// Has `SIGXCPU` sent after so much more processor time.
pub(crate) fn allow_seconds(seconds: u32) {
    // SAFETY: all zeros is valid for both structs, and every pointer is to one of them.
    unsafe {
        let (mut used, mut limit): (libc::timespec, libc::rlimit) = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut used);
        libc::getrlimit(libc::RLIMIT_CPU, &mut limit);
        limit.rlim_cur =
            limit.rlim_max.min(used.tv_sec as libc::rlim_t + 1 + libc::rlim_t::from(seconds));
        libc::setrlimit(libc::RLIMIT_CPU, &limit);
    }
}
