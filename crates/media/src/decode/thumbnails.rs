//! Small pictures of chosen frames.

use ca3_core::Recording;

use super::{ANY_RATE, Job};
use crate::source::Source;
use crate::{Error, Orientation, Result, ffmpeg};

/// Frames of a stream as upright JPEGs whose longer side is at most `side` pixels. One build of
/// ffmpeg gives the same bytes each time.
pub fn thumbnails(
    recording: &dyn Recording,
    stream: usize,
    frames: &[u64],
    side: u32,
) -> Result<Vec<Vec<u8>>> {
    let source = Source::open(recording, stream)?;
    let purpose = format!("show stream {}", source.stream.name);
    let (picture, steps) = match &source.shaped {
        Some(shaped) => (shaped.picture(), source.shown_filters("")),
        None => (source.picture.clone(), String::new()),
    };
    let longer = picture.width.max(picture.height).max(1);
    let [width, height] = [picture.width, picture.height]
        .map(|length| (u64::from(length) * u64::from(side.min(longer)) / u64::from(longer)).max(2));
    let upright = Orientation::of_picture(&picture).filters();

    let mut images = Vec::new();
    for job in Job::split(&source, None, &source.samples_of(frames)?)? {
        let folder = ffmpeg::scratch(None)?;
        job.run(ANY_RATE, folder.path(), &purpose, |ffmpeg, filters| {
            let scale = format!("scale={width}:{height}:flags=area+accurate_rnd+bitexact");
            // JPEG has one colour matrix, and the way through RGB converts to it.
            let filters = format!("{filters}{steps},{scale},format=rgb24{upright},setsar=1");
            ffmpeg.arg("-vf").arg(filters).words(
                "-c:v mjpeg -pix_fmt yuvj420p -q:v 6 -threads 1 -flags +bitexact -f image2 %d.jpg",
            )
        })?;
        for number in 1..=job.rows.len() {
            let path = folder.path().join(format!("{number}.jpg"));
            images.push(std::fs::read(&path).map_err(Error::io(&path))?);
        }
    }
    Ok(images)
}
