//! An open CA3 file. It has no lock and nothing that changes, so it is safe in threads and after a fork.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use ca3_core::{Ca3File, FrameIndex, Recording, Role, Select, Stream, json};
use ca3_sampling::{Checksums, RunReader};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::buffers::{Array, Buffers, Columns, Packed, heaps};
use crate::error::{Result, usage};
use crate::tables;
use crate::threads::interruptibly;

#[derive(Clone)]
#[pyclass(frozen, module = "ca3._native")]
pub(crate) struct File {
    pub(crate) file: Arc<Ca3File>,
    pub(crate) checksums: Checksums,
}

pub(crate) fn checksums(check: bool) -> Checksums {
    if check { Checksums::Check } else { Checksums::Skip }
}

#[pymethods]
impl File {
    fn stream(&self, stream: usize) -> Result<String> {
        Ok(json::to_json(self.file.catalog().stream(stream)?).to_string())
    }

    fn catalog(&self) -> String {
        json::to_json(self.file.catalog()).to_string()
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.file.sample_count(stream)
    }

    fn sealed_hash(&self) -> Option<String> {
        self.file.sealed_hash().map(String::from)
    }

    fn content_hash(&self, py: Python<'_>) -> Result<String> {
        interruptibly(py, || Ok(ca3_core::content_hash(&*self.file)?.into()))
    }

    fn attachment<'py>(&self, py: Python<'py>, index: usize) -> Result<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.file.attachment(index))?))
    }

    /// Reads runs of samples, each given as its start and its end.
    fn read<'py>(
        &self,
        py: Python<'py>,
        stream: usize,
        runs: Vec<(u64, u64)>,
    ) -> Result<Columns<'py>> {
        let descriptor = self.file.catalog().stream(stream)?;
        let count = runs.iter().map(|&(start, end)| end.saturating_sub(start));
        let count = count.fold(0, u64::saturating_add);
        let mut buffers = Buffers::new(py, descriptor, count, 1 + descriptor.times.len())?;
        let mut target = buffers.target()?;
        let mut reader = RunReader::new(Arc::clone(&self.file), stream, self.checksums)?;
        py.detach(|| {
            runs.iter().try_for_each(|&(start, end)| reader.read(start..end, &mut target))
        })?;
        let heaps = heaps(target);
        Ok(buffers.finish(py, heaps))
    }

    /// For each frame of a camera, its sample.
    fn frame_samples<'py>(&self, py: Python<'py>, stream: usize) -> Result<Array<'py, i64>> {
        let index = py.detach(|| FrameIndex::read(&*self.file, stream))?;
        Ok(index.samples().iter().map(|&sample| sample as i64).collect::<Vec<_>>().into_pyarray(py))
    }

    /// The upright RGB pixels of frames, one after another.
    fn decode<'py>(&self, py: Python<'py>, stream: usize, frames: Vec<u64>) -> Result<Array<'py>> {
        let pixels = interruptibly(py, || {
            let images = ca3_media::decode_frames(&*self.file, stream, &frames)?;
            let mut pixels = Vec::with_capacity(images.iter().map(|image| image.data.len()).sum());
            images.into_iter().for_each(|image| pixels.extend(image.data));
            Ok(pixels)
        })?;
        Ok(pixels.into_pyarray(py))
    }

    /// The 16-bit pixels of depth samples, one after another.
    fn depth<'py>(
        &self,
        py: Python<'py>,
        stream: usize,
        samples: Vec<u64>,
    ) -> Result<Array<'py, u16>> {
        let descriptor = self.file.catalog().stream(stream)?;
        let not_depth = || usage(format!("stream {:?} holds no depth", descriptor.name));
        descriptor
            .fields
            .first()
            .filter(|data| data.role == Some(Role::Depth))
            .ok_or_else(not_depth)?;
        let pixels = interruptibly(py, || {
            let mut pixels = Vec::new();
            if ca3_media::is_depth_video(descriptor) {
                for packet in ca3_media::decode_depth(&*self.file, stream, &samples)? {
                    pixels.extend(ca3_media::depth_pixels(descriptor, &packet)?);
                }
                return Ok(pixels);
            }
            for sample in samples {
                let batch = self.file.read_batch(stream, sample..sample + 1, Select::All)?;
                let packets = batch.values[Stream::DATA].as_binary_opt::<i32>();
                for packet in packets.ok_or_else(not_depth)?.iter().flatten() {
                    pixels.extend(ca3_media::depth_pixels(descriptor, packet)?);
                }
            }
            Ok(pixels)
        })?;
        Ok(pixels.into_pyarray(py))
    }

    /// The timesync table or the aligned one: each column's descriptor, and its values.
    fn table<'py>(
        &self,
        py: Python<'py>,
        aligned: bool,
        options: &str,
    ) -> Result<Vec<(String, Packed<'py>)>> {
        let columns = interruptibly(py, || tables::build(&self.file, aligned, options))?;
        let exported = columns.into_iter().map(|(field, column)| {
            let lengths = field.ty.fixed_size().is_none().then(|| column.lengths.into_pyarray(py));
            let codes = field.validity.map(|_| column.validity.into_owned().into_pyarray(py));
            let values = column.values.into_owned().into_pyarray(py);
            (json::to_json(&field).to_string(), (values, lengths, codes))
        });
        Ok(exported.collect())
    }
}
