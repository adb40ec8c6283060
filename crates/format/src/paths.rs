//! Paths that were found in a file, and so cannot be trusted to stay in their folder.

use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// The file at a path that was found inside another file. It must stay under `root`, also where a part
/// of it is a symbolic link.
pub fn inside(root: &Path, relative: &(impl AsRef<Path> + ?Sized)) -> Result<PathBuf> {
    let relative = relative.as_ref();
    let stays =
        relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !stays {
        return Err(Error::file(
            root,
            format!("it names the path {relative:?}, which leads outside it"),
        ));
    }
    let path = root.join(relative);
    if let Some(target) = link_out(root, &path) {
        let problem = format!(
            "a symbolic link leads it out of {}, to {}; put the files themselves there, as `cp -rL` does",
            root.display(),
            target.display()
        );
        return Err(Error::file(path, problem));
    }
    Ok(path)
}

/// Where `path` really lies, if links put that outside `root`.
fn link_out(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut below_root = path.ancestors().take_while(|&part| part != root);
    let link = below_root.find(|part| part.is_symlink())?;
    // A link to nothing is reported as a missing file when it is read.
    let real = link.canonicalize().ok()?;
    let Ok(root) = Path::new(".").join(root).canonicalize() else { return Some(real) };
    // Hugging Face's cache keeps the files of `snapshots/<revision>` in `blobs`, beside `snapshots`.
    let is_blob = || {
        let snapshots = root.ancestors().skip(1).filter(|folder| folder.ends_with("snapshots"));
        snapshots
            .map(|folder| folder.with_file_name("blobs"))
            .any(|blobs| real.parent() == Some(blobs.as_path()))
    };
    (!real.starts_with(&root) && !is_blob()).then_some(real)
}

/// As [`inside`], for a file of an export, which must be there.
pub fn existing(root: &Path, relative: &str) -> Result<PathBuf> {
    let path = inside(root, relative)?;
    if path.is_file() { Ok(path) } else { Err(Error::missing(path)) }
}

/// `folder/name`, or `name` where the folder is the root.
pub(crate) fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
