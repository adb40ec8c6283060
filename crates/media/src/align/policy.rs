//! Deciding between copying, patching and encoding a whole clip, and with which settings.

use ca3_core::{Picture, Ratio, Stream};

use super::EncodingReason::{self, JpegImages, Other};
use super::encode::{Encoded, Request};
use super::mux::Muxer;
use super::plan::{Content, Margins, Plan, Planner};
use super::{Clip, Demands, Scan, jpegs};
use crate::codec::{Coding, Shape};
use crate::ffmpeg::Abilities;
use crate::ffmpeg::encoder::Settings;
use crate::source::Source;
use crate::{ClipRecord, Error, Result, VideoCodec, VideoMode, VideoOptions, VideoPreset};

/// A lead-in up to this many frames is always worth its bytes.
const SHORT_LEAD_IN: usize = 300;

/// Patches should not be told from the frames around them. Lossless ones break decoders.
const PATCH_CRF: u32 = 16;
const PATCH_GOP: u32 = 60;

pub(super) const BT601_TAGS: &str = "-color_range tv -colorspace smpte170m";

/// Whether the stream as a whole may be copied, or why not.
pub(super) fn may_copy(
    source: &Source,
    demands: Demands,
    options: &VideoOptions,
) -> Result<(), EncodingReason> {
    let (codec, picture, reader) = (&source.encoding.name, &source.picture, demands.reader);
    let is_not_among = |codecs: &[VideoCodec]| codecs.iter().all(|it| it.coding() != source.coding);
    let is_auto = options.mode == VideoMode::Auto;
    let is_images = source.coding.is_still() && source.stream.time_index(Stream::PTS).is_none();
    Err(Other(match source.coding {
        _ if source.shaped.is_some() => "the recipe's picture steps change its pixels".into(),
        _ if options.mode == VideoMode::Encode => "--video encode was given".into(),
        Coding::Raw => "its pictures are not compressed".into(),
        _ if source.development.is_some() => {
            "its images are a mosaic, or have their bits or colours out of place".into()
        }
        Coding::Opaque => format!("its codec, {codec}, is not one that is copied"),
        _ if demands.upright && (picture.rotation != 0 || picture.mirrored) => {
            format!("it is rotated or mirrored, which {reader}'s decoders disagree on")
        }
        Coding::Jpeg if is_auto && is_images => return Err(JpegImages),
        _ if is_auto && is_images => format!("it is made of {codec} images"),
        _ if is_auto && demands.codecs.is_some_and(is_not_among) => {
            format!("{reader}'s tools refuse {codec} video")
        }
        _ => return Ok(()),
    }))
}

/// The further options of ffmpeg's `scale`, and the filter after it, that give what [`BT601_TAGS`] state.
pub(super) fn bt601_conversion(format: &str) -> String {
    format!(":out_range=tv:out_color_matrix=bt601,format={format}")
}

/// The pixel format of a clip that is encoded whole. 4:2:0 cannot have an odd size, and a crop or a
/// border would move pixels.
pub(super) fn encoded_format(picture: &Picture) -> &'static str {
    if (picture.width | picture.height).is_multiple_of(2) { "yuv420p" } else { "yuv444p" }
}

/// The codec in which depth video is encoded again, in its own pixel format and without loss.
fn depth_codec(source: &Source) -> Option<VideoCodec> {
    source.holds_depth().then(|| VideoCodec::of(source.coding).unwrap_or(VideoCodec::Hevc))
}

/// How to make a clip.
pub(super) struct Planned {
    /// The sample that each row shows.
    samples: Vec<usize>,
    plan: Plan,
    /// A plan with frames for an edit to hide, in case ffmpeg cannot encode the rows that need them.
    fallback: Option<Plan>,
}

impl Planned {
    /// The plan that will be followed, as far as can be told without encoding.
    pub fn likely(self) -> Plan {
        self.fallback.filter(|_| Abilities::get("encode").is_err()).unwrap_or(self.plan)
    }
}

/// A clip that has been made.
pub(super) struct Written {
    pub record: ClipRecord,
    /// The source's samples that are in it.
    pub copied: Vec<usize>,
    /// Why it follows the fallback, if it does.
    pub failure: Option<Error>,
    pub misleads_seeks: bool,
}

/// Makes the clips of one stream.
pub(super) struct Aligner<'a> {
    source: &'a Source<'a>,
    scan: Option<&'a Scan>,
    /// Or why nothing is copied.
    planner: Result<Planner<'a>, EncodingReason>,
    rate: Ratio,
    demands: Demands,
    options: &'a VideoOptions,
    /// The frames by which decoding runs ahead in every clip.
    least_delay: usize,
}

impl<'a> Aligner<'a> {
    pub fn new(
        source: &'a Source<'a>,
        scan: Option<&'a Scan>,
        rate: Ratio,
        demands: Demands,
        options: &'a VideoOptions,
    ) -> Self {
        let planner = may_copy(source, demands, options).and_then(|()| {
            let scan =
                scan.ok_or_else(|| Other("its codec configuration cannot be read".into()))?;
            Ok(Planner::new(source, scan, demands.seeks))
        });
        // Joined clips need rising decode times, so all keep the delay of B-frames, whether they have any or not.
        let delay =
            source.rank.iter().enumerate().map(|(sample, &rank)| sample.saturating_sub(rank)).max();
        let is_joined = demands.joins && planner.is_ok() && !source.coding.is_still();
        let least_delay =
            delay.filter(|&delay| delay > 0 && is_joined).map_or(0, |delay| delay.clamp(2, 16));
        Self { source, scan, planner, rate, demands, options, least_delay }
    }

    pub fn plan(&self, clip: &Clip) -> Result<Planned> {
        let samples = self.source.samples_of(clip.frames)?;
        let rows = samples.len();
        if rows == 0 {
            return Err(self
                .source
                .error(format!("there is no row to put in {}", clip.path.display())));
        }
        let obstacle = |frames| self.lead_in_obstacle(frames, rows);
        let plan = self.choose(&samples, Margins::Allowed(&obstacle));
        let is_copy = self.options.mode == VideoMode::Copy;
        if is_copy && self.source.shaped.is_some() {
            return Err(Error::ShapedCopy { stream: self.source.stream.name.clone() });
        }
        if is_copy && let Some(reason) = plan.reason.as_ref().map(ToString::to_string) {
            return Err(Error::NotCopyable { stream: self.source.stream.name.clone(), reason });
        }
        if is_copy || self.demands.shows_lead_in || !plan.has_margins() {
            return Ok(Planned { samples, plan, fallback: None });
        }
        // Many readers count packets, and take those that an edit hides for rows.
        let mut bare = self.choose(&samples, Margins::Forbidden);
        if plan.lead_in == 0 && plan.reason.is_none() {
            bare.reason = Some(Other("it ends among B-frames".into()));
        }
        Ok(Planned { samples, plan: bare, fallback: Some(plan) })
    }

    fn choose(&self, samples: &[usize], margins: Margins) -> Plan {
        let rows = samples.len();
        let planner = self.planner.as_ref().map_err(Clone::clone);
        let takes_patches = VideoCodec::of(self.source.coding).is_some()
            && !self.source.holds_depth()
            && self.scan.is_some_and(Scan::takes_patches);
        match planner.and_then(|planner| planner.plan(samples, margins).map_err(Other)) {
            Ok(plan) if plan.patches.is_empty() => plan,
            // A few copied frames among encoded ones are not worth a mixed file.
            Ok(plan) if takes_patches && plan.encoded_rows() * 10 <= rows * 9 => plan,
            Ok(plan) => plan.encoding_all(rows),
            Err(reason) => Plan::encode_all(rows, reason),
        }
    }

    fn lead_in_obstacle(&self, frames: usize, rows: usize) -> Option<String> {
        let Demands { reader, shows_lead_in, lead_in_horizon, .. } = self.demands;
        if shows_lead_in && (frames + rows) as f64 / self.rate.to_f64() >= lead_in_horizon {
            Some(format!(
                "it starts between keyframes, and {reader} cannot skip a lead-in in a video over {lead_in_horizon} s"
            ))
        } else if !shows_lead_in && self.source.coding == Coding::Av1 {
            Some(
                "it starts between keyframes, and ffmpeg shows AV1 frames that an edit hides"
                    .into(),
            )
        } else if self.options.mode == VideoMode::Auto && frames > rows.max(SHORT_LEAD_IN) {
            Some(format!("the keyframe lies {frames} frames before row 0"))
        } else {
            None
        }
    }

    pub fn write(&self, clip: &Clip, planned: Planned) -> Result<Written> {
        let Planned { samples, plan, fallback } = planned;
        match (self.follow(clip, &samples, plan), fallback) {
            (Err(error @ (Error::FfmpegMissing { .. } | Error::Ffmpeg { .. })), Some(plan)) => {
                Ok(Written { failure: Some(error), ..self.follow(clip, &samples, plan)? })
            }
            (written, _) => written,
        }
    }

    fn follow(&self, clip: &Clip, samples: &[usize], mut plan: Plan) -> Result<Written> {
        let reason = plan.reason.as_ref().map(ToString::to_string).unwrap_or_default();
        let encode = |request: Request, plan: &Plan| {
            request.encode(samples, &plan.patches, clip.path.parent())
        };
        let mut encoded: Option<Encoded> = None;
        if (1..samples.len()).contains(&plan.encoded_rows()) {
            encoded = Some(encode(self.patch_request(&reason), &plan)?)
                .filter(|it| Some(&it.shape) == self.shape());
            if encoded.is_none() {
                plan = plan.encoding_all(samples.len());
            }
        }
        if plan.encoded_rows() == samples.len() {
            encoded = Some(encode(self.whole_request(&reason), &plan)?);
        }
        if let (true, Some(encoded), Some(own)) =
            (self.source.holds_depth(), &encoded, self.shape())
            && encoded.shape.pixel_format != own.pixel_format
        {
            return Err(self.source.error(format!(
                "its depth must be encoded again ({reason}), and this ffmpeg cannot write {}. Install a full build",
                own.pixel_format
            )));
        }
        let muxer = Muxer {
            source: self.source,
            scan: self.scan.filter(|_| plan.encoded_rows() < samples.len()),
            plan: &plan,
            clip,
            rate: self.rate,
            demands: self.demands,
            least_delay: self.least_delay,
        };
        let (record, misleads_seeks) = (muxer.write(encoded)?, muxer.misleads_seeks());
        let copied = plan.slots.iter().filter_map(|slot| match slot.content {
            Content::Copy { sample } => Some(sample),
            _ => None,
        });
        Ok(Written { record, copied: copied.collect(), failure: None, misleads_seeks })
    }

    /// The shape of the stream's first keyframe.
    fn shape(&self) -> Option<&Shape> {
        let first = self.source.index.keyframes().iter().position(|&keyframe| keyframe)?;
        self.scan?.headers_at(first)?.shape.as_ref()
    }

    fn request(&self, settings: Settings, filters: String, reason: &str) -> Request<'a> {
        let purpose = format!("re-encode stream {} ({reason})", self.source.stream.name);
        Request {
            source: self.source,
            scan: self.scan,
            rate: self.rate,
            settings,
            filters,
            halvings: 0,
            options: "",
            purpose,
        }
    }

    /// Frames that stand between copied ones: the same codec, size and pixel format.
    fn patch_request(&self, reason: &str) -> Request<'a> {
        let settings = Settings {
            codec: VideoCodec::of(self.source.coding).unwrap_or_default(),
            name: None,
            preset: VideoPreset::Balanced,
            rate: self.rate.to_f64(),
            crf: Some(PATCH_CRF),
            gop: PATCH_GOP,
            size: (self.source.picture.width, self.source.picture.height),
            is_420: self.shape().is_some_and(|shape| shape.pixel_format.contains("420")),
            forces_keyframes: true,
            h264_id: self.scan.and_then(Scan::patch_id).unwrap_or_default(),
            h264_profile: self.scan.and_then(Scan::h264_profile),
        };
        self.request(
            settings,
            format!(",scale={}:{}", self.source.picture.width, self.source.picture.height),
            reason,
        )
    }

    fn whole_request(&self, reason: &str) -> Request<'a> {
        let (source, options) = (self.source, self.options);
        // Only clips of one codec and pixel format can be joined, and the camera's others may be copies.
        let kept_codec =
            VideoCodec::of(source.coding).filter(|_| self.demands.joins && self.planner.is_ok());
        let kept_codec = depth_codec(source).or(kept_codec);
        let codec = kept_codec.unwrap_or(options.whole_codec());
        let name = options.encoder.clone().filter(|_| kept_codec.is_none());
        let preset = if source.holds_depth() { VideoPreset::Balanced } else { options.preset };
        let shown = source.shown();
        let Picture { width, height, .. } = shown;
        let format = encoded_format(&shown);
        let is_rgb = source.coding.is_still()
            || source.development.is_some()
            || source.shaped.is_some()
            || self.shape().is_some_and(|shape| shape.pixel_format.starts_with("gbr"));
        // Some encoders write no colour tags, and readers take untagged video for BT.601.
        let (conversion, tags) = match (kept_codec, is_rgb || name.is_some()) {
            (Some(_), _) if source.holds_depth() => (String::new(), ""),
            (Some(_), false) => (String::new(), ""),
            (None, false) => (format!(":out_range=tv,format={format}"), "-color_range tv"),
            (_, true) => (bt601_conversion(format), BT601_TAGS),
        };
        let settings = Settings {
            codec,
            name,
            preset,
            rate: self.rate.to_f64(),
            crf: (!source.holds_depth()).then_some(options.crf.unwrap_or(preset.crf(codec))),
            gop: options.gop.unwrap_or(preset.gop(self.demands.gop)),
            size: (width, height),
            is_420: format == "yuv420p"
                && (conversion.contains("420")
                    || self.shape().is_some_and(|it| it.pixel_format.contains("420"))),
            forces_keyframes: false,
            h264_id: 0,
            h264_profile: None,
        };
        let (halvings, filters) = jpegs::quick_filters(source, &conversion)
            .unwrap_or_else(|| (0, source.shown_filters(&conversion)));
        Request { options: tags, halvings, ..self.request(settings, filters, reason) }
    }
}
