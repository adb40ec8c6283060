//! A recording with only some of its streams.

use std::collections::HashSet;
use std::ops::{Deref, Range};

use crate::{Batches, Catalog, Error, Recording, Result, Select};

/// Some of a recording's streams, as a recording with a hash of its own.
///
/// It keeps the metadata, the reference clock, the clocks and frames that its streams use and those they
/// lead to, and the attachments of the recording and of its streams. With every stream it keeps everything.
pub struct Subset<R> {
    whole: R,
    catalog: Catalog,
    streams: Vec<usize>,
    attachments: Vec<usize>,
}

impl<R: Deref<Target: Recording>> Subset<R> {
    /// Keeps the streams whose name passes `keep`.
    pub fn new(whole: R, keep: impl Fn(&str) -> bool) -> Self {
        let (catalog, streams, attachments) = narrowed(whole.catalog(), &keep);
        Self { whole, catalog, streams, attachments }
    }
}

/// The catalog of a subset, and where its streams and its attachments are in the whole.
fn narrowed(all: &Catalog, keep: &dyn Fn(&str) -> bool) -> (Catalog, Vec<usize>, Vec<usize>) {
    let streams: Vec<_> =
        (0..all.streams.len()).filter(|&index| keep(&all.streams[index].name)).collect();
    let is_kept = |&index: &usize| all.attachments[index].stream.as_deref().is_none_or(keep);
    let attachments: Vec<_> = (0..all.attachments.len()).filter(is_kept).collect();
    let mut catalog = all.clone();
    if streams.len() < all.streams.len() {
        catalog.streams = streams.iter().map(|&index| all.streams[index].clone()).collect();
        catalog.attachments =
            attachments.iter().map(|&index| all.attachments[index].clone()).collect();
        let (mut clocks, mut frames) = (HashSet::new(), HashSet::new());
        for stream in streams.iter().map(|&index| &all.streams[index]) {
            clocks.extend(
                stream
                    .times
                    .iter()
                    .filter_map(|column| column.clock.as_ref())
                    .chain([&stream.clock]),
            );
            frames.extend(stream.all_fields().into_iter().filter_map(|field| field.frame.as_ref()));
        }
        // Whatever is named was declared earlier, so one backward pass finds whole chains.
        for clock in all.clocks.iter().rev() {
            clocks.extend(clock.against.as_ref().filter(|_| clocks.contains(&clock.name)));
        }
        for frame in all.frames.iter().rev() {
            frames.extend(frame.parent.as_ref().filter(|_| frames.contains(&frame.name)));
        }
        catalog.clocks.retain(|clock| clock.is_reference || clocks.contains(&clock.name));
        catalog.frames.retain(|frame| frames.contains(&frame.name));
    }
    (catalog, streams, attachments)
}

impl<R: Deref<Target: Recording> + Send + Sync> Recording for Subset<R> {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.streams.get(stream).map_or(0, |&stream| self.whole.sample_count(stream))
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        self.catalog.stream(stream)?;
        self.whole.read(self.streams[stream], samples, select)
    }

    fn attachment(&self, index: usize) -> Result<Vec<u8>> {
        let found = self.attachments.get(index);
        self.whole.attachment(
            *found
                .ok_or_else(|| Error::invalid(format!("there is no attachment number {index}")))?,
        )
    }
}
