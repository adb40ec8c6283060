//! The things in a capture that become streams.
//!
//! All are prepared before any is written, because their times together decide the clocks.

mod images;
pub mod listing;
mod numbering;
pub mod sequence;
mod tabular;
pub mod timestamps;
mod tracked;
mod trackers;
mod video;
pub mod wav;

use std::path::PathBuf;

use ca3_core::{Clock, Sink, Stream};
use ca3_format::{AtPath, Notes, Result};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::time::wraps::Counter;

use self::images::Images;
use self::tabular::Tabular;
use self::timestamps::Timestamps;
use self::tracked::Tracked;
use self::video::Video;
use self::wav::Wav;
use crate::files::File;
use crate::inventory::{Found, Item};
use crate::options::Options;
use crate::settings::Settings;
use crate::time::{Era, Shifts};
use crate::tracking::Events;

/// What the user has said about a capture.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub options: &'a Options,
    /// Whether only one thing in the capture can become a stream.
    pub is_alone: bool,
}

impl Context<'_> {
    /// The rate of a stream that has no timestamps.
    fn rate(self, stream: &str) -> Option<ca3_core::Ratio> {
        self.settings.stream(stream).rate.map(|rate| rate.0).or(self.options.times.fps)
    }
}

/// A stream that is ready to be written; for a video, one for each track.
pub struct Source {
    pub name: String,
    /// The path that it is named after.
    pub place: Vec<String>,
    /// The file or folder that messages name.
    pub path: PathBuf,
    /// `None` if it has no sample.
    pub era: Option<Era>,
    /// For times that may start again.
    pub counter: Option<Counter>,
    body: Body,
}

enum Body {
    Table(Box<Tabular>),
    Video(Video),
    Images(Images),
    Sound(Wav),
    Tracked(Box<Tracked>),
    Events(Events),
}

/// Where a source is written, and under which name and clock.
struct Target<'a> {
    name: &'a str,
    clock: &'a Clock,
    settings: &'a Settings,
    pixels: &'a Pixels,
    sink: &'a mut dyn Sink,
    notes: &'a mut Notes,
}

impl Target<'_> {
    /// Declares a stream that is not a table.
    fn declare(&mut self, mut stream: Stream, path: &std::path::Path) -> Result<usize> {
        self.settings.describe(&mut stream, None)?;
        self.sink.add_stream(stream).at(path)
    }
}

impl Source {
    /// The sources in an item. Its files go to `others` if it turns out to hold none.
    pub fn prepare(
        item: Item,
        context: Context<'_>,
        others: &mut Vec<File>,
        notes: &mut Notes,
    ) -> Result<Vec<Self>> {
        let Item { name, place, found, timestamps } = item;
        let timestamps =
            timestamps.map(|found| Timestamps::read(found.table, &[], &name, context, notes));
        let mut timestamps = timestamps.transpose()?;
        let mut details = timestamps.as_mut().and_then(|timestamps| timestamps.details.take());
        let mut counter = timestamps.as_mut().and_then(|timestamps| timestamps.counter.take());
        let prepared = match found {
            Found::Tracking(file, parts) => {
                return Self::of_parts(parts, (&name, &place), &file, notes);
            }
            Found::Video(file) => {
                let is_first = !context.options.times.is_corrected;
                let video = Video::open(&file.path, is_first, timestamps, notes)?;
                Some((file.path, Body::Video(video)))
            }
            Found::Listed(listing) => {
                let mut timestamps =
                    Timestamps::read(listing.table, &listing.file_columns, &name, context, notes)?;
                details = timestamps.details.take().filter(|_| listing.is_first);
                counter = timestamps.counter.take();
                Some((
                    timestamps.path.clone(),
                    Body::Images(Images::stamped(listing.images, timestamps)?),
                ))
            }
            Found::Sequence(sequence) => {
                let path = sequence.folder();
                sequence
                    .images(timestamps, &name, context, others, notes)?
                    .map(|images| (path, Body::Images(images)))
            }
            Found::Sound(file) => match Wav::open(&file.path, context.is_alone, notes)? {
                Some(wav) => Some((file.path, Body::Sound(wav))),
                None => {
                    others.push(file);
                    None
                }
            },
            Found::Table(found) => {
                let path = found.file.path.clone();
                Tabular::prepare(found, &name, context, others, notes)?
                    .map(|it| (path, Body::Table(Box::new(it))))
            }
        };
        let source = |name, (path, mut body): (PathBuf, Body)| Self {
            name,
            place: place.clone(),
            path,
            era: body.era(),
            counter: match &mut body {
                Body::Table(table) => table.reader_mut().and_then(|reader| reader.counter.take()),
                _ => counter.clone(),
            },
            body,
        };
        let details =
            details.map(|it| source(timestamps::details_name(&name), (it.path(), Body::Table(it))));
        Ok(prepared.map(|prepared| source(name, prepared)).into_iter().chain(details).collect())
    }

    /// Corrects the times that its counter saw.
    pub fn shift(&mut self, shifts: Shifts) {
        match &mut self.body {
            Body::Table(table) => {
                if let Some(reader) = table.reader_mut() {
                    reader.shifts = shifts;
                }
            }
            Body::Video(video) => shifts.apply(0, video.times_mut(), 1),
            Body::Images(images) => shifts.apply(0, &mut images.ticks, 1),
            Body::Sound(_) | Body::Tracked(_) | Body::Events(_) => {}
        }
    }

    /// The number of its samples, if only a given rate times them.
    pub fn untimed_count(&self) -> Option<u64> {
        match &self.body {
            Body::Table(table) => table.untimed_rows(),
            Body::Images(images) => images.rate.map(|_| images.files.len() as u64),
            _ => None,
        }
    }

    /// For a video, how many frames it has and their rate in hertz.
    pub fn pace(&self) -> Option<(u64, f64)> {
        if let Body::Video(video) = &self.body { video.pace() } else { None }
    }

    /// Unpacks the motion sensors in a video's telemetry. `taken` has the names of all other streams.
    pub fn find_sensors(&mut self, taken: &[String], notes: &mut Notes) -> Result<()> {
        match &mut self.body {
            Body::Video(video) => video.find_sensors((&self.name, &self.path), taken, notes),
            _ => Ok(()),
        }
    }

    pub fn stream_names(&self) -> Vec<String> {
        match &self.body {
            Body::Video(video) => video.stream_names(&self.name),
            _ => vec![self.name.clone()],
        }
    }

    /// The name of the file that would give times to a source that has none.
    pub fn timing_file(&self) -> String {
        let is_camera = matches!(self.body, Body::Video(_) | Body::Images(_));
        format!("{}.{}.csv", self.name, if is_camera { "timestamps" } else { "sync" })
    }

    /// Whether it is a signal whose first time is later than this.
    pub fn starts_after(&self, time_ns: i64) -> bool {
        matches!(&self.body, Body::Table(table) if table.signal_start() > Some(time_ns))
    }

    pub fn write(
        &self,
        clock: &Clock,
        context: Context<'_>,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        let (settings, pixels) = (context.settings, &context.options.pixels);
        let target = Target { name: &self.name, clock, settings, pixels, sink, notes };
        match &self.body {
            Body::Table(table) => table.write(target),
            Body::Video(video) => video.write(&self.path, target),
            Body::Images(images) => images.write(&self.path, target),
            Body::Sound(wav) => wav.write(&self.path, target),
            Body::Tracked(tracked) => tracked.write(target),
            Body::Events(events) => {
                let mut target = target;
                let (stream, batch) = events.stream(target.name, &target.clock.name);
                let index = target.declare(stream, &self.path)?;
                Ok(target.sink.append(index, &batch)?)
            }
        }
    }
}

impl Body {
    fn era(&self) -> Option<Era> {
        match self {
            Self::Table(table) => table.era(),
            Self::Video(video) => video.era(),
            Self::Images(images) => images.era,
            Self::Tracked(tracked) => tracked.era(),
            Self::Sound(_) | Self::Events(_) => Some(Era::File),
        }
    }
}
