//! What the Parquet decoder would misread in a sound file.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

const BATCH_ROWS: usize = 4096;

/// Some writers leave the file's own count of rows at 0, and the decoder would then read none.
pub(super) fn recount(loaded: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let (file, groups) = (loaded.metadata().file_metadata(), loaded.metadata().row_groups());
    let rows = groups.iter().map(|group| group.num_rows()).fold(0, i64::saturating_add);
    if rows == file.num_rows() {
        return Ok(loaded);
    }
    let file = FileMetaData::new(
        file.version(),
        rows,
        file.created_by().map(str::to_owned),
        file.key_value_metadata().cloned(),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    );
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    ArrowReaderMetadata::try_new(Arc::new(ParquetMetaData::new(file, groups.to_vec())), options)
}

/// INT96 dates are read as nanoseconds, which wrap outside the years 1677 to 2262. This reads the columns that
/// have such dates as microseconds, and names those of them that lose digits by it.
pub(super) fn fit_dates(
    loaded: &ArrowReaderMetadata,
    source: &Arc<impl ChunkReader + 'static>,
) -> Result<(ArrowReaderMetadata, Vec<String>)> {
    let (mut far, mut cut) = (Vec::new(), Vec::new());
    for (at, leaf) in loaded.parquet_schema().columns().iter().enumerate() {
        let (mut is_far, mut is_fine) = (false, false);
        let groups = loaded.metadata().row_groups().iter();
        for group in groups.filter(|_| leaf.physical_type() == Physical::INT96) {
            let rows = group.num_rows() as usize;
            let pages = SerializedPageReader::new(source.clone(), group.column(at), rows, None)?;
            let mut reader = ColumnReaderImpl::<Int96Type>::new(leaf.clone(), Box::new(pages));
            loop {
                let (mut present, mut repeated, mut dates) =
                    (Vec::new(), Vec::new(), Vec::<Int96>::new());
                let read = reader.read_records(
                    BATCH_ROWS,
                    Some(&mut present),
                    Some(&mut repeated),
                    &mut dates,
                )?;
                if read.2 == 0 {
                    break;
                }
                for date in dates {
                    let nanoseconds =
                        date.to_nanos().abs_diff(date.to_micros().saturating_mul(1000));
                    is_far |= nanoseconds >= 1000;
                    is_fine |=
                        (i64::from(date.data()[1]) << 32 | i64::from(date.data()[0])) % 1000 != 0;
                }
            }
        }
        far.push(is_far);
        cut.extend((is_far && is_fine).then(|| leaf.path().string()));
    }
    if !far.contains(&true) {
        return Ok((loaded.clone(), cut));
    }
    let mut far = far.into_iter();
    let fields: Vec<_> = loaded.schema().fields().iter().map(|it| coarser(it, &mut far)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok((ArrowReaderMetadata::try_new(loaded.metadata().clone(), options)?, cut))
}

/// `far` says of each leaf in turn whether it is to count microseconds.
fn coarser(field: &FieldRef, far: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(coarser(item, far)),
        DataType::Map(entry, sorted) => DataType::Map(coarser(entry, far), *sorted),
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| coarser(member, far)).collect())
        }
        _ if far.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
