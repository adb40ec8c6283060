//! What one side of `A=B` selects.

use ca3_core::{Catalog, Kind, Stream};
use ca3_recipe::{Selection, Selector};

use crate::shaping::upright_size;

/// A selector, resolved in one recording.
#[derive(Debug, Clone)]
pub(super) struct Subject {
    pub text: String,
    pub stream: usize,
    pub part: Part,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    /// A camera, or a region of its upright pictures: x, y, width and height.
    Pictures(Option<[u32; 4]>),
    /// Compressed sound.
    Packets,
    /// Only the times of events, intervals or rows.
    Marks,
    Numbers(Selection),
}

/// The stream that a selector speaks of, among these.
pub(super) fn stream_of(text: &str, names: &[&str]) -> Option<usize> {
    let owner = |selector: Selector<'_>| selector.streams(names.iter().copied()).first().copied();
    let before_brackets = Selector::new(text).bracketed().and_then(|(before, _)| owner(before));
    names.iter().position(|name| *name == text).or(before_brackets).or(owner(Selector::new(text)))
}

impl Subject {
    /// The error says what is wrong with the selector, and what exists.
    pub fn new(text: &str, catalog: &Catalog) -> Result<Self, String> {
        let names: Vec<_> = catalog.streams.iter().map(|stream| stream.name.as_str()).collect();
        let unknown = || ca3_recipe::unknown("stream", text, &names);
        let index = stream_of(text, &names).ok_or_else(unknown)?;
        let stream = &catalog.streams[index];
        let is_whole = stream.name == text;
        let has_numbers = stream.fields.iter().any(|field| field.ty.scalar().is_some());
        let part = match stream.kind {
            Kind::Frames if is_whole => Part::Pictures(None),
            Kind::Frames => match Selector::new(text).bracketed() {
                Some((before, items)) if before == Selector::new(&stream.name) => {
                    Part::Pictures(Some(region(stream, &items)?))
                }
                _ => return Err(unknown()),
            },
            Kind::Packets if is_whole && is_sound_track(stream) => Part::Packets,
            Kind::Packets if is_whole => {
                return Err(format!("{text:?} holds packets that are no sound"));
            }
            Kind::Packets => return Err(unknown()),
            Kind::Events | Kind::Intervals if is_whole => Part::Marks,
            _ if is_whole && !has_numbers => Part::Marks,
            _ => Part::Numbers(Selector::new(text).select(catalog)?),
        };
        let stream = if let Part::Numbers(selection) = &part { selection.stream } else { index };
        Ok(Self { text: text.to_owned(), stream, part })
    }
}

/// Importers name a track after what it holds, unless it is its file's only one.
pub(super) fn is_sound_track(stream: &Stream) -> bool {
    const CODECS: [&str; 4] = ["aac", "mp3", "opus", "flac"];
    let word = stream.name.rsplit(['.', '/']).next().unwrap_or_default();
    stream.kind == Kind::Packets
        && (word.trim_end_matches(|c: char| c.is_ascii_digit()) == "audio"
            || stream.encoding().is_some_and(|encoding| CODECS.contains(&encoding.name.as_str())))
}

fn region(stream: &Stream, items: &[&str]) -> Result<[u32; 4], String> {
    let numbers: Option<Vec<i64>> = items.iter().map(|item| item.trim().parse().ok()).collect();
    let Some([x, y, width, height]) =
        numbers.and_then(|numbers| <[i64; 4]>::try_from(numbers).ok())
    else {
        return Err(format!(
            "a region is four whole numbers of pixels: {}[x,y,width,height]",
            stream.name
        ));
    };
    let size = upright_size(stream).unwrap_or_default();
    let fits = |start: i64, length: i64, side: u32| {
        start >= 0 && length > 0 && start.saturating_add(length) <= side.into()
    };
    if fits(x, width, size[0]) && fits(y, height, size[1]) {
        return Ok([x, y, width, height].map(|number| number as u32));
    }
    Err(format!(
        "the region of {width}x{height} pixels at {x},{y} is empty or reaches outside the picture of {:?}, \
         which is {}x{}. Give it as [x,y,width,height], from the top left",
        stream.name, size[0], size[1]
    ))
}
