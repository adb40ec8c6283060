//! A CA3 file that appears whole or not at all.

use std::fs::File;
use std::path::{Path, PathBuf};

use ca3_core::{Ca3Writer, Hash, Sink, WriterOptions, zstd_codec};
use ca3_format::{AtPath, Error, Files, Result};
use tempfile::TempPath;

use crate::Options;
use crate::durable::{sync_folder, sync_while};
use crate::store::{self, is_url};

/// Starts the name of every temporary file and folder, so that importers can pass them over.
pub(crate) const TEMPORARY_PREFIX: &str = ".ca3-";

/// A sealed file beside its final place, removed unless it is published.
pub(crate) struct NewFile {
    temporary: TempPath,
    path: PathBuf,
    overwrite: bool,
    pub hash: Hash,
}

impl NewFile {
    /// Has `fill` write the recording that will be at `path`.
    pub fn write<T>(
        path: &Path,
        options: &Options,
        fill: impl FnOnce(&mut dyn Sink) -> Result<T>,
    ) -> Result<(Self, T)> {
        let overwrite = options.general.overwrite;
        if path.is_dir() {
            return Err(Error::Usage(format!(
                "{} is a folder; name the .ca3 file to write",
                path.display()
            )));
        }
        check_free(path, overwrite)?;
        let (file, temporary) = temporary_in(&scratch_beside(path)).at(path)?;
        let mut writer_options = WriterOptions::default();
        writer_options.codec = options.general.compress.then(zstd_codec);
        let (hash, result) = sync_while(&file, path, || {
            let mut writer = Ca3Writer::new(&file, path, writer_options)?;
            writer.add_provenance("writer", concat!("ca3 ", env!("CARGO_PKG_VERSION")))?;
            let result = fill(&mut writer)?;
            Ok((writer.seal()?.1, result))
        })?;
        Ok((Self { temporary, path: path.to_owned(), overwrite, hash }, result))
    }

    pub fn publish(self) -> Result<PathBuf> {
        let Self { temporary, path, overwrite, .. } = self;
        publish(temporary, &path, overwrite).map(|()| path)
    }
}

/// Puts a finished file in its place.
pub(crate) fn publish(temporary: TempPath, path: &Path, overwrite: bool) -> Result<()> {
    if is_url(path) {
        check_free(path, overwrite)?;
        return upload(&temporary, path);
    }
    if overwrite { temporary.persist(path) } else { temporary.persist_noclobber(path) }.at(path)?;
    sync_folder(folder_of(path))
}

pub(crate) fn check_free(path: &Path, overwrite: bool) -> Result<()> {
    let exists = || match is_url(path) {
        true => store::around(path).and_then(|(folder, name)| folder.exists(&name)),
        false => Ok(path.exists()),
    };
    if !overwrite && exists()? {
        return Err(Error::file(path, "it exists; choose another name, or pass --overwrite"));
    }
    Ok(())
}

fn upload(file: &Path, url: &Path) -> Result<()> {
    let (folder, name) = store::around(url)?;
    let built = folder.build_in("")?;
    let path = Files::new(&built.root).create(&name)?;
    std::fs::rename(file, &path).at(&path)?;
    folder.send(&built, &[&name], "")
}

/// A new file that is removed unless it is renamed.
pub(crate) fn temporary_in(folder: &Path) -> std::io::Result<(File, TempPath)> {
    std::fs::create_dir_all(folder)?;
    // Made by `File`, so that it has the permissions of any other new file.
    let create = |path: &Path| File::create_new(path);
    Ok(tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)?.into_parts())
}

/// Where the intermediate files of an output go: on its disk, if it is on one.
pub(crate) fn scratch_beside(path: &Path) -> PathBuf {
    if is_url(path) { std::env::temp_dir() } else { folder_of(path).to_owned() }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A folder for intermediate files, removed when it is dropped.
pub(crate) fn scratch_in(folder: &Path) -> Result<tempfile::TempDir> {
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(folder))
        .at(folder)
}

/// Refuses an output that would replace its own input.
pub(crate) fn check_distinct(input: &Path, output: &Path) -> Result<()> {
    let same =
        || Error::Usage(format!("{} is the input too; choose another output", output.display()));
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(read), Ok(written)) if read == written && read.is_file() => Err(same()),
        _ if is_url(input) && input == output => Err(same()),
        _ => Ok(()),
    }
}
