//! `meta/info.json`.

use std::collections::BTreeMap;

use ca3_core::Ratio;
use serde_json::{Value as Json, json};

use super::Totals;
use crate::layout::details::Shared;
use crate::layout::schema::names::VALID_PREFIX;
use crate::layout::schema::{Camera, Column, Origin};
use crate::layout::{CHUNK, Version};

pub(crate) fn info(version: Version, shared: &Shared, totals: &Totals) -> Json {
    let videos = shared.schema.cameras.iter().filter(|camera| !camera.is_depth).count() as u64;
    let (data_path, video_path) = version.patterns();
    let mut info = json!({
        "codebase_version": version,
        "robot_type": shared.robot_type,
        "total_episodes": totals.episodes,
        "total_frames": totals.rows,
        "total_tasks": totals.tasks.len(),
        "chunks_size": CHUNK,
        "fps": fps(shared.fps.ratio()),
        "splits": totals.splits(),
        "data_path": data_path,
        "video_path": (videos > 0).then_some(video_path),
        "features": features(version, shared, totals),
    });
    let by_version = match version {
        Version::V21 => [
            ("total_videos", videos * totals.episodes),
            ("total_chunks", totals.episodes.div_ceil(CHUNK)),
        ],
        Version::V30 => [("data_files_size_in_mb", 100), ("video_files_size_in_mb", 200)],
    };
    for (key, value) in by_version {
        info[key] = value.into();
    }
    info
}

/// A whole rate is an integer, as LeRobot writes it. Any other keeps all its digits.
fn fps(rate: Ratio) -> Json {
    if rate.denominator() == 1 { rate.numerator().into() } else { rate.to_f64().into() }
}

fn features(version: Version, shared: &Shared, totals: &Totals) -> BTreeMap<String, Json> {
    let schema = &shared.schema;
    let entry = |(at, column): (usize, Column)| {
        // The features are the first columns.
        let names = schema.features.get(at).and_then(|feature| schema.element_names(feature));
        (column.name, json!({"dtype": column.dtype, "shape": [column.width], "names": names}))
    };
    let mut features: BTreeMap<_, _> =
        schema.columns().into_iter().enumerate().map(entry).collect();
    for (signal, origin) in schema.signals.iter().zip(schema.origins()) {
        let mask = features.entry(format!("{VALID_PREFIX}{}", signal.label)).or_default();
        mask["names"] = signal.element_names().into();
        mask["ca3"] = json!(origin);
    }
    for (camera, format) in schema.cameras.iter().zip(&totals.formats) {
        let origin = Origin {
            stream: camera.stream.clone(),
            camera: Some(camera.feature.clone()),
            ..Origin::default()
        };
        features.entry(format!("{VALID_PREFIX}{}", camera.label)).or_default()["ca3"] =
            json!(origin);
        features.insert(
            camera.feature.clone(),
            camera_entry(camera, format, version, shared.fps.ratio()),
        );
    }
    features
}

fn camera_entry(
    camera: &Camera,
    (codec, pixel_format): &(String, String),
    version: Version,
    rate: Ratio,
) -> Json {
    let [height, width] = camera.size;
    let holds_depth = camera.info.get("is_depth_map") == Some(&Json::Bool(true));
    let channels = if holds_depth { 1 } else { 3 };
    let depth_key = if version == Version::V21 { "video.is_depth_map" } else { "is_depth_map" };
    let mut info = match camera.is_depth {
        true => json!({}),
        false => json!({
            "video.height": height,
            "video.width": width,
            "video.codec": codec,
            "video.pix_fmt": pixel_format,
            "video.fps": fps(rate),
            "video.channels": channels,
            "has_audio": false,
            depth_key: holds_depth,
        }),
    };
    for (key, value) in &camera.info {
        info[key] = value.clone();
    }
    json!({
        "dtype": if camera.is_depth { "image" } else { "video" },
        "shape": [height, width, channels],
        "names": ["height", "width", "channels"],
        "info": info,
    })
}
