//! A setting of the system's allocator, which a command may make and a library must not.

/// Keeps freed memory for the next recording. glibc would hand it back to the kernel each time, which costs a
/// tenth of the time of a batch. Small blocks are merged as they are freed, since doing that later for many at once
/// misses the processor's cache.
#[allow(unsafe_code)]
pub(crate) fn keep_freed_memory() {
    // SAFETY: the settings only move thresholds, under the allocator's own lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_MXFAST, 0);
    }
}
