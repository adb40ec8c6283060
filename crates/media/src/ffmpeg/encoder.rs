//! The options of each encoder.

use super::Abilities;
use crate::{Error, Result, VideoCodec, VideoPreset};

/// An encoder's bytes depend on its threads, so their number follows neither the machine nor `--jobs`.
const THREADS: u32 = 4;

/// What an encoder without a scale of quality gets at the rate factor of `--preset balanced`.
const BITS_PER_PIXEL: f64 = 0.4;

/// What an encoder is asked for.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub codec: VideoCodec,
    /// The encoder that the user chose, as ffmpeg names it.
    pub name: Option<String>,
    pub preset: VideoPreset,
    /// `None` to change no sample.
    pub crf: Option<u32>,
    pub gop: u32,
    pub size: (u32, u32),
    /// Frames a second.
    pub rate: f64,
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
        let name = match &settings.name {
            Some(name) => name,
            None => usual_name(settings, purpose)?,
        };
        let (filters, last_options) = match name {
            "libx265" => x265_border(settings.size.0, settings.size.1),
            _ if name.ends_with("_qsv") => (",format=nv12".into(), String::new()),
            _ if name.ends_with("_vaapi") => (
                ",format=nv12,hwupload".into(),
                "-init_hw_device vaapi=ca3 -filter_hw_device ca3".into(),
            ),
            _ => Default::default(),
        };
        let (gop, own) = (settings.gop, own_options(name, settings));
        Ok(Self {
            options: format!("-c:v {name} -threads {THREADS} -g {gop} {own} {last_options}"),
            filters,
            obeys_forced_keyframes: name != "libsvtav1",
        })
    }
}

/// The encoder of a codec, where the user names none.
fn usual_name(settings: &Settings, purpose: &str) -> Result<&'static str> {
    let (abilities, (width, height)) = (Abilities::get(purpose)?, settings.size);
    let svt_can = settings.is_420
        && settings.crf.is_some()
        && width % 2 == 0
        && height % 2 == 0
        && width.min(height) >= 64
        && !abilities.before_5_1;
    let names: &[&str] = match settings.codec {
        VideoCodec::H264 => &["libx264"],
        VideoCodec::Hevc => &["libx265"],
        VideoCodec::Av1 if !svt_can => &["libaom-av1"],
        VideoCodec::Av1 if settings.forces_keyframes => &["libaom-av1", "libsvtav1"],
        VideoCodec::Av1 => &["libsvtav1", "libaom-av1"],
    };
    names.iter().copied().find(|name| abilities.codec_of(name).is_some()).ok_or_else(|| {
        let problem = format!(
            "this build has no {} encoder. Install a full build, or choose another codec with --video encode --codec",
            names.join(" or ")
        );
        Error::Ffmpeg { purpose: purpose.into(), problem }
    })
}

/// The quality and the effort, in an encoder's own words.
fn own_options(name: &str, settings: &Settings) -> String {
    let Settings { codec, preset, crf, gop, h264_id, .. } = *settings;
    let x26x_effort = preset.pick(["ultrafast", "veryfast", "medium"]);
    // To ffmpeg, 0 mostly means that none is given.
    let level = crf.unwrap_or_default().max(1);
    let quantiser = if codec == VideoCodec::Av1 { 4 * level } else { level };
    let quality = |lossless: &str| crf.map_or(lossless.to_owned(), |crf| format!("-crf {crf}"));
    match name {
        "libx264" => {
            let profile = match settings.h264_profile {
                Some(66) => "-profile:v baseline",
                Some(77) => "-profile:v main",
                _ => "",
            };
            format!(
                "{} -preset {x26x_effort} -bf 0 -forced-idr 1 {profile} -x264-params stitchable=1:sps-id={h264_id}",
                quality("-qp 0")
            )
        }
        "libx265" => format!(
            "{} -preset {x26x_effort} -forced-idr 1 -x265-params keyint={gop}:pools={THREADS}:bframes=0:open-gop=0:info=0:log-level=error{}",
            quality(""),
            if crf.is_none() { ":lossless=1" } else { "" }
        ),
        "libsvtav1" => format!(
            "-crf {level} -preset {} -flags +cgop -svtav1-params lp={THREADS}",
            preset.pick([12, 10, 8])
        ),
        // Its real-time mode is faster, but passes over small changes and so shows the frame before.
        "libaom-av1" => format!(
            "{} -b:v 0 -cpu-used {} -lag-in-frames 0 -row-mt 1",
            quality("-crf 0 -aom-params lossless=1"),
            preset.pick([8, 6, 4])
        ),
        "librav1e" => format!(
            "-qp {quantiser} -speed {} -rav1e-params low_latency=true",
            preset.pick([10, 9, 6])
        ),
        _ if name.ends_with("_nvenc") => {
            format!("-rc vbr -cq {level} -b:v 0 -preset {} -bf 0", preset.pick(["p1", "p4", "p7"]))
        }
        _ if name.ends_with("_qsv") => format!(
            "-global_quality {level} -preset {} -bf 0",
            preset.pick(["veryfast", "medium", "veryslow"])
        ),
        _ if name.ends_with("_vaapi") => format!("-rc_mode CQP -global_quality {quantiser} -bf 0"),
        _ => format!("-b:v {:.0} -bf 0", bit_rate(settings, level)),
    }
}

/// Every encoder takes a bit rate. As in x264, six steps of the rate factor halve it.
fn bit_rate(settings: &Settings, crf: u32) -> f64 {
    let pixels = f64::from(settings.size.0) * f64::from(settings.size.1) * settings.rate;
    let steps = f64::from(VideoPreset::Balanced.crf(settings.codec)) - f64::from(crf);
    (pixels * BITS_PER_PIXEL * (steps / 6.0).exp2()).clamp(1e5, 5e8)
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
