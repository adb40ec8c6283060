//! A video file: a camera, and a stream for each other track.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_core::{Clock, Ratio, Role, Segment, Stream, SyncPair};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::pixels::Look;
use ca3_media::{FRAMES_LOST_AT_THE_END, Orientation, Sensor, Track, TrackKind, VideoFile};

use super::Target;
use super::timestamps::{self, Timestamps};
use crate::time::Era;

/// Enough frames to place a file's other tracks on the camera's clock.
const MOST_PAIRS: usize = 2_000;

pub struct Video {
    file: VideoFile,
    /// The track that has the file's name: the first video track, if there is one.
    main: usize,
    timestamps: Option<Timestamps>,
    /// The sensors in its telemetry, each with its track and its stream's name.
    sensors: Vec<(usize, Sensor, String)>,
}

impl Video {
    pub fn open(
        path: &Path,
        first_release: bool,
        mut timestamps: Option<Timestamps>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let file = VideoFile::open_as(path, first_release)?;
        let main =
            file.tracks().iter().position(|track| track.kind() == TrackKind::Video).unwrap_or(0);
        let track =
            file.tracks().get(main).ok_or_else(|| Error::file(path, "it holds no samples"))?;
        if let Some(timestamps) = &mut timestamps {
            let (times, frames) = (timestamps.times.len(), track.pts().len());
            if (frames + 1..=frames + FRAMES_LOST_AT_THE_END).contains(&times) {
                timestamps.times.truncate(frames);
                notes.lose(format!(
                    "{}: it has {frames} frames for {times} timestamps; they are paired from the start, and the \
                     other timestamps are left behind. If a frame was lost before the end, the later ones come too \
                     early: remove its line from {}",
                    path.display(),
                    timestamps.path.display()
                ));
            }
            timestamps.check_count(frames, path)?;
        }
        for part in file.left_behind() {
            notes.lose(format!("{}: {part}", path.display()));
        }
        for aside in file.asides() {
            notes.pass_over(format!("{}: {aside}", path.display()));
        }
        Ok(Self { file, main, timestamps, sensors: Vec::new() })
    }

    /// Adds a stream for a GoPro's gyroscope and for its accelerometer, under names that are not `taken`.
    pub(super) fn find_sensors(
        &mut self,
        (name, path): (&str, &Path),
        taken: &[String],
        notes: &mut Notes,
    ) -> Result<()> {
        for (at, track) in self.file.tracks().iter().enumerate() {
            let (sensors, damaged) = Sensor::all_in(track)?;
            if damaged > 0 {
                notes.warn(format!(
                    "{}: {damaged} packets of its telemetry have no readable motion sensors; they are kept as \
                     they are in {}",
                    path.display(),
                    self.stream_names(name)[at]
                ));
            }
            for sensor in sensors {
                let mut name = format!("{name}.{}", sensor.name);
                while taken.contains(&name) || self.sensors.iter().any(|it| it.2 == name) {
                    name.push('_');
                }
                self.sensors.push((at, sensor, name));
            }
        }
        Ok(())
    }

    pub fn era(&self) -> Option<Era> {
        self.timestamps.as_ref().map_or(Some(Era::File), |timestamps| timestamps.era)
    }

    pub fn times_mut(&mut self) -> &mut [i64] {
        self.timestamps.as_mut().map_or(&mut [], |timestamps| &mut timestamps.times)
    }

    /// The length of a tick, and the tick of each frame in presentation order.
    pub(super) fn frame_ticks(&self) -> (Ratio, Vec<i64>) {
        let track = &self.file.tracks()[self.main];
        match &self.timestamps {
            Some(timestamps) => (Ratio::NANOSECOND, timestamps.times.clone()),
            None => (track.tick(), track.pts().to_vec()),
        }
    }

    /// How many frames it has, and their mean rate in hertz.
    pub fn pace(&self) -> Option<(u64, f64)> {
        let track = &self.file.tracks()[self.main];
        let (first, last) = (track.pts().iter().min()?, track.pts().iter().max()?);
        let seconds = first.abs_diff(*last) as f64 * track.tick().to_f64();
        let frames = track.pts().len() as u64;
        (seconds > 0.0).then(|| (frames, (frames - 1) as f64 / seconds))
    }

    /// One for each track: `wrist`, `wrist.audio`, `wrist.video2`. Then those of the sensors.
    pub fn stream_names(&self, name: &str) -> Vec<String> {
        let tracks = self.file.tracks();
        let track_name = |(at, track): (usize, &Track)| {
            let word = match track.kind() {
                TrackKind::Video => "video",
                TrackKind::Audio => "audio",
                TrackKind::Subtitle => "subtitles",
                _ => "data",
            };
            match tracks[..=at].iter().filter(|other| other.kind() == track.kind()).count() {
                _ if at == self.main => name.to_owned(),
                1 => format!("{name}.{word}"),
                number => format!("{name}.{word}{number}"),
            }
        };
        let sensors = self.sensors.iter().map(|(_, _, name)| name.clone());
        tracks.iter().enumerate().map(track_name).chain(sensors).collect()
    }

    pub(super) fn write(&self, path: &Path, mut target: Target<'_>) -> Result<()> {
        let tracks = self.file.tracks();
        let main = &tracks[self.main];
        let (mut file_clock, mut segments) = (target.clock.name.clone(), Vec::new());
        if let Some(Timestamps { times, path, .. }) = &self.timestamps {
            segments = timestamps::segments(times, target.clock, path, target.notes)?;
            if tracks.len() > 1 {
                file_clock = format!("{} file", target.name);
                let has_one_segment = segments.is_empty();
                target.sink.add_clock(match has_one_segment {
                    true => linked_clock(&file_clock, &target.clock.name, main, times),
                    false => Clock::unlinked(&file_clock),
                })?;
            }
        }
        for (at, (track, name)) in tracks.iter().zip(self.stream_names(target.name)).enumerate() {
            let times =
                self.timestamps.as_ref().filter(|_| at == self.main).map(|it| &it.times[..]);
            let mut stream =
                track.stream(&name, if times.is_some() { &target.clock.name } else { &file_clock });
            if times.is_some() {
                stream.tick = Ratio::NANOSECOND;
                stream.segments = in_decode_order(&segments, track)?;
            }
            if !target.pixels.revision().is_first() && track.kind() == TrackKind::Video {
                state_pixels(track, &mut stream, &mut target)?;
            }
            let index = target.declare(stream, path)?;
            for batch in track.batches(times)? {
                target.sink.append(index, &batch?)?;
            }
        }
        for (at, sensor, name) in &self.sensors {
            let index = target.declare(sensor.stream(name, &file_clock), path)?;
            sensor.read(&tracks[*at], |batch| target.sink.append(index, batch))?;
        }
        Ok(())
    }
}

/// Says how a track's pictures are to be seen. Deep grey is depth if its name says so, or recording.toml.
fn state_pixels(track: &Track, stream: &mut Stream, target: &mut Target<'_>) -> Result<()> {
    let (name, format) = (stream.name.clone(), track.deep_grey()?);
    if let Some(format) = format {
        let mut described = stream.clone();
        target.settings.describe(&mut described, None)?;
        let is_named = name.to_lowercase().contains("depth");
        if is_named || described.fields[Stream::DATA].role == Some(Role::Depth) {
            stream.picture.iter_mut().for_each(|it| it.pixel_format = Some(format.into()));
            stream.fields[Stream::DATA].role = Some(Role::Depth);
            return Ok(());
        }
    }
    if format == Some("gray16le") && target.pixels.leaves_open(&name) {
        target.notes.doubt(format!(
            "{name}: its video is 16-bit grey, of which only the upper 8 bits are shown. If it is depth, give it \
             role = \"depth\" in recording.toml; else --pixels {name}=10bit, or the camera's own depth up to \
             16bit, settles it"
        ));
    }
    let mut look = Look::new(stream, &[], "");
    look.orientation = Orientation::of(stream);
    target.pixels.state(&name, &look, stream, target.notes);
    Ok(())
}

/// The file's own timeline. Each frame has a time on it and on the camera's clock, which is a sync pair.
fn linked_clock(name: &str, camera_clock: &str, track: &Track, times: &[i64]) -> Clock {
    let frames = track.pts().iter().zip(times).step_by(times.len().div_ceil(MOST_PAIRS).max(1));
    let mut clock = Clock::against(name, camera_clock);
    clock.pairs = frames
        .filter_map(|(&pts, &time)| Some(SyncPair::new(track.tick().ticks_to_ns(pts)?, time)))
        .collect();
    clock
}

/// Segments count samples, and with B-frames those are not in the order of the frames.
fn in_decode_order(by_frame: &[Segment], track: &Track) -> Result<Vec<Segment>> {
    if by_frame.is_empty() || track.kind() != TrackKind::Video {
        return Ok(by_frame.to_vec());
    }
    let (mut orders, mut shown) = (Vec::new(), Vec::new());
    for batch in track.batches(None)? {
        let batch = batch?;
        let order = batch.values[Stream::ORDER].as_primitive::<Int64Type>().values();
        let hidden = batch.values[Stream::HIDDEN].as_boolean().values();
        shown.extend(
            order.iter().zip(hidden).filter(|(_, hidden)| !hidden).map(|(&order, _)| order),
        );
        orders.extend_from_slice(order);
    }
    shown.sort_unstable();
    let mut segments = Vec::<Segment>::new();
    for (first_sample, order) in (0..).zip(orders) {
        let frame = shown.partition_point(|&other| other <= order).saturating_sub(1) as u64;
        let number = by_frame
            .iter()
            .rfind(|segment| segment.first_sample <= frame)
            .map_or(0, |it| it.number);
        if number != segments.last().map_or(0, |last| last.number) {
            segments.push(Segment { first_sample, number });
        }
    }
    Ok(segments)
}
