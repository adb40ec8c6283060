//! The options of each encoder.

use super::Abilities;
use crate::{Error, Result, VideoCodec};

/// An encoder's bytes depend on its threads, so their number follows neither the machine nor `--jobs`.
const THREADS: u32 = 4;

/// What an encoder is asked for.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub codec: VideoCodec,
    /// `None` to change no sample.
    pub crf: Option<u32>,
    pub gop: u32,
    pub size: (u32, u32),
    /// Whether the pictures are 4:2:0, the only kind that SVT-AV1 takes.
    pub is_420: bool,
    /// Whether keyframes will be demanded at given frames.
    pub forces_keyframes: bool,
    /// For H.264, the id of the parameter sets, and a `profile_idc` to stay within.
    pub h264_id: u32,
    pub h264_profile: Option<u8>,
}

pub(crate) struct Encoder {
    /// ffmpeg's output options. No picture is reordered, and every keyframe resets the decoder.
    pub options: String,
    /// What is done to the frames last, each filter behind a comma.
    pub filters: String,
    pub obeys_forced_keyframes: bool,
}

impl Encoder {
    pub fn choose(settings: &Settings, purpose: &str) -> Result<Self> {
        let Settings { codec, crf, gop, size: (width, height), h264_id, .. } = *settings;
        let abilities = Abilities::get(purpose)?;
        let svt_can = settings.is_420
            && crf.is_some()
            && width % 2 == 0
            && height % 2 == 0
            && width.min(height) >= 64
            && !abilities.before_5_1;
        let names: &[&str] = match codec {
            VideoCodec::H264 => &["libx264"],
            VideoCodec::Hevc => &["libx265"],
            VideoCodec::Av1 if !svt_can => &["libaom-av1"],
            VideoCodec::Av1 if settings.forces_keyframes => &["libaom-av1", "libsvtav1"],
            VideoCodec::Av1 => &["libsvtav1", "libaom-av1"],
        };
        let Some(&name) = names.iter().find(|name| abilities.has_encoder(name)) else {
            let problem = format!(
                "this build has no {} encoder. Install a full build, or choose another codec with --video encode --codec",
                names.join(" or ")
            );
            return Err(Error::Ffmpeg { purpose: purpose.into(), problem });
        };
        let profile = match settings.h264_profile {
            Some(66) => "-profile:v baseline",
            Some(77) => "-profile:v main",
            _ => "",
        };
        let quality = match (crf, name) {
            // To ffmpeg, a rate factor of 0 means none at all.
            (Some(crf), "libsvtav1") => format!("-crf {}", crf.max(1)),
            (Some(crf), _) => format!("-crf {crf}"),
            (None, "libx264") => "-qp 0".into(),
            (None, "libx265") => String::new(),
            (None, _) => "-crf 0 -aom-params lossless=1".into(),
        };
        let lossless = if crf.is_none() { ":lossless=1" } else { "" };
        let particular = match name {
            "libx264" => format!(
                "-preset veryfast -bf 0 -forced-idr 1 {profile} -x264-params stitchable=1:sps-id={h264_id}"
            ),
            "libx265" => format!(
                "-preset veryfast -forced-idr 1 -x265-params keyint={gop}:pools={THREADS}:bframes=0:open-gop=0:info=0:log-level=error{lossless}"
            ),
            "libsvtav1" => format!("-preset 10 -flags +cgop -svtav1-params lp={THREADS}"),
            // Its real-time mode is faster, but passes over small changes and so shows the frame before.
            _ => "-b:v 0 -cpu-used 6 -lag-in-frames 0 -row-mt 1".into(),
        };
        let (filters, crop) =
            if name == "libx265" { x265_border(width, height) } else { Default::default() };
        Ok(Self {
            options: format!(
                "-c:v {name} -threads {THREADS} -g {gop} {quality} {particular} {crop}"
            ),
            filters,
            obeys_forced_keyframes: name != "libsvtav1",
        })
    }
}

/// x265 takes no side under 16 pixels. This gives the filter that adds a border, and the option that
/// tells decoders to cut it off again.
fn x265_border(width: u32, height: u32) -> (String, String) {
    const LEAST: u32 = 16;
    let sides = [("right", width), ("bottom", height)].into_iter().filter(|side| side.1 < LEAST);
    let crops: Vec<_> = sides.map(|(side, size)| format!("crop_{side}={}", LEAST - size)).collect();
    if crops.is_empty() {
        return Default::default();
    }
    let pad = format!(",pad={}:{}", width.max(LEAST), height.max(LEAST));
    (pad, format!("-bsf:v hevc_metadata={}", crops.join(":")))
}
