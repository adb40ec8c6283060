//! Depth frames, which stand in the rows as 16-bit PNG, or as TIFF of floats.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use ca3_core::{FrameIndex, Ratio, Recording, Role, Select, Stream, units};
use ca3_format::{Error, Result, Rule};
use ca3_media::{Orientation, decode_depth, depth_floats, depth_pixels, depth_png, is_depth_video};
use serde_json::{Map, Value as Json};

use crate::layout::schema::Camera;
use crate::layout::stats::Histogram;
use crate::layout::{depth_tiff, marks};

/// Depth is upright, may be floats, may come from video, and as video has the statistics of its distances.
pub(crate) const EXACT_DEPTH: Rule = Rule::new("depth", 2);

/// The frames of an episode that the statistics look at.
const SAMPLED_FRAMES: usize = 32;

fn pixel_format(stream: &Stream) -> &str {
    stream.picture.as_ref().and_then(|picture| picture.pixel_format.as_deref()).unwrap_or_default()
}

/// Whether a frames stream is depth that has a form in the rows.
pub(crate) fn is_depth(stream: &Stream) -> bool {
    let has_form = match stream.encoding().map(|encoding| encoding.name.as_str()) {
        Some("png") => true,
        Some("raw") => pixel_format(stream).starts_with("gray16") || has_floats(stream),
        _ => is_depth_video(stream),
    };
    has_form && stream.fields[Stream::DATA].role == Some(Role::Depth)
}

pub(crate) fn has_floats(stream: &Stream) -> bool {
    pixel_format(stream).starts_with("grayf32")
}

/// The millimetres in a stream's unit, if it states a length.
pub(crate) fn unit_mm(stream: &Stream) -> Option<f64> {
    units::factor(stream.fields[Stream::DATA].unit.as_ref()?.text(), "mm")
}

/// Whether its floats stay floats in the rows. Unless the user wants that, they become whole millimetres where
/// they have a unit and were no LeRobot feature before.
pub(crate) fn keeps_floats(stream: &Stream, is_wanted: bool) -> bool {
    has_floats(stream)
        && (is_wanted
            || unit_mm(stream).is_none()
            || marks::value(stream, marks::FEATURE).is_some())
}

/// Whether the first version of [`EXACT_DEPTH`] gave a camera's frames another form.
pub(crate) fn is_corrected(camera: &Camera, stream: &Stream) -> bool {
    camera.is_depth
        && (camera.floats || is_depth_video(stream) || !Orientation::of(stream).is_upright())
}

/// The feature's `info`. LeRobot knows two units; any other step is stated beside them, and an
/// unknown one is not guessed.
pub(crate) fn info(stream: &Stream, floats: bool) -> Map<String, Json> {
    let (conversion, offset) =
        if floats { (1.0, 0.0) } else { stream.fields[Stream::DATA].scale(0) };
    let step = unit_mm(stream).filter(|_| offset == 0.0).map(|factor| factor * conversion);
    let is = |millimetres: f64| step.is_some_and(|step| (step / millimetres - 1.0).abs() < 1e-6);
    let unit = match step {
        _ if (has_floats(stream) && !floats) || is(1.0) => Some(("depth_unit", "mm".into())),
        _ if is(1000.0) => Some(("depth_unit", "m".into())),
        step => step.map(|step| ("depth_step_mm", step.into())),
    };
    [("is_depth_map", true.into())]
        .into_iter()
        .chain(unit)
        .map(|(key, value)| (key.into(), value))
        .collect()
}

/// Reads the frames of one depth stream.
pub(crate) struct Depth<'a> {
    recording: &'a dyn Recording,
    stream: usize,
    index: FrameIndex,
    floats: bool,
    orientation: Orientation,
}

impl<'a> Depth<'a> {
    /// `is_corrected` tells whether [`EXACT_DEPTH`] holds.
    pub(crate) fn open(
        recording: &'a dyn Recording,
        stream: usize,
        floats: bool,
        is_corrected: bool,
    ) -> Result<Self> {
        let orientation = match is_corrected {
            true => Orientation::of(&recording.catalog().streams[stream]),
            false => Orientation::default(),
        };
        Ok(Self {
            recording,
            stream,
            index: FrameIndex::read(recording, stream)?,
            floats,
            orientation,
        })
    }

    /// An image file for each of a few frames.
    pub(crate) fn images(&self, frames: &[u64]) -> Result<Vec<Vec<u8>>> {
        self.convert(frames, |stream, packet| {
            let Some(picture) = stream.picture.as_ref().filter(|_| self.floats) else {
                return Ok(depth_png(stream, packet, self.orientation)?);
            };
            let (pixels, size) = self
                .orientation
                .apply(depth_floats(stream, packet)?, [picture.width, picture.height]);
            depth_tiff::write(&pixels, size).map_err(|error| {
                Error::Unfit(format!("a frame of {:?} fits no TIFF: {error}", stream.name))
            })
        })
    }

    /// The pixel values of evenly spread ones of these frames.
    pub(crate) fn histogram(&self, frames: &[u64]) -> Result<Histogram> {
        let count = frames.len().min(SAMPLED_FRAMES);
        let sampled: Vec<_> =
            (0..count).map(|step| frames[(2 * step + 1) * frames.len() / (2 * count)]).collect();
        if self.floats {
            let mut all = Histogram::default();
            self.convert(&sampled, |stream, packet| {
                all.add(&Histogram::of_float_frame(depth_floats(stream, packet)?));
                Ok(())
            })?;
            return Ok(all);
        }
        let mut counts = vec![0; 1 << 16];
        self.convert(&sampled, |stream, packet| {
            depth_pixels(stream, packet)?
                .into_iter()
                .for_each(|pixel| counts[usize::from(pixel)] += 1);
            Ok(())
        })?;
        Ok(Histogram::new(count as u64, [&counts[..]]))
    }

    fn convert<T>(
        &self,
        frames: &[u64],
        mut convert: impl FnMut(&Stream, &[u8]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let stream = &self.recording.catalog().streams[self.stream];
        let missing = || Error::Unfit(format!("a frame of {:?} cannot be read", stream.name));
        let samples = frames.iter().map(|&frame| self.index.samples().get(frame as usize).copied());
        let samples: Vec<_> = samples.collect::<Option<_>>().ok_or_else(missing)?;
        if is_depth_video(stream) {
            let packets = decode_depth(self.recording, self.stream, &samples)?;
            return packets.iter().map(|packet| convert(stream, packet)).collect();
        }
        let mut converted = Vec::with_capacity(frames.len());
        // Neighbours are read together, since they may share a chunk.
        for near in samples.chunk_by(|one, next| (*one..=one + 2).contains(next)) {
            let (mut first, mut wanted) = (near[0], near.iter().peekable());
            for batch in
                self.recording.read(self.stream, first..near[near.len() - 1] + 1, Select::All)?
            {
                let batch = batch?;
                let packets =
                    batch.values[Stream::DATA].as_binary_opt::<i32>().ok_or_else(missing)?;
                while let Some(sample) =
                    wanted.next_if(|&&sample| sample < first + batch.len() as u64)
                {
                    converted.push(convert(stream, packets.value((sample - first) as usize))?);
                }
                first += batch.len() as u64;
            }
        }
        if converted.len() == frames.len() { Ok(converted) } else { Err(missing()) }
    }
}

/// Whether two cells of an image column hold the same depth. Another build may compress it otherwise.
pub(crate) fn same_pixels(cells: [&ArrayRef; 2], row: usize) -> bool {
    let [one, other] = cells
        .map(|column| Some(column.as_struct_opt()?.column(0).as_binary_opt::<i32>()?.value(row)));
    let Some((one, other)) = one.zip(other) else { return false };
    let png = |image: &[u8]| {
        let stream = ca3_media::image_stream("depth", "", Ratio::ONE, image).ok()?;
        Some((depth_pixels(&stream, image).ok()?, stream.picture))
    };
    match depth_tiff::read(one) {
        Some(pixels) => Some(pixels) == depth_tiff::read(other),
        None => png(one).is_some_and(|pixels| Some(pixels) == png(other)),
    }
}
