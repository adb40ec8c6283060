//! Coordinate frames and camera calibration in recording.toml.

use std::collections::BTreeMap;

use ca3_core::{Calibration, Direction, Frame, Handedness, Picture, Transform};
use ca3_ingest::describe::values::Word;
use serde::Deserialize;

/// A `[frames.NAME]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FrameSettings {
    handedness: Option<Word<Handedness>>,
    axes: Option<[Word<Direction>; 3]>,
    origin: String,
    parent: Option<String>,
    translation: Option<[f64; 3]>,
    rotation_xyzw: Option<[f64; 4]>,
    pub pose_stream: Option<String>,
}

impl FrameSettings {
    fn frame(&self, name: &str) -> Result<Frame, String> {
        let axes = self.axes.map(|axes| axes.map(|axis| axis.0));
        let handedness = self.handedness.map(|word| word.0).or(axes.and_then(Handedness::of));
        let handedness = handedness.ok_or_else(|| {
            format!("the frame {name:?} needs `handedness`, or three perpendicular `axes`")
        })?;
        let rotation = self.rotation_xyzw.unwrap_or([0.0, 0.0, 0.0, 1.0]);
        if (rotation.iter().map(|part| part * part).sum::<f64>() - 1.0).abs() > 0.02 {
            return Err(format!("the rotation of the frame {name:?} is not a unit quaternion"));
        }
        let is_placed = self.translation.is_some() || self.rotation_xyzw.is_some();
        let translation = self.translation.unwrap_or_default();
        let mut frame = Frame::new(name, handedness);
        frame.axes = axes;
        frame.origin.clone_from(&self.origin);
        frame.parent.clone_from(&self.parent);
        frame.transform = is_placed.then_some(Transform { translation, rotation });
        frame.pose_stream.clone_from(&self.pose_stream);
        Ok(frame)
    }
}

/// All frames, each after its parent.
pub fn frames(settings: &BTreeMap<String, FrameSettings>) -> Result<Vec<Frame>, String> {
    let depth = |frame: &Frame| {
        let parents = std::iter::successors(frame.parent.as_ref(), |name| {
            settings.get(*name)?.parent.as_ref()
        });
        parents.take(settings.len()).count()
    };
    let frames = settings.iter().map(|(name, frame)| frame.frame(name));
    let mut frames = frames.collect::<Result<Vec<_>, _>>()?;
    frames.sort_by_key(depth);
    Ok(frames)
}

/// A `[streams.NAME.calibration]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CalibrationSettings {
    width: Option<u32>,
    height: Option<u32>,
    fx: f64,
    fy: f64,
    cx: f64,
    cy: f64,
    #[serde(default)]
    skew: f64,
    #[serde(default)]
    distortion_model: String,
    #[serde(default)]
    distortion: Vec<f64>,
    rectification: Option<[f64; 9]>,
    projection: Option<[f64; 12]>,
}

impl CalibrationSettings {
    pub fn calibration(&self, picture: Option<&Picture>) -> Result<Calibration, String> {
        let size =
            self.width.zip(self.height).or(picture.map(|picture| (picture.width, picture.height)));
        if self.distortion_model.is_empty() && !self.distortion.is_empty() {
            return Err("its `distortion` needs a `distortion_model`, such as \"plumb_bob\"".into());
        }
        let mut calibration = Calibration::default();
        (calibration.width, calibration.height) =
            size.ok_or("its calibration needs `width` and `height`")?;
        calibration.intrinsics =
            [self.fx, self.skew, self.cx, 0.0, self.fy, self.cy, 0.0, 0.0, 1.0];
        calibration.distortion_model.clone_from(&self.distortion_model);
        calibration.distortion.clone_from(&self.distortion);
        calibration.rectification = self.rectification;
        calibration.projection = self.projection;
        Ok(calibration)
    }
}
