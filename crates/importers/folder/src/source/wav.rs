//! Uncompressed sound in WAV and RF64 files, as a sampled signal.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use arrow_array::Int64Array;
use ca3_core::{
    Attachment, Batch, ByteSource, Column, Field, Ratio, Role, Scalar, Stream, Type, Unit, arrays,
};
use ca3_format::{AtPath, Error, Notes, Result};
use ca3_ingest::{first_few, limits};

use super::Target;

const BATCH_BYTES: u64 = 1 << 20;
const MOST_OTHER_CHUNKS: usize = 32;
const INTEGER: u16 = 1;
const FLOAT: u16 = 3;
/// The real format tag is further on.
const EXTENSIBLE: u16 = 0xfffe;

pub fn recognises(head: &[u8]) -> bool {
    matches!(head.get(..4), Some(b"RIFF" | b"RF64" | b"BW64")) && head.get(8..12) == Some(b"WAVE")
}

pub struct Wav {
    rate: Ratio,
    channels: u16,
    /// Bytes per value in the file. Three are stored as an `i32`.
    width: u16,
    scalar: Scalar,
    data: Range<u64>,
    others: Vec<(String, Vec<u8>)>,
}

/// The chunks that matter.
#[derive(Default)]
struct Chunks {
    format: Vec<u8>,
    data: Option<Range<u64>>,
    /// Others that may hold something of value, such as cue points or a time code.
    others: Vec<(String, Vec<u8>)>,
    /// The names of those that there is no room for.
    unread: Vec<String>,
    /// Where the bytes start that are no chunk.
    tail: Option<u64>,
}

impl Wav {
    /// `None` for compressed sound, unless it `is_needed`.
    pub fn open(path: &Path, is_needed: bool, notes: &mut Notes) -> Result<Option<Self>> {
        let damaged = |problem: &str| {
            Error::file(path, format!("{problem}. Copy it again from where it came"))
        };
        if !recognises(&limits::read_start(path, 12)?) {
            return Err(damaged("it does not start as a WAV file does"));
        }
        let file = File::open(path).at(path)?;
        let size = file.size().at(path)?;
        let Chunks { format, data, others, unread, tail } = Chunks::read(&file, size).at(path)?;
        let word = |at: usize| Some(u16::from_le_bytes(*format.get(at..)?.first_chunk()?));
        let header = || {
            let tag =
                word(0).and_then(|tag| if tag == EXTENSIBLE { word(24) } else { Some(tag) })?;
            let rate = Ratio::new(u64::from(word(4)?) | u64::from(word(6)?) << 16, 1)?;
            let (channels, frame_bytes) = (word(2)?, word(12)?);
            let width =
                frame_bytes.checked_div(channels).filter(|width| width * channels == frame_bytes);
            Some((tag, rate, channels, width.unwrap_or(0), data.clone()?))
        };
        let (tag, rate, channels, width, data) =
            header().ok_or_else(|| damaged("its header is cut short or damaged"))?;
        let scalar = match (tag, width) {
            (INTEGER, 1) => Scalar::U8,
            (INTEGER, 2) => Scalar::I16,
            (INTEGER, 3 | 4) => Scalar::I32,
            (FLOAT, 4) => Scalar::F32,
            (FLOAT, 8) => Scalar::F64,
            _ if is_needed => {
                return Err(Error::file(path, "its sound is compressed. Convert it to PCM"));
            }
            _ => return Ok(None),
        };
        if data.end > size || (data.end - data.start) % u64::from(width * channels) != 0 {
            let (stated, found) = (data.end - data.start, size.min(data.end) - data.start);
            return Err(damaged(&format!(
                "it is cut short, with {found} bytes of sound where it states {stated}"
            )));
        }
        if !unread.is_empty() {
            notes.lose(format!(
                "{}: its chunks {} were not read",
                path.display(),
                first_few(unread)
            ));
        }
        if let Some(start) = tail {
            notes.pass_over(format!("{}: what follows byte {start}", path.display()));
        }
        Ok(Some(Self { rate, channels, width, scalar, data, others }))
    }

    /// Full scale is 1.
    fn field(&self) -> Field {
        let shape = if self.channels == 1 { vec![] } else { vec![self.channels.into()] };
        let mut field =
            Field::new("audio", Type::array(&shape, self.scalar)).with_role(Role::Audio);
        field.unit = Some(Unit::ucum("1"));
        if !self.scalar.is_float() {
            field.conversion = vec![1.0 / f64::from(1_u32 << (8 * self.width - 1))];
        }
        if self.scalar == Scalar::U8 {
            field.offset = vec![-1.0];
        }
        field
    }

    pub(super) fn write(&self, path: &Path, mut target: Target<'_>) -> Result<()> {
        let field = self.field();
        let mut stream = Stream::signal(
            target.name,
            &target.clock.name,
            self.rate.inverse(),
            vec![field.clone()],
        );
        (stream.rate, stream.nominal_times) = (Some(self.rate), true);
        let index = target.declare(stream, path)?;
        for (name, body) in &self.others {
            let mut attachment = Attachment::new(name, "");
            attachment.stream = Some(target.name.to_owned());
            target.sink.add_attachment(attachment, body)?;
        }

        let file = File::open(path).at(path)?;
        let frame_bytes = u64::from(self.width * self.channels);
        let (frames, per_batch) =
            ((self.data.end - self.data.start) / frame_bytes, BATCH_BYTES / frame_bytes);
        for first in (0..frames).step_by(per_batch as usize) {
            let count = per_batch.min(frames - first);
            let mut bytes = vec![0; (count * frame_bytes) as usize];
            file.read_exact_at(self.data.start + first * frame_bytes, &mut bytes).at(path)?;
            if self.width == 3 {
                let widen = |&[low, middle, high]: &[u8; 3]| {
                    (i32::from_le_bytes([0, low, middle, high]) >> 8).to_le_bytes()
                };
                bytes = bytes.as_chunks().0.iter().flat_map(widen).collect();
            }
            let values = arrays::unpack(
                &field,
                &Column { values: bytes.into(), ..Column::default() },
                count as usize,
            )?;
            let ticks = Int64Array::from_iter_values(first as i64..(first + count) as i64);
            target.sink.append(index, &Batch::new(ticks, vec![values]))?;
        }
        Ok(())
    }
}

impl Chunks {
    fn read(file: &File, size: u64) -> std::io::Result<Self> {
        const WITHOUT_VALUE: [&[u8; 4]; 6] = [b"JUNK", b"junk", b"PAD ", b"FLLR", b"fact", b"PEAK"];
        let (mut chunks, mut long_length, mut at) = (Self::default(), None, 12_u64);
        while at.saturating_add(8) <= size {
            let mut header = [[0; 4]; 2];
            file.read_exact_at(at, header.as_flattened_mut())?;
            let (name, start) = (&header[0], at + 8);
            let mut length = u64::from(u32::from_le_bytes(header[1]));
            let wanted =
                if name == b"data" { 0 } else { length.min(size - start).min(BATCH_BYTES) };
            let mut body = vec![0; wanted as usize];
            file.read_exact_at(start, &mut body)?;
            match name {
                b"fmt " => chunks.format = body,
                b"ds64" => {
                    long_length = body
                        .get(8..)
                        .and_then(<[u8]>::first_chunk)
                        .map(|bytes| u64::from_le_bytes(*bytes))
                }
                b"data" => {
                    // A recorder that wrote to a pipe, or was stopped, never filled in the length.
                    if length == 0 || length == u64::from(u32::MAX) {
                        length = long_length.filter(|&length| length > 0).unwrap_or(size - start);
                    }
                    if chunks.data.replace(start..start.saturating_add(length)).is_some() {
                        chunks.unread.push("\"data\" before the last".into());
                    }
                }

                b"LIST" if is_only_software(&body) => {}
                _ if WITHOUT_VALUE.contains(&name) => {}
                _ if name.iter().all(|byte| (b' '..=b'~').contains(byte)) => {
                    let name = String::from_utf8_lossy(name).trim().to_owned();
                    if wanted == length && chunks.others.len() < MOST_OTHER_CHUNKS {
                        chunks
                            .others
                            .push((format!("chunk {} {name}", chunks.others.len() + 1), body));
                    } else {
                        chunks.unread.push(format!("{name:?}"));
                    }
                }
                _ => {
                    chunks.tail = Some(at);
                    break;
                }
            }
            at = start.saturating_add(length).saturating_add(length % 2);
        }
        Ok(chunks)
    }
}

/// Whether a `LIST` chunk has nothing but the name of the program that wrote the file.
fn is_only_software(list: &[u8]) -> bool {
    let entry = list.strip_prefix(b"INFOISFT").and_then(<[u8]>::split_first_chunk);
    entry.is_some_and(|(length, text)| {
        text.len() / 2 <= (u32::from_le_bytes(*length) as usize).div_ceil(2)
    })
}
