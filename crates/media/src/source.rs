//! A frames stream, opened for reading packets in any order.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray};
use ca3_core::{Batches, Encoding, FrameIndex, Picture, Recording, Select, Stream};

use crate::codec::Coding;
use crate::shape::Shaped;
use crate::{Development, Error, Orientation, Result};

pub(crate) struct Source<'a> {
    recording: &'a dyn Recording,
    position: usize,
    pub stream: &'a Stream,
    pub encoding: &'a Encoding,
    /// What its packets hold.
    pub picture: Picture,
    pub shaped: Option<Shaped>,
    pub coding: Coding,
    pub development: Option<Development>,
    pub index: FrameIndex,
    /// Each sample's place in presentation order, hidden samples counted.
    pub rank: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn open(recording: &'a dyn Recording, position: usize) -> Result<Self> {
        let stream = recording.catalog().stream(position).map_err(ca3_core::Error::from)?;
        let (Some(encoding), Some(picture)) = (stream.encoding(), &stream.picture) else {
            return Err(Error::Stream {
                stream: stream.name.clone(),
                problem: "it holds no pictures".into(),
            });
        };
        let index = FrameIndex::read(recording, position)?;
        let mut presented: Vec<usize> = (0..index.order().len()).collect();
        presented.sort_by_key(|&sample| index.order()[sample]);
        let mut rank = vec![0; presented.len()];
        for (place, sample) in presented.into_iter().enumerate() {
            rank[sample] = place;
        }
        let coding = Coding::from_name(&encoding.name);
        let development = Development::of(stream, coding)
            .map_err(|problem| Error::Stream { stream: stream.name.clone(), problem })?;
        let shaped = Shaped::of(stream);
        let picture = shaped.as_ref().map_or(picture, |it| &it.stored).clone();
        let development = development.filter(|_| !shaped.as_ref().is_some_and(Shaped::has_range));
        Ok(Self {
            recording,
            position,
            stream,
            encoding,
            picture,
            shaped,
            coding,
            development,
            index,
            rank,
        })
    }

    /// Whether no encoder may change its samples.
    pub fn holds_depth(&self) -> bool {
        crate::holds_depth_codes(self.stream)
    }

    pub fn sample_count(&self) -> usize {
        self.rank.len()
    }

    /// Whether the source says that decoding can start at a sample.
    pub fn is_keyframe(&self, sample: usize) -> bool {
        self.coding.is_still() || self.index.keyframes()[sample]
    }

    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::Stream { stream: self.stream.name.clone(), problem: problem.into() }
    }

    /// The samples that hold these frames.
    pub fn samples_of(&self, frames: &[u64]) -> Result<Vec<usize>> {
        let samples = self.index.samples();
        let sample_of = |&frame: &u64| match usize::try_from(frame)
            .ok()
            .and_then(|frame| samples.get(frame))
        {
            Some(&sample) => Ok(sample as usize),
            None => Err(self
                .error(format!("it has {} frames, so there is no frame {frame}", samples.len()))),
        };
        frames.iter().map(sample_of).collect()
    }

    /// How a message names a sample.
    pub fn name_of(&self, sample: usize) -> String {
        self.index.frames()[sample]
            .map_or_else(|| format!("packet {sample}"), |frame| format!("frame {frame}"))
    }

    /// The picture once it is turned upright and shaped.
    pub fn shown(&self) -> Picture {
        if let Some(shaped) = &self.shaped {
            return shaped.picture();
        }
        let turn = Orientation::of_picture(&self.picture);
        let [width, height] = turn.size_of([self.picture.width, self.picture.height]);
        let mut shown = Picture::new(width, height);
        shown.pixel_aspect =
            self.picture.pixel_aspect.map(|it| if turn.transposes() { it.inverse() } else { it });
        shown
    }

    /// The filters that make [`Self::shown`] of decoded pictures, each behind a comma. `conversion` is
    /// further options of ffmpeg's `scale`, and the filters that follow it.
    pub fn shown_filters(&self, conversion: &str) -> String {
        let Picture { width, height, .. } = self.picture;
        let Some(shaped) = &self.shaped else {
            let upright = Orientation::of_picture(&self.picture).filters();
            return format!(",scale={width}:{height}{conversion}{upright}");
        };
        let steps = shaped.filters(self.holds_depth());
        format!("{steps},scale=flags=bicubic+accurate_rnd{conversion}")
    }

    pub fn packets(&self) -> Packets<'_> {
        Packets { source: self, batches: None, batch: BinaryArray::new_null(0), first: 0 }
    }
}

/// Reads packets, fastest in rising order.
pub(crate) struct Packets<'a> {
    source: &'a Source<'a>,
    batches: Option<Batches<'a>>,
    batch: BinaryArray,
    first: usize,
}

impl Packets<'_> {
    pub fn get(&mut self, sample: usize) -> Result<&[u8]> {
        let source = self.source;
        while !(self.first..self.first + self.batch.len()).contains(&sample) {
            let follows = sample == self.first + self.batch.len();
            let batches = match self.batches.take().filter(|_| follows) {
                Some(batches) => batches,
                None => source.recording.read(
                    source.position,
                    sample as u64..source.sample_count() as u64,
                    Select::All,
                )?,
            };
            let batch = self.batches.insert(batches).next().transpose()?;
            let data =
                batch.and_then(|batch| batch.values.get(Stream::DATA)?.as_binary_opt().cloned());
            self.batch = data.ok_or_else(|| source.error(format!("packet {sample} is missing")))?;
            self.first = sample;
        }
        Ok(self.batch.value(sample - self.first))
    }
}
