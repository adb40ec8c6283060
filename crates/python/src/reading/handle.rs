//! The open file that a recording and its streams share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use super::known::Known;
use crate::error::{Result, failed, usage};
use crate::file::{File, checksums};

/// It pickles as its path, and refuses to become another recording than it was.
#[pyclass(module = "ca3._handle")]
pub(crate) struct Handle {
    file: Option<File>,
    pub(super) known: Py<Known>,
    /// What a relative path started from.
    folder: Option<PathBuf>,
    live: bool,
    check: bool,
}

type Arguments = (OsString, bool, bool, Option<String>);

impl Handle {
    pub(super) fn open_file(&self) -> Result<File> {
        let closed = || usage(format!("{} has been closed", self.path().display()));
        self.file.clone().ok_or_else(closed)
    }
}

#[pymethods]
impl Handle {
    #[new]
    #[pyo3(signature = (path, live, check, expected_hash = None))]
    fn new(
        path: &Bound<'_, PyAny>,
        live: bool,
        check: bool,
        expected_hash: Option<String>,
    ) -> Result<Self> {
        let py = path.py();
        let (file, known) = match path.cast_exact::<PyString>() {
            _ if live => Known::open_live(py, path.extract()?)?,
            Ok(text) => Known::open(text)?,
            Err(_) => {
                let Ok(text) = path.extract::<PathBuf>()?.into_os_string().into_pyobject(py);
                Known::open(&text)?
            }
        };
        let is_replaced =
            expected_hash.is_some_and(|it| file.sealed_hash().map(String::from) != Some(it));
        let folder = file.path().is_relative().then(std::env::current_dir).transpose();
        let file = Some(File { file: Arc::new(file), checksums: checksums(check) });
        let handle = Self { file, known, folder: folder.map_err(PyErr::from)?, live, check };
        if is_replaced {
            let path = handle.path();
            return Err(failed(format!(
                "{} has been replaced since it was opened",
                path.display()
            )));
        }
        Ok(handle)
    }

    /// Absolute, but not normalised, since ".." after a link is not the folder before it.
    #[getter]
    pub(super) fn path(&self) -> OsString {
        let given = &self.known.get().path;
        self.folder.as_ref().map_or_else(|| given.clone(), |folder| folder.join(given)).into()
    }

    #[getter]
    fn file(&self) -> Result<File> {
        self.open_file()
    }

    fn close(&mut self) {
        self.file = None;
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyType>, Arguments)> {
        let hash = self.open_file()?.file.sealed_hash().map(String::from);
        Ok((py.get_type::<Self>(), (self.path(), self.live, self.check, hash)))
    }
}
