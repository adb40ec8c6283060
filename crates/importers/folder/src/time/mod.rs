//! Finds and reads the times of a table's rows.

pub mod columns;
pub mod reader;

pub use ca3_format::time::{Era, SECOND, TimeUnit, date, decimal, names};
