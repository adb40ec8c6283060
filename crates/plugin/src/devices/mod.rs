//! Device files that only a plug-in reads, told by their first bytes.

mod folders;
mod signs;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use ca3_ingest::first_bytes;

pub(crate) use self::folders::strangers;
pub use self::folders::{among, within};
use self::signs::{DEVICES, Device, Start};
use crate::find::how_to_install;

/// A recording of a device. As text, it says what that is and how to read it.
#[derive(Debug)]
pub struct Sighting {
    device: &'static Device,
    /// What to name as the input: its header, its only file or its folder.
    pub path: PathBuf,
}

/// The recording that a file or a folder is, or that the file is a part of.
pub fn recognise(path: &Path) -> Option<Sighting> {
    if path.is_dir() {
        return Some(Sighting { device: folders::device_of(path)?, path: path.to_owned() });
    }
    let extension = extension(path);
    let headers = DEVICES.iter().filter(|device| device.parts.contains(&&*extension));
    let mut headers =
        headers.flat_map(|&device| device.extensions.iter().map(move |it| (device, it)));
    let header = headers.find_map(|(device, extension)| {
        let path = path.with_extension(extension);
        std::ptr::eq(by_first_bytes(&path)?, device).then_some(Sighting { device, path })
    });
    let own = || {
        Some(Sighting {
            device: by_first_bytes(path)?,
            path: first_of_split(path).unwrap_or(path.into()),
        })
    };
    let Sighting { device, path } = header.or_else(own)?;
    let path = if device.is_folder { folders::root_of(&path, device) } else { path };
    Some(Sighting { device, path })
}

fn by_first_bytes(path: &Path) -> Option<&'static Device> {
    let start =
        Start { path, extension: &extension(path), bytes: &first_bytes(path, Start::BYTES) };
    DEVICES.iter().copied().find(|device| (device.is)(&start))
}

/// MNE goes on from `raw.fif` in `raw-1.fif`, and in BIDS from `split-01` in `split-02`.
fn first_of_split(path: &Path) -> Option<PathBuf> {
    let stem = path.file_name()?.to_str()?.strip_suffix(".fif")?;
    let [first, second] = match stem.split_once("_split-") {
        Some((before, rest)) => {
            let after = rest.split_once('_')?.1;
            [1, 2].map(|number| format!("{before}_split-0{number}_{after}.fif"))
        }
        None => {
            let (before, _) = stem.rsplit_once('-').filter(|it| it.1.parse::<u16>().is_ok())?;
            [format!("{before}.fif"), format!("{before}-1.fif")]
        }
    };
    // It may as well be another take, unless the first file ends with the name of the second.
    let (first, mut end) = (path.with_file_name(first), Vec::new());
    let mut file = File::open(first.is_file().then_some(&first)?).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(Start::BYTES);
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut end)).ok()?;
    memchr::memmem::find(&end, second.as_bytes()).map(|_| first)
}

/// Whether a file with this extension can only be one that the plug-in reads.
pub(crate) fn is_meant_for(plugin: &str, extension: &str) -> bool {
    let mut devices = DEVICES.iter().filter(|device| !device.is_folder);
    devices.any(|device| device.readers.contains(&plugin) && device.extensions.contains(&extension))
}

/// In lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

impl Sighting {
    /// Whether the plug-in of this name reads it.
    pub(crate) fn is_read_by(&self, plugin: &str) -> bool {
        self.device.readers.contains(&plugin)
    }

    pub(crate) fn has_reader(&self) -> bool {
        !self.device.readers.is_empty()
    }

    /// Whether a path is the recording, and not one of its parts.
    pub fn is_recording(&self, path: &Path) -> bool {
        self.path == path
    }

    /// The files beside its header that belong to it.
    pub(crate) fn parts(&self) -> Vec<PathBuf> {
        let parts = self.device.parts.iter().map(|it| self.path.with_extension(it));
        parts.filter(|part| part.is_file() && *part != self.path).collect()
    }

    /// The same text as a sentence about its path.
    pub fn named(&self) -> String {
        format!("{} is {self}", self.path.display())
    }
}

impl std::fmt::Display for Sighting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.device.what)?;
        let Some(first) = self.device.readers.first() else { return Ok(()) };
        let readers = self.device.readers.join(" or --from ");
        write!(f, ", which --from {readers} reads; {}", how_to_install(first))
    }
}
