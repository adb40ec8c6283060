//! Depth frames, which stand in the rows as 16-bit PNG.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use ca3_core::{FrameIndex, Ratio, Recording, Role, Select, Stream, units};
use ca3_format::{Error, Result};
use serde_json::{Map, Value as Json};

use crate::layout::stats::Histogram;

/// The frames of an episode that the statistics look at.
const SAMPLED_FRAMES: usize = 32;

fn pixel_format(stream: &Stream) -> &str {
    stream.picture.as_ref().and_then(|picture| picture.pixel_format.as_deref()).unwrap_or_default()
}

/// Whether a frames stream is depth that has a PNG form.
pub(crate) fn is_depth(stream: &Stream) -> bool {
    let has_form = match stream.encoding().map(|encoding| encoding.name.as_str()) {
        Some("png") => true,
        Some("raw") => pixel_format(stream).starts_with("gray16") || is_rounded(stream),
        _ => false,
    };
    has_form && stream.fields[Stream::DATA].role == Some(Role::Depth)
}

/// Whether its floats become whole millimetres in the rows.
pub(crate) fn is_rounded(stream: &Stream) -> bool {
    pixel_format(stream).starts_with("grayf32")
}

/// The feature's `info`. LeRobot knows two units; any other step is stated beside them, and an
/// unknown one is not guessed.
pub(crate) fn info(stream: &Stream) -> Map<String, Json> {
    let field = &stream.fields[Stream::DATA];
    let (conversion, offset) = field.scale(0);
    let factor = field.unit.as_ref().and_then(|unit| units::factor(unit.text(), "mm"));
    let step = factor.filter(|_| offset == 0.0).map(|factor| factor * conversion);
    let is = |millimetres: f64| step.is_some_and(|step| (step / millimetres - 1.0).abs() < 1e-6);
    let unit = match step {
        _ if is_rounded(stream) || is(1.0) => Some(("depth_unit", "mm".into())),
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
}

impl<'a> Depth<'a> {
    pub(crate) fn open(recording: &'a dyn Recording, stream: usize) -> Result<Self> {
        Ok(Self { recording, stream, index: FrameIndex::read(recording, stream)? })
    }

    /// A PNG for each of a few frames.
    pub(crate) fn pngs(&self, frames: &[u64]) -> Result<Vec<Vec<u8>>> {
        self.convert(frames, ca3_media::depth_png)
    }

    /// The pixel values of evenly spread ones of these frames.
    pub(crate) fn histogram(&self, frames: &[u64]) -> Result<Histogram> {
        let (sampled, mut counts) = (frames.len().min(SAMPLED_FRAMES), vec![0; 1 << 16]);
        for step in 0..sampled {
            let frame = frames[(2 * step + 1) * frames.len() / (2 * sampled)];
            for pixel in self.convert(&[frame], ca3_media::depth_pixels)?.into_iter().flatten() {
                counts[usize::from(pixel)] += 1;
            }
        }
        Ok(Histogram::new(sampled as u64, [&counts[..]]))
    }

    fn convert<T>(
        &self,
        frames: &[u64],
        convert: fn(&Stream, &[u8]) -> ca3_media::Result<T>,
    ) -> Result<Vec<T>> {
        let stream = &self.recording.catalog().streams[self.stream];
        let missing = || Error::Unfit(format!("a frame of {:?} cannot be read", stream.name));
        let samples = frames.iter().map(|&frame| self.index.samples().get(frame as usize).copied());
        let samples: Vec<_> = samples.collect::<Option<_>>().ok_or_else(missing)?;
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
    let pixels = |column: &ArrayRef| {
        let png = column.as_struct_opt()?.column(0).as_binary_opt::<i32>()?.value(row);
        let stream = ca3_media::image_stream("depth", "", Ratio::ONE, png).ok()?;
        Some((ca3_media::depth_pixels(&stream, png).ok()?, stream.picture))
    };
    pixels(cells[0]).is_some_and(|first| Some(first) == pixels(cells[1]))
}
