//! Video, images and sound. The files are made by ffmpeg.

use std::process::Command;

use arrow_array::cast::AsArray;
use ca3_core::{Recording, Role, Unit, arrays};

use crate::{Folder, Imported, folder};

const UNIX: i64 = 1_710_507_601_000_000_000;

/// The bytes of a file that ffmpeg writes with these arguments.
fn made(arguments: &str, name: &str) -> Vec<u8> {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join(name);
    let status =
        Command::new("ffmpeg").args(["-v", "error"]).args(arguments.split(' ')).arg(&path).status();
    assert!(status.unwrap().success());
    std::fs::read(path).unwrap()
}

fn picture(size: &str, format: &str) -> Vec<u8> {
    made(&format!("-f lavfi -i testsrc=s={size} -frames:v 1 -pix_fmt {format}"), "a.png")
}

/// Images that differ in one byte after their end.
fn with_images(folder: Folder, image: &[u8], names: &[&str]) -> Folder {
    (0..)
        .zip(names)
        .fold(folder, |folder, (mark, name)| folder.with(name, [image, &[mark]].concat()))
}

fn marks(found: &Imported, stream: &str) -> Vec<u8> {
    found.batch(stream).values[0]
        .as_binary::<i32>()
        .iter()
        .map(|image| *image.unwrap().last().unwrap())
        .collect()
}

fn times(times: impl IntoIterator<Item = i64>) -> String {
    times.into_iter().fold("time_ns\n".into(), |text, time| format!("{text}{time}\n"))
}

#[test]
fn video_takes_capture_times_in_presentation_order() {
    let video = made(
        "-f lavfi -i testsrc=s=32x32:r=10:d=0.8 -f lavfi -i sine=d=0.8 -pix_fmt yuv420p -x264-params b-adapt=0",
        "a.mp4",
    );
    let imu = format!("time_ns,x\n{UNIX},1\n");
    let capture = || folder(&[("imu.csv", &imu)]).with("wrist.mp4", &video);
    let stamps = |count| times((0..count).map(|frame| UNIX + frame * 100_000_001));

    let found = capture().with("wrist.timestamps.csv", stamps(8)).import();
    assert_eq!(found.names(), ["imu", "wrist", "wrist.audio"]);
    let orders = found.numbers("wrist", 1);
    assert!(!orders.is_sorted(), "the video should have B-frames");
    assert!(orders.iter().map(|&frame| UNIX + frame as i64 * 100_000_001).eq(found.ticks("wrist")));
    let sound_clock = found.recording.catalog().clock(&found.stream("wrist.audio").clock).unwrap();
    assert_eq!(
        (sound_clock.pairs[1].time_ns, sound_clock.pairs[1].other_ns),
        (100_000_000, UNIX + 100_000_001)
    );
    for name in ["wrist_timestamps.txt", "wrist.csv", "timestamps.csv"] {
        assert_eq!(capture().with(name, stamps(8)).import().hash(), found.hash(), "{name}");
    }

    capture()
        .with("wrist.timestamps.csv", stamps(7))
        .fails_with(&["7 timestamps", "wrist.mp4 has 8 frames"]);
    capture()
        .with("head.timestamps.csv", stamps(8))
        .fails_with(&["head.timestamps.csv", "no video"]);
    capture().with("wrist.mp4", &video[..video.len() / 2]).fails_with(&["wrist.mp4", "truncated"]);

    let unstamped = capture().import();
    let clock = unstamped.recording.catalog().clock(&unstamped.stream("wrist").clock).unwrap();
    assert!(!clock.is_reference && clock.against.is_none());
    unstamped.assert_warns("wrist.timestamps.csv");

    let reset = capture()
        .with("wrist.timestamps.csv", times([50, 60, 70, 0, 10, 20, 30, 40]))
        .with("wrist.sync.csv", "time_ns,reference_ns\n50,50\n70,70\n0,80\n40,120\n")
        .import();
    let detailed = stamps(8).replace('\n', ",7\n").replacen(",7", ",gain", 1);
    let detailed = capture()
        .with("wrist.timestamps.csv", detailed)
        .with("wrist.sync.csv", "time_ns,reference_ns\n0,0\n")
        .import();
    assert_eq!(detailed.fields("wrist.timestamps"), ["gain: i64"]);
    assert_eq!(detailed.stream("wrist.timestamps").clock, "wrist");
    let segments = (0..8).map(|sample| reset.stream("wrist").segment_of(sample));
    assert!(segments.eq(orders.iter().map(|&frame| u32::from(frame >= 3.0))));
}

#[test]
fn images_are_timed_by_their_names_a_list_or_a_rate() {
    let image = picture("8x8", "rgb24");
    let stamps = [UNIX, UNIX + 50_000_000, UNIX + 1_000_000_000];
    let numbered = |files| {
        with_images(
            folder(files),
            &image,
            &["cam0/data/f9.png", "cam0/data/f10.png", "cam0/data/f11.png"],
        )
    };
    let named = ["cam0/1710507601.png", "cam0/1710507601.05.png", "cam0/1710507602.000.png"];
    let found = with_images(folder(&[]), &image, &named).import();
    assert_eq!((found.ticks("cam0"), marks(&found, "cam0")), (stamps.to_vec(), vec![0, 1, 2]));

    let euroc = format!(
        "#timestamp [ns],filename\n{},f9.png\n{},f10.png\n{},f11.png\n",
        stamps[0], stamps[1], stamps[2]
    );
    let tum = "# color images\n# timestamp filename\n1710507601.0 cam0/data/f9.png\n\
               1710507601.05 cam0/data/f10.png\n1710507602.0 cam0/data/f11.png\n";
    let plain = times(stamps);
    for file in [
        ("cam0/data.csv", &*euroc),
        ("cam0.txt", tum),
        ("cam0/timestamps.txt", &plain),
        ("cam0.timestamps.csv", &plain),
    ] {
        assert_eq!(numbered(&[]).with(file.0, file.1).import().hash(), found.hash(), "{}", file.0);
    }
    let missing = numbered(&[])
        .with("cam0/data.csv", euroc.replace("f11", "f12"))
        .with("cam1/data/f12.png", &image);
    missing.fails_with(&["data.csv", "line 4", "f12.png"]);

    let other_eye = with_images(
        folder(&[("cam0/data.csv", &euroc)]),
        &image,
        &["cam1/data/f9.png", "cam1/data/f10.png", "cam1/data/f11.png"],
    );
    assert_eq!(other_eye.flag("--fps", "1").import().fields("cam0"), ["filename: text"]);

    let nominal = numbered(&[]).fails_with(&["--fps"]).flag("--fps", "25").import();
    assert_eq!((nominal.ticks("cam0"), marks(&nominal, "cam0")), (vec![0, 1, 2], vec![0, 1, 2]));
    assert!(
        nominal.stream("cam0").nominal_times && nominal.stream("cam0").tick.to_string() == "1/25"
    );

    let with_last = |last: &[u8]| numbered(&[]).with("cam0/data/f11.png", last).flag("--fps", "25");
    with_last(&picture("4x4", "rgb24")).fails_with(&["f11.png", "4 x 4", "8 x 8"]);
    with_last(&image[..image.len() / 2]).fails_with(&["f11.png", "not a whole"]);
}

#[test]
fn depth_images_take_a_scale_and_a_calibration() {
    let settings = "[streams.depth]\nunit = 'm'\nconversion = 0.0002\ncalibration = { fx = 5, fy = 6, cx = 4, cy = 3 }";
    let capture = folder(&[("recording.toml", settings)]);
    let found =
        with_images(capture, &picture("8x6", "gray16be"), &["depth/1710507601.5.png"]).import();
    let (stream, data) = (found.stream("depth"), &found.stream("depth").fields[0]);
    assert_eq!(
        (data.role, &data.unit, data.scale(0).0),
        (Some(Role::Depth), &Some(Unit::ucum("m")), 0.0002)
    );
    let calibration = stream.calibration.as_ref().unwrap();
    assert_eq!(
        (calibration.height, calibration.intrinsics),
        (6, [5., 0., 4., 0., 6., 3., 0., 0., 1.])
    );
}

#[test]
fn sound_is_a_signal_with_full_scale_at_one() {
    let sound = |options: &str| {
        made(&format!("-f lavfi -i aevalsrc=0.5|-0.25:s=8000:d=0.01 -c:a {options}"), "a.wav")
    };
    for codec in
        ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le -rf64 always"]
    {
        let found = folder(&[]).with("mic.wav", sound(codec)).import();
        let stream = found.stream("mic");
        let values =
            arrays::physical_numbers(&stream.fields[0], &found.batch("mic").values[0]).unwrap();
        assert_eq!(values, [0.5, -0.25].repeat(80), "{codec}");
        assert_eq!((stream.tick.to_string(), found.ticks("mic")[79]), ("1/8000".into(), 79));
        assert_eq!(found.notes, Default::default());
    }
    let titled = folder(&[]).with("mic.wav", sound("pcm_s16le -metadata title=Birds")).import();
    assert!(String::from_utf8_lossy(&titled.recording.attachment(0).unwrap()).contains("Birds"));
    folder(&[]).with("mic.wav", &sound("pcm_s16le")[..200]).fails_with(&["mic.wav", "cut short"]);
    folder(&[]).with("mic.wav", sound("pcm_mulaw")).fails_with(&["mic.wav", "compressed"]);
}
