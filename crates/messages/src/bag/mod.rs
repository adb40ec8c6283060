//! The files that make up one bag, whichever way it is stored.

mod description;
mod folder;

use std::path::{Path, PathBuf};

use ca3_core::Sink;
use ca3_format::{Entry, Notes, Result};
use ca3_ingest::visible_in;

pub use self::description::Description;
pub use self::folder::Storage;

/// The longest silence between two files that still makes them parts of one bag.
pub const SPLIT_GAP_NS: i64 = 500_000_000;

/// The files of one recording.
#[derive(Debug, Clone, Default)]
pub struct Bag {
    /// In the order in which they were written.
    pub files: Vec<PathBuf>,
    /// What their storage keeps beside them, such as the log of a database.
    pub sides: Vec<PathBuf>,
    /// `metadata.yaml`, if there is one.
    pub description: Option<PathBuf>,
    /// The user's own entries in it.
    pub custom_data: Vec<(String, String)>,
    /// Files that came with the bag, and are left behind unless its messages point at them.
    pub others: Vec<PathBuf>,
    /// What there is to say about how these files were found.
    pub notes: Notes,
}

impl Bag {
    /// A bag of one file.
    pub fn of_file(path: &Path) -> Self {
        Self { files: vec![path.to_owned()], ..Self::default() }
    }

    /// All the files that it is read from.
    pub fn basis(&self) -> Vec<PathBuf> {
        self.files.iter().chain(&self.sides).chain(&self.description).cloned().collect()
    }

    /// Its recording, which `read` writes to a sink, given a scratch folder.
    pub fn into_entry(
        self,
        read: impl Fn(&Self, &mut dyn Sink, &Path) -> Result<Notes> + Send + Sync + 'static,
    ) -> Entry {
        let (files, companions) = (self.basis(), self.others.clone());
        let entry = Entry::new(move |sink, scratch| read(&self, sink, scratch));
        entry
            .based_on(files.clone())
            .with_companions(companions)
            .with_files(move || Ok(files.clone()))
    }

    /// Where its files are.
    pub(crate) fn folder(&self) -> &Path {
        self.files.first().and_then(|file| file.parent()).unwrap_or(Path::new(""))
    }

    /// Opens the files, and fails only if none opens. A recorder that stops short can leave its last file
    /// empty, which should not hold up the others.
    pub fn open_parts<P>(
        &self,
        mut open: impl FnMut(&Path) -> Result<P>,
        notes: &mut Notes,
    ) -> Result<Vec<P>> {
        let (mut parts, mut errors) = (Vec::new(), Vec::new());
        for file in &self.files {
            match open(file) {
                Ok(part) => parts.push(part),
                Err(error) if error.is_environmental() => return Err(error),
                Err(error) => errors.push(error),
            }
        }
        for error in errors {
            if parts.is_empty() {
                return Err(error);
            }
            notes.lose(format!("{error}, and was left behind"));
        }
        Ok(parts)
    }

    /// Names the other files as lost, but for the `videos` that were read.
    pub(crate) fn leave_others(&self, videos: &[PathBuf], notes: &mut Notes) {
        self.others.iter().for_each(|other| leave(other, videos, "--join takes it in", notes));
    }
}

fn leave(path: &Path, videos: &[PathBuf], remedy: &str, notes: &mut Notes) {
    let is_used =
        path.canonicalize().is_ok_and(|path| videos.iter().any(|it| it.starts_with(&path)));
    // A folder with a video that was read may hold more. Links are not followed, since they can lead in a circle.
    let is_folder = path.is_dir() && !path.is_symlink();
    match (is_used && is_folder).then(|| visible_in(path)) {
        Some(Ok(inside)) => {
            let remedy = "move it beside the bag's files, where --join takes it in";
            inside.iter().for_each(|it| leave(it, videos, remedy, notes));
        }
        None if is_used => {}
        _ => notes.lose(format!(
            "{} is no part of the bag, and was left behind; {remedy}",
            path.display()
        )),
    }
}
