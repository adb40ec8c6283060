//! LeRobot's depth video, whose samples are 12-bit codes for distances.

use serde_json::Value as Json;

use crate::layout::schema::Camera;

/// The pixel format of such video.
pub(crate) const PIXEL_FORMAT: &str = "gray12le";
const HIGHEST_CODE: f64 = 4095.0;

/// The distance that each code stands for, in the feature's unit. `None` unless the camera's `info` says depth.
/// What it leaves out is as LeRobot's loader takes it.
pub(crate) fn distances(camera: &Camera) -> Option<impl Fn(usize) -> f32 + use<>> {
    let info = &camera.info;
    info.get("is_depth_map").filter(|&stated| *stated == true)?;
    let metres = |key, default| info.get(key).and_then(Json::as_f64).unwrap_or(default);
    let (near, far) = (metres("video.depth_min", 0.01), metres("video.depth_max", 10.0));
    let shift = metres("video.shift", 3.5);
    let is_logarithmic = info.get("video.use_log").and_then(Json::as_bool).unwrap_or(true);
    let is_metres = info.get("depth_unit").is_some_and(|unit| unit == "m");
    Some(move |code| {
        let share = code as f64 / HIGHEST_CODE;
        let metres = match is_logarithmic {
            true => (near + shift) * ((far + shift) / (near + shift)).powf(share) - shift,
            false => near + (far - near) * share,
        };
        (if is_metres { metres } else { (metres * 1000.0).round() }) as f32
    })
}
