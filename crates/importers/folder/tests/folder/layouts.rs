//! What a folder holds: one recording or many, and files that are no stream.

use ca3_core::Recording;
use ca3_format::{Detection, Importer};
use ca3_import_folder::FolderImporter;

use crate::{Folder, folder};

const ROWS: &str = "time_s,x\n0,1\n";

fn of_tables(names: &[&str]) -> Folder {
    names.iter().fold(folder(&[]), |folder, name| {
        folder.with(name, if name.ends_with(".toml") { "" } else { ROWS })
    })
}

#[test]
fn subfolders_are_recordings_or_sensors() {
    for (files, expected) in [
        (&["episode_10/a.csv", "episode_2/b.csv"][..], &["episode_2: b", "episode_10: a"][..]),
        (&["monday/imu.csv", "tuesday/imu.csv"], &["monday: imu", "tuesday: imu"]),
        (&["a/x.csv", "a/recording.toml", "b/y.csv"], &["a: x", "b: y"]),
        (
            &["s1/take1/x.csv", "s1/take2/x.csv", "s2/take1/x.csv", "s2/take3/x.csv"],
            &["s1_take1: x", "take2: x", "s2_take1: x", "take3: x"],
        ),
        (&["mav0/imu0/data.csv", "mav0/leica0/data.csv"], &[": imu0 leica0"]),
        (&["left/imu.csv", "right/imu.csv"], &[": left_imu right_imu"]),
        (&["monday/imu.csv", "tuesday/imu.csv", "recording.toml"], &[": monday_imu tuesday_imu"]),
        (&["imu.csv", "imu.tsv"], &[": imu imu.tsv"]),
    ] {
        let found = of_tables(files).try_all().unwrap();
        let found = found.iter().map(|(name, it)| {
            format!("{}: {}", name.as_deref().unwrap_or(""), it.names().join(" "))
        });
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn episodes_share_the_settings_above_them_and_strays_are_losses() {
    let found = of_tables(&["ep1/a.csv", "ep2/a.csv"])
        .with("recording.toml", "task = 'pick'")
        .with("notes.md", "x");
    let found = found.try_all().unwrap();
    assert!(
        found.iter().all(|(_, it)| it.recording.catalog().metadata_value("task") == Some("pick"))
    );
    assert!(found[0].1.notes.losses[0].contains("notes.md") && found[1].1.notes.losses.is_empty());
}

#[test]
fn litter_and_our_own_files_are_ignored() {
    let litter = [
        ".DS_Store",
        "._a.csv",
        "Thumbs.db",
        "out.ca3",
        ".ca3-work/b.csv",
        "out/ca3.json",
        "out/b.csv",
    ];
    let found = of_tables(&[&litter[..], &["a.csv"]].concat()).import();
    assert_eq!(found.hash(), of_tables(&["a.csv"]).import().hash());
    assert_eq!(found.notes, Default::default());
}

#[test]
fn other_files_are_attached_or_named_as_lost() {
    let files = [
        ("a.csv", ROWS),
        ("README.txt", "Recorded at time 5 on rig 2.\nIt took 3 tries.\n"),
        ("calibration/K.txt", "500 0 320\n0 500 240\n0 0 1\n"),
        ("labels.csv", "id,name\n1,cup\n"),
        ("run.log", "2024-03-15T13:00:01Z INFO started\n2024-03-15T13:00:02Z WARN slow\n"),
    ];
    let capture = folder(&files).with("dump.bin", vec![7; 5 << 20]);
    let found = capture.import();
    let attached = found.recording.catalog().attachments.iter().map(|it| &*it.name);
    assert_eq!(
        attached.collect::<Vec<_>>(),
        ["labels.csv", "run.log", "README.txt", "calibration/K.txt"]
    );
    assert_eq!(found.recording.attachment(0).unwrap(), files[3].1.as_bytes());
    assert!(found.names() == ["a"] && found.notes.losses[0].contains("dump.bin"));
    assert!(
        capture.with("recording.toml", "attach = ['dump.bin']").import().notes.losses.is_empty()
    );
    folder(&[("notes.md", "x")]).fails_with(&["no table"]);
}

#[test]
fn detection_is_by_content() {
    let files = of_tables(&[
        "plain/a.csv",
        "declared/recording.toml",
        "foreign/a.mcap",
        "export/ca3.json",
        "export/a.csv",
    ])
    .with("a.xdf", b"XDF:\x01\x3a\x01\x00<?xml version=\"1.0\"?>")
    .with("b.csv", b"PAR1\x15\x04\x15\x10")
    .with("clip", b"\0\0\0\x18ftypisom")
    .with("sound", b"RIFF\x24\0\0\0WAVEfmt ");
    for (name, expected) in [
        ("plain", Detection::Possible),
        ("plain/a.csv", Detection::Possible),
        ("declared", Detection::Certain),
        ("clip", Detection::Certain),
        ("sound", Detection::Certain),
        ("foreign", Detection::No),
        ("export", Detection::No),
        ("a.xdf", Detection::No),
        ("b.csv", Detection::No),
        ("missing", Detection::No),
    ] {
        assert_eq!(FolderImporter.detect(&files.path().join(name)), expected, "{name}");
    }
}
