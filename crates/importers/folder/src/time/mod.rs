//! Finds and reads the times of a table's rows.

pub mod columns;
pub mod glance;
pub mod reader;

pub use ca3_ingest::time::{Era, SECOND, Shifts, TimeUnit, choice, date, decimal, names};
