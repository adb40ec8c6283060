//! What has been parsed of files that were opened before.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ca3_core::{Ca3File, Catalog, Kind, Recording, Seal, json};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

use crate::error::Result;

/// Of seals as they are stored. Parsed, they take about ten times as much.
const MOST_BYTES: usize = 2 << 20;

/// What follows from a file's path and the bytes of its seal, or of its checkpoints if it is live.
#[pyclass(frozen, module = "ca3._native")]
pub(super) struct Known {
    /// As it was given.
    pub path: PathBuf,
    seal: Option<Seal>,
    /// Of the streams, by name.
    pub positions: Py<PyDict>,
    pub sample_counts: Vec<u64>,
    facts: Vec<OnceLock<Py<Facts>>>,
}

/// What reading needs to know of a stream.
#[pyclass(frozen, module = "ca3._native")]
pub(super) struct Facts {
    /// A `ca3._layout.Layout`.
    pub layout: Py<PyAny>,
    /// Whether its clock is the reference, or has a chain of sync pairs to it.
    pub is_linked: bool,
    /// If slices can take the short way: each field's position by its name, and the dtype of its values.
    pub plain: Option<(Py<PyDict>, Vec<Py<PyAny>>)>,
}

impl Known {
    pub fn open_live(py: Python<'_>, path: PathBuf) -> Result<(Ca3File, Py<Self>)> {
        let file = py.detach(|| Ca3File::open_live(path))?;
        let known = Self::of(py, &file, None)?;
        Ok((file, known))
    }

    /// The path only says which seal to compare the file's with.
    pub fn open(path: &Bound<'_, PyString>) -> Result<(Ca3File, Py<Self>)> {
        // The GIL guards these. A lock of their own could be held at a fork.
        static BY_PATH: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);
        let py = path.py();
        let by_path = BY_PATH.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
        let earlier = by_path.get_item(path)?.and_then(|known| known.cast_into::<Self>().ok());
        let (given, seal) = match earlier.as_ref().map(Bound::get) {
            Some(known) => (known.path.clone(), known.seal.as_ref()),
            None => (path.extract()?, None),
        };
        let (file, seal) = py.detach(|| Ca3File::open_knowing(given, seal))?;
        let Some(size) = seal.as_ref().map(Seal::stored_bytes) else {
            let known = earlier.map_or_else(|| Self::of(py, &file, None), |it| Ok(it.unbind()))?;
            return Ok((file, known));
        };
        if size > MOST_BYTES {
            let known = Self::of(py, &file, None)?;
            return Ok((file, known));
        }
        if HELD_BYTES.fetch_add(size, Relaxed) + size > MOST_BYTES {
            HELD_BYTES.store(size, Relaxed);
            by_path.clear();
        }
        let known = Self::of(py, &file, seal)?;
        by_path.set_item(path, &known)?;
        Ok((file, known))
    }

    fn of(py: Python<'_>, file: &Ca3File, seal: Option<Seal>) -> PyResult<Py<Self>> {
        let (streams, positions) = (&file.catalog().streams, PyDict::new(py));
        streams.iter().enumerate().try_for_each(|(at, it)| positions.set_item(&it.name, at))?;
        let known = Self {
            path: file.path().to_owned(),
            seal,
            positions: positions.unbind(),
            sample_counts: (0..streams.len()).map(|stream| file.sample_count(stream)).collect(),
            facts: streams.iter().map(|_| OnceLock::new()).collect(),
        };
        Py::new(py, known)
    }

    pub fn facts(&self, py: Python<'_>, catalog: &Catalog, position: usize) -> Result<Py<Facts>> {
        static LAYOUT_OF: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(facts) = self.facts.get(position).and_then(OnceLock::get) {
            return Ok(facts.clone_ref(py));
        }
        let stream = catalog.stream(position)?;
        let layout_of = LAYOUT_OF.import(py, "ca3._layout", "layout_of")?;
        let layout = layout_of.call1((json::to_json(stream).to_string(),))?;
        let mut chain = std::iter::successors(catalog.clock(&stream.clock), |clock| {
            catalog.clock(clock.against.as_ref().filter(|_| !clock.pairs.is_empty())?)
        });
        let is_linked = chain.any(|clock| clock.is_reference);
        // The short way holds the file open for `time_ns`, and counts samples, not frames.
        let plain = match is_linked && stream.kind != Kind::Frames {
            true => layout.getattr(intern!(py, "plain"))?.extract()?,
            false => None,
        };
        let facts = Py::new(py, Facts { layout: layout.unbind(), is_linked, plain })?;
        Ok(self.facts[position].get_or_init(|| facts).clone_ref(py))
    }
}
