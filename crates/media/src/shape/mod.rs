//! The picture steps of a recipe. `spec/recipes.md` defines them.

mod calibration;
mod geometry;
mod shaped;

use ca3_core::{Role, Stream};
use serde::{Deserialize, Serialize};
pub(crate) use shaped::Shaped;

use crate::Development;
use crate::codec::Coding;
use crate::raw::DEEP_GREYS;

/// No encoder here takes a longer side.
const LONGEST_SIDE: u32 = 16_384;

/// The key that is wrong, and what to do about it.
type Fault = (&'static str, String);

/// What is done to a camera's upright pictures, in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Shape {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    swap_red_blue: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    flip: Option<Flip>,
    /// Degrees clockwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    rotate: Option<i32>,
    /// Left, top, width and height.
    #[serde(skip_serializing_if = "Option::is_none")]
    crop: Option<[u32; 4]>,
    /// Width and height.
    #[serde(skip_serializing_if = "Option::is_none")]
    resize: Option<[u32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fit: Option<Fit>,
    /// The stored values that become black and white.
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<[i64; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Flip {
    Vertical,
    Horizontal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fit {
    Stretch,
    Pad,
    Crop,
}

impl Shape {
    /// The keys of the steps.
    pub const KEYS: &[&str] =
        &["swap-red-blue", "flip", "rotate", "crop", "resize", "fit", "range"];

    /// The one step that stretches pictures to a size.
    pub fn resizing(width: u32, height: u32) -> Self {
        Self::default().or_resized(width, height)
    }

    /// The same steps, with this size unless they have one.
    pub fn or_resized(self, width: u32, height: u32) -> Self {
        Self { resize: self.resize.or(Some([width, height])), ..self }
    }

    /// Whether there is no step.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Finds what is wrong whatever the camera, and names its key.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        if let Some(degrees) = self.rotate.filter(|degrees| degrees % 90 != 0) {
            let problem = format!("rotate takes 90, 180 or 270 degrees clockwise, not {degrees}");
            return Err(("rotate", problem));
        }
        if let Some(crop @ ([_, _, 0, _] | [_, _, _, 0])) = self.crop {
            let problem = format!("crop = {crop:?} leaves nothing; it is [x, y, width, height]");
            return Err(("crop", problem));
        }
        let is_side = |side: &u32| (1..=LONGEST_SIDE).contains(side);
        if let Some([width, height]) = self.resize.filter(|size| !size.iter().all(is_side)) {
            let problem = format!(
                "pictures cannot be resized to {width}x{height}; width and height are from 1 to {LONGEST_SIDE}"
            );
            return Err(("resize", problem));
        }
        let is_sample = |value: i64| u16::try_from(value).is_ok();
        match self.range {
            Some([low, high]) if !(is_sample(low) && is_sample(high) && low < high) => Err((
                "range",
                format!(
                    "range takes the stored values that become black and white, from 0 to \
                     65535, the lower first, not [{low}, {high}]"
                ),
            )),
            _ => Ok(()),
        }
    }

    /// The descriptor of a source's camera after the steps: its picture is upright and has the last size, and
    /// its calibration fits that. It goes with the source's batches, and remembers how to shape them.
    ///
    /// Where the steps change no pixel, it is the camera's own.
    pub fn apply(&self, stream: &Stream) -> Result<Stream, (&'static str, String)> {
        self.check()?;
        let Some(stored) = &stream.picture else {
            return Err((
                "from",
                format!("{:?} is no camera, so it takes no picture step", stream.name),
            ));
        };
        self.check_samples(stream)?;
        let is_depth = stream.fields[Stream::DATA].role == Some(Role::Depth);
        let shaped = Shaped::new(self.clone(), stored.clone(), is_depth)
            .map_err(|(key, problem)| (key, format!("{:?}: {problem}", stream.name)))?;
        Ok(shaped.describe(stream))
    }

    /// Refuses the steps that have no meaning for what a camera's samples are.
    fn check_samples(&self, stream: &Stream) -> Result<(), Fault> {
        let (name, codes) = (&stream.name, crate::holds_depth_codes(stream));
        let is_depth = stream.fields[Stream::DATA].role == Some(Role::Depth);
        if self.swap_red_blue && (is_depth || codes) {
            let problem = format!("{name:?} is depth, which has no colours; remove swap-red-blue");
            return Err(("swap-red-blue", problem));
        }
        if self.range.is_none() {
            return Ok(());
        }
        let coding = stream.encoding().map_or(Coding::Opaque, |it| Coding::from_name(&it.name));
        let development = Development::of(stream, coding).ok().flatten().unwrap_or_default();
        let format = stream.picture.as_ref().and_then(|it| it.pixel_format.as_deref());
        let is_deep_grey = match (coding, format) {
            (Coding::Png, _) => is_depth || development.bits.is_some(),
            (_, Some(format)) => format == "gray16be" || DEEP_GREYS.contains(&format),
            (_, None) => false,
        };
        let held = match format {
            _ if codes => "LeRobot's codes for depth",
            _ if development.mosaic.is_some() => "a colour mosaic",
            _ if is_deep_grey => return Ok(()),
            Some(format) if format.starts_with("grayf") => "floats",
            _ => "other pictures",
        };
        Err(("range", format!("range is for 16-bit grey, and {name:?} holds {held}; remove it")))
    }
}
