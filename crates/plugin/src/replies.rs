//! What a plug-in says on its standard output.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver};

use ca3_format::Notes;
use serde::Deserialize;
use serde_json::Value as Json;

const LINE_BYTES: usize = 64 << 10;
const MOST_NOTES: usize = 100;
const QUOTED_CHARACTERS: usize = 80;

#[derive(Default)]
pub(crate) struct Replies {
    pub description: Option<Json>,
    pub error: Option<String>,
    pub is_done: bool,
    warnings: Listed,
    losses: Listed,
}

#[derive(Deserialize)]
struct Reply {
    warning: Option<String>,
    lost: Option<String>,
    error: Option<String>,
    #[serde(default)]
    progress: bool,
    #[serde(default)]
    done: bool,
}

/// The first of some texts, each once, and the number of the others.
#[derive(Default)]
struct Listed(Vec<String>, u64);

impl Replies {
    /// Takes a line in, and says whether it shows progress. The error follows the program's name.
    pub fn take(&mut self, line: &[u8]) -> Result<bool, String> {
        if line.len() > LINE_BYTES {
            return Err(format!("replied with a line of over {} KiB", LINE_BYTES >> 10));
        } else if line.trim_ascii().is_empty() {
            return Ok(false);
        }
        let json = serde_json::from_slice(line).ok().filter(Json::is_object);
        let Some((reply, json)) = json.and_then(|it| Some((Reply::deserialize(&it).ok()?, it)))
        else {
            let text = String::from_utf8_lossy(line.trim_ascii());
            let start: String = text.chars().take(QUOTED_CHARACTERS).collect();
            return Err(format!(
                "printed {start:?}, which is no reply in JSON; other text belongs on its standard error"
            ));
        };
        if json.get("protocol").is_some() {
            self.description = Some(json);
        }
        self.error = self.error.take().or(reply.error);
        self.is_done |= reply.done;
        Ok(self.warnings.add(reply.warning) | self.losses.add(reply.lost) | reply.progress)
    }

    pub fn into_notes(self) -> Notes {
        let mut notes = Notes::default();
        (notes.warnings, notes.losses) = (self.warnings.all("warnings"), self.losses.all("losses"));
        notes
    }
}

impl Listed {
    /// Whether the text is kept.
    fn add(&mut self, text: Option<String>) -> bool {
        let Some(text) = text.filter(|text| !self.0.contains(text)) else { return false };
        let has_room = self.0.len() < MOST_NOTES;
        match has_room {
            true => self.0.push(text),
            false => self.1 += 1,
        }
        has_room
    }

    fn all(mut self, what: &str) -> Vec<String> {
        self.0.extend((self.1 > 0).then(|| format!("the plug-in named {} more {what}", self.1)));
        self.0
    }
}

/// The lines of a pipe as they come. One that is too long is cut just past the limit.
pub(crate) fn lines(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    let Some(mut pipe) = pipe.map(BufReader::new) else { return receiver };
    std::thread::spawn(move || {
        loop {
            let mut line = Vec::new();
            let read = pipe.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line);
            if !matches!(read, Ok(1..)) || sender.send(line).is_err() {
                break;
            }
        }
    });
    receiver
}
