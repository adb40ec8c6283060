//! A topic's still images of one size and encoding, and how they are to be seen.

use ca3_core::{Role, Stream};
use ca3_format::Notes;
use ca3_ingest::pixels::{Look, Pixels};
use ca3_media::Orientation;

use super::pictures::Picture;
use super::timing::{Moment, Timing};

/// In a topic's name, these tell of values that have the encodings of depth and are no distances.
const NOT_DISTANCES: [&str; 10] = [
    "amplitude",
    "conf",
    "confidence",
    "disparity",
    "intensity",
    "label",
    "labels",
    "mask",
    "seg",
    "segmentation",
];

pub(super) struct Stills {
    /// What each picture says of itself.
    pub kind: Stream,
    pub timing: Timing,
    /// The same, with what the topic's name adds.
    stream: Stream,
    /// The `format` or `encoding` of the first message.
    format: String,
    look: Look,
    orientation_varies: bool,
}

impl Stills {
    pub fn new(kind: Stream, topic: &str, format: &str, first: &Picture<'_>) -> Self {
        let (mut stream, format) = (kind.clone(), format.to_ascii_lowercase());
        settle_depth(topic, &mut stream);
        let file = if let Picture::Still { image, .. } = first { *image } else { &[] };
        let look = Look::new(&stream, file, format.split(';').next().unwrap_or_default().trim());
        Self { kind, timing: Timing::default(), stream, format, look, orientation_varies: false }
    }

    pub fn observe(&mut self, moment: Moment, picture: &Picture<'_>) {
        self.timing.observe(moment);
        match picture {
            Picture::Still { image, .. } => {
                self.orientation_varies |= Orientation::of_image(image) != self.look.orientation;
                self.look.observe(&self.kind, image);
            }
            Picture::Raw(image) if self.look.wants_images() => {
                let mut pixels = Vec::new();
                image.write(&mut pixels);
                self.look.observe(&self.kind, &pixels);
            }
            _ => {}
        }
    }

    /// The stream, with all that is known of how to see it.
    pub fn stream(&self, topic: &str, pixels: &Pixels, notes: &mut Notes) -> Stream {
        let mut stream = self.stream.clone();
        if pixels.revision().is_first() {
            return stream;
        }
        pixels.state(topic, &self.look, &mut stream, notes);
        stream.fields[Stream::DATA].unit.take_if(|_| !may_be_distance(topic));
        if self.orientation_varies && pixels.turns(topic) {
            notes.doubt(format!(
                "{topic}: its images differ in their Exif orientation, and all are turned as the first is; \
                 --pixels {topic}=as-is turns none"
            ));
        }
        if pixels.leaves_open(topic)
            && self.format.contains("compressed rgb")
            && !self.look.is_grey()
        {
            notes.doubt(format!(
                "{topic}: its format is {:?}, which most publishers mean as an ordinary image and ROS reads with \
                 red and blue swapped. It is taken as ordinary; --pixels {topic}=swap-red-blue or {topic}=as-is \
                 settles it",
                self.format
            ));
        }
        stream
    }
}

fn is_light(word: &str) -> bool {
    word == "ir" || word.starts_with("infra") || word.starts_with("thermal")
}

/// Infrared cameras use the encodings of depth, and some depth cameras that of grey pictures.
fn settle_depth(topic: &str, stream: &mut Stream) {
    let topic = topic.to_lowercase();
    let format = stream.picture.as_ref().and_then(|picture| picture.pixel_format.as_deref());
    let data = &mut stream.fields[Stream::DATA];
    match topic.rsplit(['/', '_']).find(|word| is_light(word) || word.contains("depth")) {
        Some(word) if is_light(word) => (data.role, data.unit) = (None, None),
        Some(_) if format == Some("gray16le") => data.role = Some(Role::Depth),
        _ => {}
    }
}

/// ROS gives `16UC1` and `32FC1` their units only where they are depth.
fn may_be_distance(topic: &str) -> bool {
    let topic = topic.trim_end_matches("compressedDepth").to_lowercase();
    let is_other = |word: &str| is_light(word) || NOT_DISTANCES.contains(&word);
    !topic
        .rsplit(['/', '_'])
        .find(|word| is_other(word) || word.contains("depth"))
        .is_some_and(is_other)
}
