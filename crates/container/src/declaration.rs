//! The steps by which a file builds up its catalog.

use std::collections::HashSet;

use crate::describe::{choice, chosen, describe_struct};
use crate::error::require;
use crate::model::{Adding, Name};
use crate::{
    Attachment, Catalog, Clock, Describe, Error, Frame, Result, Segment, Stream, SyncPair, Value,
};

macro_rules! declarations {
    ($($variant:ident($body:ty) = $key:literal),+ $(,)?) => {
        #[derive(Debug, Clone)]
        pub(crate) enum Declaration { $($variant(Box<$body>)),+ }

        impl Describe for Declaration {
            fn to_value(&self) -> Value {
                match self { $(Self::$variant(body) => choice($key, body.to_value())),+ }
            }

            fn from_value(value: Value) -> Result<Self> {
                let (key, body) = chosen(value)?;
                match key.as_str() {
                    $($key => Ok(Self::$variant(Box::new(Describe::from_value(body)?))),)+
                    _ => Err(Error::Invalid(format!("the declaration {key:?} is unknown; a newer version may read it"))),
                }
            }
        }
    };
}

declarations! {
    Clock(Clock) = "clock",
    Pairs((String, Vec<SyncPair>)) = "pairs",
    Frame(Frame) = "frame",
    Stream((u32, Stream)) = "stream",
    Segment((String, Segment)) = "segment",
    Metadata((String, String)) = "metadata",
    Attachment(StoredAttachment) = "attachment",
    Provenance((String, String)) = "provenance",
}

#[derive(Debug, Clone)]
pub(crate) struct StoredAttachment {
    pub attachment: Attachment,
    /// The offset of the record that holds its bytes.
    pub blob: u64,
}
describe_struct!(StoredAttachment { attachment, blob });

/// What a file's declarations add up to.
#[derive(Debug, Clone, Default)]
pub(crate) struct Declared {
    pub catalog: Catalog,
    names: HashSet<Name>,
    /// The number that each stream's chunks carry. It differs from the stream's position only after damage.
    pub stream_ids: Vec<u32>,
    pub blobs: Vec<u64>,
    pub provenance: Vec<(String, String)>,
}

impl Declared {
    pub fn apply(&mut self, declaration: Declaration) -> Result<()> {
        match declaration {
            Declaration::Clock(clock) => self.adding().clock(*clock)?,
            Declaration::Pairs(pairs) => self.catalog.add_sync_pairs(&pairs.0, &pairs.1)?,
            Declaration::Frame(frame) => self.adding().frame(*frame)?,
            Declaration::Stream(numbered) => {
                let (id, stream) = *numbered;
                require!(
                    self.stream_ids.last().is_none_or(|&last| last < id),
                    "stream number {id} is out of order"
                );
                self.adding().stream(stream)?;
                self.stream_ids.push(id);
            }
            Declaration::Segment(reset) => {
                let (name, segment) = *reset;
                let stream = self.catalog.stream_index(&name);
                let stream = stream.ok_or_else(|| {
                    Error::Invalid(format!("the stream {name:?} is not declared"))
                })?;
                self.catalog.add_segment(stream, segment)?;
            }
            Declaration::Metadata(entry) => self.catalog.metadata.push(*entry),
            Declaration::Attachment(stored) => {
                self.adding().attachment(stored.attachment)?;
                self.blobs.push(stored.blob);
            }
            Declaration::Provenance(entry) => self.provenance.push(*entry),
        }
        Ok(())
    }

    fn adding(&mut self) -> Adding<'_> {
        Adding { catalog: &mut self.catalog, names: Some(&mut self.names) }
    }

    pub fn position_of(&self, id: u32) -> Option<usize> {
        self.stream_ids.binary_search(&id).ok()
    }
}
