//! A video feature as a camera, its packets copied.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ca3_format::{Error, Result};
use ca3_media::{Track, VideoFile};
use serde_json::{Map, Value as Json};

use super::CLOCK;
use super::episode::Import;
use super::listing::Clip;
use super::timeline::Timeline;
use crate::layout::marks;

/// The entries of a depth video's `info` without which its pixels mean nothing.
const DEPTH_KEYS: [&str; 5] =
    ["depth_unit", "video.depth_min", "video.depth_max", "video.shift", "video.use_log"];

type Open = HashMap<String, (PathBuf, Arc<VideoFile>)>;

/// For each camera, the video whose later episodes are still to come. Its index may be large.
#[derive(Default)]
pub(super) struct LastVideos(Mutex<Open>);

impl LastVideos {
    fn lock(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, camera: &str, path: &Path) -> Result<Arc<VideoFile>> {
        let known =
            self.lock().get(camera).filter(|last| last.0 == path).map(|last| last.1.clone());
        match known {
            Some(video) => Ok(video),
            None if path.is_file() => Ok(Arc::new(VideoFile::open(path)?)),
            None => Err(Error::file(path, "the file is missing; download the whole dataset")),
        }
    }

    fn keep(&self, camera: &str, video: Option<(PathBuf, Arc<VideoFile>)>) {
        match video {
            Some(video) => self.lock().insert(camera.to_owned(), video),
            None => self.lock().remove(camera),
        };
    }
}

impl Import<'_> {
    /// Imports the frames of the timeline's rows as the stream `name`.
    pub(super) fn video(&mut self, feature: &str, name: &str, timeline: &Timeline) -> Result<()> {
        let dataset = self.dataset;
        if !dataset.cameras.iter().any(|camera| camera == feature) {
            return Ok(());
        }
        let clip = self.listed.clip(feature);
        let path = dataset.video_path(feature, clip.place)?;
        let video = dataset.last_videos.open(feature, &path)?;
        let track = video.video().ok_or_else(|| Error::file(&path, "it holds no video"))?;
        if video.tracks().len() > 1 || !video.left_behind().is_empty() {
            self.notes.lose(format!("the sound or other tracks in the videos of {feature:?}"));
        }
        let ((window, start), rows) = (self.window(track, clip), self.table.len());
        dataset
            .last_videos
            .keep(feature, (window.end < track.pts().len()).then(|| (path.clone(), video.clone())));

        let mut stream = track.stream(name, CLOCK);
        let has_frame_per_row =
            window.len() == rows || (timeline.nominal.is_none() && window.len() > rows);
        let (frames, ticks): (Vec<_>, _) = if has_frame_per_row {
            stream = timeline.stamp(stream);
            (timeline.rows.iter().map(|row| window.start + row).collect(), timeline.ticks.clone())
        } else if timeline.nominal.is_some() && !window.is_empty() {
            let count = window.len();
            self.notes.warn(format!(
                "{feature:?} has {count} frames for {rows} rows, so they keep their own times"
            ));
            let first_row = timeline.timestamps.as_ref().and_then(|stated| stated.first().copied());
            // A timestamp beyond the clip is a clock's reading, and no place in the video.
            let length = count.max(rows) as f64 / dataset.rate.to_f64();
            let first_row = first_row.filter(|time| (0.0..length).contains(time));
            let zero = ((start + first_row.unwrap_or(0.0)) / track.tick().to_f64()).round() as i64;
            stream.nominal_times = true;
            (
                window.clone().collect(),
                track.pts()[window].iter().map(|pts| pts.saturating_sub(zero)).collect(),
            )
        } else {
            let (count, number) = (window.len(), self.listed.data.episode);
            return Err(Error::file(
                path,
                format!("it has {count} frames for the {rows} rows of episode {number}"),
            ));
        };

        self.mark_feature(&mut stream, feature);
        if let Some(declared) =
            dataset.info.features.get(feature).filter(|declared| declared.is_depth())
        {
            let kept = declared.info().filter(|(key, _)| DEPTH_KEYS.contains(&key.as_str()));
            let mut info: Map<_, _> =
                kept.map(|(key, value)| (key.clone(), value.clone())).collect();
            info.insert("is_depth_map".into(), true.into());
            stream.metadata.push((marks::INFO.into(), Json::from(info).to_string()));
        }
        let index = self.add_stream(stream)?;
        for batch in track.batches_of(frames, Some(&ticks))? {
            self.sink.append(index, &batch?)?;
        }
        Ok(())
    }

    /// The frames that belong to the episode, and the time in the video at which it starts.
    fn window(&self, track: &Track, clip: Clip) -> (Range<usize>, f64) {
        let (pts, period) = (track.pts(), self.dataset.rate.inverse().to_f64());
        let seconds = |pts: &i64| *pts as f64 * track.tick().to_f64();
        let first_frame = pts.first().map_or(0.0, seconds);
        let Some(from) = clip.from else { return (0..pts.len(), first_frame) };
        // Some writers count from zero although their video starts later, as B-frames make it.
        let delay = (first_frame - clip.file_from).max(0.0);
        // Some state the last frame's time as the end. But a clip that is short never takes from the next.
        let by_rows = from + self.table.len() as f64 * period;
        let to = clip.to.unwrap_or(0.0).max(by_rows.min(clip.next_from.unwrap_or(by_rows)));
        let before =
            |time: f64| pts.partition_point(|pts| seconds(pts) < time + delay - period / 4.0);
        (before(from)..before(to), from + delay)
    }
}
