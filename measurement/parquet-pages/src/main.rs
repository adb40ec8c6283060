//! Processor time and file size of `ca3_tables::ParquetWriter` beside the `parquet` crate's own writer.
//! Run it on Linux with `cargo run --release -p ca3-parquet-pages`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int16Array, RecordBatch};
use ca3_core::arrays::reshape;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const VALUES: usize = 8 << 20;
const RUNS: usize = 5;

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let folder = tempfile::tempdir()?;
    let path = &folder.path().join("table.parquet");
    let floats = Arc::new(Float32Array::from_iter_values(signal().map(|it| it as f32)));
    let integers = Arc::new(Int16Array::from_iter_values(signal().map(|it| it as i16)));
    let columns: [(_, ArrayRef); 4] = [
        ("f64", Arc::new(Float64Array::from_iter_values(signal()))),
        ("f32[4]", reshape(floats.clone(), &[4])?),
        ("f32[16, 16]", reshape(floats, &[16, 16])?),
        ("i16[64]", reshape(integers, &[64])?),
    ];
    for (name, column) in columns {
        let table = &RecordBatch::try_from_iter([("values", column)])?;
        let ours = || {
            let writer = ca3_tables::ParquetWriter::create(path, table.schema())?;
            Ok(writer.write_all([Ok(table.clone())])?)
        };
        println!("{name}, ours: {}", measure(path, ours)?);
        for encoding in [Encoding::PLAIN, Encoding::BYTE_STREAM_SPLIT] {
            let found = measure(path, || write_with_the_crate(path, table, encoding))?;
            println!("{name}, parquet {encoding}: {found}");
        }
    }
    Ok(())
}

/// A wave with noise.
fn signal() -> impl Iterator<Item = f64> {
    let mut state = 1_u64;
    (0..VALUES).map(move |at| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (at as f64 / 5e3).sin() * 1e3 + (state >> 11) as f64 / 2_f64.powi(53) * 50.0
    })
}

/// With the same compression and statistics, and with no dictionary or index to slow it down.
fn write_with_the_crate(path: &Path, table: &RecordBatch, encoding: Encoding) -> Result<()> {
    let is_list = table.column(0).data_type().is_nested();
    let statistics = if is_list { EnabledStatistics::None } else { EnabledStatistics::Chunk };
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_encoding(encoding)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(statistics)
        .set_offset_index_disabled(true)
        .set_write_batch_size(8192);
    let file = File::create(path)?;
    let mut writer = ArrowWriter::try_new(file, table.schema(), Some(properties.build()))?;
    // Slices of this size stay in the processor's cache.
    let rows = (table.num_rows() / 64).max(1);
    (0..64).try_for_each(|part| writer.write(&table.slice(part * rows, rows)))?;
    Ok(writer.close().map(drop)?)
}

/// The least processor time of several runs, and the file's size.
fn measure(path: &Path, write: impl Fn() -> Result<()>) -> Result<String> {
    let mut least = u64::MAX;
    for _ in 0..RUNS {
        let start = processor_ns()?;
        write()?;
        least = least.min(processor_ns()? - start);
    }
    Ok(format!("{} ms, {:.1} MB", least / 1_000_000, path.metadata()?.len() as f64 / 1e6))
}

fn processor_ns() -> Result<u64> {
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(figures.split(' ').next().unwrap_or_default().parse()?)
}
