//! The objects of `captures.json` and `takes.json`. What a recording does not say is null.

use ca3_archive::aligned_video_path;
use ca3_core::Hash;
use ca3_format::{Manifest, Result};
use serde_json::{Value as Json, json};

use crate::layout::capture::{Capture, Take};

/// The id of a camera's only stream.
const ONLY_STREAM: &str = "0";

/// Hands over a recording's capture, and then each of its takes.
pub(crate) fn visit(
    manifest: &Manifest,
    mut on_capture: impl FnMut(&Json) -> Result<()>,
    mut on_take: impl FnMut(&Json) -> Result<()>,
) -> Result<()> {
    let capture: Capture = manifest.details()?;
    let entry = capture_entry(manifest, &capture);
    on_capture(&entry)?;
    capture.takes.iter().try_for_each(|take| on_take(&take_entry(manifest, &capture, &entry, take)))
}

fn capture_entry(manifest: &Manifest, capture: &Capture) -> Json {
    let camera = |camera: &String| {
        json!({
            "cam_id": camera,
            "device_type": null,
            "has_walkaround": null,
            "includes_audio": null,
            "is_ego": null,
            "relative_path": null,
            "video_artifact_uid": null,
        })
    };
    json!({
        "cameras": capture.cameras.iter().map(camera).collect::<Json>(),
        "capture_name": manifest.name,
        "capture_uid": uid(manifest, "capture"),
        "ds_recorded": capture.recorded,
        "has_gaze": false,
        "has_postsurvey": false,
        "has_trajectory": false,
        "physical_setting_uid": null,
        "root_dir": manifest.folder,
        "timesync_uid": uid(manifest, "timesync"),
        "timesync_validated": null,
        "university_name": null,
        "validated": null,
    })
}

fn take_entry(manifest: &Manifest, capture: &Capture, capture_entry: &Json, take: &Take) -> Json {
    let identity = format!("take {} {} {}", take.number, take.rows.start, take.rows.end);
    let video = |camera: &String| {
        let stream = json!({
            "cam_id": camera,
            "clip_uid": uid(manifest, &format!("{identity} {camera}")),
            "is_collage": false,
            "readable_stream_id": ONLY_STREAM,
            "relative_path": aligned_video_path(camera),
            "stream_id": ONLY_STREAM,
        });
        (camera.clone(), json!({ ONLY_STREAM: stream }))
    };
    let rate = manifest.plan.rate.ratio();
    json!({
        "best_exo": null,
        "capture": capture_entry,
        "capture_uid": capture_entry["capture_uid"],
        "duration_sec": take.rows.len() as f64 * rate.denominator() as f64 / rate.numerator() as f64,
        "frame_aligned_videos": capture.cameras.iter().map(video).collect::<Json>(),
        "is_dropped": false,
        "is_narrated": false,
        "objects": [],
        "parent_task_id": null,
        "parent_task_name": null,
        "participant_uid": null,
        "physical_setting_uid": null,
        "root_dir": take.folder(&manifest.name),
        "take_idx": take.number,
        "take_name": take.name(&manifest.name),
        "take_timing_uid": null,
        "take_uid": uid(manifest, &identity),
        "task_end_sec": null,
        "task_name": take.task,
        "task_start_sec": null,
        "timesync_end_idx": take.rows.end,
        "timesync_start_idx": take.rows.start,
        "timesync_uid": capture_entry["timesync_uid"],
        "university_id": null,
        "university_name": null,
        "validated": null,
    })
}

/// A UUID of version 8 for one part of a capture.
fn uid(manifest: &Manifest, part: &str) -> String {
    let text = format!("{}/{}/{part}", manifest.content.hash, manifest.name);
    let mut bytes: [u8; 32] = Hash::of(text.as_bytes()).into();
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = Hash::from(bytes).to_string();
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]).join("-")
}
