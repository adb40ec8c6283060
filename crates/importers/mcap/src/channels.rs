//! Hands the channels and messages of one file to a pass.

use std::borrow::Cow;
use std::collections::HashMap;

use ca3_format::Result;
use ca3_messages::{Channel, Message, Pass, Schema, TopicId};
use mcap::records::{Record, op};

use crate::file::{Part, parse_record};

/// What a file holds besides its schemas, channels and messages.
pub(crate) enum Other<'a> {
    /// A record that is damaged, or a message whose channel is unknown.
    Unusable(&'static str),
    Record {
        opcode: u8,
        body: &'a [u8],
    },
}

/// Goes through a file, and returns what could not be read.
pub(crate) fn walk(
    part: &Part,
    pass: &mut Pass<'_>,
    mut visit: impl FnMut(Other<'_>) -> Result<()>,
) -> Result<Vec<String>> {
    let mut routes = Routes { part, schemas: HashMap::new(), topic_of_channel: Vec::new() };
    // The summary repeats the channels, so a damaged chunk does not take them with it.
    part.summary(&mut |opcode, body| routes.declare(pass, opcode, body).map(drop))?;
    part.records(&mut |opcode, body| match opcode {
        op::MESSAGE => match routes.message(body) {
            Ok(message) => pass.message(message),
            Err(what) => visit(Other::Unusable(what)),
        },
        op::SCHEMA | op::CHANNEL if routes.declare(pass, opcode, body)? => Ok(()),
        op::SCHEMA | op::CHANNEL => visit(Other::Unusable("damaged schemas or channels")),
        _ => visit(Other::Record { opcode, body }),
    })
}

/// The numbers that one file gives to its schemas and channels.
struct Routes<'a> {
    part: &'a Part,
    schemas: HashMap<u16, Schema>,
    topic_of_channel: Vec<Option<TopicId>>,
}

impl Routes<'_> {
    /// Takes a schema or a channel, and tells whether it was one.
    fn declare(&mut self, pass: &mut Pass<'_>, opcode: u8, body: &[u8]) -> Result<bool> {
        let is_declaration = matches!(opcode, op::SCHEMA | op::CHANNEL);
        match is_declaration.then(|| parse_record(opcode, body)) {
            Some(Some(Record::Schema { header, data })) => {
                let schema =
                    Schema { name: header.name, language: header.encoding, text: data.into() };
                self.schemas.insert(header.id, schema);
            }
            Some(Some(Record::Channel(channel))) => {
                let (id, none) = (usize::from(channel.id), Schema::default());
                let topic = pass.topic(Channel {
                    topic: &channel.topic,
                    encoding: &channel.message_encoding,
                    schema: self.schemas.get(&channel.schema_id).unwrap_or(&none),
                    metadata: channel.metadata.into_iter().collect(),
                });
                let topic = topic.map_err(|limit| limit.of_file(&self.part.path, "mcap filter"))?;
                self.topic_of_channel.resize(self.topic_of_channel.len().max(id + 1), None);
                self.topic_of_channel[id] = Some(topic);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline]
    fn message<'a>(&self, body: &'a [u8]) -> Result<Message<'a>, &'static str> {
        let Ok(Record::Message { header, data: Cow::Borrowed(data) }) =
            mcap::parse_record(op::MESSAGE, body)
        else {
            return Err("damaged messages");
        };
        let Some(&Some(topic)) = self.topic_of_channel.get(usize::from(header.channel_id)) else {
            return Err("messages on channels that the file does not declare");
        };
        let (log_time, publish_time) = (header.log_time as i64, header.publish_time as i64);
        Ok(Message { topic, log_time, publish_time, sequence: header.sequence, data })
    }
}
