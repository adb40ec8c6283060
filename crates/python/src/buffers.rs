//! Packed columns as NumPy arrays, in both directions.

use ca3_core::{Column, Stream};
use ca3_sampling::{FieldTarget, Target};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArrayDescrMethods, PyArrayMethods, PyReadonlyArray1,
    PyReadwriteArray1, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::{Result, usage};

pub(crate) type Array<'py, T = u8> = Bound<'py, PyArray1<T>>;
/// A field's values, their lengths if its size varies, and its validity codes if it has any.
pub(crate) type Packed<'py> = (Array<'py>, Option<Array<'py, u32>>, Option<Array<'py>>);
/// The same, coming from Python.
pub(crate) type Given<'py> = (
    PyReadonlyArray1<'py, u8>,
    Option<PyReadonlyArray1<'py, u32>>,
    Option<PyReadonlyArray1<'py, u8>>,
);
/// A stream's time columns and fields.
pub(crate) type Columns<'py> = (Vec<Array<'py>>, Vec<Packed<'py>>);

pub(crate) fn given_column<'a>((values, lengths, codes): &'a Given<'_>) -> Result<Column<'a>> {
    fn slice<'a, T: Element>(array: &'a Option<PyReadonlyArray1<'_, T>>) -> Result<&'a [T]> {
        Ok(array.as_ref().map_or(Ok(&[][..]), |array| array.as_slice())?)
    }
    Ok(Column {
        values: values.as_slice()?.into(),
        lengths: slice(lengths)?.to_vec(),
        validity: slice(codes)?.into(),
    })
}

/// NumPy's allocator neither clears the memory nor aborts when there is none.
static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

fn empty(py: Python<'_>, size: u64) -> PyResult<PyReadwriteArray1<'_, u8>> {
    let array = EMPTY.import(py, "numpy", "empty")?.call1((size, numpy::dtype::<u8>(py)))?;
    Ok(array.cast_into::<PyArray1<u8>>()?.readwrite())
}

/// A new array of any dtype, which Python has not seen yet.
pub(crate) struct Unfilled<'py>(Bound<'py, PyUntypedArray>);

impl<'py> Unfilled<'py> {
    pub fn new(py: Python<'py>, count: usize, dtype: &Py<PyAny>) -> Result<Self> {
        let array = EMPTY.import(py, "numpy", "empty")?.call1((count, dtype))?;
        let array = array.cast_into::<PyUntypedArray>().map_err(PyErr::from)?;
        if array.dtype().has_object() || !array.is_c_contiguous() {
            return Err(usage("the array cannot be filled with bytes"));
        }
        Ok(Self(array))
    }

    #[allow(unsafe_code)]
    pub fn bytes(&mut self) -> &mut [u8] {
        let size = self.0.len() * self.0.dtype().itemsize();
        // SAFETY: the array owns so many contiguous bytes, holds no pointers, and has no other reference.
        unsafe { std::slice::from_raw_parts_mut((*self.0.as_array_ptr()).fields.data.cast(), size) }
    }

    pub fn finish(self) -> Py<PyAny> {
        self.0.into_any().unbind()
    }
}

/// Finds NumPy's functions now, or each worker that a data loader forks would have to. The module does not call it
/// itself, since the HDF5 helper loads it without NumPy.
#[pyfunction]
pub(crate) fn load_numpy(py: Python<'_>) -> PyResult<()> {
    empty(py, 0).map(drop)
}

/// Arrays that samples of a stream are read straight into.
pub(crate) struct Buffers<'py> {
    times: Vec<PyReadwriteArray1<'py, u8>>,
    fields: Vec<FieldBuffers<'py>>,
}

struct FieldBuffers<'py> {
    /// `None` for a type of varying size.
    values: Option<PyReadwriteArray1<'py, u8>>,
    codes: Option<PyReadwriteArray1<'py, u8>>,
    codes_per_sample: usize,
}

/// What a [`Target`] has gathered for each field of varying size.
pub(crate) type Heaps = Vec<(Vec<u8>, Vec<u32>)>;

pub(crate) fn heaps(target: Target<'_>) -> Heaps {
    target.fields.into_iter().map(|field| (field.heap, field.lengths)).collect()
}

impl<'py> Buffers<'py> {
    /// Room for `count` samples, with the first `times` of their time columns.
    pub fn new(py: Python<'py>, stream: &Stream, count: u64, times: usize) -> Result<Self> {
        let allocate = |width: usize| -> Result<PyReadwriteArray1<'py, u8>> {
            let size = count.checked_mul(width as u64).ok_or_else(|| usage("too many samples"))?;
            Ok(empty(py, size)?)
        };
        let fields = stream.fields.iter().map(|field| {
            Ok(FieldBuffers {
                values: field.ty.fixed_size().map(allocate).transpose()?,
                codes: field.validity.map(|_| allocate(field.validity_width())).transpose()?,
                codes_per_sample: field.validity_width(),
            })
        });
        Ok(Self {
            times: (0..times).map(|_| allocate(8)).collect::<Result<_>>()?,
            fields: fields.collect::<Result<_>>()?,
        })
    }

    pub fn target(&mut self) -> Result<Target<'_>> {
        fn room<'a>(array: Option<&'a mut PyReadwriteArray1<'_, u8>>) -> Result<&'a mut [u8]> {
            Ok(array.map_or(Ok(&mut [][..]), |array| array.as_slice_mut())?)
        }
        let fields = self.fields.iter_mut().map(|field| {
            let (values, codes) = (room(field.values.as_mut())?, room(field.codes.as_mut())?);
            Ok(FieldTarget::new(values, codes, field.codes_per_sample))
        });
        Ok(Target {
            times: self.times.iter_mut().map(|times| room(Some(times))).collect::<Result<_>>()?,
            fields: fields.collect::<Result<_>>()?,
        })
    }

    pub fn finish(self, py: Python<'py>, heaps: Heaps) -> Columns<'py> {
        let release = |array: PyReadwriteArray1<'py, u8>| Array::clone(&array);
        let fields = self.fields.into_iter().zip(heaps).map(|(field, (heap, lengths))| {
            let codes = field.codes.map(release);
            match field.values {
                Some(values) => (release(values), None, codes),
                None => (heap.into_pyarray(py), Some(lengths.into_pyarray(py)), codes),
            }
        });
        (self.times.into_iter().map(release).collect(), fields.collect())
    }
}
