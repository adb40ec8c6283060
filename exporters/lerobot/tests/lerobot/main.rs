//! Exports recordings made in memory. The tests with LeRobot itself are in `fixtures/tests`.

#![allow(clippy::unwrap_used, reason = "a test's helper fails its test")]

mod features;
mod gaps;
mod round_trip;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use ca3_archive::Exported;
use ca3_core::{Batch, Clock, Field, MemoryRecording, Ratio, Scalar, Sink, Stream, Type, arrays};
use ca3_format::{
    Dataset, ExportOptions, Exporter, Files, Job, Manifest, Members, Names, Result, Source, View,
    existing,
};
use ca3_lerobot::LeRobot;
use ca3_tables::{ParquetFile, conform};
use ca3_timesync::{Alignment, Span};
use serde_json::{Value as Json, json};

const PERIOD: i64 = 100_000_000;

fn recording() -> MemoryRecording {
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host")).unwrap();
    recording.add_metadata("task", "wave").unwrap();
    recording
}

fn ticks(rows: impl IntoIterator<Item = i64>) -> Vec<i64> {
    rows.into_iter().map(|row| row * PERIOD).collect()
}

fn floats(values: &[f64], shape: &[u32]) -> ArrayRef {
    arrays::reshape(Arc::new(Float64Array::from(values.to_vec())), shape).unwrap()
}

fn add(recording: &mut MemoryRecording, name: &str, fields: Vec<Field>, batch: Batch) {
    let stream =
        recording.add_stream(Stream::signal(name, "host", Ratio::NANOSECOND, fields)).unwrap();
    recording.append(stream, &batch).unwrap();
}

/// A signal at 10 Hz with the one field `x`.
fn add_scalar(recording: &mut MemoryRecording, name: &str, values: &[f64]) {
    let batch = Batch::new(ticks(0..values.len() as i64), vec![floats(values, &[])]);
    add(recording, name, vec![Field::new("x", Scalar::F64)], batch);
}

fn vector(name: &str, elements: &[&str]) -> Field {
    Field::new(name, Type::array(&[elements.len() as u32], Scalar::F64))
        .with_element_names(elements.to_vec())
}

struct Export {
    folder: tempfile::TempDir,
    manifests: Vec<Manifest>,
    warnings: String,
}

fn export(recordings: &[&MemoryRecording], settings: Json) -> Result<Export> {
    export_aligned(recordings, settings, json!({}))
}

/// Recordings that were written straight into the export's root.
struct InPlace<'a>(&'a Path, &'a [Manifest]);

impl Members for InPlace<'_> {
    fn count(&self) -> usize {
        self.1.len()
    }

    fn manifest(&self, recording: usize) -> Result<Manifest> {
        Ok(self.1[recording].clone())
    }

    fn file(&self, _recording: usize, path: &str) -> Result<PathBuf> {
        existing(self.0, path)
    }
}

/// Takes every step of an export, and verifies it.
fn export_aligned(
    recordings: &[&MemoryRecording],
    settings: Json,
    timesync: Json,
) -> Result<Export> {
    use ca3_core::Recording;
    let folder = tempfile::tempdir().unwrap();
    let options: ExportOptions = serde_json::from_value(json!({"settings": settings})).unwrap();
    let timesync = serde_json::from_value(timesync).unwrap();
    let mut prepared = Vec::new();
    for (number, &recording) in recordings.iter().enumerate() {
        let alignment = Alignment::resolve(recording, &timesync, Span::Overlap)?;
        prepared.push((format!("r{number}"), recording, alignment, Names::of(recording.catalog())));
    }
    let views: Vec<_> = prepared
        .iter()
        .map(|it| View::of(Source::new(&it.0, it.1, &it.2, &it.3), &Default::default()))
        .collect();
    let surveys = views.iter().map(|it| Ok((it.name.to_owned(), LeRobot.survey(it, &options)?)));
    let plan = LeRobot.plan(&surveys.collect::<Result<Vec<_>>>()?, &options)?;
    let (files, mut manifests) = (Files::new(folder.path()), Vec::new());
    let mut warnings = plan.warnings.clone();
    for (view, part) in views.into_iter().zip(&plan.parts) {
        let content = ca3_archive::content_of(view.recording)?;
        let (manifest, notes) =
            Job::run(&LeRobot, folder.path(), view, &content, &options, (&plan.shared, part))?;
        files.write(&manifest.path(), ca3_archive::manifest::to_bytes(&manifest)?)?;
        let exported = Exported::open(&LeRobot, folder.path(), manifest.clone())?;
        exported.verify_content()?;
        exported.verify_rows(false)?;
        manifests.push(manifest);
        warnings.extend(notes.warnings);
    }
    let members = InPlace(folder.path(), &manifests);
    let dataset = Dataset::new(&files, &options, &plan, &members);
    LeRobot.commit(&dataset)?;
    LeRobot.check_dataset(
        folder.path(),
        &dataset.rules(),
        &mut manifests.iter().cloned().map(Ok),
    )?;
    assert_eq!(files.measure()?.pop().unwrap().path, "meta/info.json");
    Ok(Export { folder, manifests, warnings: warnings.join("\n") })
}

impl Export {
    fn json(&self, name: &str) -> Json {
        serde_json::from_slice(&std::fs::read(self.folder.path().join("meta").join(name)).unwrap())
            .unwrap()
    }

    fn feature(&self, name: &str) -> Json {
        self.json("info.json")["features"][name].clone()
    }

    fn data_file(&self, episode: usize) -> PathBuf {
        self.folder.path().join(format!("data/chunk-000/file-{episode:03}.parquet"))
    }

    /// The elements of a column, row after row.
    fn column(&self, episode: usize, name: &str) -> Vec<f64> {
        let file = ParquetFile::open(&self.data_file(episode)).unwrap();
        let batches = file.read(file.schema().clone(), 0..file.row_count()).unwrap();
        let width = self.feature(name)["shape"][0].as_u64().unwrap() as i32;
        let elements = |column: &ArrayRef| match column.data_type() {
            arrow_schema::DataType::List(item) => {
                conform(column, &arrow_schema::DataType::FixedSizeList(item.clone(), width))
                    .unwrap()
            }
            _ => column.clone(),
        };
        batches
            .flat_map(|batch| arrays::numbers(&elements(&batch.unwrap()[name])).unwrap())
            .collect()
    }
}

fn failure(result: Result<Export>) -> String {
    result.err().unwrap().to_string()
}
