//! The compiled part of the `ca3` Python package, which wraps it and is the public face.
//!
//! Samples cross as NumPy arrays of their packed bytes, and descriptors as JSON text.

mod arrow;
mod buffers;
mod camera;
mod commands;
mod error;
mod file;
mod reading;
mod sampling;
mod tables;
mod threads;
mod timeline;
mod writer;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arrow::arrow_stream,
        buffers::load_numpy,
        commands::{command, program, run_shard, use_helper},
        file::File,
        reading::{Handle, RecordingBase, RowsBase, StreamBase},
        sampling::{Fetches, rank_size},
        timeline::Timeline,
        writer::{Writer, parse_unit},
    };

    /// The hook is this module's own, as is its copy of Rust's standard library.
    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        ca3_cli::hide_caught_panics();
        crate::commands::find_plugins_beside(module.py(), |sys| sys.getattr("executable"));
        Ok(())
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
