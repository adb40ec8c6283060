//! One database of a bag.

use std::collections::BTreeMap;
use std::path::Path;

use ca3_format::{Error, Result};
use ca3_ingest::first_few;
use ca3_messages::bag::Description;
use ca3_messages::known::Distribution;

use crate::files;
use crate::sqlite::{Database, Leaves, Row, Value};
use crate::tables::{self, Topic};

/// A row of the table `messages`.
pub(crate) struct Stored<'a> {
    pub topic: i64,
    pub time: i64,
    pub data: &'a [u8],
}

pub(crate) struct Part {
    pub topics: BTreeMap<i64, Topic>,
    pub distribution: Distribution,
    pub custom_data: Vec<(String, String)>,
    /// Where the files are, since a bag may have more parts than can be open at once.
    location: files::Location,
    columns: Columns,
    leaves: Leaves,
    /// What is known to be wrong before the messages are read.
    losses: Vec<String>,
    damage: Option<String>,
}

/// The positions of `topic_id`, `timestamp` and `data`.
#[derive(Clone, Copy)]
struct Columns([usize; 3]);

impl Columns {
    fn fit(self, row: Row<'_>) -> bool {
        let [topic, time, data] = self.0;
        row.integer(topic).and(row.integer(time)).is_some() && row.is_blob(data)
    }

    #[inline]
    fn read(self, row: Row<'_>) -> Option<Stored<'_>> {
        let [topic, time, data] = self.0;
        let Value::Bytes(data) = row.value(data)? else { return None };
        Some(Stored { topic: row.integer(topic)?, time: row.integer(time)?, data })
    }
}

impl Part {
    pub fn open(location: files::Location) -> Result<Self> {
        let mut database = location.open()?;
        let found = database.table("messages").and_then(|table| {
            let [topic, time, data] = ["topic_id", "timestamp", "data"].map(|it| table.column(it));
            Some((table.root, Columns([topic?, time?, data?])))
        });
        let Some((root, columns)) = found.filter(|_| database.table("topics").is_some()) else {
            let problem = match database.damaged.is_empty() {
                true => {
                    "it lacks the tables `topics` and `messages` of a ROS 2 bag. If a -wal file lay beside it, copy that too"
                }
                false => "its list of tables is damaged or cut off, so nothing can be read",
            };
            return Err(Error::file(&location.path, problem));
        };
        let (leaves, damage) = find_messages(&mut database, root, columns)?;
        let descriptions = database.texts("metadata", ["metadata"])?;
        let description = descriptions.last().map(|(_, [text])| Description::parse(text));
        Ok(Self {
            topics: tables::topics(&mut database)?,
            distribution: tables::distribution(&mut database)?,
            custom_data: description.unwrap_or_default().custom_data,
            losses: tables::losses(&database),
            location,
            columns,
            leaves,
            damage,
        })
    }

    pub fn path(&self) -> &Path {
        &self.location.path
    }

    /// Visits the messages in the order in which they were written, and returns what could not be read.
    pub fn messages(&self, mut visit: impl FnMut(Stored<'_>) -> Result<()>) -> Result<Vec<String>> {
        let (mut last, mut gaps, mut are_messages) = (None::<(i64, i64)>, Vec::new(), true);
        let is_whole = self.location.open()?.rows(&self.leaves.all, &mut |number, row| {
            let Some(stored) = self.columns.read(row) else {
                are_messages = false;
                return Ok(());
            };
            if number != last.map_or(1, |last| last.0.wrapping_add(1)) && gaps.len() < 1000 {
                gaps.push(match last {
                    Some((_, time)) => format!("between {time} and {} ns", stored.time),
                    None => format!("before {} ns", stored.time),
                });
            }
            last = Some((number, stored.time));
            visit(stored)
        })?;
        let broken = (!(is_whole && are_messages)).then(|| {
            "some of its rows are damaged, cut off, or over the limit of 512 MiB".to_owned()
        });
        let damage = self.damage.clone().or(broken).map(|damage| {
            gaps.extend(last.map(|(_, time)| format!("after {time} ns")));
            match gaps.is_empty() {
                true => format!("{damage}; no whole message is left"),
                false => format!(
                    "{damage}; every whole message was read, and any other logged {} is lost",
                    first_few(gaps)
                ),
            }
        });
        let named = |loss| format!("{}: {loss}", self.path().display());
        Ok(self.losses.iter().chain(&damage).map(named).collect())
    }

    /// The earliest time on its first page, and the latest on its last.
    pub fn span(&self) -> Option<(i64, i64)> {
        let ends = [*self.leaves.all.first()?, *self.leaves.all.last()?];
        let (mut database, mut times) = (self.location.open().ok()?, Vec::new());
        let mut visit = |_, row: Row<'_>| {
            times.extend(self.columns.read(row).map(|stored| stored.time));
            Ok(())
        };
        database.rows(&ends, &mut visit).ok()?;
        times.iter().copied().min().zip(times.iter().copied().max())
    }
}

/// The leaves of the table of messages, and what is wrong with it.
fn find_messages(
    database: &mut Database,
    root: u32,
    columns: Columns,
) -> Result<(Leaves, Option<String>)> {
    let (pages, belongs) = (&mut database.pages, |row: Row<'_>| columns.fit(row));
    let mut leaves = Leaves::under(root, pages, &belongs)?;
    let (length, stated) = (pages.length, pages.stated_length.unwrap_or(pages.length));
    let is_suspect = length != stated || !leaves.unreadable.is_empty();
    let has_strays = is_suspect && leaves.salvage(pages, &belongs)?;
    let damage = if length < stated {
        Some(format!("it is cut off at byte {length} of {stated}"))
    } else if has_strays && length > stated {
        Some("its recorder stopped in the middle of writing".to_owned())
    } else {
        let numbers = first_few(leaves.unreadable.iter().map(u32::to_string));
        (!numbers.is_empty()).then(|| format!("these pages are damaged or missing: {numbers}"))
    };
    Ok((leaves, damage))
}
