//! `--time-zone`, for the date that a source gives as the metadata `datetime`.

use std::ops::Range;
use std::path::Path;

use ca3_core::{Batches, Catalog, Recording, Select};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::date::Stamp;
use ca3_ingest::time::{SECOND, Zone};

const KEY: &str = "datetime";

/// A recording whose date states its offset from UTC.
pub(crate) struct Dated<'a> {
    recording: &'a dyn Recording,
    catalog: Catalog,
}

impl<'a> Dated<'a> {
    /// Gives the zone to a date that has none, and warns if there is no such date.
    pub fn new(
        recording: &'a dyn Recording,
        zone: &Zone,
        input: &Path,
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut catalog = recording.catalog().clone();
        let date = catalog.metadata.iter_mut().find(|(key, _)| key == KEY).map(|(_, text)| text);
        let Some((local, text)) = date.and_then(|text| Some((local_time(text)?, text))) else {
            notes.warn(format!(
                "{}: --time-zone has no effect on it, since it has no date that lacks a zone",
                input.display()
            ));
            return Ok(Self { recording, catalog });
        };
        let utc = zone
            .utc(local)
            .map_err(|problem| Error::file(input, format!("its date {text} {problem}")))?;
        if let Some(second) = zone.repeat_of(utc) {
            notes.doubt(format!(
                "{}: its date {text} came twice in its zone, and was read as the first. For the \
                 second, use --time-zone {}",
                input.display(),
                offset(local - second)
            ));
        }
        *text += &offset(local - utc);
        Ok(Self { recording, catalog })
    }
}

/// A date with a time of day and no zone, in nanoseconds as if it were UTC.
fn local_time(text: &str) -> Option<i64> {
    Stamp::read(text).filter(|it| it.time.is_some() && it.zone.is_none())?.unix_ns(None, 0)
}

/// As ISO 8601 writes it.
fn offset(ahead_ns: i64) -> String {
    let (sign, all) = (if ahead_ns < 0 { '-' } else { '+' }, (ahead_ns / SECOND).abs());
    let seconds = if all % 60 == 0 { String::new() } else { format!(":{:02}", all % 60) };
    format!("{sign}{:02}:{:02}{seconds}", all / 3600, all / 60 % 60)
}

impl Recording for Dated<'_> {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.recording.sample_count(stream)
    }

    fn read(
        &self,
        stream: usize,
        samples: Range<u64>,
        select: Select,
    ) -> ca3_core::Result<Batches<'_>> {
        self.recording.read(stream, samples, select)
    }

    fn attachment(&self, index: usize) -> ca3_core::Result<Vec<u8>> {
        self.recording.attachment(index)
    }
}
