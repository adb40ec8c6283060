//! The timing of real recordings.

use ca3_timesync::{Spacing, TimeDelta};

use super::*;

/// The first column of a CSV file in the corpus.
fn times(path: &str, unit: &str) -> Vec<i64> {
    let corpus = std::env::var_os("CA3_CORPUS").unwrap();
    let text = std::fs::read_to_string(std::path::Path::new(&corpus).join(path)).unwrap();
    let cells = text.lines().skip(1).map(|line| line.split(',').next().unwrap());
    cells.map(|cell| format!("{cell}{unit}").parse::<TimeDelta>().unwrap().as_nanos()).collect()
}

#[test]
#[ignore = "needs CA3_CORPUS"]
fn rows_map_one_to_one_onto_the_frames_of_an_eye_tracker() {
    let read = |name: &str| times(&format!("folder/neon-window/{name}.csv"), "ns");
    let frames = read("scene.timestamps");
    let mut recording = recording();
    let gaze = add_signal(&mut recording, "gaze", &read("gaze"));
    let imu = add_signal(&mut recording, "imu", &read("imu"));
    assert_eq!(align(&recording).rate().to_string(), "200");
    let scene = add_camera(&mut recording, "scene", &frames);
    let events = read("events");
    add_events(&mut recording, "events", "host", &events);

    let alignment = align(&recording);
    assert_eq!((alignment.row_times(), alignment.rate().to_string()), (&frames[..], "30".into()));
    assert_eq!(alignment.shown_frames(scene), (0..144).collect::<Vec<_>>());
    assert!(events.iter().all(|&time| alignment.row_at(time).is_none()));

    let overlap = align_with(&recording, json!({"span": "overlap"}));
    let summary = overlap.summary();
    assert_eq!(overlap.shown_frames(scene), (33..144).collect::<Vec<_>>());
    assert_eq!(summary.trimmed_start.unwrap().by.unwrap(), "gaze");
    assert_eq!([gaze, imu].map(|stream| summary.streams[stream].gaps), [0, 0]);
    let rates = [gaze, imu, scene].map(|stream| summary.streams[stream].rate_hz.unwrap().round());
    assert_eq!(rates, [200.0, 114.0, 30.0]);
}

#[test]
#[ignore = "needs CA3_CORPUS"]
fn an_imu_with_repeated_times_gets_a_grid_and_can_be_followed() {
    let times = times("csv/xio-gait/short_walk.csv", "s");
    let mut recording = recording();
    add_signal(&mut recording, "imu", &times);
    let summary = align(&recording).summary();
    assert_eq!(
        (summary.rate.to_string(), summary.rows, summary.streams[0].gaps),
        ("30".into(), 1249, 0)
    );

    // Its median step is that of 398.3 Hz, and it has 397.4 samples a second.
    let followed = align_with(&recording, json!({"reference": "imu"}));
    assert_eq!(
        (followed.plan().rows.spacing, followed.rate().to_string()),
        (Spacing::Follow, "398".into())
    );
    assert!(shown(&followed, 0).into_iter().filter(|&sample| sample >= 0).eq(0..16_539));
}
