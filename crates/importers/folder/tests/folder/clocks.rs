//! Sync files, resets, and times that count from different zeros.

use ca3_core::{Recording, Segment};

use crate::{Imported, folder};

const UNIX: &str = "time_s,x\n1710507601,1\n1710507602,2\n";
const RELATIVE: &str = "time_s,x\n0,1\n1,2\n";

fn pairs(found: &Imported, clock: &str) -> Vec<(u32, i64, i64, Option<i64>)> {
    let pairs = found.recording.catalog().clock(clock).unwrap().pairs.iter();
    pairs.map(|pair| (pair.segment, pair.time_ns, pair.other_ns, pair.round_trip_ns)).collect()
}

fn rows(seconds: &[i64]) -> String {
    seconds.iter().fold("time_s,x\n".into(), |text, time| format!("{text}{time},1\n"))
}

#[test]
fn a_sync_file_gives_a_stream_its_own_clock() {
    let sync =
        "reference_ns,time_us,round_trip_ms\n1710507601000000001,5,2\n1710507602000000001,6,\n";
    let found =
        folder(&[("imu.csv", RELATIVE), ("imu.sync.csv", sync), ("gaze.csv", UNIX)]).import();
    assert_eq!((&*found.stream("imu").clock, &*found.stream("gaze").clock), ("imu", "reference"));
    let expected = [
        (0, 5_000, 1_710_507_601_000_000_001, Some(2_000_000)),
        (0, 6_000, 1_710_507_602_000_000_001, None),
    ];
    assert_eq!(pairs(&found, "imu"), expected);
    assert_eq!((found.utc_epoch(), found.notes.warnings.len()), (Some(0), 0));

    folder(&[("imu.csv", RELATIVE), ("gyro.sync.csv", sync)])
        .fails_with(&["gyro.sync.csv", "no stream"]);
    folder(&[("imu.csv", RELATIVE), ("imu.sync.csv", RELATIVE)]).fails_with(&["reference_ns"]);
}

#[test]
fn resets_become_segments_and_stray_times_do_not() {
    // The third pair is an outlier; the clock restarts before the sixth.
    let sync = "time_s,reference_s\n10,110\n20,120\n3,130\n40,140\n50,150\n1,160\n11,170\n";
    let with = |seconds: &[i64]| folder(&[("imu.csv", &rows(seconds)), ("imu.sync.csv", sync)]);
    let found = with(&[10, 11, 0, 12, 99, 13, 49, 50, 0, 1, 2]).import();
    assert!(pairs(&found, "imu").iter().map(|pair| pair.0).eq([0, 0, 0, 0, 0, 1, 1]));
    assert_eq!(found.stream("imu").segments, [Segment { first_sample: 8, number: 1 }]);
    assert_eq!(found.ticks("imu")[2], 0);

    let late = with(&[1, 5, 12]).import();
    assert_eq!(late.stream("imu").segments, [Segment { first_sample: 0, number: 1 }]);
    late.assert_warns("start after 1");
    with(&[49, 50, 0, 1, 11, 12, 0, 1]).fails_with(&["imu.csv", "sample 6", "no such reset"]);
}

#[test]
fn streams_can_share_a_clock() {
    let settings = "[clocks.board]\nwander_ppm = 2\n[streams.a]\nclock = 'board'\n[streams.b]\nclock = 'board'\n";
    let sync = "time_s,reference_s\n0,5\n";
    let found = folder(&[
        ("a.csv", RELATIVE),
        ("b.csv", RELATIVE),
        ("board.sync.csv", sync),
        ("recording.toml", settings),
    ])
    .import();
    assert_eq!([&found.stream("a").clock, &found.stream("b").clock], ["board"; 2]);
    assert_eq!(found.recording.catalog().clock("board").unwrap().wander_ppm, Some(2.0));
}

#[test]
fn start_places_relative_times() {
    const START: i64 = 1_710_507_600_000_000_000;
    let settings = ("recording.toml", "start = 2024-03-15T14:00:00+01:00");
    assert_eq!(folder(&[("a.csv", RELATIVE), settings]).import().utc_epoch(), Some(START));

    let mixed = folder(&[("a.csv", RELATIVE), ("b.csv", UNIX)]);
    mixed.import().assert_warns("a.sync.csv");
    let found = mixed.with(settings.0, settings.1).import();
    assert_eq!(pairs(&found, &found.stream("a").clock), [(0, 0, START, None)]);
    assert_eq!((found.utc_epoch(), &*found.stream("b").clock), (Some(0), "reference"));
}

#[test]
fn dates_without_a_zone_are_not_mixed_with_utc() {
    let local = ("a.csv", "time,x\n2024-03-15 15:00:01,1\n");
    folder(&[local]).import().assert_warns("--time-zone");
    let mixed = folder(&[local, ("b.csv", UNIX)]).fails_with(&["a.csv", "--time-zone"]);
    let found = mixed.flag("--time-zone", "+02:00").import();
    assert_eq!(found.ticks("a")[0], found.ticks("b")[0]);
}
