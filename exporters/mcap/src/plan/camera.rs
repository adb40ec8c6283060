//! A camera's packets as they were recorded, and whatever else a viewer needs to show them.

use ca3_core::arrow_array::cast::AsArray;
use ca3_core::{Calibration, FrameIndex, Picture, Role, Select, Stream};
use ca3_format::Result;
use ca3_media::{Development, Orientation, VideoMode};
use ca3_messages::Ros2Type;

use super::standard::{self, COMPRESSED_IMAGE, COMPRESSED_VIDEO, floats, text, whole};
use super::{Planner, frame_of, qos, recorded, stated};
use crate::layout::{Channel, Fill, Framing, StreamLayout};

/// ffmpeg's names for raw pixels, with those of ROS and the bytes that a pixel takes of a row.
const ENCODINGS: [(&str, &str, u32); 24] = [
    ("gray", "mono8", 1),
    ("gray16le", "mono16", 2),
    ("grayf32le", "32FC1", 4),
    ("rgb24", "rgb8", 3),
    ("bgr24", "bgr8", 3),
    ("rgba", "rgba8", 4),
    ("bgra", "bgra8", 4),
    ("rgb48le", "rgb16", 6),
    ("bgr48le", "bgr16", 6),
    ("rgba64le", "rgba16", 8),
    ("bgra64le", "bgra16", 8),
    ("uyvy422", "yuv422", 2),
    ("yuyv422", "yuv422_yuy2", 2),
    ("nv12", "nv12", 1),
    ("nv21", "nv21", 1),
    ("nv24", "nv24", 1),
    ("bayer_rggb8", "bayer_rggb8", 1),
    ("bayer_bggr8", "bayer_bggr8", 1),
    ("bayer_gbrg8", "bayer_gbrg8", 1),
    ("bayer_grbg8", "bayer_grbg8", 1),
    ("bayer_rggb16le", "bayer_rggb16", 2),
    ("bayer_bggr16le", "bayer_bggr16", 2),
    ("bayer_gbrg16le", "bayer_gbrg16", 2),
    ("bayer_grbg16le", "bayer_grbg16", 2),
];
/// What `compressedDepth` puts before a PNG. Its numbers matter only for floats.
const DEPTH_HEADER: [u8; 12] = [0; 12];
const AS_STORED: Fill = Fill::Value { field: Stream::DATA, nan: false };

/// What is known of a camera's packets.
struct Camera<'a> {
    stream: &'a Stream,
    codec: &'a str,
    frames: usize,
    /// For raw pixels that ROS has a name for: that, and the bytes of a row.
    raw: Option<(&'static str, u32)>,
    /// For video that messages can hold.
    framing: Option<Framing>,
    /// Whether a viewer that shows each packet as it comes, shows the right pictures.
    shows_as_stored: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn camera(&mut self, index: usize) -> Result<StreamLayout> {
        let (camera, stream) = (self.inspect(index)?, &self.catalog.streams[index]);
        let kept = vec![Stream::ORDER, Stream::KEYFRAME, Stream::HIDDEN];
        let mut layout = StreamLayout { kept, ..StreamLayout::default() };
        let own = self.own_type(&camera, &mut layout);
        let is_recorded = own.is_some();
        let topic =
            own.as_ref().map_or_else(|| self.names.topic(&stream.name), |own| own.topic.clone());
        let frame = frame_of(stream).unwrap_or(topic.trim_start_matches('/')).to_owned();
        let main = match own {
            None if camera.shows_as_stored => camera.standard(topic.clone(), &frame)?,
            own => own,
        };
        let is_shown =
            main.is_some() && (camera.shows_as_stored || is_recorded && camera.framing.is_none());
        let main_type = main.as_ref().map(|main| main.schema.name.clone()).filter(|_| is_shown);
        layout.channels.extend(main);

        // Foxglove plays video only in the first of these types, and Rerun only H.264 in the second.
        let is_video = !is_shown || camera.framing.is_some();
        let mut is_unseen = false;
        for (ty, level) in [(COMPRESSED_VIDEO, "foxglove"), (COMPRESSED_IMAGE, "h264")] {
            let can_copy = is_shown && (ty == COMPRESSED_VIDEO || camera.codec == "h264");
            if !is_video || camera.frames == 0 || can_copy && main_type.as_deref() == Some(ty) {
                continue;
            } else if !can_copy && !self.can_encode(stream) {
                is_unseen = true;
                continue;
            }
            let is_first = layout.channels.is_empty() && layout.encoded.is_empty();
            let topic = if is_first { topic.clone() } else { self.names.below(&topic, level) };
            let (format, framing, channels) = match can_copy {
                true => (camera.video_format(), camera.framing.clone(), &mut layout.channels),
                false => ("h264", None, &mut layout.encoded),
            };
            let data = Fill::Packet(framing.unwrap_or_default());
            channels
                .push(Channel { is_view: true, ..compressed(topic, ty, &frame, format, data)? });
        }
        if is_unseen {
            let why = if self.options.video.mode == VideoMode::Copy {
                "--video copy"
            } else {
                "its kind"
            };
            self.warnings.push(format!(
                "{}: not every viewer shows its {} pictures, and {why} rules out a copy in H.264",
                stream.name, camera.codec
            ));
        }
        if layout.channels.is_empty() && self.options.lossy && !layout.encoded.is_empty() {
            self.omitted.push(format!("the source packets of stream {:?}", stream.name));
        } else if layout.channels.is_empty() {
            let topic = if layout.encoded.is_empty() {
                topic.clone()
            } else {
                self.names.below(&topic, "source")
            };
            layout.channels.push(self.generated(topic, stream, &[Stream::DATA]));
        }
        let has_own_info = is_recorded
            && self
                .catalog
                .streams
                .iter()
                .filter_map(recorded::origin)
                .any(|it| it.1.ends_with("/CameraInfo"));
        // Pictures that were turned upright no longer go with it.
        let fits =
            !has_own_info && (layout.encoded.is_empty() || Orientation::of(stream).is_upright());
        if let Some(calibration) = stream.calibration.as_ref().filter(|_| fits) {
            let info = camera_info(self.names.below(&topic, "camera_info"), &frame, calibration)?;
            if is_shown || layout.encoded.is_empty() {
                &mut layout.channels
            } else {
                &mut layout.encoded
            }
            .push(info);
        }
        Ok(layout)
    }

    fn can_encode(&self, stream: &Stream) -> bool {
        self.options.video.mode != VideoMode::Copy
            && ca3_media::has_aligned_video(stream)
            && !ca3_media::holds_depth_codes(stream)
    }

    fn inspect(&self, index: usize) -> Result<Camera<'a>> {
        let (recording, stream) = (self.source.recording, &self.catalog.streams[index]);
        let frames = FrameIndex::read(recording, index)?;
        let start = frames.keyframes().iter().position(|&is_keyframe| is_keyframe).unwrap_or(0);
        let first = recording.read_batch(index, start as u64..start as u64 + 1, Select::All)?;
        let keyframe = first.values[Stream::DATA].as_binary::<i32>().iter().flatten().next();
        let framing =
            stream.encoding().and_then(|it| Framing::of_video(it, keyframe.unwrap_or_default()));
        let codec = stream.encoding().map_or("", |encoding| &encoding.name);
        let raw = stream
            .picture
            .as_ref()
            .filter(|_| codec == "raw")
            .and_then(|it| raw_encoding(stream, it));
        // No decoder shows what comes before the first keyframe.
        let skipped = if framing.is_some() { start } else { 0 };
        let is_in_order =
            frames.samples().iter().copied().eq(skipped as u64..frames.frames().len() as u64);
        let needs_encoder = !is_in_order
            || !Orientation::of(stream).is_upright()
            || Development::is_stated(stream)
            || self.options.video.mode == VideoMode::Encode && framing.is_some();
        // Images that nothing can put right are better shown as they are than not at all.
        let shows_as_stored = !needs_encoder || framing.is_none() && !self.can_encode(stream);
        Ok(Camera { stream, codec, frames: frames.samples().len(), raw, framing, shows_as_stored })
    }

    /// The channel that a camera was recorded from, if its packets are what that type holds.
    fn own_type(&self, camera: &Camera<'_>, layout: &mut StreamLayout) -> Option<Channel> {
        let (stream, picture) = (camera.stream, camera.stream.picture.as_ref()?);
        let (topic, name) = recorded::origin(stream)?;
        let ty = Ros2Type::new(&standard::schema(name)?).ok()?;
        let is_depth = stated(stream, "format").is_some_and(|it| it.contains("compressedDepth"));
        let data = match (ty.fields().iter().any(|member| member.name == "step"), camera.codec) {
            (true, _) => camera.raw.map(|_| AS_STORED)?,
            (_, "png") if is_depth => {
                Fill::Packet(Framing { prefix: DEPTH_HEADER.into(), ..Framing::default() })
            }
            (_, "jpeg" | "png") => AS_STORED,
            _ => Fill::Packet(Framing { headers: Vec::new(), ..camera.framing.clone()? }),
        };
        let given = |member: &str| match (member, camera.raw) {
            ("data", _) => Some(data.clone()),
            ("width", Some(_)) => Some(whole(picture.width)),
            ("height", Some(_)) => Some(whole(picture.height)),
            ("step", Some((_, step))) => Some(whole(step)),
            ("encoding", Some((encoding, _))) if stated(stream, member).is_none() => {
                Some(text(encoding))
            }
            _ => None,
        };
        let partner = self.catalog.stream_index(&format!("{}/fields", stream.name));
        layout.partner = partner
            .filter(|&it| recorded::origin(&self.catalog.streams[it]) == Some((topic, name)));
        let channel = recorded::bind(
            stream,
            layout.partner.map(|it| &self.catalog.streams[it]),
            &ty,
            true,
            given,
        )?;
        Some(Channel { topic: topic.into(), metadata: qos::metadata(stream), ..channel })
    }
}

impl Camera<'_> {
    fn video_format(&self) -> &str {
        if self.codec == "hevc" { "h265" } else { self.codec }
    }

    /// The well-known type that holds its packets, if any does.
    fn standard(&self, topic: String, frame: &str) -> Result<Option<Channel>> {
        let channel = match (self.raw.zip(self.stream.picture.as_ref()), &self.framing, self.codec)
        {
            (Some(((encoding, step), picture)), ..) => {
                standard::channel(topic, "sensor_msgs/msg/Image", frame, |member| match member {
                    "width" => Some(whole(picture.width)),
                    "height" => Some(whole(picture.height)),
                    "step" => Some(whole(step)),
                    "encoding" => Some(text(encoding)),
                    "data" => Some(AS_STORED),
                    _ => None,
                })
            }
            (_, Some(framing), _) => compressed(
                topic,
                COMPRESSED_VIDEO,
                frame,
                self.video_format(),
                Fill::Packet(framing.clone()),
            ),
            (.., "png") if is_depth_in(self.stream, "mm") => {
                compressed(topic, COMPRESSED_IMAGE, frame, "16UC1; png compressed", AS_STORED)
            }
            (.., "jpeg" | "png") => {
                compressed(topic, COMPRESSED_IMAGE, frame, self.codec, AS_STORED)
            }
            _ => return Ok(None),
        };
        channel.map(Some)
    }
}

fn is_depth_in(stream: &Stream, unit: &str) -> bool {
    let data = &stream.fields[Stream::DATA];
    let factor = data.unit.as_ref().and_then(|own| ca3_core::units::factor(own.text(), unit));
    let (conversion, offset) = data.scale(0);
    data.role == Some(Role::Depth)
        && offset == 0.0
        && factor.is_some_and(|it| (it * conversion - 1.0).abs() < 1e-9)
}

/// ROS takes `16UC1` for millimetres, so other depth is plain grey.
fn raw_encoding(stream: &Stream, picture: &Picture) -> Option<(&'static str, u32)> {
    let &(_, name, bytes) =
        ENCODINGS.iter().find(|it| picture.pixel_format.as_deref() == Some(it.0))?;
    let name = if name == "mono16" && is_depth_in(stream, "mm") { "16UC1" } else { name };
    Some((name, picture.width.checked_mul(bytes)?))
}

fn compressed(topic: String, ty: &str, frame: &str, format: &str, data: Fill) -> Result<Channel> {
    standard::channel(topic, ty, frame, |member| match member {
        "format" => Some(text(format)),
        "data" => Some(data.clone()),
        _ => None,
    })
}

fn camera_info(topic: String, frame: &str, calibration: &Calibration) -> Result<Channel> {
    let Calibration { width, height, intrinsics: k, distortion, .. } = calibration;
    let unrectified = [k[0], k[1], k[2], 0.0, k[3], k[4], k[5], 0.0, k[6], k[7], k[8], 0.0];
    let identity = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let count = (distortion.len() as u32).to_le_bytes().into_iter();
    let distortion: Vec<_> =
        count.chain(distortion.iter().flat_map(|it| it.to_le_bytes())).collect();
    let channel =
        standard::channel(topic, "sensor_msgs/msg/CameraInfo", frame, |member| match member {
            "width" => Some(whole(*width)),
            "height" => Some(whole(*height)),
            "distortion_model" => Some(text(&calibration.distortion_model)),
            "d" => Some(Fill::Constant(distortion.clone())),
            "k" => Some(floats(k)),
            "r" => Some(floats(&calibration.rectification.unwrap_or(identity))),
            "p" => Some(floats(&calibration.projection.unwrap_or(unrectified))),
            _ => None,
        })?;
    Ok(Channel { is_view: true, ..channel })
}
