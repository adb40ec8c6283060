//! A plug-in's export, opened again.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::{
    Batches, ByteSource, Ca3File, Catalog, Hash, Recording, Select, Stream, StreamHasher,
    combine_hashes,
};
use ca3_format::{Error, Exporter, Job, Manifest, Result, Stored, View, existing, inside};
use tempfile::TempDir;

use crate::program::scratch_in;
use crate::target::Details;
use crate::{Direction, Program};

/// Stands for a target that an export names and the user did not. It runs nothing.
pub struct Unnamed {
    /// What to say if the export is no plug-in's.
    pub unknown: String,
}

impl Exporter for Unnamed {
    fn name(&self) -> &'static str {
        "plug-in"
    }

    fn write(&self, _job: &Job<'_>) -> Result<Manifest> {
        Err(Error::Usage(self.unknown.clone()))
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        let details = manifest.details().map_err(|_| Error::Usage(self.unknown.clone()))?;
        open(None, root, manifest, details)
    }
}

pub(crate) fn open(
    program: Option<&Program>,
    root: &Path,
    manifest: &Manifest,
    Details { plugin }: Details,
) -> Result<Box<dyn Stored>> {
    let (folder, name) = (inside(root, &manifest.folder)?, &manifest.target);
    let writer = Direction::To.program(name);
    let why = match program {
        _ if !plugin.reads => format!(
            "it is unverified, and cannot be rebuilt, since {writer} cannot read its output back; use its source"
        ),
        None => format!(
            "only the plug-in {writer} can rebuild and verify it, and that runs only with --from {name}"
        ),
        Some(program) if !program.description()?.reads => {
            format!(
                "the installed {writer} cannot read its output back; install the one that wrote it"
            )
        }
        Some(program) => {
            manifest.files.iter().try_for_each(|file| existing(root, &file.path).map(drop))?;
            let scratch = scratch_in(&std::env::temp_dir())?;
            let blame = |problem: String| Error::file(&folder, problem);
            let (file, _) = program.read(&folder, scratch.path(), &plugin.options, &blame)?;
            let back = ReadBack::new(file, &manifest.catalog, folder.clone(), scratch);
            return match back {
                Ok(back) => Ok(Box::new(back)),
                Err(what) => Err(Error::mismatch(
                    folder,
                    format!("{writer} reads back {what}, so the content hash differs"),
                )),
            };
        }
    };
    Ok(Box::new(Unread { folder, why }))
}

/// What the plug-in gave, with the positions there of the manifest's streams and attachments.
struct ReadBack {
    file: Ca3File,
    streams: Vec<usize>,
    attachments: Vec<usize>,
    folder: PathBuf,
    _scratch: TempDir,
}

impl ReadBack {
    /// The samples are hashed under the manifest's descriptors, so the file's own must be the same.
    fn new(
        file: Ca3File,
        recorded: &Catalog,
        folder: PathBuf,
        scratch: TempDir,
    ) -> Result<Self, String> {
        let found = file.catalog();
        let described = |stream: &Stream| StreamHasher::new(stream).finish(stream).hash;
        let position = |stream: &Stream| match found.stream_index(&stream.name) {
            None => Err(format!("no stream {:?}", stream.name)),
            Some(at) if described(&found.streams[at]) == described(stream) => Ok(at),
            Some(_) => Err(format!("the stream {:?} with another description", stream.name)),
        };
        let streams = recorded.streams.iter().map(position).collect::<Result<_, _>>()?;
        let outline = |catalog: &Catalog| {
            let streams: Vec<_> = catalog.streams.iter().map(described).collect();
            combine_hashes(catalog, &streams, &vec![Hash::of(&[]); catalog.attachments.len()])
        };
        if outline(found) != outline(recorded) {
            return Err("more streams, or other clocks, frames, metadata or attachments".into());
        }
        let position = |attachment| found.attachments.iter().position(|it| it == attachment);
        let attachments = recorded.attachments.iter().filter_map(position).collect();
        Ok(Self { file, streams, attachments, folder, _scratch: scratch })
    }

    fn position(&self, stream: usize) -> usize {
        self.streams.get(stream).copied().unwrap_or(usize::MAX)
    }
}

impl Stored for ReadBack {
    fn sample_count(&self, stream: usize) -> u64 {
        self.file.sample_count(self.position(stream))
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        Ok(self.file.read(self.position(stream), samples, select)?)
    }

    fn file(&self, _stream: usize) -> PathBuf {
        self.folder.clone()
    }

    fn embedded_side_data(&self, name: &str) -> Result<Option<Box<dyn ByteSource>>> {
        let mut numbered = self.attachments.iter().enumerate();
        match numbered.find(|(number, _)| ca3_archive::attachment_name(*number) == name) {
            Some((_, &at)) => Ok(Some(Box::new(self.file.attachment(at)?))),
            None => Ok(None),
        }
    }

    fn check(&self, _view: &View<'_>) -> Result<()> {
        // Only the plug-in knows what it derived.
        Ok(())
    }
}

/// Files of which only the bytes can be checked.
struct Unread {
    folder: PathBuf,
    why: String,
}

impl Stored for Unread {
    fn why_unreadable(&self) -> Option<&str> {
        Some(&self.why)
    }

    fn sample_count(&self, _stream: usize) -> u64 {
        0
    }

    fn read(&self, _stream: usize, _samples: Range<u64>, _select: Select) -> Result<Batches<'_>> {
        Err(Error::file(&self.folder, &self.why))
    }

    fn file(&self, _stream: usize) -> PathBuf {
        self.folder.clone()
    }

    fn check(&self, _view: &View<'_>) -> Result<()> {
        Ok(())
    }
}
