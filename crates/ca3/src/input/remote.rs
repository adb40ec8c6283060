//! What a URL holds. CA3 files and exports are read where they are, and other formats from a local copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_format::{Error, Result};

use super::discover::Finder;
use super::{Origin, Source, ours};
use crate::index::{self, Index};
use crate::store::{self, Local};
use crate::work::WORK_FOLDER;

impl Finder<'_> {
    pub(super) fn add_url(&mut self, url: &Path) -> Result<()> {
        let (parent, name) = store::around(url)?;
        if !name.is_empty() && parent.exists(&name)? {
            if self.is_ca3(&name) {
                self.push(url, None, Origin::Ca3);
                return Ok(());
            }
            let (local, path) = store::fetch_object(url)?;
            return self.add_copy(parent.root(), local, &path);
        }
        let is_rebuilt = |it: &Index| !it.lossy && !ours::is_read_without_archive(it, self.options);
        if let Some(index) = Index::read(url)?.filter(is_rebuilt) {
            self.found.extend(ours::listed(url, &index, self.options, &mut self.notes)?);
            return Ok(());
        }
        let folder = store::open(url)?;
        let mut keys = folder.list("")?;
        let is_work = |key: &String| key.split('/').next() == Some(WORK_FOLDER);
        if keys.iter().any(is_work) && !keys.iter().any(|key| key == index::FILE_NAME) {
            return Err(ours::unfinished(url));
        }
        let out = self.out.as_deref().filter(|out| out.starts_with(url) && *out != url);
        keys.retain(|key| {
            !key.split('/').any(|part| part.starts_with('.'))
                && out.is_none_or(|out| !url.join(key).starts_with(out))
        });
        if keys.is_empty() {
            return Err(Error::file(url, "there is no such object or folder"));
        }
        let (ca3_files, others): (Vec<_>, Vec<_>) =
            keys.iter().map(String::as_str).partition(|key| self.is_ca3(key));
        if others.is_empty() {
            ca3_files.iter().for_each(|key| self.push(&url.join(key), None, Origin::Ca3));
            return Ok(());
        }
        let local = folder.fetch("", &others)?;
        // Stand-ins for the CA3 files, so that the rest is judged as it would be on a disk.
        let files = ca3_format::Files::new(&local.root);
        ca3_files.iter().try_for_each(|key| files.write(key, []))?;
        let root = local.root.clone();
        self.add_copy(url, local, &root)
    }

    fn is_ca3(&self, key: &str) -> bool {
        key.ends_with(".ca3") && self.options.general.from.as_deref().is_none_or(|it| it == "ca3")
    }

    /// Adds what is at `path` in a local copy of the remote `folder`.
    fn add_copy(&mut self, folder: &Path, local: Local, path: &Path) -> Result<()> {
        let mut finder = Finder::new(self.options, None);
        finder.add_input(path)?;
        self.notes.extend(finder.notes);
        let local = Arc::new(local);
        for found in finder.found {
            let within = found.path.strip_prefix(&local.root).unwrap_or(&found.path);
            let url: PathBuf =
                if within.as_os_str().is_empty() { folder.into() } else { folder.join(within) };
            let origin = match found.origin {
                Origin::Ca3 => Origin::Ca3,
                origin => {
                    let copy =
                        Source { name: String::new(), path: found.path, inner_name: None, origin };
                    Origin::Fetched { copy: Box::new(copy), _folder: local.clone() }
                }
            };
            self.push(&url, found.inner_name, origin);
        }
        Ok(())
    }
}
