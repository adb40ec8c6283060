//! A camera with picture steps: how its descriptor remembers them, and the filters that carry them out.

use ca3_core::{Picture, Stream, json};
use serde::{Deserialize, Serialize};

use super::geometry::{Geometry, Window};
use super::{Fault, Shape, calibration};
use crate::Orientation;
use crate::raw::DEEP_GREYS;

/// The key in a stream's metadata.
const KEY: &str = "ca3.shape";

const SMOOTH: &str = "bicubic+accurate_rnd+full_chroma_int+full_chroma_inp";
const NEAREST: &str = "neighbor+accurate_rnd";

/// The value of [`KEY`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Note {
    steps: Shape,
    #[serde(with = "json")]
    stored: Picture,
    is_depth: bool,
}

/// Steps, and the pictures that they start from.
#[derive(Debug, Clone)]
pub(crate) struct Shaped {
    pub steps: Shape,
    /// What the packets hold.
    pub stored: Picture,
    /// Whether they are distances, between which there is nothing to interpolate.
    is_depth: bool,
    geometry: Geometry,
}

impl Shaped {
    pub(super) fn new(steps: Shape, stored: Picture, is_depth: bool) -> Result<Self, Fault> {
        Ok(Self { geometry: Geometry::new(&steps, &stored)?, steps, stored, is_depth })
    }

    /// What [`Self::describe`] left in a descriptor. A note that does not lead to the descriptor's own
    /// picture came with a file, and is only text.
    pub fn of(stream: &Stream) -> Option<Self> {
        let (_, note) = stream.metadata.iter().rfind(|(key, _)| key == KEY)?;
        let Note { steps, stored, is_depth } = serde_json::from_str(note).ok()?;
        steps.check().ok()?;
        let shaped = Self::new(steps, stored, is_depth).ok()?;
        (stream.picture.as_ref() == Some(&shaped.picture())).then_some(shaped)
    }

    pub(super) fn describe(self, source: &Stream) -> Stream {
        let mut stream = source.clone();
        if Self::of(source).is_some() {
            stream.metadata.retain(|(key, _)| key != KEY);
        }
        let Shape { swap_red_blue, range, .. } = self.steps;
        let turns = self.geometry.turn != Orientation::of_picture(&self.stored);
        if !(swap_red_blue || turns || self.geometry.cuts_or_scales() || range.is_some()) {
            return stream;
        }
        stream.picture = Some(self.picture());
        stream.calibration = (source.calibration.as_ref())
            .map(|given| calibration::follow(given, &self.stored, &self.geometry));
        if range.is_some() {
            let data = &mut stream.fields[Stream::DATA];
            (data.role, data.unit, data.conversion, data.offset) = Default::default();
        }
        let note = Note { steps: self.steps, stored: self.stored, is_depth: self.is_depth };
        stream.metadata.push((KEY.into(), serde_json::to_string(&note).unwrap_or_default()));
        stream
    }

    /// What the steps make.
    pub fn picture(&self) -> Picture {
        let mut picture = Picture::new(self.geometry.size[0], self.geometry.size[1]);
        picture.pixel_aspect = self.geometry.pixel_aspect;
        picture.pixel_format = self.stored.pixel_format.clone();
        picture
    }

    /// Whether the steps take the samples as they are stored, whatever their development.
    pub fn has_range(&self) -> bool {
        self.steps.range.is_some()
    }

    /// Shapes the values of one stored picture of depth.
    pub fn depth<T: Copy + Default>(&self, pixels: Vec<T>) -> Vec<T> {
        self.geometry.nearest(pixels, [self.stored.width, self.stored.height])
    }

    /// How to shape JPEGs with less work than [`Self::filters`], if the steps only shrink a part of them: how
    /// often the decoder halves their sides, and the filters up to the last `scale`, which takes further options.
    ///
    /// Halving averages whole blocks, so it moves nothing as long as every edge lies between two of them.
    pub fn shortcut(&self) -> Option<(u32, String)> {
        let Geometry { turn, turned, kept, filled, size, pixel_aspect } = self.geometry;
        let is_plain = !(self.is_depth || self.has_range() || self.steps.swap_red_blue);
        let is_even = |sides: &[[u32; 2]], halvings: u32| {
            sides.as_flattened().iter().all(|side| side.is_multiple_of(2 << halvings))
        };
        if !is_plain || filled.size != size || pixel_aspect.is_some() || !is_even(&[size], 0) {
            return None;
        }
        // Colour has half the resolution, so its edges must stay whole as well.
        let halvings = (0..=3).rev().find(|&halvings| {
            is_even(&[turned, kept.corner, kept.size], halvings)
                && (0..2).all(|axis| kept.size[axis] >> halvings >= size[axis])
        })?;
        let stored = [self.stored.width, self.stored.height];
        let [[width, height], [x, y], [kept_width, kept_height]] =
            [stored, kept.corner, kept.size].map(|pair| pair.map(|side| side >> halvings));
        let filters = format!(
            ",scale={width}:{height}:flags={SMOOTH}{},crop={kept_width}:{kept_height}:{x}:{y}:exact=1,\
             scale={}:{}:flags=bicubic+accurate_rnd",
            turn.filters(),
            size[0],
            size[1]
        );
        Some((halvings, filters))
    }

    /// ffmpeg's filters for decoded pictures, each behind a comma. They give planar RGB, but
    /// codes for depth keep their format and their values.
    pub fn filters(&self, holds_codes: bool) -> String {
        let Geometry { turn, turned, kept, filled, size, pixel_aspect } = self.geometry;
        let mut filters = String::new();
        let mut add = |filter: String| filters.push_str(&filter);
        let stored = self.stored.pixel_format.as_deref();
        let bits =
            DEEP_GREYS.iter().position(|&it| Some(it) == stored).map_or(16, |at| 10 + 2 * at);
        let splits_chroma =
            [turned, kept.corner, kept.size].as_flattened().iter().any(|it| it % 2 == 1);
        if self.has_range() || holds_codes {
            // Scaling would stretch values that a video calls those of television.
            add(",setparams=range=pc".into());
        }
        add(format!(",scale={}:{}:flags={SMOOTH}", self.stored.width, self.stored.height));
        if self.has_range() {
            add(format!(",format=gray{bits}le"));
        } else if splits_chroma && !holds_codes {
            add(format!(",scale=flags={SMOOTH},format=gbrp"));
        }
        add(turn.filters());
        if kept != Window::whole(turned) {
            let Window { corner: [x, y], size: [width, height] } = kept;
            add(format!(",crop={width}:{height}:{x}:{y}:exact=1"));
        }
        let Window { corner: [x, y], size: [width, height] } = filled;
        let flags = if self.is_depth || holds_codes { NEAREST } else { SMOOTH };
        add(format!(",scale={width}:{height}:flags={flags}"));
        if let Some([low, high]) = self.steps.range {
            let (span, step) = (high - low, 1 << (bits - 8));
            add(format!(
                ",format=gray{bits}le,lut=c0='round(clip((val-{low})*255/{span},0,255))*{step}',scale=flags={SMOOTH}"
            ));
        }
        if !holds_codes {
            add(",format=gbrp".into());
        }
        if self.steps.swap_red_blue {
            add(",shuffleplanes=0:2:1".into());
        }
        if filled.size != size {
            add(format!(",pad={}:{}:{x}:{y}:black", size[0], size[1]));
            if holds_codes {
                // In grey, ffmpeg's black is that of television, which is not 0.
                let (right, bottom) = (x + width - 1, y + height - 1);
                add(format!(
                    ",geq=lum='p(X,Y)*between(X,{x},{right})*between(Y,{y},{bottom})':i=n"
                ));
            }
        }
        // Scaling would otherwise tell players to undo a stretch.
        if pixel_aspect.is_none() {
            add(",setsar=1".into());
        }
        filters
    }
}
