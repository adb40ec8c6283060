//! Options as typed methods.

use std::num::NonZeroUsize;

use ca3_format::Registry;
use ca3_media::{VideoCodec, VideoMode, VideoPreset};
use ca3_timesync::{Fps, Policy, Span, TimeDelta};
use serde_json::{Value as Json, json};

use super::Options;
use crate::Result;

/// Makes [`Options`]. Each method is the flag of its name, and a later call wins over an earlier one.
///
/// ```
/// use ca3::{Options, Policy, TimeDelta};
///
/// let options = Options::builder()
///     .to("lerobot")
///     .fps("29.97".parse()?)
///     .align("imu", Policy::Mean)
///     .offset("gaze", TimeDelta::from_nanos(-12_000_000))
///     .setting("task", "pour the tea")
///     .build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct OptionsBuilder {
    registry: Registry,
    layers: Vec<Json>,
}

macro_rules! setters {
    ($($name:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets the option `", stringify!($name), "`.")]
        pub fn $name(self, value: $type) -> Self {
            self.setting(stringify!($name), json!(value))
        }
    )*};
}

macro_rules! stream_setters {
    ($($name:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets the option `", stringify!($name), "` for one stream.")]
        pub fn $name(self, stream: &str, value: $type) -> Self {
            self.setting(stringify!($name), json!({ stream: value }))
        }
    )*};
}

impl OptionsBuilder {
    pub(super) fn new() -> Self {
        Self { registry: crate::registry(), layers: Vec::new() }
    }

    /// Uses these formats, in the place of the [built-in ones](crate::registry()).
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Sets the options of an object, as [`Options::from_json`] reads it.
    pub fn json(mut self, options: Json) -> Self {
        self.layers.push(options);
        self
    }

    /// Sets any option by its name, such as one that a format declares for itself.
    pub fn setting(self, name: &str, value: impl Into<Json>) -> Self {
        self.json(json!({ name: value.into() }))
    }

    setters!(to: &str, from: &str, streams: &[&str], exclude: &[&str], jobs: NonZeroUsize);
    setters!(overwrite: bool, append: bool, keep_going: bool, delete_source: bool, dry_run: bool);
    setters!(archive: &[&str], drop_metadata: &[&str], join: bool, plugin_timeout: TimeDelta);
    setters!(lossy: bool, no_verify: bool, allow_modified: bool, deep: bool, compress: bool);
    setters!(reference: &str, fps: Fps, span: Span, max_gap: TimeDelta, episodes: &str);
    setters!(assume_synced: bool, keep_steps: bool, max_offset: TimeDelta, max_trimmed: TimeDelta);
    setters!(sync: &[&str], pool: bool, max_lag: TimeDelta);
    setters!(video: VideoMode, codec: VideoCodec, crf: u32, gop: u32);
    setters!(preset: VideoPreset, encoder: &str);
    stream_setters!(align: Policy, tolerance: TimeDelta, window: u32);
    stream_setters!(time: &str, offset: TimeDelta, dejitter: bool, regular: bool);

    /// Resizes every camera that its feature gives no size.
    pub fn resize(self, width: u32, height: u32) -> Self {
        self.setting("resize", json!([width, height]))
    }

    /// Checks the options. The error names the one that is wrong.
    pub fn build(self) -> Result<Options> {
        Options::of_layers(self.registry, self.layers)
    }
}
