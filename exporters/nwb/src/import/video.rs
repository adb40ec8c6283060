//! An ImageSeries whose frames are in other files.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, UInt64Array};
use ca3_core::{Ratio, Sink, Stream};
use ca3_format::{AtPath, Error, Notes, Result};
use ca3_hdf5_io::{Dataset, Group};
use ca3_ingest::{first_bytes, limits};
use ca3_media::{FrameBatch, Orientation, Track, VideoFile, image_stream};

use super::times::Times;
use super::{CLOCK, Metadata, Reading};
use crate::layout::objects::node::SECONDS;

pub(super) struct Video {
    pub metadata: Metadata,
    name: String,
    group: Group,
    times: Times,
    parts: Vec<Part>,
    is_corrected: bool,
}

/// One video or image.
struct Part {
    path: PathBuf,
    /// The number of its first frame in the series, if that is stated.
    first_frame: Option<u64>,
}

/// The stream that parts are being added to.
struct Camera {
    stream: Stream,
    index: usize,
    packets: i64,
    images: FrameBatch,
}

impl Reading {
    pub(super) fn video(
        &mut self,
        series: &Group,
        name: &str,
        files: &Dataset,
        times: Times,
        used: &[String],
    ) -> Result<Video> {
        self.notes.points_elsewhere = true;
        let names = files.value()?;
        let names = names.texts().ok_or_else(|| files.error("it does not hold file names"))?;
        let starts = files.attribute("starting_frame")?.and_then(|starts| starts.integers());
        let starts = starts.filter(|starts| starts.len() == names.len());
        let mut parts = Vec::new();
        for (at, name) in names.into_iter().enumerate() {
            let first_frame = starts.as_ref().and_then(|starts| starts[at].try_into().ok());
            parts.push(Part { path: locate(files, name)?, first_frame });
        }
        let metadata = self.keeper.rest(series, "", used, &mut self.notes)?;
        Ok(Video {
            metadata,
            name: name.to_owned(),
            group: series.clone(),
            times,
            parts,
            is_corrected: self.is_corrected,
        })
    }
}

/// A file as named, or else by its last name, as after a move. Nothing outside the folder is read.
fn locate(files: &Dataset, name: &str) -> Result<PathBuf> {
    let folder = files.file_path().parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new(".")).canonicalize().at(files.file_path())?;
    let slashed = name.replace('\\', "/");
    let last = slashed.rsplit('/').next().unwrap_or_default();
    let mut found =
        [name, &slashed, last].into_iter().flat_map(|it| folder.join(it).canonicalize());
    found.find(|path| path.starts_with(&folder) && path.is_file()).ok_or_else(|| {
        files.error(format!("{name:?} is not in this file's folder; put it beside this file"))
    })
}

impl Video {
    /// Adds one stream, and another wherever the codec or the picture changes. Gives their frames.
    pub fn copy(self, sink: &mut dyn Sink, notes: &mut Notes) -> Result<u64> {
        let (mut camera, mut next_frame, mut kept) = (None, 0, 0);
        for (at, part) in self.parts.iter().enumerate() {
            // Some writers give every file the start 0.
            let first = part.first_frame.unwrap_or(0).max(next_frame);
            let (frames, copied) = match VideoFile::recognises(&first_bytes(&part.path, 512)) {
                true => self.copy_video(at, first, &mut camera, sink, notes)?,
                false => (1, self.copy_image(at, first, &mut camera, sink, notes)?),
            };
            if copied < frames {
                let problem = format!("{} of its {frames} frames are left out", frames - copied);
                notes.lose(
                    Error::file(&part.path, problem + ", for want of a time or a decoder")
                        .to_string(),
                );
            }
            (next_frame, kept) = (first.saturating_add(frames), kept + copied);
        }
        if let Some(times) = self.times.count().filter(|&times| times > kept) {
            notes.lose(
                self.group.error(format!("it has {times} times for {kept} frames")).to_string(),
            );
        }
        Ok(kept)
    }

    /// Gives the number of its frames, and of those copied.
    fn copy_video(
        &self,
        at: usize,
        first: u64,
        camera: &mut Option<Camera>,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<(u64, u64)> {
        let path = &self.parts[at].path;
        let file = VideoFile::open_as(path, !self.is_corrected)?;
        let track: &Track = file.video().ok_or_else(|| Error::file(path, "it holds no video"))?;
        let others = (file.tracks().len() > 1).then(|| "the tracks beside its video".to_owned());
        for loss in file.left_behind().iter().chain(&others) {
            notes.lose(format!("{}: {loss}", path.display()));
        }
        let count = track.pts().len() as u64;
        let (frames, ticks, seconds) = self.timed(first..first.saturating_add(count))?;
        let camera = self.camera(at, track.stream("", CLOCK), camera, sink)?;
        // With each frame's place for its tick, a packet can be given both of that frame's times.
        let places: Vec<_> = (0..frames.len() as i64).collect();
        let earlier = camera.packets;
        for batch in track.batches_of(frames, Some(&places))? {
            let mut batch = batch?;
            let places =
                UInt64Array::from_iter_values(batch.ticks.values().iter().map(|&at| at as u64));
            batch.ticks = places.unary(|at| ticks[at as usize]);
            if let Some(seconds) = &seconds {
                batch.times.push(arrow_select::take::take(seconds, &places, None)?);
            }
            let order = batch.values[Stream::ORDER].as_primitive::<Int64Type>();
            batch.values[Stream::ORDER] =
                Arc::new(order.unary::<_, Int64Type>(|order| order + earlier));
            camera.packets += batch.len() as i64;
            sink.append(camera.index, &batch)?;
        }
        Ok((count, ticks.len() as u64))
    }

    /// Gives the number of frames copied.
    fn copy_image(
        &self,
        at: usize,
        frame: u64,
        camera: &mut Option<Camera>,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<u64> {
        let path = &self.parts[at].path;
        let head = first_bytes(path, 4);
        if !head.starts_with(b"\xff\xd8") && head != b"\x89PNG" {
            notes.lose(Error::file(path, "it is no video, JPEG or PNG").to_string());
            return Ok(0);
        }
        let (image, (_, ticks, seconds)) = (
            limits::read_whole(path, limits::SAMPLE_BYTES, "an image")?,
            self.timed(frame..frame.saturating_add(1))?,
        );
        let Some(&tick) = ticks.first() else { return Ok(0) };
        let mut stream = image_stream("", CLOCK, Ratio::NANOSECOND, &image).at(path)?;
        if self.is_corrected {
            Orientation::of_image(&image).state(&mut stream);
        }
        let camera = self.camera(at, stream, camera, sink)?;
        camera.images.push_image(tick, &image);
        sink.append(camera.index, &camera.images.take()?.with_times(Vec::from_iter(seconds)))?;
        Ok(1)
    }

    /// Those of some frames that have a time, counted from the first, with their ticks and seconds.
    fn timed(&self, frames: Range<u64>) -> Result<(Vec<usize>, Vec<i64>, Option<ArrayRef>)> {
        let end = self.times.count().map_or(frames.end, |count| count.min(frames.end));
        let (ticks, seconds) = self.times.read(frames.start.min(end)..end)?;
        let kept: Vec<_> = (0..ticks.len()).filter(|&frame| ticks[frame].is_some()).collect();
        let places = UInt64Array::from_iter_values(kept.iter().map(|&frame| frame as u64));
        let seconds = seconds.map(|seconds| arrow_select::take::take(&seconds, &places, None));
        Ok((kept, ticks.into_iter().flatten().collect(), seconds.transpose()?))
    }

    /// The stream for part `at`: that of the part before, if it is described alike.
    fn camera<'a>(
        &self,
        at: usize,
        mut stream: Stream,
        last: &'a mut Option<Camera>,
        sink: &mut dyn Sink,
    ) -> Result<&'a mut Camera> {
        (stream.rate, stream.metadata) = (None, self.metadata.clone());
        self.times.describe(&mut stream, SECONDS);
        let name = if last.is_none() { self.name.clone() } else { format!("{}/{at}", self.name) };
        Ok(match last.take().filter(|last| last.stream == stream) {
            Some(same) => last.insert(same),
            None => {
                let mut named = stream.clone();
                named.name = name;
                let index = sink.add_stream(named)?;
                last.insert(Camera { stream, index, packets: 0, images: FrameBatch::default() })
            }
        })
    }
}
