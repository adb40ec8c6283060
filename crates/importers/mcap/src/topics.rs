//! Gathers the channels of all files into topics, and routes each message to its topic.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use ca3_format::{Error, Result};
use ca3_ingest::limits;
use mcap::records::{Channel, Record, op};

use crate::decode::{Decoder, MESSAGE_BYTES};
use crate::file::{Part, ZSTD_MAGIC, parse_record};
use crate::schema::Schema;
use crate::schema::json::Outline;
use crate::streams::{Moment, Survey};

/// The memory for the types of all topics. A short schema can be large once it is written out.
const ALL_TYPES_BYTES: usize = 512 << 20;

/// The channels that share a name and a message type.
pub(crate) struct Topic {
    pub name: String,
    pub encoding: String,
    pub schema: Schema,
    /// What its channels say of themselves, such as their quality of service.
    pub metadata: BTreeSet<(String, String)>,
    /// For JSON, the types that its messages have shown so far. They are surveyed once all are known.
    pub outline: Option<Outline>,
    pub survey: Survey,
}

/// What a walk through a file meets.
pub(crate) enum Item<'a> {
    Message {
        topic: usize,
        moment: Moment,
        data: &'a [u8],
    },
    /// A record that is damaged, or a message whose channel is unknown.
    Unusable(&'static str),
    Other {
        opcode: u8,
        body: &'a [u8],
    },
}

#[derive(Default)]
pub(crate) struct Topics {
    pub all: Vec<Topic>,
    /// Positions in `all` by name, each with the encoding and the schema of a channel that led there.
    known: HashMap<String, Vec<(String, Schema, usize)>>,
    types_bytes: usize,
}

impl Topics {
    /// Visits what a file holds, and returns what could not be read.
    pub fn walk(
        &mut self,
        part: &Part,
        mut visit: impl FnMut(&mut [Topic], Item<'_>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let mut routes = Routes::default();
        // The summary repeats the channels, so a damaged chunk does not take them with it.
        part.summary(&mut |opcode, body| {
            routes.declare(self, opcode, body);
            self.check_limits(part)
        })?;
        let mut decompressed = Vec::new();
        part.records(&mut |opcode, body| {
            let item = match opcode {
                op::MESSAGE => routes.message(&self.all, body, &mut decompressed),
                op::SCHEMA | op::CHANNEL if routes.declare(self, opcode, body) => {
                    return self.check_limits(part);
                }
                op::SCHEMA | op::CHANNEL => Item::Unusable("damaged schemas or channels"),
                _ => Item::Other { opcode, body },
            };
            visit(&mut self.all, item)
        })
    }

    fn check_limits(&self, part: &Part) -> Result<()> {
        let problem = if self.all.len() > limits::STREAMS {
            format!("it has more topics than the limit of {}", limits::STREAMS)
        } else if self.types_bytes > ALL_TYPES_BYTES {
            format!(
                "the types of its topics, written out, are over the limit of {} MiB",
                ALL_TYPES_BYTES >> 20
            )
        } else {
            return Ok(());
        };
        Err(Error::file(&part.path, problem + ". Take the topics that you need with `mcap filter`"))
    }

    fn find_or_add(&mut self, channel: Channel, schema: &Schema) -> usize {
        let Channel { topic: name, message_encoding: encoding, metadata, .. } = channel;
        let known = self.known.entry(name.clone()).or_default();
        let exact = known.iter().find(|known| (&known.0, &known.1) == (&encoding, schema));
        let index = exact.map(|known| known.2).unwrap_or_else(|| {
            let decoder = Decoder::new(&encoding, schema);
            // Two publishers' schemas may differ only in their comments.
            let is_alike = |&index: &usize| {
                let other = &self.all[index];
                other.encoding == encoding
                    && decoder.as_ref().is_ok_and(|new| other.survey.decodes_as(new))
            };
            let index = known.iter().map(|known| known.2).find(is_alike).unwrap_or(self.all.len());
            known.push((encoding.clone(), schema.clone(), index));
            self.types_bytes += schema.text.len();
            if index == self.all.len() {
                let outline = (encoding == "json").then(|| Outline::declared_by(schema));
                self.types_bytes += outline.as_ref().map_or(0, |outline| outline.weight(0))
                    + decoder.as_ref().map_or(0, |decoder| decoder.message.weight(0));
                self.all.push(Topic {
                    outline,
                    survey: Survey::new(decoder),
                    schema: schema.clone(),
                    metadata: BTreeSet::new(),
                    name,
                    encoding,
                });
            }
            index
        });
        self.all[index]
            .metadata
            .extend(metadata.into_iter().filter(|(_, value)| !value.is_empty()));
        index
    }
}

/// The numbers that one file gives to its schemas and channels.
#[derive(Default)]
struct Routes {
    schemas: HashMap<u16, Schema>,
    topic_of_channel: Vec<Option<usize>>,
}

impl Routes {
    /// Takes a schema or a channel, and tells whether it was one.
    fn declare(&mut self, topics: &mut Topics, opcode: u8, body: &[u8]) -> bool {
        let is_declaration = matches!(opcode, op::SCHEMA | op::CHANNEL);
        match is_declaration.then(|| parse_record(opcode, body)) {
            Some(Some(Record::Schema { header, data })) => {
                let schema =
                    Schema { name: header.name, language: header.encoding, text: data.into() };
                self.schemas.insert(header.id, schema);
            }
            Some(Some(Record::Channel(channel))) => {
                let (id, none) = (usize::from(channel.id), Schema::default());
                let schema = self.schemas.get(&channel.schema_id).unwrap_or(&none);
                self.topic_of_channel.resize(self.topic_of_channel.len().max(id + 1), None);
                self.topic_of_channel[id] = Some(topics.find_or_add(channel, schema));
            }
            _ => return false,
        }
        true
    }

    #[inline]
    fn message<'a>(
        &self,
        topics: &[Topic],
        body: &'a [u8],
        decompressed: &'a mut Vec<u8>,
    ) -> Item<'a> {
        let Ok(Record::Message { header, data: std::borrow::Cow::Borrowed(mut data) }) =
            mcap::parse_record(op::MESSAGE, body)
        else {
            return Item::Unusable("damaged messages");
        };
        let Some(&Some(topic)) = self.topic_of_channel.get(usize::from(header.channel_id)) else {
            return Item::Unusable("messages on channels that the file does not declare");
        };
        // ROS 2 can compress each message by itself. CDR never begins with these bytes.
        if data.starts_with(&ZSTD_MAGIC) && topics[topic].encoding == "cdr" {
            decompressed.clear();

            let decoder = zstd::Decoder::with_buffer(data);
            let size = decoder
                .and_then(|decoder| decoder.take(MESSAGE_BYTES as u64).read_to_end(decompressed));
            if size.is_ok_and(|size| size < MESSAGE_BYTES) {
                data = decompressed;
            }
        }
        let moment = Moment {
            log_time: header.log_time as i64,
            publish_time: header.publish_time as i64,
            sequence: header.sequence,
            ..Moment::default()
        };
        Item::Message { topic, moment, data }
    }
}
