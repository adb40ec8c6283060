//! Goes through the records from front to back, without the index, and goes on after damage.

use std::io::{ErrorKind, Read};

use ca3_format::Result;
use ca3_ingest::limits;

use crate::input::Input;
use crate::record::{GLIMPSE_BYTES, Head, Kind, may_follow};

/// How much is read, and unpacked, of a chunk whose end is not known.
const UNCLOSED_BYTES: usize = 64 << 20;
/// A longer record is read only once its end is seen to be one, since its length may be damaged.
const TRUSTED_BYTES: usize = 16 << 20;
/// Further flaws are taken as part of the last.
const MOST_FLAWS: usize = 100;

/// Receives a record with its data.
pub(crate) type Visit<'a> = dyn FnMut(&Kind, &[u8]) -> Result<()> + 'a;

/// A stretch that could not be read.
pub(crate) struct Flaw {
    pub start: u64,
    /// Where sound records go on, if they do.
    pub end: Option<u64>,
    /// What is wrong, if more is known than that it is no record.
    pub problem: Option<String>,
    /// The log time of the last message before it.
    pub after: Option<i64>,
}

pub(crate) struct Walk<'a, 'v> {
    visit: &'a mut Visit<'v>,
    pub flaws: Vec<Flaw>,
    /// Where the last plain chunk says that it ends.
    pub chunk_end: u64,
    latest: Option<i64>,
    unpacked: Vec<u8>,
    is_in_chunk: bool,
    /// Whether the last chunk was.
    is_compressed: bool,
}

/// Where the next record is, or else what is wrong with this one.
type Step = Result<u64, Option<String>>;

impl<'a, 'v> Walk<'a, 'v> {
    pub fn new(visit: &'a mut Visit<'v>) -> Self {
        let (flaws, unpacked) = (Vec::new(), Vec::new());
        Self {
            visit,
            flaws,
            chunk_end: 0,
            latest: None,
            unpacked,
            is_in_chunk: false,
            is_compressed: false,
        }
    }

    pub fn run(&mut self, input: &mut impl Input, mut at: u64) -> Result<()> {
        while at < input.length() {
            let step = match Head::read(input, at)? {
                Some(head) => self.record(input, &head)?,
                None => Err(None),
            };
            at = match step {
                Ok(next) => next,
                Err(problem) => {
                    let end = Head::find(input, at + 1, self.is_compressed)?;
                    match self.flaws.get_mut(MOST_FLAWS - 1) {
                        Some(last) => (last.end, last.problem) = (end, None),
                        None => {
                            self.flaws.push(Flaw { start: at, end, problem, after: self.latest })
                        }
                    }
                    end.unwrap_or(u64::MAX)
                }
            };
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, input: &mut impl Input, head: &Head) -> Result<Step> {
        match &head.kind {
            Kind::Chunk { .. } if self.is_in_chunk => return Ok(Err(None)),
            // Its records are read as if they stood by themselves, so its size does not matter.
            Kind::Chunk { compression, .. } if compression == "none" => {
                (self.chunk_end, self.is_compressed) = (head.end(), false);
                return Ok(Ok(head.data));
            }
            Kind::Chunk { compression, size } => {
                return self.chunk(input, head, compression, *size);
            }
            _ if head.end() > input.length() => return Ok(Err(None)),
            _ if head.length > TRUSTED_BYTES
                && !may_follow(input.bytes(head.end(), GLIMPSE_BYTES)?) =>
            {
                return Ok(Err(None));
            }
            _ if head.length > limits::SAMPLE_BYTES => {
                let limit = limits::SAMPLE_BYTES >> 20;
                return Ok(Err(Some(format!("is over the limit of {limit} MiB"))));
            }
            _ => {}
        }
        let (data, next) =
            input.bytes(head.data, head.length + GLIMPSE_BYTES)?.split_at(head.length);
        if !may_follow(next) {
            return Ok(Err(None));
        } else if let Kind::Message { time, .. } = head.kind {
            self.latest = Some(time);
        }
        (self.visit)(&head.kind, data).map(|()| Ok(head.end()))
    }

    fn chunk(
        &mut self,
        input: &mut impl Input,
        head: &Head,
        compression: &str,
        size: u32,
    ) -> Result<Step> {
        self.is_compressed = true;
        // The recorder fills in both lengths when it closes the chunk.
        let is_open = head.length == 0 || head.end() > input.length();
        let size = if head.length == 0 { UNCLOSED_BYTES } else { size as usize };
        let stored = if is_open { UNCLOSED_BYTES } else { head.length };
        if size.max(stored) > limits::CHUNK_BYTES {
            return Ok(Err(Some(format!(
                "is over the limit of {} MiB",
                limits::CHUNK_BYTES >> 20
            ))));
        }
        let data = input.bytes(head.data, stored)?;
        let decoder: Box<dyn Read> = match compression {
            "bz2" => Box::new(bzip2::bufread::BzDecoder::new(data)),
            "lz4" => Box::new(lz4_flex::frame::FrameDecoder::new(data)),
            other => {
                return Ok(Err(Some(format!("is compressed with {other:?}, which is not read"))));
            }
        };
        let mut records = std::mem::take(&mut self.unpacked);
        records.clear();
        // Asking for one byte more makes the decoder go on to its checksum.
        let outcome = decoder.take(size as u64 + 1).read_to_end(&mut records);
        match outcome {
            Ok(length) if length == size || is_open => {}
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && is_open => {}
            Ok(_) => return Ok(Err(Some("does not have the size that it states".into()))),
            Err(error) => return Ok(Err(Some(format!("cannot be decompressed ({error})")))),
        }
        let mut inner = Walk::new(&mut *self.visit);
        (inner.is_in_chunk, inner.latest) = (true, self.latest);
        inner.run(&mut &records[..], 0)?;
        let is_sound = inner.flaws.is_empty();
        (self.latest, self.unpacked) = (inner.latest, records);
        Ok(match (is_open, is_sound) {
            (true, _) => Err(None),
            (false, true) => Ok(head.end()),
            (false, false) => Err(Some("holds damaged records beside those that were read".into())),
        })
    }
}
