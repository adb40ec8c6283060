//! Lets the disk take a finished file while other work goes on, so that publication has less to wait for.

use std::fs::File;

/// Smaller files are quicker to sync together at the end.
const FEWEST_BYTES: u64 = 64 << 10;

/// Does not wait, and leaves a failure to the sync that follows. Only Linux can do it.
#[allow(unsafe_code)]
pub fn start_write_back(file: &File) {
    if file.metadata().is_ok_and(|it| it.len() >= FEWEST_BYTES) {
        // SAFETY: the descriptor is open, and no memory is passed.
        #[cfg(target_os = "linux")]
        unsafe {
            use std::os::fd::AsRawFd;
            libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
        }
    }
}
