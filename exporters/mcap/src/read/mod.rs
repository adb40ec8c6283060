//! Reading an exported recording back from its messages.

mod check;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use ca3_archive::document::MAX_BYTES;
use ca3_core::{Batch, Batches, ByteSource, Ca3File, Catalog, Recording, Samples, Select};
use ca3_format::{Error, Manifest, Result, Stored, View};

use crate::file::{Listed, McapFile, Messages};
use crate::layout::{self, Codec, Cursor, Layout, Remainder, Restored};

const BATCH_BYTES: usize = 1 << 20;
const AS_ANY_BAG: &str =
    "To read the file as any other bag, name it with --from mcap --allow-modified";

pub(crate) struct Export {
    file: McapFile,
    catalog: Catalog,
    layout: Layout,
    remainder: Ca3File,
    /// The number of each of the layout's channels in the file, and its messages in each chunk.
    channels: HashMap<(Option<usize>, String), (u16, Vec<u64>)>,
}

/// The manifest inside a file, if it is an export.
pub(crate) fn manifest(file: &McapFile) -> Result<Option<Manifest>> {
    let bytes = file.read_attachment(layout::MANIFEST, MAX_BYTES)?;
    bytes.map(|bytes| ca3_archive::manifest::parse(&bytes, &file.path)).transpose()
}

impl Export {
    pub fn open(file: McapFile, manifest: &Manifest) -> Result<Self> {
        let (catalog, mut layout) = (manifest.catalog.clone(), manifest.details::<Layout>()?);
        let changed = |what: String| Error::file(&file.path, format!("{what}. {AS_ANY_BAG}"));
        if !layout.fits(&catalog) {
            return Err(changed(
                "its manifest is damaged: its topics are not those of its streams".into(),
            ));
        }
        let remainder = file.attachment(layout::REMAINDER);
        let remainder =
            remainder.ok_or_else(|| changed(format!("it has lost {}", layout::REMAINDER)))?;
        let remainder = Ca3File::from_source(remainder, &file.path)?;
        let expected =
            catalog.streams.iter().zip(&layout.streams).map(|it| Remainder::new(it.0, it.1).stream);
        if !expected.eq(remainder.catalog().streams.iter().cloned()) {
            return Err(changed(format!("its {} is that of another recording", layout::REMAINDER)));
        }
        let listed: HashMap<_, (u16, &Listed)> = (file.channels.iter())
            .map(|(&id, listed)| ((listed.stream.as_ref(), &listed.topic), (id, listed)))
            .collect();
        let mut channels = HashMap::new();
        for (stream, channel) in layout.channels_mut() {
            let topic = channel.topic.clone();
            let found = listed.get(&(stream.map(|it| &catalog.streams[it].name), &topic)).copied();
            let (id, listed) =
                found.ok_or_else(|| changed(format!("it has lost the topic {topic}")))?;
            let counts = file.counts(listed)?;
            let (count, samples) =
                (counts.iter().sum::<u64>(), stream.map(|it| remainder.sample_count(it)));
            if let Some(samples) = samples.filter(|&samples| !channel.is_view && samples != count) {
                return Err(changed(format!(
                    "the topic {topic} has {count} messages, and had {samples}"
                )));
            }
            channel.schema = file.schema(listed);
            if Codec::new(channel).is_err() {
                return Err(changed(format!("the schema of {topic} is damaged")));
            }
            channels.insert((stream, topic), (id, counts));
        }
        Ok(Self { file, catalog, layout, remainder, channels })
    }

    fn messages(&self, stream: Option<usize>, topic: &str, first: u64) -> Messages<'_> {
        let found = self.channels.get(&(stream, topic.to_owned()));
        let (id, counts) = found.map_or((0, &[][..]), |(id, counts)| (*id, counts));
        self.file.messages(id, counts, first)
    }
}

/// Puts the samples of one stream together.
struct Reading<'a> {
    export: &'a Export,
    stream: usize,
    select: Select,
    wanted: Vec<usize>,
    remainder: Remainder<'a>,
    cursor: Cursor<'a>,
    channels: Vec<(Codec<'a>, Messages<'a>)>,
    number: u64,
}

impl Reading<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let (file, stream) = (&self.export.file, &self.export.catalog.streams[self.stream]);
        let (mut samples, mut restored, mut size) = (Samples::default(), Restored::default(), 0);
        let most = ca3_core::limits::widened(BATCH_BYTES, stream.fields.len());
        while let Some(remainder) = self.cursor.sample().filter(|_| size < most) {
            restored.reset(&stream.fields);
            for (codec, messages) in &mut self.channels {
                let data = messages.next()?.map(|message| message.data);
                size += data.map_or(0, <[u8]>::len);
                let problem = match data.ok_or("it is missing").and_then(|data| codec.parse(data)) {
                    Ok(()) => codec
                        .restore(&stream.fields, &mut restored)
                        .ok_or("a list has another length")
                        .err(),
                    Err(problem) => Some(problem),
                };
                if let Some(problem) = problem {
                    let place = format!("message {} on {}", self.number, codec.channel.topic);
                    return Err(Error::file(
                        &file.path,
                        format!("{place}: {problem}. {AS_ANY_BAG}"),
                    ));
                }
            }
            let completed =
                self.remainder.complete(remainder, &mut restored, &self.wanted, &mut samples);
            completed.ok_or_else(|| file.damaged(format!("{} is damaged", layout::REMAINDER)))?;
            (size, self.number) = (size + 32, self.number + 1);
            self.cursor.advance()?;
        }
        let batch =
            (!samples.is_empty()).then(|| Batch::from_samples(stream, &samples, self.select));
        batch.transpose().map_err(|error| file.damaged(error))
    }
}

impl Stored for Export {
    fn sample_count(&self, stream: usize) -> u64 {
        self.remainder.sample_count(stream)
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let (descriptor, layout) = (&self.catalog.streams[stream], &self.layout.streams[stream]);
        let is_wanted = |&field: &usize| match select {
            Select::Fixed => descriptor.fields[field].ty.fixed_size().is_some(),
            other => other == Select::All,
        };
        let channels =
            layout.channels.iter().filter(|it| it.holds().any(|field| is_wanted(&field)));
        let channels = channels.map(|channel| {
            Ok((Codec::new(channel)?, self.messages(Some(stream), &channel.topic, samples.start)))
        });
        let remainder = Remainder::new(descriptor, layout);
        let batches = self.remainder.read(stream, samples.clone(), Select::All)?;
        let mut reading = Some(Reading {
            export: self,
            stream,
            select,
            wanted: (0..descriptor.fields.len()).filter(is_wanted).collect(),
            cursor: Cursor::new(&remainder.stream, batches.map(|batch| Ok((batch?, Vec::new()))))?,
            remainder,
            channels: channels.collect::<Result<_>>()?,
            number: samples.start,
        });
        Ok(Box::new(std::iter::from_fn(move || {
            let batch = reading.as_mut()?.next_batch();
            reading.take_if(|_| batch.is_err());
            batch.map_err(Into::into).transpose()
        })))
    }

    fn file(&self, _: usize) -> PathBuf {
        self.file.path.clone()
    }

    fn embedded_side_data(&self, name: &str) -> Result<Option<Box<dyn ByteSource>>> {
        let number = name.strip_prefix("attachment-").and_then(|it| it.strip_suffix(".bin"));
        let name = number.and_then(|it| self.layout.attachments.get(it.parse::<usize>().ok()?));
        let Some(name) = name else { return Ok(None) };
        let part = self.file.attachment(name);
        let part =
            part.ok_or_else(|| self.file.damaged(format!("it has lost the attachment {name:?}")))?;
        Ok(Some(Box::new(part)))
    }

    fn additions(&self) -> Result<Vec<String>> {
        let mut topics: HashMap<_, _> = self.file.channels.iter().collect();
        self.channels.values().for_each(|(id, _)| _ = topics.remove(id));
        let own = [layout::MANIFEST, layout::REMAINDER, layout::TIMESYNC];
        let names = self.file.attachments.iter().map(|attachment| &attachment.0);
        let names =
            names.filter(|it| !own.contains(&it.as_str()) && !self.layout.attachments.contains(it));
        let topics = topics.values().map(|listed| format!("the topic {}", listed.topic));
        let mut added: Vec<_> =
            topics.chain(names.map(|it| format!("the attachment {it:?}"))).collect();
        added.sort();
        Ok(added)
    }

    fn check(&self, view: &View<'_>) -> Result<()> {
        check::everything(self, view.source)
    }
}
