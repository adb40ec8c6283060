//! Recording to a CA3 file, from any number of threads.

use std::path::PathBuf;
use std::sync::Mutex;

use ca3_core::{
    Attachment, Ca3Writer, Recording, Samples, Select, Sink, Stream, SyncPair, WriterOptions, json,
    units,
};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::buffers::{Given, given_column};
use crate::camera::{Camera, Declared};
use crate::error::{Result, failed, os_error, usage};
use crate::file::File;
use crate::threads::interruptibly;

struct Open {
    writer: Ca3Writer,
    cameras: Vec<Camera>,
}

impl Open {
    fn stream(&self, name: &str) -> Result<usize> {
        let stream = self.writer.declared().stream_index(name);
        stream.ok_or_else(|| usage(format!("the file has no stream {name:?} yet")))
    }

    /// The catalog does not know the cameras that have had no picture.
    fn check_free(&self, name: &str) -> Result<()> {
        match self.cameras.iter().any(|camera| camera.declared.name == name) {
            true => Err(usage(format!("stream {name:?}: its name is taken"))),
            false => Ok(()),
        }
    }
}

#[pyclass(frozen, module = "ca3._native")]
pub(crate) struct Writer {
    path: PathBuf,
    /// The process that may write. A forked one shares the file's position, and would damage it.
    process: u32,
    /// `None` once it is sealed.
    open: Mutex<Option<Open>>,
}

impl Writer {
    fn locked<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Option<Open>) -> Result<T> + Send,
    ) -> Result<T> {
        if std::process::id() != self.process {
            return Err(usage(format!("{} is written by another process", self.path.display())));
        }
        py.detach(|| work(&mut *self.open.lock().map_err(failed)?))
    }

    fn with(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Open) -> Result<()> + Send,
    ) -> Result<()> {
        self.locked(py, |open| work(open.as_mut().ok_or_else(|| self.sealed())?))
    }

    fn sealed(&self) -> crate::error::Failure {
        usage(format!("{} is sealed, and never changes again", self.path.display()))
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn create(
        path: PathBuf,
        chunk_bytes: usize,
        chunk_samples: Option<usize>,
        compress: bool,
    ) -> Result<Self> {
        let mut options = WriterOptions::default();
        options.chunk_bytes = chunk_bytes;
        options.chunk_samples = chunk_samples.unwrap_or(options.chunk_samples);
        options.codec = compress.then(ca3_core::zstd_codec);
        let mut writer = Ca3Writer::create(&path, options)?;
        writer
            .add_provenance("writer", concat!("ca3 ", env!("CARGO_PKG_VERSION"), " for Python"))?;
        let open = Mutex::new(Some(Open { writer, cameras: Vec::new() }));
        Ok(Self { path, process: std::process::id(), open })
    }

    /// Adds a clock, a frame, a camera or a stream from its descriptor.
    fn declare(&self, py: Python<'_>, what: &str, descriptor: &str) -> Result<()> {
        let descriptor: serde_json::Value = serde_json::from_str(descriptor)?;
        self.with(py, |open| {
            match what {
                "clock" => open.writer.add_clock(json::from_json(descriptor)?)?,
                "frame" => open.writer.add_frame(json::from_json(descriptor)?)?,
                "camera" => {
                    let declared: Declared = serde_json::from_value(descriptor)?;
                    open.check_free(&declared.name)?;
                    open.cameras.push(Camera::new(declared, &open.writer)?);
                }
                _ => {
                    let stream: Stream = json::from_json(descriptor)?;
                    open.check_free(&stream.name)?;
                    open.writer.add_stream(stream)?;
                }
            }
            Ok(())
        })
    }

    /// Adds a stream of another file, with all its samples as they are stored.
    fn copy_stream(&self, py: Python<'_>, source: &File, stream: usize) -> Result<()> {
        interruptibly(py, || {
            let mut open = self.open.lock().map_err(failed)?;
            let Open { writer, .. } = open.as_mut().ok_or_else(|| self.sealed())?;
            let copy = writer.add_stream(source.file.catalog().stream(stream)?.clone())?;
            for batch in source.file.read_all(stream, Select::All)? {
                ca3_core::Cancellation::check()?;
                writer.append(copy, &batch?)?;
            }
            Ok(())
        })
    }

    fn append(
        &self,
        py: Python<'_>,
        stream: &str,
        times: Vec<PyReadonlyArray1<'_, u8>>,
        fields: Vec<Given<'_>>,
    ) -> Result<()> {
        // Copied, since another thread could change the arrays between their hashing and their writing.
        let owned = |given| {
            let ca3_core::Column { values, lengths, validity } = given_column(given)?;
            let (values, validity) = (values.into_owned().into(), validity.into_owned().into());
            Ok(ca3_core::Column { values, lengths, validity })
        };
        let samples = Samples {
            times: times
                .iter()
                .map(|times| Ok(times.as_slice()?.to_vec().into()))
                .collect::<Result<_>>()?,
            columns: fields.iter().map(owned).collect::<Result<_>>()?,
        };
        self.with(py, |open| Ok(open.writer.append_samples(open.stream(stream)?, &samples)?))
    }

    fn append_packet(&self, py: Python<'_>, camera: &str, tick: i64, data: &[u8]) -> Result<()> {
        self.with(py, |Open { writer, cameras }| {
            let found = cameras.iter_mut().find(|found| found.declared.name == camera);
            found
                .ok_or_else(|| usage(format!("there is no camera {camera:?}")))?
                .append(writer, tick, data)
        })
    }

    /// `pair` is the segment, the two readings and the round trip.
    fn add_sync_pair(
        &self,
        py: Python<'_>,
        clock: &str,
        pair: (u32, i64, i64, Option<i64>),
    ) -> Result<()> {
        let mut stored = SyncPair::new(pair.1, pair.2);
        (stored.segment, stored.round_trip_ns) = (pair.0, pair.3);
        self.with(py, |open| Ok(open.writer.add_sync_pairs(clock, &[stored])?))
    }

    fn start_segment(&self, py: Python<'_>, stream: &str, number: u32) -> Result<()> {
        self.with(py, |open| Ok(open.writer.start_segment(open.stream(stream)?, number)?))
    }

    fn add_metadata(&self, py: Python<'_>, key: &str, value: &str) -> Result<()> {
        self.with(py, |open| Ok(open.writer.add_metadata(key, value)?))
    }

    fn add_attachment(&self, py: Python<'_>, descriptor: &str, data: &[u8]) -> Result<()> {
        let attachment: Attachment = json::from_json(serde_json::from_str(descriptor)?)?;
        self.with(py, |open| Ok(open.writer.add_attachment(attachment, data)?))
    }

    fn checkpoint(&self, py: Python<'_>) -> Result<()> {
        self.with(py, |Open { writer, .. }| {
            writer.checkpoint()?;
            writer.output().sync_data().map_err(|error| os_error(&error, &self.path))
        })
    }

    /// Gives the content hash, and the cameras whose packets never came to a keyframe.
    fn seal(&self, py: Python<'_>) -> Result<(String, Vec<String>)> {
        self.locked(py, |open| {
            let Open { writer, cameras } = open.take().ok_or_else(|| self.sealed())?;
            let (file, hash) = writer.seal()?;
            file.sync_all().map_err(|error| os_error(&error, &self.path))?;
            let lost =
                cameras.into_iter().filter(Camera::is_waiting).map(|camera| camera.declared.name);
            Ok((hash.into(), lost.collect()))
        })
    }
}

/// The unit that a text means, as a descriptor. `quantity` is the name of what is measured.
#[pyfunction]
pub(crate) fn parse_unit(text: &str, quantity: &str) -> Option<String> {
    units::parse(text, quantity).map(|unit| json::to_json(&unit).to_string())
}
