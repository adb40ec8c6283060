//! The records of one scene as a recording.
//!
//! They are read twice: once to learn their order in time and which of them continue one another, and once
//! to copy their values.

use std::collections::{BTreeSet, HashMap, HashSet};

use ca3_core::{Batch, Clock, Column, Hash, Samples, Select, Sink, Stream, json};
use ca3_format::{AtPath, Error, Notes, Result};
use ca3_ingest::Distinct;
use ca3_ingest::time::Era;

use super::Context;
use super::fields::pairs;
use super::groups::{CLOCK, Group, Groups};
use super::listing::{Readers, Scene};
use crate::layout::record::{Metadata, Record};

const BATCH_BYTES: usize = 1 << 20;

/// What the first reading finds.
#[derive(Default)]
struct Survey {
    /// In the order of their starts.
    records: Vec<Surveyed>,
    /// The streams whose parts overlap, by the hash of their descriptors.
    overlapping: HashSet<Hash>,
    /// The entries on which all records agree.
    metadata: Option<Metadata>,
    unfit: BTreeSet<String>,
    is_counted: bool,
}

struct Surveyed {
    /// Its place in the scene.
    position: usize,
    start: Option<i64>,
    parts: Vec<Part>,
}

struct Part {
    signature: Hash,
    /// The samples of its stream in the dataset's earlier records.
    before: u64,
    ends: [i64; 2],
}

pub(super) fn import(scene: &Scene, context: &Context, sink: &mut dyn Sink) -> Result<Notes> {
    let Some((first_shard, _)) = scene.records.first() else { return Ok(Notes::default()) };
    let mut readers = Readers::default();
    let survey = Survey::of(scene, context, &mut readers)?;
    let Some(start) = survey.records.iter().find_map(|record| record.start) else {
        let problem = format!(
            "{:?} has no samples along a time axis. Name the axis, or a field of times, with --time-column, and give its \
             rate with --fps if it has no coordinate",
            scene.name
        );
        return Err(Error::file(first_shard.path(), problem));
    };
    let mut clock = Clock::reference(CLOCK);
    clock.utc_epoch_ns = (Era::of([start; 2]) == Era::Unix).then_some(0);
    sink.add_clock(clock)?;
    sink.add_metadata("dataset_id", &context.root.dataset_id)?;
    let metadata = survey.metadata.iter().chain([&context.root.metadata]).flat_map(pairs);
    metadata.into_iter().try_for_each(|(key, value)| sink.add_metadata(&key, &value))?;

    let mut streams = Streams { sink, joined: HashMap::new(), names: Distinct::default() };
    for surveyed in &survey.records {
        let (shard, index) = &scene.records[surveyed.position];
        let record = readers.read((shard, *index), Record::decode)?;
        let blame =
            |problem| Error::file(shard.path(), format!("record {:?}: {problem}", record.id));
        let groups = Groups::of(&record, context).map_err(blame)?;
        for (group, part) in groups.timed.iter().zip(&surveyed.parts) {
            let apart = survey.overlapping.contains(&part.signature).then_some(&record.id[..]);
            let stream = streams.find_or_add(&group.stream, apart).at(shard.path())?;
            for batch in batches(group, part.before) {
                streams.sink.append(stream, &batch.map_err(blame)?)?;
            }
        }
        let events = groups.events();
        let event = event(&record, &groups, &events, surveyed.start.unwrap_or(start));
        let stream = streams.find_or_add(&events, None).at(shard.path())?;
        streams.sink.append(stream, &event.map_err(blame)?)?;
    }
    Ok(survey.notes(scene))
}

impl Survey {
    fn of(scene: &Scene, context: &Context, readers: &mut Readers) -> Result<Self> {
        let (mut survey, mut counts) = (Self::default(), HashMap::new());
        for (position, (shard, index)) in scene.records.iter().enumerate() {
            let parts = readers.read((shard, *index), |bytes| {
                survey.add(&Record::decode(bytes)?, context, &mut counts)
            })?;
            let start = parts.iter().map(|part| part.ends[0]).min();
            survey.records.push(Surveyed { position, start, parts });
        }
        survey.records.sort_by_key(|record| record.start);
        let mut ends = HashMap::new();
        for Part { signature, ends: [first, last], .. } in
            survey.records.iter().flat_map(|it| &it.parts)
        {
            if ends.insert(signature, last).is_some_and(|end| first <= end) {
                survey.overlapping.insert(*signature);
            }
        }
        Ok(survey)
    }

    fn add(
        &mut self,
        record: &Record,
        context: &Context,
        counts: &mut HashMap<Hash, u64>,
    ) -> Result<Vec<Part>, String> {
        let agreed = self.metadata.get_or_insert_with(|| record.metadata.clone());
        agreed.retain(|key, value| record.metadata.get(key) == Some(value));
        let groups = Groups::of(record, context)?;
        self.unfit.extend(groups.unfit.iter().map(|&name| name.to_owned()));
        let part = |Group { stream, axis, timeline, .. }: &Group<'_>| {
            let signature = signature(stream);
            let count = counts.entry(signature).or_default();
            let before = std::mem::replace(count, *count + axis.length as u64);
            self.is_counted |= timeline.is_counted() && before > 0;
            let time = |at| timeline.times(at, before).next().unwrap_or(Ok((0, 0.0)));
            let (first, last) = (time(0)?.0, time(axis.length - 1)?.0);
            Ok(Part { signature, before, ends: [first.min(last), first.max(last)] })
        };
        groups.timed.iter().map(part).collect()
    }

    fn notes(&self, Scene { name, .. }: &Scene) -> Notes {
        let mut notes = Notes::default();
        if !self.overlapping.is_empty() {
            notes.warn(format!(
                "records of {name:?} overlap in time, so each has streams of its own"
            ));
        }
        if self.is_counted {
            notes.warn(format!(
                "records of {name:?} have no times, and were joined in their order with no gap"
            ));
        }
        for field in &self.unfit {
            notes.lose(format!(
                "the field {field:?} of {name:?} has an empty axis or too many, and was left out"
            ));
        }
        notes
    }
}

fn signature(stream: &Stream) -> Hash {
    Hash::of(json::to_json(stream).to_string().as_bytes())
}

/// The sink, with the streams that it has been given.
struct Streams<'a> {
    sink: &'a mut dyn Sink,
    joined: HashMap<Hash, usize>,
    names: Distinct,
}

impl Streams<'_> {
    /// `apart` is the id of a record whose part joins no other.
    fn find_or_add(&mut self, stream: &Stream, apart: Option<&str>) -> ca3_core::Result<usize> {
        let signature = signature(stream);
        if let Some(&known) = self.joined.get(&signature).filter(|_| apart.is_none()) {
            return Ok(known);
        }
        let mut stream = stream.clone();
        stream.name.extend(apart.map(|id| format!(".{id}")));
        stream.name = self.names.claim_with(&stream.name, "_");
        let added = self.sink.add_stream(stream)?;
        self.joined.insert(signature, added);
        Ok(added)
    }
}

fn batches<'a>(
    group: &'a Group<'_>,
    before: u64,
) -> impl Iterator<Item = Result<Batch, String>> + 'a {
    let Group { stream, axis, timeline, members } = group;
    let size: usize = stream.fields.iter().filter_map(|field| field.ty.fixed_size()).sum();
    let step = (BATCH_BYTES / (size + 16)).max(1);
    (0..axis.length).step_by(step).map(move |first| {
        let samples = first..axis.length.min(first + step);
        let mut times = vec![Vec::new(); 2];
        for time in timeline.times(first, before).take(samples.len()) {
            let (tick, float) = time?;
            times[0].extend(tick.to_le_bytes());
            times[1].extend(float.to_le_bytes());
        }
        let times = times.into_iter().take(1 + stream.times.len()).map(Into::into).collect();
        let columns = members.iter().map(|member| member.column(samples.clone())).collect();
        to_batch(stream, &Samples { times, columns })
    })
}

fn event(
    record: &Record,
    groups: &Groups<'_>,
    stream: &Stream,
    time: i64,
) -> Result<Batch, String> {
    let texts = [record.id.clone(), serde_json::json!(record.metadata).to_string()].map(|text| {
        let lengths = vec![text.len() as u32];
        Column { values: text.into_bytes().into(), lengths, ..Column::default() }
    });
    let columns =
        texts.into_iter().chain(groups.untimed.iter().map(|it| it.column(0..1))).collect();
    to_batch(stream, &Samples { times: vec![time.to_le_bytes().to_vec().into()], columns })
}

fn to_batch(stream: &Stream, samples: &Samples<'_>) -> Result<Batch, String> {
    Batch::from_samples(stream, samples, Select::All).map_err(|error| error.to_string())
}
