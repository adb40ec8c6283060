//! Streams that came from one file, and files that each count from their own start.
//!
//! A recording does not name its files. The names and columns that importers give the tracks tell.

use std::collections::BTreeSet;

use ca3_core::{Catalog, Kind, Role, Stream};

use crate::arith::SECOND;
use crate::doubts::{first_few, shell_word};
use crate::source::Source;
use crate::track::Track;
use crate::{Alignment, Doubt, Options};

const TRACKS: [&str; 4] = ["audio", "video", "subtitles", "data"];
/// The clock that all files of a capture folder are put on, for want of any word on theirs.
const FOLDER_CLOCK: &str = "reference";
pub(crate) const AT_TABLES_ZERO: &str = "has no timestamps, and is taken to start at the zero of";
/// A table that starts later does not count from its first row, and its importer says so.
const NEAR_ZERO_NS: u64 = 2 * SECOND as u64;

/// Whether it holds a sensor's readings that were unpacked from a track of a video file.
pub(crate) fn is_sensor_track(stream: &Stream) -> bool {
    stream.metadata.iter().any(|(key, _)| key == "gpmf")
}

/// Whether `stream` is a further track of the file of `main`, or holds further columns of its frames.
fn comes_with(stream: &Stream, main: &Stream) -> bool {
    let is_media = |stream: &Stream| matches!(stream.kind, Kind::Frames | Kind::Packets);
    let is_track = |word: &str| {
        (stream.kind == Kind::Packets || stream.time_index(Stream::PTS).is_some())
            && TRACKS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
    };
    let in_folder = stream.name.strip_prefix(&main.name).is_some_and(|rest| {
        let is_sensor = |word: &str| {
            is_sensor_track(stream) && matches!(word.trim_end_matches('_'), "gyro" | "accel")
        };
        matches!(rest, ".timestamps" | "/fields")
            || rest.strip_prefix('.').is_some_and(|word| is_track(word) || is_sensor(word))
    });
    let topic = main.name.strip_suffix("video").filter(|topic| topic.ends_with('/'));
    let in_bag = topic.and_then(|topic| stream.name.strip_prefix(topic)).is_some_and(is_track);
    is_media(main) && stream.name != main.name && (in_folder || in_bag)
}

/// The stream that has the name of the file that `stream` came from.
pub(crate) fn main_of<'a>(catalog: &'a Catalog, stream: &'a Stream) -> &'a Stream {
    catalog.streams.iter().find(|main| comes_with(stream, main)).unwrap_or(stream)
}

/// The options, with each camera's offset given to the other tracks of its file that have none.
pub(crate) fn with_offsets_of_tracks(catalog: &Catalog, options: &Options) -> Options {
    let mut whole = options.clone();
    for stream in catalog.streams.iter().filter(|_| !options.offset.is_empty()) {
        if let Some(&offset) = options.offset.get(&main_of(catalog, stream).name) {
            whole.offset.entry(stream.name.clone()).or_insert(offset);
        }
    }
    whole
}

/// Whether its times are only places in a video or sound file.
pub(crate) fn counts_from_its_start(source: &Source) -> bool {
    let stream = &source.stream;
    let starts_at_zero = || source.own_time(0).is_some_and(|time| time.abs_diff(0) < SECOND as u64);
    source.item_count() > 0
        && source.base.column.is_none()
        && match stream.kind {
            Kind::Frames => !stream.nominal_times && source.ticks_are_pts(),
            Kind::Packets => starts_at_zero(),
            _ => {
                let is_sound = stream.fields.iter().any(|field| field.role == Some(Role::Audio));
                is_sound && stream.nominal_times && starts_at_zero()
            }
        }
}

/// For each stream, whether nothing but the zero of its file ties it to another such file.
pub(crate) fn assumed_starts(
    catalog: &Catalog,
    sources: &[Source],
    options: &Options,
) -> Vec<bool> {
    let undated = catalog.reference_clock().filter(|clock| clock.utc_epoch_ns.is_none());
    let files = sources.iter().filter(|source| {
        let stream = &source.stream;
        undated.is_some_and(|clock| clock.name == stream.clock)
            && !options.assume_synced
            && !options.places(&stream.name)
            && counts_from_its_start(source)
            && main_of(catalog, stream).name == stream.name
    });
    let mut files: Vec<_> = files.map(|source| &source.stream).collect();
    // The one that the rows follow is right by definition.
    files.sort_by_key(|stream| {
        (
            options.reference.as_ref() != Some(&stream.name),
            !options.linked.as_ref().is_some_and(|linked| {
                let mut tracks = catalog.streams.iter().filter(|it| comes_with(it, stream));
                linked.is_anchor(&stream.name) || tracks.any(|it| linked.is_anchor(&it.name))
            }),
            stream.kind != Kind::Frames,
            &stream.name,
        )
    });
    let is_assumed = |source: &Source| {
        files
            .iter()
            .skip(1)
            .any(|file| file.name == source.stream.name || comes_with(&source.stream, file))
    };
    sources.iter().map(is_assumed).collect()
}

pub(crate) fn doubt(alignment: &Alignment) -> Option<Doubt> {
    let assumed = alignment.by_name().filter(|(_, aligned)| aligned.plan.assumed);
    let sources: Vec<_> = assumed.map(|(_, aligned)| &aligned.track.source).collect();
    let files = sources.iter().filter(|source| {
        counts_from_its_start(source)
            && !sources.iter().any(|main| comes_with(&source.stream, &main.stream))
    });
    let names: Vec<_> = files.map(|source| &source.stream.name).collect();
    let first = *names.first()?;
    let message = format!(
        "several files count from their own start, and nothing says that they started together; {} \
         may be off by any time. {}",
        first_few(names.iter().copied()),
        remedy(first)
    );
    Some(Doubt::new("assumed-start", message).about(first))
}

/// Names the tables of a capture that nothing but their zero ties to a video or sound file.
///
/// One program often writes both, so this is no doubt, and the plan does not call them assumed.
pub(crate) fn notice_of_tables(
    catalog: &Catalog,
    tracks: &[Track],
    options: &Options,
) -> Option<String> {
    let clock = catalog.reference_clock().filter(|clock| clock.utc_epoch_ns.is_none())?;
    if clock.name != FOLDER_CLOCK || options.assume_synced {
        return None;
    }
    let unplaced = tracks.iter().map(|track| &track.source).filter(|Source { stream, .. }| {
        stream.clock == clock.name
            && !options.places(&stream.name)
            && !options.uses.unused.contains(&stream.name)
            && main_of(catalog, stream).name == stream.name
    });
    let (files, others): (Vec<_>, Vec<_>) = unplaced.partition(|it| counts_from_its_start(it));
    let file = files.iter().map(|it| (it.stream.kind != Kind::Frames, &it.stream.name)).min()?.1;
    let tables = others.into_iter().filter(|table| {
        table.stream.kind == Kind::Signal
            && table.base.column.is_none()
            && table.item_count() > 0
            && table.own_time(0).is_some_and(|time| time.unsigned_abs() <= NEAR_ZERO_NS)
            // One with a row for each frame was made with the video, or from it.
            && files.iter().all(|file| file.item_count() != table.item_count())
    });
    let names: BTreeSet<_> = tables.map(|table| &table.stream.name).collect();
    let remedy = remedy(names.first()?);
    Some(format!(
        "{file:?} {AT_TABLES_ZERO} {}; if another device recorded it, \
         the rows may be off by any time. {remedy}",
        first_few(names.into_iter())
    ))
}

fn remedy(stream: &str) -> String {
    format!(
        "`ca3 sync` finds the difference, for --sync to apply. Or give it with --offset {}=1.5s, or \
         use --assume-synced if there is none",
        shell_word(stream)
    )
}
