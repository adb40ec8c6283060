//! The compiled part of the `ca3` Python package, which wraps it and is the public face.
//!
//! Samples cross as NumPy arrays of their packed bytes, and descriptors as JSON text.

mod arrow;
mod buffers;
mod camera;
mod commands;
mod error;
mod file;
mod sampling;
mod tables;
mod threads;
mod timeline;
mod writer;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arrow::arrow_stream,
        commands::{command, program, run_shard},
        file::File,
        sampling::{Fetches, rank_size},
        timeline::Timeline,
        writer::{Writer, parse_unit},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
