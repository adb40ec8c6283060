//! Real recordings, from the corpus that `CA3_CORPUS` names. Without it these are skipped.

use std::path::{Path, PathBuf};
use std::process::Command;

use ca3_sync::{ImageMotion, Search, Series, Signal, find};

fn corpus(path: &str) -> Option<PathBuf> {
    Some(Path::new(&std::env::var_os("CA3_CORPUS")?).join(path)).filter(|path| path.exists())
}

/// Some columns of a table whose first holds the time, in units of `tick_ns`.
fn columns(path: &Path, tick_ns: f64, columns: std::ops::Range<usize>) -> Series {
    let text = std::fs::read_to_string(path).unwrap();
    let rows = text.lines().filter_map(|line| {
        line.split(',').map(|x| x.trim().parse().ok()).collect::<Option<Vec<f64>>>()
    });
    let rows: Vec<_> = rows.collect();
    let values = rows.iter().flat_map(|row| row[columns.clone()].to_vec()).collect();
    Series::new(rows.iter().map(|row| (row[0] * tick_ns) as i64).collect(), columns.len(), values)
}

#[test]
fn three_tablets_close_their_loop() {
    let Some(folder) = corpus("more/csv/tango-triplet") else { return };
    let names =
        ["CALIGULA_2017-04-06-18-21-33", "MARS_2017-04-06-18-23-37", "NERO_2017-04-06-18-25-25"];
    let poses = names
        .map(|name| Signal::Orientation(columns(&folder.join(format!("{name}.csv")), 1e9, 4..8)));
    let offsets = [(0, 1), (1, 2), (2, 0)]
        .map(|(a, b)| find(&poses[a], &poses[b], Search::default()).unwrap().offset_ns);
    assert!((offsets[0] - 126_834_000_000).abs() < 5_000_000, "{offsets:?}");
    assert!(offsets.iter().sum::<i64>().abs() < 5_000_000, "{offsets:?}");
}

#[test]
fn the_camera_of_eye_tracking_glasses_meets_their_gyroscope() {
    let Some(folder) = corpus("folder/neon-window") else { return };
    let (width, height) = ImageMotion::size_for(1600, 1200);
    let scale = format!("scale={width}:{height}:flags=area,format=gray");
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .arg("-i")
        .arg(folder.join("scene.mp4"))
        .args(["-vsync", "0", "-vf", &scale, "-f", "rawvideo", "-"]);
    let (frames, mut motion) = (ffmpeg.output().unwrap().stdout, ImageMotion::new(width, height));
    for (time, frame) in columns(&folder.join("scene.timestamps.csv"), 1.0, 0..1)
        .times
        .into_iter()
        .zip(frames.chunks(width * height))
    {
        motion.push(time, frame);
    }
    let (camera, imu) = (Signal::Camera(motion), folder.join("imu.csv"));
    let [turning, orientation] = [
        Signal::Gyroscope(columns(&imu, 1.0, 1..4)),
        Signal::Orientation(columns(&imu, 1.0, 7..11)),
    ]
    .map(|other| find(&camera, &other, Search::default()).unwrap().offset_ns);
    // They share a clock. What is left is the camera's latency, of which no truth is known.
    assert!(
        turning.abs() < 16_000_000 && (turning - orientation).abs() < 4_000_000,
        "{turning} {orientation}"
    );
}
