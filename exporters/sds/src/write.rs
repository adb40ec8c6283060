//! Writing one recording: a shard of its records, and one of their summaries.

use ca3_core::{Hash, json};
use ca3_format::{AtPath, Job, Manifest, Result, in_order};
use ca3_media::Demands;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use crate::layout::Details;
use crate::layout::array_record::{Chunk, Writer};
use crate::layout::record::Record;
use crate::layout::tables::{self, RecordTable};
use crate::layout::windows::{Windows, rows_per_window};

/// Part of every shard's name. It rises when the same recording and plan would give other records.
const RECORDS_VERSION: u32 = 1;
/// Records wait to be compressed together until there are so many, or so many bytes.
const WAITING: (usize, usize) = (16, 4 << 20);

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let clips =
        |stream| vec![(tables::video_path(&job.view, stream), 0..job.view.alignment.row_count())];
    let (videos, details) = rayon::join(
        || ca3_archive::write_common_with(job, Demands::PLAYER, clips),
        || write_shards(job),
    );
    ca3_archive::warn_of_gaps(job, Some("NaN, or 0 in integers"));
    job.manifest(videos?, details?)
}

fn write_shards(job: &Job<'_>) -> Result<Details> {
    let (view, window_rows) = (&job.view, rows_per_window(job.options)?);
    // The content hash ignores the order of declarations, which the records' metadata has.
    let catalog = json::to_json(job.source.recording.catalog());
    let plan = job.source.alignment.plan();
    let origin = json!([RECORDS_VERSION, view.name, job.content.hash, catalog, plan, window_rows]);
    // A recipe can change the aligned rows and leave the plan as it is.
    let origin = match view.applied() {
        Some(recipe) => json!([origin, recipe]),
        None => origin,
    };
    let shard = Hash::of(origin.to_string().as_bytes());
    let mut details = Details { window_rows, shard, records: 0, data_bytes: 0, metadata_bytes: 0 };

    let [data, metadata] =
        details.objects().map(|object| Writer::create(job.files.create(&object.path)?));
    let (mut data, mut metadata) = (data?, metadata?);
    let mut flush = |waiting: &mut Vec<Record>| {
        for [values, summary] in in_order(waiting.par_drain(..).map(|record| chunks(&record)))? {
            data.push(&values)?;
            metadata.push(&summary)?;
        }
        Result::<()>::Ok(())
    };
    let (windows, mut waiting) = (Windows::new(view, window_rows), Vec::new());
    for stream in tables::all(view) {
        let mut is_first = true;
        RecordTable::new(view, stream, &windows)?.visit_records(|record| {
            if std::mem::take(&mut is_first) {
                warn_of_limits(job, &record);
            }
            details.records += 1;
            waiting.push(record);
            let tensors = waiting.iter().flat_map(|record| record.fields.values());
            let bytes: usize = tensors.map(|tensor| tensor.bytes.len()).sum();
            if waiting.len() < WAITING.0 && bytes < WAITING.1 {
                Ok(())
            } else {
                flush(&mut waiting)
            }
        })?;
    }
    flush(&mut waiting)?;
    Ok(Details { data_bytes: data.finish()?, metadata_bytes: metadata.finish()?, ..details })
}

fn chunks(record: &Record) -> Result<[Chunk; 2]> {
    let id = &record.id;
    let (values, summary) =
        (record.encode().at(id)?, serde_json::to_vec(&record.summary()).at(id)?);
    Ok([Chunk::compress(&values).at(id)?, Chunk::compress(&summary).at(id)?])
}

/// The format allows more than its package reads by default.
fn warn_of_limits(job: &Job<'_>, record: &Record) {
    fn nodes(json: &Json) -> usize {
        1 + match json {
            Json::Array(items) => items.iter().map(nodes).sum(),
            Json::Object(entries) => entries.values().map(nodes).sum(),
            _ => 0,
        }
    }
    let summary = json!(record.summary());
    let limits = [
        ("max_fields", record.fields.len(), 10_000),
        ("max_json_nodes", nodes(&summary), 1_000_000),
        ("max_descriptor_bytes and max_metadata_bytes", summary.to_string().len(), 15 << 20),
    ];
    for (limit, needed, _) in limits.into_iter().filter(|(_, needed, default)| needed > default) {
        job.warn(format!(
            "to read records such as {:?}, raise the signal-dataset package's {limit} above {needed}",
            record.id
        ));
    }
}
