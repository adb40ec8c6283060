//! One file of a bag.

use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Notes, Result};

use crate::input::{Input, Window};
use crate::record::{Head, Kind};
use crate::walk::{Flaw, Visit, Walk};

pub(crate) const ANY_MAGIC: &[u8] = b"#ROSBAG ";
const MAGIC: &[u8] = b"#ROSBAG V2.0\n";

/// It is read as long as it was when first seen: a recorder may still be adding to it.
pub(crate) struct Part {
    pub path: PathBuf,
    length: u64,
    /// Where its header says that the index is, and how many chunks that lists. `None` if it was not closed.
    index: Option<(u64, u32)>,
}

/// When the messages of a file were logged.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: i64,
    pub end: i64,
    pub messages: u64,
}

impl Part {
    pub fn open(path: &Path) -> Result<Self> {
        let length = std::fs::metadata(path).at(path)?.len();
        let mut input = Window::open(path, length)?;
        let refuse = |problem: &str| Err(Error::file(path, problem));
        match input.bytes(0, MAGIC.len())? {
            MAGIC => {}
            start if start.starts_with(b"#ROSBAG V1") => {
                return refuse("it is a ROS 1 bag of version 1. Bring it to 2.0 with `rosbag fix`");
            }
            _ => return refuse("it does not begin as a ROS 1 bag of version 2.0 does"),
        }
        let index = match Head::read(&mut input, MAGIC.len() as u64)?.map(|head| head.kind) {
            Some(Kind::Bag { encryptor: Some(name), .. })
                if !["", "rosbag/NoEncryptor"].contains(&&*name) =>
            {
                return refuse(&format!(
                    "it is encrypted with {name:?}. Decrypt it with `rosbag decrypt`"
                ));
            }
            Some(Kind::Bag { index, chunks, .. }) => (index > 0).then_some((index, chunks)),
            _ if Head::find(&mut input, MAGIC.len() as u64, false)?.is_some() => None,
            _ => return refuse("it is cut off or damaged in its header, and holds no record"),
        };
        Ok(Self { path: path.to_owned(), length, index })
    }

    /// Visits the records of the index at the end, as far as it is there.
    pub fn index(&self, visit: &mut Visit<'_>) -> Result<()> {
        let Some((start, _)) = self.index else { return Ok(()) };
        let mut visit = |kind: &Kind, data: &[u8]| match kind {
            Kind::Connection { .. } | Kind::ChunkSummary { .. } => visit(kind, data),
            _ => Ok(()),
        };
        Walk::new(&mut visit).run(&mut Window::open(&self.path, self.length)?, start)
    }

    /// Visits every record, those in chunks too, and tells what could not be read.
    pub fn records(&self, visit: &mut Visit<'_>) -> Result<Notes> {
        let mut summaries = 0;
        let mut visit = |kind: &Kind, data: &[u8]| {
            summaries += u32::from(matches!(kind, Kind::ChunkSummary { .. }));
            visit(kind, data)
        };
        let mut walk = Walk::new(&mut visit);
        walk.run(&mut Window::open(&self.path, self.length)?, MAGIC.len() as u64)?;
        let Walk { mut flaws, chunk_end, .. } = walk;

        let (mut notes, path) = (Notes::default(), self.path.display());
        let index_start = self.index.map_or(u64::MAX, |index| index.0);
        let in_index = flaws.extract_if(.., |flaw| flaw.start >= index_start).count();
        flaws.iter().for_each(|flaw| notes.lose(format!("{path}: {}", describe(flaw))));
        let is_cut = self.index.map_or(chunk_end, |index| index.0) > self.length;
        if flaws.last().is_some_and(|flaw| flaw.end.is_none()) {
            return Ok(notes);
        }
        match self.index {
            _ if is_cut => notes.lose(format!(
                "{path}: it is cut off at byte {}; the whole messages before the cut were read, and any after it are lost",
                self.length
            )),
            Some((_, chunks)) if in_index > 0 || summaries < chunks => {
                notes.lose(format!("{path}: its index is cut off or damaged, but the messages were read without it"));
            }
            Some(_) => {}
            None => notes.warn(format!(
                "{path}: it has no index, so its recorder did not close it; the messages in it were read"
            )),
        }
        Ok(notes)
    }

    /// From the index if that is whole, and otherwise from the messages. `None` if there are none.
    pub fn span(&self) -> Result<Option<Span>> {
        let (mut spans, mut all) = (Vec::new(), None);
        self.index(&mut |kind, data| {
            if let Kind::ChunkSummary { start, end } = *kind {
                // Each connection in the chunk has its number and a count.
                let counts = data.as_chunks::<4>().0.iter().skip(1).step_by(2);
                let messages = counts.map(|count| u64::from(u32::from_le_bytes(*count))).sum();
                spans.push(Span { start, end, messages });
            }
            Ok(())
        })?;
        if self.index.is_some_and(|(_, chunks)| chunks as usize == spans.len()) {
            return Ok(spans.into_iter().filter(|span| span.messages > 0).reduce(Span::joined));
        }
        self.records(&mut |kind, _| {
            if let Kind::Message { time, .. } = *kind {
                let one = Span { start: time, end: time, messages: 1 };
                all = Some(all.map_or(one, |all: Span| all.joined(one)));
            }
            Ok(())
        })?;
        Ok(all)
    }
}

impl Span {
    fn joined(self, other: Self) -> Self {
        let messages = self.messages.saturating_add(other.messages);
        Self { start: self.start.min(other.start), end: self.end.max(other.end), messages }
    }
}

fn describe(Flaw { start, end, problem, after }: &Flaw) -> String {
    let after = after.map_or(String::new(), |time| format!(", after the one logged at {time} ns,"));
    match (problem, end) {
        (Some(problem), _) => {
            format!("the record at byte {start} {problem}; its messages{after} are lost")
        }
        (None, Some(end)) => {
            format!("it is damaged from byte {start} to {end}; any messages there{after} are lost")
        }
        (None, None) => format!(
            "it is cut off or damaged in the record at byte {start}; the whole messages before the cut were \
             read, and any others{after} are lost"
        ),
    }
}
