//! A slice of a stream whose fields are arrays as they are stored.

use std::sync::Arc;

use ca3_core::Recording;
use ca3_sampling::{FieldTarget, RunReader, Target};
use numpy::PyArray1;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::StreamBase;
use crate::buffers::{Array, Unfilled};
use crate::error::{Result, usage};
use crate::file::File;

#[pyclass(subclass, module = "ca3._native")]
pub(crate) struct RowsBase {
    #[pyo3(get, name = "_run")]
    run: (u64, u64),
    positions: Py<PyDict>,
    #[pyo3(get, name = "_arrays")]
    arrays: Vec<Py<PyAny>>,
    /// One time column after another.
    times: Vec<u8>,
    /// What the other columns are made from, until they have been.
    source: Option<(Py<StreamBase>, File)>,
}

#[pymethods]
impl RowsBase {
    #[new]
    fn new(py: Python<'_>, stream: Py<StreamBase>, start: u64, end: u64) -> Result<Self> {
        let StreamBase { handle, position, facts } = stream.get();
        let plain = facts.get().plain.as_ref().filter(|_| start < end);
        let (positions, dtypes) = plain.ok_or_else(|| usage("these rows are not plain"))?;
        let (file, count) = (handle.borrow(py).open_file()?, (end - start) as usize);
        let arrays = dtypes.iter().map(|dtype| Unfilled::new(py, count, dtype));
        let mut arrays = arrays.collect::<Result<Vec<_>>>()?;
        let mut times =
            vec![0; 8 * count * (1 + file.file.catalog().streams[*position].times.len())];
        let mut target = Target {
            times: times.chunks_mut(8 * count).collect(),
            fields: arrays.iter_mut().map(|it| FieldTarget::new(it.bytes(), &mut [], 0)).collect(),
        };
        let reader = RunReader::new(Arc::clone(&file.file), *position, file.checksums)?;
        py.detach(|| reader.read_once(start..end, &mut target))?;
        let (positions, arrays) =
            (positions.clone_ref(py), arrays.into_iter().map(Unfilled::finish).collect());
        Ok(Self { run: (start, end), positions, arrays, times, source: Some((stream, file)) })
    }

    fn __getitem__<'py>(
        this: &Bound<'py, Self>,
        name: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let array = {
            let rows = this.borrow();
            let position = rows.positions.bind(py).get_item(name)?;
            let position = position.map(|it| it.extract::<usize>()).transpose()?;
            position.map(|position| rows.arrays[position].bind(py).clone())
        };
        match array {
            Some(array) => array.call_method0(intern!(py, "view")),
            None => this.call_method1(intern!(py, "_unpack"), (name,)),
        }
    }

    /// The stream, its file and the time columns, unless they have been dropped.
    fn _source<'py>(&self, py: Python<'py>) -> Option<(Py<StreamBase>, File, Vec<Array<'py>>)> {
        let (stream, file) = self.source.as_ref()?;
        let columns = self.times.chunks(8 * (self.run.1 - self.run.0) as usize);
        let times = columns.map(|column| PyArray1::from_slice(py, column)).collect();
        Some((stream.clone_ref(py), file.clone(), times))
    }

    fn _drop_source(this: &Bound<'_, Self>) {
        // Dropping can run Python code, so the borrow ends first.
        let source = this.borrow_mut().source.take();
        drop(source);
    }
}
