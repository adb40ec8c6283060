//! Writing one recording.

use ca3_format::{Job, Manifest, Result};
use ca3_tables::{ParquetWriter, write_stream_tables};

use crate::layout::{ALIGNED, aligned_table};

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let write_aligned = || {
        let (schema, batches) = aligned_table(&job.view)?;
        ParquetWriter::create(&job.files.create(&job.in_folder(ALIGNED))?, schema)?
            .write_all(batches)
    };
    let (videos, (streams, aligned)) = rayon::join(
        || ca3_archive::write_common(job),
        || rayon::join(|| write_stream_tables(job), write_aligned),
    );
    streams.and(aligned)?;
    ca3_archive::warn_of_gaps(job, Some("null"));
    job.manifest(videos?, ())
}
