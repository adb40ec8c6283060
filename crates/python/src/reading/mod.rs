//! The way from a path to an array, as base classes of `Recording`, `Stream` and `Table`.
//!
//! Training may take it for every sample, with cold caches, so it runs as little code as it can.
//! Everything else about those classes is in Python.

mod handle;
mod known;
mod rows;

pub(crate) use handle::Handle;
pub(crate) use rows::RowsBase;

use ca3_core::Recording;
use pyo3::exceptions::PyKeyError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PySlice};

use self::known::Facts;
use crate::error::Result;

/// A longer slice gains nothing from the short way.
const MOST_ROWS: usize = 1 << 16;

#[pyclass(frozen, subclass, module = "ca3._native")]
pub(crate) struct RecordingBase {
    #[pyo3(get, name = "_handle")]
    handle: Py<Handle>,
    /// The streams that have been asked for.
    #[pyo3(get, name = "_streams")]
    streams: Py<PyDict>,
}

#[pymethods]
impl RecordingBase {
    #[new]
    fn new(py: Python<'_>, handle: Py<Handle>) -> Self {
        Self { handle, streams: PyDict::new(py).unbind() }
    }

    #[getter(_positions)]
    fn positions(&self, py: Python<'_>) -> Py<PyDict> {
        self.handle.borrow(py).known.get().positions.clone_ref(py)
    }

    fn __getitem__<'py>(&self, name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        static STREAM: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = name.py();
        if let Some(stream) = self.streams.bind(py).get_item(name)? {
            return Ok(stream);
        }
        let positions = self.positions(py).into_bound(py);
        let Some(position) = positions.get_item(name)? else {
            let (path, name, names) =
                (self.handle.borrow(py).path(), name.repr()?, positions.keys().repr()?);
            let problem = format!("{} has no stream {name}; it has {names}", path.display());
            return Err(PyKeyError::new_err(problem));
        };
        let stream = STREAM.import(py, "ca3._stream", "Stream")?.call1((&self.handle, position))?;
        self.streams.bind(py).set_item(name, &stream)?;
        Ok(stream)
    }
}

#[pyclass(frozen, subclass, module = "ca3._native")]
pub(crate) struct StreamBase {
    #[pyo3(get, name = "_handle")]
    handle: Py<Handle>,
    #[pyo3(get, name = "_position")]
    position: usize,
    facts: Py<Facts>,
}

#[pymethods]
impl StreamBase {
    #[new]
    fn new(py: Python<'_>, handle: Py<Handle>, position: usize) -> Result<Self> {
        let (file, known) = {
            let handle = handle.borrow(py);
            (handle.open_file()?, handle.known.clone_ref(py))
        };
        let facts = known.get().facts(py, file.file.catalog(), position)?;
        Ok(Self { handle, position, facts })
    }

    #[getter(_layout)]
    fn layout(&self) -> &Py<PyAny> {
        &self.facts.get().layout
    }

    #[getter(_is_linked)]
    fn is_linked(&self) -> bool {
        self.facts.get().is_linked
    }

    fn __getitem__<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static ROWS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, stream) = (this.py(), this.get());
        if let Ok(slice) = key.cast_exact::<PySlice>()
            && stream.facts.get().plain.is_some()
        {
            let count = stream.handle.borrow(py).known.get().sample_counts[stream.position];
            let rows = slice.indices(isize::try_from(count)?)?;
            if rows.step == 1 && (1..=MOST_ROWS).contains(&rows.slicelength) {
                return ROWS
                    .import(py, "ca3._stream", "_Rows")?
                    .call1((this, rows.start, rows.stop));
            }
        }
        this.call_method1(intern!(py, "_get"), (key,))
    }
}
