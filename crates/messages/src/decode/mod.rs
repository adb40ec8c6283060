//! Decodes messages into rows of packed values, without allocating.

mod json;
pub(crate) mod json_text;
pub(crate) mod packed;
mod protobuf;
mod ros;
mod tagged;
pub(crate) mod wire;

use ca3_core::Scalar;
use ca3_format::Revision;
use ca3_ingest::limits;

use crate::schema::{self, Message, Schema};

/// The most that one message becomes when it is decompressed or decoded.
pub(crate) const MESSAGE_BYTES: usize = limits::SAMPLE_BYTES / 2;

/// Why a message does not fit its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Misfit(pub &'static str);

const TOO_SHORT: Misfit = Misfit("it ends before its last member");
const WRONG_TYPE: Misfit = Misfit("a member has another type than in the schema");

/// One decoded message: a cell for each field, holding its packed value. An empty cell is absent.
#[derive(Default)]
pub(crate) struct Row {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The most bytes that this message may become.
    limit: usize,
}

impl Row {
    /// The packed value of a field. Text, bytes and lists begin with their length.
    #[inline]
    pub fn cell(&self, field: usize) -> &[u8] {
        let start = field.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start..self.ends[field]]
    }

    /// All its cells, one after another.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where each cell ends.
    pub fn ends(&self) -> &[usize] {
        &self.ends
    }

    /// Becomes the row that had these.
    #[inline]
    pub fn restore(&mut self, ends: impl Iterator<Item = usize>, bytes: &[u8]) {
        self.ends.clear();
        self.ends.extend(ends);
        bytes.clone_into(&mut self.bytes);
    }

    #[inline]
    fn end_cell(&mut self) {
        self.ends.push(self.bytes.len());
    }

    #[inline]
    fn push_sized(&mut self, bytes: &[u8]) {
        self.bytes.extend((bytes.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn push_text(&mut self, bytes: &[u8]) -> Result<(), Misfit> {
        if !bytes.is_ascii() && std::str::from_utf8(bytes).is_err() {
            return Err(Misfit("a string is not UTF-8"));
        }
        self.push_sized(bytes);
        Ok(())
    }

    /// Leaves room for a length that is not known yet, and returns its place.
    fn reserve_length(&mut self) -> usize {
        self.bytes.extend([0; 4]);
        self.bytes.len() - 4
    }

    fn set_length(&mut self, place: usize, length: usize) {
        self.bytes[place..place + 4].copy_from_slice(&(length as u32).to_le_bytes());
    }

    /// Replaces the seconds and nanoseconds at the end by one count of nanoseconds.
    #[inline]
    fn join_time(&mut self, [seconds, nanoseconds]: [Scalar; 2]) -> Result<(), Misfit> {
        let start = self.bytes.len() - seconds.size() - nanoseconds.size();
        let (whole, part) = self.bytes[start..].split_at(seconds.size());
        let time =
            packed::integer(seconds, whole) * 1_000_000_000 + packed::integer(nanoseconds, part);
        let time =
            i64::try_from(time).map_err(|_| Misfit("a time is more than 292 years from 1970"))?;
        self.bytes.truncate(start);
        self.bytes.extend(time.to_le_bytes());
        Ok(())
    }

    /// Members that take no bytes in a message take some here, so a short message could fill the memory.
    #[inline]
    fn check_size(&self) -> Result<(), Misfit> {
        match self.bytes.len() < self.limit {
            true => Ok(()),
            false => Err(Misfit(
                "decoded, it is over the limit of 256 MiB, or of 1 MiB and 1024 times its size",
            )),
        }
    }
}

/// Decodes the messages of one schema.
pub(crate) struct Decoder {
    pub message: Message,
    method: Method,
    found: Vec<tagged::Found>,
}

enum Method {
    Ros(ros::Program),
    Protobuf,
    Json { is_bare: bool },
}

impl Decoder {
    /// The decoder of a binary encoding, or why there can be none.
    pub fn new(encoding: &str, schema: &Schema, revision: Revision) -> Result<Self, String> {
        if schema.text.len() > limits::DESCRIPTION_BYTES {
            return Err(format!(
                "its schema is over the limit of {} MiB",
                limits::DESCRIPTION_BYTES >> 20
            ));
        }
        let ros = |is_cdr| {
            let message = schema::ros::parse(schema, revision)?;
            Ok::<_, String>((Method::Ros(ros::Program::new(&message, is_cdr)), message))
        };
        let (method, message) = match (encoding, schema.language.as_str()) {
            ("cdr", "ros2msg" | "ros2idl" | "omgidl") => ros(true)?,
            ("ros1", "ros1msg") => ros(false)?,
            ("protobuf", "protobuf") => (Method::Protobuf, schema::protobuf::parse(schema)?),
            ("cdr" | "ros1" | "protobuf", "" | "unknown") => return Err("it has no schema".into()),
            (_, "") => return Err(format!("the encoding {encoding:?} is not read")),
            (_, language) => {
                return Err(format!(
                    "the encoding {encoding:?} with a {language:?} schema is not read"
                ));
            }
        };
        Ok(Self { message, method, found: Vec::new() })
    }

    /// The same for a schema that may be a guess. Nothing but the padding that DDS adds may then be left over.
    pub fn exact_if(mut self, is_guess: bool) -> Self {
        if let Method::Ros(program) = &mut self.method {
            program.is_exact = is_guess;
        }
        self
    }

    /// The decoder of the JSON messages that `outline` has seen.
    pub fn json(outline: &schema::json::Outline) -> Self {
        let (message, is_bare) = outline.message();
        Self { message, method: Method::Json { is_bare }, found: Vec::new() }
    }

    /// Fills `row` with the whole message. After an error the row must not be used.
    pub fn decode(&mut self, data: &[u8], row: &mut Row) -> Result<(), Misfit> {
        row.bytes.clear();
        row.ends.clear();
        row.limit = data.len().saturating_mul(1024).saturating_add(1 << 20).min(MESSAGE_BYTES);
        self.found.clear();
        let mut walk = tagged::Walk { data, row, found: &mut self.found };
        match &self.method {
            Method::Ros(program) => program.run(data, walk.row),
            Method::Protobuf => walk.fields::<protobuf::Protobuf>(&self.message, 0..data.len()),
            Method::Json { is_bare: false } => {
                walk.fields::<json::Json>(&self.message, json_text::document(data)?)
            }
            Method::Json { is_bare: true } => json::bare_value(&mut walk, &self.message),
        }?;
        row.check_size()
    }
}
