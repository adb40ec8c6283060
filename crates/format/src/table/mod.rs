//! Tables of Arrow batches: as Parquet and CSV files, and compared with what they should hold.

mod compare;
mod conform;
mod csv;
mod read;
mod write;

pub use compare::{check_table, first_difference};
pub use conform::conform;
pub use csv::{check_csv, write_csv};
pub use read::ParquetFile;
pub use write::ParquetWriter;
