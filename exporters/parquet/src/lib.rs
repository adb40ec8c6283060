//! The Parquet target: a table per stream at its full rate, and one table of aligned rows.
//! `spec/parquet.md` defines it. Other programs' time series are imported too.

mod aligned;
mod foreign;

use std::path::Path;

use ca3_format::{
    Detection, Entry, Exporter, ImportOptions, Importer, Job, Manifest, Result, Setting, Stored,
    existing,
};
use ca3_ingest::settings;
use ca3_tables::{ParquetFile, ParquetWriter};
use ca3_tables::{StreamTables, write_stream_tables};

const ALIGNED: &str = "aligned.parquet";
const NAME: &str = "parquet";

/// The Parquet format.
#[derive(Debug, Clone, Copy)]
pub struct Parquet;

impl Exporter for Parquet {
    fn name(&self) -> &'static str {
        NAME
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        let write_aligned = || {
            let (schema, batches) = aligned::table(&job.view)?;
            ParquetWriter::create(&job.files.create(&job.in_folder(ALIGNED))?, schema)?
                .write_all(batches)
        };
        let (videos, (streams, aligned)) = rayon::join(
            || ca3_archive::write_common(job),
            || rayon::join(|| write_stream_tables(job), write_aligned),
        );
        streams.and(aligned)?;
        job.manifest(videos?, ())
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        let (root_copy, path) = (root.to_owned(), manifest.in_folder(ALIGNED));
        Ok(StreamTables::open(root, manifest)?.also_checking(move |view| {
            let (schema, batches) = aligned::table(view)?;
            ParquetFile::open(&existing(&root_copy, &path)?)?.check(schema, batches)
        }))
    }
}

impl Importer for Parquet {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        settings::TIMES
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["parquet"]
    }

    fn detect(&self, path: &Path) -> Detection {
        foreign::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        foreign::open(path, options)
    }
}
