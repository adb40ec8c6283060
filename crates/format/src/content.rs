use std::ops::Range;

use ca3_core::{Hash, Recording, Select, StreamHasher, combine_hashes};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::locator::Locator;
use crate::{Result, in_order};

/// A recording's content hash, with the finer hashes that say where a copy of it differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Content {
    /// The content hash.
    pub hash: Hash,
    /// Each stream, in catalog order.
    pub streams: Vec<StreamContent>,
    /// The hash of each attachment's bytes, in catalog order.
    pub attachments: Vec<Hash>,
}

/// What one stream holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StreamContent {
    /// How many samples.
    pub samples: u64,
    /// The stream's hash.
    pub hash: Hash,
    /// The first eight hex digits of each column's hash.
    columns: Vec<String>,
    locator: String,
}

/// Where a recording first differs from the content recorded for it.
#[derive(Debug)]
pub(crate) enum Difference {
    SampleCount {
        stream: usize,
        found: u64,
    },
    /// `column` counts the tick, the further times, then the fields.
    Samples {
        stream: usize,
        column: Option<usize>,
        samples: Option<Range<u64>>,
    },
    Attachment(usize),
    Descriptors,
}

impl Content {
    /// Reads all of a recording, its streams in parallel.
    pub fn of(recording: &dyn Recording) -> Result<Self> {
        let catalog = recording.catalog();
        let streams = (0..catalog.streams.len()).into_par_iter().map(|stream| {
            let mut locator = Locator::new(recording.sample_count(stream));
            let content = scan(recording, stream, Some(&mut locator))?;
            Ok(StreamContent { locator: locator.to_hex(), ..content })
        });
        let streams = in_order(streams)?;
        let attachments =
            (0..catalog.attachments.len()).map(|index| Ok(Hash::of(&recording.attachment(index)?)));
        let attachments = attachments.collect::<Result<Vec<_>>>()?;
        let hash = combine_hashes(
            catalog,
            &streams.iter().map(|stream| stream.hash).collect::<Vec<_>>(),
            &attachments,
        );
        Ok(Self { hash, streams, attachments })
    }

    /// `None` exactly when the recording has this content hash.
    pub(crate) fn difference(&self, recording: &dyn Recording) -> Result<Option<Difference>> {
        let in_streams = self.streams.par_iter().enumerate().map(|(stream, recorded)| {
            let found = scan(recording, stream, None)?;
            if found.samples != recorded.samples {
                return Ok(Some(Difference::SampleCount { stream, found: found.samples }));
            }
            if found.hash == recorded.hash {
                return Ok(None);
            }
            let mut locator = Locator::new(recorded.samples);
            scan(recording, stream, Some(&mut locator))?;
            let column = found
                .columns
                .iter()
                .zip(&recorded.columns)
                .position(|(found, recorded)| found != recorded);
            Ok(Some(Difference::Samples {
                stream,
                column,
                samples: locator.first_difference(&recorded.locator),
            }))
        });
        if let Some(difference) = in_order(in_streams)?.into_iter().flatten().next() {
            return Ok(Some(difference));
        }
        for (index, recorded) in self.attachments.iter().enumerate() {
            if Hash::of(&recording.attachment(index)?) != *recorded {
                return Ok(Some(Difference::Attachment(index)));
            }
        }
        let streams: Vec<_> = self.streams.iter().map(|stream| stream.hash).collect();
        let hash = combine_hashes(recording.catalog(), &streams, &self.attachments);
        Ok((hash != self.hash).then_some(Difference::Descriptors))
    }
}

fn scan(
    recording: &dyn Recording,
    index: usize,
    mut locator: Option<&mut Locator>,
) -> Result<StreamContent> {
    let stream = &recording.catalog().streams[index];
    let mut hasher = StreamHasher::new(stream);
    let mut count = 0;
    for batch in recording.read_all(index, Select::All)? {
        let batch = batch?;
        let samples = batch.to_samples(stream)?;
        hasher.update(&samples);
        if let Some(locator) = &mut locator {
            locator.update(&samples);
        }
        count += samples.len() as u64;
    }
    let digest = hasher.finish(stream);
    let columns = digest.columns.iter().map(|hash| format!("{hash:.8}")).collect();
    Ok(StreamContent { samples: count, hash: digest.hash, columns, locator: String::new() })
}
