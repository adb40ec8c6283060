//! Creating, opening and closing a file, and telling one by its first bytes.

use std::convert::identity;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ca3_format::{AtPath, Result};
use hdf5_metno::file::{FileCloseDegree, LibraryVersion, MetadataCacheConfig};

use crate::Group;
use crate::error::of_library;
use crate::queue::Queue;

/// An open HDF5 file, which is also its root group. What was read from it stays usable when it is dropped.
pub struct File {
    root: Group,
    /// Set while a file that is being written is open.
    written: Option<hdf5_metno::File>,
}

/// What the objects of one file share.
pub(crate) struct Shared {
    pub path: PathBuf,
    /// The folder that external links must stay in.
    pub folder: PathBuf,
    pub queue: Queue,
    pub has_followed_external_link: AtomicBool,
}

impl File {
    /// Creates or empties a file, in the format of HDF5 1.8 and with no time of day in it.
    pub fn create(path: &Path) -> Result<Self> {
        // The library can crash if even its first bytes find no room, so try that without it.
        std::fs::write(path, [0; 4096]).at(path)?;
        let mut options = hdf5_metno::File::with_options();
        options.fcpl().obj_track_times(false);
        options
            .fapl()
            .libver_bounds(LibraryVersion::V18, LibraryVersion::V110)
            .file_locking(false)
            .fclose_degree(FileCloseDegree::Strong)
            // With no buffers, closing a dataset writes nothing. The library does not survive a
            // failure there, and nobody would hear of it.
            .sieve_buf_size(0)
            .chunk_cache(1, 0, 1.0);
        let file = options.create(path).map_err(|error| of_library(path, &error, identity))?;
        Ok(Self { root: root_of(&file, path, PathBuf::new())?, written: Some(file) })
    }

    /// Opens a file for reading. External links are followed inside its folder only.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new(".")).canonicalize().at(path)?;
        Ok(Self { root: open_root(path, folder)?, written: None })
    }

    /// Writes what is still held back and closes the file, with every group and dataset in it. Only
    /// this says whether all was written.
    pub fn close(mut self) -> Result<()> {
        if self.written.is_none() {
            return Ok(());
        }
        let drained = self.root.shared.queue.drain();
        drained
            .and(self.release())
            .map_err(|error| of_library(self.file_path(), &error, identity))?;
        #[cfg(unix)]
        crate::trial::trust(self.file_path());
        Ok(())
    }

    fn release(&mut self) -> hdf5_metno::Result<()> {
        let Some(file) = self.written.take() else { return Ok(()) };
        self.root.shared.queue.clear();
        let Err(error) = file.flush() else { return file.close() };
        // The library can crash while closing a file that it could not write, as on a full disk. So
        // the handle is never closed, and the file is emptied and removed to give its space back.
        std::mem::forget(file);
        let path = self.file_path();
        let _ = std::fs::File::create(path).and_then(|_| std::fs::remove_file(path));
        Err(error)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // A file that was not closed is abandoned, so a failure adds nothing to the one that led here.
        let _ = self.release();
    }
}

impl Deref for File {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.root
    }
}

pub(crate) fn open_root(path: &Path, folder: PathBuf) -> Result<Group> {
    std::fs::File::open(path).at(path)?;
    #[cfg(unix)]
    crate::trial::check(path)?;
    open_untried(path, folder)
}

pub(crate) fn open_untried(path: &Path, folder: PathBuf) -> Result<Group> {
    let mut options = hdf5_metno::File::with_options();
    // Network file systems often refuse locks, and child processes would inherit them.
    options.fapl().file_locking(false);
    // What the library keeps of a file's structure takes many times its size there, which is what this counts.
    options.fapl().mdc_config(&MetadataCacheConfig { max_size: 2 << 20, ..Default::default() });
    let file = options.open(path).map_err(|error| {
        of_library(path, &error, |cause| {
            format!("it is not a whole HDF5 file ({cause}); copy it again")
        })
    })?;
    root_of(&file, path, folder)
}

fn root_of(file: &hdf5_metno::File, path: &Path, folder: PathBuf) -> Result<Group> {
    let (queue, has_followed_external_link) = Default::default();
    let shared =
        Arc::new(Shared { path: path.to_owned(), folder, queue, has_followed_external_link });
    Ok(Group::new(file.group("/").at(path)?, shared, "/".into()))
}

/// Whether a file has HDF5's signature, at its start or after a user block such as MATLAB's.
pub fn is_hdf5(path: &Path) -> bool {
    let Ok(mut file) = std::fs::File::open(path) else { return false };
    let signature_at = |offset: u64| {
        let mut bytes = [0; 8];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        Some(bytes)
    };
    let offsets = std::iter::once(0).chain((9..24).map(|power| 1 << power));
    offsets.map_while(signature_at).any(|bytes| &bytes == SIGNATURE)
}

/// Whether an HDF5 file begins with bytes of its writer's own, such as a header in JSON.
pub fn has_user_block(path: &Path) -> bool {
    let mut start = [0; 8];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && &start != SIGNATURE
}

const SIGNATURE: &[u8; 8] = b"\x89HDF\r\n\x1a\n";
