//! What the writer writes is read back, and does not depend on batches or threads.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, Int16Array};
use arrow_schema::{DataType, Field as ArrowField};
use ca3_core::testing::Random;
use ca3_core::{Field, Scalar, Type, Validity, arrays};

use super::*;
use crate::ParquetFile;

fn table(columns: Vec<ArrayRef>) -> RecordBatch {
    let named = columns.into_iter().enumerate().map(|(at, column)| (at.to_string(), column));
    RecordBatch::try_from_iter(named).unwrap()
}

/// The file's bytes, once it has been seen to hold the table.
fn written(table: &RecordBatch, batch_rows: usize, threads: usize) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let starts = (0..table.num_rows()).step_by(batch_rows);
    let batches = starts.map(|at| Ok(table.slice(at, batch_rows.min(table.num_rows() - at))));
    let writer = ParquetWriter::create(file.path(), table.schema()).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| writer.write_all(batches)).unwrap();
    ParquetFile::open(file.path()).unwrap().check(table.schema(), [Ok(table.clone())]).unwrap();
    std::fs::read(file.path()).unwrap()
}

fn random_column(random: &mut Random, field: &Field, rows: usize) -> ArrayRef {
    let (values, codes) = random.values(field, rows).unwrap();
    arrays::absent_as_null(field, &values, &codes).unwrap()
}

#[test]
fn every_shape_of_every_number_is_read_back() {
    use Scalar::*;
    let mut random = Random(1);
    for rows in [0, 1, 7, 8, 9, 300] {
        let mut columns = Vec::new();
        for scalar in [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64] {
            for shape in [&[][..], &[1], &[3], &[2, 1], &[1, 2, 3], &[2, 2, 1, 3]] {
                let field = Field::new("x", Type::array(shape, scalar));
                let validity =
                    if shape.is_empty() { Validity::PerField } else { Validity::PerElement };
                columns.push(random_column(&mut random, &field, rows));
                columns.push(random_column(&mut random, &field.with_validity(validity), rows));
            }
        }
        written(&table(columns), 50, 1);
    }
}

#[test]
fn a_null_list_is_read_back() {
    let item = Arc::new(ArrowField::new_list_field(DataType::Int16, true));
    let (values, nulls) = (Int16Array::from(vec![1, 2, 0, 0, 5, 6]), vec![true, false, true]);
    let lists = FixedSizeListArray::new(item, 2, Arc::new(values), Some(nulls.into()));
    written(&table(vec![Arc::new(lists)]), 2, 1);
}

#[test]
fn the_bytes_depend_on_neither_batches_nor_threads() {
    let mut random = Random(2);
    let wave = (0..2_600_000).map(|at| (f64::from(at) / 5e3).sin() * 1e3 + random.below(50) as f64);
    let wave = arrow_array::Float64Array::from_iter_values(wave);
    let table = table(vec![arrays::reshape(Arc::new(wave), &[65]).unwrap()]);
    assert!(written(&table, 7, 1) == written(&table, 30_000, 3));
}

#[test]
fn any_rows_of_a_wide_table_are_read_from_its_groups() {
    let (columns, rows) = (300, 100);
    let column = |at: i16| Arc::new(Int16Array::from_iter_values(at * rows..(at + 1) * rows)) as _;
    let (table, file) =
        (table((0..columns).map(column).collect()), tempfile::NamedTempFile::new().unwrap());
    let properties = parquet::file::properties::WriterProperties::builder();
    let properties = properties.set_max_row_group_row_count(Some(30)).build();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(file.as_file(), table.schema(), Some(properties))
            .unwrap();
    writer.write(&table).and_then(|()| writer.close()).unwrap();
    let backward = table.project(&Vec::from_iter((0..columns as usize).rev())).unwrap();
    for rows in [0..100, 29..31, 30..60, 95..100, 40..40] {
        let found = ParquetFile::open(file.path()).unwrap();
        let found = found.read(backward.schema(), rows.start as u64..rows.end as u64).unwrap();
        crate::check_table(file.path(), [Ok(backward.slice(rows.start, rows.len()))], found)
            .unwrap();
    }
}
