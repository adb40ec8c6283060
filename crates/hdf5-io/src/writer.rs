//! Writing a dataset of any length, a chunk at a time.

use std::io;
use std::sync::atomic::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use ca3_core::arrays::{elements, pack};
use ca3_core::{Scalar, Type};
use ca3_format::{AtPath, Result};
use hdf5_metno::Extent;
use hdf5_metno::dataset::FillTime;
use hdf5_metno::types::TypeDescriptor;

use crate::element::descriptor;
use crate::ffi::{self, Place};
use crate::value::push_terminated;
use crate::{Dataset, Group, codec};

/// The largest chunk, unless one row is larger. It fits the chunk cache that readers have by default.
const CHUNK_BYTES: usize = 1 << 20;
/// What all the open writers of a file hold together, if that leaves each of them a small chunk.
const HELD_BYTES: usize = 32 << 20;
/// Up to this size a dataset is stored plainly, since an index of its chunks would be larger.
const SMALL_BYTES: usize = 4 << 10;
/// Strings lie outside the chunks, which hold 16 bytes for each.
const TEXTS_PER_CHUNK: usize = 1024;

/// Writes one dataset of scalars or text, row by row. Bytes can also be given through [`io::Write`].
///
/// The chunks are smaller when many writers are open, so make all of a table's before filling any.
pub struct DatasetWriter {
    group: Group,
    path: String,
    element: Type,
    /// Bytes per element, or 0 for text of any length.
    size: usize,
    row_shape: Vec<usize>,
    row_elements: usize,
    compressed: bool,
    /// Rows per chunk, or 0 before the first row.
    chunk_rows: usize,
    /// The rows that are held back: packed scalars, or texts with a NUL after each.
    held: Vec<u8>,
    held_texts: usize,
    written_rows: u64,
    /// Made only when a chunk is full or the rows end, so that a short dataset gets an exact shape.
    dataset: Option<Dataset>,
}

impl DatasetWriter {
    /// A dataset whose rows are of type `row`: a scalar, text, or a fixed shape of them.
    pub fn new(group: &Group, path: &str, row: &Type) -> Result<Self> {
        let element = row.element().clone();
        descriptor(&element).map_err(|problem| group.member_error(path, problem))?;
        if row.element_count() == 0 {
            return Err(group.member_error(path, "its rows would be empty"));
        }
        group.shared.queue.writers.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            group: group.clone(),
            path: path.to_owned(),
            size: element.fixed_size().unwrap_or(0),
            compressed: element != Type::Text,
            element,
            row_shape: row.shape().iter().map(|&length| length as usize).collect(),
            row_elements: row.element_count(),
            chunk_rows: 0,
            held: Vec::new(),
            held_texts: 0,
            written_rows: 0,
            dataset: None,
        })
    }

    /// The same writer for short words that repeat, kept in compressed strings of `width` bytes.
    pub fn with_text_width(mut self, width: usize) -> Self {
        if self.element == Type::Text {
            (self.size, self.compressed) = (width, width > 0);
        }
        self
    }

    /// Appends whole rows, in their shape or flat. A null is written as zero.
    pub fn append(&mut self, rows: &ArrayRef) -> Result<()> {
        let flat = elements(rows);
        if !flat.len().is_multiple_of(self.row_elements) {
            return Err(self.group.member_error(&self.path, "the values are not whole rows"));
        }
        let Some(texts) = flat.as_string_opt::<i32>().filter(|_| self.element == Type::Text) else {
            let packed = pack(&self.element, flat);
            let packed = packed.map_err(|error| self.group.member_error(&self.path, error))?;
            return self.append_packed(&packed.values);
        };
        if self.size > 0 {
            let mut padded = vec![0; texts.len() * self.size];
            for (slot, text) in padded.chunks_exact_mut(self.size).zip(texts) {
                let text = text.unwrap_or("");
                let too_long =
                    || self.group.member_error(&self.path, format!("{text:?} is too long"));
                slot.get_mut(..text.len()).ok_or_else(too_long)?.copy_from_slice(text.as_bytes());
            }
            return self.append_packed(&padded);
        }
        self.choose_chunk();
        for text in texts {
            push_terminated(text.unwrap_or(""), &mut self.held);
            self.held_texts += 1;
            let full = self.held_texts >= TEXTS_PER_CHUNK || self.held.len() >= CHUNK_BYTES;
            if full && self.held_texts.is_multiple_of(self.row_elements) {
                self.write_held(false)?;
            }
        }
        Ok(())
    }

    /// Appends scalars as little-endian bytes.
    pub(crate) fn append_packed(&mut self, mut bytes: &[u8]) -> Result<()> {
        if self.size == 0 {
            return Err(self.group.member_error(&self.path, "it holds text, not numbers"));
        }
        self.choose_chunk();
        let chunk_bytes = self.chunk_rows * self.row_elements * self.size;
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(chunk_bytes - self.held.len()));
            if self.dataset.is_some() {
                self.held.reserve_exact(chunk_bytes - self.held.len());
            }
            self.held.extend_from_slice(part);
            bytes = rest;
            if self.held.len() == chunk_bytes {
                self.write_held(false)?;
            }
        }
        Ok(())
    }

    /// Ends the dataset and returns it, ready for attributes.
    pub fn finish(mut self) -> Result<Dataset> {
        self.write_held(true)
    }

    fn choose_chunk(&mut self) {
        if self.chunk_rows == 0 {
            let writers = self.group.shared.queue.writers.load(Ordering::Relaxed);
            let bytes = (HELD_BYTES / writers.max(1)).clamp(SMALL_BYTES, CHUNK_BYTES);
            let elements = bytes.checked_div(self.size).unwrap_or(TEXTS_PER_CHUNK);
            self.chunk_rows = (elements / self.row_elements).max(1);
        }
    }

    fn write_held(&mut self, is_last: bool) -> Result<Dataset> {
        let elements = self.held.len().checked_div(self.size).unwrap_or(self.held_texts);
        let rows = elements / self.row_elements;
        let range = self.written_rows..self.written_rows + rows as u64;
        let mut dataset = match self.dataset.take() {
            Some(dataset) => dataset,
            None => self.create(is_last.then_some(rows))?,
        };
        if dataset.shape[0] != range.end {
            dataset.shape[0] = range.end;
            dataset.blame(dataset.handle.resize(self.shape_of(range.end as usize)))?;
        }
        let mut held = std::mem::take(&mut self.held);
        let place = Place::Rows(&dataset.handle, range.clone());
        dataset.blame(match (rows, self.size, self.compressed) {
            (0, ..) => Ok(()),
            (_, 0, _) => ffi::write_texts(place, &held),
            (_, _, false) => ffi::write_bytes(place, &held),
            (_, size, true) => {
                held.resize(self.chunk_rows * self.row_elements * size, 0);
                self.group.shared.queue.push(&dataset.handle, vec![range.start], held, size)
            }
        })?;
        (self.written_rows, self.held_texts) = (range.end, 0);
        Ok(self.dataset.insert(dataset).clone())
    }

    /// Makes the dataset with all its rows, where they are known, or else with none and room to grow.
    fn create(&mut self, all_rows: Option<usize>) -> Result<Dataset> {
        let mut extents: Vec<_> = self.shape_of(0).into_iter().map(Extent::fixed).collect();
        extents[0] = all_rows.map_or(Extent::resizable(0), Extent::fixed);
        if let Some(rows) = all_rows {
            self.chunk_rows = rows;
            self.compressed &= self.held.len() > SMALL_BYTES;
        }
        self.group.create_dataset(&self.path, |builder, name| {
            let builder = builder.empty_as(match self.element {
                Type::Text if self.size > 0 => TypeDescriptor::FixedUnicode(self.size),
                _ => descriptor(&self.element)?,
            });
            let chunk = self.shape_of(self.chunk_rows);
            let builder = match (self.compressed, all_rows) {
                (true, _) => builder.chunk(chunk).shuffle().deflate(codec::DECLARED_LEVEL),
                (false, None) => builder.chunk(chunk).fill_time(FillTime::IfSet),
                (false, Some(_)) => builder.no_chunk(),
            };
            builder.shape(extents).create(name)
        })
    }

    fn shape_of(&self, rows: usize) -> Vec<usize> {
        [&[rows], &self.row_shape[..]].concat()
    }
}

impl Group {
    /// Writes a one-dimensional dataset of all the bytes of `source`.
    pub fn write_bytes(&self, path: &str, source: &mut dyn io::Read) -> Result<Dataset> {
        let mut writer = DatasetWriter::new(self, path, &Scalar::U8.into())?;
        io::copy(source, &mut writer).at(self.file_path())?;
        writer.finish()
    }
}

impl Drop for DatasetWriter {
    fn drop(&mut self) {
        self.group.shared.queue.writers.fetch_sub(1, Ordering::Relaxed);
    }
}

impl io::Write for DatasetWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append_packed(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
