//! Gathers channels into topics.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use ca3_format::Error;
use ca3_ingest::limits;
use ca3_ingest::pixels::Pixels;

use crate::decode::Decoder;
use crate::schema::Schema;
use crate::schema::json::Outline;
use crate::spool::Spool;
use crate::streams::Survey;

/// The memory for the types of all topics. A short schema can be large once it is written out.
const ALL_TYPES_BYTES: usize = 512 << 20;

/// The channels that share a name and a message type.
pub(crate) struct Topic {
    pub name: String,
    pub encoding: String,
    pub schema: Schema,
    pub dialect: Dialect,
    /// What its channels say of themselves, such as their quality of service.
    pub metadata: BTreeSet<(String, String)>,
    /// For JSON, the types that its messages have shown so far. They are surveyed once all are known.
    pub outline: Option<Outline>,
    pub survey: Survey,
}

/// What a bag says of one publisher's messages.
#[derive(Debug)]
pub struct Channel<'a> {
    /// The name of the topic.
    pub topic: &'a str,
    /// `cdr`, `ros1`, `protobuf` or `json`. Messages in any other are kept as bytes.
    pub encoding: &'a str,
    /// The type of its messages.
    pub schema: &'a Schema,
    /// What else it says of itself, such as its quality of service.
    pub metadata: Vec<(String, String)>,
}

/// What a bag's reader knows of a channel beyond what the bag says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Nothing.
    Plain,
    /// The bag does not define its type. Its schema is a guess, or has only a name.
    Guessed,
    /// It is `<stream>/image/data` of a RealSense recorder. Its calibration is `<stream>/info/camera_info`, and a
    /// member `depth_units` gives the metres in one step of depth.
    RealSense,
}

/// Stands for a topic, in the passes over one bag.
#[derive(Debug, Clone, Copy)]
pub struct TopicId(pub(crate) usize);

/// Why a bag can have no further topic.
#[derive(Debug, thiserror::Error)]
pub enum OverLimit {
    /// There are too many.
    #[error("it has more topics than the limit of {}", limits::STREAMS)]
    Topics,
    /// Their types would take too much memory.
    #[error("the types of its topics, written out, are over the limit of {} MiB", ALL_TYPES_BYTES >> 20)]
    Types,
}

impl OverLimit {
    /// The error of a file. `filter` is the command that copies some of its topics.
    pub fn of_file(&self, path: &Path, filter: &str) -> Error {
        Error::file(path, format!("{self}. Take the topics that you need with `{filter}`"))
    }
}

/// What is known of the topics of one bag.
pub struct Topics {
    pub(crate) pixels: Pixels,
    pub(crate) all: Vec<Topic>,
    /// Positions in `all` by name, each with the encoding and the schema of a channel that led there.
    known: HashMap<String, Vec<(String, Schema, usize)>>,
    types_bytes: usize,
    pub(crate) spool: Option<Spool>,
}

impl Topics {
    pub(crate) fn new(pixels: Pixels) -> Self {
        Self { pixels, all: Vec::new(), known: HashMap::new(), types_bytes: 0, spool: None }
    }

    /// Whether a surveyed topic's schema can be read, and fits all its messages.
    pub fn fits(&self, topic: TopicId) -> bool {
        self.all.get(topic.0).is_some_and(|topic| topic.survey.fits())
    }

    pub(crate) fn find_or_add(
        &mut self,
        channel: Channel<'_>,
        dialect: Dialect,
    ) -> Result<TopicId, OverLimit> {
        let Channel { topic, encoding, schema, metadata } = channel;
        let (name, encoding) = (topic.to_owned(), encoding.to_owned());
        let known = self.known.entry(name.clone()).or_default();
        let exact = known.iter().find(|known| (&known.0, &known.1) == (&encoding, schema));
        let index = exact.map(|known| known.2).unwrap_or_else(|| {
            let decoder = Decoder::new(&encoding, schema, self.pixels.revision());
            let decoder = decoder.map(|decoder| decoder.exact_if(dialect == Dialect::Guessed));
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
                    survey: Survey::new(decoder, &name, self.pixels.revision()),
                    schema: schema.clone(),
                    metadata: BTreeSet::new(),
                    dialect,
                    name,
                    encoding,
                });
            }
            index
        });
        self.all[index]
            .metadata
            .extend(metadata.into_iter().filter(|(_, value)| !value.is_empty()));
        if self.all.len() > limits::STREAMS {
            Err(OverLimit::Topics)
        } else if self.types_bytes > ALL_TYPES_BYTES {
            Err(OverLimit::Types)
        } else {
            Ok(TopicId(index))
        }
    }
}
