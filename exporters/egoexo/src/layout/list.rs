//! A JSON array of objects, written and checked one object at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

use ca3_archive::document;
use ca3_format::{AtPath, Error, Result};
use serde::Deserialize;
use serde_json::Value as Json;

pub(crate) struct ListWriter {
    file: BufWriter<File>,
    path: PathBuf,
    is_empty: bool,
}

impl ListWriter {
    pub fn create(path: PathBuf) -> Result<Self> {
        let mut file = BufWriter::new(File::create(&path).at(&path)?);
        file.write_all(b"[").at(&path)?;
        Ok(Self { file, path, is_empty: true })
    }

    pub fn push(&mut self, entry: &Json) -> Result<()> {
        let separator = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        write!(self.file, "{separator}\n{entry}").at(&self.path)
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.write_all(b"\n]\n").and_then(|()| self.file.flush()).at(&self.path)
    }
}

/// Compares by value, so it names the same difference however the file was saved.
pub(crate) struct ListChecker {
    file: BufReader<File>,
    path: PathBuf,
    /// What an object is, which is also the stem of the key that names it.
    noun: &'static str,
    is_at_start: bool,
}

impl ListChecker {
    pub fn open(path: PathBuf, noun: &'static str) -> Result<Self> {
        let file = BufReader::new(File::open(&path).at(&path)?);
        let mut checker = Self { file, path, noun, is_at_start: true };
        match checker.skip(b'[')? {
            true => Ok(checker),
            false => Err(checker.mismatch("it is not a JSON array")),
        }
    }

    pub fn expect(&mut self, expected: &Json) -> Result<()> {
        let name = self.name_of(expected);
        let problem = match self.next()? {
            None => format!("{name} is missing"),
            Some(found) if found == *expected => return Ok(()),
            Some(found) if self.name_of(&found) != name => {
                format!("found {} in the place of {name}", self.name_of(&found))
            }
            Some(found) => format!("{name}{}", difference(Some(&found), Some(expected))),
        };
        Err(self.mismatch(problem))
    }

    pub fn finish(mut self) -> Result<()> {
        let added = self.next()?.map(|entry| self.name_of(&entry));
        added.map_or(Ok(()), |name| Err(self.mismatch(format!("{name} was added"))))
    }

    fn next(&mut self) -> Result<Option<Json>> {
        if self.skip(b']')? {
            return Ok(None);
        }
        if !std::mem::take(&mut self.is_at_start) && !self.skip(b',')? {
            return Err(self.mismatch("it is damaged or cut short"));
        }
        let bounded = (&mut self.file).take(document::MAX_BYTES);
        let entry = Json::deserialize(&mut serde_json::Deserializer::from_reader(bounded));
        entry.map(Some).map_err(|_| self.mismatch(format!("a {} is not valid JSON", self.noun)))
    }

    /// Passes white space, and then this byte if it is next.
    fn skip(&mut self, wanted: u8) -> Result<bool> {
        while let Some(&byte) = self.file.fill_buf().at(&self.path)?.first() {
            if byte != wanted && !byte.is_ascii_whitespace() {
                break;
            }
            self.file.consume(1);
            if byte == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn name_of(&self, entry: &Json) -> String {
        format!("{} {}", self.noun, entry[format!("{}_name", self.noun)])
    }

    fn mismatch(&self, problem: impl std::fmt::Display) -> Error {
        Error::mismatch(&self.path, problem)
    }
}

/// The keys down to the first value that differs, and both values.
fn difference(found: Option<&Json>, expected: Option<&Json>) -> String {
    if let (Some(Json::Object(found)), Some(Json::Object(expected))) = (found, expected) {
        let mut keys = expected.keys().chain(found.keys());
        if let Some(key) = keys.find(|&key| found.get(key) != expected.get(key)) {
            return format!(", {key}{}", difference(found.get(key), expected.get(key)));
        }
    }
    let [found, expected] =
        [found, expected].map(|value| value.map_or("nothing".to_owned(), Json::to_string));
    format!(": found {found:.200}, but the recording gives {expected:.200}")
}
