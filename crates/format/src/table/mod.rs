//! Tables of Arrow batches: as Parquet and CSV files, and compared with what they should hold.

mod claims;
mod compare;
mod conform;
mod csv;
mod guard;
mod read;
mod write;

pub use compare::{changed_value, check_table, check_table_by, first_difference};
pub use conform::conform;
pub(crate) use csv::{check_csv, write_csv};
pub use read::ParquetFile;
pub use write::ParquetWriter;
