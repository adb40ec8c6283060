//! Reading a dataset of any writer.

use std::io;
use std::ops::{Deref, Range};
use std::sync::Arc;

use arrow_array::ArrayRef;
use ca3_core::arrays::reshape;
use ca3_core::{ByteSource, Scalar, Type, limits};
use ca3_format::Result;
use hdf5_metno::dataset::Layout;

use crate::chunks::Chunks;
use crate::element::{Element, to_array};
use crate::ffi::{self, Filter, Place};
use crate::file::Shared;
use crate::object::shape_of;
use crate::{Object, Value};

/// Deflate, shuffle, Fletcher-32, N-bit, scale-offset and LZF.
const KNOWN_FILTERS: [i32; 6] = [1, 2, 3, 5, 6, 32_000];

/// Values that were never written read as zeros, so a damaged length could stand for any amount of them.
/// These are the most, where they outweigh the written ones.
const UNWRITTEN_ROWS: u64 = 1 << 22;
const UNWRITTEN_BYTES: u64 = 1 << 30;

/// A dataset, read in rows along its first axis. A scalar has one row.
///
/// Numbers keep their width and their bits, in either byte order. h5py's bools are bools, and other
/// enumerations are integers with [`Self::labels`]. Strings are text, compounds are structs, sequences
/// are lists, opaque values are bytes, and an object reference is the path of its target.
#[derive(Clone)]
pub struct Dataset {
    pub(crate) handle: hdf5_metno::Dataset,
    object: Object,
    pub(crate) shape: Vec<u64>,
    element: Element,
    text: Type,
    chunks: Option<Arc<Chunks>>,
}

impl Dataset {
    pub(crate) fn new(
        handle: hdf5_metno::Dataset,
        shared: Arc<Shared>,
        path: String,
    ) -> hdf5_metno::Result<Self> {
        let creation = handle.dcpl()?;
        // The library would look for such values anywhere, and give zeros for those it misses.
        if creation.get_layout()? == Layout::Virtual || !creation.get_external()?.is_empty() {
            return Err("its values are kept in other files; copy them into a plain dataset".into());
        }
        let filters = ffi::filters(&creation)?;
        if let Some(Filter { id, name, .. }) =
            filters.iter().find(|f| !KNOWN_FILTERS.contains(&f.id))
        {
            let problem =
                format!("it is compressed with filter {id} ({name:?}), which is not built in");
            return Err((problem + "; rewrite the file with `h5repack -f GZIP=4`").into());
        }
        let (element, shape) = (ffi::describe(&handle.dtype()?)?, shape_of(&handle)?);
        let chunks = creation.get_chunk()?.filter(|_| element.is_plain());
        let chunks = chunks.and_then(|chunk| Chunks::new(&chunk, element.size, &filters));
        let object = Object { location: (**handle).clone(), shared, path };
        Ok(Self { handle, object, shape, element, text: Type::Text, chunks: chunks.map(Arc::new) })
    }

    /// Refuses a dataset that claims far more than the file holds of it.
    pub(crate) fn backed_by_file(self) -> hdf5_metno::Result<Self> {
        let row_bytes = self.row_elements().saturating_mul(self.element.size as u64);
        let (claimed, most) = (
            row_bytes.saturating_mul(self.rows()),
            row_bytes.saturating_mul(UNWRITTEN_ROWS).min(UNWRITTEN_BYTES),
        );
        if claimed <= most {
            return Ok(self);
        }
        let written = match self.handle.dcpl()?.get_chunk()? {
            Some(chunk) => {
                let count = self.handle.num_chunks().unwrap_or(0) as u64;
                let lengths =
                    chunk.iter().zip(&self.shape).map(|(&chunk, &whole)| whole.min(chunk as u64));
                lengths.fold(count.saturating_mul(self.element.size as u64), u64::saturating_mul)
            }
            None => self.handle.storage_size(),
        };
        if claimed.saturating_sub(written) > most.max(written) {
            let problem = format!(
                "most of its shape {:?} was never written, which is over the limit of {UNWRITTEN_ROWS} rows or {} MiB; it is damaged, or must be cut to its data",
                self.shape,
                UNWRITTEN_BYTES >> 20
            );
            return Err(problem.into());
        }
        Ok(self)
    }

    /// Whether its values are found or unpacked by code of the library that damage is known to break: the
    /// heaps of strings and sequences, and the N-bit and scale-offset filters.
    #[cfg(unix)]
    pub(crate) fn is_delicate(&self) -> bool {
        let filters =
            self.handle.dcpl().and_then(|creation| ffi::filters(&creation)).unwrap_or_default();
        !self.element.is_plain() || filters.iter().any(|filter| matches!(filter.id, 5 | 6))
    }

    /// Whether its chunks are inflated here, and not by the library.
    #[cfg(unix)]
    pub(crate) fn is_read_directly(&self) -> bool {
        self.chunks.is_some()
    }

    /// The same dataset with its strings read as bytes, for those that are not UTF-8.
    pub fn with_text_as_bytes(self) -> Self {
        Self { text: Type::Bytes, ..self }
    }

    /// Its shape, which is empty for a scalar.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// How many rows it has.
    pub fn rows(&self) -> u64 {
        self.shape.first().copied().unwrap_or(1)
    }

    /// Those of some rows for which the file holds no chunk, so that they read as the fill value. They are
    /// widened to whole chunks.
    pub fn unstored(&self, rows: Range<u64>) -> Vec<Range<u64>> {
        let chunk = self.handle.dcpl().and_then(|creation| creation.get_chunk()).ok().flatten();
        let Some(&step @ 1..) = chunk.as_ref().and_then(|chunk| chunk.first()) else {
            return Vec::new();
        };
        let mut found = Vec::<Range<u64>>::new();
        for start in (rows.start - rows.start % step as u64..rows.end).step_by(step) {
            let end = start.saturating_add(step as u64).min(self.rows());
            match found.last_mut() {
                _ if ffi::has_chunk(&self.handle, &[start]) => {}
                Some(last) if last.end == start => last.end = end,
                _ => found.push(start..end),
            }
        }
        found
    }

    /// The number that stands where none was written.
    pub fn fill_value(&self) -> f64 {
        let stated = self.number_attribute("_FillValue").ok().flatten();
        let own = || {
            self.element_type().scalar()?;
            self.handle.dcpl().ok()?.fill_value_as::<f64>()
        };
        stated.or_else(own).unwrap_or(0.0)
    }

    /// The type of one element.
    pub fn element_type(&self) -> Type {
        self.element.ty(&self.text)
    }

    /// The type of one row. There is none if rows are empty, or larger than a sample may be.
    pub fn row_type(&self) -> Result<Type> {
        Ok(Type::array(&self.row_shape()?, self.element_type()))
    }

    /// The values and names of an enumeration, by rising value.
    pub fn labels(&self) -> &[(i128, String)] {
        &self.element.labels
    }

    /// About how many bytes a row takes in memory.
    pub fn row_weight(&self) -> u64 {
        self.row_elements().saturating_mul(self.element.weight())
    }

    /// A range of rows, as values of [`Self::row_type`].
    pub fn read(&self, rows: Range<u64>) -> Result<ArrayRef> {
        let shape = self.row_shape()?;
        Ok(reshape(self.read_elements(rows)?, &shape)?)
    }

    /// All of it at once. Strings that are not UTF-8 come as bytes.
    pub fn value(&self) -> Result<Value> {
        let all = |dataset: &Self| dataset.read_elements(0..self.rows());
        let elements = all(self).or_else(|_| all(&self.clone().with_text_as_bytes()))?;
        Ok(Value::new(elements, &self.shape))
    }

    /// The elements of a range of rows, flat.
    pub fn read_elements(&self, rows: Range<u64>) -> Result<ArrayRef> {
        let packed = self.read_packed(rows.clone())?;
        let count = ((rows.end - rows.start) * self.row_elements()) as usize;
        to_array(&self.element_type(), &packed, count).map_err(|problem| {
            self.error(format!("rows {} to {}: {problem}", rows.start, rows.end - 1))
        })
    }

    /// A one-dimensional dataset of bytes, to be read at any position.
    pub fn into_bytes(self) -> Result<Box<dyn ByteSource>> {
        self.require_bytes()?;
        Ok(Box::new(Bytes(self)))
    }

    /// All of such a dataset, which must not have more than `limit` bytes.
    pub fn bytes(&self, limit: u64) -> Result<Vec<u8>> {
        self.require_bytes()?;
        if self.rows() > limit {
            return Err(self.error(format!("it is over the limit of {} MiB", limit >> 20)));
        }
        self.read_packed(0..self.rows())
    }

    fn require_bytes(&self) -> Result<()> {
        match self.row_type()? {
            Type::Scalar(Scalar::U8) => Ok(()),
            other => Err(self.error(format!("it holds {other}, not bytes"))),
        }
    }

    fn read_packed(&self, rows: Range<u64>) -> Result<Vec<u8>> {
        if rows.start > rows.end || rows.end > self.rows() {
            return Err(self.error(format!(
                "it has {} rows, but {} are needed",
                self.rows(),
                rows.end
            )));
        }
        if rows.is_empty() || self.row_elements() == 0 {
            return Ok(Vec::new());
        }
        self.blame(self.shared.queue.drain())?;
        let place = Place::Rows(&self.handle, rows.clone());
        let failed = |error| {
            self.failure(
                &error,
                &format!("rows {} to {} cannot be read: ", rows.start, rows.end - 1),
            )
        };
        if !self.element.is_plain() {
            return ffi::read_packed(place, &self.location).map_err(failed);
        }
        let direct = self.chunks.as_ref().and_then(|c| c.read(&self.handle, &self.shape, &rows));
        let bytes = direct.map_or_else(|| ffi::read_bytes(place), Ok).map_err(failed)?;
        if self.element.is_packed() {
            return Ok(bytes);
        }
        let mut packed = Vec::with_capacity(bytes.len());
        self.element.pack_plain(&bytes, &mut packed);
        Ok(packed)
    }

    fn row_elements(&self) -> u64 {
        self.shape.iter().skip(1).fold(1, |count, &length| count.saturating_mul(length))
    }

    fn row_shape(&self) -> Result<Vec<u32>> {
        let bytes = self.row_elements().saturating_mul(self.element.size as u64);
        if !(1..=limits::SAMPLE_BYTES as u64).contains(&bytes) {
            return Err(self.error(format!(
                "rows of its shape {:?} are empty, or over the limit of {} MiB",
                self.shape,
                limits::SAMPLE_BYTES >> 20
            )));
        }
        Ok(self.shape.iter().skip(1).map(|&length| length as u32).collect())
    }
}

impl Deref for Dataset {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

struct Bytes(Dataset);

impl ByteSource for Bytes {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.rows())
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let end = offset.checked_add(buffer.len() as u64).filter(|&end| end <= self.0.rows());
        let rows = offset..end.ok_or(io::ErrorKind::UnexpectedEof)?;
        buffer.copy_from_slice(&self.0.read_packed(rows).map_err(io::Error::other)?);
        Ok(())
    }
}
