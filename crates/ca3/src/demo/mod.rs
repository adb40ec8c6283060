//! A made-up recording of a robot arm, with the flaws that real ones have.

mod cameras;
mod picture;
mod signals;

use std::path::Path;

use ca3_core::{Clock, Direction, Frame, Handedness, Sink, Transform};
use ca3_format::Notes;

use crate::new_file::{NewFile, folder_of, scratch_in};
use crate::{ImportReport, Options, Result};

const HOST: &str = "host";
const SECONDS: f64 = 12.0;
/// 2026-01-15T09:30:00Z.
const START_UTC_NS: i64 = 1_768_469_400_000_000_000;

/// Writes a twelve-second recording that shows off the format: two cameras with jitter and dropped frames,
/// gaze with blinks, a 1 kHz IMU on a drifting clock, joints, actions, events and episodes.
///
/// Each video frame shows its own number, in digits and as the 16 bits of the strip along its top. The
/// video is encoded by ffmpeg.
pub fn demo(out: &Path, options: &Options) -> Result<ImportReport> {
    let (file, ()) = NewFile::write(out, options, |sink| {
        declare(sink)?;
        cameras::write(sink, scratch_in(folder_of(out))?.path())?;
        Ok(signals::write(sink)?)
    })?;
    ImportReport::of_file(file, Notes::default())
}

fn declare(sink: &mut dyn Sink) -> ca3_core::Result<()> {
    use Direction::{Down, Forward, Left, Right, Up};
    let mut host = Clock::reference(HOST);
    host.utc_epoch_ns = Some(START_UTC_NS);
    sink.add_clock(host)?;
    sink.add_metadata("task", "move the cube")?;
    sink.add_metadata("description", "A simulated robot arm and its operator's gaze")?;
    for (name, axes, origin, translation) in [
        ("base", [Forward, Left, Up], "the centre of the arm's mounting plate", None),
        ("imu", [Forward, Left, Up], "the centre of the IMU chip", Some([0.0, 0.0, 0.12])),
        (
            "front_image",
            [Right, Down, Forward],
            "the top left corner of the front camera's picture",
            None,
        ),
    ] {
        let mut frame = Frame::new(name, Handedness::Right);
        (frame.axes, frame.origin) = (Some(axes), origin.to_owned());
        frame.transform = translation
            .map(|translation| Transform { translation, rotation: [0.0, 0.0, 0.0, 1.0] });
        frame.parent = translation.map(|_| "base".to_owned());
        sink.add_frame(frame)?;
    }
    Ok(())
}

/// The angle of each of the arm's six joints, in radians.
fn joint_angle(joint: usize, seconds: f64) -> f64 {
    let joint = joint as f64;
    0.7 * (seconds * (1.1 + 0.17 * joint) + 1.3 * joint).sin()
}

/// Noise from -1 to 1 that depends only on its arguments.
fn noise(channel: u64, index: usize) -> f64 {
    let bits: [u8; 32] =
        ca3_core::Hash::of(&[channel.to_le_bytes(), (index as u64).to_le_bytes()].concat()).into();
    f64::from(i16::from_le_bytes([bits[0], bits[1]])) / 32_768.0
}

/// Sample times in seconds at `rate`, from `start` to the end, each off by up to `jitter`.
fn times(channel: u64, start: f64, rate: f64, jitter: f64) -> Vec<f64> {
    (0..((SECONDS - start) * rate) as usize)
        .map(|index| start + index as f64 / rate + jitter * noise(channel, index))
        .collect()
}

fn nanoseconds(seconds: &[f64]) -> Vec<i64> {
    seconds.iter().map(|seconds| (seconds * 1e9).round() as i64).collect()
}
