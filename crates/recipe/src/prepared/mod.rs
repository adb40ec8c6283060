//! A recording in which the messages that a recipe draws on are signals, so that rows can show them.

mod joints;
mod uses;

use std::collections::BTreeMap;
use std::ops::Range;

use ca3_core::{Batches, Catalog, Kind, Recording, Select};

use self::joints::Joints;
pub use self::joints::LAST_POINT;
pub(crate) use self::joints::{is_trajectory, names_joints};
use crate::syntax::feature::Operand;
use crate::{Recipe, Result, Selector};

/// A recording with the same streams and times as its source. Some of its events are signals, and in those that
/// name their joints in each message, the numbers are by joint.
pub struct Prepared<'a> {
    pub(crate) source: &'a dyn Recording,
    /// `None` if it is the source's.
    catalog: Option<Catalog>,
    joints: BTreeMap<usize, Joints>,
}

impl<'a> Prepared<'a> {
    /// Prepares the streams that a recipe's features draw on.
    pub fn new(source: &'a dyn Recording, recipe: &Recipe) -> Result<Self> {
        let mut streams = Vec::new();
        for operand in recipe.features.iter().flat_map(|feature| feature.operands()) {
            if let Operand::Select { place, selector, .. } = operand {
                streams.push(
                    Selector::new(selector)
                        .owner(source.catalog())
                        .map_err(|it| place.mistake(it))?,
                );
            }
        }
        streams.sort_unstable();
        streams.dedup();
        Self::of(source, streams)
    }

    /// Prepares every stream that names its joints.
    pub fn all(source: &'a dyn Recording) -> Result<Self> {
        let streams = &source.catalog().streams;
        Self::of(source, (0..streams.len()).filter(|&at| names_joints(&streams[at])))
    }

    fn of(source: &'a dyn Recording, streams: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut prepared = Self { source, catalog: None, joints: BTreeMap::new() };
        for index in streams {
            let stream = &source.catalog().streams[index];
            let joints = Joints::find(source, index)?;
            if joints.is_some() || stream.kind == Kind::Events {
                let own =
                    &mut prepared.catalog.get_or_insert_with(|| source.catalog().clone()).streams
                        [index];
                own.kind = Kind::Signal;
                joints.iter().for_each(|joints| joints.describe(own));
                prepared.joints.extend(joints.map(|joints| (index, joints)));
            }
        }
        Ok(prepared)
    }
}

impl Recording for Prepared<'_> {
    fn catalog(&self) -> &Catalog {
        self.catalog.as_ref().unwrap_or(self.source.catalog())
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.source.sample_count(stream)
    }

    fn read(
        &self,
        stream: usize,
        samples: Range<u64>,
        select: Select,
    ) -> ca3_core::Result<Batches<'_>> {
        let Some(joints) = self.joints.get(&stream) else {
            return self.source.read(stream, samples, select);
        };
        // Which joints a message lacks shows only in its names.
        let batches = self.source.read(stream, samples, Select::All)?;
        Ok(Box::new(batches.map(move |batch| joints.arrange(batch?))))
    }

    fn attachment(&self, index: usize) -> ca3_core::Result<Vec<u8>> {
        self.source.attachment(index)
    }
}
