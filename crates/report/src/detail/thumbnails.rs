//! What each camera shows in a few rows.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ca3_core::{Kind, Recording};
use serde::Serialize;

use super::Room;
use crate::streams::Measured;
use crate::timing::Survey;
use crate::words::{clipped, name};

const SIDE_PIXELS: u32 = 208;
const EVEN_ROWS: usize = 5;

#[derive(Debug, Default, Serialize)]
pub(super) struct Thumbnails {
    rows: Vec<Row>,
    cameras: Vec<Camera>,
    /// Why something is not shown.
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Row {
    row: usize,
    time_ns: i64,
    reason: Option<&'static str>,
}

#[derive(Debug, Serialize)]
struct Camera {
    name: String,
    pictures: Vec<Picture>,
}

#[derive(Debug, Serialize)]
struct Picture {
    frame: u64,
    /// `None` in a gap, where a video shows an earlier frame.
    offset_ns: Option<i64>,
    /// In base 64.
    jpeg: String,
}

impl Thumbnails {
    /// A picture that cannot be made is a note, since the timing stands without it.
    pub fn new(
        recording: &dyn Recording,
        survey: &Survey<'_>,
        asked: &[usize],
        room: Room,
    ) -> Self {
        let is_camera = |one: &&Measured| one.stream.kind == Kind::Frames && one.placed > 0;
        let (cameras, others): (Vec<_>, Vec<_>) = (survey.streams.iter().filter(is_camera))
            .partition(|one| ca3_media::has_aligned_video(one.stream));
        let mut shown = Self::default();
        if let Some(first) = others.first() {
            let name = name(&first.stream.name);
            shown
                .notes
                .push(format!("Depth and unusual raw pictures are not shown, such as {name}."));
        }
        if cameras.is_empty() {
            return shown;
        }
        shown.choose_rows(survey, &cameras, asked, room.pictures / cameras.len());
        let mut bytes = 0;
        for (number, camera) in cameras.iter().enumerate().filter(|_| !shown.rows.is_empty()) {
            if number > 0 && (bytes >= room.picture_bytes || number >= room.pictures) {
                let all = cameras.len();
                shown.notes.push(format!("Of {all} cameras, the first {number} found room."));
                break;
            }
            match pictures(recording, survey, camera.index, &shown.rows) {
                Ok(pictures) => {
                    bytes += pictures.iter().map(|picture| picture.jpeg.len()).sum::<usize>();
                    shown.cameras.push(Camera { name: name(&camera.stream.name), pictures });
                }
                Err(ca3_media::Error::FfmpegMissing { .. }) => {
                    shown.notes.push("There are no thumbnails, since ffmpeg was not found.".into());
                    break;
                }
                Err(error) => {
                    let (name, why) = (name(&camera.stream.name), clipped(&error.to_string(), 400));
                    shown.notes.push(format!("There are no thumbnails of {name}: {why}"));
                }
            }
        }
        shown
    }

    fn choose_rows(
        &mut self,
        survey: &Survey<'_>,
        cameras: &[&Measured<'_>],
        asked: &[usize],
        room: usize,
    ) {
        let Some(last) = survey.alignment.row_count().checked_sub(1) else { return };
        let mut rows: Vec<_> = asked.iter().map(|&row| (row, None)).collect();
        if asked.is_empty() {
            let gaps = cameras.iter().filter_map(|one| one.lane.gaps.longest);
            let gap = gaps.max_by_key(|gap| gap.count);
            rows.extend(gap.map(|gap| (gap.min as usize, Some("longest gap"))));
            let offsets = cameras.iter().filter(|one| one.timing.worst_offset_ns > Some(0));
            let worst = offsets.max_by_key(|one| one.timing.worst_offset_ns);
            rows.extend(worst.and_then(|one| Some((one.worst_offset_row?, Some("worst offset")))));
            let even = room.min(EVEN_ROWS + 1).saturating_sub(rows.len()).clamp(2, EVEN_ROWS);
            rows.extend((0..even).map(|step| (last * step / (even - 1), None)));
        }
        rows.sort_by_key(|&(row, _)| row);
        rows.dedup_by_key(|&mut (row, _)| row);
        for (row, reason) in rows {
            match row <= last {
                true => self.rows.push(Row { row, time_ns: survey.row_time(row), reason }),
                false => self.notes.push(format!("There is no row {row}; the last is {last}.")),
            }
        }
    }
}

fn pictures(
    recording: &dyn Recording,
    survey: &Survey<'_>,
    stream: usize,
    rows: &[Row],
) -> ca3_media::Result<Vec<Picture>> {
    let shown = survey.alignment.shown_frames(stream);
    let frames: Vec<_> = rows.iter().filter_map(|row| shown.get(row.row).copied()).collect();
    let jpegs = ca3_media::thumbnails(recording, stream, &frames, SIDE_PIXELS)?;
    let picture = |((row, frame), jpeg): ((&Row, u64), Vec<u8>)| {
        let row_time = survey.alignment.row_times()[row.row];
        let matched = survey.alignment.matched(stream, row.row);
        let offset_ns = matched.map(|matched| matched.time_ns.saturating_sub(row_time));
        Picture { frame, offset_ns, jpeg: BASE64_STANDARD.encode(jpeg) }
    };
    Ok(rows.iter().zip(frames).zip(jpegs).map(picture).collect())
}
