use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// The file at a path that was found inside another file. It must stay under `root`.
pub fn inside(root: &Path, relative: &str) -> Result<PathBuf> {
    let stays = Path::new(relative)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !stays {
        return Err(Error::file(
            root,
            format!("it names the path {relative:?}, which leads outside it"),
        ));
    }
    Ok(root.join(relative))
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
