//! The file under a Parquet writer.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::thread::JoinHandle;

const BUFFER_BYTES: usize = 120 << 10;
const SYNC_BYTES: usize = 8 << 20;

/// A file that goes to the disk while it grows, so that little is left to wait for when it is published.
pub(super) struct Output {
    file: BufWriter<File>,
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
        Ok(Self { file, unsynced: 0, syncing: None })
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.file.flush().and(self.wait())
    }

    /// The system reports a failed write to one sync only, so no result may be dropped.
    fn wait(&mut self) -> io::Result<()> {
        let ended = self.syncing.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.map_err(|_| io::Error::other("it could not be synced"))?
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= SYNC_BYTES && self.syncing.as_ref().is_none_or(JoinHandle::is_finished)
        {
            self.wait()?;
            let file = self.file.get_ref().try_clone()?;
            // Without a thread, the file is simply synced later.
            self.syncing = std::thread::Builder::new().spawn(move || file.sync_data()).ok();
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|count| self.unsynced += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
