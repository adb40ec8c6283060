//! Reading an exported recording back from its two shards.

pub(crate) mod check;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_core::{Batch, Batches, Column, Samples, Select, Stream};
use ca3_format::{Manifest, Names, Result, Stored, View, derived_columns, existing, stored_fields};

use crate::layout::Details;
use crate::layout::array_record::Shard;
use crate::layout::columns::Form;
use crate::layout::documents::ANNOTATIONS;
use crate::layout::record::{self, Record, Summary};
use crate::layout::tables;

/// An exported recording as it is now.
pub(crate) struct Export {
    pub data: Arc<Shard>,
    pub summaries: Arc<Shard>,
    pub window_rows: usize,
    /// The records of each table, by its name.
    pub places: BTreeMap<String, Vec<Place>>,
    /// What the summaries have and the recording has not.
    added: BTreeSet<String>,
    streams: Vec<StreamTable>,
}

/// A record's number in the shards, and the samples of its table that it holds.
pub(crate) struct Place {
    pub record: u64,
    pub samples: Range<u64>,
}

struct StreamTable {
    name: String,
    stream: Stream,
    forms: Vec<Form>,
}

impl Export {
    pub fn open(root: &Path, manifest: &Manifest) -> Result<Self> {
        let (details, names): (Details, _) = (manifest.details()?, Names::of(&manifest.catalog));
        let [data, summaries] = details.objects().map(|it| Shard::open(&existing(root, &it.path)?));
        let streams = manifest.catalog.streams.iter().enumerate().map(|(at, stream)| StreamTable {
            name: tables::name(&names, Some(at)),
            stream: stream.clone(),
            forms: tables::stored_forms(stream, &names, at),
        });
        let mut export = Self {
            data: data?,
            summaries: summaries?,
            window_rows: details.window_rows,
            places: BTreeMap::new(),
            added: BTreeSet::new(),
            streams: streams.collect(),
        };
        export.find_records()?;
        if root.join(ANNOTATIONS).exists() {
            export.added.insert(format!("the dataset's folder {ANNOTATIONS}"));
        }
        Ok(export)
    }

    fn find_records(&mut self) -> Result<()> {
        let known: BTreeMap<_, _> =
            self.streams.iter().map(|table| (&table.name[..], table.field_names())).collect();
        let mut reader = self.summaries.reader()?;
        for record in 0..self.summaries.count() {
            let summary: Summary = reader.read(record, |json| record::parse(json))?;
            let table = summary.metadata.get(tables::TABLE).and_then(|name| name.as_str());
            let table = table.unwrap_or_default();
            if let Some(names) = known.get(table) {
                let added = summary.fields.keys().filter(|name| !names.contains(&name[..]));
                self.added.extend(added.map(|name| format!("the field {name:?} of {table}")));
            } else if table != tables::ALIGNED {
                self.added.insert(format!("the record {:?}", summary.id));
            }
            let count = summary.fields.get(tables::TICK).and_then(|ticks| ticks.shape.first());
            let places = self.places.entry(table.to_owned()).or_default();
            let first = places.last().map_or(0, |place| place.samples.end);
            let end = first.saturating_add(count.map_or(0, |&count| count as u64));
            places.push(Place { record, samples: first..end });
        }
        self.added.extend(
            (self.data.count() > self.summaries.count())
                .then(|| format!("record {}, which has no summary,", self.summaries.count())),
        );
        Ok(())
    }

    pub fn places_of(&self, table: &str) -> &[Place] {
        self.places.get(table).map_or(&[], Vec::as_slice)
    }
}

impl StreamTable {
    fn field_names(&self) -> BTreeSet<&str> {
        let stored = self.forms.iter().flat_map(|form| &form.leaves).map(|leaf| &leaf.name[..]);
        stored.chain(derived_columns(self.stream.kind).iter().copied()).collect()
    }

    fn batch(&self, record: &Record, count: usize, select: Select) -> Result<Batch, String> {
        let columns = self.forms.iter().map(|form| form.join(record, count));
        let mut times = columns.collect::<Result<Vec<_>, _>>()?;
        let in_video = stored_fields(&self.stream).start;
        let mut columns = vec![Column::default(); in_video];
        columns.extend(times.drain(1 + self.stream.times.len()..));
        let times = times.into_iter().map(|column| column.values).collect();
        let select = if in_video > 0 && select == Select::All { Select::Fixed } else { select };
        Batch::from_samples(&self.stream, &Samples { times, columns }, select)
            .map_err(|error| error.to_string())
    }
}

impl Stored for Export {
    fn sample_count(&self, stream: usize) -> u64 {
        let last = self.streams.get(stream).and_then(|table| self.places_of(&table.name).last());
        last.map_or(0, |place| place.samples.end)
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let Some(table) = self.streams.get(stream).filter(|_| !samples.is_empty()) else {
            return Ok(Box::new(std::iter::empty()));
        };
        let (places, Range { start, end }) = (self.places_of(&table.name), samples);
        let places = &places[places.partition_point(|place| place.samples.end <= start)..];
        let places = places.iter().take_while(move |place| place.samples.start < end);
        let mut reader = self.data.reader()?;
        Ok(Box::new(places.map(move |Place { record, samples }| {
            let batch = reader.read(*record, |bytes| {
                let count = (samples.end - samples.start) as usize;
                let batch = table.batch(&Record::decode(bytes)?, count, select);
                batch.map_err(|problem| format!("{}: {problem}", table.name))
            })?;
            let skipped = start.saturating_sub(samples.start);
            Ok(batch.slice(skipped as usize, (end - samples.start - skipped) as usize))
        })))
    }

    fn file(&self, _stream: usize) -> PathBuf {
        self.data.path().to_owned()
    }

    fn additions(&self) -> Result<Vec<String>> {
        Ok(self.added.iter().cloned().collect())
    }

    fn check(&self, view: &View<'_>) -> Result<()> {
        check::records(self, view)
    }
}
