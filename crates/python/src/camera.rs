//! A camera that is being recorded. Its stream can be declared only once a picture has shown its size.

use ca3_core::{Ca3Writer, Calibration, Ratio, Sink, Stream, json};
use ca3_media::{FrameBatch, Orientation, VideoMessages, image_stream, raw_image_stream};
use serde::Deserialize;

use crate::error::{Result, usage};

/// What the user says of a camera.
#[derive(Deserialize)]
pub(crate) struct Declared {
    pub name: String,
    clock: String,
    codec: String,
    #[serde(with = "json")]
    tick: Ratio,
    rate: Option<(u64, u64)>,
    nominal_times: bool,
    /// Width, height and pixel format.
    raw: Option<(u32, u32, String)>,
    rotation: u32,
    frame: Option<String>,
    calibration: Option<serde_json::Value>,
    metadata: Vec<(String, String)>,
}

pub(crate) struct Camera {
    pub declared: Declared,
    /// `None` for still images.
    video: Option<VideoMessages>,
    /// Its position in the file, once it is declared there.
    pub stream: Option<usize>,
    /// Video from before the first keyframe.
    waiting: FrameBatch,
}

impl Camera {
    pub fn new(declared: Declared, writer: &Ca3Writer) -> Result<Self> {
        let video = match declared.codec.as_str() {
            "jpeg" | "png" | "raw" => None,
            codec => Some(
                VideoMessages::new(codec)
                    .map_err(|error| usage(format!("{error}, nor jpeg, png or raw")))?,
            ),
        };
        // A mistake should show now, and not when the first picture comes.
        let stand_in =
            raw_image_stream(&declared.name, &declared.clock, declared.tick, 2, 2, "gray");
        writer.declared().clone().add_stream(declared.complete(stand_in)?)?;
        Ok(Self { declared, video, stream: None, waiting: FrameBatch::default() })
    }

    /// Whether it has been given packets that are not in the file.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn append(&mut self, writer: &mut Ca3Writer, tick: i64, data: &[u8]) -> Result<()> {
        let Declared { name, clock, tick: seconds, codec, raw, .. } = &self.declared;
        let described = match (&mut self.video, raw) {
            (Some(video), _) => {
                let Some(packet) = video.push(data)? else { return Ok(()) };
                self.waiting.push_packet(tick, &packet);
                self.stream.is_none().then(|| video.stream(name, clock, *seconds)).flatten()
            }
            (None, Some((width, height, format))) => {
                self.waiting.push_image(tick, data);
                Some(raw_image_stream(name, clock, *seconds, *width, *height, format))
            }
            (None, None) => {
                let image = image_stream(name, clock, *seconds, data).ok();
                let first = self.stream.map(|stream| &writer.declared().streams[stream]);
                let size =
                    |stream: &Stream| stream.picture.as_ref().map(|it| (it.width, it.height));
                let fits = |image: &Stream| {
                    image.encoding().is_some_and(|encoding| encoding.name == *codec)
                        && first.is_none_or(|first| size(first) == size(image))
                };
                let unfit = || usage(format!("camera {name:?} takes {codec} images of one size"));
                let mut image = image.filter(fits).ok_or_else(unfit)?;
                Orientation::of_image(data).state(&mut image);
                self.waiting.push_image(tick, data);
                Some(image)
            }
        };
        if let (None, Some(described)) = (self.stream, described) {
            self.stream = Some(writer.add_stream(self.declared.complete(described)?)?);
        }
        if let Some(stream) = self.stream {
            writer.append(stream, &self.waiting.take()?)?;
        }
        Ok(())
    }
}

impl Declared {
    fn complete(&self, mut stream: Stream) -> Result<Stream> {
        stream.rate =
            self.rate.and_then(|(numerator, denominator)| Ratio::new(numerator, denominator));
        stream.calibration =
            self.calibration.clone().map(json::from_json::<Calibration>).transpose()?;
        stream.nominal_times = self.nominal_times;
        stream.metadata.clone_from(&self.metadata);
        stream.fields[Stream::DATA].frame.clone_from(&self.frame);
        // A rotation that is given goes before what an image says of itself.
        if let Some(picture) = stream.picture.as_mut().filter(|_| self.rotation != 0) {
            (picture.rotation, picture.mirrored) = (self.rotation, false);
        }
        Ok(stream)
    }
}
