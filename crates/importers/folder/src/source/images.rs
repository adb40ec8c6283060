//! A camera whose frames are image files.

use std::path::{Path, PathBuf};

use ca3_core::{Ratio, Stream};
use ca3_format::{AtPath, Error, Result};
use ca3_ingest::limits;
use ca3_ingest::pixels::Look;
use ca3_media::{FrameBatch, Orientation, image_stream};

use super::Target;
use super::timestamps::{self, Timestamps};
use crate::time::Era;

pub struct Images {
    pub files: Vec<PathBuf>,
    /// Nanoseconds; with a `rate`, frame numbers.
    pub ticks: Vec<i64>,
    /// The rate of images that have no times.
    pub rate: Option<Ratio>,
    pub era: Option<Era>,
}

impl Images {
    /// Images with one timestamp each, in the same order.
    pub fn stamped(files: Vec<PathBuf>, timestamps: Timestamps) -> Result<Self> {
        let folder = files.first().and_then(|file| file.parent()).unwrap_or(&timestamps.path);
        timestamps.check_count(files.len(), folder)?;
        Ok(Self { files, ticks: timestamps.times, rate: None, era: timestamps.era })
    }

    pub(super) fn write(&self, path: &Path, mut target: Target<'_>) -> Result<()> {
        let Some(first_file) = self.files.first() else { return Ok(()) };
        let (name, clock) = (target.name, target.clock);
        let read = |file: &Path| {
            let bytes = limits::read_whole(file, limits::SAMPLE_BYTES, "an image")?;
            let tick = self.rate.map_or(Ratio::NANOSECOND, Ratio::inverse);
            let stream =
                image_stream(name, &clock.name, tick, &bytes).ok().filter(|_| is_whole(&bytes));
            let problem = "it is not a whole JPEG or PNG image. Copy it again, or remove it";
            Ok::<_, Error>((stream.ok_or(problem).at(file)?, bytes))
        };
        let (first, first_bytes) = read(first_file)?;
        let mut stream = first.clone();
        let mut look = Look::new(&first, &first_bytes, "");
        for file in &self.files {
            if !look.wants_images() {
                break;
            }
            look.observe(&first, &read(file)?.1);
        }
        target.pixels.state(name, &look, &mut stream, target.notes);
        let mut orientation = target.pixels.turns(name).then_some(look.orientation);
        (stream.rate, stream.nominal_times) = (self.rate, self.rate.is_some());
        if self.rate.is_none() {
            stream.segments = timestamps::segments(&self.ticks, clock, path, target.notes)?;
        }
        let index = target.declare(stream, path)?;

        let mut batch = FrameBatch::default();
        for (number, (file, &tick)) in (1..).zip(self.files.iter().zip(&self.ticks)) {
            let (own, bytes) = read(file)?;
            if own != first {
                let (own, first, first_file) =
                    (describe(&own), describe(&first), first_file.display());
                let problem = format!(
                    "it is {own}, but {first_file} is {first}. Give each camera its own folder"
                );
                return Err(Error::file(file, problem));
            }
            if orientation.take_if(|first| *first != Orientation::of_image(&bytes)).is_some() {
                target.notes.doubt(format!(
                    "{}: its Exif orientation is not that of {}, and all images are turned as that one is; \
                     --pixels {name}=as-is turns none",
                    file.display(),
                    first_file.display()
                ));
            }
            batch.push_image(tick, &bytes);
            if batch.is_full() || number == self.files.len() {
                target.sink.append(index, &batch.take()?)?;
            }
        }
        Ok(())
    }
}

/// Whether the end marker is there. Cameras may put more bytes after it.
fn is_whole(image: &[u8]) -> bool {
    let marker: &[u8] = if image.starts_with(b"\x89PNG") { b"IEND" } else { b"\xff\xd9" };
    memchr::memmem::rfind(image, marker).is_some()
}

fn describe(stream: &Stream) -> String {
    let (width, height) =
        stream.picture.as_ref().map_or((0, 0), |picture| (picture.width, picture.height));
    let depth = if stream.fields[Stream::DATA].role.is_some() { "16-bit grey " } else { "" };
    format!(
        "a {width} x {height} {depth}{}",
        stream.encoding().map_or("", |encoding| &encoding.name)
    )
}
