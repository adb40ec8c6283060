//! Capture folders, written as small files and read into memory.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod clocks;
mod layouts;
mod media;
mod settings;
mod tables;
mod untidy;

use std::path::Path;

use arrow_array::cast::AsArray;
use ca3_core::{Batch, Hash, MemoryRecording, Recording, Select, Stream, arrays, content_hash};
use ca3_format::{ImportOptions, Importer, Notes};
use ca3_import_folder::FolderImporter;
use tempfile::TempDir;

struct Folder {
    root: TempDir,
    options: ImportOptions,
}

struct Imported {
    recording: MemoryRecording,
    notes: Notes,
}

fn folder(files: &[(&str, &str)]) -> Folder {
    let empty = Folder { root: tempfile::tempdir().unwrap(), options: ImportOptions::default() };
    files.iter().fold(empty, |folder, (name, text)| folder.with(name, text))
}

fn table(text: &str) -> Folder {
    folder(&[("t.csv", text)])
}

impl Folder {
    fn path(&self) -> &Path {
        self.root.path()
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    fn flag(mut self, name: &str, value: &str) -> Self {
        self.options.settings.insert(name.trim_start_matches("--").into(), value.into());
        self
    }

    fn try_all(&self) -> ca3_format::Result<Vec<(Option<String>, Imported)>> {
        let read = |entry: ca3_format::Entry| {
            let mut recording = MemoryRecording::default();
            let notes = entry.read(&mut recording, self.path())?;
            Ok((entry.name().map(str::to_owned), Imported { recording, notes }))
        };
        FolderImporter.open(self.path(), &self.options)?.into_iter().map(read).collect()
    }

    #[track_caller]
    fn import(&self) -> Imported {
        let mut all = self.try_all().map_err(|error| error.to_string()).unwrap();
        assert_eq!(all.len(), 1);
        all.remove(0).1
    }

    #[track_caller]
    fn fails_with(self, parts: &[&str]) -> Self {
        let message = self.try_all().err().expect("the import should fail").to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in: {message}");
        self
    }
}

impl Imported {
    fn names(&self) -> Vec<&str> {
        self.recording.catalog().streams.iter().map(|stream| &*stream.name).collect()
    }

    #[track_caller]
    fn stream(&self, name: &str) -> &Stream {
        let catalog = self.recording.catalog();
        &catalog.streams[catalog.stream_index(name).expect("the stream should exist")]
    }

    fn fields(&self, stream: &str) -> Vec<String> {
        let fields = self.stream(stream).fields.iter();
        fields.map(|field| format!("{}: {}", field.name, field.ty)).collect()
    }

    fn batch(&self, name: &str) -> Batch {
        let index = self.recording.catalog().stream_index(name).unwrap();
        self.recording.read_batch(index, 0..u64::MAX, Select::All).unwrap()
    }

    fn ticks(&self, stream: &str) -> Vec<i64> {
        self.batch(stream).ticks.values().to_vec()
    }

    fn numbers(&self, stream: &str, field: usize) -> Vec<f64> {
        arrays::numbers(&self.batch(stream).values[field]).unwrap()
    }

    fn texts(&self, stream: &str, field: usize) -> Vec<String> {
        let batch = self.batch(stream);
        batch.values[field].as_string::<i32>().iter().flatten().map(str::to_owned).collect()
    }

    fn utc_epoch(&self) -> Option<i64> {
        self.recording.catalog().clocks[0].utc_epoch_ns
    }

    fn hash(&self) -> Hash {
        content_hash(&self.recording).unwrap()
    }

    #[track_caller]
    fn assert_warns(&self, part: &str) {
        let warnings = &self.notes.warnings;
        assert!(warnings.iter().any(|warning| warning.contains(part)), "{part:?} in: {warnings:?}");
    }
}
