//! What is known of a whole episode: its task, and the features beside its steps.

use ca3_core::{Attachment, Field, Scalar, Stream, Type};
use ca3_format::Result;

use crate::cells::Stored;
use crate::episode::{CLOCK, Import};
use crate::features::Element;
use crate::signal::Pending;

const TASK: &str = "task";
/// What datasets call the instruction, the most usual first.
const INSTRUCTIONS: [&str; 7] = [
    "language_instruction",
    "natural_language_instruction",
    "instruction",
    "language_instruction_2",
    "language_instruction_3",
    "task_description",
    TASK,
];
/// A longer value is an attachment.
const ATTRIBUTE_BYTES: usize = 16 << 10;
/// The most that is held of one feature beside the steps, or of the changes of the task.
const MOST_BYTES: usize = 64 << 20;

impl Import<'_> {
    /// The first instruction is the recording's task. If it changes, a stream holds each change.
    pub fn task(&mut self, stored: &[Stored<'_>]) -> Result<()> {
        let called = |name| {
            stored.iter().filter(move |it| it.feature.path.last().is_some_and(|last| last == name))
        };
        let mut changes = INSTRUCTIONS.into_iter().flat_map(called).filter_map(changes);
        let Some(changes) = changes.find(|changes| !changes.is_empty()) else { return Ok(()) };
        self.sink.add_metadata(TASK, &changes[0].1)?;
        if changes.len() > 1 && self.sink.declared().stream_index(TASK).is_none() {
            let mut stream = Stream::signal(
                TASK,
                CLOCK,
                self.rate.inverse(),
                vec![Field::new(TASK, Type::Text)],
            );
            (stream.nominal_times, stream.on_change) = (true, true);
            let mut pending = Pending::new(self.sink.add_stream(stream)?, Type::Text);
            changes
                .iter()
                .for_each(|(step, text)| pending.push(*step, &[&[0; 4], text.as_bytes()].concat()));
            self.flush(&mut pending)?;
        }
        Ok(())
    }

    /// Adds a feature that is not of the steps: as metadata, or as an attachment if it is no short text.
    pub fn attribute(&mut self, stored: &Stored<'_>) -> Result<()> {
        let path = stored.feature.path.join(".");
        let name = path.strip_prefix("episode_metadata.").unwrap_or(&path);
        let key = if name == "success" { name.to_owned() } else { format!("episode.{name}") };
        let Some((ty, cells)) = self.unless_wrong(stored, all_cells(stored))? else {
            return Ok(());
        };
        let text = match (&ty, &cells[..]) {
            (_, []) if stored.feature.sequences == 0 => return Ok(()),
            (Type::Bytes, _) => {
                for cell in &cells {
                    let name = self.names.claim(&key);
                    self.sink.add_attachment(Attachment::new(name, ""), &cell[4..])?;
                }
                return Ok(());
            }
            (_, [cell]) if stored.feature.sequences == 0 && ty == Type::Text => {
                String::from_utf8_lossy(&cell[4..]).into_owned()
            }
            (_, [cell]) if stored.feature.sequences == 0 => written(&ty, &mut &cell[..]),
            _ => listed(cells.iter().map(|cell| written(&ty, &mut &cell[..]))),
        };
        if text.len() <= ATTRIBUTE_BYTES {
            return Ok(self.sink.add_metadata(&key, &text)?);
        }
        let name = self.names.claim(&key);
        Ok(self.sink.add_attachment(Attachment::new(name, "text/plain"), text.as_bytes())?)
    }
}

/// The steps at which a feature's text changes, blank ones aside. `None` if it holds no text.
fn changes(stored: &Stored<'_>) -> Option<Vec<(i64, String)>> {
    let feature = stored.feature;
    let (mut cells, mut cell, mut bytes) = (stored.cells().ok()?, Vec::new(), 0);
    let mut changes = Vec::<(i64, String)>::new();
    for step in (0..).take_while(|_| feature.sequences < 2) {
        if !cells.next(&mut cell).ok()? {
            break;
        }
        let text = match (feature.element, &feature.shape[..]) {
            (Element::String, []) => cell[4..].to_vec(),
            // Language Table keeps each byte of the text as a number, and fills up with zeros.
            (Element::Number(Scalar::I32), [Some(_)]) if feature.path.last()? == "instruction" => {
                let codes = cell.as_chunks().0.iter().map(|code| i32::from_le_bytes(*code));
                let byte = |code| u8::try_from(code).ok().filter(|byte| !byte.is_ascii_control());
                codes.filter(|&code| code != 0).map(byte).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let text = String::from_utf8(text).ok()?;
        if !text.trim().is_empty() && changes.last().is_none_or(|last| last.1 != text) {
            bytes = Some(bytes + 32 + text.len()).filter(|&bytes| bytes <= MOST_BYTES)?;
            changes.push((step, text));
        }
    }
    Some(changes)
}

fn all_cells(stored: &Stored<'_>) -> std::io::Result<(Type, Vec<Vec<u8>>)> {
    let (mut cells, mut cell, mut all, mut bytes) = (stored.cells()?, Vec::new(), Vec::new(), 0);
    while cells.next(&mut cell)? {
        bytes += 32 + cell.len();
        if bytes > MOST_BYTES {
            return Err(crate::example::wrong(format!(
                "it is over the limit of {} MiB",
                MOST_BYTES >> 20
            )));
        }
        all.push(cell.clone());
    }
    Ok((stored.ty()?, all))
}

/// Takes a packed value from the front, and writes it as JSON does. A float keeps every bit, or is `NaN` or `inf`.
fn written(ty: &Type, cell: &mut &[u8]) -> String {
    fn take<const N: usize>(cell: &mut &[u8]) -> [u8; N] {
        ca3_ingest::bytes::take(cell).unwrap_or([0; N])
    }
    match ty {
        Type::Scalar(Scalar::Bool) => (take(cell) == [1]).to_string(),
        Type::Scalar(Scalar::I8) => i8::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::I16) => i16::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::I32) => i32::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::I64) => i64::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::U8) => u8::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::U16) => u16::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::U32) => u32::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::U64) => u64::from_le_bytes(take(cell)).to_string(),
        Type::Scalar(Scalar::F16) => format!("{:?}", half::f16::from_le_bytes(take(cell)).to_f32()),
        Type::Scalar(Scalar::F32) => format!("{:?}", f32::from_le_bytes(take(cell))),
        Type::Scalar(_) => format!("{:?}", f64::from_le_bytes(take(cell))),
        Type::Array(count, item) => listed((0..*count).map(|_| written(item, cell))),
        Type::List(item) => {
            listed((0..u32::from_le_bytes(take(cell))).map(|_| written(item, cell)))
        }
        _ => {
            let length = u32::from_le_bytes(take(cell)) as usize;
            let bytes = cell.split_off(..length).unwrap_or_default();
            match ty {
                Type::Text => serde_json::Value::from(String::from_utf8_lossy(bytes)).to_string(),
                _ => listed(bytes.iter().map(u8::to_string)),
            }
        }
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}
