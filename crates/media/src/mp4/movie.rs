//! Opening a file: its tracks, their samples and their edits.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use ca3_core::ByteSource;
use mp4_atom::{Elst, Matrix, Mdhd, Mvhd, Tkhd, Trex};

use super::boxes::{self, Header, Kind, Parsed, container, find, optional, required};
use super::fragments;
use super::tables::{self, Collector, Sample};
use crate::{Error, Result};

/// A stretch of a track's media that is shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Window {
    /// In composition time.
    pub media: Range<i64>,
    /// Presentation time minus composition time.
    pub shift: i64,
}

pub(crate) struct Track {
    /// `vide`, `soun` and so on.
    pub handler: Kind,
    pub timescale: u32,
    pub matrix: Matrix,
    /// Whole sample entry boxes. Each sample's is among them.
    pub entries: Vec<Vec<u8>>,
    /// In decode order.
    pub samples: Vec<Sample>,
    /// Never empty.
    pub windows: Vec<Window>,
    /// Whether the edits change the speed.
    pub is_retimed: bool,
    /// Whether the samples lie in another file. They are then not listed.
    pub is_external: bool,
}

impl Track {
    /// A sample's presentation time, and whether an edit shows it.
    pub fn presentation(&self, sample: &Sample) -> (i64, bool) {
        let next = self.windows.partition_point(|window| window.media.start <= sample.time);
        let window = &self.windows[next.saturating_sub(1)];
        (sample.time.saturating_add(window.shift), window.media.contains(&sample.time))
    }
}

pub(crate) struct Movie {
    pub file: File,
    pub tracks: Vec<Track>,
    /// The body of the `moov` box.
    pub index: Vec<u8>,
    /// Where the bodies of the top-level `uuid` boxes lie.
    pub extensions: Vec<Range<u64>>,
}

impl Movie {
    /// Whether a file that begins with these bytes is made of boxes.
    pub fn recognises(head: &[u8]) -> bool {
        let kinds = [b"ftyp", b"moov", b"mdat", b"free", b"skip", b"wide", b"pnot", b"styp"];
        kinds.iter().any(|kind| head.get(4..8) == Some(&kind[..]))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        let damaged = |problem: String| Error::damaged(path, problem);
        let top = top_level(&file, size, path)?;
        let of_kind = |kind: Kind| top.iter().filter(move |it| it.kind == kind);
        let read = |found: &TopBox| {
            let mut body = vec![0; (found.body.end - found.body.start) as usize];
            file.read_exact_at(found.body.start, &mut body).map_err(Error::io(path))?;
            Ok::<_, Error>(body)
        };
        let Some(index) = of_kind(*b"moov").next() else {
            return Err(damaged(
                "it has no index (moov box), as when a recording is cut off".into(),
            ));
        };
        let index = read(index)?;
        let is_fragmented = of_kind(*b"moof").next().is_some();
        let (mut tracks, mut collectors) =
            read_index(&index, size, is_fragmented).map_err(damaged)?;
        let defaults = boxes::all(find(&index, b"mvex").unwrap_or_default(), b"trex");
        let defaults: Vec<Trex> =
            defaults.map(boxes::decode).collect::<Parsed<_>>().map_err(damaged)?;
        for fragment in of_kind(*b"moof") {
            fragments::unroll(&read(fragment)?, fragment.start, &defaults, &mut collectors)
                .map_err(damaged)?;
        }
        for (track, (_, collector)) in tracks.iter_mut().zip(collectors) {
            track.samples = collector.samples;
            if track.samples.iter().any(|sample| sample.entry as usize >= track.entries.len()) {
                return Err(damaged("a packet has no codec description".into()));
            }
        }
        let extensions = of_kind(*b"uuid").map(|found| found.body.clone()).collect();
        Ok(Self { file, tracks, index, extensions })
    }

    /// Opens a file that must hold one video track and nothing else.
    pub fn open_single(path: &Path) -> Result<(Self, Track)> {
        let mut movie = Self::open(path)?;
        match movie.tracks.pop() {
            Some(track) if movie.tracks.is_empty() && track.entries.len() == 1 => {
                Ok((movie, track))
            }
            _ => Err(Error::damaged(path, "it should hold exactly one video track")),
        }
    }
}

struct TopBox {
    kind: Kind,
    start: u64,
    body: Range<u64>,
}

/// The top-level boxes that are of use.
fn top_level(file: &File, size: u64, path: &Path) -> Result<Vec<TopBox>> {
    const LARGEST_INDEX: u64 = 1 << 30;
    let mut found: Vec<TopBox> = Vec::new();
    let mut start = 0;
    while size - start >= 8 {
        let head = &mut [0; 16][..(size - start).min(16) as usize];
        file.read_exact_at(start, head).map_err(Error::io(path))?;
        let header = Header::parse(head, size - start).filter(|header| header.size <= size - start);
        let Some(header) = header else {
            // Cameras append data of their own. Only a broken box that belongs to the movie is a loss.
            let matters = matches!(&head[4..8], b"moov" | b"moof" | b"mdat");
            if matters
                || found.iter().any(|it| it.kind == *b"moof") && Header::parse(head, 0).is_some()
            {
                let kind = head[4..8].escape_ascii();
                let problem =
                    format!("the {kind} box at byte {start} runs past its end at byte {size}");
                return Err(Error::damaged(path, problem));
            }
            break;
        };
        let is_index = matches!(&header.kind, b"moov" | b"moof");
        if is_index && header.size > LARGEST_INDEX {
            return Err(Error::damaged(
                path,
                format!(
                    "the index at byte {start} is over the limit of {} MiB",
                    LARGEST_INDEX >> 20
                ),
            ));
        }
        if is_index || header.kind == *b"uuid" {
            let body = start + header.length as u64..start + header.size;
            found.push(TopBox { kind: header.kind, start, body });
        }
        start += header.size;
    }
    Ok(found)
}

type Tracks = (Vec<Track>, Vec<(u32, Collector)>);

fn read_index(index: &[u8], file_size: u64, is_fragmented: bool) -> Parsed<Tracks> {
    if !boxes::is_whole(index) {
        return Err("its moov box is broken".into());
    }
    let movie_timescale = required::<Mvhd>(index)?.timescale;
    let samples_in_file = Rc::default();
    let read_track = |track: &[u8]| {
        let header: Tkhd = required(track)?;
        let media = container(track, b"mdia")?;
        let timescale = required::<Mdhd>(media)?.timescale;
        if timescale == 0 || movie_timescale == 0 {
            return Err("a timescale is zero".into());
        }
        let handler = find(media, b"hdlr").and_then(|body| body.get(8..)?.first_chunk());
        let handler = *handler.ok_or("its hdlr box is missing")?;
        let information = container(media, b"minf")?;
        let table = container(information, b"stbl")?;
        let entries =
            find(table, b"stsd").and_then(|body| body.get(8..)).ok_or("its stsd box is missing")?;
        let entries: Vec<_> = boxes::children(entries).map(|entry| entry.whole.to_vec()).collect();

        let is_external = is_external(information);
        let mut collector = Collector::new(file_size, Rc::clone(&samples_in_file));
        if !is_external {
            let sound = entries.first().filter(|_| &handler == b"soun");
            tables::unroll(table, sound.map(Vec::as_slice), &mut collector)?;
        }
        let edits = find(track, b"edts").map(optional::<Elst>).transpose()?.flatten();
        let edits = edits.map(|list| list.entries).unwrap_or_default();
        let track = Track {
            handler,
            timescale,
            matrix: header.matrix,
            entries,
            samples: Vec::new(),
            windows: windows(&edits, timescale, movie_timescale, is_fragmented),
            is_retimed: edits
                .iter()
                .any(|it| it.media_time.is_some() && it.media_rate.integer() > 1),
            is_external,
        };
        Ok((track, (header.track_id, collector)))
    };
    boxes::all(index, b"trak").map(read_track).collect()
}

fn is_external(information: &[u8]) -> bool {
    let references = find(information, b"dinf").and_then(|body| find(body, b"dref")?.get(8..));
    // An entry with no location is in this file, whatever its flag says.
    boxes::children(references.unwrap_or_default())
        .any(|it| it.body.len() > 5 && it.body[3] & 1 == 0)
}

fn windows(
    edits: &[mp4_atom::ElstEntry],
    timescale: u32,
    movie_timescale: u32,
    is_fragmented: bool,
) -> Vec<Window> {
    const LONGEST: u128 = 1 << 61;
    let (timescale, movie_timescale) = (u128::from(timescale), u128::from(movie_timescale));
    let mut windows = Vec::new();
    let mut elapsed = 0_i64;
    for (index, edit) in edits.iter().enumerate() {
        let duration =
            (u128::from(edit.segment_duration) * timescale + movie_timescale / 2) / movie_timescale;
        let duration = duration.min(LONGEST) as i64;
        if let Some(start) = edit.media_time.map(|start| u128::from(start).min(LONGEST) as i64) {
            // A writer of fragments cannot know the length when it writes the list.
            let is_open = index + 1 == edits.len()
                && (is_fragmented || (duration == 0 && windows.is_empty()));
            if is_open || duration > 0 {
                let end = if is_open { i64::MAX } else { start + duration };
                windows.push(Window { media: start..end, shift: elapsed - start });
            }
        }
        elapsed = (elapsed + duration).min(LONGEST as i64);
    }
    if windows.is_empty() {
        windows.push(Window { media: i64::MIN..i64::MAX, shift: elapsed });
    }
    windows
}
