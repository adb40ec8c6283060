//! The content hash, as `spec/container.md` defines it.

use std::collections::BTreeMap;

use ca3_container::{Describe, Value};
use rayon::prelude::*;

use crate::{Catalog, Error, Recording, Result, Samples, Select, Stream};

const STREAM_CONTEXT: &str = "CA3 1 stream";
const RECORDING_CONTEXT: &str = "CA3 1 recording";

/// A BLAKE3 hash. As text, in JSON too, it is 64 hex digits.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Hash([u8; 32]);

impl Hash {
    /// The plain BLAKE3 hash of some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    fn value(self) -> Value {
        Value::Bytes(self.0.into())
    }
}

impl From<[u8; 32]> for Hash {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl From<Hash> for [u8; 32] {
    fn from(hash: Hash) -> Self {
        hash.0
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for Hash {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl std::str::FromStr for Hash {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let hash = blake3::Hash::from_hex(text)
            .map_err(|_| Error::invalid(format!("{text:?} is not 64 hex digits")))?;
        Ok(Self(hash.into()))
    }
}

impl std::fmt::Display for Hash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl std::fmt::Debug for Hash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Hashes one stream as its samples go by, each column by itself.
pub struct StreamHasher {
    count: u64,
    times: Vec<blake3::Hasher>,
    fields: Vec<FieldHasher>,
}

struct FieldHasher {
    values: blake3::Hasher,
    lengths: Option<Box<blake3::Hasher>>,
    validity: Option<Box<blake3::Hasher>>,
}

/// The hash of a stream, and of the columns it is made from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamDigest {
    /// The stream's hash.
    pub hash: Hash,
    /// The ticks, each further time column, then each field with its validity.
    pub columns: Vec<Hash>,
}

impl StreamHasher {
    /// A hasher for a stream with these columns.
    pub fn new(stream: &Stream) -> Self {
        let fields = stream.fields.iter().map(|field| FieldHasher {
            values: blake3::Hasher::new(),
            lengths: field.ty.fixed_size().is_none().then(Box::default),
            validity: field.validity.map(|_| Box::default()),
        });
        Self {
            count: 0,
            times: vec![blake3::Hasher::new(); 1 + stream.times.len()],
            fields: fields.collect(),
        }
    }

    /// Adds the stream's next samples.
    pub fn update(&mut self, samples: &Samples<'_>) {
        self.count += samples.len() as u64;
        for (hasher, times) in self.times.iter_mut().zip(&samples.times) {
            hasher.update(times);
        }
        for (field, column) in self.fields.iter_mut().zip(&samples.columns) {
            field.values.update(&column.values);
            if let Some(hasher) = &mut field.lengths {
                hasher.update(
                    &column
                        .lengths
                        .iter()
                        .flat_map(|length| length.to_le_bytes())
                        .collect::<Vec<_>>(),
                );
            }
            if let Some(hasher) = &mut field.validity {
                hasher.update(&column.validity);
            }
        }
    }

    /// The digest of the samples so far, under the stream's final descriptor.
    pub fn finish(&self, stream: &Stream) -> StreamDigest {
        let fields = self.fields.iter().map(|field| {
            let parts = [Some(&field.values), field.lengths.as_deref(), field.validity.as_deref()];
            Hash::of(
                &parts
                    .into_iter()
                    .flatten()
                    .flat_map(|part| <[u8; 32]>::from(part.finalize()))
                    .collect::<Vec<_>>(),
            )
        });
        let columns: Vec<_> =
            self.times.iter().map(|hasher| Hash(hasher.finalize().into())).chain(fields).collect();
        let digests = Value::List(columns.iter().map(|column| column.value()).collect());
        let summary = Value::List(vec![stream.to_value(), self.count.to_value(), digests]);
        StreamDigest { hash: Hash(blake3::derive_key(STREAM_CONTEXT, &summary.encode())), columns }
    }
}

/// The content hash, from the hashes of the streams and of the attachments' bytes, both in catalog order.
pub fn combine_hashes(catalog: &Catalog, streams: &[Hash], attachments: &[Hash]) -> Hash {
    fn sorted<K: Ord>(entries: impl Iterator<Item = (K, Value)>) -> Value {
        Value::List(entries.collect::<BTreeMap<_, _>>().into_values().collect())
    }
    let summary = Value::List(vec![
        sorted(catalog.clocks.iter().map(|clock| (&clock.name, clock.to_value()))),
        sorted(catalog.frames.iter().map(|frame| (&frame.name, frame.to_value()))),
        catalog.metadata.to_value(),
        sorted(catalog.attachments.iter().zip(attachments).map(|(attachment, hash)| {
            (
                (&attachment.stream, &attachment.name),
                Value::List(vec![attachment.to_value(), hash.value()]),
            )
        })),
        sorted(
            catalog.streams.iter().zip(streams).map(|(stream, hash)| (&stream.name, hash.value())),
        ),
    ]);
    Hash(blake3::derive_key(RECORDING_CONTEXT, &summary.encode()))
}

/// The hash of what a recording means, whatever holds it. Streams are read in parallel.
pub fn content_hash(recording: &dyn Recording) -> Result<Hash> {
    let catalog = recording.catalog();
    let streams = catalog.streams.par_iter().enumerate().map(|(index, stream)| {
        let mut hasher = StreamHasher::new(stream);
        for batch in recording.read_all(index, Select::All)? {
            hasher.update(&batch?.to_samples(stream)?);
        }
        Ok(hasher.finish(stream).hash)
    });
    let streams = streams.collect::<Result<Vec<_>>>()?;
    let attachments =
        (0..catalog.attachments.len()).map(|index| Ok(Hash::of(&recording.attachment(index)?)));
    Ok(combine_hashes(catalog, &streams, &attachments.collect::<Result<Vec<_>>>()?))
}
