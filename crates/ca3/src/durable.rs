//! Getting written bytes onto the disk without waiting long for it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use ca3_format::{AtPath, Error, Result};

/// The threads only wait, and a file system commits the syncs that it is given together as one.
const WAITING_THREADS_PER_JOB: usize = 8;
const SYNC_INTERVAL: Duration = Duration::from_millis(150);
const BATCH_INTERVAL: Duration = Duration::from_millis(40);
/// From here on it is quicker to sync a whole file system, other programs' writes included.
#[cfg(target_os = "linux")]
const MANY_PATHS: usize = 2000;

/// Syncs files and folders, which are all under `root`.
pub(crate) fn sync_all(root: &Path, files: &[PathBuf], folders: &[PathBuf]) -> Result<()> {
    let paths: Vec<_> = files.iter().chain(folders.iter().filter(|_| cfg!(unix))).collect();
    #[cfg(target_os = "linux")]
    if paths.len() >= MANY_PATHS {
        return rustix::fs::syncfs(File::open(root).at(root)?).at(root);
    }
    // Windows flushes only a file that is open for writing.
    let open = |path| File::options().read(true).write(cfg!(windows)).open(path);
    wait_together(root, &paths, |&path| open(path).and_then(|file| file.sync_all()).at(path))
}

/// Does something that mostly waits for the disk to each of the items, which are under `root`.
pub(crate) fn wait_together<T: Sync>(
    root: &Path,
    items: &[T],
    act: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    // Outside a pool, asking for its size would start one.
    let jobs = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
    let threads = (WAITING_THREADS_PER_JOB * jobs).min(16);
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(1));
        let threads: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().try_for_each(&act))).collect();
        threads.into_iter().try_for_each(|it| it.join().unwrap_or_else(|_| Err(not_synced(root))))
    })
}

/// Syncs a file again and again while `write` fills it, so that little is left for the last time.
pub(crate) fn sync_while<T>(
    file: &File,
    path: &Path,
    write: impl FnOnce() -> Result<T>,
) -> Result<T> {
    std::thread::scope(|scope| {
        let (writing, done) = channel::<()>();
        let behind = scope.spawn(move || {
            while done.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                file.sync_data().at(path)?;
            }
            Ok(())
        });
        let written = write();
        drop(writing);
        // The system reports a failed write-back only once, so that thread's error must not be lost.
        let synced = behind.join().unwrap_or_else(|_| Err(not_synced(path)));
        written.and_then(|written| synced.and(file.sync_all().at(path)).map(|()| written))
    })
}

/// While `write` goes on, syncs the items under `root` that it has sent so far, a batch at a time. Gives its result
/// and the items that were synced, which need not be all.
pub(crate) fn sync_behind<I: Send, T>(
    root: &Path,
    sync: impl Fn(&[I]) -> Result<()> + Send,
    write: impl FnOnce(&Sender<I>) -> Result<T>,
) -> Result<(T, Vec<I>)> {
    std::thread::scope(|scope| {
        let ((writing, done), (sender, written)) = (channel::<()>(), channel());
        let behind = scope.spawn(move || {
            let mut synced = Vec::new();
            while done.recv_timeout(BATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let batch: Vec<_> = written.try_iter().collect();
                if !batch.is_empty() {
                    sync(&batch)?;
                    synced.extend(batch);
                }
            }
            Ok(synced)
        });
        let result = write(&sender);
        drop(writing);
        let synced = behind.join().unwrap_or_else(|_| Err(not_synced(root)));
        Ok((result?, synced?))
    })
}

/// Makes the folder's new entries durable, where the system can.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
    } else {
        Ok(())
    }
}

fn not_synced(path: &Path) -> Error {
    Error::file(path, "it could not be synced to the disk")
}
