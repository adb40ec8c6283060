//! The demo's two cameras, with their jitter and their dropped frames.

use std::path::Path;

use ca3_core::{Calibration, Ratio, Sink};
use ca3_format::{Error, Result};
use ca3_media::{VideoFile, encode_rgb};

use super::picture::{HEIGHT, Picture, WIDTH};
use super::{HOST, nanoseconds, times};

struct Camera {
    name: &'static str,
    start: f64,
    rate: f64,
    jitter: f64,
    /// Exposures that never reached the recorder.
    dropped: &'static [usize],
    b_frames: u32,
    zoom: f64,
}

const CAMERAS: [Camera; 2] = [
    Camera {
        name: "front",
        start: 0.01,
        rate: 30.0,
        jitter: 0.001,
        dropped: &[70, 161, 162, 290],
        b_frames: 0,
        zoom: 1.0,
    },
    Camera {
        name: "wrist",
        start: 0.12,
        rate: 30.02,
        jitter: 0.002,
        dropped: &[48, 205],
        b_frames: 2,
        zoom: 1.7,
    },
];

pub(super) fn write(sink: &mut dyn Sink, scratch: &Path) -> Result<()> {
    let nominal: Ratio = "30".parse().map_err(ca3_core::Error::from)?;
    for (channel, camera) in (100..).zip(&CAMERAS) {
        let exposures =
            times(channel, camera.start, camera.rate, camera.jitter).into_iter().enumerate();
        let seconds: Vec<_> = exposures
            .filter(|(index, _)| !camera.dropped.contains(index))
            .map(|(_, time)| time)
            .collect();
        let pictures = seconds
            .iter()
            .enumerate()
            .map(|(number, &time)| Picture::of_scene(number, time, camera.zoom).0);
        let path = scratch.join(format!("{}.mp4", camera.name));
        encode_rgb(WIDTH as u32, HEIGHT as u32, nominal, pictures, 30, camera.b_frames, &path)?;

        let file = VideoFile::open(&path)?;
        let track = file.video().ok_or_else(|| Error::file(&path, "ffmpeg wrote no video"))?;
        let mut stream = track.stream(camera.name, HOST);
        stream.tick = Ratio::NANOSECOND;
        stream.calibration = Some(pinhole(280.0 * camera.zoom));
        let stream = sink.add_stream(stream)?;
        for batch in track.batches(Some(&nanoseconds(&seconds)))? {
            sink.append(stream, &batch?)?;
        }
    }
    Ok(())
}

fn pinhole(focal_length: f64) -> Calibration {
    let mut calibration = Calibration::default();
    (calibration.width, calibration.height) = (WIDTH as u32, HEIGHT as u32);
    calibration.intrinsics = [
        focal_length,
        0.0,
        WIDTH as f64 / 2.0,
        0.0,
        focal_length,
        HEIGHT as f64 / 2.0,
        0.0,
        0.0,
        1.0,
    ];
    calibration
}
