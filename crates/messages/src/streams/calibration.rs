//! `CameraInfo` and Foxglove's `CameraCalibration`, and which camera each belongs to.

use ca3_core::{Calibration, Stream, Type};
use ca3_format::{Notes, Revision};

use super::frames::FRAME_FIELDS;
use super::survey::Typed;
use crate::decode::packed;
use crate::topics::{Dialect, Topic};

/// The calibration of the camera on `topic`: from the nearest namespace around it that has one, else
/// from the only topic that names its frame.
pub(super) fn find(
    Topic { name: topic, dialect, .. }: &Topic,
    camera: &Typed,
    stream: &Stream,
    topics: &[Topic],
    revision: Revision,
    notes: &mut Notes,
) -> Option<Calibration> {
    let infos = topics
        .iter()
        .filter_map(|topic| Some((topic.name.as_str(), topic.survey.typed.as_ref().ok()?)));
    let infos: Vec<_> = infos
        .filter(|(_, info)| {
            matches!(info.standard_name(), "CameraInfo" | "CameraCalibration")
                && info.timing.count > 0
        })
        .collect();
    let frame = camera.frame(FRAME_FIELDS);
    let same_frame =
        |info: &Typed| frame.zip(info.frame(FRAME_FIELDS)).map(|(own, other)| own == other);
    let only = |matches: &dyn Fn(&str, &Typed) -> bool| {
        ca3_ingest::only(infos.iter().filter(|(name, info)| matches(name, info)))
    };
    // An image transport adds a level, as in /camera/image_raw/compressed.
    let is_transport = !matches!(camera.standard_name(), "Image" | "RawImage");
    let namespaces = [topic.as_str(), namespace(topic), namespace(namespace(topic))];
    let beside = namespaces[..2 + usize::from(is_transport)].iter().find_map(|&around| {
        only(&|name, info| namespace(name) == around && same_frame(info) != Some(false))
    });
    let of_realsense = format!("{}/info/camera_info", namespaces[2]);
    let beside =
        beside.or_else(|| only(&|name, _| *dialect == Dialect::RealSense && name == of_realsense));
    let (name, info) = beside.or_else(|| only(&|_, info| same_frame(info) == Some(true)))?;
    let size = stream.picture.as_ref().map(|picture| [picture.width, picture.height]);
    let calibration = read(info, size.filter(|_| !revision.is_first()));
    if calibration.is_none() {
        notes.warn(format!(
            "{name} changes during the recording, so {topic} declares no calibration"
        ));
    }
    // A camera that was never calibrated publishes zeros.
    calibration.filter(|calibration| calibration.intrinsics[0] != 0.0)
}

fn namespace(topic: &str) -> &str {
    topic.rsplit_once('/').map_or("", |(namespace, _)| namespace)
}

/// `None` unless every message gives the same. With the `picture`'s size, it is of the part of the sensor that
/// was read out.
fn read(info: &Typed, picture: Option<[u32; 2]>) -> Option<Calibration> {
    let constant = |name: &str| match info
        .fields
        .iter()
        .position(|field| field.name.eq_ignore_ascii_case(name))
    {
        Some(field) => Some((&info.fields[field].ty, info.values[field].constant.as_deref()?)),
        None => Some((&Type::Text, &[][..])),
    };
    let numbers = |name| {
        constant(name)
            .map(|(ty, cell)| if let Type::List(_) = ty { packed::contents(cell) } else { cell })
    };
    let size = |name| {
        let (ty, cell) = constant(name)?;
        u32::try_from(ty.scalar().map_or(0, |scalar| packed::integer(scalar, cell))).ok()
    };
    let is_set = |numbers: &[f64]| numbers.iter().any(|&number| number != 0.0);
    let mut calibration = Calibration::default();
    (calibration.width, calibration.height) = (size("width")?, size("height")?);
    calibration.intrinsics = packed::float_array(numbers("k")?).unwrap_or_default();
    calibration.distortion_model = packed::text(constant("distortion_model")?.1).to_owned();
    calibration.distortion = packed::floats(numbers("d")?).collect();
    calibration.rectification = packed::float_array(numbers("r")?).filter(|matrix| is_set(matrix));
    calibration.projection = packed::float_array(numbers("p")?).filter(|matrix| is_set(matrix));
    // Some drivers state their binning, and have applied it already.
    if picture.is_some_and(|picture| picture != [calibration.width, calibration.height]) {
        let offset = [size("roi.x_offset")?, size("roi.y_offset")?];
        let region = [size("roi.width")?, size("roi.height")?];
        narrow(&mut calibration, offset, region, [size("binning_x")?, size("binning_y")?]);
    }
    Some(calibration)
}

/// From the whole sensor to a region of it whose pixels are binned, as ROS's `image_geometry` reckons.
/// Zeros stand for the whole, and for no binning.
fn narrow(calibration: &mut Calibration, offset: [u32; 2], region: [u32; 2], binning: [u32; 2]) {
    for (axis, side) in [&mut calibration.width, &mut calibration.height].into_iter().enumerate() {
        let binning = binning[axis].max(1);
        *side = if region[axis] == 0 { *side } else { region[axis] } / binning;
        let projection = calibration.projection.as_mut().map(|it| &mut it[4 * axis..][..4]);
        for row in projection.into_iter().chain([&mut calibration.intrinsics[3 * axis..][..3]]) {
            row[2] -= f64::from(offset[axis]);
            row.iter_mut().for_each(|value| *value /= f64::from(binning));
        }
    }
}
