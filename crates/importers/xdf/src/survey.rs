//! The first pass: headers, clock offsets, and what the samples are like.

use std::collections::{BTreeMap, HashSet};

use ca3_format::{Error, Notes, Result};
use ca3_ingest::bytes::take;
use ca3_ingest::time::nanoseconds;
use ca3_ingest::{Distinct, limits};

use crate::chunks::{self, Chunk, Item, XdfFile};
use crate::header::Header;
use crate::samples::{SampleReader, strings};

/// A measurement of a stream's clock against the recorder's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Offset {
    /// When it was taken, on the stream's clock.
    pub time_ns: i64,
    /// What to add to get the recorder's time.
    pub offset_ns: i64,
    /// How many of the stream's samples lie before it in the file.
    pub samples_before: u64,
}

/// All that the file says of one stream, but for its values.
pub(crate) struct Source {
    /// Distinct among the file's streams.
    pub name: String,
    pub header: Header,
    pub footer: Option<Vec<u8>>,
    pub offsets: Vec<Offset>,
    pub reader: SampleReader,
    pub count: u64,
    /// Its first and its last time.
    pub span_ns: Option<(i64, i64)>,
    /// Samples whose time is not a number, or absurd.
    pub timeless: u64,
    pub is_utf8: bool,
    /// Where its header is in the file.
    pub start: u64,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub file_header: Option<Vec<u8>>,
    /// By their numbers in the file.
    pub sources: BTreeMap<u32, Source>,
    /// How many chunks were left behind, by what they are.
    unread: BTreeMap<String, u64>,
}

impl Survey {
    pub fn new(file: &XdfFile, notes: &mut Notes) -> Result<Self> {
        let mut survey = Self::default();
        let mut lose = |problem: String| notes.lose(format!("{}: {problem}", file.path.display()));
        file.walk(|item| {
            match item {
                Item::Chunk(chunk) => {
                    if let Err(what) = survey.add(&chunk) {
                        *survey.unread.entry(what).or_default() += 1;
                    }
if survey.sources.len() > limits::STREAMS {
let problem = format!("it has more streams than the limit of {}", limits::STREAMS);
return Err(Error::file(&file.path, problem));
}
                }
                Item::Damage { start, end } => {
                    survey.sources.values_mut().for_each(|source| source.reader.interrupt());
                    lose(format!("it is damaged at byte {start}, and what lies between there and byte {end} is lost"));
                }
                Item::Cut { start } => lose(format!(
                    "it is cut off in the chunk at byte {start}; the whole samples before the cut were read"
                )),
            }
            Ok(())
        })?;
        for (what, count) in &survey.unread {
            lose(format!("{what} were left behind: {count}"));
        }
        survey.name_streams();
        Ok(survey)
    }

    /// Takes a chunk, or says what kind of chunk cannot be used.
    fn add(&mut self, chunk: &Chunk<'_>) -> Result<(), String> {
        let mut content = chunk.content;
        match chunk.tag {
            tag if tag != chunks::SAMPLES && !chunk.is_whole => return Ok(()),
            chunks::BOUNDARY_TAG => return Ok(()),
            chunks::FILE_HEADER if self.file_header.is_none() => {
                self.file_header = Some(content.to_vec());
                return Ok(());
            }
            chunks::STREAM_HEADER
            | chunks::SAMPLES
            | chunks::CLOCK_OFFSET
            | chunks::STREAM_FOOTER => {}
            tag => return Err(format!("unexpected chunks with the tag {tag}")),
        }
        let number = u32::from_le_bytes(take(&mut content).ok_or("chunks that name no stream")?);
        let Some(source) = self.sources.get_mut(&number) else {
            if chunk.tag != chunks::STREAM_HEADER {
                return Err(format!("chunks of stream {number}, which has no usable header,"));
            }
            let header = Header::parse(content)
                .map_err(|why| format!("headers of stream {number} ({why})"))?;
            self.sources.insert(number, Source::new(header, chunk.start));
            return Ok(());
        };
        let is_sound = match chunk.tag {
            chunks::SAMPLES => source.add_samples(chunk, content),
            chunks::CLOCK_OFFSET => source.add_offset(content).is_some(),
            chunks::STREAM_FOOTER => {
                source.footer.replace(content.to_vec()).is_none_or(|it| it == content)
            }
            _ => content == source.header.xml,
        };
        let what = match chunk.tag {
            chunks::SAMPLES => "damaged chunks of samples",
            chunks::CLOCK_OFFSET => "clock offsets that are no numbers",
            chunks::STREAM_FOOTER => "earlier footers",
            _ => "further headers",
        };
        if is_sound {
            Ok(())
        } else {
            Err(format!("{what} of the stream {:?}", source.header.get("name")))
        }
    }

    /// Among streams of one name, the one with the most samples keeps it.
    fn name_streams(&mut self) {
        let mut sources: Vec<_> = self.sources.iter_mut().collect();
        sources.sort_by_key(|(_, source)| std::cmp::Reverse(source.count));
        let (mut taken, mut names, mut clashes) = (HashSet::new(), Distinct::default(), Vec::new());
        for (number, source) in sources {
            source.name = match source.header.get("name") {
                "" => format!("stream{number}"),
                name => name.to_owned(),
            };
            match taken.insert(source.name.clone()) {
                true => source.name = names.claim(&source.name),
                false => clashes.push(source),
            }
        }
        for source in clashes {
            source.name = names.claim(&source.name);
        }
    }
}

impl Source {
    fn new(header: Header, start: u64) -> Self {
        Self {
            name: String::new(),
            header,
            footer: None,
            offsets: Vec::new(),
            reader: SampleReader::default(),
            count: 0,
            span_ns: None,
            timeless: 0,
            is_utf8: true,
            start,
        }
    }

    fn add_samples(&mut self, chunk: &Chunk<'_>, content: &[u8]) -> bool {
        self.reader.read(&self.header, chunk, content, |seconds, values| {
            self.count += 1;
            match nanoseconds(seconds) {
                Some(time) => self.span_ns = Some((self.span_ns.map_or(time, |span| span.0), time)),
                None => self.timeless += 1,
            }
            if self.header.scalar.is_none() {
                self.is_utf8 &= strings(values).all(|string| std::str::from_utf8(string).is_ok());
            }
        })
    }

    fn add_offset(&mut self, mut content: &[u8]) -> Option<()> {
        let mut next = || nanoseconds(f64::from_le_bytes(take(&mut content)?));
        let (time_ns, offset_ns) = (next()?, next()?);
        time_ns.checked_add(offset_ns)?;
        self.offsets.push(Offset { time_ns, offset_ns, samples_before: self.count });
        Some(())
    }
}
