//! Tables of Arrow batches: as Parquet and CSV files, and compared with what they should hold.
//! `streams` keeps each stream of a recording as one such table.

mod bands;
mod claims;
mod compare;
mod conform;
mod csv;
mod guard;
mod read;
mod repair;
mod streams;
mod write;

pub use compare::{changed_value, check_table, check_table_by, first_difference};
pub use conform::conform;
pub use csv::{check_csv, write_csv};
pub use guard::is_catching_panics;
pub use read::ParquetFile;
pub use streams::{
    FieldColumns, StreamTables, field_metadata, file_metadata, import_alone, write_stream_tables,
};
pub use write::ParquetWriter;
