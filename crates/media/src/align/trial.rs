//! Trying the encoder that the user names, before any work depends on it.

use std::path::Path;

use super::encode::Encoded;
use super::policy::{BT601_TAGS, bt601_conversion};
use crate::ffmpeg::encoder::{Encoder, Settings};
use crate::ffmpeg::{self, Abilities, Ffmpeg};
use crate::{Error, Result, VideoOptions};

/// Hardware takes no tiny pictures.
const SIDE: u32 = 256;
const RATE: u32 = 30;

/// One frame of each. A wrong order, range or matrix moves them by more than [`TOLERANCE`].
const COLOURS: [[u8; 3]; 6] =
    [[230, 30, 30], [30, 200, 30], [30, 30, 230], [10, 10, 10], [245, 245, 245], [200, 200, 30]];
const TOLERANCE: u8 = 8;

/// Asks ffmpeg what it can do, so that the first video need not wait for that. A failure is told when one is encoded.
pub fn prepare_to_encode() {
    let _ = Abilities::get("encode");
}

/// Encodes and decodes a few frames with the encoder that `options` name, if they name one.
///
/// One that this ffmpeg lacks, that does not run here, or whose frames come back wrong is an [`Error::Encoder`].
pub fn try_encoder(options: &VideoOptions) -> Result<()> {
    let Some(name) = &options.encoder else { return Ok(()) };
    let purpose = "try the encoder";
    let abilities = Abilities::get(purpose)?;
    let refusal = |problem: String| Error::Encoder {
        name: name.clone(),
        problem,
        known: abilities.encoders_in_words(),
    };
    match abilities.codec_of(name) {
        None => Err(refusal("this ffmpeg has no H.264, HEVC or AV1 encoder of that name".into())),
        Some(codec) if codec != options.whole_codec() => Err(refusal(format!(
            "it writes {codec}, not {}; give --codec {codec}",
            options.whole_codec()
        ))),
        Some(_) => round_trip(options, purpose).map_err(|error| match error {
            Error::Ffmpeg { problem, .. } => refusal(format!("it failed a trial ({problem})")),
            // Such as a device that may not be opened.
            Error::FfmpegIo { error, .. } => refusal(format!("it failed a trial ({error})")),
            other => other,
        }),
    }
}

fn round_trip(options: &VideoOptions, purpose: &str) -> Result<()> {
    let codec = options.whole_codec();
    let settings = Settings {
        codec,
        name: options.encoder.clone(),
        preset: options.preset,
        // The user's may be too coarse to keep a colour.
        crf: Some(crate::VideoPreset::Balanced.crf(codec)),
        gop: options.gop.unwrap_or(3),
        size: (SIDE, SIDE),
        rate: RATE.into(),
        is_420: true,
        forces_keyframes: false,
        h264_id: 0,
        h264_profile: None,
    };
    let (encoder, folder) = (Encoder::choose(&settings, purpose)?, ffmpeg::scratch(None)?);
    let arguments = format!(
        "-f rawvideo -pixel_format rgb24 -video_size {SIDE}x{SIDE} -framerate {RATE} -i pipe:0 \
         -vf scale={SIDE}:{SIDE}{}{} {} {BT601_TAGS} -strict -2 -f mp4 trial.mp4",
        bt601_conversion("yuv420p"),
        encoder.filters,
        encoder.options
    );
    Ffmpeg::new(purpose, folder.path()).words(&arguments).run(Some(&mut |write| {
        COLOURS.iter().try_for_each(|colour| write(&colour.repeat((SIDE * SIDE) as usize)))
    }))?;
    Encoded::open(folder.path().join("trial.mp4"), &settings, COLOURS.len(), &[0], purpose)?;
    check_colours(folder.path(), purpose)
}

fn check_colours(folder: &Path, purpose: &str) -> Result<()> {
    let arguments = "-f mp4 -i trial.mp4 -vf scale=flags=accurate_rnd+full_chroma_int,format=rgb24,crop=1:1 \
                     -f rawvideo trial.rgb";
    Ffmpeg::new(purpose, folder).words(arguments).run(None)?;
    let path = folder.join("trial.rgb");
    let (found, wanted) = (std::fs::read(&path).map_err(Error::io(&path))?, COLOURS.as_flattened());
    if found.len() == wanted.len()
        && found.iter().zip(wanted).all(|(found, &wanted)| found.abs_diff(wanted) <= TOLERANCE)
    {
        return Ok(());
    }
    let problem = "its frames came back in other colours, or in another order".into();
    Err(Error::Ffmpeg { purpose: purpose.into(), problem })
}
