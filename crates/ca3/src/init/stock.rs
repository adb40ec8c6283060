//! Takes stock of the inputs: which streams they have, and what all of them have alike.

use std::collections::{BTreeMap, BTreeSet};

use ca3_core::{Field, Recording, Stream, Type};
use ca3_recipe::Prepared;
use ca3_timesync::{Alignment, Span};

use super::markers::{self, Sayings};
use crate::error::all_or_named;
use crate::input::Source;
use crate::new_file::scratch_in;
use crate::progress::run_stage_until;
use crate::shaping::upright_size;
use crate::{Options, Progress, Result};

/// Recordings are read in rounds, each spread over all of them, until so much has been read.
const ROUND: usize = 16;
const MOST_RECORDINGS: usize = 1024;
const MOST_BYTES: u64 = 4 << 30;
/// A trial reads everything again.
const MOST_BYTES_TRIED: u64 = 2 << 30;
/// So many values of each key of the metadata are remembered.
const MOST_VALUES: usize = 8;

#[derive(Default)]
pub(super) struct Stock {
    pub recordings: usize,
    /// How many of those were read.
    pub read: usize,
    pub streams: BTreeMap<String, Listed>,
    /// The rate of each recording's rows.
    pub rates: Vec<f64>,
    /// A stream whose clock nothing links to that of the rows, in words.
    pub unlinked: Option<String>,
    pub metadata: BTreeMap<String, BTreeSet<String>>,
    tried: usize,
    bytes: u64,
}

/// A stream of the recordings that have samples of it.
pub(super) struct Listed {
    /// With only the fields and the joints that it has in all of those.
    pub stream: Stream,
    /// Whether that is less than it has in some.
    pub is_narrowed: bool,
    pub recordings: usize,
    pub samples: u64,
    pub rate_hz: Option<f64>,
    /// Whether the rows of some recording never show it.
    pub meets_no_row: bool,
    /// Each upright size of its pictures, with the number of recordings.
    pub sizes: BTreeMap<[u32; 2], usize>,
    /// What its fields of text and its flags say, by field.
    pub sayings: BTreeMap<String, Sayings>,
}

impl Stock {
    /// A recording that cannot be read is passed over, unless none can be.
    pub fn take(
        sources: &[Source],
        options: &Options,
        span: Span,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mut stock, mut failures) =
            (Self { recordings: sources.len(), ..Self::default() }, Vec::new());
        let rounds = sources.len().div_ceil(ROUND);
        for round in 0..rounds {
            if stock.bytes > MOST_BYTES || stock.tried >= MOST_RECORDINGS {
                break;
            }
            let chosen: Vec<_> = sources.iter().skip(round).step_by(rounds).collect();
            let read = |_, source: &&Source| Self::of_one(source, options, span);
            for (source, one) in
                chosen.iter().zip(run_stage_until(progress, "reading", &chosen, read)?)
            {
                stock.tried += 1;
                match one {
                    Ok(one) => stock.add(one),
                    Err(error) => failures.push((source.name.as_str(), Err(error))),
                }
            }
        }
        if stock.read == 0 {
            let (names, errors): (Vec<_>, Vec<_>) = failures.into_iter().unzip();
            all_or_named::<()>(names, errors)?;
        }
        Ok(stock)
    }

    pub fn is_worth_a_trial(&self) -> bool {
        self.tried == self.recordings && self.bytes <= MOST_BYTES_TRIED
    }

    /// Whether a stream can be in a feature of every recording.
    pub fn is_shared(&self, listed: &Listed) -> bool {
        listed.recordings == self.read && !listed.meets_no_row
    }

    fn of_one(source: &Source, options: &Options, span: Span) -> ca3_format::Result<Self> {
        let scratch = scratch_in(&std::env::temp_dir())?;
        let staged = source.stage(scratch.path(), options)?;
        let whole = source.open(&staged)?;
        let chosen = options.chosen_streams(&*whole)?;
        let recording = Prepared::all(&chosen)?;
        let bytes = match staged.copied_bytes() {
            0 if source.path.is_file() => source.path.metadata().map_or(0, |it| it.len()),
            copied => copied,
        };
        let mut one = Self { read: 1, bytes, ..Self::default() };
        let mut timesync = options.timesync_for(&recording);
        let mut alignment = Alignment::resolve(&recording, &timesync, span);
        if let Err(error @ ca3_timesync::Error::UnlinkedClock { .. }) = &alignment {
            (one.unlinked, timesync.assume_synced) = (Some(error.to_string()), true);
            alignment = Alignment::resolve(&recording, &timesync, span);
        }
        // Rows that cannot be laid out may be the fault of a stream that no feature takes.
        let summary = alignment.ok().map(|alignment| alignment.summary());
        one.rates
            .extend(summary.as_ref().filter(|it| it.rows > 1).map(|it| it.rate.ratio().to_f64()));
        for (key, value) in &recording.catalog().metadata {
            one.metadata.entry(key.clone()).or_default().insert(ca3_report::clipped(value, 200));
        }
        for (index, stream) in recording.catalog().streams.iter().enumerate() {
            let (samples, summary) =
                (recording.sample_count(index), summary.as_ref().map(|it| &it.streams[index]));
            let listed = Listed {
                stream: stream.clone(),
                is_narrowed: false,
                recordings: usize::from(samples > 0),
                samples,
                rate_hz: summary.and_then(|it| it.rate_hz),
                meets_no_row: summary.is_some_and(|it| it.meets_no_row),
                sizes: upright_size(stream).map(|size| (size, 1)).into_iter().collect(),
                sayings: markers::read(&recording, index)?,
            };
            one.streams.insert(stream.name.clone(), listed);
        }
        Ok(one)
    }

    fn add(&mut self, one: Self) {
        (self.read, self.bytes) = (self.read + 1, self.bytes + one.bytes);
        self.rates.extend(one.rates);
        self.unlinked = self.unlinked.take().or(one.unlinked);
        for (key, values) in one.metadata {
            let known = self.metadata.entry(key).or_default();
            known.extend(values.into_iter().take(MOST_VALUES.saturating_sub(known.len())));
        }
        for (name, listed) in one.streams {
            match self.streams.get_mut(&name) {
                Some(known) if known.recordings > 0 => known.add(listed),
                _ => drop(self.streams.insert(name, listed)),
            }
        }
    }
}

impl Listed {
    fn add(&mut self, other: Self) {
        if other.recordings == 0 || other.stream.kind != self.stream.kind {
            return;
        }
        (self.recordings, self.samples) = (self.recordings + 1, self.samples + other.samples);
        self.meets_no_row |= other.meets_no_row;
        other
            .sizes
            .into_iter()
            .for_each(|(size, count)| *self.sizes.entry(size).or_default() += count);
        other
            .sayings
            .into_iter()
            .for_each(|(field, more)| self.sayings.entry(field).or_default().add(more));
        let elements =
            |stream: &Stream| stream.fields.iter().map(|it| it.ty.element_count()).sum::<usize>();
        let most = elements(&self.stream).max(elements(&other.stream));
        self.stream.fields.retain_mut(|field| {
            other
                .stream
                .field_index(&field.name)
                .is_some_and(|at| narrow(field, &other.stream.fields[at]))
        });
        self.is_narrowed |= elements(&self.stream) < most;
    }
}

/// Keeps the elements that both have. False if there are none.
fn narrow(field: &mut Field, other: &Field) -> bool {
    let (Some(scalar), [_]) = (field.ty.scalar(), &field.ty.shape()[..]) else {
        return field.ty.shape() == other.ty.shape()
            && field.ty.scalar().is_some() == other.ty.scalar().is_some();
    };
    if field.element_names.is_empty() {
        return field.ty.shape() == other.ty.shape();
    }
    field.element_names.retain(|name| other.element_names.contains(name));
    field.ty = Type::array(&[field.element_names.len() as u32], scalar);
    !field.element_names.is_empty()
}
