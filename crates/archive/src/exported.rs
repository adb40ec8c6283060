//! An exported recording as a [`Recording`] again.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::{Batches, ByteSource, Catalog, Recording, Select, limits};
use ca3_media::PacketStore;

use crate::write::{attachment_name, side_name};
use crate::{document, video};
use ca3_format::{AtPath, Error, Exporter, FileRecord, Manifest, Result, Stored};

/// One recording of an export, rebuilt from the target's columns, its videos and its side data.
///
/// It reads the files as they are now. [`Exported::verify_content`] says whether that is what was exported.
pub struct Exported {
    pub(crate) root: PathBuf,
    pub(crate) manifest: Manifest,
    pub(crate) stored: Box<dyn Stored>,
    catalog: Catalog,
    /// By stream, for those whose packets are in videos.
    packets: Vec<Option<PacketStore>>,
    /// What removes a downloaded `root`. It is dropped after the files above are closed.
    _download: Option<Box<dyn Send + Sync>>,
}

impl Exported {
    /// Opens the recording that a manifest describes, in the export at `root`.
    pub fn open(exporter: &dyn Exporter, root: &Path, manifest: Manifest) -> Result<Self> {
        document::check_rules(&manifest.rules, exporter.rules(), &root.join(manifest.path()))?;
        let stored = exporter.open(root, &manifest)?;
        Self::new(root, manifest, stored)
    }

    /// Opens a file that carries its manifest inside. `None` if it is no such file of this exporter.
    pub fn open_file(exporter: &dyn Exporter, path: &Path) -> Result<Option<Self>> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let Some((manifest, stored)) = exporter.open_file(path)? else { return Ok(None) };
        document::check_rules(&manifest.rules, exporter.rules(), path)?;
        Self::new(folder, manifest, stored).map(Some)
    }

    fn new(root: &Path, manifest: Manifest, stored: Box<dyn Stored>) -> Result<Self> {
        let mut catalog = manifest.catalog.clone();
        for (index, stream) in catalog.streams.iter_mut().enumerate() {
            if let Some(edited) = stored.edited_descriptor(index) {
                stream.clone_from(edited);
            }
        }
        let catalog = catalog.checked().at(root.join(manifest.path()))?;
        let mut exported = Self {
            root: root.to_owned(),
            manifest,
            stored,
            catalog,
            packets: Vec::new(),
            _download: None,
        };
        if exported.manifest.omitted.is_empty() {
            let streams = 0..exported.catalog.streams.len();
            exported.packets = streams
                .map(|stream| video::open_packets(&exported, stream))
                .collect::<Result<_>>()?;
        }
        Ok(exported)
    }

    /// The same as the owner of the temporary folder that it lies in.
    pub fn owning(self, download: impl Send + Sync + 'static) -> Self {
        Self { _download: Some(Box::new(download)), ..self }
    }

    /// The folder from which its files are read.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What another program has added to its files and is no part of the recording, in words.
    pub fn additions(&self) -> Result<Vec<String>> {
        let file = self.stored.file(0);
        let words = |name| format!("{}: {name} was added after the export", file.display());
        Ok(self.stored.additions()?.into_iter().map(words).collect())
    }

    /// Why no sample can be read, if only the files' bytes can be checked.
    pub fn why_unreadable(&self) -> Option<&str> {
        self.stored.why_unreadable()
    }

    /// Fails for an export that `--lossy` left something out of, or that cannot be read back.
    pub fn require_complete(&self) -> Result<()> {
        if let Some(why) = self.why_unreadable() {
            return Err(Error::file(self.root.join(&self.manifest.folder), why));
        } else if self.manifest.omitted.is_empty() {
            return Ok(());
        }
        let omitted = self.manifest.omitted.join(", ");
        let problem = format!(
            "--lossy left out {omitted}, so the recording cannot be rebuilt; use its source"
        );
        Err(Error::file(self.root.join(&self.manifest.folder), problem))
    }

    /// A file in the recording's own folder, which must be there.
    pub(crate) fn own_file(&self, name: &str) -> Result<PathBuf> {
        self.manifest.existing(&self.root, name)
    }

    /// Checks that one of its files is byte for byte as it was written.
    pub fn check_file(&self, file: &FileRecord) -> Result<()> {
        let (folder, path) = self.manifest.locate(&self.root, &file.path);
        let mut there = file.clone();
        there.path = path.to_owned();
        there.check(folder)
    }

    /// The file that holds some side data, for messages.
    pub(crate) fn side_file(&self, name: &str) -> PathBuf {
        self.own_file(&side_name(name)).unwrap_or_else(|_| self.stored.file(0))
    }

    pub(crate) fn side_data(&self, name: &str) -> Result<Box<dyn ByteSource>> {
        if let Some(embedded) = self.stored.embedded_side_data(name)? {
            return Ok(embedded);
        }
        let path = self.own_file(&side_name(name))?;
        Ok(Box::new(File::open(&path).at(&path)?))
    }
}

impl Recording for Exported {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn sample_count(&self, stream: usize) -> u64 {
        if stream < self.catalog.streams.len() { self.stored.sample_count(stream) } else { 0 }
    }

    fn read(
        &self,
        stream: usize,
        samples: Range<u64>,
        select: Select,
    ) -> ca3_core::Result<Batches<'_>> {
        // Most targets keep the times of a lossy export, which are enough to show its timing.
        if select == Select::All {
            self.require_complete()?;
        }
        self.catalog.stream(stream)?;
        let end = samples.end.min(self.sample_count(stream));
        let samples = samples.start.min(end)..end;
        let packets = self.packets.get(stream).and_then(Option::as_ref);
        let batches = match packets.filter(|_| select == Select::All) {
            Some(packets) => video::with_packets(
                packets,
                samples.start,
                self.stored.read(stream, samples, Select::Fixed)?,
            ),
            None => self.stored.read(stream, samples, select)?,
        };
        Ok(Box::new(batches.map(|batch| ca3_core::Cancellation::check().and(batch))))
    }

    fn attachment(&self, index: usize) -> ca3_core::Result<Vec<u8>> {
        self.require_complete()?;
        let name = attachment_name(index);
        let (source, path) = (self.side_data(&name)?, self.side_file(&name));
        let size = source.size().at(&path)?;
        if size > limits::CHUNK_BYTES as u64 {
            return Err(Error::mismatch(path, "it is larger than any attachment").into());
        }
        let mut bytes = vec![0; size as usize];
        source.read_exact_at(0, &mut bytes).at(&path)?;
        Ok(bytes)
    }
}
