//! `recording.toml`: what the files cannot say for themselves.

mod cell_type;
mod geometry;
mod stream;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ca3_core::{Sink, Stream};
use ca3_format::{AtPath, Error, Result};
use ca3_ingest::describe::values;
use ca3_ingest::first_few;
use serde::Deserialize;

pub use self::cell_type::CellType;
use self::geometry::FrameSettings;
pub use self::stream::StreamSettings;
use crate::files::File;
use crate::options::Options;
use crate::table::heading::Heading;
use crate::text;
use crate::time::date::Stamp;
use crate::time::{TimeUnit, decimal};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(skip)]
    path: PathBuf,
    /// Those of the recording that the capture is added to.
    #[serde(skip)]
    known_frames: Vec<String>,
    task: String,
    start: Option<toml::Value>,
    /// Files and folders to keep as attachments instead of reading them.
    attach: Vec<String>,
    metadata: toml::Table,
    pub clocks: BTreeMap<String, ClockSettings>,
    frames: BTreeMap<String, FrameSettings>,
    streams: BTreeMap<String, StreamSettings>,
}

/// A `[clocks.NAME]` table.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClockSettings {
    pub asymmetry_ns: Option<f64>,
    pub wander_ppm: Option<f64>,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let text = text::read_whole(path)?;
        let settings: Self = toml::from_str(&text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let line = before.matches('\n').count();
            let shown = crate::table::quoted(text.lines().nth(line).unwrap_or_default().trim());
            Error::file(path, format!("line {} ({shown}): {}", line + 1, error.message().trim()))
        })?;
        Ok(Self { path: path.to_owned(), ..settings })
    }

    pub fn of_table(table: toml::Table, path: &Path) -> Result<Self> {
        let settings: Self = table
            .try_into()
            .map_err(|error: toml::de::Error| Error::file(path, error.message().trim()))?;
        Ok(Self { path: path.to_owned(), ..settings })
    }

    pub fn knowing_frames(self, known_frames: Vec<String>) -> Self {
        Self { known_frames, ..self }
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(&self.path, problem)
    }

    pub fn stream(&self, name: &str) -> &StreamSettings {
        static NONE: LazyLock<StreamSettings> = LazyLock::new(StreamSettings::default);
        self.streams.get(name).unwrap_or(&NONE)
    }

    pub fn mentions_stream(&self, name: &str) -> bool {
        self.streams.contains_key(name)
    }

    pub fn attaches(&self, file: &File) -> bool {
        self.attach.iter().any(|path| {
            let parts: Vec<_> =
                path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
            !parts.is_empty() && file.parts.get(..parts.len()).is_some_and(|start| start == parts)
        })
    }

    /// `start` as Unix time.
    pub fn start_ns(&self, options: &Options) -> Result<Option<i64>> {
        let Some(text) = self.start.as_ref().map(values::text) else { return Ok(None) };
        let of_date = |stamp: Stamp| {
            let time = stamp.unix_ns(options.times.date_order, 0)?;
            if stamp.zone.is_some() {
                return Some(time);
            }
            let zone = options.times.zone.as_ref()?;
            zone.utc(time).ok().filter(|&time| zone.repeat_of(time).is_none())
        };
        let of_number = || {
            let number =
                crate::table::cell::Number::read(&text, crate::table::cell::Mark::Point)?.text;
            decimal::scaled(&number, TimeUnit::of_unix_time(&number)?.nanoseconds())
        };
        let stamp = Stamp::read(&text.trim().to_ascii_uppercase());
        stamp.map_or_else(of_number, of_date).map(Some).ok_or_else(|| {
            self.error(format!(
                "start = {text} is not a time with its zone. Write it as 2024-03-05T10:00:00+01:00, or \
                 give the zone with --time-zone"
            ))
        })
    }

    /// The error for settings that miss one of these streams by the case of its letters alone.
    pub fn miscased(&self, known: &[String]) -> Option<Error> {
        self.streams.keys().filter(|name| !known.contains(name)).find_map(|name| {
            let meant = known.iter().find(|it| it.eq_ignore_ascii_case(name))?;
            let problem = format!("there is no stream {name:?}. Write it as {meant:?}");
            Some(self.error(problem))
        })
    }

    /// Refuses settings for a stream that does not exist.
    pub fn check_streams(&self, known: &[String]) -> Result<()> {
        let posed = self.frames.values().filter_map(|frame| frame.pose_stream.as_ref());
        self.streams.keys().chain(posed).find(|name| !known.contains(name)).map_or(Ok(()), |name| {
            let known = first_few(known.iter().map(|name| format!("{name:?}")));
            Err(self.error(format!("there is no stream {name:?}. The folder has {known}")))
        })
    }

    /// Completes a stream's description. See [`StreamSettings::describe`].
    pub fn describe(&self, stream: &mut Stream, headings: Option<&[Heading]>) -> Result<()> {
        let name = stream.name.clone();
        let fail = |problem| self.error(format!("stream {name:?}: {problem}"));
        self.stream(&name).describe(stream, headings).map_err(fail)?;
        let mut frames = stream.fields.iter().filter_map(|field| field.frame.as_ref());
        frames
            .find(|frame| !self.frames.contains_key(*frame) && !self.known_frames.contains(frame))
            .map_or(Ok(()), |frame| {
                Err(fail(format!(
                    "add a table [frames.{frame}] with that frame's `handedness` or `axes`"
                )))
            })
    }

    /// Writes the metadata and the coordinate frames.
    pub fn declare(&self, sink: &mut dyn Sink) -> Result<()> {
        if !self.task.is_empty() {
            sink.add_metadata("task", &self.task)?;
        }
        for (key, value) in values::pairs(&self.metadata) {
            sink.add_metadata(&key, &value)?;
        }
        for frame in geometry::frames(&self.frames).map_err(|problem| self.error(problem))? {
            sink.add_frame(frame).at(&self.path)?;
        }
        Ok(())
    }
}
