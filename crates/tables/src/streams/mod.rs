//! Full-rate streams as Parquet tables: `streams/<stream>.parquet` in a recording's folder.

mod alone;
mod columns;
mod read;
mod schema;
mod write;

pub use alone::import_alone;
pub use columns::{FieldColumns, field_metadata};
pub use read::StreamTables;
pub use schema::file_metadata;
pub use write::write_stream_tables;

fn table_name(safe_stream_name: &str) -> String {
    format!("streams/{safe_stream_name}.parquet")
}
