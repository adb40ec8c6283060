//! Which streams a link moves.

use ca3_core::{Catalog, Clock, Stream};

use crate::files::{is_sensor_track, main_of};
use crate::timebase::TimeBase;
use crate::{Options, TimeDelta};

/// The clock that a capture folder gives to all its files that count from the recording's start.
const SINCE_START: &str = "since start";

/// The streams that move together, for each of the links that are sought in a recording.
#[derive(Debug)]
pub struct Devices<'a> {
    pub(super) catalog: &'a Catalog,
    /// Without the offsets that only give a search its start.
    pub(super) options: Options,
    /// For each link, the streams of A and B.
    pub(super) ends: Vec<[usize; 2]>,
    /// For each link and each stream, whether it is part of A's device.
    pub(super) members: Vec<Vec<bool>>,
    starts: Vec<Option<i64>>,
}

impl<'a> Devices<'a> {
    /// `ends` has the positions in the catalog of each link's A and B, which differ.
    pub fn new(catalog: &'a Catalog, options: &Options, ends: &[[usize; 2]]) -> Self {
        let streams = &catalog.streams;
        let members: Vec<_> =
            ends.iter().map(|&[a, b]| device(catalog, options, &streams[a], &streams[b])).collect();
        let (mut rest, mut starts) = (options.clone(), Vec::new());
        for (&[a, _], is_member) in ends.iter().zip(&members) {
            let names = || streams.iter().zip(is_member).filter(|it| *it.1).map(|it| &it.0.name);
            let given = |name: &String| Some(options.offset.get(name)?.as_nanos());
            let start = given(&streams[a].name).or_else(|| names().find_map(given));
            starts.push(start);
            // What sets one stream off from the rest of its device still does.
            for name in names().filter(|&name| *name != streams[a].name) {
                if let (Some(offset), Some(start)) = (given(name), start) {
                    let own = TimeDelta::from_nanos(offset.saturating_sub(start));
                    rest.offset.insert(name.clone(), own);
                }
            }
        }
        for &[a, _] in ends {
            // Zero, so that it does not take the offset of its file's first track.
            rest.offset
                .entry(streams[a].name.clone())
                .and_modify(|it| *it = TimeDelta::from_nanos(0));
        }
        Self { catalog, options: rest, ends: ends.to_vec(), members, starts }
    }

    /// The options that give the times which the search is to see.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The offset that the user expects for a link.
    pub fn start_ns(&self, link: usize) -> Option<i64> {
        *self.starts.get(link)?
    }

    /// The name of the stream that has the name of the file which a stream came from.
    pub fn file_of(catalog: &Catalog, stream: usize) -> &str {
        &main_of(catalog, &catalog.streams[stream]).name
    }

    /// Whether the two streams are tracks of one file, or share a clock that is not the reference.
    pub fn are_one(catalog: &Catalog, options: &Options, [a, b]: [usize; 2]) -> bool {
        let [a, b] = [a, b].map(|stream| main_of(catalog, &catalog.streams[stream]));
        let clock = |stream| own_clock(catalog, options, stream).map(|clock| &clock.name);
        a.name == b.name || (clock(a).is_some() && clock(a) == clock(b))
    }
}

/// A stream's clock, and those that sync pairs link it to in turn.
pub(super) fn clocks_of<'a>(
    catalog: &'a Catalog,
    options: &Options,
    stream: &Stream,
) -> impl Iterator<Item = &'a Clock> + use<'a> {
    let base = TimeBase::new(stream, options.time.get(&stream.name));
    crate::clock::chain(catalog, base.clock.as_ref())
}

fn own_clock<'a>(catalog: &'a Catalog, options: &Options, stream: &Stream) -> Option<&'a Clock> {
    clocks_of(catalog, options, stream)
        .next()
        .filter(|clock| !clock.is_reference && clock.name != SINCE_START)
}

/// As much of A's device as does not hold B.
fn device(catalog: &Catalog, options: &Options, a: &Stream, b: &Stream) -> Vec<bool> {
    let file = main_of(catalog, a);
    let in_file = |stream: &Stream| main_of(catalog, stream).name == file.name;
    let on = |clock: &Clock, stream: &Stream| {
        clocks_of(catalog, options, stream).any(|other| other.name == clock.name)
    };
    let clock = own_clock(catalog, options, file).filter(|clock| !on(clock, b));
    let is_member = |stream: &Stream| {
        if !in_file(b) {
            return in_file(stream) || clock.is_some_and(|clock| on(clock, stream));
        }
        // A camera's own sensors stay together, and so do its frames and the columns about them.
        let is_column = |it: &Stream| it.kind == ca3_core::Kind::Signal && !is_sensor_track(it);
        let goes_along = match a.name == file.name {
            true => is_column(stream),
            false => is_sensor_track(a) && is_sensor_track(stream),
        };
        stream.name == a.name || (goes_along && in_file(stream) && stream.name != b.name)
    };
    catalog.streams.iter().map(is_member).collect()
}
