//! Video that lies beside the file, with a message for each frame, as Open World Agents records it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use ca3_core::{Field, Ratio, Scalar, Sink, Type};
use ca3_format::{AtPath, Error, Notes, Result, Revision};
use ca3_ingest::{Distinct, of_the_input};
use ca3_media::{Track, TrackKind, VideoFile};

use super::clocks::LOG;
use super::timing::Moment;
use crate::decode::{Row, packed};
use crate::schema::fields;

/// Matroska rounds times to the millisecond.
const SAME_FRAME_NS: u64 = 1_000_000;

/// The files that a topic's messages point at.
pub(super) struct MediaReferences {
    uri: usize,
    pts: Option<usize>,
    /// For each, the presentation time and the log time of the messages.
    files: BTreeMap<String, Vec<(i64, i64)>>,
}

impl MediaReferences {
    pub fn new(fields: &[Field]) -> Option<Self> {
        Some(Self {
            uri: fields::find(fields, &["media_ref.uri", "media_ref.path"], &Type::Text)?,
            pts: fields::find(fields, &["media_ref.pts_ns"], &Scalar::I64.into()),
            files: BTreeMap::new(),
        })
    }

    pub fn observe(&mut self, moment: Moment, row: &Row) {
        let uri = packed::text(row.cell(self.uri));
        // A data URI holds the picture itself, and stays in its field.
        if !uri.is_empty() && !uri.starts_with("data:") {
            let pts = self.pts.map(|cell| row.cell(cell)).filter(|cell| !cell.is_empty());
            let frames = self.files.entry(uri.to_owned()).or_default();
            frames.extend(pts.map(|pts| (packed::time(pts), moment.log_time)));
        }
    }

    /// Writes the tracks of each file that is inside `folder`, and returns those files.
    pub fn bring_in(
        &self,
        topic: &str,
        folder: &Path,
        revision: Revision,
        names: &mut Distinct,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<Vec<PathBuf>> {
        let (mut used, mut problems) = (Vec::new(), Vec::new());
        for (uri, frames) in &self.files {
            let mut frames = frames.clone();
            frames.sort_unstable();
            match open(folder, uri, &frames, revision)? {
                Ok((path, video)) => {
                    for track in video.tracks() {
                        write_track(track, topic, &frames, &path, names, sink)?;
                    }
                    video
                        .left_behind()
                        .iter()
                        .for_each(|what| notes.lose(format!("{uri}: {what}")));
                    used.push(path);
                }
                Err(problem) => problems.push(format!("{topic} points at {uri:?}, {problem}")),
            }
        }
        if let Some(first) = problems.first() {
            let others = if problems.len() > 1 {
                format!(" (and at {} more)", problems.len() - 1)
            } else {
                String::new()
            };
            notes.lose(format!("{first}{others}, so its pictures were left behind"));
        }
        Ok(used)
    }
}

/// The video, or what is wrong with it. Only a failure of the machine is an error.
fn open(
    folder: &Path,
    uri: &str,
    frames: &[(i64, i64)],
    revision: Revision,
) -> Result<Result<(PathBuf, VideoFile), String>> {
    let Some(path) = locate(folder, uri) else {
        return Ok(Err("which is not in the MCAP file's folder".into()));
    };
    let video = match VideoFile::open_as(&path, revision.is_first()).map_err(Error::from) {
        Ok(video) => video,
        Err(error) => return Ok(Err(format!("which cannot be read ({})", of_the_input(error)?))),
    };
    let is_named = |pts: i64| {
        nearest(frames, pts).is_some_and(|(named, _)| named.abs_diff(pts) <= SAME_FRAME_NS)
    };
    Ok(match video.video().is_some_and(|track| times(track).any(is_named)) {
        true => Ok((path, video)),
        false => Err("which has no frame at the times that the messages name".into()),
    })
}

/// The file that a URI names, if it lies within `folder`. Of an absolute path, which was one on the
/// recording machine, only the last part counts.
fn locate(folder: &Path, uri: &str) -> Option<PathBuf> {
    let uri = uri.replace('\\', "/");
    let is_absolute = uri.starts_with('/') || uri.contains(":/");
    let relative = Path::new(if is_absolute { uri.rsplit('/').next()? } else { &uri });
    if !relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return None;
    }
    let folder = Path::new(".").join(folder).canonicalize().ok()?;
    folder
        .join(relative)
        .canonicalize()
        .ok()
        .filter(|path| path.starts_with(&folder) && path.is_file())
}

fn times(track: &Track) -> impl Iterator<Item = i64> {
    track.pts().iter().map(|&pts| track.tick().ticks_to_ns(pts).unwrap_or(i64::MAX))
}

fn nearest(frames: &[(i64, i64)], pts: i64) -> Option<(i64, i64)> {
    let after = frames.partition_point(|frame| frame.0 < pts);
    frames
        .iter()
        .skip(after.saturating_sub(1))
        .take(2)
        .copied()
        .min_by_key(|frame| frame.0.abs_diff(pts))
}

fn write_track(
    track: &Track,
    topic: &str,
    frames: &[(i64, i64)],
    path: &Path,
    names: &mut Distinct,
    sink: &mut dyn Sink,
) -> Result<()> {
    // A frame takes its message's time. One without a message keeps its distance from the nearest that
    // has, and the other tracks keep theirs from the first, so that sound stays evenly spaced.
    let is_video = track.kind() == TrackKind::Video;
    let anchors = if is_video { frames } else { &frames[..frames.len().min(1)] };
    let tick = |pts: i64| match nearest(anchors, pts).unwrap_or_default() {
        (named, time) if is_video && named.abs_diff(pts) <= SAME_FRAME_NS => time,
        (named, time) => time.saturating_add(pts.saturating_sub(named)),
    };
    let ticks: Vec<_> = times(track).map(tick).collect();
    let what = match track.kind() {
        TrackKind::Video => "video",
        TrackKind::Audio => "audio",
        TrackKind::Subtitle => "subtitles",
        _ => "data",
    };
    let mut stream = track.stream(&names.claim(&format!("{topic}/{what}")), LOG);
    stream.tick = Ratio::NANOSECOND;
    let index = sink.add_stream(stream)?;
    track.batches(Some(&ticks)).at(path)?.try_for_each(|batch| Ok(sink.append(index, &batch?)?))
}
