//! Attachments and metadata records. Each file of a split bag may repeat them, and they count once.

use std::collections::{BTreeMap, HashSet};

use ca3_core::{Attachment, Hash, Sink};
use ca3_format::{Notes, Result};
use ca3_ingest::Distinct;
use ca3_messages::bag::{Bag, Description};
use mcap::records::{Record, op};

#[derive(Default)]
pub(crate) struct Extras {
    seen: HashSet<Hash>,
    names: Distinct,
    metadata: Vec<(String, String)>,
    custom_data: BTreeMap<String, String>,
    /// How many records were left behind, by what they are.
    unread: BTreeMap<String, u64>,
}

impl Extras {
    /// Takes a record that is no schema, channel or message.
    pub fn add(&mut self, opcode: u8, body: &[u8], sink: &mut dyn Sink) -> Result<()> {
        if opcode > op::DATA_END {
            self.leave(format!("private or unknown records with the opcode {opcode:#04x}"));
        }
        if ![op::ATTACHMENT, op::METADATA].contains(&opcode) || !self.seen.insert(Hash::of(body)) {
            return Ok(());
        }
        match super::parse_record(opcode, body) {
            Some(Record::Attachment { header, data, .. }) => {
                let name = self.names.claim(&header.name);
                for (key, time) in
                    [("log_time", header.log_time), ("create_time", header.create_time)]
                {
                    if time != 0 {
                        self.metadata.push((format!("attachment.{name}.{key}"), time.to_string()));
                    }
                }
                sink.add_attachment(Attachment::new(name, header.media_type), &data)?;
            }
            Some(Record::Metadata(mut record)) => {
                let is_rosbag = record.name == "rosbag2";
                if is_rosbag && let Some(text) = record.metadata.remove("serialized_metadata") {
                    self.custom_data.extend(Description::parse(&text).custom_data);
                }
                for (key, value) in record.metadata {
                    // Exports look for the task under its bare name.
                    let key = if key == "task" { key } else { format!("{}.{key}", record.name) };
                    let pair = (key, value);
                    if !(is_rosbag && self.metadata.contains(&pair)) {
                        self.metadata.push(pair);
                    }
                }
            }
            _ if opcode == op::ATTACHMENT => self.leave("damaged attachments".into()),
            _ => self.leave("damaged metadata records".into()),
        }
        Ok(())
    }

    /// Counts a record that cannot be used.
    pub fn leave(&mut self, what: String) {
        *self.unread.entry(what).or_default() += 1;
    }

    pub fn finish(mut self, bag: &Bag, sink: &mut dyn Sink, notes: &mut Notes) -> Result<()> {
        self.custom_data.extend(bag.custom_data.iter().cloned());
        for (key, value) in self.custom_data.into_iter().chain(self.metadata) {
            sink.add_metadata(&key, &value)?;
        }
        for (what, count) in self.unread {
            notes.lose(format!("{what} were left behind: {count}"));
        }
        Ok(())
    }
}
