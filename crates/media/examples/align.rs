//! Writes a 30 fps clip that shows the given frames of a video, and prints what it is made of.
//!
//! `cargo run -p ca3-media --example align -- camera.mp4 clip.mp4 10 11 11 12 14`

use std::error::Error;
use std::path::Path;

use ca3_core::{Clock, MemoryRecording, Sink};
use ca3_media::{Clip, Demands, VideoCodec, VideoFile, VideoOptions, write_aligned};

/// A loader of single frames, which is told where row 0 is.
const LOADER: Demands = Demands {
    shows_lead_in: true,
    lead_in_horizon: 1024.0,
    seeks: true,
    joins: true,
    upright: true,
    codecs: Some(&[VideoCodec::H264, VideoCodec::Hevc, VideoCodec::Av1]),
    gop: 2,
    ..Demands::PLAYER
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [source, clip, frames @ ..] = &arguments[..] else {
        return Err("usage: align SOURCE CLIP FRAME...".into());
    };
    let frames: Vec<u64> = frames.iter().map(|frame| frame.parse()).collect::<Result<_, _>>()?;

    let file = VideoFile::open(source)?;
    let track = file.video().ok_or("the file has no video")?;
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("camera"))?;
    let stream = recording.add_stream(track.stream("camera", "camera"))?;
    for batch in track.batches(None)? {
        recording.append(stream, &batch?)?;
    }

    let clips = [Clip { path: Path::new(clip), frames: &frames }];
    let options = VideoOptions::default();
    let aligned = write_aligned(&recording, stream, &clips, "30".parse()?, LOADER, &options, None)?;
    println!("{}", serde_json::to_string_pretty(&aligned.record)?);
    Ok(())
}
