//! A recording's hashes, and where a copy of it differs from them.

use std::ops::Range;

use ca3_core::{Hash, Recording, Select, StreamHasher, combine_hashes};
use rayon::prelude::*;

use crate::locator::Locator;
use ca3_format::{Content, Result, StreamContent, in_order};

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

/// Reads all of a recording, its streams in parallel.
pub fn content_of(recording: &dyn Recording) -> Result<Content> {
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
    Ok(Content { hash, streams, attachments })
}

/// `None` exactly when the recording has that content hash.
pub(crate) fn difference(
    content: &Content,
    recording: &dyn Recording,
) -> Result<Option<Difference>> {
    let in_streams = content.streams.par_iter().enumerate().map(|(stream, recorded)| {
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
    for (index, recorded) in content.attachments.iter().enumerate() {
        if Hash::of(&recording.attachment(index)?) != *recorded {
            return Ok(Some(Difference::Attachment(index)));
        }
    }
    let streams: Vec<_> = content.streams.iter().map(|stream| stream.hash).collect();
    let hash = combine_hashes(recording.catalog(), &streams, &content.attachments);
    Ok((hash != content.hash).then_some(Difference::Descriptors))
}

fn scan(
    recording: &dyn Recording,
    index: usize,
    mut locator: Option<&mut Locator>,
) -> Result<StreamContent> {
    let stream = &recording.catalog().streams[index];
    let mut hasher = StreamHasher::new(stream);
    let mut count = 0;
    let mut batches = recording.read_all(index, Select::All)?;
    let mut next = batches.next();
    while let Some(batch) = next.transpose()? {
        let samples = batch.to_samples(stream)?;
        // One stream often holds nearly all the bytes, so its hashing has a thread of its own.
        let the_rest = || {
            locator.iter_mut().for_each(|locator| locator.update(&samples));
            batches.next()
        };
        (next, ()) = rayon::join(the_rest, || hasher.update(&samples));
        count += samples.len() as u64;
    }
    let digest = hasher.finish(stream);
    let columns = digest.columns.iter().map(|hash| format!("{hash:.8}")).collect();
    Ok(StreamContent { samples: count, hash: digest.hash, columns, locator: String::new() })
}
