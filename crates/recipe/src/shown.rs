//! The recording that a model sees.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array};
use ca3_core::{Batch, Batches, Catalog, Field, Recording, Scalar, Select, Stream, arrays};
use ca3_timesync::{Alignment, Showing};

use crate::binding::{Binding, Made, computed};
use crate::feature::Rows;
use crate::syntax::OnGap;
use crate::{Applied, Episode, Feature, Numbers, Prepared, Result};

/// The signal that says which episode a row is in, where a target has one table for all.
const EPISODE_INDEX: &str = "episode_index";

/// A source as its recipe shows it. A feature of numbers is a signal with one sample for each row, and a camera
/// is the source's under its feature's name.
pub struct Shown<'a> {
    prepared: Prepared<'a>,
    applied: Applied,
    /// All the rows, with the source's streams.
    all: Alignment,
    /// The rows that are kept, if some are not: their stretches among all, and their own alignment.
    kept: Option<(Vec<Range<usize>>, Alignment)>,
    catalog: Catalog,
    /// For each stream but that of [`EPISODE_INDEX`], which is the last.
    made: Vec<Made>,
    alignment: Alignment,
    episodes: Vec<Episode>,
}

impl<'a> Shown<'a> {
    /// Applies stored decisions to the recording and the rows that they were made for.
    pub fn new(prepared: Prepared<'a>, all: Alignment, applied: Applied) -> Result<Self> {
        let fits = |it: &Episode| !it.rows.is_empty() && it.rows.end <= all.row_count();
        if !applied.episodes.iter().all(fits) {
            return Err(ca3_core::Error::invalid(
                "the stored episodes do not fit the recording's rows",
            )
            .into());
        }
        let binding =
            Binding::new(&prepared, &all, &applied.recipe, &applied.order, &applied.turns)?;
        let (streams, made): (Vec<_>, Vec<_>) = binding.streams.into_iter().unzip();
        let mut catalog = binding.aligned;
        (catalog.streams, catalog.attachments) = (streams, Vec::new());
        let is_free =
            catalog.stream_index(EPISODE_INDEX).is_none() && !prepared.catalog().streams.is_empty();
        if applied.drops_rows && applied.recipe.cuts_episodes() && is_free {
            let field = Field::new("value", Scalar::I64);
            catalog.streams.push(computed(EPISODE_INDEX, &all, vec![field]));
        }

        let stretches = applied.drops_rows.then(|| applied.kept_rows());
        let renumbered = |episode: &Episode| {
            let before = |row: usize| {
                stretches.iter().flatten().map(|it| it.end.min(row).saturating_sub(it.start)).sum()
            };
            if stretches.is_some() {
                episode.moved_to(before(episode.rows.start))
            } else {
                episode.clone()
            }
        };
        let episodes: Vec<_> = applied.episodes.iter().map(renumbered).collect();
        let kept = stretches.map(|stretches| {
            let alignment = all.keeping(&stretches);
            (stretches, alignment)
        });
        let showing = catalog.streams.iter().enumerate().map(|(at, stream)| Showing {
            stream,
            source: made.get(at).and_then(|it| it.sources().first().copied()).unwrap_or(0),
            is_computed: !matches!(made.get(at), Some(Made::Same { .. })),
        });
        let marks = episodes.iter().map(|episode| (episode.rows.clone(), episode.interval));
        let alignment =
            kept.as_ref().map_or(&all, |kept| &kept.1).showing(&showing.collect::<Vec<_>>(), marks);
        Ok(Self { prepared, applied, all, kept, catalog, made, alignment, episodes })
    }

    /// The decisions behind it.
    pub fn applied(&self) -> &Applied {
        &self.applied
    }

    /// The source with the streams that were aligned.
    pub fn prepared(&self) -> &Prepared<'a> {
        &self.prepared
    }

    /// All the rows of the timesync plan, with the source's streams.
    pub fn all_rows(&self) -> &Alignment {
        &self.all
    }

    /// The rows of the export, with the source's streams.
    pub fn source_rows(&self) -> &Alignment {
        self.kept.as_ref().map_or(&self.all, |kept| &kept.1)
    }

    /// The same rows with its own streams.
    pub fn alignment(&self) -> &Alignment {
        &self.alignment
    }

    /// Its episodes, in those rows.
    pub fn episodes(&self) -> &[Episode] {
        &self.episodes
    }

    /// The feature of numbers that a stream is.
    pub fn feature(&self, stream: usize) -> Option<&Feature> {
        if let Made::Feature(feature) = self.made.get(stream)? { Some(feature) } else { None }
    }

    /// Whether a stream has a name that the recipe gave it, which a target must leave as it is.
    pub fn is_named(&self, stream: usize) -> bool {
        !matches!(
            self.made.get(stream),
            Some(Made::Filled(_) | Made::Same { is_feature: false, .. })
        )
    }

    /// Whether a stream has a sample for each row, and not those of a stream of the source.
    pub fn is_computed(&self, stream: usize) -> bool {
        self.source_of(stream).is_none()
    }

    /// The stream of the source whose samples a stream has.
    pub fn source_of(&self, stream: usize) -> Option<usize> {
        if let Made::Same { source, .. } = self.made.get(stream)? { Some(*source) } else { None }
    }

    /// Whether the recipe says that a camera's last picture stands in for those that it lacks.
    pub fn holds(&self, stream: usize) -> bool {
        let name =
            self.source_of(stream).map(|source| &self.prepared.catalog().streams[source].name);
        name.and_then(|name| self.applied.recipe.fillings.get(name))
            .is_some_and(|it| it.on_gap == Some(OnGap::Hold))
    }

    /// The stretches among all rows that some of its own are, none longer than a batch.
    fn among_all(&self, rows: Range<usize>) -> Vec<Range<usize>> {
        let (whole, mut first, mut found) = (0..self.all.row_count(), 0, Vec::new());
        for stretch in self.kept.as_ref().map_or(std::slice::from_ref(&whole), |kept| &kept.0) {
            let [start, end] = [rows.start, rows.end]
                .map(|row| stretch.start + row.saturating_sub(first).min(stretch.len()));
            let step = self.alignment.batch_rows();
            found.extend((start..end).step_by(step).map(|start| start..end.min(start + step)));
            first += stretch.len();
        }
        found
    }

    fn compute(&self, stream: usize, rows: Range<usize>) -> Result<Batch> {
        let (descriptor, times) =
            (&self.catalog.streams[stream], self.all.row_times()[rows.clone()].to_vec());
        match self.made.get(stream) {
            Some(Made::Feature(feature)) => {
                let batch =
                    Batch::new(times, vec![Arc::new(Float64Array::from(Vec::<f64>::new()))]);
                with_numbers(batch, descriptor, &feature.read(&self.prepared, &self.all, rows)?)
            }
            Some(Made::Filled(input)) => {
                let mut all = Rows::new(&self.prepared, &self.all, rows.clone());
                let numbers = input.read(&mut all, rows.clone())?;
                with_numbers(all.batch(input.selection.stream, rows)?, descriptor, &numbers)
            }
            _ => {
                let mut numbers = vec![0; rows.len()];
                for (number, episode) in self.applied.episodes.iter().enumerate().rev() {
                    let [start, end] = [episode.rows.start, episode.rows.end]
                        .map(|it| it.clamp(rows.start, rows.end) - rows.start);
                    numbers[start..end].fill(number as i64);
                }
                Ok(Batch::new(times, vec![Arc::new(Int64Array::from(numbers))]))
            }
        }
    }
}

/// Replaces a batch's fields of numbers, which take the elements of each row in turn.
fn with_numbers(mut batch: Batch, stream: &Stream, numbers: &Numbers) -> Result<Batch> {
    let mut start = 0;
    for (at, field) in stream.fields.iter().enumerate() {
        let Some(scalar) = field.ty.scalar() else { continue };
        let own = start..start + field.ty.element_count();
        let values = columns(&numbers.values, numbers.width, own.clone());
        let values = values.into_iter().map(|value| if value.is_nan() { 0.0 } else { value });
        let flat: ArrayRef = match scalar {
            Scalar::Bool => {
                Arc::new(BooleanArray::from(values.map(|it| it != 0.0).collect::<Vec<_>>()))
            }
            Scalar::I64 => Arc::new(Int64Array::from_iter_values(values.map(|it| it as i64))),
            _ => Arc::new(Float64Array::from(values.collect::<Vec<_>>())),
        };
        batch.values[at] = arrays::reshape(flat, &field.ty.shape())?;
        let codes = columns(&numbers.codes, numbers.width, own.clone());
        (batch, start) = (batch.with_validity(at, codes), own.end);
    }
    Ok(batch)
}

/// Some cells of each row.
fn columns<T: Copy>(cells: &[T], width: usize, wanted: Range<usize>) -> Vec<T> {
    match wanted.len() == width {
        true => cells.to_vec(),
        false => cells.chunks(width).flat_map(|row| &row[wanted.clone()]).copied().collect(),
    }
}

impl Recording for Shown<'_> {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn sample_count(&self, stream: usize) -> u64 {
        match self.source_of(stream) {
            Some(source) => self.prepared.sample_count(source),
            None if stream < self.catalog.streams.len() => self.alignment.row_count() as u64,
            None => 0,
        }
    }

    fn read(
        &self,
        stream: usize,
        samples: Range<u64>,
        select: Select,
    ) -> ca3_core::Result<Batches<'_>> {
        self.catalog.stream(stream)?;
        if let Some(source) = self.source_of(stream) {
            return self.prepared.read(source, samples, select);
        }
        let stretches = self.among_all(samples.start as usize..samples.end as usize);
        Ok(Box::new(stretches.into_iter().map(move |rows| {
            self.compute(stream, rows).map_err(|error| match error {
                crate::Error::Recording(error)
                | crate::Error::Timesync(ca3_timesync::Error::Recording(error)) => error,
                other => ca3_core::Error::other(other),
            })
        })))
    }

    fn attachment(&self, index: usize) -> ca3_core::Result<Vec<u8>> {
        Err(ca3_core::Error::invalid(format!("a view has no attachment number {index}")))
    }
}
