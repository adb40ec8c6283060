//! A recording as it is described.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};

use ca3_core::{
    Batch, Batches, Catalog, Clock, Frame, Handedness, Recording, Result, Select, Stream,
};

use super::groups::{self, Origin};
use super::stream::Making;
use super::{Description, Misdescribed};
use crate::metadata::{Dropped, Secrets, drop_matching};

/// A recording with what is said of its streams. It has a hash of its own, unless it said all that itself.
pub struct Described<R> {
    given: R,
    catalog: Catalog,
    /// By stream, for those whose samples change.
    makings: BTreeMap<usize, Vec<Making>>,
    /// For each attachment its position among the given ones, and its bytes if they were edited.
    attachments: Vec<(usize, Option<Vec<u8>>)>,
    secrets: Secrets,
    warnings: Vec<String>,
}

impl<R: Deref<Target: Recording>> Described<R> {
    /// Applies descriptions by their streams' names, and passes over those of streams that it lacks.
    pub fn new(given: R, said: &BTreeMap<String, Description>) -> Result<Self, Misdescribed> {
        let (mut catalog, mut makings) = (given.catalog().clone(), BTreeMap::new());
        for (name, description) in said {
            let Some(index) = catalog.stream_index(name) else { continue };
            let wrong = |(key, problem)| Misdescribed { stream: name.clone(), key, problem };
            let own = &given.catalog().streams[index];
            let (stream, fields) = description.apply(own, &catalog).map_err(wrong)?;
            let is_same =
                |(at, it): (usize, &Making)| it.origin == Origin::Field(at) && it.blanks.is_none();
            if fields.len() != own.fields.len() || !fields.iter().enumerate().all(is_same) {
                makings.insert(index, fields);
            }
            declare_named(&stream, &mut catalog);
            // The other streams are as they were, so it is checked in a catalog without them.
            let mut alone = Catalog::default();
            (alone.clocks, alone.frames) = (catalog.clocks.clone(), catalog.frames.clone());
            alone.streams.push(stream);
            let checked = alone.checked().map_err(|error| wrong(("vectors", error.to_string())))?;
            catalog.streams.splice(index..=index, checked.streams);
        }
        let attachments = (0..catalog.attachments.len()).map(|index| (index, None)).collect();
        let (secrets, warnings) = Default::default();
        Ok(Self { given, catalog, makings, attachments, secrets, warnings })
    }

    /// Leaves out the metadata that the patterns of `--drop-metadata` match.
    pub fn without(self, patterns: &[String]) -> Result<Self>
    where
        R: Send + Sync,
    {
        if patterns.is_empty() {
            return Ok(self);
        }
        let Dropped { headers, secrets, warnings } = drop_matching(&self, patterns)?;
        let attachments =
            headers.attachments.iter().map(|it| (it.origin, it.edited_bytes())).collect();
        Ok(Self { catalog: headers.catalog, attachments, secrets, warnings, ..self })
    }

    /// Takes what was dropped out of the notes of reading it, and adds what the user should hear of that.
    pub fn amend(&self, notes: &mut ca3_format::Notes) {
        for note in notes.warnings.iter_mut().chain(&mut notes.losses).chain(&mut notes.doubts) {
            *note = self.secrets.erased(note).unwrap_or(std::mem::take(note));
        }
        notes.warnings.extend(self.warnings.iter().cloned());
    }

    /// Whether it differs from the recording that it was given.
    pub fn differs(&self) -> bool {
        // As text, since a descriptor may hold a NaN.
        let text = |catalog| ca3_core::json::to_json(catalog).to_string();
        text(&self.catalog) != text(self.given.catalog())
            || self.attachments.iter().any(|it| it.1.is_some())
    }

    /// The recording that it was given.
    pub fn given(&self) -> &R {
        &self.given
    }

    fn remake(&self, stream: usize, makings: &[Making], batch: &Batch) -> Result<Batch> {
        let own = &self.given.catalog().streams[stream].fields;
        let mut made = Batch::new(batch.ticks.clone(), Vec::new()).with_times(batch.times.clone());
        for (Making { origin, blanks }, field) in
            makings.iter().zip(&self.catalog.streams[stream].fields)
        {
            let before = blanks.as_ref().map_or(field, |(before, _)| before);
            let (mut values, mut codes) = match origin {
                &Origin::Field(at) => {
                    (batch.values[at].clone(), batch.validity.get(at).cloned().flatten())
                }
                Origin::Group(places) => groups::gather(before, places, own, batch)?,
            };
            if let Some((_, missing)) = blanks {
                let given = codes.as_ref().map_or(&[][..], |codes| codes.values());
                let blanked = missing.blank(field, &values, given)?;
                (values, codes) = (blanked.0, Some(blanked.1));
            }
            made.values.push(values);
            made.validity.push(codes);
        }
        Ok(made)
    }
}

/// Adds the clock and the frames that a stream names, if they are new. Nothing links such a clock yet.
fn declare_named(stream: &Stream, catalog: &mut Catalog) {
    if catalog.clock(&stream.clock).is_none() {
        catalog.clocks.push(Clock::unlinked(&stream.clock));
    }
    for name in stream.fields.iter().filter_map(|field| field.frame.as_ref()) {
        if catalog.frame(name).is_none() {
            catalog.frames.push(Frame::new(name, Handedness::Right));
        }
    }
}

impl<R: Deref<Target: Recording> + Send + Sync> Recording for Described<R> {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.given.sample_count(stream)
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let Some(makings) = self.makings.get(&stream) else {
            return self.given.read(stream, samples, select);
        };
        // Validity follows from the values, so they are needed even where only it is wanted.
        let mut blanked = makings.iter().filter_map(|it| it.blanks.as_ref());
        let needs_all = select == Select::All || blanked.any(|it| it.0.ty.fixed_size().is_none());
        let batches = self.given.read(
            stream,
            samples,
            if needs_all { Select::All } else { Select::Fixed },
        )?;
        Ok(Box::new(batches.map(move |batch| {
            Ok(self
                .remake(stream, makings, &batch?)?
                .selected(&self.catalog.streams[stream], select))
        })))
    }

    fn attachment(&self, index: usize) -> Result<Vec<u8>> {
        match self.attachments.get(index) {
            Some((_, Some(edited))) => Ok(edited.clone()),
            Some((origin, None)) => self.given.attachment(*origin),
            None => self.given.attachment(usize::MAX),
        }
    }
}
