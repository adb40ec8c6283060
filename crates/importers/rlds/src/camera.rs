//! A feature of pictures as a camera.

use std::borrow::Cow;
use std::io::Cursor;

use ca3_core::{Ratio, Role, Scalar, Stream};
use ca3_format::Result;
use ca3_ingest::first_few;
use ca3_ingest::pixels::Look;
use ca3_media::{FrameBatch, Orientation, image_stream, raw_image_stream};

use crate::cells::Stored;
use crate::episode::{CLOCK, Import};
use crate::features::{Element, Feature};

/// A smaller tensor is no picture.
const SMALLEST: u32 = 16;
/// The most sizes and formats that one feature's pictures may have. Each is a camera.
const MOST_KINDS: usize = 16;

/// The pictures of one size and format.
struct Camera {
    nameless: Stream,
    index: usize,
    frames: FrameBatch,
}

impl Import<'_> {
    /// Returns how many steps it has, or `None` if it does not begin with a picture.
    pub fn camera(&mut self, stored: &Stored<'_>) -> Result<Option<i64>> {
        let (feature, tick) = (stored.feature, self.rate.inverse());
        let is_file = matches!(feature.element, Element::String | Element::Image { .. })
            && feature.shape.is_empty();
        let raw = raw_stream(feature, tick);
        if feature.sequences > 1 || !(is_file || raw.is_some()) {
            return Ok(None);
        }
        let Some(mut cells) = self.unless_wrong(stored, stored.cells())? else {
            return Ok(Some(0));
        };
        let (mut cameras, mut unread) = (Vec::<Camera>::new(), Vec::new());
        let (mut steps, mut cell) = (0, Vec::new());
        while self.unless_wrong(stored, cells.next(&mut cell))? == Some(true) {
            let step = steps;
            steps += 1;
            let picture = match &raw {
                Some(stream) => Some((stream.clone(), Cow::Borrowed(&cell[..]))),
                // Writers leave the string empty where a camera gave nothing.
                None if cell.len() == 4 => continue,
                None => of_file(feature, tick, &cell[4..]),
            };
            if picture.is_none() && cameras.is_empty() {
                return Ok(None);
            }
            let position =
                |nameless: &Stream| cameras.iter().position(|it| it.nameless == *nameless);
            let picture = picture.map(|(nameless, bytes)| (position(&nameless), nameless, bytes));
            let Some((position, nameless, bytes)) =
                picture.filter(|it| it.0.is_some() || cameras.len() < MOST_KINDS)
            else {
                unread.push(step);
                continue;
            };
            if position.is_none() {
                let index = self.add_camera(
                    nameless.clone(),
                    stored,
                    if raw.is_some() { &[] } else { &bytes },
                )?;
                cameras.push(Camera { nameless, index, frames: FrameBatch::default() });
            }
            let last = cameras.len() - 1;
            let camera = &mut cameras[position.unwrap_or(last)];
            camera.frames.push_image(step, &bytes);
            if camera.frames.is_full() {
                self.sink.append(camera.index, &camera.frames.take()?)?;
            }
        }
        for camera in cameras.iter_mut().filter(|camera| !camera.frames.is_empty()) {
            self.sink.append(camera.index, &camera.frames.take()?)?;
        }
        if cameras.len() > 1 {
            self.notes.warn(format!(
                "the pictures of {} differ in size or format, so it is several cameras",
                feature.key()
            ));
        }
        if !unread.is_empty() {
            let steps = first_few(unread.iter().map(i64::to_string));
            self.lose(format!(
                "{}: these steps hold no picture like the others: {steps}",
                feature.key()
            ));
        }
        Ok((!cameras.is_empty()).then_some(steps))
    }

    /// A camera goes without the `observation` before its name, as those of other formats do.
    fn add_camera(
        &mut self,
        mut stream: Stream,
        stored: &Stored<'_>,
        first_file: &[u8],
    ) -> Result<usize> {
        let name = stored.feature.path[1..].join(".");
        let name = self.names.claim(name.strip_prefix("observation.").unwrap_or(&name));
        let mut look = Look::new(&stream, first_file, "");
        // TensorFlow's decoders ignore Exif, so models have seen the pictures as they are stored.
        look.orientation = Orientation::default();
        self.pixels.state(&name, &look, &mut stream, &mut self.notes);
        stream.name = name;
        self.add_stream(stream, stored)
    }
}

/// The stream for a tensor that has the shape of a picture.
fn raw_stream(feature: &Feature, tick: Ratio) -> Option<Stream> {
    let (Element::Number(scalar) | Element::Packed { scalar, .. }) = feature.element else {
        return None;
    };
    let is_depth = feature.key().to_lowercase().contains("depth");
    let (height, width, format) = match (scalar, &feature.fixed_shape()?[..]) {
        (Scalar::U8, &[height, width, 3]) => (height, width, "rgb24"),
        (Scalar::U16, &[height, width] | &[height, width, 1]) if is_depth => {
            (height, width, "gray16le")
        }
        (Scalar::F32, &[height, width] | &[height, width, 1]) if is_depth => {
            (height, width, "grayf32le")
        }
        _ => return None,
    };
    (height.min(width) >= SMALLEST).then(|| pixel_stream(tick, width, height, format))
}

fn pixel_stream(tick: Ratio, width: u32, height: u32, format: &str) -> Stream {
    let mut stream = raw_image_stream("", CLOCK, tick, width, height, format);
    stream.fields[Stream::DATA].role = format.starts_with("gray").then_some(Role::Depth);
    stream
}

/// The stream for files like this one, and its sample there.
fn of_file<'a>(feature: &Feature, tick: Ratio, file: &'a [u8]) -> Option<(Stream, Cow<'a, [u8]>)> {
    if feature.element != (Element::Image { is_float: true }) {
        return Some((image_stream("", CLOCK, tick, file).ok()?, file.into()));
    }
    const BEST_DEFLATE_RATIO: usize = 1032;
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().ok()?;
    let most = (file.len() * BEST_DEFLATE_RATIO).min(ca3_ingest::limits::SAMPLE_BYTES);
    let mut floats = vec![0; reader.output_buffer_size().filter(|&size| size <= most)?];
    let frame = reader.next_frame(&mut floats).ok()?;
    let is_floats =
        (frame.color_type, frame.bit_depth) == (png::ColorType::Rgba, png::BitDepth::Eight);
    floats.truncate(frame.buffer_size());
    is_floats.then(|| (pixel_stream(tick, frame.width, frame.height, "grayf32le"), floats.into()))
}
