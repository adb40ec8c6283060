//! An episode's cameras. A video's own times mean nothing: it has one frame for each step, whatever rate it states.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::Int64Array;
use ca3_core::{Calibration, Sink, Stream};
use ca3_format::{AtPath, Error, Notes, Result};
use ca3_ingest::{first_few, limits};
use ca3_media::{FRAMES_LOST_AT_THE_END, VideoFile};
use serde_json::{Map, Value as Json};

use super::steps::{MILLISECOND, time_column};
use super::{Episode, Steps};
use crate::import::times::CLOCK;

/// The name of each camera by its serial number: its place on the rig, which all rigs share.
pub(super) struct Cameras(BTreeMap<String, String>);

/// The times of a video's frames.
struct FrameTimes {
    captured: Vec<i64>,
    further: Vec<(&'static str, Vec<i64>)>,
}

impl Cameras {
    pub fn of(steps: &Steps<'_>, described: &Map<String, Json>) -> Result<Self> {
        let mut names = BTreeMap::new();
        for name in ["wrist", "ext1", "ext2"] {
            let serial = described.get(&format!("{name}_cam_serial"));
            let serial = serial.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
            names.extend(serial.map(|serial| (serial, name.to_owned())));
        }
        // Without a description, they are named as one would: type 0 is on the wrist, and the others go by serial number.
        let timed =
            steps.items.iter().filter_map(|item| item.name.strip_suffix("_estimated_capture"));
        let mut serials: Vec<_> = timed.filter(|serial| !names.contains_key(*serial)).collect();
        serials.sort_unstable();
        for serial in serials {
            let Some(kind) = steps.first_row(&format!("observation/camera_type/{serial}"))? else {
                continue;
            };
            let wrist = (kind == [0.0]).then(|| "wrist".to_owned());
            let mut free = wrist.into_iter().chain((1..).map(|number| format!("ext{number}")));
            let name = free.find(|name| names.values().all(|taken| taken != name));
            names.extend(name.map(|name| (serial.to_owned(), name)));
        }
        Ok(Self(names))
    }

    /// `wrist_left` for `13263313_left`.
    pub fn renamed(&self, name: &str) -> String {
        let serial = serial_of(name);
        self.0
            .get(serial)
            .map_or(name.into(), |place| place.clone() + &name[serial.len()..].replace('-', "_"))
    }

    pub fn write(
        &self,
        episode: &Episode,
        steps: &Steps<'_>,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        for (path, listed) in &episode.videos {
            match VideoFile::open(path) {
                Ok(file) => {
                    self.write_video((path, &file), listed.as_deref(), steps, sink, notes)?
                }
                Err(error) => ca3_ingest::lose(error.into(), notes)?,
            }
        }
        let has_video =
            |serial: &str| episode.videos.iter().any(|it| serial_of(&stem(&it.0)) == serial);
        let unseen: Vec<_> = self
            .0
            .iter()
            .filter(|it| !has_video(it.0))
            .map(|(serial, name)| format!("{name} ({serial})"))
            .collect();
        if !unseen.is_empty() {
            notes.warn(format!("recordings/MP4 has no video of {}", first_few(unseen)));
        }
        Ok(())
    }

    fn write_video(
        &self,
        (path, file): (&Path, &VideoFile),
        listed: Option<&Path>,
        steps: &Steps<'_>,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        let (stem, shown) = (stem(path), path.display());
        let serial = serial_of(&stem);
        let Some((track, times)) = file.video().zip(FrameTimes::of(serial, listed, steps)?) else {
            notes.lose(format!(
                "{shown} was left behind: it is no video of a camera whose times trajectory.h5 has"
            ));
            return Ok(());
        };
        let (frames, count) = (track.pts().len(), times.captured.len());
        let counts = format!("{shown} has {frames} frames for {count} times");
        if frames.abs_diff(count) > FRAMES_LOST_AT_THE_END {
            notes.lose(format!("{counts}, so it was left behind. Make it again from its SVO file"));
            return Ok(());
        } else if frames > count {
            notes.lose(format!(
                "{counts}; they are paired from the start, and the other frames are left behind"
            ));
        } else if frames < count {
            notes.warn(format!(
                "{counts}; they are paired from the start, as DROID's own loader does"
            ));
        }
        if file.tracks().len() + file.left_behind().len() > 1 {
            notes.lose(format!("{shown}: only its first video track is read"));
        }
        file.asides().iter().for_each(|aside| notes.pass_over(aside));
        let mut stream = track.stream(&self.renamed(&stem), CLOCK);
        // The rate in the file is the sensor's, which was read only once a step.
        (stream.tick, stream.rate) = (MILLISECOND, None);
        stream.times.extend(times.further.iter().map(|(name, _)| time_column(name)));
        stream.metadata.push(("serial_number".into(), serial.into()));
        let matrix = steps.first_row(&format!("observation/camera_intrinsics/{serial}_left"))?;
        stream.calibration = matrix.and_then(|matrix| calibration(&stream, &matrix));
        let index = sink.add_stream(stream)?;
        // Given numbers in the place of times, each packet tells which frame it is.
        let numbers: Vec<_> = (0..frames.min(count) as i64).collect();
        for batch in track.batches_of(0..numbers.len(), Some(&numbers))? {
            let mut batch = batch?;
            let frames = batch.ticks.clone();
            let pick =
                |times: &[i64]| -> Int64Array { frames.unary(|frame| times[frame as usize]) };
            batch.times.extend(times.further.iter().map(|(_, times)| Arc::new(pick(times)) as _));
            batch.ticks = pick(&times.captured);
            sink.append(index, &batch)?;
        }
        Ok(())
    }
}

impl FrameTimes {
    /// `listed` has the time at which each frame was received. Without it, frame i is that of step i.
    fn of(serial: &str, listed: Option<&Path>, steps: &Steps<'_>) -> Result<Option<Self>> {
        let read = |name| steps.times(&format!("cameras/{serial}_{name}"));
        let (estimated, received) = (read("estimated_capture")?, read("frame_received")?);
        let Some(captured) = estimated.or(received.clone()) else { return Ok(None) };
        let Some((path, received)) = listed.zip(received.as_ref()) else {
            let received = received.map(|times| ("frame_received", times));
            let further =
                received.into_iter().chain([("step_start", steps.starts.clone())]).collect();
            return Ok(Some(Self { captured, further }));
        };
        let bytes = limits::read_whole(path, limits::DESCRIPTION_BYTES, "a list of times")?;
        let listed: Vec<i64> = serde_json::from_slice(&bytes).at(path)?;
        if !listed.is_empty() && !listed.iter().any(|time| received.binary_search(time).is_ok()) {
            return Err(Error::file(
                path,
                "none of its times is in trajectory.h5; remove it if it is another episode's",
            ));
        }
        // A frame that no step has is timed like the next that one has.
        let moved = |times: &[i64]| -> Vec<_> {
            let time = |&time: &i64| {
                let step = received.partition_point(|&other| other < time).min(received.len() - 1);
                times[step].saturating_add(time.saturating_sub(received[step]))
            };
            listed.iter().map(time).collect()
        };
        let further =
            vec![("frame_received", listed.clone()), ("step_start", moved(&steps.starts))];
        Ok(Some(Self { captured: moved(&captured), further }))
    }
}

/// That of the left lens, unless the video has another size, or shows both lenses side by side.
fn calibration(stream: &Stream, matrix: &[f64]) -> Option<Calibration> {
    let (picture, mut calibration) = (stream.picture.as_ref()?, Calibration::default());
    (calibration.width, calibration.height) = (picture.width, picture.height);
    calibration.intrinsics = matrix.try_into().ok()?;
    let is_central = |centre: f64, side: u32| (0.4..0.6).contains(&(centre / f64::from(side)));
    (is_central(matrix[2], picture.width) && is_central(matrix[5], picture.height))
        .then_some(calibration)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn serial_of(name: &str) -> &str {
    name.split(['_', '-']).next().unwrap_or_default()
}
