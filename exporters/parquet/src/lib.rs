//! The Parquet target: a table per stream at its full rate, and one table of aligned rows. Other
//! programs' time series are imported too.

mod aligned;
mod foreign;

use std::path::Path;

use ca3_format::table::{ParquetFile, ParquetWriter};
use ca3_format::{
    Detection, Entry, Exporter, ImportOptions, Importer, Job, Manifest, Result, Stored, existing,
};
use ca3_stream_tables::{StreamTables, write_stream_tables};

const ALIGNED: &str = "aligned.parquet";

/// The Parquet format.
#[derive(Debug, Clone, Copy)]
pub struct Parquet;

impl Exporter for Parquet {
    fn name(&self) -> &'static str {
        "parquet"
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        let write_aligned = || {
            let (schema, batches) = aligned::table(&job.subject)?;
            ParquetWriter::create(&job.files.create(&job.in_folder(ALIGNED))?, schema)?
                .write_all(batches)
        };
        let (videos, (streams, aligned)) = rayon::join(
            || job.write_common(),
            || rayon::join(|| write_stream_tables(job), write_aligned),
        );
        streams.and(aligned)?;
        job.manifest(videos?, ())
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        let (root_copy, path) = (root.to_owned(), manifest.in_folder(ALIGNED));
        Ok(StreamTables::open(root, manifest)?.also_checking(move |subject| {
            let (schema, batches) = aligned::table(subject)?;
            ParquetFile::open(&existing(&root_copy, &path)?)?.check(schema, batches)
        }))
    }
}

impl Importer for Parquet {
    fn name(&self) -> &'static str {
        "parquet"
    }

    fn detect(&self, path: &Path) -> Detection {
        // Dask, Spark and pyarrow copy the footers of a folder's files into these. They hold no rows.
        let is_summary = ["_metadata", "_common_metadata"].iter().any(|name| path.ends_with(name));
        let is_table = !is_summary && ca3_format::first_bytes(path, 4) == b"PAR1";
        if is_table { Detection::Certain } else { Detection::No }
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let (path, options) = (path.to_owned(), options.clone());
        Ok(vec![Entry::new(move |sink, _| foreign::import(&path, &options, sink))])
    }
}
